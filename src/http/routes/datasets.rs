//! Upload, list, show and delete datasets.

use axum::Json;
use axum::extract::{Request, State as With};
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::IntoResponse;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{FileForm, RawFile};
use crate::base::{Error, Result, fail, quoted};
use crate::http::State;
use crate::http::extract::{FileQuery, List, Paging, Path, Query};
use crate::http::spool::receive;
use crate::store::Dataset;
use crate::table::{Input, ReadOptions, ingest_input};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Naming {
    /// Wherever an id is taken, this name then means the newest dataset that has it.
    #[param(example = "loans")]
    name: Option<String>,
}

/// Upload a dataset
///
/// The format is told from the bytes. The answer comes once the dataset is durable.
#[utoipa::path(post, path = "/v1/datasets", tag = "Datasets", params(Naming, ReadOptions),
    request_body(content((RawFile = "text/csv", example = "age,housing,default\n41,rent,0\n23,own,1\n"), (RawFile = "application/octet-stream"), (FileForm = "multipart/form-data"))),
    responses((status = 201, description = "Stored.", body = Dataset)))]
pub async fn upload(
    With(app): State,
    FileQuery(Naming { name }, options): FileQuery<Naming>,
    request: Request,
) -> Result<impl IntoResponse> {
    if let Some(name) = &name {
        let allowed = name.chars().count() <= 64
            && name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
        if !allowed || uuid::Uuid::try_parse(name).is_ok() {
            fail!(
                MalformedRequest,
                "{} is not a name; use up to 64 letters, digits, _, . and -, starting with a letter or digit, and unlike an id",
                quoted(name)
            );
        }
    }
    let read = move |input: &Input, allowance| {
        let draft = app.jobs.store.draft_file()?;
        Ok((ingest_input(input, draft.as_file(), &options, &allowance)?, draft))
    };
    let ((summary, draft), sha256) = receive(app, request, true, read).await?;
    // As a task, so that a caller who hangs up cannot leave it half stored.
    let storing = app.control.spawn(app.jobs.store.add_dataset(name, sha256, summary, draft));
    let dataset = storing.await.map_err(Error::internal)??;
    Ok((StatusCode::CREATED, [(LOCATION, format!("/v1/datasets/{}", dataset.id))], Json(dataset)))
}

/// List datasets
#[utoipa::path(get, path = "/v1/datasets", tag = "Datasets", params(Paging), responses((status = 200, description = "Newest first.", body = List<Dataset>)))]
pub async fn list_datasets(With(app): State, Query(paging): Query<Paging>) -> Result<Json<List<Dataset>>> {
    let mut page = paging.page()?;
    Ok(List::new(app.jobs.store.datasets(&mut page).await?, &page, |dataset| dataset.id.clone()))
}

/// Show a dataset
#[utoipa::path(get, path = "/v1/datasets/{id}", tag = "Datasets", params(("id" = String, Path, description = "An id, or a name.", example = "demo")),
    responses((status = 200, description = "Its columns.", body = Dataset)))]
pub async fn show_dataset(With(app): State, Path(id): Path<String>) -> Result<Json<Dataset>> {
    app.jobs.store.dataset(&id).await.map(Json)
}

/// Delete a dataset
///
/// Its models keep working. While an unfinished job needs it, this is a 409.
#[utoipa::path(delete, path = "/v1/datasets/{id}", tag = "Datasets",
    params(("id" = String, Path, description = "An id, and never a name, so that a retry cannot delete a second dataset.")),
    responses((status = 204, description = "Deleted.")))]
pub async fn delete_dataset(With(app): State, Path(id): Path<String>) -> Result<StatusCode> {
    app.jobs.store.delete_dataset(&id).await.map(|()| StatusCode::NO_CONTENT)
}
