#![cfg_attr(fuzzing, no_main)]

use logitd::fuzzing::{Dialect, SqlOptions, pmml, sql};
use logitd::{Model, Scorer};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(model) = Model::import(bytes) else { return };
    let again = Model::import(&serde_json::to_vec(&model).unwrap()).unwrap();
    assert_eq!(again.fingerprint, model.fingerprint);
    let scorer = Scorer::new(&model).unwrap();
    _ = pmml("m", &model, &scorer, &Default::default());
    for dialect in [Dialect::Portable, Dialect::Sqlite, Dialect::Spark] {
        _ = sql(&scorer, &SqlOptions { dialect, explain: dialect == Dialect::Spark, ..SqlOptions::default() });
    }
    for value in [serde_json::json!(1), serde_json::json!("x"), serde_json::Value::Null] {
        let record: serde_json::Value =
            model.predictor.features.iter().map(|each| (&each.name, value.clone())).collect();
        let found = scorer.probabilities(&record.to_string()).unwrap_or_default();
        assert!(found.iter().all(|probability| (0.0..=1.0).contains(probability)));
    }
});
