//! A feature's training values: how many rows had them, and how often those rows defaulted.

use super::chart::{Axis, Chart, Colour, HistogramBar, Mark, Point, Series, Unit};
use super::effects::{Corner, Described};
use super::figures::{digits_that_separate, fixed, maybe_percent, percent, range};
use super::table::{Cell, Table, cells, largest};
use crate::model::{Bands, Bin, Card, Z_95, logit};

/// Some of a number's values, from `lower` up to `upper`.
struct Stretch {
    lower: Option<f64>,
    upper: Option<f64>,
    share: f64,
    default_rate: Option<f64>,
}

fn default_rate(bands: &Bands, band: usize) -> Option<f64> {
    bands.default_rates.get(band).copied().flatten()
}

fn stretches_of_bands(bands: &Bands) -> Vec<Stretch> {
    let stretch = |band: usize| Stretch {
        lower: band.checked_sub(1).and_then(|before| bands.edges.get(before).copied()),
        upper: bands.edges.get(band).copied(),
        share: bands.shares.get(band).copied().unwrap_or(0.0),
        default_rate: default_rate(bands, band),
    };
    (0..bands.count()).map(stretch).collect()
}

fn stretches_of_card(card: &Card) -> Vec<Stretch> {
    let rows = card.rows();
    let stretch = |bin: &Bin| Stretch {
        lower: bin.lower,
        upper: bin.upper,
        share: bin.count.zip(rows).map_or(0.0, |(count, rows)| count / rows),
        default_rate: bin.default_rate(),
    };
    card.bins.iter().filter(|bin| bin.is_range()).map(stretch).collect()
}

/// The drift baseline's bands, each with its share of the rows and its default rate.
pub fn bands_table(described: &Described, bands: &Bands) -> Table {
    let mut names: Vec<Cell> = Vec::new();
    if described.is_number() {
        let digits = digits_that_separate(&bands.edges);
        names.extend(stretches_of_bands(bands).iter().map(|band| range(band.lower, band.upper, digits).into()));
    } else {
        let mut levels = vec![Vec::new(); bands.count()];
        for (level, band) in described.feature.levels.iter().zip(&bands.groups) {
            levels[usize::from(*band)].push(level);
        }
        names.extend(levels.iter().map(|levels| Cell::some_levels(levels)));
    }
    names.push(if described.feature.special.is_empty() { "(missing)" } else { "(missing or placeholder)" }.into());

    let highest = largest(bands.default_rates.iter().flatten().copied());
    let mut table = Table::new(&["Values"], &["Rows", "Default rate"]);
    for (band, (name, share)) in names.into_iter().zip(&bands.shares).enumerate() {
        if *share > 0.0 {
            let rate = default_rate(bands, band);
            table.row(cells![name, percent(*share), Cell::with_bar(maybe_percent(rate), rate.unwrap_or(0.0), highest)]);
        }
    }
    table.without_empty_columns()
}

/// Each bin's name. Its edges have every digit, so that a score can be added up by hand.
fn bin_names(card: &Card) -> Vec<Cell> {
    let name = |bin: &Bin| bin.levels.as_deref().map_or_else(|| bin.label().into(), Cell::some_levels);
    card.bins.iter().map(name).collect()
}

/// A table of points has no training rows, and no weights of evidence of its own.
pub fn bins_table(card: &Card, heading: &str) -> Table {
    let rows = card.rows();
    let highest = largest(card.bins.iter().flat_map(|bin| [bin.default_rate(), bin.validation_rate]).flatten());
    let rate_cell = |rate: Option<f64>| Cell::with_bar(maybe_percent(rate), rate.unwrap_or(0.0), highest);
    let are_whole = card.bins.iter().filter_map(|bin| bin.points).all(|points| points.fract() == 0.0);
    let is_validated = card.bins.iter().any(|bin| bin.validation_rate.is_some());
    let training = if is_validated { "Default rate in training" } else { "Default rate" };
    let validation = if rows.is_some() { "In validation" } else { "Default rate in validation" };
    let mut table = Table::new(&[heading], &["Points", "WoE", "Rows", training, validation]);
    for (bin, name) in card.bins.iter().zip(bin_names(card)) {
        table.row(cells![
            name,
            fixed(bin.points, if are_whole { 0 } else { 1 }),
            fixed(rows.map(|_| bin.woe), 3),
            maybe_percent(bin.count.zip(rows).map(|(count, rows)| count / rows)),
            rate_cell(bin.default_rate()),
            rate_cell(bin.validation_rate),
        ]);
    }
    table.without_empty_columns()
}

/// The part of a number's range that its chart shows.
struct Window {
    low: f64,
    high: f64,
    /// The values are counts, so each is drawn as a bar around itself.
    is_whole: bool,
}

impl Window {
    /// A long tail would squeeze most of the rows into a corner, so the window stops short of it.
    fn of(described: &Described, edges: &[f64]) -> Option<Self> {
        let mut low = described.feature.min?;
        let mut high = described.feature.max?;
        let is_whole = [low, high].iter().chain(edges).all(|value| value.fract() == 0.0);
        if let [first, .., last] = edges {
            let reach = if is_whole { (last - first).max(4.0) } else { last - first };
            low = low.max(first - reach);
            high = high.min(last + reach);
        }
        (low < high && high - low < 1e100).then_some(Self { low, high, is_whole: is_whole && high - low <= 30.0 })
    }

    /// Where a value's bar starts.
    fn start_of(&self, value: f64) -> f64 {
        if self.is_whole { value - 0.5 } else { value }
    }

    fn bar(&self, stretch: &Stretch) -> HistogramBar {
        let end = if self.is_whole { self.high + 1.0 } else { self.high };
        let from = self.start_of(stretch.lower.unwrap_or(self.low).clamp(self.low, end));
        let to = self.start_of(stretch.upper.unwrap_or(end).clamp(self.low, end));
        // One frequent value would otherwise be a spike that flattens every other bar.
        let width = (to - from).max((self.high - self.low) / 40.0);
        HistogramBar { from, to, height: stretch.share / width }
    }
}

/// A number's effect, over its distribution and its observed default rates. `overall_rate` is that of all the rows.
pub fn effect_chart(described: &Described, overall_rate: Option<f64>) -> Option<Chart> {
    let mut observed = described.bands.map(stretches_of_bands).unwrap_or_default();
    let mut overall_rate = overall_rate;
    if let Some(card) = described.card {
        observed = stretches_of_card(card);
        overall_rate = card.rows().map(|rows| card.bins.iter().filter_map(|bin| bin.positives).sum::<f64>() / rows);
    }
    let spread = described.bands.map(stretches_of_bands).unwrap_or_default();
    let mut edges: Vec<f64> = spread.iter().chain(&observed).filter_map(|stretch| stretch.lower).collect();
    edges.sort_by(f64::total_cmp);
    edges.dedup();
    let window = Window::of(described, &edges)?;

    let mut corners = described.line(window.low, window.high);
    if described.card.is_some() && window.is_whole {
        corners = described.line(window.low, window.high + 1.0);
        for corner in &mut corners {
            corner.x = window.start_of(corner.x);
        }
    }
    let mut series = vec![
        Series::new("", Mark::Area, Colour::First, interval_outline(&corners)),
        Series::new(
            "Effect in the model",
            Mark::Line,
            Colour::First,
            corners.iter().map(|at| Point { x: at.x, y: at.effect }),
        ),
    ];
    let mut unit = Unit::Plain;
    if let Some(origin) = overall_rate.map(logit) {
        unit = Unit::LogOdds { origin };
        let dots = observed_dots(&observed, &window, origin);
        if !dots.is_empty() {
            series.push(Series::new("Observed", Mark::Dots, Colour::Second, dots));
        }
    }
    Some(Chart {
        x: Axis::new(&described.feature.name, if window.is_whole { Unit::Whole } else { Unit::Plain }),
        y: Axis::new("Log-odds", unit),
        series,
        histogram: spread.iter().map(|stretch| window.bar(stretch)).collect(),
        ..Chart::default()
    })
}

/// Each stretch's default rate, as log-odds from `origin`. A rate of 0 or 1 has none, and is left to the table.
fn observed_dots(stretches: &[Stretch], window: &Window, origin: f64) -> Vec<Point> {
    let bars: Vec<HistogramBar> = stretches.iter().map(|stretch| window.bar(stretch)).collect();
    let mut dots = Vec::new();
    for (index, (stretch, bar)) in stretches.iter().zip(&bars).enumerate() {
        let Some(rate) = stretch.default_rate else { continue };
        let middle = (bar.from + bar.to) / 2.0;
        let width_of = |neighbour: usize| bars[neighbour].to - bars[neighbour].from;
        // Most rows of a long tail are near its inner edge, so its dot is too.
        let x = match (stretch.lower, stretch.upper) {
            (None, Some(_)) if index + 1 < bars.len() => middle.max(bar.to - width_of(index + 1)),
            (Some(_), None) if index > 0 => middle.min(bar.from + width_of(index - 1)),
            _ => middle,
        };
        dots.push(Point { x, y: logit(rate) - origin });
    }
    dots
}

/// The 95% interval around a line: along its top, and back along its bottom.
fn interval_outline(corners: &[Corner]) -> Vec<Point> {
    let side =
        |corner: &Corner, sign: f64| Some(Point { x: corner.x, y: corner.effect + sign * Z_95 * corner.std_error? });
    let top = corners.iter().filter_map(|corner| side(corner, 1.0));
    let bottom = corners.iter().rev().filter_map(|corner| side(corner, -1.0));
    top.chain(bottom).collect()
}
