//! How a model does on another dataset, and on live traffic.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::AnyVersion;
use crate::base::{Result, fail};
use crate::evaluation::EvaluateOptions;
use crate::http::ServiceState;
use crate::http::extract::{List, Options, Paging, Path, Query};
use crate::model::{BackTest, Drift};
use crate::registry::{Reference, Served};
use crate::service::Caller;
use crate::store::{Days, KEPT_DAYS, Store};

pub const USUAL_DAYS: i64 = 30;

/// Figures about one version.
#[derive(Serialize, ToSchema)]
pub struct About<T> {
    model: String,
    version: i64,
    #[serde(flatten)]
    figures: T,
}

fn about<T>(served: &Served, figures: T) -> Json<About<T>> {
    Json(About { model: served.name.clone(), version: served.version, figures })
}

/// Evaluate on a dataset
///
/// Values that training did not have score as `average`, and are counted. Only an admin key may give `where`, and only its answers are kept.
#[utoipa::path(post, path = "/v1/models/{model}/evaluate", tag = "Monitoring", params(AnyVersion), request_body = EvaluateOptions,
    responses((status = 200, description = "Metrics and back-tests where the dataset has the target, and drift in any case.", body = About<BackTest>)))]
pub async fn evaluate(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(reference): Path<String>,
    Options(options): Options<EvaluateOptions>,
) -> Result<Json<About<BackTest>>> {
    let served = service.find(caller, &reference).await?;
    let evaluation = service.evaluate(caller, served.clone(), options).await?;
    Ok(about(&served, evaluation))
}

/// List a version's evaluations
///
/// Only an admin key sees those that could tell of single customers: any with `where`, and any of few logged outcomes.
#[utoipa::path(get, path = "/v1/models/{model}/evaluations", tag = "Monitoring", params(AnyVersion, Paging),
    responses((status = 200, description = "Newest first.", body = List<About<BackTest>>)))]
pub async fn list_evaluations(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(reference): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<List<About<BackTest>>>> {
    let reference = Reference::parse(&reference)?;
    let version = service.resolve(reference).await?;
    let mut page = paging.page()?;
    let kept = service.back_tests(caller, reference.name, version, &mut page).await?;
    let items = kept.into_iter().map(|figures| About { model: reference.name.into(), version, figures });
    Ok(Json(List::new(items.collect(), &page, |each| each.figures.id.clone())))
}

/// Delete a kept evaluation
#[utoipa::path(delete, path = "/v1/models/{model}/evaluations/{id}", tag = "Monitoring", params(AnyVersion, ("id" = String, Path)),
    responses((status = 204, description = "Deleted.")))]
pub async fn delete_evaluation(
    State(service): ServiceState,
    caller: &'static Caller,
    Path((reference, id)): Path<(String, String)>,
) -> Result<StatusCode> {
    service.store.delete_evaluation(Reference::parse(&reference)?.name, &id, caller.actor()).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Window {
    /// Days in UTC, of which today is the last.
    #[param(minimum = 1, maximum = 400, default = 30)]
    days: Option<i64>,
    /// The first day, in place of `days`. By default the earliest that is kept.
    #[param(format = Date)]
    from: Option<String>,
    /// The last day, in place of `days`. By default today.
    #[param(format = Date)]
    to: Option<String>,
}

impl Window {
    fn days(&self, store: &Store) -> Result<Days> {
        if self.from.is_none() && self.to.is_none() {
            return store.latest_days(self.days.unwrap_or(USUAL_DAYS));
        }
        if self.days.is_some() {
            fail!(MalformedRequest, "give either days, or from and to");
        }
        let mut days = store.latest_days(KEPT_DAYS)?;
        if let Some(date) = &self.from {
            days.first = day_number("from", date)?;
        }
        if let Some(date) = &self.to {
            days.last = day_number("to", date)?;
        }
        if self.from.is_some() && self.to.is_some() && days.first > days.last {
            fail!(MalformedRequest, "from must not be after to");
        }
        Ok(days)
    }
}

fn day_number(parameter: &str, date: &str) -> Result<i64> {
    match Days::number(date) {
        Some(number) => Ok(number),
        None => fail!(MalformedRequest, "{parameter} must be a date such as 2024-03-31"),
    }
}

/// Compare live traffic with training
///
/// The counts are summed over replicas, and are at most 10 seconds behind.
#[utoipa::path(get, path = "/v1/models/{model}/drift", tag = "Monitoring", params(AnyVersion, Window),
    responses((status = 200, description = "The stability of the score and of each feature.", body = About<Drift>)))]
pub async fn drift(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(reference): Path<String>,
    Query(window): Query<Window>,
) -> Result<Json<About<Drift>>> {
    let days = window.days(&service.store)?;
    let served = service.find(caller, &reference).await?;
    Ok(about(&served, service.drift(caller, &served, days).await?))
}
