//! Accepts connections, and on stopping finishes what is in flight.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Builder;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tower::Service as _;

use super::router;
use super::socket::Socket;
use crate::base::{Error, Result, allocator};
use crate::service::Service;

/// While there is no room for a new connection, an old one is asked to close this often.
const EVICTION_PAUSE: Duration = Duration::from_millis(5);

/// Serves until the service is stopping, and every request that had begun is answered.
/// Connections have threads of their own, which never wait for the database or the disk.
pub async fn serve(service: &'static Service, listener: TcpListener, access_log: bool) -> Result<()> {
    // With one core there is nothing to share out, and the plain scheduler costs less.
    let has_one_core = std::thread::available_parallelism().is_ok_and(|cores| cores.get() == 1);
    let mut runtime = if has_one_core { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    let listener = listener.into_std()?;
    let router = router::build(service, access_log);
    // Describing the routes takes megabytes, which are not needed again.
    allocator::collect();
    let run = move || {
        let runtime = runtime.thread_name("http").enable_all().build()?;
        let accepting = runtime.spawn(accept(service, router, listener));
        let outcome = runtime.block_on(accepting);
        // A connection to the database that was opened here may be used until the process ends.
        std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
        outcome.map_err(Error::internal)?
    };
    tokio::task::spawn_blocking(run).await.map_err(Error::internal)?
}

async fn accept(service: &'static Service, router: Router, listener: std::net::TcpListener) -> Result<()> {
    let listener = TcpListener::from_std(listener)?;
    let mut connections = Connections::new(service, router);
    let accepting = async {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    connections.serve(stream);
                    connections.make_room().await;
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
    };
    tokio::select! {
        biased;
        () = accepting => {}
        () = service.stopping.cancelled() => {}
    }
    drop(listener);
    // A connection that was accepted a moment ago has yet to be read, and would be taken for an idle one.
    tokio::time::sleep(Duration::from_millis(50)).await;
    connections.close_all().await;
    Ok(())
}

/// A connection may hold a temporary file too, and the journal, the database and the storage need the rest.
#[cfg(unix)]
fn most_connections() -> usize {
    let open_files = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    open_files.map_or(usize::MAX, |files| files as usize / 5 * 2)
}

#[cfg(windows)]
fn most_connections() -> usize {
    usize::MAX
}

struct Connections {
    http: http1::Builder,
    router: Router,
    client_timeout: Duration,
    tasks: JoinSet<()>,
    /// The next to be closed comes first.
    handles: VecDeque<Handle>,
}

/// To drop it closes its connection, once any request that has begun on it is answered.
struct Handle {
    stay_open: oneshot::Sender<()>,
    was_used: Arc<AtomicBool>,
}

impl Connections {
    fn new(service: &Service, router: Router) -> Self {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(service.limits.idle_timeout());
        let client_timeout = service.limits.client_timeout();
        Self { http, router, client_timeout, tasks: JoinSet::new(), handles: VecDeque::new() }
    }

    fn serve(&mut self, stream: TcpStream) {
        let (stay_open, must_close) = oneshot::channel();
        let was_used = Arc::new(AtomicBool::new(false));
        self.handles.push_back(Handle { stay_open, was_used: was_used.clone() });
        // A router is called through `&mut`. The cell saves cloning it, which all cores would contend for.
        let router = std::cell::RefCell::new(self.router.clone());
        let handler = service_fn(move |request| {
            was_used.store(true, Relaxed);
            router.borrow_mut().call(request)
        });
        let connection = self.http.serve_connection(TokioIo::new(Socket::new(stream, self.client_timeout)), handler);
        self.tasks.spawn(async move {
            let mut connection = pin!(connection);
            tokio::select! {
                biased;
                _ = &mut connection => return,
                _ = must_close => connection.as_mut().graceful_shutdown(),
            }
            _ = connection.await;
        });
    }

    /// Returns once another connection can be taken.
    async fn make_room(&mut self) {
        loop {
            while self.tasks.try_join_next().is_some() {}
            if self.handles.len() > 2 * self.tasks.len() {
                self.handles.retain(|handle| !handle.stay_open.is_closed());
            }
            if self.tasks.len() <= most_connections() {
                return;
            }
            tokio::time::sleep(EVICTION_PAUSE).await;
            self.close_least_used();
        }
    }

    /// Closes the oldest connection that has had no request since it was last passed over.
    fn close_least_used(&mut self) {
        for _ in 0..self.handles.len() {
            let Some(handle) = self.handles.pop_front() else { return };
            if handle.was_used.swap(false, Relaxed) {
                self.handles.push_back(handle);
            } else if !handle.stay_open.is_closed() {
                return;
            }
        }
    }

    async fn close_all(mut self) {
        self.handles.clear();
        while self.tasks.join_next().await.is_some() {}
    }
}
