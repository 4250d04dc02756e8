//! Turns a compiled model into expressions, step by step as `scoring/` would score a record.

mod dates;
mod derived;
mod formula;
mod inputs;
mod outputs;
mod terms;

use super::Program;
use super::program::Definition;
use crate::cell::decimal::Mark;
use crate::expr::{Branch, Condition, Expr};
use crate::scoring::Scorer;

/// What an export is to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    Probability,
    /// Also the score, grade and decision, where the model has them.
    Prediction,
    PredictionAndReasons,
}

/// One of the scorer's values, and the cases in which a term must not use it. The cases apply in this order.
#[derive(Clone, Debug)]
struct Lowered {
    refused_if: Vec<Condition>,
    /// It contributes nothing.
    averaged_if: Vec<Condition>,
    missing_if: Vec<Condition>,
    /// A variable: a number, the position of a level, or a date.
    value: Expr,
}

impl Lowered {
    fn new(value: Expr) -> Self {
        Self { refused_if: Vec::new(), averaged_if: Vec::new(), missing_if: Vec::new(), value }
    }

    /// The first branches of a term that reads this value, and gives `average` where the value is to count for nothing.
    fn unusable(&self, average: Expr) -> Vec<Branch> {
        let refused = Condition::any(self.refused_if.clone()).map(|refused| refused.then(Expr::Null));
        let averaged = Condition::any(self.averaged_if.clone()).map(|averaged| averaged.then(average));
        [refused, averaged].into_iter().flatten().collect()
    }
}

pub fn lower(scorer: &Scorer, wanted: Wanted) -> Program {
    let mut program = Program {
        missing_tokens: scorer.missing_tokens.clone(),
        doubts_points: scorer.reading.convention.trained_with() == Some(Mark::Comma),
        base: scorer.base,
        ..Program::default()
    };
    // A table need not have the column of an input that is not needed.
    let mut values = Vec::new();
    for input in &scorer.inputs {
        values.push(input.is_needed.then(|| inputs::lower(&mut program, scorer, input)));
    }
    for each in &scorer.derived {
        let value = each.field.is_needed.then(|| derived::lower(&mut program, scorer, each, &values));
        values.push(value);
    }

    let mut by_feature = vec![Vec::new(); scorer.features.len()];
    for term in &scorer.terms {
        let feature = &scorer.features[term.feature];
        let Some(value) = &values[feature.value] else { continue };
        let contribution = Definition::Formula(terms::lower(term, value, 0.0.into()));
        let variable = program.define(format!("contribution({})", feature.name), contribution);
        program.contributions.push(variable);
        by_feature[term.feature].push(Expr::Variable(variable));
    }
    for pair in &scorer.pairs {
        let [first, second] = pair.axes().map(|axis| &scorer.features[axis.feature]);
        let (Some(rows), Some(columns)) = (&values[first.value], &values[second.value]) else { continue };
        let names = format!("{}, {}", first.name, second.name);
        let contribution = Definition::Formula(terms::lower_pair(&mut program, &names, pair, rows, columns));
        let variable = program.define(format!("contribution({names})"), contribution);
        program.contributions.push(variable);
        for axis in pair.axes() {
            by_feature[axis.feature].push(Expr::Variable(variable) / 2.0);
        }
    }
    for moved in &scorer.moved_means {
        by_feature[moved.feature].push(moved.at_centre.into());
    }

    let mut parts = vec![Expr::from(scorer.base)];
    parts.extend(program.contributions.iter().map(|variable| Expr::Variable(*variable)));
    let log_odds = program.bind("log-odds", Expr::Sum(parts));
    let probability = outputs::probability(&mut program, &log_odds);
    if wanted != Wanted::Probability {
        outputs::horizons(&mut program, scorer, &log_odds);
        outputs::policy(&mut program, scorer, &log_odds, &probability);
    }
    if wanted == Wanted::PredictionAndReasons {
        outputs::reasons(&mut program, scorer, &log_odds, &by_feature);
    }
    program
}
