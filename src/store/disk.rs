//! The data dir, and small helps for files on the local disk.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::base::{Code, Error, Result, fail};

/// Creates the data dir, for its owner's eyes only, and takes it for this process.
pub fn lock_data_dir(data_dir: &Path) -> Result<File> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    let created = builder.recursive(true).create(data_dir);
    let file = created.and_then(|()| File::create(data_dir.join("lock"))).map_err(|error| {
        let detail = format!("cannot write to {}: {error}; choose another --data-dir", data_dir.display());
        Error::new(Code::InvalidOptions, detail)
    })?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => {
            fail!(Conflict, "another logitd is using {}; stop it, or give each its own --data-dir", data_dir.display())
        }
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

/// Does work that waits for the disk on a thread of its own.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> Result<T> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(Error::internal)??)
}

pub fn unless_absent<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

pub fn remove_if_present(file: &Path) -> io::Result<()> {
    unless_absent(fs::remove_file(file))?;
    Ok(())
}

/// Makes the names in a folder durable. Windows has no call for that, and journals them itself.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}

/// Replaces the file all at once, and durably.
pub fn write_whole(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    persist(draft, &folder.join(name))
}

/// Gives a draft its name, but not before all of it is durable.
pub fn persist(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    sync_folder(path.parent().unwrap_or(path))
}

/// Fills `out` from a place in a file that other threads are reading too.
#[cfg(unix)]
pub fn read_exact_at(file: &File, out: &mut [u8], start: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, out, start)
}

#[cfg(windows)]
pub fn read_exact_at(file: &File, out: &mut [u8], start: u64) -> io::Result<()> {
    let count = std::os::windows::fs::FileExt::seek_read(file, out, start)?;
    if count == out.len() { Ok(()) } else { Err(ErrorKind::UnexpectedEof.into()) }
}
