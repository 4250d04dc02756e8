//! Score records and files.

use std::sync::Arc;

use axum::extract::{FromRequestParts, Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::{AnyVersion, FileForm, RawFile, WrittenJson};
use crate::base::{Result, fail};
use crate::http::ServiceState;
use crate::http::body::{self, Encoding};
use crate::http::download::file_body;
use crate::http::extract::{FileQuery, Path, parse_query, retry_id};
use crate::http::spool::{Received, receive};
use crate::scoring::{AnswerFormat, Explain, Prediction, json};
use crate::service::{Asking, Caller, FileScoreRequest, Lane};
use crate::table::{Allowance, InputFile, ReadOptions};

/// Fields by name, in any order. Others are ignored, and an unknown value is null.
#[derive(ToSchema)]
#[schema(value_type = Object)]
#[expect(dead_code, reason = "only describes a body")]
pub struct Record(Value);

#[derive(Serialize, ToSchema)]
struct ScoredRecord<'a> {
    model: String,
    version: i64,
    #[serde(flatten)]
    prediction: Prediction<'a>,
}

#[derive(Serialize, ToSchema)]
struct ScoredBatch<'a> {
    model: String,
    version: i64,
    /// In the order of the records.
    predictions: Vec<Prediction<'a>>,
}

#[derive(Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RecordScoring {
    /// `reasons` adds the log-odds and up to four adverse reasons. `true` also adds each feature's contribution.
    #[param(required = false)]
    explain: Explain,
    /// Counts the records as live traffic, for drift and the decision log. A score key's are logged either way, and a read key's are neither counted nor logged.
    #[param(required = false, default = true)]
    monitor: bool,
}

impl Default for RecordScoring {
    fn default() -> Self {
        Self { explain: Explain::Nothing, monitor: true }
    }
}

/// Score a record
///
/// The 422 lists each bad field. An array is scored here too, and answered as at `predict/batch`.
#[utoipa::path(post, path = "/v1/models/{model}/predict", tag = "Scoring", params(AnyVersion, RecordScoring),
    request_body(content = Record, example = json!({"age": 41, "income": 52000, "debt_ratio": 0.3, "late_payments": 0, "housing": "rent"})),
    responses((status = 200, description = "Its prediction.", body = ScoredRecord, example = json!({"model": "demo", "version": 1, "probability": 0.0731}))))]
pub async fn predict(State(service): ServiceState, caller: &'static Caller, request: Request) -> Result<Response> {
    let (mut parts, body) = request.into_parts();
    let query: RecordScoring = parts.uri.query().map_or(Ok(RecordScoring::default()), parse_query)?;
    let encoding = Encoding::of(&parts.headers)?;
    let payload = body::read(service, caller, Lane::Batch, encoding, body).await?;
    if parts.uri.path().ends_with("/predict/batch") && !json::is_batch(payload.bytes()) {
        fail!(MalformedRequest, "the body must be a JSON array of records; one record alone goes to predict");
    }
    let Path(reference) = Path::<String>::from_request_parts(&mut parts, &service).await?;
    let served = service.find(caller, &reference).await?;
    let asking = Asking { reference: &reference, explain: query.explain, monitor: query.monitor };
    let request = service.score_request(served, caller, asking, || retry_id(&parts.headers))?;
    let answer = service.score_json(request, payload).await?;
    Ok(WrittenJson(answer).into_response())
}

/// Score a batch
///
/// If any record is bad, none is scored, and the 422 lists each bad field.
// `predict` takes an array too. A generated client can give only one type to a route's answer, so it needs this one.
#[utoipa::path(post, path = "/v1/models/{model}/predict/batch", tag = "Scoring", params(AnyVersion, RecordScoring),
    request_body(content = Vec<Record>, example = json!([{"age": 41, "income": 52000, "debt_ratio": 0.3, "late_payments": 0, "housing": "rent"}])),
    responses((status = 200, description = "All from one version.", body = ScoredBatch, example = json!({"model": "demo", "version": 1, "predictions": [{"probability": 0.0731}]}))))]
pub async fn predict_batch(service: ServiceState, caller: &'static Caller, request: Request) -> Result<Response> {
    predict(service, caller, request).await
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct FileScoring {
    /// A column to copy into the answer, such as an id. Repeatable.
    #[param(required = false)]
    keep: Vec<String>,
    /// `reasons` adds the log-odds and the reasons as columns. `true` also adds the contributions.
    #[param(required = false)]
    explain: Explain,
    /// Counts the rows as live traffic, for drift and the decision log. A score key's are logged either way, and a read key's are neither counted nor logged.
    #[param(required = false)]
    monitor: bool,
    /// The answer's format. Both have the same columns.
    #[param(required = false, inline)]
    format: AnswerFormat,
}

/// Score a file
///
/// Takes what an upload takes. A bad row gets an empty probability and its reason in `error`, and the others are scored.
#[utoipa::path(post, path = "/v1/models/{model}/predict/file", tag = "Scoring", params(AnyVersion, FileScoring, ReadOptions),
    request_body(content(
        (RawFile = "text/csv", example = "id,age,income,debt_ratio,late_payments,housing\n007,41,52000,0.3,0,rent\n"),
        (RawFile = "application/octet-stream"), (FileForm = "multipart/form-data"))),
    responses((status = 200, description = "A row for each row of the file.",
        content((String = "text/csv", example = json!("id,probability,warnings,error,model,version\n007,0.0731,,,demo,1\n")),
            (RawFile = "application/vnd.apache.parquet")),
        headers(
            ("Logitd-Rows-Scored" = u64, description = "Rows with a probability."),
            ("Logitd-Rows-Refused" = u64, description = "Rows with an error."),
            ("Logitd-Rows-Skipped" = u64, description = "Lines that hold no data, which the answer leaves out.")))))]
pub async fn predict_file(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(reference): Path<String>,
    FileQuery(query, options): FileQuery<FileScoring>,
    request: Request,
) -> Result<Response> {
    let served = service.find(caller, &reference).await?;
    let scorer = served.scorer()?;
    if query.explain.gives_reasons() {
        scorer.require_explanations()?;
    }
    let asking = Asking { reference: &reference, explain: query.explain, monitor: query.monitor };
    let scoring = service.score_request(served, caller, asking, || retry_id(request.headers()))?;
    let file_request = Arc::new(FileScoreRequest { scoring, keep: query.keep, options, format: query.format });
    let shared = file_request.clone();
    let work = move |input: &InputFile, allowance: &Allowance| service.score_file(&shared, input, allowance);
    let Received { result: mut scored, input, .. } = receive(service, caller, Lane::FileScoring, request, work).await?;
    service.finish_file(&file_request, input, &mut scored).await?;
    let counts = [
        ("content-length", scored.length),
        ("logitd-rows-scored", scored.outcome.tally.rows),
        ("logitd-rows-refused", scored.outcome.tally.refused),
        ("logitd-rows-skipped", scored.outcome.skipped),
    ];
    let body = file_body(&service.admission, scored.file);
    Ok(([(CONTENT_TYPE, query.format.media_type())], counts, body).into_response())
}

/// Describe a record
#[utoipa::path(get, path = "/v1/models/{model}/schema", tag = "Scoring", params(AnyVersion),
    responses((status = 200, description = "The JSON Schema of a record, with an example that scores under `examples`.", body = Object)))]
pub async fn schema(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(reference): Path<String>,
) -> Result<WrittenJson> {
    let served = service.find(caller, &reference).await?;
    service.written_schema(caller, served, true).await.map(WrittenJson)
}
