//! A zip file: a workbook, one table, or the parts of one.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use zip::{CompressionMethod, ZipArchive};

use super::damage::corrupt;
use super::extent::Extent;
use super::input::is_side_file;
use super::lake::{refuse_lake_path, refuse_uncommitted};
use super::open::read_expanded;
use super::{Context, Header, Pass, Pieces, parts, workbook};
use crate::base::{Result, fail, limits, listed, quoted};

/// The most that is read to find the list of members, which is held in memory.
const DIRECTORY_BYTES: u64 = 8 << 20;

pub type Archive = ZipArchive<BufReader<Metered>>;

pub fn read(file: Extent, context: Context, pass: Pass) -> Result<()> {
    let mut archive = open(&file)?;
    if archive.len() > limits::PARTS {
        fail!(TooLarge, "the zip file has more than {} members, which is the limit", limits::PARTS);
    }
    let _directory = context.allowance.hold(1024 * archive.len() as u64)?;
    let mut names = Vec::new();
    for at in 0..archive.len() {
        let member = archive.by_index_raw(at).map_err(|error| corrupt("zip", error))?;
        let name = String::from_utf8_lossy(member.name_raw()).into_owned();
        if member.encrypted() {
            fail!(InvalidFile, "the zip file is encrypted; unpack it, and send the table without a password");
        }
        if ![CompressionMethod::STORE, CompressionMethod::DEFLATE, CompressionMethod::DEFLATE64]
            .contains(&member.compression())
        {
            fail!(
                InvalidFile,
                "{} is packed with {}, which logitd does not read; unpack it, or zip it again with Deflate",
                quoted(&name),
                member.compression()
            );
        }
        names.push(name);
    }
    let has = |wanted: &str| names.iter().any(|name| name.replace('\\', "/").eq_ignore_ascii_case(wanted));
    if has("xl/workbook.bin") {
        workbook::read_xlsb(file, archive, context, pass)
    } else if has("content.xml") && (has("mimetype") || has("META-INF/manifest.xml") || has("styles.xml")) {
        workbook::read_ods(archive, context, pass)
    } else if has("word/document.xml") || has("ppt/presentation.xml") {
        fail!(InvalidFile, "the file is a Word or PowerPoint document; save its table as .xlsx or CSV")
    } else if has("Index/Document.iwa") {
        fail!(InvalidFile, "the file is an Apple Numbers or Pages document; export it as .xlsx or CSV")
    } else if has("[Content_Types].xml") || has("xl/workbook.xml") {
        workbook::read_xlsx(file, archive, context, pass)
    } else {
        read_tables(archive, &names, context, pass)
    }
}

fn open(file: &Extent) -> Result<Archive> {
    let bytes_left = Arc::new(AtomicU64::new(DIRECTORY_BYTES));
    let opened = ZipArchive::new(BufReader::new(Metered { file: file.clone(), bytes_left: bytes_left.clone() }));
    bytes_left.store(u64::MAX, Relaxed);
    opened.map_err(|error| corrupt("zip or workbook", error))
}

fn read_tables(mut archive: Archive, names: &[String], context: Context, pass: Pass) -> Result<()> {
    let mut tables = Vec::new();
    let mut documents = Vec::new();
    refuse_uncommitted(names.iter().map(String::as_str))?;
    for (index, name) in names.iter().enumerate() {
        refuse_lake_path(name)?;
        if name.ends_with(['/', '\\']) || is_side_file(name) {
            continue;
        }
        if is_document(name) {
            documents.push(name);
        } else {
            tables.push(parts::Listed { name: name.clone(), content: index });
        }
    }
    if tables.is_empty() {
        fail!(InvalidFile, "the zip file holds no table; it has {}", listed(names));
    }
    let mut read_member = |index: usize, context: Context, pass: Pass| {
        let member = archive.by_index(index).map_err(|error| corrupt("zip", error))?;
        context.allowance.check(member.size())?;
        read_expanded(member, "zip", context, pass)
    };
    tables.sort_by(|a, b| a.name.cmp(&b.name));
    parts::read(
        tables.into_iter().map(Ok),
        &mut read_member,
        context,
        &mut |mut header: Header, pieces: &mut Pieces| {
            if !documents.is_empty() {
                header.notes.push(format!("skipped {} in the zip file", listed(&documents)));
            }
            pass(header, pieces)
        },
    )
}

/// Whether a member's name says that it describes the data, and holds none.
pub fn is_document(path: &str) -> bool {
    const EXTENSIONS: &str = "md pdf doc docx rtf htm html names png jpg jpeg sas sps do py r ipynb sas7bcat ini";
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path).to_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    matches!(stem, "readme" | "license" | "licence") || EXTENSIONS.split(' ').any(|listed| listed == extension)
}

/// Fails once it has given a number of bytes.
pub struct Metered {
    file: Extent,
    bytes_left: Arc<AtomicU64>,
}

impl Read for Metered {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(out)?;
        match self.bytes_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(count as u64)) {
            Ok(_) => Ok(count),
            Err(_) => Err(io::Error::other("its list of members is missing or too long")),
        }
    }
}

impl Seek for Metered {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}
