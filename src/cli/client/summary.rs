//! A model in a terminal. The verdict comes last, where it is seen.

use serde_json::Value;

use super::api::{Api, typed};
use super::terminal::{Text, note, print_json};
use crate::base::Result;
use crate::model::{Card, CheckStatus, Derived, Fit, Model, Terms, Version, Warning, WarningCode};
use crate::report::coefficients::coefficients_table;
use crate::report::cutoffs::{own_cutoff, own_grades_table};
use crate::report::distribution::bins_table;
use crate::report::features::{curves_table, ranked};
use crate::report::figures::{api_name, api_words, count, exact_percent, figure, fixed};
use crate::report::performance::{metrics_table, samples};
use crate::report::table::Table;
use crate::report::{facts, pairs, verdict};
use crate::store::LIVE;

const EXCLUDING: &str = " To leave a column out, add --exclude COLUMN.";

pub fn show(api: &Api, document: &Value) -> Result<()> {
    print_version(api, document, summary)
}

/// A revision keeps its parent's terms, so only what it can change is shown.
pub fn show_revision(api: &Api, document: &Value) -> Result<()> {
    print_version(api, document, revision_summary)
}

fn print_version(api: &Api, document: &Value, describe: fn(&Version) -> Text) -> Result<()> {
    let version: Version = typed(document)?;
    if api.json {
        print_json(document)?;
        // A script's output is seldom read, so its warnings go to standard error as well.
        for warning in &version.model.warnings {
            note(&warning_line(warning));
        }
        return Ok(());
    }
    let mut text = describe(&version);
    // The summary has given any reason that the model itself shows.
    if let Some(reason) = document["held_back"].as_str().filter(|reason| Some(*reason) != version.model.held_back()) {
        text.line(format!("It was not promoted, since {reason}. Once they are ready, add --breaking."));
    }
    text.print()
}

fn summary(version: &Version) -> Text {
    let model = &version.model;
    let mut text = Text::default();
    text.line(headline(version));
    match &model.predictor.terms {
        Terms::Linear(_) => text.table(&coefficients_table(model)),
        Terms::Scorecard(scorecard) => {
            if model.origin.fit.is_some() {
                text.table(&coefficients_table(model));
            }
            if scorecard.base_points != 0.0 {
                text.paragraph(format!("Every score starts from {} points.", scorecard.base_points));
            }
            for card in &scorecard.cards {
                text.table(&card_table(card));
            }
        }
        Terms::Curves { pairs: found, .. } => {
            text.table(&curves_table(&ranked(model)));
            text.line("Log-odds are against the average applicant. The report draws each curve whole.");
            if !found.is_empty() {
                let mut table = Table::new(&["Pair"], &["Importance"]);
                for pair in found {
                    table.row([pairs::title(pair), fixed(pair.importance, 3)]);
                }
                text.table(&table);
            }
        }
    }
    if let Some(fit) = &model.origin.fit {
        add_fit(&mut text, model, fit);
    }
    if model.measurements.metrics.is_some() {
        text.table(&metrics_table(&samples(model)));
    }
    if let Some(sample) = samples(model).last().filter(|sample| sample.metrics.time.is_some()) {
        text.table(&crate::report::time::horizons_table(model, sample.metrics));
    }
    add_ending(&mut text, version);
    text
}

fn revision_summary(version: &Version) -> Text {
    let mut text = Text::default();
    text.line(headline(version));
    if let Some(parent) = version.model.origin.parent {
        text.line(format!("It revises {}@{parent}.", version.name));
    }
    if let Some(calibration) = &version.model.origin.calibration {
        text.line(facts::recalibration(calibration));
        for note in &calibration.notes {
            text.line(format!("Note: {note}"));
        }
    }
    if version.model.measurements.measured_on.is_some() && version.model.measurements.metrics.is_some() {
        text.table(&metrics_table(&samples(&version.model)));
    }
    add_ending(&mut text, version);
    text
}

/// The policy, the warnings, the verdict and whether the version is live.
fn add_ending(text: &mut Text, version: &Version) {
    let model = &version.model;
    if !model.policy.grades.is_empty() {
        text.table(&own_grades_table(model));
    }
    if let Some(cutoff) = model.policy.cutoff {
        text.paragraph(format!("It approves below a probability of {}.", exact_percent(cutoff)));
        if let Some(effect) = own_cutoff(model) {
            text.line(effect);
        }
    }
    for note in &model.measurements.notes {
        text.paragraph(format!("Note: {note}"));
    }
    for warning in model.other_warnings() {
        text.paragraph(warning_line(warning));
    }
    if !version.aliases.iter().any(|alias| alias == LIVE) {
        add_why_not_live(text, version);
    }
    let found = &model.measurements.verdict;
    text.paragraph(format!("Verdict: {}. {}", found.status, verdict::headline(found)));
    for check in found.checks.iter().filter(|check| check.status != CheckStatus::Pass) {
        let hint = if check.name == WarningCode::Leak.to_string() { EXCLUDING } else { "" };
        text.line(format!("  {} ({}): {}{hint}", verdict::title(check), api_words(&check.status), check.message));
    }
}

fn headline(version: &Version) -> String {
    let mut line = format!("{}@{}", version.name, version.version);
    if !version.aliases.is_empty() {
        line += &format!(" ({})", version.aliases.join(", "));
    }
    if let Some(target) = &version.model.origin.target {
        line += &format!(": the probability that {} is {}", target.column, target.positive.join(" or "));
    }
    line
}

pub fn warning_line(warning: &Warning) -> String {
    // The server's message speaks of JSON options.
    let hint = match warning.code {
        WarningCode::Leak => EXCLUDING,
        WarningCode::NotLinear => " Here that is --curves.",
        _ => "",
    };
    format!("Warning ({}): {}{hint}", warning.code, warning.message)
}

fn add_why_not_live(text: &mut Text, version: &Version) {
    let promote = format!("logitd promote {}@{}", version.name, version.version);
    match verdict::held_back(&version.model) {
        Some(reason) => {
            text.paragraph(format!("This version is held back, and is not live: {reason}."));
            text.line(format!("To make it live all the same: {promote}"));
        }
        None => text.paragraph(format!("This version is not live. To make it so: {promote}")),
    }
}

fn card_table(card: &Card) -> Table {
    let iv = card.iv.map(|iv| format!(" (IV {iv:.3})")).unwrap_or_default();
    bins_table(card, &format!("{}{iv}", card.feature))
}

fn add_fit(text: &mut Text, model: &Model, fit: &Fit) {
    let deviance = -2.0 * fit.log_likelihood;
    let ridge = if fit.l2 > 0.0 { format!("   l2: {}", figure(fit.l2)) } else { String::new() };
    text.paragraph(format!("Residual deviance: {deviance:.2}   Log-likelihood: {:.2}{ridge}", fit.log_likelihood));
    let ending = if fit.converged { "converged" } else { "NOT converged" };
    text.line(format!("Solver {}, {ending} after {} updates", api_name(&fit.solver), fit.iterations));
    for Derived { name, expression } in &model.predictor.derived {
        text.line(format!("Derived: {name} = {expression}"));
    }
    if let Some(condition) = &model.origin.filter {
        text.line(format!("Only rows where {condition}"));
    }
    if let Some(group) = &model.origin.group {
        text.line(facts::groups(group));
    }
    if let Some((weight, kind)) = model.origin.weight().zip(model.origin.weight_kind) {
        text.line(format!("Weights: {weight}, of the kind {}", api_name(&kind)));
    }
    if fit.rows_skipped > 0 {
        text.line(format!("Rows skipped: {}", count(fit.rows_skipped as f64)));
    }
    if !model.origin.dropped.is_empty() {
        let dropped: Vec<_> = model
            .origin
            .dropped
            .iter()
            .map(|column| format!("{} ({})", column.name, api_words(&column.reason)))
            .collect();
        text.line(format!("Left out: {}", dropped.join(", ")));
    }
}
