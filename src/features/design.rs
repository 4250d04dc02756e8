//! The design matrix as a view of stored columns. Numbers are centred and scaled as they are read, and a level is a look-up.

use std::ops::Range;

use super::{Role, Rows, TermKey, Totals};
use crate::table::packed::{BYTE_CODES, Codes, Lane, Lanes, Numbers, each_code, each_lane};

/// One block of a term that has a value in every row.
#[derive(Clone, Copy, Debug)]
pub enum Dense<'a> {
    /// (stored − offset) · unit, with `fill` in place of the bracket where the value is missing or a placeholder.
    Scaled { lanes: Lanes<'a>, offset: f64, unit: f64, fill: Option<Fill> },
    /// 1 where the stored value is this one.
    Equal(Lanes<'a>, f64),
    /// 1 where the value is missing.
    Missing(Lanes<'a>),
    /// A value for each code.
    Lookup(Codes<'a>, &'a [f64]),
}

/// A number's real amounts lie strictly between its innermost placeholders.
#[derive(Clone, Copy)]
pub struct Amounts {
    pub above: Option<f64>,
    pub below: Option<f64>,
}

/// `value` stands in for whatever is not stored strictly between `above` and `below`.
#[derive(Clone, Copy, Debug)]
pub struct Fill {
    above: f64,
    below: f64,
    value: f64,
}

/// Something to do with a term's values, which are `value(stored[row]) · unit`.
pub trait Reader {
    type Output;
    fn read<T: Copy>(self, stored: &[T], unit: f64, value: impl Fn(T) -> f64) -> Self::Output;
}

impl<'a> Dense<'a> {
    pub fn scaled(numbers: Numbers<'a>, centre: f64, scale: f64, fill: f64, amounts: Amounts) -> Self {
        let needs_fill = numbers.has_missing || amounts.above.is_some() || amounts.below.is_some();
        let fill = needs_fill.then(|| Fill {
            above: amounts.above.map_or(f64::NEG_INFINITY, |value| as_stored(&numbers, value)),
            below: amounts.below.map_or(f64::INFINITY, |value| as_stored(&numbers, value)).min(missing_mark(&numbers)),
            value: (fill - centre) * numbers.divisor,
        });
        let offset = as_stored(&numbers, centre);
        Self::Scaled { lanes: numbers.lanes, offset, unit: 1.0 / (numbers.divisor * scale), fill }
    }

    /// 1 where the number is `value`.
    pub fn equal(numbers: Numbers<'a>, value: f64) -> Self {
        // A block that lacks the value could have its mark for "missing" in that very place. Nothing equals NaN.
        let stored = as_stored(&numbers, value);
        Self::Equal(numbers.lanes, if stored == missing_mark(&numbers) { f64::NAN } else { stored })
    }

    pub fn plain(values: &'a [f64]) -> Self {
        Self::Scaled { lanes: Lanes::F64(values), offset: 0.0, unit: 1.0, fill: None }
    }

    /// Compiles `reader` once for each stored type, so that its loop has no branch.
    #[inline(always)]
    pub fn read<R: Reader>(&self, rows: Range<usize>, reader: R) -> R::Output {
        match *self {
            Self::Scaled { lanes, offset, unit, fill: None } => {
                each_lane!(lanes, |stored| reader.read(&stored[rows], unit, |x| centred(x, offset)))
            }
            Self::Scaled { lanes, offset, unit, fill: Some(fill) } => {
                each_lane!(lanes, |stored| reader.read(&stored[rows], unit, |x| filled(x, offset, fill)))
            }
            Self::Equal(lanes, value) => {
                each_lane!(lanes, |stored| reader.read(&stored[rows], 1.0, |x| equals(x, value)))
            }
            Self::Missing(lanes) => {
                each_lane!(lanes, |stored| reader.read(&stored[rows], 1.0, |x| if x.is_missing() { 1.0 } else { 0.0 }))
            }
            Self::Lookup(Codes::U8(codes), values) if let Some(values) = values.first_chunk::<BYTE_CODES>() => {
                reader.read(&codes[rows], 1.0, |code| values[usize::from(code)])
            }
            Self::Lookup(codes, values) => {
                each_code!(codes, |codes| reader.read(&codes[rows], 1.0, |code| values[usize::from(code)]))
            }
        }
    }

    /// Where the stored value of `row` lies.
    #[inline(always)]
    pub fn address(&self, row: usize) -> *const u8 {
        match *self {
            Self::Scaled { lanes, .. } | Self::Equal(lanes, _) | Self::Missing(lanes) => {
                each_lane!(lanes, |stored| stored.as_ptr().wrapping_add(row).cast())
            }
            Self::Lookup(codes, _) => each_code!(codes, |codes| codes.as_ptr().wrapping_add(row).cast()),
        }
    }

    /// Appends the values at `rows` of a block of `size`.
    pub fn gather(&self, size: usize, rows: impl Iterator<Item = usize>, out: &mut Vec<f64>) {
        self.read(0..size, Gather { rows, out });
    }
}

#[inline(always)]
fn centred(stored: impl Lane, offset: f64) -> f64 {
    stored.into() - offset
}

#[inline(always)]
fn filled(stored: impl Lane, offset: f64, fill: Fill) -> f64 {
    let stored: f64 = stored.into();
    if (stored > fill.above) & (stored < fill.below) { stored - offset } else { fill.value }
}

#[inline(always)]
fn equals(stored: impl Lane, value: f64) -> f64 {
    if stored.into() == value { 1.0 } else { 0.0 }
}

/// What the block stores for `value`, or would.
fn as_stored(numbers: &Numbers, value: f64) -> f64 {
    // Whole numbers are stored, so rounding makes the value's own rows match exactly.
    let units = value * numbers.divisor;
    let whole = units.round();
    (if whole / numbers.divisor == value { whole } else { units }) - numbers.base
}

/// Every value that is present is stored below this. Floating point marks a missing one by NaN, which is below nothing.
fn missing_mark(numbers: &Numbers) -> f64 {
    match numbers.lanes {
        Lanes::U8(_) => u8::MAX.into(),
        Lanes::U16(_) => u16::MAX.into(),
        Lanes::I32(_) => i32::MAX.into(),
        Lanes::F32(_) | Lanes::F64(_) => f64::INFINITY,
    }
}

struct Gather<'a, I> {
    rows: I,
    out: &'a mut Vec<f64>,
}

impl<I: Iterator<Item = usize>> Reader for Gather<'_, I> {
    type Output = ();

    fn read<T: Copy>(self, stored: &[T], unit: f64, value: impl Fn(T) -> f64) {
        self.out.extend(self.rows.map(|row| value(stored[row]) * unit));
    }
}

/// One column of the design matrix.
#[derive(Clone, Debug)]
pub struct Term {
    pub key: TermKey,
    /// What to subtract to centre a number on its mean; 0 for an indicator.
    pub shift: f64,
    /// The weighted mean of its squares.
    pub mean_square: f64,
}

/// A variable with levels.
#[derive(Clone, Debug)]
pub struct Factor {
    /// The variable that it encodes.
    pub owner: usize,
    /// By code. The reference has none.
    pub terms: Vec<Option<usize>>,
    /// By code.
    pub totals: Vec<Totals>,
}

#[derive(Clone, Debug, Default)]
pub struct Block<'a> {
    /// Terms 1, 2, …
    pub dense: Vec<Dense<'a>>,
    /// One for each factor.
    pub codes: Vec<Codes<'a>>,
}

#[derive(Clone, Debug)]
pub struct Design<'a> {
    pub rows: &'a Rows,
    pub blocks: Vec<Block<'a>>,
    pub terms: Vec<Term>,
    pub factors: Vec<Factor>,
}

impl<'a> Design<'a> {
    pub fn intercept(rows: &'a Rows) -> Self {
        let key = TermKey { variable: usize::MAX, role: Role::Intercept };
        let terms = vec![Term { key, shift: 0.0, mean_square: 1.0 }];
        Self { rows, blocks: vec![Block::default(); rows.outcomes.len()], terms, factors: Vec::new() }
    }

    pub fn push_term(&mut self, key: TermKey, shift: f64, mean_square: f64) -> usize {
        self.terms.push(Term { key, shift, mean_square });
        self.terms.len() - 1
    }

    /// Dense terms come before any factor's.
    pub fn push_dense(&mut self, key: TermKey, shift: f64, mean_square: f64, block: impl Fn(usize) -> Dense<'a>) {
        self.push_term(key, shift, mean_square);
        for (at, each) in self.blocks.iter_mut().enumerate() {
            each.dense.push(block(at));
        }
    }

    /// The number of dense terms, counting the intercept.
    pub fn dense(&self) -> usize {
        1 + self.blocks[0].dense.len()
    }

    /// The values of a dense term, other than the intercept, for some rows of a block.
    pub fn values(&self, term: usize, block: usize, rows: Range<usize>) -> Vec<f64> {
        let mut values = Vec::new();
        self.blocks[block].dense[term - 1].gather(rows.end, rows, &mut values);
        values
    }

    /// The intercept and the terms of some variables, in order.
    pub fn terms_of(&self, variables: &[usize]) -> Vec<usize> {
        (0..self.terms.len()).filter(|at| *at == 0 || variables.contains(&self.terms[*at].key.variable)).collect()
    }

    /// The design of some variables alone.
    pub fn only(&self, variables: &[usize]) -> Self {
        let kept_terms = self.terms_of(variables);
        let kept_factors: Vec<_> =
            (0..self.factors.len()).filter(|at| variables.contains(&self.factors[*at].owner)).collect();
        let narrowed = |block: &Block<'a>| Block {
            dense: kept_terms[1..].iter().filter_map(|term| block.dense.get(term - 1).copied()).collect(),
            codes: kept_factors.iter().map(|at| block.codes[*at]).collect(),
        };
        let renumbered = |factor: &Factor| {
            let terms = factor.terms.iter().map(|term| kept_terms.binary_search(&(*term)?).ok()).collect();
            Factor { terms, ..factor.clone() }
        };
        Self {
            rows: self.rows,
            blocks: self.blocks.iter().map(narrowed).collect(),
            terms: kept_terms.iter().map(|at| self.terms[*at].clone()).collect(),
            factors: kept_factors.iter().map(|at| renumbered(&self.factors[*at])).collect(),
        }
    }
}
