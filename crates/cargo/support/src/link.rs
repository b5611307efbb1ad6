//! Archives and programs, linked by the C compiler in Bazel's order.

use std::env;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::fresh::refresh;
use crate::record::{Record, list};
use crate::runfiles::without_root;
use crate::sandbox::Sandbox;
use crate::system::{
    OrFail, create_parent, execute, file_name, remove, spelling, text, user_variable,
};
use crate::toolchain::{command_of, driver};
use crate::{Cc, Prebuilt, Target, msvc, os};

/// A library that the machine has.
#[derive(Default)]
pub struct SystemLibrary<'a> {
    pub pkg_config: &'a [&'a str],
    /// Names for `-l`, used if pkg-config does not know the library.
    pub link: &'a [&'a str],
}

pub(crate) const STATIC: &str = "static";
/// An archive, or a shared object in a program that is not `linkstatic`.
const DYNAMIC: &str = "dynamic";
pub(crate) const WHOLE: &str = "whole";
/// Like `DYNAMIC`, but the archive is linked whole.
pub(crate) const WHOLE_OR_DYNAMIC: &str = "whole or dynamic";
pub(crate) const SHARED: &str = "shared";

impl Target {
    /// `archive` is the path under which other targets use the archive as a file, if any does.
    pub fn cc_library(&mut self, cc: Cc, archive: Option<&str>) {
        let objects = self.objects_of(&cc);
        if !objects.is_empty() || archive.is_some() {
            let path = self.folder().join("library.a");
            let mut command = cc::Build::new().get_archiver();
            match msvc::is_used() {
                true => command.arg("/nologo").arg(format!("/OUT:{}", path.display())),
                false => command.arg("qcs").arg(&path),
            };
            command.args(&objects);
            self.record.extend(list::OBJECTS, objects.iter().map(|object| text(object)));
            // The objects need these options' runtime, which cannot come from the program.
            let is_needed = |it: &&&str| **it == "--coverage" || it.starts_with("-flto");
            self.record.extend(list::OBJECT_LINKOPTS, cc.copts.iter().filter(is_needed));
            self.make(command, &path, objects, &self.folder().join("archive.stamp"));
            let linkage = match (cc.alwayslink, cc.linkstatic) {
                (true, true) => WHOLE,
                (true, false) => WHOLE_OR_DYNAMIC,
                (false, true) => STATIC,
                (false, false) => DYNAMIC,
            };
            self.record.add(list::LIBRARIES, linkage, &text(&path));
            archive.into_iter().for_each(|name| self.record.add(list::FILES, name, &text(&path)));
        }
        self.export_link(&cc);
    }

    pub fn cc_binary(&mut self, cc: Cc, output: &str) {
        let lacks_suffix = os() == "windows" && !output.ends_with(".exe");
        self.link(&cc, output, if lacks_suffix { ".exe" } else { "" }, &[]);
    }

    /// A `cc_binary` with `linkshared`.
    pub fn cc_shared_object(&mut self, cc: Cc, output: &str) {
        let options: &[&str] = match (is_apple(), msvc::is_used()) {
            (true, _) => &["-shared", "-undefined", "dynamic_lookup"],
            (_, true) => &["/DLL"],
            _ => &["-shared"],
        };
        self.link(&cc, output, "", options);
    }

    pub fn system_library(&mut self, library: SystemLibrary) {
        user_variable("PKG_CONFIG_PATH");
        let ask = |question: &str| {
            let program = user_variable("PKG_CONFIG").unwrap_or_else(|| "pkg-config".to_owned());
            let answer = Command::new(program).arg(question).args(library.pkg_config).output();
            let answer = answer.ok().filter(|answer| answer.status.success())?;
            shlex::split(&String::from_utf8_lossy(&answer.stdout))
        };
        if let Some((cflags, libs)) = ask("--cflags").zip(ask("--libs")) {
            self.record.extend(list::CFLAGS, cflags);
            self.record.extend(list::LINKOPTS, libs);
        } else {
            let SystemLibrary { pkg_config, link } = library;
            let is_known = pkg_config.is_empty() || !link.is_empty();
            assert!(is_known, "{} needs {pkg_config:?}, which pkg-config cannot find", self.label);
            self.record.extend(list::LINKOPTS, link.iter().map(|name| library_option(name)));
        }
        self.record.extend(list::CXX, [""]);
    }

    fn objects_of(&mut self, cc: &Cc) -> Vec<PathBuf> {
        let mut objects = self.compile(cc);
        for prebuilt in cc.prebuilt {
            if let Prebuilt::Object(file) = prebuilt {
                self.watch([self.locate(file)]);
                objects.push(self.locate(file));
            }
        }
        objects
    }

    pub(crate) fn export_link(&mut self, cc: &Cc) {
        for prebuilt in cc.prebuilt {
            self.record.extend(list::CXX, [""]);
            let (linkage, file) = match *prebuilt {
                Prebuilt::Object(_) => continue,
                Prebuilt::Static(file) => (STATIC, file),
                Prebuilt::WholeArchive(file) => (WHOLE, file),
                Prebuilt::Shared(file) => (SHARED, file),
            };
            self.watch([self.locate(file)]);
            self.record.add(list::LIBRARIES, linkage, &self.path(file));
            // An option such as `-Lpkg -lname` may name it again.
            self.record.add(list::LINKER_INPUTS, file, &self.path(file));
        }
        for (name, file) in self.files_of(cc.linker_inputs) {
            self.watch([&file]);
            self.record.add(list::LINKER_INPUTS, &name, &file);
        }
        self.record.extend(list::LINKOPTS, cc.linkopts);
        let deps = self.records_of(&[cc.deps, cc.implementation_deps].concat());
        self.record.extend(list::LINK_DEPS, deps);
    }

    fn link(&mut self, cc: &Cc, output: &str, suffix: &str, options: &[&str]) {
        let mut inputs = self.objects_of(cc);
        self.export_link(cc);
        let deps = Record::closure(self.record.values(list::LINK_DEPS), list::LINK_DEPS);
        let records: Vec<&Record> = [&self.record].into_iter().chain(&deps).collect();
        let path = self.output_tree().join(without_root(output).to_owned() + suffix);
        let mut arguments = Vec::from_iter(inputs.iter().map(|object| text(object)));
        let is_dynamic = !cc.linkstatic && links_dynamically();
        for record in &records {
            for (linkage, file) in record.items(list::LIBRARIES) {
                if is_dynamic && matches!(linkage, DYNAMIC | WHOLE_OR_DYNAMIC) {
                    let shared = self.shared_object_of(record);
                    arguments.extend(shared.iter().map(|file| text(file)));
                    inputs.extend(shared);
                } else {
                    arguments.extend(library_arguments(linkage, file));
                    inputs.push(file.into());
                }
            }
        }
        self.run_linker(&records, options, &arguments, inputs, &path);
        self.record.add(list::FILES, output, &text(&path));
    }

    /// Links a library's own objects, as Bazel does for a program that is not `linkstatic`. The first
    /// program that needs the result makes it for all. `None` if the library has no objects.
    fn shared_object_of(&self, library: &Record) -> Option<PathBuf> {
        let objects = Vec::from_iter(library.values(list::OBJECTS).map(str::to_owned));
        objects.first()?;
        let path = library.folder.join("library.so");
        let lock = File::create(path.with_extension("lock")).or_fail("lock", &path);
        lock.lock().or_fail("lock", &path);
        let options =
            Vec::from_iter(["-shared"].into_iter().chain(library.values(list::OBJECT_LINKOPTS)));
        let inputs = objects.iter().map(PathBuf::from).collect();
        self.run_linker(&[library], &options, &objects, inputs, &path);
        Some(path)
    }

    /// Links `files`, with the `linkopts` of `records` behind them. The first record is the owner's.
    fn run_linker(
        &self,
        records: &[&Record],
        options: &[&str],
        files: &[String],
        mut inputs: Vec<PathBuf>,
        output: &Path,
    ) {
        let root = records[0].folder.join("link-root");
        let sandbox = Sandbox::new(records.iter().flat_map(|it| it.items(list::LINKER_INPUTS)));
        sandbox.lay_out(&root);
        inputs.extend(sandbox.files().map(|(_, file)| file.to_owned()));
        let mut command = linker(records.iter().any(|record| record.has(list::CXX)), output);
        command.current_dir(root).args(options);
        let baseline = (self.project.baseline)();
        // Some systems drop a shared object whose symbols are unused, and with it its initialisers.
        command.args((baseline.own_toolchain && os() == "linux").then_some("-Wl,--no-as-needed"));
        command.args(self.project.toolchain_options().link).args(files);
        command.args(records.iter().flat_map(|record| record.values(list::LINKOPTS)));
        command.args(self.option("--linkopt", &baseline.linkopts));
        command.args((os() != "windows").then_some("-lm"));
        let stamp = records[0].folder.join("link.stamp");
        self.make(command, output, inputs, &stamp);
    }

    /// The folder that stands for `bazel-bin` around a program, so that a path from `$ORIGIN` works.
    pub(crate) fn output_tree(&self) -> PathBuf {
        self.folder().join("bazel-bin")
    }

    /// Where a program lies, with its runfiles beside it.
    pub(crate) fn program_path(&self, file: &str) -> PathBuf {
        self.folder().join("bin").join(file_name(file))
    }

    /// Runs the command, unless `stamp` shows that it and its files are as they were.
    fn make(&self, mut command: Command, output: &Path, mut files: Vec<PathBuf>, stamp: &Path) {
        files.push(output.to_owned());
        refresh(
            stamp,
            &spelling(&command),
            || files.clone(),
            || {
                remove(output);
                create_parent(output);
                execute(&mut command, &format!("linking {}", self.label));
            },
        );
    }
}

fn linker(is_cxx: bool, output: &Path) -> Command {
    if msvc::is_used() {
        return msvc::linker(output);
    }
    let mut command = command_of(&driver(is_cxx));
    command.arg("-o").arg(output);
    command
}

/// The option that links a library of the machine.
pub(crate) fn library_option(name: &str) -> String {
    if msvc::is_used() { format!("{name}.lib") } else { format!("-l{name}") }
}

/// Whether Bazel's toolchain for the platform loads the libraries of a test as shared objects.
fn links_dynamically() -> bool {
    let features = env::var("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
    matches!(os().as_str(), "linux" | "freebsd" | "netbsd" | "openbsd")
        && !features.split(',').any(|feature| feature == "crt-static")
}

pub(crate) fn is_apple() -> bool {
    env::var("CARGO_CFG_TARGET_VENDOR").is_ok_and(|vendor| vendor == "apple")
}

pub(crate) fn library_arguments(linkage: &str, file: &str) -> Vec<String> {
    let folder = Path::new(file).parent().map(text).unwrap_or_default();
    let arguments: &[&str] = match linkage {
        WHOLE | WHOLE_OR_DYNAMIC if msvc::is_used() => &[&format!("/WHOLEARCHIVE:{file}")],
        SHARED if msvc::is_used() => &[&text(&Path::new(file).with_extension("lib"))],
        WHOLE | WHOLE_OR_DYNAMIC if is_apple() => &["-Xlinker", "-force_load", "-Xlinker", file],
        WHOLE | WHOLE_OR_DYNAMIC => &["-Wl,--whole-archive", file, "-Wl,--no-whole-archive"],
        SHARED => &[file, "-Xlinker", "-rpath", "-Xlinker", &folder],
        _ => &[file],
    };
    arguments.iter().map(|&argument| argument.to_owned()).collect()
}
