//! The job queue, as callers see it. `leases.rs` has the workers' side.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::database::{FromRow, Row, args};
use super::{Page, Scope, Store, new_id, timestamp};
use crate::base::{Code, Error, Progress, Result, fail, quoted};
use crate::model::{Verdict, Warning};

const COLUMNS: &str = "id, state, model, dataset, version, promoted, held_back, progress, warnings, verdict, error, \
    created_at, started_at, finished_at";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Queued,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

/// A fit in the background.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Job {
    pub id: String,
    pub state: JobState,
    pub model: String,
    /// The training data's id.
    pub dataset: String,
    /// The version that it made.
    pub version: Option<i64>,
    /// Whether that version went live.
    pub promoted: bool,
    /// Why the version is not safe to go live, if its verdict is `fail` and it was not promoted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_back: Option<String>,
    pub progress: Option<Progress>,
    /// The model's.
    pub warnings: Vec<Warning>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// Why it failed.
    pub error: Option<Error>,
    /// RFC 3339.
    pub created_at: String,
    pub started_at: Option<String>,
    pub finished_at: Option<String>,
}

impl Job {
    pub fn has_ended(&self) -> bool {
        !matches!(self.state, JobState::Queued | JobState::Running)
    }
}

impl FromRow for Job {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            state: row.variant("state")?,
            model: row.get("model")?,
            dataset: row.get("dataset")?,
            version: row.get("version")?,
            promoted: row.get::<i64>("promoted")? != 0,
            held_back: row.get("held_back")?,
            progress: row.json("progress")?,
            warnings: row.json::<Option<_>>("warnings")?.unwrap_or_default(),
            verdict: row.json("verdict")?,
            error: row.json("error")?,
            created_at: timestamp(row.get("created_at")?),
            started_at: row.get::<Option<i64>>("started_at")?.map(timestamp),
            finished_at: row.get::<Option<i64>>("finished_at")?.map(timestamp),
        })
    }
}

pub struct NewJob<'a> {
    pub model: &'a str,
    pub dataset: &'a str,
    pub validation_dataset: Option<&'a str>,
    pub options: &'a str,
    pub idempotency_key: Option<&'a str>,
    pub submitter: Submitter<'a>,
}

pub struct Submitter<'a> {
    /// The key's label.
    pub actor: Option<&'a str>,
    /// Whether a key with another label may queue jobs too. This one then gets only half of the queue.
    pub has_rivals: bool,
}

pub struct JobOwner {
    pub model: String,
    /// The label of the key that submitted it.
    pub actor: Option<String>,
}

impl FromRow for JobOwner {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { model: row.get("model")?, actor: row.get("actor")? })
    }
}

pub struct UnfinishedJobs {
    pub queued: i64,
    pub running: i64,
}

impl FromRow for UnfinishedJobs {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { queued: row.get("queued")?, running: row.get("running")? })
    }
}

fn select_by_key() -> String {
    format!("SELECT {COLUMNS} FROM logitd_jobs WHERE model = $1 AND idempotency_key = $2")
}

fn no_such_job(id: &str) -> Error {
    Error::new(Code::NotFound, format!("there is no job {}; see GET /v1/jobs", quoted(id)))
}

impl Store {
    pub async fn job_with_key(&self, model: &str, key: &str) -> Result<Option<Job>> {
        self.db().await?.first(&select_by_key(), args![model, key]).await
    }

    /// Returns the earlier job instead, if there is one with the same idempotency key.
    /// Until the job has ended, call [`Self::sync_jobs`] before telling its caller of it.
    pub async fn add_job(&self, new: NewJob<'_>, most_queued: i64) -> Result<Job> {
        let mut tx = self.db().await?.begin_unsynced().await?;
        if let Some(key) = new.idempotency_key
            && let Some(earlier) = tx.first(&select_by_key(), args![new.model, key]).await?
        {
            return Ok(earlier);
        }
        let queued: i64 = tx.one("SELECT count(*) FROM logitd_jobs WHERE state = 'queued'", args![]).await?;
        if queued >= most_queued {
            fail!(Busy, "{most_queued} jobs are waiting, which is --max-queued-jobs; try again when some have run");
        }
        let actor = new.submitter.actor;
        if new.submitter.has_rivals {
            let count = "SELECT count(*) FROM logitd_jobs WHERE state = 'queued' AND actor = $1";
            let own: i64 = tx.one(count, args![actor]).await?;
            if 2 * own >= most_queued {
                fail!(Busy, "this key has {own} jobs waiting, which is half of --max-queued-jobs; try again later");
            }
        }
        // Nothing is inserted unless both datasets are still there.
        let insert = format!(
            "INSERT INTO logitd_jobs \
                 (id, state, model, dataset, validation_dataset, options, idempotency_key, actor, created_at) \
             SELECT $1, 'queued', $2, $3, $4, $5, $6, $7, {{now}} FROM logitd_datasets a, logitd_datasets b \
             WHERE a.id = $3 AND b.id = COALESCE($4, $3) AND a.state = 'ready' AND b.state = 'ready' \
             RETURNING {COLUMNS}"
        );
        let id = new_id();
        let values =
            args![&id, new.model, new.dataset, new.validation_dataset, new.options, new.idempotency_key, actor];
        let Some(job) = tx.first(&insert, values).await? else {
            fail!(NotFound, "the dataset has just been deleted; upload it again");
        };
        tx.commit().await?;
        Ok(job)
    }

    /// Makes every job so far outlive a power cut.
    pub async fn sync_jobs(&self) -> Result<()> {
        self.db().await?.sync().await
    }

    pub async fn job(&self, id: &str) -> Result<Job> {
        let sql = format!("SELECT {COLUMNS} FROM logitd_jobs WHERE id = $1");
        self.db().await?.first(&sql, args![id]).await?.ok_or_else(|| no_such_job(id))
    }

    /// As JSON.
    pub async fn job_options(&self, id: &str) -> Result<String> {
        let sql = "SELECT options FROM logitd_jobs WHERE id = $1";
        self.db().await?.first(sql, args![id]).await?.ok_or_else(|| no_such_job(id))
    }

    /// Newest first.
    pub async fn jobs(&self, scope: &Scope, page: &Page) -> Result<Vec<Job>> {
        let db = self.db().await?;
        let in_scope = scope.condition("model", db);
        let sql = format!("SELECT {COLUMNS} FROM logitd_jobs WHERE id < $1 AND {in_scope} ORDER BY id DESC LIMIT $2");
        db.all(&sql, args![&page.before_id(), page.limit]).await
    }

    /// `None` if there is no such job.
    pub async fn job_owner(&self, id: &str) -> Result<Option<JobOwner>> {
        self.db().await?.first("SELECT model, actor FROM logitd_jobs WHERE id = $1", args![id]).await
    }

    pub async fn unfinished_jobs(&self) -> Result<UnfinishedJobs> {
        let sql = "SELECT (SELECT count(*) FROM logitd_jobs WHERE state = 'queued') AS queued, \
            (SELECT count(*) FROM logitd_jobs WHERE state = 'running') AS running";
        self.db().await?.first(sql, args![]).await?.ok_or_else(Error::bug)
    }

    pub async fn cancel_job(&self, id: &str) -> Result<Job> {
        let db = self.db().await?;
        let cancel = "UPDATE logitd_jobs SET state = 'cancelled', finished_at = {now} \
            WHERE id = $1 AND state IN ('queued', 'running')";
        // A dataset cannot be deleted while a job needs it, so this too must work on a full disk.
        db.deleting(|| async { db.execute(cancel, args![id]).await }).await?;
        self.job(id).await
    }
}
