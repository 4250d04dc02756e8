//! A flag for each option of a fit or a revision. They are made from the options' schema, so that none can be forgotten.

use std::marker::PhantomData;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use utoipa::PartialSchema;

use super::errors::flag_for;
use crate::revision::ReviseOptions;
use crate::train::FitOptions;

const HEADING: &str = "Options of the model (a list is a,b; a map is key=value,key=value; either can be JSON)";

/// The JSON body of a request.
pub trait Options: PartialSchema + DeserializeOwned {
    /// The smallest body that can be read.
    fn least() -> Value;
}

impl Options for FitOptions {
    fn least() -> Value {
        json!({"dataset": "", "target": ""})
    }
}

impl Options for ReviseOptions {
    fn least() -> Value {
        json!({})
    }
}

/// What a flag means when it is given with no value.
fn value_when_bare(option: &str) -> Option<&'static str> {
    match option {
        "scorecard" | "curves" | "points" => Some("{}"),
        "promote" | "breaking" | "sampled" => Some("true"),
        _ => None,
    }
}

/// A flag whose value is optional takes the next word, so `fit --curves loans.csv` would have no file.
fn not_a_file(text: &str) -> Result<String, &'static str> {
    if text.contains(['=', '{']) || text.parse::<bool>().is_ok() {
        Ok(text.to_owned())
    } else {
        Err("give the flag alone, or with a value as --help shows. A file goes before it")
    }
}

/// A value to show, for the options whose descriptions do not show their form.
fn example(option: &str) -> Option<&'static str> {
    match option {
        "validation" => Some("holdout=0.2"),
        "time" => Some("start=issued,as_of=2025-01-15,defaulted_at=default_date,horizons=12,24"),
        "signs" => Some("income=negative,arrears=positive"),
        "reference" => Some("housing=own"),
        "fields" => Some("debt_ratio=bureau.debtRatio"),
        "reason_codes" => Some("income=R07"),
        "points" => Some("base=600,odds=50,pdo=20"),
        "scorecard" => Some("max_bins=6,min_iv=0.05"),
        "grades" => Some("A=0.02,B=0.1,C"),
        "cutoff" => Some("0.15"),
        "curves" => Some("pairs=0"),
        "calibrate" => Some("dataset=outcomes"),
        "derive" => Some("utilisation=balance/credit_limit"),
        _ => None,
    }
}

pub struct OptionFlags<T> {
    /// The options that were given, as the server takes them.
    pub given: Map<String, Value>,
    options: PhantomData<T>,
}

/// One option, as the schema describes it.
struct Described {
    name: String,
    help: String,
    is_required: bool,
}

fn options<T: Options>() -> Vec<Described> {
    let schema = json!(T::schema());
    let mut options = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        // A fit's dataset comes from its command's own arguments.
        let is_required = T::least().get(name).is_some();
        if name != "dataset" || !is_required {
            options.push(Described { name: name.clone(), help: help(name, property), is_required });
        }
    }
    options
}

/// An option's description, and an example where there is one.
fn help(option: &str, property: &Value) -> String {
    let mut text = property["description"].as_str().unwrap_or_default().to_owned();
    // An optional object is a `oneOf` of null and the object, and its description is inside.
    for choice in property["oneOf"].as_array().into_iter().flatten() {
        text.push_str(choice["description"].as_str().unwrap_or_default());
    }
    if let Some(value) = example(option) {
        text += &format!(" For example: {value}");
    }
    text
}

impl Described {
    fn arg(self) -> Arg {
        // Clap keeps names for the life of the process.
        let long: &'static str = self.name.replace('_', "-").leak();
        let name: &'static str = self.name.leak();
        let arg = Arg::new(name)
            .long(long)
            .help(self.help)
            .help_heading(HEADING)
            .value_name("VALUE")
            .action(ArgAction::Append)
            .allow_negative_numbers(true)
            .required(self.is_required);
        match value_when_bare(name) {
            Some(value) => arg.num_args(0..=1).default_missing_value(value).value_parser(not_a_file),
            None => arg,
        }
    }

    fn invalid_value(&self) -> clap::Error {
        let message = format!("{} cannot take that value.\n{}", flag_for(&self.name), self.help);
        clap::Error::raw(ErrorKind::InvalidValue, message)
    }
}

impl<T: Options> Args for OptionFlags<T> {
    fn augment_args(command: Command) -> Command {
        command.args(options::<T>().into_iter().map(Described::arg))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<T: Options> FromArgMatches for OptionFlags<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Map::new();
        for option in options::<T>() {
            let Some(texts) = matches.get_many::<String>(&option.name) else { continue };
            let texts: Vec<&str> = texts.map(String::as_str).collect();
            let value = read::<T>(&option.name, &texts).ok_or_else(|| option.invalid_value())?;
            given.insert(option.name, value);
        }
        Ok(Self { given, options: PhantomData })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.given.extend(Self::from_arg_matches(matches)?.given);
        Ok(())
    }
}

/// The first reading of a flag's values that its option's type accepts.
fn read<T: Options>(option: &str, texts: &[&str]) -> Option<Value> {
    readings(option, texts).into_iter().find(|value| {
        let mut options = T::least();
        options[option] = value.clone();
        serde_json::from_value::<T>(options).is_ok()
    })
}

/// What the values could mean, in the order in which to try them.
fn readings(option: &str, texts: &[&str]) -> Vec<Value> {
    if option == "cutoff" && texts == ["null"] {
        return vec![Value::Null];
    }
    if option == "group" && texts == ["false"] {
        return vec![false.into()];
    }
    let mut readings = Vec::new();
    if let [text] = texts {
        match literal(text) {
            Some(whole @ (Value::Array(_) | Value::Object(_))) => readings.extend([whole, json!(text)]),
            // Text comes before a number, since a column can be called 2024.
            Some(scalar) => readings.extend([json!(text), scalar]),
            None => readings.push(json!(text)),
        }
    }
    let items: Vec<&str> = match option {
        // A label or an expression may hold a comma, so these flags are repeated instead.
        "positive" | "negative" | "derive" => texts.to_vec(),
        _ => texts.iter().flat_map(|text| text.split(',')).collect(),
    };
    if option == "grades" {
        readings.push(items.iter().map(|item| grade(item)).collect());
    }
    if option == "time" {
        readings.extend(time(&items));
    }
    if let Some(pairs) = items.iter().map(|item| item.split_once('=')).collect::<Option<Vec<_>>>() {
        readings.push(pairs.iter().map(|(key, text)| (key.trim(), json!(text.trim_start()))).collect());
        readings.push(pairs.iter().map(|(key, text)| (*key, literal(text).unwrap_or_else(|| json!(text)))).collect());
    }
    readings.push(json!(items));
    readings
}

/// In `observed=age,horizons=12,24`, an item without a key is one more horizon.
fn time(items: &[&str]) -> Option<Value> {
    let mut time = json!({});
    let mut horizons = Vec::new();
    for item in items {
        match item.split_once('=').unwrap_or(("horizons", item)) {
            ("horizons", months) => horizons.push(literal(months)?),
            (key, text) => time[key.trim()] = json!(text.trim_start()),
        }
    }
    if !horizons.is_empty() {
        time["horizons"] = horizons.into();
    }
    Some(time)
}

/// `A=0.02` is the grade A, below 0.02. The last grade is a name alone.
fn grade(text: &str) -> Value {
    match text.split_once('=') {
        Some((name, below)) => json!({"name": name, "below": literal(below).unwrap_or_else(|| json!(below))}),
        None => json!({"name": text}),
    }
}

/// The text as JSON other than null, or as a number that JSON does not allow, such as `.5`.
fn literal(text: &str) -> Option<Value> {
    match serde_json::from_str(text) {
        Ok(Value::Null) => None,
        Ok(value) => Some(value),
        Err(_) => text.parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::from),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_kind_of_value() {
        for (name, texts, expected) in [
            ("target", &["2024"][..], json!("2024")),
            ("l2", &[".5"], json!(0.5)),
            ("l2", &["cv"], json!("cv")),
            ("features", &["a,b", "c"], json!(["a", "b", "c"])),
            ("positive", &["Late, 31 days", "Default"], json!(["Late, 31 days", "Default"])),
            ("validation", &["holdout=0.2,seed=1"], json!({"holdout": 0.2, "seed": 1})),
            ("grades", &["A=.02,B"], json!([{"name": "A", "below": 0.02}, {"name": "B"}])),
            ("reason_codes", &["age=12"], json!({"age": "12"})),
            ("scorecard", &[r#"{"edges": {"age": [30]}}"#], json!({"edges": {"age": [30]}})),
        ] {
            assert_eq!(read::<FitOptions>(name, texts), Some(expected), "{name}");
        }
        assert_eq!(read::<FitOptions>("solver", &["sgd"]), None);
    }

    #[test]
    fn every_option_has_help_and_its_example_can_be_read() {
        assert!(options::<FitOptions>().len() > 20);
        check_help::<FitOptions>();
        check_help::<ReviseOptions>();
    }

    fn check_help<T: Options>() {
        for Described { name, help, .. } in options::<T>() {
            assert!(help.starts_with(|first: char| !first.is_whitespace()), "{name}");
            if let Some(value) = example(&name) {
                assert!(read::<T>(&name, &[value]).is_some(), "{name}");
            }
        }
    }
}
