//! Finds cells and lines 64 bytes at a time, in plain text: a cell may be in quotes from its first byte to its last,
//! with no quote or line end inside. Anything else is left to `syntax`.

use wide::u8x16;

use super::syntax::Span;

/// Where each cell starts, in text whose records end with `line_end`. `None` unless it is plain, with `expected` cells.
pub fn cell_starts<const HAS_QUOTES: bool>(
    bytes: &[u8],
    delimiter: u8,
    line_end: u8,
    expected: usize,
) -> Option<Vec<u32>> {
    // Each cell takes at least the byte that ends it.
    if bytes.len() < expected {
        return None;
    }
    let mut starts = vec![0; expected + 1 + 64];
    let mut count = 1;
    let (chunks, rest) = bytes.as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    let mut quotes = Quotes::at_record_start();
    for (index, chunk) in chunks.iter().chain([&last]).enumerate() {
        let lines = positions(chunk, line_end);
        let mut ends = lines | positions(chunk, delimiter);
        if HAS_QUOTES {
            ends = quotes.cell_ends(chunk, ends, lines, positions(chunk, b'\r'))?;
        }
        let found = ends.count_ones() as usize;
        // Writing in whole groups, past the last cell if need be, saves a mispredicted branch per chunk.
        let (groups, _) = starts.get_mut(count..count + 64)?.as_chunks_mut::<4>();
        for group in groups.iter_mut().take(found.div_ceil(4)) {
            for start in group {
                *start = (index * 64) as u32 + ends.trailing_zeros() + 1;
                ends &= ends.wrapping_sub(1);
            }
        }
        count += found;
    }
    starts.truncate(count);
    (count == expected + 1).then_some(starts)
}

/// The plain records at the start of `bytes`, up to `most`. Each is one line, and ends with LF or CRLF.
pub fn plain_lines(bytes: &[u8], delimiter: u8, most: usize) -> Span {
    let mut found = Span::default();
    let mut quotes = Quotes::at_record_start();
    let mut ended_with_return = 0;
    for (index, chunk) in bytes.as_chunks::<64>().0.iter().enumerate() {
        let lines = positions(chunk, b'\n');
        let returns = positions(chunk, b'\r');
        let has_lone_return = (returns << 1 | ended_with_return) & !lines != 0;
        let count = found.lines + u64::from(lines.count_ones());
        let separators = lines | positions(chunk, delimiter);
        if has_lone_return || count > most as u64 || quotes.cell_ends(chunk, separators, lines, returns).is_none() {
            break;
        }
        if lines != 0 {
            found = Span { bytes: index * 64 + 64 - lines.leading_zeros() as usize, lines: count };
        }
        ended_with_return = returns >> 63;
    }
    found
}

/// How the chunk before ended. Each mask has a bit for each byte, the first byte's lowest.
struct Quotes {
    /// All ones if inside quotes.
    open: u64,
    /// 1 if with the end of a cell.
    cell_ended: u64,
    /// 1 if with a closing quote.
    closed: u64,
}

impl Quotes {
    fn at_record_start() -> Self {
        Self { open: 0, cell_ended: 1, closed: 0 }
    }

    /// Those of the `separators` that lie outside quotes. `None` if the chunk is not plain.
    #[inline(always)]
    fn cell_ends(&mut self, chunk: &[u8; 64], separators: u64, lines: u64, returns: u64) -> Option<u64> {
        let quotes = positions(chunk, b'"');
        // A running XOR marks the bytes from each opening quote up to its closing one.
        let mut inside = quotes;
        for step in [1, 2, 4, 8, 16, 32] {
            inside ^= inside << step;
        }
        inside ^= self.open;
        let ends = separators & !inside;
        let closing = quotes & !inside;
        let opens_mid_cell = quotes & inside & !(ends << 1 | self.cell_ended);
        let closes_mid_cell = (closing << 1 | self.closed) & !(ends | returns);
        let quoted_line_ends = inside & (lines | returns);
        if opens_mid_cell | closes_mid_cell | quoted_line_ends != 0 {
            return None;
        }
        *self = Self { open: ((inside as i64) >> 63) as u64, cell_ended: ends >> 63, closed: closing >> 63 };
        Some(ends)
    }
}

/// A bit for each place that holds `byte`.
#[inline(always)]
fn positions(chunk: &[u8; 64], byte: u8) -> u64 {
    let quarter =
        |at: usize| u64::from(u8x16::from_array(chunk.as_chunks().0[at]).simd_eq(u8x16::splat(byte)).to_bitmask());
    quarter(0) | quarter(1) << 16 | quarter(2) << 32 | quarter(3) << 48
}

#[cfg(test)]
mod tests {
    use super::super::syntax::{Dialect, Unquoted};
    use super::*;

    fn random_record(random: &mut fastrand::Rng) -> String {
        let plain = ["a", "abcdefghijklmnopqrstuvw", "\"b,c\"", "\"\"", ""];
        let awkward = ["\"d\"\"e\"", "\"", " \"f\"", "\"g\nh\""];
        let mut cells = Vec::new();
        for _ in 0..random.usize(1..14) {
            cells.push(if random.u8(..30) == 0 { awkward[random.usize(..4)] } else { plain[random.usize(..5)] });
        }
        cells.join(",")
    }

    #[test]
    fn finds_the_same_cells_or_gives_up() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut taken = 0;
        for _ in 0..40_000 {
            let text = random_record(&mut random) + "\n";
            let mut slow = Unquoted::with_capacity(0);
            let record = Dialect::standard(b',').split(&text, 99, &mut slow);
            if let Some(starts) = cell_starts::<true>(text.as_bytes(), b',', b'\n', record.cells) {
                let quick = Unquoted { text: text.clone(), starts };
                let cells: Vec<_> = quick.cells_from(0).map(|cell| cell.replace('"', "")).collect();
                assert_eq!(cells, slow.cells_from(0).collect::<Vec<_>>(), "{text}");
                assert_eq!(record.fault, None);
                taken += 1;
            }
        }
        assert!(taken > 20_000);
    }

    #[test]
    fn finds_the_same_records_or_stops() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut taken = 0;
        for _ in 0..5000 {
            let mut text = String::new();
            for _ in 0..8 {
                text += &random_record(&mut random);
                text += ["\n", "\n", "\r\n", "\r\n", "\r"][random.usize(..5)];
            }
            let quick = plain_lines(text.as_bytes(), b',', 6);
            let mut slow = Span::default();
            for _ in 0..quick.lines {
                slow += Dialect::standard(b',').record_end(&text.as_bytes()[slow.bytes..]).unwrap();
            }
            assert_eq!(quick, slow, "{text:?}");
            assert!(quick.lines <= 6);
            taken += quick.lines;
        }
        assert!(taken > 3000);
    }
}
