//! Follows `bazel_dep` from the root module.
//!
//! A module in a local folder is read at once, one in an archive when it is fetched, and those of
//! registries when versions are selected.

use std::sync::Arc;

use camino::Utf8Path;
use unbazel_ir::{Code, Diagnostic, Gap, Repo, Subject, did_you_mean};
use unbazel_loading::Loader;

use crate::catalog::{Module, Source};
use crate::external;
use crate::module_file::{self, ModuleFile, Override};

pub(crate) fn read_root(loader: &Loader, text: &[u8]) -> Result<(), Diagnostic> {
    let file = module_file::read(loader, &Repo::MAIN, &loader.options.root, text)?;
    let name = file.name.clone();
    {
        let mut catalog = external(loader).catalog.write();
        let given = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        (catalog.root.name, catalog.root.version) = (given(&name), given(&file.version));
        catalog.toolchains = file.toolchains.clone();
        catalog.overrides = file.overrides.iter().cloned().collect();
        let by_flag = &external(loader).flags.module_overrides;
        catalog.overrides.retain(|name, _| !by_flag.contains_key(name));
        catalog.modules.insert(name.clone(), Module::unread(Repo::MAIN));
    }
    add(loader, &name, file)?;

    let catalog = external(loader).catalog.read();
    for name in loader.options.module_overrides.keys() {
        let help = did_you_mean(name, catalog.modules.keys().map(String::as_str));
        if help.is_some() && !catalog.modules.contains_key(name) {
            let message = format!("no module depends on '{name}', so its override has no effect");
            let option = Subject::Option(format!("--override_module={name}"));
            loader.add_project_gap(Gap::new(option, message.clone()));
            loader.warn(Diagnostic::warning(Code::UnusedOverride, message).with_help(help));
        }
    }
    Ok(())
}

/// Reads the MODULE.bazel in `folder`, if `repo` is a module that has not been read.
pub(crate) fn read_fetched(
    loader: &Loader,
    repo: &Repo,
    folder: &Utf8Path,
) -> Result<(), Diagnostic> {
    let catalog = &external(loader).catalog;
    let unread = |(name, module): (&String, &Module)| {
        (module.repo == *repo && module.file.is_none()).then(|| name.clone())
    };
    let Some(name) = catalog.read().modules.iter().find_map(unread) else { return Ok(()) };
    let Ok(text) = loader.files.read(&folder.join("MODULE.bazel")) else {
        // A registry would have supplied the file. The root's mapping is the best guess for it.
        let mut mapping = catalog.read().mapping(&Repo::MAIN).clone();
        mapping.insert(name, repo.clone());
        catalog.write().mappings.insert(repo.clone(), Arc::new(mapping));
        return Ok(());
    };
    let file = module_file::read(loader, repo, folder, &text)?;
    if file.name != name && !file.name.is_empty() {
        let message = format!("the override of '{name}' holds a module named '{}'", file.name);
        return Err(Diagnostic::error(Code::InvalidModule, message));
    }
    add(loader, &name, file)
}

/// Adds a module to the catalog, and then those of its dependencies that are in local folders.
pub(crate) fn add(loader: &Loader, name: &str, file: ModuleFile) -> Result<(), Diagnostic> {
    let catalog = &external(loader).catalog;
    let before = catalog.read().modules.len();
    note_execution_platforms(loader, &file.execution_platforms);
    catalog.write().add_module(loader, name, Arc::new(file));
    let owned = |(name, module): (&String, &Module)| (name.clone(), module.repo.clone());
    let new: Vec<_> = catalog.read().modules[before..].iter().map(owned).collect();
    for (name, repo) in new {
        let source = catalog.read().sources.get(&repo).cloned();
        let Some(Source::Folder(folder)) = source else { continue };
        if catalog.read().prelude_of(&repo).is_some() {
            continue;
        }
        let span = match catalog.read().overrides.get(&name) {
            Some(Override::Folder(_, span)) => Some(Box::new(span.clone())),
            _ => None,
        };
        if loader.files.list(&folder).is_none() {
            let message = format!("the override of '{name}' is not a folder: {folder}");
            return Err(Diagnostic { span, ..Diagnostic::error(Code::InvalidModule, message) });
        }
        read_fetched(loader, &repo, &folder)
            .map_err(|error| Diagnostic { span: error.span.or(span), ..error })?;
    }
    Ok(())
}

/// Notes a call of `register_execution_platforms`. The generated build makes and runs its tools on
/// the machine that it is built on, whatever the platforms say.
pub(crate) fn note_execution_platforms(loader: &Loader, patterns: &[String]) {
    const HOSTS: [&str; 3] = ["@local_config_platform//", "@platforms//host", "@bazel_tools//"];
    if patterns.iter().any(|pattern| !HOSTS.iter().any(|host| pattern.starts_with(host))) {
        let subject = Subject::Rule("register_execution_platforms".to_owned());
        let reason = "tools are built for the builder's machine, and not for these platforms";
        loader.add_project_gap(Gap::new(subject, reason));
    }
}
