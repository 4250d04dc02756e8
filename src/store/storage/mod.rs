//! Named files in a folder or an S3 bucket. A file appears whole or not at all, and is durable once it is put.
//!
//! No write, deletion or listing succeeds unless the storage has its mark.

mod errors;
mod mark;
mod open;
mod transfer;

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
pub use mark::Expected;
use object_store::{ObjectStore, ObjectStoreExt};
pub use open::StorageOptions;

use super::disk::{blocking, remove_if_present, unless_absent};
use crate::base::{Error, Result};

/// A request may take this long, and a second more for each [`SLOWEST_BYTES_A_SECOND`] that it carries.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const SLOWEST_BYTES_A_SECOND: u64 = 16 << 10;

#[derive(Clone)]
pub struct Storage {
    objects: Arc<dyn ObjectStore>,
    /// Where it is, unless it is a bucket.
    folder: Option<PathBuf>,
    /// The id of the database that has claimed it.
    owner: OnceLock<String>,
}

#[derive(Clone)]
pub struct Listed {
    /// Its whole path in the storage.
    pub name: String,
    pub bytes: u64,
}

/// The folder for one model's files. The checksum keeps `Credit` and `credit` apart on a disk that ignores case.
pub fn folder_of_model(model: &str) -> String {
    format!("{model}-{:08x}", crc32fast::hash(model.as_bytes()))
}

/// The model that a path such as `decisions/credit-1cc16efe/file` belongs to.
pub fn model_of_path(path: &str) -> Option<&str> {
    let folder = path.split('/').nth(1)?;
    let (model, _) = folder.rsplit_once('-')?;
    (folder_of_model(model) == folder).then_some(model)
}

async fn in_time<T>(bytes: u64, request: impl Future<Output = T>) -> Result<T> {
    let limit = REQUEST_TIMEOUT + Duration::from_secs(bytes / SLOWEST_BYTES_A_SECOND);
    tokio::time::timeout(limit, request).await.map_err(|_| errors::too_slow())
}

impl Storage {
    fn failure(&self, error: &object_store::Error) -> Error {
        if self.folder.is_some() { errors::of_volume(error) } else { errors::of_s3(error) }
    }

    /// Makes a request that carries about `bytes`.
    async fn request<T>(&self, bytes: u64, request: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        in_time(bytes, request).await?.map_err(|error| self.failure(&error))
    }

    /// As [`Self::request`], for a file that may not be there. A bucket that is not there is still an error.
    async fn request_if_present<T>(
        &self,
        bytes: u64,
        request: impl Future<Output = object_store::Result<T>>,
    ) -> Result<Option<T>> {
        match in_time(bytes, request).await? {
            Ok(answer) => Ok(Some(answer)),
            Err(error @ object_store::Error::NotFound { .. }) if errors::s3_code(&error) != Some("NoSuchBucket") => {
                Ok(None)
            }
            Err(error) => Err(self.failure(&error)),
        }
    }

    /// For a small file.
    pub async fn read(&self, name: &str) -> Result<Option<Bytes>> {
        self.request_if_present(0, async { self.objects.get(&name.into()).await?.bytes().await }).await
    }

    pub async fn read_range(&self, name: &str, range: Range<u64>) -> Result<Option<Bytes>> {
        self.request_if_present(range.end - range.start, self.objects.get_range(&name.into(), range)).await
    }

    /// Ranges that lie close together in a bucket take one request.
    pub async fn read_ranges(&self, name: &str, ranges: &[Range<u64>]) -> Result<Option<Vec<Bytes>>> {
        let bytes = ranges.iter().map(|range| range.end - range.start).sum();
        self.request_if_present(bytes, self.objects.get_ranges(&name.into(), ranges)).await
    }

    /// The file on the local disk. One in a bucket is first copied to a `scratch` file.
    pub async fn open(&self, name: &str, scratch: impl FnOnce() -> Result<File>) -> Result<Option<File>> {
        if let Some(folder) = &self.folder {
            return Ok(unless_absent(File::open(folder.join(name)))?);
        }
        let copy = scratch()?;
        Ok(self.download(name, copy.try_clone()?).await?.then_some(copy))
    }

    pub async fn write(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        self.while_marked(self.put(name, bytes)).await
    }

    async fn put(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        self.request(bytes.len() as u64, self.objects.put(&name.into(), bytes.into())).await?;
        Ok(())
    }

    /// The files under a folder, at any depth, in the order of their names.
    pub async fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let mut listing = self.objects.list(Some(&folder.into()));
        let mut files = Vec::new();
        while let Some(file) = self.request(0, async { listing.next().await.transpose() }).await? {
            files.push(Listed { name: file.location.into(), bytes: file.size });
        }
        self.check_mark().await?;
        files.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(files)
    }

    /// Removes a file, and what a crash left of an attempt to put it.
    pub async fn delete(&self, name: &str) -> Result<()> {
        self.request_if_present(0, self.objects.delete(&name.into())).await?;
        if let Some(folder) = &self.folder {
            // In a folder, `object_store` writes NAME#1 and then renames it. It can neither list nor delete that.
            let unfinished = folder.join(format!("{name}#1"));
            blocking(move || remove_if_present(&unfinished)).await?;
        }
        self.check_mark().await
    }

    /// Removes what crashes left of puts into the folders under `parent`, if nothing has written to it for `idle`.
    pub async fn delete_unfinished(&self, parent: &str, idle: Duration) -> Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        let parent = folder.join(parent);
        blocking(move || delete_unfinished(&parent, idle)).await
    }
}

fn delete_unfinished(folder: &Path, idle: Duration) -> io::Result<()> {
    let Some(entries) = unless_absent(fs::read_dir(folder))? else { return Ok(()) };
    for entry in entries {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            delete_unfinished(&entry.path(), idle)?;
        } else if entry.file_name().to_string_lossy().contains('#')
            && let Some(about) = unless_absent(entry.metadata())?
            && about.modified()?.elapsed().unwrap_or_default() >= idle
        {
            remove_if_present(&entry.path())?;
        }
    }
    Ok(())
}
