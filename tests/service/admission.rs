//! What one caller can take from the others: memory, places and time.

use std::io::Write;
use std::net::TcpStream;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

const ADMIN: &str = "admin-0123456789abcdef";
const READ: &str = "read-0123456789abcdef";
const SCORE: &str = "score-0123456789abcdef";
const OTHER: &str = "other-0123456789abcdef";
const PREDICT: &str = "/v1/models/demo/predict";

fn keyed(flags: &[&str]) -> Server {
    let keys = ["--demo", "--admin-key", ADMIN, "--read-key", READ, "--score-key", SCORE, "--score-key", OTHER];
    let mut server = Server::start(&[&keys, flags].concat());
    server.key = Some(ADMIN.into());
    server
}

fn post_as(server: &mut Server, key: &str, path: &str, body: Value) -> Reply {
    let usual = server.key.replace(key.into());
    let reply = server.post(path, body);
    server.key = usual;
    reply
}

/// Sends the head of a request whose body has `length` bytes, and `start` of that body.
fn begin(server: &Server, key: &str, path: &str, length: usize, start: &[u8]) -> TcpStream {
    let head = format!(
        "POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\nContent-Length: {length}\r\n\r\n"
    );
    let mut stream = connect(server, &head);
    // The server may refuse it before it is all sent.
    _ = stream.write_all(start);
    stream
}

fn metric(server: &Server, series: &str) -> Option<f64> {
    let text = server.call("GET", "/metrics", "").text();
    text.lines().find_map(|line| line.strip_prefix(&format!("logitd_{series} "))?.parse().ok())
}

fn reserved(server: &Server) -> f64 {
    metric(server, "memory_reserved_bytes").unwrap()
}

/// Its probability is 1 / (1 + exp(-intercept)) for the record that is returned with it.
fn wide_model(intercept: f64) -> (Value, Value) {
    let names: Vec<_> = (0..100).map(|at| format!("{}{at}", "x".repeat(500))).collect();
    let coefficients: Vec<_> = names.iter().map(|name| json!({"feature": name, "estimate": 0.5})).collect();
    let record = names.into_iter().map(|name| (name, json!(0))).collect();
    (json!({"intercept": {"estimate": intercept}, "coefficients": coefficients}), Value::Object(record))
}

#[test]
fn a_key_that_holds_its_half_of_the_buffers_leaves_the_rest_to_others() {
    let mut server = keyed(&["--max-request-bytes=4MiB", "--max-buffered-bytes=8MiB"]);
    server.post(PREDICT, applicant()).json(200);
    let idle = reserved(&server);
    let nearly_all = vec![b' '; (4 << 20) - 1];
    let stalled = begin(&server, SCORE, PREDICT, 4 << 20, &nearly_all);
    eventually("the body is held", || reserved(&server) >= idle + nearly_all.len() as f64);

    let batch = Value::from(vec![applicant(); 2000]);
    post_as(&mut server, SCORE, PREDICT, batch.clone()).problem(429, "busy", "try again");
    post_as(&mut server, SCORE, PREDICT, applicant()).json(200);
    post_as(&mut server, OTHER, PREDICT, batch).json(200);
    drop(stalled);
    eventually("the memory is given back", || reserved(&server) == idle);
}

#[test]
fn a_file_whose_caller_hangs_up_stops_and_is_not_counted() {
    let server = keyed(&[]);
    server.post(PREDICT, applicant()).json(200);
    let idle = reserved(&server);
    // Gzip members can be joined, and these would take minutes to read.
    let row = format!("41,52000,0.3,0,rent,\"{}\"\n", "\"\"a".repeat(1000));
    let mut file = gzip(b"age,income,debt_ratio,late_payments,housing,note\n");
    file.extend(gzip(row.repeat(4000).as_bytes()).repeat(100).repeat(3));
    let path = "/v1/models/demo/predict/file?monitor=true";
    let callers: Vec<_> = (0..4).map(|_| begin(&server, SCORE, path, file.len(), &file)).collect();
    eventually("the work begins", || reserved(&server) > idle + 10e6);

    server.upload(two_by_two());
    server.call("POST", "/v1/models/demo/predict/file", LOANS).json(200);
    drop(callers);
    eventually("the work stops", || reserved(&server) == idle);
    assert_eq!(server.get("/v1/models/demo/drift")["rows"], 1);
}

#[test]
fn versions_without_an_alias_leave_memory_and_come_back() {
    let server = Server::start(&["--memory-limit=4MiB"]);
    let versions = 1..=15;
    for version in versions.clone() {
        server.post("/v1/models/wide/versions", wide_model(-f64::from(version)).0).json(201);
    }
    let record = wide_model(0.0).1;
    for version in versions.chain([2, 1]) {
        let found = server.probabilities(&format!("wide@{version}"), json!([record]));
        assert_near(&found, &[1.0 / (1.0 + f64::from(version).exp())], 1e-12);
        assert!(reserved(&server) <= f64::from(4 << 20));
    }
    let of_version = |version| metric(&server, &format!("predictions_total{{model=\"wide\",version=\"{version}\"}}"));
    assert_eq!((1..=17).filter_map(of_version).sum::<f64>(), 17.0);
    // The versions fill the memory, and must make room for an upload.
    server.upload(two_by_two());
}

#[test]
fn an_import_or_an_answer_that_cannot_fit_is_too_large() {
    let server = Server::start(&["--demo", "--memory-limit=8MiB"]);
    let padded = with(wide_model(0.0).0, json!({"missing_tokens": vec!["a"; 100_000]}));
    server.post("/v1/models/wide/versions", padded).problem(413, "too_large", "--memory-limit");
    let batch = Value::from(vec![applicant(); 20_000]);
    server.post(PREDICT, batch.clone()).json(200);
    let explained = server.post("/v1/models/demo/predict?explain=true", batch);
    explained.problem(413, "too_large", "--memory-limit");
    assert_eq!(server.get("/v1/models/demo/drift")["rows"], 20_000);
}

#[test]
fn a_body_that_trickles_is_cut_off() {
    let server = Server::start(&["--demo", "--client-timeout=1"]);
    for path in [PREDICT, "/v1/datasets"] {
        let mut stream = begin(&server, "", path, 100_000, b"[");
        stream.set_read_timeout(Some(Duration::from_millis(100))).unwrap();
        eventually("the server answers", || stream.write_all(b" ").is_err() || stream.peek(&mut [0]).is_ok());
        stream.set_read_timeout(None).unwrap();
        let answer = rest_of(stream);
        assert!(answer.starts_with("HTTP/1.1 408") && answer.contains("1 KiB a second"), "{answer}");
    }
}

#[test]
fn a_stalled_caller_cannot_hold_up_a_shutdown_or_lose_the_counts() {
    let mut server = Server::start(&["--demo", "--client-timeout=3600", "--shutdown-seconds=4"]);
    let _stalled = begin(&server, "", PREDICT, 100, b"[");
    server.post(PREDICT, applicant()).json(200);
    assert!(server.stop(Signal::TERM).success());
    assert!(server.log().contains("cut off"));
    server.run();
    assert_eq!(server.get("/v1/models/demo/drift")["rows"], 1);
}

#[test]
fn a_json_body_may_be_gzipped_and_counts_once_expanded() {
    let server = Server::start(&["--demo", "--max-request-bytes=1MiB"]);
    let send = |path: &str, encoding: &str, body: Vec<u8>| {
        server.send("POST", path, |request| request.header("content-encoding", encoding).body(body))
    };
    for records in [applicant(), vec![applicant(); 5000].into()] {
        let body = gzip(records.to_string().as_bytes());
        assert_eq!(send(PREDICT, "GZIP", body).json(200), server.post(PREDICT, records).json(200));
    }
    send("/v1/models/demo/evaluate", "gzip", gzip(br#"{"dataset": "demo"}"#)).json(200);
    send("/v1/datasets", "gzip", gzip(two_by_two().as_bytes())).json(201);
    send(PREDICT, "identity", applicant().to_string().into()).json(200);

    send(PREDICT, "gzip", gzip(&vec![b' '; 2 << 20])).problem(413, "too_large", "--max-request-bytes");
    send(PREDICT, "gzip", applicant().to_string().into()).problem(400, "malformed_request", "not gzip");
    for (path, encoding) in [(PREDICT, "br"), (PREDICT, "gzip, gzip"), ("/v1/datasets", "deflate")] {
        let refused = send(path, encoding, b"{}".into());
        refused.problem(415, "unsupported_encoding", encoding);
        assert_eq!(refused.headers["accept-encoding"], "gzip");
    }
}

#[test]
fn drift_and_the_metrics_count_only_live_traffic() {
    let mut server = keyed(&[]);
    let probability = number(&post_as(&mut server, SCORE, PREDICT, applicant()).json(200)["probability"]);
    let risky = with(applicant(), json!({"late_payments": 5}));
    post_as(&mut server, READ, PREDICT, risky.clone()).json(200);
    post_as(&mut server, SCORE, "/v1/models/demo/predict?monitor=false", risky.clone()).json(200);
    let unseen = with(applicant(), json!({"housing": "tent"}));
    post_as(&mut server, SCORE, PREDICT, json!([risky, unseen, {}])).json(422);

    let drift = server.get("/v1/models/demo/drift");
    assert_eq!([&drift["rows"], &drift["refused"]], [1, 1]);
    assert_eq!(metric(&server, "predictions_total{model=\"demo\",version=\"1\"}"), Some(3.0));
    assert_eq!(metric(&server, "refused_records_total{model=\"demo\",version=\"1\"}"), Some(2.0));
    assert_near(&[metric(&server, "mean_probability{model=\"demo\"}").unwrap()], &[probability], 1e-8);
    assert_eq!(metric(&server, "score_psi{model=\"demo\"}"), None);

    server.post(PREDICT, vec![applicant(); 500].into()).json(200);
    let psi = number(&server.get("/v1/models/demo/drift")["score"]["psi"]);
    assert_near(&[metric(&server, "score_psi{model=\"demo\"}").unwrap()], &[psi], 1e-12);
}

#[test]
fn sighup_replaces_the_keys_unless_a_file_is_bad() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, SCORE).unwrap();
    let mut server = Server::start(&["--demo", "--score-key-file", file.path().to_str().unwrap()]);
    let contents = [Some(OTHER), Some(""), Some("score-0123456789abcdef\nshort"), None];
    for (round, content) in contents.into_iter().enumerate() {
        match content {
            Some(content) => std::fs::write(&file, content).unwrap(),
            None => std::fs::remove_file(&file).unwrap(),
        }
        server.signal(Signal::HUP);
        eventually("the signal is handled", || {
            let log = server.log();
            log.contains("read again") && log.matches("stay as they were").count() == round
        });
        post_as(&mut server, OTHER, PREDICT, applicant()).json(200);
        post_as(&mut server, SCORE, PREDICT, applicant()).json(401);
    }
    let log = server.log();
    assert!(log.contains("a key was refused") && !log.contains("0123456789abcdef"), "{log}");
}

#[test]
fn a_trace_id_reaches_the_lines_of_its_request() {
    let server = Server::start(&["--demo", "--access-log"]);
    let trace = "4bf92f3577b34da6a3ce929d0e0e4736";
    let send = |path: &str, traceparent: &str, body: Value| {
        server.send("POST", path, |request| request.header("traceparent", traceparent).body(body.to_string()))
    };
    send(PREDICT, "00-anything-a-caller-likes-01", applicant()).json(200);
    let fit = json!({"dataset": "demo", "target": "default"});
    send("/v1/models/m/fit", &format!("00-{trace}-00f067aa0ba902b7-01"), fit).json(202);
    let log = server.log();
    let traced: Vec<_> = log.lines().filter(|line| line.contains(trace)).collect();
    assert!(traced.len() == 2 && traced[0].contains("job queued") && traced[1].contains("/v1/models/m/fit"), "{log}");
    assert!(!log.contains("anything"));
}

#[test]
fn an_idempotency_key_stands_for_one_set_of_options() {
    let server = Server::start(&["--workers=0"]);
    let upload =
        |name: &str| server.call("POST", &format!("/v1/datasets?name={name}"), two_by_two()).json(201)["id"].take();
    let submit = |options: Value| {
        let body = with(json!({"dataset": "loans", "target": "default"}), options).to_string();
        server.send("POST", "/v1/models/m/fit", |request| request.header("idempotency-key", "march").body(body))
    };
    let first_dataset = upload("loans");
    let job = submit(json!({})).json(202)["id"].take();
    // A retry is the same request, even though its name now means a newer dataset.
    let second_dataset = upload("loans");
    upload("others");
    for same in [json!({}), json!({"dataset": first_dataset}), json!({"unseen": "reject", "l1": 0, "exclude": []})] {
        assert_eq!(submit(same).json(202)["id"], job);
    }
    submit(json!({"l2": 1})).problem(422, "invalid_options", "\"l2\"");
    for dataset in [second_dataset, json!("others")] {
        submit(json!({"dataset": dataset})).problem(422, "invalid_options", "\"dataset\"");
    }
}

#[test]
fn one_of_several_admin_keys_may_fill_half_of_the_queue() {
    let flags = ["--demo", "--workers=0", "--max-queued-jobs=4", "--admin-key", &format!("a:{ADMIN},b:{OTHER}")];
    let mut server = Server::start(&flags);
    let options = json!({"dataset": "demo", "target": "default"});
    let statuses =
        [ADMIN, ADMIN, ADMIN, OTHER].map(|key| post_as(&mut server, key, "/v1/models/m/fit", options.clone()).status);
    assert_eq!(statuses, [202, 202, 429, 202]);
}
