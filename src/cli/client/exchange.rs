//! `logitd report`, `logitd export` and `logitd import`.

use std::io::IsTerminal;
use std::path::PathBuf;

use reqwest::Method;

use super::api::Api;
use super::download::save;
use super::errors::broken_answer;
use super::predict::explain;
use super::summary;
use super::terminal::note;
use super::upload::{file_request, send_file};
use crate::base::{Result, fail};
use crate::registry::Reference;
use crate::revision::ImportOptions;
use crate::scoring::Explain;
use crate::table::ReadOptions;

#[derive(clap::Args)]
pub struct Report {
    /// A name for its live version, or name@version.
    model: String,
    /// The file to write. By default standard output, or on a terminal a file named after the model.
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    api: Api,
}

impl Report {
    pub async fn run(self) -> Result<()> {
        let Self { model, output, api } = &self;
        // The name may become part of a path, so check it first.
        Reference::parse(model)?;
        let response = api.send(api.request(Method::GET, &["v1", "models", model, "report"])?).await?;
        if output.is_some() || !std::io::stdout().is_terminal() {
            return save(response, output.as_deref()).await;
        }
        let path = PathBuf::from(format!("{}-report.html", model.replace('@', "-")));
        if path.exists() {
            fail!(InvalidOptions, "{0} is already there; to replace it, add --output {0}", path.display());
        }
        save(response, Some(&path)).await?;
        note(&format!("Wrote {}.", path.display()));
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Export {
    /// A name for its live version, or name@version.
    model: String,
    /// By default json, or sql with --dialect. csv is a scorecard's table of points.
    #[arg(long, value_parser = ["json", "sql", "pmml", "csv"])]
    format: Option<String>,
    /// The file to write, in place of standard output.
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten, next_help_heading = "SQL")]
    sql: SqlFlags,
    #[command(flatten)]
    api: Api,
}

#[derive(clap::Args, serde::Serialize)]
struct SqlFlags {
    /// sqlite, postgres, duckdb, spark, bigquery or snowflake.
    #[arg(long)]
    dialect: Option<String>,
    /// The table that holds the records.
    #[arg(long)]
    table: Option<String>,
    /// Adds the four reasons as columns.
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = explain, value_name = "reasons")]
    explain: Option<Explain>,
    /// Goes before the name of each column that the query adds.
    #[arg(long)]
    prefix: Option<String>,
    /// The letter case of the table's names. Snowflake needs exact for a table that pandas wrote.
    #[arg(long, value_parser = ["exact", "lower", "upper"])]
    names: Option<String>,
}

impl Export {
    pub async fn run(self) -> Result<()> {
        let api = &self.api;
        let request = api.request(Method::GET, &["v1", "models", &self.model, "export"])?;
        let format = self.format.as_deref().unwrap_or(if self.sql.dialect.is_some() { "sql" } else { "json" });
        let response = api.send(request.query(&[("format", format)]).query(&self.sql)).await?;
        save(response, self.output.as_deref()).await
    }
}

#[derive(clap::Args)]
pub struct Import {
    /// A model in JSON or a table of points, or - for standard input.
    file: PathBuf,
    /// The model's name.
    #[arg(long)]
    name: String,
    #[command(flatten)]
    options: ImportOptions,
    #[command(flatten, next_help_heading = "Reading a table")]
    reading: ReadOptions,
    #[command(flatten)]
    api: Api,
}

#[derive(serde::Serialize)]
struct ImportQuery<'a> {
    #[serde(flatten)]
    options: &'a ImportOptions,
    #[serde(flatten)]
    reading: &'a ReadOptions,
}

impl Import {
    pub async fn run(self) -> Result<()> {
        let api = &self.api;
        let query = ImportQuery { options: &self.options, reading: &self.reading };
        let request = file_request(api, &["v1", "models", &self.name, "versions"], &query)?;
        let document = send_file(api, request, &self.file).await?.json().await.map_err(broken_answer)?;
        summary::show(api, &document)
    }
}
