//! `logitd models`, `promote`, `revise` and `history`.

use std::collections::BTreeMap;

use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::api::{Api, typed};
use super::flags::OptionFlags;
use super::summary;
use super::terminal::{print, print_json, print_table};
use crate::base::{Result, fail};
use crate::model::{FitMetrics, Warning};
use crate::registry::Reference;
use crate::report::figures::{fixed, time};
use crate::report::history::history_table;
use crate::report::table::Table;
use crate::revision::ReviseOptions;
use crate::store::Event;

#[derive(clap::Args)]
pub struct Models {
    /// A name to list its versions, or name@version to show one.
    model: Option<String>,
    #[command(flatten)]
    api: Api,
}

#[derive(Deserialize)]
struct ListedModel {
    name: String,
    aliases: BTreeMap<String, i64>,
    versions: u64,
    newest: i64,
}

#[derive(Deserialize)]
struct ListedVersion {
    version: i64,
    aliases: Vec<String>,
    created_at: String,
    warnings: Vec<Warning>,
    metrics: Option<FitMetrics>,
}

impl Models {
    pub async fn run(self) -> Result<()> {
        let api = &self.api;
        match &self.model {
            None => list_models(api).await,
            Some(version) if version.contains('@') => summary::show(api, &api.get(&["v1", "models", version]).await?),
            Some(name) => list_versions(api, name).await,
        }
    }
}

async fn list_models(api: &Api) -> Result<()> {
    let items = api.get_all(&["v1", "models"]).await?;
    if api.json {
        return print_json(&items.into());
    }
    let mut table = Table::new(&["Name", "Aliases"], &["Versions", "Newest"]);
    for item in &items {
        let model: ListedModel = typed(item)?;
        let aliases: Vec<_> = model.aliases.iter().map(|(alias, version)| format!("{alias}={version}")).collect();
        table.row([model.name, aliases.join(", "), model.versions.to_string(), model.newest.to_string()]);
    }
    print_table(&table)
}

async fn list_versions(api: &Api, name: &str) -> Result<()> {
    let items = api.get_all(&["v1", "models", name, "versions"]).await?;
    if api.json {
        return print_json(&items.into());
    }
    let mut table =
        Table::new(&["Version", "Aliases", "Created (UTC)", "Warnings"], &["Training AUC", "Validation AUC"]);
    for item in &items {
        let listed: ListedVersion = typed(item)?;
        let warnings: Vec<_> = listed.warnings.iter().map(|warning| warning.code.to_string()).collect();
        let training = listed.metrics.as_ref().and_then(|metrics| metrics.training.as_ref());
        let validation = listed.metrics.as_ref().and_then(|metrics| metrics.validation.as_ref());
        table.row([
            format!("{name}@{}", listed.version),
            listed.aliases.join(", "),
            time(&listed.created_at),
            warnings.join(", "),
            fixed(training.map(|metrics| metrics.auc), 4),
            fixed(validation.map(|metrics| metrics.auc), 4),
        ]);
    }
    print_table(&table)
}

#[derive(clap::Args)]
pub struct Promote {
    /// name@version, or name@alias.
    model: String,
    /// The alias to move.
    #[arg(long, default_value = "live")]
    alias: String,
    /// Does nothing unless the alias has this version now.
    #[arg(long, value_name = "VERSION")]
    from: Option<i64>,
    /// Promotes a version even if it needs an input that the live one does not, or lacks one of its outputs.
    #[arg(long)]
    breaking: bool,
    /// Why, for the history.
    #[arg(long)]
    note: Option<String>,
    #[command(flatten)]
    api: Api,
}

impl Promote {
    pub async fn run(self) -> Result<()> {
        let Self { model, alias, from, breaking, note, api } = &self;
        let name = Reference::parse(model)?.name;
        if name == model {
            fail!(
                InvalidOptions,
                "name the version too, as in `logitd promote {name}@2`; `logitd models {name}` lists them"
            );
        }
        let document = api.get(&["v1", "models", model]).await?;
        let version = &document["version"];
        let request = api.request(Method::PUT, &["v1", "models", name, "aliases", alias])?;
        let target = json!({"version": version, "from": from, "breaking": breaking, "note": note});
        let answer = api.answer(request.json(&target)).await?;
        if api.json {
            return print_json(&answer);
        }
        print(&format!("{name}@{version} is now {alias}.\n"))
    }
}

#[derive(clap::Args)]
pub struct Revise {
    /// A name for its live version, or name@version.
    model: String,
    #[command(flatten)]
    options: OptionFlags<ReviseOptions>,
    #[command(flatten)]
    api: Api,
}

impl Revise {
    pub async fn run(self) -> Result<()> {
        let api = &self.api;
        if self.options.given.is_empty() {
            fail!(InvalidOptions, "say what to change, as in `logitd revise {} --cutoff 0.15`", self.model);
        }
        let request = api.request(Method::POST, &["v1", "models", &self.model, "revise"])?;
        let document = api.answer(request.json(&self.options.given)).await?;
        summary::show_revision(api, &document)
    }
}

#[derive(clap::Args)]
pub struct History {
    /// A model's name. Without one, an admin key gets every event of the server.
    name: Option<String>,
    #[command(flatten)]
    api: Api,
}

impl History {
    pub async fn run(self) -> Result<()> {
        let path = match &self.name {
            Some(name) => vec!["v1", "models", name, "history"],
            None => vec!["v1", "history"],
        };
        let items = self.api.get_all(&path).await?.into();
        if self.api.json {
            return print_json(&items);
        }
        print_table(&history_table(&typed::<Vec<Event>>(&items)?))
    }
}
