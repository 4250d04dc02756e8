//! How a model did on other loans: one back-test in detail, and several over time.

use super::chart::{Axis, Chart, Colour, Mark, Point, Series, Unit};
use super::cutoffs::p_value_cell;
use super::figures::{NONE, count, fixed, maybe_percent, percent, time};
use super::table::{Cell, Table, Tone, cells};
use crate::model::{BackTest, Evaluation, Metrics, Segment, Swaps};

/// An approval ratio below this is the usual sign of adverse impact: the four-fifths rule.
const FOUR_FIFTHS: f64 = 0.8;

/// The dataset's name, or else its id.
pub fn dataset(evaluation: &Evaluation) -> &str {
    evaluation.dataset_name.as_deref().unwrap_or(&evaluation.dataset)
}

/// A row for each back-test.
pub fn summary_table(tests: &[BackTest]) -> Table {
    let mut table = Table::new(&["When (UTC)", "Dataset", "By"], &["Rows", "Predicted", "Observed", "AUC", "PSI"]);
    for BackTest { created_at, evaluation, .. } in tests {
        let metrics = evaluation.metrics.as_ref();
        table.row([
            time(created_at),
            dataset(evaluation).into(),
            evaluation.by.clone().unwrap_or_default(),
            count(evaluation.rows as f64),
            maybe_percent(metrics.and_then(Metrics::mean_probability)),
            maybe_percent(metrics.and_then(Metrics::default_rate)),
            fixed(metrics.map(|metrics| metrics.auc), 3),
            fixed(evaluation.drift.as_ref().and_then(|drift| drift.score.psi), 3),
        ]);
    }
    table.without_empty_columns()
}

pub fn swaps_table(swaps: &Swaps) -> Table {
    let mut table = Table::new(&["Approved by"], &["Rows", "Observed"]);
    let named = [
        ("both", &swaps.both_approve),
        ("only this version", &swaps.only_this),
        ("only the other", &swaps.only_other),
        ("neither", &swaps.both_decline),
    ];
    for (name, swap) in named {
        table.row([name.into(), count(swap.rows), maybe_percent(swap.observed)]);
    }
    table
}

/// The feature that sets a segment furthest from the reference.
fn largest_gap(segment: &Segment) -> String {
    let largest = segment.contributions.iter().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
    largest.filter(|(_, gap)| **gap != 0.0).map_or(NONE.into(), |(feature, gap)| format!("{feature} {gap:+.2}"))
}

pub fn segments_table(by: &str, segments: &[Segment]) -> Table {
    let figures = ["Rows", "Predicted", "Observed", "p", "AUC", "PSI", "Approved", "Approval ratio", "Largest gap"];
    let mut table = Table::new(&[by], &figures);
    for segment in segments {
        let ratio = match segment.approval_ratio {
            Some(ratio) if ratio < FOUR_FIFTHS => Cell::badge(format!("{ratio:.2}"), Tone::Watch),
            Some(ratio) => format!("{ratio:.2}").into(),
            None => NONE.into(),
        };
        table.row(cells![
            segment.name.as_str(),
            count(segment.rows),
            percent(segment.predicted),
            maybe_percent(segment.observed),
            p_value_cell(segment.p_value),
            fixed(segment.auc, 3),
            fixed(segment.psi, 3),
            maybe_percent(segment.approval_rate),
            ratio,
            largest_gap(segment),
        ]);
    }
    table.without_empty_columns()
}

pub fn has_approval_ratios(evaluation: &Evaluation) -> bool {
    evaluation.segments.iter().any(|segment| segment.approval_ratio.is_some())
}

/// How the model did on one segment, or in one back-test.
struct Performance {
    name: String,
    predicted: Option<f64>,
    observed: Option<f64>,
    auc: Option<f64>,
}

/// A chart of the default rates and, where there are outcomes, one of the AUC.
fn charts(across: &str, mark: Mark, all: &[Performance]) -> Vec<Chart> {
    let series = |name, colour, figure: fn(&Performance) -> Option<f64>| {
        let points = all.iter().enumerate().filter_map(|(at, each)| Some(Point { x: at as f64, y: figure(each)? }));
        Series::new(name, mark, colour, points)
    };
    let floor = |y| Series::guide(Point { x: -0.5, y }, Point { x: all.len() as f64 - 0.5, y });
    let names = || Axis::new(across, Unit::Names(all.iter().map(|each| each.name.clone()).collect()));
    let mut charts = vec![Chart {
        title: "Calibration".into(),
        caption: "The two should stay together.".into(),
        x: names(),
        y: Axis::new("Default rate", Unit::Percent),
        series: vec![
            floor(0.0),
            series("Predicted", Colour::First, |each| each.predicted),
            series("Observed", Colour::Second, |each| each.observed),
        ],
        ..Chart::default()
    }];
    if all.iter().any(|each| each.auc.is_some()) {
        charts.push(Chart {
            title: "Ranking".into(),
            caption: "An AUC of 0.5 is no better than chance.".into(),
            x: names(),
            y: Axis::new("AUC", Unit::Plain),
            series: vec![floor(0.5), series("", Colour::First, |each| each.auc)],
            ..Chart::default()
        });
    }
    charts
}

pub fn segment_charts(by: &str, segments: &[Segment]) -> Vec<Chart> {
    let performance = |segment: &Segment| Performance {
        name: segment.name.clone(),
        predicted: Some(segment.predicted),
        observed: segment.observed,
        auc: segment.auc,
    };
    // Periods begin with their year. Other segments have no order, so no line joins them.
    let is_period = |segment: &Segment| segment.name.get(..4).is_some_and(|year| year.parse::<u16>().is_ok());
    let mark = if segments.iter().any(is_period) { Mark::Trace } else { Mark::Dots };
    charts(by, mark, &segments.iter().map(performance).collect::<Vec<_>>())
}

/// `tests` come newest first. It takes two with outcomes to draw a line.
pub fn timeline_charts(tests: &[BackTest]) -> Vec<Chart> {
    let mut all = Vec::new();
    for test in tests.iter().rev() {
        if let Some(metrics) = &test.evaluation.metrics {
            all.push(Performance {
                name: test.created_at.chars().take(10).collect(),
                predicted: metrics.mean_probability(),
                observed: metrics.default_rate(),
                auc: Some(metrics.auc),
            });
        }
    }
    if all.len() < 2 { Vec::new() } else { charts("Day of the back-test", Mark::Trace, &all) }
}
