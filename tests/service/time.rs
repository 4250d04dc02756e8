//! Time to default, on a table that has exactly the model's odds.

use serde_json::{Value, json};

use crate::support::*;

/// The odds of a default in the first month are 1/9 where x is 0. They are three times that where x is 1, and three
/// times as high again by the second month. Half of the loans are one month old.
const LOANS: &str = "x,issued,defaulted_on,default,n
0,2024-02-29,2024-03-29,1,1000
0,2024-02-29,,0,9000
1,2024-02-29,2024-03-01,1,2500
1,2024-02-29,,0,7500
0,2024-01-31,2024-02-29,1,1000
0,2024-01-31,2024-03-01,1,1500
0,2024-01-31,,0,7500
1,2024-01-31,2024-01-31,1,2500
1,2024-01-31,2024-03-31,1,2500
1,2024-01-31,,0,5000
";

fn options(as_of: &str, horizons: Value) -> Value {
    let time = json!({"start": "issued", "as_of": as_of, "defaulted_at": "defaulted_on", "horizons": horizons});
    json!({"weight": "n", "weight_kind": "count", "time": time})
}

#[test]
fn each_horizon_has_its_odds_in_a_record_a_file_and_a_tensor() {
    let server = Server::start(&[]);
    server.fit(LOANS, options("2024-03-31", json!([1, 2])));
    for (x, expected) in [(0, [0.1, 0.25]), (1, [0.25, 0.5])] {
        let answer = server.post("/v1/models/m/predict", json!({"x": x})).json(200);
        let found: Vec<_> = items(&answer["horizons"]).iter().map(|horizon| number(&horizon["probability"])).collect();
        assert_near(&found, &expected, 2e-3);
        assert_eq!(number(&answer["probability"]), found[0]);

        let file = server.call("POST", "/v1/models/m/predict/file", format!("x\n{x}\n")).text();
        assert!(file.contains("probability_1,probability_2") && file.contains(&found[1].to_string()), "{file}");
        let inputs = json!([{"name": "x", "datatype": "FP64", "shape": [1], "data": [x]}]);
        let request = json!({"inputs": inputs, "outputs": [{"name": "probability_2"}]});
        assert_eq!(server.post("/v2/models/m/infer", request).json(200)["outputs"][0]["data"][0], found[1]);
    }
}

#[test]
fn a_later_dataset_needs_its_own_as_of_and_its_young_loans_keep_the_level() {
    let server = Server::start(&[]);
    server.fit(LOANS, options("2024-03-31", json!([2])));
    let young = server.upload(LOANS.lines().take(5).collect::<Vec<_>>().join("\n"));
    let request = json!({"dataset": young});
    server.post("/v1/models/m/evaluate", request.clone()).problem(422, "invalid_options", "as_of");
    let calibrate = with(request, json!({"as_of": "2024-03-31"}));
    let revised = server.post("/v1/models/m/revise", json!({"calibrate": calibrate})).json(201);
    assert_near(&[number(&revised["calibration"]["shift"])], &[0.0], 0.01);
}

#[test]
fn impossible_times_are_refused() {
    let server = Server::start(&[]);
    server.try_fit(LOANS, options("2024-03-31", json!([3]))).problem(422, "invalid_options", "horizon 3");
    server.try_fit(LOANS, options("2024-03-30", json!([1]))).problem(422, "invalid_column", "data row 9");
    server.try_fit(LOANS, options("03/04/2024", json!([1]))).problem(422, "invalid_options", "as_of");
}
