//! What outlives the process: SQL for datasets, jobs and the registry, and a storage for files.

mod accesses;
mod aliases;
mod clock;
mod database;
mod datasets;
mod decisions;
mod disk;
mod evaluations;
mod files;
mod history;
mod jobs;
mod leases;
mod membership;
mod numbering;
mod outbox;
mod page;
mod repeats;
mod schema;
mod scope;
mod shadows;
mod storage;
mod traffic;
mod versions;

use std::fs::File;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

pub use accesses::Access;
pub use aliases::{AliasMove, LIVE};
use clock::Clock;
use database::{Database, args};
pub use datasets::{Dataset, DraftDataset, PendingDataset, Upload};
use decisions::DecisionLog;
pub use decisions::{
    DecisionSource, Deletion, DraftDecisions, Erased, FoundDecisions, KeyDigest, KeyHasher, LatestDecisions,
    LoggedDecision, OutcomeKeys,
};
pub use disk::write_whole;
use files::Files;
pub use history::{Action, Author, Change, Details, Event, LogSetting};
pub use jobs::{Job, JobState, NewJob, Submitter};
pub use leases::Lease;
use membership::Membership;
use outbox::Outbox;
pub use page::Page;
pub use repeats::Repeatable;
pub use scope::Scope;
pub use shadows::{ShadowCounts, StoredShadow};
use storage::Expected;
pub use storage::StorageOptions;
use tokio::sync::OnceCell;
pub use traffic::{Days, KEPT_DAYS, Traffic};
pub use versions::{Added, Adding, Promotion, StoredVersion};

use crate::base::{Error, Result, fail};

/// Where state is kept.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "State")]
pub struct StoreOptions {
    /// Holds the SQLite file, dataset files and temporary files. One process at a time can use it.
    #[arg(long, env = "LOGITD_DATA_DIR", default_value = "./logitd-data", value_name = "DIR")]
    pub data_dir: PathBuf,
    /// postgres://… shares the registry and the job queue among replicas. Needs --storage-url.
    #[arg(long, env = "LOGITD_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    pub database_url: Option<String>,
    #[command(flatten)]
    pub storage: StorageOptions,
}

pub struct Store {
    /// Reach it through [`Self::db`], except while connecting.
    database: Database,
    /// Set once the schema is this release's and the storage is known to be this database's.
    database_id: OnceCell<String>,
    clock: std::sync::Arc<Clock>,
    membership: Membership,
    files: Files,
    decisions: DecisionLog,
    /// Tells this process from other replicas, and from its own earlier runs.
    process_id: String,
    unsaved_traffic: traffic::Unsaved,
    unsaved_accesses: accesses::Unsaved,
    outbox: Outbox,
    /// Held while two versions are compared for a promotion.
    comparing: tokio::sync::Mutex<()>,
    has_unmarked_versions: AtomicBool,
    _data_dir_lock: File,
}

impl Store {
    /// Takes the data dir, and touches no network. Each method connects when it first needs to.
    pub fn offline(options: &StoreOptions) -> Result<Self> {
        if options.database_url.is_some() && options.storage.storage_url.is_none() {
            fail!(InvalidOptions, "--database-url needs --storage-url, so that every replica can read every dataset");
        }
        let data_dir_lock = disk::lock_data_dir(&options.data_dir)?;
        let decisions = DecisionLog::new(&options.data_dir);
        let membership = Membership::new(options, decisions.backlog_bytes() == 0)?;
        Ok(Self {
            clock: Clock::new(membership.clock_offset()).into(),
            membership,
            files: Files::new(&options.data_dir, &options.storage)?,
            database: Database::new(options.database_url.as_deref(), &options.data_dir)?,
            database_id: OnceCell::new(),
            decisions,
            process_id: new_id(),
            unsaved_traffic: traffic::Unsaved::default(),
            unsaved_accesses: accesses::Unsaved::default(),
            outbox: Outbox::new(&options.data_dir),
            comparing: tokio::sync::Mutex::default(),
            has_unmarked_versions: AtomicBool::new(false),
            _data_dir_lock: data_dir_lock,
        })
    }

    pub async fn open(options: &StoreOptions) -> Result<Self> {
        let store = Self::offline(options)?;
        store.connect().await?;
        Ok(store)
    }

    /// Migrates the database and checks the storage, once, and returns the database's id.
    /// An error is worth another try only if it is `Unavailable`.
    pub async fn connect(&self) -> Result<&str> {
        Ok(self.database_id.get_or_try_init(|| Box::pin(self.prepare())).await?)
    }

    /// None until the store has connected.
    pub fn database_id(&self) -> Option<&str> {
        self.database_id.get().map(String::as_str)
    }

    async fn db(&self) -> Result<&Database> {
        self.connect().await?;
        Ok(&self.database)
    }

    async fn prepare(&self) -> Result<String> {
        let db = &self.database;
        let id = schema::migrate(db).await?;
        self.refuse_foreign_journal(&id).await?;
        self.files.storage.claim(&id, self.expected_in_storage(&id).await?).await?;
        self.clock.read(db).await?;
        // A server must be able to start on a full disk, and the upkeep tries again.
        _ = self.membership.save(&id, self.clock.offset()).await;
        self.reconcile_version_numbers().await?;
        if db.is_shared() {
            self.register_journal().await?;
        } else {
            // The data dir's lock shows that whoever held these is gone.
            db.execute("UPDATE logitd_jobs SET lease_until = 0 WHERE state = 'running'", args![]).await?;
            db.execute("UPDATE logitd_datasets SET state = 'deleted' WHERE state = 'pending'", args![]).await?;
            db.execute("DELETE FROM logitd_fences WHERE ends_at > {now}", args![]).await?;
        }
        db.keep_reserve();
        Ok(id)
    }

    async fn expected_in_storage(&self, database_id: &str) -> Result<Expected> {
        let has_files = "SELECT 1 WHERE EXISTS (SELECT 1 FROM logitd_datasets WHERE state = 'ready') \
            OR EXISTS (SELECT 1 FROM logitd_history WHERE log IS NOT NULL)";
        Ok(match self.database.first::<()>(has_files, args![]).await? {
            None => Expected::Anything,
            Some(()) if self.membership.is_at_home(database_id) => Expected::FilesHere,
            Some(()) => Expected::Files,
        })
    }

    /// Whether other processes can change it.
    pub fn is_shared(&self) -> bool {
        self.database.is_shared()
    }

    /// A file that vanishes when it is closed, even by a crash.
    pub fn scratch_file(&self) -> Result<File> {
        Ok(tempfile::tempfile_in(&self.files.temporary)?)
    }

    /// Whatever is left in it is removed at the next start.
    pub fn scratch_dir(&self) -> &std::path::Path {
        &self.files.temporary
    }

    pub async fn close(&self) {
        self.database.checkpoint().await;
    }
}

/// Ids sort by the time when they were made.
fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}

/// RFC 3339, from milliseconds.
fn timestamp(milliseconds: i64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(milliseconds).unwrap_or_default())
}

fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Error::internal)
}
