//! As much of Thrift's compact protocol as it takes to find a few of Parquet's fields. `None` means corrupt.

use std::io::{self, Read};

const STOP: u8 = 0;
const TRUE: u8 = 1;
pub const FALSE: u8 = 2;
const BYTE: u8 = 3;
const SHORT: u8 = 4;
const INTEGER: u8 = 5;
const LONG: u8 = 6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
pub const LIST: u8 = 9;
pub const STRUCT: u8 = 12;

const DEEPEST: usize = 16;

pub struct Thrift<R>(pub R);

/// What a value is meant to be.
#[derive(Clone, Copy)]
pub enum Type {
    /// The decoder does not know this field, and skips it by its declared type.
    Any,
    Boolean,
    Byte,
    /// Of any width, since all are written alike.
    Integer,
    Double,
    Binary,
    List(&'static Type),
    /// Its fields, from number 1.
    Struct(&'static [Type]),
}

impl Type {
    fn allows(self, kind: u8) -> bool {
        match self {
            Self::Any => true,
            Self::Boolean => matches!(kind, TRUE | FALSE),
            Self::Byte => kind == BYTE,
            Self::Integer => matches!(kind, SHORT | INTEGER | LONG),
            Self::Double => kind == DOUBLE,
            Self::Binary => kind == BINARY,
            Self::List(_) => kind == LIST,
            Self::Struct(_) => kind == STRUCT,
        }
    }

    pub fn field(self, id: i64) -> Self {
        let Self::Struct(fields) = self else { return Self::Any };
        usize::try_from(id - 1).ok().and_then(|at| fields.get(at).copied()).unwrap_or(Self::Any)
    }

    fn item(self) -> Self {
        if let Self::List(item) = self { *item } else { Self::Any }
    }
}

pub struct List {
    pub length: u64,
    pub item_kind: u8,
}

impl<R: Read> Thrift<R> {
    /// Reads a struct, and gives the 32-bit integers at these paths of field numbers; 0 for one that is absent.
    /// A boolean gives its type, such as [`FALSE`].
    pub fn integers<const N: usize>(&mut self, of: Type, paths: [&[i64]; N]) -> Option<[i32; N]> {
        let mut found = [0; N];
        self.gather(of, &mut Vec::new(), &paths, &mut found).map(|()| found)
    }

    fn gather(&mut self, of: Type, path: &mut Vec<i64>, wanted: &[&[i64]], found: &mut [i32]) -> Option<()> {
        let mut id = 0;
        // A bit for each of the wanted paths.
        let mut seen = 0u64;
        while let Some(kind) = self.field(&mut id)? {
            path.push(id);
            match wanted.iter().position(|each| each.starts_with(path)) {
                None => self.skip(kind, of.field(id), 0)?,
                // The decoder might read a repeated or mistyped field in another way.
                Some(at) if seen >> at & 1 == 1 || !of.field(id).allows(kind) => return None,
                Some(at) => {
                    seen |= 1 << at;
                    match (wanted[at].len() > path.len(), kind) {
                        (true, STRUCT) => self.gather(of.field(id), path, wanted, found)?,
                        (false, TRUE | FALSE) => found[at] = kind.into(),
                        (false, INTEGER) => found[at] = self.signed()? as i32,
                        _ => return None,
                    }
                }
            }
            path.pop();
        }
        Some(())
    }

    fn byte(&mut self) -> Option<u8> {
        let mut byte = [0];
        self.0.read_exact(&mut byte).ok().map(|()| byte[0])
    }

    fn unsigned(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    fn signed(&mut self) -> Option<i64> {
        self.unsigned().map(|value| (value >> 1) as i64 ^ -((value & 1) as i64))
    }

    /// The next field's type, with its number in `id`; `Some(None)` at the end of a struct.
    pub fn field(&mut self, id: &mut i64) -> Option<Option<u8>> {
        let head = self.byte()?;
        if head & 15 != STOP {
            *id = if head >> 4 == 0 { i64::from(self.signed()? as i16) } else { *id + i64::from(head >> 4) };
        }
        Some(Some(head & 15).filter(|kind| *kind != STOP))
    }

    pub fn list(&mut self) -> Option<List> {
        let head = self.byte()?;
        let length = if head >> 4 == 15 { self.unsigned()? } else { u64::from(head >> 4) };
        Some(List { length, item_kind: head & 15 })
    }

    pub fn skip(&mut self, kind: u8, expected: Type, depth: usize) -> Option<()> {
        match kind {
            _ if depth > DEEPEST || !expected.allows(kind) => return None,
            TRUE | FALSE => {}
            BYTE => self.skip_bytes(1)?,
            SHORT | INTEGER | LONG => _ = self.unsigned()?,
            DOUBLE => self.skip_bytes(8)?,
            BINARY => {
                let length = self.unsigned()?;
                self.skip_bytes(length)?;
            }
            LIST => {
                let list = self.list()?;
                for _ in 0..list.length {
                    // A boolean takes no room as a field, and a byte as an item.
                    self.skip(list.item_kind.max(BYTE), expected.item(), depth + 1)?;
                }
            }
            STRUCT => {
                let mut id = 0;
                while let Some(kind) = self.field(&mut id)? {
                    self.skip(kind, expected.field(id), depth + 1)?;
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn skip_bytes(&mut self, length: u64) -> Option<()> {
        let skipped = io::copy(&mut self.0.by_ref().take(length), &mut io::sink()).ok()?;
        (skipped == length).then_some(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::structs::PAGE_HEADER;
    use super::*;

    #[test]
    fn finds_nested_fields_and_refuses_repeated_or_mistyped_ones() {
        let read = |bytes: &[u8]| Thrift(bytes).integers(PAGE_HEADER, [&[1], &[8, 5], &[8, 7]]);
        assert_eq!(read(b"\x15\x06\x7c\x55\x14\x22\x00\x00"), Some([3, 10, FALSE.into()]));
        assert_eq!(read(b"\x15\x06\x7c\x72\x00\x0c\x10\x00\x00"), None);
        assert_eq!(read(b"\x18\x01a\x00"), None);
        assert_eq!(read(b"\x12\x00"), None);
        // A checksum that is declared as text. The decoder would read its length as the number, and its bytes as fields.
        assert_eq!(read(b"\x15\x06\x38\x03\x05\x04\x7e\x00"), None);
        // The same text is harmless in a field that the decoder does not know.
        assert_eq!(read(b"\x15\x06\x98\x03\x05\x04\x7e\x00"), Some([3, 0, 0]));
    }
}
