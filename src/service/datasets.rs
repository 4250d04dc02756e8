//! Turns a file into a stored dataset, and decides what a caller may see of one.

use super::{Caller, Service, Subject};
use crate::base::{Error, Result, fail, quoted};
use crate::store::{Dataset, DraftDataset, Page, Upload};
use crate::table::{Allowance, InputFile, ReadOptions, ingest_input};

/// Whether the caller may give a new dataset this name, or none.
pub fn check_new_dataset(caller: &Caller, name: Option<&str>) -> Result<()> {
    name.map_or(Ok(()), check_dataset_name)?;
    caller
        .require_in_scope(name.unwrap_or_default())
        .map_err(|error| Error::new(error.code, format!("{error}; give the dataset such a name, as with ?name=")))
}

fn check_dataset_name(name: &str) -> Result<()> {
    let is_well_formed = name.chars().count() <= 64
        && name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
    if !is_well_formed || uuid::Uuid::try_parse(name).is_ok() {
        fail!(
            MalformedRequest,
            "{} is not a name; use up to 64 letters, digits, _, . and -, starting with a letter or digit, and unlike an id",
            quoted(name)
        );
    }
    Ok(())
}

/// A file's name as a dataset's, with `_` for what a name cannot hold. Its ending stays, so that the dataset does not
/// take the place of one that somebody has named.
pub fn dataset_name_for_file(file_name: &str) -> Option<String> {
    let allowed = |c: char| if c.is_alphanumeric() || ".-".contains(c) { c } else { '_' };
    let name: String =
        file_name.trim_start_matches(|c: char| !c.is_alphanumeric()).chars().take(64).map(allowed).collect();
    (name.contains('.') && check_dataset_name(&name).is_ok()).then_some(name)
}

fn as_shown_to(caller: &Caller, mut dataset: Dataset) -> Dataset {
    if !caller.may_use(&dataset) {
        dataset.summary.columns.clear();
        dataset.summary.notes.clear();
        dataset.summary.missing_tokens.clear();
        // Whoever can guess the file that was sent could check the guess against its digest.
        dataset.sha256.clear();
    }
    dataset
}

impl Service {
    /// Newest first.
    pub async fn datasets(&self, caller: &Caller, page: &mut Page) -> Result<Vec<Dataset>> {
        Ok(self
            .store
            .datasets(&caller.scope, page)
            .await?
            .into_iter()
            .map(|dataset| as_shown_to(caller, dataset))
            .collect())
    }

    pub async fn dataset_to_show(&self, caller: &Caller, id_or_name: &str) -> Result<Dataset> {
        Ok(as_shown_to(caller, self.store.dataset(id_or_name).await?))
    }

    /// Every use of a dataset's rows or columns starts here.
    pub async fn dataset(&self, caller: &Caller, id_or_name: &str) -> Result<Dataset> {
        self.require_in_scope(caller, Subject::Dataset, id_or_name).await?;
        let dataset = self.store.dataset(id_or_name).await?;
        if !caller.may_use(&dataset) {
            fail!(Forbidden, "a dataset of outcomes holds customers' logged records, so it needs an admin key");
        }
        Ok(dataset)
    }

    /// Reads a file on this thread.
    pub fn read_dataset(
        &self,
        input: &InputFile,
        options: &ReadOptions,
        allowance: &Allowance,
    ) -> Result<DraftDataset> {
        let file = self.store.draft_file()?;
        let summary = ingest_input(input, file.as_file(), options, allowance)?;
        Ok(DraftDataset { summary, file, outcome_keys: None })
    }

    /// This goes on if the future is dropped, so that a caller who hangs up cannot leave a dataset half stored.
    pub async fn add_dataset(&'static self, upload: Upload, draft: DraftDataset) -> Result<Dataset> {
        let storing = self.management.spawn(self.store.add_dataset(upload, draft));
        storing.await.map_err(Error::internal)?
    }
}
