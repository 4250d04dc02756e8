//! Calls to the server. Its errors come back in its own words.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, Method, RequestBuilder, Response, Url};
use serde::Deserialize;
use serde_json::Value;

use super::errors::{broken_answer, local_error, root_cause, with_hint};
use super::printable;
use crate::base::{Code, Error, Result};

#[derive(clap::Args)]
#[command(next_help_heading = "Server and output")]
pub struct Api {
    /// The server.
    #[arg(long, env = "LOGITD_URL", default_value = "http://127.0.0.1:8080", value_parser = base_url)]
    url: Url,
    /// A key, if the server has any.
    #[arg(long, env = "LOGITD_KEY", hide_env_values = true)]
    key: Option<String>,
    /// Makes an upload, a fit, an import or a revision safe to run again, as with a build's id.
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    /// Print JSON, for scripts.
    #[arg(long)]
    pub json: bool,
    #[arg(skip)]
    client: OnceLock<Client>,
}

/// One page of a list.
#[derive(Deserialize)]
struct Page {
    items: Vec<Value>,
    next: Option<String>,
    warning: Option<String>,
}

fn base_url(text: &str) -> Result<Url, &'static str> {
    let with_scheme = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
    match Url::parse(&with_scheme) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err("give a URL such as http://127.0.0.1:8080"),
    }
}

/// Reads an answer, or a part of one, as the type that the command works with.
pub fn typed<'a, T: Deserialize<'a>>(answer: &'a Value) -> Result<T> {
    T::deserialize(answer).map_err(local_error)
}

impl Api {
    fn client(&self) -> Result<&Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let mut builder =
            Client::builder().connect_timeout(Duration::from_secs(10)).redirect(reqwest::redirect::Policy::none());
        if self.url.scheme() == "http" {
            // Loading the system's certificates is slow, and fails in an image that has none.
            builder = builder.tls_certs_only([]);
        }
        if matches!(self.url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            builder = builder.no_proxy();
        }
        let client = builder.build().map_err(|error| local_error(root_cause(&error)))?;
        Ok(self.client.get_or_init(|| client))
    }

    /// Each item of `path` is one segment of the URL, even if it holds a slash.
    pub fn request(&self, method: Method, path: &[&str]) -> Result<RequestBuilder> {
        let mut url = self.url.clone();
        url.path_segments_mut().map_err(|()| local_error("--url has no path"))?.pop_if_empty().extend(path);
        let mut request = self.client()?.request(method, url);
        if let Some(key) = &self.idempotency_key {
            request = request.header("Idempotency-Key", key);
        }
        Ok(match &self.key {
            Some(key) => request.bearer_auth(key.trim()),
            None => request,
        })
    }

    /// Sends a request. Any answer but a success is an error.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.map_err(|error| self.unreachable(&error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let error = response.json::<Error>().await.unwrap_or_else(|_| {
            let code = if status.is_server_error() { Code::Unavailable } else { Code::MalformedRequest };
            Error::new(code, format!("the server answered {status}; check that --url is a logitd server's address"))
        });
        Err(with_hint(error))
    }

    fn unreachable(&self, error: &reqwest::Error) -> Error {
        let server = self.url.origin().ascii_serialization();
        let cause = root_cause(error);
        let remedy = "Start a server with `logitd serve`, or give its address with --url.";
        Error::new(Code::Unavailable, format!("cannot reach {server} ({cause})\n{remedy}"))
    }

    /// Sends a request, and reads its answer as JSON.
    pub async fn answer(&self, request: RequestBuilder) -> Result<Value> {
        self.send(request).await?.json().await.map_err(broken_answer)
    }

    pub async fn get(&self, path: &[&str]) -> Result<Value> {
        self.answer(self.request(Method::GET, path)?).await
    }

    /// The items on every page of a list.
    pub async fn get_all(&self, path: &[&str]) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        let mut after: Option<String> = None;
        loop {
            let request = self.request(Method::GET, path)?.query(&[("limit", 1000)]).query(&[("after", after)]);
            let page: Page = typed(&self.answer(request).await?)?;
            items.extend(page.items);
            if let Some(warning) = page.warning {
                eprintln!("warning: {}", printable(&warning));
            }
            if page.next.is_none() {
                return Ok(items);
            }
            after = page.next;
        }
    }
}

/// Succeeds if the server that listens on this machine is ready.
pub async fn health(mut listen: SocketAddr) -> Result<()> {
    if listen.ip().is_unspecified() {
        listen.set_ip(if listen.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    let url = base_url(&listen.to_string()).map_err(local_error)?;
    let api = Api { url, key: None, idempotency_key: None, json: false, client: OnceLock::new() };
    let request = api.request(Method::GET, &["readyz"])?.timeout(Duration::from_secs(3));
    api.send(request).await?;
    Ok(())
}
