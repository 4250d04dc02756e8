//! Putting a version before callers: as a shadow first, and then live.

use askama::Template;
use serde::Deserialize;

use super::model::Subject;
use super::{Reply, Visit, show_with, typed};
use crate::base::{Code, Error, Result};
use crate::report::figures::{maybe_percent, percent, whole};
use crate::report::table::Table;
use crate::report::tiles::Tile;
use crate::service::ShadowReport;
use crate::store::{AliasMove, LIVE};

/// How the service says that only `breaking` stands in a promotion's way.
const BREAKING_REMEDY: &str = ". If they are ready, add \"breaking\": true";

#[derive(Deserialize)]
pub struct PromoteForm {
    version: i64,
    /// The version that the page showed as live. Somebody else may have promoted another since.
    from: Option<i64>,
    /// Set by the button that answers the question.
    #[serde(default)]
    breaking: bool,
    #[serde(default)]
    note: String,
}

#[derive(Template)]
#[template(path = "breaking.html", config = "src/report/askama.toml")]
struct BreakingQuestion<'a> {
    visit: &'a Visit,
    subject: &'a Subject,
    form: &'a PromoteForm,
    reason: &'a str,
}

pub async fn promote(visit: &Visit, reference: &str, form: PromoteForm) -> Result<Reply> {
    let subject = Subject::find(visit, reference).await?;
    let PromoteForm { version, from, breaking, .. } = form;
    let wanted = AliasMove { model: &subject.name, alias: LIVE, version, from, breaking };
    let Err(error) = visit.service.set_alias(visit.caller, wanted, typed(&form.note).as_deref()).await else {
        return Ok(visit.redirect(&format!("models/{}@{version}", subject.name)));
    };
    match error.detail.strip_suffix(BREAKING_REMEDY) {
        Some(reason) => show_with(&BreakingQuestion { visit, subject: &subject, form: &form, reason }, Some(&error)),
        None => Err(error),
    }
}

#[derive(Deserialize)]
pub struct ShadowForm {
    /// `None` ends the shadow.
    version: Option<i64>,
}

pub async fn change_shadow(visit: &Visit, reference: &str, form: ShadowForm) -> Result<Reply> {
    let subject = Subject::find(visit, reference).await?;
    if let Some(version) = form.version {
        visit.service.set_shadow(visit.caller, &subject.name, version, None).await?;
    } else {
        visit.service.delete_shadow(visit.caller, &subject.name).await?;
    }
    Ok(visit.redirect(&format!("models/{}", subject.title())))
}

pub(super) async fn shadow(visit: &Visit, subject: &Subject) -> Result<Option<ShadowReport>> {
    match visit.service.shadow(&subject.name).await {
        Err(Error { code: Code::NotFound, .. }) => Ok(None),
        outcome => outcome.map(Some),
    }
}

pub(super) fn shadow_tiles(shadow: &ShadowReport) -> Vec<Tile> {
    let means = &shadow.mean_probability;
    let mut tiles = vec![
        Tile::new("Records", whole(shadow.records), format!("of which it refused {}", whole(shadow.refused))),
        Tile::new("Mean probability", maybe_percent(means.shadow), format!("live: {}", maybe_percent(means.live))),
    ];
    if let Some(changed) = &shadow.decisions {
        let compared = (shadow.records - shadow.refused).max(1) as f64;
        for (name, count) in
            [("Newly declined", changed.approve_to_decline), ("Newly approved", changed.decline_to_approve)]
        {
            tiles.push(Tile::new(name, whole(count), format!("{} of those scored", percent(count as f64 / compared))));
        }
    }
    tiles
}

pub(super) fn refusals_table(shadow: &ShadowReport) -> Table {
    let mut table = Table::new(&["Refused for the field"], &["Records"]);
    for (field, records) in &shadow.refused_fields {
        table.row([field.clone(), whole(*records)]);
    }
    table
}
