//! Tells a file's format from its first bytes.

use crate::base::{Result, fail};

/// Enough to see past the comments at the top of an ARFF file.
pub const HEAD_BYTES: u64 = 32 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Delimited text, or JSON.
    Text,
    Gzip,
    Zstd,
    /// A workbook, or an archive of tables.
    Zip,
    /// The container of Microsoft Office before 2007, and of its encrypted files since.
    CompoundFile,
    Parquet,
    /// Arrow IPC, as a file or a stream. The file is also called Feather.
    Arrow,
    Sas,
    Spss,
    Stata,
}

/// A format that is not read, and what to do instead.
struct Unread {
    at: usize,
    magic: &'static [u8],
    what: &'static str,
    remedy: &'static str,
}

const fn unread(at: usize, magic: &'static [u8], what: &'static str, remedy: &'static str) -> Unread {
    Unread { at, magic, what, remedy }
}

const EXPORT: &str = "save its table as CSV or Parquet";
const UNPACK: &str = "unpack it, and send the table as it is or in a zip, gzip or zstd file";
const ORIGINAL: &str = "export the table as CSV from the program that made it";
const RESAVE: &str = "open it in a spreadsheet program, and save it as .xlsx or CSV";
const DECRYPT: &str = "decrypt it first";

const UNREAD: &[Unread] = &[
    unread(0, b"%PDF-", "a PDF document", ORIGINAL),
    unread(0, b"{\\rtf", "an RTF document", ORIGINAL),
    unread(0, b"\x89PNG", "a PNG image", ORIGINAL),
    unread(0, b"\xff\xd8\xff", "a JPEG image", ORIGINAL),
    unread(0, b"7z\xbc\xaf\x27\x1c", "a 7z archive", UNPACK),
    unread(0, b"Rar!\x1a\x07", "a RAR archive", UNPACK),
    unread(257, b"ustar\0", "a tar archive", UNPACK),
    unread(257, b"ustar  \0", "a tar archive", UNPACK),
    unread(4, b"1AY&SY", "compressed with bzip2", UNPACK),
    unread(0, b"\xfd7zXZ\0", "compressed with xz", UNPACK),
    unread(0, b"\x04\x22\x4d\x18", "compressed with LZ4", UNPACK),
    unread(0, b"\xff\x06\0\0sNaPpY", "compressed with Snappy", UNPACK),
    unread(0, b"FEA1\0", "Feather of version 1", EXPORT),
    unread(0, b"Obj\x01", "an Avro file", EXPORT),
    unread(0, b"\x89HDF", "an HDF5 file", EXPORT),
    unread(0, b"\x93NUMPY", "a NumPy array", EXPORT),
    unread(0, b"MATLAB 5.0 MAT", "a MATLAB file", EXPORT),
    unread(0, b"MATLAB 7.3 MAT", "a MATLAB file", EXPORT),
    unread(0, b"RDX2\n", "an R data file", EXPORT),
    unread(0, b"RDX3\n", "an R data file", EXPORT),
    unread(0, b"X\n\0\0\0", "an R data file", EXPORT),
    unread(0, b"SQLite format 3\0", "a SQLite database", EXPORT),
    unread(8, b"DUCK", "a DuckDB database", EXPORT),
    unread(0, b"PGDMP\x01", "a PostgreSQL dump", EXPORT),
    unread(0, b"\0\x01\0\0Standard ", "an Access database", EXPORT),
    unread(0, b"HEADER RECORD*******LIB", "a SAS transport file", "save it as .sas7bdat or CSV"),
    unread(0, b"**COMPRESSED**", "a SAS CPORT file", "save it as .sas7bdat or CSV"),
    unread(12, b"\xc2\xea\x81\x63", "a SAS catalog of formats", "send the .sas7bdat file"),
    unread(40, b"ASCII SPSS PORT FILE", "an SPSS portable file", "save it as .sav or CSV"),
    unread(8, b"ENCRYPTEDSAV", "an encrypted SPSS file", "save it without a password"),
    unread(0, b"PARE\0", "an encrypted Parquet file", DECRYPT),
    unread(0, b"-----BEGIN PGP", "encrypted with PGP", DECRYPT),
    unread(0, b"version https://git-lfs", "a Git LFS pointer", "fetch the file itself with git lfs pull"),
];

/// The error names a format that is recognised and not read.
pub fn detect(head: &[u8]) -> Result<Format> {
    let has = |at: usize, magic: &[u8]| head.get(at..).is_some_and(|rest| rest.starts_with(magic));
    let format = match head {
        [0x1f, 0x8b, ..] => Format::Gzip,
        // The second is a frame to be skipped, which parallel compressors write first.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Format::Zstd,
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Format::Zip,
        [0xd0, 0xcf, 0x11, 0xe0, ..] => Format::CompoundFile,
        [b'P', b'A', b'R', b'1', ..0x20, ..] => Format::Parquet,
        [b'$', b'F', b'L', b'2' | b'3', ..] if is_binary(head) => Format::Spss,
        // Before Stata 13: the version, the byte order, and the type of file.
        [102..=115, 0..=2, 1, ..] => Format::Stata,
        _ if has(0, b"ARROW1\0") || has(0, b"\xff\xff\xff\xff") => Format::Arrow,
        _ if has(0, b"<stata_dta>") => Format::Stata,
        _ if has(12, b"\xc2\xea\x81\x60") => Format::Sas,
        _ => {
            refuse_unread(head)?;
            Format::Text
        }
    };
    Ok(format)
}

fn refuse_unread(head: &[u8]) -> Result<()> {
    let refuse =
        |what: &str, remedy: &str| fail!(InvalidFile, "the file is {what}, which logitd does not read; {remedy}");
    for Unread { at, magic, what, remedy } in UNREAD {
        // Letters in the middle of a text file prove nothing.
        if head.get(*at..).is_some_and(|rest| rest.starts_with(magic))
            && (*at == 0 || magic.len() > 8 || is_binary(head))
        {
            return refuse(what, remedy);
        }
    }
    let text = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start();
    let begins =
        |text: &[u8], start: &str| text.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start.as_bytes()));
    let mut lines = text.split(|byte| matches!(byte, b'\n' | b'\r')).map(<[u8]>::trim_ascii);
    let first_statement = lines.find(|line| !line.is_empty() && !line.starts_with(b"%")).unwrap_or_default();
    match head {
        [0x09, 0 | 2 | 4, 4 | 6, 0, _, _, 0x10, 0, ..] | [0x09, 4, 6, 0, _, _, 0, 1, ..] => {
            refuse("a worksheet of Excel 2, 3 or 4", RESAVE)
        }
        [0x80, 2..=5, ..] => refuse("a Python pickle", EXPORT),
        [b'O', b'R', b'C', ..] if is_binary(head) => refuse("an ORC file", EXPORT),
        _ if begins(first_statement, "@relation") => refuse("Weka's ARFF", "save it as CSV"),
        _ if ["<!doctype html", "<html", "<table"].iter().any(|tag| begins(text, tag)) => {
            refuse("an HTML page", &format!("if it holds the table, {RESAVE}"))
        }
        _ if begins(text, "```") => refuse("Markdown", "remove the lines of ``` around the table"),
        _ if text.starts_with(b"//") && lines.any(|line| line.starts_with(b"[") || line.starts_with(b"{")) => {
            refuse("JSON with comments", "remove them")
        }
        _ if begins(text, "<?xml") => refuse("XML", &format!("if it is a workbook, {RESAVE}")),
        _ => Ok(()),
    }
}

/// Whether the bytes have control characters that text has in no encoding.
fn is_binary(head: &[u8]) -> bool {
    head.iter().any(|byte| matches!(byte, 0..=8 | 0x0e..=0x19))
}

/// Refuses a file that would otherwise be blamed on its encoding. In UTF-16 without a mark, zeros are all there is to see.
pub fn require_text(head: &[u8]) -> Result<()> {
    let has_byte_order_mark = encoding_rs::Encoding::for_bom(head).is_some();
    let controls = head.iter().filter(|byte| matches!(byte, 2..=8 | 0x0e..=0x19)).count();
    if !has_byte_order_mark && head.contains(&0) && 100 * controls > head.len() {
        fail!(InvalidFile, "the file is neither text nor in a format that logitd knows; {EXPORT}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_that_starts_like_a_signature_is_text() {
        for head in ["PAR1,PAR2\n1,2\n", "ORCID,y\n", "$FL2,y\n", "species,DUCK\n", "% late,y\n3,0\n", "<30,y\n"] {
            assert_eq!(detect(head.as_bytes()), Ok(Format::Text), "{head}");
        }
    }

    #[test]
    fn a_format_that_is_not_read_is_named() {
        let samples: [(&[u8], &str); 5] = [
            (b"% notes\r\n\r\n@RELATION loans\n", "ARFF"),
            (b"7z\xbc\xaf\x27\x1c\0\x04", "7z"),
            (b"BZh91AY&SY\x05\x01", "bzip2"),
            (b"\xef\xbb\xbf\n<HTML><body>", "HTML"),
            (b"\x09\0\x04\0\x02\0\x10\0", "Excel 2"),
        ];
        for (head, name) in samples {
            assert!(detect(head).unwrap_err().detail.contains(name), "{name}");
        }
    }
}
