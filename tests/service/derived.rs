//! Derived fields and row filters.

use serde_json::{Value, json};

use crate::support::*;

/// `a / b` is 1 for a default rate of 1/4 and 2 for 3/4. `a` alone says nothing.
fn ratios(more: &[(&str, usize, usize)]) -> String {
    counts(&[&[("2,2", 3, 1), ("4,4", 3, 1), ("2,1", 1, 3), ("4,2", 1, 3)], more].concat()).replace("x,", "a,b,")
}

fn ratio_options() -> Value {
    json!({"derive": {"ratio": "a / b"}, "features": ["ratio"]})
}

#[test]
fn callers_send_the_raw_fields() {
    let server = Server::start(&[]);
    let model = server.fit(ratios(&[]), ratio_options());
    assert_eq!(model["derived"], json!([{"name": "ratio", "expression": "a / b"}]));
    let records = json!([{"a": 3, "b": 3}, {"a": 3, "b": 1.5, "ratio": 1}, {"A": 3, "B": 2}]);
    assert_near(&server.probabilities("m", records.clone()), &[0.25, 0.75, 0.5], 1e-6);
    assert_eq!(server.get("/v1/models/m/schema")["required"], json!(["a", "b"]));
    assert_eq!(pluck(&server.get("/v2/models/m")["inputs"], "name"), json!(["a", "b"]));
    assert_eq!(pluck(&server.get("/v1/models/m/drift")["features"], "name"), json!(["ratio"]));
    let explained = server.post("/v1/models/m/predict?explain=true", json!({"a": 4, "b": 2})).json(200);
    assert_eq!(pluck(&explained["reasons"], "feature"), json!(["ratio"]));

    let refusal =
        server.post("/v1/models/m/predict", json!({"a": 2, "ratio": 1})).problem(422, "invalid_record", "absent");
    assert_eq!(pluck(&refusal["errors"], "field"), json!(["b"]));
    server.post("/v1/models/m/predict", json!({"a": null, "b": 1})).problem(422, "invalid_record", "\"a\" is missing");

    server.post("/v1/models/copy/versions", server.get("/v1/models/m/export")).json(201);
    assert_eq!(server.probabilities("copy", records.clone()), server.probabilities("m", records));
}

#[test]
fn a_null_that_the_expression_makes_is_never_refused() {
    let server = Server::start(&[]);
    server.fit(ratios(&[]), ratio_options());
    let answer = server.post("/v1/models/m/predict", json!({"a": 3, "b": 0})).json(200);
    assert_near(&[number(&answer["probability"])], &[0.5], 1e-6);
    assert_eq!(answer["warnings"], json!([{"code": "unseen", "field": "ratio"}]));

    server.fit(ratios(&[("2,0", 9, 1)]), ratio_options());
    let answer = server.post("/v1/models/m/predict", json!({"a": 3, "b": 0})).json(200);
    assert_near(&[number(&answer["probability"])], &[0.1], 1e-6);
    assert_eq!(answer["warnings"], Value::Null);
}

#[test]
fn a_placeholder_is_null_inside_an_expression() {
    let server = Server::start(&[]);
    let amounts: Vec<_> = (1..=12).map(|amount| amount.to_string()).collect();
    let mut groups: Vec<_> = amounts.iter().map(|amount| (amount.as_str(), 1, 1)).collect();
    groups.push(("-9", 9, 1));
    let options = json!({"derive": {"size": "abs(x)"}, "features": ["size"]});
    assert_eq!(server.fit(counts(&groups), options.clone())["inputs"][0]["special"], json!([-9.0]));
    assert_near(&server.at(json!([9, -9])), &[0.5, 0.1], 1e-6);
    server.fit(counts(&groups), with(options, json!({"placeholders": "numbers"})));
    assert_eq!(server.at(json!([9])), server.at(json!([-9])));
}

#[test]
fn text_and_dates_are_read_as_training_wrote_them() {
    let server = Server::start(&[]);
    let options = json!({"derive": {"band": "CASE WHEN x >= '2024-02-01' THEN 'new' ELSE 'old' END"}});
    let model = server.fit(counts(&[("02/01/2024", 3, 1), ("13/02/2024", 1, 3)]), options.clone());
    assert_eq!(pluck(&model["features"], "name"), json!(["band"]));
    assert_near(
        &server.at(json!(["03/01/2024", "01/03/2024", "2024-01-31", 20240201])),
        &[0.25, 0.75, 0.25, 0.75],
        1e-6,
    );
    server.fit(counts(&[("2024-01-02", 3, 1), ("2024-02-13", 1, 3)]), options);
    server.post("/v1/models/m/predict", json!({"x": "03/01/2024"})).problem(422, "invalid_record", "day or its month");

    // 45322 is the last day of January 2024.
    server.post("/v1/models/m/predict", json!({"x": 45322})).problem(422, "invalid_record", "must be a date");
    let table = counts(&[("45300", 3, 1), ("45340", 1, 3)]).replace("x,", "opened,");
    server.fit(table, json!({"derive": {"is_new": "opened >= '2024-02-01'"}}));
    let records = json!([{"opened": 45322.9}, {"opened": "45323"}, {"opened": "2024-01-31"}]);
    assert_near(&server.probabilities("m", records), &[0.25, 0.75, 0.25], 1e-6);

    let options = json!({"derive": {"rents": "x = 'RENT'"}, "features": ["rents"]});
    server.fit(counts(&[("rent", 1, 3), ("own", 3, 1)]), options);
    assert_near(&server.at(json!([" Rent", "OWN"])), &[0.75, 0.25], 1e-6);
    server.post("/v1/models/m/predict", json!({"x": "rnet"})).problem(422, "invalid_record", "use one of");
}

/// Car loans of 2023 default at 1/4 where x is 0 and 3/4 where it is 1. All other loans default.
fn book() -> String {
    let mut table = String::from("x,product,issued,late\n");
    for (row, count) in [("0,car,2023-05-01,0", 3), ("0,car,2023-05-01,95", 1), ("1,car,2023-05-01,30", 1)] {
        table += &format!("{row}\n").repeat(count);
    }
    table
        + &"1,car,2023-05-01,120\n".repeat(3)
        + &"0,home,2023-05-01,90\n".repeat(5)
        + &"0,car,2024-05-01,90\n".repeat(2)
}

fn book_options() -> Value {
    json!({"derive": {"bad": "late >= 90"}, "target": "bad", "where": "product = 'CAR' AND issued < '2024-01-01'"})
}

#[test]
fn a_filter_chooses_the_rows_and_a_targets_inputs_are_no_features() {
    let server = Server::start(&[]);
    let model = server.fit(book(), book_options());
    assert_eq!((&model["fit"]["rows"], &model["fit"]["rows_skipped"]), (&json!(8), &json!(7)));
    assert_eq!(pluck(&model["features"], "name"), json!(["x"]));
    assert_near(&server.at(json!([0, 1])), &[0.25, 0.75], 1e-6);
    let leaking = json!({"derive": {"bad": "late >= 90", "months": "late / 30"}, "features": ["x", "months"]});
    server.try_fit(book(), with(book_options(), leaking)).problem(422, "invalid_options", "months");

    // A label that only the other rows have needs no class.
    server.fit(two_by_two() + "0,open\n", json!({"where": "default <> 'open'"}));
    assert_near(&server.at(json!([0, 1])), &[0.25, 0.75], 1e-6);
}

#[test]
fn another_dataset_gets_the_target_and_the_conditions_without_a_date() {
    let server = Server::start(&[]);
    let other = server.upload(book());
    let model = server.fit(book(), with(book_options(), json!({"validation": {"dataset": other}})));
    assert_eq!(model["metrics"]["validation"]["rows"], 10);
    assert!(model["warnings"].to_string().contains("issued"));

    let evaluate = |request: Value| server.post("/v1/models/m/evaluate", request).json(200);
    let answer = evaluate(json!({"dataset": other}));
    assert_eq!((&answer["metrics"]["rows"], &answer["metrics"]["positives"]), (&json!(10), &json!(6)));
    assert!(answer["notes"].to_string().contains("issued"));
    assert_eq!(evaluate(json!({"dataset": other, "where": "true"}))["metrics"]["rows"], 15);
    let answer = evaluate(json!({"dataset": server.upload(two_by_two().replace("default", "bad"))}));
    assert_eq!(answer["metrics"]["auc"], 0.75);
    assert!(answer["notes"].to_string().contains("no column \\\"product"));

    let calibrate = |options| server.post("/v1/models/m/revise", json!({"calibrate": options}));
    calibrate(json!({"dataset": other})).problem(422, "invalid_options", "where");
    let revised = calibrate(json!({"dataset": other, "where": "product = 'car'"})).json(201);
    assert_eq!(revised["calibration"]["rate"], 0.6);

    // With a space after each comma, this list would be too long for an expression.
    let filter = format!("x IN ({}1) AND product = 'car' AND issued < '2024-01-01'", "0,".repeat(1900));
    server.fit(book(), with(book_options(), json!({"where": filter})));
    assert_eq!(evaluate(json!({"dataset": other}))["rows"], 10);
}

#[test]
fn a_restricted_column_is_named_when_only_a_derived_field_reads_it() {
    let server = Server::start(&[]);
    let table = counts(&[("f", 3, 1), ("m", 1, 3)]).replace("x,", "sex,");
    let model = server.fit(table, json!({"derive": {"flag": "sex = 'f'"}, "features": ["flag"]}));
    assert_eq!(pluck(&model["warnings"], "code"), json!(["protected_attribute", "small_sample"]));
    assert_eq!(model["warnings"][0]["features"], json!(["sex"]));
}

#[test]
fn a_mistake_is_refused_before_the_fit_is_queued() {
    let server = Server::start(&[]);
    let dataset = server.upload(book());
    for (options, words) in [
        (json!({"derive": {"X": "1"}}), "already has"),
        (json!({"derive": {"d": "x + 1", "e": "d + 1"}}), "derived too"),
        (json!({"derive": {"d": "product * 2"}}), "\"product\" is text"),
        (json!({"where": "x"}), "true or false"),
        (json!({"where": "issued > 'soon'"}), "'soon'"),
    ] {
        let options = with(json!({"target": "late", "positive": [95], "negative": [0]}), options);
        server.submit("m", &dataset, options, 0).problem(422, "invalid_options", words);
    }
    server.try_fit(book(), with(book_options(), json!({"where": "x > 1"}))).problem(422, "invalid_options", "no row");
}

#[test]
fn derived_columns_count_against_the_memory_limit() {
    let server = Server::start(&["--memory-limit=32MiB"]);
    let derive: Value = (0..100).map(|at| (format!("d{at}"), format!("ln(x + {at}.1)"))).collect();
    let table = counts(&[("0", 20_000, 5000), ("1", 5000, 20_000)]);
    server.try_fit(table, json!({"derive": derive})).problem(413, "too_large", "--memory-limit");
}
