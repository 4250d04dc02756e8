//! A model's defaults by a loan's age, in tables and charts.

use super::chart::{Axis, Chart, Colour, Mark, Point, Series, Unit};
use super::facts::capitalised;
use super::figures::percent;
use super::table::Table;
use crate::model::{Metrics, Model, TermCurve, TermPoint, TermStructure, Vintage};

/// Predicted and observed defaults at each horizon that the loans reach. Empty for a model without `time`.
pub fn horizons_table(model: &Model, metrics: &Metrics) -> Table {
    let mut table = Table::new(&["Loans"], &["Months", "Predicted", "Observed"]);
    let (Some(timing), Some(time)) = (&model.predictor.timing, &metrics.time) else { return table };
    for curve in [&time.overall].into_iter().chain(&time.by_risk) {
        for point in curve.points.iter().filter(|point| timing.horizons.contains(&point.months)) {
            let months = point.months.to_string();
            table.row([capitalised(&curve.name), months, percent(point.predicted), percent(point.observed)]);
        }
    }
    table
}

/// All loans, the vintages, and then each grade or else each group of risk.
pub fn charts(time: &TermStructure) -> Vec<Chart> {
    let mut charts = vec![curve_chart(capitalised(&time.overall.name), &time.overall)];
    if !time.vintages.is_empty() {
        charts.push(vintages_chart(&time.vintages));
    }
    charts.extend(time.by_grade.iter().map(|curve| curve_chart(format!("Grade {}", curve.name), curve)));
    if time.by_grade.is_empty() {
        charts.extend(time.by_risk.iter().map(|curve| curve_chart(capitalised(&curve.name), curve)));
    }
    charts
}

fn by_age(title: String, caption: &str, series: Vec<Series>) -> Chart {
    let x = Axis::new("Months", Unit::Whole);
    Chart { title, caption: caption.into(), x, y: Axis::new("Defaulted", Unit::Percent), series, ..Chart::default() }
}

fn curve_chart(title: String, curve: &TermCurve) -> Chart {
    let points = |share: fn(&TermPoint) -> f64| {
        curve.points.iter().map(move |point| Point { x: point.months.into(), y: share(point) })
    };
    let predicted = Series::new("Predicted", Mark::Line, Colour::First, points(|point| point.predicted));
    let observed = Series::new("Observed", Mark::Dots, Colour::Second, points(|point| point.observed));
    by_age(title, "", vec![predicted, observed])
}

fn vintages_chart(vintages: &[Vintage]) -> Chart {
    let mut series = Vec::new();
    for (older_by, vintage) in vintages.iter().rev().enumerate() {
        let points = vintage.observed.iter().zip(1..).map(|(share, month)| Point { x: f64::from(month), y: *share });
        series.push(match [Colour::Bads, Colour::First, Colour::Second, Colour::Goods].get(older_by) {
            Some(colour) => Series::new(&vintage.name, Mark::Line, *colour, points),
            None => Series::new("", Mark::Line, Colour::Guide, points),
        });
    }
    series.reverse();
    by_age("Vintages".into(), "Each line is the loans that began in one period. The latest four are named.", series)
}
