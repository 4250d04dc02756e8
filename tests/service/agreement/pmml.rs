//! A small evaluator for the part of PMML 4.4 that the export uses, written from the standard.

use std::collections::HashMap;

use regex::Regex;
use roxmltree::{Document, Node};

use super::Outcome;
use super::cases::{Cell, FIELDS, Record};
use crate::support::*;

#[derive(Clone, Debug, PartialEq, PartialOrd)]
enum Value {
    Missing,
    Number(f64),
    Text(String),
    Truth(bool),
}

type Fields = HashMap<String, Value>;

pub fn score(server: &Server, records: &[Record]) -> Vec<Outcome> {
    let export = server.call("GET", "/v1/models/m/export?format=pmml", "").text();
    let document = Document::parse(&export).unwrap();
    records.iter().map(|record| probability(document.root(), record)).collect()
}

fn probability(root: Node, record: &Record) -> Outcome {
    let mut fields = Fields::new();
    for field in named(root, "DataField") {
        let name = attribute(field, "name");
        if let Some(position) = FIELDS.iter().position(|each| *each == name) {
            let cell = record[position];
            let value = match cell {
                Cell::Null => Value::Missing,
                Cell::Number(number) if attribute(field, "dataType") == "double" => Value::Number(number),
                _ => Value::Text(cell.to_text().unwrap()),
            };
            fields.insert(name.into(), value);
        }
    }
    for field in named(root, "DerivedField") {
        let value = evaluate(field.first_element_child().unwrap(), &fields);
        fields.insert(attribute(field, "name").into(), value.cast(attribute(field, "dataType")));
    }
    let table = named(root, "RegressionTable").find(|table| attribute(*table, "targetCategory") == "1").unwrap();
    let mut log_odds = number(table, "intercept");
    for predictor in named(table, "NumericPredictor") {
        let Value::Number(value) = fields[attribute(predictor, "name")] else { return None };
        log_odds += number(predictor, "coefficient") * value;
    }
    Some(1.0 / (1.0 + (-log_odds).exp()))
}

fn evaluate(node: Node, fields: &Fields) -> Value {
    match node.tag_name().name() {
        "Constant" if node.attribute("missing") == Some("true") => Value::Missing,
        "Constant" => Value::Text(node.text().unwrap_or_default().into()).cast(attribute(node, "dataType")),
        "FieldRef" => fields[attribute(node, "field")].clone(),
        "Discretize" => discretize(node, &fields[attribute(node, "field")]),
        "MapValues" => map_values(node, fields),
        "Apply" if attribute(node, "function") == "if" => {
            let arguments: Vec<_> = node.children().filter(Node::is_element).collect();
            let branch = match evaluate(arguments[0], fields) {
                Value::Truth(true) => arguments.get(1),
                Value::Truth(false) => arguments.get(2),
                _ => None,
            };
            branch.map_or(Value::Missing, |branch| evaluate(*branch, fields))
        }
        "Apply" => {
            let arguments = node.children().filter(Node::is_element).map(|argument| evaluate(argument, fields));
            apply(attribute(node, "function"), &arguments.collect::<Vec<_>>())
        }
        other => panic!("the element {other} is not known"),
    }
}

fn discretize(node: Node, value: &Value) -> Value {
    let Value::Number(value) = *value else { return Value::Missing };
    for bin in named(node, "DiscretizeBin") {
        let interval = bin.first_element_child().unwrap();
        let right = interval.attribute("rightMargin").map_or(f64::INFINITY, |margin| margin.parse().unwrap());
        let is_below_right = value < right || value == right && attribute(interval, "closure") == "closedClosed";
        if value >= number(interval, "leftMargin") && is_below_right {
            return Value::Number(number(bin, "binValue"));
        }
    }
    Value::Missing
}

fn map_values(node: Node, fields: &Fields) -> Value {
    let pair = named(node, "FieldColumnPair").next().unwrap();
    let cell =
        |row: Node, column: &str| Value::Text(named(row, column).next().unwrap().text().unwrap_or_default().into());
    let key = &fields[attribute(pair, "field")];
    match named(node, "row").find(|row| cell(*row, attribute(pair, "column")) == *key) {
        Some(row) => cell(row, attribute(node, "outputColumn")).cast(attribute(node, "dataType")),
        None => Value::Missing,
    }
}

fn apply(function: &str, arguments: &[Value]) -> Value {
    use Value::{Missing, Number, Text, Truth};
    let present_numbers = || arguments.iter().filter_map(|each| if let Number(it) = each { Some(*it) } else { None });
    match (function, arguments) {
        ("isMissing", [value]) => Truth(*value == Missing),
        ("isNotMissing", [value]) => Truth(*value != Missing),
        ("min", _) => present_numbers().reduce(f64::min).map_or(Missing, Number),
        ("max", _) => present_numbers().reduce(f64::max).map_or(Missing, Number),
        ("+" | "-" | "*" | "/", _) if arguments.contains(&Missing) => Missing,
        // Evaluators differ on a missing argument to any other function, so the export must not give one.
        _ if arguments.contains(&Missing) => panic!("{function} got a missing value"),
        ("+", [Number(a), Number(b)]) => Number(a + b),
        ("-", [Number(a), Number(b)]) => Number(a - b),
        ("*", [Number(a), Number(b)]) => Number(a * b),
        ("/", [Number(a), Number(b)]) if *b != 0.0 => Number(a / b),
        ("abs", [Number(a)]) => Number(a.abs()),
        ("floor", [Number(a)]) => Number(a.floor()),
        ("exp", [Number(a)]) => Number(a.exp()),
        ("ln", [Number(a)]) if *a > 0.0 => Number(a.ln()),
        ("sqrt", [Number(a)]) if *a >= 0.0 => Number(a.sqrt()),
        ("equal", [a, b]) => Truth(a == b),
        ("notEqual", [a, b]) => Truth(a != b),
        ("lessThan", [a, b]) => Truth(a < b),
        ("lessOrEqual", [a, b]) => Truth(a <= b),
        ("greaterThan", [a, b]) => Truth(a > b),
        ("greaterOrEqual", [a, b]) => Truth(a >= b),
        ("isIn", [value, list @ ..]) => Truth(list.contains(value)),
        ("not", [Truth(truth)]) => Truth(!truth),
        ("and", _) => Truth(!arguments.contains(&Truth(false))),
        ("or", _) => Truth(arguments.contains(&Truth(true))),
        ("lowercase", [Text(text)]) => Text(text.to_lowercase()),
        ("trimBlanks", [Text(text)]) => Text(text.trim().into()),
        ("concat", [Text(a), Text(b)]) => Text(format!("{a}{b}")),
        ("matches", [Text(text), Text(pattern)]) => Truth(Regex::new(pattern).unwrap().is_match(text)),
        ("replace", [Text(text), Text(pattern), Text(with)]) => {
            Text(Regex::new(pattern).unwrap().replace_all(text, with).into())
        }
        _ => panic!("{function} is not defined for {arguments:?}"),
    }
}

impl Value {
    fn cast(self, data_type: &str) -> Self {
        match (self, data_type) {
            (Self::Text(text), "double") => Self::Number(text.parse().unwrap()),
            (Self::Text(text), "boolean") => Self::Truth(text.parse().unwrap()),
            (value, _) => value,
        }
    }
}

fn named<'a, 'text>(node: Node<'a, 'text>, name: &str) -> impl Iterator<Item = Node<'a, 'text>> {
    node.descendants().filter(move |each| each.tag_name().name() == name)
}

fn attribute<'a>(node: Node<'a, '_>, name: &str) -> &'a str {
    node.attribute(name).unwrap()
}

fn number(node: Node, name: &str) -> f64 {
    attribute(node, name).parse().unwrap()
}
