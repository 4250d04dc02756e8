//! The list of jobs, and the page on which a fit is watched.

use askama::Template;
use serde::{Deserialize, Serialize};

use super::advice::in_page_words;
use super::{Reply, Visit, show};
use crate::base::{Error, Progress, Result};
use crate::model::{CheckStatus, Version};
use crate::registry::Reference;
use crate::report::figures::{api_name, count, time};
use crate::report::table::{Cell, Table, Tone, cells};
use crate::report::{features, performance, tiles, verdict};
use crate::store::{Job, JobState, Page};

const JOBS_ON_A_PAGE: usize = 50;
/// The points of a running fit's loss that its page remembers.
const MOST_STEPS: usize = 60;

pub struct JobList {
    pub table: Table,
    /// The last job shown, if there are older ones.
    pub more: Option<String>,
    pub has_unfinished: bool,
}

impl JobList {
    pub async fn load(visit: &Visit, after: Option<String>, most: usize) -> Result<Self> {
        let mut jobs = visit.service.jobs(visit.caller, &Page { after, limit: most as i64 + 1 }).await?;
        let more = jobs.get(most).map(|_| jobs[most - 1].id.clone());
        jobs.truncate(most);
        let mut table = Table::new(&["Model", "State", "Started (UTC)"], &[]);
        for job in &jobs {
            let model = match job.version {
                Some(version) => format!("{}@{version}", job.model),
                None => job.model.clone(),
            };
            let state = Cell { remark: remark(job), ..Cell::badge(state(job), tone(job)) };
            table.row(cells![Cell::link(model, format!("jobs/{}", job.id)), state, time(&job.created_at)]);
        }
        Ok(Self { table, more, has_unfinished: jobs.iter().any(|job| !job.has_ended()) })
    }
}

fn state(job: &Job) -> String {
    if job.held_back.is_some() { "held back".into() } else { api_name(&job.state) }
}

fn tone(job: &Job) -> Tone {
    match job.state {
        JobState::Queued | JobState::Cancelled => Tone::Plain,
        JobState::Running => Tone::Watch,
        JobState::Succeeded if job.held_back.is_some() => Tone::Bad,
        JobState::Succeeded => job.verdict.as_ref().map_or(Tone::Plain, |found| verdict::tone(found.status)),
        JobState::Failed => Tone::Bad,
    }
}

/// How far a job has come, or why it failed.
fn remark(job: &Job) -> Option<String> {
    match (job.state, &job.error, job.progress) {
        (_, Some(error), _) => Some(in_page_words(&error.detail)),
        (JobState::Queued, ..) => Some("waiting for a worker".into()),
        (JobState::Running, _, None) => Some("preparing the data".into()),
        (JobState::Running, _, Some(step)) => {
            Some(format!("update {}, loss {:.6}", count(step.iteration as f64), step.loss))
        }
        _ => job.verdict.as_ref().filter(|found| found.status != CheckStatus::Pass).map(verdict::headline),
    }
}

#[derive(Template)]
#[template(path = "jobs.html", config = "src/report/askama.toml")]
struct Jobs<'a> {
    visit: &'a Visit,
    jobs: JobList,
    /// This page's own.
    address: String,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct JobsQuery {
    /// The last job of the page before.
    after: Option<String>,
    /// Asks for only as many as the home page shows.
    latest: bool,
}

pub async fn list(visit: &Visit, query: JobsQuery) -> Result<Reply> {
    let address = format!("jobs?{}", serde_html_form::to_string(&query).map_err(Error::internal)?);
    let most = if query.latest { super::home::LATEST } else { JOBS_ON_A_PAGE };
    show(&Jobs { visit, jobs: JobList::load(visit, query.after, most).await?, address })
}

/// The server keeps only the latest update of a running fit, so its page carries the earlier ones in its address.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Seen {
    update: Vec<u64>,
    loss: Vec<f64>,
}

#[derive(Template)]
#[template(path = "job.html", config = "src/report/askama.toml")]
struct JobPage<'a> {
    visit: &'a Visit,
    job: &'a Job,
    steps: Vec<Progress>,
    /// What the job made.
    version: Option<&'a Version>,
}

pub async fn page(visit: &Visit, id: &str, seen: Seen) -> Result<Reply> {
    let job = visit.service.job(visit.caller, id).await?;
    // The version that a job made may have been deleted since.
    if let Some(reference) = job.version.map(|number| Reference::version(&job.model, number))
        && visit.service.resolve(reference).await.is_ok()
    {
        let document = visit.service.version(visit.caller, reference).await?;
        let version = &document.content;
        let steps = performance::loss_steps(&version.model);
        return show(&JobPage { visit, job: &job, steps, version: Some(version) });
    }
    show(&JobPage { visit, job: &job, steps: steps_so_far(&seen, job.progress), version: None })
}

pub async fn cancel(visit: &Visit, id: &str) -> Result<Reply> {
    let job = visit.service.cancel_job(visit.caller, id).await?;
    Ok(visit.redirect(&format!("jobs/{}", job.id)))
}

fn steps_so_far(seen: &Seen, latest: Option<Progress>) -> Vec<Progress> {
    let earlier = seen.update.iter().zip(&seen.loss).take(MOST_STEPS);
    let mut steps: Vec<_> = earlier.map(|(update, loss)| Progress { iteration: *update, loss: *loss }).collect();
    if steps.len() == MOST_STEPS {
        steps = steps.into_iter().step_by(2).collect();
    }
    if let Some(latest) = latest {
        // Each fold of a validation, and a job that is taken over, counts from the start again.
        steps.retain(|step| step.iteration < latest.iteration);
        steps.push(latest);
    }
    steps
}

impl JobPage<'_> {
    fn needs_another_fit(&self) -> bool {
        let went_wrong = self.job.held_back.is_some() || self.job.state == JobState::Failed;
        went_wrong && self.visit.may_fit()
    }

    fn next_address(&self) -> String {
        let steps: Vec<_> =
            self.steps.iter().map(|step| format!("update={}&loss={:e}", step.iteration, step.loss)).collect();
        format!("jobs/{}?{}", self.job.id, steps.join("&"))
    }
}
