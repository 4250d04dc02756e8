//! CSV and its kin. One thread cuts the text into pieces of whole records, and any thread finds a piece's cells.

mod head;
mod names;
mod piece;
mod quick;
mod syntax;

use std::sync::Arc;

use memchr::memchr;
use piece::{Records, Shape};
use syntax::{Dialect, Span};

use super::row::{FOOTER_ROWS, usual_width};
use super::text::{Text, line_ends};
use super::{Context, PIECE_BYTES, Pass, block_rows, check_width, layout};
use crate::base::{Code, Error, FORGOTTEN_AT, Result, fail, is_file_name, limits};

/// A footer is sought in no more than this many bytes at the end of the file.
const TAIL_BYTES: usize = 16 << 10;

pub fn read(mut text: Text, context: Context, pass: Pass) -> Result<()> {
    let options = context.options;
    let start = text.fill(TAIL_BYTES)?;
    if memchr(0, &start[..start.len().min(TAIL_BYTES)]).is_some() {
        fail!(
            InvalidFile,
            "the file has a NUL byte, so it is not CSV or JSON; if it is UTF-16 text, give encoding=utf-16le"
        );
    }
    if is_file_name(start) {
        fail!(InvalidFile, "{FORGOTTEN_AT}");
    }
    let declared = head::skip_sep_line(&mut text);
    let head = head::Head::read(&mut text, options.header_line.unwrap_or(0))?;
    let dialect = head.dialect(options.delimiter_byte()?.or(declared), options.escapes_with_backslash()?)?;
    let first = head.rows(&dialect);
    if let [only] = &first.rows[..]
        && text.ended
        && !context.is_part
        && options.header_line != Some(0)
    {
        if only.filled() > 0 && text.buffer.ends_with(b"\n") {
            fail!(InvalidFile, "the file has a header and no data rows");
        }
        fail!(
            InvalidFile,
            "the file is {} with no data rows; `curl -d @file` removes line ends, so send it with --data-binary @file",
            if only.filled() == 0 { "empty," } else { "one line," }
        );
    }
    check_width(usual_width(first.rows.iter()))?;
    let top = layout::find_top(&first.rows, options.header_line)?;
    if let Some(end) = first.ends[..top.rows_above].last() {
        text.take(end.bytes, end.lines);
    }
    let shape = Arc::new(Shape::new(&top, dialect));
    let mut header = top.header;
    check_width(header.names.len())?;
    header.delimiter = Some(shape.dialect.delimiter);

    let mut cutter = Cutter { text, shape, follows_empty_line: false };
    pass(header, &mut || {
        let Some(records) = cutter.cut()? else { return Ok(None) };
        let shape = cutter.shape.clone();
        Ok(Some(Box::new(move || records.into_batch(&shape))))
    })
}

struct Cutter<'a> {
    text: Text<'a>,
    shape: Arc<Shape>,
    /// The last piece ended with an empty line.
    follows_empty_line: bool,
}

impl Cutter<'_> {
    /// Takes a block's worth of whole records off the text.
    fn cut(&mut self) -> Result<Option<Records>> {
        let Self { text, shape, .. } = self;
        let wanted = block_rows(shape.width);
        let mut taken = Span::default();
        let mut count = 0;
        let mut in_bulk = shape.dialect.is_standard() && memchr(b'"', text.fill(1)?).is_some();
        while taken.bytes < text.fill(taken.bytes + TAIL_BYTES + 1)?.len() {
            let rest = &text.buffer[taken.bytes..];
            let is_full = count >= wanted || taken.bytes >= PIECE_BYTES;
            if is_full && !could_be_footer(rest) {
                break;
            }
            if in_bulk && !is_full && rest.len() > TAIL_BYTES {
                let before_tail = &rest[..rest.len() - TAIL_BYTES];
                let plain = quick::plain_lines(before_tail, shape.dialect.delimiter, wanted - count);
                if plain.lines > 0 {
                    taken += plain;
                    count += plain.lines as usize;
                    continue;
                }
            }
            let record = next_record(text, taken, &shape.dialect)?;
            // Trying again at every record would be slow if none is plain.
            in_bulk &= record.lines <= 1;
            taken += record;
            count += 1;
        }
        if count == 0 {
            return Ok(None);
        }
        // For each cell: where it starts, and what it is stored as.
        text.reserve_for(count * shape.width * 8)?;
        let first_line = text.line;
        let bytes = text.take(taken.bytes, taken.lines);
        let ends_with_empty_line =
            last_line(&bytes).iter().all(|byte| *byte <= b' ' || *byte == shape.dialect.delimiter);
        let follows_empty_line = std::mem::replace(&mut self.follows_empty_line, ends_with_empty_line);
        Ok(Some(Records { bytes, count, first_line, follows_empty_line, is_last: text.buffer.is_empty() }))
    }
}

/// The last piece takes the last lines too, so that it holds the whole footer.
fn could_be_footer(rest: &[u8]) -> bool {
    rest.len() <= TAIL_BYTES && line_ends(rest) <= FOOTER_ROWS as u64
}

/// The record that follows `taken`. It reads on until that ends.
#[inline]
fn next_record(text: &mut Text, taken: Span, dialect: &Dialect) -> Result<Span> {
    loop {
        let rest = text.buffer.len() - taken.bytes;
        match dialect.record_end(&text.buffer[taken.bytes..]) {
            Some(record) if record.bytes > limits::ROW_BYTES => return Err(long_row(text.line + taken.lines)),
            // At the very end of the buffer, a quote may yet turn out to be doubled.
            Some(record) if record.bytes < rest || text.ended => return Ok(record),
            _ if rest > limits::ROW_BYTES => return Err(long_row(text.line + taken.lines)),
            None if text.ended => return Ok(Span { bytes: rest, lines: 0 }),
            _ => _ = text.fill(taken.bytes + (2 * rest).min(limits::ROW_BYTES + 1))?,
        }
    }
}

/// Without its line end.
fn last_line(bytes: &[u8]) -> &[u8] {
    let bytes = bytes.strip_suffix(b"\n").unwrap_or(bytes);
    let bytes = bytes.strip_suffix(b"\r").unwrap_or(bytes);
    memchr::memrchr2(b'\n', b'\r', bytes).map_or(bytes, |end| &bytes[end + 1..])
}

fn long_row(line: u64) -> Error {
    let detail = format!(
        "the row on line {line} is longer than the limit of {} MiB; look for a quote that is never closed, and with curl use --data-binary",
        limits::ROW_BYTES >> 20
    );
    Error::new(Code::TooLarge, detail)
}
