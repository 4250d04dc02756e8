//! A JSON array of objects, or one object after another as in NDJSON.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use wide::u8x16;

use super::batch::{Cells, Strip, Value};
use super::text::{Text, line_ends};
use super::{Batch, Context, Header, Need, Needs, PIECE_BYTES, Pass, block_rows, check_width};
use crate::base::{Code, Error, Result, fail, limits, quoted};
use crate::cell::{Cell, fold, trim};
use crate::table::json::{HALF_A_PAIR, Reader, Slots, spelling};

/// Whether text starts as JSON does, and not merely as a column name such as `[id]` may.
pub fn begins(text: &[u8]) -> bool {
    let mut marks = text.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        (marks.next(), marks.next()),
        (Some(b'{'), Some(b'"' | b'}' | b'\'') | None) | (Some(b'['), Some(b'{' | b'[' | b']' | b'"') | None)
    )
}

pub fn read(text: Text, context: Context, pass: Pass) -> Result<()> {
    let mut cutter = Cutter { text, expect: Expect::Start, in_array: false };
    let names = match context.json_keys {
        Some(settled) => settled.to_vec(),
        None => [cutter.first_keys(context.needs)?, context.late_keys.to_vec()].concat(),
    };
    let keys = Arc::new(Keys::new(names.clone(), context.needs));
    pass(Header { names, is_sparse: true, ..Header::default() }, &mut || {
        let objects = cutter.cut(keys.names.len())?;
        if objects.spans.is_empty() {
            return Ok(None);
        }
        let keys = keys.clone();
        Ok(Some(Box::new(move || objects.cells(&keys))))
    })
}

/// What may come next between objects.
#[derive(Clone, Copy, PartialEq)]
enum Expect {
    Start,
    ObjectOrEnd,
    Object,
    CommaOrEnd,
    Nothing,
}

/// Finds where objects begin and end, leaving their insides to the parser.
struct Cutter<'a> {
    text: Text<'a>,
    expect: Expect,
    in_array: bool,
}

/// Some whole objects, and the line on which their text starts.
struct Objects {
    bytes: Vec<u8>,
    spans: Vec<Range<usize>>,
    line: u64,
}

/// Where objects lie in the buffer, and where the search for them stopped.
struct Found {
    spans: Vec<Range<usize>>,
    end: usize,
}

impl Cutter<'_> {
    /// The keys of the first records, which stay in the text. Reading them twice costs less than reading the file twice.
    fn first_keys(&mut self, needs: &Needs) -> Result<Vec<String>> {
        let Found { spans, end } = self.find_objects(256)?;
        let first = Objects { bytes: self.text.buffer[..end].to_vec(), spans, line: self.text.line };
        if let [only] = &first.spans[..]
            && !self.in_array
            && wraps_a_table(&first.bytes[only.clone()], needs)
        {
            fail!(
                InvalidFile,
                "the JSON is one object around the data; send the array of records itself, as pandas writes with orient=\"records\""
            );
        }
        self.expect = Expect::Start;
        self.in_array = false;
        Ok(first.cells(&Keys::new(Vec::new(), needs))?.late_keys)
    }

    /// Takes a block's worth of objects off the text.
    fn cut(&mut self, columns: usize) -> Result<Objects> {
        let Found { spans, end } = self.find_objects(block_rows(columns))?;
        self.text.reserve_for(spans.len() * columns * size_of::<Value>())?;
        let line = self.text.line;
        let bytes = self.text.take(end, self.line_at(end) - line);
        Ok(Objects { bytes, spans, line })
    }

    fn line_at(&self, at: usize) -> u64 {
        self.text.line + line_ends(&self.text.buffer[..at])
    }

    fn find_objects(&mut self, wanted: usize) -> Result<Found> {
        let mut spans = Vec::new();
        let mut at = 0;
        while spans.len() < wanted && (at < PIECE_BYTES || spans.is_empty()) {
            let Some(&byte) = self.text.fill(at + 1)?.get(at) else {
                if self.in_array && self.expect != Expect::Nothing {
                    fail!(InvalidFile, "the JSON array is never closed, so the file is cut short; send it again");
                }
                break;
            };
            if at > limits::ROW_BYTES + PIECE_BYTES {
                fail!(TooLarge, "the JSON has over {} MiB of white space", limits::ROW_BYTES >> 20);
            }
            let mut next = at + 1;
            self.expect = match (byte, self.expect) {
                (b' ' | b'\t' | b'\r' | b'\n', expect) => expect,
                (b'[', Expect::Start) => {
                    self.in_array = true;
                    Expect::ObjectOrEnd
                }
                (b']', Expect::ObjectOrEnd | Expect::CommaOrEnd) => Expect::Nothing,
                (b',', Expect::CommaOrEnd) => Expect::Object,
                (b'{', Expect::Start | Expect::Object | Expect::ObjectOrEnd) => {
                    next = self.object_end(at)?;
                    spans.push(at..next);
                    if self.in_array { Expect::CommaOrEnd } else { Expect::Object }
                }
                _ => fail!(
                    InvalidFile,
                    "line {} is not valid here: send a JSON array of objects, or one object on each line",
                    self.line_at(at)
                ),
            };
            at = next;
        }
        Ok(Found { spans, end: at })
    }

    fn object_end(&mut self, start: usize) -> Result<usize> {
        let mut at = start;
        let mut depth = 0;
        let mut in_string = false;
        loop {
            let bytes = self.text.fill(at + 1)?;
            if at >= bytes.len() {
                fail!(
                    InvalidFile,
                    "the record on line {} is never closed, so the file is cut short or a quote is missing",
                    self.line_at(start)
                );
            }
            loop {
                at = skip_plain(bytes, at, &mut in_string);
                let Some(byte) = bytes.get(at) else { break };
                at += 1;
                match byte {
                    b'"' => in_string = !in_string,
                    b'\\' if in_string => at += 1,
                    _ if in_string => {}
                    b'{' | b'[' if depth == limits::JSON_DEPTH => {
                        fail!(TooLarge, "the JSON is nested deeper than the limit of {depth} levels")
                    }
                    b'{' | b'[' => depth += 1,
                    b'}' | b']' if depth == 1 => return Ok(at),
                    b'}' | b']' => depth -= 1,
                    _ => {}
                }
            }
            if at - start > limits::ROW_BYTES {
                fail!(
                    TooLarge,
                    "a JSON record is longer than the limit of {} MiB; send an array of flat objects",
                    limits::ROW_BYTES >> 20
                );
            }
        }
    }
}

/// Whether a lone object holds the table, as `{"data": [...]}` does, and is not a record of it.
fn wraps_a_table(object: &[u8], needs: &Needs) -> bool {
    let fields: HashMap<String, &RawValue> = serde_json::from_slice(object).unwrap_or_default();
    if fields.keys().any(|key| needs.of(key) == Need::Nothing && needs.reach_into(key)) {
        return false;
    }
    let is_nested = |text: &str| text.trim_start().starts_with(['{', '[']);
    let has_rows = fields.values().any(|value| value.get().strip_prefix('[').is_some_and(is_nested));
    has_rows || !fields.is_empty() && fields.values().all(|value| is_nested(value.get()))
}

/// Goes on to the next bracket, brace or backslash, or to near the end, and keeps `in_string` true of that place.
#[inline]
fn skip_plain(bytes: &[u8], mut at: usize, in_string: &mut bool) -> usize {
    while let Some(window) = bytes.get(at..).and_then(<[u8]>::first_chunk).copied().map(u8x16::from_array) {
        let places = |byte| window.simd_eq(u8x16::splat(byte));
        let marks = places(b'{') | places(b'}') | places(b'[') | places(b']') | places(b'\\');
        let plain = (marks.to_bitmask() | 1 << 16).trailing_zeros();
        *in_string ^= (places(b'"').to_bitmask() & ((1 << plain) - 1)).count_ones() % 2 == 1;
        if plain < 16 {
            return at + plain as usize;
        }
        at += 16;
    }
    at
}

struct Keys {
    names: Vec<String>,
    spellings: Vec<Box<[u8]>>,
    positions: HashMap<String, usize>,
    needs: Needs,
    /// By column: whether an array or an object is given as its text. A model must not take it for a missing value.
    keeps_nested: Vec<bool>,
}

impl Keys {
    fn new(names: Vec<String>, needs: &Needs) -> Self {
        Self {
            spellings: names.iter().map(|name| spelling(name)).collect(),
            positions: names.iter().enumerate().map(|(at, name)| (fold(name), at)).collect(),
            needs: needs.clone(),
            keeps_nested: names.iter().map(|name| !matches!(needs.of(name), Need::Stored | Need::Nothing)).collect(),
            names,
        }
    }
}

impl Objects {
    fn cells(&self, keys: &Keys) -> Result<Batch> {
        let text = std::str::from_utf8(&self.bytes).map_err(Error::internal)?;
        let columns = vec![vec![Value::Absent; self.spans.len()]; keys.names.len()];
        let last_row = vec![usize::MAX; keys.names.len()];
        let mut builder = Builder { keys, columns, last_row, late: Default::default(), batch: Batch::default() };
        let mut reader = Reader::new(text);
        let mut line = self.line;
        let mut counted_to = 0;
        for span in &self.spans {
            line += line_ends(&self.bytes[counted_to..span.start]);
            counted_to = span.start;
            reader.at = span.start + 1;
            if reader.fields(&mut builder, true).is_none() {
                return Err(invalid(&text[span.clone()], line));
            }
            builder.batch.lines.push(line);
            check_width(keys.names.len() + builder.late.len())?;
        }
        builder.batch.cells = Cells::Strips(builder.columns.into_iter().map(Strip::Values).collect());
        Ok(builder.batch)
    }
}

/// Why an object that starts on `line` could not be read.
fn invalid(object: &str, line: u64) -> Error {
    let error = serde_json::from_str::<IgnoredAny>(object).err();
    let line = line + error.as_ref().map_or(0, |error| error.line().max(1) as u64 - 1);
    let cause = error.map_or(HALF_A_PAIR.into(), |error| error.to_string());
    let cause = cause.rsplit_once(" at line").map_or(&*cause, |(cause, _)| cause);
    Error::new(Code::InvalidFile, format!("line {line} is not valid JSON: {cause}; write a missing value as null"))
}

struct Builder<'a> {
    keys: &'a Keys,
    columns: Vec<Vec<Value>>,
    /// The latest row that gave each column a value.
    last_row: Vec<usize>,
    late: foldhash::HashSet<String>,
    batch: Batch,
}

impl Slots for Builder<'_> {
    fn spelling(&self, column: usize) -> Option<&[u8]> {
        self.keys.spellings.get(column).map(|key| &**key)
    }

    fn find(&mut self, key: &str) -> Option<usize> {
        let folded = fold(key);
        let column = self.keys.positions.get(&folded).copied();
        if column.is_none() && self.late.len() <= limits::COLUMNS && self.late.insert(folded) {
            self.batch.late_keys.push(trim(key).to_owned());
        }
        column
    }

    #[inline(always)]
    fn fill(&mut self, column: usize, cell: Cell) {
        let row = self.batch.rows();
        if std::mem::replace(&mut self.last_row[column], row) == row
            && self.batch.faults.last().is_none_or(|(last, _)| *last != row)
        {
            self.batch.faults.push((row, format!("has the key {} twice; keep one", quoted(&self.keys.names[column]))));
        }
        self.columns[column][row] = Value::of(&mut self.batch.text, cell);
    }

    fn misfit(&mut self, column: usize, text: &str) {
        match text.as_bytes()[0] {
            b'[' if !self.keys.keeps_nested[column] => _ = self.batch.nested.arrays.insert(column),
            b'{' if !self.keys.keeps_nested[column] => _ = self.batch.nested.objects.insert(column),
            _ => self.fill(column, Cell::Text(text)),
        }
    }

    fn has_nested_keys(&mut self) -> bool {
        true
    }

    fn reaches_into(&mut self, key: &str) -> bool {
        self.keys.needs.reach_into(key)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::{Allowance, InputFile, Pieces, ReadOptions, Source};

    #[test]
    fn reads_back_what_serde_json_writes() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut word = || {
            (0..random.usize(..40)).map(|_| random.choice(*b"aaaaaaa {}[]\"\\\n,").map_or('a', char::from)).collect()
        };
        let rows: Vec<[String; 2]> = (0..5000).map(|_| [word(), word()]).collect();
        let records: Vec<_> = rows.iter().map(|[a, b]| json!({"a": a, "b": {"c": b}, "n": a.len()})).collect();
        let file = tempfile::tempfile().unwrap();
        let mut read = 0;
        serde_json::to_writer(&file, &records).unwrap();
        let pass = |_, pieces: &mut Pieces| {
            while let Some(batch) = pieces()?.map(|piece| piece()).transpose()? {
                for (row, [a, b]) in rows[read..][..batch.rows()].iter().enumerate() {
                    let expected = [a.clone(), b.clone(), a.len().to_string()];
                    assert_eq!([0, 2, 3].map(|column| batch.cell(row, column).spelling().into_owned()), expected);
                }
                read += batch.rows();
            }
            Ok(())
        };
        Source::new(&InputFile::whole(file), &ReadOptions::default(), &Allowance::default()).read(pass).unwrap();
        assert_eq!(read, rows.len());
    }
}
