//! Moves aliases, and keeps a move of `live` from breaking the model's callers by accident.

use super::database::{Transaction, args};
use super::history::NewEvent;
use super::{Action, Author, Details, Store};
use crate::base::{Error, Result, fail};
use crate::model::Model;
use crate::scoring::Scorer;

/// The alias that a bare name stands for.
pub const LIVE: &str = "live";

const SELECT: &str = "SELECT version FROM logitd_aliases WHERE name = $1 AND alias = $2";

/// Where an alias is to point, and on what terms.
#[derive(Clone, Copy)]
pub struct AliasMove<'a> {
    pub model: &'a str,
    pub alias: &'a str,
    pub version: i64,
    /// The move is refused unless the alias has this version now.
    pub from: Option<i64>,
    /// `live` may move to a version that its callers are not ready for.
    pub breaking: bool,
}

impl Transaction<'_> {
    pub(super) async fn alias(&mut self, name: &str, alias: &str) -> Result<Option<i64>> {
        self.first(SELECT, args![name, alias]).await
    }

    async fn has_been_live(&mut self, name: &str, version: i64) -> Result<bool> {
        let sql = "SELECT 1 FROM logitd_history \
            WHERE name = $1 AND action = 'set_alias' AND alias = $2 AND version = $3 LIMIT 1";
        self.any(sql, args![name, LIVE, version]).await
    }

    /// `breaks` is what the move is known to break.
    pub(super) async fn move_alias(
        &mut self,
        name: &str,
        alias: &str,
        version: i64,
        breaks: Option<String>,
        author: Author<'_>,
    ) -> Result<()> {
        let from = self.alias(name, alias).await?;
        let goes_back = alias == LIVE && from.is_some_and(|from| version < from);
        let rollback = goes_back && self.has_been_live(name, version).await?;
        let point =
            "INSERT INTO logitd_aliases VALUES ($1, $2, $3) ON CONFLICT (name, alias) DO UPDATE SET version = $3";
        self.execute(point, args![name, alias, version]).await?;
        if alias == LIVE && from != Some(version) {
            self.execute("UPDATE logitd_models SET went_live = 1 WHERE name = $1", args![name]).await?;
            self.end_shadow(name, author.actor.into()).await?;
        }
        let event = NewEvent::new(name, Action::SetAlias, author);
        let details = Details { from, rollback, breaks, ..Details::default() };
        self.record(NewEvent { version: Some(version), alias: Some(alias), details, ..event }).await?;
        Ok(())
    }
}

impl Store {
    /// Begins a transaction, and says how the version in `document` would break the callers of the one that is live in it.
    /// The comparison comes first, since it can take long and a transaction holds up all others.
    pub(super) async fn begin_promotion(
        &self,
        name: &str,
        document: &str,
    ) -> Result<(Transaction<'_>, Option<String>)> {
        let db = self.db().await?;
        loop {
            let live: Option<i64> = db.first(SELECT, args![name, LIVE]).await?;
            let breaks = match live {
                Some(live) => self.compare_with_live(name, live, document).await?,
                None => None,
            };
            let mut tx = db.begin().await?;
            if tx.alias(name, LIVE).await? == live {
                return Ok((tx, breaks));
            }
        }
    }

    async fn compare_with_live(&self, name: &str, live: i64, document: &str) -> Result<Option<String>> {
        // One at a time, so that few models are in memory for it.
        let _turn = self.comparing.lock().await;
        let Some(live_document) = self.document(name, live).await? else { return Ok(None) };
        let document = document.to_owned();
        let compare = move || {
            let compile = |document: &str| Scorer::new(&Model::stored(document)?);
            // A live version that cannot score has no callers left to break.
            let Ok(live) = compile(&live_document) else { return Ok(None) };
            Ok(compile(&document)?.breaks_callers_of(&live))
        };
        let breaks: Result<Option<String>> = tokio::task::spawn_blocking(compare).await.map_err(Error::internal)?;
        Ok(breaks?.map(|how| format!("it would break the callers of {name}@{live}: {how}")))
    }

    pub async fn set_alias(&self, wanted: AliasMove<'_>, author: Author<'_>) -> Result<()> {
        let AliasMove { model: name, alias, version, from, breaking } = wanted;
        let (mut tx, mut breaks) = match self.document(name, version).await? {
            Some(document) if alias == LIVE => self.begin_promotion(name, &document).await?,
            _ => (self.db().await?.begin().await?, None),
        };
        tx.require_version(name, version).await?;
        let current = tx.alias(name, alias).await?;
        if let Some(from) = from
            && current != Some(from)
        {
            let found = current.map_or("not set".into(), |current| format!("{name}@{current}"));
            fail!(Conflict, "{alias} is {found} now, and not {name}@{from}; see why in GET /v1/models/{name}/history");
        }
        // A rollback must never be held up.
        if breaks.is_some() && tx.has_been_live(name, version).await? {
            breaks = None;
        }
        if let Some(how) = &breaks
            && !breaking
        {
            fail!(
                Conflict,
                "{name}@{version} was not promoted, since {how}. If they are ready, add \"breaking\": true"
            );
        }
        tx.move_alias(name, alias, version, breaks, author).await?;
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
            if alias == LIVE {
                tx.end_shadow(name, author).await?;
            }
            let event = NewEvent::new(name, Action::DeleteAlias, author);
            tx.record(NewEvent { version: Some(version), alias: Some(alias), ..event }).await?;
            tx.commit().await
        })
        .await
    }
}
