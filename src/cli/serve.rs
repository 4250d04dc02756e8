//! `logitd serve`: starts the parts in order, and stops them without losing a request.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::builder::BoolishValueParser;
use futures_util::FutureExt;
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::JoinSet;

use super::logging::{self, LogOptions};
use super::signals::{Request, Signals};
use super::{address, demo, machine};
use crate::base::threads::{Priority, take_short_turns};
use crate::base::{Budget, Code, Error, Result, fail};
use crate::http;
use crate::jobs::Worker;
use crate::registry::{LocalCopy, Registry};
use crate::service::{Admission, KeyOptions, Keys, Limits, Service};
use crate::store::{Store, StoreOptions};

/// How long to wait at the start for a database or storage that is still coming up.
const START_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a replica that could start without the database waits for it.
const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(5);
/// The process needs a moment to exit.
const EXIT: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Serve {
    /// The address to serve. An IP address alone gets the port in PORT, or else 8080.
    #[arg(long, env = "LOGITD_LISTEN", default_value = "127.0.0.1", value_parser = address::parse, value_name = "ADDRESS")]
    listen: SocketAddr,
    /// Only scores, with each NAME.json export in this folder. There is no database, and nothing is written.
    #[arg(long, env = "LOGITD_MODELS", value_name = "DIR")]
    models: Option<PathBuf>,
    /// Fits that run at once. 0 makes a replica that only scores.
    #[arg(long, env = "LOGITD_WORKERS", default_value_t = 1, value_name = "COUNT")]
    workers: u8,
    /// Fits the model `demo` to a bundled synthetic loan book, unless it is there.
    #[arg(long, env = "LOGITD_DEMO", value_parser = BoolishValueParser::new())]
    demo: bool,
    /// After SIGTERM, how long to go on serving with /readyz at 503, so that a load balancer notices.
    #[arg(long, env = "LOGITD_DRAIN_SECONDS", default_value_t = 5, value_name = "SECONDS")]
    drain_seconds: u32,
    /// After the drain, how long to let requests in flight finish. The server then exits whatever its clients do.
    #[arg(long, env = "LOGITD_SHUTDOWN_SECONDS", default_value_t = 20, value_name = "SECONDS")]
    shutdown_seconds: u32,
    #[command(flatten)]
    log: LogOptions,
    #[command(flatten)]
    store: StoreOptions,
    #[command(flatten)]
    keys: KeyOptions,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(options: Serve) -> Result<()> {
    let keys = Keys::new(options.keys.clone(), options.listen)?;
    logging::start(&options.log);
    machine::allow_many_connections();
    take_short_turns();
    Priority::Background.builder("table").build_global().map_err(Error::internal)?;
    // This thread does the control work alone: signals, the workers' leases and the upkeep. No request runs on it.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::internal)?;
    let outcome = runtime.block_on(serve(options, keys));
    runtime.shutdown_background();
    outcome
}

async fn serve(options: Serve, keys: Keys) -> Result<()> {
    let mut signals = Signals::listen()?;
    let service = tokio::select! {
        service = start(&options, keys) => service?,
        _ = stop_request(&mut signals, None) => return Ok(()),
    };
    if options.demo {
        demo::install(service).await?;
    }
    let listener = match listen(options.listen) {
        Ok(listener) => listener,
        Err(error) => fail!(InvalidOptions, "cannot listen on {}: {error}; choose another --listen", options.listen),
    };
    let url = format!("http://{}", listener.local_addr()?);
    tracing::info!(url, version = env!("CARGO_PKG_VERSION"), "listening");

    let mut tasks = JoinSet::new();
    tasks.spawn(http::serve(service, listener, options.log.access_log));
    if let Some(jobs) = service.jobs.if_present() {
        for _ in 0..options.workers {
            tasks.spawn(Worker::new(jobs)?.run().map(Ok));
        }
    }
    tokio::spawn(service.upkeep());

    let request = tokio::select! {
        request = stop_request(&mut signals, Some(service)) => request,
        ended = tasks.join_next() => return match ended {
            Some(Ok(Err(error))) => Err(error),
            _ => Err(Error::bug()),
        },
    };
    let drain_seconds = if request == Request::DrainAndStop { options.drain_seconds } else { 0 };
    let drain = Duration::from_secs(drain_seconds.into());
    let grace = Duration::from_secs(options.shutdown_seconds.into());
    let interrupted = async { while stop_request(&mut signals, Some(service)).await != Request::Stop {} };
    tokio::select! {
        outcome = shut_down(service, tasks, drain, grace) => outcome,
        () = interrupted => Err(Error::internal("stopped at once, without finishing requests")),
    }
}

async fn start(options: &Serve, keys: Keys) -> Result<&'static Service> {
    let memory = Budget::new(options.limits.memory_limit.unwrap_or_else(|| machine::memory() / 10 * 6));
    let (store, registry) = match &options.models {
        Some(folder) => {
            if options.demo || options.store.database_url.is_some() || options.store.storage.storage_url.is_some() {
                fail!(InvalidOptions, "--models keeps no state; leave out --demo, --database-url and --storage-url");
            }
            (None, Registry::of_folder(folder, &memory)?)
        }
        None => {
            let store = Arc::new(Store::offline(&options.store)?);
            (Some(store.clone()), open_registry(store, &options.store, &memory).await?)
        }
    };
    let admission = Admission::new(memory, &options.limits)?;
    let service = Service::new(store, Arc::new(registry), keys, options.limits.clone(), admission)?;
    Ok(Box::leak(Box::new(service)))
}

async fn open_registry(store: Arc<Store>, options: &StoreOptions, memory: &Budget) -> Result<Registry> {
    // Storage belongs to one database, and its address, unlike the database's, holds no password.
    let copy = match &options.storage.storage_url {
        Some(origin) if store.is_shared() => Some(LocalCopy::new(&options.data_dir, origin)?),
        _ => None,
    };
    let registry = Registry::new(store, memory, copy)?;
    if registry.started_from_copy {
        catch_up_if_possible(&registry).await?;
    } else if options.storage.storage_url.is_some() {
        wait_for_shared_state(&registry).await?;
    } else {
        registry.refresh().await?;
    }
    Ok(registry)
}

/// An outage does not stop a replica that has its models. A wrong setting does.
async fn catch_up_if_possible(registry: &Registry) -> Result<()> {
    let cause = match tokio::time::timeout(CATCH_UP_TIMEOUT, registry.refresh()).await {
        Ok(Err(error)) if error.code == Code::Unavailable => error.detail,
        Ok(outcome) => return outcome,
        Err(_) => "the database is slow to answer".into(),
    };
    tracing::warn!(error = cause, "starting with the models that this replica last knew");
    Ok(())
}

async fn wait_for_shared_state(registry: &Registry) -> Result<()> {
    let started = Instant::now();
    loop {
        match registry.refresh().await {
            Err(error) if error.code == Code::Unavailable && started.elapsed() < START_TIMEOUT => {
                tracing::warn!(%error, "waiting to start");
            }
            outcome => return outcome,
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    // On Windows this would let another process take the port while it is in use.
    #[cfg(unix)]
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(4096)
}

/// Waits until the process is told to stop. Meanwhile it reads the keys again when told to, if the service has started.
async fn stop_request(signals: &mut Signals, service: Option<&Service>) -> Request {
    loop {
        let request = signals.next().await;
        if request != Request::ReloadKeys {
            return request;
        }
        match service.map(|service| service.keys.reload()) {
            Some(Ok(keys)) => tracing::info!(keys, "the key files were read again"),
            Some(Err(error)) => tracing::error!(%error, "the keys stay as they were"),
            None => tracing::warn!("the key files are not read again while the server starts"),
        }
    }
}

/// Fails if the data dir is left with decisions, which must then outlive the process.
fn require_empty_journal(service: &Service) -> Result<()> {
    if let Some(store) = service.store.if_present()
        && let bytes @ 1.. = store.journal_backlog_bytes()
    {
        fail!(
            Unavailable,
            "{bytes} bytes of decisions are still in the journal; keep the data dir, and start from it again to store them"
        );
    }
    Ok(())
}

/// Ends the process after `wait`, from threads of its own, since a stuck disk could block any other.
fn exit_after(service: &'static Service, wait: Duration) {
    std::thread::spawn(move || {
        std::thread::sleep(wait);
        let outcome = require_empty_journal(service).inspect_err(|error| tracing::error!(%error, "stopped"));
        std::process::exit(outcome.is_err().into());
    });
    std::thread::spawn(move || {
        std::thread::sleep(wait + EXIT / 2);
        std::process::exit(1);
    });
}

/// Ends within `drain` and `grace`, whatever the clients, the database and the disk do.
async fn shut_down(
    service: &'static Service,
    mut tasks: JoinSet<Result<()>>,
    drain: Duration,
    grace: Duration,
) -> Result<()> {
    tracing::info!(drain = drain.as_secs(), "stopping");
    exit_after(service, drain + grace.saturating_sub(EXIT).max(EXIT));
    service.start_draining();
    tokio::time::sleep(drain).await;
    service.stopping.cancel();

    let time_to_save = (grace / 2).min(Duration::from_secs(2));
    let finished = async { while tasks.join_next().await.is_some() {} };
    if tokio::time::timeout(grace - time_to_save, finished).await.is_err() {
        tracing::warn!("requests that are still in flight are cut off; --shutdown-seconds allows them longer");
    }
    let Some(store) = service.store.if_present() else { return Ok(()) };
    let (shipped, saved) = tokio::join!(store.ship_last_decisions(), service.registry.save_traffic());
    if let Err(error) = shipped {
        tracing::warn!(%error, "the journal cannot be shipped");
    }
    if let Err(error) = saved {
        tracing::warn!(%error, "the last drift counts and readings did not reach the database");
    }
    store.close().await;
    require_empty_journal(service)
}
