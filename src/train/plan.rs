//! Which columns a fit will use and how, decided from the dataset's summary alone so that mistakes are refused at once.

use std::borrow::Cow;

use foldhash::HashSet;

use super::columns::Columns;
use super::feature_options::Features;
use super::options::{FitOptions, Grouping, Labels, Placeholders};
use super::warnings::is_loan_age;
use super::{checks, curves, division, feature_options};
use crate::base::{Code, Error, Result, fail, listed, quoted};
use crate::cell::{fold, number, trim};
use crate::derive::{outcome_columns, raw_columns};
use crate::features::time::Watches;
use crate::features::{ByClass, Classes, Request, Rows, Totals};
use crate::model::{DropReason, Dropped, Sampling};
use crate::solver::curves::Pairs;
use crate::table::{Column, ColumnType, Summary};

const MOST_LEVELS: u64 = 1000;

/// Columns are given by their positions.
pub struct Plan<'a> {
    pub options: &'a FitOptions,
    pub target: usize,
    pub weight: Option<usize>,
    /// The column that `group` names.
    pub group: Option<usize>,
    /// The column by which later rows are kept for validation.
    pub cut: Option<usize>,
    pub features: Vec<Chosen>,
    pub dropped: Vec<Dropped>,
    /// For curves. Features are given by their positions in `features`.
    pub pairs: Pairs,
}

/// A column that is a feature.
#[derive(Default)]
pub struct Chosen {
    pub column: usize,
    pub categorical: bool,
    pub request: Request,
    /// 1 or −1 bounds its coefficient at zero, or gives its curve a trend.
    pub sign: f64,
    pub reason_code: Option<String>,
    /// The options list its special values, so no placeholders are sought.
    pub has_own_special: bool,
    /// Those of a curve, in rising order.
    pub special: Vec<f64>,
    /// It stays in a scorecard however weak it is.
    pub is_kept: bool,
}

impl Chosen {
    /// The special values that the options list.
    pub fn special_numbers(&self) -> Vec<f64> {
        let texts = self.request.binning.iter().flat_map(|binning| &binning.special);
        texts.filter_map(|text| number::plain(trim(text))).chain(self.special.iter().copied()).collect()
    }
}

impl<'a> Plan<'a> {
    /// `validation` is the validation dataset's summary.
    pub fn new(summary: &Summary, validation: Option<&Summary>, options: &'a FitOptions) -> Result<Self> {
        Self::without_keys(summary, validation, options, &[])
    }

    /// `keys` are columns that the rows have shown to be keys, which are no features by default.
    pub fn without_keys(
        summary: &Summary,
        validation: Option<&Summary>,
        options: &'a FitOptions,
        keys: &[usize],
    ) -> Result<Self> {
        checks::check(options)?;
        let columns = Columns::new(summary);
        let target = columns.named("target", &options.target)?;
        let weight = find_weight(options, &columns, target)?;
        let group = match &options.group {
            Some(Grouping::Column(name)) => Some(columns.named("group", name)?),
            _ => None,
        };
        if group.is_some_and(|group| group == target || Some(group) == weight) {
            fail!(InvalidColumn, "group must be a column other than the target and the weight");
        }
        if let Some(time) = &options.time {
            Watches::check(summary, time)?;
        }
        let cut = find_cut(options, &columns)?;
        let mut plan = Self {
            options,
            target,
            weight,
            group,
            cut,
            features: Vec::new(),
            dropped: Vec::new(),
            pairs: Pairs::UpTo(0),
        };
        // Under a filter, it is not yet known which labels remain.
        if let (Some(labels), None) = (&summary.columns[target].values, &options.filter) {
            plan.classes(summary, labels)?;
        }
        plan.choose_features(&columns, keys)?;
        let mut features = Features::new(&columns, &mut plan.features);
        feature_options::apply(options, &mut features)?;
        if let Some(curves) = &options.curves {
            plan.pairs = curves::options::apply(curves, &mut features)?;
        }
        plan.check_trends(summary)?;
        if let Some(most) = options.max_features.filter(|most| *most < plan.required_features().len()) {
            fail!(InvalidOptions, "max_features: keep and pairs name more than {most} features; raise it");
        }
        if options.validation.as_ref().is_some_and(|validation| validation.dataset.is_some()) {
            plan.check_validation_dataset(summary, validation)?;
        }
        Ok(plan)
    }

    /// Which of the target's `labels` mean default.
    pub fn classes(&self, summary: &Summary, labels: &[String]) -> Result<Classes> {
        let positive = self.options.positive.as_ref().map(Labels::texts).unwrap_or_default();
        let negative = self.options.negative.as_ref().map(Labels::texts).unwrap_or_default();
        Classes::of_column(&summary.columns[self.target], labels, &positive, &negative)
    }

    /// The features that the options ask to keep, or pair. They are given by their positions in `features`.
    pub fn required_features(&self) -> Vec<usize> {
        let pairs = if let Pairs::Listed(pairs) = &self.pairs { &pairs[..] } else { &[] };
        let is_paired = |at: usize| pairs.iter().any(|pair| pair.first == at || pair.second == at);
        (0..self.features.len()).filter(|at| self.features[*at].is_kept || is_paired(*at)).collect()
    }

    pub fn seeks_placeholders(&self) -> bool {
        self.options.placeholders.unwrap_or_default() == Placeholders::Separate
    }

    /// Under `population_rate`, how training rows with these totals relate to the population.
    pub fn sampling(&self, training: Totals) -> Option<Sampling> {
        Some(Sampling { population_rate: self.options.population_rate?, training_rate: training.rate() })
    }

    /// What a training row of each class stands for in the population. Without `population_rate`, itself.
    pub fn class_weights(&self, training: Totals) -> ByClass<f64> {
        match self.sampling(training) {
            Some(sampling) => ByClass { goods: sampling.good_weight(), bads: sampling.bad_weight() },
            None => ByClass { goods: 1.0, bads: 1.0 },
        }
    }

    /// The training rows, weighted to stand for the population.
    pub fn population<'r>(&self, rows: &'r Rows) -> Cow<'r, Rows> {
        match self.options.population_rate {
            Some(_) => Cow::Owned(rows.reweighted(self.class_weights(rows.totals))),
            None => Cow::Borrowed(rows),
        }
    }

    fn choose_features(&mut self, columns: &Columns, keys: &[usize]) -> Result<()> {
        let summary = columns.summary;
        let named: Vec<_> = columns.all_named("features", &self.options.features)?;
        let mut unavailable: HashSet<_> = columns.all_named("exclude", &self.options.exclude)?;
        let categorical: HashSet<_> = columns.all_named("categorical", &self.options.categorical)?;
        unavailable.insert(self.target);
        if let Some(weight) = self.weight {
            unavailable.insert(weight);
        }
        let outcome_names = outcome_columns(&self.options.target, &self.options.derived());
        let show_outcome: HashSet<_> = columns.all_named("derive", &Some(outcome_names))?;
        for at in &named {
            if !unavailable.insert(*at) {
                fail!(
                    InvalidOptions,
                    "features: {} is the target, the weight, excluded or there twice; take it out",
                    quoted(&summary.columns[*at].name)
                );
            }
        }
        if let Some(at) = named.iter().find(|at| show_outcome.contains(at)) {
            fail!(
                InvalidOptions,
                "features: {} would give the outcome away, since the target comes from the same column; take it out",
                quoted(&summary.columns[*at].name)
            );
        }
        let tell_time = self.time_columns(columns)?;
        if let Some(at) = named.iter().find(|at| tell_time.contains(at)) {
            let name = quoted(&summary.columns[*at].name);
            fail!(
                InvalidOptions,
                "features: {name} says how long a loan was watched or when it defaulted, which no applicant knows; take it out"
            );
        }
        let by_default = named.is_empty();
        let candidates = if by_default {
            (0..summary.columns.len()).filter(|at| !unavailable.contains(at)).collect()
        } else {
            named
        };

        for at in candidates {
            let column = &summary.columns[at];
            let as_levels = categorical.contains(&at);
            let is_cut = self.cut == Some(at);
            let reason = if show_outcome.contains(&at) {
                Some(DropReason::TargetInput)
            } else if tell_time.contains(&at) {
                Some(DropReason::Time)
            } else if by_default && is_cut && column.kind != ColumnType::Date {
                Some(DropReason::Validation)
            } else if column.missing == summary.rows {
                Some(DropReason::Empty)
            } else if by_default && !as_levels && (keys.contains(&at) || self.group == Some(at)) {
                Some(DropReason::Identifier)
            } else if by_default && !as_levels {
                reason_to_leave_out(column)
            } else {
                None
            };
            if let Some(reason) = reason {
                self.dropped.push(Dropped { name: column.name.clone(), reason });
                continue;
            }
            require_usable(column, as_levels)?;
            let categorical = as_levels || column.kind != ColumnType::Number;
            self.features.push(Chosen { column: at, categorical, ..Chosen::default() });
        }
        if self.features.is_empty() {
            return Err(no_features(&self.dropped));
        }
        Ok(())
    }

    /// Under `time`: its own columns, those that share a source with the month of default, and a loan's age.
    fn time_columns(&self, columns: &Columns) -> Result<HashSet<usize>> {
        let Some(time) = &self.options.time else { return Ok(HashSet::default()) };
        let derived = self.options.derived();
        let mut names: Vec<_> = time.columns().map(String::from).collect();
        names.extend(time.defaulted_at.iter().flat_map(|name| outcome_columns(name, &derived)));
        for column in &columns.summary.columns {
            let is_age = |name: &String| {
                is_loan_age(name) || time.observed.as_ref().is_some_and(|observed| fold(observed) == fold(name))
            };
            if is_age(&column.name) || raw_columns(&column.name, &derived).iter().any(is_age) {
                names.push(column.name.clone());
            }
        }
        columns.all_named("time", &Some(names))
    }

    /// A trend is a promise about a raw field, which no other feature may then read.
    fn check_trends(&self, summary: &Summary) -> Result<()> {
        let derived = self.options.derived();
        let name = |feature: &Chosen| &summary.columns[feature.column].name;
        let has_trend = |feature: &&Chosen| match &feature.request.binning {
            Some(binning) => binning.trend.is_some(),
            None => self.options.curves.is_some() && feature.sign != 0.0,
        };
        for bounded in self.features.iter().filter(has_trend) {
            let reads_it = |other: &&Chosen| {
                other.column != bounded.column
                    && raw_columns(name(other), &derived).iter().any(|raw| fold(raw) == fold(name(bounded)))
            };
            if let Some(other) = self.features.iter().find(reads_it) {
                let [raw, other] = [name(bounded), name(other)].map(|name| quoted(name));
                fail!(
                    InvalidOptions,
                    "trend: the derived feature {other} reads {raw}, and could undo its trend; leave out the trend or one of the two"
                );
            }
        }
        Ok(())
    }

    fn check_validation_dataset(&self, summary: &Summary, validation: Option<&Summary>) -> Result<()> {
        let Some(find) = validation.map(Summary::finder) else {
            fail!(InvalidOptions, "validation.dataset: its table was not given")
        };
        let derived = self.options.derived();
        let mut absent = Vec::new();
        for feature in &self.features {
            absent.extend(raw_columns(&summary.columns[feature.column].name, &derived));
        }
        if find(&self.options.target).is_none() {
            absent.extend(raw_columns(&summary.columns[self.target].name, &derived));
        }
        let mut seen = HashSet::default();
        absent.retain(|name| find(name).is_none() && seen.insert(name.clone()));
        if !absent.is_empty() {
            fail!(
                InvalidColumn,
                "validation.dataset has no column {}; add it there, or exclude it from the fit",
                listed(absent)
            );
        }
        Ok(())
    }
}

fn find_weight(options: &FitOptions, columns: &Columns, target: usize) -> Result<Option<usize>> {
    let Some(name) = &options.weight else { return Ok(None) };
    let weight = columns.named("weight", name)?;
    if weight == target || columns.summary.columns[weight].kind != ColumnType::Number {
        fail!(InvalidColumn, "weight must be a column of numbers other than the target");
    }
    Ok(Some(weight))
}

fn find_cut(options: &FitOptions, columns: &Columns) -> Result<Option<usize>> {
    let Some(given) = &options.validation else { return Ok(None) };
    let (Some(name), Some(from)) = (&given.column, &given.from) else { return Ok(None) };
    let column = columns.named("validation.column", name)?;
    division::threshold(&columns.summary.columns[column], &from.text())?;
    Ok(Some(column))
}

/// Why a column is left out unless it is asked for.
fn reason_to_leave_out(column: &Column) -> Option<DropReason> {
    let has_one_value = column.missing == 0 && column.values.as_ref().is_some_and(|values| values.len() == 1);
    match column.kind {
        _ if column.identifier => Some(DropReason::Identifier),
        ColumnType::Date => Some(DropReason::Date),
        ColumnType::Text if column.distinct > Some(MOST_LEVELS) => Some(DropReason::TooManyLevels),
        _ if has_one_value => Some(DropReason::Constant),
        _ => None,
    }
}

fn require_usable(column: &Column, as_levels: bool) -> Result<()> {
    let name = quoted(&column.name);
    if column.kind == ColumnType::Date {
        fail!(
            InvalidColumn,
            "column {name} holds dates, which cannot be a feature; derive a number from it with days_between, or upload with text= to use them as levels or with number= as numbers"
        );
    }
    if column.kind == ColumnType::Mixed && !as_levels {
        let found = match &column.misfit {
            Some(misfit) => format!("{} on line {}", quoted(&misfit.value), misfit.line),
            None => "words".into(),
        };
        fail!(
            InvalidColumn,
            "column {name} is mostly numbers but has {found}; correct it, upload with missing= for that value, or list the column in categorical or exclude"
        );
    }
    Ok(())
}

pub fn no_features(dropped: &[Dropped]) -> Error {
    let reasons: Vec<_> =
        dropped.iter().take(20).map(|each| format!("{} ({})", quoted(&each.name), each.reason)).collect();
    let left_out = if reasons.is_empty() { String::new() } else { format!("; left out were {}", reasons.join(", ")) };
    Error::new(
        Code::InvalidColumn,
        format!("no column is left to use as a feature{left_out}; name the columns to use in features"),
    )
}
