//! What rules_rust can say about a crate and a manifest cannot.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::crate_root::without_inner_attributes;
use crate::fresh::refresh;
use crate::link::{SHARED, WHOLE, WHOLE_OR_DYNAMIC, is_apple, library_arguments};
use crate::record::{Record, list};
use crate::run::SCRATCH_PATHS;
use crate::runfiles::without_root;
use crate::sandbox::Sandbox;
use crate::system::{
    empty_folder, execute, file_name, files_below, read_text, spelling, symlink, text, update,
};
use crate::toolchain::{command_of, driver};
use crate::{Target, Test, msvc, os};

/// The variables of the caller's locale, which Bazel keeps from a test.
const LOCALE: &str =
    "LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME";

#[derive(Default)]
pub struct Crate<'a> {
    /// The name of its target, which the crate sees as `CARGO_PKG_NAME`.
    pub name: &'a str,
    /// The folder of its Bazel package, which the crate sees as `CARGO_MANIFEST_DIR`.
    pub package: &'a str,
    /// The features that its manifest cannot give it.
    pub features: &'a [&'a str],
    /// Files that a procedural macro may read, which rustc does not report to Cargo.
    pub compile_data: &'a [&'a str],
    pub cfgs: &'a [&'a str],
    pub env: &'a [(&'a str, &'a str)],
    /// Values of rustc's `-l`.
    pub link_libs: &'a [&'a str],
    /// Values of rustc's `-L`.
    pub link_search: &'a [&'a str],
    pub link_args: &'a [&'a str],
    /// The C and C++ libraries that it needs.
    pub native_deps: &'a [&'a str],
    /// Whether it is linked into a program or a shared object here, rather than by a dependent.
    pub is_linked: bool,
}

/// A `cargo_build_script` that needs more than Cargo gives one.
#[derive(Default)]
pub struct Script<'a> {
    pub program: &'a str,
    /// The folder of its Bazel package, in which it runs.
    pub package: &'a str,
    pub features: &'a [&'a str],
    pub env: &'a [(&'a str, &'a str)],
    pub data: &'a [&'a str],
}

/// Passes a setting on to rustc. Cargo would take a second line for an instruction of its own.
fn tell(key: &str, value: &str) {
    assert!(!value.contains('\n'), "Cargo cannot give rustc a text with a line break: {value:?}");
    println!("cargo::rustc-{key}={value}");
}

/// Which crate links the native libraries of this one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    Here,
    /// A dependent whose script names the same libraries again.
    ByOurs,
    /// A dependent that knows nothing of them.
    ByAny,
}

/// The library that a plain option such as `-lm` or `ws2_32.lib` names.
fn library_name(option: &str) -> Option<&str> {
    let name = match msvc::is_used() {
        true => option.trim_start_matches("-DEFAULTLIB:").strip_suffix(".lib"),
        false => option.strip_prefix("-l"),
    };
    name.filter(|name| !name.contains([':', '/']) && !name.is_empty())
}

/// A linker's option for use in any folder: each path in it that `root` has is made absolute.
fn from_root(option: &str, root: &Path) -> String {
    let absolute = |part: &str| {
        let path = ["-L", "-T", "@"].iter().find_map(|it| part.strip_prefix(it)).unwrap_or(part);
        let name = path.trim_end_matches([',', '=']);
        let is_there =
            !name.is_empty() && Path::new(name).is_relative() && root.join(name).exists();
        let lead = &part[..part.len() - path.len()];
        if is_there { format!("{lead}{}/{path}", root.display()) } else { part.to_owned() }
    };
    option.split_inclusive([',', '=']).map(absolute).collect()
}

impl Target {
    pub fn rust_crate(&mut self, rust: Crate) {
        let staged = self.folder().join("src").join(rust.package);
        let package = if staged.is_dir() { staged } else { self.locate(rust.package) };
        let package: PathBuf = package.components().collect();
        let tell_all = |key, values: &[&str]| values.iter().for_each(|value| tell(key, value));
        println!("cargo::rustc-env=CARGO_PKG_NAME={}", rust.name);
        println!("cargo::rustc-env=CARGO_PKG_DESCRIPTION=");
        self.watch(rust.compile_data.iter().map(|file| self.locate(file)));
        println!("cargo::rustc-env=CARGO_MANIFEST_DIR={}", package.display());
        rust.env.iter().for_each(|(name, value)| tell("env", &format!("{name}={value}")));
        rust.features.iter().for_each(|name| println!("cargo::rustc-cfg=feature={name:?}"));
        tell_all("cfg", rust.cfgs);
        tell_all("link-search", rust.link_search);
        tell_all("link-lib", rust.link_libs);
        self.link_native(rust.native_deps, if rust.is_linked { Link::Here } else { Link::ByOurs });
        tell_all("link-arg", rust.link_args);
    }

    /// Lays written and generated sources side by side, for a root of ours to include. It does so
    /// under `cfg(unbazel_built)`, from the path in `UNBAZEL_CRATE_ROOT`.
    pub fn stage(&mut self, root: &str, files: &[&str]) {
        let folder = self.folder().join("src");
        empty_folder(&folder);
        // An included file cannot have inner attributes. Our root repeats them.
        let (body, original) = (self.folder().join("root.rs"), self.locate(root));
        update(&body, without_inner_attributes(&read_text(&original)));
        self.watch([original]);
        let root = folder.join(without_root(root));
        symlink(&body, &root);
        for file in files {
            for (name, path) in files_below(without_root(file), &self.locate(file)) {
                symlink(&path, &folder.join(name));
            }
        }
        println!("cargo::rustc-cfg=unbazel_built");
        println!("cargo::rustc-env=UNBAZEL_CRATE_ROOT={}", root.display());
        println!("cargo::rustc-env=UNBAZEL_CRATE_FOLDER={}", root.with_file_name("").display());
    }

    /// Runs a build script, and passes on what it tells Cargo.
    pub fn build_script(&mut self, script: Script) {
        let package = self.locate(script.package);
        let mut command = Command::new(self.locate(script.program));
        // The script has the features of its own rule, and not those of the package.
        let names = std::env::vars_os().map(|(name, _)| name);
        for name in names.filter(|name| name.to_string_lossy().starts_with("CARGO_FEATURE_")) {
            command.env_remove(name);
        }
        command.current_dir(&package).env("CARGO_MANIFEST_DIR", &package);
        for feature in script.features {
            command.env(format!("CARGO_FEATURE_{}", feature.to_uppercase().replace('-', "_")), "1");
        }
        let purpose = format!("the build script of {}", self.label);
        let output = execute(command.envs(script.env.iter().copied()), &purpose);
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            match line.strip_prefix("cargo:").and_then(|rest| rest.split_once("rerun-if-changed="))
            {
                Some(("" | ":", file)) => self.watch([package.join(file)]),
                _ => println!("{line}"),
            }
        }
        self.watch(script.data.iter().map(|file| self.locate(file)));
    }

    /// Links in a constructor that gives a Rust test Bazel's folder, variables and arguments.
    pub fn rust_test(&mut self, test: Test, package: &str) {
        assert!(
            os() != "windows",
            "{} needs Bazel's test environment, which is only for Unix",
            self.label
        );
        let tree = self.folder().join("test.runfiles");
        self.lay_out(&tree);
        let in_tree = tree.join(self.runfiles_path(package));
        self.record.add(list::TEST_ENV, "CARGO_MANIFEST_DIR", text(&in_tree).trim_end_matches('/'));
        let is_chosen = self.describe_test(&test, &text(&tree));
        let scratch = self.folder().join("tmp");
        empty_folder(&scratch);
        // See enter_test.c.
        let mut steps = if is_chosen { String::new() } else { "X\0".to_owned() };
        steps += &format!("T{}/XXXXXX\0", scratch.display());
        let inherited = self.record.get(list::TEST, "inherited").unwrap_or_default();
        let is_ours = |name: &str| !inherited.split(' ').any(|other| other == name);
        let paths = SCRATCH_PATHS.iter().filter(|(name, _)| is_ours(name));
        steps.extend(paths.map(|(name, path)| format!("S{name}={path}\0")));
        steps.extend(LOCALE.split(' ').filter(|it| is_ours(it)).map(|name| format!("U{name}\0")));
        steps.extend(
            self.record.items(list::TEST_ENV).map(|(name, value)| format!("E{name}={value}\0")),
        );
        steps.extend(self.record.get(list::TEST, "folder").map(|folder| format!("D{folder}\0")));
        steps.extend(self.record.values(list::TEST_ARGS).map(|argument| format!("A{argument}\0")));
        let bytes: String = steps.bytes().map(|byte| format!("\\{byte:03o}")).collect();

        let (source, object) =
            (self.folder().join("enter_test.c"), self.folder().join("enter_test.o"));
        update(&source, format!("#define STEPS \"{bytes}\"\n{}", include_str!("enter_test.c")));
        let mut command = command_of(&driver(false));
        command.arg("-c").arg(&source).arg("-o").arg(&object);
        let files = || vec![source.clone(), object.clone()];
        refresh(&object.with_extension("stamp"), &spelling(&command), files, || {
            execute(&mut command, &format!("preparing {}", self.label));
        });
        println!("cargo::rustc-link-arg={}", object.display());
    }

    /// Has any crate that depends on this one link a library.
    pub(crate) fn link_for_dependents(&self, label: &str) {
        self.link_native(&[label], Link::ByAny);
    }

    /// A library names the archives, so that any Cargo package can depend on it. What cannot be said
    /// twice or passed on, `alwayslink` and most `linkopts`, is left to the crate that is linked.
    fn link_native(&self, labels: &[&str], link: Link) {
        let is_linked = link == Link::Here;
        let direct = self.records_of(labels);
        let records = Record::closure(direct.iter().map(String::as_str), list::LINK_DEPS);
        let folder = self.folder().join("lib");
        empty_folder(&folder);
        let argument = |word: &str| tell("link-arg", word);
        for record in &records {
            // Archives are found by name, so each gets one that no other package's has.
            let package = record.folder.ancestors().nth(2).map(file_name).unwrap_or_default();
            for (index, (linkage, file)) in record.items(list::LIBRARIES).enumerate() {
                let name = format!("{package}-{index}");
                let (kind, extension) = match linkage {
                    SHARED => ("dylib", if is_apple() { "dylib" } else { "so" }),
                    WHOLE | WHOLE_OR_DYNAMIC if link != Link::ByOurs => {
                        ("static:+whole-archive,-bundle", "a")
                    }
                    _ => ("static:-bundle", "a"),
                };
                let (original, link) = match msvc::is_used() {
                    true if linkage == SHARED => {
                        (Path::new(file).with_extension("lib"), format!("{name}.lib"))
                    }
                    true => (file.into(), format!("{name}.lib")),
                    false => (file.into(), format!("lib{name}.{extension}")),
                };
                symlink(&original, &folder.join(link));
                if linkage == SHARED && is_linked {
                    library_arguments(linkage, file).iter().for_each(|word| argument(word));
                } else {
                    println!("cargo::rustc-link-lib={kind}={name}");
                }
            }
        }
        let root = self.folder().join("link-root");
        let inputs = Sandbox::new(records.iter().flat_map(|it| it.items(list::LINKER_INPUTS)));
        inputs.lay_out(&root);
        for record in &records {
            let options = Vec::from_iter(record.values(list::LINKOPTS));
            let is_neutral = |option: &str| option == "-pthread" || option.starts_with("-L");
            // Any other option may change what a `-l` behind it means, so all must stay in order.
            let is_plain = options.iter().all(|it| library_name(it).is_some() || is_neutral(it));
            for option in options {
                match library_name(option).filter(|_| is_plain || link == Link::ByAny) {
                    Some(name) => tell("link-lib", name),
                    None if is_linked => argument(&from_root(option, &root)),
                    None if link == Link::ByAny && option != "-pthread" => {
                        self.warn(&format!("Cargo cannot pass on the linker option {option}"));
                    }
                    None => {}
                }
            }
        }
        if !records.is_empty() {
            println!("cargo::rustc-link-search=native={}", folder.display());
        }
        // MSVC's objects name their own runtime.
        if records.iter().any(|record| record.has(list::CXX)) && !msvc::is_used() {
            let uses_llvm = is_apple() || matches!(os().as_str(), "freebsd" | "openbsd");
            println!("cargo::rustc-link-lib={}", if uses_llvm { "c++" } else { "stdc++" });
        }
        if is_linked && !records.is_empty() {
            let shared = self.option("--linkopt", &(self.project.baseline)().linkopts);
            shared.iter().for_each(|word| argument(word));
        }
    }
}
