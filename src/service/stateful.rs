//! The parts of the service that a server of a folder of exports does without.

use std::ops::Deref;

/// A part that needs a database. Without one, no route that uses the part is mounted, so handlers take it as given.
/// Code that scoring, the probes or the metrics can reach must ask [`Self::if_present`].
pub struct Stateful<T>(pub(super) Option<T>);

impl<T> Stateful<T> {
    pub fn if_present(&self) -> Option<&T> {
        self.0.as_ref()
    }
}

impl<T> Deref for Stateful<T> {
    type Target = T;

    #[track_caller]
    fn deref(&self) -> &T {
        self.0.as_ref().expect("a route that needs a database is mounted only with one")
    }
}
