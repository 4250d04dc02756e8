//! A version's back-tests: those that were kept, and the form that runs another.

use std::collections::{BTreeSet, HashSet};

use askama::Template;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::model::{Subject, revise};
use super::{Reply, Visit, as_options, datasets, show_with, typed};
use crate::base::{Error, Result, fail, quoted};
use crate::cell::fold;
use crate::model::{BackTest, Evaluation};
use crate::report::figures::time;
use crate::report::performance::{self, Sample};
use crate::report::table::Table;
use crate::report::{backtests, cutoffs, tiles};
use crate::store::{Dataset, Page};
use crate::table::ColumnType;

/// The back-tests, and the datasets, that the page offers.
const LATEST: i64 = 50;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct BackTestForm {
    dataset: String,
    /// Empty for the model's own target.
    target: String,
    by: String,
    period: String,
    against: String,
    /// For a model with sampling weights: the rows are the population itself, and need none.
    unweighted: bool,
    /// For a model of time to default: the day on which the outcomes were taken.
    as_of: String,
}

#[derive(Template)]
#[template(path = "backtests.html", config = "src/report/askama.toml")]
struct BackTestsPage<'a> {
    visit: &'a Visit,
    subject: &'a Subject,
    kept: &'a [BackTest],
    /// The one that is shown in detail.
    shown: Option<&'a Evaluation>,
    /// Those that this version can score.
    datasets: Vec<Dataset>,
    /// The column that the version was fitted to predict.
    own_target: Option<&'a str>,
    is_weighted: bool,
    needs_as_of: bool,
    /// The versions that it can be compared with.
    rivals: Vec<String>,
    form: &'a BackTestForm,
    problem: Option<&'a Error>,
}

/// What the page is to show in detail.
enum Detail {
    /// A kept back-test by its id, or else the newest.
    Kept(Option<String>),
    /// The one that has just been run. A read key's is not kept.
    JustRun(Box<Evaluation>),
    Failed(Error),
}

/// The latest kept back-tests of a version, newest first.
pub(super) async fn kept(visit: &Visit, subject: &Subject) -> Result<Vec<BackTest>> {
    visit
        .service
        .back_tests(visit.caller, &subject.name, subject.number, &mut Page { after: None, limit: LATEST })
        .await
}

pub async fn page(visit: &Visit, reference: &str, id: Option<String>, form: BackTestForm) -> Result<Reply> {
    let subject = Subject::find(visit, reference).await?;
    show(visit, &subject, &form, Detail::Kept(id)).await
}

pub async fn run(visit: &Visit, reference: &str, form: BackTestForm) -> Result<Reply> {
    let subject = Subject::find(visit, reference).await?;
    match evaluate(visit, &subject, &form).await {
        // It was kept, and reloading the page must not run it again.
        Ok(_) if visit.may_change() => {
            let choices = serde_html_form::to_string(&form).map_err(Error::internal)?;
            Ok(visit.redirect(&format!("models/{}/back-tests?{choices}", subject.title())))
        }
        Ok(evaluation) => show(visit, &subject, &form, Detail::JustRun(Box::new(evaluation))).await,
        Err(error) => show(visit, &subject, &form, Detail::Failed(error)).await,
    }
}

async fn evaluate(visit: &Visit, subject: &Subject, form: &BackTestForm) -> Result<Evaluation> {
    let options = as_options(&json!({
        "dataset": form.dataset,
        "target": typed(&form.target),
        "weight": form.unweighted.then_some(false),
        "as_of": typed(&form.as_of),
        "by": typed(&form.by),
        "period": typed(&form.period),
        "against": typed(&form.against),
    }))?;
    if form.target.is_empty() {
        require_own_target(visit, subject, &form.dataset).await?;
    }
    let served = visit.service.find(visit.caller, &subject.title()).await?;
    Ok(visit.service.evaluate(visit.caller, served, options).await?.evaluation)
}

/// Without outcomes the service would measure only drift, and keep that as a back-test.
async fn require_own_target(visit: &Visit, subject: &Subject, dataset: &str) -> Result<()> {
    let document = visit.service.version(visit.caller, subject.reference()).await?;
    let model = &document.content.model;
    let Some(target) = &model.origin.target else {
        fail!(InvalidTarget, "this version was fitted elsewhere; choose the column that shows the defaults");
    };
    let is_derived = model.predictor.derived.iter().any(|field| fold(&field.name) == fold(&target.column));
    let dataset = visit.service.dataset(visit.caller, dataset).await?;
    if !is_derived && dataset.summary.finder()(&target.column).is_none() {
        fail!(
            InvalidTarget,
            "the dataset has no column {}; choose the one that shows the defaults",
            quoted(&target.column)
        );
    }
    Ok(())
}

#[derive(Deserialize)]
pub struct RecalibrateForm {
    #[serde(default)]
    target: String,
    #[serde(default)]
    unweighted: bool,
    #[serde(default)]
    as_of: String,
    dataset: String,
    #[serde(default)]
    note: String,
}

pub async fn recalibrate(visit: &Visit, reference: &str, form: RecalibrateForm) -> Result<Reply> {
    let subject = Subject::find(visit, reference).await?;
    let calibrate =
        json!({"dataset": form.dataset, "weight": form.unweighted.then_some(false), "as_of": typed(&form.as_of)});
    let options = json!({"calibrate": calibrate, "target": typed(&form.target), "note": typed(&form.note)});
    revise(visit, &subject, as_options(&options)?).await
}

/// The latest datasets that have a column for each field that the version needs.
async fn suitable_datasets(visit: &Visit, subject: &Subject) -> Result<Vec<Dataset>> {
    let served = visit.service.find(visit.caller, &subject.title()).await?;
    let schema = visit.service.schema(visit.caller, served).await?;
    let needed: Vec<_> = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    let mut datasets = visit.service.datasets(visit.caller, &mut Page { after: None, limit: LATEST }).await?;
    datasets.retain(|dataset| {
        let columns: HashSet<_> = dataset.summary.columns.iter().map(|column| fold(&column.name)).collect();
        needed.iter().all(|name| columns.contains(&fold(name)))
    });
    Ok(datasets)
}

async fn show(visit: &Visit, subject: &Subject, form: &BackTestForm, detail: Detail) -> Result<Reply> {
    let kept = kept(visit, subject).await?;
    let datasets = suitable_datasets(visit, subject).await?;
    let mut problem = None;
    let shown = match &detail {
        Detail::Kept(id) => {
            let wanted = kept.iter().find(|test| Some(&test.id) == id.as_ref());
            wanted.or(kept.first()).map(|test| &test.evaluation)
        }
        Detail::JustRun(evaluation) => Some(&**evaluation),
        Detail::Failed(error) => {
            problem = Some(error);
            None
        }
    };
    let document = visit.service.version(visit.caller, subject.reference()).await?;
    let own_target = document.content.model.origin.target.as_ref().map(|target| target.column.as_str());
    let is_weighted = document.content.model.origin.weight().is_some();
    let needs_as_of = document.content.model.origin.time().is_some_and(|time| time.start.is_some());
    let others = subject.versions.iter().filter(|version| **version != subject.number);
    let mut rivals: Vec<_> = others.map(|version| format!("{}@{version}", subject.name)).collect();
    rivals.extend(visit.service.live_models(visit.caller).into_iter().filter(|name| *name != subject.name));
    show_with(
        &BackTestsPage {
            visit,
            subject,
            kept: &kept,
            shown,
            datasets,
            own_target,
            is_weighted,
            needs_as_of,
            rivals,
            form,
            problem,
        },
        problem,
    )
}

impl BackTestsPage<'_> {
    /// Each row links to its own details.
    fn summary(&self) -> Table {
        let mut table = backtests::summary_table(self.kept);
        for (row, test) in table.rows.iter_mut().zip(self.kept) {
            row[0].link = Some(format!("models/{}/back-tests?id={}", self.subject.title(), test.id));
        }
        table
    }

    /// The columns to suggest for figures by group or by period.
    fn grouping_columns(&self) -> BTreeSet<&str> {
        let columns = self.datasets.iter().flat_map(|dataset| &dataset.summary.columns);
        let suitable = columns.filter(|column| column.kind == ColumnType::Date || column.values.is_some());
        suitable.map(|column| column.name.as_str()).collect()
    }

    /// The columns with a few values, other than the version's own target.
    fn outcome_columns(&self) -> BTreeSet<&str> {
        let columns = self.datasets.iter().flat_map(|dataset| &dataset.summary.columns);
        let suitable = columns.filter(|column| column.kind != ColumnType::Date && column.values.is_some());
        suitable.map(|column| column.name.as_str()).filter(|name| Some(*name) != self.own_target).collect()
    }

    /// The dataset must have outcomes, and must not have been deleted since.
    fn can_recalibrate(&self, evaluation: &Evaluation) -> bool {
        let is_there = self.datasets.iter().any(|dataset| dataset.id == evaluation.dataset);
        self.visit.may_fit() && evaluation.metrics.is_some() && is_there
    }

    fn metrics(&self, evaluation: &Evaluation) -> Option<Table> {
        let mut samples = vec![Sample { name: self.subject.title(), metrics: evaluation.metrics.as_ref()? }];
        if let Some(other) = &evaluation.against {
            samples.push(Sample { name: format!("{}@{}", other.model, other.version), metrics: &other.metrics });
        }
        Some(performance::metrics_table(&samples))
    }

    fn cutoffs(&self, evaluation: &Evaluation) -> Table {
        cutoffs::cutoffs_table(&cutoffs::by_tenths(&evaluation.cutoffs))
    }
}
