//! Lets another build system build Rust targets by calling Cargo.
//!
//! The Rust targets, with all that they need, become a Cargo workspace inside that system's output.
//! In the project that it is given, each is replaced by an ordinary action that runs Cargo there.

use std::collections::{BTreeSet, HashMap};

use unbazel_ir::{
    Action, Cc, CcLibrary, Command, Condition, CrateKind, Emitted, FastSet, File, Kind, Layout,
    Linkage, List, Prebuilt, Project, RelPath, Repo, Repository, RepositorySource, RustCrate,
    Setting, SettingType, Status, Target, TargetId, Test, Word,
};
use unbazel_plan::edges::{self, cc_libraries};
use unbazel_plan::{Edge, Part, Targets};

use crate::manifest::join_paths;
use crate::plan::rust::{crate_of, needs::source_path};
use crate::plan::{Plan, Variables, only_forwards};

/// Where the Cargo workspace lies in the other output.
pub const FOLDER: &str = "unbazel-rust";

/// The output of `emit` for the project, and beside it the Cargo workspace that it calls.
/// `output` is the relative path from the workspace root to the output folder.
pub fn delegate(
    project: &Project,
    layout: &Layout,
    output: &str,
    emit: fn(&Project, &Layout) -> Emitted,
) -> Emitted {
    if !project.targets().any(is_rust) {
        return emit(project, layout);
    }
    let targets = Targets::new(project.targets());
    let part = rust_part(project, &targets);
    let inner = Layout { workspace: join_paths(&["..", &layout.workspace]) };
    let plan = Plan::new(&part, &inner, &Variables::All);
    let cargo = crate::emit_plan(&plan);

    let repo = Repo::named("unbazel_rust");
    let caller = Caller { plan: &plan, repo: &repo, linked: linked_by_c(project, &targets) };
    let mut outer = project.clone();
    for package in &mut outer.packages {
        package
            .targets
            .retain(|target| !is_only_a_crate(target) || caller.linked.contains(&target.id));
        package.targets.iter_mut().for_each(|target| caller.replace(target, &targets));
    }
    outer.packages.retain(|package| !package.targets.is_empty());
    let source = RepositorySource::Local(join_paths(&[output, FOLDER]));
    outer.repositories.push(Repository::new(repo.clone(), source));

    let mut emitted = emit(&outer, layout);
    for (path, file) in cargo.files {
        emitted.files.insert(RelPath::default().child(FOLDER).child(&path), file);
    }
    // A Rust target that Cargo cannot build was not replaced, so the other back end has refused it
    // for being Rust. Cargo's reason is the useful one.
    let statuses: HashMap<_, _> =
        cargo.shortfalls.iter().map(|it| (&it.label, &it.status)).collect();
    for outcome in &mut emitted.shortfalls {
        outcome.status = match (&outcome.status, statuses.get(&outcome.label).copied()) {
            (Status::Converted { .. }, _) | (_, None) => continue,
            (_, Some(Status::Converted { except })) => {
                Status::Blocked(except.values().cloned().collect())
            }
            (_, Some(status)) => status.clone(),
        };
    }
    emitted
}

fn is_rust(target: &Target) -> bool {
    matches!(target.kind, Kind::Rust(_))
}

fn is_only_a_crate(target: &Target) -> bool {
    matches!(&target.kind, Kind::External(external) if external.is_only_a_crate())
}

/// What compiling the Rust targets needs. The other build system runs them, and lays out their data.
fn rust_part(project: &Project, targets: &Targets) -> Project {
    let roots = project.targets().filter(|target| is_rust(target)).map(|target| &target.id);
    let kept = targets.closure(roots, |target| {
        let is_rust_test = is_rust(target) && target.test.is_some();
        edges::targets_of(target, |part| !is_rust_test || matches!(part, Part::Crate))
    });
    let mut part = project.clone();
    for package in &mut part.packages {
        package.targets.retain(|target| kept.contains(&target.id));
        for target in &mut package.targets {
            target.by_default = is_rust(target);
            if target.test.take().is_some() && is_rust(target) {
                target.runfiles = Default::default();
            }
        }
    }
    part
}

/// The libraries that C and C++ really link, rather than just an alias that nothing uses.
fn linked_by_c<'a>(project: &'a Project, targets: &Targets<'a>) -> FastSet<&'a TargetId> {
    let roots =
        project.targets().filter(|target| target.kind.cc().is_some() && !only_forwards(target));
    let mut linked = targets.closure(roots.map(|target| &target.id), |target| match &target.kind {
        Kind::Rust(rust) => rust
            .dependencies()
            .filter(|id| targets.get(id).is_some_and(|other| !is_only_a_crate(other)))
            .collect(),
        _ => Vec::from_iter(cc_libraries(target)),
    });
    // A crate that only other crates use is inside their archives.
    let named: FastSet<_> = project.targets().flat_map(cc_libraries).collect();
    linked
        .retain(|id| targets.get(id).is_some_and(|target| !is_rust(target)) || named.contains(id));
    linked
}

/// Replaces Rust targets by actions that call Cargo.
struct Caller<'a> {
    plan: &'a Plan<'a>,
    /// The local repository through which the other build sees the Cargo workspace.
    repo: &'a Repo,
    linked: FastSet<&'a TargetId>,
}

impl<'a> Caller<'a> {
    fn replace(&self, target: &mut Target, targets: &Targets) {
        if only_forwards(target) && !self.linked.contains(&target.id) {
            let reached = targets.closure(targets.get(&target.id).map(|own| &own.id), |other| {
                let cc = other.kind.cc().filter(|_| only_forwards(other));
                cc.into_iter().flat_map(|cc| cc.deps.values()).collect()
            });
            let mut reached = reached.iter().filter_map(|id| targets.get(id));
            if reached.any(|other| is_rust(other) || is_only_a_crate(other)) {
                target.kind = Kind::Files;
            }
        }
        let Some(original) = self.plan.targets.get(&target.id) else { return };
        let Kind::Rust(rust) = &original.kind else { return };
        if self.plan.reach.gaps.has_any(original) {
            return;
        }
        target.kind = Kind::Files;
        // A build script runs as part of the crates that list it.
        let Some(home) = self.plan.crates.home_of(original).filter(|_| rust.script().is_none())
        else {
            target.files = List::new();
            return;
        };
        let mut output = rust.output.clone();
        let is_linked = self.linked.contains(&target.id);
        if is_linked && rust.kind == CrateKind::Library {
            output = File::generated(
                &target.id,
                &format!("lib{}.a", target.id.label.name.replace('/', "_")),
            );
        }
        let manifest = File::source(self.repo.clone(), home.package.folder.child("Cargo.toml"));
        let mut script = self.prologue(&manifest, &output);
        let name =
            crate_of(home.owner).map_or("", |host| self.plan.crates.name_of(home.owner, host));
        let selection = match (&rust.kind, crate_of(home.owner).map(|host| &host.kind)) {
            (CrateKind::Test { .. }, Some(CrateKind::Test { .. }))
            | (CrateKind::Test { of: None, .. }, _) => {
                format!("--test {}", rust.name)
            }
            (_, Some(CrateKind::Binary)) => format!("--bin {name}"),
            _ => "--lib".to_owned(),
        };
        let selection = match crate::rust::publisher(self.plan, rust) {
            Some(package) => format!("--package {} {selection}", quote(&package)),
            None => selection,
        };
        script.push(Condition::ALWAYS, commands(rust, &selection, name, is_linked));
        let action = Action {
            outputs: vec![output.clone()],
            inputs: self.inputs(original, manifest),
            tools: List::new(),
            message: Some(format!("Building {} with Cargo", target.id)),
            command: Command::Shell { script: script.map(|text| text.into()) },
            on_windows: None,
            environment: unbazel_ir::Environment::Callers,
            more_env: Vec::new(),
        };
        target.actions.push(Condition::ALWAYS, action);
        target.files = List::always([output.clone()]);
        if let Some(test) = &mut target.test {
            let package = target.id.label.package.path.to_string();
            test.env.push(Condition::ALWAYS, ("CARGO_MANIFEST_DIR".to_owned(), package));
            target.executable = target.files.clone();
            target.runfiles.files.push(Condition::ALWAYS, output.clone());
            target.runfiles.files = std::mem::take(&mut target.runfiles.files).merged();
        }
        if is_linked {
            target.kind =
                Kind::CcLibrary(Box::new(CcLibrary::new(self.library(original, rust, output))));
        }
    }

    fn library(&self, target: &'a Target, rust: &RustCrate, file: File) -> Cc {
        if rust.kind == CrateKind::SharedLibrary {
            return Cc {
                prebuilt: List::always([Prebuilt { file, linkage: Linkage::Shared }]),
                ..Cc::default()
            };
        }
        let linux = Condition::is(Setting::Os, "linux");
        Cc {
            prebuilt: List::always([Prebuilt { file, linkage: Linkage::Static }]),
            deps: self.plan.native.closure(target).map(|id| (*id).clone()),
            linkopts: ["-lpthread", "-ldl"]
                .map(|option| (linux.clone(), Word::text(option)))
                .into_iter()
                .collect(),
            ..Cc::default()
        }
    }

    /// Every source that Cargo may read for the target, so that it is called when one changes.
    fn inputs(&self, target: &Target, manifest: File) -> List<File> {
        let targets = &self.plan.targets;
        let own = targets.get(&target.id).map(|own| &own.id);
        let needed = targets.closure(own, |other| {
            let edges = edges::of(other, |_| true).into_iter().map(|edge| edge.value);
            edges
                .filter(|edge| !matches!(edge, Edge::Runfiles(_)))
                .filter_map(Edge::target)
                .collect()
        });
        let is_local = |file: &&File| source_path(self.plan, file).is_some();
        let files = needed
            .iter()
            .filter_map(|id| targets.get(id))
            .flat_map(|other| other.mentioned_files());
        let root = File::source(self.repo.clone(), RelPath::default().child("Cargo.toml"));
        let mut files = BTreeSet::from_iter(files.filter(is_local).cloned());
        files.extend([root, manifest]);
        List::always(files)
    }

    /// The start of a script, which hands on the settings that Cargo's side reads.
    fn prologue(&self, manifest: &File, output: &File) -> List<String> {
        let (conditions, settings) = (&self.plan.conditions, &self.plan.conditions.settings);
        let mut script = List::always([format!(
            "set -euo pipefail\nmanifest=$(realpath {})\nout=$PWD/{}\nbuilt=$(realpath bazel-out/cargo)\nprofile=dev folder=debug\n",
            quote(&manifest.exec_path()),
            quote(&output.exec_path()),
        )]);
        script.push(
            Condition::is(Setting::CompilationMode, "opt"),
            "profile=release folder=release\n".to_owned(),
        );
        let mode = settings.variable("compilation-mode");
        let mut exported = vec![mode.clone()];
        for name in ["fastbuild", "dbg", "opt"] {
            script.push(
                Condition::is(Setting::CompilationMode, name),
                format!("export {mode}={name}\n"),
            );
        }
        for (setting, variable) in &settings.all {
            let (name, tests) = (settings.variable(&variable.name), conditions.tests_of(setting));
            if tests.is_empty() {
                continue;
            }
            script.push(Condition::ALWAYS, format!("export {name}=\n"));
            exported.push(name.clone());
            let spell = |items: &[String]| match variable.info.kind {
                SettingType::List => {
                    quote(&items.iter().map(|item| quote(item)).collect::<Vec<_>>().join(" "))
                }
                _ => quote(&items.concat()),
            };
            for item in tests
                .iter()
                .filter_map(|test| if let Test::Has(item) = test { Some(item) } else { None })
            {
                let line = format!("{name}+=' '{}\n", spell(std::slice::from_ref(item)));
                script.push(Condition::has(setting.clone(), item), line);
            }
            let tested = tests
                .iter()
                .filter_map(|test| if let Test::Is(value) = test { Some(value) } else { None });
            for value in BTreeSet::from_iter(tested.chain(variable.info.allowed.iter().flatten())) {
                script.push(
                    Condition::is(setting.clone(), value.clone()),
                    format!("{name}={}\n", spell(value.items())),
                );
            }
        }
        let call = "run() { cd \"${manifest%/*}\"; cargo \"$1\" --quiet --manifest-path \"$manifest\" --target-dir \"$built\" --profile $profile \"${@:2}\"; }\n";
        script.push(Condition::ALWAYS, format!("settings='{}'\n{call}", exported.join(" ")));
        script
    }
}

/// The end of a script, which leaves the result in `$out`.
fn commands(rust: &RustCrate, selection: &str, name: &str, is_linked: bool) -> String {
    let copy = |file: String| format!("cp \"$built/$folder\"/{file} \"$out\"\n");
    match rust.kind {
        CrateKind::Binary => format!("run build {selection}\n{}", copy(name.to_owned())),
        CrateKind::SharedLibrary => {
            format!("run build --lib\n[[ $OSTYPE == darwin* ]] && end=dylib || end=so\n{}", copy(format!("lib{name}.$end")))
        }
        CrateKind::Library | CrateKind::StaticLibrary if is_linked || rust.kind == CrateKind::StaticLibrary => {
            format!("run rustc --lib --crate-type=staticlib\n{}", copy(format!("lib{name}.a")))
        }
        CrateKind::Test { .. } => format!(
            "program=$(run test --no-run {selection} --message-format=json-render-diagnostics |\n  \
             sed -n 's/.*\"test\":true}},\"features\".*\"executable\":\"\\([^\"]*\\)\".*/\\1/p')\ncp \"$program\" \"$out\"\n"
        ),
        // Cargo compiles the examples when it runs them, so the test is a script that calls it.
        CrateKind::DocTest { .. } => "run build --lib\n\
             { echo '#!/usr/bin/env bash'; declare -p manifest built profile HOME ${!CARGO_HOME*} ${!RUSTUP_*} $settings; declare -f run; echo 'run test --doc'; } > \"$out\"\n"
            .to_owned(),
        _ => "run build --lib\ntouch \"$out\"\n".to_owned(),
    }
}

fn quote(word: &str) -> String {
    shlex::try_quote(&word.replace('\0', "")).map(String::from).unwrap_or_default()
}
