//! Makes an upload, an import or a revision safe to send again. A fit has its job for that.

use sha2::{Digest, Sha256};

use super::Store;
use super::database::{FromRow, Row, Transaction, args};
use crate::base::{Result, fail};

const SELECT: &str = "SELECT digest, made FROM logitd_requests WHERE place = $1 AND idempotency_key = $2";

/// A request with an `Idempotency-Key`.
#[derive(Clone)]
pub struct Repeatable {
    /// Keys are told apart within a place, such as one caller's imports of one model.
    place: String,
    key: String,
    digest: String,
}

struct Earlier {
    digest: String,
    made: String,
}

impl FromRow for Earlier {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { digest: row.get("digest")?, made: row.get("made")? })
    }
}

impl Repeatable {
    /// `asked` is all that must be the same in a repeat.
    pub fn new(place: String, key: &str, asked: &[&[u8]]) -> Self {
        let mut digest = Sha256::new();
        for part in asked {
            digest.update((part.len() as u64).to_le_bytes());
            digest.update(part);
        }
        Self { place, key: key.to_owned(), digest: hex::encode(digest.finalize()) }
    }

    fn made_by(&self, earlier: Option<Earlier>) -> Result<Option<String>> {
        if earlier.as_ref().is_some_and(|earlier| earlier.digest != self.digest) {
            fail!(
                InvalidOptions,
                "this Idempotency-Key belongs to a request with another body or other options; send a new key for this one"
            );
        }
        Ok(earlier.map(|earlier| earlier.made))
    }
}

impl Transaction<'_> {
    /// What an earlier request with this key made: a dataset's id, or a version's number.
    pub(super) async fn made_earlier(&mut self, request: Option<&Repeatable>) -> Result<Option<String>> {
        let Some(request) = request else { return Ok(None) };
        request.made_by(self.first(SELECT, args![&request.place, &request.key]).await?)
    }

    pub(super) async fn note_made(&mut self, request: Option<&Repeatable>, made: &str) -> Result<()> {
        let Some(Repeatable { place, key, digest }) = request else { return Ok(()) };
        self.execute("INSERT INTO logitd_requests VALUES ($1, $2, $3, $4)", args![place, key, digest, made]).await
    }
}

impl Store {
    /// As [`Transaction::made_earlier`], to spare a repeat its work.
    pub(super) async fn made_earlier(&self, request: Option<&Repeatable>) -> Result<Option<String>> {
        let Some(request) = request else { return Ok(None) };
        request.made_by(self.db().await?.first(SELECT, args![&request.place, &request.key]).await?)
    }
}
