//! What stands for a missing value.

use foldhash::HashSet;

use super::{decimal, fold, number, trim};

/// What stands for a missing value in a number column or a target, in any letter case.
pub const MISSING_SPELLINGS: [&str; 21] = [
    "",
    "NA",
    "N/A",
    "NaN",
    "null",
    "?",
    ".",
    "<NA>",
    "\\N",
    "#N/A",
    "#DIV/0!",
    "#VALUE!",
    "#REF!",
    "#NAME?",
    "#NUM!",
    "#NULL!",
    "#SPILL!",
    "#CALC!",
    "#FIELD!",
    "#ERROR!",
    "#GETTING_DATA",
];

/// `text` is trimmed.
pub fn spells_missing(text: &str) -> bool {
    MISSING_SPELLINGS.iter().any(|spelling| text.eq_ignore_ascii_case(spelling))
}

/// 9, 99, 999 and so on, as far as a double holds them. Systems write them, with either sign, where they have no amount.
pub fn all_nines() -> impl Iterator<Item = f64> {
    (1..=15).map(|digits| (10u64.pow(digits) - 1) as f64)
}

/// How many digits the value has if they are all nines, and otherwise 0.
pub fn count_of_nines(value: f64) -> usize {
    all_nines().position(|nines| nines == value.abs()).map_or(0, |at| at + 1)
}

/// The user's own `missing=` tokens. A number among them matches however it is written.
#[derive(Clone, Debug, Default)]
pub struct MissingTokens {
    keys: HashSet<String>,
    numbers: Vec<f64>,
}

impl MissingTokens {
    pub fn new(tokens: &[String]) -> Self {
        let number = |token: &String| number::read(trim(token), decimal::Mark::Point).map(|reading| reading.value);
        Self {
            keys: tokens.iter().map(|token| fold(token)).collect(),
            numbers: tokens.iter().filter_map(number).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    #[inline]
    pub fn has_number(&self, value: f64) -> bool {
        !self.numbers.is_empty() && self.numbers.contains(&value)
    }

    pub fn numbers(&self) -> &[f64] {
        &self.numbers
    }

    /// `text` is trimmed.
    pub fn has_text(&self, text: &str) -> bool {
        if self.is_empty() {
            return false;
        }
        // Comparing a few tokens in place is quicker than folding the text.
        let spelt = if text.is_ascii() && self.keys.len() <= 8 {
            self.keys.iter().any(|key| key.eq_ignore_ascii_case(text))
        } else {
            self.keys.contains(&fold(text))
        };
        spelt || number::plain(text).is_some_and(|value| self.has_number(value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_numeric_token_matches_any_spelling() {
        let tokens = MissingTokens::new(&["-999".into(), "Unknown".into()]);
        assert!(tokens.has_text("-999.0") && tokens.has_text("UNKNOWN") && tokens.has_number(-999.0));
        assert!(!tokens.has_text("999"));
    }
}
