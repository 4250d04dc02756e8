//! The digest that shows a document to be unchanged.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Document, Feature};
use crate::base::threads::give_way;

impl Document {
    /// Whether its fingerprint leaves some fields out.
    pub(crate) fn has_partial_fingerprint(&self) -> bool {
        self.format == 1 && !self.fingerprint.is_empty()
    }

    pub(crate) fn matches_fingerprint(&self) -> bool {
        let digest = if self.format == 1 { self.format_1_digest() } else { self.whole_digest() };
        digest == self.fingerprint
    }

    pub(super) fn whole_digest(&self) -> String {
        give_way();
        let mut document = json!(self);
        document["fingerprint"] = Value::Null;
        // Format 2 stored no verdict. It is worked out when the model is read.
        if let Some(fields) = document.as_object_mut().filter(|_| self.format == 2) {
            fields.shift_remove("verdict");
        }
        // Tools that pass an export on may reorder the keys of its options.
        document["options"].sort_all_objects();
        let mut fingerprint = Fingerprint::default();
        fingerprint.add(&document);
        fingerprint.finish()
    }

    /// Format 1 covers only what decides a score. Stored models are checked against this, so it can never change.
    fn format_1_digest(&self) -> String {
        let mut fingerprint = Fingerprint::default();
        fingerprint.add(&json!([self.unseen, self.missing_tokens, self.intercept.estimate, self.mean_log_odds]));
        fingerprint.add(&json!(self.points.map(|points| [points.base, points.odds, points.pdo])));
        for Feature { field: each, mean_effect, .. } in &self.features {
            fingerprint.add(&json!([each.name, each.kind, each.nullable, each.fill, each.min, each.max, each.percent]));
            fingerprint.add(&json!([each.levels, each.numeric, each.spellings, each.unseen_special, mean_effect]));
            if let Some(currency) = &each.currency {
                fingerprint.add(&json!(currency));
            }
        }
        for term in &self.coefficients {
            fingerprint.add(&json!([term.feature, term.level, term.missing, term.value.estimate]));
        }
        for card in self.scorecard.iter().flatten() {
            fingerprint.add(&json!(card.feature));
            for bin in &card.bins {
                fingerprint.add(&json!([
                    bin.lower,
                    bin.upper,
                    bin.levels,
                    bin.missing,
                    bin.special,
                    bin.woe,
                    bin.points
                ]));
            }
        }
        fingerprint.finish()
    }
}

/// A digest of JSON values. Numbers go in as bits, so that no change in how they are printed can change it.
#[derive(Default)]
struct Fingerprint(Sha256);

impl Fingerprint {
    fn add(&mut self, value: &Value) {
        match value {
            Value::Null => self.add_head(0, 0),
            Value::Bool(flag) => self.add_head(1, u64::from(*flag)),
            Value::Number(number) => self.add_head(2, (number.as_f64().unwrap_or_default() + 0.0).to_bits()),
            Value::String(text) => self.add_text(text),
            Value::Array(items) => {
                self.add_head(4, items.len() as u64);
                for item in items {
                    self.add(item);
                }
            }
            Value::Object(fields) => {
                give_way();
                self.add_head(5, fields.len() as u64);
                for (key, item) in fields {
                    self.add_head(4, 2);
                    self.add_text(key);
                    self.add(item);
                }
            }
        }
    }

    /// A value's type, and its bits or its length.
    fn add_head(&mut self, tag: u8, word: u64) {
        let mut head = [tag; 9];
        head[1..].copy_from_slice(&word.to_le_bytes());
        self.0.update(head);
    }

    fn add_text(&mut self, text: &str) {
        self.add_head(3, text.len() as u64);
        self.0.update(text);
    }

    fn finish(self) -> String {
        hex::encode(self.0.finalize())
    }
}
