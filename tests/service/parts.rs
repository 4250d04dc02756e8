//! One table in several files, as Spark writes it, and scores that go back as Parquet.

use std::fs;
use std::process::Command;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use serde_json::json;

use crate::support::*;

/// Where x is 0, one of four defaults, and where it is 1, three of four.
const PARTS: [(&str, &[u8]); 5] = [
    ("x=1/part-0.csv", b"default,id\n1,e\n1,f\n1,g\n0,h\n"),
    ("x=0/part-1.csv", b"id,default\nc,0\nd,1\n"),
    ("x=0/part-0.csv", b"id,default\na,0\nb,0\n"),
    ("_SUCCESS", b""),
    ("x=0/.part-0.csv.crc", b"crc\0\x01"),
];

fn parquet_rows(bytes: Vec<u8>) -> RecordBatch {
    ParquetRecordBatchReader::try_new(bytes::Bytes::from(bytes), 1000).unwrap().next().unwrap().unwrap()
}

fn texts<'a>(rows: &'a RecordBatch, column: &str) -> Vec<Option<&'a str>> {
    rows[column].as_string::<i32>().iter().collect()
}

#[test]
fn a_zip_of_parts_is_one_table_and_another_table_is_refused() {
    let server = Server::start(&[]);
    server.fit(zipped(&PARTS), json!({}));
    assert_near(&server.at(json!([0, 1])), &[0.25, 0.75], 1e-6);
    let other = zipped(&[PARTS[1], ("x=0/part-2.csv", b"id,age\na,41\nb,23\n")]);
    server.call("POST", "/v1/datasets", other).problem(422, "invalid_file", "no column \"default\"");
    let delta = zipped(&[PARTS[1], ("_delta_log/0.json", b"{}")]);
    server.call("POST", "/v1/datasets", delta).problem(422, "invalid_file", "Delta");
}

#[test]
fn large_parts_are_joined_by_name_in_whatever_order_they_arrive() {
    const ROWS: usize = 150_000;
    let server = Server::start(&[]);
    server.fit(two_by_two(), json!({}));
    let form = |order: [usize; 4]| {
        let mut form = String::new();
        for part in order {
            form +=
                &format!("--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"{part}.csv\"\r\n\r\nid,x\n");
            form.extend((part * ROWS..(part + 1) * ROWS).map(|id| format!("{id},{}\n", id % 2)));
            form += "\r\n";
        }
        form + "--b--\r\n"
    };
    for order in [[0, 1, 2, 3], [1, 2, 3, 0], [0, 2, 1, 3]] {
        let send = |path: &str| {
            server.send("POST", path, |request| {
                request.header("content-type", "multipart/form-data; boundary=b").body(form(order))
            })
        };
        let dataset = send("/v1/datasets").json(201);
        assert_eq!(dataset["rows"], 4 * ROWS);
        assert_eq!(dataset["notes"], json!([r#"joined the parts "0.csv", "1.csv", "2.csv", "3.csv""#]));
        let scored = send("/v1/models/m/predict/file?keep=id").text();
        let ids = scored.lines().skip(1).map(|line| line.split(',').next().unwrap().parse::<usize>().unwrap());
        assert!(ids.eq(0..4 * ROWS), "{order:?}");
    }
}

#[test]
fn the_command_line_fits_scores_and_evaluates_a_folder() {
    let server = Server::start(&[]);
    let work = tempfile::tempdir().unwrap();
    for (name, bytes) in PARTS {
        let path = work.path().join("loans").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    for arguments in
        ["fit loans --target default --name m", "evaluate m loans", "predict m loans --keep id --output scored.parquet"]
    {
        let mut command = Command::new(BINARY);
        let output =
            command.args(arguments.split(' ')).env("LOGITD_URL", &server.url).current_dir(&work).output().unwrap();
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    }
    let rows = parquet_rows(fs::read(work.path().join("scored.parquet")).unwrap());
    assert_eq!(texts(&rows, "id"), ["a", "b", "c", "d", "e", "f", "g", "h"].map(Some));
    let probabilities = rows["probability"].as_primitive::<Float64Type>().values();
    assert_near(probabilities, &[0.25, 0.25, 0.25, 0.25, 0.75, 0.75, 0.75, 0.75], 1e-6);
}

#[test]
fn a_parquet_answer_has_the_columns_and_values_of_the_csv() {
    let server = Server::start(&[]);
    server.fit(two_by_two(), json!({"cutoff": 0.5}));
    let score = |format: &str| {
        let path = format!("/v1/models/m/predict/file?explain=true&keep=id&keep=error&format={format}");
        server.call("POST", &path, "id,x,error\n=1+1,1,a\n007,word,\n")
    };
    let csv = score("csv").text();
    let lines: Vec<Vec<_>> = csv.lines().map(|line| line.split(',').collect()).collect();
    let reply = score("parquet");
    assert_eq!(reply.headers["content-type"], "application/vnd.apache.parquet");
    let rows = parquet_rows(reply.bytes);
    assert_eq!(rows.schema().fields().iter().map(|field| field.name()).collect::<Vec<_>>(), lines[0]);
    assert_eq!(texts(&rows, "id"), [Some("=1+1"), Some("007")]);
    assert_eq!(texts(&rows, "kept_error"), [Some("a"), None]);
    assert_eq!(texts(&rows, "decision"), [Some("decline"), None]);
    let probabilities: Vec<_> = rows["probability"].as_primitive::<Float64Type>().iter().collect();
    assert_eq!(probabilities, [lines[1][2].parse().ok(), None]);
    assert!(matches!(texts(&rows, "error")[..], [None, Some(error)] if error.starts_with("x must be")));
    assert_eq!(rows["version"].as_primitive::<Int64Type>().values(), &[1, 1]);
}
