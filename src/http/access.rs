//! Who may call what.

use std::net::IpAddr;

use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method};

use super::browser::session_caller;
use super::routes::console;
use crate::base::{Result, fail};
use crate::service::{Caller, Keys, Role, Subject};

/// `route` is a path's template. A route that is not named here needs a read key to read, and otherwise an admin key.
pub fn role_needed(method: &Method, route: &str) -> Role {
    if let Some(role) = console::special_role(method, route) {
        return role;
    }
    match route {
        "/healthz" | "/readyz" | "/v2/health/live" | "/v2/health/ready" => Role::Probe,
        "/openapi.yaml" | "/docs" | "/docs/" | "/docs/openapi.json" | "/docs/{file}" => Role::Public,
        "/v1/models/{model}/schema" => Role::Score,
        _ if route.starts_with("/v1/models/{model}/predict") => Role::Score,
        "/v1/models/{model}/evaluate" => Role::Read,
        "/v1/datasets"
        | "/v1/models/{model}/fit"
        | "/v1/models/{model}/revise"
        | "/v1/models/{model}/versions"
        | "/v1/jobs/{id}/cancel"
            if !is_read(method) =>
        {
            Role::Fit
        }
        "/v1/history" | "/v1/models/{model}/log" | "/v1/models/{model}/decisions/{key}" => Role::Admin,
        _ if route.starts_with("/v2") => Role::Score,
        _ if is_read(method) => Role::Read,
        _ => Role::Admin,
    }
}

/// What a route's path names, and at which of its parts. The caller's scope must cover that.
pub fn subject(route: &str) -> Option<(Subject, usize)> {
    let parts: Vec<_> = route.split('/').collect();
    let position = parts.iter().position(|part| part.starts_with('{'))?;
    match parts[position - 1] {
        "models" => Some((Subject::Model, position)),
        "datasets" => Some((Subject::Dataset, position)),
        "jobs" => Some((Subject::Job, position)),
        _ => None,
    }
}

#[inline]
pub fn is_read(method: &Method) -> bool {
    matches!(*method, Method::GET | Method::HEAD)
}

/// The caller, if it has the role that is needed.
#[inline]
pub fn admit(keys: &Keys, needed: Role, method: &Method, headers: &HeaderMap) -> Result<&'static Caller> {
    if needed == Role::Probe {
        return Ok(keys.anonymous());
    }
    if !keys.are_required() {
        refuse_web_pages(keys, headers)?;
        return Ok(keys.anonymous());
    }
    let found = match headers.get(AUTHORIZATION).and_then(bearer_token) {
        Some(secret) => keys.find(secret),
        None => browser_caller(keys, method, headers)?,
    };
    let caller = match found {
        Some(caller) => caller,
        None if needed == Role::Public => keys.anonymous(),
        None if headers.get(AUTHORIZATION).and_then(bearer_token).is_some() => {
            fail!(Unauthorized, "the key is not one of this server's; send it without its label")
        }
        None => fail!(Unauthorized, "this server needs a key; send it as `Authorization: Bearer KEY`"),
    };
    if caller.role < needed {
        let wanted = match needed {
            Role::Admin => "an admin",
            Role::Fit => "a fit or admin",
            _ => "a read or admin",
        };
        fail!(Forbidden, "this route needs {wanted} key");
    }
    Ok(caller)
}

/// Whoever is signed in. A browser adds its cookie to requests that other pages make, so those may change nothing.
#[cold]
fn browser_caller(keys: &Keys, method: &Method, headers: &HeaderMap) -> Result<Option<&'static Caller>> {
    if !is_read(method) && is_from_another_page(headers) {
        fail!(Forbidden, "this request came from another site's page; open this server's own page, and try there");
    }
    Ok(session_caller(keys, headers))
}

/// `Sec-Fetch-Site` holds even if a proxy changes the host name. Over plain HTTP a browser sends only `Origin`, and a
/// request with neither is not from a browser.
fn is_from_another_page(headers: &HeaderMap) -> bool {
    if let Some(site) = headers.get("sec-fetch-site") {
        return site != "same-origin";
    }
    // Another site's page cannot set either header.
    let mut hosts = ["host", "x-forwarded-host"].into_iter().filter_map(|name| headers.get(name));
    headers.get(ORIGIN).is_some_and(|origin| !hosts.any(|host| is_origin_of(origin.as_bytes(), host.as_bytes())))
}

fn bearer_token(authorization: &HeaderValue) -> Option<&[u8]> {
    const SCHEME: &[u8] = b"bearer ";
    let (scheme, token) = authorization.as_bytes().split_at_checked(SCHEME.len())?;
    scheme.eq_ignore_ascii_case(SCHEME).then(|| token.trim_ascii())
}

/// Any page in a browser can send requests to loopback, from its own origin or by pointing its host name there.
fn refuse_web_pages(keys: &Keys, headers: &HeaderMap) -> Result<()> {
    let host = headers.get(HOST).map(HeaderValue::as_bytes);
    if let Some(origin) = headers.get(ORIGIN) {
        // Only with --no-auth is there meant to be a proxy, which may change the host name.
        let is_own_page = if keys.allow_any_host() {
            !is_from_another_page(headers)
        } else {
            host.is_some_and(|host| is_origin_of(origin.as_bytes(), host))
        };
        if !is_own_page {
            fail!(
                Forbidden,
                "a server without keys refuses requests from other web pages; start it with --admin-key. Behind a proxy, give --no-auth and have the proxy pass on Host or X-Forwarded-Host"
            );
        }
    }
    if !keys.allow_any_host() && !host.is_none_or(is_loopback) {
        fail!(
            Forbidden,
            "a server without keys answers only as localhost; start it with --admin-key, or with --no-auth"
        );
    }
    Ok(())
}

fn is_origin_of(origin: &[u8], host: &[u8]) -> bool {
    let authority = origin.strip_prefix(b"http://").or_else(|| origin.strip_prefix(b"https://"));
    authority.is_some_and(|authority| authority.eq_ignore_ascii_case(host))
}

fn is_loopback(host: &[u8]) -> bool {
    // The usual spellings are told without parsing.
    let port = host.strip_prefix(b"127.0.0.1:").or_else(|| host.strip_prefix(b"localhost:"));
    if port.is_some_and(|port| port.iter().all(u8::is_ascii_digit)) {
        return true;
    }
    let Ok(authority) = Authority::try_from(host) else { return false };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost")
        || name.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback())
}
