//! The keys that a large segment's blocks are encrypted with, one for each block.
//!
//! S3 cannot change part of a file. So an erasure leaves the segment as it is, and destroys a block's key instead. The
//! block is then *vacated*. The keys are kept beside the segment, so they hide nothing from whoever can read the storage.

use aws_lc_rs::aead::{AES_128_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};

use crate::base::{Error, Result};

type BlockKey = [u8; 16];

const DESTROYED: BlockKey = [0; 16];

/// Its file is the keys in the order of the blocks, and then their checksum.
#[derive(Clone, Default)]
pub struct Keyring(Vec<BlockKey>);

fn cipher(key: &BlockKey) -> Option<LessSafeKey> {
    UnboundKey::new(&AES_128_GCM, key).ok().map(LessSafeKey::new)
}

/// One nonce serves, since no key is used twice.
fn nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; NONCE_LEN])
}

impl Keyring {
    /// `None` if it is damaged, or is not for that many blocks.
    pub fn parse(file: &[u8], blocks: usize) -> Option<Self> {
        let (bytes, checksum) = file.split_last_chunk()?;
        let (keys, []) = bytes.as_chunks() else { return None };
        (keys.len() == blocks && crc32fast::hash(bytes) == u32::from_le_bytes(*checksum)).then(|| Self(keys.to_vec()))
    }

    pub fn to_file(&self) -> Vec<u8> {
        let bytes = self.0.as_flattened();
        [bytes, &crc32fast::hash(bytes).to_le_bytes()].concat()
    }

    /// Encrypts the next block in place, with a new key.
    pub fn encrypt(&mut self, block: &mut Vec<u8>) -> Result<()> {
        let mut key = BlockKey::default();
        getrandom::fill(&mut key).map_err(Error::internal)?;
        cipher(&key)
            .ok_or_else(Error::bug)?
            .seal_in_place_append_tag(nonce(), Aad::empty(), block)
            .map_err(Error::internal)?;
        self.0.push(key);
        Ok(())
    }

    pub fn decrypt<'a>(&self, block: usize, bytes: &'a mut [u8]) -> Option<&'a [u8]> {
        Some(cipher(&self.0[block])?.open_in_place(nonce(), Aad::empty(), bytes).ok()?)
    }

    pub fn vacate(&mut self, block: usize) {
        self.0[block] = DESTROYED;
    }

    pub fn is_vacated(&self, block: usize) -> bool {
        self.0[block] == DESTROYED
    }

    pub fn vacated_blocks(&self) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(|block| self.is_vacated(*block))
    }
}
