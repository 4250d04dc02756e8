//! The population stability index: how far some rows have moved from the training rows.

use crate::model::{BandShares, Bands, Baseline, Drift, DriftStatus, FeatureStability, Stability};
use crate::scoring::{Levels, Scorer, sigmoid};

const FEWEST_ROWS: u64 = 500;

/// Keeps an empty band from making the index infinite.
const LEAST_SHARE: f64 = 1e-4;

/// `counts` are in the layout of [`Scorer::count_slots`], and `rows` is how many records were scored.
pub fn drift(scorer: &Scorer, baseline: &Baseline, counts: &[f64], rows: u64) -> Drift {
    // There are no counts before any traffic, and older ones lack the last slots.
    let mut counts = counts.to_vec();
    counts.resize(scorer.count_slots(), 0.0);
    let refused = counts[scorer.refused_slot()] as u64;

    let mut features = Vec::new();
    for (feature, bands) in scorer.features.iter().zip(&baseline.features) {
        let counts = &counts[feature.bands.span()];
        let names = match scorer.field(feature.value).levels() {
            Some(levels) => level_names(levels, bands),
            None => range_names(&bands.edges, |edge| edge.to_string()),
        };
        // A refused record counts only in the features that it was refused for.
        let refused_here = refused.min(counts[counts.len() - 1] as u64);
        let stability = stability(counts, rows + refused_here, bands, names);
        features.push(FeatureStability { name: feature.name.clone(), stability });
    }
    let names = range_names(&baseline.score.edges, |log_odds| format!("{:.4}", sigmoid(log_odds)));
    let score = stability(&counts[scorer.score_bands.span()], rows, &baseline.score, names);
    Drift { rows, refused, score, features }
}

/// Whether one model's counts can be read as the other's. A recalibration moves all of the score's edges alike.
pub fn have_the_same_bands(first: &Scorer, second: &Scorer) -> bool {
    let (Some(ours), Some(theirs)) = (&first.baseline, &second.baseline) else { return false };
    let are_alike = |(a, b): (&Bands, &Bands)| a.edges == b.edges && a.groups == b.groups;
    let shifts: Vec<_> = ours.score.edges.iter().zip(&theirs.score.edges).map(|(a, b)| a - b).collect();
    first.features.iter().map(|feature| &feature.name).eq(second.features.iter().map(|feature| &feature.name))
        && ours.features.iter().zip(&theirs.features).all(are_alike)
        && ours.score.edges.len() == theirs.score.edges.len()
        && shifts.iter().all(|shift| (shift - shifts[0]).abs() < 1e-9)
}

/// The index of some counts, unless they come from too few rows to tell.
pub fn stability_index(counts: &[f64], rows: u64, training: &Bands) -> Option<f64> {
    let total: f64 = counts.iter().sum();
    if rows < FEWEST_ROWS || total == 0.0 {
        return None;
    }
    let mut index = 0.0;
    for (count, expected) in counts.iter().zip(&training.shares) {
        let actual = (count / total).max(LEAST_SHARE);
        let expected = expected.max(LEAST_SHARE);
        index += (actual - expected) * libm::log(actual / expected);
    }
    Some(index)
}

fn stability(counts: &[f64], rows: u64, training: &Bands, names: Vec<String>) -> Stability {
    let psi = stability_index(counts, rows, training);
    let status = match psi {
        None => DriftStatus::InsufficientData,
        Some(..0.1) => DriftStatus::Stable,
        Some(..0.25) => DriftStatus::Watch,
        Some(_) => DriftStatus::Shifted,
    };
    let total: f64 = counts.iter().sum();
    let names = names.into_iter().chain(["(missing)".into(), "(unseen)".into()]);
    let mut bands = Vec::new();
    for ((name, training), count) in names.zip(&training.shares).zip(counts) {
        bands.push(BandShares { name, training: *training, live: if total > 0.0 { count / total } else { 0.0 } });
    }
    Stability { psi, status, bands }
}

fn range_names(edges: &[f64], spell: impl Fn(f64) -> String) -> Vec<String> {
    let (Some(first), Some(last)) = (edges.first(), edges.last()) else { return vec!["any value".into()] };
    let mut names = vec![format!("< {}", spell(*first))];
    for pair in edges.windows(2) {
        names.push(format!("{} to < {}", spell(pair[0]), spell(pair[1])));
    }
    names.push(format!("≥ {}", spell(*last)));
    names
}

fn level_names(levels: &Levels, bands: &Bands) -> Vec<String> {
    const MOST_SHOWN: usize = 3;
    let mut members = vec![Vec::new(); bands.count()];
    for (level, band) in levels.levels.iter().zip(&bands.groups) {
        members[usize::from(*band)].push(level.name());
    }
    let name = |members: &Vec<&str>| match members.len() {
        0..=MOST_SHOWN => members.join(" | "),
        count => format!("{} and {} more", members[..MOST_SHOWN].join(" | "), count - MOST_SHOWN),
    };
    members.iter().map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_band_gives_a_finite_index() {
        let expected = 0.5 * 2f64.ln() + (0.5 - 1e-4) * 5000f64.ln();
        let training = Bands { shares: vec![0.5, 0.5], ..Bands::default() };
        assert!((stability_index(&[600.0, 0.0], 600, &training).unwrap() - expected).abs() < 1e-12);
    }
}
