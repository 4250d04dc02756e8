//! Probes and metrics.

use axum::Json;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use serde_json::{Value, json};

use crate::base::Result;
use crate::http::ServiceState;
use crate::service::Caller;

/// Is the process alive?
#[utoipa::path(get, path = "/healthz", tag = "Service", responses((status = 200, description = "It is.", body = Object, example = json!({"status": "alive"}))))]
pub async fn healthz() -> Json<Value> {
    Json(json!({"status": "alive"}))
}

/// Can it score?
///
/// It stays ready while the database is down, and is a 503 while it shuts down or lags over 10 seconds behind the database.
#[utoipa::path(get, path = "/readyz", tag = "Service", responses((status = 200, description = "It can.", body = Object, example = json!({"status": "ready"}))))]
pub async fn readyz(State(service): ServiceState) -> Result<Json<Value>> {
    service.check_ready().await?;
    Ok(Json(json!({"status": "ready"})))
}

/// Prometheus metrics
#[utoipa::path(get, path = "/metrics", tag = "Service",
    responses((status = 200, description = "In the OpenMetrics text format.", body = String, content_type = "application/openmetrics-text")))]
pub async fn metrics(State(service): ServiceState, caller: &'static Caller) -> Result<impl IntoResponse> {
    Ok((
        [(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
        service.render_metrics(caller).await?,
    ))
}
