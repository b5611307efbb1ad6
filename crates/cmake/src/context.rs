//! What every part of the emitter shares, and how a CMakeLists.txt spells paths.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;

use itertools::Itertools;
use unbazel_ir::{
    Condition, ExecPath, FastSet, File, Language, Layout, List, Package, PackageId, Piece, Project,
    Root, StatusFile, Target, Word,
};

use crate::conditions::Conditions;
use crate::item::item;
use crate::names::Names;
use crate::plan::Plan;
use crate::shared::SharedOptions;
use crate::survey::Survey;
use crate::syntax::Arg;
use crate::views::View;

/// Our folder in the output, for all that belongs to no package of the main repository.
pub const OWN_FOLDER: &str = "unbazel-cmake";

pub struct Context<'a> {
    pub project: &'a Project,
    pub layout: &'a Layout,
    pub names: &'a Names,
    pub plan: &'a Plan<'a>,
    pub conditions: Conditions<'a>,
    pub shared: &'a SharedOptions<'a>,
    pub survey: &'a Survey<'a>,
    pub uses_cxx: bool,
}

impl<'a> Context<'a> {
    /// Runs `work` with the context of a project.
    pub fn with<T>(
        project: &Project,
        layout: &Layout,
        work: impl for<'c> FnOnce(&'c Context<'c>) -> T,
    ) -> T {
        let names = &Names::new(project);
        let plan = &Plan::new(project);
        let shared = || SharedOptions::new(&plan.targets.all, names);
        let (shared, survey) = &rayon::join(shared, || Survey::new(project, plan, names));
        let uses_cxx = survey.compilers.contains(&Language::Cxx);
        let conditions = Conditions::new(project, names);
        work(&Context { project, layout, names, plan, conditions, shared, survey, uses_cxx })
    }

    /// A function that makes copies of the context for other threads. Each copy names its own
    /// conditions, so the caller must [adopt](Conditions::adopt) those afterwards.
    pub fn forks(&self) -> impl Fn() -> Context<'a> + Sync + use<'a> {
        let Self { project, layout, names, plan, shared, survey, uses_cxx, .. } = *self;
        move || {
            let conditions = Conditions::new(project, names);
            Self { project, layout, names, plan, conditions, shared, survey, uses_cxx }
        }
    }

    /// The full path of a file or folder.
    pub fn path(&self, path: &ExecPath) -> Arg {
        let text = path.exec_text();
        if let Some(rest) = text.strip_prefix(Root::Bin(Default::default()).path().as_str()) {
            Arg::variable("UNBAZEL_BIN").then(rest)
        } else if text.starts_with("bazel-out/") {
            Arg::variable("UNBAZEL_OUT").child(&text)
        } else if !path.repo.is_main() {
            Arg::variable("UNBAZEL_EXECROOT").child(&text)
        } else if self.layout.is_in_place() {
            Arg::variable("PROJECT_SOURCE_DIR").child(&text)
        } else {
            Arg::variable("UNBAZEL_WORKSPACE").child(&text)
        }
    }

    /// One of the project's own variables, such as `${ACME_IQUOTE}`.
    pub fn variable(&self, words: &str) -> Arg {
        Arg::variable(self.names.variable(words))
    }

    pub fn word(&self, word: &Word) -> Arg {
        spell_word(word, |path| self.path(path))
    }

    /// The CMake target to build so that `file` exists.
    pub fn maker(&self, file: &File) -> Option<String> {
        if StatusFile::of(file).is_some() {
            return Some(self.status_target());
        }
        let owner = self.plan.targets.get(file.owner.as_ref()?)?;
        let all = self.survey.makers.get(&file.location).map_or(&[][..], Vec::as_slice);
        let maker = all.iter().find(|it| *it.owner == owner.id).or(all.first());
        Some(maker.map_or_else(|| self.names.target(&owner.id), |it| it.name.clone()))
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

pub fn spell_word(word: &Word, path: impl Fn(&ExecPath) -> Arg) -> Arg {
    word.0.iter().fold(Arg::default(), |arg, piece| match piece {
        Piece::Text(text) => arg.then(text),
        Piece::Path(location) => arg.then(path(location)),
    })
}

/// A file as an item for a support function.
pub fn exec_item(file: &File) -> Arg {
    item(&file.exec_text())
}

/// The CMakeLists.txt of a package, in which `src` and `bin` stand for the package's two folders.
pub struct Scope<'a> {
    pub cx: &'a Context<'a>,
    pub package: &'a PackageId,
    pub lists: SharedOptions<'a>,
    /// The views of sources, and the others that several of its targets have, by name and with their roots.
    pub stated_views: BTreeMap<&'a str, (&'a ExecPath, &'a View)>,
    targets: &'a [Target],
    /// The sources that several of those have, or `None` if a glob may find any.
    shared_sources: OnceCell<Option<FastSet<File>>>,
    pub uses_src: Cell<bool>,
    pub uses_bin: Cell<bool>,
    /// Whether it makes links for [prefixes](crate::prefixes).
    pub has_prefixes: Cell<bool>,
}

impl<'a> Scope<'a> {
    pub fn new(cx: &'a Context<'a>, package: &'a Package) -> Self {
        let defined = package.targets.iter().filter(|it| !cx.plan.defined(&it.id).is_never());
        let lists = SharedOptions::of_package(defined.clone(), cx.names);
        let views = defined.filter_map(|it| cx.survey.views.hidden.get(&it.id)).flatten();
        let of_sources = views.clone().filter(|(root, _)| root.root == Root::Source);
        let stated = of_sources.chain(views.duplicates_by(|(_, view)| &view.name));
        Self {
            cx,
            package: &package.id,
            lists,
            stated_views: stated.map(|(root, view)| (&*view.name, (root, view))).collect(),
            targets: &package.targets,
            shared_sources: OnceCell::new(),
            uses_src: Cell::new(false),
            uses_bin: Cell::new(false),
            has_prefixes: Cell::new(false),
        }
    }

    /// Whether more than one target of the package may compile `source`.
    pub fn shares_source(&self, source: &File) -> bool {
        let find = || {
            let all = self.targets.iter().filter_map(|it| it.kind.cc());
            let sources = all.clone().flat_map(|cc| cc.srcs.values().unique());
            all.clone()
                .all(|cc| cc.src_globs.is_empty())
                .then(|| sources.duplicates().cloned().collect())
        };
        self.shared_sources.get_or_init(find).as_ref().is_none_or(|it| it.contains(source))
    }

    fn in_package<'p>(&self, path: &'p ExecPath) -> Option<&'p str> {
        // The files of the workspace status count as sources, but lie in the build folder.
        let is_own = path.repo == self.package.repo && !path.path.starts_with("bazel-out/");
        path.path.below(&self.package.path).filter(|_| is_own)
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
