//! `HOST_CONSTRAINTS`, the platform that Bazel runs on.
//!
//! A conversion must be the same on every machine, and serve every platform. So the list names one
//! platform, and a target whose attributes may depend on it is a gap on all others.

use std::sync::Arc;

use unbazel_ir::{Gap, Subject};

use super::{Data, Part, Rule};
use crate::dialect::Exposure;

pub(crate) const OS: &str = "linux";
pub(crate) const CPU: &str = "x86_64";

/// The list itself. Making it marks the running evaluation.
pub(super) fn constraints() -> Vec<&'static str> {
    Exposure { assumes_host: true, ..Exposure::default() }.pass_on();
    vec!["@platforms//cpu:x86_64", "@platforms//os:linux"]
}

pub(crate) fn gap() -> Arc<Gap> {
    let reason = "Starlark reads it, and unbazel knows it only for Linux on x86-64";
    Gap::new(Subject::Rule("HOST_CONSTRAINTS".to_owned()), reason)
}

/// Lets a `platform` or `toolchain` that is given the whole list stand for whichever machine builds.
pub(super) fn pass_on(rule: &mut Rule) {
    if !rule.assumes_host || !(rule.is("platform") || rule.is("toolchain")) {
        return;
    }
    let is_of_host = |item: &Data| {
        item.as_label()
            .is_some_and(|it| it.repo().name() == "platforms" && [OS, CPU].contains(&&*it.name))
    };
    for part in rule.attrs.iter_mut().flat_map(|(_, value)| &mut value.0) {
        if let Part::Value(Data::List(items)) = part
            && items.iter().filter(|item| is_of_host(item)).count() == 2
        {
            items.retain(|item| !is_of_host(item));
            rule.assumes_host = false;
        }
    }
}
