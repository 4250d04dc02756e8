//! The answers of `evaluate`, kept for as long as their version.

use serde::Serialize;
use serde_json::Value;

use super::database::{FromRow, Row, args};
use super::{Page, Store, new_id, timestamp, to_json};
use crate::base::Result;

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
    pub async fn add_evaluation(&self, name: &str, version: i64, figures: &impl Serialize) -> Result<KeptEvaluation> {
        let figures = to_json(figures)?;
        let mut tx = self.db().await?.begin().await?;
        tx.require_version(name, version).await?;
        let insert =
            "INSERT INTO logitd_evaluations VALUES ($1, $2, $3, {now}, $4, 0) RETURNING id, created_at, figures";
        let kept = tx.one(insert, args![&new_id(), name, version, &figures]).await?;
        tx.commit().await?;
        Ok(kept)
    }

    /// Newest first.
    pub async fn evaluations(&self, name: &str, version: i64, page: &mut Page) -> Result<Vec<KeptEvaluation>> {
        let db = self.db().await?;
        let before = page.before_id();
        let range = "FROM logitd_evaluations WHERE name = $1 AND version = $2 AND id < $3 ORDER BY id DESC LIMIT $4";
        let sizes = format!("SELECT CAST(octet_length(figures) AS BIGINT) {range}");
        page.fit_to(db.all(&sizes, args![name, version, &before, page.limit]).await?);
        db.all(&format!("SELECT id, created_at, figures {range}"), args![name, version, &before, page.limit]).await
    }
}
