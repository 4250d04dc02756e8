//! Options and a table become a model.

mod assemble;
mod baseline;
mod checks;
mod columns;
mod correlation;
mod curves;
mod derivation;
mod estimator;
mod feature_options;
mod figures;
mod memory;
mod options;
mod plan;
mod precheck;
mod review;
mod ridge;
mod scorecard;
mod split;
mod validation;
mod warnings;

pub use options::{FitOptions, Validation};
pub use precheck::check;

use rayon::prelude::*;

use crate::base::{Budget, Control, Result, fail};
use crate::features::{Classes, PlaceholderSearch, Rows, Variable};
use crate::model::{Fit, FitMetrics, Model};
use crate::solver::Solution;
use crate::table::Table;
use derivation::Derivation;
use estimator::{Estimator, Fitted};
use memory::Memory;
use plan::Plan;
use review::Survey;
use validation::Division;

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
    let plan = Plan::new(table.summary(), validation.map(Table::summary), options)?;
    memory.add_rows(&plan, table, validation)?;

    let Labelled { classes, rows } = read_outcomes(&plan, table)?;
    let rows_skipped = table.summary().rows - rows.count();
    let mut variables = read_variables(&plan, table)?;
    let Division { train, test } = validation::divide(&plan, &variables, validation, &classes, rows, control)?;
    find_placeholders(&plan, &mut variables, &train, control)?;

    let estimator = Estimator::new(&plan, &variables, control);
    let learnt = estimator.learn_final(&train)?;
    let (fitted, survey) = rayon::join(|| estimator.fit(&learnt, &mut memory), || Survey::new(&learnt, &estimator));
    let Fitted { mut model, solution, start } = fitted?;

    let training = review::review(&mut model, survey?, &learnt, &estimator, &derivation)?;
    derivation.add_to(&mut model, options);
    let sampled = test.as_ref().and_then(|test| test.is_sampled(&plan, &train));
    let validation = match test {
        Some(test) => Some(test.measure(&model, &estimator, &train, &start, &mut memory)?),
        None => None,
    };
    let model = Model {
        dataset: Some(options.dataset.clone()).filter(|id| !id.is_empty()),
        dataset_name: options.dataset_name.clone(),
        target: Some(table.summary().columns[plan.target].name.clone()),
        positive: classes.positive,
        negative: classes.negative,
        options: options.given(),
        metrics: Some(FitMetrics { training, validation, sampled }),
        fit: Some(describe_fit(*solution, &train, rows_skipped)),
        ..model
    };
    Ok(model.seal())
}

struct Labelled {
    classes: Classes,
    rows: Rows,
}

/// Each row's outcome and weight.
fn read_outcomes(plan: &Plan, table: &Table) -> Result<Labelled> {
    let labels = Classes::labels(table, plan.target)?;
    let classes = plan.classes(table.summary(), &labels.names_in_kept_rows())?;
    let mut rows = classes.rows(table, &labels);
    if let Some(weight) = plan.weight {
        rows = rows.weighted(table, weight)?;
    }
    if !rows.counts.has_both() {
        fail!(
            InvalidTarget,
            "the rows with a weight above 0 have one class; a fit needs rows that defaulted and rows that did not"
        );
    }
    Ok(Labelled { classes, rows })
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

fn describe_fit(solution: Solution, rows: &Rows, rows_skipped: u64) -> Fit {
    Fit {
        solver: solution.solver,
        converged: solution.converged,
        iterations: solution.iterations,
        loss: solution.loss,
        log_likelihood: -rows.total() * (solution.loss - solution.penalty),
        loss_history: solution.history,
        l2: solution.l2,
        rows: rows.count(),
        rows_skipped,
        positives: rows.counts.bads,
    }
}
