//! Logins from a `.netrc` file.

use std::path::PathBuf;
use std::{env, fs};

use crate::{Error, Login};

#[derive(Clone, Default)]
pub struct Netrc {
    /// Each host with its login, in the file's order. The `default` entry has no host.
    entries: Vec<(Option<String>, Login)>,
}

impl Netrc {
    /// The file that `NETRC` names, or else `~/.netrc`. Empty if there is none.
    pub fn of_user() -> Result<Self, Error> {
        let path = env::var_os("NETRC").map(PathBuf::from);
        let path = path.or_else(|| Some(env::home_dir()?.join(".netrc")));
        let Some(path) = path.filter(|path| path.is_file()) else { return Ok(Self::default()) };
        let bytes = fs::read(path).map_err(Error::io("read", "your .netrc file".into()))?;
        Ok(Self::parse(&String::from_utf8_lossy(&bytes)))
    }

    pub fn parse(text: &str) -> Self {
        // A macro runs from `macdef` to the next empty line.
        let mut in_macro = false;
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| {
            in_macro = line.starts_with("macdef") || in_macro && !line.is_empty();
            !in_macro && !line.starts_with('#')
        });
        let mut words = lines.flat_map(str::split_whitespace);
        let mut entries = Vec::new();
        while let Some(word) = words.next() {
            if word == "default" {
                entries.push((None, Login::default()));
                continue;
            }
            let value = words.next().unwrap_or_default().to_owned();
            match (word, entries.last_mut()) {
                ("machine", _) => entries.push((Some(value), Login::default())),
                ("login", Some((_, entry))) => entry.login = value,
                ("password", Some((_, entry))) => entry.password = value,
                _ => {}
            }
        }
        Self { entries }
    }

    /// The login of `host`, or else the default one.
    pub fn login(&self, host: &str) -> Option<&Login> {
        self.find(Some(host)).or_else(|| self.find(None))
    }

    /// The entry that names `host`. With `None`, the default entry.
    pub(crate) fn find(&self, host: Option<&str>) -> Option<&Login> {
        self.entries.iter().find(|entry| entry.0.as_deref() == host).map(|(_, login)| login)
    }

    pub fn passwords(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|(_, login)| login.password.as_str())
    }
}
