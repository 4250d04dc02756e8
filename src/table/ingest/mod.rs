//! Types a file's columns and writes them as a dataset file.
//!
//! Each block is read under the best guess so far. The whole column decides its type, so when later rows overturn a
//! guess, the file is read again.

mod distinct;
mod levels;
mod names;
mod numbers;
mod scan;
mod tally;

use std::fs::File;

use scan::{Chunk, Mode, Scanner, SharedMode};
use tally::Tally;

use super::file::{KeptColumn, Writer};
use super::source::{
    Declared, Header, InputFile, NestedKeys, OutputMemory, Piece, Pieces, Skipped, Source, block_rows,
};
use super::{Allowance, ColumnType, Findings, ReadOptions, Summary, read_until_settled};
use crate::base::{Result, counted, fail, limits, listed, pipeline, quoted};
use crate::cell::decimal::{Evidence, Mark};
use crate::cell::{Policy, fold};

/// Reads `input`, of any supported format, and writes it to `output` for [`Table::open`](crate::Table::open).
pub fn ingest(input: &File, output: &File, options: &ReadOptions, allowance: &Allowance) -> Result<Summary> {
    allowance.check(input.metadata()?.len())?;
    ingest_input(&InputFile::whole(input.try_clone()?), output, options, allowance)
}

/// As [`ingest`], for a file that may still be arriving, and whose own length is checked as it does.
pub fn ingest_input(input: &InputFile, output: &File, options: &ReadOptions, allowance: &Allowance) -> Result<Summary> {
    options.check()?;
    let mut modes = Vec::new();
    let source = Source::new(input, options, allowance);
    let settled = read_until_settled(source, &options.missing, |header, pieces, policy| {
        // Late JSON keys add columns, and may move others.
        if modes.len() != header.names.len() {
            modes = header.names.iter().map(|_| SharedMode::default()).collect();
        }
        for (at, (name, mode)) in header.names.iter().zip(&modes).enumerate() {
            if options.is_text(name) || header.declared.get(&at) == Some(&Declared::Labels) {
                mode.demote(Mode::Text);
            }
        }
        Ok(Pass::run(header, pieces, &modes, policy, output, allowance)?.findings(&modes))
    })?;
    settled.output.finish(&modes, options, settled.convention.known(&settled.evidence))
}

/// One reading of the whole file.
struct Pass<'a> {
    header: Header,
    writer: Writer<'a>,
    tallies: Vec<Tally>,
    rows: u64,
    skipped: Skipped,
    nested: NestedKeys,
    late_keys: Vec<String>,
    folded_late_keys: foldhash::HashSet<String>,
}

/// One piece of the file, with its columns typed.
struct Scanned {
    blocks: Vec<ScannedBlock>,
    skipped: Skipped,
    nested: NestedKeys,
    late_keys: Vec<String>,
    _memory: OutputMemory,
}

struct ScannedBlock {
    rows: usize,
    chunks: Vec<Chunk>,
}

fn scan(piece: Piece, scanner: &Scanner, most_block_rows: usize, allowance: &Allowance) -> Result<Scanned> {
    let batch = piece()?;
    if let Some((row, fault)) = batch.faults.first() {
        fail!(InvalidFile, "line {} {fault}", batch.lines[*row]);
    }
    let mut memory = allowance.output_memory()?;
    let mut blocks = Vec::new();
    for first in (0..batch.rows()).step_by(most_block_rows) {
        let rows = first..batch.rows().min(first + most_block_rows);
        blocks.push(ScannedBlock { rows: rows.len(), chunks: scanner.block(&batch, rows, &mut memory)? });
    }
    Ok(Scanned { blocks, skipped: batch.skipped, nested: batch.nested, late_keys: batch.late_keys, _memory: memory })
}

impl<'a> Pass<'a> {
    fn run(
        header: Header,
        pieces: &mut Pieces,
        modes: &[SharedMode],
        policy: &Policy,
        output: &'a File,
        allowance: &Allowance,
    ) -> Result<Self> {
        let readers = allowance.readers();
        let mut memory = allowance.memory.reserve(readers.bytes)?;
        let scanner = Scanner::new(&header.names, modes, policy);
        let mut pass = Self {
            tallies: header
                .names
                .iter()
                .zip(&scanner.centuries)
                .map(|(name, century)| Tally::new(name, *century))
                .collect(),
            header,
            writer: Writer::new(output)?,
            rows: 0,
            skipped: Skipped::default(),
            nested: NestedKeys::default(),
            late_keys: Vec::new(),
            folded_late_keys: foldhash::HashSet::default(),
        };
        let most_block_rows = block_rows(modes.len());
        pipeline::ordered(
            readers.threads,
            pieces,
            |piece| scan(piece, &scanner, most_block_rows, allowance),
            |scanned| {
                pass.add(scanned)?;
                memory.grow_to(readers.bytes + pass.held_bytes())
            },
        )?;
        Ok(pass)
    }

    fn add(&mut self, scanned: Scanned) -> Result<()> {
        for ScannedBlock { rows, chunks } in scanned.blocks {
            self.rows += rows as u64;
            self.writer.block(rows, self.tallies.iter_mut().zip(chunks).map(|(tally, chunk)| tally.add(chunk)))?;
        }
        self.skipped.add(scanned.skipped);
        self.nested.arrays.extend(scanned.nested.arrays);
        self.nested.objects.extend(scanned.nested.objects);
        for key in scanned.late_keys {
            // One key too many is enough for the next pass to refuse the file.
            if self.late_keys.len() <= limits::COLUMNS && self.folded_late_keys.insert(fold(&key)) {
                self.late_keys.push(key);
            }
        }
        Ok(())
    }

    fn held_bytes(&self) -> u64 {
        (self.writer.held_bytes() + self.tallies.iter().map(Tally::held_bytes).sum::<usize>()) as u64
    }

    fn findings(self, modes: &[SharedMode]) -> Findings<Self> {
        if !self.late_keys.is_empty() {
            return Findings::LateKeys(self.late_keys);
        }
        let mut was_mistyped = false;
        let mut evidence = Evidence::default();
        for (tally, mode) in self.tallies.iter().zip(modes) {
            was_mistyped |= tally.settle(mode);
            if mode.get() == Mode::Number {
                evidence.merge(&tally.traits.evidence);
            }
        }
        if was_mistyped { Findings::GuessOverturned(Some(evidence)) } else { Findings::Read { output: self, evidence } }
    }

    fn finish(self, modes: &[SharedMode], options: &ReadOptions, decimal: Option<Mark>) -> Result<Summary> {
        let Self { mut header, rows, skipped, nested, .. } = self;
        if rows == 0 {
            fail!(InvalidFile, "the file has no data rows");
        }
        let find = header.finder();
        if let Some(absent) = options.text.iter().find(|name| find(name).is_none()) {
            fail!(InvalidFile, "text: the file has no column {}", quoted(absent));
        }
        if let Some(absent) = options.number.iter().find(|name| find(name).is_none()) {
            fail!(InvalidFile, "number: the file has no column {}", quoted(absent));
        }
        if header.has_row_names && self.tallies[0].has_repeats() {
            fail!(
                InvalidFile,
                "the header is one name short, and the first cells repeat, so they are not row names; add the missing name"
            );
        }
        let mut notes = header.notes();
        notes.extend(skipped.notes());

        if !nested.arrays.is_empty() {
            notes.push(format!("skipped the arrays in {}", listed(nested.arrays.iter().map(|at| header.name(*at)))));
        }

        let mut left_out = 0;
        let mut columns = Vec::new();
        let mut kept = Vec::new();
        for (at, (tally, mode)) in self.tallies.into_iter().zip(modes).enumerate() {
            let is_number = options.is_number(&header.name(at));
            let declared = if is_number { Some(Declared::Number) } else { header.declared.get(&at).copied() };
            let (mut column, storage) = tally.finish(mode.get(), rows, declared);
            let is_unnamed = header.names[at].is_empty();
            let is_nested = nested.arrays.contains(&at) || nested.objects.contains(&at);
            if column.missing == rows && (is_unnamed || is_nested) {
                left_out += u64::from(!is_nested);
                continue;
            }
            column.labels = header.labels.remove(&at).unwrap_or_default();
            column.name = header.name(at);
            if is_unnamed {
                notes.push(format!("column {} has no name, and is called {}", at + 1, column.name));
            }
            if is_number && column.kind != ColumnType::Number {
                let example =
                    column.misfit.map(|cell| format!(", such as {} on line {}", quoted(&cell.value), cell.line));
                fail!(
                    InvalidFile,
                    "number: column {} has dates or words{}; correct them, or name a word with missing=",
                    quoted(&column.name),
                    example.unwrap_or_default()
                );
            }
            if options.is_text(&header.names[at]) {
                column.kind = ColumnType::Text;
                column.misfit = None;
                column.first_year = None;
            }
            columns.push(column);
            kept.push(KeptColumn { chunk: at, storage });
        }
        if columns.is_empty() {
            fail!(InvalidFile, "the file has no columns");
        }
        if left_out > 0 {
            notes.push(format!("skipped {}", counted(left_out, "empty unnamed column")));
        }
        self.writer.finish(Summary { rows, notes, missing_tokens: options.missing.clone(), decimal, columns }, kept)
    }
}
