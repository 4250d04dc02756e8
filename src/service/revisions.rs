//! Makes a version without a fit: from an old one, or from a file.

use std::io::Write;

use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::models::Document;
use super::{Caller, Lane, Payload, Service};
use crate::base::{Code, Error, Result, parsed_size};
use crate::model::{Model, Version};
use crate::registry::{Reference, check_name};
use crate::revision::{
    Dataset, Datasets, ImportOptions, Imported, Inherited, ReviseOptions, is_document, read_points_table, revise,
};
use crate::store::{Action, Added, Adding, Author, Change, Details, LIVE, Promotion, Repeatable};
use crate::table::{Allowance, InputFile, ReadOptions, Table};

/// The answer to an import or a revision.
#[derive(Serialize, ToSchema)]
pub struct NewVersion {
    #[serde(flatten)]
    pub stored: Version,
    /// Why it did not go live.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_back: Option<String>,
}

impl Service {
    pub async fn revise(
        &'static self,
        caller: &'static Caller,
        parent: Reference<'_>,
        options: ReviseOptions,
        repeatable: Option<&Repeatable>,
    ) -> Result<Document<NewVersion>> {
        let wanted = Some(caller.promotion(options.promote)?.unwrap_or(false));
        let promotion = Promotion { wanted, breaking: options.breaking == Some(true) };
        let name = parent.name;
        if let Some(earlier) = self.store.repeated_version(name, repeatable).await? {
            return self.answer_repeat(caller, name, earlier).await;
        }
        let note = options.note.clone();
        let parent = self.version(caller, parent).await?;
        let from = Some(parent.content.version);
        let before = revisable_fields(&parent.content.model)?;
        let draft = self.revised(caller, parent, options).await?;

        let mut details = Details { from, ..Details::default() };
        for ((field, from), (_, to)) in before.into_iter().zip(revisable_fields(&draft.content)?) {
            if from != to {
                details.changes.insert(field.into(), Change { from, to });
            }
        }
        let author = Author { actor: caller.actor(), note: note.as_deref() };
        let how = Adding { action: Action::Revise, promotion, author, details, repeatable };
        self.add_version(caller, name, draft, how).await
    }

    async fn add_version(
        &'static self,
        caller: &'static Caller,
        name: &str,
        Document { content: model, task, memory }: Document<Model>,
        how: Adding<'_>,
    ) -> Result<Document<NewVersion>> {
        let added = self.store.add_version(name, &model, how).await?;
        if added.is_repeat {
            return self.answer_repeat(caller, name, added).await;
        }
        self.follow_change().await;
        let Added { version, promoted, held_back, created_at, .. } = added;
        let aliases = if promoted { vec![LIVE.into()] } else { Vec::new() };
        let stored = Version { name: name.into(), version, aliases, created_at, model };
        Ok(Document { content: NewVersion { stored, held_back }, task, memory })
    }

    /// The answer to a request that an earlier one has already carried out.
    async fn answer_repeat(
        &'static self,
        caller: &'static Caller,
        name: &str,
        earlier: Added,
    ) -> Result<Document<NewVersion>> {
        let Document { content: stored, task, memory } =
            self.version(caller, Reference::version(name, earlier.version)).await?;
        Ok(Document { content: NewVersion { stored, held_back: earlier.held_back }, task, memory })
    }

    /// The model that a revision would store.
    pub async fn draft_revision(
        &'static self,
        caller: &'static Caller,
        parent: Reference<'_>,
        options: ReviseOptions,
    ) -> Result<Document<Model>> {
        self.revised(caller, self.version(caller, parent).await?, options).await
    }

    async fn revised(
        &'static self,
        caller: &'static Caller,
        Document { content: parent, memory, .. }: Document<Version>,
        options: ReviseOptions,
    ) -> Result<Document<Model>> {
        let task = self.admission.task(caller, Lane::Evaluation);
        let place = task.wait_for_place().await?;
        let mut datasets = Datasets::default();
        if let Some(wanted) = &options.calibrate {
            datasets.calibration = Some(self.open_dataset(caller, &wanted.dataset).await?);
        }
        if let Some(wanted) = &options.dataset {
            datasets.given = Some(self.open_dataset(caller, wanted).await?);
        }
        if options.needs_rows_of(&parent.model) {
            datasets.inherited = match self.open_rows_of(caller, &parent.model).await {
                Err(error) if matches!(error.code, Code::NotFound | Code::Forbidden) => None,
                opened => opened?,
            };
        }
        let budget = task.memory.clone();
        let control = task.control.clone();
        let work = move || revise(&parent.model, parent.version, &options, &datasets, &budget, &control);
        let content = task.run_in(place, work).await?;
        Ok(Document { content, task, memory })
    }

    async fn open_dataset(&self, caller: &Caller, wanted: &str) -> Result<Dataset> {
        let dataset = self.dataset(caller, wanted).await?;
        let table = Table::map(&self.store.dataset_file(&dataset.id).await?)?;
        let copies = self.store.copies_of_dataset(&dataset.id).await?;
        Ok(Dataset { id: dataset.id, name: dataset.name, copies, table, are_logged: dataset.outcomes_of.is_some() })
    }

    /// The datasets that a model was measured on.
    async fn open_rows_of(&self, caller: &Caller, model: &Model) -> Result<Option<Inherited>> {
        if let Some(measured_on) = &model.measurements.measured_on {
            return Ok(Some(Inherited {
                rows: self.open_dataset(caller, &measured_on.dataset).await?,
                validation: None,
            }));
        }
        let Some(training) = model.origin.dataset.as_ref().filter(|_| model.origin.fit.is_some()) else {
            return Ok(None);
        };
        let validation = match model.origin.options.get("validation").and_then(|given| given["dataset"].as_str()) {
            Some(id) => Some(self.open_dataset(caller, id).await?),
            None => None,
        };
        Ok(Some(Inherited { rows: self.open_dataset(caller, training).await?, validation }))
    }

    /// Reads a JSON export, bare coefficients or a table of points.
    pub async fn read_import(
        &'static self,
        caller: &'static Caller,
        payload: Payload,
        options: ImportOptions,
        reading: ReadOptions,
    ) -> Result<Document<Imported>> {
        let (body, task, _body_memory) = match payload {
            Payload::Small(bytes) => (bytes, self.admission.task(caller, Lane::Document), None),
            Payload::Large { bytes, task, memory } => (bytes, *task, Some(memory)),
        };
        let allowance = Allowance {
            bytes: self.limits.max_request_bytes,
            memory: task.memory.clone(),
            control: task.control.clone(),
        };
        let read = move || {
            // It is held as a model, as a scorer, and twice as the text that is stored.
            let memory = allowance.memory.reserve(2 * parsed_size(&body))?;
            if is_document(&body) {
                return Ok((Imported::read(&body, &options)?, memory));
            }
            let mut file = tempfile::tempfile()?;
            file.write_all(&body)?;
            Ok((read_points_table(&InputFile::whole(file), &reading, &options, &allowance)?, memory))
        };
        let (content, memory) = task.run(read).await?;
        Ok(Document { content, task, memory })
    }

    /// Measures what was read if the options ask for that, and stores it as a new version.
    pub async fn import(
        &'static self,
        caller: &'static Caller,
        name: &str,
        read: Document<Imported>,
        options: ImportOptions,
        repeatable: Option<&Repeatable>,
    ) -> Result<Document<NewVersion>> {
        check_name(name)?;
        caller.require_in_scope(name)?;
        let promotion =
            Promotion { wanted: caller.promotion(options.promote)?, breaking: options.breaking == Some(true) };
        if let Some(earlier) = self.store.repeated_version(name, repeatable).await? {
            return self.answer_repeat(caller, name, earlier).await;
        }
        let Document { content: mut imported, mut task, memory } = read;
        let snapshot = self.registry.current().await?;
        imported.place_in(name, |version| snapshot.require(Reference::version(name, version)).is_ok(), &options);
        let mut dataset = None;
        if let Some(wanted) = &options.dataset {
            task = self.admission.task(caller, Lane::Evaluation);
            dataset = Some(self.open_dataset(caller, wanted).await?);
        }
        let note = options.note.clone();
        let budget = task.memory.clone();
        let control = task.control.clone();
        let model = task.run(move || imported.finish(&options, dataset.as_ref(), &budget, &control)).await?;
        let author = Author { actor: caller.actor(), note: note.as_deref() };
        let how = Adding { promotion, author, repeatable, ..Adding::new(Action::Import) };
        self.add_version(caller, name, Document { content: model, task, memory }, how).await
    }

    /// For something small that was read in another task.
    pub fn document<T>(&'static self, caller: &'static Caller, content: T) -> Document<T> {
        let task = self.admission.task(caller, Lane::Document);
        let memory = task.memory.empty_reservation();
        Document { content, task, memory }
    }
}

/// What a revision can change, as the model's JSON has it.
fn revisable_fields(model: &Model) -> Result<Vec<(&'static str, Value)>> {
    let mut json = serde_json::to_value(model).map_err(Error::internal)?;
    let mut fields = vec![("intercept", json["intercept"]["estimate"].take())];
    for name in ["cutoff", "grades", "points", "fields"] {
        fields.push((name, json[name].take()));
    }
    let codes = &model.policy.reason_codes;
    fields.push(("reason_codes", if codes.is_empty() { Value::Null } else { json!(codes) }));
    Ok(fields)
}
