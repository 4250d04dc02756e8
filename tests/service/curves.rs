//! Curves and pairs. Most tables here are summaries of millions of loans, so that the penalty vanishes beside the data
//! and the right answer is the observed rate.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::support::*;

/// A table in which each group of cells has a million loans, with this default rate.
fn summary(header: &str, groups: &[(&str, f64)]) -> String {
    let mut table = format!("{header},w,default\n");
    for (cells, rate) in groups {
        writeln!(table, "{cells},{},0\n{cells},{},1", 1e6 * (1.0 - rate), 1e6 * rate).unwrap();
    }
    table
}

fn weighted(curves: Value) -> Value {
    json!({"weight": "w", "curves": curves})
}

fn logit(probability: f64) -> f64 {
    (probability / (1.0 - probability)).ln()
}

fn sigmoid(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

/// Neither feature says anything alone.
fn crossed() -> String {
    summary("x,kind", &[("0,a", 0.1), ("0,b", 0.4), ("1,a", 0.4), ("1,b", 0.1)])
}

/// Risk is lowest in the middle of `x`, and `noise` has no effect.
fn valley(rows: usize) -> (String, Value) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut table = String::from("x,noise,default\n");
    let mut records = Vec::new();
    for _ in 0..rows {
        let x = f64::from(random.i16(-2000..2000)) / 1000.0;
        let noise = random.u16(..1000);
        writeln!(table, "{x},{noise},{}", u8::from(random.f64() < sigmoid(x * x - 2.0))).unwrap();
        records.push(json!({"x": x, "noise": noise}));
    }
    (table, records.into())
}

#[test]
fn a_curve_is_straight_between_its_knots_and_flat_beyond_with_every_solver() {
    let server = Server::start(&[]);
    let table = summary("x", &[("0", 0.3), ("10", 0.1), ("30", 0.5), ("", 0.2)]);
    let between = sigmoid(0.75 * logit(0.1) + 0.25 * logit(0.5));
    for solver in ["auto", "gd", "lbfgs", "newton"] {
        let model = server.fit(table.clone(), with(weighted(json!({})), json!({"solver": solver})));
        assert_near(&server.at(json!([0, 10, 30, null, 15, 1e9])), &[0.3, 0.1, 0.5, 0.2, between, 0.5], 1e-4);
        assert_eq!(pluck(&model["curves"][0]["knots"], "x"), json!([0.0, 10.0, 30.0]));
        assert_eq!(items(&model["fit"]["loss_history"]).len() as f64, number(&model["fit"]["iterations"]) + 1.0);
    }
}

#[test]
fn a_level_has_the_standard_error_of_its_distance_from_the_mean() {
    let server = Server::start(&[]);
    let model = server.fit(summary("x", &[("a", 0.1), ("b", 0.5)]), weighted(json!({})));
    let level = &model["curves"][0]["levels"][0];
    let difference_variance: f64 = 1.0 / (1e6 * 0.1 * 0.9) + 1.0 / (1e6 * 0.5 * 0.5);
    assert_near(&[number(&level["log_odds"])], &[logit(0.1) / 2.0], 1e-3);
    assert_near(&[number(&level["std_error"]) / (difference_variance.sqrt() / 2.0)], &[1.0], 0.05);
    assert_near(&[number(&model["curves"][0]["importance"])], &[-logit(0.1) / 2.0], 1e-3);
}

#[test]
fn a_trend_pools_the_values_that_go_against_it() {
    let server = Server::start(&[]);
    let table = summary("x", &[("1", 0.1), ("2", 0.3), ("3", 0.2), ("4", 0.5), ("", 0.05)]);
    server.fit(table.clone(), weighted(json!({"trend": {"x": "ascending"}})));
    assert_near(&server.at(json!([1, 2, 3, 4, null])), &[0.1, 0.25, 0.25, 0.5, 0.05], 1e-4);
    server.fit(table, weighted(json!({"trend": {"x": "descending"}})));
    assert_near(&server.at(json!([1, 2, 3, 4, null])), &[0.275, 0.275, 0.275, 0.275, 0.05], 1e-4);
}

#[test]
fn a_special_value_stands_outside_the_curve_and_one_that_training_lacked_is_unseen() {
    let server = Server::start(&[]);
    let table = summary("x", &[("0", 0.1), ("5", 0.7), ("10", 0.1)]);
    let model = server.fit(table, weighted(json!({"special": {"x": [5, 7]}})));
    assert_near(&server.at(json!([0, 5, 5.5, 10])), &[0.1, 0.7, 0.1, 0.1], 1e-4);
    assert_eq!(pluck(&model["curves"][0]["special"], "x"), json!([5.0]));
    server.post("/v1/models/m/predict", json!({"x": 7})).problem(422, "invalid_record", "");
}

#[test]
fn a_pair_is_found_and_shared_equally_by_its_features() {
    let server = Server::start(&[]);
    let model = server.fit(crossed(), with(weighted(json!({})), json!({"unseen": "average"})));
    assert_eq!(pluck(&model["pairs"], "features"), json!([["x", "kind"]]));
    let records = json!([{"x": 0, "kind": "a"}, {"x": 0, "kind": "b"}, {"x": 1, "kind": "b"}, {"x": 1, "kind": "new"}]);
    let mean = (logit(0.1) + logit(0.4)) / 2.0;
    assert_near(&server.probabilities("m", records), &[0.1, 0.4, 0.1, sigmoid(mean)], 1e-4);

    let explained = server.post("/v1/models/m/predict?explain=true", json!({"x": 1, "kind": "a"})).json(200);
    let halves = ["x", "kind"].map(|name| number(&explained["contributions"][name]));
    assert_near(&halves, &[(logit(0.4) - mean) / 2.0; 2], 1e-3);
}

#[test]
fn pairs_can_be_forbidden_or_listed() {
    let server = Server::start(&[]);
    for curves in [json!({"pairs": 0}), json!({"pairs": []}), json!({"trend": {"x": "ascending"}})] {
        assert_eq!(server.fit(crossed(), weighted(curves))["pairs"], json!([]));
        assert_near(&server.probabilities("m", json!([{"x": 0, "kind": "a"}])), &[0.25], 1e-4);
    }
    let model = server.fit(crossed(), weighted(json!({"pairs": [["KIND", "x"]]})));
    assert_eq!(model["pairs"][0]["features"], json!(["kind", "x"]));
    assert_eq!(model["pairs"][0]["columns"], json!([{"upper": 1.0}, {"lower": 1.0}]));
}

#[test]
fn a_pair_has_bins_for_missing_and_special_values() {
    let server = Server::start(&[]);
    let groups = [("1,a", 0.1), ("1,", 0.2), (",a", 0.5), (",", 0.1), ("9,a", 0.05), ("9,", 0.6)];
    server.fit(summary("x,kind", &groups), weighted(json!({"special": {"x": [9]}, "pairs": [["x", "kind"]]})));
    let mut records = Vec::new();
    for x in [json!(1), json!(null), json!(9)] {
        records.extend([json!({"x": x, "kind": "a"}), json!({"x": x, "kind": null})]);
    }
    assert_near(&server.probabilities("m", records.into()), &groups.map(|(_, rate)| rate), 1e-3);
}

#[test]
fn a_valley_is_learnt_and_noise_is_not() {
    let server = Server::start(&[]);
    let (table, records) = valley(4000);
    let model = server.fit(table, json!({"curves": {}, "validation": {"folds": 2}}));
    let found = server.probabilities("m", records.clone());
    let truth = items(&records).iter().map(|record| sigmoid(number(&record["x"]).powi(2) - 2.0));
    let mean_error = truth.zip(&found).map(|(truth, found)| (truth - found).abs()).sum::<f64>() / 4000.0;
    assert!(mean_error < 0.03, "{mean_error}");
    assert!(number(&model["features"][1]["importance"]) < 0.05);
    assert!(number(&model["metrics"]["validation"]["auc"]) > 0.75);

    // The fit sees each number as a one-byte code, and that must not move the mean that reasons are measured from.
    let log_odds: Vec<_> = found.into_iter().map(logit).collect();
    assert_near(&[log_odds.iter().sum::<f64>() / 4000.0], &[number(&model["intercept"]["estimate"])], 1e-9);
}

#[test]
fn one_strong_feature_lends_no_credit_to_many_that_are_noise() {
    let server = Server::start(&[]);
    let mut random = fastrand::Rng::with_seed(2);
    let mut table: String = (0..15).map(|column| format!("x{column},")).collect();
    table += "default\n";
    for _ in 0..2000 {
        let values: Vec<_> = (0..15).map(|_| random.u8(..10)).collect();
        for value in &values {
            write!(table, "{value},").unwrap();
        }
        writeln!(table, "{}", u8::from(random.f64() < sigmoid(0.5 * (f64::from(values[0]) - 4.5)))).unwrap();
    }
    let model = server.fit(table, json!({"curves": {}}));
    let importances: Vec<_> = items(&pluck(&model["features"], "importance")).iter().map(number).collect();
    // The mean distance of a digit from 4.5 is 2.5.
    assert_near(&importances[..1], &[0.5 * 2.5], 0.15);
    assert!(importances[1..].iter().sum::<f64>() / 14.0 < 0.05, "{importances:?}");
}

#[test]
fn under_a_population_rate_contributions_are_measured_from_the_population() {
    let server = Server::start(&[]);
    let table = summary("x", &[("0", 0.25), ("1", 0.75)]);
    let model = server.fit(table, with(weighted(json!({})), json!({"population_rate": 0.1})));
    // The odds fall ninefold, and x is 1 for 0.9 · 0.25 + 0.1 · 0.75 of the population.
    assert_near(&server.at(json!([0, 1])), &[1.0 / 28.0, 0.25], 1e-4);
    let mean = 0.7 * logit(1.0 / 28.0) + 0.3 * logit(0.25);
    assert_near(&[number(&model["intercept"]["estimate"])], &[mean], 1e-3);
}

#[test]
fn a_feature_that_separates_the_classes_still_gives_a_model() {
    let server = Server::start(&[]);
    let model = server.fit(counts(&[("0", 50, 0), ("1", 0, 50)]), json!({"curves": {}}));
    assert_eq!(model["fit"]["converged"], true);
    let found = server.at(json!([0, 1]));
    assert!((1e-6..0.05).contains(&found[0]), "{found:?}");
    assert_near(&[found[1]], &[1.0 - found[0]], 1e-4);
}

#[test]
fn a_fit_that_is_cut_short_says_so() {
    let server = Server::start(&[]);
    let model = server.fit(valley(500).0, json!({"curves": {}, "max_iterations": 2}));
    assert_eq!(model["fit"]["iterations"], 2);
    assert_eq!(model["fit"]["converged"], false);
    assert!(items(&pluck(&model["warnings"], "code")).contains(&json!("not_converged")));
}

#[test]
fn options_that_make_no_sense_are_named() {
    let server = Server::start(&[]);
    let dataset = server.upload(crossed());
    for (options, words) in [
        (json!({"l2": 0.1}), "l2 does not apply"),
        (json!({"l1": 0.1}), "l1 does not apply"),
        (json!({"scorecard": {}}), "two kinds of model"),
        (json!({"signs": {"x": "positive"}}), "curves.trend"),
        (json!({"reference": {"kind": "a"}}), "reference does not apply"),
        (json!({"learning_rate": 0.1}), "learning_rate does not apply"),
        (json!({"curves": {"trend": {"kind": "ascending"}}}), "has levels"),
        (json!({"curves": {"trend": {"x": "peak"}}}), "ascending"),
        (json!({"curves": {"special": {"x": ["none"]}}}), "must be numbers"),
        (json!({"curves": {"pairs": 51}}), "up to 50"),
        (json!({"curves": {"pairs": -1}}), "a whole number"),
        (json!({"curves": {"pairs": [["x", "x"]]}}), "with itself"),
        (json!({"curves": {"pairs": [["x", "w"]]}}), "not a feature"),
        (json!({"curves": {"pairs": [["x", "kind"], ["kind", "x"]]}}), "twice"),
        (json!({"curves": {"pairs": [["x", "kind"]], "trend": {"x": "ascending"}}}), "has a trend"),
    ] {
        server.submit("m", &dataset, with(weighted(json!({})), options), 0).problem(422, "invalid_options", words);
    }
}

#[test]
fn an_edited_export_is_checked_and_scores_as_edited() {
    let server = Server::start(&[]);
    server.fit(crossed(), weighted(json!({})));
    let mut export = server.get("/v1/models/m/export?format=json");
    export.as_object_mut().unwrap().remove("fingerprint");
    let import = |pointer: &str, value: Value| {
        let mut edited = export.clone();
        *edited.pointer_mut(pointer).unwrap() = value;
        server.post("/v1/models/edited/versions", edited)
    };
    for (pointer, value, words) in [
        ("/curves/0/knots/1/x", json!(-1), "do not rise"),
        ("/curves/1/levels/0/level", json!("other"), "level"),
        ("/curves/1/feature", json!("x"), "twice"),
        ("/pairs/0/log_odds/0", json!([1]), "each row and column"),
        ("/pairs/0/rows/0/upper", json!(0.5), "overlap or leave a gap"),
        ("/pairs/0/features/0", json!("y"), "not among"),
    ] {
        import(pointer, value).problem(422, "invalid_options", words);
    }
    let edited = import("/curves/0/knots/1/log_odds", json!(1.0)).json(201);
    assert_near(&[number(&edited["features"][0]["mean_effect"])], &[0.5], 1e-3);
    let found = server.probabilities("edited@1", json!([{"x": 1, "kind": "a"}]));
    assert_near(&found, &[sigmoid(logit(0.4) + 1.0)], 1e-3);
}

#[test]
fn a_pair_that_penalises_some_of_the_elderly_is_warned_of() {
    let server = Server::start(&[]);
    // On average the old are safer, but not among renters.
    let table = summary("age,home", &[("30,own", 0.3), ("70,own", 0.05), ("30,rent", 0.2), ("70,rent", 0.25)]);
    for (pairs, is_warned) in [(0, false), (1, true)] {
        let model = server.fit(table.clone(), weighted(json!({"pairs": pairs})));
        assert_eq!(items(&pluck(&model["warnings"], "code")).contains(&json!("elderly_penalised")), is_warned);
    }
}
