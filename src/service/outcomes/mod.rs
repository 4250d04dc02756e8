//! Joins a file of outcomes to the logged records, and makes a dataset of them.
//!
//! The file is read for its keys, the log is searched for those, and the file is read again to write the joined rows as
//! CSV. That is then read like any upload.

mod joined;
mod survey;

use joined::JoinedFile;
use survey::Survey;

use super::{Caller, Service};
use crate::base::{Code, Error, Result, counted, fail, listed, quoted};
use crate::registry::check_name;
use crate::store::{DraftDataset, KeyHasher};
use crate::table::{Allowance, InputFile, ReadOptions};

/// What is known of a model's log before its outcomes arrive.
pub struct OutcomesRequest {
    model: String,
    /// The name of the column of keys.
    key: String,
    hasher: KeyHasher,
    options: ReadOptions,
    /// The live version's. The dataset keeps them, so that a refit reads its callers' records in the same way.
    missing_tokens: Vec<String>,
}

impl Service {
    pub async fn prepare_outcomes(
        &'static self,
        caller: &'static Caller,
        model: &str,
        options: ReadOptions,
    ) -> Result<OutcomesRequest> {
        check_name(model)?;
        caller.require_admin("joining outcomes to the logged records")?;
        caller.require_in_scope(model)?;
        let setting = self.store.require_log(model).await?;
        let hasher = self.store.key_hasher().await?;
        let missing_tokens = match self.find(caller, model).await {
            Ok(live) => live.scorer()?.missing_tokens.clone(),
            // The model has no live version.
            Err(error) if error.code == Code::Conflict => Vec::new(),
            Err(error) => return Err(error),
        };
        Ok(OutcomesRequest { model: model.to_owned(), key: setting.key, hasher, options, missing_tokens })
    }

    /// Does all of the work on this thread.
    pub fn read_outcomes(
        &self,
        request: &OutcomesRequest,
        input: &InputFile,
        allowance: &Allowance,
    ) -> Result<DraftDataset> {
        let Survey { keys, columns, memory } = Survey::read(request, input, allowance)?;
        let search = async {
            let pending = self.store.begin_outcomes(&request.model).await?;
            self.store.ship_decisions().await?;
            Ok::<_, Error>((pending, self.store.latest_decisions(&request.model, keys, allowance).await?))
        };
        let (pending, decisions) = self.management.handle().block_on(search)?;
        if decisions.keys_found() == 0 {
            fail!(
                InvalidFile,
                "no {} in the file has a logged decision; keys are text, so 007 and 7 differ",
                quoted(&request.key)
            );
        }
        let joined = JoinedFile::write(request, &decisions, &columns, input, self.store.scratch_file()?, allowance)?;
        let outcome_keys = decisions.write_keys(pending, self.store.scratch_file()?)?;
        let unmatched = decisions.keys_sought() - outcome_keys.count;
        let damaged = decisions.damaged.clone();
        drop(decisions);
        drop(memory);

        let mut draft = self.read_dataset(&InputFile::whole(joined.file), &joined.options, allowance)?;
        draft.summary.notes.extend(joined.notes);
        if unmatched > 0 {
            draft.summary.notes.push(format!("left out {} that matched no logged decision", counted(unmatched, "key")));
        }
        if !damaged.is_empty() {
            let files = listed(damaged);
            draft
                .summary
                .notes
                .push(format!("some decisions may be missing, since the log has damaged files: {files}"));
        }
        draft.outcome_keys = Some(outcome_keys);
        Ok(draft)
    }
}
