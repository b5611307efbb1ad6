//! Short ways to make IR, and a folder in which to build it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command as Process;

use tempfile::TempDir;
use unbazel_ir::{
    Action, Cc, CcBinary, CcLibrary, Command, Condition, File, Kind, Label, Layout, List, Package,
    PackageId, Project, Repo, RepoName, Repository, RepositorySource, Target, TargetId, TestRun,
    UnresolvedLabel, Word,
};

pub const GENERATORS: [&str; 2] = ["Ninja", "Unix Makefiles"];

pub fn label(text: &str) -> Label {
    let label = UnresolvedLabel::parse(text).unwrap();
    let repo = match label.repo {
        RepoName::Apparent(name) => Repo::named(name),
        _ => Repo::MAIN,
    };
    label.resolve(repo, &PackageId::default())
}

pub fn id(text: &str) -> TargetId {
    label(text).into()
}

pub fn ids(labels: &[&str]) -> List<TargetId> {
    List::always(labels.iter().map(|label| id(label)))
}

pub fn source(text: &str) -> File {
    let label = label(text);
    File::source(label.repo().clone(), label.path())
}

pub fn strings<T: AsRef<str>>(texts: &[T]) -> List<String> {
    List::always(texts.iter().map(|text| text.as_ref().to_owned()))
}

pub fn words<T: AsRef<str>>(texts: &[T]) -> List<Word> {
    strings(texts).map(|text| Word::text(text))
}

pub fn cc(srcs: &[&str], deps: &[&str]) -> Cc {
    Cc {
        srcs: List::always(srcs.iter().map(|file| source(file))),
        deps: ids(deps),
        ..Cc::default()
    }
}

pub fn target(label: &str, kind: Kind) -> Target {
    Target { kind, by_default: true, ..Target::new(id(label), "rule") }
}

pub fn library(label: &str, cc: Cc) -> Target {
    target(label, Kind::CcLibrary(Box::new(CcLibrary::new(cc))))
}

/// Makes `file` the program of `target`.
pub fn executable(mut target: Target, file: File) -> Target {
    target.files = List::always([file]);
    target.executable = target.files.clone();
    target.runfiles.files = target.files.clone();
    target
}

pub fn binary(label: &str, cc: Cc, linkstatic: bool) -> Target {
    let output = File::generated(&id(label), &id(label).label.name);
    let linkstatic = Condition::constant(linkstatic);
    let binary = CcBinary { cc, output: output.clone(), linkshared: false, linkstatic };
    executable(target(label, Kind::CcBinary(Box::new(binary))), output)
}

pub fn test(target: Target, args: List<String>) -> Target {
    let (env, shards, size) = (List::new(), List::always([1]), "medium".into());
    let test = Some(TestRun {
        inherited_env: List::new(),
        args,
        env,
        shards,
        timeout: 300,
        size,
        flaky: false,
    });
    Target { test, testonly: true, ..target }
}

pub fn cc_test(label: &str, cc: Cc) -> Target {
    test(binary(label, cc, true), List::new())
}

/// A target that makes the file `output` of its package.
pub fn rule(label: &str, output: &str, inputs: &[File], command: Command) -> (Target, File) {
    let mut target = target(label, Kind::Files);
    let file = File::generated(&target.id, output);
    let (outputs, inputs) = (vec![file.clone()], List::always(inputs.to_vec()));
    let action = Action::new(outputs, inputs, command);
    target.actions = List::always([action]);
    target.files = List::always([file.clone()]);
    (target, file)
}

pub fn shell(script: &str) -> Command {
    Command::Shell { script: List::always([script.into()]) }
}

pub fn repository(repo: Repo, source: RepositorySource) -> Repository {
    Repository::new(repo, source)
}

pub fn project(targets: impl IntoIterator<Item = Target>) -> Project {
    let mut packages: Vec<Package> = Vec::new();
    for target in targets {
        let id = target.id.label.package.clone();
        match packages.iter_mut().find(|package| package.id == id) {
            Some(package) => package.targets.push(target),
            None => packages.push(Package {
                id,
                build_file: "BUILD".into(),
                comment: Vec::new(),
                targets: vec![target],
            }),
        }
    }
    packages.sort_by(|a, b| a.id.cmp(&b.id));
    Project {
        name: "acme".into(),
        workspace_name: "_main".into(),
        cxx_standard: 17,
        repositories: vec![repository(Repo::MAIN, RepositorySource::Local(".".into()))],
        packages,
        ..Project::default()
    }
}

/// The generated files but for the support files, as one text.
pub fn listing(project: &Project) -> String {
    let files = unbazel_cmake::emit(project, &Layout { workspace: ".".into() }).files;
    let shown = files.iter().filter(|(path, _)| !path.starts_with("unbazel-cmake/support"));
    let texts = shown
        .map(|(path, file)| format!("-- {path} --\n{}", String::from_utf8_lossy(&file.contents)));
    texts.collect::<Vec<_>>().join("\n")
}

/// A workspace and its build folder, both with a blank in their paths.
pub struct Build {
    root: TempDir,
    /// From the workspace.
    output: &'static str,
}

impl Build {
    pub fn new(project: &Project, files: &[(&str, &str)]) -> Self {
        Self::at(".", project, files)
    }

    /// `output` is `.` or one folder.
    pub fn at(output: &'static str, project: &Project, files: &[(&str, &str)]) -> Self {
        let mut root = tempfile::tempdir().unwrap();
        root.disable_cleanup(std::env::var_os("UNBAZEL_KEEP").is_some());
        let build = Self { root, output };
        files.iter().for_each(|(path, text)| build.write(path, text));
        build.convert(project);
        build
    }

    pub fn convert(&self, project: &Project) {
        let workspace = if self.output == "." { "." } else { ".." }.to_owned();
        for (path, file) in unbazel_cmake::emit(project, &Layout { workspace }).files {
            self.write(&format!("{}/{path}", self.output), file.contents);
        }
    }

    pub fn source(&self, path: &str) -> PathBuf {
        self.root.path().join("the sources").join(path)
    }

    pub fn built(&self, path: &str) -> PathBuf {
        self.root.path().join("the build").join(path)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.source(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// A file of bazel-bin.
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.built("bazel-bin").join(path)).unwrap()
    }

    /// What a program prints, as the error if it fails.
    pub fn run(&self, program: impl AsRef<Path>, args: &[&str]) -> Result<String, String> {
        fs::create_dir_all(self.built("")).unwrap();
        let mut process = Process::new(program.as_ref());
        let output = process.args(args).current_dir(self.built("")).output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if output.status.success() { Ok(text) } else { Err(text) }
    }

    pub fn configure(&self, generator: &str, options: &[&str]) -> Result<String, String> {
        let source = self.source(self.output);
        self.run("cmake", &[&["-G", generator, source.to_str().unwrap()], options].concat())
    }

    #[track_caller]
    pub fn make(&self) -> String {
        succeeds(self.run("cmake", &["--build", "."]))
    }

    /// Configures, builds and tests, checks that a second build does nothing, and counts the tests.
    #[track_caller]
    pub fn check(&self, generator: &str, options: &[&str]) -> usize {
        succeeds(self.configure(generator, options));
        self.make();
        let report = succeeds(self.run("ctest", &["--output-on-failure"]));
        let again = self.make();
        let is_idle = |line: &str| {
            line.contains("no work to do")
                || line.contains("Built target")
                || line.contains("Consolidate")
        };
        assert!(again.lines().all(is_idle), "a second build did work:\n{again}");
        report.matches(" Passed ").count()
    }
}

#[track_caller]
pub fn succeeds(result: Result<String, String>) -> String {
    match result {
        Ok(text) => text,
        Err(text) => panic!("{text}"),
    }
}
