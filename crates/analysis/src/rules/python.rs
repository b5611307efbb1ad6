//! `py_library`, `py_binary` and `py_test`.

use unbazel_config::{minor_version, variant_of};
use unbazel_ir::{
    Configuration, ExecPath, File, Guarded, Kind, List, PackageId, PyBinary, RelPath, Repo, Setting,
};
use unbazel_loading::{Attr, AttrType, Data};

use super::built_in::{BuiltIn, each, prelude_rule, rule, typed};
use crate::engine::{Analysis, Context, ListExt, Mode, Python, Role, files_of};

pub(super) fn rules() -> Vec<BuiltIn> {
    use AttrType::*;
    // Type stubs and precompiling make no difference to what runs.
    let hints = "srcs_version precompile precompile_invalidation_mode precompile_optimize_level \
        precompile_source_retention pyi_deps pyi_srcs";
    let attrs = [
        each("srcs data", Attr::files(LabelList)),
        typed("deps", LabelList),
        typed("imports", StringList),
        typed(hints, Any),
    ];
    let own = [
        each("main", Attr::files(Label)),
        each("legacy_create_init stamp", Attr::new(Int).default(Data::Int(-1))),
        typed("python_version pyc_collection main_module", String),
        typed("interpreter_args", StringList),
        typed("config_settings", Any),
    ];
    let program = || [attrs.concat(), own.concat()].concat();
    vec![
        rule("py_library", attrs.concat(), |cx| library(cx).map(drop)).shallow(),
        rule("py_binary", program(), binary).executable().shallow().prepare(pin_version),
        rule("py_test", program(), binary).test().shallow().prepare(pin_version),
        prelude_rule("pip_package", typed("requirements", StringList), package),
    ]
}

/// Applies `python_version`, which sets rules_python's flag for the program and all that it needs.
fn pin_version(cx: &mut Context) -> Analysis<bool> {
    // `PY2` and `PY3` are older values, which choose nothing.
    let version =
        cx.rule.plain("python_version").as_str().filter(|it| it.starts_with(char::is_numeric));
    let Some(version) = version else { return Ok(true) };
    let path = RelPath::default().child("python/config_settings");
    let flag = PackageId { repo: Repo::named("rules_python"), path }.label("python_version");
    let variant = &mut cx.expander.reader.variant;
    let mut pins: Configuration =
        variant.pins().map(|(it, value)| (it.clone(), value.clone())).collect();
    pins.insert(Setting::Flag(flag), minor_version(version).into());
    *variant = variant_of(pins);
    Ok(true)
}

/// A package that the user installs with pip. The first requirement is its own.
fn package(cx: &mut Context) -> Analysis<()> {
    let requirements = cx.strings("requirements")?;
    let own = requirements.values().next().map_or("", String::as_str);
    cx.out.role = Role::Mapped(format!("the Python package {own}"));
    cx.out.python = Some(Python::default());
    cx.out.target.pip_requirements = requirements.values().cloned().collect();
    Ok(())
}

fn library(cx: &mut Context) -> Analysis<Python> {
    let srcs = files_of(&cx.data("srcs")?);
    let deps = cx.deps("deps")?;
    cx.inherit_runfiles(&deps);
    cx.data("data")?;
    let mut imports = List::new();
    for Guarded { when, value } in cx.expanded("imports", Mode::BUILD)? {
        let package = &cx.package.id;
        let here = ExecPath::source(package.repo.clone(), package.path.clone());
        match here.runfiles_path(&cx.expander.workspace_name).join(&value) {
            Some(folder) => imports.push(when, folder),
            // Bazel only warns of an absolute path, and leaves it out.
            None if value.starts_with('/') => {}
            None => {
                let problem = format!("the import path '{value}' leads out of the runfiles");
                cx.error_when(&when, problem)?
            }
        }
    }
    for dep in &deps {
        if let Some(python) = dep.value.rule().and_then(|node| node.python.as_ref()) {
            imports.extend_when(&dep.when, &python.imports);
        }
    }
    cx.out.target.files.extend(srcs.clone());
    let python = Python { imports: imports.merged(), srcs, deps };
    cx.out.python = Some(python.clone());
    Ok(python)
}

fn binary(cx: &mut Context) -> Analysis<()> {
    let launcher = File::generated(cx.id(), &cx.rule.label.name);
    cx.set_program(&launcher);
    let Python { imports, srcs, .. } = library(cx)?;
    for attr in ["main_module", "interpreter_args", "config_settings"] {
        cx.refuse(attr)?;
    }
    let names = match cx.rule.given("main") {
        Some(_) => cx.items("main")?.filter_map(|main| Some(main.as_label()?.name.to_string())),
        None => List::always([format!("{}.py", cx.rule.label.name)]),
    };
    let mut main = List::new();
    for name in names {
        let ends = |file: &File| {
            let above = file.location.path.strip_suffix(&name.value);
            above.is_some_and(|above| above.is_empty() || above.ends_with('/'))
        };
        let own = cx.package.id.path.child(&name.value);
        let exact = srcs.filtered(|file| file.location.path == own);
        let found = if exact.is_empty() { srcs.filtered(ends) } else { exact };
        // `main` may also name the rule that generates the file.
        let is_output =
            |it: &File| it.owner.as_ref().is_some_and(|it| *it.label.name == name.value);
        let found = if found.is_empty() { srcs.filtered(is_output) } else { found };
        let lacking = name.when.and(&!found.when_any());
        if !lacking.is_never() {
            cx.error_when(&lacking, format!("the main file {} is not in srcs", name.value))?;
        }
        main.extend_when(&name.when, &found);
    }
    let bazelrc = &cx.analyzer.loader.bazelrc;
    let explicit = || bazelrc.switch("incompatible_default_to_explicit_init_py") == Some(true);
    let create_init = match cx.rule.plain("legacy_create_init").as_int() {
        Some(choice @ (0 | 1)) => choice == 1,
        _ => !*cx.analyzer.explicit_init.get_or_init(explicit),
    };
    cx.out.target.kind = Kind::PyBinary(PyBinary { launcher, main, imports, create_init });
    Ok(())
}
