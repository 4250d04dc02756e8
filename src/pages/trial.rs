//! Trying a customer, in a form that is made from the model's schema.

use askama::Template;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::advice::in_page_words;
use super::model::Subject;
use super::{Reply, Visit, show_with};
use crate::base::{Error, Result, fail};
use crate::cell::decimal::Mark;
use crate::model::Model;
use crate::report::figures::{in_words, percent};
use crate::report::table::{Cell, Table, Tone, cells, largest};

/// The contributions that are drawn, from the largest in either direction.
const MOST_CONTRIBUTIONS: usize = 20;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TrialForm {
    /// One for each field, in the schema's order. An empty one is a missing value.
    value: Vec<String>,
}

struct Field {
    name: String,
    value: String,
    choices: Vec<String>,
    /// Whether `choices` are all that the field takes.
    is_closed: bool,
    may_be_empty: bool,
    is_number: bool,
    hint: Option<String>,
    problem: Option<String>,
}

/// A prediction, as the API answers it.
#[derive(Deserialize)]
struct Answer {
    probability: f64,
    #[serde(default)]
    horizons: Vec<Horizon>,
    score: Option<f64>,
    grade: Option<String>,
    decision: Option<String>,
    #[serde(default)]
    contributions: Map<String, Value>,
    #[serde(default)]
    reasons: Vec<Reason>,
    #[serde(default)]
    warnings: Vec<FieldWarning>,
}

#[derive(Deserialize)]
struct Horizon {
    months: u32,
    probability: f64,
}

#[derive(Deserialize)]
struct Reason {
    feature: String,
    code: Option<String>,
}

#[derive(Deserialize)]
struct FieldWarning {
    code: String,
    field: String,
}

#[derive(Template)]
#[template(path = "trial.html", config = "src/report/askama.toml")]
struct TrialPage<'a> {
    visit: &'a Visit,
    subject: &'a Subject,
    fields: Vec<Field>,
    answer: Option<Answer>,
    /// For a scorecard, in place of the contributions.
    points: Option<Table>,
    problem: Option<&'a Error>,
}

/// The form, with the schema's example in it or, once it has been sent, with its answer.
pub async fn page(visit: &Visit, reference: &str, sent: Option<TrialForm>) -> Result<Reply> {
    if !visit.may_read() {
        // A score key gets no version by a bare name that the API would not give it.
        visit.service.find(visit.caller, reference).await?;
    }
    let subject = Subject::find(visit, reference).await?;
    let served = visit.service.find(visit.caller, &subject.title()).await?;
    let mut fields = fields(&visit.service.schema(visit.caller, served.clone()).await?);
    let mut answer: Option<Answer> = None;
    let mut problem = None;
    if let Some(form) = sent {
        let has_decimal_comma = served.scorer()?.reading.convention.trained_with() == Some(Mark::Comma);
        let record = fill_in(&mut fields, form, has_decimal_comma)?;
        match visit.service.try_record(visit.caller, served, &record).await {
            Ok(prediction) => answer = Some(serde_json::from_value(prediction).map_err(Error::internal)?),
            Err(error) => {
                mark_problems(&mut fields, &error);
                problem = Some(error);
            }
        }
    }
    let mut points = None;
    if let Some(answer) = answer.as_ref().filter(|answer| answer.score.is_some() && visit.may_read()) {
        points = answer.points_table(&visit.service.version(visit.caller, subject.reference()).await?.content.model);
    }
    show_with(
        &TrialPage { visit, subject: &subject, fields, answer, points, problem: problem.as_ref() },
        problem.as_ref(),
    )
}

fn fields(schema: &Value) -> Vec<Field> {
    let as_typed = |value: &Value| if value.is_null() { String::new() } else { in_words(value) };
    let mut fields = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let listed = property["enum"].as_array().or(property["examples"].as_array());
        fields.push(Field {
            name: name.clone(),
            value: as_typed(&schema["examples"][0][name]),
            choices: listed.into_iter().flatten().filter(|level| !level.is_null()).map(in_words).collect(),
            is_closed: property["enum"].is_array(),
            may_be_empty: property["type"].is_array(),
            is_number: property["type"] == "number" || property["type"][0] == "number",
            hint: property["description"].as_str().map(String::from),
            problem: None,
        });
    }
    fields
}

/// Puts what was typed into the fields, and returns it as a record. Scoring reads a number from its text.
fn fill_in(fields: &mut [Field], form: TrialForm, has_decimal_comma: bool) -> Result<Value> {
    if form.value.len() != fields.len() {
        fail!(MalformedRequest, "the form does not match the model's fields; open the page again");
    }
    let mut record = Map::new();
    for (field, text) in fields.iter_mut().zip(form.value) {
        // The form then shows the number as it was read.
        field.value = plain_number(&text, has_decimal_comma).filter(|_| field.is_number).unwrap_or(text);
        record.insert(field.name.clone(), super::typed(&field.value).into());
    }
    Ok(record.into())
}

/// A number as people type it, such as 52,000, without its marks of thousands. The marks are the training file's.
fn plain_number(text: &str, has_decimal_comma: bool) -> Option<String> {
    let (thousands, decimal) = if has_decimal_comma { ('.', ',') } else { (',', '.') };
    let (whole, fraction) = text.trim().split_once(decimal).unwrap_or((text.trim(), ""));
    let groups: Vec<_> = whole.split([thousands, ' ', '\'']).collect();
    let first = groups[0].trim_start_matches('-');
    let starts_well = (1..=3).contains(&first.len()) && !first.starts_with('0');
    if groups.len() > 1 && !(starts_well && groups[1..].iter().all(|group| group.len() == 3)) {
        return None;
    }
    let plain = format!("{}.{fraction}", groups.concat());
    let number: f64 = plain.parse().ok()?;
    // With three decimals, the point would be taken for thousands when the form is sent again.
    let is_ambiguous = has_decimal_comma && fraction.len() == 3;
    Some(if is_ambiguous { format!("{number:.4}") } else { plain.trim_end_matches('.').to_owned() })
}

fn mark_problems(fields: &mut [Field], error: &Error) {
    for wrong in &error.errors {
        if let Some(field) = fields.iter_mut().find(|field| field.name == wrong.field) {
            field.problem = Some(in_page_words(&wrong.message));
        }
    }
}

impl Answer {
    /// From the one that raises the risk most to the one that lowers it most.
    fn contributions_table(&self) -> Table {
        let mut effects: Vec<(&String, f64)> =
            self.contributions.iter().map(|(feature, value)| (feature, value.as_f64().unwrap_or(0.0))).collect();
        effects.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        effects.truncate(MOST_CONTRIBUTIONS);
        effects.sort_by(|a, b| b.1.total_cmp(&a.1));
        let widest = largest(effects.iter().map(|(_, effect)| *effect));
        let mut table = Table::new(&["Feature", "Reason"], &["Effect on the log-odds"]);
        for (feature, effect) in effects {
            table.row(cells![feature.as_str(), self.reason_badge(feature), Cell::effect(effect, widest)]);
        }
        table.without_empty_columns()
    }

    /// Each feature's points, which add up to the score. `None` unless the model is a scorecard that can explain.
    fn points_table(&self, model: &Model) -> Option<Table> {
        let scorecard = model.predictor.terms.scorecard()?;
        let scale = model.policy.points?;
        let share = scorecard.share(model.predictor.intercept.estimate, scale);
        let decimals = if scorecard.rounded_on.is_some() { 0 } else { 1 };
        let widest = largest(self.contributions.values().filter_map(Value::as_f64));
        let mut table = Table::new(&["Feature", "Reason"], &["Points", "Against the average"]);
        if scorecard.base_points != 0.0 {
            table.row(cells!["(base)", "", format!("{:.decimals$}", scorecard.base_points), ""]);
        }
        for (at, feature) in model.predictor.features.iter().enumerate() {
            let contribution = self.contributions.get(&feature.name)?.as_f64()?;
            let points = share - scale.factor() * (contribution + model.measurements.means.effect(at)?);
            let gain =
                Cell { text: format!("{:+.1}", -scale.factor() * contribution), ..Cell::effect(contribution, widest) };
            table.row(cells![
                feature.name.as_str(),
                self.reason_badge(&feature.name),
                format!("{points:.decimals$}"),
                gain
            ]);
        }
        table.row(cells!["Score", "", format!("{:.decimals$}", self.score?), ""]);
        Some(table.without_empty_columns())
    }

    /// The feature's rank among the reasons for a refusal, with its code.
    fn reason_badge(&self, feature: &str) -> Cell {
        let Some(rank) = self.reasons.iter().position(|reason| reason.feature == feature) else {
            return Cell::default();
        };
        Cell { remark: self.reasons[rank].code.clone(), ..Cell::badge((rank + 1).to_string(), Tone::Bad) }
    }
}
