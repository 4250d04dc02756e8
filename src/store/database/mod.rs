//! SQLite or PostgreSQL behind one interface, so that each query is written once.
//!
//! Queries use `$1` for arguments, `{now}` for the database's clock in milliseconds, and only TEXT and BIGINT.

mod postgres;
mod row;
mod sqlite;

use std::path::Path;

pub(super) use row::args;
pub use row::{Arg, FromRow, Row};

use crate::base::{Code, Error, Result};

pub enum Database {
    Sqlite(Box<sqlite::Sqlite>),
    Postgres(postgres::Postgres),
}

/// Transactions run one at a time across all replicas. One that is dropped is rolled back.
pub enum Transaction<'a> {
    Sqlite(sqlite::Transaction<'a>),
    Postgres(postgres::Transaction),
}

/// What a write must outlive.
#[derive(Clone, Copy)]
enum Outlives {
    PowerCut,
    Process,
}

const DISK_IS_FULL: &str = "the database's disk is full; delete datasets or add space, then try again";

fn disk_is_full() -> Error {
    Error::new(Code::Unavailable, DISK_IS_FULL)
}

fn outage(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::Unavailable, format!("the database failed ({cause}); try again shortly"))
}

/// A refusal that waiting does not mend.
fn refusal(cause: impl std::fmt::Display) -> Error {
    Error::internal(format!("the database refused ({cause})"))
}

impl Database {
    /// With a URL, this makes no connection yet.
    pub fn new(url: Option<&str>, data_dir: &Path) -> Result<Self> {
        match url {
            None => Ok(Self::Sqlite(Box::new(sqlite::Sqlite::open(data_dir)?))),
            Some(url) => Ok(Self::Postgres(postgres::Postgres::new(url)?)),
        }
    }

    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    pub async fn all<T: FromRow>(&self, sql: &str, args: &[Arg<'_>]) -> Result<Vec<T>> {
        match self {
            Self::Sqlite(database) => database.read(sql, args).await,
            Self::Postgres(database) => database.query(sql, args).await,
        }
    }

    pub async fn first<T: FromRow>(&self, sql: &str, args: &[Arg<'_>]) -> Result<Option<T>> {
        Ok(self.all(sql, args).await?.into_iter().next())
    }

    /// One statement that is safe beside any transaction. It is durable when this returns.
    pub async fn execute(&self, sql: &str, args: &[Arg<'_>]) -> Result<()> {
        self.write::<()>(sql, args).await?;
        Ok(())
    }

    /// As [`Self::execute`], with the row that the statement returns.
    pub async fn write<T: FromRow>(&self, sql: &str, args: &[Arg<'_>]) -> Result<Option<T>> {
        self.write_to_outlive(Outlives::PowerCut, sql, args).await
    }

    /// As [`Self::write`], without waiting for the disk: no lease need outlive a power cut.
    pub async fn write_lease<T: FromRow>(&self, sql: &str, args: &[Arg<'_>]) -> Result<Option<T>> {
        self.write_to_outlive(Outlives::Process, sql, args).await
    }

    async fn write_to_outlive<T: FromRow>(&self, outlives: Outlives, sql: &str, args: &[Arg<'_>]) -> Result<Option<T>> {
        let rows = match self {
            Self::Sqlite(database) => database.write(outlives, sql, args).await?,
            Self::Postgres(database) => database.query(sql, args).await?,
        };
        Ok(rows.into_iter().next())
    }

    pub async fn begin(&self) -> Result<Transaction<'_>> {
        self.begin_to_outlive(Outlives::PowerCut).await
    }

    /// As [`Self::begin`]. Its commit is durable only after [`Self::sync`], or after any later write that is.
    pub async fn begin_unsynced(&self) -> Result<Transaction<'_>> {
        self.begin_to_outlive(Outlives::Process).await
    }

    pub async fn sync(&self) -> Result<()> {
        match self {
            Self::Sqlite(database) => database.sync().await,
            Self::Postgres(_) => Ok(()),
        }
    }

    async fn begin_to_outlive(&self, outlives: Outlives) -> Result<Transaction<'_>> {
        match self {
            Self::Sqlite(database) => Ok(Transaction::Sqlite(database.begin(outlives).await?)),
            Self::Postgres(database) => Ok(Transaction::Postgres(database.begin().await?)),
        }
    }

    /// Runs a deletion. Even that must be written down, so on a full disk it is given the reserve and run again.
    pub async fn deleting<T, F>(&self, deletion: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let error = match deletion().await {
            Ok(done) => return Ok(done),
            Err(error) => error,
        };
        match self {
            Self::Sqlite(database) if error.code == Code::Unavailable => {
                database.make_room().await;
                deletion().await
            }
            _ => Err(error),
        }
    }

    /// Sets aside the room that [`Self::deleting`] uses, if the disk has it.
    pub fn keep_reserve(&self) {
        if let Self::Sqlite(database) = self {
            database.keep_reserve();
        }
    }

    /// Leaves SQLite's data whole in its one file, and no copy of a deleted row.
    pub async fn checkpoint(&self) {
        if let Self::Sqlite(database) = self {
            database.checkpoint().await;
        }
    }
}

impl Transaction<'_> {
    pub async fn all<T: FromRow>(&mut self, sql: &str, args: &[Arg<'_>]) -> Result<Vec<T>> {
        match self {
            Self::Sqlite(open) => open.query(sql, args),
            Self::Postgres(open) => open.query(sql, args).await,
        }
    }

    pub async fn first<T: FromRow>(&mut self, sql: &str, args: &[Arg<'_>]) -> Result<Option<T>> {
        Ok(self.all(sql, args).await?.into_iter().next())
    }

    /// For a query that always returns a row.
    pub async fn one<T: FromRow>(&mut self, sql: &str, args: &[Arg<'_>]) -> Result<T> {
        self.first(sql, args).await?.ok_or_else(Error::bug)
    }

    pub async fn any(&mut self, sql: &str, args: &[Arg<'_>]) -> Result<bool> {
        Ok(self.first::<()>(sql, args).await?.is_some())
    }

    pub async fn execute(&mut self, sql: &str, args: &[Arg<'_>]) -> Result<()> {
        self.all::<()>(sql, args).await?;
        Ok(())
    }

    /// Several statements, which the database itself tells apart.
    pub async fn script(&mut self, sql: &str) -> Result<()> {
        match self {
            Self::Sqlite(open) => open.script(sql),
            Self::Postgres(open) => open.script(sql).await,
        }
    }

    pub async fn has_table(&mut self, name: &str) -> Result<bool> {
        let sql = match self {
            Self::Sqlite(_) => "SELECT 1 FROM sqlite_schema WHERE name = $1",
            Self::Postgres(_) => "SELECT 1 WHERE to_regclass($1) IS NOT NULL",
        };
        self.any(sql, args![name]).await
    }

    pub async fn commit(self) -> Result<()> {
        match self {
            Self::Sqlite(open) => open.query::<()>("COMMIT", &[]).map(drop),
            Self::Postgres(open) => open.commit().await,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_column_of_another_type_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let db = Database::new(None, folder.path()).unwrap();
        assert_eq!(db.first::<i64>("SELECT $2 - $1", args![2, 9]).await, Ok(Some(7)));
        assert_eq!(db.first::<Option<i64>>("SELECT NULL", args![]).await, Ok(Some(None)));
        for sql in ["SELECT 'seven'", "SELECT '7'", "SELECT 7.5", "SELECT NULL"] {
            assert_eq!(db.first::<i64>(sql, args![]).await.unwrap_err().code, Code::Internal, "{sql}");
        }
        assert_eq!(db.first::<String>("SELECT 7", args![]).await.unwrap_err().code, Code::Internal);
    }

    /// SQLite waits for the disk only when a commit adds to its log.
    #[tokio::test]
    async fn every_sync_adds_to_the_log() {
        let folder = tempfile::tempdir().unwrap();
        let db = Database::new(None, folder.path()).unwrap();
        let mut lengths = Vec::new();
        for _ in 0..3 {
            db.sync().await.unwrap();
            lengths.push(std::fs::metadata(folder.path().join("logitd.sqlite-wal")).unwrap().len());
        }
        assert!(lengths.is_sorted_by(|earlier, later| earlier < later), "{lengths:?}");
    }

    #[tokio::test]
    async fn a_script_may_hold_a_semicolon_and_a_dropped_transaction_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let db = Database::new(None, folder.path()).unwrap();
        let mut tx = db.begin().await.unwrap();
        tx.script("-- One; two.\nCREATE TABLE t (x TEXT); INSERT INTO t VALUES ('a;b');").await.unwrap();
        assert_eq!(tx.one::<String>("SELECT x FROM t", args![]).await.unwrap(), "a;b");
        drop(tx);
        assert!(!db.begin().await.unwrap().has_table("t").await.unwrap());
    }
}
