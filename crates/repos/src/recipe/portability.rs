//! Keeps the paths, files and secrets of this machine out of a repository's steps.

use anyhow::Result;
use camino::Utf8Path;
use unbazel_fetch::{Request, local_path, public_address};
use unbazel_ir::{Code, Diagnostic, RelPath};
use unbazel_loading::Loader;

use super::{Location, Recipe};
use crate::paths::is_bazel_file;
use crate::redaction::find_path;

impl Recipe {
    fn all_roots(&self) -> impl Iterator<Item = &Utf8Path> {
        self.roots.iter().map(|(root, _)| root.as_path()).chain([self.root()])
    }

    /// Notes that the rule has turned `path` into a string. A path that does not depend on where
    /// the workspace is, such as `/usr/include`, is ignored: the rule's own text must contain it.
    pub fn note_printed(&mut self, path: &Utf8Path) {
        let is_near = |root: &Utf8Path| {
            let around = root.parent().filter(|parent| parent.iter().count() > 2).unwrap_or(root);
            path.starts_with(around) || root.starts_with(path)
        };
        if path.parent().is_some() && self.all_roots().any(is_near) {
            self.printed_paths.insert(path.to_string());
        }
    }

    fn names_machine(&self, text: &str) -> bool {
        // A root such as `/src` would be found in many a harmless text.
        let mut roots = self.all_roots().filter(|root| root.iter().count() > 2);
        roots.any(|root| text.contains(root.as_str()) && !self.root_module.contains(root.as_str()))
            || self.printed_paths.iter().any(|path| find_path(text, path).is_some())
    }

    /// Fails with a gap if a file has a path of this machine. That holds for BUILD and .bzl files
    /// too, since their strings become options and commands.
    pub(crate) fn check_portable(&self, path: &RelPath, content: &[u8]) -> Result<()> {
        let text = String::from_utf8_lossy(content);
        let is_code = |line: &&str| !(is_bazel_file(path) && line.trim_start().starts_with('#'));
        let mut code = text.lines().filter(is_code);
        if self.names_machine(&text) && code.any(|line| self.names_machine(line)) {
            return Err(self.gap(format!("its rule writes a path of this machine into {path}")));
        }
        Ok(())
    }

    /// The `urls` that are valid on any machine, as `--downloader_config` rewrites them and without
    /// their secrets. If there are none, the generated build must carry the files itself.
    pub(crate) fn addresses_for_build(&self, loader: &Loader, urls: &[String]) -> Vec<String> {
        let is_portable = |url: &&String| {
            let path = local_path(url).unwrap_or_else(|| url.into());
            !self.all_roots().any(|root| path.starts_with(root))
                && !self.names_machine(path.as_str())
        };
        let public = |url: &String| {
            let public = public_address(url);
            if public != *url && !self.is_trial() {
                let message = format!("the generated build fetches {public} without its secret");
                let help = "give the build a .netrc file, or a folder of archives".to_owned();
                loader.warn(Diagnostic::warning(Code::Credentials, message).with_help(help));
            }
            public
        };
        let rewriter = &crate::external(loader).flags.downloader.rewriter;
        rewriter
            .apply(urls.iter().map(String::as_str))
            .iter()
            .filter(is_portable)
            .map(public)
            .collect()
    }

    fn is_of_machine(&self, real: &Utf8Path) -> bool {
        self.machine_files.contains(real)
            || (matches!(self.location(real), Location::Machine)
                && !self.local_folders.lock().iter().any(|folder| real.starts_with(folder)))
    }

    /// Asks for consent if `path` leads to a file of this machine, by a link or a download. What a
    /// rule reads can reach the generated build.
    pub(crate) fn check_readable(&self, path: &Utf8Path) -> Result<()> {
        if path.canonicalize_utf8().is_ok_and(|real| self.is_of_machine(&real)) {
            self.probe("looks at files outside the workspace")?;
        }
        Ok(())
    }

    /// Asks for consent to the local files of a download, unless a checksum pins their contents.
    pub(crate) fn check_local_sources(&self, request: &Request) -> Result<()> {
        let urls = request.urls.iter().filter(|_| request.digest.is_none());
        urls.filter_map(|url| local_path(url)).try_for_each(|path| self.check_readable(&path))
    }

    /// Notes that `output` may be a copy of a file of this machine.
    pub(crate) fn note_machine_file(&mut self, request: &Request, output: &Utf8Path) {
        if self.check_local_sources(request).is_err() {
            self.machine_files.extend(output.canonicalize_utf8());
        }
    }
}
