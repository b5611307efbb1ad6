//! One HTTP request, with its redirects.
//!
//! Redirects are followed here and not by the client, since each host has its own proxy and login.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::LazyLock;
use std::time::Duration;

use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Connector, DefaultConnector};
use ureq::{Agent, Proxy, ProxyProtocol, RequestBuilder};
use url::Url;

use crate::address::take_login;
use crate::proxy::Forwarding;
use crate::{CredentialHelpers, Digest, Login, Netrc, Proxies};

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
    helpers: &CredentialHelpers,
) -> Result<(impl Read + use<>, Option<u64>), Failure> {
    let (address, login) = take_login(url);
    // The first request has the address as it was written, since `Url` would normalize it.
    let mut uri: Uri = address.parse().map_err(Failure::permanent)?;
    let login = login.as_ref().or_else(|| netrc.login(uri.host()?));
    let given = request.authorization.get(url).cloned().or(login.map(Login::basic));
    let first = Url::parse(&address).map_err(Failure::permanent)?;
    let mut current = first.clone();
    for _ in 0..=MAX_REDIRECTS {
        let mut call = prepare(&uri, proxies)?;
        // The headers and the login for the first server are never sent to another one.
        let is_first = is_same_server(&first, &current);
        let headers = if is_first { request.headers.as_slice() } else { &[] };
        let authorization = match current.host_str() {
            _ if is_first => given.clone(),
            Some(host) if Some(host) != first.host_str() => {
                netrc.find(Some(host)).map(Login::basic)
            }
            _ => None,
        };
        let mut headers = headers.to_vec();
        headers.extend(authorization.map(|value| ("Authorization".to_owned(), value)));
        // As in Bazel, the request is made even if the helper gives nothing.
        let helped = helpers.headers(&current);
        let own = helped.as_deref().unwrap_or_default();
        headers.retain(|(name, _)| !own.iter().any(|(other, _)| name.eq_ignore_ascii_case(other)));
        for (name, value) in headers.iter().chain(own) {
            call = call.header(name, value);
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
            let reason = match helped {
                Err(why) => format!("{status} ({why})"),
                Ok(_) => status.to_string(),
            };
            return Err(Failure { reason, kind });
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

/// The system's certificates, or those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name. A system that
/// has none, such as a bare container, gets Mozilla's.
static ROOTS: LazyLock<Result<RootCerts, String>> = LazyLock::new(|| {
    let found = rustls_native_certs::load_native_certs();
    match (found.certs.as_slice(), found.errors.first()) {
        ([], None) => Ok(RootCerts::WebPki),
        ([], Some(error)) => Err(format!("cannot read the trusted certificates: {error}")),
        (all, _) => Ok(all.iter().map(|it| Certificate::from_der(it).to_owned()).into()),
    }
});

/// A request for `uri` that has no headers of the caller's yet.
fn prepare(uri: &Uri, proxies: &Proxies) -> Result<RequestBuilder<WithoutBody>, Failure> {
    let address = proxies.for_uri(uri);
    let proxy = address.map(Proxy::new).transpose()?;
    let (is_secure, protocol) =
        (uri.scheme_str() == Some("https"), proxy.as_ref().map(Proxy::protocol));
    let mut config = Agent::config_builder()
        .max_redirects(0)
        .http_status_as_error(false)
        .user_agent(concat!("unbazel/", env!("CARGO_PKG_VERSION")))
        .accept_encoding("identity")
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_per_read(Some(READ_TIMEOUT));
    if is_secure || protocol == Some(ProxyProtocol::Https) {
        let roots = ROOTS.clone().map_err(Failure::permanent)?;
        config = config.tls_config(TlsConfig::builder().root_certs(roots).build());
    }
    let (scheme, proxy) = match (protocol, proxy) {
        (Some(ProxyProtocol::Http), Some(proxy)) if !is_secure => ("http", proxy),
        (Some(ProxyProtocol::Https), Some(proxy)) if !is_secure => ("https", proxy),
        (_, proxy) => return Ok(Agent::from(config.proxy(proxy).build()).get(uri)),
    };
    let port = uri.port().map(|port| format!(":{port}")).unwrap_or_default();
    let server = format!("{}{port}", uri.host().unwrap_or_default());
    let connector =
        DefaultConnector::new().chain(Forwarding { origin: format!("http://{server}") });
    let agent =
        Agent::with_parts(config.proxy(None).build(), connector, DefaultResolver::default());
    let path = uri.path_and_query().map_or("/", |path| path.as_str());
    let call = agent.get(format!("{scheme}://{}:{}{path}", proxy.host(), proxy.port()));
    let login = address.and_then(|it| {
        take_login(&format!("x://{}", it.split_once("://").map_or(it, |it| it.1))).1
    });
    let login = login.map(|login| ("Proxy-Authorization", login.basic()));
    Ok([("Host", server)]
        .into_iter()
        .chain(login)
        .fold(call, |call, (name, it)| call.header(name, it)))
}

/// Whether `next` is the server of `first`, or the same host under HTTPS in place of HTTP.
fn is_same_server(first: &Url, next: &Url) -> bool {
    let is_upgrade = next.scheme() == "https" && first.port().or(next.port()).is_none();
    first.origin() == next.origin() || is_upgrade && first.host() == next.host()
}
