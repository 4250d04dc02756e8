//! The JSON Schema of a model's records.

use serde_json::{Map, Value, json};

use super::value::Flag;
use super::{Audience, Domain, Input, Level, Scorer};
use crate::cell::number::{self, Units, round_down, round_up};
use crate::model::Unseen;

impl Scorer {
    /// Describes records in their plainest form, with an example that scores.
    pub(crate) fn schema(&self, title: &str, audience: Audience) -> Value {
        let mut properties = Map::new();
        let mut example = Map::new();
        for (at, input) in self.inputs.iter().enumerate() {
            let mut property = self.property(input, audience);
            if let Some(name) = &self.second_names[at] {
                let about = property["description"].as_str().unwrap_or_default();
                property["description"] = format!("{about} It may also be sent as {name}.").trim_start().into();
            }
            properties.insert(input.name.clone(), property);
            example.insert(input.name.clone(), self.example(at, audience));
        }
        let required: Vec<_> = self.inputs.iter().filter(|input| input.is_needed).map(|input| &input.name).collect();
        json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": title,
            "type": "object",
            "properties": properties,
            "required": required,
            "examples": [example],
        })
    }

    /// Adds the decision log's key to a schema, unless it is an input too.
    pub(crate) fn require_key(&self, schema: &mut Value, key: &str) {
        if self.position(key, &mut String::new()).is_some() {
            return;
        }
        schema["properties"][key] =
            json!({"type": ["string", "number"], "description": "The decision is logged under this."});
        schema["examples"][0][key] = json!("example");
        if let Some(required) = schema["required"].as_array_mut() {
            required.push(json!(key));
        }
    }

    fn property(&self, input: &Input, audience: Audience) -> Value {
        let takes_unseen = self.unseen == Unseen::Average || !input.is_needed;
        let nullable = takes_unseen || input.nullable;
        let kind = if input.takes_numbers() { "number" } else { "string" };
        let mut property = json!({ "type": if nullable { json!([kind, "null"]) } else { json!(kind) } });
        if let Some(levels) = input.levels() {
            let shown = levels.levels.iter().filter(|level| audience.may_see(level));
            let mut names: Vec<_> = shown.map(|level| level_as_json(input, level)).collect();
            let is_complete = names.len() == levels.levels.len() && !takes_unseen;
            if nullable {
                names.push(Value::Null);
            }
            property[if is_complete { "enum" } else { "examples" }] = names.into();
        }
        if input.dates().is_some() {
            property["format"] = json!("date");
        }
        if input.percent {
            property["maximum"] = json!(round_down(input.ceiling));
            property["description"] = json!("A fraction: 0.837 is 83.7%.");
        }
        property
    }

    fn example(&self, position: usize, audience: Audience) -> Value {
        let input = &self.inputs[position];
        let numbers = match &input.domain {
            Domain::Numbers(numbers) => numbers,
            Domain::Dates(_) => return json!("2024-03-31"),
            Domain::Levels(levels) => {
                let common = levels.levels.iter().find(|level| !level.is_rare);
                let shown = common.or(levels.levels.first()).filter(|level| audience.may_see(level));
                return shown.map_or(Value::Null, |level| level_as_json(input, level));
            }
        };
        // The middle edge of the drift bands is a typical value, and whole if the feature is a count. It is rounded,
        // since it may be one customer's own figure.
        let feature = self.features.iter().find(|feature| feature.value == position);
        let edges: Vec<_> = feature.iter().flat_map(|feature| feature.bands.edges.starts()).collect();
        let middle = numbers.trained.low / 2.0 + numbers.trained.high / 2.0;
        let typical = edges.get(edges.len() / 2).copied().unwrap_or(middle);
        let mut candidates = vec![round_down(typical), round_up(typical), round_down(middle)];
        candidates.extend(&numbers.special);
        let scores = |value: &f64| input.read_number(*value, Units::default(), &self.reading).flag == Flag::Clear;
        json!(candidates.into_iter().find(scores).unwrap_or(0.0))
    }
}

fn level_as_json(input: &Input, level: &Level) -> Value {
    match number::plain(level.name()) {
        Some(value) if input.takes_numbers() => json!(value),
        _ => json!(level.name()),
    }
}
