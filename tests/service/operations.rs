//! Keys, limits, shutdown, metrics and the documents that the server serves.

use std::io::Write;
use std::net::TcpStream;

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

fn predict_head(length: usize) -> String {
    format!("POST /v1/models/demo/predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n")
}

#[test]
fn each_key_reaches_its_own_routes_and_no_secret_is_logged() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "# old and new\r\nshop:scoring-1-0123456789\r\n\r\nscoring-2-0123456789\r\n").unwrap();
    let flags = [
        "--demo",
        "--access-log",
        "--admin-key=admin-1-0123456789",
        "--read-key=reading-1-0123456789",
        "--score-key-file",
        file.path().to_str().unwrap(),
    ];
    let mut server = Server::start(&flags);
    let routes = [
        ("GET", "/readyz"),
        ("GET", "/docs/"),
        ("POST", "/v1/models/demo/predict"),
        ("GET", "/v2/models/demo"),
        ("GET", "/v1/models/demo"),
        ("GET", "/metrics"),
        ("POST", "/v1/models/demo/evaluate"),
        ("DELETE", "/v1/models/predict"),
    ];
    for (key, reach, refusal) in [
        ("", 2, 401),
        ("shop:scoring-1-0123456789", 2, 401),
        ("scoring-1-0123456789", 4, 403),
        ("scoring-2-0123456789", 4, 403),
        ("reading-1-0123456789", 7, 403),
        ("admin-1-0123456789", 8, 0),
    ] {
        server.key = Some(key.into()).filter(|_| !key.is_empty());
        for (at, (method, path)) in routes.iter().enumerate() {
            let status =
                server.call(method, path, with(applicant(), json!({"housing": "private-value"})).to_string()).status;
            assert!(
                if at < reach { ![401, 403].contains(&status) } else { status == refusal },
                "{key} {path}: {status}"
            );
        }
    }
    let written = server.log() + &server.call("GET", "/metrics", "").text();
    server.key = None;
    assert!(!server.call("GET", "/", "").text().contains("demo"));
    assert!(
        written.contains("/v1/models/demo/predict")
            && !["scoring-", "reading-", "admin-1-0123456789", "private"].iter().any(|secret| written.contains(secret))
    );
}

#[test]
fn without_keys_web_pages_are_shut_out() {
    let server = Server::start(&[]);
    let status =
        |path: &str, name: &str, value: &str| server.send("GET", path, |request| request.header(name, value)).status;
    for (name, value) in [
        ("origin", "http://other.example"),
        ("origin", "null"),
        ("host", "other.example"),
        ("host", "localhost.other.example:80"),
    ] {
        assert_eq!([status("/v1/models", name, value), status("/healthz", name, value)], [403, 200], "{value}");
    }
    assert_eq!([status("/v1/models", "origin", &server.url), status("/v1/models", "host", "[::1]:8080")], [200, 200]);
}

#[test]
fn unsafe_settings_refuse_to_start() {
    for (flags, words) in [
        (&["--admin-key="][..], "empty"),
        (&["--admin-key=a-long-label:0123456789abcde"], "16"),
        (&["--admin-key-file=/dev/null"], "no key"),
        (&["--admin-key=0123456789abcdef", "--score-key=0123456789abcdef"], "two roles"),
        (&["--database-url=postgres://127.0.0.1:1/x"], "--storage-url"),
        (&["--storage-url=file:///not/mounted"], "mount"),
    ] {
        let output = Server::local(flags).command().output().unwrap();
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(words), "{flags:?}");
    }
}

#[test]
fn stalled_callers_are_cut_off_and_slow_ones_are_not() {
    let server =
        Server::start(&["--demo", "--client-timeout=2", "--max-request-bytes=5MiB", "--max-buffered-bytes=10MiB"]);
    server.call("POST", "/v1/models/demo/predict", vec![b' '; 40 << 20]).problem(
        413,
        "too_large",
        "--max-request-bytes",
    );
    let silent = connect(&server, "GET /readyz HTT");
    let body = applicant().to_string() + &" ".repeat(10_000);
    let mut stalled = Vec::new();
    eventually("large bodies must wait", || {
        stalled.push(connect(&server, &(predict_head(5 << 20) + &" ".repeat((5 << 20) - 1))));
        stalled.len() > 1 && server.post("/v1/models/demo/predict", vec![applicant(); 20_000].into()).status == 429
    });
    let mut slow = connect(&server, &predict_head(body.len()));
    for piece in body.as_bytes().chunks(body.len() / 5) {
        server.post("/v1/models/demo/predict", applicant()).json(200);
        std::thread::sleep(std::time::Duration::from_millis(500));
        slow.write_all(piece).unwrap();
    }
    assert!(stalled.into_iter().map(rest_of).any(|answer| answer.starts_with("HTTP/1.1 408")));
    assert!(!rest_of(silent).contains("200") && rest_of(slow).contains("probability"));
}

#[test]
fn sigterm_drains_finishes_what_is_in_flight_and_saves_the_counts() {
    let mut server = Server::start(&["--demo", "--drain-seconds=2"]);
    let body = applicant().to_string();
    let mut in_flight = connect(&server, &predict_head(body.len()));
    server.signal(Signal::TERM);
    eventually("the replica is unready", || server.call("GET", "/readyz", "").status == 503);
    assert_eq!(server.post("/v1/models/demo/predict", applicant()).headers["connection"], "close");
    eventually("the replica stops listening", || TcpStream::connect(server.url.trim_start_matches("http://")).is_err());
    in_flight.write_all(body.as_bytes()).unwrap();
    assert!(rest_of(in_flight).contains("probability") && server.stop(Signal::TERM).success());
    server.run();
    assert_eq!(
        (&server.get("/v1/models/demo/drift")["rows"], &server.get("/v1/models")["items"][0]["versions"]),
        (&json!(2), &json!(1))
    );
}

#[test]
fn metrics_count_by_route_and_every_answer_has_an_id() {
    let server = Server::start(&["--demo"]);
    server.post("/v1/models/demo/predict", vec![applicant(); 3].into()).json(200);
    server.call("GET", "/no/such/path", "").problem(404, "not_found", "/docs");
    let wrong = server.send("GET", "/v1/models/demo/predict", |request| request.header("x-request-id", "mine-1"));
    wrong.problem(405, "method_not_allowed", "GET");
    assert_eq!([&wrong.headers["allow"], &wrong.headers["x-request-id"]], ["POST", "mine-1"]);
    let metrics = server.call("GET", "/metrics", "").text();
    for line in [
        "logitd_predictions_total{model=\"demo\",version=\"1\"} 3",
        "logitd_http_requests_total{route=\"other\",status=\"404\"} 1",
        "logitd_http_request_duration_seconds_bucket{le=\"+Inf\",route=\"/v1/models/{model}/predict\"} 2",
        "logitd_jobs_queued 0",
    ] {
        assert!(metrics.lines().any(|each| each == line), "{line} is not in {metrics}");
    }
}

#[test]
fn the_committed_openapi_document_is_the_served_one() {
    let server = Server::start(&[]);
    let fresh = server.call("GET", "/openapi.yaml", "").text() == include_str!("../../openapi.yaml");
    assert!(fresh, "openapi.yaml is stale: cargo run --release -- openapi > openapi.yaml");
    assert!(server.call("GET", "/docs", "").text().contains("swagger-ui"));
}
