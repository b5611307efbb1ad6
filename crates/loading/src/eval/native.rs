//! The functions of a BUILD file other than rules, which .bzl files reach through `native`.

use std::sync::Arc;

use anyhow::{Context, anyhow, bail};
use starlark::collections::SmallMap;
use starlark::environment::GlobalsBuilder;
use starlark::eval::Evaluator;
use starlark::starlark_module;
use starlark::values::dict::AllocDict;
use starlark::values::list_or_tuple::UnpackListOrTuple;
use starlark::values::none::{NoneOr, NoneType};
use starlark::values::tuple::AllocTuple;
use starlark::values::{Heap, Value};
use unbazel_dialect::{Exposure, from_starlark, is_misspelling, to_starlark};
use unbazel_ir::{Gap, Glob, RelPath};

use super::coerce::{Coercer, GLOB_MARK};
use super::session::{Phase, Session};
use super::unknown_call::unknown_api;
use super::values::{LabelValue, configurable_to_value, to_value};
use crate::package::{AttrType, Data, Implementation, Rule};
use crate::tree::{Globber, Want};

type Patterns<'v> = UnpackListOrTuple<&'v str>;

const HARMLESS: &str = "default_applicable_licenses default_compatible_with default_deprecation \
    default_hdrs_check default_package_metadata default_restricted_to distribs licenses \
    transitive_visibility";

/// Whether a parameter of `package()` or `repo()` makes no difference to what is built.
pub(super) fn is_harmless(parameter: &str) -> bool {
    HARMLESS.split(' ').any(|name| name == parameter)
}

/// Whether an unknown parameter of `package()` is a slip, and not one of a later Bazel.
fn is_misspelt_default(parameter: &str) -> bool {
    let known = HARMLESS.split(' ').chain(["default_testonly", "default_visibility", "features"]);
    is_misspelling(parameter, known.clone())
        || is_misspelling(&format!("default_{parameter}"), known)
}

fn find(
    eval: &Evaluator,
    want: Want,
    include: Patterns,
    exclude: Patterns,
    allow_empty: bool,
) -> anyhow::Result<Vec<String>> {
    let session = Session::of(eval)?;
    let mut builder = session.builder("glob")?.borrow_mut();
    let decode = |pattern| from_starlark(pattern).into_owned();
    let [include, exclude] =
        [include, exclude].map(|it| Vec::from_iter(it.into_iter().map(decode)));
    let globber = Globber { files: &builder.files, package: &session.package.path, want };
    if builder.files.is_overlay() && want != Want::Subpackages {
        let below =
            Globber { want: Want::Subpackages, ..globber }.glob(&["**".to_owned()], &[], true)?;
        let subpackages = below.iter().filter_map(|path| RelPath::new(path)).collect();
        let package = session.package.clone();
        builder.globs.push(Arc::new(Glob { package, include, exclude, subpackages }));
        return Ok(vec![format!("{GLOB_MARK}{}", builder.globs.len() - 1)]);
    }
    let is_preview = session.loader.preview().is_some();
    let found = globber.glob(&include, &exclude, allow_empty || is_preview)?;
    if found.is_empty() {
        session.loader.guess_no_match(&include, allow_empty);
    }
    builder.package.globbed.extend(found.iter().map(ToString::to_string));
    // Without a colon, a name that begins with @ would be read as a repository.
    let prefix = |path: &str| if path.starts_with('@') { ":" } else { "" };
    Ok(found.iter().map(|path| format!("{}{}", prefix(path), to_starlark(path))).collect())
}

/// An attribute as `existing_rule` shows it: labels are strings, and lists are tuples.
pub fn plain<'v>(data: &Data, session: &Session, heap: Heap<'v>) -> Value<'v> {
    let inner = |data| plain(data, session, heap);
    match data {
        Data::Label(label) => heap.alloc(match label.repo().is_main() {
            _ if label.package == session.package => format!(":{}", to_starlark(&label.name)),
            true => to_starlark(&label.to_string()).into_owned(),
            false => LabelValue::new(label.clone(), session.loader).to_string(),
        }),
        Data::List(items) => heap.alloc(AllocTuple(items.iter().map(inner))),
        Data::Dict(dict) => heap.alloc(AllocDict(dict.iter().map(|(k, v)| (inner(k), inner(v))))),
        other => to_value(other, session.loader, heap),
    }
}

/// The gap because of which our record of `rule` may differ from Bazel's.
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
    let unset = rule.attribute_names().filter(|name| rule.given(name).is_none());
    let defaults = unset.map(|name| (name, plain(rule.default(name), session, heap)));
    let defaults = defaults.filter(|(_, value)| !value.is_none());
    let generator = rule.generator().map(|name| ("generator_function", heap.alloc(&**name)));
    let kind = [("kind", heap.alloc(rule.kind()))];
    heap.alloc(AllocDict(given.chain(kind).chain(defaults).chain(generator)))
}

/// The repositories that `existing_rules` shows outside a package. Returns `None` in a package.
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
        let switch = || loader.bazelrc.switch("incompatible_disallow_empty_glob");
        let strict = || switch().unwrap_or(loader.bazel_version >= 8);
        let only_files = exclude_directories.is_none_or(Value::to_bool);
        let want = if only_files { Want::Files } else { Want::FilesAndFolders };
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
            let wrong = |error| anyhow!("'{name}' of package(): {error}");
            let read = |kind| coercer.data(kind, value).map_err(wrong);
            match name {
                "default_visibility" => {
                    package.default_visibility = read(AttrType::NodepLabelList)?.to_labels();
                }
                "default_testonly" => package.default_testonly = read(AttrType::Bool)?.is_true(),
                "features" => package.features.extend(read(AttrType::StringList)?.to_strings()),
                _ if is_harmless(name) => {}
                _ if is_misspelt_default(name) => bail!("package() has no parameter '{name}'"),
                _ => builder.unknown_default = Some(unknown_api(&format!("package({name})")).gap),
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
        let coercer = Coercer::new(session, &session.package).with_globs(&builder.globs);
        let files = coercer.data(AttrType::NodepLabelList, srcs)?;
        files.labels().into_iter().try_for_each(|file| builder.check_boundary(file))?;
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
        let builder = session.builder("package_default_visibility")?.borrow();
        let given = builder.package.default_visibility.iter().cloned();
        let labels = given.chain([session.package.label("__pkg__")]);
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
        let gap = rule.map_or(builder.package.incomplete.as_ref(), |rule| doubt(rule));
        gap.inspect(|gap| Exposure::test(gap));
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
        let rules = builder.package.rules.iter();
        let rules =
            rules.map(|(name, it)| (to_starlark(name).into_owned(), describe(it, session, heap)));
        Ok(heap.alloc(AllocDict(rules)))
    }
}
