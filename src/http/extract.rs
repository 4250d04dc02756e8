//! The parts of a request that handlers take, with this service's errors.

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Uri};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::body::{self, Encoding};
use super::gate::own_request_id;
use crate::base::{Code, Error, Result, fail, parse_json};
use crate::service::{Caller, Lane, Service};
use crate::store::{Page, Repeatable};
use crate::table::ReadOptions;

pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send> FromRequestParts<&'static Service> for Path<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, service: &&'static Service) -> Result<Self> {
        let found = axum::extract::Path::from_request_parts(parts, service).await;
        found.map(|path| Self(path.0)).map_err(|cause| Error::new(Code::MalformedRequest, cause.body_text()))
    }
}

pub fn parse_query<T: DeserializeOwned>(query: &str) -> Result<T> {
    let deserializer = serde_html_form::Deserializer::from_bytes(query.as_bytes());
    serde_path_to_error::deserialize(deserializer).map_err(|cause| {
        let cause: String = cause.to_string().chars().take(500).collect();
        Error::new(Code::MalformedRequest, format!("in the query, {cause}"))
    })
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<&'static Service> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &&'static Service) -> Result<Self> {
        parse_query(parts.uri.query().unwrap_or_default()).map(Self)
    }
}

/// A route's own parameters, and those that say how to read its file.
pub struct FileQuery<T>(pub T, pub ReadOptions);

impl<T: DeserializeOwned + IntoParams> FromRequestParts<&'static Service> for FileQuery<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &&'static Service) -> Result<Self> {
        let query = parts.uri.query().unwrap_or_default();
        let own_names = parameter_names::<T>();
        let all_names = [parameter_names::<ReadOptions>(), own_names.clone()].concat();
        let pairs: Vec<(String, String)> = parse_query(query)?;
        if let Some((unknown, _)) = pairs.iter().find(|(name, _)| !all_names.contains(name)) {
            let unknown: String = unknown.chars().take(100).collect();
            fail!(
                MalformedRequest,
                "in the query, unknown field `{unknown}`, expected one of `{}`",
                all_names.join("`, `")
            );
        }
        let is_own = |pair: &&str| own_names.iter().any(|name| pair.split('=').next() == Some(name));
        let (own, reading): (Vec<_>, Vec<_>) = query.split('&').partition(is_own);
        let options: ReadOptions = parse_query(&reading.join("&"))?;
        options.check()?;
        Ok(Self(parse_query(&own.join("&"))?, options))
    }
}

fn parameter_names<T: IntoParams>() -> Vec<String> {
    T::into_params(|| None).into_iter().map(|parameter| parameter.name).collect()
}

/// A JSON body of options, whatever its Content-Type.
pub struct Options<T>(pub T);

impl<T: DeserializeOwned> FromRequest<&'static Service> for Options<T> {
    type Rejection = Error;

    async fn from_request(request: Request, service: &&'static Service) -> Result<Self> {
        /// Options are parsed on the threads that answer requests, and no real ones come near this.
        const MAX_BYTES: usize = 2 << 20;
        let (mut parts, body) = request.into_parts();
        let caller = <&Caller>::from_request_parts(&mut parts, service).await?;
        let payload = body::read(service, caller, Lane::Document, Encoding::of(&parts.headers)?, body).await?;
        if payload.bytes().len() > MAX_BYTES {
            fail!(TooLarge, "the options are over the limit of {MAX_BYTES} bytes; data goes to POST /v1/datasets");
        }
        parse_json(payload.bytes(), Code::InvalidOptions).map(Self)
    }
}

pub fn idempotency_key(headers: &HeaderMap) -> Result<Option<&str>> {
    match headers.get("idempotency-key").map(|key| key.to_str()) {
        None => Ok(None),
        Some(Ok(key)) if (1..=255).contains(&key.len()) => Ok(Some(key)),
        Some(_) => fail!(MalformedRequest, "Idempotency-Key must be from 1 to 255 ASCII characters"),
    }
}

/// A request with an `Idempotency-Key`, whose body is yet to be read.
pub struct RepeatableRequest {
    place: String,
    key: String,
    uri: Uri,
}

impl RepeatableRequest {
    /// `None` if it has no key. Each caller has keys of its own for each path, since two teams may well choose the same.
    pub fn of(caller: &Caller, uri: &Uri, headers: &HeaderMap) -> Result<Option<Self>> {
        let place = format!("{} by {}", uri.path(), caller.actor().unwrap_or_default());
        Ok(idempotency_key(headers)?.map(|key| Self { place, key: key.to_owned(), uri: uri.clone() }))
    }

    /// `body` may be a digest of it.
    pub fn with_body(self, body: &[u8]) -> Repeatable {
        let mut parameters: Vec<_> = self.uri.query().unwrap_or_default().split('&').collect();
        parameters.sort_unstable();
        Repeatable::new(self.place, &self.key, &[parameters.join("&").as_bytes(), body])
    }
}

/// What a request for scores shares with its retries.
pub fn retry_id(headers: &HeaderMap) -> Result<Option<String>> {
    let request_id = || own_request_id(headers)?.to_str().ok();
    Ok(idempotency_key(headers)?.or_else(request_id).map(String::from))
}

/// The gate has put the caller there.
impl FromRequestParts<&'static Service> for &'static Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &&'static Service) -> Result<Self> {
        parts.extensions.get().copied().ok_or_else(Error::bug)
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The most items to return.
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<u32>,
    /// The `next` of the page before.
    after: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct List<T> {
    pub items: Vec<T>,
    /// Pass it as `after` for more; null on the last page.
    pub next: Option<String>,
}

impl Paging {
    /// One more than the caller wants, which shows whether there is another page.
    pub fn page(self) -> Result<Page> {
        match self.limit.unwrap_or(100) {
            0 => fail!(MalformedRequest, "limit must be from 1 to 1000"),
            limit => Ok(Page { after: self.after, limit: i64::from(limit.min(1000)) + 1 }),
        }
    }
}

impl<T> List<T> {
    /// `cursor` gives what `after` must be to continue past an item.
    pub fn new(mut items: Vec<T>, page: &Page, cursor: impl Fn(&T) -> String) -> Self {
        let mut next = None;
        if items.len() as i64 == page.limit {
            items.pop();
            next = items.last().map(cursor);
        }
        Self { items, next }
    }
}
