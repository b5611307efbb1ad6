//! `HOST_CONSTRAINTS`, the platform that Bazel runs on.
//!
//! A conversion must be the same on every machine, and serve every platform. So the list names one
//! platform, and a target whose attributes may depend on it is a gap on all others.

use unbazel_dialect::Exposure;

use crate::package::{Data, Part, Purpose, Rule};

pub const OS: &str = "linux";
pub const CPU: &str = "x86_64";

/// The value of `HOST_CONSTRAINTS`. The running evaluation is marked as assuming this host.
pub(crate) fn constraints() -> Vec<&'static str> {
    Exposure { assumes_host: true, ..Exposure::default() }.pass_on();
    vec!["@platforms//cpu:x86_64", "@platforms//os:linux"]
}

/// Removes the host's constraints from a `platform` or `toolchain` that has both, so that it
/// matches whichever machine runs the build.
pub(crate) fn generalize(rule: &mut Rule) {
    if !rule.assumes_host || !(rule.is(Purpose::Platform) || rule.is(Purpose::Toolchain)) {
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
