//! Evaluates a query.

use std::collections::{BTreeMap, BTreeSet};

use fancy_regex::Regex;
use unbazel_bazel::Data;
use unbazel_bazel::Purpose;
use unbazel_ir::{Code, Diagnostic, Label};

use super::graph::{admits, implied_tests};
use super::syntax::{Expr, Operator};
use super::{Graph, Node, attributes};

pub type Targets = BTreeSet<Label>;

/// Evaluates a query. The result is sorted by label, except that a `somepath` is in path order.
pub fn evaluate(graph: &Graph, expr: &Expr) -> Result<Vec<Label>, Diagnostic> {
    let mut evaluator = Evaluator { graph, variables: Vec::new() };
    match expr {
        Expr::SomePath { from, to } => evaluator.path(from, to),
        _ => evaluator.eval(expr).map(Vec::from_iter),
    }
}

struct Evaluator<'a> {
    graph: &'a Graph<'a>,
    variables: Vec<(&'a str, Targets)>,
}

impl<'a> Evaluator<'a> {
    fn eval(&mut self, expr: &'a Expr) -> Result<Targets, Diagnostic> {
        let graph = self.graph;
        match expr {
            Expr::Pattern(text) => graph.expand(text),
            Expr::Set(patterns) => gather(patterns, |text| graph.expand(text)),
            Expr::Variable(name) => {
                let bound = self.variables.iter().rfind(|(known, _)| known == name);
                bound
                    .map(|(_, value)| value.clone())
                    .ok_or_else(|| invalid(format!("no `let` defines ${name}")))
            }
            Expr::Let { name, value, body } => {
                let value = self.eval(value)?;
                self.variables.push((name, value));
                let result = self.eval(body);
                self.variables.pop();
                result
            }
            Expr::Chain(first, rest) => {
                rest.iter().try_fold(self.eval(first)?, |left, (operator, right)| {
                    let right = self.eval(right)?;
                    Ok(match operator {
                        Operator::Union => &left | &right,
                        Operator::Intersect => &left & &right,
                        Operator::Except => &left - &right,
                    })
                })
            }
            Expr::Deps { of, depth } => Ok(self.deps(of, *depth)?.into_keys().collect()),
            Expr::Rdeps { universe, of, depth } => self.rdeps(universe, of, *depth),
            Expr::AllPaths { from, to } => self.rdeps(from, to, usize::MAX),
            Expr::SomePath { from, to } => self.path(from, to).map(Targets::from_iter),
            Expr::Kind { pattern, of } => {
                self.matching(pattern, of, |it| Ok(vec![graph.node(it)?.kind()]))
            }
            Expr::Filter { pattern, of } => {
                self.matching(pattern, of, |it| Ok(vec![it.to_string()]))
            }
            Expr::Attr { name, pattern, of } => self.matching(pattern, of, |label| {
                let Node::Rule(package, rule) = graph.node(label)? else { return Ok(Vec::new()) };
                Ok(attributes::values(&package, &rule, name))
            }),
            Expr::Labels { name, of } => gather(&self.eval(of)?, |label| {
                let Node::Rule(_, rule) = graph.node(label)? else { return Ok(Targets::new()) };
                Ok(match rule.given(name) {
                    Some(given) => given.values().flat_map(Data::labels).cloned().collect(),
                    None => rule.default(name).labels().into_iter().cloned().collect(),
                })
            }),
            Expr::Some { of, count } => match self.eval(of)? {
                none if none.is_empty() => {
                    Err(invalid("the argument of some() is empty".to_owned()))
                }
                all => Ok(all.into_iter().take(*count).collect()),
            },
            Expr::Tests(of) => gather(&self.eval(of)?, |label| self.tests(label)),
            Expr::Siblings(of) => {
                let mut one_each = Vec::from_iter(self.eval(of)?);
                one_each.dedup_by(|a, b| a.package == b.package);
                gather(&one_each, |label| Ok((*graph.siblings(label)?).clone()))
            }
            Expr::SamePackageRdeps(of) => gather(&self.eval(of)?, |label| {
                gather(&*graph.siblings(label)?, |sibling| {
                    let needs = graph.node(sibling)?.dependencies().contains(label);
                    Ok(needs.then(|| sibling.clone()).into_iter().collect())
                })
            }),
        }
    }

    fn deps(&mut self, of: &'a Expr, depth: usize) -> Result<Reached, Diagnostic> {
        walk(self.eval(of)?, depth, |label| Ok(self.graph.node(label)?.dependencies()))
    }

    fn rdeps(
        &mut self,
        universe: &'a Expr,
        of: &'a Expr,
        depth: usize,
    ) -> Result<Targets, Diagnostic> {
        let universe = self.deps(universe, usize::MAX)?;
        let mut dependents: BTreeMap<Label, Targets> = BTreeMap::new();
        for label in universe.keys() {
            for dependency in self.graph.node(label)?.dependencies() {
                dependents.entry(dependency).or_default().insert(label.clone());
            }
        }
        let start =
            self.eval(of)?.into_iter().filter(|label| universe.contains_key(label)).collect();
        let reached =
            walk(start, depth, |label| Ok(dependents.get(label).cloned().unwrap_or_default()))?;
        Ok(reached.into_keys().collect())
    }

    /// A shortest path, or none.
    fn path(&mut self, from: &'a Expr, to: &'a Expr) -> Result<Vec<Label>, Diagnostic> {
        let (reached, ends) = (self.deps(from, usize::MAX)?, self.eval(to)?);
        let back_from = |end: &Label| {
            let start = reached.contains_key(end).then(|| end.clone());
            std::iter::successors(start, |label| reached[label].clone()).collect::<Vec<_>>()
        };
        let paths = ends.iter().map(back_from).filter(|path| !path.is_empty());
        Ok(paths.min_by_key(Vec::len).unwrap_or_default().into_iter().rev().collect())
    }

    /// Keeps the targets for which one of the strings from `texts` matches `pattern`.
    fn matching(
        &mut self,
        pattern: &str,
        of: &'a Expr,
        texts: impl Fn(&Label) -> Result<Vec<String>, Diagnostic>,
    ) -> Result<Targets, Diagnostic> {
        let failure = |error| invalid(format!("the pattern '{pattern}' fails: {error}"));
        let regex = Regex::new(pattern).map_err(failure)?;
        gather(&self.eval(of)?, |label| {
            for text in texts(label)? {
                if regex.is_match(&text).map_err(failure)? {
                    return Ok(Targets::from([label.clone()]));
                }
            }
            Ok(Targets::new())
        })
    }

    /// A suite's tags filter the tests that it lists, and not those of the suites that it lists.
    fn tests(&self, label: &Label) -> Result<Targets, Diagnostic> {
        let members = |label: &Label| match self.graph.node(label)? {
            Node::Rule(package, suite) if suite.is(Purpose::TestSuite) => {
                let listed = suite
                    .plain("tests")
                    .labels()
                    .into_iter()
                    .chain(implied_tests(&package, &suite));
                gather(listed, |member| {
                    Ok(match self.graph.node(member)? {
                        Node::Rule(_, test) if test.is_test() && !admits(&suite, &test) => {
                            Targets::new()
                        }
                        _ => Targets::from([member.clone()]),
                    })
                })
            }
            _ => Ok(Targets::new()),
        };
        let reached = walk(Targets::from([label.clone()]), usize::MAX, members)?;
        let is_test =
            |label: &Label| matches!(self.graph.node(label), Ok(Node::Rule(_, it)) if it.is_test());
        Ok(reached.into_keys().filter(is_test).collect())
    }
}

fn invalid(message: String) -> Diagnostic {
    Diagnostic::error(Code::InvalidQuery, message)
}

fn gather<T>(
    items: impl IntoIterator<Item = T>,
    mut each: impl FnMut(T) -> Result<Targets, Diagnostic>,
) -> Result<Targets, Diagnostic> {
    let mut all = Targets::new();
    for item in items {
        all.extend(each(item)?);
    }
    Ok(all)
}

/// Each target with the one that it was first reached from.
type Reached = BTreeMap<Label, Option<Label>>;

/// Walks the graph breadth first, for at most `depth` steps.
fn walk(
    start: Targets,
    depth: usize,
    next: impl Fn(&Label) -> Result<Targets, Diagnostic>,
) -> Result<Reached, Diagnostic> {
    let mut reached: Reached = start.iter().map(|label| (label.clone(), None)).collect();
    let mut frontier = Vec::from_iter(start);
    for _ in 0..depth {
        for from in std::mem::take(&mut frontier) {
            for label in next(&from)? {
                reached.entry(label).or_insert_with_key(|label| {
                    frontier.push(label.clone());
                    Some(from.clone())
                });
            }
        }
        if frontier.is_empty() {
            break;
        }
    }
    Ok(reached)
}
