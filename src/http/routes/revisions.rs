//! A new version without a refit.

use axum::extract::State;
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::IntoResponse;

use super::{AnyVersion, Repeating, WrittenJson};
use crate::base::{Error, Result};
use crate::http::ServiceState;
use crate::http::extract::{Options, Path, RepeatableRequest};
use crate::registry::Reference;
use crate::revision::ReviseOptions;
use crate::service::{Caller, NewVersion};

/// Revise a version
///
/// Makes a new version with another policy, other points or reason codes, or a recalibrated intercept. It goes live only with `promote`.
#[utoipa::path(post, path = "/v1/models/{model}/revise", tag = "Registry", params(AnyVersion, Repeating), request_body = ReviseOptions,
    responses((status = 201, description = "The new version.", body = NewVersion)))]
pub async fn revise(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(reference): Path<String>,
    uri: Uri,
    headers: HeaderMap,
    Options(options): Options<ReviseOptions>,
) -> Result<impl IntoResponse> {
    let understood = serde_json::to_vec(&options).map_err(Error::internal)?;
    let repeatable = RepeatableRequest::of(caller, &uri, &headers)?.map(|request| request.with_body(&understood));
    let version = service.revise(caller, Reference::parse(&reference)?, options, repeatable.as_ref()).await?;
    let location = format!("/v1/models/{}@{}", version.content.stored.name, version.content.stored.version);
    let json = version.into_json(|version| version).await?;
    Ok((StatusCode::CREATED, [(LOCATION, location)], WrittenJson(json)))
}
