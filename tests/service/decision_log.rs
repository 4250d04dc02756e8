//! The decision log, and outcomes.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::*;

const PREDICT: &str = "/v1/models/m/predict";

fn start_log(server: &Server) {
    server.call("PUT", "/v1/models/m/log", json!({"key": "id", "days": 30}).to_string()).json(200);
}

fn logging(flags: &[&str], options: Value) -> Server {
    let server = Server::start(flags);
    server.fit(LOANS, options);
    start_log(&server);
    server
}

fn decisions(server: &Server, key: &str) -> Value {
    server.get(&format!("/v1/models/m/decisions/{key}"))["items"].take()
}

fn applying(key: impl Into<Value>, changes: Value) -> Value {
    with(with(applicant(), changes), json!({"id": key.into()}))
}

fn outcomes(server: &Server, query: &str, table: impl Into<Vec<u8>>) -> Reply {
    server.call("POST", &format!("/v1/models/m/outcomes?{query}"), table)
}

fn column<'a>(dataset: &'a Value, name: &str) -> &'a Value {
    items(&dataset["columns"]).iter().find(|column| column["name"] == name).unwrap()
}

fn any_file_has(folder: &Path, wanted: &[u8]) -> bool {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).any(|path| {
        if path.is_dir() {
            return any_file_has(&path, wanted);
        }
        std::fs::read(path).unwrap_or_default().windows(wanted.len()).any(|window| window == wanted)
    })
}

#[test]
fn every_route_logs_the_same_record_and_answer() {
    let server = logging(&[], json!({"cutoff": 0.2, "points": {}, "unseen": "average"}));
    let record = with(applicant(), json!({"housing": "boat", "income": -9999, "late_payments": 3}));
    let sent = with(record.clone(), json!({"id": 7, "phone": "555-0100"}));
    let explained = server.post(&format!("{PREDICT}?explain=true"), sent.clone()).json(200);
    let plain = server.post(PREDICT, json!([sent])).json(200);
    assert!(plain["predictions"][0].get("reasons").is_none());

    let file = "ID,age,income,debt_ratio,late_payments,housing\n 7 ,41,-9999,0.3,3,boat\n";
    assert_eq!(server.call("POST", &format!("{PREDICT}/file?monitor=true"), file).status, 200);

    let mut inputs =
        vec![json!({"name": "id", "shape": [1], "datatype": "INT64", "parameters": {"binary_data_size": 8}})];
    for (name, value) in record.as_object().unwrap() {
        let datatype = if value.is_string() { "BYTES" } else { "FP64" };
        inputs.push(json!({"name": name, "shape": [1], "datatype": datatype, "data": [value]}));
    }
    let head = json!({"inputs": inputs}).to_string();
    let body = [head.as_bytes(), &7i64.to_le_bytes()].concat();
    let length = "inference-header-content-length";
    server.send("POST", "/v2/models/m/infer", |request| request.header(length, head.len()).body(body)).json(200);

    let kept = decisions(&server, "7");
    assert_eq!(items(&kept).len(), 4);
    for decision in items(&kept) {
        assert_eq!(decision["record"], record);
        for field in ["version", "probability", "score", "decision", "reasons"] {
            assert_eq!(decision[field], explained[field], "{field}");
        }
    }
    assert_eq!(decisions(&server, "007"), json!([]));

    let first = server.get("/v1/models/m/decisions/7?limit=3");
    let rest = server.get(&format!("/v1/models/m/decisions/7?after={}", text(&first["next"])));
    assert_eq!(rest["items"], json!([kept[3]]));
}

#[test]
fn only_what_is_answered_as_live_traffic_is_logged() {
    let server = logging(&[], json!({}));
    server.post(PREDICT, applicant()).problem(422, "invalid_record", "\"id\" is absent");
    let one_bad = json!([applying("a", json!({})), applying("b", json!({"age": "old"}))]);
    server.post(PREDICT, one_bad).problem(422, "invalid_record", "age");
    server.post(&format!("{PREDICT}?monitor=false"), applying("a", json!({}))).json(200);
    server.post(PREDICT, json!([])).json(200);
    server.post(PREDICT, server.get("/v1/models/m/schema")["examples"][0].take()).json(200);
    assert_eq!(server.get("/v2/models/m")["inputs"][5], json!({"name": "id", "datatype": "BYTES", "shape": [-1]}));

    let file = "id,age,income,debt_ratio,late_payments,housing\na,41,52000,0.3,0,rent\n,41,52000,0.3,0,rent\n";
    assert_eq!(server.call("POST", &format!("{PREDICT}/file"), file).headers["logitd-rows-scored"], "2");
    assert_eq!(decisions(&server, "a"), json!([]));
    let monitored = format!("{PREDICT}/file?monitor=true");
    let answer = server.call("POST", &monitored, file);
    assert_eq!(answer.headers["logitd-rows-refused"], "1");
    assert!(answer.text().contains("line 3 cannot be logged: id is empty"), "{}", answer.text());
    server.call("POST", &monitored, file.replace("id,", "other,")).problem(422, "invalid_column", "\"id\"");

    for _ in 0..2 {
        assert_eq!(server.call("DELETE", "/v1/models/m/log", "").json(200), json!({"key": "id", "days": 30}));
    }
    server.call("GET", "/v1/models/m/log", "").problem(404, "not_found", "is off");
    server.post(PREDICT, applying("a", json!({}))).json(200);
    assert_eq!(items(&decisions(&server, "a")).len(), 1);
    for setting in [json!({"key": " ", "days": 1}), json!({"key": "id", "days": 0}), json!({"key": "id"})] {
        server.call("PUT", "/v1/models/m/log", setting.to_string()).problem(422, "invalid_options", "");
    }
}

#[test]
fn a_large_batch_is_all_there_after_a_crash() {
    let mut server = logging(&[], json!({}));
    let batch: Value = (0..12_000).map(|key| applying(key, json!({"income": 30_000 + key}))).collect();
    server.post(PREDICT, batch).json(200);
    server.crash_and_restart();
    for key in [0, 5000, 11_999] {
        assert_eq!(decisions(&server, &key.to_string())[0]["record"]["income"], 30_000 + key);
    }
    let table: String = (0..12_000).map(|key| format!("{key},{}\n", key % 2)).collect();
    let dataset = outcomes(&server, "", format!("id,default\n{table}")).json(201);
    assert_eq!(dataset["rows"], 12_000);
    assert_near(&[number(&column(&dataset, "income")["mean"])], &[35_999.5], 1e-6);
    assert!(column(&dataset, "income").get("identifier").is_none(), "an input was taken for a row number");
}

#[test]
fn erasing_removes_the_bytes_and_names_the_datasets_that_are_left() {
    let mut server = Server::local(&["--access-log"]);
    server.run();
    server.fit(LOANS, json!({"unseen": "average"}));
    start_log(&server);
    let secret = "Zq8Xw3Vk5Jy";
    server.post(PREDICT, json!([applying("A/1", json!({"housing": secret})), applying("B", json!({}))])).json(200);
    let with_key = outcomes(&server, "", "id,default\nA/1,1\nB,0\n").json(201);
    outcomes(&server, "", "id,default\nB,0\n").json(201);

    let erased = server.call("DELETE", "/v1/models/m/decisions/A%2F1", "").json(200);
    assert_eq!(erased, json!({"decisions": 1, "datasets": [with_key["id"]]}));
    assert_eq!(decisions(&server, "A%2F1"), json!([]));
    assert_eq!(items(&decisions(&server, "B")).len(), 1);
    assert!(any_file_has(&server.path("data"), secret.as_bytes()));
    server.call("DELETE", &format!("/v1/datasets/{}", text(&with_key["id"])), "").json(204);
    assert!(!any_file_has(&server.path("data"), secret.as_bytes()));
    assert!(items(&pluck(&server.get("/v1/models/m/history")["items"], "action")).contains(&json!("erase")));
    assert_eq!(server.call("GET", "/v1/models/m/decision/A%2F1", "").status, 404);
    assert!(!server.log().contains("A%2F1") && server.log().contains("/decisions/{key}"));

    server.call("DELETE", "/v1/models/m?all=true", "").problem(409, "conflict", "logged decisions");
    server.call("DELETE", "/v1/models/m/decisions/B", "").json(200);
    server.call("DELETE", "/v1/models/m?all=true", "").json(204);
}

#[test]
fn outcomes_take_each_keys_latest_record_across_versions() {
    let server = Server::start(&[]);
    let mut table = String::from("zone,rate,default\n");
    for row in 0..400 {
        table += &format!("{},{}%,{}\n", ["01", "02", "x"][row % 3], row % 50, u8::from(row % 7 < 2));
    }
    server.fit(table.clone(), json!({"features": ["zone"]}));
    start_log(&server);
    server.post(PREDICT, json!([{"id": "a", "zone": "x"}, {"id": "007", "zone": "02"}])).json(200);
    server.fit(table, json!({}));
    server.post(PREDICT, json!({"id": "a", "zone": "01", "rate": "12.5%"})).json(200);

    let file = "loss;id;zone;default\n1.234,5;a;z;1\n-1;007;z;0\n0,5;7;z;0\n2,5;;z;0\n";
    let dataset = outcomes(&server, "name=later&missing=-1", file).json(201);
    assert_eq!(pluck(&dataset["columns"], "name"), json!(["id", "zone", "rate", "decided_at", "loss", "default"]));
    assert_eq!(column(&dataset, "zone")["values"], json!(["01", "02"]));
    assert_eq!(column(&dataset, "decided_at")["type"], "date");
    let rate = column(&dataset, "rate");
    assert_eq!([&rate["percent"], &rate["max"], &rate["missing"]], [&json!(true), &json!(0.125), &json!(1)]);
    let loss = column(&dataset, "loss");
    assert_eq!([&loss["max"], &loss["missing"]], [&json!(1234.5), &json!(1)]);
    let notes = dataset["notes"].to_string();
    for words in ["1 key that matched no", "1 row without a key", "from the log"] {
        assert!(notes.contains(words), "{notes}");
    }
    assert_eq!(server.get("/v1/datasets/later"), dataset);
    let listed = &server.get("/v1/datasets")["items"][0];
    assert_eq!(*column(listed, "loss"), json!({"name": "loss", "type": "number", "missing": 1}));

    assert_eq!(outcomes(&server, "", r#"[{"id": "a", "default": true}]"#).json(201)["rows"], 1);
    outcomes(&server, "", "id,default\nnobody,1\n").problem(422, "invalid_file", "has a logged decision");
    outcomes(&server, "", "other,default\na,1\n").problem(422, "invalid_column", "\"id\"");
}

const ADMIN: &str = "admin-0123456789abc";
const READ: &str = "read-0123456789abcd";
const SCORE: &str = "score-0123456789abc";

fn logging_with_keys() -> Server {
    let mut server = Server::start(&["--admin-key", ADMIN, "--read-key", READ, "--score-key", SCORE]);
    server.key = Some(ADMIN.into());
    server.fit(LOANS, json!({}));
    start_log(&server);
    server
}

#[test]
fn only_an_admin_key_reaches_the_log() {
    let mut server = logging_with_keys();
    server.key = Some(READ.into());
    server.post(PREDICT, applicant()).json(200);
    let routes =
        ["GET log", "PUT log", "DELETE log", "GET decisions/a", "DELETE decisions/a", "POST outcomes", "POST erasures"];
    for route in routes {
        let (method, path) = route.split_once(' ').unwrap();
        server.call(method, &format!("/v1/models/m/{path}"), "").problem(403, "forbidden", "admin");
    }
}

#[test]
fn all_that_a_score_key_is_told_is_logged() {
    let mut server = logging_with_keys();
    server.key = Some(SCORE.into());
    server.post(&format!("{PREDICT}?monitor=false"), applicant()).problem(422, "invalid_record", "\"id\" is absent");
    server.post("/v1/models/m@1/predict?monitor=false", applying("a", json!({}))).json(200);
    let file = "id,age,income,debt_ratio,late_payments,housing\na,41,52000,0.3,0,rent\n";
    assert_eq!(server.call("POST", &format!("{PREDICT}/file"), file).status, 200);
    server.call("POST", &format!("{PREDICT}/file"), &file[3..]).problem(422, "invalid_column", "\"id\"");
    let form = "value=41&value=52000&value=0.3&value=0&value=rent&value=a";
    assert_eq!(server.call("POST", "/models/m/try", form).status, 200);

    server.key = Some(ADMIN.into());
    assert_eq!(pluck(&decisions(&server, "a"), "reference"), json!(["m@1", "m", "m@1"]));
    assert_eq!(server.get("/v1/models/m/drift")["rows"], 0);
}

#[test]
fn a_retry_is_one_decision_on_every_page() {
    let server = logging(&[], json!({}));
    let send = |header: &str, id: &str, age: u32| {
        let body = applying("a", json!({"age": age})).to_string();
        server.send("POST", PREDICT, |request| request.header(header, id).body(body)).json(200);
    };
    send("idempotency-key", "r1", 30);
    send("x-request-id", "r2", 30);
    send("x-request-id", "r1", 31);
    send("x-other", "r1", 30);
    send("x-other", "r1", 30);
    send("x-request-id", "r2", 30);
    send("idempotency-key", "r1", 30);
    let kept = decisions(&server, "a");
    assert_eq!(pluck(&kept, "request"), json!(["r1", "r2", "r1", null, null]));
    let last_page = server.get(&format!("/v1/models/m/decisions/a?after={}", text(&kept[3]["id"])));
    assert_eq!(last_page["items"], json!([kept[4]]));
    assert_eq!(server.call("DELETE", "/v1/models/m/decisions/a", "").json(200)["decisions"], 5);
}

#[test]
fn many_keys_are_erased_at_once() {
    let server = logging(&[], json!({}));
    server.post(PREDICT, (0..1500).map(|key| applying(key, json!({}))).collect()).json(200);
    let erase = |keys: Value| server.post("/v1/models/m/erasures", json!({"keys": keys}));
    erase(json!([])).problem(422, "invalid_options", "from 1 to 10000");
    erase(json!(["1499", 1e30])).problem(422, "invalid_options", "keys[1]");
    assert_eq!(erase((0..1200).collect()).json(200), json!({"decisions": 1200, "datasets": []}));
    assert_eq!(erase(json!([" 1200 ", "1200", 0])).json(200)["decisions"], 1);
    assert_eq!([0, 1200, 1499].map(|key| items(&decisions(&server, &key.to_string())).len()), [0, 0, 1]);
}

#[test]
fn a_read_key_learns_nothing_of_one_customer() {
    let mut server = logging_with_keys();
    let batch = (0..30).map(|key| applying(format!("Q-{key}"), json!({"income": 53_117 + key})));
    server.post(PREDICT, batch.collect()).json(200);
    let table: String = (0..30).map(|key| format!("Q-{key},{}\n", key % 2)).collect();
    let later = outcomes(&server, "name=later", format!("id,default\n{table}")).json(201);
    let book = server.upload(LOANS);
    let evaluate = |server: &Server, options: Value| server.post("/v1/models/m/evaluate", options);
    let whole = evaluate(&server, json!({"dataset": book})).json(200);
    let narrowed = evaluate(&server, json!({"dataset": book, "where": "age > 40"})).json(200);
    evaluate(&server, json!({"dataset": "later"})).json(200);
    assert_eq!(items(&server.get("/v1/models/m/evaluations")["items"]).len(), 3);

    server.key = Some(READ.into());
    assert_eq!(pluck(&server.get("/v1/models/m/evaluations")["items"], "id"), json!([whole["id"]]));
    assert_eq!(server.get("/v1/datasets/later")["rows"], 30);
    let dataset_page = format!("/datasets/{}", text(&later["id"]));
    for page in ["/v1/datasets", "/v1/datasets/later", "/datasets", &dataset_page, "/models/m/back-tests"] {
        let shown = server.call("GET", page, "").text();
        assert!(
            ["Q-1", "53117", "53,117", text(&later["sha256"])].iter().all(|secret| !shown.contains(secret)),
            "{page}"
        );
    }
    evaluate(&server, json!({"dataset": "later"})).problem(403, "forbidden", "outcomes");
    evaluate(&server, json!({"dataset": book, "where": "age > 40"})).problem(403, "forbidden", "where");

    server.key = Some(ADMIN.into());
    let path = format!("/v1/models/m/evaluations/{}", text(&narrowed["id"]));
    server.call("DELETE", &path, "").json(204);
    server.call("DELETE", &path, "").problem(404, "not_found", "no evaluation");
}

#[test]
fn logged_outcomes_that_validate_a_fit_are_never_taken_for_a_sample() {
    let server = Server::start(&[]);
    let options = json!({"population_rate": 0.01});
    server.fit(counts(&[("0", 60, 40), ("1", 40, 60)]), options.clone());
    start_log(&server);
    server.post(PREDICT, (0..40).map(|id| json!({"id": id, "x": id % 2})).collect()).json(200);
    // Half of them default, as in the training sample.
    let table: String = (0..40).map(|id| format!("{id},{}\n", id / 2 % 2)).collect();
    let dataset = outcomes(&server, "", format!("id,default\n{table}")).json(201);
    let validation = json!({"validation": {"dataset": dataset["id"]}});
    let model = server.fit(counts(&[("0", 60, 40), ("1", 40, 60)]), with(options, validation));
    assert_eq!(model["metrics"]["sampled"], false);
    assert_eq!(model["metrics"]["validation"]["calibration"][0]["observed"], 0.5);
}
