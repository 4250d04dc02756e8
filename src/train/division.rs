//! Sets rows aside for validation, and finds the same rows again for a revision.

use rayon::prelude::*;

use super::options::{FitOptions, Validation};
use super::split::{Folds, Split};
use crate::base::{Code, Control, Error, Random, Reservation, Result, fail, quoted};
use crate::cell::{date, number, trim};
use crate::evaluation::{Choice, Loans, Outcome};
use crate::features::{ByClass, Rows, SKIP};
use crate::model::{Metrics, Model, Sampling};
use crate::table::{Column, ColumnType, DateForm, Table};

/// The rows to train on, and how the model will be tested.
pub struct Division {
    pub train: Loans,
    pub test: Option<Test>,
}

pub enum Test {
    /// Rows that training does not see, in its own table or another.
    Loans(Box<Loans>),
    /// Cross-validation on the training rows.
    Folds { count: usize, seed: u64 },
}

/// `group` is the column of the loans' groups, and `validation_table` is that of `validation.dataset`.
pub fn divide(
    options: &FitOptions,
    loans: Loans,
    group: Option<&str>,
    validation_table: Option<&Table>,
    control: &Control,
) -> Result<Division> {
    let (mut train, mut test) = match (&options.validation, validation_table) {
        (None, _) => (loans, None),
        (Some(Validation { folds: Some(count), seed, .. }), _) => {
            (loans, Some(Test::Folds { count: *count as usize, seed: seed.unwrap_or(0) }))
        }
        (Some(Validation { dataset: Some(_), .. }), Some(table)) => {
            let mut test = Loans::new(
                table.clone(),
                loans.target.as_ref().map(Outcome::from).as_ref(),
                options.weight.as_deref(),
            )?;
            test.describe_like(loans.labelled.weight_kind(), group, options.is_ungrouped())?;
            (loans, Some(Test::Loans(Box::new(test))))
        }
        (Some(validation), _) => {
            let (train, test) = split(validation, loans, control)?;
            (train, Some(Test::Loans(Box::new(test))))
        }
    };
    let training_rate = train.labelled.totals.rate();
    train.sampling = options.population_rate.map(|population_rate| Sampling { population_rate, training_rate });
    if let (Some(Test::Loans(test)), Some(validation)) = (&mut test, &options.validation) {
        require_both_classes(&train.labelled, "training")?;
        require_both_classes(&test.labelled, "validation")?;
        // Test rows get the training rows' class weights and not their own, so that a rise in defaults shows.
        let given = if validation.dataset.is_some() { validation.sampled } else { Some(true) };
        test.sampling = train.sampling.filter(|sampling| sampling.applies_to(test.labelled.totals.rate(), given));
    }
    Ok(Division { train, test })
}

/// The loans to train on, and those to test on.
fn split(validation: &Validation, loans: Loans, control: &Control) -> Result<(Loans, Loans)> {
    let Loans { table, target, labelled, undecided, .. } = loans;
    let cut = validation.column.as_deref().and_then(table.summary().finder()).zip(validation.from.as_ref());
    let (labelled, undecided) = if let Some((column, from)) = cut {
        let from = threshold(&table.summary().columns[column], &from.text())?;
        let is_late = late_rows(&table, column, from, &labelled)?;
        let by_time = |rows: &Rows| Split::by(rows, |block, row| is_late[block][row]);
        (by_time(&labelled), undecided.as_ref().map(by_time))
    } else {
        let share = validation.holdout.unwrap_or_default();
        let folds = Folds::new(&labelled, vec![1.0 - share, share], validation.seed.unwrap_or(0), control)?;
        let is_drawn = |block: usize, row: usize| Random::new(((block as u64) << 32) + row as u64).unit() < share;
        (folds.last().expect("there are two folds"), undecided.map(|rows| Split::by(&rows, is_drawn)))
    };
    let (undecided_train, undecided_test) = undecided.map(|split| (split.train, split.test)).unzip();
    let side = |labelled, undecided| Loans {
        table: table.clone(),
        target: target.clone(),
        labelled,
        undecided,
        sampling: None,
        timed: None,
    };
    Ok((side(labelled.train, undecided_train), side(labelled.test, undecided_test)))
}

fn require_both_classes(rows: &Rows, name: &str) -> Result<()> {
    if !rows.counts.has_both() {
        let ByClass { goods, bads } = rows.counts;
        fail!(
            InvalidOptions,
            "validation leaves {goods} good and {bads} bad {name} rows; choose another split, since both classes are needed"
        );
    }
    Ok(())
}

/// `validation.from` as the column stores it.
pub fn threshold(column: &Column, from: &str) -> Result<f64> {
    let name = quoted(&column.name);
    if let Some(misfit) = &column.misfit {
        fail!(
            InvalidColumn,
            "validation.column {name} has {} on line {}, which cannot be put in order; write dates as 2024-01-31",
            quoted(&misfit.value),
            misfit.line
        );
    }
    let must_be =
        |what: &str| Error::new(Code::InvalidOptions, format!("validation.from must be {what}, as column {name} is"));
    let as_number = number::plain(trim(from));
    match column.kind {
        ColumnType::Number => as_number.ok_or_else(|| must_be("a number")),
        ColumnType::Date => {
            let forms = [DateForm::Yyyymmdd, DateForm::Yyyymm].into_iter().chain(column.date_form);
            let compact = forms.filter_map(|form| form.day(as_number?)).map(f64::from).next();
            let spelt = date::read_in(trim(from), column.first_year.unwrap_or_default())
                .filter(|(_, order)| *order != date::Order::Either)
                .map(|(day, _)| f64::from(day));
            compact.or(spelt).ok_or_else(|| must_be("a date such as 2024-01-31"))
        }
        _ => fail!(InvalidColumn, "validation.column {name} is text; choose a column of dates or numbers"),
    }
}

/// By block and row: whether it is at or after the cut.
fn late_rows(table: &Table, column: usize, from: f64, rows: &Rows) -> Result<Vec<Vec<bool>>> {
    let about = &table.summary().columns[column];
    let ordered = |value: f64| about.day(value).map_or(value, f64::from);
    let block = |block: usize| {
        let mut values = Vec::new();
        table.numbers(block, column).decode(&mut values);
        if values.iter().zip(&rows.outcomes[block]).any(|(value, outcome)| value.is_nan() && *outcome != SKIP) {
            fail!(
                InvalidColumn,
                "validation.column {} has missing values, whose rows are neither early nor late; fill or remove them",
                quoted(&about.name)
            );
        }
        Ok(values.into_iter().map(|value| ordered(value) >= from).collect())
    };
    (0..table.blocks()).into_par_iter().map(block).collect()
}

/// The rows that a model was fitted on, and those that it was validated on if they were set aside.
pub struct FittedLoans {
    pub training: Loans,
    pub validation: Option<Loans>,
}

/// Divides the tables of a model's fit as the fit did. `None` if that does not give the rows that the model counted.
pub fn loans_of_fit(
    model: &Model,
    table: &Table,
    validation_table: Option<&Table>,
    memory: &mut Reservation,
    control: &Control,
) -> Result<Option<FittedLoans>> {
    let origin = &model.origin;
    let given = |name: &str| origin.options.get(name).cloned().unwrap_or_default();
    let (Some(target), Ok(validation)) =
        (&origin.target, serde_json::from_value::<Option<Validation>>(given("validation")))
    else {
        return Ok(None);
    };
    let options = FitOptions {
        validation,
        group: serde_json::from_value(given("group")).unwrap_or_default(),
        weight: origin.weight().map(String::from),
        population_rate: given("population_rate").as_f64(),
        ..FitOptions::default()
    };
    let choice = Choice {
        outcome: Some(target.into()),
        filter: origin.filter.as_deref(),
        also_reads: options.validation.as_ref().and_then(|validation| validation.column.as_deref()),
        ..Choice::default()
    };
    let prepared = choice.prepare(model, table, memory, control)?.table;
    let group = origin.group.as_ref().map(|group| &*group.column);
    let mut loans = Loans::new(prepared, choice.outcome.as_ref(), origin.weight())?;
    loans.describe(origin.weight_kind.unwrap_or_default(), group.and_then(loans.table.summary().finder()))?;
    let choice = Choice { filter: options.validation_filter(), ..choice };
    let validation_table = validation_table.map(|table| choice.prepare(model, table, memory, control)).transpose()?;

    let Division { mut train, test } =
        divide(&options, loans, group, validation_table.as_ref().map(|prepared| &prepared.table), control)?;
    let mut validation = if let Some(Test::Loans(loans)) = test { Some(*loans) } else { None };
    if let Some(time) = origin.time() {
        for loans in [&mut train].into_iter().chain(&mut validation) {
            *loans = loans.under_time(&time, model)?;
        }
    }
    let were_counted = |loans: &Loans, metrics: Option<&Metrics>| {
        let counts = loans.labelled.counts;
        metrics.is_some_and(|metrics| metrics.rows == counts.sum() && metrics.positives == counts.bads)
    };
    let are_the_same = were_counted(&train, model.measurements.training())
        && validation.as_ref().is_none_or(|loans| were_counted(loans, model.measurements.validation()));
    Ok(are_the_same.then_some(FittedLoans { training: train, validation }))
}
