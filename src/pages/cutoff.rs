//! Choosing a cut-off on the curve of approvals against defaults, and the grades. Saving them makes a new version.

use askama::Template;
use serde::Deserialize;

use super::model::{Subject, revise};
use super::{Reply, Visit, show_with, typed};
use crate::base::{Error, Result, fail};
use crate::model::{CutoffPoint, Grade, Model, check_policy};
use crate::report::chart::{Chart, Pick};
use crate::report::cutoffs;
use crate::report::figures::{exact_percent, maybe_percent, percent, rounded};
use crate::report::table::Table;
use crate::report::tiles::Tile;
use crate::revision::ReviseOptions;

/// The empty rows that the form has at first, and gains when more are asked for.
const SPARE_GRADES: usize = 5;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CutoffForm {
    /// The cut-off, in percent.
    percent: Option<f64>,
    /// A name for each row of grades. A row without one is not used.
    grade: Vec<String>,
    /// Each row's bound, in percent.
    below: Vec<String>,
    note: String,
    /// Set by the button that adds rows.
    more_rows: bool,
}

/// One row of the form's grades, as it is typed.
#[derive(Clone, Default)]
struct GradeRow {
    name: String,
    below: String,
}

fn probability(percent: f64) -> Result<f64> {
    // Dividing would turn 7.3% into 0.07299999999999999, and reading the digits again does not.
    match format!("{percent}e-2").parse() {
        Ok(probability) if percent > 0.0 && percent < 100.0 => Ok(probability),
        _ => fail!(InvalidOptions, "a cut-off or a grade's bound must be a percentage between 0 and 100"),
    }
}

fn as_typed(probability: Option<f64>) -> String {
    probability.map(|probability| rounded(100.0 * probability, 12)).unwrap_or_default()
}

impl CutoffForm {
    fn cutoff(&self) -> Result<Option<f64>> {
        self.percent.map(probability).transpose()
    }

    fn grade_rows(&self) -> Vec<GradeRow> {
        let rows = self.grade.iter().zip(&self.below);
        rows.map(|(name, below)| GradeRow { name: name.clone(), below: below.clone() }).collect()
    }

    /// Grades that are still being typed are not wrong yet.
    fn problem(&self) -> Option<Error> {
        if self.more_rows {
            return self.cutoff().err();
        }
        self.options().and_then(|options| check_policy(&options.grades.unwrap_or_default(), None)).err()
    }

    fn has_grades(&self) -> bool {
        self.more_rows || self.grade.iter().any(|name| !name.is_empty())
    }

    fn options(&self) -> Result<ReviseOptions> {
        let mut grades = Vec::new();
        for row in self.grade_rows() {
            let below = typed(&row.below).map(|text| probability(text.parse().unwrap_or(f64::NAN))).transpose()?;
            match typed(&row.name) {
                Some(name) => grades.push(Grade { name, below }),
                None if below.is_some() => fail!(InvalidOptions, "give the grade below {}% a name", row.below),
                None => {}
            }
        }
        Ok(ReviseOptions {
            cutoff: Some(self.cutoff()?),
            grades: (!self.grade.is_empty()).then_some(grades),
            note: typed(&self.note),
            ..ReviseOptions::default()
        })
    }
}

#[derive(Template)]
#[template(path = "cutoff.html", config = "src/report/askama.toml")]
struct CutoffPage<'a> {
    visit: &'a Visit,
    subject: &'a Subject,
    /// With the form's policy, as it would be saved.
    model: &'a Model,
    is_saved: bool,
    /// The cut-off that is being looked at: the one in the form, or else the model's own.
    cutoff: Option<f64>,
    form: &'a CutoffForm,
    problem: Option<&'a Error>,
}

pub async fn page(visit: &Visit, reference: &str, form: CutoffForm) -> Result<Reply> {
    let subject = Subject::find(visit, reference).await?;
    show(visit, &subject, &form, form.problem()).await
}

pub async fn save(visit: &Visit, reference: &str, form: CutoffForm) -> Result<Reply> {
    let subject = Subject::find(visit, reference).await?;
    let saved = async { revise(visit, &subject, form.options()?).await };
    match saved.await {
        Ok(reply) => Ok(reply),
        Err(error) => show(visit, &subject, &form, Some(error)).await,
    }
}

async fn show(visit: &Visit, subject: &Subject, form: &CutoffForm, problem: Option<Error>) -> Result<Reply> {
    let document = visit.service.version(visit.caller, subject.reference()).await?;
    let own = &document.content.model;
    let cutoff = form.cutoff().unwrap_or_default().or(own.policy.cutoff);
    let is_saved = cutoff == own.policy.cutoff && form.grade.is_empty();
    // Scoring the rows again under any cut-off could single out a customer, so only an admin may.
    let mut draft = None;
    if let Ok(options) = form.options()
        && visit.may_change()
        && (!is_saved || own.measurements.rates.is_none())
    {
        let options = ReviseOptions { cutoff: Some(cutoff), ..options };
        draft = visit.service.draft_revision(visit.caller, subject.reference(), options).await.ok();
    }
    let drafted = draft.as_ref().map(|draft| &draft.content).filter(|model| model.measurements.rates.is_some());
    let page =
        CutoffPage { visit, subject, model: drafted.unwrap_or(own), is_saved, cutoff, form, problem: problem.as_ref() };
    show_with(&page, page.problem)
}

impl CutoffPage<'_> {
    fn points(&self) -> &[CutoffPoint] {
        self.model.measurements.rates.as_ref().map_or(&[], |rates| &rates.cutoffs)
    }

    /// Rates are shown only for a cut-off that the rows were scored under.
    fn chosen(&self) -> Option<CutoffPoint> {
        let own = &self.model.measurements.rates.as_ref()?.cutoff;
        own.iter().chain(self.points()).copied().find(|point| Some(point.cutoff) == self.cutoff)
    }

    fn grade_rows(&self) -> Vec<GradeRow> {
        let as_row = |grade: &Grade| GradeRow { name: grade.name.clone(), below: as_typed(grade.below) };
        let mut rows: Vec<_> = self.model.policy.grades.iter().map(as_row).collect();
        if !self.form.grade.is_empty() {
            rows = self.form.grade_rows();
        }
        if self.form.grade.is_empty() || self.form.more_rows {
            rows.resize(rows.len() + SPARE_GRADES, GradeRow::default());
        }
        rows
    }

    /// The points whose cut-off can be saved.
    fn possible_points(&self) -> Vec<CutoffPoint> {
        self.points().iter().copied().filter(|point| point.cutoff < 1.0).collect()
    }

    fn link_to(&self, point: &CutoffPoint) -> String {
        format!("models/{}/cutoff?percent={}", self.subject.title(), as_typed(Some(point.cutoff)))
    }

    /// Each point of the curve links to its own cut-off.
    fn chart(&self) -> Chart {
        let mut chart = cutoffs::cutoffs_chart(self.points(), self.chosen());
        chart.caption = "Click on the curve to choose a cut-off.".into();
        for possible in self.possible_points() {
            let Some(point) = cutoffs::on_curve(&possible) else { continue };
            let cutoff = exact_percent(possible.cutoff);
            let label = format!("Below {cutoff}: {} approved, of whom {} default", percent(point.x), percent(point.y));
            chart.picks.push(Pick { point, label, link: self.link_to(&possible) });
        }
        chart
    }

    /// Each row links to its own cut-off.
    fn choices(&self) -> Table {
        let points = cutoffs::by_tenths(&self.possible_points());
        let mut table = cutoffs::cutoffs_table(&points);
        for (row, point) in table.rows.iter_mut().zip(&points) {
            row[0].link = Some(self.link_to(point));
        }
        table
    }

    fn tiles(&self) -> Vec<Tile> {
        let Some(point) = self.chosen() else { return Vec::new() };
        let standing = if self.is_saved { "this version's cut-off" } else { "not saved" };
        let everyone = self.points().last().and_then(|everyone| everyone.default_rate);
        vec![
            Tile::new("Approve below", exact_percent(point.cutoff), standing),
            Tile::new("Approved", percent(point.approval_rate), format!("of the {}", cutoffs::rated_rows(self.model))),
            Tile::new(
                "Of whom default",
                maybe_percent(point.default_rate),
                format!("{} with no cut-off", maybe_percent(everyone)),
            ),
        ]
    }
}
