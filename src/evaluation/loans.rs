//! The rows that a model is measured on, with their outcomes and weights.

use std::borrow::Cow;
use std::sync::Arc;

use super::Ranking;
use super::cohort::class_weights;
use super::paired::{placement, std_error_of_dependent_rows};
use super::ranking::auc_interval;
use super::term_structure::Timed;
use crate::base::{Control, Reservation, Result, fail, quoted};
use crate::derive::{self, Prepared, Recipe, Wanted};
use crate::features::time::{Watch, Watches};
use crate::features::{Classes, Groups, Key, Rows, SKIP, find_keys};
use crate::model::{Metrics, Model, Sampling, Target, TimeOptions, WeightKind};
use crate::scoring::Scored;
use crate::table::{ColumnType, Table};

/// The column of a dataset of logged outcomes that has the day of each decision.
pub const DECIDED_AT: &str = "decided_at";

pub struct Loans {
    pub table: Table,
    /// `None` if the table has no column of outcomes.
    pub target: Option<Target>,
    /// The rows with a known outcome, under their own weights. There may be none.
    pub labelled: Rows,
    /// Those without one, such as applicants who were declined.
    pub undecided: Option<Rows>,
    /// Present if the rows were sampled as the training rows were.
    pub sampling: Option<Sampling>,
    /// Under a model with `time`, the outcomes are those at its first horizon, and a young loan is partly undecided.
    pub timed: Option<Timed>,
}

/// The column of outcomes to look for.
#[derive(Clone)]
pub struct Outcome<'a> {
    pub column: &'a str,
    /// Where a side has no labels, the column's own labels must show which they are.
    pub classes: Classes,
}

impl<'a> From<&'a Target> for Outcome<'a> {
    fn from(target: &'a Target) -> Self {
        let classes = Classes { positive: target.positive.clone(), negative: target.negative.clone() };
        Self { column: &target.column, classes }
    }
}

impl<'a> Outcome<'a> {
    /// A model's own target, unless a request names another `column` or gives its own labels.
    pub fn asked(own: Option<&'a Target>, column: Option<&'a str>, labels: Classes) -> Option<Self> {
        let column = column.or(own.map(|target| &*target.column))?;
        let has_labels = !labels.positive.is_empty() || !labels.negative.is_empty();
        let classes = own.filter(|_| !has_labels).map_or(labels, |own| Self::from(own).classes);
        Some(Self { column, classes })
    }

    pub fn knows_both_classes(&self) -> bool {
        !self.classes.positive.is_empty() && !self.classes.negative.is_empty()
    }

    /// The target as this table spells it, and each row's outcome. `None` if the table lacks the column.
    pub fn read(&self, table: &Table) -> Result<Option<(Target, Rows)>> {
        let Some(column) = table.summary().finder()(self.column) else { return Ok(None) };
        let labels = Classes::labels(table, column)?;
        let names = labels.names_in_kept_rows();
        let about = &table.summary().columns[column];
        let classes = match self.knows_both_classes() {
            true => self.classes.in_other_spelling(about, &names),
            false => Classes::of_column(about, &names, &self.classes.positive, &self.classes.negative)?,
        };
        let rows = classes.rows(table, &labels);
        let column = about.name.clone();
        Ok(Some((Target { column, positive: classes.positive, negative: classes.negative }, rows)))
    }
}

/// A request's choice of rows from a dataset.
#[derive(Clone, Default)]
pub struct Choice<'a> {
    pub outcome: Option<Outcome<'a>>,
    /// In place of the fit's `where`.
    pub filter: Option<&'a str>,
    /// Whether the rows were sampled as the training rows were. By default their default rate decides.
    pub sampled: Option<bool>,
    /// Whether to weigh the rows by the model's column of weights. By default they are, if the table has it.
    pub weight: Option<bool>,
    /// The rows are outcomes of logged decisions, and so the population itself.
    pub are_logged: bool,
    /// For a model with `time`: the day on which the outcomes were taken.
    pub as_of: Option<&'a str>,
    /// One more column that will be read.
    pub also_reads: Option<&'a str>,
}

impl Choice<'_> {
    /// Gives the table the derived target and the row filter of `model`'s fit.
    pub fn prepare(
        &self,
        model: &Model,
        table: &Table,
        memory: &mut Reservation,
        control: &Control,
    ) -> Result<Prepared> {
        let target = self.outcome.as_ref().map(|outcome| outcome.column);
        let group = model.origin.group.as_ref().map(|group| &*group.column);
        let time = model.origin.time().unwrap_or_default();
        let columns = [target, model.origin.weight(), group, self.also_reads]
            .into_iter()
            .flatten()
            .chain(time.columns())
            .collect();
        let wanted = Wanted { columns, filter: self.filter };
        let held = memory.bytes();
        derive::prepare(table, Recipe::from(model), &wanted, |bytes| memory.grow_to(held + bytes), control)
    }

    /// The fit's `time`, for these rows. They may lack the months of their defaults, and logged ones start when they were decided.
    fn time(&self, fitted: TimeOptions, table: &Table) -> Result<TimeOptions> {
        let find = table.summary().finder();
        let has = |name: &String| find(name).is_some();
        let mut time = TimeOptions { as_of: self.as_of.map(String::from), ..fitted };
        time.defaulted_at.take_if(|name| !has(name));
        if self.are_logged && !time.start.iter().chain(&time.observed).any(has) {
            time.start = Some(DECIDED_AT.into());
        }
        match (&time.start, &time.as_of) {
            (Some(_), None) => {
                fail!(InvalidOptions, "the model has time, so give as_of: the day on which these outcomes were taken")
            }
            (None, Some(_)) => fail!(
                InvalidOptions,
                "as_of: the model's time.observed says how long each loan was watched; leave it out"
            ),
            _ => Ok(time),
        }
    }
}

impl Loans {
    /// `table` has been prepared.
    pub fn chosen(model: &Model, table: Table, choice: &Choice) -> Result<Self> {
        let origin = &model.origin;
        let find = table.summary().finder();
        let weight = origin.weight().filter(|_| choice.weight != Some(false) && !choice.are_logged);
        let weight_kind = origin.weight_kind.unwrap_or_default();
        if let Some(absent) = weight.filter(|name| weight_kind == WeightKind::Sample && find(name).is_none()) {
            fail!(
                InvalidColumn,
                "the model was fitted on a sample with the weights {}, which this dataset lacks. Add that column or, if these rows are the population itself, give \"weight\": false",
                quoted(absent)
            );
        }
        let mut loans = Self::new(table, choice.outcome.as_ref(), weight)?;
        let sampled = if choice.are_logged { Some(false) } else { choice.sampled };
        loans.sampling = sampling(origin.sampling, &loans.labelled, sampled)?;
        let is_ungrouped = origin.options.get("group").is_some_and(|group| *group == false);
        loans.describe_like(weight_kind, origin.group.as_ref().map(|group| &*group.column), is_ungrouped)?;
        match origin.time() {
            Some(fitted) if loans.has_outcomes() => loans.under_time(&choice.time(fitted, &loans.table)?, model),
            None if choice.as_of.is_some() => {
                fail!(InvalidOptions, "as_of is for a model that was fitted with time; leave it out")
            }
            _ => Ok(loans),
        }
    }

    /// These loans, whose outcomes are those so far, at the first horizon of `model`.
    pub fn under_time(&self, options: &TimeOptions, model: &Model) -> Result<Self> {
        let mut watches = Watches::read(&self.table, &self.labelled, options)?;
        // Without its month, a default of a loan that is older than any in training could have come at any time.
        if let Some(timing) = model.predictor.timing.as_ref().filter(|_| !watches.has_months) {
            for watch in watches.of_rows.iter_mut().flatten().filter(|watch| watch.months() > timing.last_month()) {
                *watch = Watch::GoodFor(0);
            }
        }
        Ok(self.timed(Arc::new(watches), model))
    }

    pub fn timed(&self, watches: Arc<Watches>, model: &Model) -> Self {
        let Some(timing) = model.predictor.timing.clone() else { return self.with_rows(self.labelled.clone()) };
        let at_horizon = watches.at(&self.labelled, timing.horizons[0], &timing);
        let counted = at_horizon.counted();
        let unknown = at_horizon.unknown();
        let undecided = match &self.undecided {
            Some(undecided) => unknown.joined(undecided),
            None => unknown,
        };
        // Without months, the known bads are the young loans and the known goods the old ones.
        let known = watches.has_months.then(|| at_horizon.known()).filter(|known| known.counts.has_both());
        let timed =
            Timed { so_far: self.labelled.clone(), known, watches, timing, grades: model.policy.grades.clone() };
        Self {
            undecided: Some(undecided).filter(|rows| rows.count() > 0),
            timed: Some(timed),
            ..self.with_rows(counted)
        }
    }

    pub fn with_rows(&self, labelled: Rows) -> Self {
        Self {
            table: self.table.clone(),
            target: self.target.clone(),
            labelled,
            undecided: self.undecided.clone(),
            sampling: self.sampling,
            timed: None,
        }
    }

    /// The rows with an outcome, as the table has them.
    pub fn so_far(&self) -> &Rows {
        self.timed.as_ref().map_or(&self.labelled, |timed| &timed.so_far)
    }

    /// Under a model with `time`, the rows as they count at the horizon where its effects were fitted.
    pub fn at_last_horizon(&self) -> Option<Rows> {
        let Timed { so_far, watches, timing, .. } = self.timed.as_ref()?;
        Some(watches.at(so_far, timing.last_horizon(), timing).counted())
    }

    /// The rows that ranking is measured on, where they are not the labelled ones.
    pub fn known(&self) -> Option<&Rows> {
        self.timed.as_ref()?.known.as_ref()
    }

    /// For another dataset than the training one. If it lacks the fit's `group`, its own keys are looked for.
    pub fn describe_like(&mut self, weight_kind: WeightKind, group: Option<&str>, is_ungrouped: bool) -> Result<()> {
        let found = || Key::of_group(&find_keys(&self.table, &self.labelled));
        let column = if is_ungrouped { None } else { group.and_then(self.table.summary().finder()).or_else(found) };
        self.describe(weight_kind, column)
    }

    /// Says what the weights mean, and which column has the groups.
    pub fn describe(&mut self, weight_kind: WeightKind, group: Option<usize>) -> Result<()> {
        let groups = group.map(|column| Groups::read(&self.table, column, &self.labelled)).transpose()?;
        self.labelled.describe(weight_kind, groups.filter(|groups| groups.count > 1).map(Arc::new));
        Ok(())
    }

    /// There are rows of both classes. `scored` has their scores, unless they are independent and untimed.
    pub fn metrics(&self, ranking: &Ranking, scored: &Scored) -> Metrics {
        let term_structure = || self.timed.as_ref().map(|timed| timed.term_structure(&scored.log_odds));
        let (metrics, time) = rayon::join(|| self.metrics_at_one_horizon(ranking, scored), term_structure);
        Metrics { time, ..metrics }
    }

    fn metrics_at_one_horizon(&self, ranking: &Ranking, scored: &Scored) -> Metrics {
        let mut metrics = ranking.metrics(self.population_rate(), scored.rows_unseen);
        let of_known = self.known().map(|known| Ranking::new(&scored.log_odds, known));
        if let Some(ranking) = &of_known {
            let Metrics { auc, auc_std_error, auc_interval, gini, ks, roc, .. } = ranking.metrics(None, 0);
            metrics = Metrics { auc, auc_std_error, auc_interval, gini, ks, roc, ..metrics };
        }
        let ranked = self.known().unwrap_or(&self.labelled);
        if !ranked.are_independent() {
            let ranking = &of_known.as_ref().unwrap_or(ranking).thinned();
            let placement_of =
                |block: usize, row: usize| placement(ranking, scored.log_odds[block][row], ranked.outcomes[block][row]);
            let std_error = std_error_of_dependent_rows(ranked, metrics.auc, placement_of);
            metrics.auc_std_error = Some(std_error);
            metrics.auc_interval = Some(auc_interval(metrics.auc, std_error, ranked.null_distribution()));
        }
        if !self.labelled.are_independent() || self.sampling.is_some() {
            metrics.independent_loans = Some(self.population().independent_loans());
        }
        metrics
    }

    /// The rows are weighted if the table has the column `weight`.
    pub fn new(table: Table, outcome: Option<&Outcome>, weight: Option<&str>) -> Result<Self> {
        let weight = weight.and_then(table.summary().finder());
        if let Some(about) = weight.map(|column| &table.summary().columns[column])
            && about.kind != ColumnType::Number
        {
            fail!(InvalidColumn, "weight {} is not a column of numbers", quoted(&about.name));
        }
        let read = outcome.map(|outcome| outcome.read(&table)).transpose()?.flatten();
        let (target, labelled) = read.unzip();
        let labelled = labelled.unwrap_or_else(|| Rows::of_table(&table, |block| vec![SKIP; table.block_rows(block)]));
        Self::of_rows(table, target, labelled, weight)
    }

    /// `labelled` have no weights yet.
    pub fn of_rows(table: Table, target: Option<Target>, labelled: Rows, weight: Option<usize>) -> Result<Self> {
        let undecided = labelled.others(&table, weight);
        let labelled = match weight {
            Some(column) => labelled.weighted(&table, column)?,
            None => labelled,
        };
        Ok(Self { table, target, labelled, undecided, sampling: None, timed: None })
    }

    /// The most that measuring some loans holds for each row.
    pub fn bytes_per_row(model: &Model) -> u64 {
        let for_groups = if model.origin.group.is_some() { Groups::BYTES_PER_ROW } else { 0 };
        let for_time = if model.predictor.timing.is_some() { Watches::BYTES_PER_ROW } else { 0 };
        for_groups + for_time + if model.origin.weight().is_some() || model.origin.sampling.is_some() { 72 } else { 22 }
    }

    pub fn has_outcomes(&self) -> bool {
        self.labelled.count() > 0
    }

    /// The default rate to weigh the classes to, for rows that were sampled.
    pub fn population_rate(&self) -> Option<f64> {
        Some(self.sampling?.weighted_rate(self.labelled.totals.rate()))
    }

    /// The rows with an outcome, as they stand for the population.
    pub fn population(&self) -> Cow<'_, Rows> {
        match self.sampling {
            Some(_) => Cow::Owned(self.labelled.reweighted(class_weights(self.sampling))),
            None => Cow::Borrowed(&self.labelled),
        }
    }

    /// The population, and the rows without an outcome under their own weights.
    pub fn applicants(&self) -> Cow<'_, Rows> {
        let population = self.population();
        match &self.undecided {
            Some(undecided) => Cow::Owned(population.joined(undecided)),
            None => population,
        }
    }
}

/// The model's sampling, if these rows were sampled as its training rows were. `given` is the caller's word on that.
fn sampling(of_model: Option<Sampling>, labelled: &Rows, given: Option<bool>) -> Result<Option<Sampling>> {
    match of_model {
        Some(sampling) if labelled.count() > 0 => {
            Ok(sampling.applies_to(labelled.totals.rate(), given).then_some(sampling))
        }
        _ if given != Some(true) => Ok(None),
        None => fail!(InvalidOptions, "sampled: the model has no population_rate to weigh the rows to; leave it out"),
        Some(_) => fail!(
            InvalidOptions,
            "sampled: rows are weighted by their outcome, and this dataset has none; leave it out"
        ),
    }
}
