//! Fits a model of curves and pairs.

mod assemble;
pub mod options;

use super::estimator::{Estimator, Purpose};
use super::memory::Memory;
use crate::base::{Result, fail, quoted};
use crate::features::curves::{CurveDesign, CurveRequest, FeaturePair, Storage};
use crate::features::{Encoding, Learnt};
use crate::model::Model;
use crate::solver::Solution;
use crate::solver::curves::{CurveSettings, Pairs, shares, solve, working_memory};

pub struct FittedCurves {
    pub model: Model,
    pub solution: Box<Solution>,
}

/// A fold's fit works in the memory that the stored fit reserved.
pub fn fit(estimator: &Estimator, learnt: &Learnt, memory: &mut Memory, purpose: Purpose) -> Result<FittedCurves> {
    let auxiliary = matches!(purpose, Purpose::Fold { .. });
    let Estimator { plan, control, .. } = *estimator;
    // By feature of the design: its position among the variables.
    let owners: Vec<_> = (0..learnt.encodings.len()).filter(|at| learnt.encodings[*at].is_used()).collect();
    let requests: Vec<_> = owners.iter().map(|owner| request(estimator, learnt, *owner)).collect();
    let settings = CurveSettings {
        solver: plan.options.solver.unwrap_or_default(),
        max_iterations: plan.options.max_iterations,
        pairs: pairs_in_design(estimator, &owners, auxiliary)?,
        auxiliary,
    };

    // Keeping the numbers' codes only saves time, so it never makes the fit wait or fail.
    let numbers = requests.iter().filter(|request| request.variable.categories.is_none()).count() as u64;
    let mut kept = memory.spare(numbers * learnt.variables[0].table.summary().rows);
    let storage = if kept.is_some() { Storage::Kept } else { Storage::Streamed };
    let mut design = CurveDesign::new(&requests, learnt.rows, storage, control)?;
    let needed = working_memory(&design, &settings.pairs);
    if !auxiliary && !memory.try_add(needed) {
        design.stream();
        kept = None;
        memory.add(needed)?;
    }

    let found = solve(&mut design, &settings, control)?;
    let shares = shares(&design, plan.class_weights(learnt.rows.totals), control)?;
    let model = assemble::model(plan, learnt, &owners, &design, &found, &shares);
    drop(kept);
    Ok(FittedCurves { model, solution: found.solution })
}

fn request<'a>(estimator: &Estimator, learnt: &Learnt<'a>, owner: usize) -> CurveRequest<'a> {
    let variable = &learnt.variables[owner];
    let sign = estimator.plan.features[owner].sign;
    let mut request = CurveRequest { variable, min: 0.0, max: 0.0, sign };
    if let Encoding::Number(number) = &learnt.encodings[owner] {
        request.min = number.measured.moments.min;
        request.max = number.measured.moments.max;
    }
    request
}

/// The design lacks the features that are constant or empty in these rows. A fold does without their pairs.
fn pairs_in_design(estimator: &Estimator, owners: &[usize], auxiliary: bool) -> Result<Pairs> {
    let Pairs::Listed(listed) = &estimator.plan.pairs else { return Ok(estimator.plan.pairs.clone()) };
    let mut pairs = Vec::new();
    for pair in listed {
        match (owners.binary_search(&pair.first), owners.binary_search(&pair.second)) {
            (Ok(first), Ok(second)) => pairs.push(FeaturePair { first, second }),
            _ if auxiliary => {}
            (first, _) => {
                let unused = if first.is_err() { pair.first } else { pair.second };
                fail!(
                    InvalidOptions,
                    "curves.pairs: {} is constant or empty in the training rows; leave its pair out",
                    quoted(&estimator.variables[unused].about().name)
                );
            }
        }
    }
    Ok(Pairs::Listed(pairs))
}
