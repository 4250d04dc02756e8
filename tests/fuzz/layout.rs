#![cfg_attr(fuzzing, no_main)]

use logitd::{Allowance, Code, ReadOptions, Table};
use logitd_fuzz::file;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((choice, bytes)) = bytes.split_first() else { return };
    // The decoders of these formats may panic, which logitd catches and the fuzzer would not let it.
    if [&b"PAR1"[..], b"PK", b"\xd0\xcf", b"ARROW1", b"\xff\xff\xff\xff"]
        .iter()
        .any(|signature| bytes.starts_with(signature))
    {
        return;
    }
    let options = ReadOptions {
        header_line: u64::from(choice & 3).checked_sub(1),
        escape: (choice & 32 != 0).then(|| "backslash".into()),
        decimal: (choice & 4 != 0).then(|| "comma".into()),
        delimiter: (choice & 8 != 0).then(|| "space".into()),
        missing: (choice & 16 != 0).then(|| "1".into()).into_iter().collect(),
        ..ReadOptions::default()
    };
    let output = file(b"");
    match logitd::ingest(&file(bytes), &output, &options, &Allowance { bytes: 1 << 20, ..Allowance::default() }) {
        Ok(summary) => assert_eq!(Table::open(&output).unwrap().summary().rows, summary.rows),
        Err(error) => assert!(matches!(error.code, Code::InvalidFile | Code::TooLarge), "{error}"),
    }
});
