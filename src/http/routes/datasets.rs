//! Upload, list, show and delete datasets.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{FileForm, RawFile, Repeating};
use crate::base::Result;
use crate::http::ServiceState;
use crate::http::extract::{FileQuery, List, Paging, Path, Query, RepeatableRequest};
use crate::http::spool::{Received, receive};
use crate::service::{Caller, Lane, Service, check_new_dataset};
use crate::store::{Dataset, DraftDataset, Upload};
use crate::table::{Allowance, InputFile, ReadOptions};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Naming {
    /// Wherever an id is taken, this name then means the newest dataset that has it.
    #[param(example = "loans")]
    pub name: Option<String>,
}

/// Upload a dataset
///
/// The format is told from the bytes. The answer comes once the dataset is durable.
#[utoipa::path(post, path = "/v1/datasets", tag = "Datasets", params(Naming, ReadOptions, Repeating),
    request_body(content((RawFile = "text/csv", example = "age,housing,default\n41,rent,0\n23,own,1\n"), (RawFile = "application/octet-stream"), (FileForm = "multipart/form-data"))),
    responses((status = 201, description = "Stored.", body = Dataset)))]
pub async fn upload(
    State(service): ServiceState,
    caller: &'static Caller,
    FileQuery(Naming { name }, options): FileQuery<Naming>,
    request: Request,
) -> Result<impl IntoResponse> {
    check_new_dataset(caller, name.as_deref())?;
    let read = move |input: &InputFile, allowance: &Allowance| service.read_dataset(input, &options, allowance);
    store_upload(service, caller, name, request, read).await
}

/// Receives a file, makes a dataset of it with `read`, and answers with that.
pub(super) async fn store_upload(
    service: &'static Service,
    caller: &'static Caller,
    name: Option<String>,
    request: Request,
    read: impl Fn(&InputFile, &Allowance) -> Result<DraftDataset> + Send + Sync + 'static,
) -> Result<Response> {
    let repeatable = RepeatableRequest::of(caller, request.uri(), request.headers())?;
    let Received { result: draft, sha256, .. } = receive(service, caller, Lane::Upload, request, read).await?;
    let sha256 = sha256.unwrap_or_default();
    let repeatable = repeatable.map(|request| request.with_body(sha256.as_bytes()));
    let dataset = service.add_dataset(Upload { name, sha256, actor: caller.label.clone(), repeatable }, draft).await?;
    Ok((StatusCode::CREATED, [(LOCATION, format!("/v1/datasets/{}", dataset.id))], Json(dataset)).into_response())
}

/// List datasets
///
/// A dataset of outcomes is listed without its notes and its columns' values.
#[utoipa::path(get, path = "/v1/datasets", tag = "Datasets", params(Paging), responses((status = 200, description = "Newest first.", body = List<Dataset>)))]
pub async fn list_datasets(
    State(service): ServiceState,
    caller: &'static Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<List<Dataset>>> {
    let mut page = paging.page()?;
    let datasets = service.datasets(caller, &mut page).await?;
    Ok(Json(List::new(datasets, &page, |dataset| dataset.id.clone())))
}

/// Show a dataset
///
/// Only an admin key sees the columns of a dataset of outcomes.
#[utoipa::path(get, path = "/v1/datasets/{id}", tag = "Datasets", params(("id" = String, Path, description = "An id, or a name.", example = "demo")),
    responses((status = 200, description = "Its columns.", body = Dataset)))]
pub async fn show_dataset(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(id): Path<String>,
) -> Result<Json<Dataset>> {
    service.dataset_to_show(caller, &id).await.map(Json)
}

/// Delete a dataset
///
/// Its models keep working. While an unfinished job needs it, this is a 409.
#[utoipa::path(delete, path = "/v1/datasets/{id}", tag = "Datasets",
    params(("id" = String, Path, description = "An id, and never a name, so that a retry cannot delete a second dataset.")),
    responses((status = 204, description = "Deleted.")))]
pub async fn delete_dataset(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    service.store.delete_dataset(&id, caller.actor()).await?;
    Ok(StatusCode::NO_CONTENT)
}
