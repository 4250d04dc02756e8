//! How sampled training rows relate to the population that they were drawn from.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Sampling {
    /// The default rate of the population.
    pub population_rate: f64,
    /// The default rate of the training rows, by weight.
    pub training_rate: f64,
}

pub fn logit(rate: f64) -> f64 {
    libm::log(rate / (1.0 - rate))
}

impl Sampling {
    /// What a sampled good stands for.
    pub fn good_weight(&self) -> f64 {
        (1.0 - self.population_rate) / (1.0 - self.training_rate)
    }

    /// What a sampled bad stands for.
    pub fn bad_weight(&self) -> f64 {
        self.population_rate / self.training_rate
    }

    /// What the fit added to its intercept.
    pub fn shift(&self) -> f64 {
        logit(self.population_rate) - logit(self.training_rate)
    }

    /// The default rate that rows stand for, if they were sampled as the training rows were.
    pub fn weighted_rate(&self, rate: f64) -> f64 {
        let bads = rate * self.bad_weight();
        bads / (bads + (1.0 - rate) * self.good_weight())
    }

    /// The inverse of [`Self::weighted_rate`]: the default rate that rows of the population would have in the sample.
    pub fn sampled_rate(&self, rate: f64) -> f64 {
        let bads = rate / self.bad_weight();
        bads / (bads + (1.0 - rate) / self.good_weight())
    }

    /// Whether another dataset, with this default rate, was sampled too. `given` is the caller's own word on it.
    pub fn applies_to(&self, rate: f64, given: Option<bool>) -> bool {
        // The midpoint in log-odds. Comparing with it also works for a rate of 0 or 1.
        let midpoint = (logit(self.training_rate) + logit(self.population_rate)) / 2.0;
        let is_nearer_to_training = (logit(rate) > midpoint) == (self.training_rate > self.population_rate);
        given.unwrap_or(is_nearer_to_training)
    }
}
