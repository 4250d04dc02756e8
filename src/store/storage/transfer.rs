//! Copies large files to and from the storage, a few parts at a time.

use std::fs::File;
use std::io::{Read, Seek};

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{MultipartUpload, ObjectStoreExt};
use tokio::io::AsyncWriteExt;
use tokio::task::JoinSet;

use super::Storage;
use crate::base::{Error, Result};
use crate::store::disk::blocking;

/// S3 takes parts of 5 MiB or more, and up to 10,000 of them.
const PART_BYTES: u64 = 5 << 20;
const MOST_PARTS: u64 = 10_000;
const PARTS_AT_ONCE: usize = 4;

async fn read_part(file: &File, bytes: u64) -> Result<Vec<u8>> {
    let file = file.try_clone()?;
    blocking(move || {
        let mut part = Vec::with_capacity(bytes as usize);
        file.take(bytes).read_to_end(&mut part)?;
        Ok(part)
    })
    .await
}

impl Storage {
    pub async fn upload(&self, name: &str, file: File) -> Result<()> {
        self.while_marked(self.put_file(name, file)).await
    }

    async fn put_file(&self, name: &str, mut file: File) -> Result<()> {
        file.rewind()?;
        let length = file.metadata()?.len();
        if length <= PART_BYTES {
            return self.put(name, read_part(&file, length).await?).await;
        }
        let mut upload = self.request(0, self.objects.put_multipart(&name.into())).await?;
        let sent = self.send_parts(&mut *upload, &file, length).await;
        if sent.is_err() {
            _ = self.request(0, upload.abort()).await;
        }
        sent
    }

    async fn send_parts(&self, upload: &mut dyn MultipartUpload, file: &File, length: u64) -> Result<()> {
        let part_bytes = PART_BYTES.max(length.div_ceil(MOST_PARTS));
        let mut sending: JoinSet<Result<()>> = JoinSet::new();
        for _ in 0..length.div_ceil(part_bytes) {
            if sending.len() == PARTS_AT_ONCE
                && let Some(sent) = sending.join_next().await
            {
                sent.map_err(Error::internal)??;
            }
            let request = upload.put_part(read_part(file, part_bytes).await?.into());
            let storage = self.clone();
            sending.spawn(async move { storage.request(part_bytes, request).await });
        }
        while let Some(sent) = sending.join_next().await {
            sent.map_err(Error::internal)??;
        }
        // Joining the parts, or syncing them to a volume, takes longer the more there are.
        self.request(length, upload.complete()).await?;
        Ok(())
    }

    /// Returns whether there is such a file.
    pub async fn download(&self, name: &str, file: File) -> Result<bool> {
        let Some(about) = self.request_if_present(0, self.objects.head(&name.into())).await? else {
            return Ok(false);
        };
        let mut parts = stream::iter((0..about.size).step_by(PART_BYTES as usize))
            .map(|start| self.read_range(name, start..about.size.min(start + PART_BYTES)))
            .buffered(PARTS_AT_ONCE)
            .boxed();
        let mut file = tokio::fs::File::from_std(file);
        while let Some(part) = parts.try_next().await? {
            let Some(part) = part else { return Ok(false) };
            file.write_all(&part).await?;
        }
        file.flush().await?;
        Ok(true)
    }
}
