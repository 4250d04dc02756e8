//! Counts and readings that the database has not taken. A file in the data dir carries them past a stop or a crash.
//!
//! Each run has a file of its own. To send anything in one twice does no harm.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::accesses::Dated;
use super::disk::{blocking, remove_if_present, unless_absent, write_whole};
use super::traffic::Batches;
use super::{Store, to_json};
use crate::base::{Result, lock};

pub(super) struct Outbox {
    folder: PathBuf,
    /// So that an older content cannot replace a newer one.
    turn_to_write: tokio::sync::Mutex<()>,
}

#[derive(Serialize, Deserialize)]
struct Unsent {
    database: Option<String>,
    process: String,
    batches: Batches,
    readings: VecDeque<Dated>,
}

impl Outbox {
    pub fn new(data_dir: &Path) -> Self {
        Self { folder: data_dir.join("outbox"), turn_to_write: tokio::sync::Mutex::default() }
    }
}

impl Store {
    /// Sends the counts and readings of this run and of earlier ones. What cannot be sent is then in the data dir.
    pub async fn send_outbox(&self) -> Result<()> {
        let send = async {
            self.save_traffic().await?;
            self.save_readings().await?;
            self.send_earlier_runs().await
        };
        let sent = send.await;
        sent.and(self.write_outbox().await)
    }

    /// Removes this run's file once nothing is held up.
    pub(super) async fn write_outbox(&self) -> Result<()> {
        let _turn = self.outbox.turn_to_write.lock().await;
        let folder = self.outbox.folder.clone();
        let name = format!("{}.json", self.process_id);
        if lock(&self.unsaved_traffic.batches).sending.is_empty() && lock(&self.unsaved_accesses.0).is_empty() {
            return Ok(remove_if_present(&folder.join(name))?);
        }
        let unsent = Unsent {
            database: self.database_id().map(str::to_owned).or(self.membership.database()),
            process: self.process_id.clone(),
            batches: lock(&self.unsaved_traffic.batches).clone(),
            readings: lock(&self.unsaved_accesses.0).clone(),
        };
        let json = to_json(&unsent)?;
        blocking(move || fs::create_dir_all(&folder).and_then(|()| write_whole(&folder, &name, json.as_bytes()))).await
    }

    /// A file that was written for another database stays, as does one that a later release wrote.
    async fn send_earlier_runs(&self) -> Result<()> {
        for entry in unless_absent(fs::read_dir(&self.outbox.folder))?.into_iter().flatten() {
            let path = entry?.path();
            let Some(json) = unless_absent(fs::read(&path))? else { continue };
            let Ok(unsent) = serde_json::from_slice::<Unsent>(&json) else { continue };
            if unsent.process == self.process_id || unsent.database.as_deref() != Some(self.connect().await?) {
                continue;
            }
            self.send_traffic(&unsent.process, &unsent.batches.sending).await?;
            self.send_traffic(&unsent.process, &unsent.batches.gathering).await?;
            for reading in &unsent.readings {
                self.send_reading(reading).await?;
            }
            remove_if_present(&path)?;
        }
        Ok(())
    }
}
