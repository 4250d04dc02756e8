//! The console's addresses. Each handler only takes a request apart for its page in `pages/`.

use std::time::SystemTime;

use axum::extract::{FromRequest, FromRequestParts, Request, State};
use axum::http::header::{CONTENT_TYPE, SET_COOKIE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::console_upload;
use crate::base::{Code, Error, Result, fail};
use crate::http::ServiceState;
use crate::http::access::is_read;
use crate::http::body::Chunks;
use crate::http::browser::session_cookie;
use crate::http::extract::{Path, Query};
use crate::pages::{
    self, Reply, Visit, backtests, cutoff, datasets, decisions, deletion, drift, fit, history, home, jobs, model,
    notices, releases, trial,
};
use crate::service::{Caller, Role, Service};

pub const UPLOAD: &str = "/upload";

/// The least role for the console's addresses that do not follow the usual rule: a read key to look, and an admin key
/// to send a form.
pub fn special_role(method: &Method, route: &str) -> Option<Role> {
    match route {
        "/" | "/sign-in" | "/sign-out" | "/console.js" => Some(Role::Public),
        "/history" => Some(Role::Admin),
        "/models/{model}/try" => Some(Role::Score),
        "/models/{model}/back-tests" => Some(Role::Read),
        UPLOAD => Some(Role::Fit),
        "/datasets/{id}" | "/jobs/{id}/cancel" | "/models/{model}/cutoff" | "/models/{model}/recalibrate"
            if !is_read(method) =>
        {
            Some(Role::Fit)
        }
        "/models/{model}/log" | "/models/{model}/decisions" | "/models/{model}/delete" | "/datasets/{id}/delete" => {
            Some(Role::Admin)
        }
        _ => None,
    }
}

/// Each address that takes a form also has a page, which a browser asks for when its user goes Back.
pub fn routes() -> Vec<(&'static str, MethodRouter<&'static Service>)> {
    vec![
        ("/", get(home_page)),
        ("/sign-in", get(sign_in_page).post(sign_in)),
        ("/sign-out", post(sign_out)),
        ("/console.js", get(script)),
        (UPLOAD, get(upload_page).post(console_upload::upload)),
        ("/datasets", get(dataset_list)),
        ("/datasets/{id}", get(dataset_page).post(start_fit)),
        ("/datasets/{id}/delete", get(ask_about_dataset).post(delete_dataset)),
        ("/history", get(history_page)),
        ("/jobs", get(job_list)),
        ("/jobs/{id}", get(job_page)),
        ("/jobs/{id}/cancel", get(job_page).post(cancel_job)),
        ("/models/{model}", get(model_page)),
        ("/models/{model}/promote", get(model_page).post(promote)),
        ("/models/{model}/delete", get(ask_about_model).post(delete_model)),
        ("/models/{model}/shadow", get(model_page).post(change_shadow)),
        ("/models/{model}/try", get(trial_page).post(try_customer)),
        ("/models/{model}/cutoff", get(cutoff_page).post(save_cutoff)),
        ("/models/{model}/drift", get(drift_page)),
        ("/models/{model}/back-tests", get(back_tests_page).post(run_back_test)),
        ("/models/{model}/decisions", get(decisions_page).post(find_decisions)),
        ("/models/{model}/log", get(decisions_page).post(change_log)),
        ("/models/{model}/recalibrate", get(back_tests_page).post(recalibrate)),
    ]
}

impl FromRequestParts<&'static Service> for Visit {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, service: &&'static Service) -> Result<Self> {
        let caller = <&Caller>::from_request_parts(parts, service).await?;
        Ok(Self::new(service, caller, parts.uri.path()))
    }
}

/// The fields of a form that a browser has sent.
struct Form<T>(T);

impl<T: DeserializeOwned> FromRequest<&'static Service> for Form<T> {
    type Rejection = Error;

    async fn from_request(request: Request, service: &&'static Service) -> Result<Self> {
        // Anyone may send the form for signing in, so forms are small enough to need no share of the memory.
        const MAX_BYTES: usize = 128 << 10;
        let mut chunks = Chunks::new(request.into_body(), service.limits.client_timeout());
        let mut body = Vec::new();
        while let Some(chunk) = chunks.next().await? {
            if body.len() + chunk.len() > MAX_BYTES {
                fail!(TooLarge, "the form is over the limit of {MAX_BYTES} bytes; shorten what was typed");
            }
            body.extend_from_slice(&chunk);
        }
        match serde_html_form::from_bytes(&body) {
            Ok(form) => Ok(Self(form)),
            Err(_) => fail!(MalformedRequest, "the form cannot be read; open its page again"),
        }
    }
}

/// The queries that have a single parameter.
#[derive(Deserialize)]
struct Choice {
    after: Option<String>,
    days: Option<i64>,
    id: Option<String>,
    next: Option<String>,
}

async fn home_page(visit: Visit, Query(query): Query<home::HomeQuery>) -> Result<Reply> {
    home::page(&visit, query).await
}

async fn sign_in_page(State(service): ServiceState, visit: Visit, Query(choice): Query<Choice>) -> Result<Reply> {
    let next = choice.next.unwrap_or_default();
    if service.keys.are_required() { notices::sign_in(&visit, &next, None) } else { Ok(visit.redirect(&next)) }
}

async fn sign_in(
    State(service): ServiceState,
    visit: Visit,
    headers: HeaderMap,
    Form(form): Form<notices::SignInForm>,
) -> Result<Response> {
    let Some(token) = service.keys.start_session(form.key.trim().as_bytes(), SystemTime::now()) else {
        let error = Error::new(Code::Unauthorized, "the key is not one of this server's; type it without its label");
        let mut response = notices::sign_in(&visit, &form.next, Some(&error))?.into_response();
        // The gate logs it, as it does any refused key.
        response.extensions_mut().insert(error);
        return Ok(response);
    };
    // The address always starts with ./ so whatever `next` holds, it stays on this server.
    Ok(([(SET_COOKIE, session_cookie(Some(&token), &headers))], visit.redirect(&form.next)).into_response())
}

async fn sign_out(visit: Visit, headers: HeaderMap) -> impl IntoResponse {
    ([(SET_COOKIE, session_cookie(None, &headers))], visit.redirect(""))
}

async fn script() -> impl IntoResponse {
    ([(CONTENT_TYPE, "text/javascript; charset=utf-8")], pages::SCRIPT)
}

async fn upload_page(visit: Visit, Query(form): Query<datasets::UploadForm>) -> Result<Reply> {
    datasets::upload_form(&visit, &form, None).await
}

async fn dataset_list(visit: Visit, Query(choice): Query<Choice>) -> Result<Reply> {
    datasets::list(&visit, choice.after).await
}

async fn dataset_page(visit: Visit, Path(id): Path<String>, Query(form): Query<fit::FitForm>) -> Result<Reply> {
    fit::page(&visit, &id, form).await
}

async fn start_fit(visit: Visit, Path(id): Path<String>, Form(form): Form<fit::FitForm>) -> Result<Reply> {
    fit::submit(&visit, &id, form).await
}

async fn ask_about_dataset(visit: Visit, Path(id): Path<String>) -> Result<Reply> {
    deletion::dataset(&visit, &id, false).await
}

async fn delete_dataset(visit: Visit, Path(id): Path<String>) -> Result<Reply> {
    deletion::dataset(&visit, &id, true).await
}

async fn ask_about_model(visit: Visit, Path(model): Path<String>) -> Result<Reply> {
    deletion::model(&visit, &model, None).await
}

async fn delete_model(
    visit: Visit,
    Path(model): Path<String>,
    Form(form): Form<deletion::ModelDeletion>,
) -> Result<Reply> {
    deletion::model(&visit, &model, Some(form)).await
}

async fn job_list(visit: Visit, Query(query): Query<jobs::JobsQuery>) -> Result<Reply> {
    jobs::list(&visit, query).await
}

async fn job_page(visit: Visit, Path(id): Path<String>, Query(seen): Query<jobs::Seen>) -> Result<Reply> {
    jobs::page(&visit, &id, seen).await
}

async fn cancel_job(visit: Visit, Path(id): Path<String>) -> Result<Reply> {
    jobs::cancel(&visit, &id).await
}

async fn model_page(visit: Visit, Path(model): Path<String>) -> Result<Reply> {
    model::page(&visit, &model).await
}

async fn promote(visit: Visit, Path(model): Path<String>, Form(form): Form<releases::PromoteForm>) -> Result<Reply> {
    releases::promote(&visit, &model, form).await
}

async fn change_shadow(
    visit: Visit,
    Path(model): Path<String>,
    Form(form): Form<releases::ShadowForm>,
) -> Result<Reply> {
    releases::change_shadow(&visit, &model, form).await
}

async fn history_page(visit: Visit, Query(choice): Query<Choice>) -> Result<Reply> {
    history::page(&visit, choice.after).await
}

async fn trial_page(visit: Visit, Path(model): Path<String>) -> Result<Reply> {
    trial::page(&visit, &model, None).await
}

async fn try_customer(visit: Visit, Path(model): Path<String>, Form(form): Form<trial::TrialForm>) -> Result<Reply> {
    trial::page(&visit, &model, Some(form)).await
}

async fn cutoff_page(visit: Visit, Path(model): Path<String>, Query(form): Query<cutoff::CutoffForm>) -> Result<Reply> {
    cutoff::page(&visit, &model, form).await
}

async fn save_cutoff(visit: Visit, Path(model): Path<String>, Form(form): Form<cutoff::CutoffForm>) -> Result<Reply> {
    cutoff::save(&visit, &model, form).await
}

async fn drift_page(visit: Visit, Path(model): Path<String>, Query(choice): Query<Choice>) -> Result<Reply> {
    drift::page(&visit, &model, choice.days).await
}

async fn back_tests_page(
    visit: Visit,
    Path(model): Path<String>,
    Query(choice): Query<Choice>,
    Query(form): Query<backtests::BackTestForm>,
) -> Result<Reply> {
    backtests::page(&visit, &model, choice.id, form).await
}

async fn run_back_test(
    visit: Visit,
    Path(model): Path<String>,
    Form(form): Form<backtests::BackTestForm>,
) -> Result<Reply> {
    backtests::run(&visit, &model, form).await
}

async fn recalibrate(
    visit: Visit,
    Path(model): Path<String>,
    Form(form): Form<backtests::RecalibrateForm>,
) -> Result<Reply> {
    backtests::recalibrate(&visit, &model, form).await
}

async fn decisions_page(visit: Visit, Path(model): Path<String>) -> Result<Reply> {
    decisions::page(&visit, &model).await
}

async fn find_decisions(
    visit: Visit,
    Path(model): Path<String>,
    Form(form): Form<decisions::KeyForm>,
) -> Result<Reply> {
    decisions::look_up_or_erase(&visit, &model, form).await
}

async fn change_log(visit: Visit, Path(model): Path<String>, Form(form): Form<decisions::LogForm>) -> Result<Reply> {
    decisions::change_log(&visit, &model, form).await
}
