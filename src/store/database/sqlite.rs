//! Embedded SQLite. Statements run on the caller's thread, since handing one to another costs more than running it.
//! A write waits for the disk, so it must not be made on a thread that scores.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, ErrorCode, Statement};
use tokio::sync::{Mutex, MutexGuard};

use super::{Arg, FromRow, Outlives, Row, disk_is_full, outage, refusal};
use crate::base::{Error, Result};

const NOW: &str = "CAST(unixepoch('subsec') * 1000 AS BIGINT)";
const SETTINGS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; \
    PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON";
/// Enough to write down the deletion of a model with thousands of versions.
const RESERVE_BYTES: usize = 1 << 20;

/// Under a write-ahead log the reader never waits for the writer.
pub struct Sqlite {
    reader: Mutex<Connection>,
    writer: Mutex<Connection>,
    /// A file of zeros, which is removed when the disk is too full to record a deletion.
    reserve: PathBuf,
}

pub struct Transaction<'a>(MutexGuard<'a, Connection>);

fn failure(error: rusqlite::Error) -> Error {
    match error {
        rusqlite::Error::SqlInputError { msg, .. } => refusal(msg),
        _ => match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => disk_is_full(),
            Some(ErrorCode::Unknown | ErrorCode::ConstraintViolation) | None => refusal(error),
            Some(_) => outage(error),
        },
    }
}

fn connect(file: &Path) -> Result<Mutex<Connection>> {
    let connection = Connection::open(file).map_err(failure)?;
    connection.set_prepared_statement_cache_capacity(64);
    connection.execute_batch(SETTINGS).map_err(failure)?;
    Ok(Mutex::new(connection))
}

/// SQLite takes `$2` for a name, and numbers names in the order that it meets them.
fn bind(statement: &mut Statement, args: &[Arg]) -> Result<()> {
    for slot in 1..=statement.parameter_count() {
        let number = statement.parameter_name(slot).and_then(|name| name[1..].parse::<usize>().ok());
        let bound = match number.and_then(|number| args.get(number - 1)).ok_or_else(Error::bug)? {
            Arg::Text(text) => statement.raw_bind_parameter(slot, text),
            Arg::Number(number) => statement.raw_bind_parameter(slot, number),
        };
        bound.map_err(failure)?;
    }
    Ok(())
}

fn query<T: FromRow>(connection: &Connection, sql: &str, args: &[Arg]) -> Result<Vec<T>> {
    let mut statement = connection.prepare_cached(&sql.replace("{now}", NOW)).map_err(failure)?;
    bind(&mut statement, args)?;
    let mut rows = statement.raw_query();
    let mut found = Vec::new();
    while let Some(row) = rows.next().map_err(failure)? {
        found.push(T::from_row(&Row::Sqlite(row))?);
    }
    Ok(found)
}

impl Sqlite {
    pub fn open(data_dir: &Path) -> Result<Self> {
        let file = data_dir.join("logitd.sqlite");
        let reserve = data_dir.join("logitd-reserve");
        // Opening needs a little room too, and a server must be able to start on a full disk.
        _ = fs::remove_file(&reserve);
        Ok(Self { writer: connect(&file)?, reader: connect(&file)?, reserve })
    }

    pub async fn read<T: FromRow>(&self, sql: &str, args: &[Arg<'_>]) -> Result<Vec<T>> {
        // Each write empties the reader's cache, so the writer is quicker whenever it is free.
        match self.writer.try_lock() {
            Ok(writer) => query(&writer, sql, args),
            Err(_) => query(&*self.reader.lock().await, sql, args),
        }
    }

    async fn writer(&self, outlives: Outlives) -> Result<MutexGuard<'_, Connection>> {
        let setting = match outlives {
            Outlives::PowerCut => "PRAGMA synchronous = FULL",
            Outlives::Process => "PRAGMA synchronous = NORMAL",
        };
        let writer = self.writer.lock().await;
        writer.execute_batch(setting).map_err(failure)?;
        Ok(writer)
    }

    pub(super) async fn write<T: FromRow>(&self, outlives: Outlives, sql: &str, args: &[Arg<'_>]) -> Result<Vec<T>> {
        query(&*self.writer(outlives).await?, sql, args)
    }

    /// Any write that waits for the disk takes the earlier ones with it. This one changes nothing.
    pub async fn sync(&self) -> Result<()> {
        self.writer(Outlives::PowerCut).await?.execute_batch("PRAGMA user_version = 0").map_err(failure)
    }

    pub(super) async fn begin(&self, outlives: Outlives) -> Result<Transaction<'_>> {
        let writer = self.writer(outlives).await?;
        query::<()>(&writer, "BEGIN IMMEDIATE", &[])?;
        Ok(Transaction(writer))
    }

    /// If this fails, the write-ahead log keeps what it has, and nothing is lost.
    pub async fn checkpoint(&self) {
        _ = self.write::<()>(Outlives::PowerCut, "PRAGMA wal_checkpoint(TRUNCATE)", &[]).await;
    }

    pub async fn make_room(&self) {
        // The checkpoint comes first so that it cannot use up the reserve.
        self.checkpoint().await;
        _ = fs::remove_file(&self.reserve);
    }

    pub fn keep_reserve(&self) {
        let is_whole = fs::metadata(&self.reserve).is_ok_and(|about| about.len() == RESERVE_BYTES as u64);
        if !is_whole {
            // On a disk that is nearly full, the part that was written still serves.
            _ = fs::write(&self.reserve, vec![0; RESERVE_BYTES]);
        }
    }
}

impl Transaction<'_> {
    pub fn query<T: FromRow>(&self, sql: &str, args: &[Arg]) -> Result<Vec<T>> {
        query(&self.0, sql, args)
    }

    pub fn script(&self, sql: &str) -> Result<()> {
        self.0.execute_batch(sql).map_err(failure)
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if !self.0.is_autocommit() {
            _ = self.0.execute_batch("ROLLBACK");
        }
    }
}
