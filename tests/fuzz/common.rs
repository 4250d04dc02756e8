//! What the fuzz targets share.

use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;

use logitd::{Model, Scorer};

pub fn file(bytes: &[u8]) -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    file
}

/// Its log-odds are a/1000, and 1 more where b is "y".
pub static SCORER: LazyLock<Scorer> = LazyLock::new(|| {
    let document = r#"{"intercept": {"estimate": 0},
        "coefficients": [{"feature": "a", "estimate": 0.001}, {"feature": "b", "level": "y", "estimate": 1}],
        "features": [{"name": "a", "type": "number", "nullable": true, "fill": 0},
                     {"name": "b", "type": "category", "levels": ["x", "y", "1"]}]}"#;
    Scorer::new(&Model::import(document.as_bytes()).unwrap()).unwrap()
});
