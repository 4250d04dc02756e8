//! How well a model predicts, in tables and charts.

use super::chart::{Axis, Chart, Colour, Mark, Point, Series, Unit};
use super::figures::{NONE, count, fixed, maybe_percent, percent};
use super::table::{Table, largest};
use crate::base::Progress;
use crate::model::{Metrics, Model, RocPoint, logit};

const SAMPLE_COLOURS: [Colour; 2] = [Colour::First, Colour::Second];

/// Metrics under a heading, which names their rows or their model.
pub struct Sample<'a> {
    pub name: String,
    pub metrics: &'a Metrics,
}

/// The training metrics, and then the validation metrics if there are any.
pub fn samples(model: &Model) -> Vec<Sample<'_>> {
    let named = [("Training", model.measurements.training()), ("Validation", model.measurements.validation())];
    named.into_iter().filter_map(|(name, metrics)| Some(Sample { name: name.into(), metrics: metrics? })).collect()
}

/// The sample that says most about new applicants: validation, or else training.
pub fn fairest_sample(model: &Model) -> Option<Sample<'_>> {
    samples(model).pop()
}

/// One row of a table of metrics.
struct Measure {
    name: &'static str,
    show: fn(&Metrics) -> String,
}

const MEASURES: [Measure; 10] = [
    Measure { name: "Rows", show: |metrics| count(metrics.rows as f64) },
    Measure { name: "Defaults", show: |metrics| count(metrics.positives as f64) },
    Measure { name: "Default rate", show: |metrics| maybe_percent(metrics.default_rate()) },
    Measure { name: "AUC", show: |metrics| format!("{:.4}", metrics.auc) },
    Measure { name: "95% interval", show: auc_interval },
    Measure { name: "Gini", show: |metrics| format!("{:.4}", metrics.gini) },
    Measure { name: "KS", show: |metrics| format!("{:.4}", metrics.ks) },
    Measure { name: "Brier", show: |metrics| fixed(metrics.brier, 4) },
    Measure { name: "Log-loss", show: |metrics| fixed(metrics.log_loss, 4) },
    Measure { name: "Unseen", show: |metrics| count(metrics.rows_unseen as f64) },
];

pub fn auc_interval(metrics: &Metrics) -> String {
    match metrics.auc_interval {
        Some([low, high]) => format!("{low:.3} to {high:.3}"),
        None => NONE.into(),
    }
}

/// A column for each sample.
pub fn metrics_table(samples: &[Sample]) -> Table {
    let names: Vec<&str> = samples.iter().map(|sample| sample.name.as_str()).collect();
    let mut table = Table::new(&[""], &names);
    for measure in &MEASURES {
        let mut row = vec![measure.name.to_owned()];
        row.extend(samples.iter().map(|sample| (measure.show)(sample.metrics)));
        table.row(row);
    }
    table
}

pub fn deciles_table(metrics: &Metrics) -> Table {
    let mut table = Table::new(&["Decile"], &["Rows", "Predicted", "Observed"]);
    for (index, decile) in metrics.calibration.iter().enumerate() {
        table.row([(index + 1).to_string(), count(decile.count), percent(decile.predicted), percent(decile.observed)]);
    }
    table
}

fn series_by_sample(samples: &[Sample], mark: Mark, points: fn(&Metrics) -> Vec<Point>) -> Vec<Series> {
    let coloured = samples.iter().zip(SAMPLE_COLOURS);
    coloured.map(|(sample, colour)| Series::new(&sample.name, mark, colour, points(sample.metrics))).collect()
}

fn diagonal(end: f64) -> Series {
    Series::guide(Point { x: 0.0, y: 0.0 }, Point { x: end, y: end })
}

pub fn roc_chart(samples: &[Sample]) -> Chart {
    let mut series = series_by_sample(samples, Mark::Line, |metrics| {
        metrics.roc.iter().map(|point| Point { x: point.fpr, y: point.tpr }).collect()
    });
    series.insert(0, diagonal(1.0));
    Chart {
        title: "ROC".into(),
        caption: "The area under each curve is its AUC.".into(),
        x: Axis::new("Goods refused", Unit::Percent),
        y: Axis::new("Bads refused", Unit::Percent),
        series,
        ..Chart::default()
    }
}

pub fn calibration_chart(samples: &[Sample]) -> Chart {
    let mut series = series_by_sample(samples, Mark::Trace, |metrics| {
        metrics.calibration.iter().map(|decile| Point { x: decile.predicted, y: decile.observed }).collect()
    });
    let highest = largest(series.iter().flat_map(|series| &series.points).map(|point| point.x.max(point.y)));
    series.insert(0, diagonal(highest));
    Chart {
        title: "By decile".into(),
        caption: "A calibrated model follows the diagonal.".into(),
        x: Axis::new("Mean probability", Unit::Percent),
        y: Axis::new("Default rate", Unit::Percent),
        series,
        ..Chart::default()
    }
}

/// Cumulative, because the stored points of the ROC curve give that exactly.
pub fn distribution_chart(model: &Model, sample: &Sample) -> Chart {
    let place = |point: &RocPoint, refused: f64| match model.policy.points {
        Some(points) => Point { x: points.score(logit(point.threshold)), y: refused },
        None => Point { x: point.threshold, y: 1.0 - refused },
    };
    let inside: Vec<_> =
        sample.metrics.roc.iter().filter(|point| (1e-6..1.0 - 1e-6).contains(&point.threshold)).collect();
    Chart {
        title: format!("Scores in {}", sample.name.to_lowercase()),
        caption: "The widest gap between the lines is KS.".into(),
        x: match model.policy.points {
            Some(_) => Axis::new("Score", Unit::Plain),
            None => Axis::new("Probability", Unit::Percent),
        },
        y: Axis::new("Share below", Unit::Percent),
        series: vec![
            Series::new("Goods", Mark::Line, Colour::Goods, inside.iter().map(|point| place(point, point.fpr))),
            Series::new("Bads", Mark::Line, Colour::Bads, inside.iter().map(|point| place(point, point.tpr))),
        ],
        ..Chart::default()
    }
}

/// Enough of a finished fit's updates to draw. The first ones, where the loss falls fastest, are all kept.
pub fn loss_steps(model: &Model) -> Vec<Progress> {
    let history = model.origin.fit.as_ref().map_or(&[][..], |fit| &fit.loss_history);
    let mut steps = Vec::new();
    for (update, loss) in history.iter().enumerate() {
        if update < 100 || update % history.len().div_ceil(200) == 0 || update + 1 == history.len() {
            steps.push(Progress { iteration: update as u64, loss: *loss });
        }
    }
    steps
}

pub fn loss_chart(steps: &[Progress]) -> Chart {
    let points = steps.iter().map(|step| Point { x: step.iteration as f64, y: step.loss });
    Chart {
        title: "Loss".into(),
        caption: "What the fit minimises, after each update.".into(),
        x: Axis::new("Update", Unit::Whole),
        y: Axis::new("Loss", Unit::Plain),
        series: vec![Series::new("", Mark::Trace, Colour::First, points)],
        ..Chart::default()
    }
}
