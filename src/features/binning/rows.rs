//! Finds the bin, or the cell, that each row is in.

use super::{Binned, Members};
use crate::features::Variable;
use crate::features::design::Dense;
use crate::table::packed::{BYTE_CODES, Codes};

impl Binned {
    /// Makes the weight of evidence ready to be a term of the design. The bins must be final.
    pub fn standardise(&mut self, variable: &Variable) {
        let positions = self.positions_by_code(variable, self.bins.iter().map(|bin| &bin.members));
        let standardised = |bin: usize| (self.bins[bin].woe - self.mean) / self.scale;
        self.standardised = positions.into_iter().map(|bin| bin.map_or(0.0, standardised)).collect();
        self.standardised.resize(self.standardised.len().max(BYTE_CODES), 0.0);
    }

    /// One block of that term.
    pub fn term<'a>(&'a self, variable: &'a Variable, block: usize) -> Dense<'a> {
        Dense::Lookup(self.codes(variable, block), &self.standardised)
    }

    /// The cell of each of these training rows, as a position in [`Binned::cell_woe`].
    pub fn cells_at(&self, variable: &Variable, rows: &[(usize, usize)]) -> Vec<u16> {
        let positions = self.positions_by_code(variable, self.cells.all().map(|cell| &cell.members));
        let mut cells = Vec::with_capacity(rows.len());
        for same_block in rows.chunk_by(|a, b| a.0 == b.0) {
            let codes = self.codes(variable, same_block[0].0);
            cells.extend(same_block.iter().map(|(_, row)| positions[codes.get(*row)].unwrap_or(0) as u16));
        }
        cells
    }

    fn codes<'a>(&'a self, variable: &'a Variable, block: usize) -> Codes<'a> {
        match &variable.categories {
            Some(categories) => categories.codes(block),
            None => Codes::U8(&self.cells.numbers.codes[block]),
        }
    }

    /// For each code, the position of the one among `groups` that holds it.
    fn positions_by_code<'a>(
        &self,
        variable: &Variable,
        groups: impl Iterator<Item = &'a Members>,
    ) -> Vec<Option<usize>> {
        let groups: Vec<_> = groups.collect();
        let Some(categories) = &variable.categories else {
            let position = |coded: &Members| groups.iter().position(|group| group.holds(coded));
            return self.cells.numbers.members.iter().map(position).collect();
        };
        let mut positions = vec![None; categories.levels.len() + 1];
        for (position, group) in groups.into_iter().enumerate() {
            let codes = if let Members::Levels(codes) = group { &codes[..] } else { &[0] };
            for code in codes {
                positions[*code] = Some(position);
            }
        }
        positions
    }
}

impl Members {
    /// Whether all the numbers of `part` are among these.
    fn holds(&self, part: &Self) -> bool {
        match (self, part) {
            (Self::Range { lower, upper }, Self::Range { lower: from, upper: to }) => {
                let starts_inside = lower.unwrap_or(f64::NEG_INFINITY) <= from.unwrap_or(f64::NEG_INFINITY);
                starts_inside && to.unwrap_or(f64::INFINITY) <= upper.unwrap_or(f64::INFINITY)
            }
            _ => self == part,
        }
    }
}
