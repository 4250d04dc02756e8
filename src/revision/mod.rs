//! Makes a model without a fit: from a document, from a table of points, or from an earlier version.

mod import;
mod measuring;
mod points_table;
mod revise;

pub use import::{ImportOptions, Imported, is_document};
pub use measuring::{Dataset, Inherited};
pub use points_table::{read_points_table, write_points_table};
pub use revise::{Datasets, ReviseOptions, revise};
