//! A TCP stream that takes turns with others, gives up on a caller who stops reading, and lets one who is still
//! sending see its answer.

use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep};

use crate::base::threads::give_way;

/// Closing with unread data resets the connection and can destroy the answer, so what still comes is discarded first.
const LINGER_QUIET: Duration = Duration::from_millis(250);
const LINGER_MAX: Duration = Duration::from_secs(10);

/// After a connection has moved this many bytes, the others get a turn.
const BYTES_PER_TURN: usize = 128 << 10;

pub struct Socket {
    stream: TcpStream,
    bytes_in_turn: usize,
    timeout: Duration,
    stalled: Option<Pin<Box<Sleep>>>,
    closing: Option<Linger>,
}

struct Linger {
    /// Ends when nothing has come for a while.
    quiet: Pin<Box<Sleep>>,
    deadline: Instant,
}

impl Socket {
    pub fn new(stream: TcpStream, timeout: Duration) -> Self {
        _ = stream.set_nodelay(true);
        Self { stream, bytes_in_turn: 0, timeout, stalled: None, closing: None }
    }

    /// One fast caller with a large body would otherwise hold its thread for milliseconds.
    #[inline]
    fn poll_turn(&mut self, context: &mut Context) -> Poll<()> {
        if self.bytes_in_turn < BYTES_PER_TURN {
            return Poll::Ready(());
        }
        self.bytes_in_turn = 0;
        give_way();
        // Unlike a plain wake, this has the runtime look at the other sockets first.
        _ = pin!(tokio::task::yield_now()).poll(context);
        Poll::Pending
    }

    #[inline]
    fn fail_if_stalled(&mut self, context: &mut Context, written: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        if let Poll::Ready(outcome) = &written {
            self.stalled = None;
            self.bytes_in_turn += outcome.as_ref().unwrap_or(&0);
            return written;
        }
        let deadline = self.stalled.get_or_insert_with(|| Box::pin(sleep(self.timeout)));
        deadline.as_mut().poll(context).map(|()| Err(io::ErrorKind::TimedOut.into()))
    }
}

impl AsyncRead for Socket {
    #[inline]
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        ready!(self.poll_turn(context));
        let filled = buffer.filled().len();
        let outcome = pin!((&mut self.stream).take(BYTES_PER_TURN as u64)).poll_read(context, buffer);
        self.bytes_in_turn += buffer.filled().len() - filled;
        outcome
    }
}

impl AsyncWrite for Socket {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        ready!(self.poll_turn(context));
        let written = Pin::new(&mut self.stream).poll_write(context, &bytes[..bytes.len().min(BYTES_PER_TURN)]);
        self.fail_if_stalled(context, written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let length: usize = slices.iter().map(|slice| slice.len()).sum();
        // A plain write can be cut to one turn's length.
        if length > BYTES_PER_TURN
            && let Some(first) = slices.iter().find(|slice| !slice.is_empty())
        {
            return self.poll_write(context, first);
        }
        ready!(self.poll_turn(context));
        let written = Pin::new(&mut self.stream).poll_write_vectored(context, slices);
        self.fail_if_stalled(context, written)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        if self.closing.is_none() {
            ready!(Pin::new(&mut self.stream).poll_shutdown(context))?;
        }
        let mut discarded = [std::mem::MaybeUninit::uninit(); 32 << 10];
        loop {
            let mut buffer = ReadBuf::uninit(&mut discarded);
            let outcome = self.as_mut().poll_read(context, &mut buffer);
            let start = || Linger { quiet: Box::pin(sleep(LINGER_QUIET)), deadline: Instant::now() + LINGER_MAX };
            let Linger { quiet, deadline } = self.closing.get_or_insert_with(start);
            match outcome {
                Poll::Pending => return quiet.as_mut().poll(context).map(Ok),
                Poll::Ready(Ok(())) if !buffer.filled().is_empty() && Instant::now() < *deadline => {
                    quiet.as_mut().reset(Instant::now() + LINGER_QUIET)
                }
                Poll::Ready(_) => return Poll::Ready(Ok(())),
            }
        }
    }
}
