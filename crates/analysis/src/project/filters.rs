//! `--build_tag_filters`, which keeps targets out of a plain build. A test that is to run is built
//! whatever they say.

use unbazel_config::{Reader, Settings};
use unbazel_ir::{Condition, Setting};
use unbazel_loading::Rule;

/// Where the filters leave `rule` out.
pub(crate) fn left_out(reader: &Reader, rule: &Rule) -> Condition {
    let passes = |filters: &[String]| {
        let has = |tag: &str| rule.tags().any(|own| own == tag);
        let (unwanted, wanted): (Vec<_>, Vec<_>) =
            filters.iter().partition(|it| it.starts_with('-'));
        !unwanted.iter().any(|filter| has(&filter[1..]))
            && (wanted.is_empty()
                || wanted.iter().any(|filter| has(filter.trim_start_matches('+'))))
    };
    let filters = reader.option("build_tag_filters");
    filters.filter_map(|it| (!passes(it.items())).then_some(())).when_any().simplified()
}

pub(crate) fn are_given(settings: &Settings) -> bool {
    settings.is_mentioned(&Setting::option("build_tag_filters"))
}
