//! The labels that Stata and SPSS give to numbers. Each file may number them afresh, so it is the label that has meaning.

use std::sync::Arc;

use super::Sink;
use crate::base::Result;
use crate::cell::trim;
use crate::table::source::allowance::Held;
use crate::table::source::{Context, Declared, Header, Need};
use crate::table::{BLOCK_ROWS, Label};

/// About what a label takes in memory beside its text.
pub const LABEL_BYTES: u64 = 96;

#[derive(Default)]
pub struct LabelSet(foldhash::HashMap<u64, String>);

impl LabelSet {
    pub fn insert(&mut self, code: f64, label: &str) {
        if !trim(label).is_empty() {
            self.0.insert(bits(code), trim(label).to_owned());
        }
    }

    pub fn get(&self, code: f64) -> Option<&str> {
        self.0.get(&bits(code)).map(String::as_str)
    }
}

/// Adding 0 turns −0 into 0.
fn bits(code: f64) -> u64 {
    (code + 0.0).to_bits()
}

/// By column. Several may share a set.
pub type LabelSets = Vec<Option<Arc<LabelSet>>>;

/// Keeps the sets of the columns that are to be read as labels, and describes those in `header`.
///
/// A column of amounts may label only its "refused", so `read_rows` is called if every value must be seen first.
pub fn choose(
    mut sets: LabelSets,
    header: &mut Header,
    context: Context,
    read_rows: impl FnOnce(&mut Survey) -> Result<()>,
) -> Result<LabelSets> {
    let memory = context.allowance.hold(0)?;
    let mut survey = Survey { columns: Vec::new(), next_column: 0, rows: 0, candidates: 0, context, memory };
    for (name, set) in header.names.iter().zip(&mut sets) {
        let need = context.needs.of(name);
        // A model that knows the column's words takes whichever labels there are.
        let is_settled = need == Need::Words && !context.options.is_number(name);
        let candidate = set.take_if(|_| !is_settled).filter(|_| !matches!(need, Need::Codes | Need::Nothing));
        survey.candidates += usize::from(candidate.is_some());
        survey.columns.push(candidate.map(|set| Candidate { set, used: foldhash::HashSet::default() }));
    }
    if survey.candidates > 0 {
        read_rows(&mut survey)?;
    }
    for (at, candidate) in survey.columns.into_iter().enumerate() {
        let Some(candidate) = candidate else { continue };
        let name = &header.names[at];
        let need = context.needs.of(name);
        let labels = candidate.used_labels();
        if need.takes_labels(&labels) && !context.options.is_number(name) {
            sets[at] = Some(candidate.set);
        }
        if need == Need::Stored {
            if sets[at].is_some() {
                header.declared.insert(at, Declared::Labels);
            }
            header.labels.insert(at, labels);
        }
    }
    Ok(sets)
}

/// A column whose values have all had a label so far.
struct Candidate {
    set: Arc<LabelSet>,
    used: foldhash::HashSet<u64>,
}

impl Candidate {
    fn used_labels(&self) -> Vec<Label> {
        let label = |bits: &u64| Label { code: f64::from_bits(*bits), label: self.set.0[bits].clone() };
        let mut labels: Vec<_> = self.used.iter().map(label).collect();
        labels.sort_by(|a, b| a.code.total_cmp(&b.code));
        labels
    }
}

pub struct Survey<'a> {
    columns: Vec<Option<Candidate>>,
    next_column: usize,
    rows: usize,
    candidates: usize,
    context: Context<'a>,
    /// Many columns can share one large set, and each gets a copy of the labels that it uses.
    memory: Held,
}

impl Sink for Survey<'_> {
    fn missing(&mut self) {
        self.next_column += 1;
    }

    fn number(&mut self, code: f64) -> Result<()> {
        let column = &mut self.columns[self.next_column];
        self.next_column += 1;
        let Some(candidate) = column else { return Ok(()) };
        if code.is_nan() || self.context.tokens.has_number(code) || !candidate.used.insert(bits(code)) {
            return Ok(());
        }
        if let Some(label) = candidate.set.get(code) {
            return self.context.allowance.hold_more(&mut self.memory, LABEL_BYTES + label.len() as u64);
        }
        *column = None;
        self.candidates -= 1;
        Ok(())
    }

    fn date(&mut self, _: f64) {
        self.missing();
    }

    fn text(&mut self, _: &str) -> Result<()> {
        self.missing();
        Ok(())
    }

    fn end_row(&mut self) -> Result<()> {
        self.next_column = 0;
        self.rows += 1;
        if self.rows.is_multiple_of(BLOCK_ROWS) { self.context.allowance.control.check() } else { Ok(()) }
    }

    fn wants_more(&self) -> bool {
        self.candidates > 0
    }
}
