//! PostgreSQL, which replicas share.
//!
//! Nothing here outlives a transaction: no named statement, session setting or session lock. That is what lets it work
//! through PgBouncer in transaction mode.

mod errors;
mod pool;
mod tls;
mod url;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use pool::{Pool, PooledConnection};
use tokio_postgres::Client;
use tokio_postgres::types::{ToSql, Type};

use super::{Arg, FromRow, Row};
use crate::base::{Error, Result};

const NOW: &str = "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)";
/// A database that says nothing for this long is down.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(20);
/// A migration copies whole tables.
const SCRIPT_TIMEOUT: Duration = Duration::from_secs(600);
/// The lock's number spells "logitd". The timeout frees it if its holder froze or was cut off.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '5s'; \
    SELECT pg_advisory_xact_lock(119200063255652)";

pub struct Postgres(Arc<Pool>);

/// Holds its connection only between statements, so one that fails or is abandoned closes it.
pub struct Transaction(Option<PooledConnection>);

async fn within<T>(timeout: Duration, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
    let outcome = tokio::time::timeout(timeout, work).await.map_err(|_| errors::silence())?;
    outcome.map_err(|error| errors::of_statement(&error))
}

/// PostgreSQL refuses NUL. Nothing stored has one, so a search for one simply finds nothing.
fn without_nul(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "\u{fffd}").into() } else { text.into() }
}

async fn query<T: FromRow>(client: &Client, sql: &str, args: &[Arg<'_>]) -> Result<Vec<T>> {
    let mut values: Vec<(Box<dyn ToSql + Send + Sync + '_>, Type)> = Vec::new();
    for arg in args {
        match *arg {
            Arg::Text(text) => values.push((Box::new(text.map(without_nul)), Type::TEXT)),
            Arg::Number(number) => values.push((Box::new(number), Type::INT8)),
        }
    }
    let mut parameters: Vec<(&(dyn ToSql + Sync), Type)> = Vec::new();
    for (value, kind) in &values {
        parameters.push((&**value, kind.clone()));
    }
    let rows = within(STATEMENT_TIMEOUT, client.query_typed(&sql.replace("{now}", NOW), &parameters)).await?;
    rows.iter().map(|row| T::from_row(&Row::Postgres(row))).collect()
}

impl Postgres {
    pub fn new(url: &str) -> Result<Self> {
        let mut parameters = url::Parameters::parse(url, |name| std::env::var(name).ok())?;
        let tls = tls::Tls::new(&mut parameters)?;
        let hosts = parameters.hosts(tls.ssl_mode)?;
        Ok(Self(Arc::new(Pool::new(hosts, tls.connector)?)))
    }

    pub async fn query<T: FromRow>(&self, sql: &str, args: &[Arg<'_>]) -> Result<Vec<T>> {
        let connection = self.0.take().await?;
        let rows = query(connection.client()?, sql, args).await?;
        connection.give_back();
        Ok(rows)
    }

    pub async fn begin(&self) -> Result<Transaction> {
        let connection = self.0.take().await?;
        within(STATEMENT_TIMEOUT, connection.client()?.batch_execute(BEGIN)).await?;
        Ok(Transaction(Some(connection)))
    }
}

impl Transaction {
    fn take_connection(&mut self) -> Result<PooledConnection> {
        self.0.take().ok_or_else(Error::bug)
    }

    pub async fn query<T: FromRow>(&mut self, sql: &str, args: &[Arg<'_>]) -> Result<Vec<T>> {
        let connection = self.take_connection()?;
        let rows = query(connection.client()?, sql, args).await?;
        self.0 = Some(connection);
        Ok(rows)
    }

    pub async fn script(&mut self, sql: &str) -> Result<()> {
        let connection = self.take_connection()?;
        within(SCRIPT_TIMEOUT, connection.client()?.batch_execute(sql)).await?;
        self.0 = Some(connection);
        Ok(())
    }

    pub async fn commit(mut self) -> Result<()> {
        end(self.take_connection()?, "COMMIT").await
    }
}

async fn end(connection: PooledConnection, statement: &'static str) -> Result<()> {
    within(STATEMENT_TIMEOUT, connection.client()?.batch_execute(statement)).await?;
    connection.give_back();
    Ok(())
}

impl Drop for Transaction {
    fn drop(&mut self) {
        if let Some(connection) = self.0.take() {
            tokio::spawn(end(connection, "ROLLBACK"));
        }
    }
}
