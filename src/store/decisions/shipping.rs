//! Moves decisions from the journal to the storage. A file is removed only once all of it is there.

use std::collections::{BTreeMap, VecDeque, btree_map};
use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::entry::{DecisionId, Entry, KeyHasher};
use super::erasure::Erasures;
use super::frame::{self, Header, Next};
use super::off_thread;
use super::segment::Inputs;
use super::segment_writer::{SegmentWriter, WrittenSegment};
use crate::base::{Error, Result, fail};
use crate::scoring::take_sized;
use crate::store::Store;
use crate::store::clock::Clock;
use crate::store::database::args;
use crate::store::disk::{remove_if_present, unless_absent};

/// So much is sorted in memory at a time.
const LOAD_BYTES: usize = 12 << 20;

/// One model's decisions, in the order of the journal.
#[derive(Default)]
struct Unsorted {
    entries: Vec<u8>,
    /// Each entry's id, and where it starts.
    places: Vec<(DecisionId, usize)>,
    inputs: BTreeMap<i64, Inputs>,
}

impl Unsorted {
    fn add_frame(&mut self, header: &Header, mut rows: &[u8], hasher: &KeyHasher) -> Result<()> {
        if let btree_map::Entry::Vacant(vacant) = self.inputs.entry(header.version) {
            vacant.insert(serde_json::from_str(header.inputs.get()).map_err(Error::internal)?);
        }
        let caller = header.caller.as_deref().unwrap_or_default().as_bytes();
        let reference = header.reference.as_deref().unwrap_or_default().as_bytes();
        let request = header.request.as_deref().unwrap_or_default().as_bytes();
        let mut serial = header.first_serial;
        while !rows.is_empty() {
            let key = take_sized(&mut rows).ok_or_else(Error::bug)?;
            let body = take_sized(&mut rows).ok_or_else(Error::bug)?;
            let id = DecisionId { key: hasher.digest(key), at: header.at, serial };
            self.places.push((id, self.entries.len()));
            let entry =
                Entry { id, expires_at: header.expires_at, version: header.version, caller, body, reference, request };
            entry.write(&mut self.entries);
            serial += 1;
        }
        Ok(())
    }

    fn first_at(&self) -> i64 {
        self.places.iter().map(|(id, _)| id.at).min().unwrap_or(i64::MAX)
    }

    fn write_segment(mut self, erasures: &Erasures, mut writer: SegmentWriter) -> Result<Option<WrittenSegment>> {
        self.places.sort_unstable();
        for (id, start) in self.places {
            if !erasures.cover(id) {
                let entry = Entry::take(&mut &self.entries[start..]).ok_or_else(Error::bug)?;
                writer.push(&entry, &self.inputs[&entry.version])?;
            }
        }
        writer.finish()
    }
}

/// What was read of the journal in one go.
#[derive(Default)]
struct Load {
    by_model: BTreeMap<String, Unsorted>,
    /// The files that were read to their end.
    finished: Vec<PathBuf>,
}

struct JournalReader {
    files: VecDeque<PathBuf>,
    /// The first of the files, once it has been begun.
    open: Option<BufReader<File>>,
    hasher: KeyHasher,
    clock: Arc<Clock>,
}

impl JournalReader {
    fn next_load(&mut self) -> Result<Load> {
        let mut load = Load::default();
        let mut loaded_bytes = 0;
        let mut content = Vec::new();
        while loaded_bytes < LOAD_BYTES && !self.files.is_empty() {
            if self.next_frame(&mut content)? {
                let (mut header, rows) = frame::parse(&content)?;
                header.settle(&self.clock);
                let model = load.by_model.entry(header.model.clone()).or_default();
                let bytes_before = model.entries.len();
                model.add_frame(&header, rows, &self.hasher)?;
                loaded_bytes += model.entries.len() - bytes_before;
            } else if let Some(path) = self.files.pop_front() {
                self.open = None;
                load.finished.push(path);
            }
        }
        Ok(load)
    }

    /// Whose the oldest decision is.
    fn first_model(&mut self) -> Result<Option<String>> {
        let mut content = Vec::new();
        while !self.files.is_empty() {
            if self.next_frame(&mut content)? {
                return Ok(Some(frame::parse(&content)?.0.model));
            }
            self.files.pop_front();
            self.open = None;
        }
        Ok(None)
    }

    /// Returns whether the first file had another.
    fn next_frame(&mut self, content: &mut Vec<u8>) -> Result<bool> {
        let path = &self.files[0];
        if self.open.is_none() {
            self.open = unless_absent(File::open(path))?.map(|file| BufReader::with_capacity(256 << 10, file));
        }
        let Some(file) = &mut self.open else { return Ok(false) };
        loop {
            match frame::read(file, content)? {
                Next::Frame => return Ok(true),
                Next::End | Next::Torn => return Ok(false),
                Next::Damaged => {
                    tracing::error!(file = %path.display(), "a damaged part of the journal is passed over")
                }
            }
        }
    }
}

impl Store {
    /// Returns once every decision that this process has answered is in the storage.
    pub async fn ship_decisions(&self) -> Result<()> {
        let mut closed = self.decisions.closed_journals.lock().await;
        // What an earlier try left goes first. During an outage, the open file then stays open and files do not pile up.
        self.ship_files(&mut closed).await?;
        let fences_read_at = self.decisions.fences_read_at.load(SeqCst);
        *closed = self.decisions.journal.close_files().await?;
        self.ship_files(&mut closed).await?;
        self.decisions.shipped_until.store(fences_read_at, SeqCst);
        Ok(())
    }

    /// At a stop. No decision is given after this, so if it succeeds the data dir holds none.
    pub async fn ship_last_decisions(&self) -> Result<()> {
        self.decisions.journal.seal();
        self.ship_decisions().await?;
        if self.is_shared() && self.database_id().is_some() {
            // If this fails, deletions wait for the data dir as they would after a kill.
            _ = self.check_in().await;
        }
        Ok(())
    }

    /// A journal holds customers' records, which belong in the deployment that answered them and in no other.
    pub(in crate::store) async fn refuse_foreign_journal(&self, database_id: &str) -> Result<()> {
        let files = self.decisions.journal.files()?.into();
        let mut reader =
            JournalReader { files, open: None, hasher: KeyHasher::new(database_id), clock: self.clock.clone() };
        let Some(model) = reader.first_model()? else { return Ok(()) };
        let is_ours = match self.membership.database() {
            Some(owner) => owner == database_id,
            None => {
                let has_logged = "SELECT 1 FROM logitd_history WHERE name = $1 AND log IS NOT NULL LIMIT 1";
                self.database.first::<()>(has_logged, args![&model]).await?.is_some()
            }
        };
        if !is_ours {
            fail!(
                Conflict,
                "the journal in the data dir holds decisions of {model} that were logged for another database; \
                 start with that --database-url and --storage-url to store them, or choose another --data-dir"
            );
        }
        Ok(())
    }

    /// Takes each file off the list as it is removed.
    async fn ship_files(&self, files: &mut Vec<PathBuf>) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let hasher = self.key_hasher().await?;
        let mut reader =
            JournalReader { files: files.iter().cloned().collect(), open: None, hasher, clock: self.clock.clone() };
        while !files.is_empty() {
            let load;
            (load, reader) = off_thread(move || Ok((reader.next_load()?, reader))).await?;
            for (model, unsorted) in load.by_model {
                let erasures = self.erasures_since(&model, unsorted.first_at()).await?;
                let writer = self.segment_writer(unsorted.entries.len() as u64)?;
                let segment = off_thread(move || unsorted.write_segment(&erasures, writer)).await?;
                self.add_segment(&model, segment).await?;
            }
            let finished = load.finished.len();
            off_thread(move || Ok(load.finished.iter().try_for_each(|path| remove_if_present(path))?)).await?;
            files.drain(..finished);
        }
        Ok(())
    }
}
