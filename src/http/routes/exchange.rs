//! Export and import models.

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE, LOCATION, X_CONTENT_TYPE_OPTIONS};
use axum::response::IntoResponse;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::{AnyVersion, Name, WrittenJson};
use crate::base::{Error, Result, fail};
use crate::export::{self, Dialect, NameCase, SqlOptions};
use crate::http::ServiceState;
use crate::http::body::{self, Encoding};
use crate::http::extract::{Path, Query};
use crate::model::{Model, Version};
use crate::registry::Reference;
use crate::scoring::Explain;
use crate::service::{Caller, Lane};

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Json,
    Sql,
    Pmml,
}

impl Format {
    fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Sql => "application/sql; charset=utf-8",
            Self::Pmml => "application/xml; charset=utf-8",
        }
    }

    fn extension(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Sql => "sql",
            Self::Pmml => "pmml",
        }
    }
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Exporting {
    #[param(required = false)]
    format: Format,
    /// The engine that is to run the SQL. The query then also gives the score, grade and decision.
    dialect: Option<Dialect>,
    /// The table that the SQL reads, such as `risk.loans`. By default `records`.
    table: Option<String>,
    /// With `true` or `reasons`, SQL with a dialect also gives `reason_1` to `reason_4`.
    #[param(required = false)]
    explain: Explain,
    /// Goes before the names of the SQL's outputs.
    prefix: Option<String>,
    /// The letter case of the table's names. Snowflake needs `exact` for a table that pandas wrote.
    names: Option<NameCase>,
}

impl Exporting {
    fn into_sql_options(self) -> Result<SqlOptions> {
        let Self { format, dialect, table, explain, prefix, names } = self;
        let explain = explain.gives_reasons();
        if !matches!(format, Format::Sql)
            && (dialect.is_some() || table.is_some() || explain || prefix.is_some() || names.is_some())
        {
            fail!(
                InvalidOptions,
                "dialect, table, explain, prefix and names are for SQL; add format=sql, or leave them out"
            );
        }
        Ok(SqlOptions { dialect: dialect.unwrap_or_default(), table, explain, prefix, names })
    }
}

/// Export a version
///
/// SQL is one SELECT over a table. Without a `dialect` it gives the probability, on SQLite and PostgreSQL. PMML is version 4.4. Both give no number for a record that the service would refuse.
#[utoipa::path(get, path = "/v1/models/{model}/export", tag = "Exchange", params(AnyVersion, Exporting),
    responses((status = 200, description = "The model.", content((Version = "application/json"), (String = "application/sql"), (String = "application/xml")))))]
pub async fn export(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(reference): Path<String>,
    Query(query): Query<Exporting>,
) -> Result<impl IntoResponse> {
    let format = query.format;
    let options = query.into_sql_options()?;
    let served = service.find(caller, &reference).await?;
    let disposition = format!("attachment; filename=\"{}-{}.{}\"", served.name, served.version, format.extension());
    let text = match format {
        Format::Json => {
            let version = service.version(caller, Reference::version(&served.name, served.version)).await?;
            version.render(|version| serde_json::to_string_pretty(&version).map_err(Error::internal)).await?
        }
        Format::Sql => {
            let model = service.scoring_model(caller, served)?;
            model.render(move |served| export::sql(served.scorer()?, &options)).await?
        }
        Format::Pmml => {
            let model = service.scoring_model(caller, served)?;
            model.render(|served| export::pmml(&served.title(), &served.model()?, served.scorer()?)).await?
        }
    };
    let headers = [(CONTENT_TYPE, format.content_type()), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    Ok((headers, [(CONTENT_DISPOSITION, disposition)], text))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Importing {
    /// Whether the new version goes live. By default only a model's first does.
    promote: Option<bool>,
}

/// Import a version
///
/// Takes a JSON export, or an intercept and coefficients that were fitted elsewhere. The document's name, version and aliases are ignored.
#[utoipa::path(post, path = "/v1/models/{model}/versions", tag = "Exchange", params(Name, Importing),
    request_body(content = Model, example = json!({"intercept": {"estimate": -10.6513}, "coefficients": [{"feature": "balance", "estimate": 0.0055}]})),
    responses((status = 201, description = "The new version.", body = Version)))]
pub async fn import(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(name): Path<String>,
    Query(query): Query<Importing>,
    request: Request,
) -> Result<impl IntoResponse> {
    let encoding = Encoding::of(request.headers())?;
    let payload = body::read(service, caller, Lane::Document, encoding, request.into_body()).await?;
    let version = service.import(caller, &name, payload, query.promote).await?;
    let location = format!("/v1/models/{name}@{}", version.content.version);
    let json = version.into_json(|version| version).await?;
    Ok((StatusCode::CREATED, [(LOCATION, location)], WrittenJson(json)))
}
