//! `logitd evaluate` and `logitd back-tests`.

use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::api::{Api, typed};
use super::summary::warning_line;
use super::terminal::{Text, print_json, print_table};
use super::upload::Data;
use crate::base::Result;
use crate::model::{BackTest, Evaluation};
use crate::report::backtests;
use crate::report::cutoffs::{by_tenths, cutoffs_table, grades_table};
use crate::report::drift::drift_table;
use crate::report::figures::{count, fixed, p_value};
use crate::report::performance::{Sample, deciles_table, metrics_table};

#[derive(clap::Args)]
pub struct Evaluate {
    /// A name for its live version, or name@version.
    model: String,
    /// Another version to measure on the same rows, with a paired test of the two AUCs.
    #[arg(long, value_name = "MODEL")]
    against: Option<String>,
    /// The outcome's column, where it is not the model's own target.
    #[arg(long, value_name = "COLUMN")]
    target: Option<String>,
    /// A SQL condition that chooses the rows, in place of the one that the model was fitted with.
    #[arg(long = "where", value_name = "CONDITION")]
    filter: Option<String>,
    /// A column to give figures by: one row for each of its levels, or each period of its dates.
    #[arg(long, value_name = "COLUMN")]
    by: Option<String>,
    /// For a --by column of dates. By default quarter.
    #[arg(long, requires = "by", value_parser = ["month", "quarter", "year"])]
    period: Option<String>,
    /// For a model with a population rate: whether these rows were sampled as its training rows were. By default their default rate decides.
    #[arg(long, value_name = "true|false")]
    sampled: Option<bool>,
    /// false leaves the rows unweighted. A model with sampling weights needs that for a file without its column.
    #[arg(long, value_name = "true|false")]
    weight: Option<bool>,
    /// For a model with time: the day on which these outcomes were taken.
    #[arg(long, value_name = "DATE")]
    as_of: Option<String>,
    /// The --by segment to compare the others with. By default the large one that is approved most.
    #[arg(long, requires = "by", value_name = "SEGMENT")]
    reference: Option<String>,
    #[command(flatten)]
    data: Data,
    #[command(flatten)]
    api: Api,
}

/// The version that an answer is about.
#[derive(Deserialize)]
pub struct Subject {
    pub model: String,
    pub version: i64,
}

impl Evaluate {
    pub async fn run(self) -> Result<()> {
        let api = &self.api;
        let request = api.request(Method::POST, &["v1", "models", &self.model, "evaluate"])?;
        let dataset = self.data.on_server(api).await?;
        let options = json!({
            "dataset": dataset.reference,
            "against": self.against,
            "target": self.target,
            "where": self.filter,
            "by": self.by,
            "period": self.period,
            "sampled": self.sampled,
            "weight": self.weight,
            "as_of": self.as_of,
            "reference": self.reference,
        });
        let answer = api.answer(request.json(&options)).await;
        dataset.discard(api).await;
        let answer = answer?;
        if api.json {
            return print_json(&answer);
        }
        let Subject { model, version } = typed(&answer)?;
        describe(&format!("{model}@{version}"), &typed(&answer)?).print()
    }
}

fn describe(name: &str, evaluation: &Evaluation) -> Text {
    let mut text = Text::default();
    text.line(format!("{name} on {} rows", count(evaluation.rows as f64)));
    if let Some(metrics) = &evaluation.metrics {
        let own = Sample { name: name.into(), metrics };
        match &evaluation.against {
            None => text.table(&metrics_table(&[own])),
            Some(other) => {
                let theirs = Sample { name: format!("{}@{}", other.model, other.version), metrics: &other.metrics };
                text.table(&metrics_table(&[own, theirs]));
                let test = &other.delong;
                text.paragraph(format!(
                    "AUC difference {:+.4}; DeLong's z {}, p {}",
                    test.difference,
                    fixed(test.z, 2),
                    p_value(test.p_value)
                ));
            }
        }
    }
    if let Some(swaps) = &evaluation.swaps {
        text.table(&backtests::swaps_table(swaps));
    }
    if !evaluation.grades.is_empty() {
        text.table(&grades_table(None, &evaluation.grades));
    }
    match &evaluation.by {
        Some(by) => text.table(&backtests::segments_table(by, &evaluation.segments)),
        None => add_whole_book(&mut text, evaluation),
    }
    if let Some(reference) = &evaluation.reference {
        text.line(format!("Ratios, and gaps in log-odds, are against {reference}."));
    }
    for note in &evaluation.notes {
        text.paragraph(format!("Note: {note}"));
    }
    for warning in &evaluation.warnings {
        text.paragraph(warning_line(warning));
    }
    text
}

/// Calibration, cut-offs and drift. With --by these are left out, since they would bury what was asked for.
fn add_whole_book(text: &mut Text, evaluation: &Evaluation) {
    if let Some(metrics) = &evaluation.metrics {
        text.table(&deciles_table(metrics));
    }
    text.table(&cutoffs_table(&by_tenths(&evaluation.cutoffs)));
    if let Some(drift) = &evaluation.drift {
        text.table(&drift_table(drift));
    }
}

#[derive(clap::Args)]
pub struct BackTests {
    /// A name for its live version, or name@version.
    model: String,
    #[command(flatten)]
    api: Api,
}

impl BackTests {
    pub async fn run(self) -> Result<()> {
        let items = self.api.get_all(&["v1", "models", &self.model, "evaluations"]).await?.into();
        if self.api.json {
            return print_json(&items);
        }
        print_table(&backtests::summary_table(&typed::<Vec<BackTest>>(&items)?))
    }
}
