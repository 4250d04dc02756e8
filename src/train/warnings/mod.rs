//! What a modeller should look into before using a fit.

mod bends;
mod fairness;
mod leaks;
mod repeats;
mod seasoning;
mod signal;
mod strength;

pub use seasoning::is_loan_age;

use super::Plan;
use super::estimator::Estimator;
use crate::base::{Result, listed};
use crate::cell::number;
use crate::features::design::Design;
use crate::features::{Encoding, Learnt, Role, Rows, Sample, Totals, Variable, key_values};
use crate::model::{CONVERGENCE, Check, CheckStatus, FEWEST_ROWS_TO_CHECK, Field, Model, Warning, WarningCode};
use crate::scoring::Scorer;
use crate::solver::Solution;

/// The rows of each class on which the fit of a straight line is judged.
pub const SAMPLE_ROWS: usize = 2048;

/// What the checks find without a model. It is made while the solver runs.
pub struct Suspects {
    /// The positions of the features that can all but tell the outcome by themselves.
    leaking: Vec<usize>,
    repeats: Option<Finding>,
    seasoning: Option<Finding>,
}

impl Suspects {
    pub fn find(learnt: &Learnt, estimator: &Estimator) -> Result<Self> {
        let is_checked = learnt.rows.loans() >= FEWEST_ROWS_TO_CHECK;
        Ok(Self {
            leaking: if is_checked { leaks::find(learnt, estimator)? } else { Vec::new() },
            repeats: repeats::check(estimator.plan, learnt),
            seasoning: seasoning::check(estimator.plan, learnt),
        })
    }
}

/// What one check found. A check that does not apply finds nothing at all.
#[derive(Clone)]
pub struct Finding {
    status: CheckStatus,
    features: Vec<String>,
    message: String,
}

impl Finding {
    fn pass(message: impl Into<String>) -> Self {
        Self { status: CheckStatus::Pass, features: Vec::new(), message: message.into() }
    }
}

#[derive(Default)]
pub struct Findings {
    pub warnings: Vec<Warning>,
    pub checks: Vec<Check>,
}

impl Findings {
    fn add(&mut self, name: &str, code: WarningCode, Finding { status, features, message }: Finding) {
        self.checks.push(Check::new(name, status, &*message));
        if status != CheckStatus::Pass {
            self.warnings.push(Warning { code, features, message });
        }
    }
}

/// A model, with how it scored its own training rows.
pub struct Trained<'a> {
    pub model: &'a Model,
    pub auc: f64,
    /// The raw fields that its derived features read.
    pub inputs: Vec<Field>,
    pub scorer: &'a Scorer,
    pub learnt: &'a Learnt<'a>,
    pub solution: &'a Solution,
    /// The rows without an outcome, and the AUC with which the scores tell them from the rest.
    pub undecided: Option<(&'a Rows, f64)>,
    /// About [`SAMPLE_ROWS`] of each class.
    pub sample: Sample,
    pub sample_log_odds: Vec<f64>,
}

impl<'a> Trained<'a> {
    fn features(&self) -> &'a [Field] {
        &self.model.predictor.features
    }

    fn importance(&self, feature: usize) -> f64 {
        self.model.measurements.of_feature(feature).importance.unwrap_or(0.0)
    }

    /// The training rows in each of a feature's drift bands, the missing values' included.
    fn band_totals(&self, feature: usize) -> Vec<Totals> {
        let Some(baseline) = &self.model.measurements.baseline else { return Vec::new() };
        let bands = &baseline.features[feature];
        let band = |(share, rate): (&f64, &Option<f64>)| {
            rate.map(|rate| Totals { goods: share * (1.0 - rate), bads: share * rate })
        };
        let shares: Vec<_> =
            bands.shares.iter().zip(&bands.default_rates).map(|each| band(each).unwrap_or_default()).collect();
        let all: Totals = shares.iter().copied().sum();
        let totals = self.learnt.rows.totals;
        shares
            .iter()
            .map(|band| band.times(Totals { goods: totals.goods / all.goods, bads: totals.bads / all.bads }))
            .collect()
    }

    /// The variable of each of the model's features.
    fn variables(&self) -> Vec<(&'a Variable<'a>, &'a Encoding)> {
        self.learnt.used().collect()
    }

    /// The raw fields that reach the model through derived features alone.
    fn hidden_inputs(&self) -> impl Iterator<Item = &Field> {
        self.inputs.iter().filter(|input| self.features().iter().all(|feature| feature.name != input.name))
    }

    /// The features and the raw fields whose names pass `test`.
    fn named_like(&self, test: fn(&str) -> bool) -> Vec<String> {
        let features = self.features().iter().map(|feature| &feature.name);
        features.chain(self.hidden_inputs().map(|input| &input.name)).filter(|name| test(name)).cloned().collect()
    }

    /// The names of the features that pass `test`, which is also given their position.
    fn names(&self, test: impl Fn(usize, &Field) -> bool) -> Vec<String> {
        let features = self.features().iter().enumerate();
        features.filter(|(at, feature)| test(*at, feature)).map(|(_, feature)| feature.name.clone()).collect()
    }
}

fn convergence(solution: &Solution) -> Finding {
    if solution.converged {
        return Finding::pass("The fit reached its optimum.");
    }
    let message = "The fit reached max_iterations before the optimum, so its probabilities are off. Raise max_iterations, or leave it out.";
    Finding { status: CheckStatus::Fail, ..Finding::pass(message) }
}

/// Whether the rows without an outcome differ in risk from the rest, as declined applicants do.
fn selection(trained: &Trained) -> Option<Finding> {
    const LEAST_SHARE: f64 = 0.05;
    /// An AUC this far from 0.5 is a fifth of a standard deviation of the score.
    const LEAST_DIFFERENCE: f64 = 0.05;
    /// Chance gives a χ² of this once in a thousand books.
    const BEYOND_CHANCE: f64 = 10.8;
    let (undecided, auc) = trained.undecided?;
    let rows = trained.learnt.rows;
    let share = undecided.total() / (undecided.total() + rows.total());
    let information = share * rows.independent_loans();
    if share < LEAST_SHARE * (1.0 - 1e-9) {
        return Some(Finding::pass("Few rows have no outcome."));
    }
    if (auc - 0.5).abs() < LEAST_DIFFERENCE || signal::chi_square_of_auc(auc, information) < BEYOND_CHANCE {
        return Some(Finding::pass("The rows without an outcome score as the rest do."));
    }
    let message = format!(
        "{:.0}% of the rows have no outcome, and they score as {} than the rest. If they were declined, the model has only seen those whom the old policy approved, and its probabilities for others are a guess. Its approval rates count all rows.",
        100.0 * share,
        if auc > 0.5 { "riskier" } else { "safer" }
    );
    Some(Finding { status: CheckStatus::Review, features: Vec::new(), message })
}

/// The warnings that come from how the solver ended.
pub fn of_solution(learnt: &Learnt, design: &Design, solution: &Solution) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let (by_blanks, others): (Vec<_>, Vec<_>) =
        solution.separating.iter().partition(|at| has_few_blanks_of_one_class(&learnt.variables[**at], learnt.rows));
    warn(
        &mut warnings,
        WarningCode::Separation,
        names(learnt, &by_blanks),
        "is blank in a few rows that all have the same outcome, so the likelihood has no maximum and those terms alone got a small ridge. Fill those blanks, or leave their rows out.",
    );
    warn(
        &mut warnings,
        WarningCode::Separation,
        names(learnt, &others),
        "can tell some outcomes for certain, so the likelihood has no maximum and those terms alone got a small ridge. Check for a leak of the outcome, or group rare levels.",
    );
    warn(
        &mut warnings,
        WarningCode::Collinear,
        names(learnt, &collinear(design, solution)),
        "have terms that are combinations of each other. They share their effect and have no standard errors; exclude the repeats.",
    );
    warnings
}

fn has_few_blanks_of_one_class(variable: &Variable, rows: &Rows) -> bool {
    /// More blanks than this are a group of their own, and may be a leak.
    const FEW: f64 = 20.0;
    let mut blanks = Totals::default();
    for (block, outcomes) in rows.outcomes.iter().enumerate() {
        let values = key_values(variable.table, block, variable.column).unwrap_or_default();
        for row in rows.taking_part(block).into_iter().filter(|row| values[*row].is_nan()) {
            *blanks.of_mut(outcomes[row]) += rows.weight(block, row);
        }
    }
    !blanks.is_empty() && !blanks.has_both() && blanks.sum() <= FEW * rows.row_weight()
}

/// A model's checks, and all of its warnings: those of the checks first, then the solver's, then the rest.
pub fn all(estimator: &Estimator, trained: &Trained, suspects: &Suspects) -> Result<Findings> {
    let plan = estimator.plan;
    let is_checked = trained.learnt.rows.loans() >= FEWEST_ROWS_TO_CHECK;
    let strengths = if is_checked { strength::of_features(estimator, trained)? } else { Vec::new() };
    let leak = leaks::check(plan, trained, &suspects.leaking, &strengths);
    let strong_feature = strength::check(trained, &strengths, &leak.features);
    let checks = [
        (WarningCode::Leak, Some(leak)),
        (WarningCode::StrongFeature, Some(strong_feature)),
        (WarningCode::RepeatedRows, suspects.repeats.clone()),
        (WarningCode::Unseasoned, suspects.seasoning.clone()),
        (WarningCode::NoSignal, Some(signal::no_signal(plan, trained))),
        (WarningCode::Overfit, signal::overfit(plan, trained)),
        (WarningCode::Selection, selection(trained)),
    ];
    let mut findings = Findings::default();
    for (code, finding) in checks {
        match finding {
            Some(finding) if is_checked => findings.add(&code.to_string(), code, finding),
            Some(_) => findings.checks.push(Check::too_few_rows(&code.to_string())),
            None => {}
        }
    }
    findings.add(CONVERGENCE, WarningCode::NotConverged, convergence(trained.solution));
    findings.warnings.extend(other_warnings(plan, trained));
    if !is_checked {
        let message = format!(
            "With under {FEWEST_ROWS_TO_CHECK} rows, nothing but convergence can be checked. Bring more before you rely on it."
        );
        findings.warnings.push(Warning { code: WarningCode::SmallSample, features: Vec::new(), message });
    }
    Ok(findings)
}

fn other_warnings(plan: &Plan, trained: &Trained) -> Vec<Warning> {
    let mut warnings = trained.model.warnings.clone();
    if let Some(placeholders) = about_placeholders(plan, trained) {
        warnings.push(placeholders);
    }
    warn(
        &mut warnings,
        WarningCode::NotLinear,
        bends::not_linear(plan, trained),
        "may not follow a straight line, which misses much of the effect on the training rows. Fit with \"curves\": {} to follow the shape.",
    );
    if let Some(uncoded) = Warning::no_reason_code(&trained.model.predictor, &trained.model.policy) {
        warnings.push(uncoded);
    }
    warn(
        &mut warnings,
        WarningCode::ProtectedAttribute,
        trained.named_like(fairness::is_protected),
        "may be a prohibited basis for a credit decision. Check the law that applies, or exclude it.",
    );
    warn(
        &mut warnings,
        WarningCode::ProxyAttribute,
        trained.named_like(fairness::is_postal_code),
        "may be a postal code, which can stand in for race or national origin. Check its effect on protected groups, or exclude it.",
    );
    warn(
        &mut warnings,
        WarningCode::ElderlyPenalised,
        trained.names(|at, feature| fairness::penalises_the_elderly(trained.scorer, at, feature)),
        "scores someone of 62 or over worse than someone younger, which Regulation B, 1002.6(b)(2)(ii), forbids in the United States. Bound its direction with signs or trend, or exclude it.",
    );
    warnings
}

/// Adds a warning about `features`, if there are any. Its message is their names and then `rest`.
fn warn(warnings: &mut Vec<Warning>, code: WarningCode, features: Vec<String>, rest: &str) {
    if !features.is_empty() {
        warnings.push(Warning { code, message: format!("{} {rest}", listed(&features)), features });
    }
}

fn names(learnt: &Learnt, variables: &[usize]) -> Vec<String> {
    variables.iter().map(|at| learnt.variables[*at].about().name.clone()).collect()
}

/// The variables that have a collinear term.
fn collinear(design: &Design, solution: &Solution) -> Vec<usize> {
    let Some(covariance) = &solution.covariance else { return Vec::new() };
    let terms = (1..design.terms.len()).filter(|term| covariance.is_collinear(*term));
    let (placeholders, others): (Vec<_>, Vec<_>) = terms
        .map(|term| design.terms[term].key)
        .partition(|key| matches!(key.role, Role::Placeholder(_) | Role::Missing | Role::Level(0)));
    let mut variables: Vec<_> = others.iter().map(|key| key.variable).collect();
    variables.sort_unstable();
    variables.dedup();
    // A bureau gives one applicant the same code in many columns, or leaves them all blank. That does not make the columns repeats.
    if !placeholders.is_empty() && variables.len() < 2 {
        variables.clear();
    }
    variables
}

fn about_placeholders(plan: &Plan, trained: &Trained) -> Option<Warning> {
    let mut features = Vec::new();
    let mut values = Vec::new();
    for ((variable, encoding), chosen) in trained.learnt.each().zip(&plan.features) {
        if encoding.is_used() && !variable.placeholders.is_empty() && !chosen.has_own_special {
            features.push(variable.about().name.clone());
            values.extend(&variable.placeholders);
        }
    }
    for input in trained.hidden_inputs().filter(|input| !input.special.is_empty()) {
        features.push(input.name.clone());
        values.extend(&input.special);
    }
    values.sort_by(f64::total_cmp);
    values.dedup();
    let is_read = trained.inputs.iter().any(|input| !input.special.is_empty());
    let in_expressions = if is_read { ", and is null in a derived field" } else { "" };
    let message = format!(
        "Values of {} look like codes for \"unknown\": {}. Each got an effect of its own, as a missing value does{in_expressions}. If they are real amounts, fit with \"placeholders\": \"numbers\".",
        listed(&features),
        listed(values.into_iter().map(number::spell))
    );
    (!features.is_empty()).then_some(Warning { code: WarningCode::Placeholder, features, message })
}
