//! The fit's mathematics, and what it refuses.

use std::f64::consts::LN_2;

use serde_json::json;

use crate::defaults::warned;
use crate::support::*;

const SOLVERS: [&str; 4] = ["auto", "gd", "lbfgs", "newton"];

fn sigmoid(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

#[test]
fn every_solver_finds_the_closed_form_with_any_instructions() {
    for prelude in ["", "export LOGITD_SIMD=portable", "export LOGITD_SIMD=avx2"] {
        let mut server = Server::local(&[]);
        server.prelude = prelude;
        server.run();
        for solver in SOLVERS {
            let model = server.fit(counts(&[("0", 300, 100), ("1", 100, 300)]), json!({"solver": solver}));
            let (slope, metrics) = (&model["coefficients"][0], &model["metrics"]["training"]);
            let found =
                [&slope["estimate"], &slope["std_error"], &slope["odds_ratio"], &model["intercept"]["std_error"]];
            assert_near(&found.map(number), &[9f64.ln(), (8.0 / 300f64).sqrt(), 9.0, (4.0 / 300f64).sqrt()], 1e-4);
            assert_near(&["auc", "ks", "brier"].map(|name| number(&metrics[name])), &[0.75, 0.5, 0.1875], 1e-9);
            assert_near(&server.at(json!([0, 1])), &[0.25, 0.75], 1e-6);
        }
    }
}

/// The worked example in Wikipedia's article "Logistic regression".
#[test]
fn matches_the_published_table_for_hours_of_study() {
    let hours =
        [0.5, 0.75, 1.0, 1.25, 1.5, 1.75, 1.75, 2.0, 2.25, 2.5, 2.75, 3.0, 3.25, 3.5, 4.0, 4.25, 4.5, 4.75, 5.0, 5.5];
    let rows: String = hours.iter().zip("00000010101010111111".chars()).map(|(x, y)| format!("{x},{y}\n")).collect();
    let model = Server::start(&[]).fit(format!("x,default\n{rows}"), json!({"solver": "gd"}));
    for (term, expected) in
        [(&model["intercept"], [-4.0777, 1.7610, 0.0206]), (&model["coefficients"][0], [1.5046, 0.6287, 0.0167])]
    {
        assert_near(&["estimate", "std_error", "p_value"].map(|name| number(&term[name])), &expected, 6e-5);
    }
}

#[test]
fn gradient_descent_takes_the_textbook_steps() {
    // Scaled, x is ±1 and the intercept stays 0, so the slope follows θ ← θ − α(σ(θ) − 3/4).
    let (server, mut theta, mut losses) = (Server::start(&[]), 0.0, vec![LN_2]);
    for _ in 0..6 {
        theta -= 0.5 * (sigmoid(theta) - 0.75);
        losses.push(-0.75 * sigmoid(theta).ln() - 0.25 * sigmoid(-theta).ln());
    }
    let model = server.fit(two_by_two(), json!({"learning_rate": 0.5, "max_iterations": 6}));
    assert_near(&items(&model["fit"]["loss_history"]).iter().map(number).collect::<Vec<_>>(), &losses, 1e-14);
    assert_eq!(
        (&model["fit"]["converged"], pluck(&model["warnings"], "code")),
        (&json!(false), json!(["not_converged", "small_sample"]))
    );
    assert_eq!(server.fit(two_by_two(), json!({"learning_rate": 2}))["fit"]["converged"], true);
    assert_near(&server.at(json!([1])), &[0.75], 1e-6);
    assert!(
        server.try_fit(two_by_two(), json!({"learning_rate": 50})).problem(422, "diverged", "learning_rate")["job"]
            .is_string()
    );
}

#[test]
fn penalties_meet_their_conditions_of_optimality() {
    let server = Server::start(&[]);
    for (solver, l1, l2) in
        SOLVERS.into_iter().flat_map(|solver| [(solver, 0.0, 0.3), (solver, 0.1, 0.0), (solver, 0.1, 0.3)])
    {
        let theta = number(
            &server.fit(two_by_two(), json!({"solver": solver, "l1": l1, "l2": l2}))["coefficients"][0]["estimate"],
        ) / 2.0;
        assert_near(&[sigmoid(theta) - 0.75 + l1 + l2 * theta], &[0.0], 2e-6);
    }
    for options in [json!({"l1": 0.26}), json!({"signs": {"x": "negative"}})] {
        let slope = &server.fit(two_by_two(), options)["coefficients"][0];
        assert_eq!((&slope["estimate"], &slope["p_value"]), (&json!(0.0), &json!(null)));
    }
}

#[test]
fn a_weight_is_a_count_and_zero_is_no_row() {
    let server = Server::start(&[]);
    let model = server.fit("x,n,default\n0,3,0\n0,1,1\n1,1,0\n1,3,1\n1e6,0,0\n5,1,\n", json!({"weight": "n"}));
    assert_near(&[number(&model["coefficients"][0]["std_error"])], &[(8.0 / 3f64).sqrt()], 1e-5);
    assert_eq!((&model["fit"]["rows_skipped"], &model["features"][0]["max"]), (&json!(2), &json!(1.0)));
    server.try_fit("x,n,default\n0,3,0\n1,-1,1\n", json!({"weight": "n"})).problem(422, "invalid_column", "row 2");
}

#[test]
fn hard_tables_keep_their_closed_forms() {
    let server = Server::start(&[]);
    for solver in SOLVERS {
        server.fit(
            counts(&[("1000000000", 99_900, 100), ("1000000000.5", 49_900, 100), ("", 999, 1)]),
            json!({"solver": solver}),
        );
        assert_near(&server.at(json!([1e9, 1e9 + 0.5, null])), &[0.001, 0.002, 0.001], 1e-8);

        let model = server.fit(counts(&[("a", 90, 10), ("b", 40, 10), ("rare", 3, 0)]), json!({"solver": solver}));
        assert_eq!((warned(&model, "separation"), number(&model["fit"]["l2"])), (json!(["x"]), 1.0 / 153.0));
        server.try_fit(counts(&[("1", 2, 0), ("2", 0, 2)]), json!({"solver": solver, "l2": 0})).problem(
            422,
            "separation",
            "\"x\"",
        );
    }
    let model = server
        .fit(two_by_two().replace("\n0,", "\n0,0,").replace("\n1,", "\n1,2,").replace("x,", "x,twice,"), json!({}));
    assert_eq!(model["warnings"][0]["features"], json!(["x", "twice"]));
    assert_near(&[0, 1].map(|at| number(&model["coefficients"][at]["estimate"])), &[3f64.ln(), 3f64.ln() / 2.0], 1e-5);
}

#[test]
fn two_columns_that_separate_only_together_are_named() {
    let (server, mut random) = (Server::start(&[]), fastrand::Rng::with_seed(7));
    for (rows, solver) in [12, 40, 150].into_iter().flat_map(|rows| SOLVERS.map(|solver| (rows, solver))) {
        let drawn = (0..rows).map(|_| (random.i32(-50..50), random.i32(-50..50)));
        let rows = drawn
            .chain([(60, -59), (-59, 60), (59, -60), (-60, 59)])
            .map(|(a, b)| format!("{a},{b},{}\n", u8::from(a + b >= 0)));
        let model = server.fit(format!("a,b,default\n{}", rows.collect::<String>()), json!({"solver": solver}));
        assert_eq!(warned(&model, "separation"), json!(["a", "b"]));
    }
}

#[test]
fn leaves_out_what_cannot_be_a_feature() {
    let model = Server::start(&[]).fit(LOANS, json!({}));
    assert_eq!(
        model["dropped"],
        json!([{"name": "loan_id", "reason": "identifier"}, {"name": "issued", "reason": "date"}])
    );
}

#[test]
fn bad_options_name_their_cause_and_store_nothing() {
    let server = Server::start(&[]);
    let dataset = server.upload(LOANS);
    for (options, code, words) in [
        (json!({"lerning_rate": 1}), "invalid_options", "lerning_rate"),
        (json!({"l2": "much"}), "invalid_options", "l2"),
        (json!({"solver": "newton", "learning_rate": 1}), "invalid_options", "learning_rate"),
        (json!({"target": "defualt"}), "invalid_target", "defualt"),
        (json!({"target": "housing"}), "invalid_target", "positive"),
        (json!({"features": ["age", "wage"]}), "invalid_column", "wage"),
        (json!({"features": ["issued"]}), "invalid_column", "dates"),
        (json!({"features": ["age", "default"]}), "invalid_options", "target"),
        (json!({"signs": {"housing": "positive"}}), "invalid_options", "signs"),
        (json!({"population_rate": 1}), "invalid_options", "population_rate"),
        (json!({"validation": {"holdout": 0.2, "folds": 5}}), "invalid_options", "exactly one"),
        (json!({"validation": {"column": "issued", "from": "01/02/2024"}}), "invalid_options", "from"),
        (json!({"validation": {"column": "issued", "from": "2050-01-01"}}), "invalid_options", "0 bad validation"),
        (json!({"validation": {"dataset": server.upload(two_by_two())}}), "invalid_column", "\"age\""),
        (json!({"scorecard": {"edges": {"age": [40, 30]}}}), "invalid_options", "ascending"),
        (json!({"scorecard": {"min_iv": 9}}), "invalid_options", "min_iv"),
        (json!({"reference": {"housing": "boat"}}), "invalid_options", "boat"),
    ] {
        server.submit("m", &dataset, options, 100).problem(422, code, words);
    }
    server.try_fit(counts(&[("0", 3, 0), ("1", 3, 0)]), json!({})).problem(422, "invalid_target", "one class");
    server.call("POST", "/v1/models/m/fit", "{").problem(400, "malformed_request", "not JSON");
    server.submit("m@1", &dataset, json!({}), 0).problem(400, "malformed_request", "name");
    server.submit("m", &json!("nothing"), json!({}), 0).problem(404, "not_found", "nothing");
    assert_eq!(server.get("/v1/models")["items"], json!([]));
}

/// Rows of `a`, `b` and an outcome that depends on their difference.
fn opposed(seed: u64, second: impl Fn(f64, f64) -> f64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut row = || {
        let (a, b) = (random.f64(), random.f64());
        format!(
            "{:.2},{:.2},{}\n",
            9e4 * a,
            second((9e6 * a).round() / 100.0, 9e4 * b),
            u8::from(random.f64() < sigmoid(3.0 * a - 4.0 * b))
        )
    };
    format!("a,b,default\n{}", (0..600).map(|_| row()).collect::<String>())
}

#[test]
fn one_row_of_sentinels_does_not_make_two_columns_alike() {
    let (server, table, records) =
        (Server::start(&[]), opposed(8, |_, b| b), json!([{"a": 0, "b": 9e4}, {"a": 9e4, "b": 0}]));
    server.fit(table.clone(), json!({}));
    let expected = server.probabilities("m", records.clone());
    // At that optimum the row is certain to be good, so it changes nothing.
    for (sentinel, solver) in
        ["999999999999", "99999999999999"].into_iter().flat_map(|value| SOLVERS.map(|solver| (value, solver)))
    {
        assert_eq!(
            server
                .fit(format!("{table}{sentinel},{sentinel},0\n"), json!({"solver": solver, "placeholders": "numbers"}))
                ["warnings"],
            json!([])
        );
        assert_near(&server.probabilities("m", records.clone()), &expected, 2e-6);
    }
}

#[test]
fn a_rounded_copy_of_a_column_converges() {
    let server = Server::start(&[]);
    for (seed, divisor) in (0..24).zip([12.0, 8.0, 6.0, 4.0].into_iter().cycle()) {
        assert_eq!(server.fit(opposed(seed, |a, _| a / divisor), json!({}))["fit"]["converged"], true);
    }
}

#[test]
fn bounded_copies_share_their_effect() {
    let (server, table) = (Server::start(&[]), counts(&[("0,0", 30, 10), ("1,2", 10, 30)]).replace("x,", "x,twice,"));
    for options in [json!({"scorecard": {}}), json!({"signs": {"x": "positive", "twice": "positive"}})] {
        assert_eq!(
            pluck(&server.fit(table.clone(), options)["warnings"], "code"),
            json!(["collinear", "small_sample"])
        );
        assert_near(
            &server.probabilities("m", json!([{"x": 0, "twice": 2}, {"x": 1, "twice": 2}])),
            &[0.5, 0.75],
            1e-5,
        );
    }
}
