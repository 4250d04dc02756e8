//! Numbers that are not amounts: identifiers, and dates.

use serde_json::json;

use crate::support::*;

/// 240 rows over the 24 months of 2022 and 2023, with every fourth a default.
fn book() -> String {
    let mut book = String::from("line,LoanNr,vintage,open_dt,amount_issued,no_of_cards,default\n");
    for row in 0..240 {
        let month = (2022 + row / 120) * 100 + row / 10 % 12 + 1;
        // Day 44,927 is 1 January 2023.
        let day = 44_927 - 3 * 120 + 3 * row;
        let loan = 5000 + row * 37 % 200;
        let amount = 30_000 + row * 91 % 1000;
        book += &format!("{row},{loan},{month},{day},{amount},{},{}\n", row % 5, u8::from(row % 4 == 0));
    }
    book
}

#[test]
fn identifiers_and_dates_are_left_out_and_amounts_stay() {
    let server = Server::start(&[]);
    let model = server.fit(book(), json!({}));
    assert_eq!(pluck(&model["features"], "name"), json!(["amount_issued", "no_of_cards"]));
    assert_eq!(pluck(&model["dropped"], "reason"), json!(["identifier", "identifier", "date", "date"]));
}

#[test]
fn dates_that_are_written_as_numbers_split_rows() {
    let server = Server::start(&[]);
    for (column, from) in [
        ("vintage", json!(202_301)),
        ("vintage", json!("2023-01-01")),
        ("open_dt", json!(44_927)),
        ("open_dt", json!("2023-01-01")),
    ] {
        let model = server.fit(book(), json!({"validation": {"column": column, "from": from}}));
        assert_eq!(model["fit"]["rows"], 120, "{column} from {from}");
    }
}

#[test]
fn a_model_that_has_a_month_as_a_number_goes_on_reading_it_as_one() {
    let server = Server::start(&[]);
    let as_numbers = server.call("POST", "/v1/datasets?number=vintage", book()).json(201);
    server.submit("m", &as_numbers["id"], json!({"features": ["vintage"], "promote": true}), 100).json(202);
    let evaluate = |dataset| server.post("/v1/models/m/evaluate", json!({"dataset": dataset})).json(200);
    let as_dates = server.upload(book());
    assert!(evaluate(&as_dates)["metrics"]["log_loss"].is_number());
    assert_eq!(evaluate(&as_dates)["metrics"], evaluate(&as_numbers["id"])["metrics"]);
    assert_eq!(server.call("POST", "/v1/models/m/predict/file", book()).headers["logitd-rows-scored"], "240");

    let by_year = server.post("/v1/models/m/evaluate", json!({"dataset": as_dates, "by": "open_dt", "period": "year"}));
    assert_eq!(pluck(&by_year.json(200)["segments"], "name"), json!(["2022", "2023"]));
}
