use super::*;
use crate::cell::Rules;

const NULL: f64 = f64::NAN;
const NAMES: [&str; 6] = ["a", "b", "home", "work place", "date", "active"];
const ROWS: [[f64; 3]; 6] = [
    [6.0, -1.0, NULL],
    [4.0, 0.0, 2.0],
    [0.0, 1.0, NULL],
    [1.0, 1.0, 0.0],
    [20_240_301.0, 20_230_301.0, NULL],
    [0.0, 1.0, NULL],
];

fn scope(name: &str) -> Result<Operand, String> {
    let variable = NAMES.iter().position(|known| *known == name).ok_or(format!("no column {name}"))?;
    let text = |levels: &[&str]| Kind::Text(levels.iter().map(|level| level.to_string()).collect());
    let kind = match name {
        "home" => text(&["Rent", "own"]),
        "work place" => text(&["36", "RENT"]),
        "active" => text(&["TRUE", "FALSE"]),
        "date" => Kind::Date,
        _ => Kind::Number,
    };
    Ok(Operand::new(Expr::Variable(variable), kind))
}

/// The three rows' results, with `-` for null.
fn results(text: &str) -> String {
    let formula = Formula::parse(text, &scope, Rules::Meant).unwrap_or_else(|cause| panic!("{text} {cause}"));
    let mut values = [0.0; 3];
    formula.expr.evaluate(&|variable| &ROWS[variable], &mut values, &mut Scratch::default());
    let spell = |value: f64| match &formula.kind {
        _ if value.is_nan() => "-".to_owned(),
        Kind::Text(levels) => levels[value as usize].clone(),
        _ => value.to_string(),
    };
    values.map(spell).join(" ")
}

#[test]
fn null_spreads_and_what_is_not_finite_is_null() {
    for (text, expected) in [
        ("a / b", "1.5 - -"),
        ("coalesce(a / b, -b, 7)", "1.5 -0 -2"),
        ("1 - a - b * 2", "-13 2 -"),
        ("7 / 2", "3.5 3.5 3.5"),
        ("1 / (1e308 * a)", "- -0.00000 -"),
        ("ln(b / 4) + sqrt(b)", "2 - 0.72"),
        ("sqrt(a) IS NULL", "0 1 1"),
        ("least(a, b, 5)", "4 -1 -"),
        ("GREATEST(b, abs(a))", "6 1 -"),
        ("(a > 0) + (b > 0)", "2 0 -"),
    ] {
        let found = results(text);
        let agrees = found.split(' ').zip(expected.split(' ')).all(|(found, expected)| match expected.contains('.') {
            true => found.starts_with(expected),
            false => found == expected,
        });
        assert!(agrees, "{text} gave {found}");
    }
}

#[test]
fn logic_has_three_values() {
    for (text, expected) in [
        ("a > 0 AND b > 0", "1 0 -"),
        ("a > 0 AND b > 9", "0 0 0"),
        ("a > 0 OR b > 0", "1 0 1"),
        ("NOT (a > 0 OR b > 9)", "0 1 -"),
        ("a NOT IN (6, 7)", "0 1 -"),
        ("a IN (6, NULL)", "1 - -"),
        ("a NOT BETWEEN -1 AND b", "1 0 -"),
        ("CASE WHEN a > 0 THEN 1 WHEN b >= 0 THEN 2 END", "1 2 2"),
        ("CASE a WHEN 6 THEN b END", "4 - -"),
        ("NOT coalesce(a > 0, FALSE)", "0 1 1"),
        ("active AND TRUE", "1 0 -"),
    ] {
        assert_eq!(results(text), expected, "{text}");
    }
}

#[test]
fn text_compares_as_levels_do_and_dates_as_days() {
    for (text, expected) in [
        ("home = ' RENT '", "1 0 -"),
        ("'rent' <> home", "0 1 -"),
        ("home IN ('boat')", "0 0 -"),
        ("home < 'p'", "0 1 -"),
        ("home = \"work place\"", "1 0 -"),
        ("`work place` = 36", "0 0 1"),
        ("coalesce(home, 'none')", "Rent own none"),
        ("CASE WHEN a > 0 THEN 'high' ELSE home END", "high own -"),
        ("home IS NOT NULL", "1 1 0"),
        ("days_between('2023-02-28', date)", "367 1 -"),
        ("date >= DATE '2024-01-01' AND date > 202402", "1 0 -"),
    ] {
        assert_eq!(results(text), expected, "{text}");
    }
}

#[test]
fn a_mistake_is_quoted() {
    let doubling = (0..20).fold("a".to_owned(), |inner, _| format!("({inner} BETWEEN 0 AND 1)"));
    for (text, words) in [
        ("c + 1", "no column c"),
        ("median(a)", "median(a)"),
        ("home + 1", "\"home\" is text"),
        ("date - date", "days_between"),
        ("date > '01/02/2024'", "01/02/2024"),
        ("a AND b", "true or false"),
        ("a IN (SELECT 1)", "SELECT 1"),
        ("a % 2", "% 2"),
        ("a; b", "; b"),
        ("a LIKE 'x'", "LIKE 'x'"),
        ("abs(a, b)", "one number"),
        ("CASE WHEN a > 1 THEN", "CASE WHEN"),
        ("1e999", "1e999"),
        ("", "cannot be read"),
        (&format!("{}1{}", "(".repeat(33), ")".repeat(33)), "32 deep"),
        (&format!("{}a > 1", "NOT ".repeat(1000)), "32 deep"),
        (&format!("{}1", "1*".repeat(2047)), "32 deep"),
        (&"1".repeat(4097), "4 KiB"),
        (&doubling, "too complex"),
    ] {
        let cause = Formula::parse(text, &scope, Rules::Meant).unwrap_err();
        assert!(cause.contains(words), "{text} {cause}");
    }
}

#[test]
fn long_chains_and_32_levels_are_allowed() {
    assert_eq!(results(&format!("{}b", "1+".repeat(2000))), "2004 2000 2002");
    assert_eq!(results(&format!("{}b{}", "(1+".repeat(32), ")".repeat(32))), "36 32 34");
}

#[test]
fn a_condition_splits_at_each_and() {
    let parts = conjuncts("(a > 1 and \"work place\" = 'it''s') AND (abs(b) BETWEEN 1 AND 2 OR active)").unwrap();
    let texts: Vec<_> = parts.iter().map(|part| &part.text).collect();
    assert_eq!(texts, ["a > 1", "\"work place\" = 'it''s'", "abs(b) BETWEEN 1 AND 2 OR active"]);
    assert_eq!(parts[2].columns, ["b", "active"]);
}

#[test]
fn a_short_text_cannot_ask_for_much_work() {
    let levels = Kind::Text((0..10_000).map(|level| level.to_string()).collect());
    let scope = |name: &str| {
        let kind = if name == "t" { levels.clone() } else { Kind::Number };
        Ok(Operand::new(Expr::Variable(0), kind))
    };
    let large = (0..9).fold("a".to_owned(), |inner, _| format!("({inner} BETWEEN 0 AND 1)"));
    for text in [format!("coalesce({}t)", "t,".repeat(2000)), format!("{large} IN ({}a)", "a,".repeat(1800))] {
        assert!(Formula::parse(&text, &scope, Rules::Meant).unwrap_err().contains("too complex"));
    }
    let codes: Vec<_> = (0..500).map(|level| format!("'{level}'")).collect();
    assert!(Formula::parse(&format!("t IN ({})", codes.join(",")), &scope, Rules::Meant).is_ok());
}
