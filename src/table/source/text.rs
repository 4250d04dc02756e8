//! A window onto a file's text, decoded to UTF-8.

use std::io::{BufRead, Read};

use encoding_rs_rw::{DecodingReader, MalformedError};

use super::Context;
use super::allowance::PieceMemory;
use crate::base::threads::give_way;
use crate::base::{Result, fail};

const STEP: usize = 128 << 10;

pub struct Text<'a> {
    reader: DecodingReader<Box<dyn BufRead + Send + 'a>>,
    encoding: &'static str,
    memory: PieceMemory,
    /// Read and not yet taken.
    pub buffer: Vec<u8>,
    pub ended: bool,
    /// The line on which the buffer starts.
    pub line: u64,
}

impl<'a> Text<'a> {
    pub fn open(bytes: Box<dyn BufRead + Send + 'a>, context: Context) -> Result<Self> {
        let encoding = context.options.text_encoding()?;
        Ok(Self {
            reader: DecodingReader::new(bytes, encoding.new_decoder()),
            encoding: encoding.name(),
            memory: context.allowance.piece_memory()?,
            buffer: Vec::new(),
            ended: false,
            line: 1,
        })
    }

    /// Reads on until the buffer has `bytes` or the file ends.
    #[inline]
    pub fn fill(&mut self, bytes: usize) -> Result<&[u8]> {
        while self.buffer.len() < bytes && !self.ended {
            self.read_step()?;
        }
        Ok(&self.buffer)
    }

    fn read_step(&mut self) -> Result<()> {
        give_way();
        let filled = self.buffer.len();
        self.reserve_for(0)?;
        self.buffer.resize(filled + STEP, 0);
        let outcome = self.reader.read(&mut self.buffer[filled..]);
        self.buffer.truncate(filled + outcome.as_ref().unwrap_or(&0));
        match outcome {
            Ok(count) => self.ended = count == 0,
            Err(error) if MalformedError::wrapped_in(&error).is_some() => fail!(
                InvalidFile,
                "line {} is not valid {} text; if this is a text file, give its encoding, such as encoding=windows-1252 or encoding=gbk",
                self.line + line_ends(&self.buffer),
                self.encoding
            ),
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// Reserves memory for a piece of the buffer's length, a copy of its text, and `cell_bytes` more.
    pub fn reserve_for(&mut self, cell_bytes: usize) -> Result<()> {
        self.memory.cover(2 * self.buffer.len() + cell_bytes)
    }

    /// Removes the buffer's first `bytes`, which hold `lines` line ends.
    pub fn take(&mut self, bytes: usize, lines: u64) -> Vec<u8> {
        let mut rest = Vec::with_capacity(if self.ended { 0 } else { self.buffer.len() + 2 * STEP });
        rest.extend(&self.buffer[bytes..]);
        self.buffer.truncate(bytes);
        self.line += lines;
        std::mem::replace(&mut self.buffer, rest)
    }
}

/// LF, CRLF and CR each count once.
pub fn line_ends(bytes: &[u8]) -> u64 {
    memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|at| !bytes[*at..].starts_with(b"\r\n")).count() as u64
}
