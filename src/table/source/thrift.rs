//! As much of Thrift's compact protocol as it takes to find a few of Parquet's fields. `None` means corrupt.

use std::io::Read;

const STOP: u8 = 0;
pub const FALSE: u8 = 2;
pub const LIST: u8 = 9;
pub const STRUCT: u8 = 12;

pub struct Thrift<R>(pub R);

impl<R: Read> Thrift<R> {
    /// Reads a struct, and gives the 32-bit integers at these paths of field numbers; 0 for one that is absent.
    /// A boolean gives its type, such as [`FALSE`].
    pub fn integers<const N: usize>(&mut self, paths: [&[i64]; N]) -> Option<[i32; N]> {
        let mut found = [0; N];
        self.gather(&mut Vec::new(), &paths, &mut found).map(|()| found)
    }

    fn gather(&mut self, path: &mut Vec<i64>, wanted: &[&[i64]], found: &mut [i32]) -> Option<()> {
        let mut id = 0;
        while let Some(kind) = self.field(&mut id)? {
            path.push(id);
            match wanted.iter().position(|each| each.starts_with(path)) {
                Some(at) if wanted[at].len() > path.len() => self.gather(path, wanted, found)?,
                Some(at) if kind <= FALSE => found[at] = kind.into(),
                Some(at) => found[at] = self.signed()? as i32,
                None => self.skip(kind, 0)?,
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

    /// Its length and its items' type.
    pub fn list(&mut self) -> Option<(u64, u8)> {
        let head = self.byte()?;
        Some((if head >> 4 == 15 { self.unsigned()? } else { u64::from(head >> 4) }, head & 15))
    }

    pub fn skip(&mut self, kind: u8, depth: usize) -> Option<()> {
        let bytes = match kind {
            _ if depth > 16 || kind == STOP => return None,
            ..=FALSE => 0,
            3 => 1,
            4..=6 => self.unsigned().map(|_| 0)?,
            7 => 8,
            8 => self.unsigned()?,
            // A boolean takes no room as a field, and a byte as an item.
            LIST => {
                return self
                    .list()
                    .and_then(|(count, kind)| (0..count).try_for_each(|_| self.skip(kind.max(3), depth + 1)));
            }
            STRUCT => {
                while let Some(kind) = self.field(&mut 0)? {
                    self.skip(kind, depth + 1)?;
                }
                0
            }
            _ => return None,
        };
        (0..bytes).try_for_each(|_| self.byte().map(drop))
    }
}
