//! The files in the data dir where decisions wait for the storage. One thread appends to them, and syncs once for all
//! the requests that are waiting.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, Sender, channel};

use tempfile::NamedTempFile;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use crate::base::{Error, Result};
use crate::store::disk::{blocking, sync_folder, unless_absent};
use crate::store::new_id;

/// One write takes no more requests once it has this much.
const MOST_GROUP_BYTES: usize = 4 << 20;

pub struct Journal {
    folder: PathBuf,
    /// The thread starts with the first decision.
    writer: OnceLock<Sender<Command>>,
    is_sealed: AtomicBool,
}

enum Command {
    Append { frame: Vec<u8>, synced: oneshot::Sender<Result<()>> },
    Close { closed: oneshot::Sender<()> },
}

impl Journal {
    pub fn new(data_dir: &Path) -> Self {
        Self { folder: data_dir.join("journal"), writer: OnceLock::new(), is_sealed: AtomicBool::new(false) }
    }

    /// From now on no decision is given.
    pub fn seal(&self) {
        self.is_sealed.store(true, SeqCst);
    }

    #[inline]
    pub fn is_sealed(&self) -> bool {
        self.is_sealed.load(SeqCst)
    }

    /// Oldest first.
    pub fn files(&self) -> io::Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for entry in unless_absent(fs::read_dir(&self.folder))?.into_iter().flatten() {
            files.push(entry?.path());
        }
        files.sort_unstable();
        Ok(files)
    }

    pub fn bytes(&self) -> u64 {
        self.files().unwrap_or_default().iter().filter_map(|path| path.metadata().ok()).map(|about| about.len()).sum()
    }

    /// Returns once the frame is on disk.
    pub async fn append(&self, frame: Vec<u8>) -> Result<()> {
        let writer = self.writer.get_or_init(|| {
            let (sender, commands) = channel();
            let writer = Writer { folder: self.folder.clone(), open: None, runtime: Handle::current() };
            // If no thread can be started, the receiver is dropped and every append fails.
            _ = std::thread::Builder::new().name("journal".into()).spawn(move || writer.run(&commands));
            sender
        });
        let (synced, outcome) = oneshot::channel();
        writer.send(Command::Append { frame, synced }).map_err(|_| Error::bug())?;
        outcome.await.map_err(|_| Error::bug())?
    }

    /// Takes a whole file of frames, and returns once it is on disk.
    pub async fn adopt(&self, frames: NamedTempFile) -> Result<()> {
        let folder = self.folder.clone();
        blocking(move || {
            frames.as_file().sync_all()?;
            frames.persist(new_path(&folder)?)?;
            sync_folder(&folder)
        })
        .await
    }

    /// The files that hold every decision so far, oldest first. Nothing more is written to them.
    pub async fn close_files(&self) -> Result<Vec<PathBuf>> {
        // The list comes first, so a file that is opened after the closing is not in it.
        let files = self.files()?;
        if !files.is_empty()
            && let Some(writer) = self.writer.get()
        {
            let (closed, outcome) = oneshot::channel();
            writer.send(Command::Close { closed }).map_err(|_| Error::bug())?;
            outcome.await.map_err(|_| Error::bug())?;
        }
        Ok(files)
    }
}

fn new_path(folder: &Path) -> io::Result<PathBuf> {
    if !folder.exists() {
        fs::create_dir_all(folder)?;
        sync_folder(folder.parent().unwrap_or(folder))?;
    }
    Ok(folder.join(format!("{}.journal", new_id())))
}

struct Writer {
    folder: PathBuf,
    open: Option<OpenFile>,
    /// Where the requests run.
    runtime: Handle,
}

struct OpenFile {
    file: File,
    path: PathBuf,
    synced_bytes: u64,
}

impl Writer {
    fn run(mut self, commands: &Receiver<Command>) {
        let mut frames = Vec::new();
        let mut waiting = Vec::new();
        while let Ok(first) = commands.recv() {
            for command in std::iter::once(first).chain(commands.try_iter()) {
                match command {
                    Command::Append { synced, .. } if synced.is_closed() => {}
                    Command::Append { frame, synced } => {
                        frames.extend_from_slice(&frame);
                        waiting.push(synced);
                    }
                    Command::Close { closed } => {
                        self.open = None;
                        _ = closed.send(());
                    }
                }
                if frames.len() >= MOST_GROUP_BYTES {
                    break;
                }
            }
            if !frames.is_empty() {
                let outcome = self.append(&frames).map_err(Error::from);
                frames.clear();
                // To wake each request from this thread would cost a switch of threads for each.
                let group = std::mem::take(&mut waiting);
                self.runtime.spawn(async move {
                    for synced in group {
                        _ = synced.send(outcome.clone());
                    }
                });
            }
        }
    }

    /// A file that failed is never written to again, since what a failed sync left on the disk is not known.
    fn append(&mut self, frames: &[u8]) -> io::Result<()> {
        let mut open = match self.open.take() {
            Some(open) => open,
            None => {
                let path = new_path(&self.folder)?;
                OpenFile { file: File::create_new(&path)?, path, synced_bytes: 0 }
            }
        };
        if let Err(error) = open.write_and_sync(frames, &self.folder) {
            // These requests are refused, so their decisions should not be kept.
            _ = if open.synced_bytes == 0 { fs::remove_file(&open.path) } else { open.file.set_len(open.synced_bytes) };
            return Err(error);
        }
        self.open = Some(open);
        Ok(())
    }
}

impl OpenFile {
    fn write_and_sync(&mut self, frames: &[u8], folder: &Path) -> io::Result<()> {
        self.file.write_all(frames)?;
        self.file.sync_data()?;
        if self.synced_bytes == 0 {
            sync_folder(folder)?;
        }
        self.synced_bytes += frames.len() as u64;
        Ok(())
    }
}
