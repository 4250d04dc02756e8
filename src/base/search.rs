//! Finds where many values lie among a few sorted bounds.

/// The values that are compared with each bound while they stay in registers.
pub const RUN: usize = 32;

/// For each of up to [`RUN`] values, how many of `bounds` it is at or above; 0 for NaN. Comparing with every bound runs
/// in vector lanes, which a binary search would not.
#[inline(always)]
pub fn count_reached(values: &[f64], bounds: &[f64]) -> [u64; RUN] {
    let run = <[f64; RUN]>::try_from(values).unwrap_or_else(|_| {
        let mut padded = [0.0; RUN];
        padded[..values.len()].copy_from_slice(values);
        padded
    });
    // Counting in floating point takes a third of the time. From 2⁵² on, the count is in the low bits.
    const START: f64 = (1u64 << 52) as f64;
    let mut counts = [START; RUN];
    for bound in bounds {
        for row in 0..RUN {
            counts[row] = if run[row] >= *bound { counts[row] + 1.0 } else { counts[row] };
        }
    }
    // Going through memory here keeps the compiler from splitting the loop above into scalars.
    let counts: [u64; RUN] = bytemuck::cast(std::hint::black_box(counts));
    let mut reached = [0; RUN];
    for row in 0..RUN {
        reached[row] = counts[row] - START.to_bits();
    }
    reached
}
