//! The decision log: its setting, and what one customer was told.
//!
//! A key is sent in a form's body and never in an address, which browsers and proxies would keep.

use askama::Template;
use serde::Deserialize;

use super::model::Subject;
use super::{Reply, Visit, show_with};
use crate::base::{Code, Error, Result, counted};
use crate::report::decisions::{reasons_table, record_table};
use crate::report::figures::{percent, time};
use crate::store::{Erased, FoundDecisions, LogSetting, Page};

/// The decisions of one key that are shown. The API lists them all.
const MOST_SHOWN: usize = 100;

#[derive(Deserialize)]
pub struct KeyForm {
    key: String,
    /// Set by the button that erases, in place of the one that looks up.
    #[serde(default)]
    erase: bool,
}

#[derive(Deserialize)]
pub struct LogForm {
    /// The field that identifies an application.
    field: String,
    days: u32,
    /// Set by the button that stops the logging.
    #[serde(default)]
    stop: bool,
}

/// What came of the form that was sent.
enum Outcome {
    Nothing,
    Found(FoundDecisions),
    Erased(Erased),
    Failed(Error),
}

#[derive(Template)]
#[template(path = "decisions.html", config = "src/report/askama.toml")]
struct DecisionsPage<'a> {
    visit: &'a Visit,
    subject: &'a Subject,
    /// `None` while the log is off.
    setting: Option<LogSetting>,
    key: &'a str,
    outcome: &'a Outcome,
}

pub async fn page(visit: &Visit, reference: &str) -> Result<Reply> {
    let subject = Subject::find(visit, reference).await?;
    show(visit, &subject, "", Outcome::Nothing).await
}

pub async fn look_up_or_erase(visit: &Visit, reference: &str, form: KeyForm) -> Result<Reply> {
    let subject = Subject::find(visit, reference).await?;
    let outcome = if form.erase {
        visit
            .service
            .erase_decisions(visit.caller, &subject.name, std::slice::from_ref(&form.key))
            .await
            .map(Outcome::Erased)
    } else {
        let page = Page { after: None, limit: MOST_SHOWN as i64 };
        visit.service.decisions(visit.caller, &subject.name, &form.key, &page).await.map(Outcome::Found)
    };
    show(visit, &subject, &form.key, outcome.unwrap_or_else(Outcome::Failed)).await
}

pub async fn change_log(visit: &Visit, reference: &str, form: LogForm) -> Result<Reply> {
    let subject = Subject::find(visit, reference).await?;
    let changed = if form.stop {
        visit.service.delete_log(visit.caller, &subject.name).await
    } else {
        visit.service.set_log(visit.caller, &subject.name, LogSetting { key: form.field, days: form.days }).await
    };
    match changed {
        Ok(_) => Ok(visit.redirect(&format!("models/{}/decisions", subject.title()))),
        Err(error) => show(visit, &subject, "", Outcome::Failed(error)).await,
    }
}

async fn show(visit: &Visit, subject: &Subject, key: &str, outcome: Outcome) -> Result<Reply> {
    let setting = match visit.service.log_setting(&subject.name).await {
        Ok(setting) => Some(setting),
        Err(error) if error.code == Code::NotFound => None,
        Err(error) => return Err(error),
    };
    let page = DecisionsPage { visit, subject, setting, key, outcome: &outcome };
    show_with(&page, page.problem())
}

impl DecisionsPage<'_> {
    fn problem(&self) -> Option<&Error> {
        if let Outcome::Failed(error) = self.outcome { Some(error) } else { None }
    }
}
