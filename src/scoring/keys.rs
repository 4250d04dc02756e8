//! The key under which a record's decision is logged. Keys are read apart from the inputs, so that scoring without a
//! log does nothing for them.

use std::borrow::Cow;

use super::{Refusal, Tally};
use crate::base::{Code, Error, FieldError, counted, quoted};
use crate::cell::{Cell, fold, fold_into, trim};
use crate::table::json::{Reader, Slots};

const LONGEST_KEY: usize = 256;
const MOST_ERRORS: usize = 100;

const ABSENT: &str = "is absent; this model's decisions are logged under it, so every record needs it";
const EMPTY: &str = "is empty; this model's decisions are logged under it, so every record needs it";
const TOO_LONG: &str = "is the key of the decision log, and must have at most 256 bytes";
const REPEATED: &str = "is given twice";
pub const WRONG_TYPE: &str = "is the key of the decision log, and must be a string or a number";

/// A key is trimmed text, so the number 7 is `7`, and `007` is another. The error follows the field's name.
pub fn read_key(cell: Cell<'_>) -> Result<Cow<'_, str>, &'static str> {
    let key = match cell {
        Cell::Text(text) => Cow::Borrowed(trim(text)),
        other => other.spelling(),
    };
    match key.len() {
        0 => Err(EMPTY),
        1..=LONGEST_KEY => Ok(key),
        _ => Err(TOO_LONG),
    }
}

/// The keys of a request's records, in order.
#[derive(Default)]
pub struct DecisionKeys {
    text: String,
    /// Where each ends in the text.
    ends: Vec<u32>,
    taken: usize,
    errors: Vec<FieldError>,
    refused: u64,
}

impl DecisionKeys {
    /// Empty for a record that was never read, which happens only in a request that is then refused.
    pub fn take_next(&mut self) -> &str {
        let record = self.taken;
        self.taken += 1;
        let Some(&end) = self.ends.get(record) else { return "" };
        let start = if record == 0 { 0 } else { self.ends[record - 1] };
        &self.text[start as usize..end as usize]
    }

    pub(super) fn push(&mut self, field: &str, key: Result<&str, &'static str>) {
        match key {
            // A request with a bad key is refused, so no later key is needed.
            Ok(_) if self.refused > 0 => {}
            Ok(key) => self.text.push_str(key),
            Err(message) => {
                self.refused += 1;
                if self.errors.len() < MOST_ERRORS {
                    let record = Some(self.ends.len());
                    self.errors.push(FieldError { record, field: field.to_owned(), message: message.to_owned() });
                }
            }
        }
        self.ends.push(self.text.len() as u32);
    }

    pub(super) fn unless_refused(self) -> Result<Self, Refusal> {
        let Some(first) = self.errors.first() else { return Ok(self) };
        let mut detail = format!("{} {}", quoted(&first.field), first.message);
        if self.ends.len() > 1 {
            let record = first.record.unwrap_or(0);
            detail = format!("{} cannot be scored; in record {record}, {detail}", counted(self.refused, "record"));
        }
        Err(Refusal {
            error: Error { errors: self.errors, ..Error::new(Code::InvalidRecord, detail) },
            tally: Tally { refused: self.refused, ..Tally::default() },
        })
    }

    /// From a JSON record or an array of them. A body that is anything else has no keys, and scoring says what is wrong.
    pub fn from_json(body: &[u8], field: &str) -> Result<Self, Refusal> {
        read_json(body, field).unwrap_or_default().unless_refused()
    }
}

fn read_json(body: &[u8], field: &str) -> Option<DecisionKeys> {
    let text = std::str::from_utf8(body).ok()?;
    let mut reader = Reader::new(text.strip_prefix('\u{feff}').unwrap_or(text));
    let is_batch = reader.eat(b'[');
    let mut keys = DecisionKeys::default();
    let mut slot = KeySlot { folded_field: fold(field), folded: String::new(), key: String::new(), state: Err(ABSENT) };
    loop {
        reader.expect(b'{')?;
        slot.state = Err(ABSENT);
        reader.fields(&mut slot, is_batch)?;
        keys.push(field, slot.state.map(|()| slot.key.as_str()));
        if !is_batch || !reader.eat(b',') {
            return Some(keys);
        }
    }
}

/// Takes one field of a JSON object.
struct KeySlot {
    folded_field: String,
    /// Scratch space.
    folded: String,
    key: String,
    state: Result<(), &'static str>,
}

impl Slots for KeySlot {
    fn find(&mut self, name: &str) -> Option<usize> {
        fold_into(name, &mut self.folded);
        (self.folded == self.folded_field).then_some(0)
    }

    fn spelling(&self, _: usize) -> Option<&[u8]> {
        None
    }

    fn fill(&mut self, _: usize, cell: Cell) {
        if self.state != Err(ABSENT) {
            self.state = Err(REPEATED);
            return;
        }
        self.state = read_key(cell).map(|key| key.as_ref().clone_into(&mut self.key));
    }

    fn misfit(&mut self, _: usize, _: &str) {
        self.state = Err(WRONG_TYPE);
    }

    fn has_nested_keys(&mut self) -> bool {
        self.folded_field.contains('.')
    }

    fn reaches_into(&mut self, key: &str) -> bool {
        self.folded_field.starts_with(&(fold(key) + "."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_trimmed_text() {
        let body = br#"[{"ID": 7, "x": 1}, {"x": [1], "id": " 007 "}, {"id": 12345678901234567890}, {"id": 7.0}]"#;
        let mut keys = DecisionKeys::from_json(body, "id").unwrap();
        assert_eq!([0, 1, 2, 3].map(|_| keys.take_next().to_owned()), ["7", "007", "12345678901234567890", "7"]);
    }

    #[test]
    fn each_bad_key_is_named() {
        let body = br#"[{"id": "a"}, {}, {"id": null}, {"id": " "}, {"id": [1]}, {"id": 1, "id": 2}]"#;
        let errors = DecisionKeys::from_json(body, "id").err().unwrap().error.errors;
        let found: Vec<_> = errors.iter().map(|error| (error.record.unwrap(), error.message.as_str())).collect();
        assert_eq!(found, [(1, ABSENT), (2, EMPTY), (3, EMPTY), (4, WRONG_TYPE), (5, REPEATED)]);
    }
}
