//! Evaluates WORKSPACE, one statement at a time: a `load` may need a repository that is declared
//! just above it, and a statement that rests on something out of reach must not stop the rest.

use std::sync::{Arc, LazyLock};

use anyhow::{Context, ensure};
use starlark::environment::{Globals, GlobalsBuilder, Module};
use starlark::eval::{Arguments, Evaluator};
use starlark::starlark_module;
use starlark::values::Value;
use starlark::values::none::{NoneOr, NoneType};
use starlark::values::tuple::UnpackTuple;
use unbazel_dialect as dialect;
use unbazel_dialect::activity::Activity;
use unbazel_dialect::{Exposure, FileKind, Problem, Unknown, from_starlark};
use unbazel_ir::{Code, Diagnostic, Gap, PackageId, Repo, Severity, Span, Subject};
use unbazel_loading::{
    Keywords, LabelValue, Loader, Phase, Session, Statements, common_globals, keywords, split,
    unknown_api,
};

use crate::catalog::Source;
use crate::external;
use crate::module_graph::note_execution_platforms;
use crate::paths::{absolute, below};
use crate::rule::{Declarations, Declaring, RepositoryRule, check_name};
use crate::schema::Schema;

const LOCAL_RULES: &str = "@bazel_tools//tools/build_defs/repo:local.bzl";

pub(crate) fn read(loader: &Loader, name: &str, text: &[u8]) -> Result<(), Diagnostic> {
    let declaring = Declaring::default();
    let declarations = &declaring.so_far;
    let phase = Phase::Repository { state: &(), declarations: Some(&declaring) };
    let session = Session { loader, package: PackageId::default(), phase };
    let _activity = Activity::brief(Arc::new(name.to_owned()));
    Module::with_temp_heap(|module| {
        let root = dialect::to_starlark(loader.options.root.as_str());
        module.set("__workspace_dir__", module.heap().alloc(&*root));
        let mut statements = Statements::new(&module, &GLOBALS);
        let parse = |text: &[u8]| dialect::parse(name, text, FileKind::Workspace).map(|it| it.ast);
        for statement in split(text, &parse(text)?) {
            let ast = parse(&statement)?;
            if !ast.loads().is_empty() {
                publish(loader, &declarations.lock());
            }
            let lost = loader.loads(&ast, &session.package).and_then(|loads| {
                let mut eval = session.evaluator(&module);
                eval.set_loader(&loads);
                statements.run(&ast, ast.clone(), &loads, &mut eval).map_err(suggest_load)
            });
            let gap = match lost {
                Ok(None) => continue,
                Ok(Some(gap)) => gap,
                Err(error) if loader.options.keep_going => {
                    let gap =
                        Gap::new(Subject::Load(session.package.label(name)), "it has an error");
                    loader.warn(Diagnostic { severity: Severity::Warning, ..error });
                    statements.skip(&ast, &gap, &mut session.evaluator(&module))?;
                    gap
                }
                Err(error) => return Err(error),
            };
            declarations.lock().incomplete.get_or_insert(gap);
        }
        publish(loader, &declarations.lock());
        Ok(())
    })
}

static GLOBALS: LazyLock<Globals> = LazyLock::new(|| {
    dialect::globals().with(common_globals).with(native_functions).with(functions).build()
});

/// Suggests the `load` of a rule that was once built in, which old workspaces call without one.
fn suggest_load(error: Diagnostic) -> Diagnostic {
    let Some(Span { text, columns: (start, end), .. }) = error.span.as_deref() else {
        return error;
    };
    let rule: String = text.chars().take(*end).skip(*start).collect();
    let file = match rule.as_str() {
        _ if error.code != Code::UndefinedName => return error,
        "http_archive" | "http_file" | "http_jar" => "http",
        "git_repository" | "new_git_repository" => "git",
        _ => return error,
    };
    let help = format!(r#"add load("@bazel_tools//tools/build_defs/repo:{file}.bzl", "{rule}")"#);
    error.with_help(help)
}

/// Copies the definitions so far into the catalog, where they are final. This happens before each
/// `load`, since in WORKSPACE the last definition of a name wins only between two loads.
fn publish(loader: &Loader, declarations: &Declarations) {
    let mut catalog = external(loader).catalog.write();
    if let Some(gap) = &declarations.incomplete {
        let reason = "it may be declared by a part of WORKSPACE that was skipped";
        catalog.leave_open(format!("{reason}, because of {}", gap.subject));
    }
    for (name, definition) in &declarations.repositories {
        let repo = Repo::named(name);
        if catalog.sources.contains_key(&repo) {
            continue;
        }
        let renamed =
            definition.repo_mapping.iter().map(|(from, to)| (from.clone(), catalog.global(to)));
        let mapping = Arc::new(renamed.collect());
        catalog.mappings.insert(repo.clone(), mapping);
        if let Some(gap) = declarations.preempted.get(name) {
            catalog.preempted.insert(repo.clone(), gap.clone());
        }
        catalog.sources.insert(repo, Source::Rule(definition.clone()));
        let (rule, root) = (&definition.rule, &loader.options.root);
        if rule.is_local
            && rule.name() == "local_repository"
            && let Some(path) = definition.attrs.values.get("path").and_then(|it| it.as_str())
        {
            catalog.inner_roots.extend(below(root, &absolute(root, path)));
        }
    }
}

/// The session of a function that only WORKSPACE may call, by itself or through a macro.
fn in_workspace<'a, 'e>(
    function: &str,
    eval: &Evaluator<'_, 'a, 'e>,
) -> anyhow::Result<&'a Session<'e>> {
    let is_workspace = Declaring::of_caller(eval).is_some_and(|it| !it.is_extension);
    ensure!(is_workspace, "{function}() can only be called from WORKSPACE");
    Session::of(eval)
}

fn call_local_rule<'v>(
    name: &str,
    args: &Arguments<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> starlark::Result<NoneType> {
    let rule = RepositoryRule::load(Session::of(eval)?.loader, &Repo::MAIN, LOCAL_RULES, name)
        .map_err(Problem::raise)?;
    rule.declare(keywords(args, eval.heap())?, eval)?;
    Ok(NoneType)
}

/// Adds the functions that WORKSPACE can call, and that its macros reach through `native`.
pub fn native_functions(builder: &mut GlobalsBuilder) {
    shared_functions(builder);
    // A development build of Bazel has an empty version, which checks of the version accept.
    builder.set("bazel_version", "");
    // The Android rules are not translated, so no target can need these repositories.
    for name in ["android_ndk_repository", "android_sdk_repository"] {
        builder.set(name, unknown_api(name));
    }
}

/// The gap of an `Unknown` value, or of one that was tested on the path to the current call.
fn gap_of(value: Value) -> Option<Arc<Gap>> {
    Unknown::gap_of(value).or_else(|| Exposure::so_far().tested)
}

#[starlark_module]
fn shared_functions(builder: &mut GlobalsBuilder) {
    fn local_repository<'v>(
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<NoneType> {
        call_local_rule("local_repository", args, eval)
    }

    fn new_local_repository<'v>(
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<NoneType> {
        call_local_rule("new_local_repository", args, eval)
    }

    fn bind<'v>(
        #[starlark(require = named)] name: &str,
        #[starlark(require = named, default = NoneOr::None)] actual: NoneOr<Value<'v>>,
        #[starlark(kwargs)] common: Keywords<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        let session = in_workspace("bind", eval)?;
        Schema(Vec::new()).apply("bind", &common, session)?;
        if let Some(actual) = actual.into_option().filter(|actual| gap_of(*actual).is_none()) {
            let actual = session.label(actual, &session.package)?;
            let name = from_starlark(name).into_owned();
            external(session.loader).catalog.write().bindings.insert(name, actual);
        }
        Ok(NoneType)
    }

    fn register_toolchains<'v>(
        #[starlark(args)] patterns: UnpackTuple<Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        let loader = in_workspace("register_toolchains", eval)?.loader;
        for pattern in patterns {
            if let Some(gap) = gap_of(pattern) {
                external(loader).catalog.write().unknown_toolchain.get_or_insert(gap);
                continue;
            }
            let label = || LabelValue::from_value(pattern).map(ToString::to_string);
            let text = pattern.unpack_str().map(str::to_owned).or_else(label);
            let text = text.context("a toolchain is named by a label")?;
            external(loader).catalog.write().toolchains.push(from_starlark(&text).into_owned());
        }
        Ok(NoneType)
    }

    fn register_execution_platforms<'v>(
        #[starlark(args)] patterns: UnpackTuple<Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        // An `Unknown` pattern may name any platform. The empty string is reported in the same way.
        let text =
            |it: Value| if Unknown::gap_of(it).is_some() { String::new() } else { it.to_str() };
        let loader = Session::of(eval)?.loader;
        note_execution_platforms(loader, &Vec::from_iter(patterns.into_iter().map(text)));
        Ok(NoneType)
    }
}

#[starlark_module]
fn functions(builder: &mut GlobalsBuilder) {
    fn workspace<'v>(
        name: &str,
        #[starlark(require = named)] managed_directories: Option<Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        // It only told Bazel which folders a repository rule may write.
        let _ = managed_directories;
        check_name(name)?;
        let repositories = external(Session::of(eval)?.loader);
        let mut catalog = repositories.catalog.write();
        catalog.workspace_name = Some(name.to_owned());
        catalog.root.name.get_or_insert_with(|| name.to_owned());
        if repositories.bzlmod.get() != Some(&true) {
            catalog.root.workspace_name = name.to_owned();
        }
        Ok(NoneType)
    }
}
