//! A folder of exports as the source of versions. Each `NAME.json` is the live version of `NAME`.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use prometheus_client::metrics::counter::Counter;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::snapshot::ByName;
use super::{Entry, Slot, Snapshot, check_name};
use crate::base::{Code, Error, Result, fail, lock, parse_json};
use crate::model::Model;
use crate::store::LIVE;

/// A request for an unknown model also looks for changes, and many of those must not keep the disk busy.
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);

/// A model's JSON export, checked as an import is.
pub struct Export {
    /// Coefficients that were fitted elsewhere have none.
    pub name: Option<String>,
    pub version: i64,
    pub model: Model,
}

impl Export {
    pub fn parse(json: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Title {
            name: Option<String>,
            version: Option<std::num::NonZeroU32>,
        }
        let model = Model::import(json)?;
        let Title { name, version } = parse_json(json, Code::InvalidOptions)?;
        Ok(Self { name, version: version.map_or(1, |version| version.get().into()), model })
    }
}

/// What a slot keeps of its file, which may have changed by the time that the version is loaded.
pub(super) struct FileCopy {
    pub document: String,
    digest: FileDigest,
}

/// Files are compared by content, since images and ConfigMaps give them times that say nothing.
type FileDigest = [u8; 32];

pub(super) struct Folder {
    path: PathBuf,
    last_reading: Mutex<LastReading>,
    failures: Counter,
}

struct LastReading {
    at: Instant,
    /// Each is logged and counted once, however long it stays.
    faults: HashSet<Culprit>,
}

/// A file with its content, if that could be read, or the folder itself.
#[derive(PartialEq, Eq, Hash)]
struct Culprit {
    path: PathBuf,
    digest: Option<FileDigest>,
}

struct Fault {
    culprit: Culprit,
    error: Error,
}

impl Folder {
    /// Fails unless the folder holds a model, and every one is sound.
    pub fn open(path: &Path, failures: Counter) -> Result<(Self, Snapshot)> {
        let (models, faults) = read_models(path, &Models::default());
        if let Some(Fault { culprit, error }) = faults.first() {
            fail!(InvalidOptions, "{} cannot be served: {error}", culprit.path.display());
        }
        let last_reading = Mutex::new(LastReading { at: Instant::now(), faults: HashSet::new() });
        Ok((Self { path: path.to_owned(), last_reading, failures }, Snapshot::of_folder(models)))
    }

    /// The snapshot that follows `current`, unless nothing has changed. It waits for the disk.
    pub fn read_changes(&self, current: &Snapshot) -> Option<Snapshot> {
        let mut last = lock(&self.last_reading);
        if last.at.elapsed() < SHORTEST_PAUSE {
            return None;
        }
        let (models, faults) = read_models(&self.path, &current.models);
        for Fault { culprit, error } in faults.iter().filter(|fault| !last.faults.contains(&fault.culprit)) {
            self.failures.inc();
            let path = culprit.path.display().to_string();
            // What is wrong with a file's content could quote a customer's value.
            let cause = match culprit.digest {
                Some(_) => "it is not a sound export; `logitd predict` with its path says why",
                None => &error.detail,
            };
            tracing::error!(path, cause, "a change to the models is not served, and the earlier version stays");
        }
        *last = LastReading { at: Instant::now(), faults: faults.into_iter().map(|fault| fault.culprit).collect() };

        let mut has_changed = false;
        for (name, entry) in &models {
            if !current.models.get(name).is_some_and(|earlier| Arc::ptr_eq(earlier, entry)) {
                tracing::info!(model = name, version = entry.newest(), "serving a new export");
                has_changed = true;
            }
        }
        for name in current.models.keys().filter(|name| !models.contains_key(*name)) {
            tracing::info!(model = name, "an export is gone, and is no longer served");
            has_changed = true;
        }
        has_changed.then(|| Snapshot::of_folder(models))
    }
}

type Models = ByName<Arc<Entry>>;

/// Where there is a fault, the `earlier` models stay.
fn read_models(folder: &Path, earlier: &Models) -> (Models, Vec<Fault>) {
    let files = match list_exports(folder) {
        Ok(files) => files,
        Err(error) => return (earlier.clone(), vec![Fault::unread(folder, error)]),
    };
    let mut models = Models::default();
    let mut faults = Vec::new();
    for (name, path) in files {
        let before = earlier.get(&name);
        match read_model(&name, &path, before) {
            Ok(entry) => {
                models.insert_mut(name, entry);
            }
            Err(fault) => {
                faults.push(*fault);
                if let Some(entry) = before {
                    models.insert_mut(name, entry.clone());
                }
            }
        }
    }
    (models, faults)
}

/// By the model's name. Hidden files are editors' drafts, or the inner folders of a ConfigMap.
fn list_exports(folder: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".json")
            && !name.starts_with('.')
        {
            files.insert(name.to_owned(), entry.path());
        }
    }
    if files.is_empty() {
        fail!(InvalidOptions, "it holds no NAME.json; write one with `logitd export NAME --output NAME.json`");
    }
    Ok(files)
}

fn read_model(name: &str, path: &Path, before: Option<&Arc<Entry>>) -> Result<Arc<Entry>, Box<Fault>> {
    let json = check_name(name).and_then(|()| fs::read(path).map_err(unreadable));
    let json = json.map_err(|error| Fault::unread(path, error))?;
    let digest: FileDigest = Sha256::digest(&json).into();
    if let Some(entry) = before
        && entry.versions.values().flat_map(|slot| &slot.file).any(|file| file.digest == digest)
    {
        return Ok(entry.clone());
    }
    let entry = new_entry(name, &json, digest)
        .map_err(|error| Fault { culprit: Culprit { path: path.to_owned(), digest: Some(digest) }, error })?;
    Ok(Arc::new(entry))
}

fn new_entry(name: &str, json: &[u8], digest: FileDigest) -> Result<Entry> {
    let Export { version, model, .. } = Export::parse(json)?;
    let document = serde_json::to_string(&model).map_err(Error::internal)?;
    let slot = Slot::of_file(name, version, FileCopy { document, digest });
    Ok(Entry { versions: [(version, Arc::new(slot))].into(), aliases: [(LIVE.into(), version)].into() })
}

impl Fault {
    fn unread(path: &Path, error: Error) -> Self {
        Self { culprit: Culprit { path: path.to_owned(), digest: None }, error }
    }
}

fn unreadable(cause: std::io::Error) -> Error {
    Error::new(Code::InvalidOptions, cause.to_string())
}
