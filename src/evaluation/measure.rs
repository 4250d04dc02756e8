//! Scores some loans. Every figure of a fit, a revision, an import and a back-test comes from here.

use super::ranking::RankingBuilder;
use super::{Loans, Ranking};
use crate::base::{Control, Result};
use crate::features::Rows;
use crate::model::{Metrics, Policy, RatedRows, Rates};
use crate::scoring::{Gather, Scored, Scorer, Scores, score_blocks};

/// Scores are made this many blocks at a time, and then kept only in the ranking.
pub const BLOCKS_AT_ONCE: usize = 256;

pub struct Measured<'a> {
    pub loans: &'a Loans,
    pub ranking: Ranking,
    /// What was gathered. It has the scores only where they are needed again: with counts, and for rows with
    /// weights or groups.
    pub sums: Scored,
}

/// `counted` are the rows that `gather` sums over. `take` is given the scores, each time with their first block.
pub fn measure<'a>(
    scorer: &Scorer,
    loans: &'a Loans,
    counted: &Rows,
    gather: Gather,
    mut take: impl FnMut(usize, &Scores),
    control: &Control,
) -> Result<Measured<'a>> {
    let table = &loans.table;
    let mut ranking = RankingBuilder::new(&loans.labelled, loans.undecided.as_ref());
    let mut sums = Scored::default();
    for first in (0..table.blocks()).step_by(BLOCKS_AT_ONCE) {
        let blocks = first..table.blocks().min(first + BLOCKS_AT_ONCE);
        let scored = score_blocks(scorer, table, counted, blocks, gather, control)?;
        ranking.add(first, &scored.log_odds);
        sums.add_sums(&scored);
        take(first, &scored.log_odds);
        if gather == Gather::Counts || loans.labelled.is_weighted() || loans.labelled.groups().is_some() {
            sums.log_odds.extend(scored.log_odds);
        }
    }
    Ok(Measured { loans, ranking: ranking.finish(), sums })
}

impl<'a> Measured<'a> {
    /// For metrics and rates alone.
    pub fn new(scorer: &Scorer, loans: &'a Loans, control: &Control) -> Result<Self> {
        measure(scorer, loans, &loans.labelled, Gather::Nothing, |_, _| {}, control)
    }

    /// `scored` has the scores of all the rows.
    pub fn of_scores(loans: &'a Loans, scored: Scored) -> Self {
        let mut ranking = RankingBuilder::new(&loans.labelled, loans.undecided.as_ref());
        ranking.add(0, &scored.log_odds);
        Self { loans, ranking: ranking.finish(), sums: scored }
    }

    /// `None` unless there are rows of both classes.
    pub fn metrics(&self) -> Option<Metrics> {
        let has_both = self.loans.labelled.counts.has_both();
        has_both.then(|| self.loans.metrics(&self.ranking, &self.sums))
    }

    pub fn rates(&self, rows: RatedRows, policy: &Policy) -> Rates {
        self.ranking.rates(rows, policy, self.loans)
    }
}
