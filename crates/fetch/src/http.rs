//! One HTTP request, with its redirects.
//!
//! Redirects are followed here and not by the client, since each host has its own proxy and login.

use std::collections::BTreeMap;
use std::env;
use std::io::{self, Read};
use std::time::Duration;

use ureq::http::Uri;
use ureq::{Agent, Proxy};
use url::Url;

use crate::address::take_login;
use crate::{Digest, Login, Netrc};

const MAX_REDIRECTS: usize = 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_secs(60);

/// A file to download.
#[derive(Clone, Default)]
pub struct Request {
    /// Mirrors of one file, tried in order.
    pub urls: Vec<String>,
    pub digest: Option<Digest>,
    pub headers: Vec<(String, String)>,
    /// The `Authorization` header for an address, in place of the one from `.netrc`.
    pub authorization: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default)]
pub struct Proxies {
    pub http: Option<String>,
    pub https: Option<String>,
    /// Hosts and domains that are reached directly, separated by commas.
    pub no_proxy: String,
}

impl Proxies {
    pub fn from_env() -> Self {
        let get = |name: &str| {
            let names = [name.to_owned(), name.to_uppercase()];
            names.iter().find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()))
        };
        Self {
            http: get("http_proxy").or_else(|| get("all_proxy")),
            https: get("https_proxy").or_else(|| get("all_proxy")),
            no_proxy: get("no_proxy").unwrap_or_default(),
        }
    }

    fn for_uri(&self, uri: &Uri) -> Option<&str> {
        let host = uri.host()?.to_ascii_lowercase();
        let direct = self.no_proxy.to_ascii_lowercase().split(',').map(str::trim).any(|entry| {
            let domain = entry.trim_start_matches(['*', '.']);
            let subdomain = host.strip_suffix(domain);
            entry == "*" || subdomain.is_some_and(|sub| sub.is_empty() || sub.ends_with('.'))
        });
        let proxy = if uri.scheme_str() == Some("https") { &self.https } else { &self.http };
        proxy.as_deref().filter(|_| !direct)
    }
}

pub(crate) struct Failure {
    pub reason: String,
    pub kind: FailureKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FailureKind {
    /// The same request may work in a moment.
    Transient,
    /// The answer is that there is no such file.
    NotFound,
    Permanent,
}

impl Failure {
    pub(crate) fn permanent(reason: impl ToString) -> Self {
        Self { reason: reason.to_string(), kind: FailureKind::Permanent }
    }
}

impl From<ureq::Error> for Failure {
    fn from(error: ureq::Error) -> Self {
        use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
        let transient = matches!(&error, ureq::Error::Io(error) if matches!(
            error.kind(),
            BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof
        ));
        let kind = if transient { FailureKind::Transient } else { FailureKind::Permanent };
        Self { reason: error.to_string(), kind }
    }
}

/// Returns the body of the answer, and its length if the server states that.
pub(crate) fn get(
    request: &Request,
    url: &str,
    proxies: &Proxies,
    netrc: &Netrc,
) -> Result<(impl Read + use<>, Option<u64>), Failure> {
    let (address, login) = take_login(url);
    // The first request has the address as it was written, since `Url` would normalize it.
    let mut uri: Uri = address.parse().map_err(Failure::permanent)?;
    let login = login.as_ref().or_else(|| netrc.login(uri.host()?));
    let given = request.authorization.get(url).cloned().or(login.map(Login::basic));
    let first = Url::parse(&address).map_err(Failure::permanent)?;
    let mut current = first.clone();
    for _ in 0..=MAX_REDIRECTS {
        let proxy = proxies.for_uri(&uri).map(Proxy::new).transpose()?;
        let agent: Agent = Agent::config_builder()
            .proxy(proxy)
            .max_redirects(0)
            .http_status_as_error(false)
            .user_agent(concat!("unbazel/", env!("CARGO_PKG_VERSION")))
            .accept_encoding("identity")
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(READ_TIMEOUT))
            .build()
            .into();
        let mut call = agent.get(&uri);
        // The headers and the login for the first server are never sent to another one.
        let is_first = is_same_server(&first, &current);
        let headers = if is_first { request.headers.as_slice() } else { &[] };
        for (name, value) in headers {
            call = call.header(name, value);
        }
        let authorization = match current.host_str() {
            _ if is_first => given.clone(),
            Some(host) if Some(host) != first.host_str() => {
                netrc.find(Some(host)).map(Login::basic)
            }
            _ => None,
        };
        if let Some(authorization) = authorization {
            call = call.header("Authorization", authorization);
        }
        let response = call.call()?;
        let status = response.status();
        if status.is_success() {
            let length = response.body().content_length();
            return Ok((response.into_body().into_reader(), length));
        }
        let location = response.headers().get("Location").and_then(|value| value.to_str().ok());
        let Some(location) = location.filter(|_| status.is_redirection()) else {
            let kind = match status.as_u16() {
                404 | 410 => FailureKind::NotFound,
                408 | 429 | 500.. => FailureKind::Transient,
                _ => FailureKind::Permanent,
            };
            return Err(Failure { reason: status.to_string(), kind });
        };
        let next = current.join(location).map_err(Failure::permanent)?;
        let downgrade = current.scheme() == "https" && next.scheme() != "https";
        if downgrade && request.digest.is_none() {
            return Err(Failure::permanent("it redirects from https to http, and has no checksum"));
        }
        uri = next.as_str().parse().map_err(Failure::permanent)?;
        current = next;
    }
    Err(Failure::permanent("too many redirects"))
}

/// Whether `next` is the server of `first`, or the same host under HTTPS in place of HTTP.
fn is_same_server(first: &Url, next: &Url) -> bool {
    let is_upgrade = next.scheme() == "https" && first.port().or(next.port()).is_none();
    first.origin() == next.origin() || is_upgrade && first.host() == next.host()
}
