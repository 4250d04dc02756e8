//! The service's messages in the console's words. They are written for programs, and speak of routes, curl and JSON.

use super::datasets::READING_FIELDS;
use crate::report::facts::capitalised;

/// A clause with one of these tells a program what to do. The pages have links and buttons for the same.
const FOR_PROGRAMS: [&str; 4] = [" /v1/", "/docs lists", "curl", "`logitd "];

/// The service's words, and the page's. A longer phrase comes before one that it contains.
const PHRASES: &[(&str, &str)] = &[
    (
        "is missing, and never was in training; give a value, or fit with \"unseen\": \"average\"",
        "cannot be empty, since the training rows always had it",
    ),
    ("send the amount, or null if it is unknown", "type the amount, or leave it empty if it is unknown"),
    ("send it with its sign", "type it with its sign"),
    ("send a plain number", "type a plain number"),
    ("the body is not JSON", "More options cannot be read"),
    ("the body must be a JSON object", "More options must be in braces, as its example is"),
    ("the body must be a model in JSON, or a table with", "the file must be a table with"),
    ("Fit with \"curves\": {}", "Choose the kind Curves"),
    ("\"curves\": {}", "the kind Curves"),
    ("\"unseen\": \"average\"", "“Score unknown values as average” ticked"),
    ("\"placeholders\": \"numbers\"", "{\"placeholders\": \"numbers\"} under More options"),
    ("\"l2\": \"cv\"", "{\"l2\": \"cv\"} under More options"),
    ("list the column in categorical or exclude", "tick it under Leave columns out"),
    ("give \"weight\": false", "tick No weights"),
    ("Fit with the option validation.", "Choose a validation, and fit again."),
    (
        "Revise it with a dataset of loans whose outcomes are known.",
        "Run a back-test on loans whose outcomes are known.",
    ),
    ("give the dataset such a name, as with ?name=", "type such a name"),
    ("Fit with \"time\": ", "Fill in Time to default, as in "),
    ("the model has time, so give as_of: the day", "this version measures time to default, so give the day"),
    (
        "time takes start with as_of, or else observed",
        "Time to default needs the first day and the day of the outcomes, or else the months",
    ),
    ("the model needs", "this version needs"),
    ("move or delete that first", "make another version live first"),
    ("leave below out of the last only", "leave only the last one's bound empty"),
    ("leave its below out", "leave its bound empty"),
    ("below must be a probability under 1 that rises", "the bound must rise"),
    ("needs below;", "needs a bound;"),
];

/// The cause is always kept, and so is any remedy that a person at the page can follow.
pub fn in_page_words(message: &str) -> String {
    let mut text = message.to_owned();
    for (theirs, ours) in PHRASES {
        text = text.replace(theirs, ours);
    }
    let mut clauses = clauses(&text).into_iter();
    let cause = clauses.next().unwrap_or_default();
    let remedies = clauses.filter(|clause| !is_for_programs(clause));
    let kept: Vec<_> = [cause].into_iter().chain(remedies).map(name_fields).collect();
    // A message may begin with the option or the version that it is about, whose letter case matters.
    let sentence = kept.join("; ");
    let starts_with_name = sentence.split(' ').next().is_some_and(|word| word.contains(['_', '@']));
    if starts_with_name { sentence } else { capitalised(&sentence) }
}

/// Splits at semicolons, but not at those in a user's quoted text.
fn clauses(text: &str) -> Vec<&str> {
    let mut is_quoted = false;
    let is_end = |character: char| {
        is_quoted ^= character == '"';
        character == ';' && !is_quoted
    };
    text.split(is_end).map(str::trim_start).collect()
}

fn is_for_programs(clause: &str) -> bool {
    let mut unquoted = clause.split('"').step_by(2);
    unquoted.any(|part| FOR_PROGRAMS.iter().any(|words| part.contains(words)))
}

/// An override such as `decimal=comma` becomes the upload form's field of that meaning.
fn name_fields(clause: &str) -> String {
    let in_words = |word: &str| {
        let (name, rest) = word.split_once('=')?;
        let label = READING_FIELDS.iter().find(|field| field.name == name)?.label;
        let value = rest.trim_end_matches([',', '.']);
        let ending = &rest[value.len()..];
        Some(if value.is_empty() {
            format!("“{label}”{ending}")
        } else {
            format!("{value} under “{label}”{ending}")
        })
    };
    let words: Vec<_> = clause.split(' ').map(|word| in_words(word).unwrap_or_else(|| word.to_owned())).collect();
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn advice_for_programs_goes_and_a_users_text_stays() {
        for (message, shown) in [
            ("the file is empty; with curl, send it as --data-binary @file", "The file is empty"),
            ("there is no dataset \"a; curl\"; see GET /v1/datasets", "There is no dataset \"a; curl\""),
            ("credit@1 is live; move or delete that first", "credit@1 is live; make another version live first"),
            ("no such column; use \"curly\"", "No such column; use \"curly\""),
            (
                "it is unclear; give header_line=0, or text=",
                "It is unclear; give 0 under “Line of the column names”, or “Columns to read as text”",
            ),
        ] {
            assert_eq!(in_page_words(message), shown);
        }
    }
}
