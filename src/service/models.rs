//! Finds, shows, promotes and deletes versions.

use std::sync::Arc;

use bytes::Bytes;
use serde::Serialize;

use super::answer::held_until_sent;
use super::{Caller, Lane, Service, Task};
use crate::base::{Budget, Error, Reservation, Result, parsed_size};
use crate::model::{Model, Version, check_note};
use crate::registry::{Entry, Reference, Served, check_alias, check_name};
use crate::store::{AliasMove, Author, Deletion, Page, StoredVersion};

/// Something made from models' documents, with the memory that it and a rendering of it take.
pub struct Document<T> {
    pub content: T,
    pub(super) task: Task,
    pub(super) memory: Reservation,
}

impl<T: Send + 'static> Document<T> {
    /// Writes it as a page or an export, off the threads that answer requests.
    pub async fn render(self, write: impl FnOnce(T) -> Result<String> + Send + 'static) -> Result<Bytes> {
        let Self { content, task, memory } = self;
        task.run(move || Ok(held_until_sent(write(content)?.into_bytes(), memory))).await
    }

    /// For a rendering that needs more memory than the document does.
    pub fn budget(&self) -> Budget {
        self.task.memory.clone()
    }

    /// Writes it as JSON, after `shape` has made it what the caller is to see.
    pub async fn into_json<S: Serialize>(self, shape: impl FnOnce(T) -> S + Send + 'static) -> Result<Bytes> {
        self.render(|content| serde_json::to_string(&shape(content)).map_err(Error::internal)).await
    }
}

impl Service {
    /// The version that a reference such as `credit@3` names. One that is in memory is found without a lock.
    #[inline]
    pub async fn find(&'static self, caller: &'static Caller, reference: &str) -> Result<Arc<Served>> {
        let reference = Reference::parse(reference)?;
        match self.registry.in_memory(reference) {
            Some(served) => Ok(served),
            None => Box::pin(self.load(caller, reference)).await,
        }
    }

    pub(super) async fn load(&'static self, caller: &'static Caller, reference: Reference<'_>) -> Result<Arc<Served>> {
        let task = self.admission.task(caller, Lane::Document);
        let _place = task.wait_for_place().await?;
        self.registry.find(reference).await
    }

    /// A version with the results of its fit. These come from the database.
    pub async fn version(
        &'static self,
        caller: &'static Caller,
        reference: Reference<'_>,
    ) -> Result<Document<Version>> {
        let snapshot = self.registry.current().await?;
        let number = snapshot.require(reference)?.version;
        let entry = snapshot.entry(reference.name)?.clone();
        let name = reference.name.to_owned();

        let task = self.admission.task(caller, Lane::Document);
        let place = task.wait_for_place().await?;
        let stored = self.store.version(&name, number).await?;
        let memory = reserve_unless_small(&task, parsed_size(stored.document.as_bytes()))?;
        let content = task.run_in(place, move || parse_version(&name, &entry, stored)).await?;
        Ok(Document { content, task, memory })
    }

    /// A page of a model's versions, as lists show them.
    pub async fn versions(
        &'static self,
        caller: &'static Caller,
        name: &str,
        page: &mut Page,
    ) -> Result<Document<Vec<Version>>> {
        check_name(name)?;
        let entry = self.registry.current().await?.entry(name)?.clone();
        let name = name.to_owned();

        let task = self.admission.task(caller, Lane::Document);
        let place = task.wait_for_place().await?;
        let stored = self.store.versions(&name, page).await?;
        let memory =
            reserve_unless_small(&task, stored.iter().map(|each| parsed_size(each.document.as_bytes())).sum())?;
        let parse = move || {
            let mut versions = Vec::new();
            for each in stored {
                let mut version = parse_version(&name, &entry, each)?;
                version.model.abridge();
                versions.push(version);
            }
            Ok(versions)
        };
        let content = task.run_in(place, parse).await?;
        Ok(Document { content, task, memory })
    }

    /// A version's scoring model, to be rendered as an export or a schema. This needs no database.
    pub fn scoring_model(&'static self, caller: &'static Caller, served: Arc<Served>) -> Result<Document<Arc<Served>>> {
        let task = self.admission.task(caller, Lane::Document);
        let memory = reserve_unless_small(&task, 2 * served.model_size())?;
        Ok(Document { content: served, task, memory })
    }

    pub async fn set_alias(
        &'static self,
        caller: &'static Caller,
        wanted: AliasMove<'_>,
        note: Option<&str>,
    ) -> Result<()> {
        let AliasMove { model: name, alias, version, .. } = wanted;
        check_name(name)?;
        check_alias(alias)?;
        check_note(note)?;
        // A version that cannot score must not take the traffic of one that can.
        self.load(caller, Reference::version(name, version)).await?.scorer()?;
        self.store.set_alias(wanted, Author { actor: caller.actor(), note }).await?;
        self.follow_change().await;
        Ok(())
    }

    pub async fn delete_alias(&self, caller: &Caller, name: &str, alias: &str) -> Result<()> {
        check_name(name)?;
        check_alias(alias)?;
        self.store.delete_alias(name, alias, caller.actor()).await?;
        self.follow_change().await;
        Ok(())
    }

    pub async fn delete_versions(&self, caller: &Caller, deletion: Deletion<'_>) -> Result<()> {
        self.store.delete_versions(deletion, caller.actor().into()).await?;
        self.follow_change().await;
        Ok(())
    }

    /// Makes this replica score by a change before the change is acknowledged. If the database fails just then, the
    /// change still stands, and the upkeep catches up with it.
    pub async fn follow_change(&self) {
        _ = self.registry.refresh().await;
    }
}

/// An ordinary model can still be looked at while a fit holds all of the memory.
fn reserve_unless_small(task: &Task, bytes: u64) -> Result<Reservation> {
    const SMALL: u64 = 1 << 20;
    task.memory.reserve(if bytes <= SMALL { 0 } else { bytes })
}

fn parse_version(name: &str, entry: &Entry, stored: StoredVersion) -> Result<Version> {
    let StoredVersion { version, created_at, document } = stored;
    let model = Model::stored(&document)
        .map_err(|cause| Error::internal(format!("{name}@{version} cannot be read: {cause}")))?;
    Ok(Version { name: name.into(), version, aliases: entry.aliases_of(version), created_at, model })
}
