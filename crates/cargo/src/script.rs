//! The statements of build scripts, which hand a target's attributes to the support crate.

use std::collections::HashMap;

use proc_macro2::TokenStream;
use quote::quote;
use unbazel_ir::graph::post_order;
use unbazel_ir::{
    Action, ActionText, Cc, Command, Condition, ExecPath, File, Glob, Guarded, Hiding, Include,
    IncludeKind, Kind, Linkage, List, RelPath, Root, Setting, Target, TargetId, TestRun,
    ToolchainOptions,
};

use crate::code::{self, Literal, option, path, slice};
use crate::names::identifier;
use crate::plan::{Package, Plan};

/// A whole script. `start` always runs. `body` runs where the target can be built, and is needed or
/// asked for.
pub fn main(
    plan: &Plan,
    label: &str,
    start: TokenStream,
    buildable: &Condition,
    needed: &Condition,
    body: TokenStream,
) -> TokenStream {
    let unbuildable = plan.conditions.expression(&!buildable);
    let unbuildable =
        (!buildable.is_always()).then(|| quote!(if #unbuildable { return target.finish(); }));
    let unneeded = (!needed.is_always()).then(|| {
        let skip = quote!(if !PROJECT.manual() {
            return target.finish();
        });
        plan.conditions.guard(&!needed, skip)
    });
    let mutable = (!body.is_empty()).then(|| quote!(mut));
    quote! {
        use project::*;

        fn main() {
            let #mutable target = Target::new(&PROJECT, #label);
            #start
            #unbuildable
            #unneeded
            #body
            target.finish();
        }
    }
}

/// What a script does in a configuration where its target cannot be built.
pub enum Guard {
    /// It builds nothing, as it does where the target is not needed.
    Skip,
    /// It stops the build where this does not hold, since Cargo would compile the crate regardless.
    Stop(Condition),
}

/// The script of a target, with the comment that it has in its BUILD file.
pub fn file(
    plan: &Plan,
    target: &Target,
    tools: &[&Package],
    attributes: TokenStream,
    guard: Guard,
    body: TokenStream,
) -> unbazel_ir::OutputFile {
    let tools: Vec<_> = tools.iter().map(|package| identifier(&package.name)).collect();
    let tools = (!tools.is_empty()).then(|| quote!(target.tools(&[#(::#tools::OUT_DIR),*]);));
    let (label, reach) = (target.id.to_string(), &plan.reach);
    let warn = |it: &Guarded<String>| {
        let message = &it.value;
        plan.conditions.guard(&it.when, quote!(target.warn(#message);))
    };
    let mut messages = reach.gaps.messages(plan.project, target);
    let main = match guard {
        Guard::Skip => {
            let (buildable, needed) = (reach.gaps.buildable(target), reach.needed(target));
            let warnings = messages.iter().map(warn).collect();
            main(plan, &label, warnings, &buildable, needed, quote!(#tools #body))
        }
        Guard::Stop(translated) => {
            messages.retain(|message| !message.when.excludes(&!&translated));
            let mut start: TokenStream = messages.iter().map(warn).collect();
            if !translated.is_always() {
                start.extend(plan.conditions.guard(&!&translated, quote!(target.stop();)));
            }
            main(plan, &label, start, &Condition::ALWAYS, &Condition::ALWAYS, quote!(#tools #body))
        }
    };
    let mut doc =
        vec![format!("{} {label}", target.provenance.generator().unwrap_or(&target.rule))];
    doc.extend(target.comment.first().map(|_| String::new()));
    doc.extend(target.comment.iter().cloned());
    plan.formatter.file(&doc, quote!(#attributes #main))
}

pub fn pair((name, value): &(String, String)) -> TokenStream {
    quote!((#name, #value))
}

/// An expression for the options of a toolchain, as a list for each language.
pub fn toolchain(plan: &Plan, options: &ToolchainOptions) -> TokenStream {
    let lists = options.by_language().map(|words| code::runs(&plan.conditions, words, code::word));
    let lists = lists.iter().map(|runs| quote!(join(&[#(#runs),*])));
    quote!([#(#lists),*])
}

pub fn labels<'a>(plan: &Plan<'a>, ids: &'a List<TargetId>) -> List<String> {
    plan.labels(ids.iter().map(|id| (id.when.clone(), &id.value)))
}

/// The actions that something needs, each after those whose outputs it reads.
pub fn actions<'a>(plan: &Plan<'a>, target: &'a Target) -> TokenStream {
    let is_used =
        |action: &Action| action.outputs.iter().any(|file| plan.used_files.contains(file));
    let used: Vec<_> = target.actions.iter().filter(|action| is_used(&action.value)).collect();
    let mut makers: HashMap<&File, Vec<usize>> = HashMap::new();
    for (at, action) in used.iter().enumerate() {
        action.value.outputs.iter().for_each(|file| makers.entry(file).or_default().push(at));
    }
    let before = |at: usize| used[at].value.inputs.values().filter_map(|file| makers.get(file));
    let order = post_order(0..used.len(), |at| before(at).flatten().copied());
    let run = |at: usize| plan.conditions.guard(&used[at].when, action(plan, &used[at].value));
    order.into_iter().map(run).collect()
}

fn action<'a>(plan: &Plan<'a>, action: &'a Action) -> TokenStream {
    let outputs = |folders: bool| -> Vec<String> {
        action.outputs.iter().filter(|file| file.is_directory == folders).map(path).collect()
    };
    let files = Literal::new(&plan.conditions, "Action")
        .all("outputs", &outputs(false))
        .all("directories", &outputs(true))
        .list("inputs", &action.inputs, path)
        .texts("tools", &labels(plan, &action.tools))
        .value_if(
            action.command.runs_a_program()
                && action.environment == unbazel_ir::Environment::Minimal,
            "minimal_env",
            true,
        )
        .value_if(action.environment == unbazel_ir::Environment::Toolchain, "toolchain_env", true)
        .all("more_env", &action.more_env);
    let pair = |(key, value): &(String, ActionText)| pair(&(key.clone(), value.to_string()));
    let command = match &action.command {
        Command::Shell { script } => {
            let pieces = slice(&plan.conditions, script, ToString::to_string);
            quote!(Command::Shell(#pieces))
        }
        Command::Run { argv, env } => {
            let (argv, env) =
                (slice(&plan.conditions, argv, ToString::to_string), env.iter().map(pair));
            quote!(Command::Run { argv: #argv, env: &[#(#env),*] })
        }
        Command::Write { content } => {
            let content = content.to_string();
            quote!(Command::Write(#content))
        }
        Command::Template { template, substitutions } => {
            let (template, pairs) = (path(template), slice(&plan.conditions, substitutions, pair));
            quote!(Command::Template { template: #template, substitutions: #pairs })
        }
        Command::Symlink { target } => {
            let original = path(target);
            quote!(Command::Copy(#original))
        }
    };
    quote!(let action = #files; let command = #command; target.action(action, command);)
}

/// What the target is, if that is C, C++, Python or a library of the machine.
pub fn kind<'a>(plan: &'a Plan<'a>, target: &'a Target) -> TokenStream {
    let conditions = &plan.conditions;
    match &target.kind {
        Kind::CcLibrary(library) => {
            let mut renamed = List::new();
            // Each prefix gets a folder of its own, since another target may make the real one a system folder.
            let mut includes = library.cc.includes.clone();
            includes.retain(|it| !library.stands_for_a_prefix(&it.value));
            for rule in library.searched_prefixes.iter().chain(&library.virtual_includes) {
                let names = library
                    .cc
                    .hdrs
                    .filter_map(|file| Some((rule.value.path_of(file)?.to_string(), path(file))));
                renamed.extend_when(&rule.when, &names);
            }
            let cc = cc(plan, target, &library.cc, &includes)
                .list("virtual_hdrs", &renamed, pair)
                .condition("alwayslink", &library.alwayslink)
                .condition("linkstatic", &library.linkstatic);
            let archive = option(library.archive.as_ref().map(path));
            quote!(let cc = #cc; target.cc_library(cc, #archive);)
        }
        Kind::CcBinary(binary) => {
            let cc = cc(plan, target, &binary.cc, &binary.cc.includes)
                .condition("linkstatic", &binary.linkstatic);
            let output = path(&binary.output);
            let method =
                identifier(if binary.linkshared { "cc_shared_object" } else { "cc_binary" });
            quote!(let cc = #cc; target.#method(cc, #output);)
        }
        Kind::PyBinary(python) => {
            let python = Literal::new(conditions, "Python")
                .value("launcher", path(&python.launcher))
                .list("main", &python.main, path)
                .list("imports", &python.imports, RelPath::to_string)
                .value_if(python.create_init, "create_init", true);
            quote!(let python = #python; target.py_binary(python);)
        }
        Kind::External(external) if external.pkg_config.len() + external.link.len() > 0 => {
            let library = Literal::new(conditions, "SystemLibrary")
                .all("pkg_config", &external.pkg_config)
                .all("link", &external.link);
            quote!(let library = #library; target.system_library(library);)
        }
        Kind::Files | Kind::External(_) | Kind::Rust(_) => TokenStream::new(),
    }
}

fn cc<'a>(
    plan: &'a Plan<'a>,
    target: &Target,
    cc: &'a Cc,
    includes: &List<Include>,
) -> Literal<'a> {
    let mut hdrs = cc.hdrs.clone();
    hdrs.extend(cc.other_hdrs.clone());
    let root = |root| {
        let repo = target.id.label.repo().clone();
        code::folder(&ExecPath { root, repo, path: RelPath::default() })
    };
    let (sources, generated) = (root(Root::Source), root(Root::Bin(target.id.variant.clone())));
    let is_usual = target.id.label.repo().is_main() && target.id.variant.is_default();
    let source_root = ExecPath::source(target.id.label.repo().clone(), RelPath::default());
    let files = || hdrs.values().chain(cc.srcs.values());
    let is_unlisted = !cc.src_globs.is_empty()
        || (plan.project.hiding.get(&source_root) == Some(&Hiding::Unknown)
            && !source_root.repo.is_main()
            && files().any(|it| it.owner.is_none() && it.location.repo == source_root.repo));
    Literal::new(&plan.conditions, "Cc")
        .list("srcs", &cc.srcs, path)
        .list("globs", &cc.src_globs, |found| glob(plan, found))
        .list("hdrs", &hdrs, path)
        .list("prebuilt", &cc.prebuilt, |prebuilt| {
            let file = path(&prebuilt.file);
            match prebuilt.linkage {
                Linkage::Object => quote!(Prebuilt::Object(#file)),
                Linkage::Static => quote!(Prebuilt::Static(#file)),
                Linkage::WholeArchive => quote!(Prebuilt::WholeArchive(#file)),
                Linkage::Shared => quote!(Prebuilt::Shared(#file)),
            }
        })
        .texts("defines", &cc.defines)
        .texts("local_defines", &cc.local_defines)
        .list("includes", includes, |include| {
            let folder = code::folder(&include.folder);
            match include.kind {
                IncludeKind::Quote => quote!(Include::Quote(#folder)),
                IncludeKind::Plain => quote!(Include::Plain(#folder)),
                IncludeKind::System => quote!(Include::System(#folder)),
            }
        })
        .list("copts", &cc.copts, code::word)
        .list("conlyopts", &cc.conlyopts, code::word)
        .list("cxxopts", &cc.cxxopts, code::word)
        .list("per_file_copts", &cc.per_file_copts, |(file, word)| {
            pair(&(path(file), code::word(word)))
        })
        .value_if(
            cc.toolchain.is_some(),
            "toolchain",
            option(cc.toolchain.as_ref().map(|it| toolchain(plan, it))),
        )
        .list("linkopts", &cc.linkopts, code::word)
        .list("linker_inputs", &cc.linker_inputs, path)
        .texts("deps", &labels(plan, &cc.deps))
        .texts("implementation_deps", &labels(plan, &cc.implementation_deps))
        .value_if(is_unlisted, "unlisted_hdrs", true)
        .value_if(!is_usual, "roots", quote!(Some([#sources, #generated])))
}

fn glob<'a>(plan: &'a Plan<'a>, glob: &Glob) -> Literal<'a> {
    let package = ExecPath::source(glob.package.repo.clone(), glob.package.path.clone());
    let subpackages: Vec<&str> = glob.subpackages.iter().map(RelPath::as_str).collect();
    Literal::new(&plan.conditions, "Glob")
        .value("package", code::folder(&package))
        .all("include", &glob.include)
        .all("exclude", &glob.exclude)
        .all("subpackages", &subpackages)
}

/// Leaves out the target's own program, which the support crate adds where there is one.
pub fn runfiles<'a>(plan: &Plan<'a>, target: &'a Target) -> TokenStream {
    let mut files = target.runfiles.files.clone();
    files.retain(|file| {
        !target.executable.iter().any(|program| program == file)
            && !matches!(&target.kind, Kind::Rust(rust) if rust.output == file.value)
    });
    let runfiles = Literal::new(&plan.conditions, "Runfiles")
        .list("files", &files, path)
        .list("symlinks", &target.runfiles.symlinks, |(name, file)| {
            pair(&(name.to_string(), path(file)))
        })
        .texts("deps", &labels(plan, &target.runfiles.deps));
    if runfiles.is_empty() {
        TokenStream::new()
    } else {
        quote!(let runfiles = #runfiles; target.runfiles(runfiles);)
    }
}

pub fn test<'a>(plan: &'a Plan<'a>, target: &Target, test: &TestRun) -> Literal<'a> {
    let number = |number: &u32| proc_macro2::Literal::u32_unsuffixed(*number);
    let mut shards = test.shards.clone();
    shards.retain(|count| count.value > 1);
    Literal::new(&plan.conditions, "Test")
        .texts("args", &test.args)
        .list("env", &test.env, pair)
        .texts("inherited_env", &test.inherited_env)
        .list("shards", &shards, number)
        .value("size", &test.size)
        .value("timeout", number(&test.timeout))
        .value_if(
            plan.project.setting(&Setting::option("test_lang_filters")).is_some(),
            "language",
            target.test_language(),
        )
        .all("tags", &target.tags)
        .value_if(test.flaky, "flaky", true)
}
