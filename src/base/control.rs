//! How another thread watches and stops a fit, or any other long work.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::threads::give_way;
use super::{Result, fail, lock};

/// How far a fit has come.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    /// Updates so far.
    pub iteration: u64,
    /// The objective after them.
    pub loss: f64,
}

/// Shared between a piece of work and whoever started it.
#[derive(Debug, Default)]
pub struct Control {
    cancelled: AtomicBool,
    progress: Mutex<Option<Progress>>,
}

impl Control {
    /// Makes the work return an error after its current block of rows.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// The latest update.
    pub fn progress(&self) -> Option<Progress> {
        *lock(&self.progress)
    }

    pub(crate) fn report(&self, iteration: u64, loss: f64) {
        *lock(&self.progress) = Some(Progress { iteration, loss });
    }

    /// Long work calls this between its pieces, which is also where it gives way to other threads.
    pub(crate) fn check(&self) -> Result<()> {
        give_way();
        if self.cancelled.load(Relaxed) {
            fail!(Conflict, "the work was cancelled");
        }
        Ok(())
    }
}
