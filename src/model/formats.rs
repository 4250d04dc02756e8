//! Reads a document of any released format. No other file asks which format a model has.

use super::{Bands, Document, FEWEST_ROWS_TO_SHOW, Model, Sampling, Verdict};
use crate::base::{Error, Result, fail};

/// The version of the document's layout.
pub const FORMAT: u32 = 3;

/// The `format` of a document that may be too new to read whole, or 0.
pub fn declared_format(document: &[u8]) -> u64 {
    #[derive(serde::Deserialize)]
    struct Declared {
        format: u64,
    }
    serde_json::from_slice(document).map_or(0, |Declared { format }| format)
}

impl Model {
    /// Reads a document that logitd stored.
    pub(crate) fn stored(text: &str) -> Result<Self> {
        let damaged = || Error::internal("the stored model is damaged; restore it from a backup, or fit it again");
        match serde_json::from_str::<Document>(text) {
            Ok(document) if document.format <= FORMAT && document.matches_fingerprint() => {
                document.try_into().map_err(|_| damaged())
            }
            _ if declared_format(text.as_bytes()) > FORMAT.into() => {
                fail!(Internal, "the stored model comes from a newer logitd; upgrade this server")
            }
            _ => Err(damaged()),
        }
    }
}

impl TryFrom<Document> for Model {
    type Error = Error;

    fn try_from(mut document: Document) -> Result<Self> {
        // Its fingerprint holds only for the document as it was written, so that is what callers are shown.
        let shown = (1..FORMAT).contains(&document.format).then(|| Box::new(document.clone()));
        document.keep_its_rules();
        if document.format == 1 {
            upgrade_format_1(&mut document);
        }
        let mut model = Self { shown, ..document.into_parts()? };
        if model.shown.is_some() {
            model.measurements.verdict = Verdict::default();
            model.measurements.verdict = Verdict::of(&model);
        }
        if let Some(shown) = &mut model.shown {
            shown.verdict = Some(model.measurements.verdict.clone());
        }
        Ok(model)
    }
}

impl Document {
    /// Marks the rules that its format implies, so that they outlast a change of format.
    pub(crate) fn keep_its_rules(&mut self) {
        self.literal_values |= matches!(self.format, 1 | 2);
    }
}

fn upgrade_format_1(document: &mut Document) {
    document.exact_numbers = true;
    let Some(fit) = &document.fit else { return };
    // The training rate is known from the row counts, unless the rows had weights.
    if let Some(population_rate) = document.options.get("population_rate").and_then(|rate| rate.as_f64())
        && !document.options.contains_key("weight")
    {
        document.sampling = Some(Sampling { population_rate, training_rate: fit.positives as f64 / fit.rows as f64 });
    }
    let Some(baseline) = &document.baseline else { return };
    for (feature, bands) in document.features.iter_mut().zip(&baseline.features) {
        let field = &mut feature.field;
        let levels = field.levels.iter().zip(&bands.groups);
        let rare = levels.filter(|(_, band)| may_be_rare(bands, **band, fit.rows));
        field.rare_levels = rare.map(|(level, _)| level.clone()).collect();
    }
}

/// Format 1 lists no rare levels. It shows a level to be common only where the level has a drift band to itself.
fn may_be_rare(bands: &Bands, band: u8, rows: u64) -> bool {
    let is_pooled = bands.groups.iter().filter(|other| **other == band).nth(1).is_some();
    let share = bands.shares.get(usize::from(band)).copied().unwrap_or(0.0);
    is_pooled || (share * rows as f64).round() < FEWEST_ROWS_TO_SHOW as f64
}
