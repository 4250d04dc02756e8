//! Reads a file of any supported format as batches of cells.
//!
//! `open` tells the format and unwraps any compression. The format's reader then gives a [`Header`] and a series of
//! [`Piece`]s, which other threads turn into [`Batch`]es.

mod allowance;
mod archive;
mod batch;
mod binary;
mod damage;
mod delimited;
mod extent;
mod format;
mod input;
mod json;
mod lake;
mod layout;
mod needs;
mod open;
mod options;
mod packages;
mod parquet;
mod parts;
mod relay;
mod row;
mod text;
mod workbook;

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

pub use allowance::{Allowance, OutputMemory};
pub use archive::is_document;
pub use batch::{Batch, NestedKeys, NumberTraits, Skipped};
pub use input::{InputFile, is_side_file};
pub use lake::{refuse_lake_path, refuse_uncommitted};
pub use needs::{Need, Needs};
use open::Origin;
pub use options::ReadOptions;
pub use parquet::guard as parquet_guard;

use super::{BLOCK_ROWS, DateForm, Label};
use crate::base::{Code, Error, Result, fail, limits, listed, lock, quoted};
use crate::cell::{MissingTokens, fold, trim};

/// A stretch of the file, cut off quickly by one thread for another to turn into cells.
pub type Piece = Box<dyn FnOnce() -> Result<Batch> + Send>;

pub type Pieces<'a> = dyn FnMut() -> Result<Option<Piece>> + Send + 'a;

/// What a reader calls, once, with the header and a function that gives each piece in turn.
type Pass<'a> = &'a mut dyn FnMut(Header, &mut Pieces) -> Result<()>;

/// A piece stops growing at this many bytes, however few its rows.
const PIECE_BYTES: usize = 8 << 20;

/// What is known of a file before its rows.
#[derive(Debug, Default)]
pub struct Header {
    /// Trimmed. A column without a name has an empty one.
    pub names: Vec<String>,
    notes: Vec<String>,
    /// The names of the parts, which are added as each is read. Empty for one file.
    parts: Arc<Mutex<Vec<String>>>,
    pub delimiter: Option<u8>,
    /// Each row names its own columns, and may lack some.
    pub is_sparse: bool,
    /// The header is one name short, and the first column is taken for R's row names.
    pub has_row_names: bool,
    /// By column.
    pub declared: foldhash::HashMap<usize, Declared>,
    /// By column, where all of its values have a label: those that occur.
    pub labels: foldhash::HashMap<usize, Vec<Label>>,
}

/// What a file or its sender says of a column, which its values cannot show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Declared {
    /// It labels the rows, as the index of a pandas table does.
    Index,
    /// Its numbers stand for dates.
    Date(DateForm),
    /// Its numbers are amounts, whatever they look like.
    Number,
    /// Its cells are the labels of codes, and so are levels whatever they look like.
    Labels,
}

impl Header {
    /// What the sender should know of how the file was read. Ask after its last row.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = self.notes.clone();
        let parts = lock(&self.parts);
        if !parts.is_empty() {
            notes.push(format!("joined the parts {}", listed(&*parts)));
        }
        notes
    }

    /// Finds a column's position by name, whatever the letter case.
    pub fn finder(&self) -> impl Fn(&str) -> Option<usize> + use<> {
        let positions: foldhash::HashMap<_, _> = (0..self.names.len()).map(|at| (fold(&self.name(at)), at)).collect();
        move |name| positions.get(&fold(name)).copied()
    }

    /// A column's name, or one that is made up for it and that no other has.
    pub fn name(&self, at: usize) -> String {
        if !self.names[at].is_empty() {
            return self.names[at].clone();
        }
        let mut name = format!("column_{}", at + 1);
        while self.names.iter().any(|other| !other.is_empty() && fold(other) == name) {
            name.push('_');
        }
        name
    }
}

/// One upload, which can be read more than once.
pub struct Source<'a> {
    input: &'a InputFile,
    pub(super) options: &'a ReadOptions,
    allowance: &'a Allowance,
    /// Keys of JSON records that an earlier pass met after the first batch.
    pub late_keys: Vec<String>,
    pub needs: Needs,
    /// A code among these is missing, whatever its label.
    pub(super) tokens: MissingTokens,
}

/// What every reader is given.
#[derive(Clone, Copy)]
struct Context<'a> {
    options: &'a ReadOptions,
    allowance: &'a Allowance,
    scratch_dir: &'a Path,
    late_keys: &'a [String],
    needs: &'a Needs,
    tokens: &'a MissingTokens,
    /// What all parts and decompressors have given so far.
    expanded_bytes: &'a AtomicU64,
    /// How many archives and compressions the file lies in.
    wrappings: usize,
    /// It is one of several parts, so it may have no rows.
    is_part: bool,
    /// The keys of JSON records, where an earlier part has settled them.
    json_keys: Option<&'a [String]>,
}

impl Context<'_> {
    fn count_expanded(&self, bytes: u64) -> Result<()> {
        self.allowance.check(self.expanded_bytes.fetch_add(bytes, Relaxed).saturating_add(bytes))
    }
}

impl<'a> Source<'a> {
    pub fn new(input: &'a InputFile, options: &'a ReadOptions, allowance: &'a Allowance) -> Self {
        let tokens = MissingTokens::new(&options.missing);
        Self { input, options, allowance, late_keys: Vec::new(), needs: Needs::default(), tokens }
    }

    /// Reads from the start. `pass` gets the header and a function that gives each piece in turn.
    pub fn read<T>(&self, mut pass: impl FnMut(Header, &mut Pieces) -> Result<T>) -> Result<T> {
        let mut output = None;
        self.read_upload(&mut |header, pieces| {
            check_names(&header.names)?;
            output = Some(pass(header, &mut || {
                self.allowance.control.check()?;
                pieces()
            })?);
            Ok(())
        })?;
        output.ok_or_else(Error::bug)
    }

    fn read_upload(&self, pass: Pass) -> Result<()> {
        let context = Context {
            options: self.options,
            allowance: self.allowance,
            scratch_dir: self.input.scratch_dir(),
            late_keys: &self.late_keys,
            needs: &self.needs,
            tokens: &self.tokens,
            expanded_bytes: &AtomicU64::new(0),
            wrappings: 0,
            is_part: false,
            json_keys: None,
        };
        if !self.input.begins_as_parts()? {
            return open::read(Origin::Upload(self.input), context, pass);
        }
        let mut read_part = |bytes, context: Context, pass: Pass| open::read(Origin::Stored(bytes), context, pass);
        parts::read(self.input.parts(), &mut read_part, context, pass)
    }
}

/// Rows in a block: few enough that a block of a wide table is still small.
pub fn block_rows(columns: usize) -> usize {
    ((1 << 20) / columns.max(1).next_power_of_two()).clamp(256, BLOCK_ROWS)
}

fn check_width(columns: usize) -> Result<()> {
    if columns > limits::COLUMNS {
        fail!(TooLarge, "the file has more than {} columns, which is the limit", limits::COLUMNS);
    }
    Ok(())
}

fn long_row(line: u64) -> Error {
    Error::new(Code::TooLarge, format!("row {line} is longer than the limit of {} MiB", limits::ROW_BYTES >> 20))
}

pub(super) fn long_cell(line: u64) -> Error {
    let detail = format!("line {line} has a cell longer than the limit of {} MiB", limits::CELL_BYTES >> 20);
    Error::new(Code::TooLarge, detail)
}

fn check_names(names: &[String]) -> Result<()> {
    check_width(names.len())?;
    let mut seen = foldhash::HashMap::default();
    for (at, name) in names.iter().enumerate().filter(|(_, name)| !trim(name).is_empty()) {
        if name.len() > limits::NAME_BYTES {
            fail!(TooLarge, "the name of column {} is longer than the limit of {} bytes", at + 1, limits::NAME_BYTES);
        }
        if let Some(first) = seen.insert(fold(name), at) {
            fail!(
                InvalidFile,
                "columns {} and {} are both named {}; rename one, or give header_line if the names are on another line",
                first + 1,
                at + 1,
                quoted(name)
            );
        }
    }
    Ok(())
}
