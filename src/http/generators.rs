//! Restates the OpenAPI document in the forms from which generators make sound clients.
//!
//! The derived schemas are right as they are. Each rule here is for a generator that `tests/system/test_clients.py` runs.

use serde_json::{Map, Value, json};

const FORM: &str = "multipart/form-data";

pub fn suit_generators(document: &mut Value) {
    let Some(schemas) = document["components"]["schemas"].as_object_mut() else { return };
    name_the_items_of_lists(schemas);
    // Behind a reference, Java would take the file for text and send its path.
    schemas["FileForm"]["properties"]["file"] = schemas["RawFile"].clone();
    let untyped = take_choices_with_lists(schemas);
    restate(document, &untyped);
}

fn reference(schema: &str) -> Value {
    format!("#/components/schemas/{schema}").into()
}

/// A list's schema has a copy of its item's, which would become a second class.
fn name_the_items_of_lists(schemas: &mut Map<String, Value>) {
    let names: Vec<_> = schemas.keys().cloned().collect();
    for item in names {
        if let Some(list) = schemas.get_mut(&format!("List_{item}")) {
            list["properties"]["items"]["items"] = json!({"$ref": reference(&item)});
        }
    }
}

/// Java's class for a choice between a list and something else does not compile, so such a field is left without a
/// type. Returns the references to the schemas that were removed.
fn take_choices_with_lists(schemas: &mut Map<String, Value>) -> Vec<Value> {
    let mut taken = Vec::new();
    schemas.retain(|name, schema| {
        let has_list = schema["oneOf"].as_array().into_iter().flatten().any(|choice| choice["type"] == "array");
        if has_list {
            taken.push(reference(name));
        }
        !has_list
    });
    taken
}

fn restate(node: &mut Value, untyped: &[Value]) {
    match node {
        Value::Array(items) => {
            for item in items {
                restate(item, untyped);
            }
        }
        Value::Object(fields) => {
            open_free_object(fields);
            put_defaults_in_words(fields);
            simplify_choice(fields, untyped);
            // Java sends a file in the first media type, and can send one only as a form.
            if let Some(form) = fields.shift_remove(FORM) {
                fields.shift_insert(0, FORM.into(), form);
            }
            for field in fields.values_mut() {
                restate(field, untyped);
            }
        }
        _ => {}
    }
}

/// TypeScript takes an object that lists no fields for one that may have none.
fn open_free_object(schema: &mut Map<String, Value>) {
    if schema.get("type").is_some_and(|kind| kind == "object") && !schema.contains_key("properties") {
        schema.entry("additionalProperties").or_insert(json!(true));
    }
}

/// TypeScript takes a field that has a default for one that must be sent.
fn put_defaults_in_words(schema: &mut Map<String, Value>) {
    let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
    for property in properties.values_mut().filter_map(Value::as_object_mut) {
        if let Some(default) = property.shift_remove("default") {
            let about = property.get("description").and_then(Value::as_str).unwrap_or_default();
            let description = format!("{about} By default {default}.");
            property.insert("description".into(), description.trim_start().into());
        }
    }
}

fn simplify_choice(schema: &mut Map<String, Value>, untyped: &[Value]) {
    let Some(Value::Array(choices)) = schema.get_mut("oneOf") else { return };
    // A whole number would match both, where only one may.
    if choices.iter().any(|choice| choice["type"] == "number") {
        choices.retain(|choice| choice["type"] != "integer");
    }
    if let Some(choice) = choices.iter().find(|choice| untyped.contains(&choice["$ref"])) {
        let description = choice.get("description").cloned();
        schema.shift_remove("oneOf");
        schema.extend(description.map(|text| ("description".to_owned(), text)));
    }
}
