//! Turns a model's log on and off. The setting is the last word of the model's history on it.

use crate::base::{Result, fail};
use crate::store::database::{FromRow, Row, args};
use crate::store::history::NewEvent;
use crate::store::{Action, Author, LogSetting, Store};

struct SettingRow(LogSetting);

impl FromRow for SettingRow {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self(row.json("log")?))
    }
}

impl Store {
    pub async fn set_log(&self, model: &str, setting: &LogSetting, author: Author<'_>) -> Result<()> {
        let mut tx = self.db().await?.begin().await?;
        tx.require_model(model).await?;
        tx.record(NewEvent { log: Some(setting), ..NewEvent::new(model, Action::SetLog, author) }).await?;
        tx.commit().await
    }

    /// Stops the logging, and erases nothing.
    pub async fn delete_log(&self, model: &str, author: Author<'_>) -> Result<()> {
        let db = self.db().await?;
        // On a full disk every logged request fails, so this is how scoring is got back.
        db.deleting(|| async {
            let mut tx = db.begin().await?;
            tx.record(NewEvent::new(model, Action::DeleteLog, author)).await?;
            tx.commit().await
        })
        .await
    }

    /// The setting that the log last had, even if it is now off.
    pub(super) async fn last_log_setting(&self, model: &str) -> Result<Option<LogSetting>> {
        let sql = "SELECT log FROM logitd_history WHERE name = $1 AND log IS NOT NULL ORDER BY revision DESC LIMIT 1";
        let found: Option<SettingRow> = self.db().await?.first(sql, args![model]).await?;
        Ok(found.map(|row| row.0))
    }

    pub async fn require_log(&self, model: &str) -> Result<LogSetting> {
        match self.last_log_setting(model).await? {
            Some(setting) => Ok(setting),
            None => fail!(
                NotFound,
                "no decision of a model {model} has ever been logged; turn that on with PUT /v1/models/{model}/log"
            ),
        }
    }
}
