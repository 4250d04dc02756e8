//! Callers' own names, serving from a folder, scoring with no server, `PORT`, and what generated clients rely on.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::{Command, Output, Stdio};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

/// Coefficients with p = 1/2 at x = 0, and `odds` at x = 1.
fn coefficients(version: i64, odds: f64) -> String {
    json!({"version": version, "intercept": {"estimate": 0}, "coefficients": [{"feature": "x", "estimate": odds.ln()}]})
        .to_string()
}

/// Not yet started. Its folder is `models`.
fn folder_server(flags: &[&str]) -> Server {
    let mut server = Server::local(flags);
    fs::create_dir(server.path("models")).unwrap();
    server.prelude = format!("export LOGITD_MODELS={}", server.path("models").display()).leak();
    server
}

fn export_of(server: &Server, model: &str) -> Vec<u8> {
    server.call("GET", &format!("/v1/models/{model}/export"), "").bytes
}

fn version_served(server: &Server) -> Value {
    server.post("/v1/models/m/predict", json!({"x": 1})).json(200)["version"].take()
}

#[test]
fn a_folder_answers_as_the_server_that_made_its_exports() {
    let origin = Server::start(&[]);
    origin.fit(LOANS, json!({}));
    origin.fit(LOANS, json!({"scorecard": {}, "cutoff": 0.2}));
    let mut server = folder_server(&["--score-key=a-key-for-scoring", "--read-key=a-key-for-reading"]);
    fs::write(server.path("models/m.json"), export_of(&origin, "m")).unwrap();
    fs::write(server.path("models/README.md"), "not a model, and not named as one").unwrap();
    server.run();

    server.post("/v1/models/m/predict", applicant()).problem(401, "unauthorized", "key");
    server.key = Some("a-key-for-scoring".into());
    for (path, body) in [("m/predict?explain=true", applicant()), ("m@2/predict/batch", json!([applicant()]))] {
        let path = format!("/v1/models/{path}");
        assert_eq!(server.post(&path, body.clone()).json(200), origin.post(&path, body).json(200));
    }
    assert_eq!(server.get("/v1/models/m/schema")["title"], "m@2");
    assert_eq!(server.get("/v2/models/m")["versions"], json!(["2"]));
    server.post("/v1/models/m@1/predict", applicant()).problem(404, "not_found", "m@2");
    for route in ["GET /", "GET /docs/", "GET /v1/models/m", "POST /v1/datasets", "POST /v1/models/m/predict/file"] {
        let (method, path) = route.split_once(' ').unwrap();
        let reply = server.send(method, path, |request| request.header("accept", "text/html"));
        reply.problem(404, "not_found", "only scores");
    }

    server.key = Some("a-key-for-reading".into());
    assert_eq!(server.get("/v1/models")["items"][0]["live"], 2);
    let metrics = server.call("GET", "/metrics", "").text();
    assert!(metrics.lines().any(|line| line.starts_with("logitd_predictions_total") && line.ends_with(" 2")));
    assert!(server.stop(Signal::TERM).success());
    assert!(!server.path("data").exists() && !server.log().contains("ERROR"), "{}", server.log());
}

#[test]
fn a_folder_that_cannot_be_served_whole_stops_the_start() {
    let server = folder_server(&[]);
    let refusal = |flags: &[&str]| {
        let output = server.command().args(flags).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(refusal(&[]).contains("holds no NAME.json"));
    fs::write(server.path("models/m.json"), coefficients(1, 3.0)).unwrap();
    assert!(refusal(&["--demo"]).contains("keeps no state"));
    fs::write(server.path("models/other.json"), "{}").unwrap();
    assert!(refusal(&[]).contains("other.json cannot be served"));
}

#[test]
fn a_config_map_is_followed_and_a_bad_change_leaves_the_earlier_version() {
    let mut server = folder_server(&[]);
    let folder = server.path("models");
    // As the kubelet does it: the files are links through `..data`, which is swapped at once.
    let publish = |generation: &str, text: &str| {
        fs::create_dir(folder.join(generation)).unwrap();
        fs::write(folder.join(generation).join("m.json"), text).unwrap();
        symlink(generation, folder.join("..data_tmp")).unwrap();
        fs::rename(folder.join("..data_tmp"), folder.join("..data")).unwrap();
    };
    publish("..1", &coefficients(7, 3.0));
    symlink("..data/m.json", folder.join("m.json")).unwrap();
    server.run();
    assert_near(&server.at(json!([0, 1])), &[0.5, 0.75], 1e-12);
    let has_counted =
        |count: u32| server.call("GET", "/metrics", "").text().contains(&format!("logitd_bad_exports_total {count}\n"));

    publish("..2", r#"{"intercept": "Jane Doe"}"#);
    eventually("the bad change is counted", || has_counted(1));
    assert_eq!(version_served(&server), 7);
    assert!(server.log().contains("m.json") && !server.log().contains("Jane"), "{}", server.log());

    // One bad file holds up no other.
    fs::write(folder.join("second.json"), coefficients(1, 1.0)).unwrap();
    eventually("a new model is served", || server.call("GET", "/v2/models/second/ready", "").status == 200);
    fs::remove_file(folder.join("second.json")).unwrap();
    eventually("a removed one is not", || server.call("GET", "/v2/models/second/ready", "").status == 404);
    assert!(has_counted(1));

    publish("..3", &coefficients(6, 4.0));
    eventually("a rollback is served", || version_served(&server) == 6);
    assert_near(&server.at(json!([1])), &[0.8], 1e-12);

    fs::remove_dir_all(&folder).unwrap();
    eventually("the loss of the folder is counted", || !has_counted(1));
    assert_eq!(version_served(&server), 6);
}

#[test]
fn port_completes_an_address_that_has_none() {
    let free_port = || std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let folder = tempfile::tempdir().unwrap();
    let port = free_port();
    let command = |line: &str| {
        let mut command = Command::new(BINARY);
        command.args(line.split(' ')).env("PORT", &port).current_dir(&folder).stderr(Stdio::null());
        command
    };
    let mut server = command("serve").spawn().unwrap();
    eventually("it serves on PORT", || {
        command(&format!("health --listen=127.0.0.1:{port}")).status().unwrap().success()
    });
    let by_default = command("health").status().unwrap();
    let as_in_the_image = command("health").env("LOGITD_LISTEN", "0.0.0.0").status().unwrap();
    let elsewhere = command(&format!("health --listen=127.0.0.1:{}", free_port())).status().unwrap();
    server.kill().unwrap();
    server.wait().unwrap();
    assert!(by_default.success() && as_in_the_image.success() && !elsewhere.success());
    assert_eq!(command("serve").env("PORT", "eighty").status().unwrap().code(), Some(2));
}

fn predict_here(server: &Server, line: &str, input: &str) -> Output {
    let mut command = Command::new(BINARY);
    command.arg("predict").args(line.split(' ')).current_dir(server.path(""));
    let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    _ = process.stdin.take().unwrap().write_all(input.as_bytes());
    process.wait_with_output().unwrap()
}

#[test]
fn an_export_scores_files_and_records_as_its_server_does() {
    let server = Server::start(&[]);
    server.fit(LOANS, json!({"curves": {}, "cutoff": 0.2}));
    fs::write(server.path("m-1.json"), export_of(&server, "m")).unwrap();
    fs::write(server.path("loans.csv.gz"), gzip(LOANS.as_bytes())).unwrap();
    let (header, rows) = LOANS.split_once('\n').unwrap();
    let (early, late) = rows.split_at(rows.find("L01000").unwrap());
    fs::create_dir(server.path("parts")).unwrap();
    fs::write(server.path("parts/part-0.csv"), format!("{header}\n{early}")).unwrap();
    fs::write(server.path("parts/part-1.csv"), format!("{header}\n{late}")).unwrap();

    let expected = server.call("POST", "/v1/models/m/predict/file?keep=loan_id&explain=reasons", LOANS).bytes;
    for (file, input) in [("loans.csv.gz", ""), ("parts", ""), ("-", LOANS)] {
        let output = predict_here(&server, &format!("./m-1.json {file} --keep loan_id --explain=reasons"), input);
        assert!(output.status.success() && output.stdout == expected, "{}", String::from_utf8_lossy(&output.stderr));
    }
    for body in [applicant(), json!([applicant(), applicant()])] {
        let printed = predict_here(&server, "./m-1.json --json --explain", &body.to_string()).stdout;
        let expected = server.post("/v1/models/m/predict?explain=true", body).json(200);
        assert_eq!(serde_json::from_slice::<Value>(&printed).unwrap(), expected);
    }
    let with_a_bad_row = LOANS.replacen("rent", "boat", 1);
    assert_eq!(predict_here(&server, "./m-1.json", &with_a_bad_row).status.code(), Some(3));
    let not_a_model = predict_here(&server, "./loans.csv.gz -", "");
    assert!(String::from_utf8_lossy(&not_a_model.stderr).contains("is not a model's JSON export"));
}

#[test]
fn reasons_come_without_contributions_on_every_route() {
    let server = Server::start(&[]);
    server.fit(LOANS, json!({}));
    let mut full = server.post("/v1/models/m/predict?explain=true", applicant()).json(200);
    assert!(full.as_object_mut().unwrap().shift_remove("contributions").is_some());
    assert_eq!(server.post("/v1/models/m/predict?explain=reasons", applicant()).json(200), full);

    let scored = server.call("POST", "/v1/models/m/predict/file?explain=reasons", LOANS).text();
    let header = scored.lines().next().unwrap();
    assert!(header.contains("reason_4_code,warnings") && !header.contains("contribution"), "{header}");
    assert!(scored.lines().all(|line| line.split(',').count() == header.split(',').count()));

    let sql =
        |explain| server.call("GET", &format!("/v1/models/m/export?format=sql&dialect=sqlite&explain={explain}"), "");
    assert!(sql("reasons").text().contains("reason_1") && sql("reasons").bytes == sql("true").bytes);
    server.post("/v1/models/m/predict?explain=why", applicant()).problem(400, "malformed_request", "reasons");
}

#[test]
fn a_second_name_holds_in_records_files_tensors_and_datasets() {
    let server = Server::start(&[]);
    let model = server.fit(two_by_two(), json!({"fields": {"X": "bureau.latePayments"}}));
    let theirs = json!([{"bureau": {"latePayments": 0}}, {"bureau.latePayments": 1}, {"x": 1}]);
    assert_near(&server.probabilities("m", theirs), &[0.25, 0.75, 0.75], 1e-6);
    let both = json!({"x": 1, "bureau": {"latePayments": 0}});
    server.post("/v1/models/m/predict", both).problem(422, "invalid_record", "twice");

    let file = |text: &str| server.call("POST", "/v1/models/m/predict/file", text);
    assert_eq!(file(r#"{"bureau": {"latePayments": 1}}"#).text(), file("x\n1\n").text());
    file("x,bureau.latePayments\n1,0\n").problem(422, "invalid_column", "same input");
    let tensor = json!({"inputs": [{"name": "bureau.latePayments", "shape": [1], "datatype": "FP64", "data": [1]}]});
    assert_near(
        &[number(&server.post("/v2/models/m/infer", tensor).json(200)["outputs"][0]["data"][0])],
        &[0.75],
        1e-6,
    );
    let renamed = server.upload(two_by_two().replacen('x', "bureau.latePayments", 1));
    assert_eq!(server.post("/v1/models/m/evaluate", json!({"dataset": renamed})).json(200)["metrics"]["auc"], 0.75);

    let imported = server.call("POST", "/v1/models/copy/versions", export_of(&server, "m")).json(201);
    assert_eq!(imported["fields"], model["fields"]);
    let revise = |options| server.post("/v1/models/m/revise", options).json(201)["fields"].take();
    assert_eq!(revise(json!({"cutoff": 0.5})), model["fields"]);
    assert_eq!(revise(json!({"fields": {}})), Value::Null);
}

#[test]
fn a_second_name_must_be_an_inputs_and_nobody_elses() {
    let server = Server::start(&[]);
    // A column that the fit leaves out may have one.
    server.fit(LOANS, json!({"fields": {"loan_id": "applicationId"}}));
    server.try_fit(LOANS, json!({"fields": {"debtRatio": "debt_ratio"}})).problem(422, "invalid_options", "debtRatio");
    for (fields, words) in [
        (json!({"salary": "pay"}), "no input"),
        (json!({"age": "Income"}), "already stands for"),
        (json!({"age": "a", "income": "a"}), "already stands for"),
        (json!({"age": " "}), "one second name"),
    ] {
        server.post("/v1/models/m/revise", json!({"fields": fields})).problem(422, "invalid_options", words);
    }
}

#[test]
fn a_refusal_points_out_a_field_that_is_there_under_another_name() {
    let server = Server::start(&[]);
    server.fit(LOANS, json!({}));
    let theirs =
        json!({"applicant": {"age": 41}, "income": 1, "debtRatio": 0.3, "late_payments": 0, "housing": "rent"});
    let advice = r#""fields": {"age": "applicant.age", "debt_ratio": "debtRatio"}"#;
    server.post("/v1/models/m/predict", json!([applicant(), theirs])).problem(422, "invalid_record", advice);
    let file = LOANS.replacen("debt_ratio", "Debt Ratio", 1);
    server.call("POST", "/v1/models/m/predict/file", file).problem(422, "invalid_column", r#""Debt Ratio""#);
    let wrong_value =
        server.post("/v1/models/m/predict", with(applicant(), json!({"age": "old", "other": {"age": 3}})));
    assert!(!text(&wrong_value.json(422)["detail"]).contains("fields"));
}

#[test]
fn the_batch_route_takes_only_an_array() {
    let server = Server::start(&[]);
    server.fit(two_by_two(), json!({}));
    let answer = server.post("/v1/models/m/predict/batch", json!([{"x": 1}])).json(200);
    assert_near(&[number(&answer["predictions"][0]["probability"])], &[0.75], 1e-6);
    server.post("/v1/models/m/predict/batch", json!({"x": 1})).problem(400, "malformed_request", "array");
}

#[test]
fn every_schema_that_the_openapi_document_names_is_in_it() {
    let document = include_str!("../../openapi.yaml");
    let (_, schemas) = document.split_once("\n  schemas:\n").unwrap();
    for reference in document.split("'#/components/schemas/").skip(1) {
        let (name, _) = reference.split_once('\'').unwrap();
        assert!(schemas.lines().any(|line| line.starts_with(&format!("    {name}:"))), "{name}");
    }
}
