//! The kernels against naive dense algebra, with and without the processor's own instructions.

use std::io::Write;

use super::kernels::{self, GradientSums, LossAndGradient, Precision, Predictor};
use super::{Outcome, Settings, Solver, solve};
use crate::base::Control;
use crate::features::design::{Dense, Design};
use crate::features::{BAD, Classes, Learnt, Request, Role, Rows, SKIP, TermKey, Variable};
use crate::table::{Allowance, BLOCK_ROWS, ReadOptions, Table, ingest};

/// A row of the design matrix, written out.
struct DenseRow {
    x: Vec<f64>,
    y: f64,
    /// Its share of the total weight.
    weight: f64,
}

/// Every stored width, missing values, two factors, weights and skipped rows.
fn csv(rows: usize) -> String {
    let mut random = fastrand::Rng::with_seed(5);
    let mut text = String::from("y,w,byte,short,long,single,double,gaps,few,many\n");
    for _ in 0..rows {
        let byte = random.u8(..9);
        let double = random.f64();
        let y = if random.u8(..20) == 0 {
            ""
        } else if random.f64() < 0.1 + 0.04 * f64::from(byte) + 0.2 * double {
            "1"
        } else {
            "0"
        };
        let gaps = if random.u8(..5) == 0 { String::new() } else { random.i8(..).to_string() };
        let weight = random.u8(..4);
        let short = random.u16(..9000);
        let long = 1e9 + f64::from(random.u32(..999_999));
        let single = f64::from(random.f32());
        let few = random.u8(..3);
        let many = random.u16(..260);
        text += &format!("{y},{weight},{byte},{short},{long},{single},{double},{gaps},k{few},m{many}\n");
    }
    text
}

fn with_design(rows: usize, check: impl FnOnce(&Design, &[DenseRow])) {
    let mut input = tempfile::tempfile().unwrap();
    let output = tempfile::tempfile().unwrap();
    input.write_all(csv(rows).as_bytes()).unwrap();
    ingest(&input, &output, &ReadOptions::default(), &Allowance::default()).unwrap();
    let table = Table::open(&output).unwrap();
    let classes = Classes { positive: vec!["1".into()], negative: vec!["0".into()] };
    let rows = classes.rows(&table, &Classes::labels(&table, 0).unwrap()).weighted(&table, 1).unwrap();
    let variables: Vec<_> = (2..10).map(|column| Variable::new(&table, column, column >= 8).unwrap()).collect();
    let learnt = Learnt::new(&variables, &vec![Request::default(); 8], &rows, &Control::default()).unwrap();
    let design = learnt.design().unwrap();
    check(&design, &written_out(&design));
}

fn written_out(design: &Design) -> Vec<DenseRow> {
    let rows = design.rows;
    let mut dense = Vec::new();
    for (at, (block, outcomes)) in design.blocks.iter().zip(&rows.outcomes).enumerate() {
        for (row, outcome) in outcomes.iter().enumerate().filter(|(_, outcome)| **outcome != SKIP) {
            let mut x = vec![1.0];
            for term in &block.dense {
                term.gather(outcomes.len(), [row].into_iter(), &mut x);
            }
            x.resize(design.terms.len(), 0.0);
            let levels =
                design.factors.iter().zip(&block.codes).filter_map(|(factor, codes)| factor.terms[codes.get(row)]);
            for term in levels {
                x[term] = 1.0;
            }
            dense.push(DenseRow { x, y: f64::from(*outcome == BAD), weight: rows.weight(at, row) / rows.total() });
        }
    }
    dense
}

fn probability(x: &[f64], theta: &[f64]) -> f64 {
    1.0 / (1.0 + (-x.iter().zip(theta).map(|(x, theta)| x * theta).sum::<f64>()).exp())
}

fn naive(dense: &[DenseRow], theta: &[f64]) -> LossAndGradient {
    let mut loss = 0.0;
    let mut gradient = vec![0.0; theta.len()];
    for DenseRow { x, y, weight } in dense {
        let p = probability(x, theta);
        loss -= weight * (y * p.ln() + (1.0 - y) * (1.0 - p).ln());
        for (sum, x) in gradient.iter_mut().zip(x) {
            *sum += weight * (p - y) * x;
        }
    }
    LossAndGradient { loss, gradient }
}

fn somewhere(design: &Design) -> Vec<f64> {
    (0..design.terms.len()).map(|at| (at as f64).sin() / 2.0).collect()
}

#[test]
fn the_gradient_matches_dense_algebra_and_finite_differences() {
    with_design(20_011, |design, dense| {
        let theta = somewhere(design);
        let control = Control::default();
        let predictor = Predictor::new(design, &theta);
        let mut portable = GradientSums::new(design);
        for block in 0..design.blocks.len() {
            portable.add_block::<false>(&predictor, block);
        }
        let expected = naive(dense, &theta);
        for LossAndGradient { loss, gradient } in
            [kernels::loss_and_gradient(design, &theta, &control).unwrap(), GradientSums::mean(&[portable], design)]
        {
            assert!((loss - expected.loss).abs() < 1e-12);
            assert!(gradient.iter().zip(&expected.gradient).all(|(found, expected)| (found - expected).abs() < 1e-13));
        }
        for term in 0..12 {
            let loss = |step: f64| {
                let mut moved = theta.clone();
                moved[term] += step;
                kernels::loss_and_gradient(design, &moved, &control).unwrap().loss
            };
            assert!(((loss(1e-5) - loss(-1e-5)) / 2e-5 - expected.gradient[term]).abs() < 1e-9, "term {term}");
        }
    });
}

#[test]
fn the_hessian_matches_dense_algebra() {
    with_design(17_003, |design, dense| {
        let theta = somewhere(design);
        let mut expected = vec![vec![0.0; theta.len()]; theta.len()];
        for DenseRow { x, weight, .. } in dense {
            let p = probability(x, &theta);
            for (line, first) in expected.iter_mut().zip(x).filter(|(_, first)| **first != 0.0) {
                for (sum, second) in line.iter_mut().zip(x) {
                    *sum += weight * p * (1.0 - p) * first * second;
                }
            }
        }
        for (precision, tolerance) in [(Precision::Double, 1e-13), (Precision::Single, 1e-6)] {
            let found = kernels::hessian(design, &theta, precision, &Control::default()).unwrap();
            for (at, line) in expected.iter().enumerate() {
                assert!(
                    found.column(at).iter().zip(line).all(|(found, expected)| (found - expected).abs() < tolerance),
                    "term {at}"
                );
            }
        }
    });
}

#[test]
fn every_solver_zeroes_the_gradient_of_a_sampled_table_whatever_the_threads() {
    with_design(150_000, |design, dense| {
        for solver in [Solver::Auto, Solver::Gd, Solver::Lbfgs, Solver::Newton] {
            let [alone, shared] = [1, 3].map(|threads| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                let outcome =
                    pool.install(|| solve(design, &Settings { solver, ..Settings::default() }, &Control::default()));
                let Ok(Outcome::Solved(solution)) = outcome else { panic!("{solver:?}") };
                solution.theta
            });
            assert_eq!(alone, shared, "{solver:?}");
            assert!(naive(dense, &alone).gradient.iter().all(|slope| slope.abs() < 1e-8), "{solver:?}");
        }
    });
}

#[test]
fn standard_errors_keep_four_digits_whichever_precision_the_table_allows() {
    const ROWS: usize = 120_000;
    let mut random = fastrand::Rng::with_seed(7);
    let outcomes: Vec<_> = (0..ROWS).map(|_| u8::from(random.f64() < 0.2)).collect();
    let rows = Rows::new(outcomes.chunks(BLOCK_ROWS).map(Vec::from).collect(), None);
    for (own_part, precision) in [(1.0, Precision::Single), (1e-3, Precision::Double)] {
        let mut columns: Vec<Vec<_>> = (0..20).map(|_| (0..ROWS).map(|_| random.f64() - 0.5).collect()).collect();
        columns[1] = columns[0].iter().zip(&columns[1]).map(|(first, own)| first + own_part * own).collect();
        let mut design = Design::intercept(&rows);
        for (variable, column) in columns.iter().enumerate() {
            let blocks: Vec<_> = column.chunks(BLOCK_ROWS).collect();
            design.push_dense(TermKey { variable, role: Role::Value }, 0.0, 0.1, |block| Dense::plain(blocks[block]));
        }
        let control = Control::default();
        let Ok(Outcome::Solved(solution)) = solve(&design, &Settings::default(), &control) else { panic!() };
        let covariance = solution.covariance.unwrap();
        assert_eq!(covariance.precision, precision);
        let exact = kernels::hessian(&design, &solution.theta, Precision::Double, &control).unwrap().factor(0.0);
        for (found, entry) in covariance.std_errors().into_iter().zip(exact.inverse().diagonal()) {
            assert!((found.unwrap() / (entry / ROWS as f64).sqrt() - 1.0).abs() < 1e-4);
        }
    }
}
