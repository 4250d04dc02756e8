//! What a fit can be asked for. The HTTP body, the OpenAPI schema and the command line's flags all come from here.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::curves::options::Curves;
use crate::features::binning::{MissingBin, Trend};
use crate::model::{Derived, Grade, Points, TimeOptions, Unseen, WeightKind};
use crate::solver::Solver;

/// The options of a fit. Only `dataset` and `target` are required.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"dataset": "loans", "target": "default", "solver": "gd"}))]
pub struct FitOptions {
    /// The training data's id, or a name for the newest dataset of that name.
    pub dataset: String,
    /// What the model is to call its training data. The server fills it in.
    #[serde(skip)]
    pub dataset_name: Option<String>,
    /// The column that shows which loans defaulted. Rows without a value are skipped.
    pub target: String,
    /// The label, or labels, that mean default. Inferred only for 0/1, true/false, yes/no, y/n, bad/good, defaulted/repaid and 是/否.
    pub positive: Option<Labels>,
    /// The label, or labels, that mean repaid. Rows with a label in neither list are skipped.
    pub negative: Option<Labels>,
    /// By name, SQL expressions over the columns, such as `balance / credit_limit`. Callers send the raw fields.
    pub derive: Option<BTreeMap<String, String>>,
    /// A SQL condition, such as `product = 'auto'`. Rows for which it is not true are skipped.
    #[serde(rename = "where")]
    pub filter: Option<String>,
    /// The columns to use. By default, all but identifiers, dates, constant columns and text with over 1,000 levels.
    pub features: Option<Vec<String>>,
    /// Columns to leave out.
    pub exclude: Option<Vec<String>>,
    /// Keeps at most this many features: those that predict best together on the training rows.
    pub max_features: Option<usize>,
    /// Columns whose values are levels even though they are numbers.
    pub categorical: Option<Vec<String>>,
    /// By feature, the level that others are compared with. By default the most frequent.
    pub reference: Option<BTreeMap<String, Label>>,
    /// A column of weights.
    pub weight: Option<String>,
    /// `count` if a row is that many loans, or `sample` if it is one loan. By default only a summary table has counts.
    pub weight_kind: Option<WeightKind>,
    /// The column whose rows belong together, such as a customer's id. By default it is looked for, and `false` stops that.
    pub group: Option<Grouping>,
    /// How long each loan was watched. Young loans then count rightly, and each horizon gets a probability.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<TimeOptions>,
    /// The ridge strength, or `cv` to choose it by cross-validation. By default the fit is maximum likelihood.
    pub l2: Option<Ridge>,
    /// The lasso strength. Unused terms become exactly 0.
    pub l1: Option<f64>,
    /// By number feature, `positive` or `negative`: its coefficient is bounded at 0.
    pub signs: Option<BTreeMap<String, Sign>>,
    /// `auto`, `gd`, `lbfgs` or `newton`. All reach the same optimum.
    pub solver: Option<Solver>,
    /// The fixed step of textbook gradient descent. Without it, `gd` chooses its own steps.
    pub learning_rate: Option<f64>,
    /// Stop after this many updates, and store the model as not converged if it has not.
    pub max_iterations: Option<u64>,
    /// `reject` or `average`: what scoring does with a level or a null that training did not have.
    pub unseen: Option<Unseen>,
    /// `separate` gives codes such as -999 an effect of their own. `numbers` fits them as amounts.
    pub placeholders: Option<Placeholders>,
    /// Rows to measure the model on: `holdout`, `folds`, `dataset`, or `column` with `from`.
    pub validation: Option<Validation>,
    /// The default rate of the population that the data were sampled from.
    pub population_rate: Option<f64>,
    /// Adds a score in points, by `base`, `odds` and `pdo`.
    pub points: Option<Points>,
    /// Bins every feature and fits on weight of evidence.
    pub scorecard: Option<Scorecard>,
    /// Fits a smooth curve for each feature, and tables for pairs of them. `{}` is enough.
    pub curves: Option<Curves>,
    /// By feature, the lender's own code for it as a reason.
    pub reason_codes: Option<BTreeMap<String, String>>,
    /// By input, a second name under which callers may send it, such as `bureau.debtRatio`.
    pub fields: Option<BTreeMap<String, String>>,
    /// Risk grades, from the safest. A prediction gets the first whose `below` its probability is under.
    pub grades: Option<Vec<Grade>>,
    /// The decision is `approve` below this probability, and otherwise `decline`.
    pub cutoff: Option<f64>,
    /// Free text, shown in the history and the report.
    pub note: Option<String>,
    /// Whether the new version goes live. By default a model's first fit does, unless its verdict is `fail`.
    pub promote: Option<bool>,
    /// With `promote`: it goes live even if it needs an input that the live version does not, or lacks one of its outputs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub breaking: Option<bool>,
}

impl FitOptions {
    pub(super) fn derived(&self) -> Vec<Derived> {
        let fields = self.derive.iter().flatten();
        fields.map(|(name, expression)| Derived { name: name.clone(), expression: expression.clone() }).collect()
    }

    pub(super) fn is_ungrouped(&self) -> bool {
        self.group == Some(Grouping::Sought(false))
    }

    pub(super) fn validation_filter(&self) -> Option<&str> {
        self.validation.as_ref()?.filter.as_deref()
    }

    /// The same fit, with each option left out where leaving it out means the same.
    pub(crate) fn without_defaults(mut self) -> Self {
        self.solver.take_if(|solver| *solver == Solver::default());
        self.unseen.take_if(|unseen| *unseen == Unseen::default());
        self.placeholders.take_if(|placeholders| *placeholders == Placeholders::default());
        self.l1.take_if(|l1| *l1 == 0.0);
        self.derive.take_if(|fields| fields.is_empty());
        self.exclude.take_if(|names| names.is_empty());
        self.categorical.take_if(|names| names.is_empty());
        self.reference.take_if(|levels| levels.is_empty());
        self.signs.take_if(|signs| signs.is_empty());
        self.fields.take_if(|names| names.is_empty());
        self.reason_codes.take_if(|codes| codes.is_empty());
        self
    }

    /// The options that were set, as a model shows them.
    pub(crate) fn given(&self) -> Map<String, Value> {
        fn prune(options: &mut Map<String, Value>) {
            options.retain(|_, value| !value.is_null());
            for inner in options.values_mut().filter_map(Value::as_object_mut) {
                prune(inner);
            }
        }
        let Ok(Value::Object(mut options)) = serde_json::to_value(self) else { return Map::new() };
        options.retain(|key, _| !matches!(key.as_str(), "dataset" | "target" | "breaking"));
        prune(&mut options);
        options
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema, Deserialize)]
#[serde(untagged, expecting = "expected a column's name or false")]
pub enum Grouping {
    Sought(bool),
    Column(String),
}

/// A value of a column.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a string, a number or a boolean")]
pub enum Label {
    Text(String),
    Whole(i64),
    Number(f64),
    Flag(bool),
}

impl Label {
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Whole(number) => number.to_string(),
            Self::Number(number) => number.to_string(),
            Self::Flag(flag) => flag.to_string(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a label or a list of labels")]
pub enum Labels {
    One(Label),
    Several(Vec<Label>),
}

impl Labels {
    pub fn texts(&self) -> Vec<String> {
        match self {
            Self::One(label) => vec![label.text()],
            Self::Several(labels) => labels.iter().map(Label::text).collect(),
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a number or \"cv\"")]
pub enum Ridge {
    Strength(f64),
    Chosen(RidgeChoice),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RidgeChoice {
    Cv,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Sign {
    Positive,
    Negative,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Placeholders {
    #[default]
    Separate,
    Numbers,
}

/// Give one of `holdout`, `folds`, `dataset`, or `column` with `from`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Validation {
    /// The share of each class that is kept out of training.
    pub holdout: Option<f64>,
    /// Cross-validates on this many folds, from 2 to 100. The stored model uses all rows.
    pub folds: Option<u64>,
    /// Decides the split of `holdout` and `folds`. By default 0.
    pub seed: Option<u64>,
    /// Another dataset.
    pub dataset: Option<String>,
    /// Under `population_rate`: whether that dataset was sampled as the training data was. By default its default rate
    /// decides.
    pub sampled: Option<bool>,
    /// A SQL condition that chooses that dataset's rows, in place of the fit's `where`.
    #[serde(rename = "where")]
    pub filter: Option<String>,
    /// A date or number column, by which later rows are kept out of training.
    pub column: Option<String>,
    /// The first date or number that is kept out.
    pub from: Option<Label>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Scorecard {
    /// Beside those for missing and special values. By default 10.
    pub max_bins: Option<usize>,
    /// The least share of the rows in a bin. By default the evidence decides.
    pub min_bin_share: Option<f64>,
    /// Features with less information value are dropped. By default, those that cannot be told from noise are.
    pub min_iv: Option<f64>,
    /// By number feature: your own edges, ascending.
    pub edges: Option<BTreeMap<String, Vec<f64>>>,
    /// By number feature: how the default rate must move. By default the better of ascending and descending.
    pub trend: Option<BTreeMap<String, Trend>>,
    /// By feature: values that get a bin of their own, in place of the placeholders that would be found.
    pub special: Option<BTreeMap<String, Vec<Label>>>,
    /// By feature with levels: lists of levels that are one bin each. Other levels are binned as usual.
    pub groups: Option<BTreeMap<String, Vec<Vec<Label>>>>,
    /// By feature, what a missing value scores: `own` (the default), `neutral` or `worst`.
    pub missing: Option<BTreeMap<String, MissingBin>>,
    /// Features that stay however weak they are.
    pub keep: Option<Vec<String>>,
    /// Makes each bin's points whole. The probability is then the one that their sum gives.
    pub round: Option<bool>,
}
