//! A model's shadow, and how its answers compare with the live version's, summed over replicas. It holds no record.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::database::{FromRow, Row, Transaction, args};
use super::history::NewEvent;
use super::{Action, Author, LIVE, Store, timestamp, to_json};
use crate::base::{Result, fail};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ShadowCounts {
    /// Records that the live version scored, and that the shadow was given.
    pub records: u64,
    pub refused: u64,
    /// By field, the records that were refused for it.
    pub refused_fields: BTreeMap<String, u64>,
    /// Records that it was not given, since the replica was busy.
    pub dropped: u64,
    /// Of the probabilities of the records that both scored.
    pub live_sum: f64,
    pub shadow_sum: f64,
    /// Records on which both gave a decision.
    pub decided: u64,
    pub approve_to_decline: u64,
    pub decline_to_approve: u64,
}

impl ShadowCounts {
    pub fn add(&mut self, other: &Self) {
        self.records += other.records;
        self.refused += other.refused;
        for (field, count) in &other.refused_fields {
            *self.refused_fields.entry(field.clone()).or_default() += count;
        }
        self.dropped += other.dropped;
        self.live_sum += other.live_sum;
        self.shadow_sum += other.shadow_sum;
        self.decided += other.decided;
        self.approve_to_decline += other.approve_to_decline;
        self.decline_to_approve += other.decline_to_approve;
    }
}

pub struct StoredShadow {
    pub version: i64,
    pub live: i64,
    /// RFC 3339.
    pub since: String,
    pub counts: ShadowCounts,
}

impl FromRow for StoredShadow {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            version: row.get("version")?,
            live: row.get("live")?,
            since: timestamp(row.get("created_at")?),
            counts: row.json("counts")?,
        })
    }
}

const SELECT: &str = "SELECT version, live, created_at, counts FROM logitd_shadows";

impl Transaction<'_> {
    /// Returns whether there was one.
    pub(super) async fn end_shadow(&mut self, name: &str, author: Author<'_>) -> Result<bool> {
        let version = self.first("DELETE FROM logitd_shadows WHERE name = $1 RETURNING version", args![name]).await?;
        if version.is_some() {
            self.record(NewEvent { version, ..NewEvent::new(name, Action::DeleteShadow, author) }).await?;
        }
        Ok(version.is_some())
    }

    /// `revision` is that of the event that began the shadow. One that has ended takes nothing.
    pub(super) async fn add_shadow_counts(&mut self, revision: i64, counts: &ShadowCounts) -> Result<()> {
        let found: Option<StoredShadow> = self.first(&format!("{SELECT} WHERE revision = $1"), args![revision]).await?;
        let Some(mut shadow) = found else { return Ok(()) };
        shadow.counts.add(counts);
        let update = "UPDATE logitd_shadows SET counts = $2 WHERE revision = $1";
        self.execute(update, args![revision, &to_json(&shadow.counts)?]).await
    }
}

impl Store {
    /// A version that is the shadow already keeps its counts.
    pub async fn set_shadow(&self, name: &str, version: i64, author: Author<'_>) -> Result<()> {
        let mut tx = self.db().await?.begin().await?;
        tx.require_version(name, version).await?;
        let live = match tx.alias(name, LIVE).await? {
            None => fail!(Conflict, "model {name} has no live version, and so no traffic for a shadow"),
            Some(live) if live == version => fail!(Conflict, "{name}@{version} is live; choose another as its shadow"),
            Some(live) => live,
        };
        if tx.any("SELECT 1 FROM logitd_shadows WHERE name = $1 AND version = $2", args![name, version]).await? {
            return Ok(());
        }
        tx.end_shadow(name, author.actor.into()).await?;
        let event = NewEvent { version: Some(version), ..NewEvent::new(name, Action::SetShadow, author) };
        let revision = tx.record(event).await?;
        let insert = "INSERT INTO logitd_shadows VALUES ($1, $2, $3, $4, {now}, '{}')";
        tx.execute(insert, args![name, version, live, revision]).await?;
        tx.commit().await
    }

    /// Doing so again changes nothing.
    pub async fn delete_shadow(&self, name: &str, author: Author<'_>) -> Result<()> {
        let db = self.db().await?;
        db.deleting(|| async {
            let mut tx = db.begin().await?;
            tx.require_model(name).await?;
            tx.end_shadow(name, author).await?;
            tx.commit().await
        })
        .await
    }

    pub async fn shadow(&self, name: &str) -> Result<StoredShadow> {
        match self.db().await?.first(&format!("{SELECT} WHERE name = $1"), args![name]).await? {
            Some(shadow) => Ok(shadow),
            None => fail!(NotFound, "model {name} has no shadow; give it one with PUT /v1/models/{name}/shadow"),
        }
    }
}
