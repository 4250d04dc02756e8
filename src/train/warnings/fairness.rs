//! Features that fair-lending law restricts, known by their names.

use crate::cell::words;
use crate::model::Field;
use crate::scoring::{PairTerm, Scorer};

/// Regulation B calls someone of this age or over elderly.
const ELDERLY: f64 = 62.0;
const OLDEST: f64 = 125.0;

/// A name, as words and as one run of letters.
struct Name {
    words: Vec<String>,
    joined: String,
}

impl Name {
    fn new(name: &str) -> Self {
        let words = words(name);
        Self { joined: words.concat(), words }
    }

    /// Whether one of its words is in a list that is separated by spaces.
    fn has_word(&self, list: &str) -> bool {
        list.split(' ').any(|listed| self.words.iter().any(|word| word == listed))
    }

    /// Whether it holds one of these, however its words are divided.
    fn has_phrase(&self, list: &str) -> bool {
        list.split(' ').any(|phrase| self.joined.contains(phrase))
    }
}

/// Whether a name suggests sex, race, colour, religion, national origin, marital or family status, pregnancy,
/// disability or public assistance.
pub fn is_protected(name: &str) -> bool {
    const WORDS: &str = "sex male female race racial faith caste foreign foreigner widow widowed divorced married \
        unmarried disabled welfare tanf ssi minority asian latino latina latinx caucasian indigenous aboriginal woman women";
    const PHRASES: &str = "gender ethnic hispanic religio nationality citizen immigra birthplace placeofbirth \
        nationalorigin countryoforigin countryofbirth birthcountry nativecountry foreignworker foreignborn \
        foreignnational foreignstatus marital marriage familystatus familialstatus civilstatus pregnan maternity \
        disabilit handicap publicassist socialassist foodstamp skincolo africanamerican nativeamerican 性别 性別 民族 种族 宗教 国籍 婚 残疾 怀孕";
    let name = Name::new(name);
    let is_colour = name.has_word("color colour") && !name.has_word("car vehicle auto card paint");
    let is_race = name.has_word("black white")
        && !name.has_word("list listed collar label box friday goods book car vehicle card");
    is_colour || is_race || name.has_word(WORDS) || name.has_phrase(PHRASES)
}

pub fn is_postal_code(name: &str) -> bool {
    let name = Name::new(name);
    name.has_word("zip postal plz zcta")
        || name.has_phrase("zipcode postcode postalcode pincode censustract 邮编 邮政编码")
}

/// Whether the feature at this position is a person's age, and someone elderly scores worse by it than someone younger.
pub fn penalises_the_elderly(scorer: &Scorer, position: usize, feature: &Field) -> bool {
    let Some(units_in_a_year) = age_units(&feature.name) else { return false };
    let Some(term) = scorer.terms.iter().find(|term| term.feature == position) else { return false };
    let people = if feature.levels.is_empty() { ages(feature, units_in_a_year) } else { age_bands(feature) };
    let values: Vec<_> = people.iter().map(|people| people.value).collect();
    let mut contributions = vec![0.0; values.len()];
    term.apply(&values, &mut contributions);

    let in_pairs: Vec<_> = scorer.pairs.iter().filter_map(|pair| effects_in_pair(pair, position, &values)).collect();
    // For the customers whose other fields make it the largest.
    let disadvantage = |elderly: usize, younger: usize| {
        let mut sum = contributions[elderly] - contributions[younger];
        for by_other_bin in &in_pairs {
            sum += by_other_bin.iter().map(|effects| effects[elderly] - effects[younger]).fold(f64::MIN, f64::max);
        }
        sum
    };
    // Without a pair, only the best of the younger need be compared.
    let mut younger: Vec<_> = (0..people.len()).filter(|at| people[*at].youngest < ELDERLY).collect();
    if in_pairs.is_empty() {
        younger.sort_by(|a, b| contributions[*a].total_cmp(&contributions[*b]));
        younger.truncate(1);
    }
    let mut elderly = (0..people.len()).filter(|at| people[*at].oldest >= ELDERLY);
    elderly.any(|elderly| younger.iter().any(|younger| disadvantage(elderly, *younger) > 1e-9))
}

/// If the feature at `position` is in the pair: what the pair adds for each of its `values`, by the other feature's bin.
fn effects_in_pair(pair: &PairTerm, position: usize, values: &[f64]) -> Option<Vec<Vec<f64>>> {
    let axis = pair.axes().into_iter().find(|axis| axis.feature == position)?;
    let is_first = pair.rows.feature == position;
    let mut own_bins = vec![0.0; values.len()];
    axis.apply(values, &mut own_bins);
    let other_bins = if is_first { pair.width } else { pair.table.len() / pair.width };
    let effects = |other: usize| {
        let cell = |own: usize| if is_first { own * pair.width + other } else { other * pair.width + own };
        own_bins.iter().map(|own| pair.table[cell(*own as usize)]).collect()
    };
    Some((0..other_bins).map(effects).collect())
}

/// For the name of a person's age, how many of its units make a year.
fn age_units(name: &str) -> Option<f64> {
    const THINGS: &str = "account acct loan credit file bureau trade tradeline line card car vehicle auto property \
        home house building business company firm policy relationship oldest newest youngest avg average";
    let name = Name::new(name);
    if name.has_word("days") && name.has_word("birth") {
        return Some(365.25);
    }
    let is_age = name.has_word("age") || name.has_phrase("年龄 年齡");
    (is_age && !name.has_word(THINGS) && !name.has_word("months month mths days")).then_some(1.0)
}

/// Those who share one value of an age feature.
struct People {
    /// As a term takes it.
    value: f64,
    youngest: f64,
    oldest: f64,
}

/// Each adult age from training's youngest up. Older applicants than training had will be scored too.
fn ages(feature: &Field, units_in_a_year: f64) -> Vec<People> {
    let (Some(min), Some(max)) = (feature.min, feature.max) else { return Vec::new() };
    // Days since birth may be counted backwards.
    let unit = if max <= 0.0 { -units_in_a_year } else { units_in_a_year };
    let youngest = (min / unit).min(max / unit).max(18.0);
    let oldest = (min / unit).max(max / unit);
    if oldest < 18.0 {
        return Vec::new();
    }
    let years = youngest as u32..=oldest.clamp(ELDERLY, OLDEST).ceil() as u32;
    years.map(f64::from).map(|age| People { value: age * unit, youngest: age, oldest: age }).collect()
}

/// Levels such as `45`, `55-64`, `<25` and `65+`.
fn age_bands(feature: &Field) -> Vec<People> {
    let mut bands = Vec::new();
    for (position, level) in feature.levels.iter().enumerate() {
        let ages: Vec<f64> = level.split(|c: char| !c.is_ascii_digit()).filter_map(|age| age.parse().ok()).collect();
        let (Some(first), Some(last)) = (ages.first(), ages.last()) else { continue };
        let name = Name::new(level);
        let youngest = if level.contains(['<', '≤']) || name.has_word("under below") { 0.0 } else { *first };
        let oldest = match *last {
            _ if level.contains(['+', '>', '≥']) || name.has_word("over above older plus") => OLDEST,
            last if youngest == 0.0 && !level.contains(['=', '≤']) => last - 1.0,
            last => last,
        };
        bands.push(People { value: position as f64, youngest, oldest });
    }
    bands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_a_prohibited_basis_in_any_style() {
        let protected = "SEX personal_status_and_sex MaritalStatus national-origin 婚姻状况 NAME_FAMILY_STATUS \
            onPublicAssistance PUBLICASSISTANCE is_pregnant hasDisability foreign_worker skin_colour black isWhite minority";
        for name in protected.split(' ') {
            assert!(is_protected(name), "{name}");
        }
        for name in [
            "essex_branch",
            "grace_period",
            "origination_fee",
            "trace",
            "car_color",
            "family_income",
            "black_list",
            "white_collar",
        ] {
            assert!(!is_protected(name), "{name}");
        }
    }

    #[test]
    fn knows_a_postal_code_and_a_persons_age() {
        assert!(["zip_code", "ZIP3", "PostCode", "postal code"].into_iter().all(is_postal_code));
        assert!(!["zipper_sales", "postage"].into_iter().any(is_postal_code));
        assert!(["AGE", "age_in_years", "ApplicantAge", "DAYS_BIRTH"].iter().all(|name| age_units(name).is_some()));
        assert!(["mortgage", "OWN_CAR_AGE", "account_age", "CLAGE"].iter().all(|name| age_units(name).is_none()));
    }
}
