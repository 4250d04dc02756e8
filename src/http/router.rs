//! Builds the router, with every route behind the gate.

use std::convert::Infallible;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::Method;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, Route, any};
use futures_util::FutureExt;
use tokio::task::JoinSet;
use tower::layer::layer_fn;
use tower::{ServiceExt, service_fn};
use tracing::Instrument;
use utoipa::openapi::RefOr;
use utoipa::openapi::path::{Operation, ParameterIn, PathItem};

use super::gate::{Gate, GatedRoute, request_span};
use super::routes;
use crate::base::{Code, Error, Result};
use crate::service::{Caller, Role, Service};

const PREDICT: &str = "/v1/models/{model}/predict";
const DATASETS: &str = "/v1/datasets";

type Handlers = MethodRouter<&'static Service>;

pub fn build(service: &'static Service, access_log: bool) -> Router {
    let gate = Gate::new(service, access_log);
    let only_scores = service.store.if_present().is_none();
    let mut router = Router::new();
    let api = if only_scores { routes::without_database() } else { routes::documented() };
    for (_, documented, handlers) in api {
        for (template, item) in documented.paths {
            // Probes and other people's protocol clients may add to the query what they like.
            let without_query = if template.starts_with("/v1/") { methods_without_query(&item) } else { Vec::new() };
            let route = gate.route(&template, without_query);
            let handlers =
                if template == PREDICT { predict(service, route) } else { gated(service, route, handlers.clone()) };
            router = router.route(&template, handlers);
        }
    }
    if only_scores {
        let unknown = any(only_scoring).layer(gate_layer(service, gate.unserved_route()));
        return router.fallback_service(unknown).with_state(service);
    }
    for (template, handlers) in routes::undocumented() {
        router = router.route(template, gated(service, gate.route(template, Vec::new()), handlers));
    }
    let unknown = any(no_such_route).layer(gate_layer(service, gate.route("other", Vec::new())));
    router.fallback_service(unknown).with_state(service)
}

fn gated(service: &'static Service, route: &'static GatedRoute, handlers: Handlers) -> Handlers {
    handlers.fallback(wrong_method).layer(gate_layer(service, route))
}

/// As [`gated`], but the gate calls the handler itself. A layer and a handler's extractors would cost several
/// allocations, which is more than scoring a record does.
fn predict(service: &'static Service, route: &'static GatedRoute) -> Handlers {
    let handler = move |request, caller| routes::predict::predict(State(service), caller, request);
    gated(service, route, MethodRouter::new())
        .post_service(service_fn(move |request| route.pass(request, handler).map(Ok)))
}

/// The bounds that axum needs of a layer's service.
trait GatedService:
    tower::Service<Request, Response = Response, Error = Infallible, Future: Send> + Clone + Send + Sync + 'static
{
}

impl<S> GatedService for S where
    S: tower::Service<Request, Response = Response, Error = Infallible, Future: Send> + Clone + Send + Sync + 'static
{
}

fn gate_layer(
    service: &'static Service,
    route: &'static GatedRoute,
) -> impl tower::Layer<Route, Service: GatedService> + Clone + Send + Sync + 'static {
    layer_fn(move |inner: Route| {
        service_fn(move |request| {
            let inner = inner.clone();
            route.pass(request, move |request, caller| dispatch(service, route, inner, request, caller)).map(Ok)
        })
    })
}

/// Runs a handler on the threads that suit it.
async fn dispatch(
    service: &'static Service,
    route: &'static GatedRoute,
    handler: Route,
    mut request: Request,
    caller: &'static Caller,
) -> Result<Response> {
    request.extensions_mut().insert(caller);
    if route.role_for(request.method()) <= Role::Score && !route.is_page {
        return Ok(handler.oneshot(request).await.into_response());
    }
    // An upload spends its time on the network, and moves its own work to other threads.
    let is_upload =
        [DATASETS, routes::console::UPLOAD].contains(&route.template.as_str()) && request.method() == Method::POST;
    let span = request_span(request.headers());
    let answer = async move {
        let uri = request.uri().clone();
        route.require_in_scope(caller, uri.path()).await?;
        Ok(handler.oneshot(request).await.into_response())
    };
    let answer = answer.instrument(span);
    if is_upload {
        return answer.await;
    }
    // Dropping the set stops its task, if the caller hangs up.
    let mut tasks = JoinSet::new();
    tasks.spawn_on(answer, service.management.handle());
    match tasks.join_next().await {
        Some(Ok(answer)) => answer,
        _ => Err(Error::bug()),
    }
}

async fn no_such_route() -> Error {
    Error::new(Code::NotFound, "there is no such route; /docs lists them")
}

async fn only_scoring() -> Error {
    let detail = "this server only scores JSON records, from a folder of exports; it has POST /v1/models/NAME/predict, \
        GET /v1/models/NAME/schema, GET /v1/models and /v2";
    Error::new(Code::NotFound, detail)
}

async fn wrong_method(method: Method) -> Error {
    let detail = format!("this route does not take {method}; the Allow header lists what it does take");
    Error::new(Code::MethodNotAllowed, detail)
}

fn methods_without_query(item: &PathItem) -> Vec<Method> {
    let operations = [
        (Method::GET, &item.get),
        (Method::POST, &item.post),
        (Method::PUT, &item.put),
        (Method::DELETE, &item.delete),
    ];
    let mut methods = Vec::new();
    for (method, operation) in operations {
        if operation.as_ref().is_some_and(|operation| !takes_query(operation)) {
            methods.push(method);
        }
    }
    methods
}

fn takes_query(operation: &Operation) -> bool {
    let mut parameters = operation.parameters.iter().flatten();
    parameters.any(|each| !matches!(each, RefOr::T(parameter) if parameter.parameter_in != ParameterIn::Query))
}
