//! Grades, decisions, revisions and back-tests.

use serde_json::{Value, json};

use crate::support::*;

/// Its model has p = 0.1, 0.3 and 0.6.
fn three_levels() -> String {
    counts(&[("a", 90, 10), ("b", 70, 30), ("c", 40, 60)])
}

fn policy() -> Value {
    json!({"grades": [{"name": "A", "below": 0.15}, {"name": "B", "below": 0.4}, {"name": "=C"}], "cutoff": 0.4})
}

fn evaluate(server: &Server, table: impl Into<Vec<u8>>, options: Value) -> Reply {
    server.post("/v1/models/m/evaluate", with(json!({"dataset": server.upload(table)}), options))
}

fn numbers(list: &Value, field: &str) -> Vec<f64> {
    items(list).iter().map(|item| number(&item[field])).collect()
}

/// The table with one more column, which has the same value in every row.
fn with_column(table: &str, name: &str, value: &str) -> String {
    let mut lines = table.lines();
    let header = format!("{},{name}\n", lines.next().unwrap());
    lines.fold(header, |all, line| format!("{all}{line},{value}\n"))
}

fn joined(first: &str, second: &str) -> String {
    format!("{first}{}", second.split_once('\n').unwrap().1)
}

#[test]
fn every_route_gives_the_grade_and_the_decision() {
    let server = Server::start(&[]);
    server.fit(three_levels(), policy());
    let grades = json!(["A", "B", "=C"]);
    let decisions = json!(["approve", "approve", "decline"]);

    let batch = server.post("/v1/models/m/predict", json!([{"x": "a"}, {"x": "b"}, {"x": "c"}])).json(200);
    assert_eq!(pluck(&batch["predictions"], "grade"), grades);
    assert_eq!(pluck(&batch["predictions"], "decision"), decisions);

    let tensor = json!({"name": "x", "shape": [3], "datatype": "BYTES", "data": ["a", "b", "c"]});
    let outputs = server.post("/v2/models/m/infer", json!({"inputs": [tensor]})).json(200)["outputs"].take();
    assert_eq!(pluck(&outputs, "name"), json!(["probability", "grade", "decision"]));
    assert_eq!([&outputs[1]["data"], &outputs[2]["data"]], [&grades, &decisions]);

    let file = server.call("POST", "/v1/models/m/predict/file", "x,id\na,1\nc,2\nnew,3\n").text();
    let cells: Vec<Vec<_>> = file.lines().map(|line| line.split(',').skip(1).take(2).collect()).collect();
    assert_eq!(cells, [["grade", "decision"], ["A", "approve"], ["'=C", "decline"], ["", ""]]);
}

#[test]
fn a_policy_that_leaves_a_gap_is_refused() {
    let server = Server::start(&[]);
    let dataset = server.upload(three_levels());
    for (options, words) in [
        (json!({"cutoff": 5}), "0.05 for 5%"),
        (json!({"grades": [{"name": "A", "below": 0.1}]}), "the last one"),
        (json!({"grades": [{"name": "A", "below": 0.2}, {"name": "B", "below": 0.1}, {"name": "C"}]}), "rises"),
        (json!({"grades": [{"name": "A", "below": 0.2}, {"name": "a"}]}), "its own"),
    ] {
        server.submit("m", &dataset, options, 0).problem(422, "invalid_options", words);
    }
}

#[test]
fn a_revision_changes_only_what_it_names() {
    let server = Server::start(&[]);
    let first = server.fit(LOANS, with(policy(), json!({"reason_codes": {"age": "R1"}})));
    let changes = json!({"cutoff": null, "reason_codes": {"INCOME": "R2"}, "points": {}, "note": "spring"});
    let second = server.post("/v1/models/m/revise", changes).json(201);
    assert_eq!([&second["version"], &second["parent"], &second["aliases"]], [&json!(2), &json!(1), &json!([])]);
    assert_eq!([&second["coefficients"], &second["grades"]], [&first["coefficients"], &first["grades"]]);
    assert_eq!(pluck(&second["features"], "reason_code"), json!([null, "R2", null, null, null]));

    let answer = server.post("/v1/models/m@2/predict", applicant()).json(200);
    assert_eq!(server.probabilities("m", json!([applicant()])), [number(&answer["probability"])]);
    assert!(answer["decision"].is_null() && answer["score"].is_number());
    let history = server.get("/v1/models/m/history")["items"].take();
    let last = items(&history).last().unwrap();
    assert_eq!([&last["action"], &last["note"]], ["revise", "spring"]);

    server.post("/v1/models/m/revise", json!({"reason_codes": {"agee": "R"}})).problem(422, "invalid_options", "agee");
    assert_eq!(
        server.post("/v1/models/m@2/revise", json!({"promote": true, "breaking": true})).json(201)["aliases"],
        json!(["live"])
    );
}

#[test]
fn recalibration_reaches_the_rate_and_is_not_drift() {
    let server = Server::start(&[]);
    server.fit(counts(&[("a", 900, 100), ("b", 500, 500)]), json!({"scorecard": {}}));
    // The odds of both levels have tripled.
    let later = server.upload(counts(&[("a", 750, 250), ("b", 250, 750)]));
    let revised =
        server.post("/v1/models/m/revise", json!({"calibrate": {"dataset": later}, "promote": true})).json(201);
    assert_near(&[number(&revised["calibration"]["shift"])], &[3f64.ln()], 1e-5);
    assert_near(&server.at(json!(["a", "b"])), &[0.25, 0.75], 1e-6);
    let drift = server.post("/v1/models/m/evaluate", json!({"dataset": later})).json(200)["drift"].take();
    assert_near(&[number(&drift["score"]["psi"])], &[0.0], 1e-12);

    let applicants = server.upload("x,id\na,1\nb,2\n");
    server.post("/v1/models/m/revise", json!({"calibrate": {"dataset": applicants}})).problem(
        422,
        "invalid_target",
        "rate",
    );
    server
        .post("/v1/models/m/revise", json!({"calibrate": {"dataset": applicants, "rate": 0.3}, "promote": true}))
        .json(201);
    assert_near(&server.at(json!(["a", "b"])), &[0.1, 0.5], 1e-6);
}

#[test]
fn a_back_test_shows_cut_offs_and_grades_and_is_kept() {
    let server = Server::start(&[]);
    server.fit(three_levels(), policy());
    let found = evaluate(&server, counts(&[("a", 450, 50), ("b", 150, 150), ("c", 80, 120)]), json!({})).json(200);
    assert_near(&numbers(&found["cutoffs"], "cutoff"), &[0.2, 0.45, 1.0], 0.051);
    assert_near(&numbers(&found["cutoffs"], "approval_rate"), &[0.5, 0.8, 1.0], 1e-12);
    assert_near(&numbers(&found["cutoffs"], "default_rate"), &[0.1, 0.25, 0.32], 1e-12);
    assert_eq!(numbers(&found["grades"], "defaults"), [50.0, 150.0, 120.0]);
    assert_near(&numbers(&found["grades"], "predicted"), &[0.1, 0.3, 0.6], 1e-6);
    let p_values = numbers(&found["grades"], "p_value");
    assert!((p_values[0] - 0.5).abs() < 0.02 && p_values[1] < 1e-12, "{p_values:?}");

    let kept = server.get("/v1/models/m/evaluations")["items"].take();
    assert_eq!(kept, json!([found]));
}

#[test]
fn segments_are_levels_or_periods_and_need_no_outcomes() {
    let server = Server::start(&[]);
    server.fit(three_levels(), policy());
    let early = with_column(&counts(&[("a", 270, 30), ("c", 40, 60)]), "issued", "31/12/2023");
    let late = with_column(&counts(&[("a", 70, 30), ("c", 30, 70)]), "issued", "01/04/2024");
    let table = joined(&early, &late);
    for (period, names) in
        [("month", ["2023-12", "2024-04"]), ("quarter", ["2023Q4", "2024Q2"]), ("year", ["2023", "2024"])]
    {
        let segments =
            evaluate(&server, &*table, json!({"by": "issued", "period": period})).json(200)["segments"].take();
        assert_eq!(pluck(&segments, "name"), json!(names));
        assert_near(&numbers(&segments, "observed"), &[0.225, 0.5], 1e-12);
        assert_near(&numbers(&segments, "auc")[1..], &[0.7], 1e-12);
    }
    let applications = table.replacen("default", "other", 1);
    let segments = evaluate(&server, applications, json!({"by": "issued"})).json(200)["segments"].take();
    assert_near(&numbers(&segments, "approval_ratio"), &[1.0, 0.5 / 0.75], 1e-12);

    evaluate(&server, &*table, json!({"by": "x", "period": "year"})).problem(422, "invalid_options", "dates");
    server.fit(LOANS, json!({}));
    evaluate(&server, LOANS, json!({"by": "loan_id"})).problem(422, "invalid_column", "identifier");
    evaluate(&server, LOANS, json!({"by": "income"})).problem(422, "invalid_column", "200 segments");
}

#[test]
fn a_read_key_sees_no_small_segment_and_keeps_nothing() {
    let mut server = Server::start(&["--admin-key=admin-0123456789abcdef", "--read-key=read-0123456789abcdef"]);
    server.key = Some("admin-0123456789abcdef".into());
    server.fit(three_levels(), json!({}));
    let small = |town| with_column(&counts(&[("a", 8, 1)]), "town", town);
    let rare = joined(&small("Tiny"), &small("Wee"));
    let dataset = server.upload(joined(&with_column(&three_levels(), "town", "Large"), &rare));
    server.key = Some("read-0123456789abcdef".into());
    let found = server.post("/v1/models/m/evaluate", json!({"dataset": dataset, "by": "town"})).json(200);
    assert_eq!(pluck(&found["segments"], "name"), json!(["Large", "(small segments)"]));
    assert_eq!(server.get("/v1/models/m/evaluations")["items"], json!([]));
}

#[test]
fn sampled_rows_are_weighted_as_training_was_and_others_are_not() {
    let server = Server::start(&[]);
    // Half of these default, and a good stands for nine times as many loans as a bad does.
    server.fit(counts(&[("a", 300, 100), ("b", 200, 400)]), json!({"population_rate": 0.1, "grades": [{"name": "A"}]}));
    let tripled = counts(&[("a", 300, 300), ("b", 200, 1200)]);
    let found = evaluate(&server, &*tripled, json!({})).json(200);
    assert_eq!(found["sampled"], true);
    assert_near(&numbers(&found["grades"], "observed"), &[0.25], 1e-12);
    let found = evaluate(&server, tripled, json!({"sampled": false})).json(200);
    assert_near(&numbers(&found["grades"], "observed"), &[0.75], 1e-12);

    let found = evaluate(&server, counts(&[("a", 2700, 100), ("b", 1800, 400)]), json!({})).json(200);
    assert_eq!(found["sampled"], false);
    assert_near(&[number(&found["drift"]["features"][0]["psi"])], &[0.0], 1e-9);
}

#[test]
fn the_training_file_flatters_a_model_under_any_id() {
    let server = Server::start(&[]);
    server.fit(two_by_two(), json!({}));
    let warnings = |file: String| {
        let options = json!({"dataset": server.upload(file)});
        server.post("/v1/models/m/evaluate", options).json(200)["warnings"].take()
    };
    assert_eq!(pluck(&warnings(two_by_two()), "code"), json!(["training_rows"]));
    assert_eq!(warnings(two_by_two() + "1,1\n")[0], Value::Null);
}
