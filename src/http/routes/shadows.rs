//! A version that scores the live traffic too, unheard.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;

use super::Name;
use crate::base::Result;
use crate::http::ServiceState;
use crate::http::extract::{Options, Path};
use crate::service::{Caller, ShadowReport};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"version": 2}))]
pub struct ShadowTarget {
    version: i64,
    /// Why, for the history.
    note: Option<String>,
}

/// Start a shadow
///
/// The version scores the live version's traffic too. No caller sees or waits for its answers, and they are not logged. It ends when `live` moves.
#[utoipa::path(put, path = "/v1/models/{model}/shadow", tag = "Registry", params(Name), request_body = ShadowTarget,
    responses((status = 200, description = "The shadow.", body = ShadowReport)))]
pub async fn set_shadow(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(name): Path<String>,
    Options(ShadowTarget { version, note }): Options<ShadowTarget>,
) -> Result<Json<ShadowReport>> {
    service.set_shadow(caller, &name, version, note.as_deref()).await.map(Json)
}

/// Compare the shadow with the live version
///
/// Without a shadow, this is a 404.
#[utoipa::path(get, path = "/v1/models/{model}/shadow", tag = "Registry", params(Name),
    responses((status = 200, description = "Its counts, over all replicas.", body = ShadowReport)))]
pub async fn show_shadow(State(service): ServiceState, Path(name): Path<String>) -> Result<Json<ShadowReport>> {
    service.shadow(&name).await.map(Json)
}

/// End the shadow
#[utoipa::path(delete, path = "/v1/models/{model}/shadow", tag = "Registry", params(Name),
    responses((status = 204, description = "The model has no shadow now.")))]
pub async fn delete_shadow(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(name): Path<String>,
) -> Result<StatusCode> {
    service.delete_shadow(caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}
