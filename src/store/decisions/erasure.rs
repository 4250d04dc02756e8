//! Erases keys' decisions, from the storage too.
//!
//! The database first notes the erasure. From then on no reader shows those decisions, and no writer that begins copies
//! them, not even from a journal. A writer that had already begun may still put them back, so the storage is searched
//! again, at ever longer intervals, for an hour. That also finishes an erasure that a crash or an outage cut short.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::entry::{DecisionId, KeyDigest};
use crate::base::{Error, Result};
use crate::store::database::{FromRow, Row, args};
use crate::store::history::NewEvent;
use crate::store::{Action, Author, Details, Store};

const FIRST_CHECK_MICROSECONDS: i64 = 3 * 1_000_000;
const CHECKED_FOR_MICROSECONDS: i64 = 3600 * 1_000_000;
/// A replica's idea of the database's time is within this of the truth.
const CLOCK_ERROR: Duration = Duration::from_millis(5);
/// A decision that is dated further ahead than this was made under a wrong clock.
const MOST_MICROSECONDS_AHEAD: i64 = 1_000_000;
const KEYS_IN_A_STATEMENT: usize = 500;

/// What an erasure did.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Erased {
    /// How many decisions the keys had in the storage. Those in another replica's journal are erased and not counted.
    pub decisions: u64,
    /// The ids of the datasets of outcomes that hold one of the keys, or that are being made. Delete them too.
    pub datasets: Vec<String>,
    /// Files of the log that are damaged, and may still hold some of the decisions. Remove them, or restore them and erase again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub damaged: Vec<String>,
}

/// A row of `logitd_erasures`.
struct Erasure {
    model: String,
    key: KeyDigest,
    erased_at: i64,
}

impl FromRow for Erasure {
    fn from_row(row: &Row) -> Result<Self> {
        let key = KeyDigest::from_hex(&row.get::<String>("key_digest")?);
        let key =
            key.ok_or_else(|| Error::internal("an erasure in the database is damaged; restore it from a backup"))?;
        Ok(Self { model: row.get("name")?, key, erased_at: row.get("erased_at")? })
    }
}

/// When each of some keys was last erased.
pub struct Erasures {
    by_key: HashMap<KeyDigest, i64>,
    read_at: i64,
}

impl Erasures {
    /// A decision that is made after its key was erased is kept. A date in the future is no proof of that.
    pub fn cover(&self, decision: DecisionId) -> bool {
        let Some(erased_at) = self.by_key.get(&decision.key) else { return false };
        decision.at <= *erased_at || decision.at > self.read_at + MOST_MICROSECONDS_AHEAD
    }

    pub fn keys(&self) -> impl Iterator<Item = KeyDigest> {
        self.by_key.keys().copied()
    }
}

const SELECT: &str = "SELECT name, key_digest, erased_at FROM logitd_erasures";

/// A digest is hexadecimal, so it can stand in a statement as it is.
fn as_sql(keys: &[KeyDigest], spell: impl Fn(String) -> String) -> String {
    keys.iter().map(|key| spell(key.to_hex())).collect::<Vec<_>>().join(", ")
}

impl Store {
    fn erasures(&self, rows: Vec<Erasure>) -> Erasures {
        let by_key = rows.into_iter().map(|erasure| (erasure.key, erasure.erased_at)).collect();
        Erasures { by_key, read_at: self.clock.now() }
    }

    /// The erasures that can cover a decision from `first_at` or later.
    pub(super) async fn erasures_since(&self, model: &str, first_at: i64) -> Result<Erasures> {
        let sql = format!("{SELECT} WHERE name = $1 AND erased_at >= $2");
        let first_at = if first_at > self.clock.now() { 0 } else { first_at };
        Ok(self.erasures(self.db().await?.all(&sql, args![model, first_at]).await?))
    }

    pub(super) async fn erasures_of(&self, model: &str, keys: &[KeyDigest]) -> Result<Erasures> {
        let mut rows = Vec::new();
        for some in keys.chunks(KEYS_IN_A_STATEMENT) {
            let sql =
                format!("{SELECT} WHERE name = $1 AND key_digest IN ({})", as_sql(some, |key| format!("'{key}'")));
            rows.extend(self.db().await?.all(&sql, args![model]).await?);
        }
        Ok(self.erasures(rows))
    }

    pub async fn erase_decisions(&self, model: &str, keys: &[String], author: Author<'_>) -> Result<Erased> {
        self.require_log(model).await?;
        self.files.storage.check_mark().await?;
        let hasher = self.key_hasher().await?;
        let mut keys: Vec<_> = keys.iter().map(|key| hasher.digest(key.as_bytes())).collect();
        keys.sort_unstable();
        keys.dedup();

        let db = &self.database;
        let erased_at = self.clock.read(db).await?.max(self.clock.now());
        let shipped = self.ship_decisions().await;
        let earlier = self.erasures_of(model, &keys).await?;
        db.deleting(|| self.note_erasures(model, &keys, erased_at, author)).await?;
        let erasures = self.erasures_of(model, &keys).await?;
        let purged = db.deleting(|| self.purge(model, &erasures, &earlier)).await?;
        if shipped.is_err() {
            // The disk may have had no room. What stays in the journal is left out whenever it is shipped.
            _ = db.deleting(|| self.ship_decisions()).await;
        }
        // A decision that follows this answer must be dated after the erasure.
        tokio::time::sleep(CLOCK_ERROR).await;
        let datasets = self.outcomes_with_any_key(model, &keys).await?;
        Ok(Erased { decisions: purged.decisions.len() as u64, datasets, damaged: purged.damaged })
    }

    async fn note_erasures(&self, model: &str, keys: &[KeyDigest], erased_at: i64, author: Author<'_>) -> Result<()> {
        let mut tx = self.database.begin().await?;
        for some in keys.chunks(KEYS_IN_A_STATEMENT) {
            let note = format!(
                "INSERT INTO logitd_erasures VALUES {} \
                 ON CONFLICT (name, key_digest) DO UPDATE SET erased_at = $2, check_at = $3 \
                 WHERE logitd_erasures.erased_at < $2",
                as_sql(some, |key| format!("($1, '{key}', $2, $3)"))
            );
            tx.execute(&note, args![model, erased_at, erased_at + FIRST_CHECK_MICROSECONDS]).await?;
        }
        let details = Details { keys: Some(keys.len() as u64), ..Details::default() };
        tx.record(NewEvent { details, ..NewEvent::new(model, Action::Erase, author) }).await?;
        tx.commit().await
    }

    /// Searches the storage again for the erasures whose turn it is.
    pub(super) async fn check_erasures(&self) -> Result<()> {
        let now = self.clock.now();
        let mut by_model: BTreeMap<String, Vec<Erasure>> = BTreeMap::new();
        for erasure in self.db().await?.all::<Erasure>(&format!("{SELECT} WHERE check_at <= $1"), args![now]).await? {
            by_model.entry(erasure.model.clone()).or_default().push(erasure);
        }
        // One model's trouble must not hold up the others.
        let mut outcome = Ok(());
        for (model, due) in by_model {
            outcome = outcome.and(self.check_again(&model, self.erasures(due), now).await);
        }
        outcome
    }

    async fn check_again(&self, model: &str, due: Erasures, now: i64) -> Result<()> {
        self.purge(model, &due, &due).await?;
        // Each check comes when the erasure is four times as old as at the last.
        for some in due.keys().collect::<Vec<_>>().chunks(KEYS_IN_A_STATEMENT) {
            let postpone = format!(
                "UPDATE logitd_erasures SET check_at = CASE WHEN $2 - erased_at < $3 THEN $2 + 3 * ($2 - erased_at) END \
                 WHERE name = $1 AND check_at <= $2 AND key_digest IN ({})",
                as_sql(some, |key| format!("'{key}'"))
            );
            self.database.write_lease::<()>(&postpone, args![model, now, CHECKED_FOR_MICROSECONDS]).await?;
        }
        Ok(())
    }
}
