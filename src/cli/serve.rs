//! `logitd serve`: starts the parts in order, and stops them without losing a request.

use std::io::IsTerminal;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use clap::builder::BoolishValueParser;
use futures_util::FutureExt;
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::{demo, machine};
use crate::base::threads::{Priority, take_short_turns};
use crate::base::{Budget, Code, Error, Result, parse_bytes};
use crate::http::{self, Access, App, KeyOptions, Limits};
use crate::jobs::{Jobs, Threads, upkeep, work};
use crate::store::{Store, StoreOptions};

/// How long to wait at the start for a database or storage that is still coming up.
const START_PATIENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Serve {
    /// The address to serve.
    #[arg(long, env = "LOGITD_LISTEN", default_value = "127.0.0.1:8080", value_parser = address, value_name = "ADDRESS")]
    listen: SocketAddr,
    /// Fits that run at once. 0 makes a replica that only scores.
    #[arg(long, env = "LOGITD_WORKERS", default_value_t = 1, value_name = "COUNT")]
    workers: u8,
    /// Fits the model `demo` to a bundled synthetic loan book, unless it is there.
    #[arg(long, env = "LOGITD_DEMO", value_parser = BoolishValueParser::new())]
    demo: bool,
    /// After SIGTERM, how long to go on serving with /readyz at 503, so that a load balancer notices.
    #[arg(long, env = "LOGITD_DRAIN_SECONDS", default_value_t = 5, value_name = "SECONDS")]
    drain_seconds: u32,
    /// By default text on a terminal, and otherwise JSON.
    #[arg(long, env = "LOGITD_LOG_FORMAT", value_parser = ["json", "text"], value_name = "FORMAT")]
    log_format: Option<String>,
    /// error, warn or info.
    #[arg(long, env = "LOGITD_LOG_LEVEL", default_value = "info", value_name = "LEVEL")]
    log_level: Level,
    /// Logs a line for each request, which slows scoring.
    #[arg(long, env = "LOGITD_ACCESS_LOG", value_parser = BoolishValueParser::new())]
    access_log: bool,
    #[command(flatten)]
    store: StoreOptions,
    #[command(flatten)]
    keys: KeyOptions,
    #[command(flatten)]
    limits: Limits,
    /// What uploads and fits may hold between them. By default 60% of the machine's or the container's memory.
    #[arg(long, env = "LOGITD_MEMORY_LIMIT", value_parser = parse_bytes, value_name = "BYTES")]
    memory_limit: Option<u64>,
    /// Jobs that may wait, beyond which a fit gets 429.
    #[arg(long, env = "LOGITD_MAX_QUEUED_JOBS", default_value_t = 100, value_name = "COUNT")]
    max_queued_jobs: u32,
}

pub fn address(text: &str) -> Result<SocketAddr, &'static str> {
    text.to_socket_addrs()
        .ok()
        .and_then(|found| found.min_by_key(SocketAddr::is_ipv6))
        .ok_or("give a host and a port, such as 127.0.0.1:8080")
}

pub fn run(options: Serve) -> Result<()> {
    let access = Access::new(&options.keys, options.listen)?;
    start_logging(&options);
    machine::allow_many_connections();
    take_short_turns();
    Priority::Background.builder("table").build_global().map_err(Error::internal)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::internal)?;
    let outcome = runtime.block_on(serve(options, access));
    runtime.shutdown_background();
    outcome
}

fn start_logging(options: &Serve) {
    // Libraries' own lines can hold URLs, queries and their arguments.
    let ours = Targets::new()
        .with_target("logitd", options.log_level)
        .with_target("tower_http", options.log_level.min(Level::INFO));
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let text = options.log_format.as_ref().map_or_else(|| std::io::stderr().is_terminal(), |format| format == "text");
    let lines = if text { lines.boxed() } else { lines.json().flatten_event(true).with_span_list(false).boxed() };
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines).with(ours)).ok();
    // A panic's message can quote the value that caused it.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(at = panic.location().map(tracing::field::display), "panic")
    }));
}

async fn open(options: &Serve) -> Result<Jobs> {
    let (started, memory) =
        (Instant::now(), Budget::new(options.memory_limit.unwrap_or_else(|| machine::memory() / 10 * 6)));
    let remote = options.store.database_url.is_some() || options.store.storage.storage_url.is_some();
    loop {
        match async { Jobs::new(Store::open(&options.store).await?, memory.clone(), options.max_queued_jobs).await }
            .await
        {
            Err(error) if remote && error.code == Code::Unavailable && started.elapsed() < START_PATIENCE => {
                tracing::warn!(%error, "waiting to start")
            }
            outcome => return outcome,
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(4096)
}

async fn serve(options: Serve, access: Access) -> Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // Writing past a limit on file size is then an error like a full disk, and not the end of the process.
    let _oversized = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    let jobs = tokio::select! {
        jobs = open(&options) => jobs?,
        _ = terminate.recv() => return Ok(()),
        _ = interrupt.recv() => return Ok(()),
    };
    let app: &'static App = Box::leak(Box::new(App::new(jobs, access, options.limits)?));
    if options.demo {
        demo::install(app).await?;
    }
    let listener = listen(options.listen).map_err(|error| {
        Error::new(
            Code::InvalidOptions,
            format!("cannot listen on {}: {error}; choose another --listen", options.listen),
        )
    })?;
    tracing::info!(
        url = format!("http://{}", listener.local_addr()?),
        version = env!("CARGO_PKG_VERSION"),
        "listening"
    );

    let mut tasks = tokio::task::JoinSet::new();
    tasks.spawn(http::serve(app, listener, options.access_log));
    tokio::spawn(upkeep(&app.jobs));
    for _ in 0..options.workers {
        tasks.spawn(work(&app.jobs, Threads::new()?).map(Ok));
    }
    let drain = tokio::select! {
        _ = terminate.recv() => options.drain_seconds,
        _ = interrupt.recv() => 0,
        ended = tasks.join_next() => return ended.and_then(|ended| ended.ok()?.err()).map_or(Err(Error::bug()), Err),
    };
    app.draining.store(true, Relaxed);
    tracing::info!(drain, "stopping");
    let finish = async {
        tokio::time::sleep(Duration::from_secs(drain.into())).await;
        app.jobs.stopping.send_replace(true);
        while tasks.join_next().await.is_some() {}
        if let Err(error) = app.jobs.registry.save_traffic().await {
            tracing::warn!(%error, "the last drift counts were not saved");
        }
        app.jobs.store.close().await;
    };
    tokio::select! {
        () = finish => Ok(()),
        _ = interrupt.recv() => Err(Error::internal("stopped at once, without finishing requests")),
    }
}
