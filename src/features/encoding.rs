//! What training rows teach about each variable: its fill and scale, its levels, or its bins.

use std::borrow::Cow;

use rayon::prelude::*;

use super::binning::{self, Binned, Binning};
use super::{Categories, Rows, Sample, Totals, Variable};
use crate::base::simd::{self, vectorised};
use crate::base::{Control, Result, fail, listed, quoted};
use crate::cell::{fold, number, trim};
use crate::model::DropReason;
use crate::table::Moments;

/// A number is centred on the median of this many rows.
const CENTRE_ROWS: usize = 63;

/// The caller's wishes for one variable.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub reference: Option<String>,
    pub binning: Option<Binning>,
}

pub enum Encoding {
    /// Left out, for this reason.
    Unused(DropReason),
    Number(NumberEncoding),
    Category {
        /// By code.
        totals: Vec<Totals>,
        /// The code of the level that has no term.
        reference: usize,
    },
    Binned(Box<Binned>),
}

impl Encoding {
    pub fn is_used(&self) -> bool {
        !matches!(self, Self::Unused(_))
    }

    /// The goods and bads by code, of the `rows` that the encoding was learnt from.
    pub fn level_totals(&self, categories: &Categories, rows: &Rows) -> Cow<'_, [Totals]> {
        match self {
            Self::Category { totals, .. } => Cow::Borrowed(totals),
            Self::Binned(binned) => Cow::Borrowed(binned.level_totals()),
            _ => Cow::Owned(categories.totals(rows)),
        }
    }
}

pub struct NumberEncoding {
    pub measured: Measured,
    /// The population standard deviation after filling. It is 0 if every value that is present is the same.
    pub scale: f64,
    /// Near the median. One huge value would put the mean far from all others, and centring would lose their digits.
    pub centre: f64,
}

/// The variables' encodings, with the rows that they were learnt from.
pub struct Learnt<'a> {
    pub variables: &'a [Variable<'a>],
    pub rows: &'a Rows,
    pub encodings: Vec<Encoding>,
}

impl<'a> Learnt<'a> {
    pub fn new(variables: &'a [Variable<'a>], requests: &[Request], rows: &'a Rows, control: &Control) -> Result<Self> {
        let centre_rows = rows.spread(CENTRE_ROWS);
        let has_bins = requests.iter().any(|request| request.binning.is_some());
        let edge_rows = if has_bins { Sample::by_class(rows, binning::EDGE_ROWS) } else { Sample::default() };
        let learn = |(variable, request): (&Variable, &Request)| {
            control.check()?;
            match (&request.binning, &variable.categories) {
                (Some(binning), _) => Ok(Encoding::Binned(Box::new(Binned::new(variable, binning, rows, &edge_rows)?))),
                (None, Some(categories)) => learn_category(variable, categories, request.reference.as_deref(), rows),
                (None, None) => learn_number(variable, rows, &centre_rows),
            }
        };
        let per_thread = rows.variables_per_thread(variables.len());
        let encodings: Vec<_> = variables.par_iter().zip(requests).with_min_len(per_thread).map(learn).collect();
        Ok(Self { variables, rows, encodings: encodings.into_iter().collect::<Result<_>>()? })
    }

    /// Each variable with its encoding.
    pub fn each(&self) -> impl Iterator<Item = (&Variable<'a>, &Encoding)> {
        self.variables.iter().zip(&self.encodings)
    }

    /// Those that are features of the model, in its order.
    pub fn used(&self) -> impl Iterator<Item = (&Variable<'a>, &Encoding)> {
        self.each().filter(|(_, encoding)| encoding.is_used())
    }

    /// Whether `max_features` left some out.
    pub fn was_selected(&self) -> bool {
        self.encodings.iter().any(|encoding| matches!(encoding, Encoding::Unused(DropReason::NotSelected)))
    }
}

fn learn_number(variable: &Variable, rows: &Rows, centre_rows: &[(usize, usize)]) -> Result<Encoding> {
    let measured = Measured::new(variable, rows);
    let moments = measured.moments;
    if moments.weight == 0.0 {
        return Ok(Encoding::Unused(DropReason::Empty));
    }
    let varies = moments.min < moments.max;
    if !varies && measured.missing == 0.0 && measured.placeholders.iter().all(|weight| *weight == 0.0) {
        return Ok(Encoding::Unused(DropReason::Constant));
    }
    let scale = if varies { (moments.squares / rows.total()).sqrt() } else { 0.0 };
    if varies && !(1e-140..1e140).contains(&scale) {
        fail!(
            InvalidColumn,
            "the values of column {} are too large or too small to fit; rescale or exclude it",
            quoted(&variable.about().name)
        );
    }
    let mut sample: Vec<_> = centre_rows.iter().map(|(block, row)| variable.numbers(*block).get(*row)).collect();
    sample.retain(|value| !value.is_nan() && !variable.placeholders.contains(value));
    sample.sort_by(f64::total_cmp);
    let centre = sample.get(sample.len() / 2).copied().unwrap_or(moments.mean);
    Ok(Encoding::Number(NumberEncoding { measured, scale, centre }))
}

/// What some rows hold of a number.
pub struct Measured {
    /// Of the values that are neither missing nor placeholders.
    pub moments: Moments,
    /// The weight of the rows without a value.
    pub missing: f64,
    /// The weight of each of the variable's placeholders.
    pub placeholders: Vec<f64>,
}

impl Measured {
    pub fn new(variable: &Variable, rows: &Rows) -> Self {
        Self::from_summary(variable, rows).unwrap_or_else(|| Self::from_rows(variable, rows))
    }

    /// Where every row of the table counts once, the upload has measured the column already.
    fn from_summary(variable: &Variable, rows: &Rows) -> Option<Self> {
        if rows.is_weighted() || rows.count() != variable.table.summary().rows || !variable.placeholders.is_empty() {
            return None;
        }
        let column = variable.about();
        let weight = (rows.count() - column.missing) as f64;
        let squares = column.std_dev? * column.std_dev? * weight;
        let moments = Moments { weight, min: column.min?, max: column.max?, mean: column.mean?, squares };
        Some(Self { moments, missing: column.missing as f64, placeholders: Vec::new() })
    }

    fn from_rows(variable: &Variable, rows: &Rows) -> Self {
        let mut moments = Moments::default();
        let mut missing = 0.0;
        let mut placeholders = vec![0.0; variable.placeholders.len()];
        let mut values = Vec::new();
        let mut weights = Vec::new();
        for block in 0..rows.outcomes.len() {
            let stored = variable.numbers(block);
            stored.decode(&mut values);
            rows.effective_weights(block, &mut weights);
            if stored.has_missing {
                missing += weight_where(&values, &weights, f64::is_nan);
            }
            for (placeholder, weight) in variable.placeholders.iter().zip(&mut placeholders) {
                *weight += weight_where(&values, &weights, |value| value == *placeholder);
                vectorised!(simd::mark(&values, *placeholder, *placeholder, 0.0, &mut weights));
            }
            moments = moments.merge(Moments::weighted(&mut values, &weights));
        }
        Self { moments, missing, placeholders }
    }
}

fn weight_where(values: &[f64], weights: &[f64], test: impl Fn(f64) -> bool) -> f64 {
    let add = |sum: f64, value: f64, weight: f64| sum + if test(value) { weight } else { 0.0 };
    vectorised!(simd::total(simd::fold_pairs(values, weights, 0.0, add)))
}

fn learn_category(variable: &Variable, categories: &Categories, wanted: Option<&str>, rows: &Rows) -> Result<Encoding> {
    let totals = categories.totals(rows);
    let seen: Vec<_> = (0..totals.len()).filter(|code| !totals[*code].is_empty()).collect();
    if seen.len() < 2 {
        return Ok(Encoding::Unused(if seen == [0] { DropReason::Empty } else { DropReason::Constant }));
    }
    let reference = match wanted {
        None => most_frequent(categories, &seen, &totals),
        Some(wanted) => find_level(categories, &seen, wanted),
    };
    let Some(reference) = reference else {
        fail!(
            InvalidOptions,
            "reference: {} has no level {} in the training rows; choose from {}",
            quoted(&variable.about().name),
            quoted(wanted.unwrap_or_default()),
            listed(seen.iter().filter_map(|code| categories.name(*code)))
        );
    };
    Ok(Encoding::Category { totals, reference })
}

/// Of levels that are equally frequent, the first by name.
fn most_frequent(categories: &Categories, codes: &[usize], totals: &[Totals]) -> Option<usize> {
    let name = |code: usize| fold(categories.name(code).unwrap_or_default());
    let order = |a: &usize, b: &usize| {
        let by_weight = totals[*b].sum().total_cmp(&totals[*a].sum());
        by_weight.then_with(|| name(*a).cmp(&name(*b)))
    };
    codes.iter().copied().min_by(order)
}

/// The level that is spelt as `wanted` is, or else the one that is the same number.
fn find_level(categories: &Categories, codes: &[usize], wanted: &str) -> Option<usize> {
    let name = |code: usize| categories.name(code).unwrap_or_default();
    let folded = fold(wanted);
    codes.iter().copied().find(|code| fold(name(*code)) == folded).or_else(|| {
        let value = number::plain(trim(wanted))?;
        codes.iter().copied().find(|code| number::plain(name(*code)) == Some(value))
    })
}
