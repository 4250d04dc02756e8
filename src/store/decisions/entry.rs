//! One decision, as a segment holds it.

use std::fmt;

use bytes::Buf;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::scoring::{put_sized, take_sized};

/// What stands for a key in the storage and the database. The key itself is in neither.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct KeyDigest(pub [u64; 2]);

impl KeyDigest {
    pub const BYTES: usize = 16;

    pub fn from_bytes(bytes: [u8; Self::BYTES]) -> Self {
        let number = u128::from_be_bytes(bytes);
        Self([(number >> 64) as u64, number as u64])
    }

    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        (u128::from(self.0[0]) << 64 | u128::from(self.0[1])).to_be_bytes()
    }

    /// Keeps only the bits that it takes to sort after `smaller`.
    pub fn shortened_after(self, smaller: Self) -> Self {
        let [own, other] = [self, smaller].map(|key| u128::from_be_bytes(key.to_bytes()));
        let dropped_bits = (own ^ other).ilog2();
        Self::from_bytes((own >> dropped_bits << dropped_bits).to_be_bytes())
    }

    pub fn from_hex(text: &str) -> Option<Self> {
        Some(Self::from_bytes(hex::decode(text).ok()?.try_into().ok()?))
    }

    pub fn to_hex(self) -> String {
        hex::encode(self.to_bytes())
    }
}

/// Makes digests. They are salted with the database's id, so that those of two lenders cannot be matched.
#[derive(Clone)]
pub struct KeyHasher(Sha256);

impl KeyHasher {
    pub fn new(database_id: &str) -> Self {
        Self(Sha256::new_with_prefix(database_id))
    }

    pub fn digest(&self, key: &[u8]) -> KeyDigest {
        let mut start = [0; KeyDigest::BYTES];
        start.copy_from_slice(&self.0.clone().chain_update(key).finalize()[..KeyDigest::BYTES]);
        KeyDigest::from_bytes(start)
    }
}

/// Names one decision, and orders decisions by key and then by time. Two entries with one id are the same decision,
/// which is why storing one twice does no harm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct DecisionId {
    pub key: KeyDigest,
    /// In microseconds since 1970 by the database's clock, as are all times in the log.
    pub at: i64,
    /// Counts up in each process, from a random start.
    pub serial: u64,
}

impl DecisionId {
    /// Sorts before every decision of the key.
    pub fn before_all(key: KeyDigest) -> Self {
        Self { key, at: i64::MIN, serial: 0 }
    }

    /// The opposite of `to_string`, which leaves the key out.
    pub fn parse(key: KeyDigest, text: &str) -> Option<Self> {
        let (at, serial) = text.split_once('-')?;
        Some(Self { key, at: at.parse().ok()?, serial: serial.parse().ok()? })
    }
}

impl fmt::Display for DecisionId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}-{}", self.at, self.serial)
    }
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub id: DecisionId,
    pub expires_at: i64,
    pub version: i64,
    /// The label of the caller's key. Empty if it had none.
    pub caller: &'a [u8],
    /// For [`LoggedValues`](crate::scoring::LoggedValues).
    pub body: &'a [u8],
    /// The address that was asked. Empty in format 1.
    pub reference: &'a [u8],
    /// The caller's own id of the request. Empty if it gave none.
    pub request: &'a [u8],
}

/// Entries with one identity are one decision: copies of it, or the answers to a request and to its retries.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Identity {
    /// Without the time, since a guessed one can be put right in one copy and not in another.
    Stored {
        key: KeyDigest,
        serial: u64,
    },
    Requested([u8; 32]),
}

/// The entries of a block.
pub struct Entries<'a>(pub &'a [u8]);

impl<'a> Iterator for Entries<'a> {
    type Item = Entry<'a>;

    fn next(&mut self) -> Option<Entry<'a>> {
        Entry::take(&mut self.0)
    }
}

/// A block of format 1, in today's format.
pub fn from_format_1(mut block: &[u8]) -> Vec<u8> {
    let mut converted = Vec::new();
    while let Some(entry) = Entry::take_format_1(&mut block) {
        entry.write(&mut converted);
    }
    converted
}

impl<'a> Entry<'a> {
    pub fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.id.key.to_bytes());
        out.extend_from_slice(&self.id.at.to_le_bytes());
        out.extend_from_slice(&self.id.serial.to_le_bytes());
        out.extend_from_slice(&self.expires_at.to_le_bytes());
        out.extend_from_slice(&self.version.to_le_bytes());
        put_sized(out, self.caller);
        put_sized(out, self.body);
        put_sized(out, self.reference);
        put_sized(out, self.request);
    }

    pub fn identity(&self) -> Identity {
        if self.request.is_empty() {
            return Identity::Stored { key: self.id.key, serial: self.id.serial };
        }
        let mut digest = Sha256::new().chain_update(self.id.key.to_bytes()).chain_update(self.version.to_le_bytes());
        for part in [self.caller, self.request, self.body] {
            digest.update((part.len() as u64).to_le_bytes());
            digest.update(part);
        }
        Identity::Requested(digest.finalize().into())
    }

    /// Takes one from the front. `None` if there is no whole one.
    pub fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let start = Self::take_format_1(bytes)?;
        Some(Self { reference: take_sized(bytes)?, request: take_sized(bytes)?, ..start })
    }

    fn take_format_1(bytes: &mut &'a [u8]) -> Option<Self> {
        let key = KeyDigest([bytes.try_get_u64().ok()?, bytes.try_get_u64().ok()?]);
        Some(Self {
            id: DecisionId { key, at: bytes.try_get_i64_le().ok()?, serial: bytes.try_get_u64_le().ok()? },
            expires_at: bytes.try_get_i64_le().ok()?,
            version: bytes.try_get_i64_le().ok()?,
            caller: take_sized(bytes)?,
            body: take_sized(bytes)?,
            reference: &[],
            request: &[],
        })
    }
}
