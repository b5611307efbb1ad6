//! Gives the labels and paths of Bazel and of unbazel the same spelling.
//!
//! The folder of a configuration and the canonical name of a repository differ between versions of
//! Bazel, and mean nothing to a build.

use std::collections::HashMap;

use unbazel_ir::{
    ExecPath, Label, PackageId, Piece, Project, Repo, RepoName, UnresolvedLabel, Word,
};

/// The root of generated files, in every configuration.
pub const BIN: &str = "bazel-bin";

pub struct Names {
    /// Our repositories, by Bazel's canonical name or by ours.
    repos: HashMap<String, Repo>,
    /// Our repositories, by the part of the canonical name that all versions of Bazel agree on.
    by_stem: HashMap<String, Repo>,
}

/// The module in `zlib+` or `zlib~1.3`, and the last name in `+extension+repo`.
fn stem(canonical: &str) -> &str {
    match canonical.split(['~', '+']).collect::<Vec<_>>().as_slice() {
        [module, _] => module,
        [.., last] => last,
        [] => canonical,
    }
}

/// The module that a repository is or comes from, and its stem.
fn origin(canonical: &str) -> (&str, &str) {
    let module = canonical.split(['~', '+']).next().filter(|module| *module != "_main");
    (module.unwrap_or_default(), stem(canonical))
}

impl Names {
    pub fn new(project: &Project) -> Self {
        let listed = project.repositories.iter().map(|repository| &repository.repo);
        let mentioned = project.outcomes.iter().map(|outcome| outcome.label.repo());
        let (mut repos, mut by_stem) = (HashMap::new(), HashMap::new());
        for repo in listed.chain(mentioned) {
            repos.insert(repo.canonical().to_owned(), repo.clone());
            by_stem.entry(stem(repo.canonical()).to_owned()).or_insert_with(|| repo.clone());
        }
        repos.insert(String::new(), Repo::MAIN);
        Self { repos, by_stem }
    }

    /// Reads a label that Bazel printed, and learns the name of its repository.
    pub fn label(&mut self, text: &str) -> Option<Label> {
        let label = UnresolvedLabel::parse(text).ok()?;
        let name = match label.repo {
            RepoName::Current => "",
            RepoName::Apparent(name) | RepoName::Canonical(name) => name,
        };
        if !self.repos.contains_key(name) {
            let alike = self.repos.values().filter(|repo| origin(repo.canonical()) == origin(name));
            let ours = self.repos.get(&name.replace('~', "+")).or(alike.min());
            let ours = ours.or(self.by_stem.get(stem(name)));
            let repo = ours.cloned().unwrap_or_else(|| Repo::new(name, stem(name)));
            self.repos.insert(name.to_owned(), repo);
        }
        Some(label.resolve(self.repos[name].clone(), &PackageId::default()))
    }

    /// The repository that a path of the execution root lies in.
    pub fn repo_of(&self, path: &str) -> Repo {
        let path = path.strip_prefix(BIN).map_or(path, |rest| rest.trim_start_matches('/'));
        let Some(name) = path.strip_prefix("external/").and_then(|rest| rest.split('/').next())
        else {
            return Repo::MAIN;
        };
        let known = self.repos.get(name).or(self.by_stem.get(name)).cloned();
        known
            .or_else(|| self.repos.values().filter(|repo| repo.name() == name).min().cloned())
            .unwrap_or_else(|| Repo::new(name, stem(name)))
    }

    /// Respells the paths and repositories in any text.
    pub fn text(&self, text: &str) -> String {
        let mut plain = String::with_capacity(text.len());
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("bazel-out/") {
            let below = after.split_once('/').and_then(|(_, below)| below.strip_prefix("bin"));
            plain.extend([before, if below.is_some() { BIN } else { "bazel-out/" }]);
            rest = below.unwrap_or(after);
        }
        plain.push_str(rest);
        if !plain.contains(['~', '+']) {
            return plain;
        }
        let ends_name = |c: char| !c.is_ascii_alphanumeric() && !"-_.~+".contains(c);
        let respell = |piece: &str| {
            let name = piece.trim_end_matches(ends_name);
            let repo = self.repos.get(name).filter(|_| name.contains(['~', '+']));
            repo.map_or(name, Repo::name).to_owned() + &piece[name.len()..]
        };
        plain.split_inclusive(ends_name).map(respell).collect()
    }

    pub fn path(&self, path: &ExecPath) -> String {
        match path.exec_path() {
            root if root.is_empty() => ".".to_owned(),
            path => self.text(&path),
        }
    }

    pub fn word(&self, word: &Word) -> String {
        let spell = |piece: &Piece| match piece {
            Piece::Text(text) => self.text(text),
            Piece::Path(path) => self.path(path),
        };
        word.0.iter().map(spell).collect()
    }
}

#[cfg(test)]
mod tests {
    use unbazel_ir::{Repository, RepositorySource};

    use super::*;

    #[test]
    fn every_version_of_bazel_gets_one_spelling() {
        let repository = |canonical, short| {
            Repository::new(Repo::new(canonical, short), RepositorySource::Absent)
        };
        let repositories = vec![repository("zlib+", "zlib"), repository("+deps+png", "png")];
        let mut names = Names::new(&Project { repositories, ..Project::default() });
        for theirs in ["@@zlib~//:z", "@@zlib~1.3//:z", "@@zlib+//:z"] {
            assert_eq!(names.label(theirs).unwrap().repo().canonical(), "zlib+");
        }
        assert_eq!(names.label("@@_main~deps~png//a:b").unwrap().to_string(), "@png//a:b");
        assert_eq!(names.label("@@//a:b").unwrap().to_string(), "//a:b");
        assert_eq!(
            names.text("-Ibazel-out/k8-opt/bin/external/zlib~/x -std=c++17 ../+deps+png/y"),
            "-Ibazel-bin/external/zlib/x -std=c++17 ../png/y"
        );
    }
}
