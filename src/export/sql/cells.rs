//! Reads a cell in SQL, whatever type its column has. Text that is not plainly a number or a date gives null.

use super::Dialect;
use crate::cell::MISSING_SPELLINGS;
use crate::export::Program;
use crate::export::program::{ColumnKind, DATE_AS_NUMBER};

/// Just under the largest double, which not every engine parses exactly.
const LARGEST: f64 = 1.797_693_134_862_31e308;

/// A number without an exponent. A whole one of over 15 digits is a code.
const DECIMAL: &str = "[+-]?([0-9]{1,15}|[0-9]{1,40}[.][0-9]{0,40}|[.][0-9]{1,40})";

pub struct Cell<'a> {
    dialect: Dialect,
    program: &'a Program,
    kind: &'a ColumnKind,
    column: &'a str,
    /// Trimmed, in lower case, and never null.
    text: String,
}

impl<'a> Cell<'a> {
    /// `column` is the SQL that refers to the column.
    pub fn new(dialect: Dialect, program: &'a Program, kind: &'a ColumnKind, column: &'a str) -> Self {
        let as_text = match (dialect, kind) {
            // A cast follows the session's DateStyle, and JSON always has the year first.
            (Dialect::Postgres, ColumnKind::Date) => format!("TO_JSON({column}) #>> '{{}}'"),
            _ => dialect.as_text(column),
        };
        let text = format!("COALESCE(LOWER({}), '')", dialect.trimmed(&as_text));
        Self { dialect, program, kind, column, text }
    }

    pub fn value(&self) -> String {
        match self.kind {
            ColumnKind::Number | ColumnKind::Percentage => self.number(),
            ColumnKind::Date => self.date(),
            ColumnKind::Text(levels) => self.level(levels),
        }
    }

    pub fn is_missing(&self) -> String {
        let mut spellings: Vec<_> = self.program.missing_texts().iter().map(|text| self.folded(text)).collect();
        if !matches!(self.kind, ColumnKind::Text(_)) {
            // SQLite and PostgreSQL share no safe way to write a backslash.
            let is_writable = |text: &&&str| self.dialect != Dialect::Portable || !text.contains('\\');
            let usual = MISSING_SPELLINGS.iter().filter(is_writable).filter(|text| !text.is_empty());
            spellings.extend(usual.map(|text| self.dialect.text(&text.to_lowercase())));
        }
        let mut test = format!("{} IN ({})", self.text, spellings.join(", "));
        if self.dialect == Dialect::DuckDb {
            // DuckDB shows the sign of a NaN.
            test += &format!(" OR TYPEOF({}) <> 'VARCHAR' AND {} = '-nan'", self.column, self.text);
        }
        test
    }

    pub fn has_percent_sign(&self) -> String {
        format!("REPLACE({0}, '%', '') <> {0}", self.text)
    }

    /// The database folds both sides, so they match whatever it makes of letters beyond ASCII.
    fn folded(&self, text: &str) -> String {
        if text.is_ascii() {
            self.dialect.text(&text.to_ascii_lowercase())
        } else {
            format!("LOWER({})", self.dialect.text(text))
        }
    }

    fn level(&self, levels: &[Vec<String>]) -> String {
        let mut sql = format!("CASE {}", self.text);
        for (position, spellings) in levels.iter().enumerate() {
            let mut keys: Vec<_> = spellings.iter().map(|spelling| self.folded(spelling)).collect();
            keys.sort_unstable();
            keys.dedup();
            for key in keys {
                sql += &format!("\n      WHEN {key} THEN {}", self.dialect.number(position as f64));
            }
        }
        sql + " END"
    }

    fn number(&self) -> String {
        let Self { dialect, text, .. } = self;
        let finite = |value: &str| format!("CASE WHEN ABS({value}) <= {} THEN {value} END", dialect.number(LARGEST));
        let mut sql = "CASE".to_owned();
        let mut when = |test: &str, value: &str| sql += &format!("\n      WHEN {test} THEN {value}");

        let is_percentage = matches!(self.kind, ColumnKind::Percentage);
        // In PostgreSQL such a column may be text, which the portable test of a type cannot take.
        let tests_type = !(is_percentage && *dialect == Dialect::Portable);
        if tests_type {
            when(&self.is_stored_as_number(), &finite(&self.stored_number()));
        }
        if self.program.doubts_points {
            let digits = format!("LTRIM(REPLACE(REPLACE({text}, '%', ''), ' ', ''))");
            let digits = format!("REPLACE(REPLACE({digits}, '-', ''), '+', '')");
            when(&format!("{digits} LIKE '_%.___' AND LENGTH({digits}) <= 7 AND {digits} NOT LIKE '0%'"), "NULL");
        }
        // Moving the exponent rounds once, so 13.5% has the bits of 0.135.
        let fraction = dialect.try_as_double(&format!("REPLACE(REPLACE({text}, '%', ''), ' ', '') || 'e-2'"));
        // PostgreSQL fails the whole query on text that is out of a double's range.
        let exponent = if *dialect == Dialect::Postgres { "[0-9]{1,2}" } else { "[0-9]{1,3}" };
        match dialect.matches(text, &format!("{DECIMAL}(e[+-]?{exponent})?")) {
            Some(is_number) => when(&is_number, &finite(&dialect.try_as_double(text))),
            None if is_percentage => when(&self.has_shape(&["", "e", "e+", "e-"]), &finite(&dialect.as_double(text))),
            // SQLite casts a word to 0, but only a number equals its own cast.
            None => when(&format!("{} = {}", self.stored_number(), self.column), &finite(&self.stored_number())),
        }
        if is_percentage {
            let has_sign = dialect.matches(text, &format!("{DECIMAL} *%"));
            when(&has_sign.unwrap_or_else(|| self.has_shape(&["%"])), &fraction);
        }
        sql + " END"
    }

    /// A single-precision column is left out. Its text has the digits that were meant: 0.1, and not 0.100000001.
    fn is_stored_as_number(&self) -> String {
        let column = self.column;
        match self.dialect {
            // In SQLite the plus keeps text from being converted for the comparison.
            Dialect::Portable => format!("+{column} = {column} + 0"),
            Dialect::Sqlite => format!("TYPEOF({column}) IN ('integer', 'real')"),
            Dialect::Postgres => {
                let types = ["float8", "numeric", "int8", "int4", "int2"].map(|name| format!("'{name}'::REGTYPE"));
                format!("PG_TYPEOF({column}) IN ({})", types.join(", "))
            }
            Dialect::DuckDb | Dialect::Spark => {
                let kind = format!("LOWER(TYPEOF({column}))");
                self.dialect.matches(&kind, "double|decimal.*|[a-z]*int|u?integer").unwrap_or_default()
            }
            // BigQuery has no single precision. As a literal, only text starts with a quote.
            Dialect::BigQuery => format!("SUBSTR(FORMAT('%T', {column}), 1, 1) NOT IN ('\"', \"'\")"),
            Dialect::Snowflake => format!("TYPEOF(TO_VARIANT({column})) IN ('DOUBLE', 'DECIMAL', 'INTEGER')"),
        }
    }

    fn stored_number(&self) -> String {
        match self.dialect {
            // Snowflake's TRY_CAST takes only text.
            Dialect::Snowflake => format!("AS_DOUBLE(TO_VARIANT({}))", self.column),
            _ => self.dialect.try_as_double(self.column),
        }
    }

    /// Whether the text is a number with one of these endings, without a regular expression. Once its digits are
    /// gone, a number is a sign, a point and the ending.
    fn has_shape(&self, endings: &[&str]) -> String {
        let text = &self.text;
        let mut skeleton = format!("REPLACE({text}, ' %', '%')");
        for digit in 0..=9 {
            skeleton = format!("REPLACE({skeleton}, '{digit}', '')");
        }
        let after_sign = format!("CASE WHEN SUBSTR({text}, 1, 1) IN ('+', '-') THEN 2 ELSE 1 END");
        let shapes: Vec<_> = endings.iter().map(|ending| format!("'{ending}', '.{ending}'")).collect();
        let digits = format!("RTRIM({text}, '% ')");
        format!(
            "SUBSTR({skeleton}, {after_sign}) IN ({}) AND RTRIM({digits}, '0123456789') <> {digits} \
             AND REPLACE({digits}, '%', '') = {digits} AND LTRIM({digits}, '+-.') NOT LIKE 'e%' \
             AND ({digits} NOT LIKE '%e%_-%' AND {digits} NOT LIKE '%e%_+%')",
            shapes.join(", ")
        )
    }

    /// A date, a timestamp, a number, or text such as 2024-03-31 or 2024-03.
    fn date(&self) -> String {
        let Self { dialect, text, .. } = self;
        let day = format!("SUBSTR({text}, 1, 10)");
        let is_day = format!("{day} LIKE '____-__-__' AND SUBSTR({text}, 11, 1) IN ('', ' ', 't')");
        let day_digits = format!("REPLACE({day}, '-', '')");
        let month_digits = format!("REPLACE({text}, '-', '')");
        let is_number = dialect
            .matches(text, DATE_AS_NUMBER)
            .unwrap_or_else(|| format!("LENGTH({text}) < 30 AND {text} NOT LIKE '-%' AND {}", self.has_shape(&[""])));

        let mut sql = "CASE".to_owned();
        let mut when = |test: String, value: String| sql += &format!("\n      WHEN {test} THEN {value}");
        when(
            format!("{is_day} AND {}", self.is_digits(&day_digits, 8)),
            format!("-{}", dialect.try_as_double(&day_digits)),
        );
        when(
            format!("{text} LIKE '____-__' AND {}", self.is_digits(&month_digits, 6)),
            dialect.try_as_double(&month_digits),
        );
        when(is_number, dialect.try_as_double(text));
        sql + " END"
    }

    fn is_digits(&self, text: &str, count: usize) -> String {
        let matches = self.dialect.matches(text, &format!("[0-9]{{{count}}}"));
        matches.unwrap_or_else(|| format!("LENGTH({text}) = {count} AND LTRIM({text}, '0123456789') = ''"))
    }
}
