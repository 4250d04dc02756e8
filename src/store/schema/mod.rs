//! Brings a database to this release's schema. A released script never changes.

mod from_2;

use super::database::{Database, FromRow, Row, Transaction, args};
use super::new_id;
use crate::base::{Code, Error, Result, fail};

pub const SCHEMA_VERSION: i64 = 3;

const SCHEMA_2: &str = include_str!("2.sql");
const ADDED_BY_3: &str = include_str!("3.sql");
const FROM_SCHEMA_1: &str = include_str!("from_1.sql");

/// The one row of the table `logitd`.
struct Identity {
    id: String,
    schema_version: i64,
}

impl FromRow for Identity {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { id: row.get("id")?, schema_version: row.get("schema_version")? })
    }
}

/// Returns the database's id. A database that is up to date is only read, so a role without DDL rights can use it.
/// Replicas that start together take turns, and all but the first find nothing to do.
pub async fn migrate(db: &Database) -> Result<String> {
    let mut tx = db.begin().await?;
    let Some(identity) = identity(&mut tx).await? else {
        let id = create(&mut tx).await.map_err(cannot_migrate)?;
        tx.commit().await?;
        return Ok(id);
    };
    match identity.schema_version {
        SCHEMA_VERSION => {}
        earlier @ (1 | 2) => upgrade(&mut tx, earlier).await.map_err(cannot_migrate)?,
        other => fail!(
            Conflict,
            "the database has schema {other} and this logitd knows up to {SCHEMA_VERSION}; run a newer release"
        ),
    }
    tx.commit().await?;
    Ok(identity.id)
}

async fn identity(tx: &mut Transaction<'_>) -> Result<Option<Identity>> {
    if !tx.has_table("logitd").await? {
        return Ok(None);
    }
    let cause = match tx.first("SELECT id, schema_version FROM logitd", args![]).await {
        Ok(Some(identity)) => return Ok(Some(identity)),
        Ok(None) => "it is empty".to_owned(),
        Err(error) if error.code == Code::Unavailable => return Err(error),
        Err(error) => error.detail,
    };
    fail!(
        Conflict,
        "the table logitd is someone else's, or this role may not read it ({cause}); \
         grant the rights, or give logitd a database or a schema of its own"
    )
}

async fn create(tx: &mut Transaction<'_>) -> Result<String> {
    let id = new_id();
    tx.script("CREATE TABLE logitd (id TEXT NOT NULL, schema_version BIGINT NOT NULL)").await?;
    tx.execute("INSERT INTO logitd VALUES ($1, $2)", args![&id, SCHEMA_VERSION]).await?;
    tx.script(SCHEMA_2).await?;
    tx.script(ADDED_BY_3).await?;
    Ok(id)
}

async fn upgrade(tx: &mut Transaction<'_>, from: i64) -> Result<()> {
    if from == 1 {
        tx.script(SCHEMA_2).await?;
        tx.script(FROM_SCHEMA_1).await?;
    }
    tx.script(ADDED_BY_3).await?;
    from_2::protect_evaluations(tx).await?;
    tx.execute("UPDATE logitd SET schema_version = $1", args![SCHEMA_VERSION]).await
}

fn cannot_migrate(error: Error) -> Error {
    if error.code == Code::Unavailable {
        return error;
    }
    let remedy = "start once with a role that may create tables, in a database where no other name begins with logitd";
    Error::new(Code::Conflict, format!("logitd cannot set up its tables, and changed nothing: {error}; {remedy}"))
}
