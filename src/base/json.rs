//! Reads a JSON body into a type, with errors that name the field.

use std::fmt::Display;

use serde::de::{DeserializeOwned, IgnoredAny};

use super::{Code, Error, Result};

pub fn not_json(cause: impl Display) -> Error {
    Error::new(Code::MalformedRequest, format!("the body is not JSON: {cause}"))
}

/// Fails unless `text` is JSON, and says where it is not.
pub fn check_json_syntax(text: &[u8]) -> Result<()> {
    serde_json::from_slice::<IgnoredAny>(text).map_err(|cause| not_json(json_fault(text, &cause)))?;
    Ok(())
}

pub const FORGOTTEN_AT: &str =
    "only the name of a file was sent; with curl, put @ before it, as in --data-binary @file";

/// Whether a whole body is something like `data/loans.csv`.
pub fn is_file_name(body: &[u8]) -> bool {
    let Some((stem, ending)) = str::from_utf8(body).ok().and_then(|text| text.rsplit_once('.')) else { return false };
    let is_ending =
        ending.starts_with(|c: char| c.is_ascii_alphabetic()) && ending.chars().all(|c| c.is_ascii_alphanumeric());
    is_ending && stem.len() < 1000 && !stem.contains([',', ';', '\t', '\n', '\r', '"', '{', '['])
}

/// Words a syntax error in `text`. Python writes `NaN` for a missing value unless it is told not to, so that gets advice.
pub fn json_fault(text: &[u8], cause: &serde_json::Error) -> String {
    if is_file_name(text) {
        return FORGOTTEN_AT.into();
    }
    let line = text.split(|byte| *byte == b'\n').nth(cause.line().saturating_sub(1)).unwrap_or_default();
    let (before, after) = line.split_at(cause.column().min(line.len()));
    let word_start = before.iter().rposition(|byte| !byte.is_ascii_alphabetic()).map_or(0, |at| at + 1);
    let word_end = before.len() + after.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let word = &line[word_start..word_end];
    if word.eq_ignore_ascii_case(b"nan") || word == b"Infinity" {
        return format!("{cause}. JSON has no NaN or Infinity: send null for a value that is unknown");
    }
    cause.to_string()
}

/// Bad syntax is `malformed_request`. Sound JSON of the wrong shape gets `code`.
pub fn parse_json<T: DeserializeOwned>(body: &[u8], code: Code) -> Result<T> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    check_json_syntax(body)?;
    if !body.trim_ascii_start().starts_with(b"{") {
        return Err(Error::new(code, "the body must be a JSON object"));
    }
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(body)).map_err(|error| {
        let path = error.path().to_string();
        let cause = error.inner().to_string();
        let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
        let detail = if path == "." { cause.into() } else { format!("{path}: {cause}") };
        Error::new(code, detail.chars().take(1000).collect::<String>())
    })
}

/// A generous estimate of the memory that JSON takes once it is parsed into strings, lists and maps.
pub fn parsed_size(json: &[u8]) -> u64 {
    const COPIES_OF_TEXT: u64 = 4;
    const BYTES_PER_VALUE: u64 = 160;
    let values = memchr::memchr3_iter(b',', b'[', b'{', json).count();
    COPIES_OF_TEXT * json.len() as u64 + BYTES_PER_VALUE * values as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_number_that_json_lacks_gets_advice() {
        let advises_null = |text: &str| check_json_syntax(text.as_bytes()).unwrap_err().detail.contains("send null");
        for text in [r#"{"a":NaN}"#, "[1,\n nan]", r#"{"a": -Infinity}"#, "NaN"] {
            assert!(advises_null(text), "{text}");
        }
        for text in [r#"{"a":"NaN",}"#, r#"{"a":Nancy}"#, "", "[1,"] {
            assert!(!advises_null(text), "{text}");
        }
    }
}
