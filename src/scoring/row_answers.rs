//! What became of each record of a request, for comparing two versions on it.

use super::answers::{Answer, Counter};
use super::{Audience, Scorer, Tally, Tile};
use crate::base::Result;
use crate::model::Decision;

/// The most bad fields of one record that are named.
const MOST_FIELDS: usize = 10;

pub enum RowAnswer {
    Scored { probability: f64, decision: Option<Decision> },
    Refused { fields: Vec<String> },
}

impl RowAnswer {
    /// With the room that a growing list has to spare, and a field or two.
    pub const BYTES: u64 = 128;

    pub(super) fn of(answer: &Answer) -> Self {
        match answer {
            Answer::Scored(prediction) => {
                Self::Scored { probability: prediction.probability, decision: prediction.decision }
            }
            Answer::Refused(row) => {
                Self::Refused { fields: row.faults(MOST_FIELDS).into_iter().map(|fault| fault.field).collect() }
            }
        }
    }
}

/// In the order of the records. A bad record does not stop the others.
#[derive(Default)]
pub struct RowAnswers {
    pub rows: Vec<RowAnswer>,
    pub tally: Tally,
}

impl RowAnswers {
    /// `score_tiles` gives each scored tile to its argument.
    pub fn collect(scorer: &Scorer, score_tiles: impl FnOnce(&mut dyn FnMut(&Tile)) -> Result<()>) -> Result<Self> {
        let mut counter = Counter::new(scorer, Audience::Trusted);
        let mut rows = Vec::new();
        score_tiles(&mut |tile| counter.answer(tile, |_, answer| rows.push(RowAnswer::of(&answer))))?;
        Ok(Self { rows, tally: counter.into_tally() })
    }
}
