//! `logitd shadow`.

use reqwest::Method;
use serde_json::json;

use super::api::{Api, typed};
use super::terminal::{Text, print, print_json};
use crate::base::{Result, counted};
use crate::registry::Reference;
use crate::report::figures::{percent, time};
use crate::service::ShadowReport;

#[derive(clap::Args)]
pub struct Shadow {
    /// name@version to make that version the shadow, or a name to see how its shadow does.
    model: String,
    /// Ends the model's shadow.
    #[arg(long)]
    stop: bool,
    #[command(flatten)]
    api: Api,
}

impl Shadow {
    pub async fn run(self) -> Result<()> {
        let Self { model, stop, api } = &self;
        let name = Reference::parse(model)?.name;
        let path = ["v1", "models", name, "shadow"];
        if *stop {
            api.send(api.request(Method::DELETE, &path)?).await?;
            return if api.json { print_json(&json!({})) } else { print(&format!("{name} has no shadow now.\n")) };
        }
        let answer = if name == model {
            api.get(&path).await?
        } else {
            let document = api.get(&["v1", "models", model]).await?;
            api.answer(api.request(Method::PUT, &path)?.json(&json!({"version": document["version"]}))).await?
        };
        if api.json { print_json(&answer) } else { describe(&typed(&answer)?).print() }
    }
}

fn describe(report: &ShadowReport) -> Text {
    let ShadowReport { model, version, live, records, refused, dropped, .. } = report;
    let mut text = Text::default();
    text.line(format!("{model}@{version} shadows {model}@{live}, since {} UTC.", time(&report.since)));
    text.line(format!("It was given {}, and refused {refused}.", counted(*records, "record")));
    for (field, count) in &report.refused_fields {
        text.line(format!("It refused {count} for {field}."));
    }
    if *dropped > 0 {
        text.line(format!("It was not given {dropped} more, since the server was busy."));
    }
    if let (Some(live), Some(shadow)) = (report.mean_probability.live, report.mean_probability.shadow) {
        text.line(format!("Its mean probability is {}, against {} live.", percent(shadow), percent(live)));
        if let Some(changed) = &report.decisions {
            text.line(format!(
                "It would decline {} who were approved, and approve {} who were declined.",
                changed.approve_to_decline, changed.decline_to_approve
            ));
        }
    }
    text
}
