//! The form of a journal file: frames, each with some decisions of one request.
//!
//! A frame is its length, its checksum, a [`Header`] as JSON, and logged rows.

use std::io::{self, ErrorKind, Read};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::base::{Error, Result};
use crate::scoring::{put_sized, take_sized};
use crate::store::clock::Clock;

/// Of journals and segments. Format 1 had no `reference` and no `request`.
pub const FORMAT: u32 = 2;
const PREFIX_BYTES: usize = 8;

/// What a frame's decisions share.
#[derive(Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    pub model: String,
    pub version: i64,
    pub caller: Option<String>,
    pub reference: Option<String>,
    pub request: Option<String>,
    pub at: i64,
    pub expires_at: i64,
    /// Present if those two rest on this guess at the database's clock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guess: Option<i64>,
    /// Of the first row. The others count up from it.
    pub first_serial: u64,
    /// The version's [`LoggedInput`](crate::scoring::LoggedInput)s.
    pub inputs: Box<RawValue>,
}

impl Header {
    /// Puts guessed times right, once the database has been read.
    pub fn settle(&mut self, clock: &Clock) {
        let Some(guess) = self.guess.take() else { return };
        match clock.correction(guess) {
            Some(correction) => {
                self.at += correction;
                self.expires_at += correction;
            }
            // That run never learnt the time, so its decisions' days count from now.
            None => self.expires_at += clock.now() - self.at,
        }
    }
}

pub fn write(header: &Header, rows: &[u8]) -> Result<Vec<u8>> {
    let header = serde_json::to_vec(header).map_err(Error::internal)?;
    let mut frame = Vec::with_capacity(PREFIX_BYTES + 4 + header.len() + rows.len());
    frame.extend_from_slice(&[0; PREFIX_BYTES]);
    put_sized(&mut frame, &header);
    frame.extend_from_slice(rows);
    let (prefix, content) = frame.split_at_mut(PREFIX_BYTES);
    prefix[..4].copy_from_slice(&(content.len() as u32).to_le_bytes());
    prefix[4..].copy_from_slice(&crc32fast::hash(content).to_le_bytes());
    Ok(frame)
}

#[derive(Debug, PartialEq, Eq)]
pub enum Next {
    Frame,
    End,
    /// A crash cut the last write short. Its requests were never answered.
    Torn,
    /// The frame is all there, and its checksum is wrong. Those after it may be sound.
    Damaged,
}

/// Reads the content of the next frame into `content`.
pub fn read(file: &mut impl Read, content: &mut Vec<u8>) -> io::Result<Next> {
    let mut length = [0; 4];
    let mut checksum = [0; 4];
    match file.read_exact(&mut length).and_then(|()| file.read_exact(&mut checksum)) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(Next::End),
        outcome => outcome?,
    }
    let length = u32::from_le_bytes(length);
    content.clear();
    file.take(length.into()).read_to_end(content)?;
    // After a power cut, a file can end in zeros that were never written.
    if length == 0 || content.len() < length as usize {
        return Ok(Next::Torn);
    }
    Ok(if crc32fast::hash(content) == u32::from_le_bytes(checksum) { Next::Frame } else { Next::Damaged })
}

/// A frame's header and its rows.
pub fn parse(mut content: &[u8]) -> Result<(Header, &[u8])> {
    let header = take_sized(&mut content).and_then(|json| serde_json::from_slice::<Header>(json).ok());
    match header {
        Some(header) if header.format <= FORMAT => Ok((header, content)),
        _ => Err(Error::internal("the data dir's journal comes from a newer logitd; upgrade this server")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_frames_are_read() {
        let header = Header {
            format: FORMAT,
            model: "m".into(),
            version: 1,
            caller: None,
            reference: None,
            request: None,
            at: 0,
            expires_at: 1,
            guess: None,
            first_serial: 0,
            inputs: RawValue::from_string("[]".into()).unwrap(),
        };
        let frame = write(&header, b"rows").unwrap();
        let mut content = Vec::new();
        assert_eq!(read(&mut &frame[..], &mut content).unwrap(), Next::Frame);
        assert_eq!(parse(&content).unwrap().1, b"rows");
        for end in 0..frame.len() {
            assert_ne!(read(&mut &frame[..end], &mut content).unwrap(), Next::Frame);
            let mut changed = frame.clone();
            changed[end] ^= 1;
            assert_ne!(read(&mut &changed[..], &mut content).unwrap(), Next::Frame);
        }
        assert_eq!(read(&mut &[0; 64][..], &mut content).unwrap(), Next::Torn);
    }
}
