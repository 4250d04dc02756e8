//! SPSS's `.sav` and `.zsav`, as the developers' guide of GNU PSPP describes them.
//!
//! The `ambers` crate would hold a compressed file whole, which `--memory-limit` forbids, and needs a second Arrow.
//!
//! The values that a variable declares missing are missing.

mod dictionary;
mod slots;

use std::io::{self, BufReader};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use dictionary::{Dictionary, Variable};
use slots::Slots;

use super::labels::{self, LabelSet, LabelSets};
use super::{Batcher, SECONDS_PER_DAY, Sink, decoded};
use crate::base::{Result, listed};
use crate::table::source::damage::{corrupt, damaged};
use crate::table::source::extent::Extent;
use crate::table::source::relay::relay;
use crate::table::source::{Context, Header, Pass};

const FORMAT: &str = "SPSS";
/// SPSS counts seconds from 14 October 1582.
const DAYS_FROM_1582_TO_1970: f64 = 141_428.0;

pub fn read(file: Extent, context: Context, pass: Pass) -> Result<()> {
    let mut bytes = BufReader::new(file.clone());
    let encoding = context.options.given_encoding()?;
    let dictionary = Dictionary::read(&mut bytes, encoding).map_err(|error| damaged(FORMAT, error))?;
    let data = file.from(io::Seek::stream_position(&mut bytes)?);
    // The labels are held as the file has them, and again as text.
    let _labels = context.allowance.hold(3 * dictionary.label_bytes)?;

    let mut header = Header::default();
    for variable in &dictionary.variables {
        header.names.push(decoded(&dictionary.decode(&variable.name))?.trim().to_owned());
    }
    let labels = labels::choose(label_sets(&dictionary)?, &mut header, context, |survey| {
        // The file's size is counted once, in the reading that follows.
        read_rows(&dictionary, data.clone(), Context { expanded_bytes: &AtomicU64::new(0), ..context }, survey)
    })?;
    if dictionary.is_weighted {
        header.notes.push("SPSS weights the cases of this file; a fit does so only if it names a weight column".into());
    }
    let mut bare_codes = Vec::new();
    for (at, variable) in dictionary.variables.iter().enumerate() {
        if variable.is_nominal && variable.has_numbers() && labels[at].is_none() {
            bare_codes.push(&header.names[at]);
        }
    }
    if !bare_codes.is_empty() {
        let names = listed(bare_codes);
        header.notes.push(format!("read {names} as numbers, though SPSS marks them nominal; a fit takes them as levels if they are in categorical"));
    }
    let send_rows = |outbox: &_| {
        let mut batcher = Batcher::start(header, labels, outbox, context)?;
        read_rows(&dictionary, data, context, &mut batcher)?;
        batcher.send()
    };
    relay(send_rows, pass)
}

fn label_sets(dictionary: &Dictionary) -> Result<LabelSets> {
    let mut sets = Vec::new();
    for written in &dictionary.label_sets {
        let mut set = LabelSet::default();
        for (code, label) in written {
            set.insert(dictionary.number(*code), decoded(&dictionary.decode(label))?);
        }
        sets.push(Arc::new(set));
    }
    let set_of = |variable: &Variable| Some(sets[variable.label_set.filter(|_| variable.has_numbers())?].clone());
    Ok(dictionary.variables.iter().map(set_of).collect())
}

fn read_rows(dictionary: &Dictionary, data: Extent, context: Context, sink: &mut impl Sink) -> Result<()> {
    let unreadable = |error| damaged(FORMAT, error);
    let mut slots = Slots::open(BufReader::with_capacity(128 << 10, data), dictionary, context).map_err(unreadable)?;
    let mut row = vec![[0; 8]; dictionary.variables.iter().map(|variable| variable.slots).sum()];
    let mut rows_read = 0;
    while Some(rows_read) != dictionary.rows && sink.wants_more() {
        if !read_row(&mut slots, &mut row).map_err(unreadable)? {
            match dictionary.rows {
                Some(rows) => return Err(corrupt(FORMAT, format!("it declares {rows} rows and holds fewer"))),
                None => break,
            }
        }
        let mut rest = &row[..];
        for variable in &dictionary.variables {
            let (own, later) = rest.split_at(variable.slots);
            add_value(sink, variable, own, dictionary)?;
            rest = later;
        }
        sink.end_row()?;
        rows_read += 1;
    }
    Ok(())
}

/// Returns false at the end of the data.
fn read_row(slots: &mut Slots, row: &mut [[u8; 8]]) -> io::Result<bool> {
    for (at, slot) in row.iter_mut().enumerate() {
        match slots.next()? {
            Some(next) => *slot = next,
            None if at == 0 => return Ok(false),
            None => return Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }
    Ok(true)
}

fn add_value(sink: &mut impl Sink, variable: &Variable, slots: &[[u8; 8]], dictionary: &Dictionary) -> Result<()> {
    if variable.is_text {
        // Long text is stored in segments of 255 bytes, each with one byte of padding.
        let mut bytes = Vec::new();
        for segment in slots.as_flattened().chunks(256) {
            bytes.extend(&segment[..segment.len().min(255)]);
        }
        let bytes = bytes.trim_ascii_end();
        let is_missing = variable.missing_values.iter().any(|code| code.trim_ascii_end() == bytes);
        return sink.text(decoded(&dictionary.decode(if is_missing { &[] } else { bytes }))?);
    }
    let number = dictionary.number(slots[0]);
    let is_missing = number == f64::MIN
        || variable.missing_values.iter().any(|code| dictionary.number(*code) == number)
        || variable.missing_range.as_ref().is_some_and(|range| range.contains(&number));
    if is_missing {
        sink.missing();
    } else if variable.is_date {
        sink.date(number / SECONDS_PER_DAY - DAYS_FROM_1582_TO_1970);
    } else {
        sink.number(number)?;
    }
    Ok(())
}
