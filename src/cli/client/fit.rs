//! `logitd fit`: upload, fit, follow the job, and show the model.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::Value;

use super::api::{Api, typed};
use super::errors::with_hint;
use super::flags::OptionFlags;
use super::upload::{Data, RemoteDataset};
use super::{progress, summary, terminal};
use crate::base::{Code, Result, fail};
use crate::cli::signals::{CtrlC, ctrl_c};
use crate::registry::check_name;
use crate::store::{Job, JobState};
use crate::train::FitOptions;

/// How long to wait for a server that has stopped answering. The job outlives a restart.
const LONGEST_OUTAGE: Duration = Duration::from_secs(60);
/// The exit code after Ctrl-C.
const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub struct Fit {
    /// The model's name. A name that exists gets a new version.
    #[arg(long)]
    name: String,
    #[command(flatten)]
    data: Data,
    #[command(flatten)]
    options: OptionFlags<FitOptions>,
    #[command(flatten)]
    api: Api,
}

enum Ending {
    Succeeded { version: i64, held_back: Option<String> },
    Interrupted,
}

impl Fit {
    pub async fn run(self) -> Result<ExitCode> {
        check_name(&self.name)?;
        let api = &self.api;
        let mut interrupt = ctrl_c()?;
        let dataset = tokio::select! {
            dataset = self.data.on_server(api) => dataset?,
            _ = interrupt.recv() => return Ok(INTERRUPTED.into()),
        };

        let ending = self.run_job(&dataset, &mut interrupt).await;
        if !matches!(ending, Ok(Ending::Succeeded { .. })) {
            // The server refuses to delete it if the job may yet run.
            dataset.discard(api).await;
        }
        match ending? {
            Ending::Interrupted => Ok(INTERRUPTED.into()),
            Ending::Succeeded { version, held_back } => {
                let mut document = api.get(&["v1", "models", &format!("{}@{version}", self.name)]).await?;
                if let Some(reason) = held_back {
                    document["held_back"] = reason.into();
                }
                summary::show(api, &document)?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }

    /// Submits the job and follows it. Ctrl-C cancels it.
    async fn run_job(&self, dataset: &RemoteDataset, interrupt: &mut CtrlC) -> Result<Ending> {
        let api = &self.api;
        let mut options = self.options.given.clone();
        options.insert("dataset".into(), dataset.reference.clone().into());
        let request = api.request(Method::POST, &["v1", "models", &self.name, "fit"])?.json(&options);
        let job: Job = typed(&api.answer(request).await?)?;
        tokio::select! {
            ending = self.follow(&job.id) => ending,
            _ = interrupt.recv() => {
                api.send(api.request(Method::POST, &["v1", "jobs", &job.id, "cancel"])?).await?;
                terminal::note(&format!("Cancelled job {}.", job.id));
                Ok(Ending::Interrupted)
            }
        }
    }

    /// Shows the job's progress until it ends.
    async fn follow(&self, id: &str) -> Result<Ending> {
        let api = &self.api;
        let bar = progress::fit_bar(self.options.given.get("max_iterations").and_then(Value::as_u64));
        bar.set_message("starting");
        let mut last_answer = Instant::now();
        loop {
            let request = api.request(Method::GET, &["v1", "jobs", id])?.query(&[("wait", 0.5)]);
            let job: Job = match api.answer(request).await {
                Ok(answer) => typed(&answer)?,
                Err(error) if error.code == Code::Unavailable && last_answer.elapsed() < LONGEST_OUTAGE => {
                    bar.set_message("waiting for the server");
                    tokio::time::sleep(Duration::from_secs(1)).await;
                    continue;
                }
                Err(error) => fail!(Unavailable, "{error}\nThe job may still run; see `logitd jobs {id}`."),
            };
            last_answer = Instant::now();
            match job {
                Job { version: Some(version), held_back, .. } => return Ok(Ending::Succeeded { version, held_back }),
                Job { error: Some(error), .. } => return Err(with_hint(error)),
                Job { state: JobState::Cancelled, .. } => fail!(Conflict, "job {id} was cancelled"),
                Job { state: JobState::Queued, .. } => bar.set_message("waiting for a worker"),
                Job { progress: None, .. } => bar.set_message("preparing"),
                Job { progress: Some(progress), .. } => {
                    bar.set_position(progress.iteration);
                    bar.set_message(format!("update {}, loss {:.8}", progress.iteration, progress.loss));
                }
            }
        }
    }
}
