//! Tells an outage, which waiting mends, from a refusal, which it does not.

use std::error::Error as _;
use std::io;

use tokio_postgres::error::SqlState;

use crate::base::Error;
use crate::store::database::{disk_is_full, outage, refusal};

pub fn silence() -> Error {
    outage("it does not answer")
}

/// The server's message without its detail, which can quote a row.
pub fn cause(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(from_server), _) => from_server.message().to_owned(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}

pub fn of_statement(error: &tokio_postgres::Error) -> Error {
    let Some(state) = error.code() else { return outage(cause(error)) };
    if *state == SqlState::DISK_FULL {
        return disk_is_full();
    }
    // The classes of bad data, constraints, dependent objects, a missing schema, and names or rights.
    let is_permanent = ["22", "23", "2B", "3F", "42"].iter().any(|class| state.code().starts_with(class));
    if is_permanent { refusal(cause(error)) } else { outage(cause(error)) }
}

pub fn misconfiguration(error: &tokio_postgres::Error) -> Error {
    let advice = if error.to_string().contains("TLS handshake") {
        "add sslrootcert=FILE to --database-url for a private authority, or sslmode=disable on a network that you trust"
    } else {
        "correct --database-url"
    };
    Error::internal(format!("cannot use the database ({}); {advice}", cause(error)))
}

/// Whether a connection failed because of what the URL says: its user, password, database or TLS.
pub fn is_misconfigured(error: &tokio_postgres::Error) -> bool {
    let Some(from_server) = error.as_db_error() else {
        // The driver tells these apart only by their text. A broken socket, in a handshake too, has an I/O error.
        let is_about_settings = ["TLS handshake", "authentication error", "invalid configuration"]
            .iter()
            .any(|words| error.to_string().contains(words));
        let io_error = error.source().and_then(|source| source.downcast_ref::<io::Error>());
        let is_broken_socket = io_error
            .is_some_and(|cause| !matches!(cause.kind(), io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput));
        return is_about_settings && !is_broken_socket;
    };
    if *from_server.code() == SqlState::PROTOCOL_VIOLATION {
        // PgBouncer gives this code to every error of its own.
        let refusals = ["authentication failed", "no such database", "no such user", "unsupported startup parameter"];
        return refusals.iter().any(|words| from_server.message().contains(words));
    }
    // The classes of a bad option, authorisation, an unknown database, and names or rights.
    ["22", "28", "3D", "42"].iter().any(|class| from_server.code().code().starts_with(class))
}
