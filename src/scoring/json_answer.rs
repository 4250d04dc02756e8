//! Writes a prediction as JSON. The names are escaped once, when the model is compiled, and not for every record.

use serde_json::Value;

use super::Prediction;
use super::prediction::Horizons;
use crate::table::json::spelling;

/// The parts of an explanation that are the same for every record.
#[derive(Debug)]
pub struct FeatureJson {
    /// `"income":`
    key: Box<[u8]>,
    /// `{"feature":"income","code":"R1","contribution":`
    reason: Box<[u8]>,
}

impl FeatureJson {
    pub fn new(name: &str, reason_code: Option<&str>) -> Self {
        let mut reason = format!("{{\"feature\":{},", Value::from(name));
        if let Some(code) = reason_code {
            reason += &format!("\"code\":{},", Value::from(code));
        }
        reason += "\"contribution\":";
        Self { key: spelling(name), reason: reason.into_bytes().into() }
    }
}

impl Prediction<'_> {
    /// Appends what serde_json would.
    #[inline]
    pub fn write_json(&self, out: &mut Vec<u8>) {
        out.push(b'{');
        self.finish_object(out);
    }

    /// Appends its fields to an object that is open, and closes that.
    #[inline]
    pub fn finish_object(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(b"\"probability\":");
        write_number(out, self.probability);
        if let Some(horizons) = self.horizons {
            write_horizons(out, horizons);
        }
        if let Some(score) = self.score {
            out.extend_from_slice(b",\"score\":");
            write_number(out, score);
        }
        if let Some(grade) = self.grade {
            out.extend_from_slice(b",\"grade\":");
            write_any(out, &grade);
        }
        if let Some(decision) = self.decision {
            out.extend_from_slice(b",\"decision\":");
            write_any(out, &decision);
        }
        self.write_explanation(out);
        if !self.warnings.is_empty() {
            out.extend_from_slice(b",\"warnings\":");
            write_any(out, &self.warnings);
        }
        out.push(b'}');
    }

    #[inline]
    fn write_explanation(&self, out: &mut Vec<u8>) {
        let Some(log_odds) = self.log_odds else { return };
        let features = &self.tile.scorer.features;
        out.extend_from_slice(b",\"log_odds\":");
        write_number(out, log_odds);

        if let Some(contributions) = self.contributions {
            out.extend_from_slice(b",\"contributions\":{");
            for (at, feature) in features.iter().enumerate() {
                if at > 0 {
                    out.push(b',');
                }
                out.extend_from_slice(&feature.json.key);
                write_number(out, contributions.of(at));
            }
            out.push(b'}');
        }

        out.extend_from_slice(b",\"reasons\":[");
        for (rank, reason) in self.reasons.iter().flatten().enumerate() {
            if rank > 0 {
                out.push(b',');
            }
            out.extend_from_slice(&features[reason.position].json.reason);
            write_number(out, reason.contribution);
            out.push(b'}');
        }
        out.push(b']');
    }
}

fn write_horizons(out: &mut Vec<u8>, horizons: Horizons) {
    out.extend_from_slice(b",\"horizons\":[");
    for (at, horizon) in horizons.each().enumerate() {
        if at > 0 {
            out.push(b',');
        }
        out.extend_from_slice(b"{\"months\":");
        write_any(out, &horizon.months);
        out.extend_from_slice(b",\"probability\":");
        write_number(out, horizon.probability);
        out.push(b'}');
    }
    out.push(b']');
}

#[inline]
fn write_number(out: &mut Vec<u8>, number: f64) {
    let mut buffer = zmij::Buffer::new();
    let text = if number.is_finite() { buffer.format_finite(number) } else { "null" };
    out.extend_from_slice(text.as_bytes());
}

fn write_any(out: &mut Vec<u8>, value: &impl serde::Serialize) {
    // Writing plain data to memory cannot fail.
    _ = serde_json::to_writer(out, value);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::scoring::{Ask, Explain, Scorer, json};
    use crate::{Allowance, Budget, Control, ReadOptions, Table, fit, ingest};

    #[test]
    fn agrees_with_serde_json() {
        let csv = std::fs::File::open("examples/loans.csv").unwrap();
        let stored = tempfile::tempfile().unwrap();
        ingest(&csv, &stored, &ReadOptions::default(), &Allowance::default()).unwrap();
        let plain = json!({
            "dataset": "loans", "target": "default", "points": {}, "cutoff": 0.2, "unseen": "average",
            "grades": [{"name": "\"A\"", "below": 0.1}, {"name": "B"}], "reason_codes": {"age": "too\nyoung"},
        });
        let mut timed = plain.clone();
        timed["time"] = json!({"start": "issued", "as_of": "2025-01-15", "horizons": [24, 30]});
        for options in [plain, timed] {
            let options = serde_json::from_value(options).unwrap();
            let model = fit(&Table::open(&stored).unwrap(), None, &options, &Budget::default(), &Control::default());
            compare_answers(&Scorer::new(&model.unwrap()).unwrap());
        }
    }

    fn compare_answers(scorer: &Scorer) {
        let records = br#"[{"age":19,"income":9000,"debt_ratio":0.9,"late_payments":4,"housing":"boat"},
            {"age":70,"income":200000,"debt_ratio":0.01,"late_payments":0,"housing":"own"}]"#;
        for explain in [Explain::Nothing, Explain::Reasons, Explain::Everything] {
            let tally = json::score(scorer, records, Ask { explain, ..Ask::default() }, |prediction| {
                let mut written = Vec::new();
                prediction.write_json(&mut written);
                assert_eq!(String::from_utf8(written).unwrap(), serde_json::to_string(prediction).unwrap());
            });
            assert_eq!(tally.unwrap().rows, 2);
        }
    }
}
