//! Puts what loading and the walk have found into the form that a later run can take up.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use unbazel_dialect::Problem;
use unbazel_ir::trace::{Key, Trace};
use unbazel_ir::{FastMap, Label, Name, PackageId, Status, TargetId, Variant, fingerprint};
use unbazel_ledger::{Asked, Listed, Node, Part, Source};
use unbazel_loading::{Implementation, Loader, Package, Purpose, Rule};

use super::outcomes::{kind_of, status};
use super::request::Asking;
use crate::engine::{Analysis, Analyzed, Analyzer, Failure, Role, inspects};

/// How much is noted about each rule.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    /// No later run will compare it.
    Names,
    Rules,
    /// Also [`Source::shape`].
    Order,
}

/// All that the analyzer has found, by package and sorted. `asked` must be sorted too.
pub(super) fn all(
    analyzer: Analyzer,
    asked: Vec<(PackageId, Asked)>,
    askings: &FastMap<PackageId, Asking>,
    detail: Detail,
) -> Vec<Part> {
    let Analyzer { loader, done, starlark, selects, traces, .. } = analyzer;
    drop((starlark, selects));
    let mut nodes = nodes(loader, done.as_slice(), traces, |id| done.get_index_of(id));
    // Dropping dependents first releases their references, so few targets have to be cloned.
    for (at, (id, result)) in done.into_iter().enumerate().rev() {
        let own = result.ok().filter(|it| it.target.id == id);
        nodes[at].target =
            own.map(|it| Arc::try_unwrap(it).map_or_else(|it| it.target.clone(), |it| it.target));
    }
    let of_package = |(id, loaded): (PackageId, _)| {
        let source = Some(source(loader, &id, &loaded, askings.get(&id), detail));
        (id.clone(), Part { id, source, ..Part::default() })
    };
    let mut parts: BTreeMap<_, _> = loader.packages().into_par_iter().map(of_package).collect();
    fn part<'a>(parts: &'a mut BTreeMap<PackageId, Part>, id: &PackageId) -> &'a mut Part {
        parts.entry(id.clone()).or_insert_with(|| Part { id: id.clone(), ..Part::default() })
    }
    // The nodes of a package mostly follow each other, so it is looked up once for each such run.
    let runs = nodes.chunk_by(|a, b| a.id.label.package == b.id.label.package);
    let runs = Vec::from_iter(runs.map(|run| (run[0].id.label.package.clone(), run.len())));
    let mut nodes = nodes.into_iter();
    runs.iter()
        .for_each(|(id, count)| part(&mut parts, id).nodes.extend(nodes.by_ref().take(*count)));
    for run in asked.chunk_by(|a, b| a.0 == b.0) {
        part(&mut parts, &run[0].0).asked.extend(run.iter().map(|(_, asked)| asked.clone()));
    }
    parts.into_values().collect()
}

/// What the analyzer has found since the last call, which left `count` at the number of its results.
pub(super) fn latest(analyzer: &mut Analyzer, count: &mut usize) -> Vec<Node> {
    let (traces, start) = (std::mem::take(&mut analyzer.traces), *count);
    let Analyzer { loader, done, .. } = analyzer;
    let mut nodes =
        nodes(loader, &done[start..], traces, |id| done.get_index_of(id)?.checked_sub(start));
    for (node, (id, result)) in nodes.iter_mut().zip(&done[start..]) {
        node.target = result.iter().map(|it| &it.target).find(|it| it.id == *id).cloned();
    }
    *count = done.len();
    nodes
}

/// A node for each of `results`, as yet without its target, and then one for each other trace.
fn nodes(
    loader: &Loader,
    results: &indexmap::map::Slice<TargetId, Analysis<Arc<Analyzed>>>,
    traces: Vec<(TargetId, Trace)>,
    index_of: impl Fn(&TargetId) -> Option<usize>,
) -> Vec<Node> {
    let (mut own, mut others) = (vec![Trace::default(); results.len()], FastMap::default());
    for (id, trace) in traces {
        let known = match index_of(&id) {
            Some(at) => &mut own[at],
            None => others.entry(id).or_default(),
        };
        *known = if known.keys().len() == 0 { trace } else { known.and(&trace) };
    }
    let results = Vec::from_iter(results).into_par_iter().zip(own);
    let mut nodes: Vec<_> =
        results.map(|((id, result), trace)| node(loader, id, result, trace)).collect();
    nodes.extend(others.into_iter().map(|(id, trace)| blank(id, trace)));
    nodes
}

fn blank(id: TargetId, trace: Trace) -> Node {
    let (status, listed) = (Status::Excluded(String::new()), Listed::Never);
    let (target, rule, builds, is_built_in, unkept) = Default::default();
    Node { id, trace, target, rule, status, listed, builds, is_built_in, is_opaque: true, unkept }
}

fn node(loader: &Loader, id: &TargetId, result: &Analysis<Arc<Analyzed>>, trace: Trace) -> Node {
    let (is_added, status) = (trace.has(Key::ADDED), status(&id.label, result.as_ref()));
    let blank = blank(id.clone(), trace);
    let node = match result {
        Ok(node) if node.target.id == *id => node,
        Ok(_) => return blank,
        Err(failure) => {
            let listed = if id.variant.is_default() { Listed::Always } else { Listed::Never };
            let details = match failure {
                Failure::Error(error) => fingerprint(error),
                Failure::Excluded(gap) => fingerprint(gap),
                Failure::Unsupported(_) | Failure::Blocked(_) => 0,
            };
            let (rule, unkept) = (kind_of(loader, &id.label), [details, 0]);
            return Node { rule, status, listed, is_opaque: is_added, unkept, ..blank };
        }
    };
    // Every field is named, so that a new one is not missed. Only opaque nodes have those left out.
    #[rustfmt::skip]
    let Analyzed {
        target, rule, role, gaps, actuals, matcher, python, variables, has_generated_headers, reaches_linkstamp,
        data_runfiles, has_only_data_runfiles, linkstamp, reads, below, providers, cc_toolchain_config: _,
        headers: _, linked: _, archive: _, facts: _,
    } = &**node;
    let flags = (has_generated_headers, reaches_linkstamp, has_only_data_runfiles);
    let imports = python.as_ref().map(|python| &python.imports);
    let below = below.iter().fold(0, |so_far, it| fingerprint((so_far, &it.target.id)));
    // The pass for generated include folders asks this.
    let has_includes = rule.as_ref().is_some_and(|rule| rule.given("includes").is_some());
    let is_shallow = |rule: &Arc<Rule>| rule.class.native().is_some_and(|it| it.is_shallow);
    Node {
        rule: target.rule.clone(),
        status,
        listed: match role {
            Role::Mapped(_) => Listed::Always,
            _ if rule.is_some() => Listed::IfInOutput,
            _ => Listed::Never,
        },
        builds: *role == Role::Build && !target.when.buildable.is_never(),
        is_built_in: providers.is_empty(),
        is_opaque: actuals.is_some() || !rule.as_ref().is_some_and(is_shallow),
        unkept: [
            fingerprint((role, gaps, matcher, imports, variables, data_runfiles, flags)),
            fingerprint((
                python.as_ref().map(|python| &python.srcs),
                linkstamp,
                reads,
                below,
                has_includes,
            )),
        ],
        ..blank
    }
}

/// `asking` is what the patterns ask of the package, if they cover it.
pub(super) fn source(
    loader: &Loader,
    id: &PackageId,
    loaded: &Result<Arc<Package>, Problem>,
    asking: Option<&Asking>,
    detail: Detail,
) -> Source {
    let (trace, is_requested) = (loader.take_trace(id), asking.is_some());
    let Ok(package) = loaded else {
        return Source { trace, is_requested, has_failed: true, ..Source::default() };
    };
    // The others matter only to a label that names nothing, whose user notes all of the package.
    #[rustfmt::skip]
    let Package {
        id: _, build_file, comment, rules, outputs, default_visibility, default_testonly, features, constants,
        exported: _, globbed: _, incomplete: _,
    } = &**package;
    let mut source = Source {
        trace: asking.map_or(trace.clone(), |it| trace.and(&it.trace)),
        is_requested,
        build_file: Name::from(*build_file),
        comment: comment.clone(),
        rules: rules.keys().map(|name| (name.clone(), 0)).collect(),
        ..Source::default()
    };
    if detail == Detail::Names {
        return source;
    }
    let constants = Vec::from_iter(constants.iter().map(|it| (&it.local_name, &*it.constant)));
    let shared = fingerprint((default_visibility, default_testonly, features, &constants));
    for ((_, digest), rule) in source.rules.iter_mut().zip(rules.values()) {
        #[rustfmt::skip]
        let Rule { label: _, class, attrs, outputs, calls, statement, gap, assumes_host, comment } = &**rule;
        let kind = match &class.implementation {
            Implementation::Native(native) => fingerprint(native.index),
            Implementation::Starlark(definition) => definition.origin,
            Implementation::Metadata => 0,
            Implementation::Unsupported(gap) => fingerprint(gap),
        };
        let own = fingerprint((kind, class.name(), attrs, outputs, gap, assumes_host));
        // The text of a call says which constants it names, and its macros bring those of their files.
        let text = calls.first().filter(|_| !constants.is_empty()).map(|it| it.site.source_span());
        let files = calls.iter().fold(0, |so_far, it| fingerprint((so_far, it.site.filename())));
        *digest = fingerprint((own, shared, statement, text, files));
        if is_searched_for(rule) {
            source.searched = fingerprint((source.searched, &rule.label, own, comment));
        }
        if detail == Detail::Order {
            let is_target = |it: &&Label| {
                it.package != *id
                    || rules.contains_key(&it.name)
                    || package.outputs.contains_key(&it.name)
            };
            let needs = Vec::from_iter(rule.dependencies().filter(is_target));
            let how = (kind, inspects(rule, &Variant::default()));
            source.shape = fingerprint((source.shape, &rule.label, how, needs));
        }
    }
    source.outputs = outputs.iter().map(|(output, rule)| (output.clone(), rule.clone())).collect();
    source.promoted = asking.map(|it| it.promoted.clone()).unwrap_or_default();
    source
}

/// Whether a rule may be found without a dependency on it, as toolchains and flags are.
fn is_searched_for(rule: &Rule) -> bool {
    is_starlark_flag(rule) || !matches!(rule.class.purpose, Purpose::Build | Purpose::TestSuite)
}

pub(super) fn is_starlark_flag(rule: &Rule) -> bool {
    rule.class.starlark().is_some_and(|definition| definition.build_setting.is_some())
}
