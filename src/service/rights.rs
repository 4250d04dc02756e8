//! What a key may do beyond its role's routes, which `http/access.rs` lists: its scope, and what only an admin may ask.

use super::{Caller, Role, Service};
use crate::base::{Result, fail, listed, quoted};
use crate::store::Dataset;

/// What a request's path is about.
#[derive(Clone, Copy)]
pub enum Subject {
    /// By a reference such as `credit@3`.
    Model,
    /// By its id or its name.
    Dataset,
    Job,
}

impl Caller {
    /// `reference` is a model's name, with or without a version, or a dataset's name.
    #[inline]
    pub fn require_in_scope(&self, reference: &str) -> Result<()> {
        if self.scope.is_everything() || self.scope.covers(reference.split('@').next().unwrap_or_default()) {
            return Ok(());
        }
        let patterns = listed(self.scope.patterns());
        fail!(Forbidden, "this key reaches only the models and datasets whose names match {patterns}")
    }

    /// Whether a new version of this caller's is to go live, given what it asked for. `None` leaves that to the model.
    pub(super) fn promotion(&self, asked: Option<bool>) -> Result<Option<bool>> {
        match asked {
            _ if self.role == Role::Admin => Ok(asked),
            Some(true) => fail!(Forbidden, "only an admin key may promote; leave promote out, and have an admin do it"),
            Some(false) | None => Ok(Some(false)),
        }
    }

    /// A dataset of outcomes holds what was logged about single customers.
    pub(super) fn may_use(&self, dataset: &Dataset) -> bool {
        dataset.outcomes_of.is_none() || self.role == Role::Admin
    }

    /// `what` needs an admin key, on a route that others may use too.
    pub(super) fn require_admin(&self, what: &str) -> Result<()> {
        if self.role < Role::Admin {
            fail!(Forbidden, "{what} needs an admin key");
        }
        Ok(())
    }

    /// A fit key may take back its own fits.
    pub(super) fn require_own_job(&self, id: &str, submitter: Option<&str>) -> Result<()> {
        if submitter == self.actor() {
            return Ok(());
        }
        self.require_admin(&format!("job {} is another key's, so cancelling it", quoted(id)))
    }
}

impl Service {
    /// An id that names nothing passes, and is then not found.
    pub async fn require_in_scope(&self, caller: &Caller, subject: Subject, given: &str) -> Result<()> {
        if caller.scope.is_everything() {
            return Ok(());
        }
        let name = match subject {
            Subject::Model => Some(given.to_owned()),
            Subject::Dataset => self.store.scoping_name_of_dataset(given).await?,
            Subject::Job => self.store.job_owner(given).await?.map(|owner| owner.model),
        };
        name.map_or(Ok(()), |name| caller.require_in_scope(&name))
    }
}
