//! The parts of an address, and the secrets that one can hold.
//!
//! Addresses are edited as text and never normalized, because they are also found inside messages
//! and files, and the rest of an address must stay as the workspace wrote it.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use camino::Utf8PathBuf;
use percent_encoding::percent_decode_str;

/// A query parameter is a secret if its name, in lower case, ends in one of these.
const SECRET_PARAMETERS: [&str; 12] = [
    "apikey",
    "api-key",
    "api_key",
    "access_key",
    "auth",
    "credential",
    "jwt",
    "password",
    "secret",
    "sig",
    "signature",
    "token",
];

/// A user's name and password, from an address or from a `.netrc` file.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Login {
    pub login: String,
    pub password: String,
}

impl Login {
    /// The value of an `Authorization` header.
    pub fn basic(&self) -> String {
        format!("Basic {}", BASE64_STANDARD.encode(format!("{}:{}", self.login, self.password)))
    }
}

/// The last segment of an address, without its query.
pub fn file_name(url: &str) -> &str {
    let path = url.split(['?', '#']).next().unwrap_or(url);
    path.rsplit('/').next().unwrap_or(path)
}

/// The path of a `file://` address.
pub fn local_path(url: &str) -> Option<Utf8PathBuf> {
    let rest = url.strip_prefix("file:")?;
    let path = rest.strip_prefix("//").map_or(rest, |rest| rest.trim_start_matches("localhost"));
    let has_drive = cfg!(windows) && path.as_bytes().get(2) == Some(&b':');
    let path = if has_drive { path.trim_start_matches('/') } else { path };
    Some(percent_decode_str(path).decode_utf8_lossy().as_ref().into())
}

/// Splits what follows `://` into the login, if there is one, and the rest.
fn split_login(rest: &str) -> (Option<&str>, &str) {
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    // If a colon is not followed by a port, it begins a password, which may have a slash in it.
    let is_cut = !authority.contains(['@', ']'])
        && authority
            .split_once(':')
            .is_some_and(|(_, port)| !port.bytes().all(|b| b.is_ascii_digit()));
    match if is_cut { rest.find('@') } else { authority.rfind('@') } {
        Some(at) => (Some(&rest[..at]), &rest[at + 1..]),
        None => (None, rest),
    }
}

/// The server that an address names, without its login and port.
pub fn host(url: &str) -> Option<&str> {
    split_login(url.split_once("://")?.1).1.split(['/', '?', '#', ':']).next()
}

/// The address without its login, and that login.
pub(crate) fn take_login(url: &str) -> (Cow<'_, str>, Option<Login>) {
    let Some((scheme, (Some(login), rest))) =
        url.split_once("://").map(|(scheme, rest)| (scheme, split_login(rest)))
    else {
        return (url.into(), None);
    };
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (login, password) = login.split_once(':').unwrap_or((login, ""));
    let login = Login { login: decoded(login), password: decoded(password) };
    (format!("{scheme}://{rest}").into(), Some(login))
}

/// An address without its login and its secret query parameters. An SSH address keeps its user
/// name, which selects the account. An HTTP address does not, since there it is often a token.
pub fn public_address(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let (login, rest) = split_login(rest);
    let user = match login.filter(|_| scheme.contains("ssh")) {
        Some(login) => format!("{}@", login.split(':').next().unwrap_or_default()),
        None => String::new(),
    };
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let is_secret = |parameter: &&str| {
        let name = parameter.split_once('=').map_or("", |(name, _)| name).to_ascii_lowercase();
        name == "key" || SECRET_PARAMETERS.iter().any(|end| name.ends_with(end))
    };
    if !query.split('&').any(|parameter| is_secret(&parameter)) {
        return format!("{scheme}://{user}{rest}");
    }
    let kept: Vec<&str> = query.split('&').filter(|parameter| !is_secret(parameter)).collect();
    let mark = if kept.is_empty() { "" } else { "?" };
    format!("{scheme}://{user}{path}{mark}{}", kept.join("&"))
}

/// `text` with each address in it replaced by its [`public_address`].
pub fn without_secrets(text: &str) -> String {
    let ends_address = |c: char| c.is_whitespace() || "\"'<>`\\".contains(c);
    let word = |word: &str| {
        let address = word.trim_end_matches(|c| ends_address(c) || ":;,.)]".contains(c));
        public_address(address) + &word[address.len()..]
    };
    text.split_inclusive(ends_address).map(word).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_secrets_are_removed() {
        for (given, public) in [
            ("https://ci:p%40ss@host:8/a@1/b.zip", "https://host:8/a@1/b.zip"),
            ("https://ci:p@ss@host", "https://host"),
            ("https://ci:p/ss@host/a", "https://host/a"),
            ("https://host:8/a@1", "https://host:8/a@1"),
            ("https://token@host/a.git", "https://host/a.git"),
            ("ssh://git:word@host/a.git", "ssh://git@host/a.git"),
            ("git@host:a.git", "git@host:a.git"),
            ("https://host/a?ref=v1&private_token=t", "https://host/a?ref=v1"),
            ("https://host/a?X-Amz-Signature=s", "https://host/a"),
            ("https://host/a?raw", "https://host/a?raw"),
            ("file:///a@b/c", "file:///a@b/c"),
        ] {
            assert_eq!(public_address(given), public);
        }
    }

    #[test]
    fn addresses_are_found_in_text() {
        let text = "urls = ['http://a:b@c/d', \"http://e/f?token=g\"]; http://h/?sig=i: 404\n";
        assert_eq!(
            without_secrets(text),
            "urls = ['http://c/d', \"http://e/f\"]; http://h/: 404\n"
        );
    }

    #[test]
    fn a_login_is_not_mistaken_for_the_host() {
        assert_eq!(host("https://trusted.example:x@other.example:8/a"), Some("other.example"));
    }
}
