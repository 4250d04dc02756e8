//! A feature's rows as codes.

use super::{BYTE_CODES, Ruler, Storage};
use crate::base::{Control, Result, simd};
use crate::features::{Categories, Rows, Variable};
use crate::table::packed::Codes;

/// A feature that is to have a curve. All but `variable` is for numbers only.
pub struct CurveRequest<'a> {
    pub variable: &'a Variable<'a>,
    /// Of the training values that are not placeholders.
    pub min: f64,
    pub max: f64,
    /// 1 if the curve may only rise, −1 if it may only fall, and otherwise 0.
    pub sign: f64,
}

pub struct Coded<'a> {
    pub variable: &'a Variable<'a>,
    /// `None` for levels, which have codes already.
    pub ruler: Option<Ruler>,
    pub sign: f64,
    /// The weight that tells as much about this feature as one independent loan.
    pub evidence_weight: f64,
    /// Each code's share of the rows' weight.
    pub shares: Vec<f64>,
    /// A number's codes by block, unless they are streamed.
    pub(super) kept: Vec<Vec<u8>>,
}

pub enum BlockCodes<'a> {
    Stored(Codes<'a>),
    Made(Vec<u8>),
}

impl BlockCodes<'_> {
    pub fn view(&self) -> Codes<'_> {
        match self {
            Self::Stored(codes) => *codes,
            Self::Made(codes) => Codes::U8(codes),
        }
    }
}

impl<'a> Coded<'a> {
    pub fn levels(variable: &'a Variable<'a>, categories: &Categories, rows: &Rows) -> Self {
        let shares = categories.totals(rows).iter().map(|totals| totals.sum() / rows.total()).collect();
        Self {
            variable,
            ruler: None,
            sign: 0.0,
            evidence_weight: rows.evidence_weight_for(variable),
            shares,
            kept: Vec::new(),
        }
    }

    pub fn number(
        request: &CurveRequest<'a>,
        mut ruler: Ruler,
        evidence_weight: f64,
        rows: &Rows,
        storage: Storage,
        control: &Control,
    ) -> Result<Self> {
        let mut weight_sums = [[0.0; 4]; BYTE_CODES];
        let mut value_sums = [[0.0; 4]; BYTE_CODES];
        let mut kept = Vec::new();
        let mut values = Vec::new();
        let mut weights = Vec::new();
        for block in 0..rows.outcomes.len() {
            control.check()?;
            request.variable.numbers(block).decode(&mut values);
            let codes = ruler.encode(&values);
            rows.effective_weights(block, &mut weights);
            for (value, weight) in values.iter_mut().zip(&weights) {
                *value *= weight;
            }
            simd::scatter(&codes, &weights, &mut weight_sums);
            simd::scatter(&codes, &values, &mut value_sums);
            if storage == Storage::Kept {
                kept.push(codes);
            }
        }
        let mut shares = Vec::new();
        for code in 0..ruler.code_count() {
            let weight: f64 = weight_sums[code].iter().sum();
            if weight > 0.0 {
                ruler.set_mean(code, value_sums[code].iter().sum::<f64>() / weight);
            }
            shares.push(weight / rows.total());
        }
        Ok(Self { variable: request.variable, ruler: Some(ruler), sign: request.sign, evidence_weight, shares, kept })
    }

    pub fn codes(&self, block: usize) -> BlockCodes<'_> {
        if let Some(categories) = &self.variable.categories {
            return BlockCodes::Stored(categories.codes(block));
        }
        match &self.ruler {
            Some(ruler) if self.kept.is_empty() => {
                let mut values = Vec::new();
                self.variable.numbers(block).decode(&mut values);
                BlockCodes::Made(ruler.encode(&values))
            }
            _ => BlockCodes::Stored(Codes::U8(&self.kept[block])),
        }
    }

    /// A code's *band*: a segment of a curve, a special value or a level. Two features are crossed by their bands.
    pub fn band(&self, code: usize) -> usize {
        match &self.ruler {
            Some(ruler) => ruler.place(code).map_or(code, |place| ruler.knot_code(0) + place.knot),
            None => code,
        }
    }

    pub fn band_count(&self) -> usize {
        self.band(self.shares.len() - 1) + 1
    }
}
