//! Fits curves and pairs. Every term has a ridge, and short descents alternate with updates of those ridges.

mod hessian;
mod passes;
mod rule;
mod screening;
mod steering;
#[cfg(test)]
mod tests;
mod variances;

pub use passes::shares;

use super::descent::{Ending, Path, descend};
use super::objective::{Objective, Penalty, Point};
use super::{Solution, Solver};
use crate::base::{Control, Result, fail};
use crate::features::curves::{BYTE_CODES, CurveDesign, FeaturePair};
use crate::table::BLOCK_ROWS;
use hessian::Block;
use rule::{Steered, Stepping};
use screening::Candidate;
use steering::Steering;

/// The updates of the ridges: at first, and after pairs are added. More change no prediction that matters.
const FIRST_ROUNDS: usize = 6;
const PAIR_ROUNDS: usize = 4;
const STEPS_PER_ROUND: u64 = 2;
/// The pairs that are added at a time. What one explains is no longer there for another, so the rest are judged again.
const PAIRS_PER_BATCH: usize = 5;
/// After the first batch, only this many of the best candidates are judged again, and any other with a gain above 0.
const SHORTLIST: usize = 32;
/// A step whose decrement is under this share of the loss ends the last descent.
const TOLERANCE: f64 = 1e-8;
/// The Hessian is measured again once the loss has changed by this share.
const STALE: f64 = 0.05;

#[derive(Clone, Debug)]
pub enum Pairs {
    /// Those that the data support.
    UpTo(usize),
    Listed(Vec<FeaturePair>),
}

#[derive(Clone, Debug)]
pub struct CurveSettings {
    /// For the last descent. The penalty is chosen in the same way whatever it is, so all reach the same optimum.
    pub solver: Solver,
    /// Over all the descents.
    pub max_iterations: Option<u64>,
    pub pairs: Pairs,
    /// One of many fits that are only scored: it shows no progress, and has no standard errors.
    pub auxiliary: bool,
}

pub struct CurveSolution {
    pub solution: Box<Solution>,
    /// By feature and code.
    pub std_errors: Option<Vec<Vec<f64>>>,
}

/// The bytes that a fit holds beyond its rows and their kept codes.
pub fn working_memory(design: &CurveDesign, pairs: &Pairs) -> u64 {
    /// A pair's Hessian, its factor and its tallies.
    const PAIR_BYTES: usize = 512 << 10;
    let features = design.features.len();
    let pairs = match pairs {
        Pairs::UpTo(most) => (*most).min(features * features / 2),
        Pairs::Listed(pairs) => pairs.len(),
    };
    let groups = passes::GROUPS.min(design.rows.outcomes.len());
    let mut bytes = hessian::joint_bytes(design) + screening::bytes(design) + pairs * PAIR_BYTES;
    for effect in &design.effects {
        let tallies = (32 * groups + 24) * effect.basis.code_count().max(BYTE_CODES);
        let basis_and_block = 3 * size_of::<f64>() * BYTE_CODES * effect.terms.len().min(BYTE_CODES);
        let remembered_steps = 50 * size_of::<f64>() * effect.terms.len();
        bytes += tallies + basis_and_block + remembered_steps;
    }
    let blocks_at_once = groups.min(rayon::current_num_threads());
    (bytes + blocks_at_once * BLOCK_ROWS * (features + pairs + 64)) as u64
}

/// Adds the pairs to `design`, and leaves its priors with the variances that were chosen.
pub fn solve(design: &mut CurveDesign, settings: &CurveSettings, control: &Control) -> Result<CurveSolution> {
    let mut fit = Fit::new(design, settings, control)?;
    fit.learn_penalty(FIRST_ROUNDS)?;
    match &settings.pairs {
        Pairs::UpTo(most) => fit.search_pairs(*most)?,
        Pairs::Listed(pairs) => fit.add_pairs(pairs)?,
    }
    fit.finish()
}

struct Fit<'f, 'a> {
    design: &'f mut CurveDesign<'a>,
    settings: &'f CurveSettings,
    control: &'f Control,
    penalty: Penalty,
    point: Point,
    /// Empty when it has to be measured.
    hessian: Vec<Block>,
    /// Without the penalty.
    loss_when_measured: f64,
    /// J at the start, and after each update so far.
    history: Vec<f64>,
}

/// How one descent ended.
struct Descended {
    converged: bool,
    steering: Steering,
}

impl<'f, 'a> Fit<'f, 'a> {
    fn new(design: &'f mut CurveDesign<'a>, settings: &'f CurveSettings, control: &'f Control) -> Result<Self> {
        let penalty = variances::penalty(design);
        let mut theta = vec![0.0; design.terms()];
        theta[0] = design.rows.totals.log_odds();
        let point = Objective { design: &*design, penalty: penalty.clone(), control }.at(theta)?;
        let history = vec![point.loss];
        Ok(Self { design, settings, control, penalty, point, hessian: Vec::new(), loss_when_measured: 0.0, history })
    }

    fn updates(&self) -> u64 {
        self.history.len() as u64 - 1
    }

    fn updates_left(&self) -> Option<u64> {
        self.settings.max_iterations.map(|most| most - self.updates())
    }

    fn learn_penalty(&mut self, rounds: usize) -> Result<()> {
        for _ in 0..rounds {
            let steps = STEPS_PER_ROUND.min(self.updates_left().unwrap_or(u64::MAX));
            if steps == 0 {
                break;
            }
            // An update of the variances needs θ only to within a part of its standard error.
            let evidence =
                self.design.effects.iter().map(|effect| self.design.evidence(effect.source)).fold(1.0, f64::max);
            let tolerance = 0.5 / evidence;
            let steering = self.descend(Solver::Lbfgs, tolerance, Some(steps))?.steering;
            variances::update(self.design, &self.point.theta, &steering.degrees_of_freedom(&self.penalty));
            let penalty = variances::penalty(self.design);
            self.point.reprice(&self.penalty, &penalty);
            self.penalty = penalty;
        }
        Ok(())
    }

    fn descend(&mut self, solver: Solver, tolerance: f64, most_steps: Option<u64>) -> Result<Descended> {
        self.control.check()?;
        self.refresh_hessian()?;
        let objective = Objective { design: &*self.design, penalty: self.penalty.clone(), control: self.control };
        let stepping = Stepping { solver, tolerance, shown_from: (!self.settings.auxiliary).then(|| self.updates()) };
        let mut rule = Steered::new(&objective, &mut self.hessian, &self.point.theta, stepping);
        let Ending::Done(path) = descend(&mut rule, self.point.clone(), most_steps, None)? else {
            fail!(
                NotConverged,
                "the curves cannot get closer to an optimum, which extreme weights can cause; scale the weights down, or leave solver out"
            );
        };
        self.history.extend(&path.history[1..]);
        self.point = Point { theta: path.theta, loss: path.loss, gradient: path.gradient };
        Ok(Descended { converged: path.converged, steering: rule.steering })
    }

    fn refresh_hessian(&mut self) -> Result<()> {
        let loss = self.point.loss - self.penalty.at(&self.point.theta);
        if self.hessian.is_empty() || (loss - self.loss_when_measured).abs() > STALE * loss {
            // The old matrices are freed before the new ones are made.
            self.hessian.clear();
            self.hessian = hessian::measure(self.design, &self.point.theta, self.control)?;
            self.loss_when_measured = loss;
        }
        Ok(())
    }

    fn search_pairs(&mut self, most: usize) -> Result<()> {
        let mut candidates = self.candidates();
        let mut judged = candidates.len();
        while self.design.pairs().len() < most && !candidates.is_empty() && self.updates_left() != Some(0) {
            screening::judge(self.design, &mut candidates[..judged], &self.point.theta, self.control)?;
            candidates.sort_by(|a, b| b.gain.total_cmp(&a.gain));
            let chosen = self.design.pairs().len();
            let count = screening::supported(&candidates, chosen).min(PAIRS_PER_BATCH).min(most - chosen);
            if count == 0 {
                break;
            }
            let batch: Vec<_> = candidates.drain(..count).map(|candidate| candidate.features).collect();
            self.add_pairs(&batch)?;
            judged = SHORTLIST.max(candidates.partition_point(|each| each.gain > 0.0)).min(candidates.len());
        }
        Ok(())
    }

    /// Every two of the features that have no trend and whose curves matter most.
    fn candidates(&self) -> Vec<Candidate> {
        let mut spreads = Vec::new();
        for (feature, effect) in self.design.features.iter().zip(&self.design.effects) {
            let values = effect.basis.values(&self.point.theta[effect.terms.clone()]);
            spreads.push(values.iter().zip(&feature.shares).map(|(value, share)| share * value * value).sum::<f64>());
        }
        let mut strongest: Vec<_> = (0..spreads.len()).filter(|at| self.design.features[*at].sign == 0.0).collect();
        strongest.sort_by(|a, b| spreads[*b].total_cmp(&spreads[*a]));
        strongest.truncate(screening::MOST_FEATURES);
        strongest.sort_unstable();
        let mut candidates = Vec::new();
        for (at, &first) in strongest.iter().enumerate() {
            for &second in &strongest[at + 1..] {
                candidates.push(Candidate { features: FeaturePair { first, second }, gain: 0.0 });
            }
        }
        candidates
    }

    fn add_pairs(&mut self, pairs: &[FeaturePair]) -> Result<()> {
        if pairs.is_empty() {
            return Ok(());
        }
        for pair in pairs {
            self.design.push_pair(*pair);
        }
        self.penalty = variances::penalty(self.design);
        let mut theta = self.point.theta.clone();
        theta.resize(self.design.terms(), 0.0);
        let objective = Objective { design: &*self.design, penalty: self.penalty.clone(), control: self.control };
        self.point = objective.at(theta)?;
        self.hessian.clear();
        self.learn_penalty(PAIR_ROUNDS)
    }

    /// The last descent, under the chosen penalty.
    fn finish(mut self) -> Result<CurveSolution> {
        let solver = if self.settings.solver == Solver::Auto { Solver::Lbfgs } else { self.settings.solver };
        // With no update left, the penalty and the pairs may not have been settled.
        let was_cut_short = self.updates_left() == Some(0);
        let Descended { converged, steering } =
            self.descend(solver, TOLERANCE * self.point.loss, self.updates_left())?;
        let converged = converged && !was_cut_short;
        let std_errors = (converged && !self.settings.auxiliary).then(|| self.std_errors(steering));
        let iterations = self.updates();
        let Point { theta, loss, gradient } = self.point;
        let mut history = self.history;
        history[iterations as usize] = loss;
        let path = Path { theta, loss, gradient, history, iterations, converged };
        Ok(CurveSolution { solution: Solution::new(&self.penalty, solver, path, None), std_errors })
    }

    fn std_errors(&self, mut steering: Steering) -> Vec<Vec<f64>> {
        // A term that a trend holds at 0 is no more certain for that.
        if steering.pinned().contains(&true) {
            drop(steering);
            steering = Steering::new(&self.hessian, &self.penalty, vec![false; self.design.terms()]);
        }
        let mut errors = steering.variances(self.design);
        for (errors, effect) in errors.iter_mut().zip(&self.design.effects) {
            for error in errors {
                *error = (error.max(0.0) / self.design.evidence(effect.source)).sqrt();
            }
        }
        errors
    }
}
