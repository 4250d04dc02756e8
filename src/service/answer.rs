//! An answer that is written in memory, within the limits.

use bytes::Bytes;

use crate::base::{Code, Error, Reservation, Result};
use crate::scoring::{DecisionKeys, Prediction};
use crate::store::DraftDecisions;

pub struct AnswerBuffer {
    pub bytes: Vec<u8>,
    /// What the log must keep before the answer may leave. `None` unless the request is logged.
    pub(super) decisions: Option<Box<DraftDecisions>>,
    limit: usize,
    /// `None` for the answer to a small body, which is small too.
    memory: Option<Reservation>,
    /// The length up to which the limit and the memory are known to suffice.
    allowed: usize,
    failure: Option<Error>,
}

impl AnswerBuffer {
    #[inline]
    pub(super) fn new(limit: usize, memory: Option<Reservation>) -> Self {
        let allowed = if memory.is_some() { 0 } else { limit };
        Self { bytes: Vec::new(), decisions: None, limit, memory, allowed, failure: None }
    }

    /// Ask before each small piece. Once this is false, the answer will be an error, and writing should stop.
    #[inline]
    pub fn has_room(&mut self) -> bool {
        self.bytes.len() <= self.allowed || self.extend_allowance()
    }

    /// Adds a prediction to those that the log must keep, under the next of the keys.
    #[inline]
    pub fn log(&mut self, keys: Option<&mut DecisionKeys>, prediction: &Prediction) {
        if let (Some(keys), Some(decisions)) = (keys, &mut self.decisions) {
            decisions.push(keys.take_next(), prediction);
        }
    }

    #[cold]
    fn extend_allowance(&mut self) -> bool {
        if self.failure.is_none() {
            self.failure = self.make_room(self.bytes.len()).err();
        }
        self.failure.is_none()
    }

    /// Fails unless the answer may grow to `length`.
    pub fn make_room(&mut self, length: usize) -> Result<()> {
        if length > self.limit {
            let limit = self.limit;
            let detail = format!(
                "the answer would be over the limit of {limit} bytes; send fewer records at once, or use predict/file"
            );
            return Err(Error::new(Code::TooLarge, detail));
        }
        if let Some(memory) = &mut self.memory {
            let allowed = (length + length / 8 + (64 << 10)).min(self.limit);
            // While a vector grows, its old and its new copy both exist.
            memory.grow_to(2 * allowed as u64)?;
            self.allowed = allowed;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn finish(mut self) -> Result<Bytes> {
        self.has_room();
        match (self.failure, self.memory) {
            (Some(failure), _) => Err(failure),
            (None, Some(memory)) => Ok(held_until_sent(self.bytes, memory)),
            (None, None) => Ok(self.bytes.into()),
        }
    }
}

/// Bytes that count against the memory limit until their caller has read them.
pub(super) fn held_until_sent(bytes: Vec<u8>, mut memory: Reservation) -> Bytes {
    struct Held {
        bytes: Vec<u8>,
        _memory: Reservation,
    }

    impl AsRef<[u8]> for Held {
        fn as_ref(&self) -> &[u8] {
            &self.bytes
        }
    }

    memory.shrink_to(bytes.len() as u64);
    memory.force_to(bytes.len() as u64);
    Bytes::from_owner(Held { bytes, _memory: memory })
}
