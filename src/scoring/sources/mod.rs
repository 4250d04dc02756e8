//! Where cells come from. A source finds each input's cells and puts them in a tile. It owns no rule.

mod bins;
pub mod file;
pub mod json;
pub mod stored;
pub mod survey;
pub mod tensors;
mod training;

use super::Scorer;
use crate::base::{Code, Error, FieldError, Result, listed};

/// The column of each of the model's inputs, under its own name or else its second one. Only an input that is not
/// needed may have none.
fn bind(scorer: &Scorer, find: impl Fn(&str) -> Option<usize>, source: &str) -> Result<Vec<Option<usize>>> {
    let columns: Vec<_> = (0..scorer.inputs.len()).map(|input| scorer.names_of(input).find_map(&find)).collect();
    let absent = absent_inputs(scorer, &columns);
    if !absent.is_empty() {
        let detail =
            format!("the model needs {}, which {source} does not have; add or rename its columns", listed(&absent));
        return Err(about_fields(Code::InvalidColumn, detail, &absent, "is absent"));
    }
    Ok(columns)
}

fn absent_inputs<'a>(scorer: &'a Scorer, columns: &[Option<usize>]) -> Vec<&'a str> {
    let absent = scorer.inputs.iter().zip(columns).filter(|(input, column)| input.is_needed && column.is_none());
    absent.map(|(input, _)| &*input.name).collect()
}

/// An error that is the same for every record.
fn about_fields(code: Code, detail: String, fields: &[&str], message: &str) -> Error {
    const MOST_FIELDS: usize = 100;
    let fault = |field: &&str| FieldError { record: None, field: (*field).into(), message: message.into() };
    Error { errors: fields.iter().take(MOST_FIELDS).map(fault).collect(), ..Error::new(code, detail) }
}
