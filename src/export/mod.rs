//! A model in other languages. `lower/` turns the compiled scorer into a [`Program`] of expressions, and `sql/` and
//! `pmml/` only print that. Neither knows what a term is.

mod lower;
mod pmml;
mod program;
mod sql;

pub use pmml::pmml;
use program::Program;
pub use sql::{Dialect, NameCase, SqlOptions, sql};

/// With every digit, and never read as a whole number.
fn digits(value: f64) -> String {
    // Adding 0 turns −0 into 0.
    format!("{:?}", value + 0.0)
}
