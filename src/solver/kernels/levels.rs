//! The rows of the Hessian that belong to levels. A row of data has one level of each factor, so these are look-ups.

use std::ops::Range;

use faer::Mat;

use super::hessian::{PANEL_ROWS, STRIDE};
use super::products::Float;
use crate::features::design::Design;
use crate::table::packed::each_code;

/// Terms that are summed side by side, so that a row of data adds to one line of the cache.
pub const BAND: usize = 8;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Band([f64; BAND]);

/// A level's *place* is its position among the codes of all factors.
pub struct LevelSums {
    /// By factor: the place of its first code.
    first_places: Vec<usize>,
    /// By band of dense terms, and place.
    with_dense: Vec<Band>,
    /// By factor and code: a cell for each place of the earlier factors.
    with_levels: Vec<Vec<f64>>,

    /// Room for one band of a panel, row by row, scaled by the curvature itself.
    band: Vec<Band>,
    /// Room for a panel's codes, by factor and row.
    codes: Vec<[u16; PANEL_ROWS]>,
    /// Room for a panel's places, by row and factor.
    places: Vec<u32>,
}

impl LevelSums {
    pub fn new(design: &Design) -> Self {
        let mut first_places = Vec::new();
        let mut with_levels = Vec::new();
        let mut places = 0;
        for factor in &design.factors {
            first_places.push(places);
            with_levels.push(vec![0.0; factor.terms.len() * places]);
            places += factor.terms.len();
        }
        Self {
            first_places,
            with_dense: vec![Band([0.0; BAND]); places * design.dense().div_ceil(BAND)],
            with_levels,
            band: vec![Band([0.0; BAND]); PANEL_ROWS],
            codes: vec![[0; PANEL_ROWS]; design.factors.len()],
            places: vec![0; PANEL_ROWS * design.factors.len()],
        }
    }

    /// Adds the sums to the lower triangle.
    pub fn add_to(&self, matrix: &mut Mat<f64>, design: &Design) {
        let term_by_place: Vec<_> = design.factors.iter().flat_map(|factor| &factor.terms).copied().collect();
        let mut bands = self.with_dense.iter();
        for first_column in (0..design.dense()).step_by(BAND) {
            for (term, Band(sums)) in term_by_place.iter().zip(&mut bands) {
                let Some(term) = *term else { continue };
                for (column, sum) in (first_column..design.dense()).zip(sums) {
                    matrix[(term, column)] += sum;
                }
            }
        }
        for (at, factor) in design.factors.iter().enumerate().skip(1) {
            for (term, cells) in factor.terms.iter().zip(self.with_levels[at].chunks_exact(self.first_places[at])) {
                let Some(term) = *term else { continue };
                for (earlier, cell) in term_by_place.iter().zip(cells) {
                    if let Some(earlier) = earlier {
                        matrix[(term, *earlier)] += cell;
                    }
                }
            }
        }
    }

    /// `panel` holds the dense terms of `rows`, each row scaled by the root of its curvature.
    #[inline(always)]
    pub fn add_panel(&mut self, design: &Design, block: usize, rows: Range<usize>, panel: &[impl Float]) {
        for (stored, codes) in design.blocks[block].codes.iter().zip(&mut self.codes) {
            each_code!(*stored, |stored| for (code, stored) in codes.iter_mut().zip(&stored[rows.clone()]) {
                *code = usize::from(*stored) as u16;
            });
        }
        self.cross_with_dense(design, rows.len(), panel);
        self.cross_with_levels(rows.len());
    }

    /// Goes through the bands backwards, so that the first is left in `band`. Its first term is the intercept, and so
    /// holds each row's curvature.
    #[inline(always)]
    fn cross_with_dense(&mut self, design: &Design, rows: usize, panel: &[impl Float]) {
        let roots = &panel[..PANEL_ROWS];
        let band = &mut self.band[..rows];
        let mut remaining = &mut self.with_dense[..];
        for columns in panel.chunks_exact(BAND * STRIDE).rev() {
            for (row, (out, root)) in band.iter_mut().zip(roots).enumerate() {
                for term in 0..BAND {
                    out.0[term] = columns[term * STRIDE + row].into() * (*root).into();
                }
            }
            for (factor, codes) in design.factors.iter().zip(&self.codes).rev() {
                let (earlier, by_code) = remaining.split_at_mut(remaining.len() - factor.terms.len());
                remaining = earlier;
                for (code, row) in codes.iter().zip(&*band) {
                    let Band(sum) = by_code[usize::from(*code)];
                    let Band(row) = *row;
                    by_code[usize::from(*code)] = Band(std::array::from_fn(|term| sum[term] + row[term]));
                }
            }
        }
    }

    /// Row by row, since going pair by pair would add to a common pair's one cell again and again, and wait for it.
    #[inline(always)]
    fn cross_with_levels(&mut self, rows: usize) {
        let factors = self.codes.len();
        let band = &self.band[..rows];
        for (at, (codes, cells)) in self.codes.iter().zip(&mut self.with_levels).enumerate() {
            let first_place = self.first_places[at];
            let cells = cells.as_mut_slice();
            for ((places, code), row) in self.places.chunks_exact_mut(factors).zip(codes).zip(band) {
                let line = &mut cells[usize::from(*code) * first_place..][..first_place];
                let curvature = row.0[0];
                for place in &places[..at] {
                    line[*place as usize] += curvature;
                }
                places[at] = first_place as u32 + u32::from(*code);
            }
        }
    }
}
