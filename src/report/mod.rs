//! A model's report, and the tables and charts that the console and the command line share with it.
//!
//! Everything here is a pure function of its arguments. The templates escape all the text that they are given.

pub mod backtests;
pub mod chart;
pub mod coefficients;
pub mod columns;
pub mod cutoffs;
pub mod decisions;
pub mod distribution;
pub mod drift;
mod effects;
pub mod facts;
pub mod features;
pub mod figures;
pub mod history;
mod page;
pub mod pairs;
pub mod performance;
mod scale;
pub mod table;
pub mod tiles;
pub mod time;
pub mod verdict;

pub use page::{Dossier, page};
