//! The events that change no model: uploads, their deletion, and readings of what is confidential.
//!
//! They are numbered along with the history and kept apart from it, so that replicas need not follow them.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::database::{Transaction, args};
use super::history::{COLUMNS, NEXT_REVISION};
use super::{Action, Details, Event, Page, Scope, Store, new_id, to_json};
use crate::base::{Result, fail, lock};

/// A reading does not wait long for a database that is down. It is then recorded later.
const TIMEOUT: Duration = Duration::from_secs(1);
const MOST_UNSAVED: usize = 10_000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Access {
    pub action: Action,
    /// Empty for a dataset that is of no model.
    pub model: String,
    pub version: Option<i64>,
    pub actor: Option<String>,
    pub details: Details,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Dated {
    /// With it, an access that is saved twice is there once.
    id: String,
    created_at: i64,
    access: Access,
}

#[derive(Default)]
pub(super) struct Unsaved(pub Mutex<VecDeque<Dated>>);

impl Transaction<'_> {
    pub(super) async fn record_access(&mut self, access: &Access) -> Result<()> {
        self.insert_access(&new_id(), None, access).await
    }

    async fn insert_access(&mut self, id: &str, created_at: Option<i64>, access: &Access) -> Result<()> {
        let insert = format!(
            "INSERT INTO logitd_accesses (revision, id, scoped_by, name, action, version, actor, details, created_at) \
             VALUES ({NEXT_REVISION}, $1, $2, $3, $4, $5, $6, $7, COALESCE($8, {{now}})) ON CONFLICT (id) DO NOTHING"
        );
        let scoped_by = access.details.dataset_name.as_ref().unwrap_or(&access.model);
        let action = access.action.stored()?;
        let details = to_json(&access.details)?;
        let actor = access.actor.as_deref();
        self.execute(&insert, args![id, scoped_by, &access.model, &action, access.version, actor, &details, created_at])
            .await
    }
}

impl Store {
    /// Call it before the answer leaves. If it fails, the reading must be refused.
    pub async fn record_reading(&self, access: Access) -> Result<()> {
        {
            let mut unsaved = lock(&self.unsaved_accesses.0);
            if unsaved.len() >= MOST_UNSAVED {
                fail!(Unavailable, "this reading cannot be recorded while the database is down; try again shortly");
            }
            unsaved.push_back(Dated { id: new_id(), created_at: self.clock.now() / 1000, access });
        }
        if !matches!(tokio::time::timeout(TIMEOUT, self.save_readings()).await, Ok(Ok(()))) {
            // A full disk must not stop a look-up, and the upkeep tries again.
            _ = self.write_outbox().await;
        }
        Ok(())
    }

    pub(super) async fn save_readings(&self) -> Result<()> {
        loop {
            let Some(oldest) = lock(&self.unsaved_accesses.0).front().cloned() else { return Ok(()) };
            self.send_reading(&oldest).await?;
            lock(&self.unsaved_accesses.0).pop_front_if(|first| first.id == oldest.id);
        }
    }

    pub(super) async fn send_reading(&self, reading: &Dated) -> Result<()> {
        let mut tx = self.db().await?.begin_unsynced().await?;
        tx.insert_access(&reading.id, Some(reading.created_at), &reading.access).await?;
        tx.commit().await
    }

    /// The history of every model in the scope, with the accesses among it.
    pub async fn all_events(&self, scope: &Scope, page: &Page, newest_first: bool) -> Result<Vec<Event>> {
        let db = self.db().await?;
        let after = if newest_first && page.after.is_none() { i64::MAX } else { page.after_number()? };
        let (beyond, order) = if newest_first { ("<", "DESC") } else { (">", "ASC") };
        let range = format!("revision {beyond} $1 ORDER BY revision {order} LIMIT $2");
        let none = "CAST(NULL AS TEXT)";
        let sql = format!(
            "SELECT * FROM (SELECT {COLUMNS} FROM logitd_history WHERE {} AND {range}) AS changes \
             UNION ALL SELECT * FROM (\
                 SELECT revision, name, action, version, {none} AS alias, actor, {none} AS note, {none} AS held_back, \
                     {none} AS log, details, created_at \
                 FROM logitd_accesses WHERE {} AND {range}) AS accesses \
             ORDER BY revision {order} LIMIT $2",
            scope.condition("name", db),
            scope.condition("scoped_by", db),
        );
        db.all(&sql, args![after, page.limit]).await
    }
}
