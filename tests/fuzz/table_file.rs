#![cfg_attr(fuzzing, no_main)]

use logitd::Table;
use logitd_fuzz::file;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = Table::open(&file(bytes));
    // Again with the index's checksum put right, to reach the checks behind it.
    let Some((body, trailer)) = bytes.split_last_chunk::<24>() else { return };
    let Some(index) = body.get(u64::from_le_bytes(trailer[..8].try_into().unwrap()) as usize..) else { return };
    _ = Table::open(&file(&[body, &trailer[..16], &u64::from(crc32fast::hash(index)).to_le_bytes()].concat()));
});
