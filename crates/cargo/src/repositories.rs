//! A package for each external repository, which provides its folder once for all its users.

use std::collections::HashMap;

use proc_macro2::{Literal, TokenStream};
use quote::quote;
use unbazel_ir::{Condition, Contents, ExecPath, List, RelPath, Repo, RepositorySource, Step};
use unbazel_plan::edges::{self, globbed_repositories, linked_repositories};

use crate::code::option;
use crate::manifest::{Manifest, Section};
use crate::plan::Plan;
use crate::workspace::Workspace;
use crate::{script, wrapper};

pub fn emit<'a>(plan: &'a Plan<'a>, workspace: &mut Workspace<'a>) {
    if plan.repositories.is_empty() {
        return;
    }
    let mut readers = readers(plan);
    for repository in &plan.project.repositories {
        let repo = &repository.repo;
        let Some(package) = plan.repositories.get(repo) else { continue };
        let label = repo.to_string();
        let mut manifest = Manifest::generated(package, &label);
        wrapper::make_library(plan, &mut manifest, workspace);
        manifest.inherit(Section::Build, "project", &Condition::ALWAYS);
        for other in linked_repositories(&repository.source).filter(|other| *other != repo) {
            if let Some(other) = plan.repositories.get(other) {
                manifest.depend_on(Section::Normal, &other.name, other, &Condition::ALWAYS);
            }
        }
        let name = ExecPath::source(repo.clone(), RelPath::default()).exec_text();
        let variable = plan.conditions.settings.folder_variable(repo);
        let body = match &repository.source {
            RepositorySource::Steps(steps) => {
                let patches = steps.iter().filter_map(|step| match step {
                    Step::Patch { diff: Contents::File(file), .. } => Some(file.as_str()),
                    _ => None,
                });
                let argument = if steps.is_empty() { quote!(_) } else { quote!(files) };
                let steps = steps.iter().map(|found| step(repo, found));
                quote!(target.repository(#name, #variable, &[#(#patches),*], |#argument| { #(files.#steps;)* });)
            }
            source => {
                let folder = option(match source {
                    RepositorySource::Local(folder) => Some(folder),
                    _ => None,
                });
                quote!(target.local_repository(#name, #variable, #folder);)
            }
        };
        let needed = Condition::any(readers.remove(repo).unwrap_or_default()).simplified();
        let main = script::main(plan, &label, quote!(), &Condition::ALWAYS, &needed, body);
        workspace.add(package.folder.child("build.rs"), plan.formatter.file(&[label], main), &[]);
        workspace.add_package(manifest, &[]);
    }
}

/// The conditions under which a plain build reads each repository. Elsewhere it is not downloaded.
fn readers<'a>(plan: &Plan<'a>) -> HashMap<&'a Repo, Vec<Condition>> {
    let mut readers: HashMap<_, Vec<_>> = HashMap::new();
    for user in &plan.project.repositories {
        for repo in linked_repositories(&user.source).filter(|repo| **repo != user.repo) {
            readers.entry(repo).or_default().push(Condition::ALWAYS);
        }
    }
    for target in plan.project.targets() {
        let mut reads = edges::of(target, |_| true).filter_map(|edge| edge.repository());
        reads.extend(List::always(globbed_repositories(target)));
        for read in reads.merged() {
            let (buildable, needed) =
                (plan.reach.gaps.buildable(target), plan.reach.needed(target));
            let when = Condition::all([read.when, buildable, needed.clone()]);
            readers.entry(read.value).or_default().push(when);
        }
    }
    readers
}

fn step(repo: &Repo, step: &Step) -> TokenStream {
    match step {
        Step::Archive { urls, checksum, file_name, strip_prefix, into } => {
            let (sha256, strip_prefix, into) = (&checksum.0, strip_prefix.as_str(), into.as_str());
            quote!(extract(&[#(#urls),*], #sha256, #file_name, #strip_prefix, #into))
        }
        Step::Download { urls, checksum, path, executable } => {
            let (sha256, path) = (&checksum.0, path.as_str());
            quote!(download(&[#(#urls),*], #sha256, #path, #executable))
        }
        Step::Git { remote, commit, strip_prefix, submodules } => {
            let strip_prefix = strip_prefix.as_str();
            quote!(git(#remote, #commit, #strip_prefix, #submodules))
        }
        Step::Patch { diff, strip, folder } => {
            let (strip, folder) = (Literal::usize_unsuffixed(*strip), folder.as_str());
            match diff {
                Contents::File(file) => {
                    let file = file.as_str();
                    quote!(patch(#file, #strip, #folder))
                }
                Contents::Inline(diff) => {
                    let diff = Literal::byte_string(diff);
                    quote!(apply(#diff, #strip, #folder))
                }
            }
        }
        Step::Write { path, content, executable } => {
            let (path, content) = (path.as_str(), Literal::byte_string(content));
            quote!(write(#path, #content, #executable))
        }
        Step::Link { path, target } if target.repo == *repo => {
            let (path, original) = (path.as_str(), target.path.as_str());
            quote!(link_within(#path, #original))
        }
        Step::Link { path, target } => {
            let (path, original) = (path.as_str(), target.exec_text());
            quote!(link(#path, #original))
        }
        Step::Delete { path } => {
            let path = path.as_str();
            quote!(delete(#path))
        }
    }
}
