//! Which deployment a data dir belongs to, so that its journal goes to no other.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::disk::{blocking, remove_if_present, write_whole};
use super::{StoreOptions, new_id, to_json};
use crate::base::{Result, lock};

const FILE: &str = "logitd-deployment.json";
/// The clock's offset is saved again when it has moved by this many microseconds.
const OFFSET_TOLERANCE: i64 = 100_000;

#[derive(Clone, Serialize, Deserialize)]
struct Saved {
    database: String,
    storage_url: Option<String>,
    journal: String,
    clock_offset: i64,
}

pub struct Membership {
    data_dir: PathBuf,
    storage_url: Option<String>,
    /// Names this data dir's journal, from one run to the next.
    pub journal_id: String,
    saved: Mutex<Option<Saved>>,
}

fn read(data_dir: &Path) -> Option<Saved> {
    serde_json::from_slice(&fs::read(data_dir.join(FILE)).ok()?).ok()
}

impl Membership {
    pub fn new(options: &StoreOptions, journal_is_empty: bool) -> Result<Self> {
        let storage_url = options.storage.storage_url.clone();
        let mut saved = read(&options.data_dir);
        // The data dir has moved, and may log decisions before it learns for which database.
        if journal_is_empty && saved.take_if(|saved| saved.storage_url != storage_url).is_some() {
            remove_if_present(&options.data_dir.join(FILE))?;
        }
        let journal_id = saved.as_ref().map_or_else(new_id, |saved| saved.journal.clone());
        Ok(Self { data_dir: options.data_dir.clone(), storage_url, journal_id, saved: Mutex::new(saved) })
    }

    /// The id of the database that it was last used with. A release before 0.3.0 did not note that.
    pub fn database(&self) -> Option<String> {
        lock(&self.saved).as_ref().map(|saved| saved.database.clone())
    }

    /// Whether it has been used with this database and at this address of the storage.
    pub fn is_at_home(&self, database: &str) -> bool {
        let saved = lock(&self.saved);
        saved.as_ref().is_some_and(|saved| saved.database == database && saved.storage_url == self.storage_url)
    }

    pub fn clock_offset(&self) -> i64 {
        lock(&self.saved).as_ref().map_or(0, |saved| saved.clock_offset)
    }

    /// Writes only if something has changed.
    pub async fn save(&self, database: &str, clock_offset: i64) -> Result<()> {
        if self.is_at_home(database) && (clock_offset - self.clock_offset()).abs() < OFFSET_TOLERANCE {
            return Ok(());
        }
        if self.database().is_some_and(|earlier| earlier != database) {
            // On a full disk the write fails, and no note is better than a wrong one.
            remove_if_present(&self.data_dir.join(FILE))?;
        }
        let saved = Saved {
            database: database.to_owned(),
            storage_url: self.storage_url.clone(),
            journal: self.journal_id.clone(),
            clock_offset,
        };
        let data_dir = self.data_dir.clone();
        let json = to_json(&saved)?;
        blocking(move || write_whole(&data_dir, FILE, json.as_bytes())).await?;
        *lock(&self.saved) = Some(saved);
        Ok(())
    }
}
