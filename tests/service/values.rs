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

#[test]
fn a_bare_nan_in_a_tensor_is_a_missing_value() {
    let server = Server::start(&[]);
    server.fit(counts(&[("0", 3, 1), ("1", 1, 3), ("", 2, 2)]), json!({}));
    let body = r#"{"id": "\"NaN", "inputs": [{"name": "x", "shape": [3], "datatype": "FP64", "data": [NaN,1,NaN]}]}"#;
    let answer = server.call("POST", "/v2/models/m/infer", body).json(200);
    assert_eq!(answer["id"], "\"NaN");
    assert_near(&items(&answer["outputs"][0]["data"]).iter().map(number).collect::<Vec<_>>(), &[0.5, 0.75, 0.5], 1e-6);
}

#[test]
fn postgresqls_booleans_match_true_and_false() {
    let server = Server::start(&[]);
    for (no, yes) in [("f", "t"), ("False", "True")] {
        let table = counts(&[(no, 3, 1), (yes, 1, 3)]).replace(",0", ",f").replace(",1", ",t");
        for options in [json!({}), json!({"derive": {"is": "x = true"}, "features": ["is"]})] {
            server.fit(table.clone(), options);
            assert_near(&server.at(json!([true, "t", false, "F"])), &[0.75, 0.75, 0.25, 0.25], 1e-6);
        }
    }
    server.fit(counts(&[("f", 3, 1), ("m", 1, 3)]), json!({}));
    server.post("/v1/models/m/predict", json!({"x": false})).problem(422, "invalid_record", "level");
}

#[test]
fn a_two_digit_year_lies_in_the_hundred_years_that_the_model_keeps() {
    let server = Server::start(&[]);
    let table = counts(&[("Dec-69,Dec-69", 3, 1), ("Dec-89,Dec-69", 1, 3)]).replace("x,", "x,maturity,");
    let options = json!({"derive": {"years": "days_between(x, maturity) / 365.25"}, "features": ["years"]});
    let model = server.fit(table.clone(), options);
    assert_near(&["min", "max"].map(|end| number(&model["features"][0][end])), &[80.0, 100.0], 0.01);
    let records = json!([{"x": "Dec-69", "maturity": "Dec-69"}, {"x": "1969-12-01", "maturity": "2069-12-01"}]);
    assert_near(&server.probabilities("m", records), &[0.25; 2], 1e-6);
    server.try_fit(table, json!({"where": "x > 'Jan-60'"})).problem(422, "invalid_options", "two-digit year");
}

#[test]
fn text_is_not_ordered_against_a_number() {
    let server = Server::start(&[]);
    for condition in ["x >= 5", "5 < x", "x BETWEEN 1 AND 5", "least(x, 5) = '5'"] {
        let table = counts(&[("7 years", 3, 1), ("10+ years", 1, 3)]);
        server.try_fit(table, json!({"where": condition})).problem(422, "invalid_options", "orders text");
    }
}

/// A model whose log-odds are the value of `expression`.
fn document(format: u32, expression: &str) -> Value {
    json!({
        "format": format, "intercept": {"estimate": 0}, "coefficients": [{"feature": "f", "estimate": 1}],
        "derived": [{"name": "f", "expression": expression}],
        "inputs": [{"name": "since", "type": "number", "special": [-999, -1]}, {"name": "opened", "type": "date"},
                   {"name": "employed", "type": "category", "levels": ["7 years", "10+ years"]},
                   {"name": "rents", "type": "category", "levels": ["t", "f"]}],
    })
}

#[test]
fn a_comparison_sees_its_placeholder_and_an_older_model_keeps_its_rules() {
    let server = Server::start(&[]);
    let record = json!({"since": -999, "opened": "Dec-69", "employed": "10+ years", "rents": "t"});
    let is_true = |format: u32, condition: &str| {
        let document = document(format, &format!("CASE WHEN {condition} THEN 1 ELSE 0 END"));
        server.post("/v1/models/m/versions?promote=true&breaking=true", document).json(201);
        // A revision has the newest format.
        server.post("/v1/models/m/revise", json!({"cutoff": 0.5, "promote": true})).json(201);
        server.probabilities("m", json!([record]))[0] > 0.6
    };
    for condition in ["since = -999", "-999 = (since)", "since IN (0, -999)", "since <> -1", "rents = true"] {
        assert!(is_true(3, condition) && !is_true(2, condition), "{condition}");
    }
    assert!(is_true(3, "since IS NULL") && !is_true(3, "since < 0"));
    assert!(is_true(2, "employed < 5") && is_true(2, "opened > '2069-01-01'"));
}
