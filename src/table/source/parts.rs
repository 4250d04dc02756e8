//! Several files with one header, such as Spark writes, as one table.

use std::sync::{Arc, Mutex};

use percent_encoding::percent_decode_str;

use super::batch::{Cells, Strip, Value};
use super::relay::{Outbox, relay};
use super::{Batch, Context, Declared, Header, Pass, Pieces, check_names};
use crate::base::{Code, Error, Result, fail, lock, quoted};
use crate::cell::fold;

pub struct Listed<T> {
    /// Its path, which may name partitions: `year=2024/part-0.parquet`.
    pub name: String,
    /// What [`ReadPart`] knows it by.
    pub content: T,
}

pub type ReadPart<'a, T> = &'a mut (dyn FnMut(T, Context, Pass) -> Result<()> + Send);

/// `parts` come in the order of their names, and may still be arriving.
pub fn read<T: Send>(
    parts: impl Iterator<Item = Result<Listed<T>>> + Send,
    read_part: ReadPart<T>,
    context: Context,
    pass: Pass,
) -> Result<()> {
    let mut parts = parts.peekable();
    let Some(first) = parts.next().transpose()? else { fail!(InvalidFile, "the file has no data rows") };
    if partitions(&first.name).is_empty() && parts.peek().is_none() {
        return read_part(first.content, context, pass);
    }
    relay(|outbox| read_in_turn([Ok(first)].into_iter().chain(parts), read_part, context, outbox), pass)
}

/// The first part that has a header, which all the others must match.
struct First {
    name: String,
    /// Its own columns, and then its partitions.
    columns: Vec<String>,
    /// The keys of JSON records. A later part is read under these, since its own first records may lack some.
    json_keys: Option<Vec<String>>,
    /// The positions of the columns that are read as labels.
    labelled: Vec<usize>,
}

fn read_in_turn<T>(
    parts: impl Iterator<Item = Result<Listed<T>>>,
    read_part: ReadPart<T>,
    context: Context,
    outbox: &Outbox,
) -> Result<()> {
    let mut first = None::<First>;
    let names = Arc::new(Mutex::new(Vec::new()));
    for part in parts {
        let Listed { name, content } = part?;
        lock(&names).push(name.clone());
        let json_keys = first.as_ref().and_then(|first| first.json_keys.clone());
        let context = Context { is_part: true, json_keys: json_keys.as_deref(), ..context };
        let mut pass = |mut header: Header, pieces: &mut Pieces| {
            check_names(&header.names)?;
            let json_keys = header.is_sparse.then(|| header.names.clone());
            let own_columns = header.names.len();
            let constants = add_partitions(&mut header, &name);
            let order = match &first {
                Some(first) => {
                    let order = column_order(first, &header)?;
                    check_labels(first, &header, &order)?;
                    order
                }
                None => {
                    let labelled = (0..header.names.len()).filter(|at| has_labels(&header, *at)).collect();
                    first = Some(First { name: name.clone(), columns: header.names.clone(), json_keys, labelled });
                    header.parts = names.clone();
                    let order = (0..header.names.len()).collect();
                    outbox.header(header)?;
                    order
                }
            };
            let shape = Arc::new(Shape { part: name.clone(), own_columns, constants, order });
            let mut memory = context.allowance.piece_memory()?;
            if !shape.is_unchanged() {
                let columns = shape.order.len();
                memory.cover(columns * super::block_rows(own_columns) * size_of::<Value>())?;
            }
            while let Some(piece) = pieces()? {
                let shape = shape.clone();
                outbox.piece(Box::new(move || shape.apply(piece())))?;
            }
            Ok(())
        };
        read_part(content, context, &mut pass).map_err(|error| in_part(&name, error))?;
    }
    Ok(())
}

fn in_part(name: &str, error: Error) -> Error {
    match error.code {
        Code::InvalidFile | Code::TooLarge => Error::new(error.code, format!("in {}: {error}", quoted(name))),
        _ => error,
    }
}

struct Partition {
    column: String,
    value: String,
}

/// The folders of a path that are named `column=value`.
fn partitions(path: &str) -> Vec<Partition> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let mut partitions = Vec::new();
    for folder in path.rsplit(['/', '\\']).skip(1) {
        if let Some((column, value)) = folder.split_once('=').filter(|(column, _)| !column.is_empty()) {
            let value = if value == "__HIVE_DEFAULT_PARTITION__" { String::new() } else { decoded(value) };
            partitions.push(Partition { column: decoded(column), value });
        }
    }
    partitions.reverse();
    partitions
}

/// Spark leaves a partition's column out of its files. This names those columns in the header, and returns their values.
fn add_partitions(header: &mut Header, path: &str) -> Vec<String> {
    let mut values = Vec::new();
    for Partition { column, value } in partitions(path) {
        if !header.names.iter().any(|name| fold(name) == fold(&column)) {
            header.names.push(column);
            values.push(value);
        }
    }
    values
}

/// For each column of the first part, its position in this one.
fn column_order(first: &First, header: &Header) -> Result<Vec<usize>> {
    if header.names == first.columns {
        return Ok((0..header.names.len()).collect());
    }
    let expected = Header { names: first.columns.clone(), ..Header::default() };
    let remedy = "all parts must have the same columns, so send different tables one at a time";
    let find = header.finder();
    let mut order = Vec::new();
    for name in (0..expected.names.len()).map(|at| expected.name(at)) {
        match find(&name) {
            Some(position) => order.push(position),
            None => {
                fail!(InvalidFile, "there is no column {}, which {} has; {remedy}", quoted(&name), quoted(&first.name))
            }
        }
    }
    if let Some(extra) = (0..header.names.len()).find(|at| !order.contains(at)) {
        fail!(
            InvalidFile,
            "there is a column {}, which {} lacks; {remedy}",
            quoted(&header.name(extra)),
            quoted(&first.name)
        );
    }
    Ok(order)
}

fn has_labels(header: &Header, column: usize) -> bool {
    header.declared.get(&column) == Some(&Declared::Labels)
}

/// One value must not be a label in some rows and a code in others.
fn check_labels(first: &First, header: &Header, order: &[usize]) -> Result<()> {
    for (column, own) in order.iter().enumerate() {
        if first.labelled.binary_search(&column).is_ok() != has_labels(header, *own) {
            let name = header.name(*own);
            fail!(
                InvalidFile,
                "the values of {} all have labels in only one of this part and {}; label them, or give number={name}",
                quoted(&name),
                quoted(&first.name)
            );
        }
    }
    Ok(())
}

/// How one part's batches become the table's.
struct Shape {
    part: String,
    own_columns: usize,
    /// The values of the partitions, which count as columns after the part's own.
    constants: Vec<String>,
    order: Vec<usize>,
}

impl Shape {
    fn is_unchanged(&self) -> bool {
        self.constants.is_empty() && self.order.is_sorted()
    }

    fn apply(&self, batch: Result<Batch>) -> Result<Batch> {
        let mut batch = batch.map_err(|error| in_part(&self.part, error))?;
        for (_, fault) in &mut batch.faults {
            *fault = format!("of {} {fault}", quoted(&self.part));
        }
        if self.is_unchanged() {
            return Ok(batch);
        }
        let mut strips: Vec<_> = batch.take_strips().into_iter().map(Some).collect();
        strips.resize_with(self.own_columns, || None);
        for constant in &self.constants {
            let value = Value::text(&mut batch.text, constant);
            strips.push(Some(Strip::Values(vec![value; batch.rows()])));
        }
        let ordered: Option<_> = self.order.iter().map(|position| strips[*position].take()).collect();
        batch.cells = Cells::Strips(ordered.ok_or_else(Error::bug)?);
        Ok(batch)
    }
}
