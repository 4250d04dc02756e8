//! Writes CSV that a spreadsheet shows and never runs.

use crate::cell::number;

#[derive(Default)]
pub struct Csv {
    pub bytes: Vec<u8>,
}

impl Csv {
    pub fn text(&mut self, text: &str) {
        // Semicolons and tabs too, since a spreadsheet in another locale splits on those.
        let needs_quotes = text.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r' | b';' | b'\t'));
        if needs_quotes {
            self.bytes.push(b'"');
        }
        if looks_like_formula(text) {
            self.bytes.push(b'\'');
        }
        if needs_quotes {
            self.bytes.extend(text.replace('"', "\"\"").as_bytes());
            self.bytes.push(b'"');
        } else {
            self.bytes.extend(text.as_bytes());
        }
        self.bytes.push(b',');
    }

    pub fn number(&mut self, value: f64) {
        self.bytes.extend(zmij::Buffer::new().format(value).as_bytes());
        self.bytes.push(b',');
    }

    pub fn blanks(&mut self, count: usize) {
        self.bytes.extend(std::iter::repeat_n(b',', count));
    }

    pub fn end_row(&mut self) {
        self.bytes.pop();
        self.bytes.push(b'\n');
    }
}

/// A cell's text, without the mark that keeps a spreadsheet from running it.
pub fn as_typed(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| looks_like_formula(text)).unwrap_or(cell)
}

fn looks_like_formula(text: &str) -> bool {
    let Some(unsigned) = text.strip_prefix(['+', '-']) else {
        return text.starts_with(['=', '@', '\t', '\r', '＝', '＠', '＋', '－']);
    };
    let is_digits = !unsigned.is_empty() && unsigned.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b','));
    !is_digits && number::plain(text).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_are_disarmed_and_numbers_are_not() {
        let mut csv = Csv::default();
        for text in ["=1+1", "-12.5", "-1+2", "+44", "@x", "a,\"b\"", "007", "-"] {
            csv.text(text);
        }
        csv.end_row();
        assert_eq!(String::from_utf8(csv.bytes).unwrap(), "'=1+1,-12.5,'-1+2,+44,'@x,\"a,\"\"b\"\"\",007,'-\n");
    }
}
