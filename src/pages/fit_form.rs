//! The form of a fit, and its translation to and from the options of the API.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{as_options, typed};
use crate::base::{Code, Result, fail, parse_json};
use crate::report::figures::in_words;
use crate::table::{Column, ColumnType, Summary};
use crate::train::FitOptions;

const HOLDOUT: f64 = 0.25;
const FOLDS: u64 = 5;

/// Columns go by their positions, since a browser may change the line breaks in a name.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct FitForm {
    /// A job whose options are to fill the form in.
    pub again: Option<String>,
    pub target: Option<usize>,
    pub name: String,
    /// Positions among the target's values.
    pub positive: Vec<usize>,
    pub negative: Vec<usize>,
    pub kind: Kind,
    pub validation: Validation,
    /// For validation on later loans: the column of dates, and the first day that is kept out.
    pub later_by: Option<usize>,
    pub later_from: String,
    pub exclude: Vec<usize>,
    pub max_features: Option<u32>,
    pub averages_unseen: bool,
    /// A column, or `none`. Empty leaves it to the fit.
    pub group: String,
    pub weight: Option<usize>,
    pub weight_kind: String,
    pub start: Option<usize>,
    pub as_of: String,
    pub observed: Option<usize>,
    pub defaulted_at: Option<usize>,
    /// Months, with commas between them.
    pub horizons: String,
    /// Any other options, as a JSON object.
    pub more: String,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Plain,
    Scorecard,
    Curves,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Validation {
    #[default]
    Holdout,
    Later,
    Folds,
    None,
}

impl FitForm {
    pub fn target<'a>(&self, summary: &'a Summary) -> Option<&'a Column> {
        summary.columns.get(self.target?)
    }

    pub fn group_column(&self) -> Option<usize> {
        self.group.parse().ok()
    }

    /// The options as the API would be sent them, so that both are checked alike.
    pub fn options(&self, dataset: &str, summary: &Summary) -> Result<FitOptions> {
        let mut options = self.chosen(summary)?;
        options["dataset"] = dataset.into();
        if let Some(text) = typed(&self.more) {
            for (option, value) in parse_json::<Map<String, Value>>(text.as_bytes(), Code::InvalidOptions)? {
                // One kind of validation is always ticked, so the first cannot be taken for a choice.
                if option == "validation" && self.validation == Validation::default() && !is_only_seed(&value) {
                    options[option] = value;
                } else {
                    merge(&mut options[&option], value, &option)?;
                }
            }
        }
        as_options(&options)
    }

    /// What the controls say.
    fn chosen(&self, summary: &Summary) -> Result<Value> {
        let Some(target) = self.target(summary) else {
            fail!(InvalidTarget, "choose the column that shows which loans defaulted");
        };
        let column = |at: Option<usize>| Some(summary.columns.get(at?)?.name.as_str());
        let labels = |chosen: &[usize]| unless_empty(chosen.iter().filter_map(|at| target.values.as_ref()?.get(*at)));
        let validation = match self.validation {
            Validation::Holdout => json!({"holdout": HOLDOUT}),
            Validation::Later => match (column(self.later_by), typed(&self.later_from)) {
                (Some(column), Some(from)) => json!({"column": column, "from": from}),
                _ => fail!(InvalidOptions, "to validate on later loans, choose a column of dates and a day"),
            },
            Validation::Folds => json!({"folds": FOLDS}),
            Validation::None => Value::Null,
        };
        let time = without_nulls(json!({
            "start": column(self.start),
            "as_of": typed(&self.as_of),
            "observed": column(self.observed),
            "defaulted_at": column(self.defaulted_at),
            "horizons": self.horizons()?,
        }));
        Ok(without_nulls(json!({
            "target": target.name,
            "positive": labels(&self.positive),
            "negative": labels(&self.negative),
            "scorecard": (self.kind == Kind::Scorecard).then(Map::new),
            "curves": (self.kind == Kind::Curves).then(Map::new),
            "validation": validation,
            "exclude": unless_empty(self.exclude.iter().filter_map(|at| column(Some(*at)))),
            "max_features": self.max_features,
            "unseen": self.averages_unseen.then_some("average"),
            "group": if self.group == "none" { json!(false) } else { json!(column(self.group_column())) },
            "weight": column(self.weight),
            "weight_kind": typed(&self.weight_kind),
            "time": (time != json!({})).then_some(time),
        })))
    }

    fn horizons(&self) -> Result<Option<Vec<u32>>> {
        match self.horizons.split([',', ' ']).filter_map(typed).map(|months| months.parse()).collect() {
            Ok(horizons) => Ok(Some(horizons).filter(|horizons: &Vec<_>| !horizons.is_empty())),
            Err(_) => fail!(InvalidOptions, "horizons are whole numbers of months, such as 12, 24"),
        }
    }

    /// The form that gives these options again. Whatever has no control goes under More options.
    pub fn of_options(name: String, options: &FitOptions, summary: &Summary) -> Self {
        let mut given = Value::Object(options.given());
        let find = summary.finder();
        let column = |name: &Value| find(name.as_str()?);
        let is_date = |at: &usize| summary.columns[*at].kind == ColumnType::Date;
        let text = |value: &Value| if value.is_null() { String::new() } else { in_words(value) };
        let target = find(&options.target);
        let values = target.and_then(|at| summary.columns[at].values.as_deref()).unwrap_or_default();
        let labels = |chosen: &Value| -> Vec<usize> {
            listed(chosen).filter_map(|label| values.iter().position(|value| label == value)).collect()
        };
        let later_by = column(&given["validation"]["column"]).filter(is_date);
        let time = &given["time"];
        let mut form = Self {
            again: None,
            target,
            name,
            positive: labels(&given["positive"]),
            negative: labels(&given["negative"]),
            kind: match (&options.scorecard, &options.curves) {
                (Some(_), _) => Kind::Scorecard,
                (_, Some(_)) => Kind::Curves,
                _ => Kind::Plain,
            },
            validation: match &given["validation"] {
                _ if later_by.is_some() => Validation::Later,
                validation if validation["holdout"] == HOLDOUT => Validation::Holdout,
                validation if validation["folds"] == FOLDS => Validation::Folds,
                _ => Validation::None,
            },
            later_by,
            later_from: later_by.map(|_| text(&given["validation"]["from"])).unwrap_or_default(),
            exclude: listed(&given["exclude"]).filter_map(column).collect(),
            max_features: given["max_features"].as_u64().and_then(|most| most.try_into().ok()),
            averages_unseen: given["unseen"] == "average",
            group: match &given["group"] {
                Value::Bool(false) => "none".into(),
                name => column(name).map(|at| at.to_string()).unwrap_or_default(),
            },
            weight: column(&given["weight"]),
            weight_kind: text(&given["weight_kind"]),
            start: column(&time["start"]),
            observed: column(&time["observed"]),
            as_of: text(&time["as_of"]),
            defaulted_at: column(&time["defaulted_at"]),
            horizons: listed(&time["horizons"]).map(Value::to_string).collect::<Vec<_>>().join(", "),
            more: String::new(),
        };
        // Going live is decided afresh, since nothing on the form would show that it had been asked for.
        subtract(&mut given, &json!({"promote": true}));
        if let Ok(chosen) = form.chosen(summary) {
            subtract(&mut given, &chosen);
        }
        if given != json!({}) {
            form.more = given.to_string();
        }
        form
    }
}

fn is_only_seed(validation: &Value) -> bool {
    validation.as_object().is_some_and(|keys| keys.keys().all(|key| key == "seed"))
}

fn unless_empty<T>(items: impl Iterator<Item = T>) -> Option<Vec<T>> {
    Some(items.collect()).filter(|items: &Vec<T>| !items.is_empty())
}

fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

/// The items of a list. A single value stands for a list of one, and null for an empty one.
fn listed(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter(|item| !item.is_null())
}

/// Adds what was typed to what the controls say. Neither is ever dropped for the other.
fn merge(chosen: &mut Value, typed: Value, option: &str) -> Result<()> {
    match (chosen, typed) {
        (chosen @ Value::Null, typed) => *chosen = typed,
        (Value::Array(chosen), typed) => {
            let more: Vec<_> = listed(&typed).filter(|item| !chosen.contains(item)).cloned().collect();
            chosen.extend(more);
        }
        (Value::Object(chosen), Value::Object(typed)) => {
            for (key, value) in typed {
                merge(chosen.entry(key).or_insert(Value::Null), value, option)?;
            }
        }
        (chosen, typed) if *chosen == typed => {}
        _ => fail!(InvalidOptions, "the form and More options disagree about {option}; change one of them"),
    }
    Ok(())
}

/// Undoes [`merge`]: removes from `options` what `chosen` already says.
fn subtract(options: &mut Value, chosen: &Value) {
    let Value::Object(fields) = options else { return };
    fields.retain(|key, value| {
        let said = &chosen[key];
        if value.is_object() && said.is_object() {
            subtract(value, said);
            return *value != json!({});
        }
        let is_said = |item: &Value| listed(said).any(|each| each == item);
        let rest: Vec<_> = listed(value).filter(|item| !is_said(item)).cloned().collect();
        let has_rest = !rest.is_empty();
        if value.is_array() {
            *value = rest.into();
        }
        has_rest
    });
}
