//! Archives and programs, linked by the C compiler in Bazel's order.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::compile::top_of;
use crate::fresh::refresh;
use crate::record::{Record, list};
use crate::system::{
    create_parent, execute, file_name, remove, spelling, symlink, text, user_variable,
};
use crate::toolchain::{command_of, driver};
use crate::{Cc, Prebuilt, Target, os, when};

/// A library that the machine has.
#[derive(Default)]
pub struct SystemLibrary<'a> {
    pub pkg_config: &'a [&'a str],
    /// Names for `-l`, used if pkg-config does not know the library.
    pub link: &'a [&'a str],
}

pub(crate) const STATIC: &str = "static";
/// Whole in a program that is not `linkstatic`.
const DYNAMIC: &str = "dynamic";
pub(crate) const WHOLE: &str = "whole";
pub(crate) const SHARED: &str = "shared";

impl Target {
    /// `archive` is the path under which other targets use the archive as a file, if any does.
    pub fn cc_library(&mut self, cc: Cc, archive: Option<&str>) {
        let objects = self.objects_of(&cc);
        if !objects.is_empty() || archive.is_some() {
            let path = self.folder().join("library.a");
            let mut command = cc::Build::new().get_archiver();
            command.arg("qcs").arg(&path).args(&objects);
            self.make(command, &path, objects);
            let linkage = match (cc.alwayslink, cc.linkstatic) {
                (true, _) => WHOLE,
                (false, true) => STATIC,
                (false, false) => DYNAMIC,
            };
            self.record.add(list::LIBRARIES, linkage, &text(&path));
            archive.into_iter().for_each(|name| self.record.add(list::FILES, name, &text(&path)));
        }
        self.export_link(&cc);
    }

    pub fn cc_binary(&mut self, cc: Cc, output: &str) {
        let is_dynamic = !cc.linkstatic && !is_apple();
        let options = when(is_dynamic, &["-Wl,--allow-multiple-definition"]);
        self.link(&cc, output, options, is_dynamic);
    }

    /// A `cc_binary` with `linkshared`.
    pub fn cc_shared_object(&mut self, cc: Cc, output: &str) {
        let options: &[&str] =
            if is_apple() { &["-shared", "-undefined", "dynamic_lookup"] } else { &["-shared"] };
        self.link(&cc, output, options, false);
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
            self.record.extend(list::LINKOPTS, link.iter().map(|name| format!("-l{name}")));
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
        }
        for file in cc.linker_inputs {
            self.watch([self.locate(file)]);
            self.record.add(list::LINKER_INPUTS, file, &self.path(file));
        }
        self.record.extend(list::LINKOPTS, cc.linkopts);
        let deps = self.records_of(&[cc.deps, cc.implementation_deps].concat());
        self.record.extend(list::LINK_DEPS, deps);
    }

    fn link(&mut self, cc: &Cc, output: &str, options: &[&str], is_dynamic: bool) {
        let mut inputs = self.objects_of(cc);
        self.export_link(cc);
        let deps = Record::closure(self.record.values(list::LINK_DEPS), list::LINK_DEPS);
        let records: Vec<&Record> = [&self.record].into_iter().chain(&deps).collect();
        let path = self.program_path(output);
        let mut command = command_of(&driver(records.iter().any(|record| record.has(list::CXX))));
        command.current_dir(self.root()).args(options).arg("-o").arg(&path).args(&inputs);
        command.args((os() == "linux").then_some("-Wl,--no-as-needed"));
        for (linkage, file) in records.iter().flat_map(|record| record.items(list::LIBRARIES)) {
            let linkage = if is_dynamic && linkage == DYNAMIC { WHOLE } else { linkage };
            command.args(library_arguments(linkage, file));
            inputs.push(file.into());
        }
        for record in &records {
            command.args(record.values(list::LINKOPTS));
            for (name, file) in record.items(list::LINKER_INPUTS) {
                // The folder of a source may be there already, as a link to the real one.
                if !self.root().join(top_of(name)).is_symlink() {
                    symlink(Path::new(file), &self.root().join(name));
                }
                inputs.push(file.into());
            }
        }
        command.args(self.option("--linkopt", &(self.project.baseline)().linkopts));
        command.args((os() != "windows").then_some("-lm"));
        self.make(command, &path, inputs);
        self.record.add(list::FILES, output, &text(&path));
    }

    /// Where a program lies, with its runfiles beside it.
    pub(crate) fn program_path(&self, file: &str) -> PathBuf {
        self.folder().join("bin").join(file_name(file))
    }

    fn make(&self, mut command: Command, output: &Path, mut files: Vec<PathBuf>) {
        files.push(output.to_owned());
        let stamp = self.folder().join("link.stamp");
        refresh(
            &stamp,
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

pub(crate) fn is_apple() -> bool {
    env::var("CARGO_CFG_TARGET_VENDOR").is_ok_and(|vendor| vendor == "apple")
}

pub(crate) fn library_arguments(linkage: &str, file: &str) -> Vec<String> {
    let folder = Path::new(file).parent().map(text).unwrap_or_default();
    let arguments: &[&str] = match linkage {
        WHOLE if is_apple() => &["-Xlinker", "-force_load", "-Xlinker", file],
        WHOLE => &["-Wl,--whole-archive", file, "-Wl,--no-whole-archive"],
        SHARED => &[file, "-Xlinker", "-rpath", "-Xlinker", &folder],
        _ => &[file],
    };
    arguments.iter().map(|&argument| argument.to_owned()).collect()
}
