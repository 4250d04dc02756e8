//! The tensors of an Open Inference Protocol request, whose data are JSON or little-endian bytes.

mod elements;
mod from_json;
mod keys;
mod tensor;

use elements::{Datatype, Elements};
use from_json::from_json;
pub use keys::{read_keys, remove_keys};
use serde::Deserialize;
use serde_json::value::RawValue;
use tensor::Tensor;
use utoipa::ToSchema;

use super::{about_fields, absent_inputs};
use crate::base::{Code, Result, fail, listed, quoted};
use crate::scoring::answers::AllOrNothing;
use crate::scoring::{Ask, Prediction, Refusal, Scorer, Tally, Tile};

#[derive(Deserialize, ToSchema)]
pub struct Input<'a> {
    /// A feature's name. A model of numbers only also takes one tensor of any name, with a column for each feature.
    pub name: String,
    /// `[n]` or `[n, 1]` for one feature.
    pub shape: Vec<u64>,
    pub datatype: Datatype,
    #[serde(default)]
    pub parameters: Option<InputParameters>,
    /// In row-major order, flat or nested. NaN, null and the empty string are missing values.
    #[serde(default, borrow)]
    #[schema(value_type = Option<Vec<serde_json::Value>>)]
    pub data: Option<&'a RawValue>,
}

#[derive(Deserialize, ToSchema)]
pub struct InputParameters {
    /// The tensor's bytes after the JSON, in place of `data`.
    pub binary_data_size: Option<usize>,
}

/// Gives each row's prediction to `take`. `binary` is what follows the request's JSON.
pub fn score(
    scorer: &Scorer,
    given: &[Input],
    binary: &[u8],
    ask: Ask,
    mut take: impl FnMut(&Prediction),
) -> Result<Tally, Refusal> {
    let mut answers = AllOrNothing::new(scorer, ask.audience);
    score_tiles(scorer, given, binary, ask, |tile| answers.answer(tile, &mut take))?;
    answers.finish()
}

/// Gives each tile to `take` once it is scored, whatever became of its rows.
pub fn score_tiles(
    scorer: &Scorer,
    given: &[Input],
    binary: &[u8],
    ask: Ask,
    mut take: impl FnMut(&Tile),
) -> Result<()> {
    let Arrangement { rows, inputs } = arrange(scorer, given)?;
    let converted: Vec<_> = given
        .iter()
        .map(|tensor| tensor.data.map(|data| from_json(tensor, data)).transpose())
        .collect::<Result<_>>()?;
    let mut tensors = Vec::new();
    for ((elements, inputs), declared) in elements(given, &converted, binary)?.into_iter().zip(inputs).zip(given) {
        tensors.push(Tensor::new(scorer, elements, declared.datatype, inputs));
    }

    let tile_rows = Tile::best_rows(scorer).min(rows).max(1);
    let mut tile = Tile::answering(scorer, &scorer.reading, tile_rows, ask);
    for first in (0..rows).step_by(tile_rows) {
        let rows = first..rows.min(first + tile_rows);
        tile.start();
        for tensor in &mut tensors {
            tensor.read_into(&mut tile, rows.clone());
        }
        tile.score(rows.len());
        take(&tile);
    }
    Ok(())
}

/// Each tensor's elements, checked against its shape. `converted` has those that came as JSON.
fn elements<'a>(given: &[Input], converted: &'a [Option<Vec<u8>>], mut binary: &'a [u8]) -> Result<Vec<Elements<'a>>> {
    let mut all = Vec::new();
    for (tensor, converted) in given.iter().zip(converted) {
        let name = quoted(&tensor.name);
        let binary_size = tensor.parameters.as_ref().and_then(|parameters| parameters.binary_data_size);
        let elements = match (converted, binary_size) {
            (Some(bytes), None) if tensor.datatype.is_float() => Elements::new(Datatype::Fp64, bytes),
            (Some(bytes), None) => Elements::new(tensor.datatype, bytes),
            (None, Some(size)) => match binary.split_off(..size) {
                Some(bytes) => Elements::new(tensor.datatype, bytes),
                None => fail!(
                    InvalidRecord,
                    "input {name} has a binary_data_size of {size}, and fewer bytes are left in the body"
                ),
            },
            _ => fail!(InvalidRecord, "input {name} needs either data or a binary_data_size"),
        };
        let expected = tensor.shape.iter().try_fold(1u64, |all, size| all.checked_mul(*size));
        if expected.is_none() || elements.count() != expected {
            fail!(InvalidRecord, "the data of input {name} do not match its shape {:?} and its datatype", tensor.shape);
        }
        all.push(elements);
    }
    if !binary.is_empty() {
        fail!(InvalidRecord, "the body has {} more bytes than the inputs' binary_data_size add up to", binary.len());
    }
    Ok(all)
}

struct Arrangement {
    rows: usize,
    /// By tensor: the model's input for each of its columns.
    inputs: Vec<Vec<usize>>,
}

fn arrange(scorer: &Scorer, given: &[Input]) -> Result<Arrangement> {
    let width = scorer.inputs.len();
    let names = || listed(scorer.inputs.iter().map(|input| &input.name));
    let mut folded = String::new();
    if let [Input { name, shape, .. }] = given
        && let [rows, columns] = shape[..]
        && scorer.position(name, &mut folded).is_none()
    {
        if scorer.inputs.iter().any(|input| !input.takes_numbers()) || columns != width as u64 || width == 0 {
            fail!(
                InvalidRecord,
                "one tensor of all features must have {width} columns of numbers, in the order {}; or send a tensor for each, by name",
                names()
            );
        }
        return Ok(Arrangement { rows: rows as usize, inputs: vec![(0..width).collect()] });
    }

    let mut tensor_of_input = vec![None; width];
    let mut inputs = Vec::new();
    let mut rows = None;
    for (at, Input { name, shape, .. }) in given.iter().enumerate() {
        let Some(input) = scorer.position(name, &mut folded) else {
            // As in a JSON record. A version that needs fewer inputs must not break the callers of the last.
            inputs.push(Vec::new());
            continue;
        };
        if tensor_of_input[input].replace(at).is_some() {
            fail!(InvalidRecord, "input {} is given twice", quoted(name));
        }
        if !matches!(shape[..], [count] | [count, 1] if *rows.get_or_insert(count) == count) {
            fail!(
                InvalidRecord,
                "input {} has the shape {shape:?}; each must be [n] or [n, 1], with the same n",
                quoted(name)
            );
        }
        inputs.push(vec![input]);
    }
    let absent = absent_inputs(scorer, &tensor_of_input);
    if !absent.is_empty() {
        let mut detail = format!("the model also needs the inputs {}", listed(&absent));
        let ignored = given.iter().zip(&inputs).filter(|(_, inputs)| inputs.is_empty());
        let ignored: Vec<_> = ignored.map(|(tensor, _)| &tensor.name).collect();
        if !ignored.is_empty() {
            detail += &format!(", and has no use for {}", listed(ignored));
        }
        return Err(about_fields(Code::InvalidRecord, detail, &absent, "is absent"));
    }
    Ok(Arrangement { rows: rows.unwrap_or(0) as usize, inputs })
}
