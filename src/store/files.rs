//! Where files are kept: in the data dir itself, or in shared storage with a bounded cache in the data dir.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::NamedTempFile;

use super::disk::{blocking, persist, remove_if_present, sync_folder, unless_absent};
use super::storage::{Storage, StorageOptions};
use crate::base::{Result, fail};

pub struct Files {
    pub storage: Storage,
    pub temporary: PathBuf,
    /// The storage's own folder, or else the cache.
    local: PathBuf,
    /// None if the storage is in the data dir.
    cache_bytes: Option<u64>,
}

fn file_name(dataset: &str) -> String {
    format!("{dataset}.table")
}

/// A dataset of outcomes has this file too, with the digests of its keys.
pub fn keys_file_name(dataset: &str) -> String {
    format!("{dataset}.keys")
}

/// And this one, since a summary quotes some values, and a database keeps what is deleted from it for a while.
pub fn summary_file_name(dataset: &str) -> String {
    format!("{dataset}.summary")
}

impl Files {
    pub fn new(data_dir: &Path, options: &StorageOptions) -> Result<Self> {
        let temporary = data_dir.join("logitd-tmp");
        let cache = data_dir.join("logitd-cache");
        unless_absent(fs::remove_dir_all(&temporary))?;
        unless_absent(fs::remove_dir_all(&cache))?;
        let local = if options.storage_url.is_some() { cache } else { data_dir.join("datasets") };
        fs::create_dir_all(&temporary)?;
        fs::create_dir_all(&local)?;
        sync_folder(data_dir)?;
        match &options.storage_url {
            Some(url) => {
                let storage = Storage::from_url(url, options)?;
                Ok(Self { storage, temporary, local, cache_bytes: Some(options.cache_bytes) })
            }
            None => Ok(Self { storage: Storage::in_folder(&local)?, temporary, local, cache_bytes: None }),
        }
    }

    /// The storage's folder, if it is in the data dir.
    pub fn own_folder(&self) -> Option<&Path> {
        self.cache_bytes.is_none().then_some(&self.local)
    }

    /// Returns once the dataset's file is durable.
    pub async fn put(&self, dataset: &str, draft: NamedTempFile) -> Result<()> {
        let name = file_name(dataset);
        let Some(cache_bytes) = self.cache_bytes else { return self.store(&name, draft).await };
        self.storage.upload(&name, draft.reopen()?).await?;
        self.add_to_cache(name, draft, cache_bytes).await?;
        Ok(())
    }

    /// Puts a draft in the storage, in a folder that has files already. On the same disk it is not copied.
    pub async fn store(&self, name: &str, draft: NamedTempFile) -> Result<()> {
        let Some(folder) = self.own_folder() else { return self.storage.upload(name, draft.reopen()?).await };
        let path = folder.join(name);
        self.storage.while_marked(blocking(move || persist(draft, &path))).await
    }

    pub async fn open(&self, dataset: &str) -> Result<File> {
        let name = file_name(dataset);
        if let Some(file) = unless_absent(File::open(self.local.join(&name)))? {
            if self.cache_bytes.is_some() {
                // This only orders the cache, and Windows refuses it for a file that is open to read.
                _ = file.set_modified(SystemTime::now());
            }
            return Ok(file);
        }
        if let Some(cache_bytes) = self.cache_bytes {
            let draft = NamedTempFile::new_in(&self.temporary)?;
            if self.storage.download(&name, draft.reopen()?).await? {
                return self.add_to_cache(name, draft, cache_bytes).await;
            }
        }
        self.storage.check_mark().await?;
        fail!(
            Internal,
            "the dataset's file is missing from the storage; restore it from a backup, or upload the data again"
        )
    }

    /// The file that it returns stays readable even if the cache has no room for it.
    async fn add_to_cache(&self, name: String, draft: NamedTempFile, cache_bytes: u64) -> Result<File> {
        let cache = self.local.clone();
        blocking(move || {
            let file = draft.persist(cache.join(name))?;
            trim_cache(&cache, cache_bytes)?;
            Ok(file)
        })
        .await
    }

    pub async fn delete(&self, dataset: &str) -> Result<()> {
        self.drop_from_cache(dataset).await?;
        self.storage.delete(&file_name(dataset)).await?;
        self.storage.delete(&summary_file_name(dataset)).await?;
        self.storage.delete(&keys_file_name(dataset)).await
    }

    /// The ids of the datasets in the cache.
    pub fn cached(&self) -> Result<Vec<String>> {
        let mut datasets = Vec::new();
        if self.cache_bytes.is_some() {
            for entry in fs::read_dir(&self.local)? {
                if let Some(id) = entry?.path().file_stem() {
                    datasets.push(id.to_string_lossy().into_owned());
                }
            }
        }
        Ok(datasets)
    }

    pub async fn drop_from_cache(&self, dataset: &str) -> Result<()> {
        if self.cache_bytes.is_none() {
            return Ok(());
        }
        let path = self.local.join(file_name(dataset));
        blocking(move || remove_if_present(&path)).await
    }
}

/// Keeps the most recently used files that fit in `room`.
fn trim_cache(cache: &Path, mut room: u64) -> io::Result<()> {
    struct Cached {
        path: PathBuf,
        bytes: u64,
        used_at: SystemTime,
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(cache)? {
        let entry = entry?;
        if let Some(about) = unless_absent(entry.metadata())? {
            files.push(Cached { path: entry.path(), bytes: about.len(), used_at: about.modified()? });
        }
    }
    files.sort_unstable_by_key(|file| Reverse(file.used_at));
    for file in files {
        match room.checked_sub(file.bytes) {
            Some(left) => room = left,
            None => remove_if_present(&file.path)?,
        }
    }
    Ok(())
}
