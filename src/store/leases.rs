//! The workers' side of the queue. A job is leased by the database's clock, and only the lease's holder can end it.

use super::database::{FromRow, Row, args};
use super::schema::SCHEMA_VERSION;
use super::versions::NewVersion;
use super::{Action, Adding, Promotion, Store, new_id, to_json};
use crate::base::{Error, Progress, Result};
use crate::model::Model;

const LEASE_MS: i64 = 10_000;

/// The oldest job that is queued or, if `$1` is 1, whose lease has run out. Once a newer release has migrated the
/// database there is none, since this release might misread its options. `$2` is this release's schema.
const NEXT_JOB: &str = "SELECT id FROM logitd_jobs \
    WHERE (state = 'queued' OR state = 'running' AND $1 = 1 AND lease_until < {now}) \
    AND (SELECT schema_version FROM logitd) = $2 ORDER BY id LIMIT 1";

/// A job that this process is to run.
pub struct Lease {
    pub job: String,
    pub model: String,
    pub options: String,
    /// How often a process died while running it.
    pub deaths: i64,
    actor: Option<String>,
    token: String,
}

impl FromRow for Lease {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            job: row.get("id")?,
            model: row.get("model")?,
            options: row.get("options")?,
            deaths: row.get("deaths")?,
            actor: row.get("actor")?,
            token: row.get("lease")?,
        })
    }
}

/// Changes job `$1` only while `$2` is its lease, and returns a row if it did.
fn update_if_held(changes: &str) -> String {
    format!("UPDATE logitd_jobs SET {changes} WHERE id = $1 AND lease = $2 AND state = 'running' RETURNING id")
}

impl Store {
    /// Whether [`Self::claim_job`] may find one. This takes no lock.
    pub async fn has_work(&self) -> Result<bool> {
        Ok(self.db().await?.first::<()>(NEXT_JOB, args![1, SCHEMA_VERSION]).await?.is_some())
    }

    /// Takes the oldest job that is queued or, if it `takes_over`, whose lease has run out.
    pub async fn claim_job(&self, takes_over: bool) -> Result<Option<Lease>> {
        // The state is checked again because another replica may claim the same job at the same moment.
        let claim = format!(
            "UPDATE logitd_jobs SET deaths = deaths + CASE state WHEN 'running' THEN 1 ELSE 0 END, state = 'running', \
                 lease = $3, lease_until = {{now}} + $4, started_at = {{now}}, progress = NULL \
             WHERE id = ({NEXT_JOB}) AND (state = 'queued' OR state = 'running' AND lease_until < {{now}}) \
             RETURNING id, model, options, deaths, actor, lease"
        );
        self.db().await?.write_lease(&claim, args![i64::from(takes_over), SCHEMA_VERSION, &new_id(), LEASE_MS]).await
    }

    /// Returns whether the job is still this lease's to run.
    pub async fn renew(&self, lease: &Lease, progress: Option<Progress>) -> Result<bool> {
        let progress = progress.as_ref().map(to_json).transpose()?;
        let sql = update_if_held("lease_until = {now} + $3, progress = $4");
        let values = args![&lease.job, &lease.token, LEASE_MS, progress.as_deref()];
        Ok(self.db().await?.write_lease::<()>(&sql, values).await?.is_some())
    }

    pub async fn hand_back(&self, lease: &Lease) -> Result<()> {
        let sql = update_if_held("state = 'queued', progress = NULL, started_at = NULL");
        self.db().await?.execute(&sql, args![&lease.job, &lease.token]).await
    }

    /// Returns whether the lease still held.
    pub async fn fail_job(&self, lease: &Lease, error: &Error) -> Result<bool> {
        let sql = update_if_held("state = 'failed', error = $3, finished_at = {now}");
        let error = to_json(error)?;
        Ok(self.db().await?.write::<()>(&sql, args![&lease.job, &lease.token, &error]).await?.is_some())
    }

    /// The version, its alias and the job's end are one transaction. If the lease still held, this returns the
    /// version's number, which the caller must give to [`Self::mark_version_as_used`].
    pub async fn finish_job(&self, lease: &Lease, model: &Model, promotion: Promotion) -> Result<Option<i64>> {
        let progress =
            to_json(&model.origin.fit.as_ref().map(|fit| Progress { iteration: fit.iterations, loss: fit.loss }))?;
        let warnings = to_json(&model.warnings)?;
        let verdict = to_json(&model.measurements.verdict)?;
        let how = Adding { promotion, author: lease.actor.as_deref().into(), ..Adding::new(Action::Fit) };
        let new = NewVersion::new(&lease.model, model, how)?;

        let (mut tx, breaks) = self.begin_adding(&new).await?;
        let added = tx.add_version(new, breaks).await?;
        let end = update_if_held(
            "state = 'succeeded', version = $3, promoted = $4, held_back = $5, progress = $6, warnings = $7, verdict = $8, \
             finished_at = {now}",
        );
        let promoted = i64::from(added.promoted);
        let held_back = added.held_back.as_deref();
        let values =
            args![&lease.job, &lease.token, added.version, promoted, held_back, &progress, &warnings, &verdict];
        if !tx.any(&end, values).await? {
            return Ok(None);
        }
        tx.commit().await?;
        Ok(Some(added.version))
    }
}
