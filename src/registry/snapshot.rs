//! The registry at one revision. Once it is shared it never changes; a later one is made from a clone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};

use arc_swap::ArcSwapOption;
use serde::{Deserialize, Serialize};

use super::folder::FileCopy;
use super::{Reference, Selector, Served};
use crate::base::{Result, fail};
use crate::store::{Action, Event, LIVE, LogSetting};

/// A snapshot remembers so many of its last events, so that whoever has followed it need look only at what they changed.
const RECENT_EVENTS: usize = 64;

/// By a model's name. A clone shares all that neither changes, so a change costs no more among thousands of models.
pub type ByName<T> = rpds::RedBlackTreeMapSync<String, T>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub models: ByName<Arc<Entry>>,
    /// The setting of each model whose decisions are logged.
    #[serde(default)]
    pub logs: ByName<Arc<LogSetting>>,
    #[serde(default)]
    pub shadows: ByName<Shadow>,
    /// The last event that it holds.
    pub(super) latest: Option<EventId>,
    /// Oldest first.
    #[serde(skip)]
    recent: Vec<Arc<Event>>,
    /// Whether its models are the files of a folder, so that nobody can fit one.
    #[serde(skip)]
    is_of_folder: bool,
}

/// A version that scores its model's live traffic too.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shadow {
    pub version: i64,
    /// The version whose traffic it is given.
    pub live: i64,
    /// The revision that began it, which its counts go under.
    pub began: i64,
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
    /// A shadow counts as having one.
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
            _ => {}
        }
    }
}

impl Snapshot {
    pub(super) fn of_folder(models: ByName<Arc<Entry>>) -> Self {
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
    pub(super) fn apply(&mut self, events: Vec<Event>) {
        for event in events {
            if event.revision > self.revision() {
                self.apply_one(&event);
                self.latest = Some(EventId::of(&event));
                self.recent.push(Arc::new(event));
            }
        }
        self.recent.drain(..self.recent.len().saturating_sub(RECENT_EVENTS));
    }

    fn apply_one(&mut self, event: &Event) {
        let model = &event.model;
        if !self.models.contains_key(model) {
            self.models.insert_mut(model.clone(), Arc::default());
        }
        let Some(entry) = self.models.get_mut(model).map(Arc::make_mut) else { return };
        entry.apply(event);
        let live = entry.live();
        if entry.versions.is_empty() {
            self.models.remove_mut(model);
        }
        if let Some(setting) = &event.log {
            self.logs.insert_mut(model.clone(), Arc::new(setting.clone()));
        } else if matches!(event.action, Action::DeleteLog | Action::DeleteModel) {
            self.logs.remove_mut(model);
        }
        if let (Action::SetShadow, Some(version), Some(live)) = (event.action, event.version, live) {
            self.shadows.insert_mut(model.clone(), Shadow { version, live, began: event.revision });
        } else if matches!(event.action, Action::DeleteShadow | Action::DeleteModel) {
            self.shadows.remove_mut(model);
        }
    }

    /// The events that lead here from `earlier`, if they are few and remove no version.
    pub(super) fn small_step_from(&self, earlier: &Self) -> Option<&[Arc<Event>]> {
        let start = self.recent.iter().rposition(|event| earlier.latest == Some(EventId::of(event)))?;
        let step = &self.recent[start + 1..];
        step.iter().all(|event| !matches!(event.action, Action::DeleteVersion | Action::DeleteModel)).then_some(step)
    }

    /// The versions that can differ from `earlier`'s in anything, or all of them if that is not known.
    pub(super) fn slots_touched_since(&self, earlier: &Self) -> Vec<&Arc<Slot>> {
        let Some(step) = self.small_step_from(earlier) else { return self.slots().collect() };
        let models: BTreeSet<_> = step.iter().map(|event| &event.model).collect();
        models
            .into_iter()
            .filter_map(|model| self.models.get(model))
            .flat_map(|entry| entry.versions.values())
            .collect()
    }

    /// Whether a version gets traffic without being named: it has an alias, or is a shadow.
    pub(super) fn is_in_use(&self, slot: &Slot) -> bool {
        let mut aliased = self.models.get(&slot.name).into_iter().flat_map(|entry| entry.aliases.values());
        let shadow = self.shadows.get(&slot.name);
        aliased.any(|version| *version == slot.version) || shadow.is_some_and(|shadow| shadow.version == slot.version)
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
