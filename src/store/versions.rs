//! The registry's versions.

use super::database::{FromRow, Row, Transaction, args};
use super::history::NewEvent;
use super::{Action, Author, Deletion, Details, LIVE, Page, Repeatable, Store, timestamp, to_json};
use crate::base::{Error, Result, fail, listed};
use crate::model::Model;

const SELECT: &str = "SELECT version, created_at, document FROM logitd_versions";

pub struct StoredVersion {
    pub version: i64,
    pub created_at: String,
    pub document: String,
}

impl FromRow for StoredVersion {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            version: row.get("version")?,
            created_at: timestamp(row.get("created_at")?),
            document: row.get("document")?,
        })
    }
}

/// Whether a new version is to go live.
#[derive(Clone, Copy, Default)]
pub struct Promotion {
    /// By default only a model's first sound version does.
    pub wanted: Option<bool>,
    /// It may, even if that would break the live version's callers.
    pub breaking: bool,
}

/// How a new version came about.
pub struct Adding<'a> {
    pub action: Action,
    pub promotion: Promotion,
    pub author: Author<'a>,
    pub details: Details,
    pub repeatable: Option<&'a Repeatable>,
}

impl Adding<'_> {
    pub fn new(action: Action) -> Self {
        Self {
            action,
            promotion: Promotion::default(),
            author: Author::default(),
            details: Details::default(),
            repeatable: None,
        }
    }
}

/// A version that is ready to store. It is made before the transaction, which then holds its lock for less time.
pub(super) struct NewVersion<'a> {
    name: &'a str,
    document: String,
    how: Adding<'a>,
    /// Why it should not go live unless the caller says so.
    objection: Option<String>,
}

impl<'a> NewVersion<'a> {
    pub fn new(name: &'a str, model: &'a Model, mut how: Adding<'a>) -> Result<Self> {
        how.author.note = how.author.note.or(model.origin.note.as_deref());
        Ok(Self { name, document: to_json(model)?, how, objection: model.held_back().map(String::from) })
    }
}

pub struct Added {
    pub version: i64,
    /// Whether it is live.
    pub promoted: bool,
    pub held_back: Option<String>,
    /// RFC 3339.
    pub created_at: String,
    /// An earlier request with the same key made it.
    pub is_repeat: bool,
}

/// A row of `logitd_models`.
struct Counter {
    last_version: i64,
    has_been_live: bool,
}

impl FromRow for Counter {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { last_version: row.get("last_version")?, has_been_live: row.get::<i64>("went_live")? != 0 })
    }
}

impl Transaction<'_> {
    /// `breaks` is what [`Store::begin_adding`] found.
    pub(super) async fn add_version(&mut self, new: NewVersion<'_>, breaks: Option<String>) -> Result<Added> {
        let Adding { action, promotion, author, details, .. } = new.how;
        let count = "INSERT INTO logitd_models VALUES ($1, 1, 0) \
            ON CONFLICT (name) DO UPDATE SET last_version = logitd_models.last_version + 1 \
            RETURNING last_version, went_live";
        let counter: Counter = self.one(count, args![new.name]).await?;
        let version = counter.last_version;
        let insert = "INSERT INTO logitd_versions VALUES ($1, $2, {now}, $3) RETURNING created_at";
        let created_at = self.one(insert, args![new.name, version, &new.document]).await?;

        // Unasked, only a model's first sound version goes live.
        let is_live_by_default = !counter.has_been_live && new.objection.is_none() && action != Action::Revise;
        let is_blocked = breaks.is_some() && !promotion.breaking;
        let promoted = promotion.wanted.unwrap_or(is_live_by_default) && !is_blocked;
        let held_back = if is_blocked { breaks.clone() } else { new.objection.filter(|_| !promoted) };
        let event = NewEvent::new(new.name, action, author);
        self.record(NewEvent { version: Some(version), held_back: held_back.as_deref(), details, ..event }).await?;
        if promoted {
            self.move_alias(new.name, LIVE, version, breaks, author.actor.into()).await?;
        }
        Ok(Added { version, promoted, held_back, created_at: timestamp(created_at), is_repeat: false })
    }

    pub(super) async fn require_version(&mut self, name: &str, version: i64) -> Result<()> {
        if !self.any("SELECT 1 FROM logitd_versions WHERE name = $1 AND version = $2", args![name, version]).await? {
            fail!(NotFound, "there is no {name}@{version}; see GET /v1/models/{name}/versions");
        }
        Ok(())
    }

    async fn require_deletable(&mut self, name: &str, version: Option<i64>) -> Result<()> {
        let Some(version) = version else { return self.require_model(name).await };
        self.require_version(name, version).await?;
        let pointing = "SELECT alias FROM logitd_aliases WHERE name = $1 AND version = $2";
        let aliases: Vec<String> = self.all(pointing, args![name, version]).await?;
        if !aliases.is_empty() {
            fail!(Conflict, "{name}@{version} has the alias {}; move or delete that first", listed(aliases));
        }
        if self.any("SELECT 1 FROM logitd_shadows WHERE name = $1 AND version = $2", args![name, version]).await? {
            fail!(Conflict, "{name}@{version} is the shadow; end that first, with DELETE /v1/models/{name}/shadow");
        }
        Ok(())
    }

    pub(super) async fn require_model(&mut self, name: &str) -> Result<()> {
        if !self.any("SELECT 1 FROM logitd_versions WHERE name = $1 LIMIT 1", args![name]).await? {
            fail!(NotFound, "there is no model {name}; see GET /v1/models");
        }
        Ok(())
    }
}

impl Store {
    /// Begins the transaction that is to add a version, and says whom its promotion would break.
    pub(super) async fn begin_adding(&self, new: &NewVersion<'_>) -> Result<(Transaction<'_>, Option<String>)> {
        let db = self.db().await?;
        self.skip_used_version_numbers(new.name).await?;
        match new.how.promotion.wanted {
            Some(true) => self.begin_promotion(new.name, &new.document).await,
            _ => Ok((db.begin().await?, None)),
        }
    }

    /// Stores a model that no job made.
    pub async fn add_version(&self, name: &str, model: &Model, how: Adding<'_>) -> Result<Added> {
        let repeatable = how.repeatable;
        let new = NewVersion::new(name, model, how)?;
        let (mut tx, breaks) = self.begin_adding(&new).await?;
        if let Some(version) = tx.made_earlier(repeatable).await? {
            drop(tx);
            return self.added_earlier(name, &version).await;
        }
        let added = tx.add_version(new, breaks).await?;
        tx.note_made(repeatable, &added.version.to_string()).await?;
        tx.commit().await?;
        self.mark_version_as_used(name, added.version).await;
        Ok(added)
    }

    /// The version that an earlier request with the same key made.
    pub async fn repeated_version(&self, name: &str, request: Option<&Repeatable>) -> Result<Option<Added>> {
        match self.made_earlier(request).await? {
            Some(version) => self.added_earlier(name, &version).await.map(Some),
            None => Ok(None),
        }
    }

    async fn added_earlier(&self, name: &str, version: &str) -> Result<Added> {
        let version: i64 = version.parse().map_err(Error::internal)?;
        let db = &self.database;
        let made = "SELECT created_at FROM logitd_versions WHERE name = $1 AND version = $2";
        let Some(created_at) = db.first(made, args![name, version]).await? else {
            // To make it again could undo what its deletion was for.
            fail!(Conflict, "this Idempotency-Key made {name}@{version}, which has been deleted; send a new key");
        };
        let live = "SELECT 1 FROM logitd_aliases WHERE name = $1 AND alias = $2 AND version = $3";
        let promoted = db.first::<()>(live, args![name, LIVE, version]).await?.is_some();
        let why = "SELECT held_back FROM logitd_history WHERE name = $1 AND version = $2 AND held_back IS NOT NULL";
        let held_back = db.first(why, args![name, version]).await?.filter(|_| !promoted);
        Ok(Added { version, promoted, held_back, created_at: timestamp(created_at), is_repeat: true })
    }

    /// Deletes a version, or a whole model.
    pub async fn delete_versions(&self, deletion: Deletion<'_>, author: Author<'_>) -> Result<()> {
        let db = self.db().await?;
        let name = deletion.model;
        // This is checked first too, so that a version which takes traffic is never fenced off.
        db.begin().await?.require_deletable(name, deletion.version).await?;
        let delete = db.deleting(|| async {
            let mut tx = db.begin().await?;
            tx.require_deletable(name, deletion.version).await?;
            for table in ["logitd_versions", "logitd_aliases", "logitd_shadows", "logitd_traffic", "logitd_evaluations"]
            {
                let delete = format!("DELETE FROM {table} WHERE name = $1 AND version = COALESCE($2, version)");
                tx.execute(&delete, args![name, deletion.version]).await?;
            }
            if deletion.version.is_none() {
                tx.execute("UPDATE logitd_models SET went_live = 0 WHERE name = $1", args![name]).await?;
            }
            let action = if deletion.version.is_some() { Action::DeleteVersion } else { Action::DeleteModel };
            tx.record(NewEvent { version: deletion.version, ..NewEvent::new(name, action, author) }).await?;
            tx.commit().await
        });
        self.unless_decisions_are_kept(deletion, delete).await
    }

    /// Oldest first.
    pub async fn versions(&self, name: &str, page: &mut Page) -> Result<Vec<StoredVersion>> {
        let db = self.db().await?;
        let after = page.after_number()?;
        let range = "WHERE name = $1 AND version > $2 ORDER BY version LIMIT $3";
        let sizes = format!("SELECT CAST(octet_length(document) AS BIGINT) FROM logitd_versions {range}");
        page.fit_to(db.all(&sizes, args![name, after, page.limit]).await?);
        db.all(&format!("{SELECT} {range}"), args![name, after, page.limit]).await
    }

    /// `None` if the version has been deleted.
    pub async fn document(&self, name: &str, version: i64) -> Result<Option<String>> {
        let sql = "SELECT document FROM logitd_versions WHERE name = $1 AND version = $2";
        self.db().await?.first(sql, args![name, version]).await
    }

    pub async fn version(&self, name: &str, version: i64) -> Result<StoredVersion> {
        let sql = format!("{SELECT} WHERE name = $1 AND version = $2");
        match self.db().await?.first(&sql, args![name, version]).await? {
            Some(stored) => Ok(stored),
            None => fail!(NotFound, "{name}@{version} has just been deleted"),
        }
    }
}
