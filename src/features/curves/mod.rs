//! The design of a curves model, which is a sum of *effects*: one for each feature, and one for each pair.
//!
//! An effect gives every row a small code, and its *basis* says what its terms add up to at each code. So a pass over
//! the rows only looks up and tallies codes, however many terms there are.

mod axis;
mod basis;
mod coded;
mod jumps;
mod knots;
mod pair;
mod prior;
mod ruler;

use std::ops::Range;

pub use axis::{Axis, AxisBin};
pub use basis::{Basis, Hessian};
pub use coded::{BlockCodes, Coded, CurveRequest};
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
pub use pair::{Pair, WavePair};
pub use prior::{Prior, PriorKind};
use rayon::prelude::*;
pub use ruler::Ruler;

use super::{Rows, Sample};
use crate::base::{Control, Result};

/// A table by code is at least this long, so that looking up a byte needs no check.
pub const BYTE_CODES: usize = 256;

/// The code of a missing value, for numbers and levels alike.
pub const MISSING: usize = 0;

/// Whether each number's codes are kept, at a byte a row, or worked out again in every pass. The fit is the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Kept,
    Streamed,
}

/// Where an effect's codes come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Feature(usize),
    Pair(FeaturePair),
}

/// Two features, by their positions in the design.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FeaturePair {
    pub first: usize,
    pub second: usize,
}

pub struct Effect {
    pub source: Source,
    pub basis: Basis,
    /// Its place in θ.
    pub terms: Range<usize>,
    pub priors: Vec<Prior>,
    /// By term: 1 keeps it at 0 or above, −1 at 0 or below, and 0 leaves it free.
    pub signs: Vec<f64>,
}

pub struct CurveDesign<'a> {
    pub rows: &'a Rows,
    pub features: Vec<Coded<'a>>,
    /// Each feature's own effect, in the same order, and then the pairs.
    pub effects: Vec<Effect>,
}

impl<'a> CurveDesign<'a> {
    pub fn new(requests: &[CurveRequest<'a>], rows: &'a Rows, storage: Storage, control: &Control) -> Result<Self> {
        let knot_count = knots::count(requests);
        let sample = Sample::spread(rows, knots::SAMPLE_ROWS);
        let code = |request: &CurveRequest<'a>| match &request.variable.categories {
            Some(categories) => Ok(Coded::levels(request.variable, categories, rows)),
            None => {
                let evidence_weight = rows.evidence_weight_for(request.variable);
                let ruler = Ruler::new(
                    knots::choose(request, evidence_weight, &sample, knot_count),
                    request.variable.placeholders.clone(),
                );
                Coded::number(request, ruler, evidence_weight, rows, storage, control)
            }
        };
        let features: Vec<_> = requests.par_iter().map(code).collect::<Result<_>>()?;
        let mut design = Self { rows, features, effects: Vec::new() };
        for at in 0..design.features.len() {
            let terms = basis::of_feature(&design.features[at]);
            design.push(Source::Feature(at), terms);
        }
        Ok(design)
    }

    /// Frees the codes that were kept.
    pub fn stream(&mut self) {
        for feature in &mut self.features {
            feature.kept = Vec::new();
        }
    }

    /// The number of terms, counting the intercept, which is the first.
    pub fn terms(&self) -> usize {
        self.effects.last().map_or(1, |effect| effect.terms.end)
    }

    pub fn push_pair(&mut self, features: FeaturePair) {
        let FeaturePair { first, second } = features;
        let pair = Pair::new(&Axis::new(&self.features[first]), &Axis::new(&self.features[second]), pair::MOST_TERMS);
        let terms = basis::Terms {
            priors: pair.priors(),
            signs: vec![0.0; pair.terms.len()],
            basis: Basis::Pair(Box::new(pair)),
        };
        self.push(Source::Pair(features), terms);
    }

    fn push(&mut self, source: Source, basis::Terms { basis, priors, signs }: basis::Terms) {
        let first = self.terms();
        self.effects.push(Effect { source, basis, terms: first..first + signs.len(), priors, signs });
    }

    /// The independent loans that the rows are worth for an effect. A pair changes within a group if either feature does.
    pub fn evidence(&self, source: Source) -> f64 {
        /// With more than this the ridge would be lost in rounding.
        const MOST: f64 = 1e9;
        let weight = |feature: usize| self.features[feature].evidence_weight;
        let evidence_weight = match source {
            Source::Feature(feature) => weight(feature),
            Source::Pair(FeaturePair { first, second }) => weight(first).min(weight(second)),
        };
        (self.rows.total() / evidence_weight).min(MOST)
    }

    pub fn pairs(&self) -> &[Effect] {
        &self.effects[self.features.len()..]
    }

    /// Each effect's codes for one block of rows.
    pub fn codes(&self, block: usize) -> Vec<BlockCodes<'_>> {
        let mut codes: Vec<_> = self.features.iter().map(|feature| feature.codes(block)).collect();
        for effect in self.pairs() {
            if let (Source::Pair(FeaturePair { first, second }), Basis::Pair(pair)) = (effect.source, &effect.basis) {
                codes.push(BlockCodes::Made(pair.codes(codes[first].view(), codes[second].view())));
            }
        }
        codes
    }
}

/// left · right.
pub fn product(left: MatRef<f64>, right: MatRef<f64>) -> Mat<f64> {
    let mut product = Mat::zeros(left.nrows(), right.ncols());
    matmul(product.as_mut(), Accum::Replace, left, right, 1.0, Par::Seq);
    product
}
