//! The console's upload form. Its text fields come first, and its file then goes the way of any other upload.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use futures_util::{TryStreamExt, stream};
use multer::Multipart;
use serde_json::Map;

use crate::base::{Code, Error, Result, fail};
use crate::http::ServiceState;
use crate::http::body::Chunks;
use crate::http::spool::receive;
use crate::pages::datasets::{self, UploadForm};
use crate::pages::{Reply, Visit};
use crate::revision::read_points_table;
use crate::service::{Caller, Lane, Service, check_new_dataset, dataset_name_for_file};
use crate::store::Upload;
use crate::table::{Allowance, InputFile};

/// What the parser may take in without giving any of the file back. The text fields are far shorter.
const MAX_HELD_BYTES: usize = 1 << 20;

pub async fn upload(
    State(service): ServiceState,
    caller: &'static Caller,
    visit: Visit,
    request: Request,
) -> Result<Reply> {
    let held = Arc::new(AtomicUsize::new(0));
    let mut parts = parts_of(service, request, held.clone())?;
    let mut fields = Map::new();
    let file = loop {
        let Some(part) = parts.next_field().await.map_err(unreadable)? else {
            fail!(MalformedRequest, "the form has no file; choose one");
        };
        match part.name().unwrap_or_default().to_owned() {
            name if name == "file" => break part,
            name => fields.insert(name, part.text().await.map_err(unreadable)?.into()),
        };
    };
    let form: UploadForm = serde_json::from_value(fields.into()).map_err(unreadable)?;
    let file_name = file.file_name().unwrap_or_default().to_owned();
    let request = Request::new(Body::from_stream(file.inspect_ok(move |_| held.store(0, Relaxed))));
    let next_page = if form.is_for_points() {
        import(service, caller, &form, request).await
    } else {
        store(service, caller, &form, &file_name, request).await
    };
    match next_page {
        Ok(page) => Ok(visit.redirect(&page)),
        Err(error) => datasets::upload_form(&visit, &form, Some(&error)).await,
    }
}

/// Returns the new version's page.
async fn import(
    service: &'static Service,
    caller: &'static Caller,
    form: &UploadForm,
    request: Request,
) -> Result<String> {
    let name = form.name().unwrap_or_default();
    let reading = form.read_options()?;
    let options = form.import_options()?;
    let given = options.clone();
    let read = move |input: &InputFile, allowance: &Allowance| read_points_table(input, &reading, &given, allowance);
    let table = receive(service, caller, Lane::Upload, request, read).await?.result;
    let imported = service.import(caller, &name, service.document(caller, table), options, None).await?;
    Ok(format!("models/{name}@{}", imported.content.stored.version))
}

fn parts_of(service: &Service, request: Request, held: Arc<AtomicUsize>) -> Result<Multipart<'static>> {
    let content_type = request.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let boundary = multer::parse_boundary(content_type.unwrap_or_default()).map_err(unreadable)?;
    let body = Chunks::new(request.into_body(), service.limits.client_timeout());
    let chunks = stream::try_unfold(body, move |mut body| {
        let held = held.clone();
        async move {
            // The parser takes every chunk that is ready, so pause to let it pass each one on.
            tokio::task::yield_now().await;
            let Some(chunk) = body.next().await? else { return Ok(None) };
            if held.fetch_add(chunk.len(), Relaxed) > MAX_HELD_BYTES {
                fail!(MalformedRequest, "its file does not start");
            }
            Ok::<_, Error>(Some((chunk, body)))
        }
    });
    Ok(Multipart::new(chunks, boundary))
}

/// Returns the new dataset's page.
async fn store(
    service: &'static Service,
    caller: &'static Caller,
    form: &UploadForm,
    file_name: &str,
    request: Request,
) -> Result<String> {
    let options = form.read_options()?;
    let name = form.name().or_else(|| dataset_name_for_file(file_name));
    if name.is_some() || form.outcomes_of().is_none() {
        check_new_dataset(caller, name.as_deref())?;
    }
    let outcomes = match form.outcomes_of() {
        Some(model) => Some(service.prepare_outcomes(caller, &model, options.clone()).await?),
        None => None,
    };
    let read = move |input: &InputFile, allowance: &Allowance| match &outcomes {
        Some(outcomes) => service.read_outcomes(outcomes, input, allowance),
        None => service.read_dataset(input, &options, allowance),
    };
    let received = receive(service, caller, Lane::Upload, request, read).await?;
    let sha256 = received.sha256.unwrap_or_default();
    let upload = Upload { name, sha256, actor: caller.label.clone(), repeatable: None };
    let dataset = service.add_dataset(upload, received.result).await?;
    Ok(format!("datasets/{}", dataset.id))
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::MalformedRequest, format!("the form cannot be read: {cause}"))
}
