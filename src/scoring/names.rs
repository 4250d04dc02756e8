//! Callers' own names for a model's inputs: those that the model was given, and those that a refusal points out.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde_json::{Map, Value};

use super::{Input, Scorer};
use crate::base::{Error, Result, fail, limits, listed, quoted};
use crate::cell::{fold, trim};

/// A larger record is not parsed again for the sake of a hint.
const LARGEST_SEARCHED_RECORD: usize = 64 << 10;
const MOST_HINTS: usize = 10;

/// Adds the names in `fields` to `positions`, and returns them by input.
pub(super) fn add_second_names(
    fields: &BTreeMap<String, String>,
    inputs: &[Input],
    positions: &mut HashMap<String, usize>,
) -> Result<Vec<Option<String>>> {
    let mut second_names = vec![None; inputs.len()];
    for (name, second) in fields {
        let Some(at) = positions.get(&fold(name)).copied().filter(|at| fold(&inputs[*at].name) == fold(name)) else {
            let names = listed(inputs.iter().map(|input| &input.name));
            fail!(InvalidOptions, "fields: the model has no input {}; it has {names}", quoted(name));
        };
        if trim(second).is_empty() || second.len() > limits::NAME_BYTES || second_names[at].is_some() {
            fail!(
                InvalidOptions,
                "fields: give {} one second name, of 1 to {} bytes",
                quoted(name),
                limits::NAME_BYTES
            );
        }
        if let Some(other) = positions.insert(fold(second), at).filter(|other| *other != at) {
            fail!(InvalidOptions, "fields: {} already stands for {}", quoted(second), quoted(&inputs[other].name));
        }
        second_names[at] = Some(second.clone());
    }
    Ok(second_names)
}

impl Scorer {
    /// An input's own name, and then any other.
    pub(super) fn names_of(&self, input: usize) -> impl Iterator<Item = &str> {
        [Some(&self.inputs[input].name), self.second_names[input].as_ref()].into_iter().flatten().map(String::as_str)
    }

    /// A sentence on which of the names that were `sent` may be meant for the `absent` inputs. Empty if none is.
    pub(super) fn hint<'a>(&self, absent: impl Iterator<Item = usize>, sent: impl Iterator<Item = &'a str>) -> String {
        let unused = sent.filter(|name| self.position(name, &mut String::new()).is_none());
        let mut by_spelling = HashMap::default();
        for name in unused {
            for spelling in spellings(name) {
                by_spelling.entry(spelling).or_insert(name);
            }
        }
        let near_miss = |input| {
            let found = self.names_of(input).flat_map(spellings).find_map(|spelling| by_spelling.get(&spelling))?;
            Some(format!("{}: {}", quoted(&self.inputs[input].name), quoted(found)))
        };
        let pairs: Vec<_> = absent.filter_map(near_miss).take(MOST_HINTS).collect();
        if pairs.is_empty() {
            return String::new();
        }
        format!(
            ". It seems to be there under another name; to take that, revise the model with \"fields\": {{{}}}",
            pairs.join(", ")
        )
    }

    /// Adds a hint to the refusal of a JSON `record`, which is the first that the error is about.
    #[cold]
    pub(super) fn add_hint(&self, error: &mut Error, record: &str) {
        if record.len() > LARGEST_SEARCHED_RECORD {
            return;
        }
        let Ok(Value::Object(fields)) = serde_json::from_str(record) else { return };
        let mut sent = Vec::new();
        list_paths(&fields, "", &mut sent);
        let position = |name: &str| self.position(name, &mut String::new());
        let given: foldhash::HashSet<_> = sent.iter().filter_map(|name| position(name)).collect();
        let of_record = error.errors.iter().take_while(|fault| fault.record == error.errors[0].record);
        let absent = of_record.filter_map(|fault| position(&fault.field)).filter(|input| !given.contains(input));
        let hint = self.hint(absent, sent.iter().map(String::as_str));
        error.detail += &hint;
    }
}

/// A name without its letter case and its separators, whole and from its last dot on.
fn spellings(name: &str) -> [String; 2] {
    let last = name.rsplit('.').next().unwrap_or(name);
    [name, last].map(|part| fold(part).replace(['_', '-', ' ', '.'], ""))
}

/// The record's fields, with an inner object's as `bureau.ratio`.
fn list_paths(fields: &Map<String, Value>, prefix: &str, paths: &mut Vec<String>) {
    for (key, value) in fields {
        let path = format!("{prefix}{key}");
        match value {
            Value::Object(inner) if path.len() < limits::NAME_BYTES => list_paths(inner, &format!("{path}."), paths),
            _ => paths.push(path),
        }
    }
}
