//! The rules of rules_rust.

mod deps;
mod lints;
mod mentions;
mod options;
mod prost;
mod registry;
mod setup;

pub(crate) use self::options::{extra_rustc_env, extra_rustc_flags};
pub(crate) use self::setup::{add_hubs, setup};
use unbazel_ir::{BuildScript, Condition, CrateKind, File, Kind, List, RelPath, RustCrate, Word};
use unbazel_loading::{Attr, AttrType, Data};

use super::built_in::{Attrs, BuiltIn, each, enabled, prelude_rule, typed};
use crate::engine::{Analysis, Context};

pub use self::registry::prelude_functions;

/// Attributes that change what is built in ways that Cargo cannot follow.
const UNTRANSLATED: &str =
    "alwayslink build_script_env_files linker_script malloc root_path rundir rustdoc_flags";

pub(super) fn rules() -> Vec<BuiltIn> {
    use AttrType::*;
    let with = |own: &[Attrs]| {
        let shared = [
            each("srcs compile_data data rustc_env_files", Attr::files(LabelList)),
            typed("deps link_deps proc_macro_deps", LabelList),
            typed("aliases", LabelKeyedStringDict),
            typed("crate_features rustc_flags", StringList),
            typed("crate_name edition root_path version", String),
            each("crate_root linker_script", Attr::files(Label)),
            typed("rustc_env env", StringDict),
            typed("env_inherit", StringList),
            typed("lint_config malloc platform", Label),
            typed("alwayslink", Bool),
            // These steer only Bazel's own way of running rustc, or what it reports.
            typed(
                "disable_pipelining experimental_use_cc_common_link out_binary \
                 require_explicit_unstable_features stamp unstable_rust_features_config",
                Any,
            ),
        ];
        [&shared, own].concat().concat()
    };
    let binary = with(&[typed("binary_name crate_type", String)]);
    let test = with(&[typed("crate", Label), each("use_libtest_harness", enabled())]);
    let tested = each("crate", Attr::new(Label).mandatory());
    let doc_test = with(&[tested, typed("rustdoc_flags", StringList)]);
    let script = with(&[
        typed("build_script_env", StringDict),
        each("tools build_script_env_files", Attr::files(LabelList)),
        typed("links pkg_name rundir", String),
        typed("emit_warnings use_cc_toolchain use_default_shell_env", Any),
    ]);
    let dependency = [
        each("package version git rev tag branch unsupported caveat", Attr::new(String).fixed()),
        typed("crate_features", StringList),
        each("default_features", enabled().fixed()),
        each("cfgs", Attr::new(StringList).fixed()),
        each("script_env", Attr::new(StringDict).fixed()),
        each("patches", Attr::new(StringListDict).fixed()),
    ];
    let crates = [
        prelude_rule("rust_library", with(&[]), |cx| compile(cx, CrateKind::Library))
            .prepare(registry::unless_published),
        prelude_rule("rust_proc_macro", with(&[]), |cx| compile(cx, CrateKind::ProcMacro))
            .prepare(registry::unless_published),
        prelude_rule("rust_static_library", with(&[]), |cx| compile(cx, CrateKind::StaticLibrary)),
        prelude_rule("rust_shared_library", with(&[]), |cx| compile(cx, CrateKind::SharedLibrary)),
        prelude_rule("rust_binary", binary.clone(), rust_binary).executable(),
        prelude_rule("cargo_program", binary, cargo_program).executable(),
        prelude_rule("rust_test", test, rust_test).test(),
        prelude_rule("rust_doc_test", doc_test, rust_doc_test).test(),
        prelude_rule("rust_library_group", typed("deps", LabelList), deps::group),
        prelude_rule("cargo_build_script", script, cargo_build_script),
        prelude_rule("cargo_dependency", dependency.concat(), registry::dependency),
    ];
    crates.into_iter().chain(prost::rules()).collect()
}

fn rust_binary(cx: &mut Context) -> Analysis<()> {
    let kind = match fixed_text(cx, "crate_type")?.as_deref() {
        None | Some("bin") => CrateKind::Binary,
        Some("cdylib") => CrateKind::SharedLibrary,
        Some("staticlib") => CrateKind::StaticLibrary,
        Some(other) => {
            return Err(cx.gap(format!("unbazel has no translation of the crate type '{other}'")));
        }
    };
    compile(cx, kind)
}

/// A program of a published crate, which an annotation's `gen_binaries` asks a hub for.
fn cargo_program(cx: &mut Context) -> Analysis<()> {
    compile(cx, CrateKind::Binary)?;
    if let Kind::Rust(rust) = &mut cx.out.target.kind {
        rust.is_published = true;
    }
    Ok(())
}

fn rust_test(cx: &mut Context) -> Analysis<()> {
    let harness = cx.is_true("use_libtest_harness")?.is_always();
    let Some((of, tested)) = deps::tested(cx)? else {
        return compile(cx, CrateKind::Test { of: None, harness });
    };
    let kind = CrateKind::Test { of: Some(of), harness };
    // The test inherits everything else from the tested crate.
    let (features, rustc_flags) = (List::new(), List::new());
    let output = output(cx, &kind, &tested.name)?;
    let mut rust = RustCrate { kind, features, rustc_flags, output, ..tested };
    rust.srcs.extend(cx.files("srcs")?);
    finish(cx, rust)
}

fn rust_doc_test(cx: &mut Context) -> Analysis<()> {
    let Some((of, tested)) = deps::tested(cx)? else {
        return Err(cx.error("'crate' names nothing"));
    };
    let kind = CrateKind::DocTest { of };
    let rust = match tested.kind {
        CrateKind::Library | CrateKind::ProcMacro => blank(cx, kind, tested.name, tested.root)?,
        _ => {
            let output = output(cx, &kind, &tested.name)?;
            RustCrate { kind, output, rustc_flags: List::new(), ..tested }
        }
    };
    finish(cx, rust)
}

fn cargo_build_script(cx: &mut Context) -> Analysis<()> {
    let (mut data, programs) = (cx.files("data")?, cx.deps("tools")?);
    for tool in &programs {
        data.extend_when(&tool.when, &tool.value.program());
    }
    let mut env = package_variables(cx)?;
    env.extend(options::variables(cx, "build_script_env")?);
    let script = BuildScript { env, tools: cx.tools(&data), data, links: fixed_text(cx, "links")? };
    compile(cx, CrateKind::BuildScript(script))
}

/// The `CARGO_PKG_*` variables that a build script's rule overrides.
fn package_variables(cx: &mut Context) -> Analysis<List<(String, Word)>> {
    let mut variables = List::new();
    let mut set = |name: &str, value: &str| {
        variables.push(Condition::ALWAYS, (format!("CARGO_PKG_{name}"), Word::text(value)));
    };
    if let Some(name) = fixed_text(cx, "pkg_name")? {
        set("NAME", &name);
    }
    if let Some(version) = fixed_text(cx, "version")? {
        set("VERSION", &version);
        let without_build = version.split('+').next().unwrap_or_default();
        let mut parts = without_build.split(['.', '-']);
        for part in ["MAJOR", "MINOR", "PATCH", "PRE"] {
            set(&format!("VERSION_{part}"), parts.next().unwrap_or_default());
        }
    }
    Ok(variables)
}

fn compile(cx: &mut Context, kind: CrateKind) -> Analysis<()> {
    let name = match fixed_text(cx, "crate_name")? {
        Some(name) => name,
        None if matches!(kind, CrateKind::BuildScript(_)) => "build_script_build".to_owned(),
        None => cx.rule.label.name.replace(['-', '/'], "_"),
    };
    if let Some(odd) = name.chars().find(|c| !c.is_alphanumeric() && *c != '_') {
        let problem = format!("the crate name '{name}' has the character '{odd}'");
        let help = "set 'crate_name' to a name of letters, digits and _";
        return Err(cx.error_with_help(problem, Some(help)));
    }
    let srcs = cx.files("srcs")?;
    let root = root(cx, &kind, &name, &srcs)?;
    let rust = RustCrate { srcs, ..blank(cx, kind, name, root)? };
    finish(cx, rust)
}

fn blank(cx: &mut Context, kind: CrateKind, name: String, root: File) -> Analysis<RustCrate> {
    let edition = fixed_text(cx, "edition")?.unwrap_or_else(|| options::default_edition(cx));
    if !matches!(edition.as_str(), "2015" | "2018" | "2021" | "2024") {
        return Err(cx.error(format!("'{edition}' is not an edition of Rust")));
    }
    Ok(RustCrate {
        output: output(cx, &kind, &name)?,
        kind,
        name,
        edition,
        version: fixed_text(cx, "version")?.unwrap_or_else(|| "0.0.0".to_owned()),
        root_text: options::read(cx, &root),
        mentions: Default::default(),
        is_published: false,
        lints: Vec::new(),
        root,
        srcs: List::new(),
        compile_data: List::new(),
        deps: List::new(),
        native_deps: List::new(),
        build_script: List::new(),
        features: List::new(),
        rustc_flags: List::new(),
        rustc_env: List::new(),
    })
}

/// Adds the attributes that all Rust rules share.
fn finish(cx: &mut Context, mut rust: RustCrate) -> Analysis<()> {
    if cx.rule.given("platform").is_some() {
        return Err(cx.gap("it is built for a platform of its own, and one build has one platform"));
    }
    for attr in UNTRANSLATED.split(' ') {
        cx.refuse(attr)?;
    }
    if matches!(rust.kind, CrateKind::Binary | CrateKind::Test { .. }) {
        cx.set_program(&rust.output);
    } else if !matches!(rust.kind, CrateKind::DocTest { .. }) {
        cx.out.target.files.push(Condition::ALWAYS, rust.output.clone());
    }
    if rust.script().is_none() {
        cx.data("data")?;
    }
    rust.compile_data.extend(cx.files("compile_data")?);
    rust.features.extend(cx.strings("crate_features")?);
    rust.features = std::mem::take(&mut rust.features).merged();
    deps::read(cx, &mut rust)?;
    options::read_all(cx, &mut rust)?;
    rust.compile_data = rust.compile_data.merged();
    rust.lints = lints::of_rule(cx)?;
    mentions::add_own(cx, &mut rust);
    cx.out.target.kind = Kind::Rust(Box::new(rust));
    Ok(())
}

/// Reads a string that goes into `Cargo.toml`, and so cannot differ between configurations.
fn fixed_text(cx: &mut Context, attr: &str) -> Analysis<Option<String>> {
    let texts = cx.text(attr)?.merged();
    if texts.len() > 1 {
        let reason = format!("'{attr}' depends on the configuration, and Cargo needs one value");
        return Err(cx.gap(reason));
    }
    Ok(texts.into_iter().map(|text| text.value).find(|text| !text.is_empty()))
}

fn root(cx: &mut Context, kind: &CrateKind, name: &str, srcs: &List<File>) -> Analysis<File> {
    let given = cx.files("crate_root")?;
    let has_main = matches!(
        kind,
        CrateKind::Binary | CrateKind::BuildScript(_) | CrateKind::Test { harness: false, .. }
    );
    let names = [if has_main { "main" } else { "lib" }, &cx.rule.label.name, name]
        .map(|stem| format!("{stem}.rs"));
    let named = |name: &String| {
        let files = srcs.iter().filter(|file| file.value.location.path.file_name() == name);
        files.min_by_key(|file| file.value.location.path.len())
    };
    let only = srcs.iter().next().filter(|_| srcs.len() == 1);
    match given.iter().next().or(only).or_else(|| names.iter().find_map(named)) {
        Some(root) if cx.possible().implies(&root.when) => Ok(root.value.clone()),
        None if srcs.iter().all(|file| file.when.is_always()) => {
            let problem = format!("'srcs' has neither {} nor {}", names[0], names[1]);
            Err(cx.error_with_help(problem, Some("name the root of the crate in 'crate_root'")))
        }
        _ => Err(cx.gap("the root of the crate depends on the configuration, and Cargo needs one")),
    }
}

/// The file that Bazel makes, under its name on Linux.
fn output(cx: &mut Context, kind: &CrateKind, name: &str) -> Analysis<File> {
    let extension = match kind {
        CrateKind::Library => "rlib",
        CrateKind::StaticLibrary => "a",
        CrateKind::SharedLibrary | CrateKind::ProcMacro => "so",
        _ => {
            let given =
                cx.rule.given("binary_name").and_then(|name| name.plain()).and_then(Data::as_str);
            return Ok(File::generated(cx.id(), given.unwrap_or(&cx.rule.label.name)));
        }
    };
    let folder = RelPath::default().child(&cx.rule.label.name).parent().unwrap_or_default();
    Ok(File::generated(cx.id(), &folder.child(&format!("lib{name}.{extension}"))))
}
