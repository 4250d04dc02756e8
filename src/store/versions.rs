//! The registry's versions and aliases.

use super::database::{FromRow, Row, Transaction, args};
use super::history::NewEvent;
use super::{Action, Author, Deletion, Page, Store, timestamp, to_json};
use crate::base::{Result, fail, listed};
use crate::model::{Model, Version};

/// The alias that a bare name stands for.
pub const LIVE: &str = "live";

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

/// A version that is ready to store. It is made before the transaction, which then holds its lock for less time.
pub(super) struct NewVersion<'a> {
    name: &'a str,
    document: String,
    action: Action,
    promote: Option<bool>,
    author: Author<'a>,
    /// Why it should not go live unless the caller says so.
    objection: Option<&'a str>,
}

impl<'a> NewVersion<'a> {
    pub fn new(
        name: &'a str,
        model: &'a Model,
        action: Action,
        promote: Option<bool>,
        author: Author<'a>,
    ) -> Result<Self> {
        let author = Author { note: author.note.or(model.origin.note.as_deref()), ..author };
        Ok(Self { name, document: to_json(model)?, action, promote, author, objection: model.held_back() })
    }
}

pub(super) struct AddedVersion<'a> {
    pub version: i64,
    pub promoted: bool,
    pub held_back: Option<&'a str>,
    created_at: i64,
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
    pub(super) async fn add_version<'a>(&mut self, new: &NewVersion<'a>) -> Result<AddedVersion<'a>> {
        let count = "INSERT INTO logitd_models VALUES ($1, 1, 0) \
            ON CONFLICT (name) DO UPDATE SET last_version = logitd_models.last_version + 1 \
            RETURNING last_version, went_live";
        let counter: Counter = self.one(count, args![new.name]).await?;
        let version = counter.last_version;
        let insert = "INSERT INTO logitd_versions VALUES ($1, $2, {now}, $3) RETURNING created_at";
        let created_at = self.one(insert, args![new.name, version, &new.document]).await?;

        // Unasked, only a model's first sound version goes live.
        let is_live_by_default = !counter.has_been_live && new.objection.is_none() && new.action != Action::Revise;
        let promoted = new.promote.unwrap_or(is_live_by_default);
        let held_back = if promoted { None } else { new.objection };
        let event = NewEvent::new(new.name, new.action, new.author);
        self.record(NewEvent { version: Some(version), held_back, ..event }).await?;
        if promoted {
            self.set_alias(new.name, LIVE, version, new.author.actor.into()).await?;
        }
        Ok(AddedVersion { version, promoted, held_back, created_at })
    }

    async fn set_alias(&mut self, name: &str, alias: &str, version: i64, author: Author<'_>) -> Result<()> {
        let point =
            "INSERT INTO logitd_aliases VALUES ($1, $2, $3) ON CONFLICT (name, alias) DO UPDATE SET version = $3";
        self.execute(point, args![name, alias, version]).await?;
        if alias == LIVE {
            self.execute("UPDATE logitd_models SET went_live = 1 WHERE name = $1", args![name]).await?;
        }
        let event = NewEvent::new(name, Action::SetAlias, author);
        self.record(NewEvent { version: Some(version), alias: Some(alias), ..event }).await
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
    /// Stores a model that no job made.
    pub async fn add_version(
        &self,
        name: &str,
        model: Model,
        action: Action,
        promote: Option<bool>,
        author: impl Into<Author<'_>>,
    ) -> Result<Version> {
        let db = self.db().await?;
        let new = NewVersion::new(name, &model, action, promote, author.into())?;
        self.skip_used_version_numbers(name).await?;
        let mut tx = db.begin().await?;
        let added = tx.add_version(&new).await?;
        tx.commit().await?;
        self.mark_version_as_used(name, added.version).await;
        Ok(Version {
            name: name.into(),
            version: added.version,
            aliases: if added.promoted { vec![LIVE.into()] } else { Vec::new() },
            created_at: timestamp(added.created_at),
            model,
        })
    }

    pub async fn set_alias(&self, name: &str, alias: &str, version: i64, author: impl Into<Author<'_>>) -> Result<()> {
        let mut tx = self.db().await?.begin().await?;
        tx.require_version(name, version).await?;
        tx.set_alias(name, alias, version, author.into()).await?;
        tx.commit().await
    }

    pub async fn delete_alias(&self, name: &str, alias: &str, author: impl Into<Author<'_>>) -> Result<()> {
        let author = author.into();
        let db = self.db().await?;
        db.deleting(|| async {
            let mut tx = db.begin().await?;
            let delete = "DELETE FROM logitd_aliases WHERE name = $1 AND alias = $2 RETURNING version";
            let Some(version) = tx.first(delete, args![name, alias]).await? else {
                fail!(NotFound, "model {name} has no alias {alias}; see GET /v1/models");
            };
            let event = NewEvent::new(name, Action::DeleteAlias, author);
            tx.record(NewEvent { version: Some(version), alias: Some(alias), ..event }).await?;
            tx.commit().await
        })
        .await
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
            for table in ["logitd_versions", "logitd_aliases", "logitd_traffic", "logitd_evaluations"] {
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
