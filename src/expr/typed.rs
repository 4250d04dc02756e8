//! The types of an expression's parts, and how parts of different types meet.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Comparison, Condition, Expr};
use crate::cell::date::{self, Order};
use crate::cell::{Rules, fold, number, trim};

/// What the doubles of a column or a formula stand for.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Number,
    /// yyyymmdd.
    Date,
    /// A position among these levels.
    Text(Arc<[String]>),
}

/// A part of an expression.
#[derive(Clone, Debug)]
pub enum Typed {
    Value(Expr, Kind),
    Truth(Condition),
    /// It takes the type of what it meets, so `'2022-01-01'` is a date beside a date.
    Literal(Literal),
}

#[derive(Clone, Debug)]
pub enum Literal {
    Null,
    Number(f64),
    Text(String),
    Truth(bool),
}

/// Parts that were brought to one type.
pub struct Unified {
    pub values: Vec<Expr>,
    pub kind: Kind,
}

impl Typed {
    /// For an error message.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Value(_, Kind::Number) | Self::Literal(Literal::Number(_)) => "a number",
            Self::Value(_, Kind::Date) => "a date",
            Self::Value(_, Kind::Text(_)) | Self::Literal(Literal::Text(_)) => "text",
            Self::Truth(_) | Self::Literal(Literal::Truth(_)) => "true or false",
            Self::Literal(Literal::Null) => "null",
        }
    }

    /// What it takes to go through its levels once. A long level counts as several.
    pub fn level_work(&self) -> usize {
        let Self::Value(_, Kind::Text(levels)) = self else { return 0 };
        levels.iter().map(|level| 1 + level.len() / 64).sum()
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Self::Value(_, Kind::Text(_)))
    }

    pub fn is_number_literal(&self) -> bool {
        matches!(self, Self::Literal(Literal::Number(_)))
    }

    /// Whether it is text such as `'Dec-69'`.
    pub fn has_short_year(&self) -> bool {
        matches!(self, Self::Literal(Literal::Text(text)) if date::has_short_year(trim(text)))
    }

    /// True counts as 1, and false as 0.
    pub fn to_number(&self) -> Option<Expr> {
        match self {
            Self::Value(value, Kind::Number) => Some(value.clone()),
            Self::Value(..) => None,
            Self::Truth(condition) => Some(condition.as_number()),
            Self::Literal(Literal::Null) => Some(Expr::Null),
            Self::Literal(Literal::Number(value)) => Some((*value).into()),
            Self::Literal(Literal::Truth(truth)) => Some(f64::from(*truth).into()),
            Self::Literal(Literal::Text(text)) => number::plain(trim(text)).map(Expr::from),
        }
    }

    pub fn to_date(&self) -> Option<Expr> {
        match self {
            Self::Value(value, Kind::Date) => Some(value.clone()),
            Self::Literal(Literal::Null) => Some(Expr::Null),
            Self::Literal(Literal::Text(text)) => match date::read(trim(text))? {
                (_, Order::Either) => None,
                (date, _) => Some(f64::from(date).into()),
            },
            Self::Literal(Literal::Number(value)) => date::from_digits(*value).map(Expr::from),
            _ => None,
        }
    }

    pub fn to_truth(&self) -> Option<Condition> {
        let is_one = |value: Expr| Condition::Compare(Comparison::Equal, value, 1.0.into());
        match self {
            Self::Truth(condition) => Some(condition.clone()),
            Self::Literal(Literal::Truth(_) | Literal::Null) => self.to_number().map(is_one),
            // A file's booleans are stored as these two levels.
            Self::Value(_, Kind::Text(levels))
                if levels.iter().all(|level| matches!(&*Rules::Meant.key(level), "true" | "false")) =>
            {
                compare(Comparison::Equal, self, &Self::Literal(Literal::Truth(true)), Rules::Meant)
            }
            _ => None,
        }
    }

    /// A position, and the levels that it is among.
    fn to_text(&self) -> Option<(Expr, Arc<[String]>)> {
        match self {
            Self::Value(position, Kind::Text(levels)) => Some((position.clone(), levels.clone())),
            Self::Literal(Literal::Null) => Some((Expr::Null, Arc::default())),
            Self::Literal(literal) => Some((0.0.into(), Arc::new([literal.spelling()?]))),
            _ => None,
        }
    }
}

impl Literal {
    fn spelling(&self) -> Option<String> {
        match self {
            Self::Null => None,
            Self::Number(value) => Some(number::spell(*value)),
            Self::Text(text) => Some(trim(text).to_owned()),
            Self::Truth(truth) => Some(truth.to_string()),
        }
    }
}

/// `None` if the parts have no type in common.
pub fn unify(parts: &[Typed]) -> Option<Unified> {
    let deciding = parts.iter().find(|part| !matches!(part, Typed::Literal(_)));
    let deciding = deciding.or_else(|| parts.iter().find(|part| matches!(part, Typed::Literal(Literal::Text(_)))));
    match deciding {
        Some(Typed::Value(_, Kind::Text(_)) | Typed::Literal(_)) => unify_text(parts),
        Some(Typed::Value(_, Kind::Date)) => {
            Some(Unified { values: parts.iter().map(Typed::to_date).collect::<Option<_>>()?, kind: Kind::Date })
        }
        _ => Some(Unified { values: parts.iter().map(Typed::to_number).collect::<Option<_>>()?, kind: Kind::Number }),
    }
}

/// Renumbers every part by one sorted list of all their levels, so that positions compare as the text does.
fn unify_text(parts: &[Typed]) -> Option<Unified> {
    let parts: Vec<_> = parts.iter().map(Typed::to_text).collect::<Option<_>>()?;
    let mut spellings = BTreeMap::new();
    for level in parts.iter().flat_map(|(_, levels)| levels.iter()) {
        spellings.entry(fold(level)).or_insert(level);
    }
    let keys: Vec<&String> = spellings.keys().collect();
    let rank = |level: &String| keys.binary_search(&&fold(level)).map_or(f64::NAN, |at| at as f64);
    let values = parts.iter().map(|(position, levels)| Expr::nth(position.clone(), levels.iter().map(rank)));
    let values = values.map(Expr::simplified).collect();
    Some(Unified { values, kind: Kind::Text(spellings.into_values().cloned().collect()) })
}

/// `None` if the two cannot be compared.
pub fn compare(comparison: Comparison, left: &Typed, right: &Typed, rules: Rules) -> Option<Condition> {
    if let (Typed::Literal(_), Typed::Value(..), Comparison::Equal | Comparison::NotEqual) = (left, right, comparison) {
        return compare(comparison, right, left, rules);
    }
    if let (Typed::Value(position, Kind::Text(levels)), Typed::Literal(literal)) = (left, right)
        && let Some(spelling) = literal.spelling()
    {
        let key = rules.key(&spelling);
        let folded = fold(&spelling);
        return Some(match comparison {
            Comparison::Equal => among(position, levels, |level| rules.key(level) == key),
            Comparison::NotEqual => !among(position, levels, |level| rules.key(level) == key),
            _ => among(position, levels, |level| comparison.holds(&fold(level), &folded)),
        });
    }
    let [left, right] = unify(&[left.clone(), right.clone()])?.values.try_into().ok()?;
    Some(Condition::Compare(comparison, left, right))
}

/// `value IN (list)`. `None` if they cannot be compared.
pub fn is_in(value: &Typed, list: &[Typed], rules: Rules) -> Option<Condition> {
    let key =
        |item: &Typed| if let Typed::Literal(literal) = item { Some(rules.key(&literal.spelling()?)) } else { None };
    if let Typed::Value(position, Kind::Text(levels)) = value
        && let Some(keys) = list.iter().map(key).collect::<Option<foldhash::HashSet<_>>>()
    {
        return Some(among(position, levels, |level| keys.contains(&rules.key(level))));
    }
    let parts: Vec<_> = [value].into_iter().chain(list).cloned().collect();
    let mut items = unify(&parts)?.values;
    let value = items.remove(0);
    let constant = |item: &Expr| if let Expr::Constant(value) = item { Some(*value) } else { None };
    match items.iter().map(constant).collect::<Option<Vec<_>>>() {
        Some(constants) if !constants.is_empty() => Some(Condition::In(value, constants)),
        _ => Condition::any(items.iter().map(|item| value.compare(Comparison::Equal, item)).collect()),
    }
}

/// Whether the level at `position` is one of those that are `wanted`.
fn among(position: &Expr, levels: &[String], wanted: impl Fn(&str) -> bool) -> Condition {
    let matching = levels.iter().enumerate().filter(|(_, level)| wanted(level));
    let positions: Vec<_> = matching.map(|(at, _)| at as f64).collect();
    if positions.is_empty() {
        // No position is negative, and a null must stay null.
        return position.compare(Comparison::Less, 0.0);
    }
    Condition::In(position.clone(), positions)
}
