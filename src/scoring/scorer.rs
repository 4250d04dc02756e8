//! A model in the form that scores.

use std::sync::OnceLock;

use foldhash::HashMap;
use serde_json::value::RawValue;

use super::json_answer::FeatureJson;
use super::{BandCounter, DerivedValue, Domain, Input, PairTerm, Term};
use crate::base::{Code, Error, Result, fail};
use crate::cell::{Policy, fold_into};
use crate::model::{Baseline, Grade, Points, Unseen};

/// Scores records for one [`Model`](crate::Model). The log-odds are a base plus each term's contribution, in order.
#[derive(Debug)]
pub struct Scorer {
    /// What callers send. Each gives one value, in this order.
    pub(crate) inputs: Vec<Input>,
    /// The values that follow the inputs'.
    pub(crate) derived: Vec<DerivedValue>,
    /// How the cells of a record are read.
    pub(crate) reading: Policy,
    pub(crate) missing_tokens: Vec<String>,
    pub(crate) unseen: Unseen,
    /// False for a model that widens a single-precision tensor as it is.
    pub(crate) restores_decimals: bool,

    pub(crate) features: Vec<ScoredFeature>,
    pub(crate) terms: Vec<Term>,
    /// They are added after the terms.
    pub(crate) pairs: Vec<PairTerm>,
    /// The log-odds of a record whose terms are all at their centres.
    pub(crate) base: f64,
    /// Empty unless the model was measured on other rows than it was fitted on.
    pub(crate) moved_means: Vec<MovedMean>,

    /// Empty unless the model has `time`.
    pub(crate) horizons: Vec<super::prediction::Shift>,
    pub(crate) points: Option<Points>,
    pub(crate) whole_points: bool,
    pub(crate) grades: Vec<Grade>,
    pub(crate) cutoff: Option<f64>,
    /// The features behind each reason. Those that share a reason code make one.
    pub(crate) reason_groups: Vec<Vec<usize>>,
    /// Whether the training means are known, from which contributions are measured.
    pub(super) has_means: bool,

    pub(crate) baseline: Option<Baseline>,
    pub(crate) score_bands: BandCounter,

    /// Each input's key, as a JSON record would spell it.
    pub(super) json_keys: Vec<Box<[u8]>>,
    /// Written when the first decision is logged.
    pub(super) logged_inputs: OnceLock<Box<RawValue>>,
    /// By input: the other name under which it may be sent, if it has one.
    pub(super) second_names: Vec<Option<String>>,
    /// Each input's position, by each of its folded names.
    pub(super) positions: HashMap<String, usize>,
}

/// What a contribution, a reason and a drift index are given for.
#[derive(Debug)]
pub struct ScoredFeature {
    pub name: String,
    /// The position of its value.
    pub value: usize,
    pub reason_code: Option<String>,
    pub bands: BandCounter,
    pub(super) json: FeatureJson,
}

/// A feature whose contributions are measured from another mean than its term is.
#[derive(Debug)]
pub struct MovedMean {
    pub feature: usize,
    /// Its contribution where its term is 0.
    pub at_centre: f64,
}

impl Scorer {
    /// An input's position by name, whatever the letter case. `folded` is scratch space.
    pub(crate) fn position(&self, name: &str, folded: &mut String) -> Option<usize> {
        fold_into(name, folded);
        self.positions.get(folded.as_str()).copied()
    }

    pub(crate) fn value_count(&self) -> usize {
        self.inputs.len() + self.derived.len()
    }

    /// The input or derived field whose value is at this position.
    pub(crate) fn field(&self, value: usize) -> &Input {
        self.inputs.get(value).unwrap_or_else(|| &self.derived[value - self.inputs.len()].field)
    }

    // Counts of traffic are stored in this layout: each feature's bands, the score's bands, and these two.

    /// Where counts hold the records that were refused for an unseen value.
    pub(crate) fn refused_slot(&self) -> usize {
        self.score_bands.span().end
    }

    /// Where counts hold the sum of the probabilities, in billionths.
    pub(crate) fn probability_slot(&self) -> usize {
        self.refused_slot() + 1
    }

    pub(crate) fn count_slots(&self) -> usize {
        self.refused_slot() + 2
    }

    pub(crate) fn require_explanations(&self) -> Result<()> {
        if !self.has_means {
            fail!(
                Conflict,
                "this model was fitted elsewhere and has no training figures, so it cannot give explanations; revise it with a dataset to measure it on"
            );
        }
        Ok(())
    }

    pub(crate) fn require_baseline(&self) -> Result<&Baseline> {
        let detail = "this model was edited or fitted elsewhere and has no training figures, so it cannot give drift; revise it with a dataset to measure it on";
        self.baseline.as_ref().ok_or_else(|| Error::new(Code::Conflict, detail))
    }

    /// Numbers that a caller of this input means exactly: a value a hair away would be scored otherwise.
    pub(super) fn landmarks(&self, input: usize) -> Vec<f64> {
        let mut landmarks = self.reading.tokens.numbers().to_vec();
        match &self.inputs[input].domain {
            Domain::Numbers(numbers) => landmarks.extend(numbers.special.iter().chain(&numbers.unseen_special)),
            Domain::Dates(_) => {}
            Domain::Levels(levels) => landmarks.extend(levels.numbers()),
        }
        let axes = self.pairs.iter().flat_map(PairTerm::axes);
        for term in self.terms.iter().chain(axes).filter(|term| self.features[term.feature].value == input) {
            landmarks.extend(term.jumps());
        }
        landmarks
    }
}
