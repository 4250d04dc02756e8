//! What only a browser needs: the session's cookie, the headers of a page, and errors as pages.

use std::time::SystemTime;

use axum::body::Body;
use axum::http::header::{
    ACCEPT, CACHE_CONTROL, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE, COOKIE, LOCATION,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::problem::status;
use crate::base::Error;
use crate::pages::{Reply, Visit, notices};
use crate::service::{Caller, Keys, SESSION_LENGTH};

const COOKIE_NAME: &str = "logitd-session";
const HTML: HeaderValue = HeaderValue::from_static("text/html; charset=utf-8");
/// Whatever a page holds, it loads nothing from outside, sends its forms nowhere else, and cannot be framed.
const PAGE_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'self'; frame-ancestors 'none'";
/// What cannot stand in a `Location` header as it is.
const NOT_IN_ADDRESSES: &AsciiSet = &CONTROLS.add(b' ').add(b'\\');

/// Whoever is signed in. A browser may send several cookies of one name, from servers under other paths.
pub fn session_caller(keys: &Keys, headers: &HeaderMap) -> Option<&'static Caller> {
    let cookies =
        headers.get_all(COOKIE).iter().filter_map(|header| header.to_str().ok()).flat_map(|all| all.split(';'));
    let tokens = cookies.filter_map(|cookie| cookie.trim().strip_prefix(COOKIE_NAME)?.strip_prefix('='));
    tokens.take(4).find_map(|token| keys.find_session(token, SystemTime::now()))
}

/// The `Set-Cookie` header that starts a session or, with no token, ends it.
pub fn session_cookie(token: Option<&str>, request: &HeaderMap) -> String {
    let seconds = if token.is_some() { SESSION_LENGTH.as_secs() } else { 0 };
    // With no Path, the cookie belongs to the folder of /sign-in, which has a proxy's prefix if there is one.
    let mut cookie = format!("{COOKIE_NAME}={}; Max-Age={seconds}; HttpOnly; SameSite=Lax", token.unwrap_or_default());
    // TLS ends at a proxy, so only that or the browser can say that it is used.
    let says_https = |header: &str| request.get(header).is_some_and(|value| value.as_bytes().starts_with(b"https"));
    if says_https("origin") || says_https("x-forwarded-proto") {
        cookie.push_str("; Secure");
    }
    cookie
}

pub fn wants_html(headers: &HeaderMap) -> bool {
    headers.get(ACCEPT).is_some_and(|accept| accept.as_bytes().starts_with(b"text/html"))
}

fn add_page_headers(headers: &mut HeaderMap) {
    headers.insert(CONTENT_TYPE, HTML);
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(PAGE_POLICY));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    // A page may show a customer's data, which must not outlast the session in the browser's cache.
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        match self {
            Self::Page { html, refusal } => {
                let mut response = (refusal.map_or(StatusCode::OK, status), html).into_response();
                add_page_headers(response.headers_mut());
                response
            }
            Self::Redirect(address) => {
                let address = utf8_percent_encode(&address, NOT_IN_ADDRESSES).to_string();
                (StatusCode::SEE_OTHER, [(LOCATION, address)]).into_response()
            }
        }
    }
}

/// A request from a browser, as far as an error's page needs it.
pub struct Navigation {
    pub visit: Visit,
    /// Where to go after signing in, from the home page.
    pub next: String,
}

impl Navigation {
    /// Replaces a problem document with a page that says the same.
    pub fn restate(&self, response: &mut Response, error: &Error) {
        if response.headers().get(CONTENT_TYPE) == Some(&HTML) {
            return;
        }
        if let Ok(Reply::Page { html, .. }) = notices::error(&self.visit, error, &self.next) {
            *response.body_mut() = Body::from(html);
            response.headers_mut().remove(CONTENT_LENGTH);
            add_page_headers(response.headers_mut());
        }
    }
}
