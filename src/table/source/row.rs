//! A row as text, for telling data from what people and programs put around it.

use crate::cell::decimal::Mark;
use crate::cell::{date, fold, number, spells_missing, trim};

/// The most lines in a footer, with the empty ones.
pub const FOOTER_ROWS: usize = 30;

pub struct Row {
    pub line: u64,
    /// Trimmed.
    pub cells: Vec<String>,
    /// In a workbook, a cell is merged across columns.
    pub has_group_labels: bool,
}

impl Row {
    pub fn new<T: AsRef<str>>(line: u64, cells: impl IntoIterator<Item = T>) -> Self {
        let cells = cells.into_iter().map(|cell| trim(cell.as_ref()).to_owned()).collect();
        Self { line, cells, has_group_labels: false }
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    pub fn cell(&self, at: usize) -> &str {
        self.cells.get(at).map_or("", String::as_str)
    }

    fn first_filled(&self) -> Option<usize> {
        self.cells.iter().position(|cell| !cell.is_empty())
    }

    pub fn is_rule(&self) -> bool {
        is_rule(self.cells.iter().map(String::as_str))
    }

    /// Whether it is the header again.
    pub fn repeats(&self, names: &[String]) -> bool {
        let is_same = |at: usize| {
            let name = names.get(at).map_or("", String::as_str);
            self.cell(at).eq_ignore_ascii_case(name) || !name.is_ascii() && fold(self.cell(at)) == fold(name)
        };
        !names.is_empty() && (0..names.len().max(self.cells.len())).all(is_same)
    }

    /// Whether it has the header's names, in any order. Two words, or any numbers, may do so by chance.
    pub fn reorders(&self, names: &[String]) -> bool {
        let sorted = |cells: &[String]| {
            let mut cells: Vec<_> = cells.iter().map(|cell| fold(cell)).collect();
            cells.sort_unstable();
            cells
        };
        self.filled() > 2 && self.cells.iter().any(|cell| is_word(cell)) && sorted(&self.cells) == sorted(names)
    }

    /// Whether it would be a title, if an empty line came before it. `width` is the table's.
    pub fn is_one_cell(&self, width: usize) -> bool {
        let is_padded_title = || width > 2 && self.filled() == 1 && is_prose(self.cell(0));
        width > 1 && (self.cells.len() == 1 || is_padded_title())
    }

    /// Whether it has too few cells to be data, and starts as a remark does.
    fn is_remark(&self, width: usize) -> bool {
        let Some(start) = self.first_filled().map(|at| self.cell(at)) else { return true };
        if self.cells.len() < width {
            return is_word(start) || is_row_count(start);
        }
        let is_mostly_empty = 2 * self.filled() <= width && self.filled() <= 2;
        (is_mostly_empty && is_prose(start)) || is_row_count(start)
    }
}

pub fn is_value(text: &str) -> bool {
    number::read(text, Mark::Point).is_some() || date::read(text).is_some()
}

pub fn is_word(text: &str) -> bool {
    !spells_missing(text) && !is_value(text)
}

/// A word, and not a code. A row that starts with something like L-17 is a loan with gaps.
fn is_prose(text: &str) -> bool {
    let is_code = text.contains(|c: char| c.is_ascii_digit()) && !text.contains([' ', ':', '：']);
    is_word(text) && !is_code
}

/// Whether cells are a line of dashes, such as psql and sqlcmd print under the header.
pub fn is_rule<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let mut has_long_run = false;
    for cell in cells {
        if !cell.bytes().all(|byte| matches!(byte, b'-' | b'+' | b'=' | b':' | b'|' | b' ')) {
            return false;
        }
        has_long_run |= cell.contains("---") || cell.contains("===");
    }
    has_long_run
}

/// Whether text is a database client's last word, such as `(600 rows)` or `(600 rows affected)`.
pub fn is_row_count(text: &str) -> bool {
    let text = trim(text);
    let is_bracketed = text.starts_with('(') && text.ends_with(')');
    let Some((count, words)) = text.trim_start_matches('(').split_once(' ') else { return false };
    let is_phrase =
        ["rows selected", "rows in set", "row selected", "row in set"].iter().any(|it| words.starts_with(it));
    count.parse::<u64>().is_ok() && (is_bracketed && words.starts_with(char::is_alphabetic) || is_phrase)
}

/// Whether text is what a spreadsheet's row of sums starts with.
pub fn says_total(text: &str) -> bool {
    const WORDS: [&str; 11] =
        ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal", "合计", "总计", "合計"];
    WORDS.contains(&&*fold(trim(text).trim_end_matches([':', '：'])))
}

/// The commonest number of cells; in a tie, the larger.
pub fn usual_width<'a>(rows: impl Iterator<Item = &'a Row>) -> usize {
    let mut widths: Vec<_> = rows.map(|row| row.cells.len()).collect();
    widths.sort_unstable();
    widths.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map_or(0, |run| run[0])
}

/// The line on which the footer starts. `rows` are the file's last, empty ones among them.
pub fn find_footer(rows: &[Row], width: usize) -> Option<u64> {
    let is_data = |at: usize| !rows[at].is_remark(width) && !is_sums(&rows[at], &rows[..at], width);
    let after_data = (0..rows.len()).rposition(is_data).map_or(0, |last| last + 1);
    let mut is_set_apart = false;
    for (at, row) in rows.iter().enumerate().skip(after_data) {
        if row.filled() == 0 {
            is_set_apart = true;
        } else if is_set_apart || is_row_count(row.cell(0)) || is_sums(row, &rows[..at], width) {
            return Some(row.line);
        }
    }
    None
}

/// "Total" could be a level, but not in a column whose values are numbers or never repeat.
fn is_sums(row: &Row, above: &[Row], width: usize) -> bool {
    let Some(column) = row.first_filled().filter(|column| says_total(row.cell(*column))) else { return false };
    let mut cells: Vec<_> = above.iter().filter(|row| row.filled() > 0).map(|row| row.cell(column)).collect();
    cells.sort_unstable();
    let are_numbers = !cells.iter().any(|cell| is_word(cell));
    let never_repeat = cells.len() >= 10 && cells.is_sorted_by(|a, b| a < b);
    cells.len() > 1 && (are_numbers || never_repeat || row.filled() < width)
}
