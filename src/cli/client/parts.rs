//! A folder of parts, such as Spark writes, as one multipart body.

use std::io::{self, Cursor};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt, stream};
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use super::errors::local_error;
use crate::base::{Result, fail, limits};
use crate::table::source::{is_document, is_side_file, refuse_lake_path, refuse_uncommitted};

/// Partitions are never nested this deep, and a link may lead back to its own folder.
const DEEPEST: usize = 16;

pub struct Parts {
    boundary: String,
    files: Vec<PartFile>,
}

struct PartFile {
    path: PathBuf,
    /// Its path inside the folder, which may name partitions: `year=2024/part-0.parquet`.
    name: String,
    length: u64,
}

impl Parts {
    pub fn in_folder(folder: &Path) -> Result<Self> {
        refuse_lake_around(folder)?;
        let mut files = Vec::new();
        let mut side_files = Vec::new();
        find_files(folder, "", &mut files, &mut side_files)
            .map_err(|error| local_error(format!("cannot read {}: {error}", folder.display())))?;
        for name in side_files.iter().chain(files.iter().map(|file| &file.name)) {
            refuse_lake_path(name)?;
        }
        refuse_uncommitted(side_files.iter().map(String::as_str))?;
        if files.is_empty() {
            fail!(InvalidOptions, "the folder {} holds no table", folder.display());
        }
        if files.len() > limits::PARTS {
            fail!(TooLarge, "{} holds over {} files; write fewer parts", folder.display(), limits::PARTS);
        }
        files.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Self { boundary: uuid::Uuid::now_v7().simple().to_string(), files })
    }

    /// Each part's name and path.
    pub fn files(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.files.iter().map(|file| (file.name.as_str(), file.path.as_path()))
    }

    pub fn content_type(&self) -> String {
        format!("multipart/form-data; boundary={}", self.boundary)
    }

    pub fn length(&self) -> u64 {
        let part_bytes = |file: &PartFile| (opening(&self.boundary, file).len() + "\r\n".len()) as u64 + file.length;
        self.files.iter().map(part_bytes).sum::<u64>() + closing(&self.boundary).len() as u64
    }

    /// Only one file is open at a time.
    pub fn into_chunks(self, chunk_bytes: usize) -> impl Stream<Item = io::Result<Bytes>> {
        let Self { boundary, files } = self;
        let end = stream::iter([Ok(Bytes::from(closing(&boundary)))]);
        let parts = stream::iter(files.into_iter().map(Ok)).and_then(move |file| {
            let opening = Cursor::new(opening(&boundary, &file));
            async move {
                let contents = tokio::fs::File::open(&file.path).await?.take(file.length);
                Ok::<_, io::Error>(ReaderStream::with_capacity(
                    opening.chain(contents).chain(&b"\r\n"[..]),
                    chunk_bytes,
                ))
            }
        });
        futures_util::StreamExt::chain(parts.try_flatten(), end)
    }
}

fn opening(boundary: &str, file: &PartFile) -> String {
    let name = file.name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
    format!("--{boundary}\r\nContent-Disposition: form-data; name=\"file\"; filename=\"{name}\"\r\n\r\n")
}

fn closing(boundary: &str) -> String {
    format!("--{boundary}--\r\n")
}

/// Refuses a folder or a Parquet file that lies inside a Delta, Hudi or Iceberg table.
pub fn refuse_lake_around(path: &Path) -> Result<()> {
    if !path.is_dir() && path.extension().is_none_or(|ending| ending != "parquet") {
        return Ok(());
    }
    // What cannot be read here is reported when the data are read, or is no part of them.
    let Ok(path) = path.canonicalize() else { return Ok(()) };
    for folder in path.ancestors() {
        for log in ["_delta_log", ".hoodie"].into_iter().filter(|log| folder.join(log).is_dir()) {
            refuse_lake_path(log)?;
        }
        for entry in folder.join("metadata").read_dir().into_iter().flatten().flatten() {
            refuse_lake_path(&entry.file_name().to_string_lossy())?;
        }
    }
    Ok(())
}

/// It stops once there are too many. `prefix` is the folder's path inside the one that was named.
fn find_files(folder: &Path, prefix: &str, files: &mut Vec<PartFile>, side_files: &mut Vec<String>) -> io::Result<()> {
    if prefix.matches('/').count() > DEEPEST {
        return Err(io::Error::other("its folders are nested too deep"));
    }
    for entry in folder.read_dir()? {
        let entry = entry?;
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if files.len() > limits::PARTS {
            break;
        }
        if is_side_file(&name) {
            side_files.push(name);
            continue;
        }
        let path = entry.path();
        let metadata = path.metadata()?;
        if metadata.is_dir() {
            find_files(&path, &format!("{name}/"), files, side_files)?;
        } else if metadata.is_file() && !is_document(&name) {
            files.push(PartFile { path, name, length: metadata.len() });
        }
    }
    Ok(())
}
