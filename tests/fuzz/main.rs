//! Builds every fuzz target without libFuzzer, and runs it on a few inputs, so that none falls behind the code.

extern crate self as libfuzzer_sys;
extern crate self as logitd_fuzz;

#[macro_export]
macro_rules! fuzz_target {
    (|$input:ident: &$kind:ty| $body:block) => {
        #[test]
        fn holds_on_the_seeds() {
            fn target($input: &$kind) $body
            for seed in $crate::SEEDS {
                target(seed.as_ref());
            }
        }
    };
}

mod cells;
mod common;
mod expression;
mod import;
mod layout;
mod records;
mod table_file;
mod tensors;
mod thrift;

use common::{SCORER, file};

const SEEDS: [&str; 6] = [
    "1,200.50",
    " a,b\n1,x\n2,y\n",
    "coalesce(a / b, 0)",
    r#"[{"a": 1, "b": "y"}]"#,
    r#"[{"name": "a", "shape": [1], "datatype": "FP64", "data": [1]}]"#,
    r#"{"intercept": {"estimate": 0}, "coefficients": [{"feature": "a", "estimate": 1}]}"#,
];
