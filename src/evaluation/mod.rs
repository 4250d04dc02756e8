//! What scores show: metrics, back-tests, drift and calibration.

mod bands;
pub mod baseline;
mod book;
mod calibrate;
mod cohort;
mod drift;
mod evaluate;
mod loans;
mod measure;
mod paired;
mod ranking;
mod rates;
mod segments;
mod shift;
mod sorted;
mod swaps;
mod term_structure;

pub use bands::{WeightedValue, decile_edges, pool_levels};
pub use calibrate::{CalibrateOptions, calibrate};
pub use drift::{drift, have_the_same_bands, stability_index};
pub use evaluate::{Contender, EvaluateOptions, EvaluationRequest, evaluate};
pub use loans::{Choice, DECIDED_AT, Loans, Outcome};
pub use measure::{BLOCKS_AT_ONCE, Measured, measure};
pub use paired::paired_test;
pub use ranking::Ranking;
pub use shift::{recalibrate, shift_intercept};
