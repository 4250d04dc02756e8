//! One engine behind every route to a score.
//!
//! ```text
//! source ── cells ──▶ inputs ── derived fields ── values ──▶ terms ── log-odds ──▶ prediction
//!                                                   └─▶ drift bands
//! ```
//!
//! A [`Scorer`] is a model, compiled. A [`Tile`] scores some rows with it, of which one record is the smallest case.
//! The sources only find cells and put them in a tile, and own no rule.

mod answers;
mod bands;
mod compatibility;
mod compile;
mod complaint;
mod curve;
mod derived;
mod domain;
mod input;
mod json_answer;
mod keys;
mod logged;
mod names;
mod pair;
mod prediction;
mod reasons;
mod record;
mod row_answers;
mod schema;
mod scorer;
mod sources;
mod term;
mod tile;
mod value;

pub use answers::{Ask, Audience, Explain, PROBABILITY_UNITS, Refusal, Tally};
pub use bands::{BandCounter, Edges};
pub use compile::bin_finders;
pub use curve::Curve;
pub use derived::DerivedValue;
pub use domain::{Dates, Domain, Level, Levels, Numbers};
pub use input::Input;
pub use keys::{DecisionKeys, read_key};
pub use logged::{DecisionSink, LoggedInput, LoggedRows, LoggedValues, put_sized, take_sized};
pub use pair::PairTerm;
pub use prediction::{Output, Prediction, sigmoid};
pub use reasons::{LEAST_ADVERSE, REASONS};
pub use row_answers::{RowAnswer, RowAnswers};
pub use scorer::Scorer;
pub use sources::file::{AnswerFormat, Csv, FileLog, FileOutcome, FileRequest, as_typed, score_file};
pub use sources::stored::{Gather, Scored, Scores, score_blocks, score_table};
pub use sources::survey::{BAND_ROWS, SampledRow, Survey, band_rows};
pub use sources::{json, tensors};
pub use term::{Line, Shape, Term};
pub use tile::LARGEST_LOG_ODDS;
use tile::Tile;
