//! Start, watch and cancel fits.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use utoipa::IntoParams;

use super::Name;
use crate::base::{Result, fail};
use crate::http::extract::{List, Options, Paging, Path, Query, idempotency_key};
use crate::http::{ServiceState, problem};
use crate::service::Caller;
use crate::store::{Job, JobState};
use crate::train::FitOptions;

const LONGEST_WAIT: Duration = Duration::from_secs(86_400);

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Waiting {
    /// Answer as soon as the job ends, or after this many seconds.
    #[param(minimum = 0, example = 60)]
    wait: Option<f64>,
}

impl Waiting {
    fn timeout(&self) -> Result<Duration> {
        match self.wait.unwrap_or(0.0) {
            seconds @ 0.0.. => Ok(Duration::from_secs_f64(seconds.abs().min(LONGEST_WAIT.as_secs_f64()))),
            _ => fail!(MalformedRequest, "wait must be a number of seconds, 0 or more"),
        }
    }
}

/// Start a fit
///
/// What the dataset's summary shows to be wrong is a 422 at once. If the job fails while this waits, the answer is its error.
#[utoipa::path(post, path = "/v1/models/{model}/fit", tag = "Fitting", request_body = FitOptions,
    params(Name, Waiting, ("Idempotency-Key" = Option<String>, Header, description = "A key that this model has had before returns its first job, or a 422 if the options differ.")),
    responses((status = 202, description = "The job, which may already have succeeded.", body = Job, headers(("Location" = String, description = "The job's path.")))))]
pub async fn fit(
    State(service): ServiceState,
    Path(name): Path<String>,
    Query(waiting): Query<Waiting>,
    caller: &'static Caller,
    headers: HeaderMap,
    Options(options): Options<FitOptions>,
) -> Result<Response> {
    let timeout = waiting.timeout()?;
    let key = idempotency_key(&headers)?;
    let job = service.submit_fit(caller, &name, options, key, timeout).await?;
    if !timeout.is_zero()
        && let Some(error) = job.error
    {
        return Ok(problem::respond(error, Some(job.id)));
    }
    Ok((StatusCode::ACCEPTED, [(LOCATION, format!("/v1/jobs/{}", job.id))], Json(job)).into_response())
}

/// List jobs
#[utoipa::path(get, path = "/v1/jobs", tag = "Fitting", params(Paging), responses((status = 200, description = "Newest first.", body = List<Job>)))]
pub async fn list_jobs(
    State(service): ServiceState,
    caller: &'static Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<List<Job>>> {
    let page = paging.page()?;
    let jobs = service.jobs(caller, &page).await?;
    Ok(Json(List::new(jobs, &page, |job| job.id.clone())))
}

/// Show a job
#[utoipa::path(get, path = "/v1/jobs/{id}", tag = "Fitting", params(("id" = String, Path), Waiting), responses((status = 200, description = "The job.", body = Job)))]
pub async fn show_job(
    State(service): ServiceState,
    Path(id): Path<String>,
    Query(waiting): Query<Waiting>,
) -> Result<Json<Job>> {
    let timeout = waiting.timeout()?;
    let job = service.jobs.get(&id).await?;
    Ok(Json(service.jobs.wait_for_end(job, timeout).await))
}

/// Cancel a job
///
/// A job that has already succeeded or failed is a 409. A fit key may cancel only the jobs of its own label.
#[utoipa::path(post, path = "/v1/jobs/{id}/cancel", tag = "Fitting", params(("id" = String, Path)),
    responses((status = 200, description = "The cancelled job, which will store no version.", body = Job)))]
pub async fn cancel(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(id): Path<String>,
) -> Result<Json<Job>> {
    match service.cancel_job(caller, &id).await? {
        job if job.state == JobState::Cancelled => Ok(Json(job)),
        Job { model, version: Some(version), .. } => {
            fail!(Conflict, "the job has already made {model}@{version}; delete that if it is not wanted")
        }
        _ => fail!(Conflict, "the job has already failed"),
    }
}

/// Follow a job
///
/// Server-sent events, each a job. The stream ends with the job, or early if the replica stops.
#[utoipa::path(get, path = "/v1/jobs/{id}/events", tag = "Fitting", params(("id" = String, Path)),
    responses((status = 200, description = "An event now, and one for each change.", content_type = "text/event-stream"),
        (status = 204, description = "`Last-Event-ID` is that of the last event, so an EventSource stops reconnecting.")))]
pub async fn events(State(service): ServiceState, Path(id): Path<String>, headers: HeaderMap) -> Result<Response> {
    const LAST: &str = "end";
    let first = service.jobs.get(&id).await?;
    if first.has_ended() && headers.get("last-event-id").is_some_and(|seen| seen == LAST) {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let changes = stream::unfold(first.clone(), move |shown| async move {
        if shown.has_ended() || service.stopping.is_cancelled() {
            return None;
        }
        let job = service.jobs.wait_for_change(shown, LONGEST_WAIT).await;
        Some((job.clone(), job))
    });
    let events = stream::iter([first]).chain(changes).map(|job| {
        let event = if job.has_ended() { Event::default().id(LAST) } else { Event::default() };
        event.json_data(&job)
    });
    // The header tells nginx not to hold events back.
    Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())).into_response())
}
