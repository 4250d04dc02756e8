//! The log's side of a dataset of outcomes: the latest decision of each of many keys, and which datasets hold a key.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Write};

use super::entry::{Entry, KeyDigest};
use super::erasure::Erasures;
use super::segment::{Inputs, SegmentReader};
use crate::base::{Error, Result};
use crate::scoring::LoggedValues;
use crate::store::database::{FromRow, Row, args};
use crate::store::disk::read_exact_at;
use crate::store::files::keys_file_name;
use crate::store::{PendingDataset, Store};
use crate::table::Allowance;

/// A file of keys is searched in pieces of this many.
const KEYS_AT_ONCE: u64 = 1 << 16;

/// What marks a dataset as one of outcomes.
pub struct OutcomeKeys {
    pub dataset: PendingDataset,
    pub count: u64,
    /// The digests of its keys, in order.
    pub file: File,
}

/// Where the latest decision of a key lies in the scratch file.
#[derive(Clone, Copy)]
struct Latest {
    at: i64,
    serial: u64,
    start: u64,
    length: u32,
}

const NOT_FOUND: Latest = Latest { at: i64::MIN, serial: 0, start: u64::MAX, length: 0 };

/// The latest decision of each of some keys.
pub struct LatestDecisions {
    /// In order, and each once.
    keys: Vec<KeyDigest>,
    latest: Vec<Latest>,
    entries: File,
    /// Of each version that made one of the decisions.
    pub inputs: BTreeMap<i64, Inputs>,
    /// The log's files that could not be read whole.
    pub damaged: Vec<String>,
}

/// What a dataset of outcomes takes from a decision.
pub struct DecidedRecord<'a> {
    pub version: i64,
    /// The day in UTC, as yyyymmdd.
    pub date: u32,
    /// They begin with the version's inputs.
    pub values: LoggedValues<'a>,
}

impl LatestDecisions {
    /// A list that grows can have room for twice its keys.
    pub const BYTES_A_KEY: u64 = (2 * size_of::<KeyDigest>() + size_of::<Latest>()) as u64;

    /// `buffer` is scratch space.
    pub fn get<'a>(&self, key: KeyDigest, buffer: &'a mut Vec<u8>) -> Result<Option<DecidedRecord<'a>>> {
        let Ok(position) = self.keys.binary_search(&key) else { return Ok(None) };
        let latest = self.latest[position];
        if latest.start == NOT_FOUND.start {
            return Ok(None);
        }
        buffer.resize(latest.length as usize, 0);
        read_exact_at(&self.entries, buffer, latest.start)?;
        let entry = Entry::take(&mut &buffer[..]).ok_or_else(Error::bug)?;
        let time = jiff::Timestamp::from_microsecond(entry.id.at).map_err(Error::internal)?;
        let day = jiff::tz::Offset::UTC.to_datetime(time);
        let date = day.year() as u32 * 10_000 + day.month() as u32 * 100 + day.day() as u32;
        Ok(Some(DecidedRecord { version: entry.version, date, values: LoggedValues(entry.body) }))
    }

    pub fn keys_found(&self) -> u64 {
        self.latest.iter().filter(|latest| latest.start != NOT_FOUND.start).count() as u64
    }

    pub fn keys_sought(&self) -> u64 {
        self.keys.len() as u64
    }

    pub fn write_keys(&self, dataset: PendingDataset, file: File) -> Result<OutcomeKeys> {
        let mut out = BufWriter::new(&file);
        for (key, latest) in self.keys.iter().zip(&self.latest) {
            if latest.start != NOT_FOUND.start {
                out.write_all(&key.to_bytes())?;
            }
        }
        out.flush()?;
        drop(out);
        Ok(OutcomeKeys { dataset, count: self.keys_found(), file })
    }
}

struct Search<'a> {
    keys: Vec<KeyDigest>,
    latest: Vec<Latest>,
    entries: BufWriter<File>,
    written_bytes: u64,
    inputs: BTreeMap<i64, Inputs>,
    erasures: Erasures,
    now: i64,
    allowance: &'a Allowance,
}

impl Search<'_> {
    /// The keys and the segment are in the same order, so one pass over both joins them.
    fn scan(&mut self, mut reader: SegmentReader) -> Result<()> {
        self.allowance.check(0)?;
        let mut position = 0;
        let mut copy = Vec::new();
        let mut take = |entry: &Entry, inputs: &Inputs| {
            while self.keys.get(position).is_some_and(|key| *key < entry.id.key) {
                position += 1;
            }
            if self.keys.get(position) != Some(&entry.id.key) {
                return Ok(());
            }
            let best = &mut self.latest[position];
            let is_later = (entry.id.at, entry.id.serial) > (best.at, best.serial);
            if is_later && entry.expires_at > self.now && !self.erasures.cover(entry.id) {
                copy.clear();
                entry.write(&mut copy);
                let length = copy.len() as u32;
                *best = Latest { at: entry.id.at, serial: entry.id.serial, start: self.written_bytes, length };
                self.entries.write_all(&copy)?;
                self.written_bytes += copy.len() as u64;
                self.inputs.entry(entry.version).or_insert_with(|| inputs.clone());
            }
            Ok(())
        };
        while reader.next(&mut take)? {}
        Ok(())
    }
}

struct OutcomesDataset {
    id: String,
    /// `None` while the dataset is being made.
    keys: Option<i64>,
}

impl FromRow for OutcomesDataset {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { id: row.get("id")?, keys: row.get("outcome_keys")? })
    }
}

impl Store {
    /// This reads the whole log on the thread that polls it, so block on it from one that is meant for long work.
    pub async fn latest_decisions(
        &self,
        model: &str,
        mut keys: Vec<KeyDigest>,
        allowance: &Allowance,
    ) -> Result<LatestDecisions> {
        keys.sort_unstable();
        keys.dedup();
        let search = RefCell::new(Search {
            latest: vec![NOT_FOUND; keys.len()],
            keys,
            entries: BufWriter::with_capacity(1 << 20, self.scratch_file()?),
            written_bytes: 0,
            inputs: BTreeMap::new(),
            erasures: self.erasures_since(model, 0).await?,
            now: self.clock.now(),
            allowance,
        });
        let shared = &search;
        let scan = |segment| async move {
            let Some(reader) = self.open_segment(&segment).await? else { return Ok(None) };
            shared.borrow_mut().scan(reader).map(Some)
        };
        let damaged = self.read_segments(model, 1, scan).await?.damaged;

        let search = search.into_inner();
        let entries = search.entries.into_inner().map_err(|failed| failed.into_error())?;
        Ok(LatestDecisions { keys: search.keys, latest: search.latest, entries, inputs: search.inputs, damaged })
    }

    /// The ids of the model's datasets of outcomes that have a row for one of the keys, or may yet get one.
    pub(super) async fn outcomes_with_any_key(&self, model: &str, keys: &[KeyDigest]) -> Result<Vec<String>> {
        let sql =
            "SELECT id, outcome_keys FROM logitd_datasets WHERE state <> 'deleted' AND outcomes_of = $1 ORDER BY id";
        let mut ids = Vec::new();
        for dataset in self.db().await?.all::<OutcomesDataset>(sql, args![model]).await? {
            if self.may_hold_any_key(&dataset, keys).await? {
                ids.push(dataset.id);
            }
        }
        Ok(ids)
    }

    /// Without its file of keys, a dataset may hold any.
    async fn may_hold_any_key(&self, dataset: &OutcomesDataset, keys: &[KeyDigest]) -> Result<bool> {
        const BYTES: u64 = KeyDigest::BYTES as u64;
        let Some(count) = dataset.keys.map(|count| count as u64) else { return Ok(true) };
        let name = keys_file_name(&dataset.id);
        for first in (0..count).step_by(KEYS_AT_ONCE as usize) {
            let span = first * BYTES..count.min(first + KEYS_AT_ONCE) * BYTES;
            let Some(bytes) = self.files.storage.read_range(&name, span).await? else { return Ok(true) };
            let (held, _) = bytes.as_chunks();
            if keys.iter().any(|key| held.binary_search(&key.to_bytes()).is_ok()) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
