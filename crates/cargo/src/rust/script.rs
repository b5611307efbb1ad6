//! The build scripts and roots that some Rust targets need.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::quote;
use syn::parse::{ParseStream, Parser};
use unbazel_ir::{CrateKind, ExecPath, LintLevel, List, OutputFile, RustCrate, Target, Word};

use crate::code::{Literal, absolute_word, path, slice};
use crate::plan::rust::flags::Flags;
use crate::plan::rust::layout::{Constants, Home};
use crate::plan::rust::native::is_linked;
use crate::plan::rust::needs::{needs_entry, translated, unreported_files, version_variables};
use crate::plan::rust::{crate_of, lints, published};
use crate::plan::{Package, Plan};
use crate::script;

/// Keeps the lints that the package denies, which are meant for its crate, from stopping a script.
fn allowances(plan: &Plan, home: &Home) -> TokenStream {
    let lints = lints::of_package(plan, home);
    let raised = lints.iter().filter(|lint| lint.level > LintLevel::Allow);
    let names: Vec<syn::Path> = raised.filter_map(|lint| syn::parse_str(&lint.name).ok()).collect();
    if names.is_empty() { TokenStream::new() } else { quote!(#![allow(#(#names),*)]) }
}

/// A script that needs no other crate. `folder` and `watched` are paths from the manifest.
pub fn constants(
    plan: &Plan,
    home: &Home,
    constants: &Constants,
    folder: &str,
    watched: impl Iterator<Item = String>,
) -> OutputFile {
    let target = home.owner;
    let mut lines = Vec::new();
    if constants.sets_name {
        lines.push(format!("rustc-env=CARGO_PKG_NAME={}", target.id.label.name));
        lines.push("rustc-env=CARGO_PKG_DESCRIPTION=".to_owned());
    }
    lines.extend(constants.settings.iter().cloned());
    // Without a file to watch, Cargo would run the script again after any edit in the package.
    let watched = watched.chain(["Cargo.toml".to_owned()]);
    lines.extend(watched.map(|path| format!("rerun-if-changed={path}")));
    let lines =
        lines.iter().map(|line| format!("cargo::{}", line.replace('{', "{{").replace('}', "}}")));
    let folder = constants.sets_folder.then(|| {
        quote! {
            let folder = std::fs::canonicalize(#folder).expect("the Bazel package is there");
            println!("cargo::rustc-env=CARGO_MANIFEST_DIR={}", folder.display());
        }
    });
    let allowances = allowances(plan, home);
    let items = quote!(#allowances fn main() { #folder #(println!(#lines);)* });
    plan.formatter.file(
        &[format!("What Bazel tells rustc about {}, and a manifest cannot.", target.id)],
        items,
    )
}

pub fn build_script<'a>(
    plan: &'a Plan<'a>,
    target: &'a Target,
    rust: &'a RustCrate,
    home: &Home,
    tools: &[&Package],
) -> OutputFile {
    let conditions = &plan.conditions;
    let mut body = TokenStream::new();
    if home.is_staged {
        let mut files = rust.srcs.clone();
        files.extend(rust.compile_data.clone());
        let (root, files) = (path(&rust.root), slice(conditions, &files, path));
        body.extend(quote!(target.stage(#root, #files);));
    }
    for listed in &rust.build_script {
        let Some(script) = plan.targets.get(&listed.value) else { continue };
        let Some((program, run)) = crate_of(script).and_then(|rust| Some((rust, rust.script()?)))
        else {
            continue;
        };
        let run = Literal::new(conditions, "Script")
            .value("program", path(&program.output))
            .value("package", package_of(script))
            .texts("features", &program.features)
            .list("env", &run.env, variable)
            .list("data", &run.data, path);
        body.extend(conditions.guard(&listed.when, quote!(target.build_script(#run);)));
    }
    let flags = Flags::of(rust);
    let native = match is_linked(rust) {
        true => plan.labels(plan.native.closure(target).into_iter().map(|id| (id.when, id.value))),
        false => script::labels(plan, &rust.native_deps),
    };
    let mut features = rust.features.clone();
    features.retain(|it| !plan.features.is_in_manifest(target, &it.value));
    let mut variables = List::always(version_variables(plan, target, rust));
    variables.extend(rust.rustc_env.clone());
    let (unreported, mut watched) = (unreported_files(plan, rust), rust.compile_data.clone());
    watched.retain(|file| unreported.contains(&file.value));
    let settings = Literal::new(conditions, "Crate")
        .value("name", &*target.id.label.name)
        .value("package", package_of(target))
        .texts("features", &features)
        .list("compile_data", &watched, path)
        .list("cfgs", &flags.cfgs, absolute_word)
        .list("env", &variables, variable)
        .list("link_libs", &flags.link_libs, absolute_word)
        .list("link_search", &flags.link_search, absolute_word)
        .list("link_args", &flags.link_args, absolute_word)
        .value_if(is_linked(rust) && !native.is_empty(), "is_linked", true)
        .texts("native_deps", &native);
    body.extend(quote!(target.rust_crate(#settings);));
    if let Some(test) = target.test.as_ref().filter(|_| needs_entry(plan, target)) {
        let (runfiles, test, package) =
            (script::runfiles(plan, target), script::test(plan, target, test), package_of(target));
        body.extend(quote!(#runfiles let test = #test; target.rust_test(test, #package);));
    }
    let guard = match home.is_staged {
        true => script::Guard::Skip,
        false => script::Guard::Stop(translated(plan, target, rust)),
    };
    script::file(plan, target, tools, allowances(plan, home), guard, body)
}

fn package_of(target: &Target) -> String {
    let package = &target.id.label.package;
    ExecPath::source(package.repo.clone(), package.path.clone()).exec_text()
}

fn variable((name, value): &(String, Word)) -> TokenStream {
    let value = absolute_word(value);
    quote!((#name, #value))
}

/// Makes the files that an attribute includes start from the real root's folder, and not from ours.
fn with_staged_paths(tokens: TokenStream) -> TokenStream {
    let mut recent = [String::new(), String::new()];
    let convert = |token: TokenTree| {
        let is_include = recent[1] == "!" && recent[0].starts_with("include");
        let text =
            if matches!(token, TokenTree::Group(_)) { String::new() } else { token.to_string() };
        recent = [std::mem::take(&mut recent[1]), text];
        let TokenTree::Group(group) = token else { return token };
        let inner = match syn::parse2::<syn::LitStr>(group.stream()).ok().filter(|_| is_include) {
            Some(path) => quote!(concat!(env!("UNBAZEL_CRATE_FOLDER"), "/", #path)),
            None => with_staged_paths(group.stream()),
        };
        Group::new(group.delimiter(), inner).into()
    };
    tokens.into_iter().map(convert).collect()
}

/// A root that includes the real one. Where the target is not built, the crate is empty. `real` is
/// the path to a written root, which rust-analyzer reads in place of the staged copy.
pub fn staged_root(
    plan: &Plan,
    target: &Target,
    rust: &RustCrate,
    real: Option<String>,
) -> OutputFile {
    let leading = |input: ParseStream| {
        let attributes = input.call(syn::Attribute::parse_inner)?;
        input.parse::<TokenStream>().map(|_| attributes)
    };
    let text = rust.root_text.as_deref().unwrap_or_default().trim_start_matches('\u{feff}');
    let attributes = leading.parse_str(text).unwrap_or_default();
    let repeated = attributes.iter().map(|attribute| {
        let meta = &attribute.meta;
        match quote!(#meta).to_string().contains("include") {
            true => with_staged_paths(quote!(#![cfg_attr(unbazel_built, #meta)])),
            false => quote!(#attribute),
        }
    });
    let built = match real {
        Some(real) => quote! {
            #[cfg(rust_analyzer)]
            include!(#real);
            #[cfg(all(unbazel_built, not(rust_analyzer)))]
        },
        None => quote!(#[cfg(unbazel_built)]),
    };
    let has_main = matches!(
        rust.kind,
        CrateKind::Binary | CrateKind::BuildScript(_) | CrateKind::Test { harness: false, .. }
    );
    let message = format!("{} is manual, or cannot be built in this configuration", target.id);
    let exit = target.test.is_none().then(|| quote!(::std::process::exit(1);));
    let main = has_main
        .then(|| quote!(#[cfg(not(unbazel_built))] fn main() { eprintln!(#message); #exit }));
    let items = quote! {
        #(#repeated)*
        #![allow(macro_expanded_macro_exports_accessed_by_absolute_paths)]
        #built
        include!(env!("UNBAZEL_CRATE_ROOT"));
        #main
    };
    let has_doc = attributes.iter().any(|attribute| attribute.path().is_ident("doc"));
    plan.formatter.file(&Vec::from_iter((!has_doc).then(|| target.id.to_string())), items)
}

/// The crate whose program a target is, as Cargo's `--package` takes it.
pub fn publisher(plan: &Plan, rust: &RustCrate) -> Option<String> {
    let (_, cargo) =
        published(&plan.targets, rust.deps.values().next().filter(|_| rust.is_published)?)?;
    let version = plan.pins.requirement(cargo).unwrap_or_default();
    Some(match version.strip_prefix('=') {
        Some(version) => format!("{}@{version}", cargo.package),
        None => cargo.package.clone(),
    })
}

/// The statement of a wrapper that builds a Rust target as a file, if another target uses it so.
pub fn artifact<'a>(plan: &Plan<'a>, target: &'a Target) -> Option<TokenStream> {
    let rust = crate_of(target).filter(|_| plan.artifacts.contains(&target.id))?;
    let home = plan.crates.homes.get(&target.id)?;
    let (folder, name, output) =
        (home.package.folder.as_str(), plan.crates.name_of(target, rust), path(&rust.output));
    let mut native =
        plan.labels(plan.native.closure(target).into_iter().map(|id| (id.when, id.value)));
    native.retain(|_| !is_linked(rust));
    let native = slice(&plan.conditions, &native, String::clone);
    let artifact = match rust.kind {
        _ if rust.is_published => {
            let package = publisher(plan, rust)?;
            quote!(PublishedProgram { package: #package, name: #name })
        }
        CrateKind::Binary | CrateKind::BuildScript(_) => quote!(Program(#name)),
        CrateKind::Library | CrateKind::StaticLibrary => quote!(StaticLibrary(#name)),
        CrateKind::SharedLibrary => quote!(SharedLibrary(#name)),
        _ => return None,
    };
    Some(quote!(target.cargo(#folder, Artifact::#artifact, #output, #native);))
}
