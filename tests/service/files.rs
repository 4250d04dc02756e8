//! Uploads: what is stored, what is refused, and the limits.

use std::io::Write;
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_dataset_is_described_listed_and_deleted() {
    let server = Server::start(&[]);
    let upload = |body: &str| server.call("POST", "/v1/datasets?name=%E8%B4%B7%E6%AC%BE", body).json(201);
    let (older, newer) =
        (upload("a,b\n1,x\n2,y\n"), upload("Loans\n\nrate,kind,on\n10%,a,2024-01-31\nNA,A,\n30%,b,2024-02-01\n"));
    assert_eq!(older["sha256"], "15920f3fb7c051cc15fceee84432e8803a139a9b53a4ea832c37bf1109e200cf");
    assert_eq!(pluck(&newer["columns"], "type"), json!(["number", "text", "date"]));
    assert_eq!((&newer["columns"][0]["mean"], &newer["columns"][1]["distinct"]), (&json!(0.2), &json!(2)));
    assert_eq!(newer["notes"], json!(["skipped 2 lines above the header"]));
    assert_eq!(server.get("/v1/datasets/贷款"), newer);

    let page = server.get("/v1/datasets?limit=1");
    assert_eq!(
        server.get(&format!("/v1/datasets?limit=1&after={}", text(&page["next"]))),
        json!({"items": [older], "next": null})
    );
    server.call("DELETE", "/v1/datasets/贷款", "").problem(404, "not_found", "never a name");
    server.call("DELETE", &format!("/v1/datasets/{}", text(&newer["id"])), "").json(204);
    assert_eq!(server.get("/v1/datasets/贷款"), older);
    server.call("GET", "/v1/datasets/a%00b", "").problem(404, "not_found", "no dataset");
}

#[test]
fn a_form_holds_one_file() {
    let server = Server::start(&[]);
    let post = |names: &[&str]| {
        let parts = names
            .iter()
            .map(|name| format!("--B\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{LOANS}\r\n"));
        let body = parts.collect::<String>() + "--B--\r\n";
        server.send("POST", "/v1/datasets", |request| {
            request.header("content-type", "multipart/form-data; boundary=B").body(body)
        })
    };
    assert_eq!(post(&["file"]).json(201)["sha256"], server.call("POST", "/v1/datasets", LOANS).json(201)["sha256"]);
    post(&["file", "missing"]).problem(400, "malformed_request", "query");
}

#[test]
fn a_bad_file_names_its_cause_and_leaves_nothing() {
    let mut server = Server::local(&["--max-upload-bytes=30MB"]);
    server.run();
    let wide =
        (0..10_001).map(|at| format!("c{at}")).collect::<Vec<_>>().join(",") + "\n" + &"1,".repeat(10_000) + "1\n";
    let cut = |mut bytes: Vec<u8>| bytes.drain(..bytes.len() - 30).collect();
    let invalid = (422, "invalid_file");
    let large = (413, "too_large");
    for (body, (status, code), words) in [
        ("a,b\n1,2\n3\n4,5\n".into(), invalid, "line 3"),
        ("a,A\n1,2\n".into(), invalid, "both named"),
        ("a,b\n1,\"2\n3,4\n".into(), invalid, "quote"),
        ("a,b1,2".into(), invalid, "--data-binary"),
        ("a;b\n1,200;2\n".into(), invalid, "decimal"),
        ("1,2\n3,4\n".into(), invalid, "header_line"),
        (b"a,b\n1,caf\xe9\n".to_vec(), invalid, "encoding"),
        ("[{\"a\": 1}, {\"a\"".into(), invalid, ""),
        (cut(gzip(LOANS.as_bytes())), invalid, "gzip"),
        (b"PAR1\x15\x04 and no more".to_vec(), invalid, "Parquet"),
        (r#"{"data": [{"a": 1}, {"a": 2}], "count": 2}"#.into(), invalid, "array of records"),
        (b"PK\x03\x04 and no more".to_vec(), invalid, ""),
        (gzip(format!("a,b\n{}", "1,2\n".repeat(8_000_000)).as_bytes()), large, "--max-upload-bytes"),
        (wide.into(), large, "10000 columns"),
        (format!("a,b\n1,{}\n", "x".repeat(2 << 20)).into(), large, "cell"),
        (format!("[{{\"a\": {}{}}}]", "[".repeat(100), "]".repeat(100)).into(), large, "64"),
    ] {
        server.call("POST", "/v1/datasets", body).problem(status, code, words);
    }
    server.call("POST", "/v1/datasets?encoding=klingon", LOANS).problem(400, "malformed_request", "klingon");
    server.call("POST", "/v1/datasets?nmae=x", LOANS).problem(400, "malformed_request", "`name`");
    assert_eq!(server.get("/v1/datasets")["items"], json!([]));
    assert_eq!(
        ["data/datasets", "data/logitd-tmp"].map(|folder| server.path(folder).read_dir().unwrap().count()),
        [1, 0]
    );
}

/// It takes several pieces, and its last line overturns the first column's type.
fn long_table() -> String {
    let rows: String = (0..400_000).map(|row| format!("{},{}\n", 1000 + row % 50, row % 2)).collect();
    format!("x,default\n{rows}word,1\n")
}

/// Sends all of a file but the end of the request.
fn begin_upload(server: &Server, file: &[u8]) -> TcpStream {
    let head = "POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nTransfer-Encoding: chunked";
    let mut socket = connect(server, &format!("{head}\r\n\r\n{:x}\r\n", file.len()));
    socket.write_all(file).unwrap();
    socket
}

#[test]
fn a_file_is_read_as_it_arrives_and_a_part_is_never_kept() {
    // Stored blocks keep the gzip file long enough for its reading to get under way.
    let mut stored = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    stored.write_all(long_table().as_bytes()).unwrap();
    for (file, is_finished) in [(long_table().into_bytes(), false), (stored.finish().unwrap(), true)] {
        // A new server has its turn at early reading free, and with this timeout no step depends on the clock.
        let mut server = Server::local(&["--client-timeout=3000"]);
        server.run();
        let drafts = || server.path("data/logitd-tmp").read_dir().unwrap().count();
        let mut socket = begin_upload(&server, &file);
        eventually("the file is being read", || drafts() == 1);
        if is_finished {
            socket.write_all(b"\r\n0\r\n\r\n").unwrap();
            let dataset: Value = serde_json::from_str(rest_of(socket).split_once("\r\n\r\n").unwrap().1).unwrap();
            assert_eq!(dataset["rows"], 400_001);
            assert_eq!(dataset["columns"][0]["distinct"], 51);
        } else {
            drop(socket);
        }
        eventually("the draft is gone", || drafts() == 0);
        assert_eq!(items(&server.get("/v1/datasets")["items"]).len(), usize::from(is_finished));
    }
}

#[test]
fn a_wide_header_over_short_rows_is_scored_in_the_memory_that_it_reserves() {
    let server = Server::start(&["--memory-limit=64MiB"]);
    server.fit(two_by_two(), json!({}));
    let names: String = (1..10_000).map(|column| format!(",c{column}")).collect();
    let file = format!("x{names}\n0{}\n{}", ",0".repeat(9999), "1,2\n".repeat(3000));
    let reply = server.call("POST", "/v1/models/m/predict/file?header_line=1", file);
    assert_eq!(reply.headers["logitd-rows-scored"], "1");
    assert_eq!(reply.headers["logitd-rows-refused"], "3000");

    let small = Server::start(&["--memory-limit=12MiB"]);
    let file = format!("x{names}\n{}", "1,2\n".repeat(3000));
    small.call("POST", "/v1/datasets?header_line=1", file).problem(413, "too_large", "--memory-limit");
}

#[test]
fn a_late_word_is_quoted_with_its_line() {
    let server = Server::start(&[]);
    let rows: String = (0..30_000).map(|row| format!("{},{}\n", row % 50, u8::from(row % 7 == 0))).collect();
    let table = format!("x,default\n{rows}unknown,0\nunknown,1\n");
    server.try_fit(table.clone(), json!({})).problem(422, "invalid_column", "\"unknown\" on line 30002");
    let dataset = server.call("POST", "/v1/datasets?missing=unknown", table).json(201);
    server.submit("m", &dataset["id"], json!({"promote": true}), 100).json(202);
    assert_near(&server.at(json!(["Unknown", null])), &[0.5, 0.5], 1e-6);
}

#[test]
fn a_fit_past_the_limits_is_too_large() {
    let server = Server::start(&["--memory-limit=8MiB"]);
    let rows: String = (0..6000).map(|row| format!("{},{},{}\n", row % 900, row, u8::from(row % 7 < 3))).collect();
    let dataset = server.upload(format!("x,z,default\n{rows}"));
    server.submit("m", &dataset, json!({"categorical": ["x"]}), 100).problem(413, "too_large", "--memory-limit");
    server.submit("m", &dataset, json!({"categorical": ["z"]}), 100).problem(413, "too_large", "5000");
    server.submit("m", &dataset, json!({}), 100).json(202);
}

#[test]
fn a_full_disk_is_a_503_and_then_work_goes_on() {
    let mut server = Server::local(&[]);
    // No file may pass 2 MiB or so.
    server.prelude = "ulimit -f 4000";
    server.run();
    let reply = server.call("POST", "/v1/datasets", LOANS.to_owned() + &LOANS.split_once('\n').unwrap().1.repeat(100));
    reply.problem(503, "unavailable", "disk is full");
    assert!(reply.headers.contains_key("retry-after"));
    assert_eq!(server.fit(LOANS, json!({}))["fit"]["rows"], 2000);
    assert_eq!(items(&server.get("/v1/datasets")["items"]).len(), 1);
}

#[test]
fn a_row_of_sums_is_a_footer_and_a_loan_with_gaps_is_not() {
    let server = Server::start(&[]);
    let rows: String = (10..30).map(|row| format!("L{row},１{row},{},a\n", row % 2)).collect();
    for (last, expected, notes) in
        [("Total,2390,10,\n", 20, 1), ("\n合计,2390,10,-\n", 20, 2), ("\nL30,1,,\n", 21, 1), ("L30,1,0,Total\n", 21, 0)]
    {
        let dataset = server.call("POST", "/v1/datasets", format!("id,x,default,kind\n{rows}{last}")).json(201);
        assert_eq!(
            (&dataset["rows"], items(&dataset["notes"]).len(), &dataset["columns"][1]["max"]),
            (&json!(expected), notes, &json!(129.0)),
            "{last}"
        );
    }
}

#[test]
fn a_long_list_of_wide_datasets_comes_in_pages() {
    let server = Server::start(&[]);
    let table = (0..4000).map(|at| format!("{at:0>600}c,")).collect::<String>() + "\n" + &"1,".repeat(4000) + "\n";
    let ids = [(); 3].map(|()| server.upload(table.clone()));
    let page = server.get("/v1/datasets");
    assert_eq!((pluck(&page["items"], "id"), &page["next"]), (json!([ids[2], ids[1]]), &ids[1]));
}

#[test]
fn a_stray_comma_or_an_unclear_token_does_not_change_the_other_numbers() {
    let server = Server::start(&[]);
    let upload = |query: &str, table: &str| server.call("POST", &format!("/v1/datasets?{query}"), table);
    let amounts = format!("x,y\n\"52,00\",0\n{}", "\"52,000\",1\n".repeat(100));
    upload("", &amounts).problem(422, "invalid_file", "\"52,00\" on line 2");
    assert_eq!(upload("decimal=comma", &amounts).json(201)["columns"][0]["max"], 52.0);
    assert_eq!(upload("", &(amounts + &"\"52,5\",1\n".repeat(10))).json(201)["columns"][0]["max"], 52.5);

    let sentinel = "x;y\n0,5;0\n-999,000;1\n";
    upload("missing=-999,000", sentinel).problem(422, "invalid_file", "-9.99e2");
    assert_eq!(upload("missing=-9.99e2", sentinel).json(201)["columns"][0]["missing"], 1);
}
