//! A model in its parts, and the JSON that shows them. There is no rule of scoring here.

mod coefficient;
mod correlations;
mod curves;
mod document;
mod drift;
mod evaluation;
mod field;
mod fingerprint;
mod fit;
mod formats;
pub mod jeffreys;
mod measurements;
mod origin;
mod policy;
mod predictor;
mod sampling;
mod scorecard;
mod version;
mod warning;

pub use coefficient::*;
pub use correlations::*;
pub use curves::*;
pub use document::*;
pub use drift::*;
pub use evaluation::*;
pub use field::*;
pub use fit::*;
pub use formats::*;
pub use measurements::*;
pub use origin::*;
pub use policy::*;
pub use predictor::*;
pub use sampling::*;
pub use scorecard::*;
pub use version::*;
pub use warning::*;
