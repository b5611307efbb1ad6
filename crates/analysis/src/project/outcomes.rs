//! What becomes of the labels that the patterns ask for.

use std::sync::Arc;

use unbazel_config::{Reader, Settings};
use unbazel_ir::trace::{self, Key, Trace};
use unbazel_ir::{Condition, Diagnostic, Gap, Label, Name, Status, Subject, TargetId, Variant};
use unbazel_ledger::Asked;
use unbazel_loading::{Loader, Rule};

use super::{errors, filters};
use crate::engine::{Analysis, Analyzed, Analyzer, Dep, Edge, Failure, Role, as_rule};

/// A label that has no outcome yet, with `--build_tag_filters` applied. A target that is always
/// filtered out is treated as `manual`.
pub(super) fn asked(
    loader: &Loader,
    settings: &Arc<Settings>,
    label: &Label,
    by_default: bool,
) -> Asked {
    let (name, trace, skipped) = (label.name.clone(), Trace::default(), Condition::never());
    let asked = Asked { name, trace, by_default, skipped, root: None, outcome: None };
    let tests_only = settings.builds_tests_only;
    let is_filtered = tests_only || filters::are_given(settings);
    let Some(rule) = is_filtered.then(|| rule_of(loader, label)).flatten() else { return asked };
    let reader = Reader::new(settings.clone(), Variant::default());
    match filters::left_out(&reader, &rule).or(&Condition::constant(tests_only && rule.is_test())) {
        when if when.is_always() && !rule.is_test() => Asked { by_default: false, ..asked },
        skipped => Asked { skipped, ..asked },
    }
}

/// Gives `asked` its outcome. An error is one that stops the conversion.
pub(super) fn answer(
    analyzer: &mut Analyzer,
    label: &Label,
    asked: &mut Asked,
) -> Result<(), Diagnostic> {
    let loader = analyzer.loader;
    let (status, trace) = trace::of(|| {
        let result = analyzer.dep(label, &Variant::default(), Edge::PLAIN);
        let own = result.iter().flatten().filter(|dep| dep.label() == label);
        asked.root = own.filter_map(Dep::owner).map(|node| node.target.id.clone()).next();
        Ok(Some(match (result, analyzer.redirected.get(label)) {
            (Err(Failure::Error(_)), _)
                if let Some(status) = errors::of_inner_workspace(loader, &label.package) =>
            {
                status
            }
            // Bazel never looks at a manual target, so a fault in one is no error.
            (Err(Failure::Error(error)), _) if asked.by_default && !loader.options.keep_going => {
                return Err(error);
            }
            (_, Some(other)) => Status::Mapped(other.clone()),
            (Ok(Some(Dep::Rule(node))), _) => status(label, Ok(&node)),
            (Ok(_), _) => return Ok(None),
            (Err(failure), _) => status(label, Err(&failure)),
        }))
    });
    asked.outcome = status?.map(|status| (kind_of(loader, label), status));
    // The name of its rule is part of the outcome, even if a mapping keeps that from being analysed.
    asked.trace = trace.keys().chain([Key::rule(label), Key::name(label)]).collect();
    Ok(())
}

/// Like [`answer`], for a label that the waves have finished. `node` is their result.
pub(super) fn answer_from(
    loader: &Loader,
    label: &Label,
    node: Option<&Analysis<Arc<Analyzed>>>,
    asked: &mut Asked,
) {
    if let Some(node) =
        as_rule(loader, label, node).filter(|_| loader.mappings().label(label).is_none())
    {
        let id = TargetId::from(label.clone());
        asked.trace = Trace::from_iter([Key::target(&id)]);
        asked.outcome = Some((node.target.rule.clone(), status(label, Ok(node))));
        asked.root = Some(id);
    }
}

pub(super) fn rule_of(loader: &Loader, label: &Label) -> Option<Arc<Rule>> {
    loader.load_package(&label.package).ok()?.rules.get(&label.name).cloned()
}

pub(super) fn kind_of(loader: &Loader, label: &Label) -> Name {
    rule_of(loader, label).as_deref().map_or("file", Rule::kind).into()
}

pub(super) fn status(label: &Label, result: Result<&Arc<Analyzed>, &Failure>) -> Status {
    match result {
        Ok(node) => match &node.role {
            Role::Mapped(other) => Status::Mapped(other.clone()),
            Role::Metadata => Status::Excluded("it builds nothing".to_owned()),
            _ if node.target.when.buildable.is_never() => {
                Status::Excluded("it is incompatible with every configuration".to_owned())
            }
            Role::Build | Role::Configuration => Status::Converted { except: node.gaps.clone() },
        },
        Err(Failure::Error(error)) => {
            Status::Unsupported(Gap::new(Subject::Target(label.clone()), error.to_string()))
        }
        Err(Failure::Unsupported(gap)) => Status::Unsupported(gap.clone()),
        Err(Failure::Blocked(gaps)) => Status::Blocked(gaps[..].into()),
        Err(Failure::Excluded(gap)) => Status::Excluded(gap.reason.clone()),
    }
}
