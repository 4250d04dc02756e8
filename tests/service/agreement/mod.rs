//! For random models and awkward values, every route and both exports give the same result or the same refusal.
//! `tests/system/test_engines.py` runs the exports on other people's engines.

mod cases;
mod pmml;
mod routes;

use cases::{Cell, Record};
use serde_json::{Value, json};

use crate::support::*;

/// A probability, or `None` for a refusal.
type Outcome = Option<f64>;

#[test]
fn every_route_and_export_agrees_with_a_single_record() {
    let server = Server::start(&[]);
    let seeds = std::env::var("LOGITD_TEST_SEEDS").map_or(6, |count| count.parse().unwrap());
    let mut scored = 0;
    let mut refused = 0;
    for seed in 0..seeds {
        let mut random = fastrand::Rng::with_seed(seed);
        let options = cases::fit(&server, seed, &mut random);
        let records: Vec<_> = (0..60).map(|_| cases::record(&mut random)).collect();
        let expected: Vec<_> = records.iter().map(|record| routes::single(&server, record)).collect();
        scored += expected.iter().flatten().count();
        refused += expected.iter().filter(|outcome| outcome.is_none()).count();
        let mut trial = Trial { records, expected, disagreements: Vec::new() };
        trial.run(&server);
        assert!(trial.disagreements.is_empty(), "seed {seed}, {options}:\n{}", trial.disagreements.join("\n"));
    }
    assert!(scored > 2 * refused && 10 * refused > scored, "{scored} scored and {refused} refused");
}

struct Trial {
    records: Vec<Record>,
    expected: Vec<Outcome>,
    disagreements: Vec<String>,
}

impl Trial {
    fn run(&mut self, server: &Server) {
        let all = |_: &Record| true;
        let same_bits = |_: &Record, found: Outcome, expected: Outcome| found == expected;
        self.compare("a batch", all, |records| routes::batch(server, records), same_bits);
        self.compare("a CSV file", all, |records| routes::file(server, routes::as_csv(records)), same_bits);
        self.compare(
            "a JSON file",
            all,
            |records| routes::file(server, as_json(records).to_string().into()),
            same_bits,
        );
        let to_parquet = |records: &[Record]| routes::file_to_parquet(server, routes::as_csv(records));
        self.compare("a file scored into Parquet", all, to_parquet, same_bits);
        for form in [routes::Form::Text, routes::Form::Double, routes::Form::Single] {
            let fits = |record: &Record| form.holds(record);
            let parquet = |records: &[Record]| routes::file(server, routes::as_parquet(records, form));
            self.compare(&format!("Parquet as {form:?}"), fits, parquet, same_bits);
            let tensors = |records: &[Record]| records.iter().map(|each| routes::tensors(server, each, form)).collect();
            self.compare(&format!("tensors as {form:?}"), fits, tensors, same_bits);
        }

        let is_near = |_: &Record, found: Outcome, expected: Outcome| match (found, expected) {
            (Some(found), Some(expected)) => (found - expected).abs() < 1e-12,
            _ => found == expected,
        };
        self.compare("a stored table", all, |records| routes::evaluation(server, records), is_near);
        // SQL reads no currency, bracket or other ornament. It must then give no number, and never a wrong one.
        let is_safe = |record: &Record, found: Outcome, expected: Outcome| {
            is_near(record, found, expected) || found.is_none() && record.iter().any(Cell::is_ornate)
        };
        for query in ["", "&dialect=sqlite"] {
            self.compare(&format!("SQL{query}"), all, |records| routes::sqlite(server, query, records), is_safe);
        }
        // PMML takes numbers as doubles, and levels and dates as strings.
        let is_typed = |record: &Record| {
            let has_strings = !record[cases::NUMBER_FIELDS..].iter().any(|cell| matches!(cell, Cell::Number(_)));
            has_strings && routes::Form::Double.holds(record)
        };
        self.compare("PMML", is_typed, |records| pmml::score(server, records), is_safe);
    }

    fn compare(
        &mut self,
        route: &str,
        can_take: impl Fn(&Record) -> bool,
        score: impl FnOnce(&[Record]) -> Vec<Outcome>,
        agree: impl Fn(&Record, Outcome, Outcome) -> bool,
    ) {
        let taken: Vec<_> = (0..self.records.len()).filter(|at| can_take(&self.records[*at])).collect();
        let records: Vec<_> = taken.iter().map(|at| self.records[*at]).collect();
        let found = score(&records);
        assert!(found.len() == taken.len() && taken.len() > 10, "{route} gave {} of {}", found.len(), taken.len());
        for (at, found) in taken.into_iter().zip(found) {
            let record = &self.records[at];
            let expected = self.expected[at];
            if !agree(record, found, expected) {
                self.disagreements.push(format!("{route} gave {found:?} for {record:?}, and not {expected:?}"));
            }
        }
    }
}

fn as_json(records: &[Record]) -> Value {
    let object = |record: &Record| -> Value { cases::FIELDS.into_iter().zip(record.map(Cell::to_json)).collect() };
    json!(records.iter().map(object).collect::<Vec<_>>())
}
