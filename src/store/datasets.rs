//! Datasets. One is recorded as pending, then its file is made durable, then it becomes visible.

use std::fs::File;
use std::time::Duration;

use serde::Serialize;
use tempfile::NamedTempFile;
use utoipa::ToSchema;

use super::database::{Row, args};
use super::{Page, Store, from_json, new_id, timestamp, to_json};
use crate::base::{Result, fail, quoted};
use crate::table::Summary;

/// An upload that shows no life for this long was abandoned.
const ABANDONED_MS: i64 = 30_000;

/// An uploaded table. It never changes.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Dataset {
    pub id: String,
    pub name: Option<String>,
    /// RFC 3339.
    pub created_at: String,
    /// Of the bytes that were sent.
    pub sha256: String,
    #[serde(flatten)]
    pub summary: Summary,
}

macro_rules! select {
    ($rest:literal) => {
        concat!("SELECT id, name, created_at, sha256, summary FROM datasets WHERE state = 'ready' AND ", $rest)
    };
}

fn dataset(mut row: Row) -> Result<Dataset> {
    Ok(Dataset {
        id: row.text(),
        name: row.maybe_text(),
        created_at: timestamp(row.number()),
        sha256: row.text(),
        summary: from_json(&row.text())?,
    })
}

impl Store {
    /// Where to write a table for [`Self::add_dataset`].
    pub fn draft_file(&self) -> Result<NamedTempFile> {
        Ok(NamedTempFile::new_in(&self.files.temporary)?)
    }

    pub async fn add_dataset(
        &self,
        name: Option<String>,
        sha256: String,
        summary: Summary,
        draft: NamedTempFile,
    ) -> Result<Dataset> {
        let (id, text) = (new_id(), to_json(&summary)?);
        let pending = "INSERT INTO datasets (id, name, state, created_at, sha256, summary) VALUES ($1, $2, 'pending', {now}, $3, $4)";
        self.db.write(pending, args![&id, name.as_deref(), &sha256, &text]).await?;
        let alive = async {
            loop {
                tokio::time::sleep(Duration::from_secs(5)).await;
                _ = self
                    .db
                    .write("UPDATE datasets SET created_at = {now} WHERE id = $1 AND state = 'pending'", args![&id])
                    .await;
            }
        };
        let stored = tokio::select! { stored = self.files.put(&id, draft) => stored, never = alive => never };
        if stored.is_ok() {
            // If this fails it may still have committed, so the file stays for the sweep to judge.
            let publish = "UPDATE datasets SET state = 'ready', created_at = {now} WHERE id = $1 AND state = 'pending' RETURNING created_at";
            if let Some(mut row) = self.db.write(publish, args![&id]).await?.pop() {
                tracing::info!(dataset = id, rows = summary.rows, columns = summary.columns.len(), "dataset stored");
                return Ok(Dataset { id, name, created_at: timestamp(row.number()), sha256, summary });
            }
        }
        self.try_to_erase(&id).await;
        stored?;
        fail!(Unavailable, "the upload was held up for too long to be stored; send it again")
    }

    /// By id, or else the newest of that name.
    pub async fn dataset(&self, wanted: &str) -> Result<Dataset> {
        let found = if uuid::Uuid::try_parse(wanted).is_ok() {
            self.db.read(select!("id = $1"), args![wanted]).await?
        } else {
            self.db.read(select!("name = $1 ORDER BY created_at DESC, id DESC LIMIT 1"), args![wanted]).await?
        };
        match found.into_iter().next() {
            Some(row) => dataset(row),
            None => fail!(
                NotFound,
                "there is no dataset {}; upload it with POST /v1/datasets, or see GET /v1/datasets",
                quoted(wanted)
            ),
        }
    }

    /// Newest first.
    pub async fn datasets(&self, page: &mut Page) -> Result<Vec<Dataset>> {
        let after = &page.after.clone().unwrap_or("z".into());
        let sizes = "SELECT CAST(octet_length(summary) AS BIGINT) FROM datasets WHERE state = 'ready' AND id < $1 ORDER BY id DESC LIMIT $2";
        page.fit_to(self.db.read(sizes, args![after, page.limit]).await?);
        self.db
            .read(select!("id < $1 ORDER BY id DESC LIMIT $2"), args![after, page.limit])
            .await?
            .into_iter()
            .map(dataset)
            .collect()
    }

    pub async fn dataset_file(&self, id: &str) -> Result<File> {
        self.files.open(id).await
    }

    pub async fn delete_dataset(&self, id: &str) -> Result<()> {
        let mut tx = self.db.begin().await?;
        let needing = "SELECT id FROM jobs WHERE state IN ('queued', 'running') AND (dataset = $1 OR validation_dataset = $1) LIMIT 1";
        if let Some(mut job) = tx.run(needing, args![id]).await?.pop() {
            fail!(Conflict, "job {} needs this dataset; wait for it or cancel it first", job.text());
        }
        if tx
            .run("UPDATE datasets SET state = 'deleted' WHERE id = $1 AND state = 'ready' RETURNING id", args![id])
            .await?
            .is_empty()
        {
            fail!(
                NotFound,
                "no dataset has the id {}; deleting takes an id and never a name, so look it up with GET /v1/datasets",
                quoted(id)
            );
        }
        tx.commit().await?;
        self.try_to_erase(id).await;
        Ok(())
    }

    /// The sweep finishes what fails here, so a caller does not wait out the retries of a storage that is down.
    async fn try_to_erase(&self, id: &str) {
        _ = tokio::time::timeout(Duration::from_secs(2), self.erase(id)).await;
    }

    async fn erase(&self, id: &str) -> Result<()> {
        self.files.delete(id).await?;
        self.db.write("DELETE FROM datasets WHERE id = $1", args![id]).await.map(drop)
    }

    /// Removes the files that the database lists as deleted or abandoned, and never any other.
    pub async fn sweep_datasets(&self) -> Result<()> {
        let abandon = "UPDATE datasets SET state = 'deleted' WHERE state = 'pending' AND created_at < {now} - $1";
        self.db.write(abandon, args![ABANDONED_MS]).await?;
        for mut row in self.db.read("SELECT id FROM datasets WHERE state = 'deleted'", args![]).await? {
            self.erase(&row.text()).await?;
        }
        for id in self.files.cached()? {
            if self.db.read("SELECT id FROM datasets WHERE id = $1", args![&id]).await?.is_empty() {
                self.files.forget(&id)?;
            }
        }
        Ok(())
    }
}
