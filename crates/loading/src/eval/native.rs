//! The functions of a BUILD file other than rules, which .bzl files reach through `native`.

use std::sync::Arc;

use anyhow::{Context, bail};
use starlark::collections::SmallMap;
use starlark::environment::GlobalsBuilder;
use starlark::eval::Evaluator;
use starlark::starlark_module;
use starlark::values::dict::AllocDict;
use starlark::values::list_or_tuple::UnpackListOrTuple;
use starlark::values::none::{NoneOr, NoneType};
use starlark::values::tuple::AllocTuple;
use starlark::values::{Heap, Value};
use unbazel_dialect::{Exposure, from_starlark, to_starlark};
use unbazel_ir::{Gap, Glob, RelPath};

use super::coerce::{Coercer, GLOB_MARK};
use super::session::{Phase, Session};
use super::values::{LabelValue, configurable_to_value, to_value};
use crate::package::{AttrType, Data, Implementation, Rule};
use crate::tree::{Globber, Want};

type Patterns<'v> = UnpackListOrTuple<&'v str>;

fn find(
    eval: &Evaluator,
    want: Want,
    include: Patterns,
    exclude: Patterns,
    allow_empty: bool,
) -> anyhow::Result<Vec<String>> {
    let session = Session::of(eval)?;
    let mut builder = session.builder("glob")?.borrow_mut();
    let [include, exclude] = [include, exclude].map(|patterns| {
        patterns.into_iter().map(|p| from_starlark(p).into_owned()).collect::<Vec<_>>()
    });
    let globber = Globber { files: &builder.files, package: &session.package.path, want };
    if builder.files.is_overlay() && want != Want::Subpackages {
        let below =
            Globber { want: Want::Subpackages, ..globber }.glob(&["**".to_owned()], &[], true)?;
        let subpackages = below.iter().filter_map(|path| RelPath::new(path)).collect();
        builder.globs.push(Arc::new(Glob {
            package: session.package.clone(),
            include,
            exclude,
            subpackages,
        }));
        return Ok(vec![format!("{GLOB_MARK}{}", builder.globs.len() - 1)]);
    }
    let is_preview = session.loader.preview().is_some();
    let found = globber.glob(&include, &exclude, allow_empty || is_preview)?;
    if found.is_empty() {
        session.loader.guess_no_match(&include, allow_empty);
    }
    builder.package.globbed.extend(found.iter().map(ToString::to_string));
    // A name that begins with @ would read as a repository.
    Ok(found
        .iter()
        .map(|path| {
            format!("{}{}", if path.starts_with('@') { ":" } else { "" }, to_starlark(path))
        })
        .collect())
}

/// An attribute as `existing_rule` shows it: labels are strings, and lists are tuples.
pub fn plain<'v>(data: &Data, session: &Session, heap: Heap<'v>) -> Value<'v> {
    match data {
        Data::Label(label) if label.package == session.package => {
            heap.alloc(format!(":{}", to_starlark(&label.name)))
        }
        Data::Label(label) if label.repo().is_main() => {
            heap.alloc(&*to_starlark(&label.to_string()))
        }
        Data::Label(label) => {
            heap.alloc(LabelValue::new(label.clone(), session.loader).to_string())
        }
        Data::List(items) => {
            heap.alloc(AllocTuple(items.iter().map(|item| plain(item, session, heap))))
        }
        Data::Dict(entries) => heap.alloc(AllocDict(
            entries.iter().map(|(k, v)| (plain(k, session, heap), plain(v, session, heap))),
        )),
        other => to_value(other, session.loader, heap),
    }
}

/// Why what we have of `rule` may not be what Bazel has.
fn doubt(rule: &Rule) -> Option<&Arc<Gap>> {
    match &rule.class.implementation {
        Implementation::Unsupported(gap) if !rule.class.is_untranslated_rule() => Some(gap),
        _ => rule.gap.as_ref(),
    }
}

/// A rule as `existing_rule` shows it.
fn describe<'v>(rule: &Rule, session: &Session, heap: Heap<'v>) -> Value<'v> {
    let given = rule.attrs.iter().map(|(name, value)| match value.plain() {
        Some(data) => (name.as_str(), plain(data, session, heap)),
        None => (name.as_str(), configurable_to_value(value, session.loader, heap)),
    });
    let unset =
        rule.class.attrs.keys().filter(|name| !name.starts_with('_') && rule.given(name).is_none());
    let defaults = unset
        .map(|name| (name.as_str(), plain(rule.default(name), session, heap)))
        .filter(|(_, value)| !value.is_none());
    let generator =
        rule.generator().map(|function| ("generator_function", heap.alloc(&**function)));
    heap.alloc(AllocDict(
        given.chain([("kind", heap.alloc(rule.kind()))]).chain(defaults).chain(generator),
    ))
}

/// What `existing_rules` sees outside a package. `None` in a package.
fn existing_repositories<'v>(
    session: &Session,
    wanted: Option<&str>,
    heap: Heap<'v>,
) -> Option<Vec<(String, Value<'v>)>> {
    let Phase::Repository { declarations, .. } = session.phase else { return None };
    Some(declarations.map_or_else(Vec::new, |it| it.existing(session.loader, wanted, heap)))
}

#[starlark_module]
pub(crate) fn functions(builder: &mut GlobalsBuilder) {
    fn glob<'v>(
        #[starlark(default = Patterns::default())] include: Patterns<'v>,
        #[starlark(default = Patterns::default())] exclude: Patterns<'v>,
        exclude_directories: Option<Value<'v>>,
        allow_empty: Option<Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Vec<String>> {
        let loader = Session::of(eval)?.loader;
        let strict = || {
            loader
                .bazelrc
                .switch("incompatible_disallow_empty_glob")
                .unwrap_or(loader.bazel_version >= 8)
        };
        let want = if exclude_directories.is_none_or(Value::to_bool) {
            Want::Files
        } else {
            Want::FilesAndFolders
        };
        find(eval, want, include, exclude, allow_empty.map_or_else(|| !strict(), Value::to_bool))
    }

    fn subpackages<'v>(
        #[starlark(require = named)] include: Patterns<'v>,
        #[starlark(require = named, default = Patterns::default())] exclude: Patterns<'v>,
        #[starlark(require = named, default = false)] allow_empty: bool,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Vec<String>> {
        find(eval, Want::Subpackages, include, exclude, allow_empty)
    }

    fn package<'v>(
        #[starlark(kwargs)] given: SmallMap<&'v str, Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        let session = Session::of(eval)?;
        let builder = &mut *session.builder("package")?.borrow_mut();
        let package = &mut builder.package;
        for (name, value) in given.into_iter().filter(|(_, value)| !value.is_none()) {
            let coercer = Coercer::new(session, &session.package);
            let read = |kind| {
                coercer
                    .data(kind, value)
                    .map_err(|error| anyhow::anyhow!("'{name}' of package(): {error}"))
            };
            match name {
                "default_visibility" => {
                    package.default_visibility =
                        read(AttrType::NodepLabelList)?.labels().into_iter().cloned().collect()
                }
                "default_testonly" => package.default_testonly = read(AttrType::Bool)?.is_true(),
                "features" => package.features.extend(
                    read(AttrType::StringList)?
                        .items()
                        .iter()
                        .filter_map(Data::as_str)
                        .map(str::to_owned),
                ),
                "licenses"
                | "distribs"
                | "default_deprecation"
                | "default_applicable_licenses"
                | "default_package_metadata"
                | "default_compatible_with"
                | "default_restricted_to"
                | "default_hdrs_check"
                | "transitive_visibility" => {}
                _ => bail!("package() has no parameter '{name}'"),
            }
            if name != "default_visibility" {
                let gap = coercer.gap().or_else(|| Exposure::so_far().tested);
                builder.unknown_default = builder.unknown_default.take().or(gap);
            }
        }
        Ok(NoneType)
    }

    fn licenses(#[starlark(require = pos)] _kinds: Value) -> anyhow::Result<NoneType> {
        Ok(NoneType)
    }

    fn exports_files<'v>(
        srcs: Value<'v>,
        visibility: Option<Value<'v>>,
        licenses: Option<Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        let _ = (visibility, licenses);
        let session = Session::of(eval)?;
        let mut builder = session.builder("exports_files")?.borrow_mut();
        let files = Coercer::new(session, &session.package)
            .with_globs(&builder.globs)
            .data(AttrType::NodepLabelList, srcs)?;
        builder.package.exported.extend(files.labels().into_iter().map(|file| file.name.clone()));
        Ok(NoneType)
    }

    fn package_name(eval: &mut Evaluator) -> anyhow::Result<String> {
        let session = Session::of(eval)?;
        session.builder("package_name")?;
        Ok(to_starlark(&session.package.path).into_owned())
    }

    fn repository_name(eval: &mut Evaluator) -> anyhow::Result<String> {
        Ok(format!("@{}", Session::of(eval)?.package.repo.canonical()))
    }

    fn repo_name(eval: &mut Evaluator) -> anyhow::Result<String> {
        Ok(Session::of(eval)?.package.repo.canonical().to_owned())
    }

    fn module_name(eval: &mut Evaluator) -> anyhow::Result<NoneOr<String>> {
        let session = Session::of(eval)?;
        let module = session.loader.repositories.module_of(&session.package.repo);
        Ok(NoneOr::from_option(module.map(|(name, _)| name)))
    }

    fn module_version(eval: &mut Evaluator) -> anyhow::Result<NoneOr<String>> {
        let session = Session::of(eval)?;
        let module = session.loader.repositories.module_of(&session.package.repo);
        Ok(NoneOr::from_option(module.map(|(_, version)| version)))
    }

    fn package_relative_label<'v>(
        input: Value<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<LabelValue> {
        let session = Session::of(eval)?;
        Ok(LabelValue::new(session.label(input, &session.package)?, session.loader))
    }

    fn package_default_visibility(eval: &mut Evaluator) -> anyhow::Result<Vec<LabelValue>> {
        let session = Session::of(eval)?;
        let given = session
            .builder("package_default_visibility")?
            .borrow()
            .package
            .default_visibility
            .clone();
        let labels = given.into_iter().chain([session.package.label("__pkg__")]);
        Ok(labels.map(|label| LabelValue::new(label, session.loader)).collect())
    }

    fn existing_rule<'v>(
        name: &str,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Value<'v>> {
        let session = Session::of(eval)?;
        if let Some(mut found) = existing_repositories(session, Some(name), eval.heap()) {
            return Ok(found.pop().map_or_else(Value::new_none, |(_, rule)| rule));
        }
        let builder = session.builder("existing_rule")?.borrow();
        let rule = builder.package.rules.get(&*from_starlark(name));
        rule.map_or(builder.package.incomplete.as_ref(), |rule| doubt(rule))
            .inspect(|it| Exposure::test(it));
        Ok(rule.map_or_else(Value::new_none, |rule| describe(rule, session, eval.heap())))
    }

    fn existing_rules<'v>(eval: &mut Evaluator<'v, '_, '_>) -> anyhow::Result<Value<'v>> {
        let session = Session::of(eval).context("existing_rules()")?;
        if let Some(all) = existing_repositories(session, None, eval.heap()) {
            return Ok(eval.heap().alloc(AllocDict(all)));
        }
        let (builder, heap) = (session.builder("existing_rules")?.borrow(), eval.heap());
        let doubtful = || builder.package.rules.values().find_map(|rule| doubt(rule));
        builder.package.incomplete.as_ref().or_else(doubtful).inspect(|gap| Exposure::test(gap));
        let rules =
            builder.package.rules.iter().map(|(name, rule)| {
                (to_starlark(name).into_owned(), describe(rule, session, heap))
            });
        Ok(heap.alloc(AllocDict(rules)))
    }
}
