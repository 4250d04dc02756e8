//! Which rows belong together, such as those of one customer.

use std::hash::BuildHasher;

use rayon::prelude::*;

use super::{Rows, SKIP};
use crate::base::{Result, fail, quoted};
use crate::cell::words;
use crate::table::{ColumnType, Table};

/// With fewer values, a column such as `product_id` is a category.
const FEWEST_KEYS: u64 = 50;
/// In a larger table, keys are judged by a sample of their values that has about this many rows.
const SCREENED_ROWS: u64 = 32_768;

/// What can have a number, as `loan_no` and `CustomerNumber` do.
const OWNERS: &str = "customer cust client account acct loan member borrower contract application user";

#[derive(Debug)]
pub struct Groups {
    /// By block and row, from 0 up.
    pub ids: Vec<Vec<u32>>,
    pub count: usize,
}

impl Groups {
    /// What is held for a row: its id, and at most an entry in a table of keys that is half empty.
    pub const BYTES_PER_ROW: u64 = 4 + 2 * 17;

    /// A row without a key is a group of its own.
    pub fn read(table: &Table, column: usize, rows: &Rows) -> Result<Self> {
        let mut id_of_key = foldhash::HashMap::<u64, u32>::default();
        let mut count = 0;
        let mut ids = Vec::new();
        for (block, outcomes) in rows.outcomes.iter().enumerate() {
            let Some(keys) = key_values(table, block, column) else {
                let name = quoted(&table.summary().columns[column].name);
                fail!(InvalidColumn, "group: this dataset did not keep the values of {name}; upload the file again");
            };
            let mut id_of_row = |(key, outcome): (&f64, &u8)| {
                if *outcome == SKIP {
                    return 0;
                }
                let id = if key.is_nan() { count } else { *id_of_key.entry(key.to_bits()).or_insert(count) };
                count += u32::from(id == count);
                id
            };
            ids.push(keys.iter().zip(outcomes).map(&mut id_of_row).collect());
        }
        Ok(Self { ids, count: count as usize })
    }

    /// How many groups these rows are in.
    pub fn count_in(&self, rows: &Rows) -> u64 {
        let mut is_seen = vec![false; self.count];
        for (ids, outcomes) in self.ids.iter().zip(&rows.outcomes) {
            for (id, outcome) in ids.iter().zip(outcomes) {
                is_seen[*id as usize] |= *outcome != SKIP;
            }
        }
        is_seen.into_iter().filter(|is_seen| *is_seen).count() as u64
    }
}

/// A number for each row that is equal just where the rows' cells are, or NaN for none. `None` if the cells were not kept.
pub fn key_values(table: &Table, block: usize, column: usize) -> Option<Vec<f64>> {
    if table.levels(column).is_some() {
        let codes = table.codes(block, column);
        let key = |code: usize| if code == 0 { f64::NAN } else { code as f64 };
        return Some((0..table.block_rows(block)).map(|row| key(codes.get(row))).collect());
    }
    if !table.holds_numbers(column) {
        return table.key_hashes(block, column);
    }
    let mut values = Vec::new();
    table.numbers(block, column).decode(&mut values);
    Some(values)
}

/// A column that names a customer, an account or a loan.
pub struct Key {
    pub column: usize,
    /// About how many different ones it has.
    pub values: u64,
    pub repeats: bool,
}

impl Key {
    /// Of the keys that repeat, the one with the most values.
    pub fn of_group(keys: &[Self]) -> Option<usize> {
        keys.iter().rev().filter(|key| key.repeats).max_by_key(|key| key.values).map(|key| key.column)
    }
}

pub fn find_keys(table: &Table, rows: &Rows) -> Vec<Key> {
    let columns = table.summary().columns.iter().enumerate();
    let named = columns.filter(|(_, about)| about.kind != ColumnType::Date && names_a_key(&about.name));
    named.filter_map(|(column, _)| as_key(table, column, rows)).collect()
}

fn names_a_key(name: &str) -> bool {
    let words = words(name);
    let joined = words.concat();
    let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let ends_in_word = words.last().is_some_and(|last| is_in("id key ref", last));
    let endings_after_owner = |text: &str, endings: &str| {
        OWNERS.split(' ').any(|owner| text.strip_prefix(owner).is_some_and(|rest| is_in(endings, rest)))
    };
    let is_run_together = OWNERS
        .split(' ')
        .any(|owner| ["id", "key", "ref"].iter().any(|end| joined.ends_with(&format!("{owner}{end}"))));
    let is_chinese = ["编号", "客户号", "账号"].iter().any(|end| joined.ends_with(end));
    // The owner must come first: `open_account_num` is a count.
    ends_in_word || is_run_together || is_chinese || endings_after_owner(&joined, "no nr nbr num number")
}

/// Takes every row of some of the values, so that a value is seen to repeat wherever its rows lie.
fn as_key(table: &Table, column: usize, rows: &Rows) -> Option<Key> {
    let thinning = rows.count().div_ceil(SCREENED_ROWS).next_power_of_two();
    let hasher = foldhash::quality::FixedState::default();
    let sample_of = |block: usize| {
        let mut keys = key_values(table, block, column)?;
        let mut outcomes = rows.outcomes[block].iter();
        keys.retain(|key| {
            outcomes.next() != Some(&SKIP) && !key.is_nan() && hasher.hash_one(key.to_bits()) & (thinning - 1) == 0
        });
        Some(keys)
    };
    let blocks: Option<Vec<_>> = (0..table.blocks()).into_par_iter().map(sample_of).collect();
    let mut sample = blocks?.concat();
    let sampled_rows = sample.len();
    sample.sort_unstable_by(f64::total_cmp);
    sample.dedup();
    let about = &table.summary().columns[column];
    let are_codes = about.min.is_none_or(|min| min >= 0.0) && sample.iter().all(|key| key.fract() == 0.0);
    let values = about.distinct.unwrap_or(sample.len() as u64 * thinning);
    let has_enough = about.values.is_none() && values >= FEWEST_KEYS;
    (are_codes && has_enough).then_some(Key { column, values, repeats: sample.len() < sampled_rows })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_a_key_by_its_name() {
        for name in ["customer_id", "customerid", "AccountKey", "loan ref", "Loan No.", "CUSTOMERNUMBER", "客户编号"]
        {
            assert!(names_a_key(name), "{name}");
        }
        for name in ["paid", "valid", "house_price_index", "total_acc_num", "open_account_num", "num_loans", "id_age"] {
            assert!(!names_a_key(name), "{name}");
        }
    }
}
