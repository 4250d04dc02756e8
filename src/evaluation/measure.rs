//! Scores some loans. Every figure of a fit, a revision, an import and a back-test comes from here.

use super::ranking::RankingBuilder;
use super::{Loans, Ranking};
use crate::base::{Control, Result};
use crate::features::Rows;
use crate::model::{Metrics, Model, Policy, RatedRows, Rates};
use crate::scoring::{Gather, Scored, Scorer, Scores, bin_finders, score_blocks};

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
        if matches!(gather, Gather::Counts) || loans.labelled.is_weighted() || loans.labelled.groups().is_some() {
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

    /// As [`Self::new`], and gives each bin of a scorecard its default rate among these loans.
    pub fn rating_bins(model: &mut Model, loans: &'a Loans, control: &Control) -> Result<Self> {
        let scorer = Scorer::new(model)?;
        if model.predictor.terms.scorecard().is_none() {
            return Self::new(&scorer, loans, control);
        }
        // To be compared with its rate in training, a bin's rate is of the same horizon and of the same kind of sample.
        let at_last_horizon = loans.at_last_horizon();
        let counted = at_last_horizon.as_ref().unwrap_or(&loans.labelled);
        let sampling_to_apply = model.origin.sampling.filter(|_| loans.sampling.is_none());

        let finders = bin_finders(&model.predictor)?;
        let measured = measure(&scorer, loans, counted, Gather::Bins(&finders), |_, _| {}, control)?;
        for (card_at, card) in model.predictor.terms.cards_mut().iter_mut().enumerate() {
            for (bin_at, bin) in card.bins.iter_mut().enumerate() {
                let rate = measured.sums.bins.default_rate(card_at, bin_at);
                bin.validation_rate = match sampling_to_apply {
                    Some(sampling) => rate.map(|rate| sampling.sampled_rate(rate)),
                    None => rate,
                };
            }
        }
        Ok(measured)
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
