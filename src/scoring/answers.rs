//! Turns scored tiles into a caller's answers, and keeps the tally that monitoring takes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::tile::RowState;
use super::value::Flag;
use super::{Level, Prediction, Scorer, Tile, sigmoid};
use crate::base::threads::give_way;
use crate::base::{Code, Error, FieldError, counted, quoted};

const MOST_ERRORS: usize = 100;

/// A sum of probabilities is counted in these parts of 1, so that it is a whole number like the other counts.
pub const PROBABILITY_UNITS: f64 = 1e9;

/// What a caller wants of a prediction, and may be shown.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ask {
    pub explain: Explain,
    /// The decision log is to keep the prediction, with its record and its reasons.
    pub is_logged: bool,
    pub audience: Audience,
}

/// `true` explains a prediction in full, and `reasons` leaves out the contributions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum Explain {
    #[default]
    #[serde(rename = "false")]
    Nothing,
    #[serde(rename = "reasons")]
    Reasons,
    #[serde(rename = "true", alias = "on")]
    Everything,
}

impl Explain {
    #[inline]
    pub fn gives_reasons(self) -> bool {
        self != Self::Nothing
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Audience {
    /// The caller may not read training data, so no answer quotes what could identify a customer.
    ScoreKey,
    #[default]
    Trusted,
}

impl Audience {
    pub fn may_see(self, level: &Level) -> bool {
        self == Self::Trusted || !level.is_rare
    }
}

/// What some records add to a version's traffic.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Records that were scored.
    pub rows: u64,
    /// Records that were refused, for any reason.
    pub refused: u64,
    /// A lone record lists only the slots that it adds to. A slot may be listed twice. The last slot is listed if any
    /// is, so that a sum of tallies has them all.
    pub counts: Vec<SlotCount>,
}

/// What is added to one of the [`Scorer::count_slots`].
#[derive(Clone, Copy, Debug)]
pub struct SlotCount {
    pub slot: usize,
    pub count: u64,
}

impl Tally {
    pub fn add(&mut self, other: &Self) {
        self.rows += other.rows;
        self.refused += other.refused;
        self.counts.extend(&other.counts);
        self.counts.sort_by_key(|each| each.slot);
        self.counts.dedup_by(|later, earlier| {
            let is_same = later.slot == earlier.slot;
            if is_same {
                earlier.count += later.count;
            }
            is_same
        });
    }
}

/// Why a request has no predictions. Its refused records still count as traffic.
#[derive(Debug)]
pub struct Refusal {
    pub error: Error,
    pub tally: Tally,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { error, tally: Tally::default() }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        refusal.error
    }
}

/// The answer for one row.
pub enum Answer<'a> {
    Scored(&'a Prediction<'a>),
    Refused(RefusedRow<'a>),
}

pub struct RefusedRow<'a> {
    tile: &'a Tile<'a>,
    row: usize,
    audience: Audience,
}

impl RefusedRow<'_> {
    /// What is wrong with it: up to `most` of its fields.
    pub fn faults(&self, most: usize) -> Vec<FieldError> {
        let tile = self.tile;
        if tile.states()[self.row] == RowState::Unreadable {
            let message = "a record must be a JSON object of fields by name".into();
            return vec![FieldError { record: None, field: String::new(), message }];
        }
        let mut faults = Vec::new();
        for (input, flag) in tile.flags(self.row).filter(|(_, flag)| tile.refuses(*flag)).take(most) {
            let input = tile.scorer.field(input);
            faults.push(FieldError {
                record: None,
                field: input.name.clone(),
                message: input.complaint(flag, self.audience),
            });
        }
        faults
    }
}

/// Counts the rows of one tile after another.
pub struct Counter<'a> {
    scorer: &'a Scorer,
    audience: Audience,
    rows: u64,
    refused: u64,
    probability_sum: f64,
    /// Of the tile in hand.
    probabilities: Vec<f64>,
    counts_drift: bool,
    /// Of the first row, if it was scored in a tile by itself. Most requests have no other.
    lone_counts: Vec<SlotCount>,
    /// By slot, of the other scored rows. Empty until there is one.
    band_counts: Vec<f64>,
    /// By slot, of the rows that were refused for an unseen value. Empty until there is one.
    refused_counts: Vec<u64>,
}

impl<'a> Counter<'a> {
    pub fn new(scorer: &'a Scorer, audience: Audience) -> Self {
        Self {
            scorer,
            audience,
            rows: 0,
            refused: 0,
            probability_sum: 0.0,
            probabilities: Vec::new(),
            counts_drift: true,
            lone_counts: Vec::new(),
            band_counts: Vec::new(),
            refused_counts: Vec::new(),
        }
    }

    /// Without drift, its tally has no bands.
    pub fn counting_drift(self, counts_drift: bool) -> Self {
        Self { counts_drift, ..self }
    }

    /// Gives `take` each row of a scored tile with its answer, and counts it.
    #[inline]
    pub fn answer(&mut self, tile: &Tile, mut take: impl FnMut(usize, Answer)) {
        let refused_before = self.refused;
        // In a loop of their own, one row's exponential need not wait for the printing of the last.
        self.probabilities.clear();
        self.probabilities.extend(tile.log_odds().iter().copied().map(sigmoid));
        for (row, state) in tile.states().iter().enumerate() {
            if *state >= RowState::Refused {
                self.count_refusal(tile, row);
                take(row, Answer::Refused(RefusedRow { tile, row, audience: self.audience }));
            } else {
                let probability = self.probabilities[row];
                self.rows += 1;
                self.probability_sum += probability;
                take(row, Answer::Scored(&Prediction::new(tile, row, probability)));
            }
        }
        if tile.states().len() == 1 && self.rows == 1 && self.refused == 0 {
            self.lone_counts = tile.bands_of_first_row();
            return;
        }
        give_way();
        if !self.counts_drift {
            return;
        }
        self.band_counts.resize(self.scorer.count_slots(), 0.0);
        if self.refused == refused_before {
            tile.count_bands(None, &mut self.band_counts);
        } else {
            let weights: Vec<_> = tile.states().iter().map(|state| f64::from(*state < RowState::Refused)).collect();
            tile.count_bands(Some(&weights), &mut self.band_counts);
        }
    }

    /// Drift must not look stable while a new level turns applicants away.
    fn count_refusal(&mut self, tile: &Tile, row: usize) {
        self.refused += 1;
        let is_unseen = |flag: Flag| flag.is_unseen() && tile.refuses(flag);
        if !tile.flags(row).any(|(_, flag)| is_unseen(flag)) || tile.states()[row] == RowState::Unreadable {
            return;
        }
        self.refused_counts.resize(self.scorer.count_slots(), 0);
        self.refused_counts[self.scorer.refused_slot()] += 1;
        for feature in &self.scorer.features {
            if self.scorer.field(feature.value).is_needed && is_unseen(tile.flag(feature.value, row)) {
                self.refused_counts[feature.bands.unseen_slot()] += 1;
            }
        }
    }

    /// For a request whose good rows are answered, whatever became of the others.
    pub fn into_tally(self) -> Tally {
        let mut counts = self.lone_counts;
        list_slots(self.band_counts.into_iter().map(|count| count as u64), &mut counts);
        list_slots(self.refused_counts.into_iter(), &mut counts);
        let probabilities = (self.probability_sum * PROBABILITY_UNITS + 0.5) as u64;
        counts.push(SlotCount { slot: self.scorer.probability_slot(), count: probabilities });
        Tally { rows: self.rows, refused: self.refused, counts }
    }
}

fn list_slots(by_slot: impl Iterator<Item = u64>, listed: &mut Vec<SlotCount>) {
    listed.extend(by_slot.enumerate().map(|(slot, count)| SlotCount { slot, count }));
}

/// The answers to a request that is refused whole if any record is.
pub struct AllOrNothing<'a> {
    counter: Counter<'a>,
    errors: Vec<FieldError>,
}

impl<'a> AllOrNothing<'a> {
    pub fn new(scorer: &'a Scorer, audience: Audience) -> Self {
        Self { counter: Counter::new(scorer, audience), errors: Vec::new() }
    }

    /// Gives `take` the predictions of a scored tile, and notes what is wrong with its other rows.
    #[inline]
    pub fn answer(&mut self, tile: &Tile, take: &mut impl FnMut(&Prediction)) {
        let first_record = (self.counter.rows + self.counter.refused) as usize;
        self.counter.answer(tile, |row, answer| match answer {
            Answer::Scored(prediction) => take(prediction),
            Answer::Refused(_) if self.errors.len() == MOST_ERRORS => {}
            Answer::Refused(refused) => {
                for fault in refused.faults(MOST_ERRORS - self.errors.len()) {
                    self.errors.push(FieldError { record: Some(first_record + row), ..fault });
                }
            }
        });
    }

    pub fn finish(self) -> Result<Tally, Refusal> {
        let Some(first) = self.errors.first() else { return Ok(self.counter.into_tally()) };
        let Counter { rows, refused, refused_counts, .. } = self.counter;
        let mut detail = first.message.clone();
        if !first.field.is_empty() {
            detail = format!("{} {detail}", quoted(&first.field));
        }
        if rows + refused > 1 {
            let record = first.record.unwrap_or(0);
            detail = format!("{} cannot be scored; in record {record}, {detail}", counted(refused, "record"));
        }
        let mut counts = Vec::new();
        list_slots(refused_counts.into_iter(), &mut counts);
        Err(Refusal {
            error: Error { errors: self.errors, ..Error::new(Code::InvalidRecord, detail) },
            tally: Tally { rows: 0, refused, counts },
        })
    }
}
