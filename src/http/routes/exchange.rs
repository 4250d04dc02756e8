//! Export and import models.

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE, LOCATION, X_CONTENT_TYPE_OPTIONS};
use axum::response::IntoResponse;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::{AnyVersion, Name, RawFile, Repeating, WrittenJson};
use crate::base::{Error, Result, fail};
use crate::export::{self, Dialect, NameCase, SqlOptions};
use crate::http::ServiceState;
use crate::http::body::{self, Encoding};
use crate::http::extract::{FileQuery, Path, Query, RepeatableRequest};
use crate::http::spool::{form_boundary, receive};
use crate::model::{Document, Version};
use crate::registry::Reference;
use crate::revision::{ImportOptions, read_points_table, write_points_table};
use crate::scoring::Explain;
use crate::service::{Caller, Lane, NewVersion};
use crate::store::{Action, Details};
use crate::table::{Allowance, InputFile, ReadOptions};

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Json,
    Sql,
    Pmml,
    /// A scorecard as a table of points.
    Csv,
}

impl Format {
    fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Sql => "application/sql; charset=utf-8",
            Self::Pmml => "application/xml; charset=utf-8",
            Self::Csv => "text/csv; charset=utf-8",
        }
    }

    fn extension(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Sql => "sql",
            Self::Pmml => "pmml",
            Self::Csv => "csv",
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
    responses((status = 200, description = "The model.", content((Version = "application/json"), (String = "application/sql"), (String = "application/xml"), (String = "text/csv")))))]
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
    let name = served.name.clone();
    let version = served.version;
    let text = match format {
        Format::Json => {
            let version = service.version(caller, Reference::version(&served.name, served.version)).await?;
            version.render(|version| serde_json::to_string_pretty(&version).map_err(Error::internal)).await?
        }
        Format::Sql => {
            let model = service.scoring_model(caller, served)?;
            let _formulas = export::reserve_for_formulas(model.content.scorer()?, &model.budget())?;
            model.render(move |served| export::sql(served.scorer()?, &options)).await?
        }
        Format::Csv => {
            let model = service.scoring_model(caller, served)?;
            model.render(|served| write_points_table(&served.model()?)).await?
        }
        Format::Pmml => {
            let model = service.scoring_model(caller, served)?;
            let memory = model.budget();
            let _formulas = export::reserve_for_formulas(model.content.scorer()?, &memory)?;
            model
                .render(move |served| export::pmml(&served.title(), &served.model()?, served.scorer()?, &memory))
                .await?
        }
    };
    let details = Details { format: Some(format.extension().into()), ..Details::default() };
    service.record_reading(caller, Action::Export, &name, Some(version), details).await?;
    let headers = [(CONTENT_TYPE, format.content_type()), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    Ok((headers, [(CONTENT_DISPOSITION, disposition)], text))
}

/// Import a version
///
/// Takes a JSON export, an intercept and coefficients that were fitted elsewhere, or a table of points in any format that an upload can have. The document's name, version and aliases are ignored.
#[utoipa::path(post, path = "/v1/models/{model}/versions", tag = "Exchange", params(Name, ImportOptions, ReadOptions, Repeating),
    request_body(content((Document = "application/json", example = json!({"intercept": {"estimate": -10.6513}, "coefficients": [{"feature": "balance", "estimate": 0.0055}]})), (RawFile = "text/csv"))),
    responses((status = 201, description = "The new version.", body = NewVersion)))]
pub async fn import(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(name): Path<String>,
    FileQuery(options, reading): FileQuery<ImportOptions>,
    request: Request,
) -> Result<impl IntoResponse> {
    let given = options.clone();
    let sent = RepeatableRequest::of(caller, request.uri(), request.headers())?;
    let repeatable;
    let read = if form_boundary(request.headers()).is_some() {
        let read =
            move |input: &InputFile, allowance: &Allowance| read_points_table(input, &reading, &given, allowance);
        let received = receive(service, caller, Lane::Upload, request, read).await?;
        repeatable = sent.map(|sent| sent.with_body(received.sha256.unwrap_or_default().as_bytes()));
        service.document(caller, received.result)
    } else {
        let encoding = Encoding::of(request.headers())?;
        let payload = body::read(service, caller, Lane::Document, encoding, request.into_body()).await?;
        repeatable = sent.map(|sent| sent.with_body(payload.bytes()));
        service.read_import(caller, payload, given, reading).await?
    };
    let version = service.import(caller, &name, read, options, repeatable.as_ref()).await?;
    let location = format!("/v1/models/{name}@{}", version.content.stored.version);
    let json = version.into_json(|version| version).await?;
    Ok((StatusCode::CREATED, [(LOCATION, location)], WrittenJson(json)))
}
