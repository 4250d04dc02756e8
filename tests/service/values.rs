//! Values that a file spells in its own way mean what the file meant.

use serde_json::{Value, json};

use crate::support::*;

/// The probabilities of a scored file. A refused row has NaN.
fn scored(server: &Server, file: impl Into<Vec<u8>>) -> Vec<f64> {
    let reply = server.call("POST", "/v1/models/m/predict/file", file);
    assert_eq!(reply.status, 200, "{}", reply.text());
    reply.text().lines().skip(1).map(|line| line.split(',').next().unwrap().parse().unwrap_or(f64::NAN)).collect()
}

#[test]
fn the_fields_of_an_inner_object_are_columns() {
    let record = |home: Value, default: bool| json!({"applicant": {"home": home, "cards": [1, 2]}, "default": default});
    let mut records = Vec::new();
    for (home, bads) in [(json!({"rents": 0}), 1), (json!({"rents": 1}), 3), (json!(null), 2)] {
        records.extend((0..4).map(|row| record(home.clone(), row < bads)));
    }
    let file = json!(records).to_string();
    let server = Server::start(&[]);
    let dataset = server.call("POST", "/v1/datasets", file.clone()).json(201);
    assert_eq!(pluck(&dataset["columns"], "name"), json!(["applicant.home.rents", "default"]));
    assert_eq!(dataset["notes"], json!(["skipped the arrays in \"applicant.cards\""]));

    server.fit(file, json!({}));
    let asked = json!([records[0], records[4], records[8], {"applicant": null}, {"applicant.home.rents": 1, "applicant": null}]);
    let expected = [0.25, 0.75, 0.5, 0.5, 0.75];
    assert_near(&server.probabilities("m", asked.clone()), &expected, 1e-6);
    assert_near(&scored(&server, asked.to_string()), &expected, 1e-6);
    assert_near(&scored(&server, json!({"applicant": {"home": {"rents": 1}}}).to_string()), &[0.75], 1e-6);

    // An array where the model wants a number is no missing value.
    let wrong = record(json!({"rents": [1]}), false);
    server.post("/v1/models/m/predict", wrong.clone()).problem(422, "invalid_record", "applicant.home.rents");
    assert!(scored(&server, json!([wrong]).to_string())[0].is_nan());
}

#[test]
fn the_files_of_a_lake_table_are_refused_in_a_zip_a_form_and_a_folder() {
    let server = Server::start(&[]);
    for (format, marker) in [
        ("Delta", "_delta_log/00000000000000000000.json"),
        ("Hudi", ".hoodie/hoodie.properties"),
        ("Iceberg", "metadata/v1.metadata.json"),
        ("Databricks", "data/_started_77"),
    ] {
        let table = two_by_two();
        let marker = format!("lake/loans/{marker}");
        let files = [("lake/loans/data/part-0.csv", table.as_bytes()), (&marker, b"{}")];
        server.call("POST", "/v1/datasets", zipped(&files)).problem(422, "invalid_file", format);

        let folder = tempfile::tempdir().unwrap();
        let mut form = Vec::new();
        for (name, bytes) in files {
            form.extend(
                format!("--cut\r\nContent-Disposition: form-data; name=\"file\"; filename=\"{name}\"\r\n\r\n").bytes(),
            );
            form.extend([bytes, b"\r\n"].concat());
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, bytes).unwrap();
        }
        form.extend(b"--cut--\r\n");
        let as_form = |request: reqwest::blocking::RequestBuilder| {
            request.header("content-type", "multipart/form-data; boundary=cut").body(form)
        };
        server.send("POST", "/v1/datasets", as_form).problem(422, "invalid_file", format);

        for asked in ["lake", "lake/loans/data"] {
            let mut command = std::process::Command::new(BINARY);
            command.current_dir(folder.path()).env("LOGITD_URL", &server.url);
            let output = command.args(["fit", asked, "--target=default", "--name=m"]).output().unwrap();
            assert!(String::from_utf8_lossy(&output.stderr).contains(format), "{format} from {asked}");
        }
    }
    let committed = zipped(&[("_started_77", b""), ("_committed_77", b"{}"), ("part-0.csv", two_by_two().as_bytes())]);
    assert_eq!(server.call("POST", "/v1/datasets", committed).json(201)["rows"], 8);
}

#[test]
fn a_zip_made_with_deflate64_is_read() {
    const DEFLATE64: u8 = 9;
    // Without long repeats the two methods write the same bytes, so only the method's number is changed.
    let mut file = zipped(&[("loans.csv", two_by_two().as_bytes())]);
    let directory = memchr::memmem::find(&file, b"PK\x01\x02").unwrap();
    file[8] = DEFLATE64;
    file[directory + 10] = DEFLATE64;
    assert_eq!(Server::start(&[]).call("POST", "/v1/datasets", file).json(201)["rows"], 8);
}

#[test]
fn a_forgotten_at_sign_is_named() {
    let server = Server::start(&["--demo"]);
    server.call("POST", "/v1/datasets", "my data/loans.csv").problem(422, "invalid_file", "put @ before it");
    server.call("POST", "/v1/models/demo/predict", "record.json").problem(400, "malformed_request", "put @ before it");
}
