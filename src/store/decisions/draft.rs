//! The decisions of one request, until it is ready to be answered.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tempfile::NamedTempFile;

use super::frame::{self, FORMAT, Header};
use crate::base::{Code, Error, Result, fail};
use crate::scoring::{DecisionSink, LoggedRows, Prediction, Scorer};
use crate::store::clock::MICROSECONDS_A_DAY;
use crate::store::{LogSetting, Store};

/// More than this goes to a file of its own.
const MOST_HELD_BYTES: usize = 1 << 20;

/// Who was answered by which version.
pub struct DecisionSource<'a> {
    pub model: &'a str,
    pub version: i64,
    pub scorer: &'a Scorer,
    pub caller: Option<&'a str>,
    /// The address that was asked, such as `credit` or `credit@3`.
    pub reference: &'a str,
    /// The caller's own id of the request, which a retry repeats.
    pub request: Option<&'a str>,
    pub setting: &'a LogSetting,
}

/// If it is dropped before [`Self::commit`], none of its decisions is kept.
pub struct DraftDecisions {
    store: Arc<Store>,
    header: Header,
    rows: LoggedRows,
    spilled: Option<NamedTempFile>,
    /// The first thing that went wrong. It is told at the commit.
    failure: Option<Error>,
}

impl DraftDecisions {
    /// The most memory that one holds: its rows, and the frame that is made of them.
    pub const MEMORY_BYTES: u64 = 3 * MOST_HELD_BYTES as u64;

    pub fn new(store: Arc<Store>, source: &DecisionSource) -> Result<Self> {
        let (at, guess) = store.clock.now_and_guess();
        let header = Header {
            format: FORMAT,
            model: source.model.to_owned(),
            version: source.version,
            caller: source.caller.map(str::to_owned),
            reference: Some(source.reference.to_owned()),
            request: source.request.map(str::to_owned),
            at,
            expires_at: at + i64::from(source.setting.days) * MICROSECONDS_A_DAY,
            guess,
            first_serial: 0,
            inputs: source.scorer.logged_inputs().map_err(Error::internal)?.to_owned(),
        };
        let rows = LoggedRows { bytes: Vec::with_capacity(512), count: 0 };
        Ok(Self { store, header, rows, spilled: None, failure: None })
    }

    pub fn push(&mut self, key: &str, prediction: &Prediction) {
        self.rows.push(key, prediction);
        self.spill_if_full();
    }

    fn spill_if_full(&mut self) {
        if self.rows.bytes.len() >= MOST_HELD_BYTES
            && let Err(error) = self.spill()
        {
            self.failure.get_or_insert(error);
        }
    }

    fn spill(&mut self) -> Result<()> {
        let frame = self.take_frame()?;
        let file = match &mut self.spilled {
            Some(file) => file,
            None => self.spilled.insert(self.store.draft_file()?),
        };
        Ok(file.as_file_mut().write_all(&frame)?)
    }

    fn take_frame(&mut self) -> Result<Vec<u8>> {
        self.header.first_serial = self.store.decisions.next_serial.fetch_add(self.rows.count, Relaxed);
        let frame = frame::write(&self.header, &self.rows.bytes);
        self.rows.bytes.clear();
        self.rows.count = 0;
        frame
    }

    /// Returns once the decisions are on disk. If it fails, the request must not be answered.
    pub async fn commit(mut self) -> Result<()> {
        let logged = async {
            self.refuse_if_too_late()?;
            self.write_to_journal().await?;
            self.refuse_if_too_late()
        };
        logged.await.map_err(|error| {
            Error::new(Code::Unavailable, format!("the decision could not be logged, so it is not given: {error}"))
        })
    }

    /// A stop, or a deletion of the version, ships the journal once more and misses whatever comes after.
    fn refuse_if_too_late(&self) -> Result<()> {
        if self.store.decisions.journal.is_sealed() {
            fail!(Unavailable, "this replica has stopped; use another");
        }
        self.store.refuse_if_fenced(&self.header.model, self.header.version)
    }

    async fn write_to_journal(&mut self) -> Result<()> {
        if self.spilled.is_some() {
            self.spill()?;
        }
        if let Some(error) = self.failure.take() {
            return Err(error);
        }
        if let Some(frames) = self.spilled.take() {
            return self.store.decisions.journal.adopt(frames).await;
        }
        if self.rows.count == 0 {
            return Ok(());
        }
        let frame = self.take_frame()?;
        self.store.decisions.journal.append(frame).await
    }
}

impl DecisionSink for DraftDecisions {
    fn extend(&mut self, rows: &LoggedRows) {
        self.rows.bytes.extend_from_slice(&rows.bytes);
        self.rows.count += rows.count;
        self.spill_if_full();
    }

    fn clear(&mut self) {
        self.rows = LoggedRows::default();
        self.spilled = None;
        self.failure = None;
    }
}
