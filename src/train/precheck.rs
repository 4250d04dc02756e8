//! Checks a fit against its datasets' summaries, so that a mistake is refused before the job is queued.

use foldhash::HashSet;

use super::Plan;
use super::options::FitOptions;
use crate::base::{Result, fail, limits, quoted};
use crate::cell::{fold, trim};
use crate::derive::{Scope, announce};
use crate::table::Summary;

/// Refuses what the datasets' summaries show to be wrong, without reading a row.
pub fn check(summary: &Summary, validation: Option<&Summary>, options: &FitOptions) -> Result<()> {
    Plan::new(&with_derived_columns(summary, options)?, validation, options)?;
    let find = summary.finder();
    if let Some(unknown) = options.fields.iter().flatten().map(|(name, _)| name).find(|name| find(name).is_none()) {
        fail!(
            InvalidOptions,
            "fields: the dataset has no column {}; give the column first, then its second name",
            quoted(unknown)
        );
    }
    if let (Some(validation), Some(filter)) = (validation, options.validation_filter()) {
        Scope::of_summary(validation, &options.derived()).condition(filter)?;
    }
    Ok(())
}

/// The summary, with what is known of the derived columns before they are worked out.
pub fn with_derived_columns(summary: &Summary, options: &FitOptions) -> Result<Summary> {
    let derived = options.derived();
    if derived.len() > limits::DERIVED_FIELDS {
        fail!(InvalidOptions, "derive: a fit can have up to {} fields", limits::DERIVED_FIELDS);
    }
    let scope = Scope::of_summary(summary, &derived);
    let mut extended = summary.clone();
    let mut names = HashSet::default();
    let mut nodes = 0;
    for field in &derived {
        let name = quoted(&field.name);
        let is_name =
            !field.name.is_empty() && trim(&field.name) == field.name && !field.name.contains(char::is_control);
        if !is_name || field.name.len() > limits::NAME_BYTES || !names.insert(fold(&field.name)) {
            fail!(InvalidOptions, "derive: {name} is blank, padded, too long or there twice; give it another name");
        }
        if scope.position(&field.name).is_some() {
            fail!(InvalidOptions, "derive: the dataset already has a column {name}; give the field another name");
        }
        extended.columns.push(announce(&field.name, &scope.formula(field, &mut nodes)?.kind));
    }
    if let Some(filter) = &options.filter {
        scope.condition(filter)?;
    }
    Ok(extended)
}
