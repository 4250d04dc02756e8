//! Finds out what a row is: which rows belong together, and what their weights mean.

use std::hash::BuildHasher;

use super::Plan;
use crate::cell::fold;
use crate::derive::raw_columns;
use crate::features::{ByClass, Key, Rows, find_keys, key_values};
use crate::model::WeightKind;
use crate::table::Table;

/// A table with more rows than this has too few loans in each to be a summary.
const LONGEST_SUMMARY: u64 = 1_000_000;

pub struct Description {
    /// The columns that name a customer, an account or a loan.
    pub keys: Vec<usize>,
    pub group: Option<usize>,
    pub weight_kind: WeightKind,
}

impl Description {
    pub fn new(plan: &Plan, table: &Table, rows: &Rows) -> Self {
        let mut keys = find_keys(table, rows);
        keys.retain(|key| key.column != plan.target && Some(key.column) != plan.weight);
        let found = Key::of_group(&keys).filter(|_| !plan.options.is_ungrouped());
        let usual_kind = || match rows.is_weighted() && !is_summary(plan, table, rows) {
            true => WeightKind::Sample,
            false => WeightKind::Count,
        };
        Self {
            keys: keys.iter().map(|key| key.column).collect(),
            group: plan.group.or(found),
            weight_kind: plan.options.weight_kind.unwrap_or_else(usual_kind),
        }
    }
}

/// Whether the weights are whole, no two rows are alike but for the weight, and most bads have a good twin.
fn is_summary(plan: &Plan, table: &Table, rows: &Rows) -> bool {
    // A count that was worked out from a rate can be off in its last digit.
    let is_whole = |weight: &f64| (weight - weight.round()).abs() <= 1e-12 * weight;
    let are_whole = |block: usize| rows.weights(block).into_iter().flatten().all(is_whole);
    if rows.count() > LONGEST_SUMMARY || !(0..table.blocks()).all(are_whole) {
        return false;
    }
    let columns = describing_columns(plan, table);
    let hasher = foldhash::quality::FixedState::default();
    let mut alike = foldhash::HashMap::<u64, ByClass<bool>>::default();
    for (block, outcomes) in rows.outcomes.iter().enumerate() {
        let mut hashes = vec![0; outcomes.len()];
        for values in columns.iter().filter_map(|column| key_values(table, block, *column)) {
            for (hash, value) in hashes.iter_mut().zip(values) {
                // Adding zero turns −0 into 0.
                *hash = hasher.hash_one((*hash, (value + 0.0).to_bits()));
            }
        }
        for row in rows.taking_part(block) {
            if std::mem::replace(alike.entry(hashes[row]).or_default().of_mut(outcomes[row]), true) {
                return false;
            }
        }
    }
    2 * alike.values().filter(|twins| twins.goods && twins.bads).count() as u64 > rows.counts.bads
}

/// Those that say what kind of loan a row is, whether or not they are features.
fn describing_columns(plan: &Plan, table: &Table) -> Vec<usize> {
    let columns = &table.summary().columns;
    let derived = plan.options.derived();
    let mut others = Vec::new();
    for column in [plan.target].into_iter().chain(plan.weight) {
        others.push(fold(&columns[column].name));
        others.extend(raw_columns(&columns[column].name, &derived).iter().map(|name| fold(name)));
    }
    (0..columns.len()).filter(|at| !columns[*at].identifier && !others.contains(&fold(&columns[*at].name))).collect()
}
