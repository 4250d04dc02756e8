//! A window onto a file's text, decompressed and decoded to UTF-8.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_rw::{DecodingReader, MalformedError};
use flate2::bufread::MultiGzDecoder;

use super::{Allowance, Input, ReadOptions};
use crate::base::{Code, Error, Result, fail};

const STEP: usize = 128 << 10;

pub struct Text<'a> {
    reader: DecodingReader<Box<dyn BufRead + Send + 'a>>,
    encoding: &'static str,
    /// Read and not yet taken.
    pub buffer: Vec<u8>,
    pub ended: bool,
    /// The line on which the buffer starts.
    pub line: u64,
}

impl<'a> Text<'a> {
    pub fn open(input: &'a Input, gzipped: bool, options: &ReadOptions, allowance: &'a Allowance) -> Result<Self> {
        let plain = input.reader(STEP);
        let bytes: Box<dyn BufRead + Send> = if gzipped {
            Box::new(BufReader::with_capacity(
                STEP,
                Inflated { inner: MultiGzDecoder::new(plain), count: 0, allowance },
            ))
        } else {
            Box::new(plain)
        };
        let encoding = options.text_encoding()?;
        let reader = DecodingReader::new(bytes, encoding.new_decoder());
        Ok(Self { reader, encoding: encoding.name(), buffer: Vec::new(), ended: false, line: 1 })
    }

    /// Reads on until the buffer has `bytes` or the file ends.
    pub fn fill(&mut self, bytes: usize) -> Result<&[u8]> {
        while self.buffer.len() < bytes && !self.ended {
            let filled = self.buffer.len();
            self.buffer.resize(filled + STEP, 0);
            let outcome = self.reader.read(&mut self.buffer[filled..]);
            self.buffer.truncate(filled + outcome.as_ref().unwrap_or(&0));
            self.ended = match outcome {
                Ok(count) => count == 0,
                Err(error) if MalformedError::wrapped_in(&error).is_some() => fail!(
                    InvalidFile,
                    "line {} is not valid {} text; if this is a text file, give its encoding, such as encoding=windows-1252 or encoding=gbk",
                    self.line + line_ends(&self.buffer),
                    self.encoding
                ),
                Err(error) => return Err(error.into()),
            };
        }
        Ok(&self.buffer)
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

struct Inflated<'a, R> {
    inner: R,
    count: u64,
    allowance: &'a Allowance,
}

impl<R: Read> Read for Inflated<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(out).map_err(|error| {
            if error.raw_os_error().is_some() || error.get_ref().is_some_and(|cause| cause.is::<Error>()) {
                return error;
            }
            let detail = format!("the gzip data is cut short or corrupt ({error}); send the file again");
            io::Error::other(Error::new(Code::InvalidFile, detail))
        })?;
        self.count += count as u64;
        self.allowance.check(self.count).map_err(io::Error::other)?;
        Ok(count)
    }
}
