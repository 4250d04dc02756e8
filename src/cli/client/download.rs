//! Saving the server's answers.

use std::fs::File;
use std::io::{IsTerminal, Write};
use std::path::Path;

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use reqwest::Response;

use super::errors::{broken_answer, local_error};
use super::terminal::{self, Text};
use crate::base::Result;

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

/// A regular file appears only when it is whole.
async fn save_to_file(chunks: impl Stream<Item = Result<Bytes>>, path: &Path) -> Result<()> {
    let unwritable = |error: std::io::Error| local_error(format!("cannot write {}: {}", path.display(), error.kind()));
    // Renaming a draft over a device or a link would replace it, so write to those directly.
    if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return copy(chunks, &mut File::create(path).map_err(unwritable)?).await;
    }
    let folder = path.parent().unwrap_or(path);
    // A file that is created this way gets the usual permissions, where a temporary one would be private.
    let mut draft = tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft)).map_err(unwritable)?;
    if let Ok(existing) = path.metadata() {
        draft.as_file().set_permissions(existing.permissions()).map_err(unwritable)?;
    }
    copy(chunks, draft.as_file_mut()).await?;
    draft.persist(path).map_err(|failure| unwritable(failure.error))?;
    Ok(())
}

async fn copy(chunks: impl Stream<Item = Result<Bytes>>, out: &mut impl Write) -> Result<()> {
    let mut chunks = std::pin::pin!(chunks);
    while let Some(chunk) = chunks.try_next().await? {
        terminal::write(out, &chunk)?;
    }
    Ok(())
}
