//! A model's figures for each level of a column, or each period of a date.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Ranking;
use super::book::Book;
use super::cohort::Cohort;
use super::drift::stability_index;
use crate::base::{Control, Result, fail, listed, quoted};
use crate::cell::fold;
use crate::features::{Categories, Rows, SKIP};
use crate::model::{Decision, FEWEST_ROWS_TO_SHOW, Segment, WeightKind};
use crate::scoring::{Gather, Scorer, score_blocks, sigmoid};
use crate::table::packed::each_code;
use crate::table::{Column, ColumnType, Table};

const MOST_SEGMENTS: usize = 200;
/// A smaller segment's approval rate is too uncertain to measure the others against.
const LEAST_REFERENCE_SHARE: f64 = 0.02;
const FEWEST_REFERENCE_ROWS: u64 = 30;
const MISSING: &str = "(missing)";
const POOLED: &str = "(small segments)";

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Period {
    Month,
    Quarter,
    Year,
}

impl Period {
    /// A number that orders the periods, for a date as yyyymmdd.
    fn of(self, date: u32) -> u32 {
        let year = date / 10_000;
        let month = date / 100 % 100;
        let within_year = match self {
            Self::Month => month,
            Self::Quarter => month.div_ceil(3),
            Self::Year => 0,
        };
        year * 100 + within_year
    }

    fn name(self, period: u32) -> String {
        let year = period / 100;
        match self {
            Self::Month => format!("{year}-{:02}", period % 100),
            Self::Quarter => format!("{year}Q{}", period % 100),
            Self::Year => year.to_string(),
        }
    }
}

/// Which segment each row is in.
pub struct Segmentation {
    /// In the order in which they are shown.
    names: Vec<String>,
    /// By block and row.
    members: Vec<Vec<u8>>,
}

impl Segmentation {
    pub fn new(table: &Table, by: &str, period: Option<Period>) -> Result<Self> {
        let summary = table.summary();
        let Some(column) = summary.finder()(by) else {
            let names = listed(summary.columns.iter().map(|column| &column.name));
            fail!(InvalidColumn, "by: the dataset has no column {}; it has {names}", quoted(by))
        };
        let about = &summary.columns[column];
        if about.identifier {
            fail!(
                InvalidColumn,
                "by: {} is an identifier, so its segments would be single customers; choose another column",
                quoted(by)
            );
        }
        match (about.kind, period) {
            (ColumnType::Date, _) => Self::by_period(table, column, period.unwrap_or(Period::Quarter)),
            (_, None) => Self::by_level(table, column),
            (_, Some(_)) => {
                fail!(InvalidOptions, "period is for a column of dates, and {} is not one; leave it out", quoted(by))
            }
        }
    }

    fn by_level(table: &Table, column: usize) -> Result<Self> {
        let about = &table.summary().columns[column];
        let Ok(categories) = Categories::new(table, column) else { return too_many(about, "group its values first") };
        let kept = categories.totals(&Rows::unlabelled(table));
        if kept.iter().filter(|rows| !rows.is_empty()).count() > MOST_SEGMENTS {
            return too_many(about, "group its values first");
        }
        let mut codes: Vec<_> = (1..kept.len()).filter(|code| !kept[*code].is_empty()).collect();
        if !categories.are_numbers() {
            codes.sort_by_cached_key(|code| categories.name(*code).map(fold));
        }
        codes.push(0);
        let mut segment_of_code = vec![0; kept.len()];
        for (code, segment) in codes.iter().zip(0..) {
            segment_of_code[*code] = segment;
        }
        let members = |block| {
            each_code!(categories.codes(block), |codes| codes
                .iter()
                .map(|code| segment_of_code[usize::from(*code)])
                .collect())
        };
        Ok(Self {
            names: codes.iter().map(|code| categories.name(*code).unwrap_or(MISSING).to_owned()).collect(),
            members: (0..table.blocks()).map(members).collect(),
        })
    }

    fn by_period(table: &Table, column: usize, period: Period) -> Result<Self> {
        let about = &table.summary().columns[column];
        if let Some(misfit) = &about.misfit {
            let value = quoted(&misfit.value);
            fail!(
                InvalidColumn,
                "by: {} has {value} on line {}, which is in no clear period; write dates as 2024-01-31",
                quoted(&about.name),
                misfit.line
            );
        }
        let periods_of = |block: usize| {
            let mut values = Vec::new();
            table.numbers(block, column).decode(&mut values);
            values.into_iter().map(|value| about.day(value).map(|date| period.of(date)))
        };
        let mut periods = std::collections::BTreeSet::new();
        for block in 0..table.blocks() {
            let is_kept = |row: &usize| table.kept(block).is_none_or(|kept| kept[*row]);
            periods.extend(periods_of(block).enumerate().filter(|(row, _)| is_kept(row)).map(|(_, period)| period));
        }
        if periods.len() > MOST_SEGMENTS {
            return too_many(about, "choose a longer period");
        }
        let periods: Vec<_> = periods.into_iter().flatten().collect();
        let segment = |found: Option<u32>| {
            found.map_or(periods.len(), |found| periods.partition_point(|each| *each < found)) as u8
        };
        let mut names: Vec<_> = periods.iter().map(|each| period.name(*each)).collect();
        names.push(MISSING.into());
        Ok(Self { names, members: (0..table.blocks()).map(|block| periods_of(block).map(segment).collect()).collect() })
    }

    /// Joins the segments whose figures would tell of single customers. A pool that is still too small takes in the
    /// smallest of the others.
    fn pool_small(&mut self, book: &Book) {
        let applicants = self.sizes(&book.applicants);
        let sizes = if book.loans.has_outcomes() { self.sizes(&book.loans.labelled) } else { applicants.clone() };
        let mut is_pooled: Vec<_> = sizes.iter().map(|size| *size < FEWEST_ROWS_TO_SHOW).collect();
        let in_pool = |sizes: &[u64]| (0..sizes.len()).filter(|at| is_pooled[*at]).map(|at| sizes[at]).sum::<u64>();
        if in_pool(&applicants) > 0 && in_pool(&sizes) < FEWEST_ROWS_TO_SHOW {
            match (0..sizes.len()).filter(|at| !is_pooled[*at]).min_by_key(|at| sizes[*at]) {
                Some(smallest) => is_pooled[smallest] = true,
                None => return self.members.clear(),
            }
        }
        let pool = self.names.len() as u8;
        self.names.push(POOLED.into());
        for segment in self.members.iter_mut().flatten().filter(|segment| is_pooled[usize::from(**segment)]) {
            *segment = pool;
        }
    }

    /// The customers in each segment. A row of a summary table is as many as its weight.
    fn sizes(&self, rows: &Rows) -> Vec<u64> {
        let mut sizes = vec![0; self.names.len()];
        for (block, members) in self.members.iter().enumerate() {
            for row in rows.taking_part(block) {
                let is_count = rows.weight_kind() == WeightKind::Count;
                sizes[usize::from(members[row])] +=
                    if is_count { rows.weight(block, row).clamp(1.0, 1e9) as u64 } else { 1 };
            }
        }
        sizes
    }

    pub fn measure(
        mut self,
        scorer: &Scorer,
        book: &Book,
        reference: Option<&str>,
        control: &Control,
    ) -> Result<Segments> {
        self.pool_small(book);
        if self.members.is_empty() {
            return Ok(Segments { segments: Vec::new(), reference: None });
        }
        let mut gathered: Vec<_> = self.names.iter().map(|_| Gathered::new(scorer)).collect();
        for (block, members) in self.members.iter().enumerate() {
            control.check()?;
            for (row, segment) in members.iter().enumerate() {
                gathered[usize::from(*segment)].add(scorer, book, block, row);
            }
        }
        let table = &book.loans.table;
        let gather = Gather::Segments(&self.members);
        let sums = score_blocks(scorer, table, &book.applicants, 0..table.blocks(), gather, control)?.segments;

        let sizes = self.sizes(&book.applicants);
        let fewest =
            FEWEST_REFERENCE_ROWS.max((LEAST_REFERENCE_SHARE * sizes.iter().sum::<u64>() as f64).ceil() as u64);
        let mut segments = Vec::new();
        let mut are_large = Vec::new();
        for (at, sums) in sums.0 {
            control.check()?;
            let at = usize::from(at);
            let gathered = std::mem::take(&mut gathered[at]);
            let means =
                scorer.features.iter().zip(sums).map(|(feature, sum)| (feature.name.clone(), sum / gathered.weight));
            let contributions = means.collect();
            segments.push(Segment { contributions, ..gathered.finish(&self.names[at], scorer, book) });
            are_large.push(sizes[at] >= fewest && self.names[at] != POOLED);
        }
        let Some(reference) = find_reference(&segments, &are_large, reference)?.cloned() else {
            return Ok(Segments { segments, reference: None });
        };
        for segment in &mut segments {
            let rates = segment.approval_rate.zip(reference.approval_rate.filter(|rate| *rate > 0.0));
            segment.approval_ratio = rates.map(|(own, theirs)| own / theirs);
            for (own, theirs) in segment.contributions.values_mut().zip(reference.contributions.values()) {
                *own -= theirs;
            }
        }
        Ok(Segments { segments, reference: Some(reference.name) })
    }
}

pub struct Segments {
    pub segments: Vec<Segment>,
    pub reference: Option<String>,
}

/// The one that was `named`, or else the large one that fares best: by its approval rate, and without a cut-off by its risk.
fn find_reference<'a>(segments: &'a [Segment], are_large: &[bool], named: Option<&str>) -> Result<Option<&'a Segment>> {
    if let Some(name) = named {
        let Some(found) = segments.iter().find(|segment| fold(&segment.name) == fold(name)) else {
            let names = listed(segments.iter().map(|segment| &segment.name));
            fail!(InvalidOptions, "reference: there is no segment {}; there are {names}", quoted(name));
        };
        return Ok(Some(found));
    }
    let standing = |segment: &Segment| segment.approval_rate.unwrap_or(-segment.predicted);
    let best = segments.iter().zip(are_large).max_by(|(a, a_is_large), (b, b_is_large)| {
        a_is_large.cmp(b_is_large).then(standing(a).total_cmp(&standing(b)))
    });
    Ok(best.map(|(segment, _)| segment))
}

fn too_many<T>(about: &Column, remedy: &str) -> Result<T> {
    fail!(InvalidColumn, "by: {} would give over {MOST_SEGMENTS} segments; {remedy}", quoted(&about.name))
}

/// The rows of one segment.
#[derive(Default)]
struct Gathered {
    // Of every row: whether someone is approved does not wait for an outcome.
    applicants: u64,
    weight: f64,
    approved: f64,
    probability_sum: f64,
    score_bands: Vec<f64>,
    // Of the rows with an outcome.
    cohort: Cohort,
    log_odds: Vec<f64>,
    outcomes: Vec<u8>,
    weights: Vec<f64>,
}

impl Gathered {
    fn new(scorer: &Scorer) -> Self {
        Self { score_bands: vec![0.0; scorer.score_bands.span().len()], ..Self::default() }
    }

    fn add(&mut self, scorer: &Scorer, book: &Book, block: usize, row: usize) {
        if book.applicants.outcomes[block][row] == SKIP {
            return;
        }
        let log_odds = book.log_odds()[block][row];
        let probability = sigmoid(log_odds);
        let weight = book.applicants.weight(block, row);
        self.applicants += 1;
        self.weight += weight;
        self.probability_sum += weight * probability;
        self.score_bands[scorer.score_bands.band(log_odds)] += weight;
        if scorer.cutoff.is_some_and(|cutoff| Decision::at(probability, cutoff) == Decision::Approve) {
            self.approved += weight;
        }

        let labelled = &book.loans.labelled;
        let outcome = labelled.outcomes[block][row];
        if outcome != SKIP {
            let frequency = labelled.weight(block, row);
            self.cohort.add(log_odds, probability, outcome, frequency, book.loans.sampling);
            self.log_odds.push(log_odds);
            self.outcomes.push(outcome);
            if labelled.is_weighted() {
                self.weights.push(frequency);
            }
        }
    }

    fn finish(self, name: &str, scorer: &Scorer, book: &Book) -> Segment {
        let cohort = self.cohort;
        let weights = (!self.weights.is_empty()).then(|| Arc::new(vec![self.weights]));
        let rows = Rows::new(vec![self.outcomes], weights);
        let has_outcomes = book.loans.has_outcomes();
        Segment {
            name: name.into(),
            rows: if has_outcomes { cohort.totals.sum() } else { self.weight },
            defaults: has_outcomes.then_some(cohort.totals.bads),
            observed: cohort.observed(book.loans.sampling),
            predicted: cohort.predicted(book.loans.sampling).unwrap_or(self.probability_sum / self.weight),
            auc: rows.counts.has_both().then(|| Ranking::new(&vec![self.log_odds], &rows).auc()),
            p_value: cohort.p_value(book.loans),
            psi: scorer
                .baseline
                .as_ref()
                .and_then(|baseline| stability_index(&self.score_bands, self.applicants, &baseline.score)),
            approval_rate: scorer.cutoff.map(|_| self.approved / self.weight),
            approval_ratio: None,
            contributions: Default::default(),
        }
    }
}
