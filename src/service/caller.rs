//! Who is asking.

use std::sync::OnceLock;

use super::admission::Share;
use crate::scoring::Audience;
use crate::store::Scope;

/// What a caller may do, or what a route asks of its caller. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Open to anyone, under any host name.
    Probe,
    /// Needs no key.
    Public,
    Score,
    Read,
    /// For modellers and pipelines, who make versions and may not release them.
    Fit,
    Admin,
}

/// One key, or everyone who comes without one. A caller lives as long as the process.
pub struct Caller {
    pub role: Role,
    /// The key's label, as the history shows it. `None` without a key.
    pub label: Option<String>,
    pub scope: Scope,
    /// Made when the caller first asks for heavy work.
    pub(super) share: OnceLock<Share>,
}

impl Caller {
    pub(super) fn new(role: Role, label: Option<String>, scope: Scope) -> &'static Self {
        Box::leak(Box::new(Self { role, label, scope, share: OnceLock::new() }))
    }

    /// A score key may not read datasets, so its answers must not give training data away either.
    #[inline]
    pub fn audience(&self) -> Audience {
        if self.role >= Role::Read { Audience::Trusted } else { Audience::ScoreKey }
    }

    /// The name under which the history records this caller's changes.
    pub fn actor(&self) -> Option<&str> {
        self.label.as_deref()
    }
}
