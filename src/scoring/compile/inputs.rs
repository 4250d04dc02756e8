//! Compiles what training showed of a field into the input that reads it.

use super::Checked;
use crate::cell::number::{round_down, round_up};
use crate::cell::{Rules, fold, spells_missing};
use crate::model::{Field, FieldType, Reading};
use crate::scoring::domain::{Dates, Domain, Interval, Level, Levels, Numbers};
use crate::scoring::{Input, Shape, Term};

/// A field without a `term` is one that only derived fields read. It is needed once one of them is.
pub fn compile(reading: &Reading, field: &Field, term: Option<&Term>) -> Checked<Input> {
    let domain = match field.kind {
        FieldType::Number => Domain::Numbers(numbers(reading, field, term)),
        FieldType::Category => Domain::Levels(levels(field, reading.rules)?),
        FieldType::Date => Domain::Dates(Dates {
            day_first: field.day_first,
            day_numbers: field.day_numbers,
            century: field.first_year.unwrap_or_default(),
        }),
    };
    let largest = field.max.unwrap_or(1.0).max(1.0);
    let ceiling = match field.percent {
        true if reading.exact_numbers => largest,
        true => round_up(largest),
        false => f64::INFINITY,
    };
    let mut clear = match &domain {
        Domain::Numbers(numbers) => numbers.clear_interval(),
        Domain::Levels(_) | Domain::Dates(_) => Interval::EMPTY,
    };
    clear.high = clear.high.min(ceiling);
    Ok(Input {
        name: field.name.clone(),
        domain,
        nullable: field.nullable,
        is_needed: term.is_some_and(|term| !term.is_zero()),
        takes_codes: reading.takes_codes(&field.name),
        percent: field.percent,
        currency: field.currency.clone(),
        ceiling,
        clear,
    })
}

fn numbers(reading: &Reading, field: &Field, term: Option<&Term>) -> Numbers {
    let trained = match (field.min, field.max) {
        (Some(low), Some(high)) => Interval { low, high },
        _ => Interval::FINITE,
    };
    // A caller can find a bound by trying values, and an exact one is some customer's own figure.
    let rounded = Interval { low: round_down(trained.low), high: round_up(trained.high) };
    let shown = if reading.exact_numbers { trained } else { rounded };
    let width = shown.high - shown.low;
    Numbers {
        trained,
        usual: Interval { low: shown.low - width, high: shown.high + width },
        special: match term {
            Some(term) => term.special.iter().map(|special| special.value).collect(),
            None => field.special.clone(),
        },
        unseen_special: field.unseen_special.clone(),
        has_no_amounts: matches!(term, Some(Term { shape: Shape::Steps(steps), .. }) if steps.is_empty()),
        screens_placeholders: reading.screens_placeholders,
    }
}

fn levels(field: &Field, rules: Rules) -> Checked<Levels> {
    let listed_as_rare: foldhash::HashSet<_> = field.rare_levels.iter().collect();
    let mut levels = Vec::new();
    for name in &field.levels {
        let mut spellings = vec![name.clone()];
        if let Some(others) = field.spellings.get(name) {
            spellings.extend_from_slice(others);
        }
        levels.push(Level { spellings, is_rare: listed_as_rare.contains(name) });
    }
    if rules == Rules::Meant {
        add_other_truths(&mut levels);
    }
    Levels::new(levels, field.numeric)
}

/// Lets `t` and `f` stand for `true` and `false`, and the reverse. Beside `m`, an `f` is no boolean.
fn add_other_truths(levels: &mut [Level]) {
    const TRUTHS: [[&str; 2]; 2] = [["t", "true"], ["f", "false"]];
    let is_truth = |level: &Level| TRUTHS.as_flattened().contains(&&*fold(level.name()));
    let is_spelt_out = levels.iter().any(|level| is_truth(level) && level.name().len() > 1);
    if !is_spelt_out && !levels.iter().all(|level| is_truth(level) || spells_missing(level.name())) {
        return;
    }
    for [short, long] in TRUTHS {
        let holder = |word: &str| levels.iter().position(|level| level.spellings.iter().any(|each| fold(each) == word));
        match (holder(short), holder(long)) {
            (Some(at), None) => levels[at].spellings.push(long.into()),
            (None, Some(at)) => levels[at].spellings.push(short.into()),
            _ => {}
        }
    }
}
