//! What a modeller should look into before using a fit.

mod bends;
mod fairness;
mod leaks;

pub use leaks::Suspects;

use super::Plan;
use super::split::{has_heavy_weights, is_summary};
use crate::base::listed;
use crate::cell::number;
use crate::features::design::Design;
use crate::features::{Encoding, Learnt, Role, Sample, Variable};
use crate::model::{Field, Model, Warning, WarningCode};
use crate::scoring::Scorer;
use crate::solver::Solution;

/// The rows of each class on which the fit of a straight line is judged.
pub const SAMPLE_ROWS: usize = 2048;

/// A model, with how it scored its own training rows.
pub struct Trained<'a> {
    pub model: &'a Model,
    /// The raw fields that its derived features read.
    pub inputs: Vec<Field>,
    pub scorer: &'a Scorer,
    pub learnt: &'a Learnt<'a>,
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

    fn auc(&self) -> f64 {
        self.model.measurements.training().map_or(0.5, |metrics| metrics.auc)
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

/// The warning that the solver stopped short, if it did.
pub fn of_convergence(solution: &Solution) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if !solution.converged {
        warnings.push(Warning {
            code: WarningCode::NotConverged,
            features: Vec::new(),
            message: "The fit reached max_iterations before the optimum, so its probabilities are off. Raise max_iterations, or leave it out.".into(),
        });
    }
    warnings
}

/// The warnings that come from how the solver ended.
pub fn of_solution(learnt: &Learnt, design: &Design, solution: &Solution) -> Vec<Warning> {
    let mut warnings = of_convergence(solution);
    warn(
        &mut warnings,
        WarningCode::Separation,
        names(learnt, &solution.separating),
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

/// All of a model's warnings: a leak first, then those that it has from the solver, then the rest.
pub fn all(plan: &Plan, trained: &Trained, suspects: &Suspects) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if let Some(leak) = leaks::warning(trained, suspects) {
        warnings.push(leak);
    }
    warnings.extend_from_slice(&trained.model.warnings);
    if let Some(placeholders) = about_placeholders(plan, trained) {
        warnings.push(placeholders);
    }
    warn(
        &mut warnings,
        WarningCode::NotLinear,
        bends::not_linear(plan, trained),
        "may not follow a straight line, which misses much of the effect on the training rows. Fit with \"curves\": {} to follow the shape.",
    );
    if let Some(heavy) = about_weights(plan, trained.learnt) {
        warnings.push(heavy);
    }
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
    let (placeholders, others): (Vec<_>, Vec<_>) =
        terms.map(|term| design.terms[term].key).partition(|key| matches!(key.role, Role::Placeholder(_)));
    let mut variables: Vec<_> = others.iter().map(|key| key.variable).collect();
    variables.sort_unstable();
    variables.dedup();
    // A bureau gives one applicant the same code in many columns. That does not make the columns repeats.
    if !placeholders.is_empty() && variables.len() < 2 {
        variables.clear();
    }
    variables
}

/// Curves bend as far as the evidence allows, so weights that overstate it make them follow noise.
fn about_weights(plan: &Plan, learnt: &Learnt) -> Option<Warning> {
    let rows = learnt.rows;
    if plan.options.curves.is_none() || !has_heavy_weights(rows) || is_summary(rows, learnt.variables) {
        return None;
    }
    let message = format!(
        "Each row counted as {:.1} loans on average. If the weights are amounts or sampling weights, the curves have followed noise. Divide the weights by their mean, or leave them out and give population_rate.",
        rows.total() / rows.count() as f64
    );
    Some(Warning { code: WarningCode::HeavyWeights, features: Vec::new(), message })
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
