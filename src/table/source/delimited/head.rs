//! The first lines of delimited text, and the dialect that they show.

use memchr::{memchr, memrchr2};

use super::syntax::{Dialect, Spacing, Span};
use super::{TAIL_BYTES, long_row};
use crate::base::{Error, Result, fail, limits};
use crate::table::source::layout::{HEAD_ROWS, MOST_HEAD_CELLS};
use crate::table::source::row::{Row, is_value, usual_width};
use crate::table::source::text::{Text, line_ends};

/// Each dialect is tried on the whole head, so a wide table shows fewer of its rows.
const LONG_HEAD_BYTES: usize = 256 << 10;
const FEWEST_LONG_ROWS: u64 = 10;

/// Takes Excel's first line, `sep=;`, and returns its delimiter.
pub fn skip_sep_line(text: &mut Text) -> Option<u8> {
    let first = Dialect::standard(b',').record_end(&text.buffer)?;
    let line = std::str::from_utf8(&text.buffer[..first.bytes]).ok()?.trim_end_matches(['\r', '\n']).trim_matches('"');
    let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter] = *line.as_bytes() else { return None };
    text.take(first.bytes, 1);
    Some(delimiter)
}

/// Whole lines, enough to choose the dialect and the header.
pub struct Head {
    text: String,
    first_line: u64,
    /// Lines above this one are not looked at.
    header_line: u64,
}

#[derive(Default)]
pub struct FirstRows {
    pub rows: Vec<Row>,
    /// For each row, the text up to its end.
    pub ends: Vec<Span>,
}

/// How well a dialect splits the first rows.
#[derive(Clone, Copy, Default)]
struct Fit {
    width: usize,
    /// Rows of that width, less the others, from the first that has it on.
    score: i64,
    /// Every row has that width.
    is_perfect: bool,
}

impl Head {
    pub fn read(text: &mut Text, header_line: u64) -> Result<Self> {
        let mut size = TAIL_BYTES;
        loop {
            text.fill(size)?;
            let window = &text.buffer[..size.min(text.buffer.len())];
            let is_whole_file = text.ended && window.len() == text.buffer.len();
            let rows = line_ends(window).saturating_sub(header_line);
            let has_enough_long_rows = rows > FEWEST_LONG_ROWS && size >= LONG_HEAD_BYTES;
            let is_enough = rows > HEAD_ROWS as u64 || has_enough_long_rows || size >= limits::ROW_BYTES;
            if is_whole_file || is_enough {
                let lines =
                    if is_whole_file { window } else { whole_lines(window).ok_or_else(|| long_row(text.line))? };
                let lines = String::from_utf8(lines.to_vec()).map_err(Error::internal)?;
                return Ok(Self { text: lines, first_line: text.line, header_line });
            }
            size *= 4;
        }
    }

    pub fn rows(&self, dialect: &Dialect) -> FirstRows {
        let mut first = FirstRows::default();
        let mut read = Span::default();
        let mut filled_rows = 0;
        let mut cells = 0;
        while read.bytes < self.text.len() && filled_rows < HEAD_ROWS && cells < MOST_HEAD_CELLS {
            let (row, span) = dialect.row(&self.text[read.bytes..], self.first_line + read.lines);
            read += span;
            if row.line >= self.header_line {
                filled_rows += usize::from(row.filled() > 0);
                cells += row.cells.len().max(20);
                first.rows.push(row);
                first.ends.push(read);
            }
        }
        first
    }

    /// `given` is the delimiter, if the caller or the file has named one.
    pub fn dialect(&self, given: Option<u8>, escapes_with_backslash: bool) -> Result<Dialect> {
        let with = |delimiter: u8| Dialect { escapes_with_backslash, ..Dialect::standard(delimiter) };
        match given {
            Some(b' ') => return Ok(self.spaced(with(b' '))),
            Some(delimiter) => return Ok(with(delimiter)),
            None => {}
        }
        let mut best = with(b',');
        let mut best_fit = Fit::default();
        for dialect in [b',', b'|', b';', b'\t'].map(with) {
            let fit = self.fit(&dialect);
            // Commas inside names and numbers are common, so they lose a close tie.
            let wins_tie = fit.score == best_fit.score && 2 * fit.width >= best_fit.width;
            if fit.width > 1 && (fit.score > best_fit.score || wins_tie) {
                best = dialect;
                best_fit = fit;
            }
        }
        if best_fit.is_perfect {
            return Ok(best);
        }
        let spaced = self.spaced(with(b' '));
        if matches!(spaced.spacing, Spacing::Columns(_)) {
            return Ok(spaced);
        }
        let header_has_delimiter = self.lines().next().is_some_and(|line| line.contains(char::from(best.delimiter)));
        if header_has_delimiter || !self.is_table_of_words(&spaced) {
            return Ok(best);
        }
        if self.fit(&spaced).width == 2 {
            fail!(
                InvalidFile,
                "the cells may be apart by spaces; give delimiter=space, or delimiter=comma if there is only one column"
            );
        }
        Ok(spaced)
    }

    fn lines(&self) -> impl Iterator<Item = &str> {
        let above = self.header_line.saturating_sub(self.first_line) as usize;
        self.text.lines().skip(above).filter(|line| !line.trim().is_empty())
    }

    /// Spaces may separate cells one at a time, or pad them so that the columns line up.
    fn spaced(&self, single: Dialect) -> Dialect {
        if let Some(starts) = self.lines().take(10).find_map(ruled_columns) {
            return Dialect { spacing: Spacing::Columns(starts), ..single };
        }
        let runs = Dialect { spacing: Spacing::Runs, ..single.clone() };
        let single_fit = self.fit(&single);
        let runs_fit = self.fit(&runs);
        if runs_fit.width > 1 && runs_fit.score >= single_fit.score { runs } else { single }
    }

    /// Whether spaces split the rows alike, with a number or a date in them, which prose would not have in every line.
    fn is_table_of_words(&self, spaced: &Dialect) -> bool {
        let first = self.rows(spaced);
        let rows: Vec<_> = first.rows.iter().filter(|row| row.filled() > 0).collect();
        let [header, body @ ..] = &rows[..] else { return false };
        let width = usual_width(body.iter().copied());
        let is_record = |row: &&&Row| row.cells.len() == width && row.cells.iter().any(|cell| is_value(cell));
        // R leaves out the name above its row names.
        let header_fits = header.cells.len() > 1 && (width.saturating_sub(1)..=width).contains(&header.cells.len());
        header_fits && 10 * body.iter().filter(is_record).count() > 9 * body.len()
    }

    fn fit(&self, dialect: &Dialect) -> Fit {
        if memchr(dialect.delimiter, self.text.as_bytes()).is_none() {
            return Fit::default();
        }
        let first = self.rows(dialect);
        let rows: Vec<_> = first.rows.iter().filter(|row| row.filled() > 0 && !row.is_rule()).collect();
        let width = usual_width(rows.iter().copied());
        let table = rows.iter().skip_while(|row| row.cells.len() != width);
        let score = table.map(|row| if row.cells.len() == width { 1 } else { -1 }).sum();
        Fit { width, score, is_perfect: score == rows.len() as i64 }
    }
}

/// Up to the last line end. A CR in the last byte does not count, since an LF may follow it.
fn whole_lines(window: &[u8]) -> Option<&[u8]> {
    let last = memrchr2(b'\n', b'\r', &window[..window.len() - 1])?;
    Some(&window[..last + 1 + usize::from(window[last..].starts_with(b"\r\n"))])
}

/// Where each column starts, if the line is sqlcmd's `--- ------ -----`.
fn ruled_columns(line: &str) -> Option<Vec<usize>> {
    let line = line.trim_end().as_bytes();
    if !line.iter().all(|byte| matches!(byte, b'-' | b' ')) || !line.windows(3).any(|run| run == b"---") {
        return None;
    }
    let is_start = |at: &usize| line[*at] == b'-' && (*at == 0 || line[at - 1] == b' ');
    let starts: Vec<_> = (0..line.len()).filter(is_start).take(limits::COLUMNS + 1).collect();
    (starts.len() > 1).then_some(starts)
}
