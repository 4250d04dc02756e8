//! Options and a table become a model.

mod assemble;
mod baseline;
mod checks;
mod columns;
mod correlation;
mod curves;
mod derivation;
mod description;
mod division;
mod estimator;
mod feature_options;
mod memory;
mod options;
mod plan;
mod precheck;
mod review;
mod ridge;
mod scorecard;
mod selection;
mod split;
mod time;
mod validation;
mod warnings;

pub use division::{FittedLoans, loans_of_fit};
pub use options::{FitOptions, Labels, Validation};
pub use precheck::check;

use rayon::prelude::*;

use crate::base::{Budget, Control, Result, fail};
use crate::evaluation::Loans;
use crate::features::time::Watches;
use crate::features::{Classes, PlaceholderSearch, Rows, Variable};
use crate::model::{Fit, Group, Model, Origin, Target};
use crate::scoring::{Scored, Scorer};
use crate::solver::Solution;
use crate::solver::timing::Ages;
use crate::table::Table;
use derivation::Derivation;
use description::Description;
use division::Division;
use estimator::{Estimator, Fitted};
use memory::Memory;
use plan::Plan;
use review::Survey;
use time::TimeFit;

/// Fits a model. `validation` is the table that `options.validation.dataset` stands for, if it names one.
pub fn fit(
    table: &Table,
    validation: Option<&Table>,
    options: &FitOptions,
    memory: &Budget,
    control: &Control,
) -> Result<Model> {
    let mut memory = Memory::new(memory, control);
    let derivation = Derivation::new(table, validation, options, &mut memory, control)?;
    let table = &derivation.training;
    let validation = derivation.validation.as_ref();
    let mut plan = Plan::new(table.summary(), validation.map(Table::summary), options)?;
    memory.add_rows(&plan, table, validation)?;

    let mut loans = read_outcomes(&plan, table)?;
    let rows_skipped = table.summary().rows - loans.labelled.count();
    let Description { keys, group, weight_kind } = Description::new(&plan, table, &loans.labelled);
    if plan.features.iter().any(|feature| keys.contains(&feature.column)) {
        plan = Plan::without_keys(table.summary(), validation.map(Table::summary), options, &keys)?;
    }
    memory.add_description(table, group.is_some(), weight_kind)?;
    loans.describe(weight_kind, group)?;
    let group = group.map(|column| table.summary().columns[column].name.clone());
    let mut variables = read_variables(&plan, table)?;
    let Division { train, test } = division::divide(options, loans, group.as_deref(), validation, control)?;
    find_placeholders(&plan, &mut variables, &train.labelled, control)?;

    let estimator = Estimator::new(&plan, &variables, control);
    let (Fitted { mut model, solution, start }, timed) = match &options.time {
        Some(time) => {
            let watches = Watches::read(table, &train.labelled, time)?;
            let (fitted, timed) = time::fit(&estimator, time, &train, watches.into(), &derivation, &mut memory)?;
            (fitted, Some(timed))
        }
        None => (fit_and_review(&estimator, &train, None, &derivation, &mut memory)?.0, None),
    };
    derivation.add_to(&mut model, options);
    if let Some(test) = test {
        validation::validate(&mut model, &test, &train, &estimator, &start, timed.as_ref(), &mut memory)?;
    }
    model.origin = Origin {
        note: options.note.clone(),
        dataset: Some(options.dataset.clone()).filter(|id| !id.is_empty()),
        dataset_name: options.dataset_name.clone(),
        target: train.target.clone(),
        options: options.given(),
        group: group
            .zip(train.labelled.groups())
            .map(|(column, groups)| Group { column, groups: groups.count_in(&train.labelled) }),
        weight_kind: plan.weight.map(|_| weight_kind),
        fit: Some(describe_fit(*solution, &train.labelled, timed.as_ref(), rows_skipped)),
        ..model.origin
    };
    add_second_names(&mut model, options)?;
    Ok(model.seal())
}

/// The model of these loans, with its figures and its warnings, and what scoring them gave.
fn fit_and_review(
    estimator: &Estimator,
    loans: &Loans,
    ages: Option<&Ages>,
    derivation: &Derivation,
    memory: &mut Memory,
) -> Result<(Fitted, Scored)> {
    let learnt = estimator.learn_final(&loans.labelled)?;
    let (fitted, survey) =
        rayon::join(|| estimator.fit(&learnt, ages, memory), || Survey::new(&learnt, loans, estimator));
    let mut fitted = fitted?;
    let scored = review::review(&mut fitted.model, &fitted.solution, survey?, loans, &learnt, estimator, derivation)?;
    Ok((fitted, scored))
}

/// A column that the fit has left out needs no second name.
fn add_second_names(model: &mut Model, options: &FitOptions) -> Result<()> {
    let Some(fields) = &options.fields else { return Ok(()) };
    let scorer = Scorer::new(model)?;
    model.policy.fields = fields.clone();
    model.policy.fields.retain(|input, _| scorer.position(input, &mut String::new()).is_some());
    Scorer::new(model)?;
    Ok(())
}

/// Each row's outcome and weight.
fn read_outcomes(plan: &Plan, table: &Table) -> Result<Loans> {
    let labels = Classes::labels(table, plan.target)?;
    let classes = plan.classes(table.summary(), &labels.names_in_kept_rows())?;
    let rows = classes.rows(table, &labels);
    let column = table.summary().columns[plan.target].name.clone();
    let target = Target { column, positive: classes.positive, negative: classes.negative };
    let loans = Loans::of_rows(table.clone(), Some(target), rows, plan.weight)?;
    if !loans.labelled.counts.has_both() {
        fail!(
            InvalidTarget,
            "the rows with a weight above 0 have one class; a fit needs rows that defaulted and rows that did not"
        );
    }
    Ok(loans)
}

fn read_variables<'a>(plan: &Plan, table: &'a Table) -> Result<Vec<Variable<'a>>> {
    plan.features.iter().map(|feature| Variable::new(table, feature.column, feature.categorical)).collect()
}

/// The search never looks at outcomes, so the folds of the training rows share what it finds.
fn find_placeholders(plan: &Plan, variables: &mut [Variable], rows: &Rows, control: &Control) -> Result<()> {
    for (variable, feature) in variables.iter_mut().zip(&plan.features) {
        variable.placeholders.clone_from(&feature.special);
    }
    if !plan.seeks_placeholders() {
        return Ok(());
    }
    let search = PlaceholderSearch::new(rows);
    let per_thread = rows.variables_per_thread(variables.len());
    let each = variables.par_iter_mut().zip(&plan.features).with_min_len(per_thread);
    each.filter(|(_, feature)| !feature.has_own_special).try_for_each(|(variable, _)| {
        variable.placeholders = search.find(variable);
        control.check()
    })
}

fn describe_fit(solution: Solution, rows: &Rows, timed: Option<&TimeFit>, rows_skipped: u64) -> Fit {
    let total = timed.map_or(rows.total(), |timed| timed.total);
    Fit {
        solver: solution.solver,
        converged: solution.converged,
        iterations: solution.iterations,
        loss: solution.loss,
        log_likelihood: -total * (solution.loss - solution.penalty),
        loss_history: solution.history,
        l2: solution.l2,
        rows: rows.count(),
        rows_skipped,
        positives: rows.counts.bads,
    }
}
