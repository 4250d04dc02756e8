//! Carries a fit's derived target and row filter over to another dataset.

use super::scope::find;
use super::{Scope, buffer_bytes, column_bytes, filter, new_column};
use crate::base::{Code, Control, Error, Result, fail, quoted};
use crate::expr::{Formula, conjuncts};
use crate::model::{Derived, Model, Reading};
use crate::table::{ColumnType, Table};

/// How a fit made its columns and chose its rows.
#[derive(Clone, Copy)]
pub struct Recipe<'a> {
    pub derived: &'a [Derived],
    pub filter: Option<&'a str>,
    pub reading: &'a Reading,
}

impl<'a> From<&'a Model> for Recipe<'a> {
    fn from(model: &'a Model) -> Self {
        let reading = &model.predictor.reading;
        Self { derived: &model.predictor.derived, filter: model.origin.filter.as_deref(), reading }
    }
}

/// What is wanted of the other dataset.
pub struct Wanted<'a> {
    /// The columns that will be read, such as the target. Those that the fit derived are derived here too.
    pub columns: Vec<&'a str>,
    /// The request's own condition, which replaces the fit's.
    pub filter: Option<&'a str>,
}

pub struct Prepared {
    pub table: Table,
    /// The rows that the filter keeps.
    pub rows: u64,
    /// The condition that was applied.
    pub condition: Option<String>,
    /// A sentence for each part of the fit's filter that was not applied.
    pub notes: Vec<String>,
    /// The first such part that reads a date.
    pub period: Option<String>,
}

/// `reserve` is asked for the bytes that the result will hold.
pub fn prepare(
    table: &Table,
    recipe: Recipe,
    wanted: &Wanted,
    reserve: impl FnOnce(u64) -> Result<()>,
    control: &Control,
) -> Result<Prepared> {
    let scope = Scope::of_table(table, recipe.derived).for_model(recipe.reading);

    let mut notes = Vec::new();
    let mut period = None;
    let condition = match (wanted.filter, recipe.filter) {
        (Some(own), _) => Some(Condition { text: own.to_owned(), formula: scope.condition(own)? }),
        (None, Some(fitted)) => carried_condition(table, &scope, fitted, &mut notes, &mut period)?,
        (None, None) => None,
    };
    let mut fields: Vec<_> = wanted.columns.iter().filter_map(|name| find(recipe.derived, name)).collect();
    fields.retain(|field| scope.can_derive(field));
    let mut rows = table.summary().rows;
    if condition.is_some() || !fields.is_empty() {
        reserve(rows + fields.len() as u64 * column_bytes(table) + buffer_bytes(table))?;
    }

    let mut prepared = table.clone();
    if let Some(condition) = &condition {
        rows = filter(&mut prepared, &condition.formula, control)?;
    }
    for field in fields {
        let column = new_column(&prepared, &field.name, &scope.formula(field, &mut 0)?, control)?;
        prepared.set_column(column);
    }
    Ok(Prepared { table: prepared, rows, condition: condition.map(|condition| condition.text), notes, period })
}

impl Prepared {
    /// Refuses a filter that leaves nothing to measure.
    pub fn require_rows(self) -> Result<Self> {
        if self.rows == 0 {
            fail!(InvalidOptions, "where is true for no row of this dataset; give another, or \"true\" for every row");
        }
        Ok(self)
    }
}

struct Condition {
    text: String,
    formula: Formula,
}

/// A part that reads a date chose the training period, which another dataset is meant to lie outside.
fn carried_condition(
    table: &Table,
    scope: &Scope,
    fitted: &str,
    notes: &mut Vec<String>,
    period: &mut Option<String>,
) -> Result<Option<Condition>> {
    let unreadable = |cause| Error::new(Code::InvalidOptions, format!("the model's where {cause}"));
    let mut carried = Vec::new();
    let mut left_out = Vec::new();
    for (at, part) in conjuncts(fitted).map_err(unreadable)?.into_iter().enumerate() {
        let columns: Vec<_> = part.columns.iter().flat_map(|name| scope.columns_behind(name)).collect();
        let kind = |name: &str| scope.position(name).map(|column| table.summary().columns[column].kind);
        let cause = if let Some(absent) = columns.iter().find(|name| kind(name).is_none()) {
            format!("this dataset has no column {}", quoted(absent))
        } else if columns.iter().any(|name| kind(name) == Some(ColumnType::Date)) {
            period.get_or_insert(part.text.clone());
            "it reads a date; give a where of your own to choose a period".to_owned()
        } else {
            carried.push(part.text);
            continue;
        };
        notes.push(format!("the condition {} is not applied, because {cause}", quoted(&part.text)));
        left_out.push(at);
    }
    let text = match &carried[..] {
        [] => return Ok(None),
        _ if left_out.is_empty() => fitted.to_owned(),
        [part] => part.clone(),
        several => format!("({})", several.join(") AND (")),
    };
    Ok(Some(Condition { text, formula: scope.condition_without(fitted, &left_out)? }))
}
