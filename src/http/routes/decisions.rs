//! The decision log: its setting, a key's decisions, and outcomes.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::header::CACHE_CONTROL;
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::datasets::{Naming, store_upload};
use super::{FileForm, Name, RawFile, Repeating};
use crate::base::{Result, fail};
use crate::http::ServiceState;
use crate::http::extract::{FileQuery, List, Options, Paging, Path, Query};
use crate::service::{Caller, check_new_dataset};
use crate::store::{Dataset, Erased, LogSetting, LoggedDecision};
use crate::table::{Allowance, InputFile, ReadOptions};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct ModelAndKey {
    /// The model's name.
    #[param(example = "demo", pattern = "^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
    model: String,
    /// The value of the log's key field.
    #[param(example = "A-1001")]
    key: String,
}

/// Log a model's decisions
///
/// Within a second, on every replica, each record must carry the key, and is kept. An admin key can leave records out, and a read key's are never kept.
#[utoipa::path(put, path = "/v1/models/{model}/log", tag = "Decision log", params(Name), request_body = LogSetting,
    responses((status = 200, description = "The setting.", body = LogSetting)))]
pub async fn set_log(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(name): Path<String>,
    Options(setting): Options<LogSetting>,
) -> Result<Json<LogSetting>> {
    service.set_log(caller, &name, setting).await.map(Json)
}

/// Show the log's setting
///
/// While the log is off, this is a 404.
#[utoipa::path(get, path = "/v1/models/{model}/log", tag = "Decision log", params(Name),
    responses((status = 200, description = "The setting.", body = LogSetting)))]
pub async fn show_log(State(service): ServiceState, Path(name): Path<String>) -> Result<Json<LogSetting>> {
    service.log_setting(&name).await.map(Json)
}

/// Stop logging
///
/// The decisions so far stay until they expire or are erased.
#[utoipa::path(delete, path = "/v1/models/{model}/log", tag = "Decision log", params(Name),
    responses((status = 200, description = "The setting that the log had.", body = LogSetting)))]
pub async fn delete_log(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(name): Path<String>,
) -> Result<Json<LogSetting>> {
    service.delete_log(caller, &name).await.map(Json)
}

#[derive(Serialize, ToSchema)]
pub struct Decisions {
    items: Vec<LoggedDecision>,
    /// Pass it as `after` for more; null on the last page.
    next: Option<String>,
    /// Files of the log that cannot be read. If there are any, some of this key's decisions may be missing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    damaged: Vec<String>,
    /// Says so in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

/// List a key's decisions
#[utoipa::path(get, path = "/v1/models/{model}/decisions/{key}", tag = "Decision log", params(ModelAndKey, Paging),
    responses((status = 200, description = "Oldest first.", body = Decisions)))]
pub async fn list_decisions(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(path): Path<ModelAndKey>,
    Query(paging): Query<Paging>,
) -> Result<impl IntoResponse> {
    let page = paging.page()?;
    let found = service.decisions(caller, &path.model, &path.key, &page).await?;
    let warning = found.warning();
    let List { items, next } = List::new(found.decisions, &page, |decision| decision.id.clone());
    Ok(([(CACHE_CONTROL, "no-store")], Json(Decisions { items, next, damaged: found.damaged, warning })))
}

/// Erase a key's decisions
///
/// They are removed from the storage too. The history says that a key was erased, and not which.
#[utoipa::path(delete, path = "/v1/models/{model}/decisions/{key}", tag = "Decision log", params(ModelAndKey),
    responses((status = 200, description = "Erased.", body = Erased)))]
pub async fn erase_decisions(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(path): Path<ModelAndKey>,
) -> Result<Json<Erased>> {
    service.erase_decisions(caller, &path.model, &[path.key]).await.map(Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"keys": ["A-1001", "A-1002"]}))]
pub struct KeysToErase {
    /// Up to 10,000 values of the log's key field.
    #[schema(value_type = Vec<String>)]
    keys: Vec<Value>,
}

/// Erase many keys' decisions
///
/// This writes far less than erasing them one by one, and keeps the keys out of the path.
#[utoipa::path(post, path = "/v1/models/{model}/erasures", tag = "Decision log", params(Name), request_body = KeysToErase,
    responses((status = 200, description = "Erased.", body = Erased)))]
pub async fn erase_many(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(model): Path<String>,
    Options(body): Options<KeysToErase>,
) -> Result<Json<Erased>> {
    let mut keys = Vec::new();
    for (position, key) in body.keys.into_iter().enumerate() {
        match key {
            Value::String(text) => keys.push(text),
            // Any other number may have lost digits, and would then name another customer.
            Value::Number(number) if !number.is_f64() => keys.push(number.to_string()),
            _ => fail!(InvalidOptions, "keys[{position}] must be text or a whole number; put it in quotes"),
        }
    }
    service.erase_decisions(caller, &model, &keys).await.map(Json)
}

/// Join outcomes to the logged records
///
/// Takes what an upload takes, with a column for the log's key. Each row gets its key's latest record and `decided_at`.
#[utoipa::path(post, path = "/v1/models/{model}/outcomes", tag = "Decision log", params(Name, Naming, ReadOptions, Repeating),
    request_body(content((RawFile = "text/csv", example = "application_id,default\nA-1001,0\n"), (RawFile = "application/octet-stream"), (FileForm = "multipart/form-data"))),
    responses((status = 201, description = "Stored. Its notes count the keys that matched nothing.", body = Dataset)))]
pub async fn upload_outcomes(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(model): Path<String>,
    FileQuery(Naming { name }, options): FileQuery<Naming>,
    request: Request,
) -> Result<impl IntoResponse> {
    if name.is_some() {
        check_new_dataset(caller, name.as_deref())?;
    }
    let outcomes = service.prepare_outcomes(caller, &model, options).await?;
    let read = move |input: &InputFile, allowance: &Allowance| service.read_outcomes(&outcomes, input, allowance);
    store_upload(service, caller, name, request, read).await
}
