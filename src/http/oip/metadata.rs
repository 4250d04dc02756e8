//! The protocol's health and metadata routes.

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::Target;
use super::columns::datatype;
use crate::base::Result;
use crate::http::ServiceState;
use crate::http::extract::Path;
use crate::http::routes::Name;
use crate::service::Caller;

#[derive(Serialize, ToSchema)]
pub struct ModelMetadata {
    name: String,
    versions: Vec<String>,
    platform: &'static str,
    inputs: Vec<TensorMetadata>,
    outputs: Vec<TensorMetadata>,
}

#[derive(Serialize, ToSchema)]
pub struct TensorMetadata {
    name: String,
    datatype: &'static str,
    shape: Vec<i64>,
}

/// Server metadata
#[utoipa::path(get, path = "/v2", tag = "Inference protocol", responses((status = 200, description = "Its name, version and extensions.", body = Object)))]
pub async fn server_metadata() -> Json<Value> {
    Json(json!({"name": "logitd", "version": env!("CARGO_PKG_VERSION"), "extensions": ["binary_tensor_data"]}))
}

/// Server liveness
#[utoipa::path(get, path = "/v2/health/live", tag = "Inference protocol", responses((status = 200, description = "It is live.", body = Object)))]
pub async fn server_live() -> Json<Value> {
    Json(json!({"live": true}))
}

/// Server readiness
#[utoipa::path(get, path = "/v2/health/ready", tag = "Inference protocol", responses((status = 200, description = "It is ready.", body = Object)))]
pub async fn server_ready(State(service): ServiceState) -> Result<Json<Value>> {
    service.check_ready().await?;
    Ok(Json(json!({"ready": true})))
}

/// Model metadata
#[utoipa::path(get, path = "/v2/models/{model}", tag = "Inference protocol", params(Name),
    responses((status = 200, description = "The live version's tensors.", body = ModelMetadata)))]
pub async fn model_metadata(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(target): Path<Target>,
) -> Result<Json<ModelMetadata>> {
    let served = service.find(caller, &target.reference()).await?;
    let snapshot = service.registry.snapshot();
    let scorer = served.scorer()?;
    let tensor = |name: &str, datatype| TensorMetadata { name: name.into(), datatype, shape: vec![-1] };
    let mut inputs = Vec::new();
    for input in &scorer.inputs {
        inputs.push(tensor(&input.name, if input.takes_numbers() { "FP64" } else { "BYTES" }));
    }
    if let Some(log) = snapshot.logs.get(&served.name)
        && scorer.position(&log.key, &mut String::new()).is_none()
    {
        inputs.push(tensor(&log.key, "BYTES"));
    }
    Ok(Json(ModelMetadata {
        name: served.name.clone(),
        versions: snapshot.entry(&served.name)?.versions.keys().map(i64::to_string).collect(),
        platform: "logitd",
        inputs,
        outputs: scorer.outputs().into_iter().map(|output| tensor(&output.name(), datatype(output))).collect(),
    }))
}

/// Version metadata
#[utoipa::path(get, path = "/v2/models/{model}/versions/{version}", tag = "Inference protocol", params(Name, ("version" = String, Path, example = "1")),
    responses((status = 200, description = "Its tensors.", body = ModelMetadata)))]
pub async fn version_metadata(
    service: ServiceState,
    caller: &'static Caller,
    target: Path<Target>,
) -> Result<Json<ModelMetadata>> {
    model_metadata(service, caller, target).await
}

/// Model readiness
#[utoipa::path(get, path = "/v2/models/{model}/ready", tag = "Inference protocol", params(Name), responses((status = 200, description = "It can score.", body = Object)))]
pub async fn model_ready(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(target): Path<Target>,
) -> Result<Json<Value>> {
    let served = service.find(caller, &target.reference()).await?;
    served.scorer().map(|_| Json(json!({"name": served.name, "ready": true})))
}

/// Version readiness
#[utoipa::path(get, path = "/v2/models/{model}/versions/{version}/ready", tag = "Inference protocol", params(Name, ("version" = String, Path, example = "1")),
    responses((status = 200, description = "It can score.", body = Object)))]
pub async fn version_ready(
    service: ServiceState,
    caller: &'static Caller,
    target: Path<Target>,
) -> Result<Json<Value>> {
    model_ready(service, caller, target).await
}
