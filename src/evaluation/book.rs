//! A dataset as a model sees it: each row's score, weight and outcome.

use std::borrow::Cow;

use super::{Loans, Measured, measure};
use crate::base::{Control, Result};
use crate::features::Rows;
use crate::scoring::{Gather, Scorer, Scores};

pub struct Book<'a> {
    pub loans: &'a Loans,
    /// Every row that has a weight, as it stands for the population.
    pub applicants: Cow<'a, Rows>,
    /// With the applicants' scores and drift counts.
    pub measured: Measured<'a>,
}

impl<'a> Book<'a> {
    pub fn new(scorer: &Scorer, loans: &'a Loans, control: &Control) -> Result<Self> {
        let applicants = loans.applicants();
        let measured = measure(scorer, loans, &applicants, Gather::Counts, |_, _| {}, control)?;
        Ok(Self { loans, applicants, measured })
    }

    pub fn log_odds(&self) -> &Scores {
        &self.measured.sums.log_odds
    }
}
