#![no_main]

use logitd::{Allowance, Code, ReadOptions, Table};
use logitd_fuzz::file;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Parquet's own decoder may panic, which logitd catches and the fuzzer would not let it.
    let Some((choice, bytes)) = bytes.split_first().filter(|(_, bytes)| !bytes.starts_with(b"PAR1")) else { return };
    let options = ReadOptions {
        header_line: Some(u64::from(choice & 3)).filter(|line| *line > 0),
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
