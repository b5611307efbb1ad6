//! Which proxy a request goes through, and how plain HTTP is sent to one.

use std::env;
use std::net::IpAddr;

use ureq::http::Uri;
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, Transport};

#[derive(Clone, Debug, Default)]
pub struct Proxies {
    pub http: Option<String>,
    pub https: Option<String>,
    /// The hosts, domains and networks that are reached directly. Each may have a port.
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

    pub(crate) fn for_uri(&self, uri: &Uri) -> Option<&str> {
        let is_secure = uri.scheme_str() == Some("https");
        let host = uri.host()?.trim_matches(['[', ']']).to_ascii_lowercase();
        let port = uri.port_u16().unwrap_or(if is_secure { 443 } else { 80 });
        let no_proxy = self.no_proxy.to_ascii_lowercase();
        let is_direct = no_proxy.split([',', ' ']).any(|entry| matches(entry, &host, port));
        if is_secure { &self.https } else { &self.http }.as_deref().filter(|_| !is_direct)
    }
}

/// Whether one entry of `no_proxy` names this server.
fn matches(entry: &str, host: &str, port: u16) -> bool {
    let name = match entry.rsplit_once(':') {
        // An IPv6 address has colons of its own, so it needs brackets to have a port.
        Some((name, own)) if name.ends_with(']') || !name.contains(':') => {
            if own.parse() != Ok(port) {
                return false;
            }
            name
        }
        _ => entry,
    };
    let domain = name.trim_matches(['[', ']']).trim_start_matches(['*', '.']);
    let subdomain = host.strip_suffix(domain).filter(|_| !domain.is_empty());
    name == "*"
        || subdomain.is_some_and(|it| it.is_empty() || it.ends_with('.'))
        || is_in_network(host, name) == Some(true)
}

fn is_in_network(host: &str, network: &str) -> Option<bool> {
    let (first, length) = network.split_once('/')?;
    let shared_bits = match (host.parse().ok()?, first.parse().ok()?) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        _ => return None,
    };
    Some(shared_bits >= length.parse().ok()?)
}

/// Puts a server's origin before the path in the request line, as a proxy wants it for plain HTTP.
/// The client would open a tunnel instead, which many proxies allow only to port 443.
#[derive(Debug)]
pub(crate) struct Forwarding {
    pub origin: String,
}

#[derive(Debug)]
pub(crate) struct Forwarded<T> {
    inner: T,
    /// It is taken when the request line is sent.
    origin: Option<String>,
}

impl<T: Transport> Connector<T> for Forwarding {
    type Out = Forwarded<T>;

    fn connect(
        &self,
        _: &ConnectionDetails,
        chained: Option<T>,
    ) -> Result<Option<Self::Out>, ureq::Error> {
        Ok(chained.map(|inner| Forwarded { inner, origin: Some(self.origin.clone()) }))
    }
}

impl<T: Transport> Transport for Forwarded<T> {
    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        let Some(origin) = self.origin.take() else {
            return self.inner.transmit_output(amount, timeout);
        };
        let buffer = self.inner.buffers().output();
        let (method, rest) = buffer[..amount].split_at(amount.min("GET ".len()));
        for chunk in [method, origin.as_bytes(), rest].concat().chunks(buffer.len()) {
            self.inner.buffers().output()[..chunk.len()].copy_from_slice(chunk);
            self.inner.transmit_output(chunk.len(), timeout)?;
        }
        Ok(())
    }

    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.buffers()
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        self.inner.await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        self.inner.is_open()
    }

    fn is_tls(&self) -> bool {
        self.inner.is_tls()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_names_hosts_domains_ports_and_networks() {
        for (no_proxy, url, is_direct) in [
            ("", "http://a.example", false),
            ("*", "http://a.example", true),
            ("other, .EXAMPLE", "http://a.example", true),
            ("ample", "http://a.example", false),
            ("a.example:8080", "http://a.example:8080", true),
            ("a.example:8080", "http://a.example", false),
            ("example:443", "https://a.example", true),
            ("::1", "http://[::1]:8", true),
            ("[::1]:9", "http://[::1]:8", false),
            ("10.0.0.0/8", "http://10.2.3.4", true),
            ("10.0.0.0/16", "http://10.2.3.4", false),
        ] {
            let proxy = Some("proxy".to_owned());
            let proxies = Proxies { http: proxy.clone(), https: proxy, no_proxy: no_proxy.into() };
            let found = proxies.for_uri(&url.parse().unwrap());
            assert_eq!(found.is_none(), is_direct, "{no_proxy} and {url}");
        }
    }
}
