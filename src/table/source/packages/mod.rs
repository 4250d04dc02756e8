//! The files of statistics packages. Each holds typed values, row after row.

mod labels;
pub mod sas;
pub mod spss;
pub mod stata;

use labels::LabelSets;

use super::allowance::PieceMemory;
use super::batch::{Cells, Strip, Value};
use super::relay::Outbox;
use super::{Batch, Context, Header, PIECE_BYTES, block_rows, check_width, long_row};
use crate::base::{Result, fail, limits};
use crate::cell::trim;

const SECONDS_PER_DAY: f64 = 86_400.0;
/// SAS and Stata count time from 1960.
const DAYS_FROM_1960_TO_1970: f64 = 3653.0;

/// Takes a file's values, column after column and row after row.
trait Sink {
    fn missing(&mut self);
    fn number(&mut self, value: f64) -> Result<()>;
    fn date(&mut self, days_from_1970: f64);
    fn text(&mut self, text: &str) -> Result<()>;
    fn end_row(&mut self) -> Result<()>;

    fn wants_more(&self) -> bool {
        true
    }
}

/// Refuses text that its file's encoding could not decode. A field of fixed width may only have cut its last letter short.
fn decoded(text: &str) -> Result<&str> {
    if text.is_ascii() {
        return Ok(text);
    }
    let whole_letters = text.strip_suffix(char::REPLACEMENT_CHARACTER).unwrap_or(text);
    if whole_letters.is_empty() || whole_letters.contains(char::REPLACEMENT_CHARACTER) {
        fail!(
            InvalidFile,
            "the file has text that cannot be read in the encoding that it declares; give the right one, such as encoding=gbk, or save the file as UTF-8"
        );
    }
    Ok(whole_letters)
}

/// Gathers values into batches, and sends each when it is full.
struct Batcher<'a> {
    /// For the columns that are read as labels.
    labels: LabelSets,
    outbox: &'a Outbox,
    context: Context<'a>,
    memory: PieceMemory,
    batch: Batch,
    columns: Vec<Vec<Value>>,
    row: Vec<Value>,
    rows_read: u64,
    /// About what the values so far would take as CSV.
    expanded_bytes: u64,
}

impl<'a> Batcher<'a> {
    fn start(header: Header, labels: LabelSets, outbox: &'a Outbox, context: Context<'a>) -> Result<Self> {
        check_width(header.names.len())?;
        let columns = vec![Vec::new(); header.names.len()];
        let mut memory = context.allowance.piece_memory()?;
        memory.cover(columns.len() * block_rows(columns.len()) * size_of::<Value>())?;
        outbox.header(header)?;
        let batch = Batch::default();
        Ok(Self { labels, outbox, context, memory, batch, columns, row: Vec::new(), rows_read: 0, expanded_bytes: 0 })
    }

    fn rows_in_batch(&self) -> usize {
        self.batch.rows() + self.batch.skipped.empty as usize
    }

    /// Sends the rows so far. A reader calls it once, after its last row.
    fn send(&mut self) -> Result<()> {
        let cells = self.rows_in_batch() * self.columns.len().max(1);
        self.expanded_bytes += (cells + self.batch.text.len()) as u64;
        self.context.allowance.check(self.expanded_bytes)?;
        self.memory.cover(cells * size_of::<Value>() + self.batch.text.capacity())?;
        let mut batch = std::mem::take(&mut self.batch);
        let strips = self.columns.iter_mut().map(|column| Strip::Values(std::mem::take(column)));
        batch.cells = Cells::Strips(strips.collect());
        self.outbox.piece(Box::new(|| Ok(batch)))
    }

    fn check_row_length(&self) -> Result<()> {
        // A batch ends once it has `PIECE_BYTES` of text, so only a long row can take it this far.
        if self.batch.text.len() > PIECE_BYTES + limits::ROW_BYTES { Err(long_row(self.rows_read + 1)) } else { Ok(()) }
    }
}

impl Sink for Batcher<'_> {
    fn missing(&mut self) {
        self.row.push(Value::EMPTY);
    }

    fn number(&mut self, value: f64) -> Result<()> {
        if let Some(Some(set)) = self.labels.get(self.row.len())
            && let Some(label) = set.get(value)
            && !self.context.tokens.has_number(value)
        {
            self.row.push(Value::text(&mut self.batch.text, label));
            return self.check_row_length();
        }
        self.row.push(Value::float(&mut self.batch.text, value));
        Ok(())
    }

    fn date(&mut self, days_from_1970: f64) {
        self.row.push(Value::date(&mut self.batch.text, days_from_1970));
    }

    fn text(&mut self, text: &str) -> Result<()> {
        let text = trim(text.trim_end_matches('\0'));
        if text.is_empty() {
            self.missing();
            return Ok(());
        }
        self.row.push(Value::text(&mut self.batch.text, text));
        self.check_row_length()
    }

    fn end_row(&mut self) -> Result<()> {
        self.rows_read += 1;
        if self.row.iter().all(|value| value.is_empty()) {
            self.batch.skipped.empty += 1;
        } else {
            for (column, value) in self.columns.iter_mut().zip(&self.row) {
                column.push(*value);
            }
            self.batch.lines.push(self.rows_read);
        }
        self.row.clear();
        let is_full = self.rows_in_batch() >= block_rows(self.columns.len()) || self.batch.text.len() >= PIECE_BYTES;
        if is_full { self.send() } else { Ok(()) }
    }
}
