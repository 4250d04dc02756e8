//! Deleting a dataset, a version or a whole model. Each asks first, on a page of its own.

use askama::Template;
use serde::Deserialize;

use super::model::Subject;
use super::{Reply, Visit, datasets, show_with};
use crate::base::{Error, Result, fail};
use crate::report::figures::{time, whole};
use crate::store::{Dataset, Deletion};

#[derive(Template)]
#[template(path = "delete_dataset.html", config = "src/report/askama.toml")]
struct DatasetQuestion<'a> {
    visit: &'a Visit,
    dataset: &'a Dataset,
    problem: Option<&'a Error>,
}

pub async fn dataset(visit: &Visit, id: &str, is_confirmed: bool) -> Result<Reply> {
    let dataset = visit.service.dataset(visit.caller, id).await?;
    let mut problem = None;
    if is_confirmed {
        // The address's own id is passed on, since a name could have come to mean another dataset.
        match visit.service.store.delete_dataset(id, visit.caller.actor()).await {
            Ok(()) => return Ok(visit.redirect("datasets")),
            Err(error) => problem = Some(error),
        }
    }
    show_with(&DatasetQuestion { visit, dataset: &dataset, problem: problem.as_ref() }, problem.as_ref())
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ModelDeletion {
    /// The model's name, typed out, to delete all of it.
    whole_model: Option<String>,
    /// Set by the button that deletes one version.
    version: Option<i64>,
}

#[derive(Template)]
#[template(path = "delete_model.html", config = "src/report/askama.toml")]
struct ModelQuestion<'a> {
    visit: &'a Visit,
    subject: &'a Subject,
    problem: Option<&'a Error>,
}

pub async fn model(visit: &Visit, reference: &str, answer: Option<ModelDeletion>) -> Result<Reply> {
    let subject = Subject::find(visit, reference).await?;
    let mut problem = None;
    if let Some(answer) = answer {
        match delete(visit, &subject, answer).await {
            Ok(next) => return Ok(visit.redirect(&next)),
            Err(error) => problem = Some(error),
        }
    }
    show_with(&ModelQuestion { visit, subject: &subject, problem: problem.as_ref() }, problem.as_ref())
}

/// Returns the page to go on to.
async fn delete(visit: &Visit, subject: &Subject, answer: ModelDeletion) -> Result<String> {
    let name = &subject.name;
    let whole_model = Deletion { model: name, version: None, abandons_journals: false };
    match (answer.version, answer.whole_model) {
        (Some(version), _) => {
            visit.service.delete_versions(visit.caller, Deletion { version: Some(version), ..whole_model }).await?;
            Ok(if subject.versions.len() > 1 { format!("models/{name}") } else { String::new() })
        }
        (None, Some(typed)) if typed.trim() == name => {
            visit.service.delete_versions(visit.caller, whole_model).await?;
            Ok(String::new())
        }
        (None, _) => fail!(InvalidOptions, "nothing was deleted; type {name} to confirm"),
    }
}
