//! HTTP: connections, the gate around every request, bodies, problem documents, and a file of routes for each resource.

mod access;
mod body;
mod browser;
mod connection;
mod download;
mod extract;
mod gate;
mod generators;
mod oip;
mod openapi;
mod problem;
mod router;
mod routes;
mod socket;
mod spool;

pub use connection::serve;
pub use openapi::document;

use crate::service::Service;

type ServiceState = axum::extract::State<&'static Service>;

/// The handlers of one path, with their part of the OpenAPI document.
type PathHandlers = utoipa_axum::router::UtoipaMethodRouter<&'static Service>;
