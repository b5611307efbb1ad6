//! `--build_tag_filters`, which keeps targets out of the default build. A test that is selected to
//! run is built regardless.

use unbazel_config::{Reader, Settings};
use unbazel_ir::{Condition, Setting};
use unbazel_loading::Rule;

use crate::engine::ListExt;

/// The condition under which the filters exclude `rule`.
pub(crate) fn left_out(reader: &Reader, rule: &Rule) -> Condition {
    let passes = |filters: &[String]| {
        let has = |tag: &str| rule.tags().any(|own| own == tag);
        let (unwanted, wanted): (Vec<_>, Vec<_>) =
            filters.iter().partition(|it| it.starts_with('-'));
        !unwanted.iter().any(|filter| has(&filter[1..]))
            && (wanted.is_empty()
                || wanted.iter().any(|filter| has(filter.trim_start_matches('+'))))
    };
    reader.option("build_tag_filters").when_has(|it| !passes(it.items())).simplified()
}

pub(crate) fn are_given(settings: &Settings) -> bool {
    settings.is_mentioned(&Setting::option("build_tag_filters"))
}
