//! Target patterns: `//a/...`, `//a:all`, `-//a:b`.

use std::fmt;

use unbazel_ir::{Code, Diagnostic, RelPath, RepoName, UnresolvedLabel};

const WILDCARDS: [&str; 3] = ["all", "*", "all-targets"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    /// Whether it takes targets away from those of the patterns before it.
    pub negative: bool,
    /// As written, without any `@`. `None` for the main repository.
    pub repo: Option<String>,
    pub package: RelPath,
    pub scope: Scope,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// `/...`
    Recursive,
    /// `:all`, `:*` or `:all-targets`
    Package,
    Target(String),
}

impl Pattern {
    /// Reads a pattern that was typed in the folder `current`.
    pub fn parse(text: &str, current: &RelPath) -> Result<Self, Diagnostic> {
        Self::split(text, current).map_err(|problem| {
            Diagnostic::error(Code::InvalidPattern, format!("invalid pattern '{text}': {problem}"))
        })
    }

    fn split(text: &str, current: &RelPath) -> Result<Self, &'static str> {
        let body = text.strip_prefix('-').unwrap_or(text);
        let (repo, rest) = match body.find("//") {
            Some(slashes) if body.starts_with('@') => body.split_at(slashes),
            None if body.starts_with('@') => (body, ""),
            _ => ("", body),
        };
        let repo =
            match UnresolvedLabel::parse(&format!("{repo}//:x")).map_err(|it| it.problem)?.repo {
                RepoName::Current | RepoName::Apparent("") | RepoName::Canonical("") => None,
                RepoName::Apparent(name) | RepoName::Canonical(name) => Some(name.to_owned()),
            };
        let (base, rest) = match rest.strip_prefix("//") {
            Some(rest) => (RelPath::default(), rest),
            None if repo.is_some() => (RelPath::default(), rest),
            None if rest.is_empty() => return Err("it is empty"),
            None => (current.clone(), rest),
        };
        let (folder, name) = rest.split_once(':').map_or((rest, None), |(f, n)| (f, Some(n)));
        let above = if folder == "..." { Some("") } else { folder.strip_suffix("/...") };
        let package = base.join(above.unwrap_or(folder)).ok_or("it leads out of the workspace")?;
        if package.segments().any(|segment| segment == "...") {
            return Err("'...' can only end the package name");
        }
        let is_wildcard = name.is_some_and(|name| WILDCARDS.contains(&name));
        let scope = match (above, name) {
            (Some(_), _) if is_wildcard || name.is_none() => Scope::Recursive,
            (Some(_), _) => return Err("only :all, :* or :all-targets can follow '...'"),
            (None, _) if is_wildcard => Scope::Package,
            (None, name) => {
                let implied = match &repo {
                    Some(repo) if package.is_empty() => repo,
                    _ => package.file_name(),
                };
                let name = name.unwrap_or(implied);
                UnresolvedLabel::check_name(name)?;
                Scope::Target(name.to_owned())
            }
        };
        Ok(Self { negative: body.len() < text.len(), repo, package, scope })
    }

    /// Whether it names this target, its sign and repository aside.
    pub fn covers(&self, package: &RelPath, name: &str) -> bool {
        match &self.scope {
            Scope::Target(own) => own == name && *package == self.package,
            _ => self.covers_package(package),
        }
    }

    /// Whether it names every target of this package, its sign and repository aside.
    pub fn covers_package(&self, package: &RelPath) -> bool {
        match &self.scope {
            Scope::Recursive => package.below(&self.package).is_some(),
            Scope::Package => *package == self.package,
            Scope::Target(_) => false,
        }
    }
}

/// The spelling that means the same in every folder.
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.negative {
            f.write_str("-")?;
        }
        if let Some(repo) = &self.repo {
            write!(f, "@{repo}")?;
        }
        let is_wildcard = |name: &str| WILDCARDS.contains(&name);
        match &self.scope {
            Scope::Recursive if self.package.is_empty() => f.write_str("//..."),
            Scope::Recursive => write!(f, "//{}/...", self.package),
            Scope::Package => write!(f, "//{}:all", self.package),
            // After a colon such a name would be a wildcard, so use the short form of the label.
            Scope::Target(name) if is_wildcard(name) && self.package.is_empty() => Ok(()),
            Scope::Target(name) if is_wildcard(name) => write!(f, "//{}", self.package),
            Scope::Target(name) => write!(f, "//{}:{name}", self.package),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> RelPath {
        RelPath::new(text).unwrap()
    }

    #[test]
    fn patterns_are_relative_to_the_current_folder() {
        for (text, absolute) in [
            ("...", "//here/..."),
            ("//...:*", "//..."),
            ("a/...:all", "//here/a/..."),
            (":all-targets", "//here:all"),
            ("a/b", "//here/a/b:b"),
            ("../a:c", "//a:c"),
            ("-//a", "-//a:a"),
            ("@//a:b", "//a:b"),
            ("@@dep+//...", "@dep+//..."),
            ("@dep", "@dep//:dep"),
            ("a/all", "//here/a/all"),
            ("@all", "@all"),
        ] {
            assert_eq!(Pattern::parse(text, &path("here")).unwrap().to_string(), absolute);
        }
    }

    #[test]
    fn malformed_patterns_are_refused() {
        for text in ["", "-", "//", "//a/...:b", "//a/.../b", "../..", "/a", "//a:b:c", "@a b//:c"]
        {
            assert!(Pattern::parse(text, &path("here")).is_err(), "{text}");
        }
    }

    #[test]
    fn a_recursive_pattern_covers_whole_segments() {
        let pattern = Pattern::parse("//a/...", &path("")).unwrap();
        assert!(pattern.covers(&path("a"), "x") && pattern.covers(&path("a/b"), "x"));
        assert!(!pattern.covers(&path("ab"), "x"));
    }
}
