//! The zip file around a workbook.

use std::io::{self, Read, Write};

use memchr::memmem;

use super::FORMAT;
use super::xml::{Xml, attribute};
use crate::base::{Result, fail, limits};
use crate::table::Allowance;
use crate::table::source::allowance::Held;
use crate::table::source::archive::Archive;
use crate::table::source::damage::{corrupt, damaged};

pub struct Package {
    archive: Archive,
    /// By the part's name in lower case.
    parts: foldhash::HashMap<String, PackagePart>,
    _memory: Held,
}

struct PackagePart {
    index: usize,
    may_have_marks: bool,
}

impl Package {
    /// Expands every part once before it is parsed, since the sizes that an archive declares may be false.
    pub fn open(mut archive: Archive, allowance: &Allowance) -> Result<Self> {
        let mut parts = foldhash::HashMap::default();
        let mut all_bytes = 0u64;
        let mut held_bytes = 0u64;
        for index in 0..archive.len() {
            let part = archive.by_index(index).map_err(|error| corrupt(FORMAT, error))?;
            let name = String::from_utf8_lossy(part.name_raw()).to_lowercase().replace('\\', "/");
            let size = part.size();
            all_bytes = all_bytes.saturating_add(size);
            if is_held(&name) {
                held_bytes = held_bytes.saturating_add(size);
            }
            allowance.check(all_bytes)?;
            check_size(all_bytes, held_bytes)?;
            let mut markup = Markup::default();
            let expanded = io::copy(&mut part.take(size + 1), &mut markup).map_err(|error| damaged(FORMAT, error))?;
            if markup.longest_run > limits::ROW_BYTES && name.ends_with(".xml") {
                fail!(TooLarge, "the workbook has a cell longer than the limit of {} MiB", limits::CELL_BYTES >> 20);
            }
            if expanded != size {
                return Err(corrupt(FORMAT, "a part is not the size that it declares"));
            }
            parts.insert(name, PackagePart { index, may_have_marks: markup.may_have_marks });
        }
        Ok(Self { archive, parts, _memory: allowance.hold(3 * held_bytes)? })
    }

    pub fn has(&self, name: &str) -> bool {
        self.parts.contains_key(name)
    }

    pub fn part(&mut self, name: &str) -> Result<impl Read + Send + use<'_>> {
        let part = self.parts.get(name).ok_or_else(|| corrupt(FORMAT, "a part is not there"))?;
        self.archive.by_index(part.index).map_err(|error| corrupt(FORMAT, error))
    }

    /// False if an `.xlsx` sheet certainly has no formula, merge or hidden row.
    pub fn may_have_marks(&self, name: &str) -> bool {
        self.parts.get(name).is_some_and(|part| part.may_have_marks)
    }

    /// The part that lists the sheets. It is nearly always `xl/workbook.xml`.
    pub fn main_part(&mut self) -> Result<String> {
        let relationships = self.relationships("")?;
        let main = relationships.into_iter().rfind(|each| each.kind.ends_with("/officeDocument"));
        // It is held in memory, so it must be one of the parts that were counted.
        let path = main.map(|main| main.path).filter(|path| is_held(path));
        path.ok_or_else(|| corrupt(FORMAT, "it has no list of sheets"))
    }

    /// The paths of the parts that a part refers to, by their ids.
    pub fn related_paths(&mut self, part: &str) -> Result<foldhash::HashMap<String, String>> {
        Ok(self.relationships(part)?.into_iter().map(|each| (each.id, each.path)).collect())
    }

    fn relationships(&mut self, part: &str) -> Result<Vec<Relationship>> {
        let (folder, name) = part.split_at(part.rfind('/').map_or(0, |slash| slash + 1));
        let mut relationships = Vec::new();
        let mut xml = Xml::new(self.part(&format!("{folder}_rels/{name}.rels"))?);
        while let Some(element) = xml.next_element()? {
            let text = |name: &str| attribute(&element, name).unwrap_or_default().into_owned();
            // Writers give the path from the archive's root, or from the part's folder.
            let target = text("Target").to_lowercase().replace('\\', "/");
            let is_from_root = target.starts_with('/') || target.starts_with(folder);
            let path = if is_from_root { target.trim_start_matches('/').into() } else { format!("{folder}{target}") };
            if !target.is_empty() {
                relationships.push(Relationship { id: text("Id"), kind: text("Type"), path });
            }
        }
        Ok(relationships)
    }
}

struct Relationship {
    id: String,
    kind: String,
    path: String,
}

/// Whether a reader may hold the part in memory. Sheets are streamed, and pictures and the like are never read.
fn is_held(path: &str) -> bool {
    let (stem, extension) = path.rsplit_once('.').unwrap_or_default();
    let is_table = ["workbook", "styles", "sharedstrings"].iter().any(|name| stem.ends_with(name));
    let is_sheet = path.contains("worksheets/") || path == super::ods::CONTENT;
    let is_other_xml = extension == "xml" && !is_sheet && !path.contains("pivotcache");
    is_table || extension == "rels" || is_other_xml
}

pub fn check_size(all_bytes: u64, held_bytes: u64) -> Result<()> {
    if all_bytes > limits::WORKBOOK_BYTES || held_bytes > limits::WORKBOOK_TABLE_BYTES {
        fail!(
            TooLarge,
            "the workbook expands past the limit of {} GiB, or of {} MiB for its text and styles; save it as CSV",
            limits::WORKBOOK_BYTES >> 30,
            limits::WORKBOOK_TABLE_BYTES >> 20
        );
    }
    Ok(())
}

/// What can be told of XML without parsing it.
#[derive(Default)]
struct Markup {
    /// Bytes since a tag last opened.
    run: usize,
    longest_run: usize,
    may_have_marks: bool,
    /// The latest bytes, kept because a word may lie across two writes.
    window: Vec<u8>,
}

impl Write for Markup {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const SIGNS: [&[u8]; 4] = [b"f>", b"mergeCell", b"hidden=\"1", b"hidden=\"t"];
        self.run = memchr::memrchr(b'<', bytes).map_or(self.run + bytes.len(), |at| bytes.len() - at);
        self.longest_run = self.longest_run.max(self.run);
        if !self.may_have_marks {
            self.window.drain(..self.window.len().saturating_sub(16));
            self.window.extend(bytes);
            self.may_have_marks = SIGNS.iter().any(|sign| memmem::find(&self.window, sign).is_some());
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
