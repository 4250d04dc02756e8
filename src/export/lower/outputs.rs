//! What follows from the log-odds: the probability, the score, the grade, the decision and the reasons.

use crate::export::Program;
use crate::export::program::Output;
use crate::expr::Comparison::{Equal, Greater, Less, LessOrEqual};
use crate::expr::{Expr, Function};
use crate::model::Decision;
use crate::scoring::{self, LEAST_ADVERSE, REASONS, Scorer};

pub fn probability(program: &mut Program, log_odds: &Expr) -> Expr {
    let probability = program.bind("probability", sigmoid(log_odds));
    add(program, scoring::Output::Probability, probability.clone(), None);
    probability
}

fn sigmoid(log_odds: &Expr) -> Expr {
    /// Beyond this, exp fails the whole query in some engines.
    const LARGEST_POWER: f64 = 700.0;
    let inside = 1.0 / (1.0 + log_odds.clone().call(Function::Negate).call(Function::Exp));
    Expr::ranges(log_odds.clone(), vec![-LARGEST_POWER, LARGEST_POWER], vec![0.0.into(), inside, 1.0.into()])
}

pub fn horizons(program: &mut Program, scorer: &Scorer, log_odds: &Expr) {
    for shift in &scorer.horizons {
        let shifted = program.bind(format!("log-odds within {} months", shift.months), log_odds + shift.log_odds);
        add(program, scoring::Output::Horizon(*shift), sigmoid(&shifted), None);
    }
}

pub fn policy(program: &mut Program, scorer: &Scorer, log_odds: &Expr, probability: &Expr) {
    if let Some(points) = scorer.points {
        let exact = points.base - points.factor() * (log_odds + libm::log(points.odds));
        let score = if scorer.whole_points { (exact + 0.5).call(Function::Floor) } else { exact };
        add(program, scoring::Output::Score, score, None);
    }
    let band = |bounds: Vec<f64>| {
        let positions = (0..=bounds.len()).map(|at| Expr::from(at as f64)).collect();
        Expr::ranges(probability.clone(), bounds, positions)
    };
    if !scorer.grades.is_empty() {
        let names = scorer.grades.iter().map(|grade| grade.name.clone()).collect();
        let bounds = scorer.grades.iter().filter_map(|grade| grade.below).collect();
        add(program, scoring::Output::Grade, band(bounds), Some(names));
    }
    if let Some(cutoff) = scorer.cutoff {
        let names = [Decision::Approve, Decision::Decline].map(|decision| decision.name().to_owned());
        add(program, scoring::Output::Decision, band(vec![cutoff]), Some(names.into()));
    }
}

fn add(program: &mut Program, output: scoring::Output, value: Expr, labels: Option<Vec<String>>) {
    program.outputs.push(Output { name: output.name().into_owned(), value, labels });
}

/// A reason that has been found.
struct Found {
    contribution: Expr,
    position: Expr,
}

/// `by_feature` holds the parts of each feature's contribution.
pub fn reasons(program: &mut Program, scorer: &Scorer, log_odds: &Expr, by_feature: &[Vec<Expr>]) {
    let mut candidates = Vec::new();
    let mut labels = Vec::new();
    for group in &scorer.reason_groups {
        let parts: Vec<_> = group.iter().flat_map(|feature| &by_feature[*feature]).cloned().collect();
        let feature = &scorer.features[group[0]];
        let label = feature.reason_code.as_ref().unwrap_or(&feature.name);
        candidates.push(match &parts[..] {
            [] => continue,
            [only @ Expr::Variable(_)] => only.clone(),
            _ => program.bind(format!("reason({label})"), Expr::Sum(parts)),
        });
        labels.push(label.clone());
    }
    let mut previous = None;
    for rank in 1..=REASONS {
        let found = next_worst(program, &candidates, previous.as_ref());
        let value = found.position.clone().only_if(!log_odds.is_null());
        program.outputs.push(Output { name: format!("reason_{rank}"), value, labels: Some(labels.clone()) });
        previous = Some(found);
    }
}

/// Engines share no way to sort within a row, so each reason is the largest of those after the one before. Of equal
/// contributions, the earlier comes first.
fn next_worst(program: &mut Program, candidates: &[Expr], previous: Option<&Found>) -> Found {
    let mut remaining = vec![Expr::from(0.0)];
    for (at, candidate) in candidates.iter().enumerate() {
        remaining.push(match previous {
            None => candidate.clone(),
            Some(Found { contribution, position }) => {
                let ties = candidate.compare(Equal, contribution).and(position.compare(Less, at as f64));
                Expr::case(vec![candidate.compare(Less, contribution).or(ties).then(candidate)], 0.0.into())
            }
        });
    }
    let worst = program.bind("worst contribution", Expr::Greatest(remaining));

    let mut branches = vec![worst.compare(LessOrEqual, LEAST_ADVERSE).then(Expr::Null)];
    for (at, candidate) in candidates.iter().enumerate() {
        let mut is_it = candidate.compare(Equal, &worst);
        if let Some(Found { contribution, position }) = previous {
            is_it = is_it.and(contribution.compare(Greater, &worst).or(position.compare(Less, at as f64)));
        }
        branches.push(is_it.then(at as f64));
    }
    Found { contribution: worst, position: program.bind("its position", Expr::case(branches, Expr::Null)) }
}
