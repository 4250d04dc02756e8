//! How each engine writes names, text and numbers.

use serde::Deserialize;
use utoipa::ToSchema;

use crate::export::digits;

/// A SQL engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    /// What SQLite and PostgreSQL have in common, for a request that names no dialect.
    #[default]
    #[serde(skip)]
    Portable,
    Sqlite,
    Postgres,
    DuckDb,
    Spark,
    BigQuery,
    Snowflake,
}

/// The letter case in which a table has its names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum NameCase {
    /// As the model has them.
    Exact,
    Lower,
    Upper,
}

impl Dialect {
    pub(super) fn name(self, name: &str, case: Option<NameCase>) -> String {
        let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        let name = &match case {
            Some(NameCase::Lower) => name.to_lowercase(),
            Some(NameCase::Upper) => name.to_uppercase(),
            // Snowflake stores a name that was created without quotes in upper case.
            None if self == Self::Snowflake && is_plain => name.to_uppercase(),
            Some(NameCase::Exact) | None => name.to_owned(),
        };
        match self {
            Self::Spark => format!("`{}`", name.replace('`', "``")),
            Self::BigQuery => format!("`{}`", with_backslashes(name, '`')),
            _ => format!("\"{}\"", name.replace('"', "\"\"")),
        }
    }

    pub(super) fn text(self, text: &str) -> String {
        let doubled = || text.replace('\'', "''");
        match self {
            // A plain string's backslash depends on a setting of the server.
            Self::Postgres if text.contains('\\') => format!("E'{}'", doubled().replace('\\', "\\\\")),
            Self::Portable | Self::Sqlite | Self::Postgres | Self::DuckDb => format!("'{}'", doubled()),
            // Spark replaces ${name} with a setting's value before it parses a query.
            Self::Spark => format!("'{}'", with_backslashes(text, '\'').replace("${", "$\\u007b")),
            Self::BigQuery | Self::Snowflake => format!("'{}'", with_backslashes(text, '\'')),
        }
    }

    pub(super) fn number(self, value: f64) -> String {
        let digits = digits(value);
        // These three read 0.1 as a decimal, whose arithmetic rounds otherwise.
        match self {
            Self::DuckDb | Self::Spark if !digits.contains('e') => format!("{digits}e0"),
            Self::Snowflake => format!("{digits}::DOUBLE"),
            _ => digits,
        }
    }

    pub(super) fn as_double(self, value: &str) -> String {
        format!("CAST({value} AS {})", self.double_type())
    }

    pub(super) fn double_type(self) -> &'static str {
        match self {
            Self::Portable | Self::Sqlite | Self::Postgres => "DOUBLE PRECISION",
            Self::DuckDb | Self::Spark | Self::Snowflake => "DOUBLE",
            Self::BigQuery => "FLOAT64",
        }
    }

    pub(super) fn as_text(self, value: &str) -> String {
        match self {
            Self::Spark | Self::BigQuery => format!("CAST({value} AS STRING)"),
            _ => format!("CAST({value} AS TEXT)"),
        }
    }

    /// Without surrounding spaces and tabs, and where the dialect can write them, line ends and no-break spaces.
    pub(super) fn trimmed(self, text: &str) -> String {
        match self {
            Self::Portable => format!("TRIM({text}, ' \t')"),
            Self::Sqlite => format!("TRIM({text}, CHAR(32, 9, 10, 13, 160))"),
            Self::Postgres => format!("BTRIM({text}, E' \\t\\n\\r\\u00a0')"),
            Self::DuckDb => format!("TRIM({text}, ' ' || CHR(9) || CHR(10) || CHR(13) || CHR(160))"),
            Self::Spark => format!("BTRIM({text}, ' \\t\\n\\r\\u00a0')"),
            Self::BigQuery | Self::Snowflake => format!("TRIM({text}, ' \\t\\n\\r\\u00a0')"),
        }
    }

    /// `None` for SQLite, which has no regular expressions. `pattern` has no quote or backslash.
    pub(super) fn matches(self, text: &str, pattern: &str) -> Option<String> {
        match self {
            Self::Portable | Self::Sqlite => None,
            Self::Postgres => Some(format!("{text} ~ '^({pattern})$'")),
            Self::DuckDb => Some(format!("REGEXP_FULL_MATCH({text}, '{pattern}')")),
            Self::Spark => Some(format!("{text} RLIKE '^({pattern})$'")),
            Self::BigQuery => Some(format!("REGEXP_CONTAINS({text}, '^({pattern})$')")),
            Self::Snowflake => Some(format!("REGEXP_LIKE({text}, '{pattern}')")),
        }
    }

    /// Text as a number, without an error where the engine can promise that.
    pub(super) fn try_as_double(self, value: &str) -> String {
        match self {
            Self::Portable | Self::Sqlite | Self::Postgres => self.as_double(value),
            Self::DuckDb | Self::Spark | Self::Snowflake => format!("TRY_CAST({value} AS DOUBLE)"),
            Self::BigQuery => format!("SAFE_CAST({value} AS FLOAT64)"),
        }
    }
}

fn with_backslashes(text: &str, quote: char) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '\n' => escaped.push_str("\\n"),
            '\r' => escaped.push_str("\\r"),
            _ if c == '\\' || c == quote => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}
