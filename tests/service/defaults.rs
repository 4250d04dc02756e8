//! What a fit does with no options about leaks, placeholders, sampled rows and restricted features.

use serde_json::{Value, json};

use crate::support::*;

/// A synthetic book in which the log-odds fall with `income`. `extra` gives one more column from a row's outcome.
fn book(rows: usize, name: &str, mut extra: impl FnMut(bool, &mut fastrand::Rng) -> String) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let mut table = format!("income,{name},default\n");
    for _ in 0..rows {
        let income = 1000.0 + 4000.0 * random.f64();
        let is_bad = random.f64() < 1.0 / (1.0 + (income / 2000.0).exp());
        table += &format!("{income:.2},{},{}\n", extra(is_bad, &mut random), u8::from(is_bad));
    }
    table
}

/// The features that a warning names, or null.
pub fn warned(model: &Value, code: &str) -> Value {
    let warning = items(&model["warnings"]).iter().find(|warning| warning["code"] == code);
    warning.map_or(Value::Null, |warning| warning["features"].clone())
}

#[test]
fn each_kind_of_leak_is_named() {
    let server = Server::start(&[]);
    type Column = fn(bool, &mut fastrand::Rng) -> String;
    let leaks: [Column; 6] = [
        |bad, random| if bad && random.f64() < 0.3 { random.u32(1..900) } else { 0 }.to_string(),
        |bad, random| (random.f64() - if bad { 0.85 } else { 0.0 }).to_string(),
        |bad, random| if bad && random.f64() < 0.3 { 0.5 + random.f64() / 1e4 } else { random.f64() }.to_string(),
        |bad, random| if bad && random.f64() < 0.3 { String::new() } else { random.f64().to_string() },
        |bad, random| if bad && random.f64() < 0.3 { "sold" } else { "kept" }.into(),
        |bad, random| format!("desk{}", 2 * random.u8(..20) + u8::from(bad || random.f64() < 0.02)),
    ];
    for (at, leak) in leaks.into_iter().enumerate() {
        let rows = if at == 2 { 20_000 } else { 1500 };
        assert_eq!(warned(&server.fit(book(rows, "x", leak), json!({})), "leak"), json!(["x"]), "leak {at}");
    }
}

#[test]
fn strong_features_many_levels_and_small_tables_are_no_leak() {
    let server = Server::start(&[]);
    let strong =
        book(1500, "x", |bad, random| (random.f64() + random.f64() + if bad { 0.25 } else { 0.0 }).to_string());
    let many_levels = book(600, "x", |_, random| format!("k{}", random.u16(..3000)));
    let small = book(99, "x", |bad, _| u8::from(bad).to_string());
    for table in [strong, small] {
        assert_eq!(warned(&server.fit(table, json!({})), "leak"), Value::Null);
    }
    let shrunk = server.fit(many_levels, json!({"l2": 0.1, "features": ["income", "x"]}));
    assert_eq!(warned(&shrunk, "leak"), Value::Null);
}

#[test]
fn a_placeholder_gets_its_own_rate_and_stays_out_of_the_range() {
    let server = Server::start(&[]);
    // The amounts all default at one in five, so their line is flat.
    let amounts: Vec<_> = (0..12).map(|amount| amount.to_string()).collect();
    let mut groups: Vec<_> = amounts.iter().map(|amount| (&amount[..], 1600, 400)).collect();
    groups.extend([("-9", 10, 30), ("999", 20, 20), ("", 90, 10)]);
    for options in [json!({}), json!({"scorecard": {}})] {
        let model = server.fit(counts(&groups), options);
        let feature = &model["features"][0];
        assert_eq!(warned(&model, "placeholder"), json!(["x"]));
        assert_eq!(
            (&feature["special"], number(&feature["min"]), number(&feature["max"])),
            (&json!([-9.0, 999.0]), 0.0, 11.0)
        );
        assert_near(&server.at(json!([3, -9, 999, null])), &[0.2, 0.75, 0.5, 0.1], 1e-6);
    }
    let raw = server.fit(counts(&groups), json!({"placeholders": "numbers"}));
    assert_eq!((warned(&raw, "placeholder"), number(&raw["features"][0]["max"])), (Value::Null, 999.0));
    let listed = server.fit(counts(&groups), json!({"scorecard": {"special": {"x": [-9]}}}));
    assert_eq!(listed["features"][0]["special"], json!([-9.0]));
}

#[test]
fn means_and_drift_stand_for_the_population() {
    let server = Server::start(&[]);
    // One good in twenty was kept from a population of 8,000 with x = 0 and 2,000 with x = 1.
    let sample = counts(&[("0", 396, 80), ("1", 80, 400)]);
    let gap = (0.25f64 / (1.0 / 99.0)).ln();
    for kind in [json!({}), json!({"categorical": ["x"]}), json!({"scorecard": {}})] {
        let model = server.fit(sample.clone(), with(kind, json!({"population_rate": 0.048})));
        let bands = &model["baseline"]["features"][0];
        assert_near(&[number(&bands["shares"][0]), number(&bands["default_rates"][1])], &[0.8, 0.2], 1e-9);
        let explained = server.post("/v1/models/m/predict?explain=true", json!({"x": 1})).json(200);
        assert_near(&[number(&explained["contributions"]["x"])], &[0.8 * gap], 1e-5);
        assert_near(&[number(&model["features"][0]["importance"])], &[2.0 * 0.8 * 0.2 * gap], 1e-5);
        assert_near(&[number(&model["features"][0]["iv"])], &[(7920.0 / 9520.0 - 80.0 / 480.0) * gap], 1e-9);
    }
}

#[test]
fn a_validation_dataset_is_weighted_only_if_it_was_sampled() {
    let server = Server::start(&[]);
    let sample = counts(&[("a", 396, 80), ("b", 80, 400)]);
    let observed = |other: &str, more: Value| {
        let validation = with(json!({"dataset": server.upload(other)}), more);
        let model = server.fit(sample.clone(), json!({"population_rate": 0.048, "validation": validation}));
        let deciles = items(&model["metrics"]["validation"]["calibration"]);
        (model["metrics"]["sampled"].clone(), number(&deciles[deciles.len() - 1]["observed"]))
    };
    let tripled = counts(&[("a", 396, 240), ("b", 80, 1200)]);
    for (other, more, sampled, rate) in [
        (tripled.clone(), json!({}), true, 1200.0 / 2800.0),
        (tripled, json!({"sampled": false}), false, 1200.0 / 1280.0),
        (counts(&[("a", 792, 8), ("b", 160, 40)]), json!({}), false, 0.2),
    ] {
        let (said, found) = observed(&other, more);
        assert_eq!(said, sampled);
        assert_near(&[found], &[rate], 1e-9);
    }
}

#[test]
fn age_may_only_favour_the_elderly() {
    let server = Server::start(&[]);
    for (young, old) in [("30", "70"), ("25-61", "62+")] {
        let table = |old_bads| counts(&[(young, 80, 20), (old, 80, old_bads)]).replacen("x,", "age,", 1);
        assert_eq!(warned(&server.fit(table(40), json!({})), "elderly_penalised"), json!(["age"]));
        assert_eq!(warned(&server.fit(table(10), json!({})), "elderly_penalised"), Value::Null);
    }
}

#[test]
fn a_bend_is_pointed_out_and_a_line_is_not() {
    let server = Server::start(&[]);
    let table = |bads: [usize; 4]| {
        counts(&[("0", 480, bads[0]), ("1", 480, bads[1]), ("2", 480, bads[2]), ("3", 480, bads[3])])
    };
    assert_eq!(warned(&server.fit(table([240, 60, 60, 240]), json!({})), "not_linear"), json!(["x"]));
    assert_eq!(warned(&server.fit(table([30, 60, 120, 240]), json!({})), "not_linear"), Value::Null);
}

#[test]
fn levels_of_under_ten_rows_are_marked_whatever_their_weight() {
    let server = Server::start(&[]);
    let table = counts(&[("a,1", 90, 10), ("b,1", 5, 5), ("c,50", 5, 4)]).replacen("x,", "x,w,", 1);
    assert_eq!(server.fit(table, json!({"weight": "w"}))["features"][0]["rare_levels"], json!(["c"]));
}
