//! Streams an uploaded file to disk, from a plain body or the multipart part `file`, and has it read.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use axum::body::{Bytes, HttpBody};
use axum::extract::Request;
use axum::http::header::CONTENT_TYPE;
use futures_util::future::{Either, OptionFuture};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use sha2::{Digest, Sha256};
use tokio::sync::SemaphorePermit;

use super::App;
use super::body::{SMALL, next_chunk};
use crate::base::threads::on_pool;
use crate::base::{Code, Error, Result, fail, hex, quoted};
use crate::table::{Allowance, Input};

/// Written at a time, while the next is received.
const PIECE_BYTES: usize = 1 << 20;
/// What a multipart body may hold beside its file.
const FRAMING_BYTES: usize = 16 << 20;
/// How long a refusal waits for a reader to remove what it had written.
const CLEARING: Duration = Duration::from_secs(1);

/// Fails the file's readers if the caller hangs up.
struct Receiving(Arc<Input>);

impl Drop for Receiving {
    fn drop(&mut self) {
        self.0.end(false);
    }
}

/// What `work` makes of the file, and the SHA-256 of its bytes if `hashed`. The work may begin while the file arrives.
/// If it then fails with `busy`, it is done again once the file is whole.
pub async fn receive<T: Send + 'static>(
    app: &'static App,
    request: Request,
    hashed: bool,
    work: impl Fn(&Input, Allowance) -> Result<T> + Send + Sync + 'static,
) -> Result<(T, String)> {
    let input = Arc::new(Input::arriving(app.jobs.store.scratch_file()?, app.limits.patience() / 3));
    let (receiving, work) = (Receiving(input.clone()), Arc::new(work));
    let read = |turn: Option<SemaphorePermit<'static>>| {
        let (work, input) = (work.clone(), input.clone());
        app.heavy(move |allowance| {
            let _turn = turn;
            work(&input, allowance)
        })
    };
    let large = PIECE_BYTES as u64..=app.limits.max_upload_bytes;
    let may_be_large = request.body().size_hint().exact().is_none_or(|bytes| large.contains(&bytes));
    let turn = may_be_large.then(|| app.reading_early.try_acquire().ok()).flatten();
    let early = OptionFuture::from(turn.map(|turn| read(Some(turn))));

    let spooled = spool(app, request, Sink(input.clone(), hashed.then(Sha256::new))).await;
    input.end(spooled.is_ok());
    drop(receiving);
    let outcome = match spooled {
        Err(error) => {
            _ = tokio::time::timeout(CLEARING, early).await;
            Err(error)
        }
        Ok(sha256) => match early.await {
            None | Some(Err(Error { code: Code::Busy, .. })) => read(None).await,
            Some(made) => made,
        }
        .map(|made| (made, sha256)),
    };
    // Freeing a large file's pages takes a while, and the caller need not wait for that.
    app.files.spawn_blocking(move || drop(input));
    outcome
}

async fn spool(app: &App, request: Request, sink: Sink) -> Result<String> {
    let boundary =
        request.headers().get(CONTENT_TYPE).and_then(|kind| multer::parse_boundary(kind.to_str().ok()?).ok());
    let (body, allowance) =
        (request.into_body(), Allowance { bytes: app.limits.max_upload_bytes, ..Allowance::default() });
    allowance.check(body.size_hint().lower().saturating_sub(if boundary.is_some() {
        FRAMING_BYTES as u64
    } else {
        0
    }))?;
    let chunks =
        stream::try_unfold(
            body,
            |mut body| async move { Ok(next_chunk(app, &mut body).await?.map(|chunk| (chunk, body))) },
        );
    let Some(boundary) = boundary else { return write(app, chunks, &allowance, sink).await };

    // The parser keeps whatever it has not yet understood, so that is bounded here.
    let unparsed = AtomicUsize::new(0);
    let bounded = chunks.and_then(|chunk: Bytes| {
        let held = unparsed.fetch_add(chunk.len(), Relaxed);
        std::future::ready(if held < FRAMING_BYTES { Ok(chunk) } else { Err(malformed("its file does not start")) })
    });
    let (mut parts, mut sink, mut spooled) = (multer::Multipart::new(bounded, boundary), Some(sink), None);
    while let Some(part) = parts.next_field().await.map_err(multipart_error)? {
        let Some(sink) = sink.take().filter(|_| part.name() == Some("file")) else {
            let name = quoted(part.name().unwrap_or_default());
            fail!(
                MalformedRequest,
                "the form has the part {name}; send one part, named file, and put options in the query"
            );
        };
        let chunks = part.map_err(multipart_error).inspect_ok(|_| unparsed.store(0, Relaxed));
        spooled = Some(write(app, chunks, &allowance, sink).await?);
    }
    spooled.ok_or_else(|| malformed("it has no part named file"))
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

struct Sink(Arc<Input>, Option<Sha256>);

impl Sink {
    fn add(mut self, piece: &[u8]) -> Result<Self> {
        self.1.iter_mut().for_each(|digest| digest.update(piece));
        self.0.append(piece)?;
        Ok(self)
    }
}

async fn write(
    app: &App,
    chunks: impl Stream<Item = Result<Bytes>>,
    allowance: &Allowance,
    sink: Sink,
) -> Result<String> {
    let (mut chunks, mut writing) = (std::pin::pin!(chunks), Either::Left(std::future::ready(Ok(sink))));
    let (mut piece, mut length, mut reservation) = (Vec::new(), 0, app.buffered.reserve(0)?);
    while let Some(chunk) = chunks.next().await.transpose()? {
        length += chunk.len();
        allowance.check(length as u64)?;
        reservation.grow_to(length.saturating_sub(SMALL).min(2 * PIECE_BYTES) as u64)?;
        piece.extend_from_slice(&chunk);
        if piece.len() >= PIECE_BYTES {
            let (sink, full) = (writing.await?, std::mem::replace(&mut piece, Vec::with_capacity(PIECE_BYTES * 3 / 2)));
            writing = Either::Right(on_pool(&app.batches, move || sink.add(&full)));
        }
    }
    let sink = writing.await?;
    let Sink(_, digest) = if piece.len() <= 4 * SMALL {
        sink.add(&piece)?
    } else {
        on_pool(&app.batches, move || sink.add(&piece)).await?
    };
    Ok(digest.map(|digest| hex(&digest.finalize())).unwrap_or_default())
}
