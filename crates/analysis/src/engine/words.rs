//! Marks the paths in options, by what the workspace has.

use unbazel_ir::{ExecPath, Guarded, List, PathFinder, Variant, Word};

impl super::analyzer::Analyzer<'_> {
    /// Marks the paths in some options. See [`PathFinder`].
    pub fn with_paths(
        &self,
        words: &List<String>,
        variant: &Variant,
        known: Vec<(String, ExecPath)>,
    ) -> List<Word> {
        let finder = self.path_finder(variant, known);
        let mut previous = "";
        let marked = words.iter().map(|Guarded { when, value }| {
            (when.clone(), finder.word(std::mem::replace(&mut previous, value), value))
        });
        marked.collect()
    }

    pub fn path_finder<'a>(
        &'a self,
        variant: &'a Variant,
        known: Vec<(String, ExecPath)>,
    ) -> PathFinder<'a> {
        let loader = self.loader;
        let exists = move |path: &ExecPath| {
            loader.repo_files(&path.repo).is_ok_and(|files| files.kind(&path.path).is_some())
        };
        let repo = Box::new(|name: &str| self.seen_repo(name));
        PathFinder { variant, repo, exists: Box::new(exists), known }
    }
}
