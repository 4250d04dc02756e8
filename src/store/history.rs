//! The history of changes to the registry. Users read it, and replicas follow the registry by replaying it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::database::{FromRow, Row, Transaction, args};
use super::{Page, Store, timestamp, to_json};
use crate::base::{Result, fail};
use crate::model::FORMAT;

pub(super) const COLUMNS: &str =
    "revision, name, action, version, alias, actor, note, held_back, log, details, created_at";
pub(super) const NEXT_REVISION: &str = "(SELECT COALESCE(MAX(revision), 0) + 1 FROM \
    (SELECT MAX(revision) AS revision FROM logitd_history UNION ALL SELECT MAX(revision) FROM logitd_accesses) AS latest)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Fit,
    Import,
    Revise,
    SetAlias,
    DeleteAlias,
    DeleteVersion,
    DeleteModel,
    SetLog,
    DeleteLog,
    /// Some keys' decisions were erased.
    Erase,
    SetShadow,
    DeleteShadow,
    // Only the server's history has these.
    Upload,
    DeleteDataset,
    DeleteEvaluation,
    Export,
    /// A key's decisions were looked up.
    LookUp,
}

impl Action {
    /// An action that adds a version is stored with the format of its model, as `fit/3`. A replica of an earlier release
    /// cannot read that, so it stops following there and goes on scoring with the versions that it can load.
    pub(super) fn stored(self) -> Result<String> {
        let name = to_json(&self)?.trim_matches('"').to_owned();
        Ok(if matches!(self, Self::Fit | Self::Import | Self::Revise) { format!("{name}/{FORMAT}") } else { name })
    }

    fn from_stored(stored: &str) -> Result<Self> {
        let (name, format) = stored.split_once('/').unwrap_or((stored, "1"));
        match serde_json::from_value(name.into()) {
            Ok(action) if format.parse().is_ok_and(|format: u32| format <= FORMAT) => Ok(action),
            _ => fail!(
                Internal,
                "the history is damaged, or comes from a newer logitd; restore it, or upgrade this server"
            ),
        }
    }
}

/// What only some kinds of event have.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Details {
    /// The version that the alias had before, or that a revision was made from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<i64>,
    /// Whether `live` went back to an earlier version that had been live.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rollback: bool,
    /// What a promotion with `breaking` was known to break.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub breaks: Option<String>,
    /// What a revision changed, by the model's field.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub changes: BTreeMap<String, Change>,
    /// How many keys an erasure named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keys: Option<u64>,
    /// The id of the dataset that was uploaded or deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dataset: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dataset_name: Option<String>,
    /// Of an export.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
}

/// Null stands for a field that the model does not have.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Change {
    pub from: Value,
    pub to: Value,
}

/// What a model's decision log keeps.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"key": "application_id", "days": 760}))]
pub struct LogSetting {
    /// The field that every record must carry, and by which its decisions are found.
    pub key: String,
    /// How long each decision is kept.
    #[schema(minimum = 1, maximum = 36_500)]
    pub days: u32,
}

/// Something that a key did.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Event {
    /// Its place among all of the server's events.
    pub revision: i64,
    /// Absent for an ordinary dataset.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub model: String,
    pub action: Action,
    pub version: Option<i64>,
    pub alias: Option<String>,
    /// The label of the key that asked for it; null on a server without keys.
    pub actor: Option<String>,
    /// What the caller said about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Why the version that it added did not go live.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_back: Option<String>,
    /// The setting that `set_log` made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<LogSetting>,
    #[serde(flatten)]
    pub details: Details,
    /// RFC 3339.
    pub created_at: String,
}

impl FromRow for Event {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            revision: row.get("revision")?,
            model: row.get("name")?,
            action: Action::from_stored(&row.get::<String>("action")?)?,
            version: row.get("version")?,
            alias: row.get("alias")?,
            actor: row.get("actor")?,
            note: row.get("note")?,
            held_back: row.get("held_back")?,
            log: row.json("log")?,
            details: row.json::<Option<_>>("details")?.unwrap_or_default(),
            created_at: timestamp(row.get("created_at")?),
        })
    }
}

/// Who makes a change, and what they say about it.
#[derive(Clone, Copy, Default)]
pub struct Author<'a> {
    /// The label of the caller's key.
    pub actor: Option<&'a str>,
    pub note: Option<&'a str>,
}

impl<'a> From<Option<&'a str>> for Author<'a> {
    fn from(actor: Option<&'a str>) -> Self {
        Self { actor, note: None }
    }
}

pub(super) struct NewEvent<'a> {
    pub model: &'a str,
    pub action: Action,
    pub author: Author<'a>,
    pub version: Option<i64>,
    pub alias: Option<&'a str>,
    pub held_back: Option<&'a str>,
    pub log: Option<&'a LogSetting>,
    pub details: Details,
}

impl<'a> NewEvent<'a> {
    pub fn new(model: &'a str, action: Action, author: Author<'a>) -> Self {
        Self {
            model,
            action,
            author,
            version: None,
            alias: None,
            held_back: None,
            log: None,
            details: Details::default(),
        }
    }
}

impl Transaction<'_> {
    /// Returns the event's revision.
    pub(super) async fn record(&mut self, event: NewEvent<'_>) -> Result<i64> {
        let insert = format!(
            "INSERT INTO logitd_history ({COLUMNS}) \
             VALUES ({NEXT_REVISION}, $1, $2, $3, $4, $5, $6, $7, $8, $9, {{now}}) RETURNING revision"
        );
        let action = event.action.stored()?;
        let details = to_json(&event.details)?;
        let log = event.log.map(to_json).transpose()?;
        let values = args![
            event.model,
            &action,
            event.version,
            event.alias,
            event.author.actor,
            event.author.note,
            event.held_back,
            log.as_deref(),
            &details,
        ];
        self.one(&insert, values).await
    }
}

impl Store {
    /// Oldest first.
    pub async fn history(&self, name: &str, page: &Page) -> Result<Vec<Event>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM logitd_history WHERE name = $1 AND revision > $2 ORDER BY revision LIMIT $3"
        );
        self.db().await?.all(&sql, args![name, page.after_number()?, page.limit]).await
    }

    /// Every model's events from that revision on, oldest first.
    pub async fn events(&self, from_revision: i64, limit: usize) -> Result<Vec<Event>> {
        let sql = format!("SELECT {COLUMNS} FROM logitd_history WHERE revision >= $1 ORDER BY revision LIMIT $2");
        self.db().await?.all(&sql, args![from_revision, limit as i64]).await
    }
}
