//! What every layer needs: the error type, the memory budget, and help with threads and vectors.

pub mod allocator;
mod budget;
mod control;
mod error;
mod json;
pub mod limits;
pub mod pipeline;
mod random;
pub mod search;
pub mod simd;
pub mod threads;

use std::fs::File;
use std::io::{self, Seek};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use budget::{Budget, Evict, Quota, QuotaKind, Reservation};
use bytesize::ByteSize;
pub use control::{Control, Progress};
pub(crate) use error::fail;
pub use error::{Code, Error, FieldError, Result, listed, quoted};
pub use json::{FORGOTTEN_AT, check_json_syntax, is_file_name, json_fault, not_json, parse_json, parsed_size};
pub use random::Random;

/// "1 row", "2 rows".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A whole number that sorts as `value` does, and faster.
#[inline]
pub fn sortable(value: f64) -> i64 {
    // Adding 0 turns -0 into 0. A negative number's other bits are flipped, since they grow as it falls.
    let bits = (value + 0.0).to_bits() as i64;
    bits ^ (bits >> 63 & i64::MAX)
}

/// The inverse of [`sortable`].
#[inline]
pub fn unsortable(key: i64) -> f64 {
    f64::from_bits((key ^ (key >> 63 & i64::MAX)) as u64)
}

/// Reads a size such as `1048576`, `512MiB` or `2GB`.
pub fn parse_bytes(text: &str) -> Result<u64, &'static str> {
    match text.parse::<ByteSize>() {
        // The bound keeps sums and small multiples of sizes from overflowing.
        Ok(size) if size < ByteSize::eib(1) => Ok(size.as_u64()),
        _ => Err("give a number of bytes, such as 1048576, 512MiB or 2GB"),
    }
}

/// Empties a file that is to be written from its start.
pub fn start_afresh(mut file: &File) -> io::Result<()> {
    // Once a file has been truncated, ext4 writes all of it to disk when it is closed, even if it is only temporary.
    if file.stream_position()? > 0 || file.metadata()?.len() > 0 {
        file.set_len(0)?;
        file.rewind()?;
    }
    Ok(())
}

/// Locks a mutex even if a thread panicked with it. A panic fails one piece of work, and must not spread to the rest.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
