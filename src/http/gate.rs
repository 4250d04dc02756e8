//! What happens around every request: its key, its id, its log lines, its metrics, and a panic.
//!
//! This is one function, since separate layers would each box a future, which costs more than scoring a record does.

use std::borrow::Cow;
use std::panic::AssertUnwindSafe;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use axum::body::HttpBody;
use axum::extract::Request;
use axum::http::header::CONNECTION;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;

use super::access::{admit, is_read, role_needed, subject};
use super::browser::{Navigation, wants_html};
use super::oip;
use crate::base::{Code, Error, Result, fail, lock};
use crate::pages::Visit;
use crate::service::{Caller, Role, RouteMeter, Service, Subject};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");

pub struct Gate {
    service: &'static Service,
    access_log: bool,
    /// Starts at random, so that replicas' ids differ.
    next_id: AtomicU64,
    refusals: Throttle,
}

/// What the gate knows of one path.
pub struct GatedRoute {
    gate: &'static Gate,
    pub template: String,
    /// Whether people open it, so that a browser gets its errors as pages.
    pub is_page: bool,
    role_to_read: Role,
    role_to_change: Role,
    subject: Option<(Subject, usize)>,
    /// These methods refuse any query, since ignoring `?version=2` would answer for another version.
    without_query: Vec<Method>,
    meter: RouteMeter,
}

/// What is still needed of a request once its handler has taken it.
struct Arrival {
    at: Instant,
    id: HeaderValue,
    traceparent: Option<HeaderValue>,
    method: Method,
    /// Its query can name columns, and is never logged.
    uri: Uri,
    has_body: bool,
    is_v2: bool,
    /// Set where a browser asks for a page.
    navigation: Option<Box<Navigation>>,
}

impl Gate {
    pub fn new(service: &'static Service, access_log: bool) -> &'static Self {
        let next_id = AtomicU64::new(uuid::Uuid::now_v7().as_u64_pair().1);
        Box::leak(Box::new(Self { service, access_log, next_id, refusals: Throttle::default() }))
    }

    pub fn route(&'static self, template: &str, without_query: Vec<Method>) -> &'static GatedRoute {
        Box::leak(Box::new(self.describe(template, without_query)))
    }

    /// For the paths that a server of a folder lacks. It has no pages, and no key would get more than the 404.
    pub fn unserved_route(&'static self) -> &'static GatedRoute {
        let route = self.describe("other", Vec::new());
        Box::leak(Box::new(GatedRoute {
            is_page: false,
            role_to_read: Role::Public,
            role_to_change: Role::Public,
            ..route
        }))
    }

    fn describe(&'static self, template: &str, without_query: Vec<Method>) -> GatedRoute {
        GatedRoute {
            gate: self,
            template: template.into(),
            is_page: is_page(template),
            role_to_read: role_needed(&Method::GET, template),
            role_to_change: role_needed(&Method::POST, template),
            subject: subject(template),
            without_query,
            meter: self.service.metrics.route(template),
        }
    }

    #[inline]
    fn note_arrival(&self, request: &Request) -> Arrival {
        let path = request.uri().path();
        let own_id = own_request_id(request.headers());
        Arrival {
            at: Instant::now(),
            id: own_id.cloned().unwrap_or_else(|| self.next_id.fetch_add(1, Relaxed).into()),
            traceparent: request.headers().get(TRACEPARENT).cloned(),
            method: request.method().clone(),
            uri: request.uri().clone(),
            has_body: !request.body().is_end_stream(),
            is_v2: path == "/v2" || path.starts_with("/v2/"),
            navigation: None,
        }
    }
}

impl GatedRoute {
    #[inline]
    pub fn role_for(&self, method: &Method) -> Role {
        if is_read(method) { self.role_to_read } else { self.role_to_change }
    }

    /// Answers a request, by `handler` if the caller may use this route.
    #[inline]
    pub async fn pass<Answer: Future<Output = Result<Response>>>(
        &self,
        mut request: Request,
        handler: impl FnOnce(Request, &'static Caller) -> Answer,
    ) -> Response {
        let mut arrival = self.gate.note_arrival(&request);
        if self.is_page && !arrival.is_v2 && wants_html(request.headers()) {
            arrival.navigation = Some(self.navigation(&request));
        }
        let outcome = match self.admit(&request) {
            Ok(caller) => {
                // Scoring logs nothing of its own, and the other routes' lines carry the id.
                if self.role_for(&arrival.method) > Role::Score {
                    request.headers_mut().insert(REQUEST_ID, arrival.id.clone());
                }
                let answer = AssertUnwindSafe(handler(request, caller)).catch_unwind().await;
                answer.unwrap_or_else(|_panic| Err(Error::bug()))
            }
            Err(refusal) => Err(refusal),
        };
        let mut response = outcome.into_response();
        self.finish(arrival, &mut response);
        response
    }

    #[cold]
    fn navigation(&self, request: &Request) -> Box<Navigation> {
        let service = self.gate.service;
        let caller = admit(&service.keys, Role::Public, &Method::GET, request.headers());
        let visit = Visit::new(service, caller.unwrap_or(service.keys.anonymous()), request.uri().path());
        // A form cannot be sent again after signing in, so its sender starts from the home page.
        let address = request.uri().path_and_query().filter(|_| is_read(request.method()));
        let next = address.map_or("", |address| address.as_str().trim_start_matches('/')).to_owned();
        Box::new(Navigation { visit, next })
    }

    #[inline]
    fn admit(&self, request: &Request) -> Result<&'static Caller> {
        let caller =
            admit(&self.gate.service.keys, self.role_for(request.method()), request.method(), request.headers())?;
        if !caller.scope.is_everything()
            && let Some((Subject::Model, reference)) = self.subject_in(request.uri().path())
        {
            caller.require_in_scope(&reference)?;
        }
        let has_query = request.uri().query().is_some_and(|query| !query.is_empty());
        if has_query && self.without_query.contains(request.method()) {
            fail!(MalformedRequest, "this route takes no query; /docs shows what it does take");
        }
        Ok(caller)
    }

    #[inline]
    fn finish(&self, arrival: Arrival, response: &mut Response) {
        // While it drains, callers' pools empty as they are answered, so none sends on a connection as it closes.
        let mut must_close = self.gate.service.is_draining();
        if let Some(error) = response.extensions_mut().remove::<Error>() {
            self.log_error(&arrival, &error);
            self.count_denial(&arrival, &error, response.status());
            // Any other refusal may have left the body unread, which ends the connection.
            must_close |= arrival.has_body && response.status() != StatusCode::UNPROCESSABLE_ENTITY;
            if arrival.is_v2 {
                oip::restate(response, &error);
            }
            if let Some(navigation) = &arrival.navigation {
                navigation.restate(response, &error);
            }
        }
        let status = response.status().as_u16();
        let took = arrival.at.elapsed();
        self.meter.observe(status, took);
        if self.gate.access_log {
            let path = path_to_log(arrival.uri.path(), &self.template);
            let method = arrival.method.as_str();
            let seconds = took.as_secs_f64();
            tracing::info!(id = arrival.id(), trace_id = arrival.trace_id(), method, path, status, seconds, "request");
        }
        response.headers_mut().insert(REQUEST_ID, arrival.id);
        if must_close {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
    }

    /// A model whose callers are all turned away has no refused records, and so would look idle.
    fn count_denial(&self, arrival: &Arrival, error: &Error, status: StatusCode) {
        let asks_for_scores = arrival.method == Method::POST && self.role_to_change == Role::Score;
        if asks_for_scores
            && matches!(error.code, Code::Unauthorized | Code::Forbidden | Code::NotFound | Code::Conflict)
            && let Some((Subject::Model, reference)) = self.subject_in(arrival.uri.path())
        {
            self.gate.service.count_denial(&reference, status.as_u16());
        }
    }

    #[inline]
    fn subject_in<'a>(&self, path: &'a str) -> Option<(Subject, Cow<'a, str>)> {
        let (subject, position) = self.subject?;
        Some((subject, percent_encoding::percent_decode_str(path.split('/').nth(position)?).decode_utf8_lossy()))
    }

    /// For a path that names a dataset or a job. [`Self::pass`] has seen to a model, which takes no query.
    pub async fn require_in_scope(&self, caller: &Caller, path: &str) -> Result<()> {
        match self.subject_in(path) {
            Some((subject, given)) => self.gate.service.require_in_scope(caller, subject, &given).await,
            None => Ok(()),
        }
    }

    /// Most errors are not logged, since their text can quote customers' values.
    fn log_error(&self, arrival: &Arrival, error: &Error) {
        let id = arrival.id();
        let trace_id = arrival.trace_id();
        let route = &self.template;
        match error.code {
            Code::Internal | Code::Unavailable if self.role_for(&arrival.method) != Role::Probe => {
                tracing::error!(id, trace_id, route, %error, "request failed");
            }
            Code::Unauthorized | Code::Forbidden if self.gate.service.keys.are_required() => {
                if let Some(not_logged) = self.gate.refusals.allow() {
                    tracing::warn!(id, trace_id, route, %error, not_logged, "a key was refused");
                }
            }
            _ => {}
        }
    }
}

impl Arrival {
    fn id(&self) -> Option<&str> {
        self.id.to_str().ok()
    }

    fn trace_id(&self) -> Option<&str> {
        trace_id(self.traceparent.as_ref()?)
    }
}

/// Puts a request's ids on the lines that its handler logs.
pub fn request_span(headers: &HeaderMap) -> tracing::Span {
    let id = headers.get(REQUEST_ID).and_then(|id| id.to_str().ok());
    tracing::info_span!("request", id, trace_id = headers.get(TRACEPARENT).and_then(trace_id))
}

/// A decision's key names a customer, so it is left out. So is an unknown path, which may be a misspelt way to ask for one.
fn path_to_log(path: &str, template: &str) -> String {
    if !template.starts_with('/') {
        return template.to_owned();
    }
    match path.rsplit_once('/') {
        Some((start, _)) if template.ends_with("/{key}") => format!("{start}/{{key}}"),
        _ => path.to_owned(),
    }
}

/// Any path outside the API is a page, an unknown one included.
fn is_page(template: &str) -> bool {
    let is_for_programs =
        ["/v1/", "/v2", "/healthz", "/readyz", "/metrics"].iter().any(|start| template.starts_with(start));
    !is_for_programs || template == "/v1/models/{model}/report"
}

/// The id that the caller, or its proxy, has given the request.
#[inline]
pub fn own_request_id(headers: &HeaderMap) -> Option<&HeaderValue> {
    headers.get(REQUEST_ID).filter(|id| is_sane_id(id.as_bytes()))
}

fn is_sane_id(id: &[u8]) -> bool {
    (1..=128).contains(&id.len()) && id.iter().all(u8::is_ascii_graphic)
}

/// The second field of a W3C `traceparent`: 32 lower-case hexadecimal digits, not all 0.
fn trace_id(traceparent: &HeaderValue) -> Option<&str> {
    let id = traceparent.to_str().ok()?.split('-').nth(1)?;
    let is_hex = id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    (id.len() == 32 && is_hex && id.bytes().any(|byte| byte != b'0')).then_some(id)
}

/// Lets a few log lines a second through, so that whoever guesses keys cannot fill the disk.
#[derive(Default)]
struct Throttle(Mutex<ThrottleState>);

#[derive(Default)]
struct ThrottleState {
    last_line: Option<Instant>,
    skipped: u64,
}

impl Throttle {
    /// If a line may be written now, returns how many were skipped since the last.
    fn allow(&self) -> Option<u64> {
        const INTERVAL: Duration = Duration::from_millis(500);
        let mut state = lock(&self.0);
        if state.last_line.is_some_and(|at| at.elapsed() < INTERVAL) {
            state.skipped += 1;
            return None;
        }
        state.last_line = Some(Instant::now());
        Some(std::mem::take(&mut state.skipped))
    }
}
