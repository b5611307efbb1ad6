//! Bazel's `--credential_helper`: a program that is given an address, and prints headers for it.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, Write};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use url::Url;

/// How long a helper may take, which is Bazel's default.
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER: u64 = 1 << 20;

pub(crate) type Headers = Vec<(String, String)>;

#[derive(Clone, Debug, Default)]
pub struct CredentialHelpers {
    /// Each program, by its host, `*.DOMAIN`, or the empty string for all others.
    programs: BTreeMap<String, String>,
    workspace: Utf8PathBuf,
    /// Whether the user has consented. A checkout names its helpers, so none is run without that.
    may_run: bool,
}

impl CredentialHelpers {
    /// `values` are those of the option, each `[SCOPE=]PROGRAM`.
    pub fn new(values: &[String], workspace: Utf8PathBuf, may_run: bool) -> Self {
        let entry = |value: &String| {
            let (scope, program) = value.split_once('=').unwrap_or(("", value));
            (scope.to_ascii_lowercase(), program.replace("%workspace%", workspace.as_str()))
        };
        Self { programs: values.iter().map(entry).collect(), workspace, may_run }
    }

    /// The program with the narrowest scope that has this host.
    fn program(&self, host: &str) -> Option<&String> {
        let domains = std::iter::successors(Some(host), |it| Some(it.split_once('.')?.1));
        let wildcards = domains.map(|domain| format!("*.{domain}"));
        let mut scopes = [host.to_owned()].into_iter().chain(wildcards).chain([String::new()]);
        scopes.find_map(|scope| self.programs.get(&scope)).filter(|program| !program.is_empty())
    }

    /// The headers for an address. The error says why its helper gave none, and holds no secret.
    pub(crate) fn headers(&self, url: &Url) -> Result<Headers, String> {
        let Some(program) = url.host_str().and_then(|host| self.program(host)) else {
            return Ok(Headers::new());
        };
        if !self.may_run {
            return Err("the --credential_helper of .bazelrc was not run, since that takes \
                        --allow=probe"
                .to_owned());
        }
        self.run(program, url).map_err(|error| format!("the --credential_helper failed: {error}"))
    }

    fn run(&self, program: &str, url: &Url) -> io::Result<Headers> {
        // With files in place of pipes, nothing that the helper leaves running can hold us up.
        let (mut request, mut answer) = (tempfile::tempfile()?, tempfile::tempfile()?);
        write!(request, "{}", serde_json::json!({ "uri": url.as_str() }))?;
        request.rewind()?;
        let is_path = program.contains(['/', '\\']);
        let mut child =
            Command::new(if is_path { self.workspace.join(program) } else { program.into() })
                .arg("get")
                .current_dir(&self.workspace)
                .stdin(request)
                .stdout(answer.try_clone()?)
                .stderr(Stdio::inherit())
                .spawn()?;
        let started = Instant::now();
        let status = loop {
            match child.try_wait()? {
                Some(status) => break status,
                None if started.elapsed() < TIMEOUT => thread::sleep(Duration::from_millis(5)),
                None => {
                    child.kill().and_then(|()| child.wait())?;
                    return Err(io::Error::other("it gave no answer in time"));
                }
            }
        };
        if !status.success() {
            return Err(io::Error::other(format!("it ended with {status}")));
        }
        answer.rewind()?;
        let answer = serde_json::from_reader(io::BufReader::new(answer.take(MAX_ANSWER)));
        answer.ok().and_then(headers_of).ok_or_else(|| io::Error::other("its answer is malformed"))
    }
}

fn headers_of(mut answer: serde_json::Value) -> Option<Headers> {
    let headers = answer.as_object_mut()?.remove("headers").unwrap_or_default();
    let headers: Option<BTreeMap<String, Vec<String>>> = serde_json::from_value(headers).ok()?;
    let each =
        |(name, values): (String, Vec<_>)| values.into_iter().map(move |it| (name.clone(), it));
    Some(headers.into_iter().flatten().flat_map(each).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_narrowest_scope_wins() {
        let values = ["old", "any", "*.example=wide", "*.a.example=narrow", "x.a.example=exact"];
        let helpers = CredentialHelpers::new(&values.map(String::from), "/w".into(), true);
        for (host, program) in [
            ("x.a.example", "exact"),
            ("y.a.example", "narrow"),
            ("a.example", "narrow"),
            ("ba.example", "wide"),
            ("other", "any"),
        ] {
            assert_eq!(helpers.program(host).unwrap(), program);
        }
    }
}
