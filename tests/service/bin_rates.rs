//! Each bin's default rate in validation, against a count of the rows.

use serde_json::{Value, json};

use crate::support::*;

struct Loan {
    debt: Option<f64>,
    home: &'static str,
    year: u32,
    weight: f64,
    /// The month of its default. Every loan was watched for 24 months.
    defaulted_in: Option<u32>,
}

/// Half of the loans are of 2024, and those are riskier. Only they have the home `boat`.
fn book() -> Vec<Loan> {
    let mut random = fastrand::Rng::with_seed(7);
    let mut loans = Vec::new();
    for year in [2023, 2024].into_iter().cycle().take(9000) {
        let debt = (random.f64() > 0.1).then(|| f64::from(random.u8(..20)));
        let homes: &[&str] = if year == 2023 { &["own", "rent"] } else { &["own", "rent", "boat"] };
        let home = homes[random.usize(..homes.len())];
        let risk = 0.02 * debt.unwrap_or(15.0) + if home == "own" { 0.05 } else { 0.2 } + 0.1 * f64::from(year - 2023);
        let defaulted_in = (random.f64() < risk).then(|| random.u32(1..=24));
        loans.push(Loan { debt, home, year, weight: 0.5 + f64::from(random.u8(..4)), defaulted_in });
    }
    loans
}

fn table<'a>(loans: impl IntoIterator<Item = &'a Loan>) -> String {
    let mut table = String::from("debt,home,year,weight,watched,month,default\n");
    for Loan { debt, home, year, weight, defaulted_in } in loans {
        let debt = debt.map(|debt| debt.to_string()).unwrap_or_default();
        let month = defaulted_in.map(|month| month.to_string()).unwrap_or_default();
        table += &format!("{debt},{home},{year},{weight},24,{month},{}\n", u8::from(defaulted_in.is_some()));
    }
    table
}

fn options(validation: Value) -> Value {
    json!({"scorecard": {}, "features": ["debt", "home"], "validation": validation})
}

fn out_of_time() -> Value {
    options(json!({"column": "year", "from": 2024}))
}

/// Each bin, with its feature.
fn bins(model: &Value) -> Vec<(&str, &Value)> {
    let mut bins = Vec::new();
    for card in items(&model["scorecard"]) {
        bins.extend(items(&card["bins"]).iter().map(|bin| (text(&card["feature"]), bin)));
    }
    assert!(bins.len() >= 5, "{bins:?}");
    bins
}

fn is_in(loan: &Loan, feature: &str, bin: &Value) -> bool {
    if feature == "home" {
        return items(&bin["levels"]).contains(&json!(loan.home));
    }
    let is_for_missing = bin["missing"] == true;
    let range = bin["lower"].as_f64().unwrap_or(f64::MIN)..bin["upper"].as_f64().unwrap_or(f64::MAX);
    loan.debt.map_or(is_for_missing, |debt| !is_for_missing && range.contains(&debt))
}

/// A loan is bad if it defaulted within `months`.
#[track_caller]
fn assert_rates(model: &Value, loans: &[&Loan], months: u32, weight: impl Fn(&Loan) -> f64) {
    for (feature, bin) in bins(model) {
        let inside = loans.iter().filter(|loan| is_in(loan, feature, bin));
        let bads = inside.clone().filter(|loan| loan.defaulted_in.is_some_and(|month| month <= months));
        let expected = bads.map(|loan| weight(loan)).sum::<f64>() / inside.map(|loan| weight(loan)).sum::<f64>();
        assert_near(&[number(&bin["validation_rate"])], &[expected], 1e-9);
    }
}

fn has_rates(model: &Value) -> bool {
    bins(model).iter().any(|(_, bin)| bin.get("validation_rate").is_some())
}

#[test]
fn later_loans_count_by_their_weights_and_at_the_last_horizon() {
    let server = Server::start(&[]);
    let book = book();
    let later: Vec<_> = book.iter().filter(|loan| loan.year == 2024).collect();
    let fit = |more: Value| server.fit(table(&book), with(out_of_time(), more));
    assert_rates(&fit(json!({})), &later, 24, |_| 1.0);
    assert_rates(&fit(json!({"weight": "weight"})), &later, 24, |loan| loan.weight);
    assert_rates(&fit(json!({"population_rate": 0.02})), &later, 24, |_| 1.0);
    let time = json!({"observed": "watched", "defaulted_at": "month", "horizons": [6, 18]});
    assert_rates(&fit(json!({"time": time, "weight": "weight"})), &later, 18, |loan| loan.weight);
    let report = server.call("GET", "/v1/models/m/report", "").text();
    assert!(report.contains("In validation") && report.contains("default rates are within 18 months"));
}

#[test]
fn a_held_out_fraction_has_the_rows_that_training_lacks_and_folds_have_no_rates() {
    let server = Server::start(&[]);
    let book = book();
    let model = server.fit(table(&book), options(json!({"holdout": 0.3})));
    for (feature, bin) in bins(&model) {
        let inside = book.iter().filter(|loan| is_in(loan, feature, bin));
        let bads = inside.clone().filter(|loan| loan.defaulted_in.is_some()).count() as f64 - number(&bin["positives"]);
        let rows = inside.count() as f64 - number(&bin["count"]);
        assert_near(&[number(&bin["validation_rate"])], &[bads / rows], 1e-9);
    }
    assert!(!has_rates(&server.fit(table(&book), options(json!({"folds": 3})))));
    assert!(!server.call("GET", "/v1/models/m/report", "").text().contains("In validation"));
}

#[test]
fn a_dataset_of_the_population_is_weighted_as_the_training_sample_was() {
    let server = Server::start(&[]);
    let book = book();
    let (earlier, later): (Vec<_>, Vec<_>) = book.iter().partition(|loan| loan.year == 2023);
    let sample_rate = earlier.iter().filter(|loan| loan.defaulted_in.is_some()).count() as f64 / earlier.len() as f64;
    let validation = json!({"dataset": server.upload(table(later.clone())), "sampled": false});
    let model = server.fit(table(earlier), with(options(validation), json!({"population_rate": 0.1})));
    let weight = |loan: &Loan| if loan.defaulted_in.is_some() { sample_rate / 0.1 } else { (1.0 - sample_rate) / 0.9 };
    assert_rates(&model, &later, 24, weight);
}

#[test]
fn the_rates_follow_the_validation_metrics_through_revisions() {
    let server = Server::start(&[]);
    let book = book();
    let later: Vec<_> = book.iter().filter(|loan| loan.year == 2024).collect();
    server.fit(table(&book), out_of_time());
    let some = &later[..2000];
    let dataset = server.upload(table(some.to_vec()));
    let revise = |change: Value| server.post("/v1/models/m@1/revise", change).json(201);
    assert_rates(&revise(json!({"cutoff": 0.3, "calibrate": {"dataset": dataset}})), &later, 24, |_| 1.0);
    assert_rates(&revise(json!({"dataset": dataset})), some, 24, |_| 1.0);

    let mut export = server.get("/v1/models/m@1/export");
    assert!(has_rates(&server.post("/v1/models/copy/versions", export.clone()).json(201)));
    export.as_object_mut().unwrap().remove("fingerprint");
    assert!(!has_rates(&server.post("/v1/models/edited/versions", export).json(201)));
}
