#![cfg_attr(fuzzing, no_main)]

use logitd::fuzzing::{Input, score_tensors};
use logitd_fuzz::SCORER;

// The inputs' JSON, a zero byte, and the binary data.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.splitn(2, |byte| *byte == 0);
    let Ok(inputs) = serde_json::from_slice::<Vec<Input>>(parts.next().unwrap_or_default()) else { return };
    let mut rows = 0;
    let scored = score_tensors(&SCORER, &inputs, parts.next().unwrap_or_default(), Default::default(), |prediction| {
        assert!((0.0..=1.0).contains(&prediction.probability));
        rows += 1;
    });
    assert!(scored.is_err() || inputs.iter().all(|input| input.shape[0] == rows));
});
