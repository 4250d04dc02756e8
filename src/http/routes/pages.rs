//! What a browser is shown: reports, and the API's own documentation.

use std::sync::{Arc, LazyLock};

use axum::Json;
use axum::body::Bytes;
use axum::http::HeaderValue;
use axum::http::header::{CACHE_CONTROL, CONTENT_ENCODING, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{Html, IntoResponse, Redirect, Response};
use serde_json::{Value, json};
use tower_http::set_header::SetResponseHeaderLayer;

use super::AnyVersion;
use crate::base::{Error, Result, fail};
use crate::http::extract::Path;
use crate::http::{document, openapi};
use crate::pages::{self, Visit};

/// Has the browser run no script and fetch nothing, whatever a page holds.
pub fn sealed() -> SetResponseHeaderLayer<HeaderValue> {
    let policy = HeaderValue::from_static("default-src 'none'; style-src 'unsafe-inline'; img-src data:");
    SetResponseHeaderLayer::overriding(CONTENT_SECURITY_POLICY, policy)
}

/// Get a version's report
#[utoipa::path(get, path = "/v1/models/{model}/report", tag = "Exchange", params(AnyVersion),
    responses((status = 200, description = "One self-contained page, fit to print and to file.", body = String, content_type = "text/html")))]
pub async fn report(visit: Visit, Path(reference): Path<String>) -> Result<Html<Bytes>> {
    pages::report::page(&visit, &reference).await.map(Html)
}

pub async fn openapi() -> Result<impl IntoResponse> {
    static DOCUMENT: LazyLock<Result<String>> = LazyLock::new(document);
    Ok(([(CONTENT_TYPE, "application/yaml; charset=utf-8")], DOCUMENT.as_deref().map_err(Error::clone)?))
}

/// Relative, so that it holds behind a proxy that adds a prefix.
pub async fn docs() -> Redirect {
    Redirect::temporary("docs/")
}

pub async fn docs_by_folder() -> Html<&'static str> {
    Html(pages::docs::INDEX)
}

/// The OpenAPI document as `/docs` shows it.
pub async fn docs_document(visit: Visit) -> Result<impl IntoResponse> {
    static DOCUMENT: LazyLock<Result<Value>> = LazyLock::new(openapi::described);
    let mut document = DOCUMENT.clone()?;
    // The page is at /docs/, and its requests must keep a proxy's prefix.
    document["servers"] = json!([{"url": ".."}]);
    pages::docs::make_examples_safe(&visit, &mut document).await?;
    Ok(([(CACHE_CONTROL, "no-store")], Json(document)))
}

pub async fn docs_file(Path(name): Path<String>) -> Result<Response> {
    let config = utoipa_swagger_ui::Config::new(["openapi.json"]).validator_url("none").use_base_layout();
    let Some(file) = utoipa_swagger_ui::serve(&name, Arc::new(config)).map_err(Error::internal)? else {
        fail!(NotFound, "there is no such file; /docs lists the routes");
    };
    Ok((
        [(CONTENT_TYPE, file.content_type)],
        file.gzpipped.then_some([(CONTENT_ENCODING, "gzip")]),
        file.bytes.into_owned(),
    )
        .into_response())
}
