//! Errors as a person at a terminal needs them.

use super::terminal::printable;
use crate::base::{Code, Error};

/// The overrides for reading a file that the server's messages may name.
const READ_OVERRIDES: [&str; 6] = ["encoding", "header_line", "decimal", "delimiter", "escape", "sheet"];

/// An error on this side of the connection, such as a file that cannot be opened.
pub fn local_error(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::InvalidOptions, cause.to_string())
}

pub fn root_cause(error: &dyn std::error::Error) -> String {
    match error.source() {
        Some(source) => root_cause(source),
        None => error.to_string(),
    }
}

pub fn broken_answer(error: reqwest::Error) -> Error {
    let cause = root_cause(&error);
    Error::new(
        Code::Unavailable,
        format!("the server's answer could not be read ({cause}); check --url, and try again"),
    )
}

/// The flag that stands for an option of the HTTP API.
pub fn flag_for(option: &str) -> String {
    format!("--{}", option.replace('_', "-"))
}

/// Adds what to type next, since the server's message speaks of HTTP.
pub fn with_hint(mut error: Error) -> Error {
    let hint = hint(&error);
    error.detail = printable(&error.detail);
    if let Some(hint) = hint {
        error.detail = format!("{}\n{hint}", error.detail);
    }
    error
}

fn hint(error: &Error) -> Option<String> {
    let says = |words: &str| error.detail.contains(words);
    let hint = match error.code {
        Code::Forbidden if says("?name=") => {
            "Upload it with `logitd datasets NAME --upload FILE`, and give --dataset NAME."
        }
        Code::Unauthorized | Code::Forbidden => "Give a key with --key, or set LOGITD_KEY.",
        Code::NotFound if says("/shadow") => "Here that is `logitd shadow NAME@VERSION`.",
        Code::NotFound if says("/log") => "Here that is `logitd log NAME --field FIELD --days DAYS`.",
        Code::NotFound if says("job") => "List the jobs with `logitd jobs`.",
        Code::NotFound if says("dataset") => "List the datasets with `logitd datasets`.",
        Code::NotFound => "List the models with `logitd models`, or make one with `logitd fit`.",
        Code::Conflict if says("\"breaking\"") => "Here that is --breaking.",
        Code::Conflict if says("no live version") => "Promote one with `logitd promote NAME@VERSION`.",
        Code::InvalidTarget if says("positive") => {
            "Add --positive LABEL, and --negative LABEL if there are more than two. Repeat either for several."
        }
        Code::InvalidTarget => "Name the column with --target.",
        Code::InvalidColumn if says("missing=") => "Add --missing VALUE, --categorical COLUMN or --exclude COLUMN.",
        Code::InvalidOptions | Code::Diverged | Code::Separation | Code::NotConverged if says("_") => {
            "Each option is a flag, with - for _; see --help."
        }
        Code::InvalidFile => return override_hint(&error.detail),
        _ => return None,
    };
    Some(hint.to_owned())
}

fn override_hint(detail: &str) -> Option<String> {
    let flags: Vec<_> = READ_OVERRIDES.into_iter().filter(|name| detail.contains(name)).map(flag_for).collect();
    if flags.is_empty() {
        return None;
    }
    Some(format!("Here that is the flag {}.", flags.join(" or ")))
}
