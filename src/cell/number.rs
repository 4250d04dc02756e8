//! Numbers as people write them: `1e3`, `$1,200.50`, `1.200,50`, `(75)`, `13.5%`.

use super::decimal::{Hint, Mark};
use crate::base::simd::vectorised;

/// A whole number written with more digits is a code: a double could not tell it from its neighbours.
const WHOLE_DIGITS: usize = 15;
pub const LARGEST_WHOLE: u64 = 999_999_999_999_999;

pub const POWERS_OF_TEN: [f64; 10] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];

/// Spellings of a currency, and the name under which they are one.
const CURRENCIES: [(&str, &str); 25] = [
    ("US$", "$"),
    ("USD", "$"),
    ("R$", "R$"),
    ("$", "$"),
    ("€", "€"),
    ("EUR", "€"),
    ("£", "£"),
    ("GBP", "£"),
    ("¥", "¥"),
    ("￥", "¥"),
    ("元", "¥"),
    ("CNY", "¥"),
    ("RMB", "¥"),
    ("JPY", "JPY"),
    ("₹", "₹"),
    ("INR", "₹"),
    ("₩", "₩"),
    ("₽", "₽"),
    ("₺", "₺"),
    ("₦", "₦"),
    ("CHF", "CHF"),
    ("CAD", "CAD"),
    ("AUD", "AUD"),
    ("zł", "zł"),
    ("kr", "kr"),
];

/// A number, and how it was written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    pub value: f64,
    pub hint: Hint,
    pub units: Units,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Units {
    /// The value is the fraction: 0.135 for `13.5%`.
    pub percent: bool,
    pub currency: Option<&'static str>,
}

impl Units {
    pub const PERCENT: Self = Self { percent: true, currency: None };

    /// The units that a stored column has on record.
    pub fn named(percent: bool, currency: Option<&str>) -> Self {
        let known = CURRENCIES.iter().map(|(_, name)| *name).find(|name| Some(*name) == currency);
        Self { percent, currency: known }
    }
}

/// Reads trimmed text. `mark` settles only what can be read both ways, such as `1,200`.
pub fn read(text: &str, mark: Mark) -> Option<Reading> {
    if let Some(value) = plain(text) {
        let may_have_thousands = (5..=8).contains(&text.len()) && text.as_bytes()[text.len() - 4] == b'.';
        if !may_have_thousands {
            let hint = if text.contains('.') { Hint::Point } else { Hint::None };
            return Some(Reading { value, hint, units: Units::default() });
        }
    }
    // A Chinese or Japanese keyboard types digits at full width.
    if !text.is_ascii() && text.contains(|c| ('０'..='９').contains(&c)) {
        return read(&text.chars().map(at_half_width).collect::<String>(), mark);
    }
    if !text.bytes().any(|byte| byte.is_ascii_digit() || byte == b'-') {
        return None;
    }
    let Unwrapped { rest, negative, units } = Unwrapped::new(text);
    if rest.is_empty() {
        // A spreadsheet's accounting format writes zero as "$ -".
        let is_zero = negative && units.currency.is_some() && !text.contains('(');
        return is_zero.then_some(Reading { value: 0.0, hint: Hint::None, units });
    }
    let (digits, exponent) = match rest.split_once(['e', 'E']) {
        Some((digits, exponent)) => (digits, Some(exponent.parse::<i16>().ok()?)),
        None => (rest, None),
    };
    let with_point = Digits::split(digits, '.', exponent.is_some());
    let with_comma = Digits::split(digits, ',', exponent.is_some());
    let (chosen, hint) = match (with_point, with_comma) {
        (Some(point), Some(comma)) if point == comma => (point, Hint::None),
        (Some(point), Some(comma)) => {
            let hint = if digits.contains('.') { Hint::PointOrThousands } else { Hint::CommaOrThousands };
            (if mark == Mark::Point { point } else { comma }, hint)
        }
        (Some(point), None) => (point, Hint::Point),
        (None, Some(comma)) => (comma, Hint::Comma),
        (None, None) => return None,
    };
    let size = chosen.value(exponent, units.percent)?;
    Some(Reading { value: if negative { -size } else { size }, hint, units })
}

fn at_half_width(c: char) -> char {
    char::from_u32(u32::from(c).wrapping_sub(0xfee0)).filter(char::is_ascii_graphic).unwrap_or(c)
}

/// Text with its sign and its unit taken off.
struct Unwrapped<'a> {
    rest: &'a str,
    negative: bool,
    units: Units,
}

impl<'a> Unwrapped<'a> {
    /// A sign and a unit come in any order: -$5, $-5, ($5), $(5), 5 €.
    fn new(text: &'a str) -> Self {
        let mut found = Self { rest: text, negative: false, units: Units::default() };
        let mut has_sign = false;
        loop {
            let rest = found.rest;
            let has_unit = found.units != Units::default();
            let inner = if !has_sign && let Some(inner) = without_minus(rest) {
                has_sign = true;
                found.negative = true;
                inner
            } else if !has_sign && let Some(inner) = rest.strip_prefix('+') {
                has_sign = true;
                inner
            } else if !has_unit && let Some(inner) = rest.strip_suffix(['%', '％']) {
                found.units.percent = true;
                inner
            } else if !has_unit && let Some((inner, currency)) = without_currency(rest) {
                found.units.currency = Some(currency);
                inner
            } else {
                return found;
            };
            found.rest = inner.trim();
        }
    }
}

/// A minus can lead, be a pair of brackets, or follow a number that has a mark.
fn without_minus(text: &str) -> Option<&str> {
    text.strip_prefix(['-', '−'])
        .or_else(|| text.strip_prefix('(')?.strip_suffix(')'))
        .or_else(|| text.strip_suffix('-').filter(|digits| digits.contains(['.', ','])))
}

/// The rest of the text, and the name of the currency that began or ended it.
fn without_currency(text: &str) -> Option<(&str, &'static str)> {
    if text.starts_with(|c: char| c.is_ascii_digit()) && text.ends_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    CURRENCIES.iter().find_map(|(unit, name)| Some((text.strip_prefix(unit).or(text.strip_suffix(unit))?, *name)))
}

/// The two sides of the decimal mark. The whole part may hold thousands marks.
#[derive(Clone, Copy, PartialEq)]
struct Digits<'a> {
    whole: &'a str,
    fraction: &'a str,
}

impl<'a> Digits<'a> {
    /// `None` unless the text is well formed with this decimal mark.
    fn split(text: &'a str, mark: char, has_exponent: bool) -> Option<Self> {
        let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
        if !all_digits(fraction) || whole.is_empty() && (fraction.is_empty() || mark == ',') {
            return None;
        }
        let is_sound = all_digits(whole) || !has_exponent && is_in_thousands(whole);
        is_sound.then_some(Self { whole, fraction })
    }

    fn value(self, exponent: Option<i16>, percent: bool) -> Option<f64> {
        let mut text: Vec<u8> = self.whole.bytes().chain(self.fraction.bytes()).filter(u8::is_ascii_digit).collect();
        if self.fraction.is_empty() && exponent.is_none() && text.len() > WHOLE_DIGITS {
            return None;
        }
        // A percentage moves the exponent and is not divided, so that 13.5% has the bits of 0.135.
        let shift = i32::from(exponent.unwrap_or(0)) - 2 * i32::from(percent) - self.fraction.len() as i32;
        let places = shift.unsigned_abs().min(99_999);
        text.extend([b'e', if shift < 0 { b'-' } else { b'+' }]);
        text.extend([10_000, 1000, 100, 10, 1].map(|unit| b'0' + (places / unit % 10) as u8));
        fast_float2::parse::<f64, _>(&text).ok().filter(|value| value.is_finite())
    }
}

fn all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether digits are grouped as in 1,234,567, or as India writes it, 12,34,567.
fn is_in_thousands(whole: &str) -> bool {
    let Some(separator) = whole.chars().find(|c| !c.is_ascii_digit()) else { return false };
    let mut groups = whole.split(separator);
    let first = groups.next().unwrap_or_default();
    let last = groups.next_back().unwrap_or_default();
    let middle_is_in = |size: usize| groups.clone().all(|group| group.len() == size && all_digits(group));
    // India groups by lakhs and crores, as in 12,34,567.
    let is_in_lakhs = || separator == ',' && first.len() <= 2 && middle_is_in(2);
    matches!(separator, ',' | '.' | ' ' | '\u{a0}' | '\u{202f}' | '\'' | '’')
        && (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && (middle_is_in(3) || is_in_lakhs())
        && last.len() == 3
        && all_digits(last)
}

/// A number as programs write it, with a point and no unit.
#[inline]
pub fn plain(text: &str) -> Option<f64> {
    let value: f64 = fast_float2::parse(text).ok()?;
    let digits = text.trim_start_matches(['-', '+']);
    let code = digits.len() > WHOLE_DIGITS && digits.bytes().all(|byte| byte.is_ascii_digit());
    (value.is_finite() && !code).then_some(value)
}

/// A plain number with a point, too long for that to mark thousands. Programs write doubles so.
#[inline(always)]
pub fn long(text: &[u8]) -> Option<f64> {
    let has_point = text.len() > 8 && text.iter().take(16).any(|byte| *byte == b'.');
    if !has_point {
        return None;
    }
    fast_float2::parse::<f64, _>(text).ok().filter(|value| value.is_finite())
}

/// A number as a level: `60`, never `60.0` or `-0`.
pub fn spell(value: f64) -> String {
    (value + 0.0).to_string()
}

/// 100 × `value` in decimal, so that 0.07 gives 7 and not 7.000000000000001.
pub fn hundredfold(value: f64) -> f64 {
    format!("{value}e2").parse().unwrap_or(value * 100.0)
}

/// The nearest number of two significant digits that is `value` or more.
pub fn round_up(value: f64) -> f64 {
    let with_two_digits = |value: f64| format!("{value:.1e}").parse().unwrap_or(value);
    let nearest: f64 = with_two_digits(value);
    if !nearest.is_finite() {
        return value;
    }
    if nearest >= value {
        return nearest;
    }
    let last_digit = libm::pow(10.0, libm::log10(value.abs()).floor() - 1.0);
    with_two_digits(nearest + last_digit).max(value)
}

/// The nearest number of two significant digits that is `value` or less.
pub fn round_down(value: f64) -> f64 {
    -round_up(-value) + 0.0
}

/// Single precision holds 0.1 as a little more. This gives each such value the fewest decimals, up to nine, that mean
/// it, so that it matches the same value in a record, a level or a `missing=` token.
pub fn restore_decimals(values: &mut [f64]) {
    const AT_ONCE: usize = 256;
    let mut singles = [0.0; AT_ONCE];
    for values in values.chunks_mut(AT_ONCE) {
        singles[..values.len()].copy_from_slice(values);
        vectorised!(for unit in POWERS_OF_TEN.into_iter().rev() {
            for (value, single) in values.iter_mut().zip(&singles) {
                let rounded = (single * unit).round_ties_even() / unit;
                *value = if f64::from(rounded as f32) == *single { rounded } else { *value };
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_number_reads_as_any_other() {
        for text in ["-0.12345678901234567", "1.2345678e-05", "+1234567.125", "123456789.", "12345.678"] {
            assert_eq!(long(text.as_bytes()), text.parse().ok());
            assert_eq!(
                read(text, Mark::Comma).map(|full| (full.value, full.hint)),
                Some((text.parse().unwrap(), Hint::Point))
            );
        }
        for text in ["1234.567", "1.234.567", "1.234,567", "12.345678%", "1.0000e999", "1234567890123456"] {
            assert_eq!(long(text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn reads_what_people_write() {
        for (text, value, hint) in [
            ("1e3", 1000.0, Hint::None),
            ("007", 7.0, Hint::None),
            ("$1,200.50", 1200.5, Hint::Point),
            ("1.200,50 €", 1200.5, Hint::Comma),
            ("12,5", 12.5, Hint::Comma),
            ("0,125", 0.125, Hint::Comma),
            ("1,200", 1200.0, Hint::CommaOrThousands),
            ("-1.200", -1.2, Hint::PointOrThousands),
            ("1,200,300", 1_200_300.0, Hint::Point),
            ("12,34,567", 1_234_567.0, Hint::Point),
            ("1\u{202f}200", 1200.0, Hint::None),
            ("1'200.5", 1200.5, Hint::Point),
            ("($75.25)", -75.25, Hint::Point),
            ("−3", -3.0, Hint::None),
            ("12.50-", -12.5, Hint::Point),
            ("1,5E+03", 1500.0, Hint::Comma),
            ("13.5%", 0.135, Hint::Point),
            ("$ -", 0.0, Hint::None),
            ("123456789012345", 123_456_789_012_345.0, Hint::None),
        ] {
            let reading = read(text, Mark::Point).unwrap_or_else(|| panic!("{text}"));
            assert_eq!((reading.value, reading.hint), (value, hint), "{text}");
        }
        assert_eq!(read("1.200", Mark::Comma).unwrap().value, 1200.0);
    }

    #[test]
    fn bounds_round_outward_to_two_digits() {
        assert_eq!(
            [7.3194, 0.0137, 52_000.0, 99.1, -99.6, -1234.0, 0.0].map(round_up),
            [7.4, 0.014, 52_000.0, 100.0, -99.0, -1200.0, 0.0]
        );
        assert_eq!([7.3194, 0.0137, 0.3, 99.6, -99.1, 100.4].map(round_down), [7.3, 0.013, 0.3, 99.0, -100.0, 100.0]);
        assert_eq!([round_up(f64::MAX), round_down(f64::MIN)], [f64::MAX, f64::MIN]);
    }

    #[test]
    fn single_precision_gets_its_decimals_back() {
        let mut values = [0.1f32.into(), 52_000.37f32.into(), 0.123_456_789_012, 1e-12f32.into()];
        restore_decimals(&mut values);
        assert_eq!(values, [0.1, 52_000.37, 0.123_456_789_012, 1e-12f32.into()]);
    }

    #[test]
    fn words_are_not_numbers() {
        for text in [
            "inf",
            "nan",
            "1e999",
            "1234567890123456",
            "3+",
            "-",
            ".",
            "1,2,3",
            "1.2.3",
            "--1",
            "$5%",
            "1 2",
            "1e",
            "0x1f",
            "1-2",
        ] {
            assert_eq!(read(text, Mark::Point), None, "{text}");
        }
    }
}
