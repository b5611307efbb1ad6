//! The `[cmake]` table of `unbazel.toml`: the names under which other projects know this one, and the
//! other choices of its maintainer.

mod bundles;
mod groups;

use std::borrow::Cow;
use std::collections::BTreeMap;

use unbazel_ir::{
    Code, Diagnostic, Identity, Kind, Label, LibraryName, PackageId, Project, Repo, Span, Target,
};

pub use self::groups::Group;
use crate::mapping::{
    add_subprojects, add_system_options, has_system_options, subprojects, well_known,
};
use crate::pattern::Pattern;

#[derive(Clone, Debug, Default)]
pub struct IdentityChoices {
    pub package: Option<String>,
    pub soversion: Option<String>,
    pub headers: Vec<String>,
    /// The targets to install. Without this, their visibility decides.
    pub public: Option<Vec<Pattern>>,
    /// The last rule that covers a library counts.
    pub names: Vec<NameRule>,
    /// The last group that covers a target counts.
    pub groups: Vec<Group>,
    /// The public libraries whose files also hold the private ones that they use.
    pub bundles: Vec<(Pattern, Span)>,
    /// The repositories that their own CMake is to build.
    pub subprojects: Vec<(String, Span)>,
}

/// Whether the last of `patterns` that covers a target of the main repository includes it.
fn selects(patterns: &[Pattern], Label { package, name }: &Label) -> bool {
    let last = patterns.iter().rfind(|it| it.covers(&package.path, name));
    package.repo.is_main() && last.is_some_and(|pattern| !pattern.negative)
}

/// An entry of `[cmake.names]`. In its texts, `{name}` stands for a library's name, and `{path}` for
/// its package below the pattern's and its name, joined by `_`.
#[derive(Clone, Debug)]
pub struct NameRule {
    pub pattern: Pattern,
    pub alias: String,
    pub file: Option<String>,
    pub span: Span,
}

impl NameRule {
    fn name_of(&self, label: &Label) -> LibraryName {
        let below = label.package.path.below(&self.pattern.package).unwrap_or_default();
        let path = [below, &label.name].join("/");
        let plain = |text: &str| text.replace(|c: char| !is_in_name(c), "_");
        let (name, path) = (plain(&label.name), plain(path.trim_start_matches('/')));
        let fill = |text: &str| text.replace("{name}", &name).replace("{path}", &path);
        let usual = LibraryName::new(fill(&self.alias));
        LibraryName { file: self.file.as_deref().map_or(usual.file.clone(), fill), ..usual }
    }

    /// Fails unless its texts give names that CMake takes.
    pub fn check(&self) -> Result<(), &'static str> {
        let LibraryName { alias, file, .. } = self.name_of(&PackageId::default().label("x"));
        let is_word = |text: &str| !text.is_empty() && text.chars().all(is_in_name);
        match alias.split_once("::") {
            Some((namespace, name)) if [namespace, name, &file].into_iter().all(is_word) => Ok(()),
            _ => Err("expected NAMESPACE::NAME, of letters, digits, - _ . +, {name} and {path}"),
        }
    }
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.+".contains(c)
}

impl IdentityChoices {
    /// Sets [`Project::identity`], and which targets are public.
    pub fn apply(&self, project: &mut Project) -> Result<(), Diagnostic> {
        let own = project.packages.iter_mut().filter(|package| package.id.repo.is_main());
        if let Some(patterns) = &self.public {
            for target in own.flat_map(|package| &mut package.targets) {
                target.public = selects(patterns, &target.id.label);
            }
        }
        let is_chosen = self.package.is_some() || !self.names.is_empty();
        let (package, libraries) = match is_chosen {
            true => (self.package.clone(), self.chosen_names(project)?),
            false => usual_names(project),
        };
        let (soversion, headers) = (self.soversion.clone(), self.headers.clone());
        project.identity =
            Identity { package, soversion, headers, libraries, ..Identity::default() };
        Ok(())
    }

    /// The project with the choices that only a CMake build follows. With `system_options`, its builder
    /// can take well-known libraries from the system.
    pub fn for_cmake<'a>(&self, project: &'a Project, system_options: bool) -> Cow<'a, Project> {
        let has_choices =
            !(self.groups.is_empty() && self.bundles.is_empty() && self.subprojects.is_empty());
        if !(has_choices || system_options && has_system_options(project)) {
            return Cow::Borrowed(project);
        }
        let mut project = project.clone();
        add_subprojects(&mut project, &self.subproject_names());
        if system_options {
            add_system_options(&mut project);
        }
        groups::add(&mut project, &self.groups);
        for (pattern, _) in &self.bundles {
            bundles::candidates(&project, pattern)
                .iter()
                .for_each(|id| bundles::add(&mut project, id));
        }
        project.settings.sort_by(|a, b| a.setting.cmp(&b.setting));
        Cow::Owned(project)
    }

    fn subproject_names(&self) -> Vec<&str> {
        self.subprojects.iter().map(|(name, _)| name.as_str()).collect()
    }

    /// A warning for each choice that [`for_cmake`](Self::for_cmake) cannot follow.
    pub fn warnings(&self, project: &Project) -> Vec<Diagnostic> {
        let mut found = Vec::new();
        if !self.subprojects.is_empty() {
            let results = subprojects(project, &self.subproject_names());
            for (name, span) in &self.subprojects {
                let problem = results[name.as_str()].as_ref().err();
                found.extend(problem.map(|it| (format!("@{name} is no subproject: {it}"), span)));
            }
        }
        for (pattern, span) in &self.bundles {
            let message = || (format!("{pattern} is no public C or C++ library"), span);
            found.extend(bundles::candidates(project, pattern).is_empty().then(message));
        }
        for Group { name, targets, span, .. } in &self.groups {
            let is_empty = !project.targets().any(|it| selects(targets, &it.id.label));
            found.extend(
                is_empty.then(|| (format!("the group {name} has no converted target"), span)),
            );
        }
        let warn = |(message, span): (String, &Span)| {
            Diagnostic::warning(Code::UnusedMapping, message).at(span.clone())
        };
        found.into_iter().map(warn).collect()
    }

    fn chosen_names(&self, project: &Project) -> Result<BTreeMap<Label, LibraryName>, Diagnostic> {
        let (mut names, mut owners) = (BTreeMap::new(), BTreeMap::new());
        for label in libraries(project).map(|target| &target.id.label) {
            let covers = |rule: &&NameRule| rule.pattern.covers(&label.package.path, &label.name);
            let Some(rule) = self.names.iter().rfind(covers) else { continue };
            let name = rule.name_of(label);
            for text in [&name.alias, &name.file] {
                if let Some(other) = owners.insert(text.clone(), label) {
                    let message = format!("{other} and {label} would both be called {text}");
                    let help = "use {path}, or give one of them an entry of its own further down";
                    let error = Diagnostic::error(Code::InvalidConfiguration, message);
                    return Err(error.at(rule.span.clone()).with_help(help.to_owned()));
                }
            }
            names.insert(label.clone(), name);
        }
        Ok(names)
    }
}

fn libraries(project: &Project) -> impl Iterator<Item = &Target> {
    let is_ours = |it: &&Target| it.id.label.repo().is_main() && it.id.variant.is_default();
    project.targets().filter(is_ours).filter(|target| matches!(target.kind, Kind::CcLibrary(_)))
}

/// The package and the names that the project's users know, if it is a well-known library.
fn usual_names(project: &Project) -> (Option<String>, BTreeMap<Label, LibraryName>) {
    if !crate::mapping::is_well_known(&project.name) {
        return Default::default();
    }
    let repo = Repo::named(&project.name);
    let taken = project.targets().filter_map(|target| match &target.kind {
        Kind::External(external) => Some(&external.cmake.as_ref()?.targets),
        _ => None,
    });
    let taken: Vec<_> = taken.flatten().collect();
    let mut rivals: BTreeMap<String, Vec<(&Target, LibraryName)>> = BTreeMap::new();
    let mut package = None;
    for target in libraries(project) {
        let Label { package: own, name } = &target.id.label;
        let label = PackageId { repo: repo.clone(), path: own.path.clone() }.label(name);
        let Some(known) = well_known(&label) else { continue };
        let Some(cmake) = known.cmake.filter(|it| it.package.is_some()) else { continue };
        let [alias] = cmake.targets.as_slice() else { continue };
        let is_of_package = package.get_or_insert(cmake.package.clone()) == &cmake.package;
        if !is_of_package || taken.contains(&alias) || !alias.contains("::") {
            continue;
        }
        let mut usual = LibraryName::new(alias.clone());
        usual.module = known.pkg_config.into_iter().next().unwrap_or(usual.module);
        usual.file = known.link.into_iter().next().unwrap_or_else(|| usual.module.clone());
        rivals.entry(alias.clone()).or_default().push((target, usual));
    }
    // Of several libraries with one usual name, such as a library and its alias, a public one keeps it.
    let winner = |rivals: Vec<(&Target, LibraryName)>| {
        let rank = |it: &Target| (!it.public, it.kind.cc().is_some_and(|cc| cc.srcs.is_empty()));
        let (target, name) = rivals.into_iter().min_by_key(|(target, _)| rank(target))?;
        Some((target.id.label.clone(), name))
    };
    (package.flatten(), rivals.into_values().filter_map(winner).collect())
}
