//! Learns an encoding from training rows (fills, scales, levels, bins) and shows the encoded table without building it.

pub mod binning;
mod by_class;
pub mod curves;
mod dependence;
pub mod design;
mod draw;
mod encoding;
mod groups;
mod placeholders;
mod rows;
mod sample;
mod target;
mod terms;
pub mod time;
mod variable;

pub use by_class::{ByClass, Totals};
pub use draw::Draw;
pub use encoding::{Encoding, Learnt, Measured, NumberEncoding, Request};
pub use groups::{Groups, Key, find_keys, key_values};
pub use placeholders::PlaceholderSearch;
pub use rows::{BAD, GOOD, Rows, SKIP};
pub use sample::{Distinct, Sample};
pub use target::Classes;
pub use terms::{Role, TermKey};
pub use variable::{Categories, Variable};
