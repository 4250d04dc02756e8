//! The protocol's inference route, with the binary tensor extension.

use std::borrow::Cow;

use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Target;
use super::columns::{Column, datatype};
use crate::base::{Code, Error, Result, fail, json_fault, listed, quoted};
use crate::http::ServiceState;
use crate::http::body::{self, Encoding};
use crate::http::extract::{Path, Query, retry_id};
use crate::http::routes::{Name, WrittenJson};
use crate::scoring::tensors::{self, Input};
use crate::scoring::{Explain, Output, Refusal, Tally};
use crate::service::{AnswerBuffer, Asking, BodyFormat, Caller, Lane, ScoreRequest};

/// The length of the JSON that binary tensors follow, in a request or an answer.
const JSON_LENGTH: &str = "inference-header-content-length";

#[derive(Deserialize, ToSchema)]
#[schema(example = json!({"inputs": [
    {"name": "age", "shape": [1], "datatype": "FP64", "data": [41]},
    {"name": "income", "shape": [1], "datatype": "FP64", "data": [52000]},
    {"name": "debt_ratio", "shape": [1], "datatype": "FP64", "data": [0.3]},
    {"name": "late_payments", "shape": [1], "datatype": "INT64", "data": [0]},
    {"name": "housing", "shape": [1], "datatype": "BYTES", "data": ["rent"]}
]}))]
pub struct InferRequest<'a> {
    id: Option<String>,
    parameters: Option<BinaryChoice>,
    #[serde(borrow)]
    inputs: Vec<Input<'a>>,
    /// By default, all that the model has.
    outputs: Option<Vec<Wanted>>,
}

#[derive(Deserialize, ToSchema)]
pub struct Wanted {
    name: String,
    parameters: Option<BinaryChoice>,
}

#[derive(Deserialize, ToSchema)]
pub struct BinaryChoice {
    /// In a request's parameters: send every output as bytes.
    binary_data_output: Option<bool>,
    /// In an output's parameters: send it as bytes.
    binary_data: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub struct InferResponse<'a> {
    model_name: &'a str,
    model_version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parameters: Option<Warned>,
    outputs: Vec<OutputTensor<'a>>,
}

#[derive(Serialize, ToSchema)]
pub struct Warned {
    /// Rows that had an unseen value, or a number far outside the training range.
    rows_with_warnings: u64,
}

#[derive(Serialize, ToSchema)]
pub struct OutputTensor<'a> {
    name: String,
    shape: Vec<usize>,
    datatype: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    parameters: Option<BinarySize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    /// Numbers, or text for `BYTES`.
    #[schema(value_type = Option<Vec<serde_json::Value>>)]
    data: Option<&'a Column>,
}

#[derive(Serialize, ToSchema)]
pub struct BinarySize {
    binary_data_size: usize,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Monitoring {
    /// Counts the rows as live traffic, for drift and the decision log. A score key's are logged either way, and a read key's are neither counted nor logged.
    #[param(default = true)]
    monitor: Option<bool>,
}

/// Infer
///
/// Binary tensors follow the JSON, whose length is in the header Inference-Header-Content-Length.
#[utoipa::path(post, path = "/v2/models/{model}/infer", tag = "Inference protocol", params(Name, Monitoring), request_body = InferRequest,
    responses((status = 200, description = "From the live version.", content((InferResponse = "application/json"), ("application/octet-stream")))))]
pub async fn infer(
    State(service): ServiceState,
    caller: &'static Caller,
    Path(target): Path<Target>,
    Query(query): Query<Monitoring>,
    request: Request,
) -> Result<Response> {
    let (parts, body) = request.into_parts();
    let payload = body::read(service, caller, Lane::Batch, Encoding::of(&parts.headers)?, body).await?;
    let whole = payload.bytes().len();
    let announced = parts.headers.get(JSON_LENGTH).map(|length| length.to_str().ok()?.parse().ok());
    let json_length = match announced {
        None => whole,
        Some(Some(length)) if length <= whole => length,
        Some(_) => fail!(
            MalformedRequest,
            "Inference-Header-Content-Length must be the length of the JSON at the start of the body"
        ),
    };
    let reference = target.reference();
    let served = service.find(caller, &reference).await?;
    let asking = Asking { reference: &reference, explain: Explain::Nothing, monitor: query.monitor.unwrap_or(true) };
    let request = service.score_request(served, caller, asking, || retry_id(&parts.headers))?;
    let write = move |request: &ScoreRequest, body: &[u8], answer: &mut AnswerBuffer| {
        let (json, binary) = body.split_at(json_length);
        write_answer(request, json, binary, answer)
    };
    Ok(match service.score(request, payload, BodyFormat::Tensors { json_length }, write).await? {
        (answer, None) => WrittenJson(answer).into_response(),
        (answer, Some(length)) => ([(JSON_LENGTH, length)], answer).into_response(),
    })
}

/// Infer with a version
#[utoipa::path(post, path = "/v2/models/{model}/versions/{version}/infer", tag = "Inference protocol",
    params(Name, ("version" = String, Path, example = "1"), Monitoring), request_body = InferRequest,
    responses((status = 200, description = "From that version.", content((InferResponse = "application/json"), ("application/octet-stream")))))]
pub async fn infer_version(
    service: ServiceState,
    caller: &'static Caller,
    target: Path<Target>,
    query: Query<Monitoring>,
    request: Request,
) -> Result<Response> {
    infer(service, caller, target, query, request).await
}

/// Also returns the length of the answer's JSON, if bytes follow that.
fn write_answer(
    scoring: &ScoreRequest,
    json: &[u8],
    binary: &[u8],
    answer: &mut AnswerBuffer,
) -> Result<(Tally, Option<usize>), Refusal> {
    let json = &*nan_as_null(json);
    let mut request: InferRequest = serde_json::from_slice(json).map_err(|cause| {
        let fault = json_fault(json, &cause);
        Error::new(Code::MalformedRequest, format!("the body is not an inference request: {fault}"))
    })?;
    let scorer = scoring.served.scorer()?;
    let mut columns = select_outputs(&request, &scorer.outputs())?;
    let row_bytes: usize = columns.iter().map(|column| column.bytes_per_row(scorer)).sum();
    let rows = request.inputs.iter().filter_map(|input| input.shape.first()).max().copied().unwrap_or(0);
    answer.make_room((rows as usize).saturating_mul(row_bytes))?;

    let mut keys = None;
    let mut binary = Cow::Borrowed(binary);
    if let Some(log) = &scoring.log {
        keys = Some(tensors::read_keys(&request.inputs, &binary, &log.setting.key)?);
        tensors::remove_keys(scorer, &mut request.inputs, &mut binary, &log.setting.key);
    }

    let mut rows_with_warnings = 0;
    let tally = tensors::score(scorer, &request.inputs, &binary, scoring.ask(), |prediction| {
        for column in &mut columns {
            column.push(prediction);
        }
        rows_with_warnings += u64::from(!prediction.warnings.is_empty());
        answer.log(keys.as_mut(), prediction);
    })?;

    let response = InferResponse {
        model_name: &scoring.served.name,
        model_version: scoring.served.version.to_string(),
        id: request.id,
        parameters: (rows_with_warnings > 0).then_some(Warned { rows_with_warnings }),
        outputs: columns.iter().map(describe).collect(),
    };
    answer.bytes = serde_json::to_vec(&response).map_err(Error::internal)?;
    let json_length = columns.iter().any(|column| column.is_binary).then_some(answer.bytes.len());
    for column in columns.iter().filter(|column| column.is_binary) {
        column.write_binary(&mut answer.bytes);
    }
    Ok((tally, json_length))
}

/// tritonclient writes a missing value as a bare `NaN`, which JSON does not have.
fn nan_as_null(json: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memmem::find(json, b"NaN").is_none() {
        return json.into();
    }
    let mut mended = Vec::with_capacity(json.len() + json.len() / 3);
    let mut in_string = false;
    let mut rest = json;
    while !rest.is_empty() {
        let (written, length): (&[u8], _) = match rest {
            [b'N', b'a', b'N', ..] if !in_string => (b"null", 3),
            [b'\\', _, ..] => (&rest[..2], 2),
            _ => (&rest[..1], 1),
        };
        in_string ^= written == b"\"";
        mended.extend_from_slice(written);
        rest = &rest[length..];
    }
    mended.into()
}

fn describe(column: &Column) -> OutputTensor<'_> {
    OutputTensor {
        name: column.output.name().into(),
        shape: vec![column.rows()],
        datatype: datatype(column.output),
        parameters: column.is_binary.then(|| BinarySize { binary_data_size: column.binary_size() }),
        data: (!column.is_binary).then_some(column),
    }
}

/// A request that names no output gets all that the model has.
fn select_outputs(request: &InferRequest, available: &[Output]) -> Result<Vec<Column>> {
    let all_binary = request.parameters.as_ref().and_then(|given| given.binary_data_output).unwrap_or(false);
    let mut columns: Vec<Column> = Vec::new();
    for Wanted { name, parameters } in request.outputs.iter().flatten() {
        let found = available.iter().find(|output| output.name() == *name);
        let Some(output) = found.filter(|output| columns.iter().all(|earlier| earlier.output != **output)) else {
            let names = listed(available.iter().map(|output| output.name()));
            fail!(InvalidRecord, "output {} is unknown or is asked for twice; the model has {names}", quoted(name));
        };
        let is_binary = parameters.as_ref().and_then(|given| given.binary_data).unwrap_or(all_binary);
        columns.push(Column::new(*output, is_binary));
    }
    if columns.is_empty() {
        columns = available.iter().map(|output| Column::new(*output, all_binary)).collect();
    }
    Ok(columns)
}
