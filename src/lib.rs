//! Credit default probabilities by logistic regression.
//!
//! The `logitd` binary is an HTTP service. The same reading, fitting and scoring can be used here without one:
//!
//! ```
//! use std::io::Write;
//!
//! use logitd::{Allowance, Budget, Control, FitOptions, ReadOptions, Scorer, Table};
//!
//! let mut csv = tempfile::tempfile()?;
//! let stored = tempfile::tempfile()?;
//! csv.write_all(b"late,default\n0,0\n0,0\n0,0\n0,1\n1,0\n1,1\n1,1\n1,1\n")?;
//! logitd::ingest(&csv, &stored, &ReadOptions::default(), &Allowance::default())?;
//!
//! let options = FitOptions { target: "default".into(), ..FitOptions::default() };
//! let model = logitd::fit(&Table::open(&stored)?, None, &options, &Budget::default(), &Control::default())?;
//!
//! let probabilities = Scorer::new(&model)?.probabilities(r#"[{"late": 0}, {"late": 1}]"#)?;
//! assert!((probabilities[0] - 0.25).abs() < 1e-6 && (probabilities[1] - 0.75).abs() < 1e-6);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`FitOptions`] and [`Model`] read and write the service's own JSON through serde.

#![deny(unsafe_code)]

// Each may use only those above it.
mod base;

mod cell;

mod table;

mod expr;

mod model;

mod features;

mod derive;
mod solver;

mod scoring;

mod evaluation;
mod export;

mod train;

mod revision;

mod store;

mod registry;
mod report;

mod jobs;

mod service;

mod pages;

mod http;

mod cli;

/// The parsers that the public API does not reach, for `tests/fuzz`.
#[doc(hidden)]
pub mod fuzzing {
    pub use crate::cell::{Rules, date, decimal, fold, number, short, trim};
    pub use crate::export::{Dialect, SqlOptions, pmml, sql};
    pub use crate::expr::{Expr, Formula, Kind, Operand, Scratch, conjuncts};
    pub use crate::scoring::tensors::{Input, score as score_tensors};
    pub use crate::table::source::parquet_guard;
}

pub use base::{Budget, Code, Control, Error, FieldError, Progress, Result};
#[doc(hidden)]
pub use cli::main;
pub use model::Model;
pub use scoring::Scorer;
pub use table::{Allowance, ReadOptions, Summary, Table, ingest};
pub use train::{FitOptions, fit};
