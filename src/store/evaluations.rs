//! The answers of `evaluate`, kept for as long as their version.

use serde::Serialize;
use serde_json::Value;

use super::database::{FromRow, Row, args};
use super::{Access, Action, Details, Page, Store, new_id, timestamp, to_json};
use crate::base::{Result, fail, quoted};

#[derive(Clone, Debug)]
pub struct KeptEvaluation {
    pub id: String,
    /// RFC 3339.
    pub created_at: String,
    pub figures: Value,
}

impl FromRow for KeptEvaluation {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { id: row.get("id")?, created_at: timestamp(row.get("created_at")?), figures: row.json("figures")? })
    }
}

impl Store {
    /// `admin_only` is for figures that could tell of single customers.
    pub async fn add_evaluation(
        &self,
        name: &str,
        version: i64,
        figures: &impl Serialize,
        admin_only: bool,
    ) -> Result<KeptEvaluation> {
        let figures = to_json(figures)?;
        let mut tx = self.db().await?.begin().await?;
        tx.require_version(name, version).await?;
        let insert = "INSERT INTO logitd_evaluations (id, name, version, created_at, figures, admin_only) \
            VALUES ($1, $2, $3, {now}, $4, $5) RETURNING id, created_at, figures";
        let kept = tx.one(insert, args![&new_id(), name, version, &figures, i64::from(admin_only)]).await?;
        tx.commit().await?;
        Ok(kept)
    }

    /// Newest first.
    pub async fn evaluations(
        &self,
        name: &str,
        version: i64,
        for_admin: bool,
        page: &mut Page,
    ) -> Result<Vec<KeptEvaluation>> {
        let db = self.db().await?;
        let before = page.before_id();
        let for_admin = i64::from(for_admin);
        let range = "FROM logitd_evaluations WHERE name = $1 AND version = $2 AND admin_only <= $3 AND id < $4 \
            ORDER BY id DESC LIMIT $5";
        let sizes = format!("SELECT CAST(octet_length(figures) AS BIGINT) {range}");
        page.fit_to(db.all(&sizes, args![name, version, for_admin, &before, page.limit]).await?);
        let figures = format!("SELECT id, created_at, figures {range}");
        db.all(&figures, args![name, version, for_admin, &before, page.limit]).await
    }

    /// An id is enough to tell which of the model's versions it is of.
    pub async fn delete_evaluation(&self, name: &str, id: &str, actor: Option<&str>) -> Result<()> {
        let db = self.db().await?;
        db.deleting(|| async {
            let mut tx = db.begin().await?;
            let delete = "DELETE FROM logitd_evaluations WHERE name = $1 AND id = $2 RETURNING version";
            let version @ Some(_) = tx.first(delete, args![name, id]).await? else {
                fail!(NotFound, "model {name} has no evaluation {}; see GET /v1/models/{name}/evaluations", quoted(id));
            };
            let action = Action::DeleteEvaluation;
            let actor = actor.map(String::from);
            tx.record_access(&Access { action, model: name.into(), version, actor, details: Details::default() })
                .await?;
            tx.commit().await
        })
        .await?;
        // It can quote a customer whose decisions have been erased.
        db.checkpoint().await;
        Ok(())
    }
}
