#![cfg_attr(fuzzing, no_main)]

use logitd::Code;
use logitd_fuzz::SCORER;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let found = SCORER.probabilities(text);
    let plain = text.strip_prefix('\u{feff}').unwrap_or(text);
    let malformed = found.as_ref().is_err_and(|error| error.code == Code::MalformedRequest);
    assert!(malformed || serde_json::from_str::<serde::de::IgnoredAny>(plain).is_ok());
    let Ok(value) = serde_json::from_str::<Value>(plain) else { return };
    assert!(!malformed);
    let records = value.as_array().cloned().unwrap_or_else(|| vec![value]);
    let Ok(found) = found else { return };
    assert_eq!(found.len(), records.len());
    for (record, found) in records.iter().zip(found) {
        if let (Some(a), Some(b @ ("x" | "y"))) = (record["a"].as_f64(), record["b"].as_str()) {
            let expected = 1.0 / (1.0 + (-(0.001 * a + f64::from(u8::from(b == "y")))).exp());
            assert!((found - expected).abs() < 1e-15);
        }
    }
});
