//! Turns whole records into a batch, and leaves out the lines that hold no data.

use std::collections::VecDeque;

use memchr::memchr;

use super::names::NameSpotter;
use super::syntax::{Dialect, Record, Spacing, Span, Unquoted};
use super::{last_line, quick};
use crate::base::simd::vectorised;
use crate::base::threads::give_way;
use crate::base::{Error, Result, counted, fail};
use crate::cell::trim;
use crate::table::source::Batch;
use crate::table::source::batch::{Cells, Grid};
use crate::table::source::layout::Top;
use crate::table::source::row::{self, FOOTER_ROWS, Row};

/// What the top of the file showed.
pub struct Shape {
    pub dialect: Dialect,
    pub width: usize,
    written_names: Vec<String>,
    names: NameSpotter,
    has_trailing_separator: bool,
}

impl Shape {
    pub fn new(top: &Top, dialect: Dialect) -> Self {
        Self {
            dialect,
            width: top.header.names.len(),
            written_names: top.written_names.clone(),
            names: NameSpotter::new(&top.written_names),
            has_trailing_separator: top.has_trailing_separator,
        }
    }

    fn fault(&self, record: &Record, text: &str, last_cell: &str) -> Option<String> {
        let mut fault = if let Some(fault) = record.fault {
            fault.to_owned()
        } else if record.cells != self.width {
            let too_many = record.cells > self.width;
            format!(
                "has {} where the header has {}; {}, or give delimiter or header_line",
                counted(record.cells as u64, "cell"),
                self.width,
                if too_many { "quote any cell that holds the delimiter" } else { "complete or remove the row" }
            )
        } else if self.has_trailing_separator && !trim(last_cell).is_empty() {
            "has a value in its last cell, and the header is one name short; add the missing name".to_owned()
        } else {
            return None;
        };
        if text.contains("\\\"") && !self.dialect.escapes_with_backslash {
            fault += ". If \\\" stands for a quote, as Spark and MySQL write it, give escape=backslash";
        }
        Some(fault)
    }
}

/// A piece of the text.
pub struct Records {
    pub bytes: Vec<u8>,
    pub count: usize,
    pub first_line: u64,
    pub follows_empty_line: bool,
    pub is_last: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum LineKind {
    Data,
    Empty,
    Rule,
    Header,
    ReorderedHeader,
    Title,
}

impl Records {
    pub fn into_batch(mut self, shape: &Shape) -> Result<Batch> {
        let mut bytes = std::mem::take(&mut self.bytes);
        if !matches!(bytes.last(), Some(b'\n' | b'\r')) {
            bytes.push(b'\n');
        }
        let has_quotes = memchr(b'"', &bytes).is_some();
        let Some(starts) = self.cells_in_place(&bytes, has_quotes, shape) else {
            return self.split_each(str::from_utf8(&bytes).map_err(Error::internal)?, shape);
        };
        if has_quotes {
            // Cells are trimmed when they are read, so a space serves as no quote at all.
            vectorised!(for byte in &mut bytes {
                *byte = if *byte == b'"' { b' ' } else { *byte };
            });
        }
        let text = String::from_utf8(bytes).map_err(Error::internal)?;
        let padded = has_quotes || text.ends_with("\r\n") || text.as_bytes().get(starts[1] as usize) == Some(&b' ');
        let lines = (self.first_line..).take(self.count).collect();
        let first_cells = (0..self.count).map(|row| (row * shape.width) as u32).collect();
        let cells = Cells::Grid(Grid { width: shape.width, starts, first_cells });
        Ok(Batch { lines, text, padded, cells, ..Batch::default() })
    }

    /// Where the cells start, if no quote needs undoing and every line is a full data row.
    fn cells_in_place(&self, bytes: &[u8], has_quotes: bool, shape: &Shape) -> Option<Vec<u32>> {
        let width = shape.width;
        let delimiter = shape.dialect.delimiter;
        let needs_care = self.follows_empty_line || self.is_last && may_end_with_footer(bytes, delimiter);
        let has_escapes = shape.dialect.escapes_with_backslash && memchr(b'\\', bytes).is_some();
        if needs_care || has_escapes || shape.dialect.spacing != Spacing::Single {
            return None;
        }
        let line_end = *bytes.last()?;
        let find = if has_quotes { quick::cell_starts::<true> } else { quick::cell_starts::<false> };
        let starts = find(bytes, delimiter, line_end, self.count * width)?;
        for row in 0..self.count {
            let starts = &starts[row * width..=(row + 1) * width];
            let cell = |column: usize| &bytes[starts[column] as usize..starts[column + 1] as usize - 1];
            let end = starts[width] as usize - 1;
            // Each record has one line end, so if each row ends with one, none is left over to hide inside a row.
            if bytes[end] != line_end
                || !bytes[starts[0] as usize..end].iter().any(u8::is_ascii_alphanumeric)
                || shape.names.spots(|column| (column < width).then(|| cell(column)))
                || shape.has_trailing_separator && !cell(width - 1).trim_ascii().is_empty()
            {
                return None;
            }
        }
        Some(starts)
    }

    fn split_each(&self, text: &str, shape: &Shape) -> Result<Batch> {
        let mut batch = Batch::default();
        let mut cells = Unquoted::with_capacity(shape.width + text.len() + 8);
        // The rows with a fault share these empty cells.
        for _ in 0..shape.width {
            cells.end_cell();
        }
        let mut first_cells = Vec::with_capacity(self.count);
        // The text before each of the latest records. The footer is among those.
        let mut latest = VecDeque::new();
        let mut title_lines = Vec::new();
        let mut follows_empty_line = self.follows_empty_line;
        let mut read = Span::default();
        while read.bytes < text.len() {
            give_way();
            if self.is_last {
                latest.push_back(read);
                latest.drain(..latest.len().saturating_sub(FOOTER_ROWS));
            }
            let line = self.first_line + read.lines;
            let first_cell = cells.count();
            let rest = &text[read.bytes..];
            let record = shape.dialect.split(rest, shape.width + 1, &mut cells);
            read += record.span;
            let kind = match record.fault {
                Some(_) => LineKind::Data,
                None => line_kind(cells.cells_from(first_cell), &rest[..record.span.bytes], follows_empty_line, shape),
            };
            follows_empty_line = matches!(kind, LineKind::Empty | LineKind::Title);
            match kind {
                LineKind::Empty => batch.skipped.empty += 1,
                LineKind::Rule => batch.skipped.rules += 1,
                LineKind::Header => batch.skipped.headers += 1,
                LineKind::ReorderedHeader => fail!(
                    InvalidFile,
                    "line {line} is the header again in another order; send the files that were joined as parts, in a zip or a folder"
                ),
                LineKind::Title => title_lines.push(line),
                LineKind::Data => {
                    let last_cell = cells.cells_from(cells.count() - 1).next().unwrap_or_default();
                    if let Some(fault) = shape.fault(&record, &rest[..record.span.bytes], last_cell) {
                        batch.faults.push((batch.rows(), fault));
                        cells.truncate(first_cell);
                        first_cells.push(0);
                    } else {
                        first_cells.push(first_cell as u32);
                    }
                    batch.lines.push(line);
                    continue;
                }
            }
            cells.truncate(first_cell);
        }
        batch.skipped.titles = title_lines.len() as u64;
        let row_at = |before: Span| shape.dialect.row(&text[before.bytes..], self.first_line + before.lines).0;
        let tail: Vec<_> = latest.into_iter().map(row_at).collect();
        if let Some(footer_line) = row::find_footer(&tail, shape.width) {
            remove_footer(&mut batch, footer_line, &title_lines);
        }
        batch.text = cells.text;
        batch.cells = Cells::Grid(Grid { width: shape.width, starts: cells.starts, first_cells });
        Ok(batch)
    }
}

/// A footer after an empty line makes the piece irregular anyway. These two kinds need none.
fn may_end_with_footer(bytes: &[u8], delimiter: u8) -> bool {
    let line = String::from_utf8_lossy(last_line(bytes.trim_ascii_end()));
    row::is_row_count(&line) || line.split(char::from(delimiter)).any(|cell| row::says_total(cell.trim_matches('"')))
}

/// `text` is the record as it was written.
fn line_kind<'a>(
    cells: impl Iterator<Item = &'a str> + Clone,
    text: &str,
    follows_empty_line: bool,
    shape: &Shape,
) -> LineKind {
    // Old programs end a file with Ctrl-Z.
    let is_blank = |cell: &str| trim(cell.trim_matches('\u{1a}')).is_empty();
    let is_plain =
        |c: char| c.is_whitespace() || matches!(c, '"' | '\u{1a}') || c == char::from(shape.dialect.delimiter);
    if cells.clone().all(is_blank) && (cells.clone().count() <= shape.width || text.chars().all(is_plain)) {
        return LineKind::Empty;
    }
    if row::is_rule(cells.clone()) {
        return LineKind::Rule;
    }
    if shape.names.spots(|column| cells.clone().nth(column).map(str::as_bytes)) {
        let row = Row::new(0, cells.clone());
        if row.repeats(&shape.written_names) {
            return LineKind::Header;
        }
        if row.reorders(&shape.written_names) {
            return LineKind::ReorderedHeader;
        }
    }
    if follows_empty_line && Row::new(0, cells).is_one_cell(shape.width) { LineKind::Title } else { LineKind::Data }
}

fn remove_footer(batch: &mut Batch, footer_line: u64, title_lines: &[u64]) {
    let kept = batch.lines.partition_point(|line| *line < footer_line);
    batch.skipped.titles = title_lines.partition_point(|line| *line < footer_line) as u64;
    batch.skipped.footer = (batch.rows() - kept + title_lines.len()) as u64 - batch.skipped.titles;
    batch.lines.truncate(kept);
    batch.faults.retain(|(row, _)| *row < kept);
}
