//! Applies `derive` and `where`. The rest of a fit sees a table with more columns, and with some rows left out.

use foldhash::HashSet;

use super::memory::Memory;
use super::options::FitOptions;
use super::precheck::with_derived_columns;
use super::{Plan, read_outcomes};
use crate::base::{Control, Result, fail};
use crate::cell::fold;
use crate::derive::{self, Recipe, Scope, Wanted, raw_columns};
use crate::expr::{Expr, Formula};
use crate::features::{PlaceholderSearch, Variable};
use crate::model::{Derived, Field, Model, Predictor, Reading, Warning, WarningCode};
use crate::table::{ColumnType, Table};

/// The tables of a fit, with their derived columns and filters.
pub struct Derivation {
    pub training: Table,
    pub validation: Option<Table>,
    derived: Vec<Derived>,
    /// The columns that the derived features read.
    inputs: Vec<Field>,
    /// The parts of the filter that the validation dataset did not get.
    notes: Vec<String>,
}

impl Derivation {
    pub fn new(
        table: &Table,
        validation: Option<&Table>,
        options: &FitOptions,
        memory: &mut Memory,
        control: &Control,
    ) -> Result<Self> {
        let mut derivation = Self {
            training: table.clone(),
            validation: None,
            derived: options.derived(),
            inputs: Vec::new(),
            notes: Vec::new(),
        };
        if !derivation.derived.is_empty() || options.filter.is_some() {
            let plan =
                Plan::new(&with_derived_columns(table.summary(), options)?, validation.map(Table::summary), options)?;
            derivation.extend_training(table, &plan, memory, control)?;
        }
        if let Some(validation) = validation {
            let recipe = Recipe {
                derived: &derivation.derived,
                filter: options.filter.as_deref(),
                reading: &Reading::of_dataset(table.summary()),
            };
            let time = options.time.iter().flat_map(|time| time.columns());
            let columns =
                [Some(&*options.target), options.weight.as_deref()].into_iter().flatten().chain(time).collect();
            let wanted = Wanted { columns, filter: options.validation_filter() };
            let prepared =
                derive::prepare(validation, recipe, &wanted, |bytes| memory.add(bytes), control)?.require_rows()?;
            derivation.validation = Some(prepared.table);
            derivation.notes = prepared.notes;
        }
        Ok(derivation)
    }

    /// The plan's columns are the stored ones, followed by every derived one.
    fn extend_training(&mut self, stored: &Table, plan: &Plan, memory: &mut Memory, control: &Control) -> Result<()> {
        let derived = self.derived.clone();
        let mut scope = Scope::of_table(stored, &derived);
        let buffer_bytes = derive::buffer_bytes(stored);
        memory.add(buffer_bytes)?;
        if let Some(filter) = &plan.options.filter {
            memory.add(stored.summary().rows)?;
            if derive::filter(&mut self.training, &scope.condition(filter)?, control)? == 0 {
                fail!(InvalidOptions, "where is true for no row; check its values against the dataset's columns");
            }
        }

        // Placeholders are null in a derived feature. They are sought in the rows that have an outcome, and the target
        // may be derived too. So the other fields are worked out first, while the features' columns stay empty.
        let feature_columns: HashSet<_> = plan.features.iter().map(|feature| feature.column).collect();
        let mut features = Vec::new();
        let mut nodes = 0;
        for (field, column) in derived.iter().zip(stored.summary().columns.len()..) {
            let mut formula = scope.formula(field, &mut nodes)?;
            if feature_columns.contains(&column) {
                formula.expr = Expr::Null;
                features.push(field);
            }
            self.set_column(&field.name, &formula, memory, control)?;
        }

        let mut reads: Vec<_> = features.iter().flat_map(|field| raw_columns(&field.name, &derived)).collect();
        let mut seen = HashSet::default();
        reads.retain(|name| seen.insert(fold(name)));
        let columns: Vec<_> = reads.iter().filter_map(|name| scope.position(name)).collect();
        self.inputs = describe_inputs(&self.training, &columns, plan, memory, control)?;
        for (column, input) in columns.into_iter().zip(&self.inputs) {
            scope.placeholders.insert(column, input.special.clone());
        }
        let mut nodes = 0;
        for field in features {
            self.set_column(&field.name, &scope.formula(field, &mut nodes)?, memory, control)?;
        }
        memory.mark_reusable(buffer_bytes);
        Ok(())
    }

    fn set_column(&mut self, name: &str, formula: &Formula, memory: &mut Memory, control: &Control) -> Result<()> {
        let most_bytes = derive::column_bytes(&self.training);
        memory.add(most_bytes)?;
        let column = derive::new_column(&self.training, name, formula, control)?;
        memory.mark_reusable(most_bytes.saturating_sub(column.bytes()));
        self.training.set_column(column);
        Ok(())
    }

    /// The raw fields that the model's derived features read. A feature that was dropped needs none.
    pub fn inputs_of(&self, predictor: &Predictor) -> Vec<Field> {
        let features: HashSet<_> = predictor.features.iter().map(|feature| &feature.name).collect();
        let mut read = HashSet::default();
        for field in self.derived.iter().filter(|field| features.contains(&field.name)) {
            read.extend(raw_columns(&field.name, &self.derived).iter().map(|name| fold(name)));
        }
        self.inputs.iter().filter(|input| read.contains(&fold(&input.name))).cloned().collect()
    }

    /// From here on the model works its derived features out itself.
    pub fn add_to(&self, model: &mut Model, options: &FitOptions) {
        model.predictor.derived = self.derived.clone();
        model.origin.filter = options.filter.clone();
        model.predictor.inputs = self.inputs_of(&model.predictor);
        if !self.notes.is_empty() {
            let message = format!("In the validation dataset, {}.", self.notes.join(". Also, "));
            model.warnings.push(Warning { code: WarningCode::FilterNotApplied, features: Vec::new(), message });
        }
    }
}

/// What the rows that have an outcome show of some stored columns.
fn describe_inputs(
    table: &Table,
    columns: &[usize],
    plan: &Plan,
    memory: &mut Memory,
    control: &Control,
) -> Result<Vec<Field>> {
    if columns.is_empty() {
        return Ok(Vec::new());
    }
    let label_and_outcome = size_of::<u16>() + size_of::<u8>();
    let weight = if plan.weight.is_some() { size_of::<f64>() } else { 0 };
    let bytes = table.summary().rows * (label_and_outcome + weight) as u64;
    memory.add(bytes)?;
    let rows = read_outcomes(plan, table)?.labelled;
    let search = PlaceholderSearch::new(&rows);
    let mut inputs = Vec::new();
    for column in columns.iter().copied() {
        control.check()?;
        let with_own_special = plan.features.iter().find(|each| each.column == column && each.has_own_special);
        let special = match with_own_special {
            _ if table.summary().columns[column].kind != ColumnType::Number => Vec::new(),
            Some(feature) => feature.special_numbers(),
            None if plan.seeks_placeholders() => search.find(&Variable::new(table, column, false)?),
            None => Vec::new(),
        };
        inputs.push(derive::describe(table, column, &rows, special)?);
    }
    memory.mark_reusable(bytes);
    Ok(inputs)
}
