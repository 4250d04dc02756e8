//! A model in other languages. `lower/` turns the compiled scorer into a [`Program`] of expressions, and `sql/` and
//! `pmml/` only print that. Neither knows what a term is.

mod lower;
mod pmml;
mod program;
mod sql;

pub use pmml::pmml;
use program::Program;
pub use sql::{Dialect, NameCase, SqlOptions, sql};

use crate::base::{Budget, Reservation, Result};
use crate::scoring::Scorer;

/// So much needs no reservation, so that an ordinary model can be exported while a fit holds all of the memory.
const SMALL_BYTES: u64 = 2 << 20;

/// Reserves what a model's formulas take once each of their steps is guarded, as a program and as SQL.
pub(crate) fn reserve_for_formulas(scorer: &Scorer, memory: &Budget) -> Result<Reservation> {
    const BYTES_A_STEP: u64 = 4 << 10;
    let mut steps: u64 = 0;
    for derived in &scorer.derived {
        derived.expr.walk(&mut |_| steps += 1);
    }
    memory.reserve((steps * BYTES_A_STEP).saturating_sub(SMALL_BYTES))
}

/// With every digit, and never read as a whole number.
fn digits(value: f64) -> String {
    // Adding 0 turns −0 into 0.
    format!("{:?}", value + 0.0)
}
