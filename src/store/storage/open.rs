//! Reads `--storage-url`.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::local::LocalFileSystem;
use object_store::prefix::PrefixStore;
use object_store::{BackoffConfig, ClientConfigKey, RetryConfig};

use super::{Storage, errors};
use crate::base::{Code, Error, Result, fail, parse_bytes};

#[derive(Clone, clap::Args)]
pub struct StorageOptions {
    /// file:///shared/volume or s3://bucket/prefix, for datasets and decisions. S3 reads the usual AWS_* variables.
    #[arg(long, env = "LOGITD_STORAGE_URL", value_name = "URL")]
    pub storage_url: Option<String>,
    /// Without S3 keys, asks the cloud's metadata service or identity provider for them.
    #[arg(long, env = "LOGITD_S3_INSTANCE_CREDENTIALS", value_parser = clap::builder::BoolishValueParser::new())]
    pub s3_instance_credentials: bool,
    /// The most that the data dir keeps of the files at --storage-url.
    #[arg(long, env = "LOGITD_CACHE_BYTES", default_value = "4GiB", value_parser = parse_bytes, value_name = "BYTES")]
    pub cache_bytes: u64,
}

/// Some ten seconds in all: enough to outlast throttling, and short enough to report an outage.
const RETRY: RetryConfig = RetryConfig {
    backoff: BackoffConfig { init_backoff: Duration::from_millis(200), max_backoff: Duration::from_secs(3), base: 2.0 },
    max_retries: 10,
    retry_timeout: Duration::from_secs(600),
};

impl Storage {
    /// Makes no request yet.
    pub fn from_url(url: &str, options: &StorageOptions) -> Result<Self> {
        if let Some(place) = url.strip_prefix("s3://") {
            return Self::in_bucket(place, options);
        }
        let Some(folder) = url.strip_prefix("file://").map(Path::new).filter(|folder| folder.is_absolute()) else {
            fail!(InvalidOptions, "--storage-url must look like file:///shared/volume or s3://bucket/prefix");
        };
        // Creating it would hide a volume that failed to mount.
        if !folder.is_dir() {
            fail!(InvalidOptions, "--storage-url: {} is not a directory; create or mount it first", folder.display());
        }
        Self::in_folder(folder)
    }

    pub fn in_folder(folder: &Path) -> Result<Self> {
        let objects = LocalFileSystem::new_with_prefix(folder).map_err(|error| errors::of_volume(&error))?;
        Ok(Self {
            objects: Arc::new(objects.with_fsync(true)),
            folder: Some(folder.to_owned()),
            owner: OnceLock::new(),
        })
    }

    fn in_bucket(place: &str, options: &StorageOptions) -> Result<Self> {
        let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
        let builder = AmazonS3Builder::from_env()
            .with_bucket_name(bucket)
            .with_retry(RETRY)
            // A bulk delete answers 200 even when it deleted nothing. A plain one has a status of its own.
            .with_disable_bulk_delete(true)
            // Each request has a time limit by its size instead.
            .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), "1day");
        if builder.get_config_value(&AmazonS3ConfigKey::AccessKeyId).is_none() && !options.s3_instance_credentials {
            fail!(
                InvalidOptions,
                "S3 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or --s3-instance-credentials to ask the cloud for keys"
            );
        }
        let bucket =
            builder.build().map_err(|error| Error::new(Code::InvalidOptions, format!("--storage-url: {error}")))?;
        Ok(Self { objects: Arc::new(PrefixStore::new(bucket, prefix)), folder: None, owner: OnceLock::new() })
    }
}
