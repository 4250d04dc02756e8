//! What a lender does with a probability: its points, its grade, the decision and the codes of its reasons.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Points;
use crate::base::{Result, fail, quoted};
use crate::cell::{fold, trim};

const MOST_GRADES: usize = 100;
const LONGEST_GRADE_NAME: usize = 64;
const LONGEST_NOTE: usize = 4096;

/// None of this moves a probability.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The scale of `score`.
    pub points: Option<Points>,
    pub grades: Vec<Grade>,
    pub cutoff: Option<f64>,
    /// By feature, as the predictor spells it.
    pub reason_codes: BTreeMap<String, String>,
    /// By input: a second name under which callers may send it.
    pub fields: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Grade {
    pub name: String,
    /// The probability that the grade stays under. The last grade has none, and takes all the rest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub below: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Approve,
    Decline,
}

impl Decision {
    pub fn at(probability: f64, cutoff: f64) -> Self {
        if probability < cutoff { Self::Approve } else { Self::Decline }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Approve => "approve",
            Self::Decline => "decline",
        }
    }
}

/// The position of the first grade whose bound the probability is under.
pub fn grade_of(probability: f64, grades: &[Grade]) -> Option<usize> {
    grades.iter().position(|grade| grade.below.is_none_or(|bound| probability < bound))
}

/// Refuses a policy that would leave a probability without a grade, or that was written in percentages.
pub fn check_policy(grades: &[Grade], cutoff: Option<f64>) -> Result<()> {
    if cutoff.is_some_and(|cutoff| !(cutoff > 0.0 && cutoff < 1.0)) {
        fail!(InvalidOptions, "cutoff must be a probability between 0 and 1, such as 0.05 for 5%");
    }
    if grades.len() > MOST_GRADES {
        fail!(InvalidOptions, "grades: there can be at most {MOST_GRADES}");
    }
    let mut names = foldhash::HashSet::default();
    let mut previous_bound = 0.0;
    for (at, grade) in grades.iter().enumerate() {
        let name = quoted(&grade.name);
        let is_printable = !trim(&grade.name).is_empty() && !grade.name.contains(char::is_control);
        if !is_printable || grade.name.len() > LONGEST_GRADE_NAME || !names.insert(fold(&grade.name)) {
            fail!(
                InvalidOptions,
                "grades: {name} cannot be a name; give each grade its own, of up to {LONGEST_GRADE_NAME} bytes"
            );
        }
        let is_last = at + 1 == grades.len();
        match grade.below {
            None if is_last => {}
            None => fail!(
                InvalidOptions,
                "grades: {name} needs below; list the safest grade first, and leave below out of the last only"
            ),
            Some(_) if is_last => fail!(
                InvalidOptions,
                "grades: the last one, {name}, takes all higher probabilities; leave its below out"
            ),
            Some(bound) if bound > previous_bound && bound < 1.0 => previous_bound = bound,
            Some(_) => fail!(
                InvalidOptions,
                "grades: below must be a probability under 1 that rises from grade to grade, and at {name} it is not"
            ),
        }
    }
    Ok(())
}

pub fn check_note(note: Option<&str>) -> Result<()> {
    // PostgreSQL cannot store a NUL.
    if note.is_some_and(|note| note.len() > LONGEST_NOTE || note.contains('\0')) {
        fail!(InvalidOptions, "note must be text of up to {LONGEST_NOTE} bytes");
    }
    Ok(())
}
