//! An output tensor, filled one prediction at a time.

use serde::{Serialize, Serializer};

use crate::scoring::{Output, Prediction, Scorer};

pub struct Column {
    pub output: Output,
    /// Whether it is sent as bytes after the JSON.
    pub is_binary: bool,
    numbers: Vec<f64>,
    texts: Vec<Box<str>>,
}

pub fn datatype(output: Output) -> &'static str {
    if output.is_text() { "BYTES" } else { "FP64" }
}

impl Column {
    pub fn new(output: Output, is_binary: bool) -> Self {
        Self { output, is_binary, numbers: Vec::new(), texts: Vec::new() }
    }

    /// A value is held once here, and once more in the answer.
    pub fn bytes_per_row(&self, scorer: &Scorer) -> usize {
        if self.output.is_text() {
            return 48 + 2 * scorer.grades.iter().map(|grade| grade.name.len()).max().unwrap_or(0);
        }
        if self.is_binary { 16 } else { 32 }
    }

    #[inline]
    pub fn push(&mut self, prediction: &Prediction) {
        match self.output {
            Output::Probability => self.numbers.push(prediction.probability),
            Output::Horizon(shift) => self.numbers.extend(prediction.horizons.map(|horizons| horizons.at(shift))),
            Output::Score => self.numbers.push(prediction.score.unwrap_or(f64::NAN)),
            Output::Grade => self.texts.push(prediction.grade.unwrap_or_default().into()),
            Output::Decision => self.texts.push(prediction.decision.map_or("", |decision| decision.name()).into()),
        }
    }

    pub fn rows(&self) -> usize {
        self.numbers.len() + self.texts.len()
    }

    pub fn binary_size(&self) -> usize {
        size_of_val(&self.numbers[..]) + self.texts.iter().map(|text| size_of::<u32>() + text.len()).sum::<usize>()
    }

    /// The protocol puts each text after its length.
    pub fn write_binary(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(bytemuck::cast_slice(&self.numbers));
        for text in &self.texts {
            out.extend_from_slice(&(text.len() as u32).to_le_bytes());
            out.extend_from_slice(text.as_bytes());
        }
    }
}

/// As the tensor's `data`.
impl Serialize for Column {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.output.is_text() { self.texts.serialize(serializer) } else { self.numbers.serialize(serializer) }
    }
}
