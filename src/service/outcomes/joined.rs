//! The second reading of a file of outcomes, which writes each row beside its logged record as CSV.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;

use super::OutcomesRequest;
use super::survey::FileColumns;
use crate::base::{Error, Result, counted, listed, pipeline};
use crate::cell::decimal::Mark;
use crate::cell::{Cell, Parsed, fold, trim};
use crate::evaluation::DECIDED_AT;
use crate::scoring::{LoggedInput, LoggedValues, read_key};
use crate::store::LatestDecisions;
use crate::table::source::{Batch, Declared, Header, Piece, Source};
use crate::table::{Allowance, InputFile, ReadOptions};

pub struct JoinedFile {
    pub file: File,
    /// How to read it.
    pub options: ReadOptions,
    pub notes: Vec<String>,
}

/// The columns of the joined file: the key, the logged inputs, the date, and the outcomes.
struct Layout<'a> {
    request: &'a OutcomesRequest,
    decisions: &'a LatestDecisions,
    columns: &'a FileColumns,
    key_column: usize,
    /// The inputs of every version that made one of the decisions.
    inputs: Vec<LoggedInput>,
    /// By version: where each of its inputs is among those. `None` for the key.
    places: BTreeMap<i64, Vec<Option<usize>>>,
    outcome_columns: Vec<usize>,
    /// The file's columns that have the name of a logged one.
    shadowed: Vec<String>,
}

struct JoinedRows {
    csv: Vec<u8>,
    without_key: u64,
    /// By logged input.
    seen: Vec<Seen>,
}

/// What the values of a logged input have been.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Seen {
    Nothing,
    OnlyNumbers,
    Text,
}

impl JoinedFile {
    pub fn write(
        request: &OutcomesRequest,
        decisions: &LatestDecisions,
        columns: &FileColumns,
        input: &InputFile,
        mut file: File,
        allowance: &Allowance,
    ) -> Result<Self> {
        let readers = allowance.readers();
        let _buffers = allowance.memory.reserve(readers.bytes)?;
        let mut source = Source::new(input, &request.options, allowance);
        source.late_keys.clone_from(&columns.late_keys);
        let (options, notes) = source.read(|header, pieces| {
            let layout = Layout::new(request, decisions, columns, &header)?;
            file.write_all(&layout.names(&header))?;
            let mut written_bytes = 0;
            let mut without_key = 0;
            let mut seen = vec![Seen::Nothing; layout.inputs.len()];
            let join = |piece: Piece| layout.join(&piece()?, allowance);
            pipeline::ordered(readers.threads, pieces, join, |rows| {
                without_key += rows.without_key;
                for (so_far, in_rows) in seen.iter_mut().zip(rows.seen) {
                    *so_far = in_rows.max(*so_far);
                }
                written_bytes += rows.csv.len() as u64;
                allowance.check(written_bytes)?;
                Ok(file.write_all(&rows.csv)?)
            })?;
            let mut notes = header.notes();
            if without_key > 0 {
                notes.push(format!("left out {} without a key", counted(without_key, "row")));
            }
            if !layout.shadowed.is_empty() {
                notes.push(format!("took {} from the log, and not from the file", listed(&layout.shadowed)));
            }
            Ok((layout.read_options(&seen), notes))
        })?;
        Ok(Self { file, options, notes })
    }
}

impl<'a> Layout<'a> {
    fn new(
        request: &'a OutcomesRequest,
        decisions: &'a LatestDecisions,
        columns: &'a FileColumns,
        header: &Header,
    ) -> Result<Self> {
        let key_column = header.finder()(&request.key).ok_or_else(Error::bug)?;
        let own_names = [fold(&request.key), DECIDED_AT.to_owned()];
        let mut inputs: Vec<LoggedInput> = Vec::new();
        let mut position_of = foldhash::HashMap::default();
        let mut places = BTreeMap::new();
        // The newest version comes first, since it is the one that a refit follows.
        for (version, logged_inputs) in decisions.inputs.iter().rev() {
            let mut of_version = Vec::new();
            for input in logged_inputs.iter() {
                let name = fold(&input.name);
                if !own_names.contains(&name) && !position_of.contains_key(&name) {
                    position_of.insert(name.clone(), inputs.len());
                    inputs.push(input.clone());
                }
                of_version.push(position_of.get(&name).copied());
            }
            places.insert(*version, of_version);
        }

        let mut outcome_columns = Vec::new();
        let mut shadowed = Vec::new();
        for column in (0..header.names.len()).filter(|column| *column != key_column) {
            let name = header.name(column);
            if position_of.contains_key(&fold(&name)) || fold(&name) == DECIDED_AT {
                shadowed.push(name);
            } else if header.declared.get(&column) != Some(&Declared::Index) && !header.names[column].is_empty() {
                // The others number the rows of the file, and are no outcomes.
                outcome_columns.push(column);
            }
        }
        Ok(Self { request, decisions, columns, key_column, inputs, places, outcome_columns, shadowed })
    }

    fn names(&self, header: &Header) -> Vec<u8> {
        let mut csv = Vec::new();
        write_text(&mut csv, &self.request.key);
        for input in &self.inputs {
            write_text(&mut csv, &input.name);
        }
        write_text(&mut csv, DECIDED_AT);
        for column in &self.outcome_columns {
            write_text(&mut csv, &header.name(*column));
        }
        end_row(&mut csv);
        csv
    }

    /// A logged input keeps the type that the model gave it, whatever these rows' values look like.
    fn read_options(&self, seen: &[Seen]) -> ReadOptions {
        let given = &self.request.options;
        let mut text = given.text.clone();
        let mut number = given.number.clone();
        text.push(self.request.key.clone());
        for (input, seen) in self.inputs.iter().zip(seen) {
            if input.is_text {
                text.push(input.name.clone());
            } else if *seen == Seen::OnlyNumbers && !given.is_text(&input.name) {
                number.push(input.name.clone());
            }
        }
        ReadOptions {
            delimiter: Some("comma".into()),
            decimal: Some("point".into()),
            header_line: Some(1),
            missing: self.request.missing_tokens.clone(),
            text,
            number,
            ..ReadOptions::default()
        }
    }

    /// Leaves out the rows whose key has no decision.
    fn join(&self, batch: &Batch, allowance: &Allowance) -> Result<JoinedRows> {
        let mut rows = JoinedRows { csv: Vec::new(), without_key: 0, seen: vec![Seen::Nothing; self.inputs.len()] };
        let mut memory = allowance.memory.empty_reservation();
        let mut buffer = Vec::new();
        for row in 0..batch.rows() {
            let Ok(key) = read_key(batch.cell(row, self.key_column)) else {
                rows.without_key += 1;
                continue;
            };
            let digest = self.request.hasher.digest(key.as_bytes());
            let Some(decision) = self.decisions.get(digest, &mut buffer)? else { continue };
            write_text(&mut rows.csv, &key);
            self.write_record(&mut rows, decision.version, decision.values)?;
            write_cell(&mut rows.csv, Cell::Date(decision.date));
            for column in &self.outcome_columns {
                write_cell(&mut rows.csv, self.outcome(batch, row, *column));
            }
            end_row(&mut rows.csv);
            // The records may be far wider than the file, so the readers' buffers do not cover them.
            memory.grow_to(rows.csv.capacity() as u64)?;
        }
        Ok(rows)
    }

    /// An input that the version did not have is missing.
    fn write_record(&self, rows: &mut JoinedRows, version: i64, mut values: LoggedValues) -> Result<()> {
        let mut record = vec![Cell::Empty; self.inputs.len()];
        for place in self.places.get(&version).ok_or_else(Error::bug)? {
            let cell = values.cell().ok_or_else(Error::bug)?;
            if let Some(place) = place {
                record[*place] = cell;
            }
        }
        for ((input, seen), cell) in self.inputs.iter().zip(&mut rows.seen).zip(record) {
            match cell {
                Cell::Empty => {}
                Cell::Number(_) => *seen = Seen::OnlyNumbers.max(*seen),
                _ => *seen = Seen::Text,
            }
            match cell {
                Cell::Number(fraction) if input.percent => write_cell(&mut rows.csv, Cell::Percent(fraction)),
                other => write_cell(&mut rows.csv, other),
            }
        }
        Ok(())
    }

    /// The file's missing tokens and decimal mark are applied here, since they do not hold for the logged columns.
    fn outcome<'b>(&self, batch: &'b Batch, row: usize, column: usize) -> Cell<'b> {
        let policy = &self.columns.policy;
        let cell = batch.cell(row, column);
        if !self.columns.has_only_numbers[column] {
            return if policy.is_missing(trim(&cell.spelling())) { Cell::Empty } else { cell };
        }
        match policy.parse(cell) {
            Parsed::Missing => Cell::Empty,
            Parsed::Number(reading) if policy.tokens.has_number(reading.value) => Cell::Empty,
            Parsed::Number(reading) if policy.convention.mark == Mark::Comma => {
                if reading.units.percent {
                    Cell::Percent(reading.value)
                } else {
                    Cell::Number(reading.value)
                }
            }
            _ => cell,
        }
    }
}

fn write_cell(csv: &mut Vec<u8>, cell: Cell) {
    if let Cell::Number(number) = cell {
        let mut buffer = zmij::Buffer::new();
        let text = buffer.format(number);
        csv.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
        csv.push(b',');
    } else {
        write_text(csv, &cell.spelling());
    }
}

fn write_text(csv: &mut Vec<u8>, text: &str) {
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.%".contains(&byte)) {
        csv.extend_from_slice(text.as_bytes());
    } else {
        csv.push(b'"');
        csv.extend_from_slice(text.replace('"', "\"\"").as_bytes());
        csv.push(b'"');
    }
    csv.push(b',');
}

fn end_row(csv: &mut Vec<u8>) {
    csv.pop();
    csv.push(b'\n');
}
