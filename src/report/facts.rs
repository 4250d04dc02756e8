//! What a model is and what it was fitted on, in words.

use serde_json::Value;

use super::figures::{api_name, count, exact_percent, figure, in_words, percent, time};
use super::table::Table;
use crate::model::{Calibration, DropReason, Fit, Group, Metrics, Model, Terms, TimeOptions, Version, WeightKind};

pub struct Fact {
    pub name: String,
    pub text: String,
}

fn fact(name: &str, text: impl Into<String>) -> Fact {
    Fact { name: name.into(), text: text.into() }
}

pub fn kind(model: &Model) -> &'static str {
    match model.predictor.terms {
        Terms::Linear(_) => "Plain",
        Terms::Scorecard(_) => "Scorecard",
        Terms::Curves { .. } => "Curves",
    }
}

/// The training data's name, or else its id.
pub fn dataset(model: &Model) -> Option<&str> {
    model.origin.dataset_name.as_deref().or(model.origin.dataset.as_deref())
}

/// Where the version came from.
pub fn origin(version: &Version) -> Vec<Fact> {
    let model = &version.model;
    let mut facts = vec![fact("Created", format!("{} UTC", time(&version.created_at)))];
    if let Some(parent) = model.origin.parent {
        facts.push(fact("Revises", format!("{}@{parent}, with no refit", version.name)));
    }
    if let Some(calibration) = &model.origin.calibration {
        facts.push(fact("Recalibrated", recalibration(calibration)));
    }
    if let Some(on) = &model.measurements.measured_on {
        let name = on.dataset_name.as_ref().unwrap_or(&on.dataset);
        facts.push(fact("Measured on", format!("{name}. Reasons and drift are measured from its rows.")));
    }
    match (&model.origin.dataset_name, &model.origin.dataset) {
        (Some(name), Some(id)) => facts.push(fact("Dataset", format!("{name} (id {id})"))),
        (None, Some(id)) => facts.push(fact("Dataset", format!("It has no name. Its id is {id}."))),
        _ => {}
    }
    if let Some(target) = &model.origin.target {
        let default = target.positive.join(" or ");
        let repaid = target.negative.join(" or ");
        facts.push(fact("Target", format!("{}: {default} is a default, and {repaid} is not", target.column)));
    }
    match &model.origin.fit {
        Some(fit) => facts.extend([fact("Training rows", training_rows(model, fit)), fact("Fit", how_it_went(fit))]),
        None => facts.push(fact("Fit", "Fitted elsewhere and imported, so there are no training figures.")),
    }
    if let Some(group) = &model.origin.group {
        facts.push(fact("Groups", groups(group)));
    }
    if !model.predictor.reading.missing_tokens.is_empty() {
        facts.push(fact("Read as missing", model.predictor.reading.missing_tokens.join(", ")));
    }
    if let Some(points) = model.policy.points {
        let scale =
            format!("{} at odds of {} to 1, and {} more to double the odds", points.base, points.odds, points.pdo);
        facts.push(fact("Points", scale));
    }
    facts
}

pub fn groups(group: &Group) -> String {
    format!("Rows with the same {} belong together. There are {} groups.", group.column, count(group.groups as f64))
}

pub fn recalibration(calibration: &Calibration) -> String {
    format!(
        "The intercept was moved by {:+.4}, so that the mean probability of {} rows is {}.",
        calibration.shift,
        count(calibration.rows as f64),
        percent(calibration.rate)
    )
}

fn training_rows(model: &Model, fit: &Fit) -> String {
    let mut text = count(fit.rows as f64);
    let training = model.measurements.training();
    let is_weighted = model.origin.options.contains_key("weight");
    if let Some(training) = training.filter(|training| is_weighted && training.total_weight() > 0.0) {
        text += &format!(", which stand for {} loans by their weights", count(training.total_weight().round()));
    }
    if model.origin.weight_kind == Some(WeightKind::Sample) {
        text += ". Those are sampling weights, which add no evidence";
    }
    match training.and_then(Metrics::default_rate) {
        Some(rate) if model.origin.options.contains_key("population_rate") => {
            text += &format!(". They are a sample of a population in which {} default", percent(rate));
        }
        Some(rate) if let Some(timing) = &model.predictor.timing => {
            text += &format!(". Of such loans, {} default within {} months", percent(rate), timing.horizons[0]);
        }
        Some(rate) if is_weighted => text += &format!(". Of those loans, {} defaulted", percent(rate)),
        Some(rate) => text += &format!(", of which {} defaulted ({})", count(fit.positives as f64), percent(rate)),
        None => {}
    }
    if fit.rows_skipped > 0 {
        text += &format!(". Rows skipped for their target, weight or filter: {}", count(fit.rows_skipped as f64));
    }
    text + "."
}

fn how_it_went(fit: &Fit) -> String {
    let ending = if fit.converged { "converged" } else { "did not converge" };
    let solver = api_name(&fit.solver);
    let mut text = format!("The solver {solver} {ending} in {} updates.", count(fit.iterations as f64));
    text += &format!(" The log-likelihood is {:.3}.", fit.log_likelihood);
    if fit.l2 > 0.0 {
        text += &format!(" The ridge strength is {}.", figure(fit.l2));
    }
    text
}

/// The options of the fit. Those that a revision can change are shown from the model itself, elsewhere.
pub fn options(model: &Model) -> Vec<Fact> {
    let mut facts = Vec::new();
    for (option, value) in &model.origin.options {
        let words = in_words(value);
        facts.push(match option.as_str() {
            "positive" | "negative" | "points" | "reason_codes" | "grades" | "cutoff" | "note" | "promote"
            | "weight_kind" => continue,
            "scorecard" | "curves" if words.is_empty() => continue,
            "validation" => fact("Validation", validation(value)),
            "time" => fact("Time to default", model.origin.time().as_ref().map_or(words, watching)),
            "l2" if words == "cv" => fact("Ridge", "Its strength was chosen by cross-validation."),
            "l2" => fact("Ridge strength", words),
            "l1" => fact("Lasso strength", words),
            "features" => fact("Columns chosen", words),
            "exclude" => fact("Columns excluded", words),
            "categorical" => fact("Numbers read as levels", words),
            "reference" => fact("Reference levels", words),
            "weight" => fact("Column of weights", words),
            "where" => fact("Only rows where", words),
            "fields" => fact("Callers' names for inputs", words),
            "derive" => fact("Derived fields", words),
            "population_rate" => fact("Population default rate", value.as_f64().map_or(words, exact_percent)),
            "unseen" if words == "average" => fact("Unseen values", "They score as the average, with a warning."),
            "unseen" => fact("Unseen values", "They are refused."),
            "max_iterations" => fact("Most updates", words),
            "max_features" => fact("Most features", words),
            other => fact(&capitalised(&other.replace('_', " ")), words),
        });
    }
    facts
}

fn watching(time: &TimeOptions) -> String {
    let mut text = match time.start.as_ref().zip(time.as_of.as_ref()) {
        Some((start, as_of)) => format!("Each loan was watched from the day in {start} until {as_of}."),
        None => format!("Each loan was watched for the months in {}.", time.observed.as_deref().unwrap_or_default()),
    };
    if let Some(column) = &time.defaulted_at {
        text += &format!(" The column {column} says when it defaulted.");
    }
    let horizons: Vec<_> = time.horizons().iter().map(u32::to_string).collect();
    format!("{text} Horizons, in months: {}.", horizons.join(", "))
}

fn validation(option: &Value) -> String {
    let seed = option["seed"].as_u64().unwrap_or(0);
    if let Some(share) = option["holdout"].as_f64() {
        format!("A random {} of the rows was kept out of training (seed {seed}).", exact_percent(share))
    } else if let Some(folds) = option["folds"].as_u64() {
        format!("Each of {folds} folds was scored by a model that never saw it (seed {seed}).")
    } else if let Some(column) = option["column"].as_str() {
        format!("Rows whose {column} is {} or later were kept out of training.", in_words(&option["from"]))
    } else {
        format!("On the dataset {}.", in_words(&option["dataset"]))
    }
}

pub fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    match characters.next() {
        Some(first) => first.to_uppercase().chain(characters).collect(),
        None => String::new(),
    }
}

pub fn dropped_table(model: &Model) -> Table {
    let mut table = Table::new(&["Column", "Why it was left out"], &[]);
    for column in &model.origin.dropped {
        let why = match column.reason {
            DropReason::Identifier => "It identifies a row, and says nothing of a new applicant.",
            DropReason::Date => "It is a date, and new applicants come after all of its values.",
            DropReason::Constant => "It has the same value in every row.",
            DropReason::Empty => "It has no values.",
            DropReason::TooManyLevels => "It has too many different values to estimate.",
            DropReason::Validation => "It splits the rows for validation.",
            DropReason::Time => "It says how long a loan was watched, or when it defaulted.",
            DropReason::TargetInput => "It would give the outcome away, since the target comes from the same column.",
            DropReason::NotSelected => "Other features add more, and max_features leaves no room for it.",
            DropReason::LowInformationValue => "It does too little to tell defaults from repaid loans.",
        };
        table.row([column.name.as_str(), why]);
    }
    table
}
