#![cfg_attr(fuzzing, no_main)]

// The guard reads a Parquet file's footer and page headers before the decoder does, so it must never panic or hang.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(depth) = logitd::fuzzing::parquet_guard(bytes) {
        // Each level of a schema takes at least three bytes to declare.
        assert!(3 * depth <= bytes.len());
    }
});
