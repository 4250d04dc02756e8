//! The home page: models, jobs and datasets.

use askama::Template;
use serde::Deserialize;

use super::advice::in_page_words;
use super::jobs::JobList;
use super::{Reply, Visit, datasets, notices, show};
use crate::base::Result;
use crate::model::{Drift, Verdict};
use crate::registry::{Reference, check_name};
use crate::report::figures::{api_words, whole};
use crate::report::performance::fairest_sample;
use crate::report::{drift, facts, verdict};
use crate::service::{ModelSummary, Role, USUAL_DRIFT_DAYS};
use crate::store::Page;

/// Each model costs a few queries, so a page has only this many.
const MODELS_ON_A_PAGE: usize = 24;
/// The jobs, and the datasets, that are shown.
pub const LATEST: usize = 8;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct HomeQuery {
    /// The last model of the page before.
    after: Option<String>,
    /// A model to try. A score key cannot list them, so its holder types the name.
    model: Option<String>,
}

#[derive(Template)]
#[template(path = "home.html", config = "src/report/askama.toml")]
struct Home<'a> {
    visit: &'a Visit,
    models: Vec<Card>,
    /// The last model shown, if there are more.
    more_models: Option<String>,
    jobs: JobList,
    datasets: datasets::DatasetList,
}

#[derive(Template)]
#[template(path = "home_of_score_key.html", config = "src/report/askama.toml")]
struct HomeOfScoreKey<'a> {
    visit: &'a Visit,
}

pub async fn page(visit: &Visit, query: HomeQuery) -> Result<Reply> {
    if visit.caller.role < Role::Score {
        return notices::sign_in(visit, "", None);
    }
    if let Some(name) = &query.model {
        check_name(name.trim())?;
        return Ok(visit.redirect(&format!("models/{}/try", name.trim())));
    }
    if !visit.may_read() {
        return show(&HomeOfScoreKey { visit });
    }

    let mut summaries =
        visit.service.models(visit.caller, &Page { after: query.after, limit: MODELS_ON_A_PAGE as i64 + 1 }).await?;
    let more_models = summaries.get(MODELS_ON_A_PAGE).map(|_| summaries[MODELS_ON_A_PAGE - 1].name.clone());
    summaries.truncate(MODELS_ON_A_PAGE);
    let mut models = Vec::new();
    for summary in summaries {
        let mut card = Card { name: summary.name.clone(), live: summary.live, ..Card::default() };
        // A model that cannot be read says so on its card, and does not hide the others.
        if let Err(error) = card.fill_in(visit, &summary).await {
            card.about = in_page_words(&error.detail);
        }
        models.push(card);
    }
    show(&Home {
        visit,
        models,
        more_models,
        jobs: JobList::load(visit, None, LATEST).await?,
        datasets: datasets::DatasetList::load(visit, None, LATEST).await?,
    })
}

/// What the home page says of one model.
#[derive(Default)]
struct Card {
    name: String,
    live: Option<i64>,
    /// The live version's kind and AUC.
    about: String,
    verdict: Option<Verdict>,
    drift: Option<Drift>,
    waiting: Option<Waiting>,
}

/// The newest version, where it is not the live one.
struct Waiting {
    version: i64,
    held_back: Option<String>,
}

impl Card {
    async fn fill_in(&mut self, visit: &Visit, summary: &ModelSummary) -> Result<()> {
        let Visit { service, caller, .. } = *visit;
        if let Some(live) = summary.live {
            let document = service.version(caller, Reference::version(&summary.name, live)).await?;
            let model = &document.content.model;
            self.about = facts::kind(model).into();
            if let Some(sample) = fairest_sample(model) {
                self.about += &format!(", {} AUC {:.3}", sample.name.to_lowercase(), sample.metrics.auc);
            }
            self.verdict = Some(model.measurements.verdict.clone());
            self.drift = service.recent_drift(caller, &summary.name, USUAL_DRIFT_DAYS).await?;
        }
        if summary.live != Some(summary.newest) {
            let newest = service.version(caller, Reference::version(&summary.name, summary.newest)).await?;
            let held_back = verdict::held_back(&newest.content.model);
            self.waiting = Some(Waiting { version: summary.newest, held_back });
        }
        Ok(())
    }
}
