//! Tells a misspelt key from one that is merely unused. In a JSON file an absent key is a missing value, so a record
//! that has `incme` for `income` would otherwise be scored without it.

use std::sync::OnceLock;

use crate::cell::fold;
use crate::scoring::Scorer;

/// Longer names would cost too much to vary.
const LONGEST: usize = 64;

pub struct Lookalikes<'a> {
    scorer: &'a Scorer,
    /// Each input's position, by the variants of its name. Only a JSON file with unused keys needs it.
    positions: OnceLock<foldhash::HashMap<String, Vec<usize>>>,
}

/// The name, and the name without each character in turn. Two names share one if a character is added, dropped,
/// changed or moved. Digits stay, since `pay_2` is not a slip for `pay_1`.
fn variants(name: &str) -> Vec<String> {
    let name = fold(name);
    let droppable = name.char_indices().filter(|(_, c)| !c.is_numeric() && (3..=LONGEST).contains(&name.len()));
    droppable.map(|(at, c)| [&name[..at], &name[at + c.len_utf8()..]].concat()).chain([name.clone()]).collect()
}

impl<'a> Lookalikes<'a> {
    pub fn new(scorer: &'a Scorer) -> Self {
        Self { scorer, positions: OnceLock::new() }
    }

    /// The inputs whose names `key` is, or is a slip for.
    pub fn of(&self, key: &str) -> impl Iterator<Item = usize> {
        let positions = self.positions.get_or_init(|| {
            let mut all = foldhash::HashMap::<_, Vec<_>>::default();
            for at in 0..self.scorer.inputs.len() {
                for variant in self.scorer.names_of(at).flat_map(variants) {
                    all.entry(variant).or_default().push(at);
                }
            }
            all
        });
        variants(key).into_iter().filter_map(|variant| positions.get(&variant)).flatten().copied()
    }
}
