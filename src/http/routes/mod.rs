//! The routes. Each is registered together with its OpenAPI entry.

pub mod console;
mod console_upload;
pub mod datasets;
mod decisions;
pub mod exchange;
mod jobs;
mod models;
mod monitoring;
mod pages;
pub mod predict;
pub mod probes;
mod revisions;
mod shadows;

use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::UtoipaMethodRouterExt;
use utoipa_axum::routes;

use super::{PathHandlers, oip};
use crate::service::Service;

/// The path's `{model}`, where it can be any version.
#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "only describes a parameter")]
pub struct AnyVersion {
    /// A name for its `live` version, or `name@3`, or `name@alias`.
    #[param(example = "demo")]
    pub model: String,
}

/// The path's `{model}`, where it is a name alone.
#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "only describes a parameter")]
pub struct Name {
    /// The model's name.
    #[param(example = "demo", pattern = "^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
    pub model: String,
}

/// The header that makes a request safe to send again.
#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
#[expect(dead_code, reason = "only describes a parameter")]
pub struct Repeating {
    /// A repeat with the same key makes nothing, and returns what the first request made. One that differs is a 422.
    #[param(rename = "Idempotency-Key")]
    pub key: Option<String>,
}

/// A table as CSV, JSON, NDJSON, Parquet, a workbook, or a SAS, SPSS or Stata file. It may be in a zip, gzip or zstd file.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "only describes a body")]
pub struct RawFile(Vec<u8>);

#[derive(ToSchema)]
#[expect(dead_code, reason = "only describes a body")]
pub struct FileForm {
    /// Repeat it to send several parts of one table.
    file: RawFile,
}

/// The API. All the methods of one path go in one entry.
pub fn documented() -> Vec<PathHandlers> {
    let mut paths = vec![
        routes!(datasets::upload, datasets::list_datasets),
        routes!(datasets::show_dataset, datasets::delete_dataset),
        routes!(jobs::fit),
        routes!(jobs::list_jobs),
        routes!(jobs::show_job),
        routes!(jobs::cancel),
        routes!(jobs::events),
        routes!(predict::predict_file),
        routes!(models::show_model, models::delete_model),
        routes!(models::list_versions, exchange::import),
        routes!(models::set_alias, models::delete_alias),
        routes!(shadows::set_shadow, shadows::show_shadow, shadows::delete_shadow),
        routes!(models::history),
        routes!(models::server_history),
        routes!(monitoring::evaluate),
        routes!(monitoring::list_evaluations),
        routes!(monitoring::delete_evaluation),
        routes!(monitoring::drift),
        routes!(revisions::revise),
        routes!(decisions::set_log, decisions::show_log, decisions::delete_log),
        routes!(decisions::list_decisions, decisions::erase_decisions),
        routes!(decisions::erase_many),
        routes!(decisions::upload_outcomes),
        routes!(exchange::export),
        routes!(pages::report).layer(pages::sealed()),
    ];
    paths.extend(without_database());
    paths
}

/// The part of the API that a server of a folder of exports has too. A scored file would need a disk.
pub fn without_database() -> Vec<PathHandlers> {
    let mut paths = vec![
        routes!(predict::predict),
        routes!(predict::predict_batch),
        routes!(predict::schema),
        routes!(models::list_models),
        routes!(probes::healthz),
        routes!(probes::readyz),
        routes!(probes::metrics),
    ];
    paths.extend(oip::documented());
    paths
}

/// What is served to browsers and is not part of the API, by path.
pub fn undocumented() -> Vec<(&'static str, MethodRouter<&'static Service>)> {
    let mut routes = vec![
        ("/openapi.yaml", get(pages::openapi)),
        ("/docs", get(pages::docs)),
        ("/docs/", get(pages::docs_by_folder)),
        ("/docs/openapi.json", get(pages::docs_document)),
        ("/docs/{file}", get(pages::docs_file)),
    ];
    routes.extend(console::routes());
    routes
}

/// An answer that has already been written as JSON.
pub struct WrittenJson(pub Bytes);

impl IntoResponse for WrittenJson {
    #[inline]
    fn into_response(self) -> Response {
        let mut response = Response::new(self.0.into());
        response.headers_mut().insert(CONTENT_TYPE, axum::http::HeaderValue::from_static("application/json"));
        response
    }
}
