//! Numbers and names as people read them, on a page or in a terminal.

use serde::Serialize;
use serde_json::Value;

/// Stands in for a figure that is not known.
pub const NONE: &str = "–";

/// To four significant digits.
pub fn figure(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        1e-3..1e7 => format!("{value:.*}", decimals_for(value, 4)),
        _ => format!("{value:.3e}"),
    }
}

/// The decimal places that show this many significant digits of a value other than 0.
fn decimals_for(value: f64, digits: u8) -> usize {
    // The factor counts a value that rounds up to a power of ten as that power.
    let magnitude = (value.abs() * 1.000_05).log10().floor();
    (f64::from(digits) - 1.0 - magnitude).max(0.0) as usize
}

pub fn maybe(value: Option<f64>) -> String {
    value.map_or(NONE.into(), figure)
}

pub fn fixed(value: Option<f64>, decimals: usize) -> String {
    value.map_or(NONE.into(), |value| format!("{value:.decimals$}"))
}

pub fn p_value(value: Option<f64>) -> String {
    match value {
        Some(..2e-16) => "<2e-16".into(),
        Some(small @ ..1e-3) => format!("{small:.1e}"),
        other => fixed(other, 3),
    }
}

/// With one decimal, or two under 1%, where many default rates lie.
pub fn percent(share: f64) -> String {
    if !share.is_finite() {
        return NONE.into();
    }
    let decimals = if share > 0.0 && share < 0.00995 { 2 } else { 1 };
    format!("{:.decimals$}%", 100.0 * share)
}

pub fn maybe_percent(share: Option<f64>) -> String {
    share.map_or(NONE.into(), percent)
}

/// A bound that someone chose, such as a cut-off, as a percentage with all of its digits.
pub fn exact_percent(share: f64) -> String {
    format!("{}%", rounded(100.0 * share, 12))
}

/// With commas between thousands.
pub fn count(value: f64) -> String {
    if value.fract() != 0.0 && value < 1000.0 {
        return figure(value);
    }
    with_commas(&format!("{value:.0}"))
}

pub fn whole(value: u64) -> String {
    with_commas(&value.to_string())
}

fn with_commas(digits: &str) -> String {
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// A value of a column, to about five significant digits.
pub fn amount(value: f64) -> String {
    rounded(value, 5)
}

/// To at most this many significant digits, with no trailing zeros. Digits before the point are all kept.
pub fn rounded(value: f64, digits: u8) -> String {
    if value == 0.0 {
        return "0".into();
    }
    if !(1e-6..1e15).contains(&value.abs()) {
        return format!("{value:.*e}", usize::from(digits) - 1);
    }
    let text = format!("{:.*}", decimals_for(value, digits), value.abs());
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let sign = if value < 0.0 { "-" } else { "" };
    // A number of four digits may be a year, so it gets no comma.
    let whole = if whole.len() > 4 { with_commas(whole) } else { whole.into() };
    match fraction.trim_end_matches('0') {
        "" => format!("{sign}{whole}"),
        fraction => format!("{sign}{whole}.{fraction}"),
    }
}

/// The fewest significant digits, from five, with which no two neighbouring edges look the same.
pub fn digits_that_separate(edges: &[f64]) -> u8 {
    let separates = |digits: &u8| edges.windows(2).all(|pair| rounded(pair[0], *digits) != rounded(pair[1], *digits));
    (5..17).find(separates).unwrap_or(17)
}

/// The name of the numbers from `lower` up to, but without, `upper`.
pub fn range(lower: Option<f64>, upper: Option<f64>, digits: u8) -> String {
    match (lower, upper) {
        (None, None) => "any value".into(),
        (None, Some(upper)) => format!("< {}", rounded(upper, digits)),
        (Some(lower), None) => format!("≥ {}", rounded(lower, digits)),
        (Some(lower), Some(upper)) => format!("{} to < {}", rounded(lower, digits), rounded(upper, digits)),
    }
}

/// An RFC 3339 time in UTC, to the minute.
pub fn time(rfc_3339: &str) -> String {
    rfc_3339.get(..16).unwrap_or(rfc_3339).replace('T', " ")
}

/// The text, cut short with an ellipsis if it has more than `most` characters.
pub fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// An enum's variant as the API spells it, such as `not_converged`.
pub fn api_name(value: &impl Serialize) -> String {
    match serde_json::to_value(value) {
        Ok(Value::String(name)) => name,
        _ => String::new(),
    }
}

/// An enum's variant in words, such as `not converged`.
pub fn api_words(value: &impl Serialize) -> String {
    api_name(value).replace('_', " ")
}

/// A JSON value without JSON's punctuation.
pub fn in_words(value: &Value) -> String {
    match value {
        Value::Null => "(missing)".into(),
        Value::Bool(true) => "yes".into(),
        Value::Bool(false) => "no".into(),
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        Value::Number(number) => number.to_string(),
        Value::Array(items) => items.iter().map(nested_in_words).collect::<Vec<_>>().join(", "),
        Value::Object(fields) => {
            let pairs: Vec<_> =
                fields.iter().map(|(name, value)| format!("{name}: {}", nested_in_words(value))).collect();
            pairs.join("; ")
        }
    }
}

fn nested_in_words(value: &Value) -> String {
    if value.is_array() || value.is_object() { format!("({})", in_words(value)) } else { in_words(value) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_four_digits() {
        assert_eq!(
            [-0.012_345_6, 1.5, 52_000.4, 2.5e-5, 0.0].map(figure),
            ["-0.01235", "1.500", "52000", "2.500e-5", "0"]
        );
        assert_eq!([1_234_567.0, 12.0].map(count), ["1,234,567", "12"]);
        assert_eq!([0.024, 0.0012, 0.0].map(percent), ["2.4%", "0.12%", "0.0%"]);
        assert_eq!(exact_percent(0.07), "7%");
    }

    #[test]
    fn edges_are_short_and_still_distinct() {
        assert_eq!([0.1 + 0.2, -52_000.123, 2024.0, 100.0].map(amount), ["0.3", "-52,000", "2024", "100"]);
        let close = [1.000_001_2, 1.000_003_4];
        assert_eq!(range(Some(close[0]), Some(close[1]), digits_that_separate(&close)), "1.000001 to < 1.000003");
    }
}
