//! `--build_tag_filters`, which keeps targets out of the default build. A test that is selected to
//! run is built regardless.

use std::collections::BTreeSet;

use unbazel_config::{Reader, Settings};
use unbazel_ir::{Condition, ConditionName, Setting, Value};
use unbazel_loading::Rule;

use crate::engine::ListExt;

/// The condition under which the filters exclude `rule`.
pub(crate) fn left_out(reader: &Reader, rule: &Rule) -> Condition {
    let (values, tags) = (reader.option("build_tag_filters"), Vec::from_iter(rule.tags()));
    let passes = |filters: &[String]| {
        let (unwanted, wanted): (Vec<_>, Vec<_>) =
            filters.iter().partition(|it| it.starts_with('-'));
        !unwanted.iter().any(|filter| tags.contains(&tag_of(filter)))
            && (wanted.is_empty() || wanted.iter().any(|filter| tags.contains(&tag_of(filter))))
    };
    let when = values.when_has(|it| !passes(it.items())).simplified();
    if when.length() <= 1 {
        return when;
    }
    // Each term repeats a whole list of filters, so the targets that have the same tags share a name.
    let is_filtered =
        |tag: &&str| values.values().flat_map(Value::items).any(|it| tag_of(it) == *tag);
    let tags = BTreeSet::from_iter(tags.into_iter().filter(is_filtered).map(str::to_owned));
    when.named(ConditionName::Filtered(tags.into_iter().collect()))
}

fn tag_of(filter: &str) -> &str {
    filter.strip_prefix('-').unwrap_or_else(|| filter.trim_start_matches('+'))
}

pub(crate) fn are_given(settings: &Settings) -> bool {
    settings.is_mentioned(&Setting::option("build_tag_filters"))
}
