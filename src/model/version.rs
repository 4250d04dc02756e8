//! A model, and a version of it in the registry.

use serde::{Deserialize, Serialize, Serializer};
use utoipa::ToSchema;

use super::{Document, FORMAT, Measurements, Origin, Policy, Predictor, Terms, Verdict, Warning};

/// A model in the registry.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Version {
    pub name: String,
    pub version: i64,
    pub aliases: Vec<String>,
    /// RFC 3339.
    pub created_at: String,
    #[serde(flatten)]
    #[schema(value_type = Document)]
    pub model: Model,
}

/// A fitted or imported model. Through serde it reads and writes the service's JSON.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Document")]
pub struct Model {
    pub(super) format: u32,
    /// SHA-256 of its JSON.
    pub fingerprint: String,
    /// Where it came from.
    pub origin: Origin,
    /// All that decides a probability.
    pub predictor: Predictor,
    /// What is done with a probability.
    pub policy: Policy,
    /// What some rows showed of the predictor.
    pub measurements: Measurements,
    /// What to look into before using it.
    pub warnings: Vec<Warning>,
    /// The JSON to show, where that is not the view of the parts above.
    pub(super) shown: Option<Box<Document>>,
}

impl Model {
    /// It has no fingerprint until it is sealed.
    pub(crate) fn new(
        origin: Origin,
        predictor: Predictor,
        policy: Policy,
        measurements: Measurements,
        warnings: Vec<Warning>,
    ) -> Self {
        Self {
            format: FORMAT,
            fingerprint: String::new(),
            origin,
            predictor,
            policy,
            measurements,
            warnings,
            shown: None,
        }
    }

    /// Puts a scorecard's points on the policy's scale, and gives the model its verdict and its fingerprint.
    pub(crate) fn seal(mut self) -> Self {
        if let Terms::Scorecard(scorecard) = &mut self.predictor.terms {
            scorecard.fill_in_points(self.predictor.intercept.estimate, *self.policy.points.get_or_insert_default());
        }
        self.measurements.verdict = Verdict::of(&self);
        self.format = FORMAT;
        self.shown = None;
        self.fingerprint = self.document().whole_digest();
        self
    }

    pub(crate) fn document(&self) -> Document {
        match &self.shown {
            Some(document) => Document::clone(document),
            None => Document::of_parts(self.clone()),
        }
    }

    /// Leaves the long series out of its JSON, as lists do.
    pub(crate) fn abridge(&mut self) {
        let mut document = self.document();
        document.abridge();
        self.shown = Some(Box::new(document));
    }
}

impl Serialize for Model {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.document().serialize(serializer)
    }
}
