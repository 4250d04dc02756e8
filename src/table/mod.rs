//! Turns a file into typed columns in row blocks.

mod date_form;
mod file;
mod ingest;
pub mod json;
mod moments;
mod overlay;
pub mod packed;
mod reread;
pub mod source;
mod summary;

pub use date_form::DateForm;
pub use file::{BLOCK_ROWS, Level, Table};
pub use ingest::{ingest, ingest_input};
pub use moments::Moments;
pub use overlay::NewColumn;
pub use reread::{Findings, read_until_settled};
pub use source::{Allowance, InputFile, ReadOptions};
pub use summary::{Column, ColumnType, Label, SHOWN_VALUES, StoredDate, Summary};
