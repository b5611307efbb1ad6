//! `-sys` crates: a C or C++ library as one package that `cargo package` accepts.
//!
//! The package has a copy of the library's sources in `vendor/`, and a build script that builds the
//! library and all that it needs. The support crate is a module of that script.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::quote;
use toml_edit::{DocumentMut, Item, Table, value};
use unbazel_ir::{
    Code, Diagnostic, FileSet, Kind, Label, Layout, OutputFile, Ownership, Project, RelPath,
    Target, TargetId,
};
use unbazel_plan::{Part, Targets, edges};

use crate::code::{path, slice};
use crate::manifest::Manifest;
use crate::names::is_semantic_version;
use crate::plan::rust::needs::source_path;
use crate::plan::{Package, Plan, Variables, generated};
use crate::workspace::SUPPORT;
use crate::{Sources, project_crate, script};

const VENDOR: &str = "vendor";
const LICENCES: [&str; 5] = ["LICENSE", "LICENSE.txt", "LICENSE.md", "COPYING", "NOTICE"];

/// The files of the crates that `[cargo.sys]` asks for.
pub fn sys_crates(project: &Project, sources: &dyn Sources) -> Result<FileSet, Diagnostic> {
    let mut files = FileSet::new();
    for (label, name) in &project.rust.choices.sys_crates {
        let own = sys_crate(project, sources, label, name).map_err(|mut error| {
            error.message = format!("cannot make the crate {name} of {label}: {}", error.message);
            error
        })?;
        files.extend(
            own.into_iter().map(|(path, file)| (generated("sys").child(name).child(&path), file)),
        );
    }
    Ok(files)
}

fn refusal(problem: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::InvalidConfiguration, problem.into())
}

/// The library and what compiling it takes. Its runfiles are left out, since a crate has none.
fn part(project: &Project, id: &TargetId) -> Project {
    let targets = Targets::new(project.targets());
    let kept = targets.closure(targets.get(id).map(|it| &it.id), |target| {
        edges::targets_of(target, |part| {
            target.kind.cc().is_none() || !matches!(part, Part::Runfiles)
        })
    });
    let mut part = project.clone();
    for package in &mut part.packages {
        package.targets.retain(|target| kept.contains(&target.id));
        for target in &mut package.targets {
            target.by_default = target.id == *id;
            if target.kind.cc().is_some() {
                target.runfiles = Default::default();
            }
        }
    }
    part
}

fn sys_crate(
    project: &Project,
    sources: &dyn Sources,
    label: &Label,
    name: &str,
) -> Result<FileSet, Diagnostic> {
    let id = TargetId::from(label.clone());
    let (part, layout) = (part(project, &id), Layout { workspace: VENDOR.to_owned() });
    let mut plan = Plan::new(&part, &layout, &Variables::All);
    let library = plan
        .targets
        .get(&id)
        .filter(|it| matches!(it.kind, Kind::CcLibrary(_)) && plan.is_buildable(&id));
    library.ok_or_else(|| refusal("it is not a C or C++ library that is converted"))?;
    let package = Package { name: name.to_owned(), folder: RelPath::default() };
    let targets =
        Vec::from_iter(plan.reach.order.iter().copied().filter(|it| plan.is_buildable(&it.id)));
    plan.wrappers.extend(targets.iter().map(|target| (&target.id, package.clone())));

    let mut files = vendored(&plan, &targets, sources)?;
    let version = [
        project.rust.choices.versions.get(label),
        project.rust.choices.version.as_ref(),
        project.version.as_ref(),
    ];
    let version = version.into_iter().flatten().find(|it| is_semantic_version(it));
    let summary = format!("The library {label} of {}, built from source", project.name);
    let mut manifest = Manifest::new(&package, &summary, version.map_or("0.0.0", |it| it), "2024");
    manifest.set(&["package"], "links", name.strip_suffix("-sys").unwrap_or(name));
    manifest.set(&["package"], "build", "build/main.rs");
    for licence in LICENCES {
        if let Some((text, _)) = sources.read(licence)? {
            if !files.keys().any(|it| LICENCES.contains(&it.as_str())) {
                manifest.set(&["package"], "license-file", licence);
            }
            files.insert(
                RelPath::default().child(licence),
                OutputFile::new(text, Ownership::Verbatim),
            );
        }
    }
    let script = build_script(&plan, &targets, &id, &mut manifest);
    let doc = [format!("Links {label}. Declare its functions below the end mark.")];
    let mut add = |path: &str, file| files.insert(RelPath::default().child(path), file);
    add("build/main.rs", script);
    add("build/toolchain.rs", project_crate::default_options());
    add("src/lib.rs", plan.formatter.file(&doc, TokenStream::new()));
    add("Cargo.toml", OutputFile::new(finished(manifest).to_string(), Ownership::Toml));
    for (path, text) in
        SUPPORT.iter().filter_map(|(path, text)| Some((path.strip_prefix("src/")?, text)))
    {
        let path = format!("build/support/{}", if path == "lib.rs" { "mod.rs" } else { path });
        add(
            &path,
            OutputFile::new(text.replace("crate::", "crate::support::"), Ownership::Verbatim),
        );
    }
    Ok(files)
}

/// A copy of each source that the targets read.
fn vendored(
    plan: &Plan,
    targets: &[&Target],
    sources: &dyn Sources,
) -> Result<FileSet, Diagnostic> {
    let mut files = FileSet::new();
    for target in targets {
        if matches!(target.kind, Kind::CcBinary(_) | Kind::Rust(_)) {
            return Err(refusal(format!(
                "it needs {}, and one build script cannot build that for the host",
                target.id
            )));
        }
        if target.kind.cc().is_some_and(|cc| !cc.src_globs.is_empty()) {
            return Err(refusal(format!("the sources of {} are not at hand", target.id)));
        }
    }
    let read = targets.iter().flat_map(|target| target.mentioned_files());
    for file in BTreeSet::from_iter(read.filter(|file| file.owner.is_none())) {
        let found = source_path(plan, file).map(|path| sources.read(&path)).transpose()?.flatten();
        let Some((contents, executable)) = found else {
            let help =
                "for a file of another repository, name a copy of that with --override_module";
            return Err(
                refusal(format!("{} is not at hand", file.exec_path())).with_help(help.to_owned())
            );
        };
        let copy = OutputFile { executable, ..OutputFile::new(contents, Ownership::Verbatim) };
        files.insert(RelPath::default().child(VENDOR).child(&file.exec_path()), copy);
    }
    if files.is_empty() {
        return Err(refusal("it has no sources"));
    }
    Ok(files)
}

fn build_script<'a>(
    plan: &'a Plan<'a>,
    targets: &[&'a Target],
    id: &TargetId,
    manifest: &mut Manifest,
) -> OutputFile {
    let step = |target: &&'a Target| {
        let mut body = [script::actions(plan, target), script::kind(plan, target)]
            .into_iter()
            .collect::<TokenStream>();
        body.extend(script::runfiles(plan, target));
        if !target.executable.is_empty() {
            let program = slice(&plan.conditions, &target.executable, path);
            body.extend(quote!(target.executable(#program);));
        }
        let (label, when) = (
            target.id.to_string(),
            plan.reach.gaps.buildable(target).and(plan.reach.needed(target)),
        );
        plan.conditions.guard(&when, quote!(bundle.add(#label, |target| { #body });))
    };
    let mut steps: TokenStream = targets.iter().map(step).collect();
    if plan.conditions.rename_clashes() {
        steps = targets.iter().map(step).collect();
    }
    let (label, definitions) = (id.to_string(), project_crate::definitions(plan, manifest));
    let items = quote! {
        #![allow(unused, unexpected_cfgs, reason = "the library needs only a part of `support`")]
        mod support;
        mod toolchain;
        use support::*;

        fn main() {
            let mut bundle = Bundle::new(&PROJECT);
            #steps
            bundle.link(#label);
        }

        #definitions
    };
    plan.formatter.file(&[format!("Builds {label} from the sources in `{VENDOR}`.")], items)
}

/// Makes the manifest that of a workspace of its own, which can be published.
fn finished(manifest: Manifest) -> DocumentMut {
    let mut document = manifest.into_document();
    document["package"].as_table_mut().map(|package| package.remove("publish"));
    let support: DocumentMut = SUPPORT[0].1.parse().expect("the support crate's manifest is valid");
    let needed = ["cc", "shlex"]
        .map(|name| (name, value(support["dependencies"][name].as_str().unwrap_or("*"))));
    document["build-dependencies"] = Item::Table(Table::from_iter(needed));
    document["workspace"] = Item::Table(Table::new());
    document
}
