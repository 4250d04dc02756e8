//! Sending files to the server.

use std::io;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE};
use reqwest::{Body, Method, RequestBuilder, Response};
use serde::Deserialize;
use tokio_util::io::ReaderStream;

use super::api::Api;
use super::errors::{broken_answer, local_error};
use super::parts::{Parts, refuse_lake_around};
use super::{progress, terminal};
use crate::base::{Result, fail};
use crate::service::dataset_name_for_file;
use crate::table::ReadOptions;

const CHUNK_BYTES: usize = 1 << 20;

/// A file to upload, or a dataset that is already there.
#[derive(clap::Args)]
pub struct Data {
    /// A table in any format that logitd reads, a folder of its parts, or - for standard input.
    #[arg(required_unless_present = "dataset", conflicts_with = "dataset")]
    file: Option<PathBuf>,
    /// The id or name of an uploaded dataset, in place of a file.
    #[arg(long)]
    dataset: Option<String>,
    #[command(flatten, next_help_heading = "Reading the file")]
    reading: ReadOptions,
}

/// A dataset on the server that a command works on.
pub struct RemoteDataset {
    /// Its id or its name.
    pub reference: String,
    /// Whether this command uploaded it.
    is_new: bool,
}

#[derive(Deserialize)]
struct Uploaded {
    id: String,
    #[serde(default)]
    notes: Vec<String>,
}

impl Data {
    /// Uploads the file, if one was named.
    pub async fn on_server(&self, api: &Api) -> Result<RemoteDataset> {
        let Some(file) = &self.file else {
            return Ok(RemoteDataset { reference: self.dataset.clone().unwrap_or_default(), is_new: false });
        };
        let request = file_request(api, &["v1", "datasets"], &self.reading)?.query(&[("name", name_of(file))]);
        let uploaded: Uploaded = send_table(api, request, file).await?.json().await.map_err(broken_answer)?;
        for note in &uploaded.notes {
            terminal::note(note);
        }
        Ok(RemoteDataset { reference: uploaded.id, is_new: true })
    }
}

impl RemoteDataset {
    /// Deletes the dataset if this command uploaded it. A failure only leaves it on the server.
    pub async fn discard(&self, api: &Api) {
        if self.is_new
            && let Ok(request) = api.request(Method::DELETE, &["v1", "datasets", &self.reference])
        {
            _ = request.send().await;
        }
    }
}

/// What the dataset from a file is called, so that a report can say what a model was fitted on.
pub fn name_of(file: &Path) -> Option<String> {
    let name = file.file_name()?.to_string_lossy();
    let ending = if file.is_dir() && !name.contains('.') { ".parts" } else { "" };
    dataset_name_for_file(&format!("{name}{ending}"))
}

/// A POST whose query has the overrides for reading its file.
pub fn file_request(api: &Api, path: &[&str], reading: &impl serde::Serialize) -> Result<RequestBuilder> {
    // reqwest's own encoder cannot repeat a parameter, as `missing=a&missing=b` needs.
    let query = serde_html_form::to_string(reading).map_err(local_error)?;
    let (client, request) = api.request(Method::POST, path)?.build_split();
    let mut request = request.map_err(local_error)?;
    if !query.is_empty() {
        request.url_mut().set_query(Some(&query));
    }
    Ok(RequestBuilder::from_parts(client, request))
}

/// As [`send_file`], for a table, which may be a folder of parts.
pub async fn send_table(api: &Api, request: RequestBuilder, path: &Path) -> Result<Response> {
    if !path.is_dir() {
        refuse_lake_around(path)?;
        return send_file(api, request, path).await;
    }
    let parts = Parts::in_folder(path)?;
    let request = request.header(CONTENT_TYPE, parts.content_type());
    send_chunks(api, request, Some(parts.length()), parts.into_chunks(CHUNK_BYTES)).await
}

/// Sends a request with a file as its body, and shows a progress bar meanwhile.
pub async fn send_file(api: &Api, request: RequestBuilder, path: &Path) -> Result<Response> {
    let unreadable = |error| local_error(format!("cannot read {}: {error}", path.display()));
    if path == Path::new("-") {
        let stdin = tokio::fs::File::from_std(stdin_as_file().map_err(unreadable)?);
        return send_chunks(api, request, None, ReaderStream::with_capacity(stdin, CHUNK_BYTES)).await;
    }
    if path.is_dir() {
        fail!(InvalidOptions, "{} is a folder; name a file in it", path.display());
    }
    let file = tokio::fs::File::open(path).await.map_err(unreadable)?;
    let metadata = file.metadata().await.map_err(unreadable)?;
    let length = metadata.is_file().then_some(metadata.len());
    send_chunks(api, request, length, ReaderStream::with_capacity(file, CHUNK_BYTES)).await
}

/// The `length` of a pipe is unknown.
async fn send_chunks(
    api: &Api,
    mut request: RequestBuilder,
    length: Option<u64>,
    chunks: impl Stream<Item = io::Result<Bytes>> + Send + 'static,
) -> Result<Response> {
    if let Some(length) = length {
        request = request.header(CONTENT_LENGTH, length);
    }
    let bar = progress::upload_bar(length);
    let moving_bar = bar.clone();
    let chunks = chunks.inspect_ok(move |chunk| moving_bar.inc(chunk.len() as u64));
    let response = api.send(request.body(Body::wrap_stream(chunks))).await;
    bar.finish_and_clear();
    response
}

#[cfg(unix)]
fn stdin_as_file() -> io::Result<std::fs::File> {
    Ok(std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?.into())
}

#[cfg(windows)]
fn stdin_as_file() -> io::Result<std::fs::File> {
    Ok(std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned()?.into())
}
