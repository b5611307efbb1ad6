//! What every part of the emitter shares, and how a CMakeLists.txt spells paths.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};

use indexmap::IndexSet;
use unbazel_ir::{
    Condition, ExecPath, FastMap, File, Language, Layout, List, Outcome, PackageId, Piece, Project,
    Root, StatusFile, TargetId, Word,
};

use crate::conditions::Conditions;
use crate::install::Installed;
use crate::item::item;
use crate::names::Names;
use crate::outline::Outline;
use crate::plan::Plan;
use crate::shared::SharedOptions;
use crate::syntax::Arg;
use crate::{actions, cc, shortfalls};

/// Our folder in the output, for all that belongs to no package of the main repository.
pub const OWN_FOLDER: &str = "unbazel-cmake";

pub struct Context<'a> {
    pub project: &'a Project,
    pub layout: &'a Layout,
    pub names: &'a Names,
    pub plan: &'a Plan<'a>,
    pub conditions: Conditions<'a>,
    /// The custom target that makes each output of an action.
    pub makers: &'a FastMap<&'a ExecPath, String>,
    /// The values that `defines` give each macro, anywhere in the project.
    pub defines: &'a HashMap<&'a str, IndexSet<&'a str>>,
    pub shared: &'a SharedOptions<'a>,
    /// Which of the plan's targets stay static under `BUILD_SHARED_LIBS`.
    pub archives: &'a [bool],
    pub installed: &'a Installed<'a>,
    /// The outcomes of the targets that CMake cannot build.
    pub shortfalls: &'a [Outcome],
    /// Those that its own targets need. For a slice, `uses_cxx` is of the whole.
    pub compilers: &'a BTreeSet<Language>,
    pub uses_cxx: bool,
}

impl<'a> Context<'a> {
    /// Runs `work` with the context of a project, or of a slice of the one that `whole` outlines.
    pub fn with<T>(
        project: &Project,
        layout: &Layout,
        whole: Option<&Outline>,
        work: impl for<'c> FnOnce(&'c Context<'c>) -> T,
    ) -> T {
        let names = Names::new(project);
        let (targets, shortfalls) = shortfalls::find(project);
        let shared = || match whole {
            Some(whole) => SharedOptions::like(&targets, &whole.shared),
            None => SharedOptions::new(&targets, &names),
        };
        let (plan, (shared, defines, compilers)) = rayon::join(
            || Plan::new(project, &targets, whole.is_some_and(|whole| whole.has_host_tools)),
            || (shared(), cc::public_defines(&targets), cc::compilers(&targets)),
        );
        let ((makers, archives), installed) = rayon::join(
            || (actions::makers(&plan, &names), cc::archives(&plan)),
            || Installed::new(&plan),
        );
        work(&Context {
            project,
            layout,
            names: &names,
            plan: &plan,
            conditions: Conditions::new(project, &names),
            makers: &makers,
            defines: &defines,
            shared: &shared,
            archives: &archives,
            installed: &installed,
            shortfalls: &shortfalls,
            compilers: &compilers,
            uses_cxx: whole.map_or(compilers.contains(&Language::Cxx), |whole| whole.uses_cxx),
        })
    }

    /// A maker of copies for other threads. Each names conditions by itself, so it must be
    /// [adopted](Conditions::adopt) afterwards.
    pub fn forks(&self) -> impl Fn() -> Context<'a> + Sync + use<'a> {
        #[rustfmt::skip]
        let Self { project, layout, names, plan, makers, defines, shared, archives, installed, shortfalls, compilers, uses_cxx, .. } = *self;
        move || {
            let conditions = Conditions::new(project, names);
            #[rustfmt::skip]
            let fork = Self { project, layout, names, plan, conditions, makers, defines, shared, archives, installed, shortfalls, compilers, uses_cxx };
            fork
        }
    }

    /// The full path of a file or folder.
    pub fn path(&self, path: &ExecPath) -> Arg {
        if path.root == Root::Source && path.repo.is_main() && !path.path.starts_with("bazel-out/")
        {
            Arg::variable("UNBAZEL_WORKSPACE").child(&path.path)
        } else {
            Arg::variable("UNBAZEL_EXECROOT").child(&path.exec_text())
        }
    }

    pub fn word(&self, word: &Word) -> Arg {
        spell_word(word, |path| self.path(path))
    }

    /// The CMake target to build so that `file` exists.
    pub fn maker(&self, file: &File) -> Option<String> {
        if StatusFile::of(file).is_some() {
            return Some(self.status_target());
        }
        let owner = self.plan.target(file.owner.as_ref()?)?;
        let maker = self.makers.get(&file.location).cloned();
        Some(maker.unwrap_or_else(|| self.names.target(&owner.id)))
    }

    /// The target that brings the workspace status up to date.
    pub fn status_target(&self) -> String {
        format!("{}+status", self.names.project)
    }

    /// The targets that make `files`, other than `own`.
    pub fn makers_of<'f>(
        &self,
        files: impl IntoIterator<Item = (&'f Condition, &'f File)>,
        own: &str,
    ) -> List<Arg> {
        let makers = files.into_iter().filter_map(|(when, file)| Some((when, self.maker(file)?)));
        let others = makers.filter(|(_, maker)| maker != own);
        others.map(|(when, maker)| (when.clone(), Arg::from(maker))).collect::<List<_>>().merged()
    }
}

fn spell_word(word: &Word, path: impl Fn(&ExecPath) -> Arg) -> Arg {
    word.0.iter().fold(Arg::default(), |arg, piece| match piece {
        Piece::Text(text) => arg.then(text),
        Piece::Path(location) => arg.then(path(location)),
    })
}

/// A file as an item for a support function.
pub fn exec_item(file: &File) -> Arg {
    item(&file.exec_text())
}

/// The variant of a target, unless it is the default one.
pub fn variant(id: &TargetId) -> Option<&str> {
    (!id.variant.is_default()).then(|| id.variant.name())
}

/// The CMakeLists.txt of a package, in which `src` and `bin` stand for the package's two folders.
pub struct Scope<'a> {
    pub cx: &'a Context<'a>,
    pub package: &'a PackageId,
    pub uses_src: Cell<bool>,
    pub uses_bin: Cell<bool>,
}

impl<'a> Scope<'a> {
    pub fn new(cx: &'a Context<'a>, package: &'a PackageId) -> Self {
        Self { cx, package, uses_src: Cell::new(false), uses_bin: Cell::new(false) }
    }

    fn in_package<'p>(&self, path: &'p ExecPath) -> Option<&'p str> {
        path.path.below(&self.package.path).filter(|_| path.repo == self.package.repo)
    }

    /// The full path of a file or folder.
    pub fn path(&self, path: &ExecPath) -> Arg {
        let (variable, used) = match &path.root {
            Root::Source => ("src", &self.uses_src),
            Root::Bin(variant) if variant.is_default() => ("bin", &self.uses_bin),
            Root::Bin(_) => return self.cx.path(path),
        };
        let Some(rest) = self.in_package(path) else { return self.cx.path(path) };
        used.set(true);
        Arg::variable(variable).child(rest)
    }

    /// A path for a command that starts from the current folder.
    pub fn short_path(&self, path: &ExecPath) -> Arg {
        let is_beside =
            self.cx.layout.is_in_place() && path.repo.is_main() && path.root == Root::Source;
        let is_keyword = |rest: &str| rest.bytes().all(|b| b.is_ascii_uppercase() || b == b'_');
        match self.in_package(path) {
            Some(rest) if is_beside && !is_keyword(rest) => rest.into(),
            _ => self.path(path),
        }
    }

    pub fn word(&self, word: &Word) -> Arg {
        spell_word(word, |path| self.path(path))
    }
}
