//! The approximate Hessian with the penalty added, factored block by block.

use faer::Mat;

use super::hessian::Block;
use crate::features::curves::{Basis, CurveDesign, Effect, Hessian, product};
use crate::solver::direction::proximal;
use crate::solver::matrix::{Cholesky, Inverse, Symmetric};
use crate::solver::objective::{Penalty, Point};

pub struct Steering {
    blocks: Vec<Factored>,
    /// By term: whether it is held at its bound, and so left out of the factors.
    pinned: Vec<bool>,
}

enum Factored {
    Full { terms: Vec<usize>, factor: Cholesky },
    Diagonal { terms: Vec<usize>, entries: Vec<f64> },
}

fn pick(values: &[f64], terms: &[usize]) -> Vec<f64> {
    terms.iter().map(|term| values[*term]).collect()
}

fn penalised(matrix: &Mat<f64>, terms: &[usize], penalty: &Penalty) -> Symmetric {
    let mut hessian = Symmetric(matrix.clone());
    hessian.add_diagonal(&pick(&penalty.ridge, terms));
    hessian
}

impl Steering {
    pub fn new(blocks: &[Block], penalty: &Penalty, pinned: Vec<bool>) -> Self {
        let factor = |Block { terms, hessian }: &Block| match hessian {
            Hessian::Full(matrix) => {
                let mut hessian = penalised(matrix, terms, penalty);
                let free: Vec<_> = (0..terms.len()).filter(|at| !pinned[terms[*at]]).collect();
                if free.len() < terms.len() {
                    hessian = hessian.select(&free);
                }
                Factored::Full { terms: free.iter().map(|at| terms[*at]).collect(), factor: hessian.factor(0.0) }
            }
            Hessian::Diagonal(entries) => {
                let entries = entries.iter().zip(terms).map(|(entry, term)| entry + penalty.ridge[*term]).collect();
                Factored::Diagonal { terms: terms.clone(), entries }
            }
        };
        Self { blocks: blocks.iter().map(factor).collect(), pinned }
    }

    pub fn pinned(&self) -> &[bool] {
        &self.pinned
    }

    /// Solves H·step = `right`. A pinned term does not move.
    pub fn solve(&self, right: &[f64]) -> Vec<f64> {
        let mut step = vec![0.0; right.len()];
        for block in &self.blocks {
            match block {
                Factored::Full { terms, factor } => {
                    for (term, value) in terms.iter().zip(factor.solve(&pick(right, terms))) {
                        step[*term] = value;
                    }
                }
                Factored::Diagonal { terms, entries } => {
                    for (term, entry) in terms.iter().zip(entries) {
                        step[*term] = right[*term] / entry;
                    }
                }
            }
        }
        step
    }

    /// A step that keeps within the bounds, and may pin a term or free one.
    pub fn bounded_step(&self, blocks: &[Block], penalty: &Penalty, point: &Point) -> Vec<f64> {
        let downhill: Vec<_> = point.gradient.iter().map(|slope| -slope).collect();
        let mut step = self.solve(&downhill);
        for Block { terms, hessian } in blocks {
            let own = Penalty { ridge: Vec::new(), l1: 0.0, signs: pick(&penalty.signs, terms) };
            if let Hessian::Full(matrix) = hessian
                && !own.is_smooth()
            {
                let hessian = penalised(matrix, terms, penalty);
                let moves = proximal(&own, &hessian, &pick(&point.theta, terms), &pick(&point.gradient, terms));
                for (term, value) in terms.iter().zip(moves) {
                    step[*term] = value;
                }
            }
        }
        step
    }

    /// By term: the share of its estimate that the data decide, from 0 where the penalty or a bound does, up to 1.
    pub fn degrees_of_freedom(&self, penalty: &Penalty) -> Vec<f64> {
        let mut freedom = vec![0.0; self.pinned.len()];
        for block in &self.blocks {
            let (terms, inverse_diagonal) = match block {
                Factored::Full { terms, factor } => (terms, factor.inverse().diagonal()),
                Factored::Diagonal { terms, entries } => (terms, entries.iter().map(|entry| 1.0 / entry).collect()),
            };
            for (term, entry) in terms.iter().zip(inverse_diagonal) {
                freedom[*term] = (1.0 - penalty.ridge[*term] * entry).clamp(0.0, 1.0);
            }
        }
        freedom
    }

    /// By feature and code: the posterior variance of its log-odds, if the rows were worth one loan. No term may be pinned.
    pub fn variances(&self, design: &CurveDesign) -> Vec<Vec<f64>> {
        let mut variances = vec![Vec::new(); design.features.len()];
        for block in &self.blocks {
            let (Factored::Full { terms, .. } | Factored::Diagonal { terms, .. }) = block;
            // Each feature in this block, with the place of its first term there.
            let members: Vec<_> = (0..variances.len())
                .filter_map(|feature| Some((feature, terms.binary_search(&design.effects[feature].terms.start).ok()?)))
                .collect();
            match block {
                Factored::Full { .. } if members.is_empty() => {}
                Factored::Full { factor, .. } => {
                    let inverse = factor.inverse();
                    for (feature, first) in members {
                        variances[feature] = variances_by_code(&design.effects[feature], &inverse, first);
                    }
                }
                Factored::Diagonal { entries, .. } => {
                    for (feature, _) in members {
                        variances[feature] = entries.iter().map(|entry| 1.0 / entry).collect();
                    }
                }
            }
        }
        variances
    }
}

/// The effect's terms start at `first` in `inverse`.
fn variances_by_code(effect: &Effect, inverse: &Inverse, first: usize) -> Vec<f64> {
    let Basis::Table(table) = &effect.basis else { return Vec::new() };
    let terms = table.ncols();
    let covariance = Mat::from_fn(terms, terms, |row, column| inverse.entry(first + row, first + column));
    let half = product(table.as_ref(), covariance.as_ref());
    (0..table.nrows()).map(|code| (0..terms).map(|term| half[(code, term)] * table[(code, term)]).sum()).collect()
}
