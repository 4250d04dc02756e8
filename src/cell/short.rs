//! The commonest numbers, read without a branch per digit: up to 15 bytes of digits with at most one decimal mark.
//! Whatever is declined here is left to [`super::number`].
//!
//! Text is held eight bytes to a word, with the first byte lowest, and each step works on all eight at once.

use super::decimal::Hint;
use super::number::POWERS_OF_TEN;
use crate::base::simd::vectorised;

/// Multiplying a byte by this repeats it through a word.
const EACH: u64 = 0x0101_0101_0101_0101;
/// The marks, after the XOR that turns digits into their values.
const POINT: u64 = (b'.' ^ b'0') as u64;
const COMMA: u64 = (b',' ^ b'0') as u64;
const SIGN: u64 = 1 << 63;

/// What a cell turned out to be, as one bit: that of its [`Hint`], or one of these.
pub const EMPTY: u64 = 1 << 5;
const DECLINED: u64 = 1 << 6;

pub fn kind(hint: Hint) -> u64 {
    1 << hint as u8
}

/// Cells that are read side by side, one in each lane of a vector.
pub struct Run {
    /// The 16 bytes that end with each cell.
    earlier: [u64; Self::CELLS],
    later: [u64; Self::CELLS],
    /// Without a minus, which sets [`SIGN`].
    lengths: [u64; Self::CELLS],
}

impl Default for Run {
    fn default() -> Self {
        Self { earlier: [0; Self::CELLS], later: [0; Self::CELLS], lengths: [0; Self::CELLS] }
    }
}

impl Run {
    pub const CELLS: usize = 64;

    /// The cell is `text[start..end]`, and some byte follows it.
    #[inline(always)]
    pub fn set(&mut self, at: usize, text: &[u8], start: usize, end: usize) {
        // A cell in the first 16 bytes has no whole window. The filler gets it declined.
        let window = u128::from_le_bytes(*text[..end].last_chunk().unwrap_or(&[b'x'; 16]));
        let negative = u64::from((text[start] == b'-') & (start < end));
        self.earlier[at] = window as u64;
        self.later[at] = (window >> 64) as u64;
        self.lengths[at] = ((end - start) as u64 - negative) | negative << 63;
    }

    /// Writes the first cells' values and kinds, and returns the kinds among them.
    pub fn read(&self, values: &mut [f64], kinds: &mut [u64; Self::CELLS]) -> u64 {
        vectorised!({
            // Most columns have no cell of over one word, and then half of the work falls away.
            let is_long = |length: &u64| length & !SIGN > size_of::<u64>() as u64;
            let has_long_cells = self.lengths.iter().fold(false, |any, length| any | is_long(length));
            if has_long_cells {
                self.read_words::<true>(values, kinds)
            } else {
                self.read_words::<false>(values, kinds)
            }
        })
    }

    #[inline(always)]
    fn read_words<const TWO_WORDS: bool>(&self, values: &mut [f64], kinds: &mut [u64; Self::CELLS]) -> u64 {
        let mut all = 0;
        for at in 0..values.len().min(Self::CELLS) {
            (values[at], kinds[at]) = read::<TWO_WORDS>(self.earlier[at], self.later[at], self.lengths[at]);
            all |= kinds[at];
        }
        all
    }
}

/// A 1 in each byte that is not a digit, and perhaps in the byte after one.
#[inline(always)]
fn non_digits(word: u64) -> u64 {
    ((word.wrapping_add(EACH * 0x76) | word) >> 7) & EACH
}

/// Eight digits, the first in the lowest byte.
#[inline(always)]
fn whole(digits: u64) -> f64 {
    let pairs = (digits.wrapping_mul(10).wrapping_add(digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100).wrapping_add(pairs >> 16) & 0x0000_ffff_0000_ffff;
    let eight = (fours & 0xffff) * 10_000 + (fours >> 32);
    // Not every vector unit converts 64-bit integers, but each can put one in the digits of 2⁵².
    f64::from_bits(eight | 0x4330 << 48) - (1u64 << 52) as f64
}

/// A mask of a word's last `count` bytes.
#[inline(always)]
fn last_bytes(count: u64) -> u64 {
    if count >= 8 { u64::MAX } else { !(u64::MAX >> (8 * count)) }
}

/// A mask of the byte in which `mark` has its 1.
#[inline(always)]
fn byte_of(mark: u64) -> u64 {
    (mark << 8).wrapping_sub(mark)
}

/// A mask of that byte and all before it.
#[inline(always)]
fn up_to(mark: u64) -> u64 {
    if mark == 0 { 0 } else { (mark << 8).wrapping_sub(1) }
}

/// The value and kind of the cell that ends with the word `later`.
#[inline(always)]
fn read<const TWO_WORDS: bool>(earlier: u64, later: u64, signed_length: u64) -> (f64, u64) {
    // Keep the cell's own bytes, with digits as their values.
    let length = signed_length & !SIGN;
    let earlier_inside = if TWO_WORDS { last_bytes(length.saturating_sub(8)) } else { 0 };
    let later_inside = last_bytes(length);
    let earlier = (earlier ^ (EACH * 0x30)) & earlier_inside;
    let later = (later ^ (EACH * 0x30)) & later_inside;

    // There may be one byte that is no digit, and it must be a point or a comma.
    let earlier_mark = non_digits(earlier);
    let later_mark = non_digits(later);
    let mark = earlier_mark | later_mark;
    let mark_byte = earlier & byte_of(earlier_mark) | later & byte_of(later_mark);
    let is_point = mark_byte == (EACH * POINT) & byte_of(mark);
    let is_comma = mark_byte == (EACH * COMMA) & byte_of(mark);
    let at_most_one = (mark & mark.wrapping_sub(1) == 0) & ((earlier_mark == 0) | (later_mark == 0));

    // The digits before the mark move up one byte, over it.
    let earlier_moved = if later_mark == 0 { up_to(earlier_mark) } else { u64::MAX };
    let later_moved = up_to(later_mark);
    let high_digits = earlier << 8 & earlier_moved | earlier & !earlier_moved;
    let low_digits = (later << 8 | earlier >> 56) & later_moved | later & !later_moved;
    // Read as digits, the mark's 1 is the power of ten to divide by.
    let divisor = if mark == 0 { 1.0 } else { whole(mark) * if earlier_mark == 0 { 1.0 } else { 1e8 } };
    let size = (whole(high_digits) * 1e8 + whole(low_digits)) / divisor;

    let before_mark =
        earlier_moved & earlier_inside & !byte_of(earlier_mark) | later_moved & later_inside & !byte_of(later_mark);
    let starts_with_mark = (mark != 0) & (before_mark == 0);
    let first_digit = later & later_inside & !(later_inside << 8);
    let may_be_thousands = (later_mark == 1 << 32) & (length < 8) & (first_digit != 0);
    let sure = if is_comma { kind(Hint::Comma) } else { kind(Hint::Point) };
    let unsure = if is_comma { kind(Hint::CommaOrThousands) } else { kind(Hint::PointOrThousands) };
    let kind = if !(at_most_one & (is_point | is_comma)) | (length.wrapping_sub(1) >= 15) | starts_with_mark {
        DECLINED
    } else if mark == 0 {
        kind(Hint::None)
    } else if may_be_thousands {
        unsure
    } else {
        sure
    };
    if signed_length == 0 { (f64::NAN, EMPTY) } else { (f64::from_bits(size.to_bits() | signed_length & SIGN), kind) }
}

/// One number by itself, known to be `length` digits and points that begin with a digit. `window` may run past it.
#[inline(always)]
pub fn alone(window: [u8; 8], length: usize) -> Option<f64> {
    if !(1..=8).contains(&length) {
        return None;
    }
    let digits = (u64::from_le_bytes(window) ^ (EACH * 0x30)) << (64 - 8 * length);
    let point = non_digits(digits);
    let moved = up_to(point);
    let decimals = point.leading_zeros() as usize / 8 % 8;
    (point & point.wrapping_sub(1) == 0).then(|| whole(digits << 8 & moved | digits & !moved) / POWERS_OF_TEN[decimals])
}

#[cfg(test)]
mod tests {
    use super::super::decimal::Mark;
    use super::super::number;
    use super::*;

    #[test]
    fn agrees_with_the_full_reader() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut taken = [0; 17];
        let mut run = Run::default();
        let mut values = [0.0; Run::CELLS];
        let mut kinds = [0; Run::CELLS];
        for longest in [8, 17].repeat(5000) {
            let byte = |random: &mut fastrand::Rng| match random.u8(..12) {
                0 => random.choice(['.', ',', '-', '.', ',', '-', '/', ':', ' ', 'e', 'é']).unwrap(),
                1 => '0',
                _ => random.digit(10),
            };
            let cells: [String; Run::CELLS] =
                std::array::from_fn(|_| (0..random.usize(..=longest)).map(|_| byte(&mut random)).collect());
            let text = cells.concat() + "\n";
            let mut start = 0;
            for (at, cell) in cells.iter().enumerate() {
                run.set(at, text.as_bytes(), start, start + cell.len());
                start += cell.len();
            }
            assert_eq!(run.read(&mut values, &mut kinds), kinds.iter().fold(0, |all, kind| all | kind));
            for ((cell, value), found) in cells.iter().zip(values).zip(kinds).filter(|(_, kind)| *kind != DECLINED) {
                let mark = if cell.contains(',') { Mark::Comma } else { Mark::Point };
                let full = number::read(cell, mark).map(|full| (full.value.to_bits(), kind(full.hint)));
                assert_eq!((value.to_bits(), found), full.unwrap_or((f64::NAN.to_bits(), EMPTY)), "{cell}");
                assert_eq!(found == EMPTY, cell.is_empty());
                taken[cell.len()] += 1;
                if let Some(alone) =
                    alone(std::array::from_fn(|at| *cell.as_bytes().get(at).unwrap_or(&b',')), cell.len())
                {
                    assert!(alone == value || cell.starts_with('-'), "{cell}");
                }
            }
        }
        assert!(taken.iter().all(|count| *count > 20), "{taken:?}");
    }
}
