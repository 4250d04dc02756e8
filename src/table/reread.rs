//! The one loop that reads a file again.
//!
//! A file is read under the best guesses so far: of its columns, their types and its decimal mark. When later rows
//! overturn a guess, it is read again with what is then known. Nearly every file is read once.

use super::source::{Header, Pieces, Source};
use crate::base::Result;
use crate::cell::decimal::{Convention, Evidence};
use crate::cell::{MissingTokens, Policy};

/// How one pass over a file ended.
pub enum Findings<T> {
    /// The output stands, unless the evidence overturns the decimal mark.
    Read { output: T, evidence: Evidence },
    /// Later JSON records have these keys, which the first ones lack.
    LateKeys(Vec<String>),
    /// A guess of the pass's own was wrong. It may have evidence of the mark, to correct that in the same rereading.
    GuessOverturned(Option<Evidence>),
}

pub struct Settled<T> {
    pub output: T,
    pub convention: Convention,
    pub evidence: Evidence,
}

/// Runs `pass` over the file until no guess is overturned. `tokens` are the values that mean "missing".
pub fn read_until_settled<T>(
    mut source: Source,
    tokens: &[String],
    mut pass: impl FnMut(Header, &mut Pieces, &Policy) -> Result<Findings<T>>,
) -> Result<Settled<T>> {
    let options = source.options;
    let given_mark = options.mark()?;
    source.tokens = MissingTokens::new(tokens);
    let mut corrected = None;
    loop {
        let (findings, mut convention) = source.read(|header, pieces| {
            let convention = corrected.unwrap_or(Convention::for_file(given_mark, header.delimiter));
            let policy = Policy { convention, tokens: source.tokens.clone() };
            Ok((pass(header, pieces, &policy)?, convention))
        })?;
        match findings {
            Findings::LateKeys(keys) => source.late_keys.extend(keys),
            Findings::GuessOverturned(None) => {}
            Findings::GuessOverturned(Some(evidence)) => _ = convention.settle(&evidence)?,
            Findings::Read { output, evidence } => {
                let was_misread = convention.settle(&evidence)?;
                if !was_misread {
                    convention.check_tokens(&options.missing)?;
                    return Ok(Settled { output, convention, evidence });
                }
            }
        }
        corrected = Some(convention);
    }
}
