//! The build scripts and roots that some Rust targets need.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{ParseStream, Parser};
use unbazel_ir::{CrateKind, ExecPath, OutputFile, RustCrate, Target, Word};

use crate::code::{Literal, absolute_word, path, slice};
use crate::plan::rust::crate_of;
use crate::plan::rust::flags::Flags;
use crate::plan::rust::layout::{Home, is_linked, needs_entry};
use crate::plan::{Package, Plan};
use crate::script;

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
    let settings = Literal::new(conditions, "Crate")
        .value("name", &*target.id.label.name)
        .value("package", package_of(target))
        .texts("features", &rust.features)
        .list("cfgs", &flags.cfgs, absolute_word)
        .list("env", &rust.rustc_env, variable)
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
    script::file(plan, target, tools, body)
}

fn package_of(target: &Target) -> String {
    let package = &target.id.label.package;
    ExecPath::source(package.repo.clone(), package.path.clone()).exec_text()
}

fn variable((name, value): &(String, Word)) -> TokenStream {
    let value = absolute_word(value);
    quote!((#name, #value))
}

/// A root that includes the real one. Where the target is not built, the crate is empty.
pub fn staged_root(plan: &Plan, target: &Target, rust: &RustCrate) -> OutputFile {
    let leading = |input: ParseStream| {
        let attributes = input.call(syn::Attribute::parse_inner)?;
        input.parse::<TokenStream>().map(|_| attributes)
    };
    let text = rust.root_text.as_deref().unwrap_or_default().trim_start_matches('\u{feff}');
    let mut attributes = leading.parse_str(text).unwrap_or_default();
    // A path in one would be taken from this file's folder.
    attributes.retain(|attribute| !quote!(#attribute).to_string().contains("include_str"));
    let has_main = matches!(
        rust.kind,
        CrateKind::Binary | CrateKind::BuildScript(_) | CrateKind::Test { harness: false, .. }
    );
    let message = format!("{} is manual, or cannot be built in this configuration", target.id);
    let exit = target.test.is_none().then(|| quote!(::std::process::exit(1);));
    let main = has_main
        .then(|| quote!(#[cfg(not(unbazel_built))] fn main() { eprintln!(#message); #exit }));
    let items = quote! {
        #(#attributes)*
        #![allow(macro_expanded_macro_exports_accessed_by_absolute_paths)]
        #[cfg(unbazel_built)]
        include!(env!("UNBAZEL_CRATE_ROOT"));
        #main
    };
    let has_doc = attributes.iter().any(|attribute| attribute.path().is_ident("doc"));
    plan.formatter.file(&Vec::from_iter((!has_doc).then(|| target.id.to_string())), items)
}

/// The statement of a wrapper that builds a Rust target as a file, if another target uses it so.
pub fn artifact<'a>(plan: &Plan<'a>, target: &'a Target) -> Option<TokenStream> {
    let rust = crate_of(target).filter(|_| plan.artifacts.contains(&target.id))?;
    let home = plan.crates.homes.get(&target.id)?;
    let (folder, name, output) = (home.package.folder.as_str(), &home.name, path(&rust.output));
    let mut native =
        plan.labels(plan.native.closure(target).into_iter().map(|id| (id.when, id.value)));
    native.retain(|_| !is_linked(rust));
    let native = slice(&plan.conditions, &native, String::clone);
    let artifact = match rust.kind {
        CrateKind::Binary | CrateKind::BuildScript(_) => quote!(Program),
        CrateKind::Library | CrateKind::StaticLibrary => quote!(StaticLibrary),
        CrateKind::SharedLibrary => quote!(SharedLibrary),
        _ => return None,
    };
    Some(quote!(target.cargo(#folder, Artifact::#artifact(#name), #output, #native);))
}
