//! Every release must open what is in `tests/formats`. Add a folder for a new format, and never change one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

struct Stored {
    folder: PathBuf,
    server: Server,
    expected: Value,
}

impl Stored {
    fn open(format: &str) -> Self {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats").join(format);
        let mut server = Server::local(&[]);
        assert!(
            Command::new("cp").arg("-R").arg(folder.join("data")).arg(server.path("data")).status().unwrap().success()
        );
        server.run();
        let expected = serde_json::from_slice(&fs::read(folder.join("scores.json")).unwrap()).unwrap();
        Self { folder, server, expected }
    }

    /// Each stored model, and an import of its export, shows what it showed and gives the same bits.
    fn check_models(&self) {
        let server = &self.server;
        for (name, predictions) in self.expected["predictions"].as_object().unwrap() {
            let export = fs::read(self.folder.join(format!("{name}.json"))).unwrap();
            let shown: Value = serde_json::from_slice(&export).unwrap();
            assert_has_all_of(&server.get(&format!("/v1/models/{name}")), &shown, name);
            let copy = server.call("POST", &format!("/v1/models/{name}-copy/versions"), export).json(201);
            assert_eq!(copy["fingerprint"], shown["fingerprint"]);
            for model in [name.clone(), format!("{name}-copy")] {
                let path = format!("/v1/models/{model}/predict?explain=true&monitor=false");
                assert_eq!(&server.post(&path, self.expected["records"].clone()).json(200)["predictions"], predictions);
            }
            assert_eq!(server.get(&format!("/v1/models/{name}/history"))["items"][0]["action"], "fit");
            assert_eq!(server.call("GET", &format!("/v1/models/{name}/report"), "").status, 200);
        }
        let jobs = server.get("/v1/jobs");
        assert!(
            items(&jobs["items"]).len() >= 2 && items(&jobs["items"]).iter().all(|job| job["state"] == "succeeded")
        );
    }

    /// The plain model's optimum is unique, so reaching it again shows that the dataset's rows are read as they were.
    fn check_refit(&self, more_options: Value) {
        let model = self.server.get("/v1/models/linear");
        let options = with(model["options"].clone(), more_options);
        let job = self.server.submit("linear", &model["dataset"], options, 100).json(202);
        assert_eq!(job["version"], number(&model["version"]) as i64 + 1);
        assert_near(&[number(&job["progress"]["loss"])], &[number(&model["fit"]["loss"])], 1e-9);
    }
}

/// A later release may add fields.
#[track_caller]
fn assert_has_all_of(found: &Value, wanted: &Value, place: &str) {
    match (found, wanted) {
        (Value::Object(_), Value::Object(fields)) => {
            for (name, value) in fields {
                assert_has_all_of(&found[name], value, &format!("{place}.{name}"));
            }
        }
        (Value::Array(found), Value::Array(wanted)) if found.len() == wanted.len() => {
            for (found, wanted) in found.iter().zip(wanted) {
                assert_has_all_of(found, wanted, place);
            }
        }
        _ => assert_eq!(found, wanted, "{place}"),
    }
}

#[test]
fn format_1_opens_whole() {
    let stored = Stored::open("1");
    stored.check_models();
    stored.check_refit(json!({"placeholders": "numbers"}));
}

#[test]
fn format_2_opens_whole() {
    check_with_log(&Stored::open("2"));
}

#[test]
fn format_3_opens_whole() {
    let stored = Stored::open("3");
    assert_eq!(stored.server.get("/v1/models/scorecard/shadow")["version"], 2);
    eventually("the outbox is sent", || fs::read_dir(stored.server.path("data/outbox")).unwrap().next().is_none());
    assert!(items(&stored.server.get("/v1/history")["items"]).iter().any(|event| event["format"] == "pmml"));
    check_with_log(&stored);

    // These are in an encrypted segment, and the first was erased.
    for key in 0..300 {
        let found = stored.server.get(&format!("/v1/models/linear/decisions/{key}"));
        let ages: Vec<f64> = items(&found["items"]).iter().map(|decision| number(&decision["record"]["age"])).collect();
        assert_eq!(ages, if key == 0 { vec![] } else { vec![f64::from(key)] });
        assert!(found["damaged"].is_null());
    }
}

fn check_with_log(stored: &Stored) {
    stored.check_models();
    let server = &stored.server;
    assert_eq!(items(&server.get("/v1/models/linear/evaluations")["items"]).len(), 1);
    stored.check_refit(json!({}));

    // Each key has a decision in a segment, and a later one that was still in the journal.
    for (record, prediction) in
        items(&stored.expected["records"]).iter().zip(items(&stored.expected["predictions"]["curves"]))
    {
        let decisions = server.get(&format!("/v1/models/curves/decisions/{}", text(&record["id"])))["items"].take();
        assert_eq!(items(&decisions).len(), 2);
        for decision in items(&decisions) {
            assert_eq!(decision["record"]["age"], record["age"]);
            for field in ["probability", "score", "grade", "decision", "reasons"] {
                assert_eq!(decision[field], prediction[field], "{field}");
            }
        }
    }
    assert_eq!(server.get("/v1/datasets/outcomes")["columns"][0]["values"], json!(["A-1", "A-2"]));
    let erased = server.call("DELETE", "/v1/models/curves/decisions/A-1", "").json(200);
    assert_eq!(erased, json!({"decisions": 2, "datasets": [server.get("/v1/datasets/outcomes")["id"]]}));
}
