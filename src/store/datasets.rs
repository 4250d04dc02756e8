//! Datasets. One is recorded as pending, then its file is made durable, then it becomes visible.

use std::convert::Infallible;
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use tokio::sync::oneshot;
use utoipa::ToSchema;

use super::database::{FromRow, Row, args};
use super::files::{keys_file_name, summary_file_name};
use super::{Access, Action, Details, OutcomeKeys, Page, Repeatable, Scope, Store, new_id, timestamp, to_json};
use crate::base::{Code, Result, fail, quoted};
use crate::table::Summary;

/// How often a pending dataset's upload says that it is still running.
const HEARTBEAT: Duration = Duration::from_secs(5);
/// An upload that has not said so for this long was abandoned.
const ABANDONED_MS: i64 = 30_000;

const SELECT_READY: &str =
    "SELECT id, name, created_at, sha256, summary, outcomes_of FROM logitd_datasets WHERE state = 'ready'";

/// What a key's scope must cover. A dataset of outcomes that has no name goes by its model's.
const SCOPING_NAME: &str = "COALESCE(name, outcomes_of)";

/// An uploaded table. It never changes.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Dataset {
    pub id: String,
    pub name: Option<String>,
    /// RFC 3339.
    pub created_at: String,
    /// Of the bytes that were sent.
    pub sha256: String,
    /// The model whose logged decisions it was made from. Only an admin key may use it, or see its columns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcomes_of: Option<String>,
    #[serde(flatten)]
    pub summary: Summary,
}

/// A table that has been read, and is not yet stored.
pub struct DraftDataset {
    pub summary: Summary,
    pub file: NamedTempFile,
    /// For a dataset of outcomes.
    pub outcome_keys: Option<OutcomeKeys>,
}

/// What is known of the request that sent a dataset.
#[derive(Default)]
pub struct Upload {
    pub name: Option<String>,
    pub sha256: String,
    pub actor: Option<String>,
    pub repeatable: Option<Repeatable>,
}

/// What the history says of a dataset.
struct Titles {
    name: Option<String>,
    outcomes_of: Option<String>,
}

impl FromRow for Titles {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { name: row.get("name")?, outcomes_of: row.get("outcomes_of")? })
    }
}

impl Titles {
    fn access(self, action: Action, id: &str, actor: Option<&str>) -> Access {
        let details = Details { dataset: Some(id.to_owned()), dataset_name: self.name, ..Details::default() };
        let model = self.outcomes_of.unwrap_or_default();
        Access { action, model, version: None, actor: actor.map(String::from), details }
    }
}

/// The id of a dataset of outcomes that is being made, which an erasure lists. To drop it gives the dataset up.
pub struct PendingDataset {
    id: String,
    pub(super) outcomes_of: String,
    _is_wanted: oneshot::Sender<()>,
}

impl FromRow for Dataset {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            name: row.get("name")?,
            created_at: timestamp(row.get("created_at")?),
            sha256: row.get("sha256")?,
            outcomes_of: row.get("outcomes_of")?,
            summary: row.json("summary")?,
        })
    }
}

impl Store {
    /// Where to write a table for [`Self::add_dataset`].
    pub fn draft_file(&self) -> Result<NamedTempFile> {
        Ok(NamedTempFile::new_in(&self.files.temporary)?)
    }

    /// Call it before reading the log, so that an erasure either comes before that reading or lists the dataset.
    pub async fn begin_outcomes(self: &Arc<Self>, model: &str) -> Result<PendingDataset> {
        let id = new_id();
        let insert = "INSERT INTO logitd_datasets (id, state, created_at, sha256, summary, outcomes_of) \
            VALUES ($1, 'pending', {now}, '', '', $2)";
        self.db().await?.execute(insert, args![&id, model]).await?;
        let (is_wanted, dropped) = oneshot::channel();
        let pending = PendingDataset { id: id.clone(), outcomes_of: model.to_owned(), _is_wanted: is_wanted };
        let store = self.clone();
        tokio::spawn(async move {
            tokio::select! {
                _ = dropped => {}
                never = store.keep_pending(&id) => match never {},
            }
            let give_up = "UPDATE logitd_datasets SET state = 'deleted' WHERE id = $1 AND state = 'pending'";
            _ = store.database.execute(give_up, args![&id]).await;
        });
        Ok(pending)
    }

    pub async fn add_dataset(&self, upload: Upload, draft: DraftDataset) -> Result<Dataset> {
        let Upload { name, sha256, actor, repeatable } = upload;
        if let Some(earlier) = self.made_earlier(repeatable.as_ref()).await? {
            return self.uploaded_earlier(&earlier).await;
        }
        let DraftDataset { summary, file, outcome_keys } = draft;
        let db = self.db().await?;
        let id = outcome_keys.as_ref().map_or_else(new_id, |keys| keys.dataset.id.clone());
        let outcomes_of = outcome_keys.as_ref().map(|keys| keys.dataset.outcomes_of.clone());
        let key_count = outcome_keys.as_ref().map(|keys| keys.count as i64);
        let describe = if outcome_keys.is_some() {
            "UPDATE logitd_datasets SET name = $2, sha256 = $3, summary = $4, outcome_keys = $5 \
             WHERE id = $1 AND state = 'pending'"
        } else {
            "INSERT INTO logitd_datasets (id, name, state, created_at, sha256, summary, outcome_keys) \
             VALUES ($1, $2, 'pending', {now}, $3, $4, $5)"
        };
        let summary_in_row = if outcome_keys.is_some() { to_json(&summary.outline())? } else { to_json(&summary)? };
        db.execute(describe, args![&id, name.as_deref(), &sha256, &summary_in_row, key_count]).await?;

        let stored = tokio::select! {
            stored = self.put_dataset_files(&id, file, &summary, outcome_keys.as_ref()) => stored,
            never = self.keep_pending(&id) => match never {},
        };
        if let Err(error) = stored {
            self.try_to_erase_dataset(&id).await;
            return Err(error);
        }

        let mut tx = db.begin().await?;
        if let Some(earlier) = tx.made_earlier(repeatable.as_ref()).await? {
            drop(tx);
            self.try_to_erase_dataset(&id).await;
            return self.uploaded_earlier(&earlier).await;
        }
        // If this fails it may still have committed, so the file stays for the sweep to judge.
        let publish = "UPDATE logitd_datasets SET state = 'ready', created_at = {now} \
            WHERE id = $1 AND state = 'pending' RETURNING created_at";
        let Some(created_at) = tx.first(publish, args![&id]).await? else {
            drop(tx);
            self.try_to_erase_dataset(&id).await;
            fail!(Unavailable, "the dataset was deleted, or held up for too long, before it was stored; send it again");
        };
        let titles = Titles { name: name.clone(), outcomes_of: outcomes_of.clone() };
        tx.record_access(&titles.access(Action::Upload, &id, actor.as_deref())).await?;
        tx.note_made(repeatable.as_ref(), &id).await?;
        tx.commit().await?;
        tracing::info!(dataset = id, rows = summary.rows, columns = summary.columns.len(), "dataset stored");
        Ok(Dataset { id, name, created_at: timestamp(created_at), sha256, outcomes_of, summary })
    }

    async fn uploaded_earlier(&self, id: &str) -> Result<Dataset> {
        match self.dataset(id).await {
            Err(error) if error.code == Code::NotFound => {
                fail!(Conflict, "this Idempotency-Key made dataset {id}, which has been deleted; send a new key")
            }
            outcome => outcome,
        }
    }

    async fn put_dataset_files(
        &self,
        id: &str,
        table: NamedTempFile,
        summary: &Summary,
        keys: Option<&OutcomeKeys>,
    ) -> Result<()> {
        if let Some(keys) = keys {
            self.files.storage.upload(&keys_file_name(id), keys.file.try_clone()?).await?;
            self.files.storage.write(&summary_file_name(id), to_json(summary)?.into_bytes()).await?;
        }
        self.files.put(id, table).await
    }

    async fn keep_pending(&self, id: &str) -> Infallible {
        let touch = "UPDATE logitd_datasets SET created_at = {now} WHERE id = $1 AND state = 'pending'";
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            _ = self.database.execute(touch, args![id]).await;
        }
    }

    /// By id, or else the newest of that name.
    pub async fn dataset(&self, wanted: &str) -> Result<Dataset> {
        let sql = match uuid::Uuid::try_parse(wanted) {
            Ok(_) => format!("{SELECT_READY} AND id = $1"),
            Err(_) => format!("{SELECT_READY} AND name = $1 ORDER BY created_at DESC, id DESC LIMIT 1"),
        };
        let Some(mut dataset) = self.db().await?.first::<Dataset>(&sql, args![wanted]).await? else {
            fail!(
                NotFound,
                "there is no dataset {}; upload it with POST /v1/datasets, or see GET /v1/datasets",
                quoted(wanted)
            );
        };
        if dataset.outcomes_of.is_some()
            && let Some(summary) = self.summary_of_outcomes(&dataset.id).await?
        {
            dataset.summary = summary;
        }
        Ok(dataset)
    }

    /// `None` for one that was made under schema 2, whose row has the whole summary.
    async fn summary_of_outcomes(&self, id: &str) -> Result<Option<Summary>> {
        let name = summary_file_name(id);
        let Some(json) = self.files.storage.read(&name).await? else {
            self.files.storage.check_mark().await?;
            return Ok(None);
        };
        let Ok(summary) = serde_json::from_slice(&json) else {
            fail!(Internal, "the file {name} is damaged; restore it from a backup, or send the outcomes again");
        };
        Ok(Some(summary))
    }

    /// `None` for an id that names no dataset.
    pub async fn scoping_name_of_dataset(&self, id_or_name: &str) -> Result<Option<String>> {
        if uuid::Uuid::try_parse(id_or_name).is_err() {
            return Ok(Some(id_or_name.to_owned()));
        }
        let sql = format!("SELECT COALESCE({SCOPING_NAME}, '') FROM logitd_datasets WHERE id = $1");
        self.db().await?.first(&sql, args![id_or_name]).await
    }

    pub async fn dataset_name(&self, id: &str) -> Result<Option<String>> {
        Ok(self.db().await?.first("SELECT name FROM logitd_datasets WHERE id = $1", args![id]).await?.flatten())
    }

    /// The ids of a dataset and of every other upload of its file that was read in the same way.
    pub async fn copies_of_dataset(&self, id: &str) -> Result<Vec<String>> {
        let sql = "SELECT b.id FROM logitd_datasets a, logitd_datasets b \
             WHERE a.id = $1 AND b.sha256 = a.sha256 AND b.summary = a.summary";
        self.db().await?.all(sql, args![id]).await
    }

    /// Newest first. A dataset of outcomes has only the outline of its summary.
    pub async fn datasets(&self, scope: &Scope, page: &mut Page) -> Result<Vec<Dataset>> {
        let db = self.db().await?;
        let before = page.before_id();
        let range = format!("AND id < $1 AND {} ORDER BY id DESC LIMIT $2", scope.condition(SCOPING_NAME, db));
        let sizes =
            format!("SELECT CAST(octet_length(summary) AS BIGINT) FROM logitd_datasets WHERE state = 'ready' {range}");
        page.fit_to(db.all(&sizes, args![&before, page.limit]).await?);
        db.all(&format!("{SELECT_READY} {range}"), args![&before, page.limit]).await
    }

    pub async fn dataset_file(&self, id: &str) -> Result<File> {
        self.files.open(id).await
    }

    pub async fn delete_dataset(&self, id: &str, actor: Option<&str>) -> Result<()> {
        self.db().await?.deleting(|| self.hide_dataset(id, actor)).await?;
        self.try_to_erase_dataset(id).await;
        Ok(())
    }

    async fn hide_dataset(&self, id: &str, actor: Option<&str>) -> Result<()> {
        let mut tx = self.database.begin().await?;
        let needing = "SELECT id FROM logitd_jobs \
            WHERE state IN ('queued', 'running') AND (dataset = $1 OR validation_dataset = $1) LIMIT 1";
        if let Some(job) = tx.first::<String>(needing, args![id]).await? {
            fail!(Conflict, "job {job} needs this dataset; wait for it or cancel it first");
        }
        let hide = "UPDATE logitd_datasets SET state = 'deleted' WHERE id = $1 AND state <> 'deleted' RETURNING name, outcomes_of";
        let Some(titles) = tx.first::<Titles>(hide, args![id]).await? else {
            fail!(
                NotFound,
                "no dataset has the id {}; deleting takes an id and never a name, so look it up with GET /v1/datasets",
                quoted(id)
            );
        };
        tx.record_access(&titles.access(Action::DeleteDataset, id, actor)).await?;
        tx.commit().await
    }

    /// The sweep finishes what fails here, so a caller does not wait out the retries of a storage that is down.
    async fn try_to_erase_dataset(&self, id: &str) {
        _ = tokio::time::timeout(Duration::from_secs(2), self.erase_dataset(id)).await;
    }

    /// The row goes last, so that a file which could not be deleted is tried again.
    async fn erase_dataset(&self, id: &str) -> Result<()> {
        self.files.delete(id).await?;
        let delete = "DELETE FROM logitd_datasets WHERE id = $1 RETURNING outcomes_of";
        let outcomes_of: Option<String> = self.database.write(delete, args![id]).await?.flatten();
        // A summary from schema 2 can quote a customer whose decisions have been erased.
        if outcomes_of.is_some() {
            self.database.checkpoint().await;
        }
        Ok(())
    }

    /// Removes the files that the database lists as deleted or abandoned, and never any other.
    pub async fn sweep_datasets(&self) -> Result<()> {
        let db = self.db().await?;
        let abandon =
            "UPDATE logitd_datasets SET state = 'deleted' WHERE state = 'pending' AND created_at < {now} - $1";
        db.deleting(|| async { db.execute(abandon, args![ABANDONED_MS]).await }).await?;

        // One file that cannot be deleted must not keep the others.
        let mut outcome = Ok(());
        for id in db.all::<String>("SELECT id FROM logitd_datasets WHERE state = 'deleted'", args![]).await? {
            outcome = outcome.and(self.erase_dataset(&id).await);
        }
        for id in self.files.cached()? {
            let kept = "SELECT 1 FROM logitd_datasets WHERE id = $1 AND state <> 'deleted'";
            if db.first::<()>(kept, args![&id]).await?.is_none() {
                self.files.drop_from_cache(&id).await?;
            }
        }
        db.keep_reserve();
        outcome.and(self.retry_version_markers().await)
    }
}
