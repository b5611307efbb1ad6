//! The converted project in one configuration.

use std::collections::{HashMap, HashSet};

use unbazel_ir::{
    Atom, Condition, Configuration, FastMap, Label, List, Project, Setting, Target, TargetId, Value,
};

pub struct Chosen<'a> {
    pub project: &'a Project,
    /// What the command line adds to the project's baseline is here too.
    given: &'a Configuration,
    values: Configuration,
    index: FastMap<&'a TargetId, &'a Target>,
    variants: HashMap<&'a Label, Vec<&'a Target>>,
}

/// In which order [`Chosen::walk`] lists targets. Each comes once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// A target, then its dependencies from left to right.
    Pre,
    /// Its dependencies from left to right, then the target.
    Post,
    /// Each target before all that it depends on.
    Link,
}

impl<'a> Chosen<'a> {
    /// `compiler` is that of Bazel's toolchain. The platform is this machine, unless a flag says
    /// otherwise.
    pub fn new(project: &'a Project, given: &'a Configuration, compiler: Option<&str>) -> Self {
        let os = if cfg!(target_os = "macos") { "osx" } else { std::env::consts::OS };
        let cpu = match std::env::consts::ARCH {
            "x86" => "x86_32",
            "arm" => "aarch32",
            "powerpc64" => "ppc",
            same => same,
        };
        let mut values =
            Configuration::from([(Setting::Os, os.into()), (Setting::Cpu, cpu.into())]);
        values.extend(compiler.map(|compiler| (Setting::Compiler, compiler.into())));
        let host = Value::from(os);
        for info in &project.settings {
            let holding =
                info.default.iter().rfind(|it| it.when.holds(&|atom| atom.holds_for(&host)));
            values.extend(holding.map(|it| (info.setting.clone(), it.value.clone())));
        }
        values.extend(given.clone());
        let mut variants: HashMap<_, Vec<_>> = HashMap::new();
        for target in project.targets() {
            variants.entry(&target.id.label).or_default().push(target);
        }
        Self { project, given, values, index: project.index(), variants }
    }

    pub fn holds(&self, condition: &Condition) -> bool {
        condition.holds(&|atom: &Atom| {
            self.values.get(&atom.setting).is_some_and(|it| atom.holds_for(it))
        })
    }

    pub fn items<'b, T>(&self, list: &'b List<T>) -> Vec<&'b T> {
        list.iter().filter(|item| self.holds(&item.when)).map(|item| &item.value).collect()
    }

    /// What the command line adds to one of Bazel's repeated options.
    pub fn added(&self, option: &str) -> &[String] {
        self.given.get(&Setting::option(option)).map_or(&[], Value::items)
    }

    pub fn target(&self, id: &TargetId) -> Option<&'a Target> {
        self.index.get(id).copied()
    }

    pub fn variants(&self, label: &Label) -> &[&'a Target] {
        self.variants.get(label).map_or(&[], Vec::as_slice)
    }

    /// `root` and all that `edges` lead to from it.
    pub fn walk(
        &self,
        root: &'a Target,
        order: Order,
        edges: impl Fn(&'a Target) -> Vec<&'a TargetId>,
    ) -> Vec<&'a Target> {
        let (mut seen, mut listed) = (HashSet::new(), Vec::new());
        let mut pending = vec![(root, false)];
        while let Some((target, is_done)) = pending.pop() {
            if !is_done && !seen.insert(&target.id) {
                continue;
            }
            if is_done != (order == Order::Pre) {
                listed.push(target);
            }
            if !is_done {
                let mut next: Vec<_> =
                    edges(target).into_iter().filter_map(|id| self.target(id)).collect();
                // The last on the stack is visited first.
                if order != Order::Link {
                    next.reverse();
                }
                pending.push((target, true));
                pending.extend(next.into_iter().map(|dep| (dep, false)));
            }
        }
        if order == Order::Link {
            listed.reverse();
        }
        listed
    }
}
