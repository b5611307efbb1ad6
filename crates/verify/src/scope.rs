//! Builds a query for as many of the target patterns as Bazel can load.

use unbazel_bazel::{Pattern, Scope as Reach, Workspace};
use unbazel_ir::Diagnostic;

use crate::bazel::Bazel;
use crate::graph::Graph;
use crate::names::Names;
use crate::toolchain::ANCHOR;

pub struct Scope {
    /// The query for the targets of the patterns and their transitive dependencies.
    pub query: String,
    pub graph: Graph,
    /// Bazel's error messages, which say why it left some targets out.
    pub errors: Vec<String>,
}

impl Scope {
    /// If one package does not load, `cquery` gives no answer at all, even under `--keep_going`.
    /// This then retries with each package named singly, and then without those that fail.
    pub fn find(
        bazel: &Bazel,
        names: &mut Names,
        workspace: &Workspace,
        patterns: &[Pattern],
    ) -> Result<Self, Diagnostic> {
        let (mut patterns, mut errors) = (patterns.to_vec(), Vec::new());
        let mut is_by_package = patterns.iter().all(|it| it.scope != Reach::Recursive);
        loop {
            let query = format!("deps({}) + {ANCHOR}", expression(&patterns));
            let graph = Graph::ask(bazel, names, &query)?;
            errors.extend(bazel.errors());
            if let Some(graph) = graph {
                return Ok(Self { query, graph, errors });
            }
            let before = patterns.len();
            if std::mem::replace(&mut is_by_package, true) {
                patterns.retain(|pattern| !is_refused(bazel, pattern));
                if patterns.len() == before || patterns.iter().all(|pattern| pattern.negative) {
                    return Err(bazel.failure("`cquery` gave no answer".to_owned()));
                }
            } else {
                patterns = patterns.iter().flat_map(|it| by_package(workspace, it)).collect();
            }
        }
    }
}

fn by_package(workspace: &Workspace, pattern: &Pattern) -> Vec<Pattern> {
    match workspace.packages_of(pattern) {
        Ok(ids) if pattern.scope == Reach::Recursive => (ids.into_iter())
            .map(|id| Pattern { package: id.path, scope: Reach::Package, ..pattern.clone() })
            .collect(),
        _ => vec![pattern.clone()],
    }
}

/// Bazel names the pattern if a `load` fails, and only the package if its BUILD file does.
fn is_refused(bazel: &Bazel, pattern: &Pattern) -> bool {
    let package = &pattern.package;
    let mentions = [
        format!("'{}'", unsigned(pattern)),
        format!("package '{package}'"),
        format!("contains errors: {package}:"),
    ];
    mentions.iter().any(|text| bazel.blames(text))
}

fn unsigned(pattern: &Pattern) -> String {
    Pattern { negative: false, ..pattern.clone() }.to_string()
}

/// Patterns as one expression of the query language.
fn expression(patterns: &[Pattern]) -> String {
    let term = |pattern: &Pattern| {
        let text = unsigned(pattern);
        let quote = if text.contains('"') { '\'' } else { '"' };
        format!(" {} {quote}{text}{quote}", if pattern.negative { '-' } else { '+' })
    };
    format!("set(){}", patterns.iter().map(term).collect::<String>())
}
