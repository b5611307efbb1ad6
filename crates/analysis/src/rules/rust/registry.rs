//! Crates of crates.io and of Git repositories, which stay Cargo dependencies.

use starlark::environment::GlobalsBuilder;
use starlark::starlark_module;
use starlark::values::dict::AllocDict;
use starlark::values::list::AllocList;
use starlark::values::{Heap, Value};
use unbazel_dialect::{from_starlark, to_starlark};
use unbazel_ir::{
    CargoDependency, External, Gap, GitSource, Kind, RepositorySource, Step, Subject,
};
use unbazel_loading::Data;

use crate::engine::{Analysis, Context, Role};

/// A target of a crate_universe hub.
pub(super) fn dependency(cx: &mut Context) -> Analysis<()> {
    let rule = cx.rule.clone();
    let text =
        |attr: &str| rule.plain(attr).as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    if let Some(reason) = text("unsupported") {
        return Err(cx.gap(reason));
    }
    if let Some(reason) = text("caveat") {
        let hub = Subject::Repository(rule.label.repo().clone());
        cx.analyzer.loader.add_project_gap(Gap::new(hub, reason));
    }
    let owned = |data: &Data| data.as_str().map(str::to_owned);
    let variables = rule.plain("script_env").entries().iter();
    let cargo = CargoDependency {
        cfgs: rule.plain("cfgs").items().iter().filter_map(owned).collect(),
        script_env: variables.filter_map(|(name, value)| owned(name).zip(owned(value))).collect(),
        package: text("package").unwrap_or_default(),
        version: text("version"),
        features: Vec::new(),
        default_features: rule.plain("default_features").is_true(),
        git: GitSource::new(text),
        patches: rule.plain("patches").entries().iter().filter_map(patch).collect(),
    };
    with_features(cx, cargo)
}

/// An entry of `patches`: the name of a crate, with its repository and the kind and name of a revision.
fn patch((name, source): &(Data, Data)) -> Option<(String, GitSource)> {
    let [url, kind, revision] = source.items() else { return None };
    let value = |key: &str| match key {
        "git" => url.as_str().map(str::to_owned),
        _ => revision.as_str().filter(|_| kind.as_str() == Some(key)).map(str::to_owned),
    };
    Some((name.as_str()?.to_owned(), GitSource::new(value)?))
}

fn with_features(cx: &mut Context, cargo: CargoDependency) -> Analysis<()> {
    // Skip per-platform features: they come from dependent crates, and Cargo finds them again.
    let listed =
        cx.strings("crate_features")?.into_iter().filter(|feature| feature.when.is_always());
    let (default, features): (Vec<_>, _) =
        listed.map(|feature| feature.value).partition(|name| name == "default");
    let default_features = cargo.default_features || !default.is_empty();
    map(cx, CargoDependency { features, default_features, ..cargo });
    Ok(())
}

pub(super) fn map(cx: &mut Context, cargo: CargoDependency) {
    cx.out.role = Role::Mapped(format!("the crate {}", cargo.package));
    cx.out.target.kind =
        Kind::External(Box::new(External { cargo: Some(cargo), ..External::default() }));
}

/// The name and version of the crate at an address of crates.io.
fn release_of(url: &str) -> Option<(&str, &str)> {
    let hosts = ["https://static.crates.io/crates/", "https://crates.io/api/v1/crates/"];
    let (name, rest) = hosts.iter().find_map(|host| url.strip_prefix(host))?.split_once('/')?;
    let file = || rest.strip_suffix(".crate")?.strip_prefix(name)?.strip_prefix('-');
    let version = rest.strip_suffix("/download").or_else(file)?;
    Some((name, version.split(['+', '%']).next()?))
}

#[starlark_module]
pub fn prelude_functions(builder: &mut GlobalsBuilder) {
    /// A Cargo.toml or a Cargo.lock, as dicts and lists.
    fn toml_decode<'v>(text: &str, heap: Heap<'v>) -> anyhow::Result<Value<'v>> {
        Ok(to_value(&toml_edit::de::from_str(&from_starlark(text))?, heap))
    }
}

fn to_value<'v>(data: &serde_json::Value, heap: Heap<'v>) -> Value<'v> {
    use serde_json::Value::{Array, Bool, Object, String};
    match data {
        Bool(value) => Value::new_bool(*value),
        String(text) => heap.alloc(&*to_starlark(text)),
        Array(items) => heap.alloc(AllocList(items.iter().map(|item| to_value(item, heap)))),
        Object(entries) => {
            let key = |key: &str| to_starlark(key).into_owned();
            heap.alloc(AllocDict(entries.iter().map(|(k, v)| (key(k), to_value(v, heap)))))
        }
        other => heap.alloc(other.to_string()),
    }
}

/// Makes a library from an unpatched crates.io archive a Cargo dependency. Returns true for any
/// other library, which still has to be analysed.
pub(super) fn unless_published(cx: &mut Context) -> Analysis<bool> {
    let repo = cx.rule.label.repo();
    if repo.is_main() {
        return Ok(true);
    }
    let source = cx.analyzer.loader.repositories.describe(repo).source;
    let RepositorySource::Steps(steps) = source else { return Ok(true) };
    let [Step::Archive { urls, .. }] = steps.as_slice() else { return Ok(true) };
    let Some((package, version)) = urls.iter().find_map(|url| release_of(url)) else {
        return Ok(true);
    };
    let (package, version) = (package.to_owned(), Some(format!("={version}")));
    with_features(cx, CargoDependency { package, version, ..CargoDependency::default() })
        .map(|()| false)
}

#[cfg(test)]
mod tests {
    use super::release_of;

    #[test]
    fn each_form_of_address_names_its_release() {
        assert_eq!(
            release_of("https://static.crates.io/crates/md-5/0.10.6/download"),
            Some(("md-5", "0.10.6"))
        );
        assert_eq!(
            release_of("https://static.crates.io/crates/md-5/md-5-0.10.6.crate"),
            Some(("md-5", "0.10.6"))
        );
        assert_eq!(
            release_of("https://crates.io/api/v1/crates/toml/1.0.0+spec/download"),
            Some(("toml", "1.0.0"))
        );
        assert_eq!(release_of("https://example.org/crates/md-5/0.10.6/download"), None);
    }
}
