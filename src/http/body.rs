//! Reads a body into memory, within the limits of size and time.

use std::io::Read;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes, HttpBody};
use axum::http::HeaderMap;
use axum::http::header::CONTENT_ENCODING;
use flate2::bufread::MultiGzDecoder;
use futures_util::FutureExt;
use http_body_util::BodyExt;

use crate::base::{Budget, Code, Control, Error, Reservation, Result, fail, quoted};
use crate::service::{Caller, Lane, Payload, Service};

/// A body up to this size is never refused as busy, and is scored on the thread that read it.
pub const SMALL_BYTES: usize = 64 << 10;
const SLOWEST_BYTES_PER_SECOND: u64 = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Identity,
    Gzip,
}

impl Encoding {
    #[inline]
    pub fn of(headers: &HeaderMap) -> Result<Self> {
        let mut encoding = Self::Identity;
        for header in headers.get_all(CONTENT_ENCODING) {
            let names = String::from_utf8_lossy(header.as_bytes()).to_ascii_lowercase();
            for name in names.split(',').map(str::trim) {
                match name {
                    "" | "identity" => {}
                    "gzip" | "x-gzip" if encoding == Self::Identity => encoding = Self::Gzip,
                    _ => fail!(
                        UnsupportedEncoding,
                        "the Content-Encoding {} is not supported; use gzip, or send the body as it is",
                        quoted(&names)
                    ),
                }
            }
        }
        Ok(encoding)
    }
}

/// A body that is arriving. It fails if the caller sends it too slowly.
pub struct Chunks {
    body: Body,
    timeout: Duration,
    /// These two start again whenever enough has come. Time in which the server was not asking does not count.
    received: u64,
    waited: Duration,
}

impl Chunks {
    #[inline]
    pub fn new(body: Body, timeout: Duration) -> Self {
        Self { body, timeout, received: 0, waited: Duration::ZERO }
    }

    #[inline]
    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        loop {
            // Most chunks are already there, and need no timer.
            let frame = match self.body.frame().now_or_never() {
                Some(frame) => frame,
                None => Box::pin(self.wait_for_frame()).await?,
            };
            let Some(frame) = frame else { return Ok(None) };
            let Ok(frame) = frame else { fail!(MalformedRequest, "the body broke off before its end; send it again") };
            // Any other frame holds trailers.
            if let Ok(chunk) = frame.into_data() {
                self.received += chunk.len() as u64;
                if self.received >= SLOWEST_BYTES_PER_SECOND * self.timeout.as_secs() {
                    self.received = 0;
                    self.waited = Duration::ZERO;
                }
                return Ok(Some(chunk));
            }
        }
    }

    async fn wait_for_frame(&mut self) -> Result<Option<Result<hyper::body::Frame<Bytes>, axum::Error>>> {
        let started = Instant::now();
        let Ok(frame) = tokio::time::timeout(self.timeout.saturating_sub(self.waited), self.body.frame()).await else {
            let seconds = self.timeout.as_secs();
            fail!(Timeout, "the body came at under 1 KiB a second for {seconds} seconds; send it again");
        };
        self.waited += started.elapsed();
        Ok(frame)
    }
}

/// Reads a JSON body, and expands it if it is gzipped. If it is large, its work will be done in `lane`.
#[inline]
pub async fn read(
    service: &'static Service,
    caller: &'static Caller,
    lane: Lane,
    encoding: Encoding,
    body: Body,
) -> Result<Payload> {
    let limit = service.limits.max_request_bytes;
    let announced = body.size_hint().exact();
    check_length(announced.unwrap_or(0), limit)?;
    let mut chunks = Chunks::new(body, service.limits.client_timeout());
    let first = chunks.next().await?.unwrap_or_default();
    if announced == Some(first.len() as u64) && first.len() <= SMALL_BYTES && encoding == Encoding::Identity {
        return Ok(Payload::Small(first));
    }
    // The box keeps all that follows out of the future of every single record.
    Box::pin(async move {
        let task = service.admission.task(caller, lane);
        let mut buffer = Buffer::new(&task.body_memory(), announced.unwrap_or(limit), limit);
        buffer.append(&first)?;
        drop(first);
        while let Some(chunk) = chunks.next().await? {
            buffer.append(&chunk)?;
        }
        if encoding == Encoding::Gzip {
            let memory = task.memory.clone();
            let control = task.control.clone();
            buffer = task.run(move || gunzip(&buffer, &memory, &control)).await?;
        }
        buffer.release_spare_room();
        let bytes = Bytes::from(buffer.bytes);
        if bytes.len() <= SMALL_BYTES {
            return Ok(Payload::Small(bytes));
        }
        Ok(Payload::Large { bytes, task: Box::new(task), memory: Box::new(buffer.memory) })
    })
    .await
}

#[inline]
fn check_length(length: u64, limit: u64) -> Result<()> {
    if length > limit {
        fail!(
            TooLarge,
            "the body is over {limit} bytes; send fewer records at once, use predict/file, or raise --max-request-bytes"
        );
    }
    Ok(())
}

/// Bytes whose memory is reserved as they come, so that a caller who announces much and sends little holds little.
struct Buffer {
    bytes: Vec<u8>,
    memory: Reservation,
    /// No more room than this is made ahead of need.
    expected: u64,
    limit: u64,
}

impl Buffer {
    fn new(memory: &Budget, expected: u64, limit: u64) -> Self {
        Self { bytes: Vec::new(), memory: memory.empty_reservation(), expected, limit }
    }

    fn append(&mut self, chunk: &[u8]) -> Result<()> {
        let length = self.bytes.len() + chunk.len();
        check_length(length as u64, self.limit)?;
        if length > SMALL_BYTES && length as u64 > self.memory.bytes() {
            // Growing in large steps saves copies. Where memory is short, smaller ones still get there.
            let generous = room_for(length, self.expected as usize);
            let tight = (length + length / 8).min(generous);
            self.memory.grow_to(generous as u64).or_else(|_| self.memory.grow_to(tight as u64))?;
            self.bytes.reserve_exact(self.memory.bytes() as usize - self.bytes.len());
        }
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }

    /// A body whose length was not announced may have far too much.
    fn release_spare_room(&mut self) {
        if self.bytes.capacity() > 2 * self.bytes.len() {
            self.bytes.shrink_to_fit();
            self.memory.shrink_to(self.bytes.len() as u64);
        }
    }
}

/// A body grows eightfold at each step, and the last step ends at the length that is expected. So at most an eighth of
/// it is copied at once, while other callers wait for the thread.
fn room_for(length: usize, expected: usize) -> usize {
    let mut room = expected.max(length);
    while room / 8 >= length {
        room /= 8;
    }
    room
}

fn gunzip(compressed: &Buffer, memory: &Budget, control: &Control) -> Result<Buffer> {
    let not_gzip = |cause| {
        Error::new(Code::MalformedRequest, format!("the body is not gzip, though Content-Encoding says so: {cause}"))
    };
    let mut decoder = MultiGzDecoder::new(compressed.bytes.as_slice());
    let mut expanded = Buffer::new(memory, compressed.limit, compressed.limit);
    let mut chunk = vec![0; SMALL_BYTES];
    loop {
        control.check()?;
        match decoder.read(&mut chunk).map_err(not_gzip)? {
            0 => return Ok(expanded),
            count => expanded.append(&chunk[..count])?,
        }
    }
}
