//! Each way to have the model `m` score some records.

use std::io::Write;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Float32Array, Float64Array, RecordBatch, StringArray};
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::Value as Stored;
use serde_json::{Value, json};

use super::cases::{Cell, FIELDS, NUMBER_FIELDS, Record};
use super::{Outcome, as_json};
use crate::support::*;

/// How the number fields are sent, where a column has one type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Text,
    Double,
    Single,
}

impl Form {
    pub fn holds(self, record: &Record) -> bool {
        self == Self::Text || record[..NUMBER_FIELDS].iter().all(|cell| matches!(cell, Cell::Null | Cell::Number(_)))
    }

    fn of_field(self, field: usize) -> Self {
        if field < NUMBER_FIELDS { self } else { Self::Text }
    }
}

fn as_number(cell: Cell) -> Option<f64> {
    if let Cell::Number(value) = cell { Some(value) } else { None }
}

pub fn single(server: &Server, record: &Record) -> Outcome {
    let reply = server.post("/v1/models/m/predict", as_json(&[*record])[0].take());
    if reply.status == 200 {
        return Some(number(&reply.json(200)["probability"]));
    }
    reply.problem(422, "invalid_record", "");
    None
}

/// A batch is refused whole, and its errors say for which records. The others are then sent again.
pub fn batch(server: &Server, records: &[Record]) -> Vec<Outcome> {
    let reply = server.post("/v1/models/m/predict", as_json(records));
    let refused = if reply.status == 200 { json!([]) } else { pluck(&reply.json(422)["errors"], "record") };
    let is_refused = |at: usize| items(&refused).contains(&json!(at));
    let others: Vec<_> = (0..records.len()).filter(|at| !is_refused(*at)).map(|at| records[at]).collect();
    let mut probabilities = server.probabilities("m", as_json(&others)).into_iter();
    (0..records.len()).map(|at| if is_refused(at) { None } else { probabilities.next() }).collect()
}

pub fn file(server: &Server, file: Vec<u8>) -> Vec<Outcome> {
    let reply = server.call("POST", "/v1/models/m/predict/file", file);
    assert_eq!(reply.status, 200, "{}", reply.text());
    let mut reader = csv::Reader::from_reader(&reply.bytes[..]);
    let column = reader.headers().unwrap().iter().position(|name| name == "probability").unwrap();
    reader.records().map(|row| row.unwrap()[column].parse().ok()).collect()
}

pub fn file_to_parquet(server: &Server, file: Vec<u8>) -> Vec<Outcome> {
    let reply = server.call("POST", "/v1/models/m/predict/file?format=parquet", file);
    assert_eq!(reply.status, 200, "{}", reply.text());
    let mut answer = tempfile::tempfile().unwrap();
    answer.write_all(&reply.bytes).unwrap();
    let mut outcomes = Vec::new();
    for batch in ParquetRecordBatchReader::try_new(answer, 1024).unwrap() {
        outcomes.extend(batch.unwrap()["probability"].as_primitive::<Float64Type>());
    }
    outcomes
}

pub fn as_csv(records: &[Record]) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(FIELDS).unwrap();
    for record in records {
        writer.write_record(record.map(|cell| cell.to_text().unwrap_or_default())).unwrap();
    }
    writer.into_inner().unwrap()
}

pub fn as_parquet(records: &[Record], form: Form) -> Vec<u8> {
    let column = |field: usize| -> ArrayRef {
        let cells = records.iter().map(|record| record[field]);
        match form.of_field(field) {
            Form::Text => Arc::new(StringArray::from_iter(cells.map(Cell::to_text))),
            Form::Double => Arc::new(Float64Array::from_iter(cells.map(as_number))),
            Form::Single => Arc::new(Float32Array::from_iter(cells.map(|cell| Some(as_number(cell)? as f32)))),
        }
    };
    let batch = RecordBatch::try_from_iter((0..FIELDS.len()).map(|field| (FIELDS[field], column(field)))).unwrap();
    let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn tensors(server: &Server, record: &Record, form: Form) -> Outcome {
    let known = pluck(&server.get("/v2/models/m")["inputs"], "name");
    let mut inputs = Vec::new();
    let mut bytes = Vec::new();
    for (field, cell) in record.iter().enumerate().filter(|(field, _)| items(&known).contains(&json!(FIELDS[*field]))) {
        let value = as_number(*cell).unwrap_or(f64::NAN);
        let text = cell.to_text().unwrap_or_default();
        let (datatype, data) = match form.of_field(field) {
            Form::Text => ("BYTES", [&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat()),
            Form::Double => ("FP64", value.to_le_bytes().into()),
            Form::Single => ("FP32", (value as f32).to_le_bytes().into()),
        };
        let size = json!({"binary_data_size": data.len()});
        inputs.push(json!({"name": FIELDS[field], "datatype": datatype, "shape": [1], "parameters": size}));
        bytes.extend(data);
    }
    let head = json!({"inputs": inputs}).to_string();
    let reply = server.send("POST", "/v2/models/m/infer", |request| {
        request.header("inference-header-content-length", head.len()).body([head.as_bytes(), &bytes].concat())
    });
    (reply.status != 400).then(|| number(&reply.json(200)["outputs"][0]["data"][0]))
}

/// Each record is a dataset of its own, since one bad value refuses a whole evaluation. An evaluation averages an
/// unseen value and counts the row, so that count stands for a refusal. It also counts a null that an expression makes,
/// which is never refused.
pub fn evaluation(server: &Server, records: &[Record]) -> Vec<Outcome> {
    let evaluate = |record: &Record| {
        let row = with(as_json(&[*record])[0].take(), json!({"all": "rows"}));
        let dataset = server.call("POST", "/v1/datasets?text=kind", json!(vec![row; 10]).to_string()).json(201);
        let reply = server.post("/v1/models/m/evaluate", json!({"dataset": dataset["id"], "by": "all"}));
        let answer = if reply.status == 422 { return None } else { reply.json(200) };
        let stands_for_refusal = answer["rows_unseen"] != 0 && single(server, record).is_none();
        (!stands_for_refusal).then(|| number(&answer["segments"][0]["predicted"]))
    };
    records.iter().map(evaluate).collect()
}

pub fn sqlite(server: &Server, query: &str, records: &[Record]) -> Vec<Outcome> {
    let database = with_mathematics();
    database.execute(&format!("CREATE TABLE records ({})", FIELDS.join(", ")), []).unwrap();
    for record in records {
        let values = record.map(|cell| match cell.to_json() {
            Value::Number(value) => Stored::Real(value.as_f64().unwrap()),
            Value::String(text) => Stored::Text(text),
            _ => Stored::Null,
        });
        database.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?)", values).unwrap();
    }
    let sql = server.call("GET", &format!("/v1/models/m/export?format=sql{query}"), "").text();
    let mut statement = database.prepare(&sql).unwrap();
    statement.query_map([], |row| row.get("probability")).unwrap().map(Result::unwrap).collect()
}

/// The SQLite that is built into logitd lacks the functions that a usual build has.
pub fn with_mathematics() -> rusqlite::Connection {
    let database = rusqlite::Connection::open_in_memory().unwrap();
    let functions = [("exp", f64::exp as fn(f64) -> f64), ("ln", f64::ln), ("sqrt", f64::sqrt), ("floor", f64::floor)];
    for (name, function) in functions {
        let call = move |context: &mut rusqlite::functions::Context| Ok(context.get::<Option<f64>>(0)?.map(function));
        database.create_scalar_function(name, 1, FunctionFlags::SQLITE_DETERMINISTIC, call).unwrap();
    }
    database
}
