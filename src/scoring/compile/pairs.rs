//! Compiles a model's pairs.

use foldhash::HashMap;

use super::{position_of, terms};
use crate::base::{Code, Error, Result, fail, limits, quoted};
use crate::model::{Pair, PairBin, Predictor};
use crate::scoring::{PairTerm, Term};

/// Each costs a pass over the rows.
const MOST_BINS: usize = 100;

pub fn compile(predictor: &Predictor, positions: &HashMap<String, usize>) -> Result<Vec<PairTerm>> {
    let pairs = predictor.terms.pairs();
    if pairs.len() > limits::PAIRS {
        fail!(InvalidOptions, "pairs: a model may have up to {} of them", limits::PAIRS);
    }
    pairs.iter().map(|pair| compile_pair(predictor, pair, positions)).collect()
}

fn compile_pair(predictor: &Predictor, pair: &Pair, positions: &HashMap<String, usize>) -> Result<PairTerm> {
    let [first, second] = &pair.features;
    let rows = axis(predictor, position_of(first, positions)?, &pair.rows)?;
    let columns = axis(predictor, position_of(second, positions)?, &pair.columns)?;
    let width = pair.columns.len();
    let is_whole = pair.log_odds.len() == pair.rows.len() && pair.log_odds.iter().all(|row| row.len() == width);
    if !is_whole || rows.feature == columns.feature {
        fail!(
            InvalidOptions,
            "pairs: {} and {} must be two features, with log_odds for each row and column",
            quoted(first),
            quoted(second)
        );
    }
    Ok(PairTerm { rows, columns, table: pair.log_odds.concat(), width })
}

fn axis(predictor: &Predictor, position: usize, bins: &[PairBin]) -> Result<Term> {
    let feature = &predictor.features[position];
    if bins.is_empty() || bins.len() > MOST_BINS {
        fail!(InvalidOptions, "pairs: {} needs from 1 to {MOST_BINS} bins", quoted(&feature.name));
    }
    terms::axis(position, feature, bins)
        .map_err(|cause| Error::new(Code::InvalidOptions, format!("pairs: {} {cause}", quoted(&feature.name))))
}
