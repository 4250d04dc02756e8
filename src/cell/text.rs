//! How names and levels are compared.

use unicode_normalization::UnicodeNormalization;

/// Drops surrounding white space, and the invisible marks that copying and pasting leave.
pub fn trim(text: &str) -> &str {
    match text.as_bytes() {
        [first, .., last] | [first @ last] if first.is_ascii_graphic() && last.is_ascii_graphic() => text,
        _ => text.trim_matches(|c: char| {
            c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\u{200e}' | '\u{200f}')
        }),
    }
}

/// The form in which names and levels are compared: trimmed, and blind to letter case and Unicode form.
pub fn fold(text: &str) -> String {
    let mut key = String::new();
    fold_into(text, &mut key);
    key
}

/// As [`fold`], into a string that is used again.
pub fn fold_into(text: &str, key: &mut String) {
    let text = trim(text);
    key.clear();
    if text.is_ascii() {
        key.push_str(text);
        key.make_ascii_lowercase();
    } else {
        // Down, up and down again, so that ß meets SS and ς meets σ.
        let cased = text.nfkd().flat_map(char::to_lowercase).flat_map(char::to_uppercase);
        key.extend(cased.flat_map(char::to_lowercase).nfc());
    }
}

/// Folded text, with PostgreSQL's `t` and `f` as `true` and `false`.
pub fn spell_out_truth(folded: &str) -> &str {
    match folded {
        "t" => "true",
        "f" => "false",
        other => other,
    }
}

/// The words of a name, split at punctuation and at a change to upper case: `CustomerID` is "customer", "id".
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for c in name.chars() {
        let turns_upper = previous.is_lowercase() && c.is_uppercase();
        let turns_numeric = previous.is_alphabetic() && c.is_numeric();
        if turns_upper || turns_numeric {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() { c } else { ' ' });
        previous = c;
    }
    spaced.split_whitespace().map(fold).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_ignore_case_padding_and_unicode_form() {
        for (a, b) in [("caf\u{e9}", " CAFE\u{301}\u{a0}"), ("Straße", "STRASSE"), ("ΟΔΟΣ", "οδος"), ("Ａ１", "a1")]
        {
            assert_eq!(fold(a), fold(b));
        }
        assert_ne!(fold("cafe"), fold("café"));
    }

    #[test]
    fn names_split_into_words() {
        assert_eq!(words("CustomerID"), ["customer", "id"]);
        assert_eq!(words("Unnamed: 0"), ["unnamed", "0"]);
    }
}
