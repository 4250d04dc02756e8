//! Compiles the derived features, and the inputs that only they read.

use foldhash::HashMap;

use super::inputs;
use crate::base::{Code, Error, Result, fail, limits, quoted};
use crate::cell::{fold, trim};
use crate::expr::{Expr, Formula, Kind, Operand};
use crate::model::{Field, FieldType, Predictor};
use crate::scoring::scorer::ScoredFeature;
use crate::scoring::{DerivedValue, Domain, Input};

/// A tile's values: first the inputs, and then the derived ones.
pub struct Values {
    pub inputs: Vec<Input>,
    pub derived: Vec<DerivedValue>,
    /// Each input's position, by its folded name.
    pub positions: HashMap<String, usize>,
}

/// `fields` has one entry for each feature. This sets the position of each feature's value.
pub fn compile(predictor: &Predictor, fields: Vec<Input>, features: &mut [ScoredFeature]) -> Result<Values> {
    let expressions: HashMap<_, _> =
        predictor.derived.iter().map(|each| (fold(&each.name), &each.expression)).collect();
    if expressions.len() != predictor.derived.len() || expressions.len() > limits::DERIVED_FIELDS {
        fail!(InvalidOptions, "derived: there can be {} fields, each with a name of its own", limits::DERIVED_FIELDS);
    }
    let mut values = Values { inputs: Vec::new(), derived: Vec::new(), positions: HashMap::default() };
    let mut derived_features = Vec::new();
    for (field, feature) in fields.into_iter().zip(features) {
        match expressions.get(&fold(&field.name)) {
            Some(expression) => derived_features.push((field, feature, expression)),
            None => feature.value = values.add_input(field),
        }
    }

    let mut operands = HashMap::default();
    for raw in &predictor.inputs {
        let key = fold(&raw.name);
        if trim(&raw.name).is_empty() || expressions.contains_key(&key) || operands.contains_key(&key) {
            fail!(InvalidOptions, "inputs: {} is empty, derived or there twice", quoted(&raw.name));
        }
        let blame = |cause| Error::new(Code::InvalidOptions, format!("input {} {cause}", quoted(&raw.name)));
        let position = match values.positions.get(&key) {
            Some(position) => *position,
            None => values.add_input(inputs::compile(&predictor.reading, raw, None).map_err(blame)?),
        };
        operands.insert(key, operand(raw, &values.inputs[position], position).map_err(blame)?);
    }
    let scope = |name: &str| {
        let unknown = || format!("reads {}, which is not among the model's inputs", quoted(name));
        operands.get(&fold(name)).cloned().ok_or_else(unknown)
    };

    let mut size = 0;
    for (field, feature, expression) in derived_features {
        let blame =
            |cause| Error::new(Code::InvalidOptions, format!("derived field {} {cause}", quoted(&feature.name)));
        let formula = Formula::parse_within(expression, &scope, predictor.reading.rules, &mut size).map_err(blame)?;
        let derived = derived_value(formula, field).map_err(|cause| blame(cause.into()))?;
        for input in &derived.reads {
            values.inputs[*input].is_needed |= derived.field.is_needed;
        }
        feature.value = values.inputs.len() + values.derived.len();
        values.derived.push(derived);
    }
    Ok(values)
}

impl Values {
    fn add_input(&mut self, input: Input) -> usize {
        self.positions.insert(fold(&input.name), self.inputs.len());
        self.inputs.push(input);
        self.inputs.len() - 1
    }
}

/// What an expression makes of an input's value.
fn operand(raw: &Field, input: &Input, position: usize) -> Result<Operand, &'static str> {
    let value = Expr::Variable(position);
    let number = match (raw.kind, &input.domain) {
        (FieldType::Date, Domain::Dates(_)) => return Ok(Operand::new(value, Kind::Date)),
        (FieldType::Category, Domain::Levels(levels)) => {
            let names = levels.levels.iter().map(|level| level.name().to_owned()).collect();
            return Ok(Operand::new(value, Kind::Text(names)));
        }
        (FieldType::Number, Domain::Numbers(_)) => value,
        (FieldType::Number, Domain::Levels(levels)) if levels.numeric => {
            let number = |name: &str| crate::cell::number::plain(trim(name)).unwrap_or(f64::NAN);
            Expr::nth(value, levels.levels.iter().map(|level| number(level.name())))
        }
        _ => return Err("has another type than the feature of that name"),
    };
    if raw.special.len() > limits::SPECIAL_VALUES {
        return Err("has over 100 special values");
    }
    Ok(Operand { placeholders: raw.special.clone(), ..Operand::new(number, Kind::Number) })
}

fn derived_value(formula: Formula, mut field: Input) -> Result<DerivedValue, &'static str> {
    let levels = match (&formula.kind, &mut field.domain) {
        (Kind::Number, Domain::Numbers(numbers)) => {
            // A difference of -1 is no system's code for "unknown".
            numbers.screens_placeholders = false;
            None
        }
        (Kind::Number, Domain::Levels(_)) => None,
        (Kind::Text(texts), Domain::Levels(levels)) => {
            Some(texts.iter().map(|text| levels.find_text(text, &mut String::new())).collect())
        }
        _ => return Err("gives values of another type than its feature has"),
    };
    Ok(DerivedValue { reads: formula.expr.variables(), expr: formula.expr, levels, field })
}
