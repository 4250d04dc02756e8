//! The OpenAPI document: what the handlers declare, and what all of them share.

use axum::http::Method;
use serde_json::{Value, json};
use utoipa::OpenApi;
use utoipa::openapi::path::Operation;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;

use super::access::role_needed;
use super::generators::suit_generators;
use super::oip::Failure;
use super::problem::Problem;
use super::routes;
use crate::base::{Error, Result};
use crate::export::{Dialect, NameCase};
use crate::scoring::Explain;
use crate::service::Role;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "logitd",
        description = "Fits logistic regressions to past loans, and scores applicants. `probability` is always p(Y=1|x), that the customer defaults. No route insists on a Content-Type."
    ),
    servers((url = "/")),
    components(schemas(Problem, Failure, routes::predict::Record, routes::RawFile, routes::FileForm, routes::exchange::Format, Dialect, NameCase, Explain)),
    tags(
        (name = "Datasets", description = "Training data and other tables."),
        (name = "Fitting", description = "Fits run as background jobs."),
        (name = "Scoring", description = "Probabilities for records and files."),
        (name = "Registry", description = "Immutable versions, and the aliases that point at them."),
        (name = "Monitoring", description = "How a model does on other data and on live traffic."),
        (name = "Decision log", description = "What each customer was told, and what became of them. It needs an admin key."),
        (name = "Exchange", description = "Models in and out."),
        (name = "Inference protocol", description = "Open Inference Protocol v2 over REST, with the binary tensor extension."),
        (name = "Service", description = "Probes and metrics.")
    )
)]
struct Outline;

/// The document, as YAML.
pub fn document() -> Result<String> {
    yaml_serde::to_string(&described()?).map_err(Error::internal)
}

pub fn described() -> Result<Value> {
    let outline = OpenApiRouter::with_openapi(Outline::openapi());
    let mut api = routes::documented().into_iter().fold(outline, OpenApiRouter::routes).into_openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components.get_or_insert_default().add_security_scheme("key", bearer);
    for (path, item) in &mut api.paths.paths {
        for (method, operation) in [
            (Method::GET, &mut item.get),
            (Method::POST, &mut item.post),
            (Method::PUT, &mut item.put),
            (Method::DELETE, &mut item.delete),
        ] {
            if let Some(operation) = operation {
                describe_role(operation, role_needed(&method, path))?;
                describe_errors(operation, path)?;
            }
        }
    }
    let mut document = json!(api);
    suit_generators(&mut document);
    Ok(document)
}

fn describe_role(operation: &mut Operation, role: Role) -> Result<()> {
    if role <= Role::Public {
        operation.security = Some(Vec::new());
        return Ok(());
    }
    // The empty requirement stands for a server without keys.
    operation.security = Some(vec![parse(json!({"key": []}))?, parse(json!({}))?]);
    let role = format!("{role:?}").to_lowercase();
    let needs = format!("On a server with keys, this needs at least the role `{role}`.");
    operation.description = Some(match &operation.description {
        Some(text) => format!("{text}\n\n{needs}"),
        None => needs,
    });
    Ok(())
}

fn describe_errors(operation: &mut Operation, path: &str) -> Result<()> {
    let content = if path.starts_with("/v2") {
        json!({"application/json": {"schema": {"$ref": "#/components/schemas/Failure"}}})
    } else {
        json!({"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}})
    };
    let statuses = [("4XX", "The request cannot be served as it is."), ("5XX", "The server cannot serve it now.")];
    for (status, description) in statuses {
        let response = parse(json!({"description": description, "content": content}))?;
        operation.responses.responses.insert(status.into(), response);
    }
    Ok(())
}

fn parse<T: serde::de::DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value).map_err(Error::internal)
}
