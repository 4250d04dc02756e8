//! Scoring with an export, and no server.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::errors::{local_error, with_hint};
use super::parts::{Parts, refuse_lake_around};
use crate::base::{Budget, Result};
use crate::cli::machine;
use crate::registry::Export;
use crate::scoring::{AnswerFormat, Ask, Explain, FileOutcome, FileRequest, Scorer, json, score_file};
use crate::table::{Allowance, InputFile, ReadOptions};

const PIECE_BYTES: usize = 1 << 20;

pub struct LocalModel {
    name: String,
    version: i64,
    scorer: Scorer,
    ask: Ask,
}

impl LocalModel {
    pub fn open(path: &Path, explain: Explain) -> Result<Self> {
        let json = fs::read(path).map_err(unreadable(path))?;
        let Export { name, version, model } = Export::parse(&json)
            .map_err(|cause| local_error(format!("{} is not a model's JSON export: {cause}", path.display())))?;
        let name = name.unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into_owned());
        let scorer = Scorer::new(&model)?;
        if explain.gives_reasons() {
            scorer.require_explanations()?;
        }
        Ok(Self { name, version, scorer, ask: Ask { explain, ..Ask::default() } })
    }

    /// What a server would answer to a JSON record, or to an array of them.
    pub fn score_records(&self, file: &Path) -> Result<Value> {
        let mut body = Vec::new();
        open(file)?.read_to_end(&mut body).map_err(unreadable(file))?;
        let mut predictions = Vec::new();
        json::score(&self.scorer, &body, self.ask, |prediction| predictions.push(json!(prediction)))?;
        let mut answer = json!({"model": self.name, "version": self.version});
        if json::is_batch(&body) {
            answer["predictions"] = predictions.into();
        } else if let Some(Value::Object(fields)) = predictions.pop() {
            for (field, value) in fields {
                answer[field] = value;
            }
        }
        Ok(answer)
    }

    /// `scored` must be a regular file, since a reading may have to start again.
    pub fn score_table(
        &self,
        table: &Path,
        options: &ReadOptions,
        keep: &[String],
        format: AnswerFormat,
        scored: &File,
    ) -> Result<FileOutcome> {
        options.check()?;
        let request = FileRequest {
            scorer: &self.scorer,
            model: &self.name,
            version: self.version,
            keep,
            ask: self.ask,
            counts_drift: false,
            format,
            log: None,
            row_answers: None,
        };
        // Whoever runs this owns the machine, so a file may be of any size.
        let allowance = Allowance { bytes: 1 << 60, memory: Budget::new(machine::memory()), ..Allowance::default() };
        score_file(&request, &input_file(table)?, scored, options, &allowance).map_err(with_hint)
    }
}

/// A file is read where it is. A pipe, or a folder of parts, is first gathered as an upload would be.
fn input_file(table: &Path) -> Result<InputFile> {
    if table.is_file() && table != Path::new("-") {
        refuse_lake_around(table)?;
        return Ok(InputFile::whole(File::open(table).map_err(unreadable(table))?));
    }
    let input = InputFile::arriving(temporary_file()?, Duration::ZERO);
    if table.is_dir() {
        for (name, path) in Parts::in_folder(table)?.files() {
            input.begin_part(name)?;
            append(&input, path)?;
        }
    } else {
        append(&input, table)?;
    }
    input.end(true);
    Ok(input)
}

fn append(input: &InputFile, path: &Path) -> Result<()> {
    let mut reader = open(path)?;
    let mut piece = vec![0; PIECE_BYTES];
    loop {
        match reader.read(&mut piece).map_err(unreadable(path))? {
            0 => return Ok(()),
            length => input.append(&piece[..length])?,
        }
    }
}

/// `-` is standard input.
fn open(path: &Path) -> Result<Box<dyn Read>> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).map_err(unreadable(path))?))
}

pub fn temporary_file() -> Result<File> {
    tempfile::tempfile().map_err(|cause| local_error(format!("cannot make a temporary file: {cause}; set TMPDIR")))
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> crate::base::Error {
    move |cause| local_error(format!("cannot read {}: {cause}", path.display()))
}
