#![cfg_attr(fuzzing, no_main)]

use logitd::fuzzing::decimal::{Hint, Mark};
use logitd::fuzzing::short::{EMPTY, Run, kind};
use logitd::fuzzing::{date, fold, number, trim};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let text = trim(text);
    _ = fold(text);
    if let Some((day, _)) = date::read(text) {
        assert_eq!(date::day(day / 10_000, day / 100 % 100, day % 100), Some(day));
    }
    for mark in [Mark::Point, Mark::Comma] {
        let full = number::read(text, mark);
        assert!(full.is_none_or(|full| full.value.is_finite()));
        if let Some(long) = number::long(text.as_bytes()) {
            assert_eq!(full.map(|full| (full.value, full.hint)), Some((long, Hint::Point)));
        }
    }
    let mut run = Run::default();
    let mut value = [0.0];
    let mut kinds = [0; Run::CELLS];
    run.set(0, format!("{:16}{text}\n", "1.5,").as_bytes(), 16, 16 + text.len());
    if run.read(&mut value, &mut kinds) < EMPTY {
        let full = number::read(text, if text.contains(',') { Mark::Comma } else { Mark::Point }).unwrap();
        assert_eq!((value[0].to_bits(), kinds[0]), (full.value.to_bits(), kind(full.hint)));
    }
    if let Some(plain) = number::plain(text) {
        assert_eq!(text.parse(), Ok(plain));
    }
});
