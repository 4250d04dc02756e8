//! What the caller can say about a file.

use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use crate::base::{Result, fail, quoted};
use crate::cell::decimal::Mark;
use crate::cell::fold;

/// Overrides for what is otherwise told from the file itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams, clap::Args)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ReadOptions {
    /// What separates cells: `comma`, `semicolon`, `tab`, `pipe`, `space` or one character.
    #[arg(long)]
    pub delimiter: Option<String>,
    /// How a quote is written inside quotes: `quote` for `""`, the default, or `backslash` for `\"`.
    #[arg(long)]
    pub escape: Option<String>,
    /// The decimal mark: `point` or `comma`, or the character.
    #[arg(long)]
    pub decimal: Option<String>,
    /// The text's encoding, such as `gbk` or `windows-1252`, where it is not UTF-8 and has no byte-order mark.
    #[arg(long)]
    pub encoding: Option<String>,
    /// The line of the column names, from 1. With 0 there is none, and the columns are called `c1`, `c2` and so on.
    #[arg(long)]
    pub header_line: Option<u64>,
    /// The workbook's sheet, by name or by position from 1.
    #[arg(long)]
    pub sheet: Option<String>,
    /// A value that means "missing". Repeatable.
    #[arg(long, allow_hyphen_values = true)]
    #[param(required = false)]
    pub missing: Vec<String>,
    /// A column to read as text, though it looks like numbers or dates. Repeatable.
    #[arg(long, value_name = "COLUMN")]
    #[param(required = false)]
    pub text: Vec<String>,
    /// A column to keep as numbers, though it has labels or looks like dates or an identifier. Repeatable.
    #[arg(long, value_name = "COLUMN")]
    #[param(required = false)]
    pub number: Vec<String>,
}

impl ReadOptions {
    /// Refuses bad overrides, which can be done before the file has arrived.
    pub(crate) fn check(&self) -> Result<()> {
        if let Some(both) = self.number.iter().find(|name| self.is_text(name)) {
            fail!(MalformedRequest, "column {} is given as both text and number; choose one", quoted(both));
        }
        self.delimiter_byte()?;
        self.escapes_with_backslash()?;
        self.mark()?;
        self.text_encoding()?;
        Ok(())
    }

    pub(crate) fn is_text(&self, column: &str) -> bool {
        self.text.iter().any(|name| fold(name) == fold(column))
    }

    pub(crate) fn is_number(&self, column: &str) -> bool {
        self.number.iter().any(|name| fold(name) == fold(column))
    }

    pub(crate) fn delimiter_byte(&self) -> Result<Option<u8>> {
        let Some(given) = &self.delimiter else { return Ok(None) };
        Ok(Some(match given.as_bytes() {
            b"comma" => b',',
            b"semicolon" => b';',
            b"tab" | b"\\t" => b'\t',
            b"pipe" => b'|',
            b"space" => b' ',
            [byte] if !byte.is_ascii_alphanumeric() && !b"\"\r\n\0".contains(byte) => *byte,
            _ => fail!(
                MalformedRequest,
                "delimiter {} is not comma, semicolon, tab, pipe, space or one punctuation mark",
                quoted(given)
            ),
        }))
    }

    pub(crate) fn escapes_with_backslash(&self) -> Result<bool> {
        match self.escape.as_deref() {
            None | Some("quote" | "\"") => Ok(false),
            Some("backslash" | "\\") => Ok(true),
            Some(other) => fail!(MalformedRequest, "escape {} is neither quote nor backslash", quoted(other)),
        }
    }

    pub(crate) fn mark(&self) -> Result<Option<Mark>> {
        Ok(match self.decimal.as_deref() {
            None => None,
            Some("." | "point" | "dot") => Some(Mark::Point),
            Some("," | "comma") => Some(Mark::Comma),
            Some(other) => fail!(MalformedRequest, "decimal {} is neither point nor comma", quoted(other)),
        })
    }

    /// For a format whose files declare their own.
    pub(crate) fn given_encoding(&self) -> Result<Option<&'static Encoding>> {
        self.encoding.is_some().then(|| self.text_encoding()).transpose()
    }

    pub(crate) fn text_encoding(&self) -> Result<&'static Encoding> {
        let label = self.encoding.as_deref().unwrap_or("utf-8");
        match Encoding::for_label_no_replacement(label.as_bytes()) {
            Some(encoding) => Ok(encoding),
            None => fail!(
                MalformedRequest,
                "encoding {} is unknown; use a name such as gbk, windows-1252 or utf-16le",
                quoted(label)
            ),
        }
    }
}
