//! Facts about the whole project that decide how a single target is written.

use std::collections::BTreeSet;

use unbazel_ir::graph::reachable;
use unbazel_ir::{
    Action, Cc, Command, Condition, ExecPath, FastMap, FastSet, File, IncludeKind, Kind, Language,
    List, Project, Repo, Root, StatusFile, Target, TargetId, Word,
};
use unbazel_plan::edges::cc_files;

use crate::installed::Installed;
use crate::macros::Inherited;
use crate::missing::Users;
use crate::names::Names;
use crate::plan::{Plan, actions_by_output};
use crate::root_paths::source_root;
use crate::views::Views;

/// The custom target that makes an output of an action.
pub struct Maker<'a> {
    pub name: String,
    /// The target that has the action, and the condition under which it does.
    pub owner: &'a TargetId,
    pub when: Condition,
    /// Whether CMake [writes the file](is_written) when it configures, so that nothing has to wait for it.
    pub is_written: bool,
}

/// Bazel lets several targets have one and the same action. Those are in the order of their definitions.
pub type Makers<'a> = FastMap<&'a ExecPath, Vec<Maker<'a>>>;

pub struct Survey<'a> {
    pub makers: Makers<'a>,
    pub macros: Inherited<'a>,
    pub views: Views<'a>,
    /// The indexes of the libraries that stay static under `BUILD_SHARED_LIBS`.
    archives: FastSet<usize>,
    pub installed: Installed<'a>,
    pub users: Users,
    /// The languages that the project needs a compiler for.
    pub compilers: BTreeSet<Language>,
    pub has_c_sources: bool,
    /// Whether another repository has C or C++ targets.
    pub has_external_code: bool,
    /// The repositories that have a C or C++ target with a generated file.
    pub generating: BTreeSet<&'a Repo>,
    /// Whether some folder is given with `-iquote`, which puts it before all include folders.
    pub has_quoted_folders: bool,
    /// Whether some target names the main repository's root as an include folder, which may make it a system folder.
    pub has_root_in_includes: bool,
}

impl<'a> Survey<'a> {
    pub fn new(project: &Project, plan: &Plan<'a>, names: &Names) -> Self {
        let targets = &plan.targets.all;
        let (views, ((makers, macros), (installed, compilers))) = rayon::join(
            || Views::new(&plan.targets),
            || {
                rayon::join(
                    || (makers(plan, names), Inherited::new(&plan.targets)),
                    || (Installed::new(project, plan, names), compilers(targets)),
                )
            },
        );
        let compiled =
            || targets.iter().copied().filter_map(|target| Some((&target.id, target.kind.cc()?)));
        let generating = compiled().filter(|(_, cc)| reads_generated(cc));
        let is_quoted = |(id, cc): (&TargetId, &Cc)| {
            !id.variant.is_default() || cc.includes.values().any(|it| it.kind == IncludeKind::Quote)
        };
        let root = source_root(&Repo::MAIN);
        Self {
            makers,
            macros,
            views,
            archives: archives(plan, &installed),
            installed,
            users: Users::new(plan, names),
            compilers,
            has_c_sources: compiled().any(|(_, cc)| languages(cc).contains(&Language::C)),
            has_external_code: compiled().any(|(id, _)| !id.label.repo().is_main()),
            generating: generating.map(|(id, _)| id.label.repo()).collect(),
            has_quoted_folders: project.hiding.keys().any(|it| it.path.is_empty())
                || !project.decoys.is_empty()
                || compiled().any(is_quoted),
            has_root_in_includes: compiled()
                .any(|(_, cc)| cc.includes.values().any(|it| it.folder == root)),
        }
    }

    /// Whether a library is static even under `BUILD_SHARED_LIBS`.
    pub fn stays_static(&self, plan: &Plan, target: &Target) -> bool {
        matches!(&target.kind, Kind::CcLibrary(it) if !it.linkstatic.is_never())
            || plan.targets.index(&target.id).is_some_and(|it| self.archives.contains(&it))
    }
}

/// The languages that a target compiles. A glob or a generated folder may have any.
pub fn languages(cc: &Cc) -> BTreeSet<Language> {
    let mut found = BTreeSet::new();
    for file in cc.srcs.values() {
        match file.is_directory {
            true => found.extend([Language::C, Language::Cxx]),
            false => found.extend(Language::of(file.extension())),
        }
    }
    for pattern in cc.src_globs.values().flat_map(|glob| &glob.include) {
        let extension = pattern.rsplit_once('.').map(|(_, extension)| extension);
        match extension.filter(|extension| !extension.contains(['*', '?', '/'])) {
            Some(extension) => found.extend(Language::of(extension)),
            None => found.extend([Language::C, Language::Cxx, Language::Assembly]),
        }
    }
    found
}

/// The languages that the project needs a compiler for, if only to link what it does not compile
/// itself. C is among them if it has any C or C++ target.
fn compilers(targets: &[&Target]) -> BTreeSet<Language> {
    let mut found = BTreeSet::new();
    for target in targets {
        let is_foreign = match target.kind.cc() {
            Some(cc) => {
                found.extend(languages(cc).into_iter().chain([Language::C]));
                !cc.prebuilt.is_empty()
            }
            None => matches!(&target.kind, Kind::External(it) if it.program.is_none()),
        };
        found.extend(is_foreign.then_some(Language::Cxx));
        if target.actions.values().any(|it| it.environment == unbazel_ir::Environment::Toolchain) {
            found.extend([Language::C, Language::Cxx]);
        }
    }
    found
}

/// The libraries that cannot be shared: those that are used as files or hide their symbols, and those of a fully
/// static program. Nor can the private ones of a shared object, since CMake exports that only with all that it loads.
fn archives(plan: &Plan, installed: &Installed) -> FastSet<usize> {
    let has =
        |words: &List<Word>, option| words.values().any(|word| word.as_text() == Some(option));
    let mut found =
        plan.linked_by(|it| it.kind.cc().is_some_and(|cc| has(&cc.linkopts, "-static")));
    let held = plan.linked_by(|it| matches!(&it.kind, Kind::CcBinary(it) if it.linkshared));
    found.extend(held.difference(&installed.libraries));
    for (index, target) in plan.targets.all.iter().enumerate() {
        if let Kind::CcLibrary(library) = &target.kind
            && (library.archive.is_some() || has(&library.cc.copts, "-fvisibility=hidden"))
        {
            found.insert(index);
        }
    }
    found
}

/// The custom target for each output. It is the Bazel target's own, unless that is a library or a
/// program: then `+inputs` makes what it is built from, and `+outputs` the rest.
fn makers<'a>(plan: &Plan<'a>, names: &Names) -> Makers<'a> {
    let mut makers = Makers::default();
    for target in plan.targets.all.iter().filter(|target| !target.actions.is_empty()) {
        let name = names.target(&target.id);
        let before = made_before_compiling(target);
        for action in plan.actions(target) {
            let outputs = action.value.outputs.iter().map(|file| &file.location);
            let suffix = match target.kind.cc() {
                None => "",
                Some(_) if outputs.clone().any(|path| before.contains(path)) => "+inputs",
                Some(_) => "+outputs",
            };
            for path in outputs {
                let all = makers.entry(path).or_default();
                let earlier = all.pop_if(|it| *it.owner == target.id);
                let is_written =
                    is_written(&action.value) && earlier.as_ref().is_none_or(|it| it.is_written);
                let when = earlier.map_or(action.when.clone(), |it| it.when.or(&action.when));
                all.push(Maker {
                    name: format!("{name}{suffix}"),
                    owner: &target.id,
                    when,
                    is_written,
                });
            }
        }
    }
    makers
}

/// Whether CMake's own commands can name a file.
pub fn is_plain(file: &File) -> bool {
    let is_usual = |byte: u8| byte.is_ascii_alphanumeric() || b"+-./_~ ".contains(&byte);
    !file.is_directory && file.exec_text().bytes().all(is_usual) && StatusFile::of(file).is_none()
}

/// Whether an action only writes a text or fills in a source, which CMake does when it configures.
pub fn is_written(action: &Action) -> bool {
    let has_text = match &action.command {
        Command::Write { .. } => true,
        Command::Template { template, .. } => {
            template.location.root == Root::Source && is_plain(template)
        }
        _ => false,
    };
    has_text && matches!(action.outputs.as_slice(), [output] if is_plain(output))
}

fn made_before_compiling(target: &Target) -> FastSet<&ExecPath> {
    let Some(cc) = target.kind.cc() else { return FastSet::default() };
    let actions = actions_by_output(target.actions.values());
    reachable(cc_files(cc).map(|(_, file)| &file.location), |path| {
        let makers = actions.get(path).into_iter().flatten();
        makers.flat_map(|it| it.inputs.values().chain(&it.outputs)).map(|file| &file.location)
    })
}

/// Whether a target's compilation reads a generated file of its own.
pub fn reads_generated(cc: &Cc) -> bool {
    let mut files = cc.srcs.values().chain(cc.hdrs.values()).chain(cc.other_hdrs.values());
    files.any(|file| file.location.root != Root::Source)
}
