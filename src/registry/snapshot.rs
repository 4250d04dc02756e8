//! The registry at one revision. Once it is shared it never changes; a later one is made from a clone.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};

use arc_swap::ArcSwapOption;
use serde::{Deserialize, Serialize};

use super::folder::FileCopy;
use super::{Reference, Selector, Served};
use crate::base::{Result, fail};
use crate::store::{Action, Event, LIVE, LogSetting};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub models: BTreeMap<String, Arc<Entry>>,
    /// The setting of each model whose decisions are logged.
    #[serde(default)]
    pub logs: BTreeMap<String, Arc<LogSetting>>,
    /// The last event that it holds.
    latest: Option<EventId>,
    /// Whether its models are the files of a folder, so that nobody can fit one.
    #[serde(skip)]
    is_of_folder: bool,
}

/// A model with at least one version.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Entry {
    pub versions: BTreeMap<i64, Arc<Slot>>,
    pub aliases: BTreeMap<String, i64>,
}

/// A version, which may or may not be in memory. Successive snapshots share it.
#[derive(Default, Serialize, Deserialize)]
pub struct Slot {
    pub name: String,
    pub version: i64,
    pub(super) added_by: EventId,
    /// Why it was not safe to go live by itself.
    held_back: Option<String>,
    #[serde(skip)]
    pub(super) served: ArcSwapOption<Served>,
    #[serde(skip)]
    pub(super) loading: tokio::sync::Mutex<()>,
    /// By the cache's clock.
    #[serde(skip)]
    pub(super) last_used: AtomicU64,
    #[serde(skip)]
    pub(super) has_alias: AtomicBool,
    /// Whether its document is in the data dir.
    #[serde(skip)]
    pub(super) is_copied: AtomicBool,
    /// `None` unless it comes from a folder of exports.
    #[serde(skip)]
    pub(super) file: Option<FileCopy>,
}

impl Slot {
    pub(super) fn of_file(name: &str, version: i64, file: FileCopy) -> Self {
        Self { name: name.into(), version, file: Some(file), ..Self::default() }
    }
}

/// Tells an event from one that got the same revision after the database was restored.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct EventId {
    pub revision: i64,
    pub created_at: String,
}

impl EventId {
    fn of(event: &Event) -> Self {
        Self { revision: event.revision, created_at: event.created_at.clone() }
    }
}

impl Entry {
    pub fn aliases_of(&self, version: i64) -> Vec<String> {
        self.aliases.iter().filter(|(_, each)| **each == version).map(|(alias, _)| alias.clone()).collect()
    }

    pub fn live(&self) -> Option<i64> {
        self.aliases.get(LIVE).copied()
    }

    pub fn newest(&self) -> i64 {
        self.versions.keys().next_back().copied().unwrap_or_default()
    }

    fn apply(&mut self, event: &Event) {
        let version = event.version.unwrap_or_default();
        let alias = event.alias.clone().unwrap_or_default();
        match event.action {
            Action::Fit | Action::Import | Action::Revise => {
                let slot = Slot {
                    name: event.model.clone(),
                    version,
                    added_by: EventId::of(event),
                    held_back: event.held_back.clone(),
                    ..Slot::default()
                };
                self.versions.insert(version, Arc::new(slot));
            }
            Action::SetAlias => {
                self.aliases.insert(alias, version);
            }
            Action::DeleteAlias => {
                self.aliases.remove(&alias);
            }
            Action::DeleteVersion => {
                self.versions.remove(&version);
            }
            Action::DeleteModel => *self = Self::default(),
            Action::SetLog | Action::DeleteLog | Action::Erase => {}
        }
    }
}

impl Snapshot {
    pub(super) fn of_folder(models: BTreeMap<String, Arc<Entry>>) -> Self {
        Self { models, is_of_folder: true, ..Self::default() }
    }

    pub(super) fn revision(&self) -> i64 {
        self.latest.as_ref().map_or(0, |event| event.revision)
    }

    /// Whether `events`, which were read from this revision on, belong to the history that this was made from.
    pub(super) fn leads_to(&self, events: &[Event]) -> bool {
        self.latest.is_none() || self.latest == events.first().map(EventId::of)
    }

    /// Passes over the events that it already holds.
    pub(super) fn apply(&mut self, events: &[Event]) {
        for event in events {
            if event.revision <= self.revision() {
                continue;
            }
            let entry = Arc::make_mut(self.models.entry(event.model.clone()).or_default());
            entry.apply(event);
            if entry.versions.is_empty() {
                self.models.remove(&event.model);
            }
            if let Some(setting) = &event.log {
                self.logs.insert(event.model.clone(), Arc::new(setting.clone()));
            } else if matches!(event.action, Action::DeleteLog | Action::DeleteModel) {
                self.logs.remove(&event.model);
            }
            self.latest = Some(EventId::of(event));
        }
    }

    pub(super) fn slots(&self) -> impl Iterator<Item = &Arc<Slot>> {
        self.models.values().flat_map(|entry| entry.versions.values())
    }

    #[inline]
    pub fn get(&self, reference: Reference) -> Option<&Arc<Slot>> {
        let entry = self.models.get(reference.name)?;
        let version = match reference.selector {
            Selector::Version(version) => version,
            Selector::Alias(alias) => *entry.aliases.get(alias)?,
        };
        entry.versions.get(&version)
    }

    pub fn entry(&self, name: &str) -> Result<&Arc<Entry>> {
        match self.models.get(name) {
            Some(entry) => Ok(entry),
            None if self.is_of_folder => fail!(NotFound, "there is no model {name}; see GET /v1/models"),
            None => fail!(
                NotFound,
                "there is no model {name}; fit it with POST /v1/models/{name}/fit, or see GET /v1/models"
            ),
        }
    }

    pub fn require(&self, reference: Reference) -> Result<&Arc<Slot>> {
        let name = reference.name;
        let entry = self.entry(name)?;
        let newest = entry.newest();
        match (self.get(reference), reference.selector) {
            (Some(slot), _) => Ok(slot),
            (None, Selector::Alias(LIVE)) => {
                let held_back = entry.versions.get(&newest).and_then(|slot| slot.held_back.as_ref());
                let why = held_back.map(|why| format!(". {name}@{newest} was held back: {why}")).unwrap_or_default();
                fail!(
                    Conflict,
                    "model {name} has no live version; name one, as {name}@{newest}, or promote one with PUT /v1/models/{name}/aliases/live and {{\"version\": {newest}}}{why}"
                )
            }
            (None, Selector::Alias(alias)) => {
                fail!(NotFound, "model {name} has no alias {alias}; its newest version is {name}@{newest}")
            }
            (None, Selector::Version(version)) => {
                fail!(NotFound, "there is no {name}@{version}; the newest version is {name}@{newest}")
            }
        }
    }
}
