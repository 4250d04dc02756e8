//! A model's report: one page with no script and no outside request.

use askama::Template;

use super::backtests;
use super::coefficients::coefficients_table;
use super::features::{self, MOST_CHARTS, Ranked};
use super::figures::exact_percent;
use super::performance::{self, Sample};
use super::table::Table;
use super::verdict;
use super::{cutoffs, drift, facts, pairs, tiles};
use crate::base::{Error, Result};
use crate::model::{BackTest, Drift, Model, Terms, Verdict, Version};

/// The newest back-tests are shown in full, and older ones by a row each.
const DETAILED_BACK_TESTS: usize = 4;

/// A version, and what the service knows of it beside its document.
pub struct Dossier {
    pub version: Version,
    /// The model's live version.
    pub live: Option<i64>,
    /// The model's latest other versions.
    pub other_versions: Vec<i64>,
    pub drift: Option<Drift>,
    /// The days that `drift` covers.
    pub drift_days: i64,
    /// Newest first.
    pub back_tests: Vec<BackTest>,
    /// What has been done to this version.
    pub history: Table,
}

#[derive(Template)]
#[template(path = "report.html", config = "src/report/askama.toml")]
struct Report<'a> {
    dossier: &'a Dossier,
    version: &'a Version,
    model: &'a Model,
    verdict: Verdict,
    samples: Vec<Sample<'a>>,
    features: Vec<Ranked<'a>>,
}

pub fn page(dossier: &Dossier) -> Result<String> {
    let model = &dossier.version.model;
    let mut checks = model.measurements.verdict.checks.clone();
    checks.extend(verdict::back_test(model, &dossier.back_tests));
    checks.extend(dossier.drift.as_ref().and_then(|drift| verdict::stability(drift, dossier.drift_days)));
    let report = Report {
        dossier,
        version: &dossier.version,
        model,
        verdict: Verdict::new(checks),
        samples: performance::samples(model),
        features: features::ranked(model),
    };
    report.render().map_err(Error::internal)
}

impl Report<'_> {
    fn has_estimated_importance(&self) -> bool {
        self.model.measurements.of_feature(0).importance.is_none()
    }

    fn has_ridge(&self) -> bool {
        self.model.origin.fit.as_ref().is_some_and(|fit| fit.l2 > 0.0)
    }
}
