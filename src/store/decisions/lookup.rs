//! Finds a key's decisions.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::entry::{DecisionId, Entries, Entry};
use super::erasure::Erasures;
use super::segment::{Content, Inputs};
use super::segments::{READS_AT_ONCE, Reading, Segment};
use crate::base::{Code, Error, Result, listed};
use crate::cell::Cell;
use crate::cell::number::LARGEST_WHOLE;
use crate::scoring::LoggedValues;
use crate::store::{Page, Store, timestamp};

/// So many decisions of a key are read at a time.
const AT_ONCE: usize = 2000;

/// One answer, with the record that it was given for.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct LoggedDecision {
    pub id: String,
    /// RFC 3339.
    pub at: String,
    pub version: i64,
    /// The label of the key that asked; null on a server without keys.
    pub caller: Option<String>,
    /// The address that was asked, such as `credit` or `credit@3`. Null if a release before 0.3.0 logged it.
    pub reference: Option<String>,
    /// The request's `Idempotency-Key`, or else the caller's own `X-Request-Id`.
    pub request: Option<String>,
    /// The model's inputs, as it read them, and nothing else.
    #[schema(value_type = Object)]
    pub record: Map<String, Value>,
    pub probability: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grade: Option<String>,
    /// `approve` or `decline`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<String>,
    /// Worst first, whether or not the caller asked for them.
    pub reasons: Vec<LoggedReason>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct LoggedReason {
    pub feature: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    pub contribution: f64,
}

fn to_json(cell: Cell) -> Value {
    match cell {
        Cell::Empty => Value::Null,
        Cell::Number(number) if number.fract() == 0.0 && number.abs() <= LARGEST_WHOLE as f64 => (number as i64).into(),
        Cell::Number(number) => number.into(),
        other => other.spelling().into(),
    }
}

fn text_unless_empty(bytes: &[u8]) -> Option<String> {
    (!bytes.is_empty()).then(|| String::from_utf8_lossy(bytes).into_owned())
}

impl LoggedDecision {
    /// `None` if the entry does not fit its version's inputs.
    fn read(entry: &Entry, inputs: &Inputs) -> Option<Self> {
        let mut values = LoggedValues(entry.body);
        let mut record = Map::new();
        for input in inputs.iter() {
            record.insert(input.name.clone(), to_json(values.cell()?));
        }
        let mut decision = Self {
            id: entry.id.to_string(),
            at: timestamp(entry.id.at / 1000),
            version: entry.version,
            caller: text_unless_empty(entry.caller),
            reference: text_unless_empty(entry.reference),
            request: text_unless_empty(entry.request),
            record,
            probability: values.number()?,
            score: values.number(),
            grade: values.text(),
            decision: values.text(),
            reasons: Vec::new(),
        };
        while !values.is_empty() {
            let reason = LoggedReason { feature: values.text()?, code: values.text(), contribution: values.number()? };
            decision.reasons.push(reason);
        }
        Some(decision)
    }
}

/// A copy of an entry that has yet to be read.
struct Found {
    id: DecisionId,
    entry: Vec<u8>,
    inputs: Inputs,
}

/// A page of a key's decisions.
#[derive(Debug, Default)]
pub struct FoundDecisions {
    /// Oldest first.
    pub decisions: Vec<LoggedDecision>,
    /// The log's files that are damaged where some more of them could be.
    pub damaged: Vec<String>,
}

impl FoundDecisions {
    pub fn warning(&self) -> Option<String> {
        let files = listed(&self.damaged);
        (!self.damaged.is_empty())
            .then(|| format!("some decisions may be missing, since the log has damaged files: {files}"))
    }
}

impl Store {
    pub async fn decisions(&self, model: &str, key: &str, page: &Page) -> Result<FoundDecisions> {
        self.require_log(model).await?;
        let key = self.key_hasher().await?.digest(key.as_bytes());
        let page_start = match &page.after {
            None => DecisionId::before_all(key),
            Some(text) => DecisionId::parse(key, text)
                .ok_or_else(|| Error::new(Code::MalformedRequest, "after must be the next of an earlier page"))?,
        };
        // On a full disk nothing can be shipped, and what is stored should still be found.
        _ = self.ship_decisions().await;
        let erasures = self.erasures_of(model, &[key]).await?;

        // Every page starts from the key's first decision, since a retry may follow its request on a later page.
        let mut after = DecisionId::before_all(key);
        let mut seen = HashSet::new();
        let mut found = FoundDecisions::default();
        loop {
            let reading = self.find_decisions(model, after, &erasures).await?;
            let is_last = reading.found.len() < AT_ONCE;
            found.damaged.extend(reading.damaged);
            found.damaged.sort_unstable();
            found.damaged.dedup();
            for copy in reading.found {
                after = copy.id;
                let entry = Entry::take(&mut &copy.entry[..]).ok_or_else(Error::bug)?;
                let is_new = seen.insert(entry.identity());
                if entry.id > page_start && is_new {
                    found.decisions.push(LoggedDecision::read(&entry, &copy.inputs).ok_or_else(Error::bug)?);
                }
                if found.decisions.len() as i64 == page.limit {
                    return Ok(found);
                }
            }
            if is_last {
                return Ok(found);
            }
        }
    }

    /// The first [`AT_ONCE`] decisions of a key that follow `after`, and that have neither expired nor been erased.
    async fn find_decisions(&self, model: &str, after: DecisionId, erasures: &Erasures) -> Result<Reading<Found>> {
        let read = |segment| self.find_in_segment(segment, after, erasures);
        let Reading { found, damaged } = self.read_segments(model, READS_AT_ONCE, read).await?;
        let mut found: Vec<Found> = found.into_iter().flatten().collect();
        found.sort_unstable_by_key(|found| found.id);
        found.dedup_by_key(|found| found.id);
        found.truncate(AT_ONCE);
        Ok(Reading { found, damaged })
    }

    async fn find_in_segment(
        &self,
        segment: Arc<Segment>,
        after: DecisionId,
        erasures: &Erasures,
    ) -> Result<Option<Vec<Found>>> {
        let now = self.clock.now();
        let is_wanted = |entry: &Entry| {
            entry.id.key == after.key && entry.id > after && entry.expires_at > now && !erasures.cover(entry.id)
        };
        let mut found = Vec::new();
        for block in segment.index.blocks_of_key(after) {
            let span = segment.index.blocks[block].span.clone();
            let Some(packed) = self.files.storage.read_range(&segment.file.name, span).await? else { return Ok(None) };
            let Content::Entries(bytes) = segment.unpack(block, &packed) else { continue };
            for entry in Entries(&bytes).filter(is_wanted) {
                let mut copy = Vec::new();
                entry.write(&mut copy);
                found.push(Found {
                    id: entry.id,
                    entry: copy,
                    inputs: segment.index.inputs_of(entry.version)?.clone(),
                });
            }
            if found.len() >= AT_ONCE {
                break;
            }
        }
        Ok(Some(found))
    }
}
