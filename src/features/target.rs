//! Which labels of the target are Y=1 and which Y=0.

use super::{BAD, Categories, GOOD, Rows, SKIP};
use crate::base::{Code, Error, Result, fail, listed, quoted};
use crate::cell::{fold, number, spell_out_truth, spells_missing, trim};
use crate::table::packed::each_code;
use crate::table::{Column, Table};

/// The pairs of labels whose meaning is beyond doubt, with the one that means default first.
const KNOWN: [(&str, &str); 7] =
    [("1", "0"), ("true", "false"), ("yes", "no"), ("y", "n"), ("bad", "good"), ("defaulted", "repaid"), ("是", "否")];

#[derive(Clone, Debug, PartialEq)]
pub struct Classes {
    pub positive: Vec<String>,
    pub negative: Vec<String>,
}

/// What labels are compared by, so that `1.0` is `1`, `Bad` is `bad` and `t` is `true`.
fn key(label: &str) -> String {
    number::plain(trim(label)).map_or_else(|| spell_out_truth(&fold(label)).to_owned(), number::spell)
}

fn spelt_as_in(target: &Column, given: &[String]) -> Vec<String> {
    given.iter().map(|each| target.spelling_of(each)).collect()
}

struct LabelSet(foldhash::HashSet<String>);

impl LabelSet {
    fn new(labels: &[String]) -> Self {
        Self(labels.iter().map(|label| key(label)).collect())
    }

    fn has(&self, label: &str) -> bool {
        self.0.contains(&key(label))
    }
}

impl Classes {
    /// As [`Self::resolve`]. Where a file has labelled its numbers, `positive` and `negative` may give either.
    pub fn of_column(target: &Column, labels: &[String], positive: &[String], negative: &[String]) -> Result<Self> {
        Self::resolve(&target.name, labels, &spelt_as_in(target, positive), &spelt_as_in(target, negative))
    }

    /// `labels` are the distinct values of the column `target`. `positive` and `negative` may be empty.
    pub fn resolve(target: &str, labels: &[String], positive: &[String], negative: &[String]) -> Result<Self> {
        let target = quoted(target);
        let positives = LabelSet::new(positive);
        let negatives = LabelSet::new(negative);
        let is_listed = |label: &str| positives.has(label) || negatives.has(label);
        let mut seen = foldhash::HashSet::default();
        let labels: Vec<_> = labels
            .iter()
            .filter(|label| (!spells_missing(label) || is_listed(label)) && seen.insert(key(label)))
            .cloned()
            .collect();
        let all = listed(&labels);
        if labels.is_empty() {
            fail!(InvalidTarget, "target {target} has no values; choose a column that shows which loans defaulted");
        }
        if labels.len() == 1 {
            fail!(
                InvalidTarget,
                "target {target} has one class, {all}; a fit needs rows that defaulted and rows that did not"
            );
        }
        if let Some(absent) = positive.iter().chain(negative).find(|label| !seen.contains(&key(label))) {
            fail!(
                InvalidTarget,
                "target {target} has no label {}; choose positive and negative from {all}",
                quoted(absent)
            );
        }
        if let Some(both) = positive.iter().find(|label| negatives.has(label)) {
            fail!(InvalidTarget, "{} is both positive and negative; list it once", quoted(both));
        }

        let positive: Vec<_> = labels.iter().filter(|label| positives.has(label)).cloned().collect();
        let negative: Vec<_> = labels.iter().filter(|label| negatives.has(label)).cloned().collect();
        let unlisted: Vec<_> = labels.iter().filter(|label| !is_listed(label)).cloned().collect();
        match (&positive[..], &negative[..], &unlisted[..]) {
            ([_, ..], [_, ..], _) => Ok(Self { positive, negative }),
            ([_, ..], [], [_]) => Ok(Self { positive, negative: unlisted }),
            ([], [_, ..], [_]) => Ok(Self { positive: unlisted, negative }),
            ([], [], [first, second]) => match Self::known(first, second).or_else(|| Self::known(second, first)) {
                Some(classes) => Ok(classes),
                None => fail!(
                    InvalidTarget,
                    "target {target} has the labels {all}; say which one means default with the option positive"
                ),
            },
            _ => fail!(
                InvalidTarget,
                "target {target} has the labels {all}; list those that mean default in positive and those that mean repaid in negative, and rows with any other are skipped"
            ),
        }
    }

    fn known(positive: &str, negative: &str) -> Option<Self> {
        KNOWN
            .contains(&(&key(positive), &key(negative)))
            .then(|| Self { positive: vec![positive.into()], negative: vec![negative.into()] })
    }

    /// These classes for another dataset's `labels`, which may say yes and no where training said 1 and 0.
    pub fn in_other_spelling(&self, target: &Column, labels: &[String]) -> Self {
        let is_known = match (&self.positive[..], &self.negative[..]) {
            ([positive], [negative]) => Self::known(positive, negative).is_some(),
            _ => false,
        };
        match Self::resolve("", labels, &[], &[]) {
            Ok(theirs) if is_known => theirs,
            _ => Self { positive: spelt_as_in(target, &self.positive), negative: spelt_as_in(target, &self.negative) },
        }
    }

    /// Whether another model's `positive` labels include one that is negative here.
    pub fn reverses(&self, positive: &[String]) -> bool {
        let negatives = LabelSet::new(&self.negative);
        positive.iter().any(|label| negatives.has(label))
    }

    /// The target column's labels and each row's among them.
    pub fn labels(table: &Table, column: usize) -> Result<Categories<'_>> {
        Categories::new(table, column).map_err(|_| {
            let name = quoted(&table.summary().columns[column].name);
            Error::new(
                Code::InvalidTarget,
                format!(
                    "target {name} has thousands of distinct values; choose a column that shows which loans defaulted"
                ),
            )
        })
    }

    /// Rows with another label, or none, are skipped.
    pub fn rows(&self, table: &Table, labels: &Categories) -> Rows {
        let positives = LabelSet::new(&self.positive);
        let negatives = LabelSet::new(&self.negative);
        let outcome = |code| match labels.name(code) {
            Some(label) if positives.has(label) => BAD,
            Some(label) if negatives.has(label) => GOOD,
            _ => SKIP,
        };
        let outcomes: Vec<_> = (0..=labels.levels.len()).map(outcome).collect();
        let block = |block| {
            each_code!(labels.codes(block), |codes| codes.iter().map(|code| outcomes[usize::from(*code)]).collect())
        };
        Rows::of_table(table, block)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(labels: &str, positive: &str, negative: &str) -> Option<(String, String)> {
        let list = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
        let classes = Classes::resolve("y", &list(labels), &list(positive), &list(negative)).ok()?;
        Some((classes.positive.join(" "), classes.negative.join(" ")))
    }

    #[test]
    fn infers_only_what_is_beyond_doubt() {
        assert_eq!(resolve("Good BAD NA", "", ""), Some(("BAD".into(), "Good".into())));
        assert_eq!(resolve("1 2", "2.0", ""), Some(("2".into(), "1".into())));
        assert_eq!(resolve("a b c", "a", "c"), Some(("a".into(), "c".into())));
        for (labels, positive, negative) in [
            ("1 2", "", ""),
            ("-1 1", "", ""),
            ("0", "", ""),
            ("a b c", "a", ""),
            ("a b", "x", ""),
            ("a b", "a", "a"),
            ("a b", "a b", ""),
        ] {
            assert_eq!(resolve(labels, positive, negative), None, "{labels} {positive} {negative}");
        }
    }
}
