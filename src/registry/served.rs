//! One version in memory, ready to score and to count its traffic.

use std::sync::Arc;

use super::Slot;
use super::traffic::{Counters, Ledger};
use crate::base::{Error, Reservation, Result};
use crate::model::Model;
use crate::scoring::{Scorer, Tally};

pub struct Served {
    pub name: String,
    pub version: i64,
    /// The version that it revises.
    pub(super) parent: Option<i64>,
    document: String,
    /// An error is kept too, so that a damaged version is not read again for every request.
    scorer: Result<Scorer>,
    pub(super) counters: Counters,
    ledger: Arc<Ledger>,
    model_size: u64,
    memory: Reservation,
}

impl Served {
    /// `memory` is enough to parse the document. What the scorer does not need of it is given back.
    pub(super) fn compile(slot: &Slot, document: String, mut memory: Reservation, ledger: Arc<Ledger>) -> Self {
        let model = Model::stored(&document);
        let parent = model.as_ref().ok().and_then(|model| model.origin.parent);
        let scorer =
            model.and_then(|model| compile(&model)).map_err(|cause| unusable(&slot.name, slot.version, &cause));
        if let Err(error) = &scorer {
            tracing::error!(%error, "a version cannot be loaded");
        }
        let counters = Counters::default();
        let model_size = memory.bytes();
        memory.shrink_to(resident_size(&document));
        Self {
            name: slot.name.clone(),
            version: slot.version,
            parent,
            document,
            scorer,
            counters,
            ledger,
            model_size,
            memory,
        }
    }

    /// As `credit@3`.
    pub fn title(&self) -> String {
        format!("{}@{}", self.name, self.version)
    }

    /// The document is parsed anew, and takes up to [`Self::model_size`] bytes.
    pub fn model(&self) -> Result<Model> {
        Model::stored(&self.document).map_err(|cause| unusable(&self.name, self.version, &cause))
    }

    pub fn model_size(&self) -> u64 {
        self.model_size
    }

    /// What it holds while it is in memory.
    pub(super) fn resident_size(&self) -> u64 {
        self.memory.bytes()
    }

    #[inline]
    pub fn scorer(&self) -> Result<&Scorer> {
        self.scorer.as_ref().map_err(Error::clone)
    }

    /// Counts records for drift and for the metrics.
    #[inline]
    pub fn count_traffic(&self, tally: &Tally) {
        self.counters.add_traffic(tally);
    }

    /// Counts records for drift alone.
    pub fn count_as_shadow(&self, tally: &Tally) {
        self.counters.add_as_shadow(tally);
    }

    /// Counts records for the metrics alone.
    pub fn count_unmonitored(&self, tally: &Tally) {
        self.counters.add_unmonitored(tally);
    }
}

/// A request can outlast its version's stay in the cache, so the last counts are collected here.
impl Drop for Served {
    fn drop(&mut self) {
        self.ledger.collect(self);
    }
}

/// A generous estimate for a document, its scorer and its counters. Names, levels and bins cost the most, each in
/// several tables, and numbers cost little more than their text.
fn resident_size(document: &str) -> u64 {
    const COPIES_OF_TEXT: usize = 4;
    const BYTES_PER_ITEM: usize = 256;
    let strings = memchr::memmem::find_iter(document.as_bytes(), "\",").count();
    let objects = document.matches('{').count();
    (COPIES_OF_TEXT * document.len() + BYTES_PER_ITEM * (strings + objects)) as u64
}

fn compile(model: &Model) -> Result<Scorer> {
    // The scorer's own complaint could quote a customer's value, and this error is logged.
    let damaged = |_| Error::internal("the stored model is damaged; restore it from a backup, or fit it again");
    Scorer::new(model).map_err(damaged)
}

fn unusable(name: &str, version: i64, cause: &Error) -> Error {
    Error::internal(format!("{name}@{version} cannot be used: {cause}"))
}
