//! Wrappers: the packages that build a target other than Rust, or that provide a Rust target's
//! program or library as a file.

use proc_macro2::{Literal, TokenStream};
use quote::quote;
use toml_edit::Value;
use unbazel_ir::{Condition, Kind, OutputFile, Target, TestRun};
use unbazel_plan::edges::globbed_repositories;

use crate::code::{path, slice};
use crate::manifest::{Manifest, Section};
use crate::names::{Names, identifier, kebab};
use crate::plan::{Plan, generated};
use crate::workspace::Workspace;
use crate::{rust, script};

pub fn emit<'a>(plan: &'a Plan<'a>, target: &'a Target, workspace: &mut Workspace<'a>) {
    let Some(package) = plan.wrappers.get(&target.id) else { return };
    let is_rust = matches!(target.kind, Kind::Rust(_));
    let mut manifest = Manifest::generated(package, &target.id.to_string());
    let test = target.test.as_ref().filter(|_| !is_rust);
    let is_program = target.test.is_none() && !is_rust && !target.executable.is_empty();
    if plan.depended_on.contains(&target.id) || (test.is_none() && !is_program) {
        make_library(plan, &mut manifest, workspace);
    }
    manifest.inherit(Section::Build, "project", &Condition::ALWAYS);
    let tools = manifest.supply(plan, &plan.wrapper_edges(target), str::to_owned);
    for repository in globbed_repositories(target).filter_map(|repo| plan.repositories.get(repo)) {
        manifest.depend_on(Section::Normal, &repository.name, repository, &Condition::ALWAYS);
    }

    let mut body = TokenStream::new();
    if let Some(test) =
        test.filter(|_| !target.skipped.is_never() && !plan.depended_on.contains(&target.id))
    {
        let run = script::test(plan, target, test);
        let skip = quote!(let test = #run; if !target.is_to_run(&test) { return target.finish(); });
        body.extend(plan.conditions.guard(&target.skipped, skip));
    }
    body.extend(script::actions(plan, target));
    body.extend(script::kind(plan, target));
    body.extend(rust::artifact(plan, target));
    body.extend(script::runfiles(plan, target));
    let is_rust_test = is_rust && target.test.is_some();
    if !target.executable.is_empty() && !is_rust_test {
        let program = slice(&plan.conditions, &target.executable, path);
        body.extend(quote!(target.executable(#program);));
    }
    if let Some(test) = test {
        let run = script::test(plan, target, test);
        let run = quote!(let test = #run; target.test(test););
        // A manual test that is built only because another target needs it must not run.
        let is_only_needed = !target.by_default && !plan.reach.needed(target).is_never();
        body.extend(if is_only_needed { quote!(if PROJECT.manual() { #run }) } else { run });
        manifest.add_target(
            "test",
            [("name", package.name.as_str().into()), ("path", "test.rs".into())],
        );
        manifest.inherit(Section::Dev, "unbazel-support", &Condition::ALWAYS);
        let file = plan.formatter.file(&[format!("Runs {}.", target.id)], launchers(target, test));
        workspace.add(package.folder.child("test.rs"), file, &[target]);
    } else if is_program {
        let main = generated("program.rs");
        let fields =
            [("name", package.name.as_str().into()), ("path", manifest.path_to(&main).into())];
        manifest.add_target(
            "bin",
            fields.into_iter().chain([("test", false.into()), ("doc", false.into())]),
        );
        manifest.inherit(Section::Normal, "unbazel-support", &Condition::ALWAYS);
        workspace.add_once(main, || program_root(plan));
    }
    workspace.uses_support = true;
    workspace.add(
        package.folder.child("build.rs"),
        script::file(plan, target, &tools, TokenStream::new(), script::Guard::Skip, body),
        &[target],
    );
    workspace.add_package(manifest, &[target]);
}

/// Lets other packages depend on this one, and their build scripts read its `links` metadata.
pub fn make_library(plan: &Plan, manifest: &mut Manifest, workspace: &mut Workspace) {
    let links = format!("{}-{}", kebab(&plan.project.name).to_lowercase(), manifest.package.name);
    manifest.set(&["package"], "links", links);
    let root = generated("library.rs");
    manifest.add_target("lib", library_fields(&manifest.path_to(&root)));
    workspace.uses_support = true;
    workspace.add_once(root, || library_root(plan));
}

fn program_root(plan: &Plan) -> OutputFile {
    let doc = "Starts the program that a package's build script has made.".to_owned();
    let items = quote!(
        fn main() {
            unbazel_support::run_program(env!("OUT_DIR"))
        }
    );
    plan.formatter.file(&[doc], items)
}

fn library_root(plan: &Plan) -> OutputFile {
    let doc = "The crate of a package whose build script does all its work.".to_owned();
    let items = quote! {
        #![no_std]
        #![allow(non_snake_case, reason = "the crate has the name of a Bazel target")]
        /// Where the results are.
        pub const OUT_DIR: &str = env!("OUT_DIR");
    };
    plan.formatter.file(&[doc], items)
}

pub fn library_fields(path: &str) -> [(&'static str, Value); 4] {
    [
        ("path", path.into()),
        ("test", false.into()),
        ("doctest", false.into()),
        ("doc", false.into()),
    ]
}

/// A Rust test for each shard. One that the configuration leaves out is ignored.
fn launchers(target: &Target, test: &TestRun) -> TokenStream {
    let count = test.shards.values().copied().max().unwrap_or(1).max(1);
    let name = Names::default().claim(&kebab(&target.id.label.name), &target.id.label.name);
    let launchers = (1..=count).map(|shard| {
        let name =
            identifier(&if count > 1 { format!("{name}-shard-{shard}") } else { name.clone() });
        let (text, number) = (shard.to_string(), Literal::u32_unsuffixed(shard));
        quote! {
            #[test]
            #[cfg_attr(not(shard = #text), ignore = "manual, incompatible or filtered out")]
            fn #name() {
                unbazel_support::run_test(env!("OUT_DIR"), #number);
            }
        }
    });
    quote!(#(#launchers)*)
}
