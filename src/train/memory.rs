//! What a fit reserves under `--memory-limit`.

use super::{Plan, ridge, selection};
use crate::base::{Budget, Control, Reservation, Result};
use crate::evaluation::BLOCKS_AT_ONCE;
use crate::features::Groups;
use crate::features::time::Watches;
use crate::model::WeightKind;
use crate::table::{BLOCK_ROWS, Table};

const SCORE_BYTES: u64 = size_of::<f64>() as u64;
const WEIGHT_BYTES: u64 = size_of::<f64>() as u64;
/// A weighted row's score and weight are held three times: as they come, as a pair to sort, and in their order.
const WEIGHTED_SCORE_BYTES: u64 = 3 * (SCORE_BYTES + WEIGHT_BYTES);

pub struct Memory<'a> {
    budget: &'a Budget,
    control: &'a Control,
    reservation: Option<Reservation>,
    bytes: u64,
}

impl<'a> Memory<'a> {
    pub fn new(budget: &'a Budget, control: &'a Control) -> Self {
        Self { budget, control, reservation: None, bytes: 0 }
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Leaves bytes that were added, and are no longer in use, for what is added next.
    pub fn mark_reusable(&mut self, bytes: u64) {
        self.bytes -= bytes;
    }

    /// Waits for what the fit holds for the rows of its tables.
    pub fn add_rows(&mut self, plan: &Plan, table: &Table, validation: Option<&Table>) -> Result<()> {
        let rows = table.summary().rows + validation.map_or(0, |other| other.summary().rows);
        // The scores that are not yet in the ranking.
        let in_passing = 8 * rows.min((BLOCKS_AT_ONCE * BLOCK_ROWS) as u64);
        let choice = if plan.options.max_features.is_some() { selection::bytes(plan.features.len(), rows) } else { 0 };
        self.add(bytes_per_row(plan, table) * rows + in_passing + choice)
    }

    /// Waits for what rows that are not independent need: their groups, and their scores or residuals held whole.
    pub fn add_description(&mut self, table: &Table, has_groups: bool, weight_kind: WeightKind) -> Result<()> {
        let bytes = match (has_groups, weight_kind) {
            (true, _) => Groups::BYTES_PER_ROW,
            (false, WeightKind::Sample) => size_of::<f64>() as u64 + 1,
            (false, WeightKind::Count) => 0,
        };
        self.add(bytes * table.summary().rows)
    }

    /// Takes `bytes` more if they are free now.
    pub fn try_add(&mut self, bytes: u64) -> bool {
        let is_free = self.reservation.as_mut().is_some_and(|held| held.grow_to(self.bytes + bytes).is_ok());
        if is_free {
            self.bytes += bytes;
        }
        is_free
    }

    /// Memory that would only save time, if it is free now and leaves half of the limit for other work.
    pub fn spare(&self, bytes: u64) -> Option<Reservation> {
        if self.bytes + bytes > self.budget.limit() / 2 { None } else { self.budget.reserve(bytes).ok() }
    }

    /// Waits for `bytes` more, which are held until the fit ends.
    pub fn add(&mut self, bytes: u64) -> Result<()> {
        if self.try_add(bytes) {
            return Ok(());
        }
        self.bytes += bytes;
        // Give all of it back before waiting. Two fits that each held a part could wait for each other for ever.
        self.reservation = None;
        self.reservation = Some(self.budget.wait_for(self.bytes, self.control)?);
        Ok(())
    }
}

fn bytes_per_row(plan: &Plan, table: &Table) -> u64 {
    let options = plan.options;
    let stored_as_numbers = || plan.features.iter().filter(|feature| table.holds_numbers(feature.column));
    let numbers = stored_as_numbers().filter(|feature| !feature.categorical).count() as u64;
    let numbers_as_levels = stored_as_numbers().count() as u64 - numbers;

    // Each view of the rows has a byte for the outcome.
    let validation_views = if options.validation.is_some() { 2 } else { 0 };
    let ridge_views = if ridge::is_chosen(options) { 2 * ridge::FOLDS as u64 } else { 0 };
    let views = 1 + validation_views + ridge_views;

    let mut bytes = views + 2 * numbers_as_levels;
    bytes += if plan.weight.is_some() { WEIGHTED_SCORE_BYTES } else { SCORE_BYTES };
    if table.summary().columns[plan.target].missing > 0 || options.negative.is_some() {
        // The rows without an outcome are a view too, with weights of their own.
        bytes += if plan.weight.is_some() { 9 } else { 1 };
    }
    if options.validation.is_some() {
        // The test rows' scores are held whole while they are ranked.
        bytes += 10;
    }
    if options.time.is_some() {
        bytes += Watches::BYTES_PER_ROW;
    }
    if options.population_rate.is_some() {
        // The population's weights.
        bytes += 9;
    }
    if options.validation.as_ref().is_some_and(|validation| validation.folds.is_some()) {
        bytes += 8;
    }
    if options.scorecard.is_some() {
        // A byte for each number, in each set of training rows.
        bytes += numbers * views.div_ceil(2);
    }
    bytes
}
