//! `logitd predict`.

use std::fs::File;
use std::io::{IsTerminal, Seek};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use futures_util::{TryStreamExt, stream};
use reqwest::{RequestBuilder, Response};
use tokio_util::io::ReaderStream;

use super::api::Api;
use super::download::{Draft, save, save_chunks};
use super::errors::{broken_answer, local_error};
use super::local::{LocalModel, temporary_file};
use super::terminal::{note, print_json};
use super::upload::{file_request, send_file, send_table};
use crate::base::{Result, fail};
use crate::report::figures::count;
use crate::scoring::{AnswerFormat, Explain};
use crate::table::ReadOptions;

/// The exit code when the file was written, and some of its rows were not scored.
const SOME_REFUSED: u8 = 3;

#[derive(clap::Args)]
pub struct Predict {
    /// A name for its live version, or name@version. The path of a JSON export, such as ./credit.json, needs no server.
    model: String,
    /// A table in any format that logitd reads, or a folder of its parts. By default standard input. With --json: a JSON record or an array of them.
    file: Option<PathBuf>,
    /// A column to copy into the output, such as an id. Repeatable.
    #[arg(long, value_name = "COLUMN", conflicts_with = "json")]
    keep: Vec<String>,
    /// Adds the log-odds, the reasons and the contributions. --explain=reasons leaves out the contributions.
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = explain, value_name = "reasons")]
    explain: Option<Explain>,
    /// Counts the rows as live traffic, for drift and the decision log. With --json they always are.
    #[arg(long)]
    monitor: bool,
    /// The format of the scored file. By default csv, or parquet if --output ends in .parquet.
    #[arg(long, value_parser = ["csv", "parquet"], conflicts_with = "json")]
    format: Option<String>,
    /// The file to write, in place of standard output.
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Reading the file")]
    reading: ReadOptions,
    #[command(flatten)]
    api: Api,
}

/// Reads the value of `--explain`.
pub fn explain(text: &str) -> Result<Explain, &'static str> {
    serde_json::from_value(text.into()).or(Err("give --explain alone, or --explain=reasons"))
}

impl Predict {
    pub async fn run(self) -> Result<ExitCode> {
        let local = self.local_model()?;
        if self.file.is_none() && std::io::stdin().is_terminal() {
            fail!(
                InvalidOptions,
                "there is nothing to score; name the model and then a file, as in `logitd predict credit applicants.csv`"
            );
        }
        let file = self.file.as_deref().unwrap_or(Path::new("-"));
        if self.wants_parquet() && self.output.is_none() && std::io::stdout().is_terminal() {
            fail!(InvalidOptions, "a terminal cannot show Parquet; add --output scored.parquet");
        }
        match local {
            Some(model) if self.api.json => self.score_records_here(&model, file).await,
            Some(model) => self.score_file_here(&model, file).await,
            None if self.api.json => self.score_records(file).await,
            None => self.score_file(file).await,
        }
    }

    /// `None` unless the model is a path, which no name can be taken for.
    fn local_model(&self) -> Result<Option<LocalModel>> {
        if !self.model.contains(std::path::is_separator) {
            return Ok(None);
        }
        if self.monitor {
            fail!(InvalidOptions, "--monitor counts rows on a server; leave it out to score with an export");
        }
        LocalModel::open(Path::new(&self.model), self.explain.unwrap_or_default()).map(Some)
    }

    async fn score_records_here(&self, model: &LocalModel, file: &Path) -> Result<ExitCode> {
        let answer = model.score_records(file)?;
        match &self.output {
            Some(path) => save_chunks(stream::iter([Ok(answer.to_string().into())]), Some(path)).await?,
            None => print_json(&answer)?,
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn score_file_here(&self, model: &LocalModel, file: &Path) -> Result<ExitCode> {
        let format = if self.wants_parquet() { AnswerFormat::Parquet } else { AnswerFormat::Csv };
        let draft = self.output.as_deref().map(Draft::of).transpose()?.flatten();
        let score_into = |scored: &File| model.score_table(file, &self.reading, &self.keep, format, scored);
        let outcome;
        if let Some(draft) = draft {
            outcome = score_into(draft.file.as_file())?;
            draft.finish()?;
        } else {
            let mut scored = temporary_file()?;
            outcome = score_into(&scored)?;
            scored.rewind()?;
            let chunks = ReaderStream::with_capacity(tokio::fs::File::from_std(scored), 1 << 20).map_err(local_error);
            save_chunks(chunks, self.output.as_deref()).await?;
        }
        Ok(RowCounts { scored: outcome.tally.rows, refused: outcome.tally.refused, skipped: outcome.skipped }.report())
    }

    fn request(&self, path: &[&str]) -> Result<RequestBuilder> {
        Ok(file_request(&self.api, path, &self.reading)?.query(&[("explain", self.explain)]))
    }

    fn wants_parquet(&self) -> bool {
        match &self.format {
            Some(format) => format == "parquet",
            None => self.output.as_ref().and_then(|path| path.extension()).is_some_and(|ending| ending == "parquet"),
        }
    }

    async fn score_records(&self, file: &Path) -> Result<ExitCode> {
        let request = self.request(&["v1", "models", &self.model, "predict"])?;
        let response = send_file(&self.api, request, file).await?;
        match &self.output {
            Some(path) => save(response, Some(path)).await?,
            None => print_json(&response.json().await.map_err(broken_answer)?)?,
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn score_file(&self, file: &Path) -> Result<ExitCode> {
        let mut request = self.request(&["v1", "models", &self.model, "predict", "file"])?;
        for column in &self.keep {
            request = request.query(&[("keep", column)]);
        }
        if self.monitor {
            request = request.query(&[("monitor", true)]);
        }
        if self.wants_parquet() {
            request = request.query(&[("format", "parquet")]);
        }
        let response = send_table(&self.api, request, file).await?;
        let scored = row_count(&response, "logitd-rows-scored");
        let refused = row_count(&response, "logitd-rows-refused");
        let skipped = row_count(&response, "logitd-rows-skipped");
        save(response, self.output.as_deref()).await?;
        Ok(RowCounts { scored, refused, skipped }.report())
    }
}

struct RowCounts {
    scored: u64,
    refused: u64,
    skipped: u64,
}

impl RowCounts {
    /// Says what was not scored, and gives the exit code.
    fn report(self) -> ExitCode {
        let Self { scored, refused, skipped } = self;
        if skipped > 0 {
            note(&format!("Lines without data left out: {}.", count(skipped as f64)));
        }
        if refused > 0 {
            let all = count((scored + refused) as f64);
            note(&format!("{} of {all} rows were not scored; the column error says why.", count(refused as f64)));
            return SOME_REFUSED.into();
        }
        ExitCode::SUCCESS
    }
}

fn row_count(response: &Response, header: &str) -> u64 {
    let text = response.headers().get(header).and_then(|value| value.to_str().ok());
    text.and_then(|text| text.parse().ok()).unwrap_or(0)
}
