//! How a library or a program outside the build is described, by users and by our own table alike.

use std::collections::BTreeSet;

use serde::Deserialize;
use unbazel_ir::{
    Action, CMakePackage, CargoDependency, Command, External, File, GitSource, Kind, Label, List,
    Target, TargetId,
};

/// In its lists, `{name}` and `{package}` stand for those parts of the label that is mapped.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Library {
    /// The name for `find_package`.
    cmake: Option<String>,
    components: Vec<String>,
    targets: Vec<String>,
    /// The name of a crate.
    cargo: Option<String>,
    version: Option<String>,
    features: Vec<String>,
    default_features: Option<bool>,
    git: Option<String>,
    rev: Option<String>,
    tag: Option<String>,
    branch: Option<String>,
    pkg_config: Vec<String>,
    link: Vec<String>,
    headers: Vec<String>,
    /// The name of an installed program.
    program: Option<String>,
}

impl Library {
    /// Refuses keys that contradict each other, or that lack the key which they belong with.
    pub(super) fn check(&self) -> Result<(), &'static str> {
        let describes_crate =
            self.version.is_some() || !self.features.is_empty() || self.default_features.is_some();
        let describes_library = self.cmake.is_some()
            || self.cargo.is_some()
            || [&self.targets, &self.pkg_config, &self.link].iter().any(|list| !list.is_empty());
        let is_name = |name: &String| {
            name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '{')
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-+.{}".contains(c))
        };
        let revisions = [&self.rev, &self.tag, &self.branch].into_iter().flatten().count();
        if self.program.is_some() && describes_library {
            Err("'program' stands alone: a label is either a program or a library")
        } else if !self.program.iter().all(is_name) {
            Err("'program' takes the name of a program, without a folder or arguments")
        } else if self.cmake.is_some() && self.targets.is_empty() {
            Err("'cmake' needs 'targets', the CMake targets to link")
        } else if self.cmake.is_none() && !self.components.is_empty() {
            Err("'components' needs 'cmake', the name of the package")
        } else if self.cargo.is_none() && describes_crate {
            Err("'version', 'features' and 'default_features' need 'cargo', the name of the crate")
        } else if self.cargo.is_none() && self.git.is_some() {
            Err("'git' needs 'cargo', the name of the crate")
        } else if revisions > usize::from(self.git.is_some()) {
            Err("'rev', 'tag' and 'branch' need 'git', and exclude each other")
        } else {
            Ok(())
        }
    }

    pub(super) fn external(&self, label: &Label) -> External {
        let filled = |texts: &[String]| texts.iter().map(|text| fill(text, label)).collect();
        let names =
            self.cmake.iter().chain(&self.targets).chain(&self.pkg_config).chain(&self.link);
        External {
            headers: match self.headers.is_empty() {
                true => usual_headers(names.map(|name| fill(name, label))),
                false => filled(&self.headers),
            },
            cmake: (!self.targets.is_empty()).then(|| CMakePackage {
                package: self.cmake.clone(),
                components: filled(&self.components),
                targets: filled(&self.targets),
            }),
            cargo: self.cargo.as_ref().map(|package| CargoDependency {
                cfgs: Vec::new(),
                script_env: Vec::new(),
                package: fill(package, label),
                version: self.version.clone(),
                features: self.features.clone(),
                default_features: self.default_features.unwrap_or(true),
                git: GitSource::new(|key| match key {
                    "git" => self.git.clone(),
                    "rev" => self.rev.clone(),
                    "tag" => self.tag.clone(),
                    _ => self.branch.clone(),
                }),
                patches: Vec::new(),
            }),
            pkg_config: filled(&self.pkg_config),
            link: filled(&self.link),
            program: self.program.as_ref().map(|name| fill(name, label)),
        }
    }
}

/// The headers and folders that a library with these names of packages, targets and modules is likely to have.
fn usual_headers(names: impl Iterator<Item = String>) -> Vec<String> {
    let stems = names.filter_map(|name| Some(name.rsplit("::").last()?.to_ascii_lowercase()));
    let stems = BTreeSet::from_iter(stems.filter(|stem| !["", "threads"].contains(&stem.as_str())));
    stems.into_iter().flat_map(|stem| [format!("{stem}.h"), stem]).collect()
}

/// The target that stands for something outside the build.
pub fn external_target(id: TargetId, external: External) -> Target {
    let mut target = Target { public: true, ..Target::new(id, "external") };
    if let Some(name) = &external.program {
        // Wrap the program in a script, because it may find its own files through its real path.
        let script = File::generated(&target.id, &target.id.label.name);
        let content = format!("#!/bin/sh\nexec '{}' \"$@\"\n", name.replace('\'', r"'\''"));
        let write = Command::Write { content: content.into() };
        target.actions = List::always([Action::new(vec![script.clone()], List::new(), write)]);
        target.files = List::always([script]);
        target.executable = target.files.clone();
        target.runfiles.files = target.files.clone();
    }
    Target { kind: Kind::External(Box::new(external)), ..target }
}

pub(super) fn fill(text: &str, label: &Label) -> String {
    text.replace("{package}", &label.package.path).replace("{name}", &label.name)
}
