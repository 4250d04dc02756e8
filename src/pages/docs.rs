//! The page on which the API can be tried. No example changes anything of the user's own.

use serde_json::{Value, json};

use super::Visit;
use crate::base::Result;
use crate::report::figures::in_words;

pub const INDEX: &str = include_str!("templates/docs.html");

/// The model that the OpenAPI document's examples are written for.
const DEMO: &str = "demo";
/// The dataset and the model that examples make and change.
const SANDBOX: &str = "api-example";
const SANDBOX_LOANS: &str = "late_payments,default\n0,0\n0,0\n0,0\n0,1\n1,0\n1,1\n1,1\n1,1\n";

/// A live model, and a record that it scores.
struct Sample {
    name: String,
    version: i64,
    record: Value,
}

/// Rewrites the examples of an OpenAPI document. Those that read or score are about one of the server's own models, if
/// the visitor may know of any. All others are about the sandbox.
pub async fn make_examples_safe(visit: &Visit, document: &mut Value) -> Result<()> {
    let sample = sample(visit).await?;
    let mut about = in_words(&document["info"]["description"]);
    about += &format!(
        "\n\nExamples that change something use a dataset and a model named `{SANDBOX}`, so upload first and then fit. Examples that score do not count for drift."
    );
    if !visit.may_read() {
        about +=
            " **[Sign in](../sign-in?next=docs/) with a read or an admin key** to get examples about your own models.";
    }
    document["info"]["description"] = about.into();

    for (path, item) in document["paths"].as_object_mut().into_iter().flatten() {
        for (method, operation) in item.as_object_mut().into_iter().flatten() {
            // A form has no example, so the page starts with the text that has one.
            if let Some(content) = operation.pointer_mut("/requestBody/content").and_then(Value::as_object_mut)
                && let Some(mut text) = content.shift_remove("text/csv")
            {
                // For a binary body the page would ask for a file, and would not send the example.
                text["schema"] = json!({"type": "string"});
                content.shift_insert(0, "text/csv".into(), text);
            }
            let scores = path.contains("/predict") || path.ends_with("/infer");
            if method != "get" && !scores {
                use_sandbox(operation);
            } else if let Some(sample) = &sample {
                sample.use_in(operation);
            }
            set_parameter(operation, "monitor", json!(false));
        }
    }
    Ok(())
}

async fn sample(visit: &Visit) -> Result<Option<Sample>> {
    if !visit.may_read() {
        return Ok(None);
    }
    let mut live = visit.service.live_models(visit.caller);
    live.sort_by_key(|name| [DEMO, SANDBOX].contains(&name.as_str()));
    let Some(name) = live.into_iter().next() else { return Ok(None) };
    let served = visit.service.find(visit.caller, &name).await?;
    let version = served.version;
    let mut schema = visit.service.schema(visit.caller, served).await?;
    Ok(Some(Sample { name, version, record: schema["examples"][0].take() }))
}

fn use_sandbox(operation: &mut Value) {
    set_parameter(operation, "model", json!(SANDBOX));
    set_parameter(operation, "name", json!(SANDBOX));
    match operation["operationId"].as_str().unwrap_or_default() {
        "upload" => set_body(operation, json!(SANDBOX_LOANS)),
        "fit" => set_body(operation, json!({"dataset": SANDBOX, "target": "default"})),
        "evaluate" => set_body(operation, json!({"dataset": SANDBOX})),
        _ => {}
    }
}

impl Sample {
    fn use_in(&self, operation: &mut Value) {
        set_parameter(operation, "model", json!(self.name));
        set_parameter(operation, "version", json!(self.version.to_string()));
        match operation["operationId"].as_str().unwrap_or_default() {
            "predict" => set_body(operation, self.record.clone()),
            "predict_batch" => set_body(operation, json!([self.record])),
            "predict_file" => set_body(operation, self.as_csv().into()),
            "infer" | "infer_version" => set_body(operation, self.as_tensors()),
            _ => {}
        }
    }

    fn fields(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.record.as_object().into_iter().flatten()
    }

    fn as_csv(&self) -> String {
        let cell = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
        let names: Vec<_> = self.fields().map(|(name, _)| cell(name)).collect();
        let values: Vec<_> =
            self.fields().map(|(_, value)| value.as_str().map_or_else(|| value.to_string(), cell)).collect();
        format!("{}\n{}\n", names.join(","), values.join(","))
    }

    fn as_tensors(&self) -> Value {
        let tensor = |(name, value): (&String, &Value)| {
            let datatype = if value.is_number() { "FP64" } else { "BYTES" };
            json!({"name": name, "shape": [1], "datatype": datatype, "data": [value]})
        };
        json!({"inputs": self.fields().map(tensor).collect::<Vec<_>>()})
    }
}

/// Does nothing if the operation has no such parameter.
fn set_parameter(operation: &mut Value, name: &str, example: Value) {
    let parameters = operation.get_mut("parameters").and_then(Value::as_array_mut);
    if let Some(parameter) = parameters.into_iter().flatten().find(|parameter| parameter["name"] == name) {
        parameter["example"] = example;
    }
}

/// For the media type that the page shows first.
fn set_body(operation: &mut Value, example: Value) {
    let content = operation.pointer_mut("/requestBody/content").and_then(Value::as_object_mut);
    if let Some(first) = content.and_then(|content| content.values_mut().next()) {
        first["example"] = example;
    }
}
