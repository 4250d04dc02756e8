//! A text column's dictionary, and whether its values are really numbers or dates.

use foldhash::HashMap;

use super::distinct;
use crate::base::limits;
use crate::cell::{Example, Policy, date, fold, number, spell_out_truth, spells_missing};
use crate::table::{ColumnType, Level};

const MOST_LEVELS_OF_A_SCALE: u64 = 10;

/// What a cell of a text column looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Blank, or one of the user's tokens.
    Missing,
    /// `NA` and its kin: a level in text, and missing among numbers.
    MaybeMissing,
    /// With its unit: "", "%" or a currency.
    Number(&'static str),
    /// A number with the other decimal mark.
    Foreign,
    Date,
    Word,
}

impl Class {
    pub fn of(text: &str, policy: &Policy) -> Self {
        if policy.is_missing(text) {
            return Self::Missing;
        }
        match number::read(text, policy.convention.mark) {
            Some(reading) if !policy.convention.allows(&reading, text) => Self::Foreign,
            Some(reading) => {
                Self::Number(if reading.units.percent { "%" } else { reading.units.currency.unwrap_or("") })
            }
            None if spells_missing(text) => Self::MaybeMissing,
            None if date::read(text).is_some() => Self::Date,
            None => Self::Word,
        }
    }
}

/// One distinct cell of a block.
pub struct Entry {
    pub spelling: Box<str>,
    /// Of the folded spelling.
    pub hash: u64,
    pub class: Class,
    pub count: u32,
    /// Where it first appears.
    pub line: u64,
}

#[derive(Default)]
pub struct Dictionary {
    levels: Vec<Level>,
    by_spelling: HashMap<Box<str>, u16>,
    by_key: HashMap<String, u16>,
    bytes: usize,
    overflowed: bool,
    /// Once it has overflowed, the hashes of the levels that it had.
    pub lost_levels: Vec<u64>,
    /// In the order of their first values.
    classes: Vec<ClassCount>,
}

struct ClassCount {
    class: Class,
    distinct_values: u64,
    first: Example,
}

impl Dictionary {
    /// The entry's code: 0 if it is missing or the column has outgrown the dictionary.
    pub fn code(&mut self, entry: Entry) -> u16 {
        if entry.class == Class::Missing {
            return 0;
        }
        if let Some(code) = self.by_spelling.get(&entry.spelling) {
            return *code;
        }
        if self.overflowed {
            self.count(&entry);
            return 0;
        }
        let next = self.levels.len() as u16 + 1;
        let code = *self.by_key.entry(spell_out_truth(&fold(&entry.spelling)).to_owned()).or_insert(next);
        if code == next {
            self.levels.push(Level { spellings: Vec::new() });
            self.count(&entry);
        }
        self.bytes += entry.spelling.len() + 32;
        self.levels[usize::from(code) - 1].spellings.push(entry.spelling.to_string());
        self.by_spelling.insert(entry.spelling, code);
        if self.levels.len() > limits::STORED_LEVELS || self.bytes > limits::STORED_LEVEL_BYTES {
            let lost_levels = self.levels.iter().map(|level| distinct::hash(&*fold(&level.spellings[0]))).collect();
            *self =
                Self { overflowed: true, lost_levels, classes: std::mem::take(&mut self.classes), ..Self::default() };
        }
        code
    }

    fn count(&mut self, entry: &Entry) {
        match self.classes.iter_mut().find(|seen| seen.class == entry.class) {
            Some(seen) => seen.distinct_values += 1,
            None => {
                let first = Example::new(&entry.spelling, entry.line);
                self.classes.push(ClassCount { class: entry.class, distinct_values: 1, first });
            }
        }
    }

    pub fn is_stored(&self) -> bool {
        !self.overflowed
    }

    pub fn held_bytes(&self) -> usize {
        // A spelling is held in the levels and in both maps, which keep spare room.
        5 * self.bytes + size_of_val(&self.lost_levels[..])
    }

    fn distinct_values(&self, is_wanted: impl Fn(Class) -> bool) -> u64 {
        self.classes.iter().filter(|seen| is_wanted(seen.class)).map(|seen| seen.distinct_values).sum()
    }

    fn first_value(&self, is_wanted: impl Fn(Class) -> bool) -> Option<Example> {
        self.classes.iter().find(|seen| is_wanted(seen.class)).map(|seen| seen.first.clone())
    }

    /// Text, unless most of its values show that it was meant as dates or numbers.
    pub fn kind(&self) -> ColumnType {
        let all = self.distinct_values(|class| class != Class::MaybeMissing);
        let dates = self.distinct_values(|class| class == Class::Date);
        let numbers = self.distinct_values(|class| matches!(class, Class::Number(_) | Class::Foreign));
        let percentages = self.distinct_values(|class| class == Class::Number("%"));
        // A few values, such as 0, 1, 2 and 3+, are a scale of levels.
        let are_most = |count: u64| all > MOST_LEVELS_OF_A_SCALE && 2 * count > all;
        let mixes_units = numbers == all && percentages > 0;
        if are_most(dates) {
            ColumnType::Date
        } else if are_most(numbers) || mixes_units {
            ColumnType::Mixed
        } else {
            ColumnType::Text
        }
    }

    /// The first value that kept the column from being read as dates or numbers.
    pub fn misfit(&self, kind: ColumnType) -> Option<Example> {
        match kind {
            ColumnType::Date => self.first_value(|class| !matches!(class, Class::Date | Class::MaybeMissing)),
            ColumnType::Mixed => {
                let numbers = self.classes.iter().filter(|seen| matches!(seen.class, Class::Number(_)));
                let usual_unit = numbers.max_by_key(|seen| seen.distinct_values).map(|seen| seen.class);
                let word = self.first_value(|class| matches!(class, Class::Word | Class::Date | Class::Foreign));
                word.or_else(|| {
                    self.first_value(|class| matches!(class, Class::Number(_)) && Some(class) != usual_unit)
                })
            }
            ColumnType::Number | ColumnType::Text => None,
        }
    }

    pub fn into_levels(self) -> Option<Vec<Level>> {
        (!self.overflowed).then_some(self.levels)
    }
}
