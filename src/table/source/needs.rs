//! What is wanted of a file's columns, where a file can give one in more than one way.

use std::sync::Arc;

use crate::cell::{fold, number};
use crate::table::Label;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// It is stored, for any later use.
    Stored,
    Nothing,
    /// It is read as a date, or copied into an answer.
    Shown,
    Words,
    /// Numbers, even those that a file writes as labels: pandas numbers the categories 36 and 60 as 0 and 1.
    Numbers,
    /// The file's own numbers, whatever their labels.
    Codes,
}

impl Need {
    /// Whether to read the labels of a column whose values all have one, and not its codes.
    pub fn takes_labels(self, labels: &[Label]) -> bool {
        let is_other_number = |each: &Label| number::plain(&each.label).is_some_and(|value| value != each.code);
        match self {
            Self::Stored | Self::Shown | Self::Words => true,
            Self::Numbers => labels.iter().any(is_other_number),
            Self::Codes | Self::Nothing => false,
        }
    }
}

/// By folded name. The default is that of an upload, which stores every column.
#[derive(Clone, Default)]
pub struct Needs(Option<Arc<foldhash::HashMap<String, Need>>>);

impl Needs {
    /// Of a name that is given twice, the later need holds.
    pub fn only<'a>(columns: impl Iterator<Item = (&'a str, Need)>) -> Self {
        Self(Some(Arc::new(columns.map(|(name, need)| (fold(name), need)).collect())))
    }

    pub fn of(&self, column: &str) -> Need {
        match &self.0 {
            Some(needs) => needs.get(&fold(column)).copied().unwrap_or(Need::Nothing),
            None => Need::Stored,
        }
    }

    /// Whether any field of the JSON object under this key is needed.
    pub(super) fn reach_into(&self, key: &str) -> bool {
        let Some(needs) = &self.0 else { return true };
        let start = fold(key) + ".";
        needs.keys().any(|name| name.starts_with(&start))
    }
}
