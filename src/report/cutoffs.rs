//! What each cut-off would approve, and the grades of a model.

use super::chart::{Axis, Chart, Colour, Mark, Point, Series, Unit};
use super::figures::{NONE, count, exact_percent, maybe_percent, p_value, percent};
use super::table::{Cell, Table, Tone, cells, largest};
use crate::model::{CutoffPoint, GradeTest, Model, Policy, RatedRows, logit};

/// Its place on the curve. The default rate of a handful of rows is noise, and would stretch the axis.
pub fn on_curve(point: &CutoffPoint) -> Option<Point> {
    let place = Point { x: point.approval_rate, y: point.default_rate? };
    (point.approval_rate >= 0.045).then_some(place)
}

/// The rows that a model's rates are of, to follow "the".
pub fn rated_rows(model: &Model) -> String {
    match (model.measurements.rates.as_ref().map(|rates| rates.rows), &model.measurements.measured_on) {
        (Some(RatedRows::Dataset), Some(on)) => format!("rows of {}", on.dataset_name.as_ref().unwrap_or(&on.dataset)),
        (Some(RatedRows::Validation), _) => "validation rows".into(),
        _ => "training rows".into(),
    }
}

/// What a model's own cut-off does, in a sentence.
pub fn own_cutoff(model: &Model) -> Option<String> {
    let point = model.measurements.rates.as_ref()?.cutoff?;
    let mut text = format!("That approves {} of the {}", percent(point.approval_rate), rated_rows(model));
    if let Some(rate) = point.default_rate {
        text += &format!(", of whom {} default", percent(rate));
    }
    if point.default_rate.is_some() && point.without_outcome > 0.0 {
        text += &format!(", not counting the {} of them that have no outcome", percent(point.without_outcome));
    }
    Some(text + ".")
}

/// The points that are nearest to approving each tenth of the rows.
pub fn by_tenths(points: &[CutoffPoint]) -> Vec<CutoffPoint> {
    let mut chosen: Vec<CutoffPoint> = Vec::new();
    for tenth in 1..=10 {
        let distance = |point: &CutoffPoint| (point.approval_rate - f64::from(tenth) / 10.0).abs();
        if let Some(nearest) = points.iter().min_by(|a, b| distance(a).total_cmp(&distance(b))) {
            chosen.push(*nearest);
        }
    }
    chosen.dedup_by_key(|point| point.cutoff);
    chosen
}

pub fn cutoffs_table(points: &[CutoffPoint]) -> Table {
    let mut table = Table::new(&["Approve below"], &["Approved", "Of whom default", "Without outcome"]);
    let highest = largest(points.iter().filter_map(|point| point.default_rate));
    let has_both_kinds = highest > 0.0 && points.iter().any(|point| point.without_outcome > 0.0);
    for point in points {
        let defaults = Cell::with_bar(maybe_percent(point.default_rate), point.default_rate.unwrap_or(0.0), highest);
        let without_outcome = maybe_percent(has_both_kinds.then_some(point.without_outcome));
        table.row(cells![exact_percent(point.cutoff), percent(point.approval_rate), defaults, without_outcome]);
    }
    table.without_empty_columns()
}

pub fn cutoffs_chart(points: &[CutoffPoint], chosen: Option<CutoffPoint>) -> Chart {
    let mut series = vec![
        Series::guide(Point { x: 0.0, y: 0.0 }, Point { x: 1.0, y: 0.0 }),
        Series::new("", Mark::Trace, Colour::First, points.iter().filter_map(on_curve)),
    ];
    if let Some(outcome) = chosen
        && let Some(point) = on_curve(&outcome)
    {
        series.push(Series::guide(Point { y: 0.0, ..point }, point));
        series.push(Series::new(
            &format!("Cut-off {}", exact_percent(outcome.cutoff)),
            Mark::Dots,
            Colour::Second,
            [point],
        ));
    }
    Chart {
        title: "Approvals against defaults".into(),
        caption: "A higher cut-off moves along the line to the right.".into(),
        x: Axis::new("Approved", Unit::Percent),
        y: Axis::new("Of whom default", Unit::Percent),
        series,
        ..Chart::default()
    }
}

/// A small p-value says that more loans defaulted than the model predicted.
pub(super) fn p_value_cell(value: Option<f64>) -> Cell {
    match value {
        Some(..0.01) => Cell::badge(p_value(value), Tone::Bad),
        Some(..0.05) => Cell::badge(p_value(value), Tone::Watch),
        _ => p_value(value).into(),
    }
}

/// A model's grades, and what they did to the rows that it was measured on.
pub fn own_grades_table(model: &Model) -> Table {
    grades_table(Some(&model.policy), model.measurements.rates.as_ref().map_or(&[], |rates| &rates.grades))
}

/// Each grade's bounds under a `policy`, and its figures where there are `tests`.
pub fn grades_table(policy: Option<&Policy>, tests: &[GradeTest]) -> Table {
    let figures = ["Below", "Score above", "Share", "Rows", "Defaults", "Predicted", "Observed", "p"];
    let mut table = Table::new(&["Grade"], &figures);
    let grades = policy.map_or(&[][..], |policy| &policy.grades);
    for at in 0..grades.len().max(tests.len()) {
        let test = tests.get(at);
        let name = test.map_or_else(|| &grades[at].name, |test| &test.name);
        let below = grades.get(at).and_then(|grade| grade.below);
        let score =
            policy.and_then(|policy| policy.points).zip(below).map(|(points, below)| points.score(logit(below)));
        let with_outcomes = test.filter(|_| tests.iter().any(|test| test.rows > 0.0));
        table.row(cells![
            name.as_str(),
            below.map_or(NONE.into(), exact_percent),
            score.map_or(NONE.into(), |score| format!("{score:.1}")),
            maybe_percent(test.and_then(|test| test.share)),
            with_outcomes.map_or(NONE.into(), |test| count(test.rows)),
            with_outcomes.map_or(NONE.into(), |test| count(test.defaults)),
            maybe_percent(test.and_then(|test| test.predicted)),
            maybe_percent(test.and_then(|test| test.observed)),
            p_value_cell(test.and_then(|test| test.p_value)),
        ]);
    }
    table.without_empty_columns()
}
