//! Reads an OpenDocument file's `content.xml` as sheets and rows.

use std::io::Read;

use calamine::{CellErrorType, DataRef};
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};

use crate::base::{Result, limits};
use crate::cell::{spells_missing, trim};
use crate::table::source::damage::corrupt;
use crate::table::source::workbook::rows::is_blank;
use crate::table::source::workbook::xml::{Xml, attribute};
use crate::table::source::workbook::{FORMAT, Sheet, check_sheet_count};
use crate::table::source::{check_width, long_cell, long_row};

pub enum Item {
    Sheet(Sheet),
    /// It has at least one cell.
    Row(OdsRow),
}

#[derive(Default)]
pub struct OdsRow {
    /// Its position, from 0.
    pub first: u32,
    pub repeats: u32,
    pub is_hidden: bool,
    /// Those that are not blank.
    pub cells: Vec<OdsCell>,
    /// About what its cells take in memory.
    pub bytes: u64,
}

#[derive(Clone)]
pub struct OdsCell {
    pub column: u32,
    pub data: DataRef<'static>,
    pub is_percent: bool,
    pub is_uncalculated: bool,
    pub rows_spanned: u32,
    pub columns_spanned: u32,
}

pub struct Content<R> {
    xml: Xml<R>,
    /// The name of the latest style.
    style: String,
    /// The styles that hide a sheet.
    hiding_styles: Vec<String>,
    next_row: u32,
}

impl<R: Read> Content<R> {
    pub fn new(bytes: R) -> Self {
        Self { xml: Xml::new(bytes), style: String::new(), hiding_styles: Vec::new(), next_row: 0 }
    }

    pub fn next(&mut self) -> Result<Option<Item>> {
        while let Some(element) = self.xml.next_element()? {
            match element.local_name().as_ref() {
                "style" => self.style = name(&element, "name"),
                "table-properties" if attribute(&element, "display").as_deref() == Some("false") => {
                    self.hiding_styles.push(self.style.clone());
                    check_sheet_count(self.hiding_styles.len())?;
                }
                // A link's table is a copy of another file's cells.
                "dde-link" => _ = self.read_text()?,
                "table" => {
                    self.next_row = 0;
                    let is_visible = !self.hiding_styles.contains(&name(&element, "style-name"));
                    return Ok(Some(Item::Sheet(Sheet { name: name(&element, "name"), is_visible })));
                }
                "table-row" => {
                    let row = self.read_row(&element)?;
                    if !row.cells.is_empty() {
                        return Ok(Some(Item::Row(row)));
                    }
                }
                _ => {}
            }
        }
        Ok(None)
    }

    fn read_row(&mut self, element: &BytesStart) -> Result<OdsRow> {
        let mut row = OdsRow {
            first: self.next_row,
            repeats: count(element, "number-rows-repeated"),
            is_hidden: matches!(attribute(element, "visibility").as_deref(), Some("collapse" | "filter")),
            ..OdsRow::default()
        };
        self.next_row = row.first.checked_add(row.repeats).ok_or_else(|| corrupt(FORMAT, "it has too many rows"))?;
        let mut column = 0u32;
        while let Some(element) = self.next_child()? {
            let repeats = count(&element, "number-columns-repeated");
            let text = self.read_text()?;
            let cell_bytes = size_of::<OdsCell>() + text.as_ref().map_or(0, String::len);
            let cell = read_cell(&element, text);
            let end = column.saturating_add(repeats);
            // What lies under a merge is a `covered-table-cell`.
            if element.local_name().as_ref() == "table-cell" && (cell.is_uncalculated || !is_blank(&cell.data)) {
                check_width(end as usize)?;
                row.bytes += u64::from(repeats) * cell_bytes as u64;
                if row.bytes > limits::ROW_BYTES as u64 {
                    return Err(long_row(u64::from(row.first) + 1));
                }
                row.cells.extend((column..end).map(|column| OdsCell { column, ..cell.clone() }));
            }
            column = end;
        }
        Ok(row)
    }

    /// `None` at the end of the open element.
    fn next_child(&mut self) -> Result<Option<BytesStart<'static>>> {
        loop {
            match self.xml.next()? {
                Some(Event::Start(element)) => return Ok(Some(element.into_owned())),
                Some(Event::End(_)) | None => return Ok(None),
                Some(_) => {}
            }
        }
    }

    /// Reads to the end of the open element, and gives the text of its own paragraphs, if it has any.
    /// Those of a comment or a drawing lie deeper.
    fn read_text(&mut self) -> Result<Option<String>> {
        let mut text = String::new();
        let mut paragraphs = 0;
        let mut in_paragraph = false;
        let mut depth = 0;
        while let Some(event) = self.xml.next()? {
            match event {
                Event::Start(element) => {
                    depth += 1;
                    match element.local_name().as_ref() {
                        "p" if depth == 1 => {
                            text.push_str(if paragraphs > 0 { "\n" } else { "" });
                            paragraphs += 1;
                            in_paragraph = true;
                        }
                        "s" if in_paragraph => {
                            text += &" ".repeat(limits::CELL_BYTES.min(count(&element, "c") as usize))
                        }
                        "tab" if in_paragraph => text.push('\t'),
                        "line-break" if in_paragraph => text.push('\n'),
                        _ => {}
                    }
                }
                Event::End(_) if depth == 0 => break,
                Event::End(_) => {
                    depth -= 1;
                    in_paragraph &= depth > 0;
                }
                Event::Text(part) if in_paragraph => text.push_str(&part),
                Event::CData(part) if in_paragraph => text.push_str(&part),
                Event::GeneralRef(entity) if in_paragraph => match entity.resolve_char_ref() {
                    Ok(Some(character)) => text.push(character),
                    _ => text.push_str(resolve_predefined_entity(&entity).unwrap_or_default()),
                },
                _ => {}
            }
            if text.len() > limits::CELL_BYTES {
                return Err(long_cell(self.next_row.into()));
            }
        }
        Ok((paragraphs > 0).then_some(text))
    }
}

/// `shown` is the text that the cell displays. A number's exact value is in an attribute.
fn read_cell(element: &BytesStart, shown: Option<String>) -> OdsCell {
    let kind = attribute(element, "value-type");
    let is_uncalculated = kind.is_none() && shown.is_none() && attribute(element, "formula").is_some();
    let is_error = is_error(element, shown.as_deref().unwrap_or_default());
    let exact = match kind.as_deref() {
        _ if is_error => Some(DataRef::Error(CellErrorType::NA)),
        Some("float" | "percentage" | "currency") => {
            attribute(element, "value").and_then(|value| value.parse().ok()).map(DataRef::Float)
        }
        Some("boolean") => attribute(element, "boolean-value").map(|value| DataRef::Bool(value == "true")),
        Some("date") => attribute(element, "date-value").map(|value| DataRef::String(value.chars().take(10).collect())),
        _ => None,
    };
    OdsCell {
        column: 0,
        data: exact.unwrap_or_else(|| DataRef::String(shown.unwrap_or_else(|| name(element, "string-value")))),
        is_percent: kind.as_deref() == Some("percentage"),
        is_uncalculated,
        rows_spanned: count(element, "number-rows-spanned"),
        columns_spanned: count(element, "number-columns-spanned"),
    }
}

/// Excel saves an error as the number 0, and only shows what it is. LibreOffice gives it a second type, and shows it in
/// the user's language, as `#WERT!` or `Err:502`.
fn is_error(element: &BytesStart, shown: &str) -> bool {
    let mut attributes = element.attributes();
    let mut attributes = attributes.with_checks(false).map_while(Result::ok);
    let has_error_type =
        attributes.any(|each| each.key.local_name().as_ref() == "value-type" && &*each.value == "error");
    let shown = trim(shown);
    // A number that is too wide for its column is shown as ###.
    let is_error_name = shown.strip_prefix('#').is_some_and(|name| name.contains(char::is_alphabetic));
    if has_error_type || shown.starts_with("Err:") {
        return has_error_type || attribute(element, "formula").is_some();
    }
    is_error_name && (attribute(element, "value").is_some() || spells_missing(shown))
}

/// An attribute's text, cut to the length of a name.
fn name(element: &BytesStart, key: &str) -> String {
    attribute(element, key).unwrap_or_default().chars().take(limits::NAME_BYTES).collect()
}

/// It is 1 unless the element says more.
fn count(element: &BytesStart, key: &str) -> u32 {
    attribute(element, key).and_then(|count| count.parse().ok()).unwrap_or(1).max(1)
}
