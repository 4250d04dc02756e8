//! The console: pages for the people who fit, approve and watch models.
//!
//! A page asks the service for what it shows, and knows nothing of HTTP. `http/routes/console.rs` routes to it, after
//! the gate has checked the caller's role.

mod advice;
pub mod backtests;
pub mod cutoff;
pub mod datasets;
pub mod decisions;
pub mod deletion;
pub mod docs;
pub mod drift;
pub mod fit;
mod fit_form;
pub mod history;
pub mod home;
pub mod jobs;
pub mod model;
pub mod notices;
pub mod releases;
pub mod report;
pub mod trial;

use askama::Template;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::{Code, Error, Result, parse_json};
use crate::service::{Caller, Role, Service};

/// Keeps what was typed, sends a form once, and follows a running job. Every page works without it.
pub const SCRIPT: &str = include_str!("console.js");

/// One request for a page.
pub struct Visit {
    service: &'static Service,
    caller: &'static Caller,
    /// The way from this page's address up to the home page. Links are relative, so they hold behind a proxy's prefix.
    root: String,
}

/// What a page answers.
pub enum Reply {
    /// `refusal` is set where the page says why something could not be done.
    Page { html: String, refusal: Option<Code> },
    /// Another page's address, relative to this one's.
    Redirect(String),
}

impl Visit {
    pub fn new(service: &'static Service, caller: &'static Caller, path: &str) -> Self {
        let folders = path.matches('/').count().saturating_sub(1);
        Self { service, caller, root: format!("./{}", "../".repeat(folders)) }
    }

    fn may_read(&self) -> bool {
        self.caller.role >= Role::Read
    }

    /// Whether the visitor may upload, and make versions that someone else promotes.
    fn may_fit(&self) -> bool {
        self.caller.role >= Role::Fit
    }

    fn may_change(&self) -> bool {
        self.caller.role >= Role::Admin
    }

    /// `path` starts from the home page, with no slash before it.
    pub fn redirect(&self, path: &str) -> Reply {
        Reply::Redirect(format!("{}{path}", self.root))
    }
}

fn show(page: &impl Template) -> Result<Reply> {
    show_with(page, None)
}

/// A page that may hold the error of the form that was sent.
fn show_with(page: &impl Template, error: Option<&Error>) -> Result<Reply> {
    let html = page.render().map_err(Error::internal)?;
    Ok(Reply::Page { html, refusal: error.map(|error| error.code) })
}

/// Reads options as the API reads a request's body, so that both give the same errors.
fn as_options<T: DeserializeOwned>(options: &Value) -> Result<T> {
    parse_json(options.to_string().as_bytes(), Code::InvalidOptions)
}

/// What was typed into a field that may be left empty.
fn typed(text: &str) -> Option<String> {
    let text = text.trim();
    (!text.is_empty()).then(|| text.to_owned())
}
