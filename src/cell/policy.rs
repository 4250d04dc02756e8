//! The one policy for reading a cell as a number. It is data: a dataset learns it, and a model keeps it.

use super::decimal::{Convention, Hint};
use super::number::{self, Reading, Units};
use super::{Cell, MissingTokens, fold, spell_out_truth, spells_missing, trim};

#[derive(Clone, Debug)]
pub struct Policy {
    pub convention: Convention,
    pub tokens: MissingTokens,
}

/// The rules for matching and comparing values. A stored model keeps those that it was made under.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rules {
    /// Values are taken as they are written: `t` is not `true`, and a number's label is ignored.
    Literal,
    /// Values mean what their file meant.
    #[default]
    Meant,
}

impl Rules {
    /// What a level is matched by.
    pub fn key(self, level: &str) -> String {
        match self {
            Self::Literal => fold(level),
            Self::Meant => spell_out_truth(&fold(level)).to_owned(),
        }
    }
}

/// What a cell is, where a number is wanted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Parsed {
    /// Empty, blank, or one of the user's tokens.
    Missing,
    /// `NA` or its kin, which in a column of text would be a level.
    SpeltMissing,
    /// Its value may still be a token: that is checked for a whole column at once.
    Number(Reading),
    Word,
}

impl Policy {
    /// Whether trimmed text is missing in a column of any type.
    #[inline]
    pub fn is_missing(&self, text: &str) -> bool {
        text.is_empty() || self.tokens.has_text(text)
    }

    #[inline]
    pub fn parse(&self, cell: Cell) -> Parsed {
        match cell {
            Cell::Empty => Parsed::Missing,
            Cell::Number(value) => Parsed::Number(Reading { value, hint: Hint::None, units: Units::default() }),
            Cell::Percent(value) => Parsed::Number(Reading { value, hint: Hint::None, units: Units::PERCENT }),
            Cell::Date(_) => Parsed::Word,
            Cell::Text(text) => self.parse_text(trim(text)),
        }
    }

    fn parse_text(&self, text: &str) -> Parsed {
        if self.is_missing(text) {
            return Parsed::Missing;
        }
        match number::read(text, self.convention.mark) {
            Some(reading) if self.convention.allows(&reading, text) => Parsed::Number(reading),
            None if spells_missing(text) => Parsed::SpeltMissing,
            _ => Parsed::Word,
        }
    }
}
