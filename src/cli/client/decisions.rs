//! `logitd log` and `logitd decisions`.

use reqwest::Method;
use serde_json::json;

use super::api::{Api, typed};
use super::terminal::{Text, print_json};
use crate::base::{Result, counted, fail};
use crate::report::decisions::{reasons_table, record_table};
use crate::report::figures::{percent, time};
use crate::store::{Erased, LogSetting, LoggedDecision};

#[derive(clap::Args)]
pub struct Log {
    /// The model's name.
    name: String,
    /// Starts logging by this field, which every record must then carry.
    #[arg(long, requires = "days")]
    field: Option<String>,
    /// How long each decision is kept.
    #[arg(long, requires = "field")]
    days: Option<u32>,
    /// Stops logging, and erases nothing.
    #[arg(long, conflicts_with = "field")]
    stop: bool,
    #[command(flatten)]
    api: Api,
}

impl Log {
    pub async fn run(self) -> Result<()> {
        let api = &self.api;
        let path = ["v1", "models", &self.name, "log"];
        let request = match &self.field {
            Some(field) => api.request(Method::PUT, &path)?.json(&json!({"key": field, "days": self.days})),
            None if self.stop => api.request(Method::DELETE, &path)?,
            None => api.request(Method::GET, &path)?,
        };
        let answer = api.answer(request).await?;
        if api.json {
            return print_json(&answer);
        }
        let LogSetting { key, days } = typed(&answer)?;
        let mut text = Text::default();
        if self.stop {
            text.line(format!("{} no longer logs its decisions. Those so far stay until they expire.", self.name));
        } else {
            let days = counted(days.into(), "day");
            text.line(format!("{} logs each decision by its {key}, and keeps it for {days}.", self.name));
        }
        text.print()
    }
}

#[derive(clap::Args)]
pub struct Decisions {
    /// The model's name.
    name: String,
    /// The value of the log's field, such as an application's number. An erasure takes several.
    #[arg(value_name = "ID", required = true)]
    applications: Vec<String>,
    /// Erases its decisions, from the storage too.
    #[arg(long)]
    erase: bool,
    #[command(flatten)]
    api: Api,
}

impl Decisions {
    pub async fn run(self) -> Result<()> {
        match self.applications.as_slice() {
            _ if self.erase => self.erase().await,
            [application] => self.list(application).await,
            _ => fail!(InvalidOptions, "give one ID to look up; only --erase takes several"),
        }
    }

    async fn list(&self, application: &str) -> Result<()> {
        let items = self.api.get_all(&["v1", "models", &self.name, "decisions", application]).await?.into();
        if self.api.json {
            return print_json(&items);
        }
        let decisions: Vec<LoggedDecision> = typed(&items)?;
        let mut text = Text::default();
        if decisions.is_empty() {
            text.line(format!("No decision is kept for {application}."));
        }
        for decision in &decisions {
            let asker = decision.caller.as_ref().map(|label| format!(", for {label}")).unwrap_or_default();
            text.paragraph(format!("{} UTC, by {}@{}{asker}", time(&decision.at), self.name, decision.version));
            text.line(what_was_said(decision));
            text.table(&record_table(decision));
            if !decision.reasons.is_empty() {
                text.table(&reasons_table(decision));
            }
        }
        text.print()
    }

    async fn erase(&self) -> Result<()> {
        let request = self.api.request(Method::POST, &["v1", "models", &self.name, "erasures"])?;
        let answer = self.api.answer(request.json(&json!({"keys": self.applications}))).await?;
        if self.api.json {
            return print_json(&answer);
        }
        let Erased { decisions, datasets, damaged } = typed(&answer)?;
        let mut text = Text::default();
        text.line(format!("Erased {}.", counted(decisions, "decision")));
        for file in damaged {
            text.line(format!(
                "The log's file {file} is damaged, and may hold more. Remove it, or restore it and erase again."
            ));
        }
        for id in datasets {
            text.line(format!(
                "A dataset of outcomes still holds this key. To remove it: logitd datasets {id} --delete"
            ));
        }
        text.print()
    }
}

fn what_was_said(decision: &LoggedDecision) -> String {
    let mut parts = vec![format!("Probability {}", percent(decision.probability))];
    parts.extend(decision.score.map(|score| format!("score {score:.0}")));
    parts.extend(decision.grade.as_ref().map(|grade| format!("grade {grade}")));
    parts.extend(decision.decision.clone());
    parts.join(", ")
}
