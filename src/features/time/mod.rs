//! Loans that were watched for different times.
//!
//! At any age the odds of default are those at a horizon times one factor, which is the same for every loan. So a good
//! loan that is too young counts as that fraction of a good loan, and the rows then have the horizon's odds.

mod read;
mod tally;

use std::sync::Arc;

use rayon::prelude::*;
pub use tally::{Cohort, cohorts};

use super::{BAD, GOOD, Rows, SKIP};
use crate::model::{Timing, WeightKind};

/// What was seen of one loan, in months.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watch {
    GoodFor(u16),
    DefaultedIn(u16),
    /// At some time in those months.
    DefaultedBy(u16),
}

/// How a loan counts at one horizon.
#[derive(Clone, Copy)]
pub struct Counted {
    pub outcome: u8,
    /// Of its weight. It is 1 where the outcome is known.
    pub share: f64,
}

impl Watch {
    const KINDS: [fn(u16) -> Self; 3] = [Self::GoodFor, Self::DefaultedIn, Self::DefaultedBy];

    pub fn months(self) -> u32 {
        let (Self::GoodFor(months) | Self::DefaultedIn(months) | Self::DefaultedBy(months)) = self;
        months.into()
    }

    pub fn has_defaulted(self) -> bool {
        !matches!(self, Self::GoodFor(_))
    }

    pub fn at(self, horizon: u32, timing: &Timing) -> Counted {
        let later_by = timing.shift(self.months()) - timing.shift(horizon);
        match self {
            Self::GoodFor(_) => Counted { outcome: GOOD, share: libm::exp(later_by.min(0.0)) },
            Self::DefaultedIn(_) => Counted { outcome: if self.months() <= horizon { BAD } else { GOOD }, share: 1.0 },
            Self::DefaultedBy(_) => Counted { outcome: BAD, share: libm::exp(-later_by.max(0.0)) },
        }
    }

    /// As a row of its class, by whether it has defaulted at all.
    pub fn outcome_so_far(self) -> u8 {
        if self.has_defaulted() { BAD } else { GOOD }
    }

    /// Its position among all possible watches.
    pub fn code(self) -> usize {
        let kind = match self {
            Self::GoodFor(_) => 0,
            Self::DefaultedIn(_) => 1,
            Self::DefaultedBy(_) => 2,
        };
        Self::KINDS.len() * self.months() as usize + kind
    }
}

pub struct Watches {
    /// By block and row.
    pub of_rows: Vec<Vec<Watch>>,
    /// The quarter in which each loan began, counted from the year 0. Empty unless the first days are known.
    pub quarters: Vec<Vec<u16>>,
    pub longest: u32,
    /// Whether defaults come with their months.
    pub has_months: bool,
}

impl Watches {
    /// A watch and a quarter, three outcomes and two weights, and then what ranking weighted rows twice takes.
    pub const BYTES_PER_ROW: u64 = 6 + 3 + 16 + 60;

    fn possible(&self) -> impl Iterator<Item = Watch> {
        (0..=self.longest as u16).flat_map(|months| Watch::KINDS.map(|kind| kind(months)))
    }

    /// By a watch's code.
    pub fn counted_at(&self, horizon: u32, timing: &Timing) -> Vec<Counted> {
        self.possible().map(|watch| watch.at(horizon, timing)).collect()
    }

    /// `rows` have the outcomes so far.
    pub fn at<'a>(&'a self, rows: &'a Rows, horizon: u32, timing: &Timing) -> AtHorizon<'a> {
        AtHorizon { watches: self, rows, by_code: self.counted_at(horizon, timing) }
    }
}

/// Some rows, as they count at one horizon.
pub struct AtHorizon<'a> {
    watches: &'a Watches,
    rows: &'a Rows,
    by_code: Vec<Counted>,
}

impl AtHorizon<'_> {
    pub fn counted(&self) -> Rows {
        let rows = self.rows;
        let mut counted = self.weighed(|each| each);
        counted.describe(if rows.is_weighted() { rows.weight_kind } else { WeightKind::Sample }, rows.groups.clone());
        counted
    }

    /// The rest of their weight, as if it were goods'.
    pub fn unknown(&self) -> Rows {
        self.weighed(|each| Counted { outcome: GOOD, share: 1.0 - each.share })
    }

    /// The rows that count whole.
    pub fn known(&self) -> Rows {
        self.rows.with_outcomes(self.outcomes(|each| if each.share < 1.0 { SKIP } else { each.outcome }))
    }

    fn weighed(&self, change: fn(Counted) -> Counted) -> Rows {
        let shares: Vec<_> = self.by_code.iter().map(|each| change(*each).share).collect();
        let of_block = |(block, watches): (usize, &Vec<Watch>)| {
            let mut weights = Vec::new();
            self.rows.effective_weights(block, &mut weights);
            for (weight, watch) in weights.iter_mut().zip(watches) {
                *weight *= shares[watch.code()];
            }
            weights
        };
        let weights = self.watches.of_rows.par_iter().enumerate().map(of_block).collect();
        let outcomes = self.outcomes(|each| if change(each).share > 0.0 { change(each).outcome } else { SKIP });
        Rows::new(outcomes, Some(Arc::new(weights)))
    }

    fn outcomes(&self, outcome: impl Fn(Counted) -> u8) -> Vec<Vec<u8>> {
        let by_code: Vec<_> = self.by_code.iter().map(|each| outcome(*each)).collect();
        let of_block = |(watches, outcomes): (&Vec<Watch>, &Vec<u8>)| {
            let each = watches.iter().zip(outcomes);
            each.map(|(watch, so_far)| if *so_far == SKIP { SKIP } else { by_code[watch.code()] }).collect()
        };
        self.watches.of_rows.par_iter().zip(&self.rows.outcomes).map(of_block).collect()
    }
}
