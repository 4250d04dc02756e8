//! What a column's name suggests: an identifier, or a date.

use crate::cell::date::Century;
use crate::cell::words;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IdName {
    #[default]
    No,
    /// Such as `code` or `customer`. It is an identifier only if it never repeats.
    Perhaps,
    /// Such as `customer_id`. It is an identifier if over half of its values are distinct.
    Likely,
}

/// These mark an identifier wherever they stand in a name.
const ID_WORDS: &[&str] = &["id", "ids", "uid", "uuid", "guid", "key", "ref", "index"];
/// These do so only at the end: `loan_no` is one, and `no_of_loans` is not.
const LAST_WORDS: &[&str] = &["no", "nr", "num", "number", "identifier", "reference"];
const WEAK_LAST_WORDS: &[&str] = &["idx", "code", "serial", "row", "rownames", "rowid", "obs", "unnamed", "ssn", "seq"];
const WEAK_ENDINGS: &[&str] = &["序号", "号码", "账号", "客户号"];
/// What has an identifier. By itself such a word may name one, and it may be run together with another: `LOANID`.
const PARTIES: &[&str] = &["customer", "cust", "client", "account", "member", "application", "case", "record"];
/// These name one only when run together with another word.
const OTHER_OWNERS: &[&str] = &["loan", "acct", "user", "app", "contract", "borrower", "id"];

/// Ordinary words that end as `systemloanid` does.
const NOT_IDS: &[&str] = &["aid", "bid", "mid", "oid", "rid", "uid", "valid", "solid", "rapid"];

const DATE_WORDS: &str = "date dates dt dte datum fecha asof datetime timestamp dob birthday birthdate born issued \
    opened closed started ended applied created updated originated origination booked disbursed signed maturity expiry \
    expires vintage cohort snapshot";
/// These say "date" only after another word: `issue_d` and `contract_start`, but not `d` or `start_capital`.
const DATE_ENDINGS: &str = "d on at day start end";
/// A word for an amount or a duration overrules a word for a date: `amount_issued`, `days_since_opened`.
const MEASURE_WORDS: &str = "amount amt amnt balance bal value val sum total tot limit income salary wage earnings \
    revenue sales price cost fee fees principal debt exposure cash spend volume capital shares usd eur gbp count cnt \
    num number per avg mean days months weeks years hours minutes seconds age duration tenure term since elapsed \
    length miles mileage km score";

pub fn id_name(name: &str) -> IdName {
    let mut words = words(name);
    words.retain(|word| word.parse::<u64>().is_err());
    let Some(last) = words.last().map(String::as_str) else {
        return if name.contains(char::is_alphanumeric) { IdName::No } else { IdName::Likely };
    };
    let ends_with_one_of = |endings: &[&str]| {
        let owners = PARTIES.iter().chain(OTHER_OWNERS);
        endings.contains(&last) || owners.filter_map(|owner| last.strip_prefix(owner)).any(|end| endings.contains(&end))
    };
    let has_id_word = words.iter().any(|word| ID_WORDS.contains(&word.as_str())) || name.contains("编号");
    if has_id_word || words == ["unnamed"] || ends_with_one_of(ID_WORDS) || ends_with_one_of(LAST_WORDS) {
        return IdName::Likely;
    }
    let is_party = words.len() == 1 && PARTIES.contains(&last);
    let has_weak_ending = ends_with_one_of(WEAK_LAST_WORDS) || WEAK_ENDINGS.iter().any(|end| last.ends_with(end));
    if is_party || has_weak_ending || hides_an_id(&words) { IdName::Perhaps } else { IdName::No }
}

/// Whether the name has an id inside it, as `systemloanid`, `policyid` and `LoanNr_ChkDgt` do.
fn hides_an_id(words: &[String]) -> bool {
    let ends_with_owner = |text: &str| PARTIES.iter().chain(OTHER_OWNERS).any(|owner| text.ends_with(owner));
    let mut so_far = String::new();
    words.iter().any(|word| {
        so_far.push_str(word);
        let mut stems = ID_WORDS.iter().chain(LAST_WORDS).filter_map(|ending| so_far.strip_suffix(ending));
        let ends_as_id = word.ends_with("id") && !NOT_IDS.iter().any(|ordinary| word.ends_with(ordinary));
        ends_as_id || stems.any(ends_with_owner)
    })
}

/// Most dates of a loan book have passed, or soon will. A loan may mature decades from now.
pub fn century(name: &str) -> Century {
    const YEARS_AHEAD: u16 = 10;
    const YEARS_TO_MATURITY: u16 = 50;
    let is_ahead = |word: &String| {
        ["matur", "expir", "到期"].iter().any(|stem| word.contains(stem))
            || ["mat", "matdate", "exp", "expdate", "due", "duedate", "end", "enddate", "until"].contains(&&**word)
    };
    Century::ending_in(if words(name).iter().any(is_ahead) { YEARS_TO_MATURITY } else { YEARS_AHEAD })
}

/// Whether numbers under this name could be a spreadsheet's day numbers.
pub fn names_a_date(name: &str) -> bool {
    let words = words(name);
    let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let says_date = |word: &String| {
        let is_run_together = word.ends_with("date") && !is_in("update candidate mandate", word);
        is_in(DATE_WORDS, word) || is_run_together || word.ends_with("日期")
    };
    let ends_as_date = matches!(&words[..], [_, .., last] if is_in(DATE_ENDINGS, last));
    (words.iter().any(says_date) || ends_as_date) && !words.iter().any(|word| is_in(MEASURE_WORDS, word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_ids_by_name() {
        let likely =
            "|ID|customer_id|CustomerID|LOANID|SK_ID_CURR|Unnamed: 0|Loan No.|LoanNr|__index_level_0__|客户编号|#";
        for name in likely.split('|') {
            assert_eq!(id_name(name), IdName::Likely, "{name}");
        }
        for name in ["customer", "zip_code", "rownames", "systemloanid", "LoanNr_ChkDgt", "POLICYID", "bankacctno"] {
            assert_eq!(id_name(name), IdName::Perhaps, "{name}");
        }
        for name in [
            "hours",
            "paid",
            "totalpaid",
            "liquid_assets",
            "amount_paid",
            "num_loans",
            "no_of_cards",
            "loan",
            "income",
            "2019",
        ] {
            assert_eq!(id_name(name), IdName::No, "{name}");
        }
    }

    #[test]
    fn tells_dates_by_name() {
        for name in ["issued", "open_dt", "issue_d", "DisbursalDate", "APPDATE", "created_at", "放款日期"] {
            assert!(names_a_date(name), "{name}");
        }
        for name in ["amount_issued", "days_open", "open_credit", "income", "d", "salary_at_start", "mandate"] {
            assert!(!names_a_date(name), "{name}");
        }
    }
}
