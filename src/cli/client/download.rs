//! Saving the server's answers.

use std::fs::File;
use std::io::{IsTerminal, Write};
use std::path::Path;

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use reqwest::Response;
use tempfile::NamedTempFile;

use super::errors::{broken_answer, local_error};
use super::terminal::{self, Text};
use crate::base::{Error, Result};

/// Copies an answer to a file, or else to standard output.
pub async fn save(response: Response, output: Option<&Path>) -> Result<()> {
    save_chunks(response.bytes_stream().map_err(broken_answer), output).await
}

pub async fn save_chunks(chunks: impl Stream<Item = Result<Bytes>>, output: Option<&Path>) -> Result<()> {
    match output {
        Some(path) => save_to_file(chunks, path).await,
        None if std::io::stdout().is_terminal() => show(chunks).await,
        None => copy(chunks, &mut std::io::stdout()).await,
    }
}

async fn show(chunks: impl Stream<Item = Result<Bytes>>) -> Result<()> {
    let mut bytes = Vec::new();
    copy(chunks, &mut bytes).await?;
    let mut text = Text::default();
    for line in String::from_utf8_lossy(&bytes).lines() {
        text.line(line);
    }
    text.print()
}

async fn save_to_file(chunks: impl Stream<Item = Result<Bytes>>, path: &Path) -> Result<()> {
    let Some(mut draft) = Draft::of(path)? else {
        return copy(chunks, &mut File::create(path).map_err(unwritable(path))?).await;
    };
    copy(chunks, &mut draft.file).await?;
    draft.finish()
}

/// A regular file that appears only when it is whole.
pub struct Draft<'a> {
    pub file: NamedTempFile,
    path: &'a Path,
}

impl<'a> Draft<'a> {
    /// `None` for a device or a link, which renaming a draft over it would replace.
    pub fn of(path: &'a Path) -> Result<Option<Self>> {
        if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Ok(None);
        }
        let folder = path.parent().unwrap_or(path);
        // A file that is created this way gets the usual permissions, where a temporary one would be private.
        let file =
            tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft)).map_err(unwritable(path))?;
        if let Ok(existing) = path.metadata() {
            file.as_file().set_permissions(existing.permissions()).map_err(unwritable(path))?;
        }
        Ok(Some(Self { file, path }))
    }

    pub fn finish(self) -> Result<()> {
        self.file.persist(self.path).map_err(|failure| unwritable(self.path)(failure.error))?;
        Ok(())
    }
}

fn unwritable(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |error| local_error(format!("cannot write {}: {}", path.display(), error.kind()))
}

async fn copy(chunks: impl Stream<Item = Result<Bytes>>, out: &mut impl Write) -> Result<()> {
    let mut chunks = std::pin::pin!(chunks);
    while let Some(chunk) = chunks.try_next().await? {
        terminal::write(out, &chunk)?;
    }
    Ok(())
}
