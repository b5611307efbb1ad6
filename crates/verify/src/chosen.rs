//! The converted project in one configuration.

use std::collections::HashMap;

use itertools::Itertools;
use unbazel_ir::graph::{post_order, pre_order};
use unbazel_ir::{
    Atom, Condition, Configuration, FastMap, Label, List, Project, Setting, Target, TargetId, Value,
};

pub struct Chosen<'a> {
    pub project: &'a Project,
    /// The settings that the command line gives, including its additions to repeatable options.
    pub given: &'a Configuration,
    values: Configuration,
    index: FastMap<&'a TargetId, &'a Target>,
    variants: HashMap<&'a Label, Vec<&'a Target>>,
}

/// In which order [`Chosen::walk`] lists targets. Each comes once.
pub enum Order {
    /// A target, then its dependencies from left to right.
    Pre,
    /// Its dependencies from left to right, then the target.
    Post,
    /// Each target before all that it depends on.
    Link,
}

impl<'a> Chosen<'a> {
    /// `compiler` is the compiler of Bazel's toolchain. The target platform is this machine, unless
    /// `given` names another.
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
        let variants = project.targets().into_group_map_by(|target| &target.id.label);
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

    /// The value of one of Bazel's other options, unless it is empty.
    pub fn option(&self, name: &str) -> Option<&str> {
        let items = self.values.get(&Setting::option(name))?.items();
        items.last().map(String::as_str).filter(|text| !text.is_empty())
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
        let next = |id: &'a TargetId| {
            edges(self.index[id]).into_iter().filter(|it| self.index.contains_key(it))
        };
        let ids = match order {
            Order::Pre => pre_order([&root.id], next),
            Order::Post => post_order([&root.id], |id| next(id).rev()),
            Order::Link => post_order([&root.id], next).into_iter().rev().collect(),
        };
        ids.into_iter().map(|id| self.index[id]).collect()
    }
}
