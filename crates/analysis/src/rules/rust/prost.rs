//! rules_rust_prost. The crate of `//a:b_proto` is `//a:b_proto.prost`, whichever libraries ask for
//! it. `//a:b_proto.prost_code` makes its source, from the descriptor sets that are the files of
//! each `proto_library`.

use std::collections::HashSet;
use std::sync::Arc;

use unbazel_dialect::Provider;
use unbazel_ir::trace::{self, Key};
use unbazel_ir::{
    Action, CargoDependency, Command, Condition, CrateKind, File, Guarded, Kind, Label, List,
    PackageId, RelPath, Repo, RustCrate, TargetId,
};
use unbazel_loading::{Attr, AttrType, Purpose};

use super::{blank, deps, fixed_text, registry};
use crate::engine::{Analysis, Analyzed, Context, Dep, actuals, files_of};
use crate::rules::built_in::{BuiltIn, each, enabled, prelude_rule, typed};
use crate::rules::configuration::describes;
use crate::starlark_rules::registered_toolchains;

const RULE: &str = "rust_prost_library";

/// The options that the prelude's generator knows.
const PROST_OPTIONS: &str = "boxed btree_map bytes compile_well_known_types disable_comments \
    enable_type_names enum_attribute extern_path field_attribute message_attribute \
    retain_enum_prefix skip_debug type_attribute";
const TONIC_OPTIONS: &str = "client_attribute client_mod_attribute compile_well_known_types \
    disable_package_emission extern_path no_client no_include no_server no_transport \
    server_attribute server_mod_attribute";

pub(super) fn rules() -> Vec<BuiltIn> {
    use AttrType::*;
    let options = || typed("prost_opts tonic_opts", StringList);
    let toolchain = [
        options(),
        typed("generator", Label),
        typed("runtime", LabelList),
        each("compile_well_known_types", enabled()),
        typed("include_transitive_deps", Bool),
        // The generator replaces the plugins, and each proto_library has already run protoc.
        typed("prost_plugin prost_plugin_flag proto_compiler tonic_plugin tonic_plugin_flag", Any),
    ];
    let transform = [
        options(),
        typed("crate_name", String),
        typed("deps", LabelList),
        each("srcs", Attr::files(LabelList)),
    ];
    let builder = [typed("crate", String), typed("runtime", Label)];

    vec![
        prelude_rule(RULE, each("proto", Attr::new(Label).mandatory()), library),
        prelude_rule("rust_prost_toolchain", toolchain.concat(), describes)
            .purpose(Purpose::ProstToolchain),
        prelude_rule("rust_prost_transform", transform.concat(), |_| Ok(()))
            .purpose(Purpose::ProstTransform),
        prelude_rule("prost_builder", builder.concat(), builder_of),
    ]
}

/// The crate that generates code for the release of prost or tonic that is in `runtime`.
fn builder_of(cx: &mut Context) -> Analysis<()> {
    let name = fixed_text(cx, "crate")?.unwrap_or_default();
    let runtime = actuals(&cx.deps("runtime")?);
    let version = runtime.values().find_map(|dep| match &dep.rule()?.target.kind {
        Kind::External(external) => {
            let cargo = external.cargo.as_ref()?;
            (cargo.package == name && cargo.git.is_none()).then(|| cargo.version.clone())
        }
        _ => None,
    });
    let version =
        version.ok_or_else(|| cx.gap(format!("the runtime has no {name} from crates.io")))?;
    let is_tonic = name == "tonic";
    // From tonic 0.14 on, what ties it to prost is a crate of its own.
    let minor = version.as_deref().and_then(|text| {
        let text = text.trim_start_matches(['=', '^', '~', ' ']).strip_prefix("0.")?;
        text.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok()
    });
    let infix = if is_tonic && minor.is_none_or(|minor| minor >= 14) { "-prost" } else { "" };
    let package = format!("{name}{infix}-build");
    let default_features = is_tonic;
    registry::map(cx, CargoDependency { package, version, default_features, ..Default::default() });
    Ok(())
}

/// What a toolchain or a transform adds to a crate.
#[derive(Default)]
struct Additions {
    /// The command-line arguments of the generator.
    arguments: List<String>,
    inputs: List<File>,
    deps: List<Dep>,
    crate_name: Option<String>,
}

struct Toolchain {
    generator: List<Dep>,
    additions: Additions,
    exports_all: Condition,
}

fn library(cx: &mut Context) -> Analysis<()> {
    let toolchain = toolchain(cx)?;
    let mut crates = List::new();
    for Guarded { when, value } in actuals(&cx.deps("proto")?) {
        let made = crate_of(cx, &toolchain, &value)?;
        if cx.need(&when, &made) {
            let output = rust_of(&made).map(|rust| (when.clone(), rust.output.clone()));
            cx.out.target.files.extend(output);
            crates.push(when.clone(), Dep::Rule(made.clone()));
            let exported = when.and(&toolchain.exports_all);
            crates.extend_when(&exported, &with_imports(&made).map(|&it| Dep::Rule(it.clone())));
            crates.extend_when(&exported, &actuals(&toolchain.additions.deps));
        }
    }
    cx.out.actuals = Some(crates);
    Ok(())
}

fn rust_of(node: &Analyzed) -> Option<&RustCrate> {
    if let Kind::Rust(rust) = &node.target.kind { Some(rust) } else { None }
}

/// The crate of a `proto_library`, and those of all that it imports.
fn with_imports(made: &Arc<Analyzed>) -> List<&Arc<Analyzed>> {
    let (mut all, mut seen) = (List::new(), HashSet::new());
    let mut pending = vec![(Condition::ALWAYS, made)];
    while let Some((when, node)) = pending.pop() {
        if let Some(rust) = rust_of(node)
            && node.target.rule == RULE
            && seen.insert((when.clone(), Arc::as_ptr(node)))
        {
            for Guarded { when: also, value } in &rust.deps {
                pending.extend(node.find_below(&value.target).map(|it| (when.and(also), it)));
            }
            all.push(when, node);
        }
    }
    all
}

fn toolchain(cx: &mut Context) -> Analysis<Toolchain> {
    let label = |package: &str, name: &str| -> Label {
        PackageId { repo: Repo::named("rules_rust_prost"), path: RelPath::default().child(package) }
            .label(name)
    };
    let mut found = registered_toolchains(cx, &label("", "toolchain_type"))?;
    if found.is_empty() {
        let default = label("private", "default_toolchain");
        found = List::always(cx.dep(&Condition::ALWAYS, &default, &cx.variant(), false)?);
    }
    let chosen = found.values().filter_map(Dep::rule).next().cloned();
    let Some(node) = chosen.filter(|node| node.is(Purpose::ProstToolchain)) else {
        return Err(cx.gap("its toolchain is not a rust_prost_toolchain"));
    };
    // A crate has one source, so only the first toolchain is followed.
    for other in found.iter().skip(1) {
        cx.gap_when(&other.when, "it has another prost toolchain in this configuration")?;
    }
    with_attributes_of(cx, &node, |cx| {
        let (arguments, deps) = (options(cx)?, cx.deps("runtime")?);
        let mut additions = Additions { arguments, deps, ..Additions::default() };
        let well_known = cx.is_true("compile_well_known_types")?;
        additions.arguments.push(well_known, "prost=compile_well_known_types".to_owned());
        let exports_all = cx.is_true("include_transitive_deps")?;
        Ok(Toolchain { generator: cx.deps("generator")?, additions, exports_all })
    })
}

/// Lets the target being analysed read the attributes of another, and so need what they name.
fn with_attributes_of<T>(
    cx: &mut Context,
    other: &Analyzed,
    read: impl FnOnce(&mut Context) -> Analysis<T>,
) -> Analysis<T> {
    let rule = other.rule.clone().unwrap_or_else(|| cx.rule.clone());
    let own = std::mem::replace(&mut cx.rule, rule);
    let result = read(cx);
    cx.rule = own;
    result
}

fn options(cx: &mut Context) -> Analysis<List<String>> {
    let mut arguments = List::new();
    for (plugin, known) in [("prost", PROST_OPTIONS), ("tonic", TONIC_OPTIONS)] {
        for Guarded { when, value } in cx.strings(&format!("{plugin}_opts"))? {
            for option in value.replace("\\,", "").split(',').filter(|text| !text.is_empty()) {
                let name = option.split_once('=').map_or(option, |(name, _)| name);
                if !known.split_whitespace().any(|word| word == name) {
                    let reason =
                        format!("unbazel has no translation of {plugin}'s option '{name}'");
                    cx.gap_when(&when, reason)?;
                }
            }
            arguments.push(when, format!("{plugin}={value}"));
        }
    }
    Ok(arguments)
}

/// The additions of the `rust_prost_transform` targets in a `proto_library`'s `data`.
fn transforms(cx: &mut Context) -> Analysis<Additions> {
    let mut all = Additions::default();
    for Guarded { when, value } in actuals(&cx.deps("data")?) {
        let Some(node) = value.rule().filter(|node| node.is(Purpose::ProstTransform)) else {
            continue;
        };
        with_attributes_of(cx, node, |cx| {
            let sources = cx.files("srcs")?;
            all.arguments.extend_when(&when, &options(cx)?);
            all.arguments
                .extend_when(&when, &sources.map(|file| format!("append={}", file.exec_path())));
            all.inputs.extend_when(&when, &sources);
            all.deps.extend_when(&when, &cx.deps("deps")?);
            match fixed_text(cx, "crate_name")? {
                Some(_) if !when.is_always() => {
                    Err(cx
                        .gap("the crate's name depends on the configuration, and Cargo needs one"))
                }
                Some(name) if all.crate_name.replace(name.clone()).is_some() => {
                    Err(cx.error("another transform of this proto_library has a crate_name too"))
                }
                _ => Ok(()),
            }
        })?;
    }
    Ok(all)
}

fn crate_of(cx: &mut Context, toolchain: &Toolchain, proto: &Dep) -> Analysis<Arc<Analyzed>> {
    let is_proto = |node: &&Arc<Analyzed>| {
        node.providers.values().any(|it| it.has(&Provider::builtin("ProtoInfo")))
    };
    let Some(node) = proto.rule().filter(is_proto) else {
        return Err(cx.gap(format!("{} is not a proto_library", proto.label())));
    };
    added_to(cx, node, "prost", |cx| {
        let mut own = transforms(cx)?;
        let (mut direct, mut imported) = (List::new(), List::new());
        let described = |made: &Analyzed| {
            made.target.files.filter_map(|set| Some((rust_of(made)?.name.clone(), set.clone())))
        };
        for Guarded { when, value } in actuals(&cx.deps("deps")?) {
            let made = crate_of(cx, toolchain, &value)?;
            for below in with_imports(&made) {
                imported.extend_when(&when.and(&below.when), &described(below.value));
            }
            own.arguments
                .extend(rust_of(&made).map(|rust| (when.clone(), format!("use={}", rust.name))));
            direct.push(when, Dep::Rule(made));
        }
        for Guarded { when, value: (name, set) } in imported.merged() {
            own.arguments.push(when.clone(), format!("below={name}={}", set.exec_path()));
            own.inputs.push(when, set);
        }
        let code = added_to(cx, node, "prost_code", |cx| {
            need_all(cx, &direct);
            generate(cx, toolchain, &node.target.files, &own);
            Ok(())
        })?;
        cx.need(&Condition::ALWAYS, &code);
        let root = source_of(&code.target.id);
        let name =
            own.crate_name.unwrap_or_else(|| cx.rule.label.name.replace(['-', '/', '.'], "_"));
        let mut rust =
            RustCrate { edition: "2021".to_owned(), ..blank(cx, CrateKind::Library, name, root)? };
        for deps in [&toolchain.additions.deps, &own.deps, &direct] {
            need_all(cx, &actuals(deps));
            deps::sort(cx, &mut rust, "deps", deps)?;
        }
        rust.deps = std::mem::take(&mut rust.deps).merged();
        cx.out.target.kind = Kind::Rust(Box::new(rust));
        // The generators of dependent crates read these descriptor sets.
        cx.out.target.files = node.target.files.clone();
        Ok(())
    })
}

fn need_all(cx: &mut Context, deps: &List<Dep>) {
    for dep in deps {
        if let Some(owner) = dep.value.owner() {
            cx.need(&dep.when, owner);
        }
    }
}

fn generate(cx: &mut Context, toolchain: &Toolchain, descriptors: &List<File>, own: &Additions) {
    let output = source_of(cx.id());
    need_all(cx, &toolchain.generator);
    let mut inputs = files_of(&toolchain.generator);
    let tools = cx.tools(&inputs);
    let mut words = inputs.map(|program| program.exec_text());
    words.push(Condition::ALWAYS, format!("out={}", output.exec_path()));
    words.extend(descriptors.map(|set| format!("own={}", set.exec_path())));
    words.extend(toolchain.additions.arguments.iter().chain(&own.arguments).cloned());
    let quoted = |word: &String| format!("'{}' ", word.replace('\'', "'\\''"));
    inputs.extend(descriptors.iter().chain(&own.inputs).cloned());
    let command = Command::Shell { script: words.map(|word| quoted(word).into()) };
    let message = Some(format!("Generating Rust for {}", cx.rule.label));
    let action = Action { tools, message, ..Action::new(vec![output.clone()], inputs, command) };
    cx.out.target.actions.push(Condition::ALWAYS, action);
    cx.out.target.files.push(Condition::ALWAYS, output);
}

fn source_of(code: &TargetId) -> File {
    File::generated(code, &format!("{}.rs", code.label.name))
}

/// Analyses the synthetic target `NAME.SUFFIX` once, with the attributes of a `proto_library`.
fn added_to(
    cx: &mut Context,
    proto: &Arc<Analyzed>,
    suffix: &str,
    analyze: impl FnOnce(&mut Context) -> Analysis<()>,
) -> Analysis<Arc<Analyzed>> {
    let TargetId { label, variant } = &proto.target.id;
    let label = label.package.label(&format!("{}.{suffix}", label.name));
    let package = cx.analyzer.loader.load_package(&label.package)?;
    trace::note(Key::name(&label));
    if package.rules.contains_key(&label.name) {
        return Err(cx.gap(format!("unbazel needs the name {label} for generated code")));
    }
    let id = TargetId { label, variant: variant.clone() };
    if cx.analyzer.known(&id).is_none() {
        let rule = proto.rule.clone().unwrap_or_else(|| cx.rule.clone());
        let run = |cx: &mut Context| {
            cx.out.rule = None;
            cx.out.target.rule = RULE.into();
            cx.out.target.comment.clear();
            cx.need(&Condition::ALWAYS, proto);
            analyze(cx)
        };
        let result =
            cx.analyzer.add(&id, |it| Context::new(it, &package, &rule, id.clone()).run(run));
        cx.analyzer.done.insert(id.clone(), result.map(Arc::new));
    }
    cx.analyzer.done[&id].clone()
}
