//! Dates in their usual spellings, as yyyymmdd. A time of day is accepted and dropped.

use serde::{Deserialize, Serialize};

/// The hundred years in which a two-digit year lies, by the first of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Century(u16);

impl Century {
    /// Those that end `years` from now.
    pub fn ending_in(years: u16) -> Self {
        let this_year = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).year().unsigned_abs();
        Self(this_year + years - 99)
    }

    fn year(self, last_digits: u32) -> u32 {
        let first = u32::from(self.0);
        first + (100 + last_digits - first % 100) % 100
    }
}

/// That of a dataset or a model that does not name its own.
impl Default for Century {
    fn default() -> Self {
        Self(1970)
    }
}

/// What a spelling says about the order of day and month.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// It can be read only one way, and says nothing of other cells.
    Plain,
    DayFirst,
    MonthFirst,
    /// `01/02/2024`, read month first.
    Either,
}

/// A run of digits, or the name of a month.
#[derive(Clone, Copy)]
enum Token {
    Digits { value: u32, count: usize },
    Month(u32),
}

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// As [`read_in`], where the century does not matter.
pub fn read(text: &str) -> Option<(u32, Order)> {
    read_in(text, Century::default())
}

/// Whether the text is a date whose year has two digits.
pub fn has_short_year(text: &str) -> bool {
    read_in(text, Century(1900)) != read_in(text, Century(2000))
}

/// Reads trimmed text.
pub fn read_in(text: &str, century: Century) -> Option<(u32, Order)> {
    use Token::{Digits, Month};
    if !(5..=48).contains(&text.len()) {
        return None;
    }
    if let Some((year, quarter)) = text.split_once('Q').filter(|(year, quarter)| year.len() >= 4 && quarter.len() == 1)
    {
        let month = (quarter.parse::<u32>().ok()? * 3).checked_sub(2)?;
        return Some((day(year.trim_end_matches(['-', ' ']).parse().ok()?, month, 1)?, Order::Plain));
    }
    let text = without_time(text)?;
    let mut room = [Month(0); 3];
    let tokens = tokens(text, &mut room)?;
    let year = |value, count| match count {
        4 => Some(value),
        2 => Some(century.year(value)),
        _ => None,
    };
    // With dots, as in 01.03.2024, the day always comes first.
    let dotted = text.contains('.');
    let date = match *tokens {
        [Digits { value: y, count: 4 }, Digits { value: m, .. } | Month(m), Digits { value: d, count: 1..=2 }] => {
            day(y, m, d)
        }
        [Digits { value: d, .. }, Month(m), Digits { value, count }]
        | [Month(m), Digits { value: d, .. }, Digits { value, count }] => day(year(value, count)?, m, d),
        [Digits { value: a, count: 1..=2 }, Digits { value: b, count: 1..=2 }, Digits { value, count }]
            if !text.contains([' ', ',']) =>
        {
            let y = year(value, count)?;
            return match (day(y, a, b).filter(|_| !dotted), day(y, b, a)) {
                (Some(date), Some(_)) => Some((date, if a == b { Order::Plain } else { Order::Either })),
                (Some(date), None) => Some((date, Order::MonthFirst)),
                (None, date) => Some((date?, Order::DayFirst)),
            };
        }
        [Month(m), Digits { value, count }] | [Digits { value, count }, Month(m)] => day(year(value, count)?, m, 1),
        [Digits { value: y, count: 4 }, Digits { value: m, count: 1..=2 }]
        | [Digits { value: m, count: 1..=2 }, Digits { value: y, count: 4 }]
            if text.contains(['-', '/', '年']) && y >= 1900 =>
        {
            day(y, m, 1)
        }
        _ => None,
    };
    Some((date?, Order::Plain))
}

fn without_time(text: &str) -> Option<&str> {
    let Some(colon) = text.find(':') else { return Some(text) };
    let before = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
    // SAS writes 01MAR2024:10:30:00.
    let date = before.strip_suffix([' ', 'T']).unwrap_or(&text[..colon]);
    text[colon + 1..].starts_with(|c: char| c.is_ascii_digit()).then_some(date)
}

/// `None` if there are more tokens than fit in `room`, or a word that is no month.
fn tokens<'a>(mut text: &str, room: &'a mut [Token]) -> Option<&'a [Token]> {
    let mut count = 0;
    while !text.is_empty() {
        let digits = text.bytes().take_while(u8::is_ascii_digit).count();
        let (token, rest) = text.split_at(digits.max(text.bytes().take_while(u8::is_ascii_alphabetic).count()));
        *room.get_mut(count)? = if digits > 0 {
            Token::Digits { value: token.parse().ok()?, count: digits }
        } else {
            let begins = |month: &&str| {
                token.len() >= 3 && month.get(..token.len()).is_some_and(|start| start.eq_ignore_ascii_case(token))
            };
            Token::Month(MONTHS.iter().position(begins)? as u32 + 1)
        };
        count += 1;
        text = rest.trim_start_matches(['-', '/', '.', ',', ' ', '年', '月', '日']);
    }
    Some(&room[..count])
}

/// The date, if there is such a day.
pub fn day(year: u32, month: u32, day: u32) -> Option<u32> {
    jiff::civil::Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    Some(year * 10_000 + month * 100 + day)
}

/// Whether a number reads as yyyymmdd.
pub fn is_compact(value: f64) -> bool {
    let whole = value as u32;
    f64::from(whole) == value
        && (1900..=2100).contains(&(whole / 10_000))
        && day(whole / 10_000, whole / 100 % 100, whole % 100).is_some()
}

/// The date that 20240131 stands for, or the first of the month for 202401.
pub fn from_digits(value: f64) -> Option<f64> {
    [value, value * 100.0 + 1.0].into_iter().find(|date| value.fract() == 0.0 && is_compact(*date))
}

pub fn swap_day_and_month(date: u32) -> u32 {
    date / 10_000 * 10_000 + date % 100 * 100 + date / 100 % 100
}

pub fn spell(date: u32) -> String {
    format!("{:04}-{:02}-{:02}", date / 10_000, date / 100 % 100, date % 100)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_usual_spellings() {
        for text in [
            "2024-03-01",
            "2024/3/1",
            "2024-03-01T10:30:00Z",
            "2024-03-01 10:30:00.123+02:00",
            "01.03.2024",
            "1 March 2024",
            "Mar 1, 2024",
            "01MAR2024",
            "01MAR2024:10:30:00",
            "1-Mar-24",
            "Mar-24",
            "2024-03",
            "2024年3月1日",
        ] {
            assert_eq!(read(text).map(|(date, _)| date), Some(20_240_301), "{text}");
        }
        assert_eq!(read("3/1/2024 9:05 AM"), Some((20_240_301, Order::Either)));
        assert_eq!(read("13/1/24"), Some((20_240_113, Order::DayFirst)));
        assert_eq!(read("2024Q2"), Some((20_240_401, Order::Plain)));
    }

    #[test]
    fn a_two_digit_year_lies_in_its_hundred_years() {
        let years =
            |century| ["Dec-69", "1/1/70", "01JAN37", "Jan-38"].map(|it| read_in(it, century).unwrap().0 / 10_000);
        assert_eq!(years(Century(1938)), [1969, 1970, 2037, 1938]);
        assert_eq!(years(Century::default()), [2069, 1970, 2037, 2038]);
    }

    #[test]
    fn leaves_other_text_alone() {
        for text in
            ["2023-02-29", "18-25", "1000-2000", "March", "10:30:00", "1.2.3", "2024.5", "A-12-2024", "married 2020"]
        {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
