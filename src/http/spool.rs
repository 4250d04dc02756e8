//! Streams a file to disk, from a plain body or the multipart parts named `file`, and has it read.

use std::future::ready;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use axum::body::{Bytes, HttpBody};
use axum::extract::Request;
use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use futures_util::future::{Either, maybe_done};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use sha2::{Digest, Sha256};

use super::body::{Chunks, Encoding, SMALL_BYTES};
use crate::base::{Code, Error, Result, fail, quoted};
use crate::service::{BusyRetry, Caller, Lane, Service, Task, Temporary};
use crate::table::{Allowance, InputFile};

/// Written at a time, while the next is received.
const PIECE_BYTES: usize = 1 << 20;
/// A piece ends with the chunk that fills it, so it needs some room to spare.
const PIECE_CAPACITY: usize = PIECE_BYTES * 3 / 2;
/// What a multipart body may hold beside its file.
const FRAMING_BYTES: usize = 16 << 20;
/// How long a refusal waits for a reader to remove what it had written.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Received<T> {
    /// What the work made of the file.
    pub result: T,
    /// Of the file's bytes. Only an upload has one.
    pub sha256: Option<String>,
    pub input: Temporary<Arc<InputFile>>,
}

/// `None` unless the body is a multipart form.
pub fn form_boundary(headers: &HeaderMap) -> Option<String> {
    multer::parse_boundary(headers.get(CONTENT_TYPE)?.to_str().ok()?).ok()
}

/// Receives the request's file, and runs `work` on it in `lane`. The work may begin while the file arrives. If it fails
/// with `busy`, it is done again once the file is whole.
pub async fn receive<T: Send + 'static>(
    service: &'static Service,
    caller: &'static Caller,
    lane: Lane,
    request: Request,
    work: impl Fn(&InputFile, &Allowance) -> Result<T> + Send + Sync + 'static,
) -> Result<Received<T>> {
    // The file's own bytes show whether it is gzipped, so this only refuses other encodings.
    Encoding::of(request.headers())?;
    let spool = Spool::new(service, service.admission.task(caller, lane))?;
    let work = Arc::new(work);

    let large = PIECE_BYTES as u64..=service.limits.max_upload_bytes;
    let may_be_large = request.body().size_hint().exact().is_none_or(|bytes| large.contains(&bytes));
    let mut early = pin!(maybe_done(async {
        if !may_be_large {
            return None;
        }
        let _turn = service.admission.early_reading.try_acquire().ok()?;
        match spool.read(&work).await {
            // The first reading cannot know that more parts will follow, and gives up when one does.
            Err(Error { code: Code::Busy, .. }) if spool.input.has_several_parts() => Some(spool.read(&work).await),
            outcome => Some(outcome),
        }
    }));
    let mut writing = pin!(spool.write_request(request, (lane == Lane::Upload).then(Sha256::new)));
    let written = tokio::select! {
        written = &mut writing => written,
        () = &mut early => writing.await,
    };
    spool.input.end(written.is_ok());
    if written.is_err() {
        _ = tokio::time::timeout(CLEANUP_TIMEOUT, &mut early).await;
    }
    let sha256 = written?.map(|digest| hex::encode(digest.finalize()));

    early.as_mut().await;
    let mut outcome = match early.take_output().flatten() {
        None | Some(Err(Error { code: Code::Busy, .. })) => spool.read(&work).await,
        Some(outcome) => outcome,
    };
    let retry = BusyRetry::start();
    loop {
        match outcome {
            Ok(result) => {
                return Ok(Received {
                    result,
                    sha256,
                    input: Temporary::new(&service.admission, Arc::clone(&spool.input)),
                });
            }
            Err(error) => retry.pause(error).await?,
        }
        outcome = spool.read(&work).await;
    }
}

/// A request's temporary file.
struct Spool {
    service: &'static Service,
    task: Task,
    input: Temporary<Arc<InputFile>>,
}

impl Spool {
    fn new(service: &'static Service, task: Task) -> Result<Self> {
        let longest_wait = service.limits.client_timeout() / 3;
        let input = InputFile::arriving(service.store.scratch_file()?, longest_wait);
        let input = input.with_scratch_dir(service.store.scratch_dir());
        Ok(Self { service, task, input: Temporary::new(&service.admission, Arc::new(input)) })
    }

    async fn read<T: Send + 'static>(
        &self,
        work: &Arc<impl Fn(&InputFile, &Allowance) -> Result<T> + Send + Sync + 'static>,
    ) -> Result<T> {
        let work = work.clone();
        let input = self.input.clone();
        let allowance = self.task.allowance();
        self.task.run(move || work(&input, &allowance)).await
    }

    async fn write_request(&self, request: Request, digest: Option<Sha256>) -> Result<Option<Sha256>> {
        let boundary = form_boundary(request.headers());
        let framing = if boundary.is_some() { FRAMING_BYTES as u64 } else { 0 };
        self.task.allowance().check(request.body().size_hint().lower().saturating_sub(framing))?;

        let body = Chunks::new(request.into_body(), self.service.limits.client_timeout());
        let chunks =
            stream::try_unfold(body, |mut body| async move { Ok(body.next().await?.map(|chunk| (chunk, body))) });
        match boundary {
            Some(boundary) => self.write_form(chunks, boundary, digest).await,
            None => Ok(self.write_file(chunks, self.new_sink(digest)).await?.digest),
        }
    }

    async fn write_form(
        &self,
        chunks: impl Stream<Item = Result<Bytes>> + Send,
        boundary: String,
        digest: Option<Sha256>,
    ) -> Result<Option<Sha256>> {
        // The parser keeps whatever it has not yet understood, so that is bounded and reserved here.
        let unparsed = AtomicUsize::new(0);
        let mut memory = self.task.memory.empty_reservation();
        let bounded = chunks.map(|chunk| {
            let chunk = chunk?;
            let held = unparsed.fetch_add(chunk.len(), Relaxed);
            if held >= FRAMING_BYTES {
                return Err(malformed("its file does not start"));
            }
            memory.grow_to(2 * held.saturating_sub(SMALL_BYTES) as u64)?;
            Ok(chunk)
        });
        let mut parts = multer::Multipart::new(bounded, boundary);
        let mut sink = self.new_sink(digest);
        let mut has_file = false;
        while let Some(part) = parts.next_field().await.map_err(multipart_error)? {
            if part.name() != Some("file") {
                return unexpected_part(part.name());
            }
            has_file = true;
            self.input.begin_part(part.file_name().unwrap_or_default())?;
            unparsed.store(0, Relaxed);
            let file = part.map_err(multipart_error).inspect_ok(|_| unparsed.store(0, Relaxed));
            sink = self.write_file(file, sink).await?;
        }
        if has_file { Ok(sink.digest) } else { Err(malformed("it has no part named file")) }
    }

    fn new_sink(&self, digest: Option<Sha256>) -> Sink {
        Sink { input: self.input.clone(), digest, length: 0 }
    }

    /// Gathers chunks into pieces, and writes each on another thread while the next arrives.
    async fn write_file(&self, chunks: impl Stream<Item = Result<Bytes>>, sink: Sink) -> Result<Sink> {
        let admission = &self.service.admission;
        let allowance = self.task.allowance();
        let mut memory = self.task.body_memory().empty_reservation();
        let mut chunks = pin!(chunks);
        let mut length = sink.length;
        let mut last_write = Either::Left(ready(Ok(sink)));
        let mut piece = Vec::new();
        while let Some(chunk) = chunks.try_next().await? {
            length += chunk.len();
            allowance.check(length as u64)?;
            let buffers = length.saturating_sub(SMALL_BYTES).min(2 * PIECE_CAPACITY) as u64;
            let retry = BusyRetry::start();
            while let Err(error) = memory.grow_to(buffers) {
                retry.pause(error).await?;
            }
            piece.extend_from_slice(&chunk);
            if piece.len() >= PIECE_BYTES {
                let sink = last_write.await?;
                let full = std::mem::replace(&mut piece, Vec::with_capacity(PIECE_CAPACITY));
                last_write = Either::Right(admission.on_disk_thread(move || sink.append(&full)));
            }
        }
        let sink = last_write.await?;
        // Handing a short piece to another thread would take longer than writing it.
        if piece.len() <= 4 * SMALL_BYTES {
            return sink.append(&piece);
        }
        admission.on_disk_thread(move || sink.append(&piece)).await
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        // If the caller has hung up, this fails a reader that waits for more.
        self.input.end(false);
    }
}

struct Sink {
    input: Arc<InputFile>,
    digest: Option<Sha256>,
    /// Of all parts so far.
    length: usize,
}

impl Sink {
    fn append(mut self, piece: &[u8]) -> Result<Self> {
        if let Some(digest) = &mut self.digest {
            digest.update(piece);
        }
        self.input.append(piece)?;
        self.length += piece.len();
        Ok(self)
    }
}

fn unexpected_part<T>(name: Option<&str>) -> Result<T> {
    let name = quoted(name.unwrap_or_default());
    fail!(MalformedRequest, "the form has the part {name}; name each part file, and put options in the query")
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::MalformedRequest, format!("the multipart body cannot be read: {cause}"))
}

fn multipart_error(error: multer::Error) -> Error {
    match error {
        multer::Error::StreamReadFailed(cause) => cause.downcast::<Error>().map_or_else(malformed, |ours| *ours),
        other => malformed(other),
    }
}
