//! The one way in which rows are sampled. Their weight is cut into equal stretches, and the row at a random point of each
//! is taken. That spreads a sample over the whole table, and unlike a fixed step cannot line up with a pattern in the file.

use crate::base::Random;

pub struct Draw {
    /// 0 takes every row.
    stretch: f64,
    /// The weight that is left before the next point.
    until_next: f64,
    /// How far into its stretch that point is.
    offset: f64,
}

impl Draw {
    /// The first point lies at the share `start` of its stretch.
    pub fn new(stretch: f64, start: f64) -> Self {
        Self { stretch, until_next: start * stretch, offset: start * stretch }
    }

    /// The weight that the next row stands for, if it is taken. A heavy row may pass several points.
    #[inline]
    pub fn offer(&mut self, weight: f64, random: &mut Random) -> Option<f64> {
        if self.stretch == 0.0 {
            return Some(weight);
        }
        self.until_next -= weight;
        let mut stands_for = 0.0;
        while self.until_next < 0.0 {
            let offset = random.unit() * self.stretch;
            self.until_next += self.stretch - self.offset + offset;
            self.offset = offset;
            stands_for += self.stretch;
        }
        (stands_for > 0.0).then_some(stands_for)
    }

    /// The weight that can be passed without taking a row.
    pub fn room(&self) -> f64 {
        self.until_next
    }

    /// Moves past rows that fit in the [`Self::room`].
    pub fn pass(&mut self, weight: f64) {
        self.until_next -= weight;
    }
}
