//! The registry: models, their versions, aliases and history.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{AnyVersion, Name, WrittenJson};
use crate::base::{Result, fail};
use crate::http::ServiceState;
use crate::http::extract::{List, Options, Paging, Path, Query};
use crate::model::Version;
use crate::registry::{Reference, Selector, check_name};
use crate::service::{Caller, ModelSummary};
use crate::store::{AliasMove, Deletion, Event};

/// List models
#[utoipa::path(get, path = "/v1/models", tag = "Registry", params(Paging), responses((status = 200, description = "By name.", body = List<ModelSummary>)))]
pub async fn list_models(
    State(service): ServiceState,
    caller: &'static Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<List<ModelSummary>>> {
    let page = paging.page()?;
    Ok(Json(List::new(service.models(caller, &page).await?, &page, |model| model.name.clone())))
}

/// Show a version
#[utoipa::path(get, path = "/v1/models/{model}", tag = "Registry", params(AnyVersion), responses((status = 200, description = "The model.", body = Version)))]
pub async fn show_model(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(reference): Path<String>,
) -> Result<WrittenJson> {
    let version = service.version(caller, Reference::parse(&reference)?).await?;
    version.into_json(|version| version).await.map(WrittenJson)
}

/// List a model's versions
#[utoipa::path(get, path = "/v1/models/{model}/versions", tag = "Registry", params(Name, Paging),
    responses((status = 200, description = "Oldest first, without their curves and baselines.", body = List<Version>)))]
pub async fn list_versions(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<WrittenJson> {
    let mut page = paging.page()?;
    let versions = service.versions(caller, &name, &mut page).await?;
    let as_list = move |versions| List::new(versions, &page, |each: &Version| each.version.to_string());
    versions.into_json(as_list).await.map(WrittenJson)
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Deleting {
    /// Needed to delete a whole model.
    #[param(required = false)]
    all: bool,
    /// Does not wait for replicas that are down. Give it only if their data dirs are lost, with any decisions in them.
    #[param(required = false)]
    abandon_journals: bool,
}

/// Delete a version or a model
///
/// A version that has an alias or logged decisions is a 409. Version numbers are never used again, and the history stays.
#[utoipa::path(delete, path = "/v1/models/{model}", tag = "Registry",
    params(("model" = String, Path, description = "`name@3` for one version, or a name with `all=true`."), Deleting),
    responses((status = 204, description = "Deleted.")))]
pub async fn delete_model(
    State(service): ServiceState,
    Path(text): Path<String>,
    Query(Deleting { all, abandon_journals }): Query<Deleting>,
    caller: &'static Caller,
) -> Result<StatusCode> {
    let Reference { name, selector } = Reference::parse(&text)?;
    let version = match selector {
        Selector::Version(version) if !all => Some(version),
        _ if name != text => fail!(
            MalformedRequest,
            "delete one version by its number, as {name}@3, or the whole model as {name}?all=true"
        ),
        _ if all => None,
        _ => {
            service.registry.current().await?.entry(name)?;
            fail!(
                Conflict,
                "this would delete every version of {name}; add ?all=true, or name one version, as {name}@3"
            )
        }
    };
    service.delete_versions(caller, Deletion { model: name, version, abandons_journals: abandon_journals }).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"version": 1}))]
pub struct AliasTarget {
    version: i64,
    /// The request is a 409 unless the alias has this version now.
    from: Option<i64>,
    /// Moves `live` even to a version that needs another input, or lacks an output.
    breaking: Option<bool>,
    /// Why, for the history.
    note: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Alias {
    model: String,
    alias: String,
    version: i64,
}

/// Promote or roll back
///
/// The alias `live` is what the bare name scores with. Every replica follows within a second. A version that would break the live one's callers is a 409, unless it has been live before.
#[utoipa::path(put, path = "/v1/models/{model}/aliases/{alias}", tag = "Registry", params(Name, ("alias" = String, Path, example = "live")),
    request_body = AliasTarget, responses((status = 200, description = "The alias.", body = Alias)))]
pub async fn set_alias(
    State(service): ServiceState,
    Path((model, alias)): Path<(String, String)>,
    caller: &'static Caller,
    Options(AliasTarget { version, from, breaking, note }): Options<AliasTarget>,
) -> Result<Json<Alias>> {
    let wanted = AliasMove { model: &model, alias: &alias, version, from, breaking: breaking.unwrap_or(false) };
    service.set_alias(caller, wanted, note.as_deref()).await?;
    Ok(Json(Alias { model, alias, version }))
}

/// Delete an alias
#[utoipa::path(delete, path = "/v1/models/{model}/aliases/{alias}", tag = "Registry", params(Name, ("alias" = String, Path, example = "challenger")),
    responses((status = 204, description = "Deleted.")))]
pub async fn delete_alias(
    State(service): ServiceState,
    Path((model, alias)): Path<(String, String)>,
    caller: &'static Caller,
) -> Result<StatusCode> {
    service.delete_alias(caller, &model, &alias).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Show who changed what
///
/// The history outlives the model.
#[utoipa::path(get, path = "/v1/models/{model}/history", tag = "Registry", params(Name, Paging),
    responses((status = 200, description = "Oldest first.", body = List<Event>)))]
pub async fn history(
    State(service): ServiceState,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<List<Event>>> {
    check_name(&name)?;
    let page = paging.page()?;
    let events = service.store.history(&name, &page).await?;
    if events.is_empty() && page.after.is_none() {
        fail!(NotFound, "there has never been a model {name}; see GET /v1/models");
    }
    Ok(Json(List::new(events, &page, |event| event.revision.to_string())))
}

/// Show every event
///
/// The changes to all models, with uploads, deletions, exports and look-ups of decisions. It never holds a customer's key.
#[utoipa::path(get, path = "/v1/history", tag = "Registry", params(Paging),
    responses((status = 200, description = "Oldest first.", body = List<Event>)))]
pub async fn server_history(
    State(service): ServiceState,
    caller: &'static Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<List<Event>>> {
    let page = paging.page()?;
    let events = service.server_history(caller, &page, false).await?;
    Ok(Json(List::new(events, &page, |event| event.revision.to_string())))
}
