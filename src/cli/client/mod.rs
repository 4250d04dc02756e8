//! Commands that talk to a server over HTTP. Data goes to standard output, and messages to standard error.

mod api;
mod datasets;
mod decisions;
mod download;
mod drift;
mod errors;
mod evaluate;
mod exchange;
mod fit;
mod flags;
mod jobs;
mod local;
mod models;
mod parts;
mod predict;
mod progress;
mod shadow;
mod summary;
mod terminal;
mod upload;

use std::process::ExitCode;

pub use terminal::{print, printable};

use crate::base::{Error, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Upload a file, fit a model to it, and print its summary.
    Fit(Box<fit::Fit>),
    /// Score a file, and print CSV.
    Predict(predict::Predict),
    /// Measure a model on other data, alone or against another.
    Evaluate(evaluate::Evaluate),
    /// List the evaluations of a version that the server has kept.
    BackTests(evaluate::BackTests),
    /// List the models, or one model's versions, or show one version.
    Models(models::Models),
    /// Make a version live, or give it another alias. Promoting an older one rolls back.
    Promote(models::Promote),
    /// Have a version score the live traffic too, unheard, or see how it does.
    Shadow(shadow::Shadow),
    /// Make a new version with no refit: set a cut-off or grades, or recalibrate.
    Revise(models::Revise),
    /// List who fitted, revised, promoted and deleted what. Without a model, also who uploaded and read what.
    History(models::History),
    /// Compare the records that a model has scored with its training rows.
    Drift(drift::Drift),
    /// Show, start or stop a model's decision log.
    Log(decisions::Log),
    /// Show what one customer was told and why, or erase it.
    Decisions(decisions::Decisions),
    /// Join a file of outcomes to the logged records, as a dataset.
    Outcomes(datasets::Outcomes),
    /// List the datasets, or show, upload or delete one.
    Datasets(datasets::Datasets),
    /// List the latest jobs, or show or cancel one.
    Jobs(jobs::Jobs),
    /// Write a model's report as one HTML page.
    Report(exchange::Report),
    /// Print a model as JSON, SQL or PMML.
    Export(exchange::Export),
    /// Add a version from a JSON export, or from coefficients fitted elsewhere.
    Import(exchange::Import),
    /// Exit with 0 if the server on this machine is ready, as a container's health check.
    Health {
        /// The address that the server was given.
        #[arg(long, env = "LOGITD_LISTEN", default_value = "127.0.0.1", value_parser = super::address::parse, value_name = "ADDRESS")]
        listen: std::net::SocketAddr,
    },
}

impl Command {
    async fn run(self) -> Result<ExitCode> {
        match self {
            // These two have exit codes of their own.
            Self::Fit(command) => return command.run().await,
            Self::Predict(command) => return command.run().await,
            Self::Evaluate(command) => command.run().await?,
            Self::BackTests(command) => command.run().await?,
            Self::Models(command) => command.run().await?,
            Self::Promote(command) => command.run().await?,
            Self::Shadow(command) => command.run().await?,
            Self::Revise(command) => command.run().await?,
            Self::History(command) => command.run().await?,
            Self::Drift(command) => command.run().await?,
            Self::Log(command) => command.run().await?,
            Self::Decisions(command) => command.run().await?,
            Self::Outcomes(command) => command.run().await?,
            Self::Datasets(command) => command.run().await?,
            Self::Jobs(command) => command.run().await?,
            Self::Report(command) => command.run().await?,
            Self::Export(command) => command.run().await?,
            Self::Import(command) => command.run().await?,
            Self::Health { listen } => api::health(listen).await?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

pub fn run(command: Command) -> Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::internal)?;
    let outcome = runtime.block_on(command.run());
    // A read of standard input may still be waiting.
    runtime.shutdown_background();
    outcome
}
