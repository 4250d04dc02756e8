//! What is wrong with options whatever the data.

use super::curves;
use super::options::{FitOptions, Ridge, Scorecard, Validation};
use crate::base::{Result, fail, quoted};
use crate::model::{check_note, check_policy};
use crate::solver::Solver;

/// Bins are counted in a byte, together with the special ones.
const MOST_BINS: usize = 100;

fn require(holds: bool, otherwise: &str) -> Result<()> {
    if !holds {
        fail!(InvalidOptions, "{otherwise}");
    }
    Ok(())
}

pub fn check(options: &FitOptions) -> Result<()> {
    let strength = |value: f64| (0.0..=1e12).contains(&value);
    require(
        !matches!(options.l2, Some(Ridge::Strength(l2)) if !strength(l2)),
        "l2 must be \"cv\" or a number from 0 to 1e12",
    )?;
    require(options.l1.is_none_or(strength), "l1 must be a number from 0 to 1e12")?;
    require(options.learning_rate.is_none_or(|rate| rate > 0.0), "learning_rate must be above 0")?;
    require(
        options.learning_rate.is_none() || matches!(options.solver, None | Some(Solver::Auto | Solver::Gd)),
        "learning_rate is for the solver gd only; leave one of them out",
    )?;
    require(
        options.weight_kind.is_none() || options.weight.is_some(),
        "weight_kind needs weight, which names the column",
    )?;
    require(options.max_features != Some(0), "max_features must be at least 1")?;
    require(options.max_iterations != Some(0), "max_iterations must be at least 1")?;
    require(
        options.population_rate.is_none_or(is_share),
        "population_rate must be between 0 and 1, such as 0.03 for 3%",
    )?;
    require(
        options.points.is_none_or(|points| points.are_sound()),
        "points: odds and pdo must be above 0, and all three below 1e12",
    )?;
    require(
        options.features.as_ref().is_none_or(|names| !names.is_empty()),
        "features is empty; name some columns, or leave it out",
    )?;
    for (option, labels) in [("positive", &options.positive), ("negative", &options.negative)] {
        require(
            labels.as_ref().is_none_or(|labels| !labels.texts().is_empty()),
            &format!("{option} is empty; name a label, or leave it out"),
        )?;
    }
    if let Some(time) = &options.time {
        time.check()?;
        require(
            options.population_rate.is_none(),
            "population_rate does not go with time, since each horizon has a rate of its own; give each row its sampling weight instead",
        )?;
    }
    if let Some(curves) = &options.curves {
        curves::options::check(options, curves)?;
    }
    if let Some(scorecard) = &options.scorecard {
        require(
            options.signs.is_none(),
            "signs do not apply to a scorecard; use scorecard.trend to set a feature's direction",
        )?;
        require(
            options.reference.is_none(),
            "reference does not apply to a scorecard, which groups levels into bins; leave it out",
        )?;
        check_scorecard(scorecard)?;
    }
    if let Some(validation) = &options.validation {
        check_validation(validation)?;
        require(
            validation.filter.is_none() || validation.dataset.is_some(),
            "validation: where is for a dataset only; leave it out, or give it to the fit itself",
        )?;
        require(
            validation.sampled.is_none() || validation.dataset.is_some() && options.population_rate.is_some(),
            "validation: sampled is for a dataset under population_rate only; leave it out",
        )?;
    }
    check_policy(options.grades.as_deref().unwrap_or_default(), options.cutoff)?;
    check_note(options.note.as_deref())
}

fn is_share(value: f64) -> bool {
    value > 0.0 && value < 1.0
}

fn check_validation(Validation { holdout, folds, seed, dataset, column, from, .. }: &Validation) -> Result<()> {
    let kinds = [holdout.is_some(), folds.is_some(), dataset.is_some(), column.is_some()];
    require(
        kinds.iter().filter(|given| **given).count() == 1,
        "validation takes exactly one of holdout, folds, dataset and column",
    )?;
    require(
        column.is_some() == from.is_some(),
        "validation: column and from go together, as in {\"column\": \"issued\", \"from\": \"2024-01-01\"}",
    )?;
    require(
        seed.is_none() || holdout.is_some() || folds.is_some(),
        "validation: seed is for holdout and folds only; leave it out",
    )?;
    require(holdout.is_none_or(is_share), "validation: holdout must be between 0 and 1, such as 0.2")?;
    require(folds.is_none_or(|folds| (2..=100).contains(&folds)), "validation: folds must be from 2 to 100")
}

fn check_scorecard(scorecard: &Scorecard) -> Result<()> {
    require(
        scorecard.max_bins.is_none_or(|bins| (2..=MOST_BINS).contains(&bins)),
        "scorecard: max_bins must be from 2 to 100",
    )?;
    require(
        scorecard.min_bin_share.is_none_or(|share| (0.0..=0.5).contains(&share)),
        "scorecard: min_bin_share must be from 0 to 0.5",
    )?;
    require(scorecard.min_iv.is_none_or(|iv| iv >= 0.0), "scorecard: min_iv must be 0 or more")?;
    for (name, edges) in scorecard.edges.iter().flatten() {
        let sound = (1..MOST_BINS).contains(&edges.len()) && edges.is_sorted_by(|a, b| a < b);
        require(
            sound,
            &format!(
                "scorecard: the edges of {} must be from 1 to 99 numbers in ascending order, none repeated",
                quoted(name)
            ),
        )?;
    }
    for (name, groups) in scorecard.groups.iter().flatten() {
        require(
            (1..=MOST_BINS).contains(&groups.len()) && groups.iter().all(|group| !group.is_empty()),
            &format!("scorecard: the groups of {} must be from 1 to 100 lists of levels, none empty", quoted(name)),
        )?;
    }
    for (name, values) in scorecard.special.iter().flatten() {
        require(values.len() <= MOST_BINS, &format!("scorecard: {} has more than 100 special values", quoted(name)))?;
    }
    Ok(())
}
