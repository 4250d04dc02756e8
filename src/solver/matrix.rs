//! The small dense algebra on Hessians: factoring, solving and inverting.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Mat, MatMut, Par};

use crate::base::Random;
use crate::base::simd::{self, vectorised};

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    vectorised!(simd::dot(a, b))
}

/// sum += scale · values.
pub fn add_scaled(sum: &mut [f64], scale: f64, values: &[f64]) {
    vectorised!({
        // A copy of its own tells the compiler that writing to `sum` cannot change it.
        let by = scale;
        for (sum, value) in sum.iter_mut().zip(values) {
            *sum += by * value;
        }
    });
}

/// a − b.
pub fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

/// Positive semi-definite, with both triangles filled.
#[derive(Clone, Debug)]
pub struct Symmetric(pub Mat<f64>);

impl Symmetric {
    pub fn size(&self) -> usize {
        self.0.nrows()
    }

    pub fn column(&self, at: usize) -> &[f64] {
        self.0.col_as_slice(at)
    }

    pub fn select(&self, terms: &[usize]) -> Self {
        Self(Mat::from_fn(terms.len(), terms.len(), |row, column| self.0[(terms[row], terms[column])]))
    }

    pub fn add_diagonal(&mut self, values: &[f64]) {
        for (at, value) in values.iter().enumerate() {
            self.0[(at, at)] += value;
        }
    }

    /// What brings each diagonal entry to 1.
    pub fn scales(&self) -> Vec<f64> {
        (0..self.size()).map(|at| if self.0[(at, at)] > 0.0 { 1.0 / self.0[(at, at)].sqrt() } else { 1.0 }).collect()
    }

    /// Adds `damping` to the unit diagonal, and more if that is not enough.
    pub fn factor(&self, mut damping: f64) -> Cholesky {
        let size = self.size();
        let scales = self.scales();
        let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default()));
        let mut lower = Mat::zeros(size, size);
        loop {
            self.write_scaled(&scales, damping, &mut lower);
            let stack = MemStack::new(&mut scratch);
            if cholesky_in_place(lower.as_mut(), Default::default(), Par::Seq, stack, Default::default()).is_ok() {
                break;
            }
            damping = (damping * 1000.0).max(1e-12);
        }
        let weakest = if damping > 0.0 { 0.0 } else { (0..size).map(|at| lower[(at, at)].powi(2)).fold(1.0, f64::min) };
        Cholesky { lower, scales, weakest }
    }

    /// Writes the lower triangle, scaled to a unit diagonal, with `damping` added to that diagonal.
    fn write_scaled(&self, scales: &[f64], damping: f64, lower: &mut Mat<f64>) {
        for (column, column_scale) in scales.iter().enumerate() {
            let out = &mut lower.col_as_slice_mut(column)[column..];
            if damping > 1.0 {
                // Only a matrix that is not finite needs this much, and then the identity is as good as anything.
                out.fill(0.0);
            } else {
                for ((out, entry), scale) in out.iter_mut().zip(&self.column(column)[column..]).zip(&scales[column..]) {
                    *out = entry * scale * column_scale;
                }
            }
            out[0] += damping;
        }
    }
}

/// A factored matrix, scaled to a unit diagonal so that units do not cost digits.
pub struct Cholesky {
    pub lower: Mat<f64>,
    pub scales: Vec<f64>,
    /// The smallest pivot, from 1 down to 0 for a matrix that needed damping.
    pub weakest: f64,
}

impl Cholesky {
    pub fn solve(&self, right: &[f64]) -> Vec<f64> {
        let mut x = self.scaled(right);
        self.solve_scaled(&mut x);
        self.scaled(&x)
    }

    fn solve_scaled(&self, x: &mut [f64]) {
        let mut column = MatMut::from_column_major_slice_mut(x, self.scales.len(), 1);
        solve_lower_triangular_in_place(self.lower.as_ref(), column.as_mut(), Par::Seq);
        solve_upper_triangular_in_place(self.lower.transpose(), column, Par::Seq);
    }

    /// About how many times the inverse enlarges an error in the scaled matrix: its largest eigenvalue, by the power method.
    pub fn amplification(&self) -> f64 {
        const STEPS: usize = 5;
        let mut random = Random::new(0);
        let mut x: Vec<_> = self.scales.iter().map(|_| random.unit() - 0.5).collect();
        let mut growth = 0.0;
        for _ in 0..STEPS {
            let before = dot(&x, &x);
            self.solve_scaled(&mut x);
            growth = (dot(&x, &x) / before).sqrt();
        }
        growth
    }

    /// L⁻¹·right, where the matrix is L·Lᵀ.
    pub fn whiten(&self, right: &[f64]) -> Vec<f64> {
        let mut x = self.scaled(right);
        let column = MatMut::from_column_major_slice_mut(&mut x, right.len(), 1);
        solve_lower_triangular_in_place(self.lower.as_ref(), column, Par::Seq);
        x
    }

    /// What the earlier terms leave of a diagonal entry.
    pub fn pivot(&self, at: usize) -> f64 {
        (self.lower[(at, at)] / self.scales[at]).powi(2)
    }

    fn scaled(&self, values: &[f64]) -> Vec<f64> {
        values.iter().zip(&self.scales).map(|(value, scale)| value * scale).collect()
    }

    pub fn inverse(&self) -> Inverse<'_> {
        let mut lower = Mat::zeros(self.scales.len(), self.scales.len());
        invert_lower_triangular(lower.as_mut(), self.lower.as_ref(), Par::Seq);
        Inverse { lower, scales: &self.scales }
    }
}

/// The inverse of a factored matrix, kept as the inverse of its factor because few of its entries are needed.
pub struct Inverse<'a> {
    lower: Mat<f64>,
    scales: &'a [f64],
}

impl Inverse<'_> {
    pub fn entry(&self, row: usize, column: usize) -> f64 {
        let first = row.max(column);
        let product = dot(&self.lower.col_as_slice(row)[first..], &self.lower.col_as_slice(column)[first..]);
        product * self.scales[row] * self.scales[column]
    }

    pub fn diagonal(&self) -> Vec<f64> {
        (0..self.scales.len()).map(|at| self.entry(at, at)).collect()
    }
}
