//! Compiles C, C++ and assembly, with Bazel's paths and in Bazel's order of options.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::fresh::{prerequisites, refresh};
use crate::jobs::run_all;
use crate::record::{Record, list};
use crate::sandbox::Sandbox;
use crate::system::{OrFail, create_parent, execute, files_below, spelling, text};
use crate::toolchain::{command_of, driver};
use crate::{Glob, Target, msvc};

/// The attributes of a `cc_library` or a `cc_binary`.
#[derive(Default)]
pub struct Cc<'a> {
    pub srcs: &'a [&'a str],
    pub globs: &'a [Glob<'a>],
    pub hdrs: &'a [&'a str],
    /// A second path for a header, as `include_prefix` gives one, and the header.
    pub virtual_hdrs: &'a [(&'a str, &'a str)],
    pub prebuilt: &'a [Prebuilt<'a>],
    /// Dependents get these too.
    pub defines: &'a [&'a str],
    pub local_defines: &'a [&'a str],
    /// Dependents get these too.
    pub includes: &'a [Include<'a>],
    pub copts: &'a [&'a str],
    pub conlyopts: &'a [&'a str],
    pub cxxopts: &'a [&'a str],
    /// A source, and an option for it alone.
    pub per_file_copts: &'a [(&'a str, &'a str)],
    /// The toolchain's options for C, C++ and assembly, if its features change them.
    pub toolchain: Option<[Vec<&'a str>; 3]>,
    /// They reach the link of every dependent program.
    pub linkopts: &'a [&'a str],
    pub linker_inputs: &'a [&'a str],
    pub deps: &'a [&'a str],
    pub implementation_deps: &'a [&'a str],
    pub alwayslink: bool,
    /// Where neither a program nor its library has this, the library is loaded as a shared object.
    pub linkstatic: bool,
    /// Whether its repository was not at hand when it was converted, so that any file there may be
    /// one of its headers.
    pub unlisted_hdrs: bool,
    /// The folders of its repository's sources and generated files, if not the main one's.
    pub roots: Option<[&'a str; 2]>,
}

/// A file that is linked as it is.
#[derive(Clone, Copy)]
pub enum Prebuilt<'a> {
    Object(&'a str),
    Static(&'a str),
    /// An archive whose unreferenced members are kept.
    WholeArchive(&'a str),
    Shared(&'a str),
}

#[derive(Clone, Copy)]
pub enum Include<'a> {
    Quote(&'a str),
    Plain(&'a str),
    System(&'a str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Language {
    C,
    Cxx,
    Assembly,
}

impl Language {
    fn of(file: &str) -> Option<Self> {
        match file.rsplit_once('.')?.1 {
            "c" => Some(Self::C),
            "cc" | "cpp" | "cxx" | "c++" | "C" | "cu" | "cl" => Some(Self::Cxx),
            "S" | "s" | "asm" => Some(Self::Assembly),
            _ => None,
        }
    }
}

struct Job<'a> {
    source: String,
    language: Language,
    object: PathBuf,
    driver: &'a cc::Tool,
    options: Vec<&'a str>,
    /// The declared files that the compiler may read without reporting them.
    unreported: Vec<PathBuf>,
}

/// The extensions of files that only `#include` reads, which the compiler reports.
const HEADER_EXTENSIONS: &str = "h hh hpp hxx h++ H inl ipp tcc tlh tli cuh";

impl Target {
    /// Records what dependents need, and compiles the sources. Returns the objects.
    pub(crate) fn compile(&mut self, cc: &Cc) -> Vec<PathBuf> {
        let sources = self.sources_of(cc);
        self.export(cc);
        let direct = self.records_of(&[cc.deps, cc.implementation_deps].concat());
        let deps = Record::preorder(direct.iter().map(String::as_str), list::COMPILE_DEPS);
        let records: Vec<&Record> = [&self.record].into_iter().chain(&deps).collect();
        let root = self.folder().join("root");
        let toolchain = self.files_of(&(self.project.baseline)().toolchain_files);
        let compiled = Vec::from_iter(sources.iter().map(|it| (it.0.clone(), self.path(&it.0))));
        let own = toolchain.iter().chain(&compiled).map(|(name, file)| (&**name, &**file));
        let headers = || records.iter().flat_map(|record| record.items(list::HEADERS));
        let sandbox = Sandbox::new(headers().chain(own));
        sandbox.lay_out(&root);
        let headers = Sandbox::new(headers());
        let inherited = Record::postorder(&direct, &deps, list::COMPILE_DEPS);
        let inherited = inherited.into_iter().flat_map(|record| record.values(list::DEFINES));
        let defines: Vec<&str> = distinct(inherited.chain(cc.defines.iter().copied())).collect();
        publish_includes(&root, &records, &defines);

        let mut objects = Vec::new();
        let prepare = |language| {
            let is_used = sources.iter().any(|source| source.1 == language);
            is_used.then(|| {
                (driver(language == Language::Cxx), self.options(cc, language, &records, &defines))
            })
        };
        let languages = [Language::C, Language::Cxx, Language::Assembly].map(prepare);
        let last = self.project.toolchain_options().compile_last;
        let mut jobs = Vec::new();
        for (source, language) in &sources {
            let (driver, options) = languages[*language as usize].as_ref().expect("it is used");
            let object = self.folder().join("objects").join(format!("{source}.o"));
            objects.push(object.clone());
            let own = cc.per_file_copts.iter().filter(|(file, _)| file == source).map(|it| it.1);
            let options = options.iter().map(String::as_str).chain(own).chain(last.clone());
            // The compiler reports neither a response file, nor what the assembler includes.
            let is_reported = |name: &Path| {
                let extension = name.extension().unwrap_or_default();
                *language != Language::Assembly
                    && HEADER_EXTENSIONS.split(' ').any(|header| extension == header)
            };
            let unreported = headers.files().filter(|it| !is_reported(it.0) && it.1.is_file());
            let unreported = unreported.map(|(_, file)| file.to_owned()).collect();
            let (source, options) = (source.clone(), options.collect());
            jobs.push(Job { source, language: *language, object, driver, options, unreported });
        }
        let (label, digest) = (&self.label, headers.digest());
        run_all(&jobs, |job| job.run(&root, &digest, label));
        self.watch(BTreeSet::from_iter(jobs.iter().flat_map(|job| job.inputs(&root))));
        if sources.iter().any(|source| source.1 == Language::Cxx) {
            self.record.extend(list::CXX, [""]);
        }
        objects
    }

    fn sources_of(&self, cc: &Cc) -> Vec<(String, Language)> {
        let listed = cc.srcs.iter().flat_map(|file| files_below(file, &self.locate(file)));
        let globbed = cc.globs.iter().flat_map(|glob| glob.expand(&self.locate(glob.package)));
        let sources = distinct(listed.map(|(file, _)| file).chain(globbed));
        sources.filter_map(|file| Language::of(&file).map(|language| (file, language))).collect()
    }

    /// Each of these files, or of these folders, by its path in the execution root, and where it is.
    pub(crate) fn files_of(&self, names: &[&str]) -> Vec<(String, String)> {
        let mut files = Vec::new();
        for name in names {
            let path = self.locate(name);
            // Cargo notices a file that is added to a folder only if it watches the folder.
            self.watch(Some(&path).filter(|path| path.is_dir()));
            files.extend(files_below(name, &path).into_iter().map(|it| (it.0, text(&it.1))));
        }
        files
    }

    fn export(&mut self, cc: &Cc) {
        let [source_root, bin_root] = cc.roots.unwrap_or([".", "bazel-out/default/bin"]);
        let mut headers = self.files_of(cc.hdrs);
        // A folder of generated sources may have headers too.
        headers
            .extend(self.files_of(cc.srcs).into_iter().filter(|it| Language::of(&it.0).is_none()));
        if cc.unlisted_hdrs {
            headers.push((source_root.to_owned(), self.path(source_root)));
        }
        headers.iter().for_each(|(name, file)| self.record.add(list::HEADERS, name, file));
        self.record.add(list::INCLUDES, "-iquote", source_root);
        self.record.add(list::INCLUDES, "-iquote", bin_root);
        if !cc.virtual_hdrs.is_empty() {
            let folder = self.folder().join("virtual");
            let files = Vec::from_iter(cc.virtual_hdrs.iter().map(|it| (it.0, self.path(it.1))));
            Sandbox::new(files.iter().map(|(name, file)| (*name, file.as_str()))).lay_out(&folder);
            self.record.add(list::INCLUDES, "-I", &text(&folder));
        }
        for include in cc.includes {
            let (option, folder) = match *include {
                Include::Quote(folder) => ("-iquote", folder),
                Include::Plain(folder) => ("-I", folder),
                Include::System(folder) => ("-isystem", folder),
            };
            self.record.add(list::INCLUDES, option, folder);
        }
        self.record.extend(list::DEFINES, cc.defines);
        self.record.extend(list::COMPILE_DEPS, self.records_of(cc.deps));
    }

    fn options(
        &self,
        cc: &Cc,
        language: Language,
        records: &[&Record],
        defines: &[&str],
    ) -> Vec<String> {
        let baseline = (self.project.baseline)();
        let first = self.project.toolchain_options().compile_first;
        let mut options: Vec<String> = first.into_iter().map(String::from).collect();
        if language == Language::Cxx && !baseline.lacks_cxx_standard {
            let year = self.project.cxx_standard;
            options.push(if msvc::is_used() {
                msvc::standard(year)
            } else {
                format!("-std=c++{year}")
            });
        }
        let toolchain = cc.toolchain.as_ref().unwrap_or(&baseline.toolchain);
        options.extend(toolchain[language as usize].iter().map(|&option| option.to_owned()));
        options.extend(defines.iter().chain(cc.local_defines).map(|name| format!("-D{name}")));
        for (option, folder) in includes(records) {
            let option = if msvc::is_used() { "/I" } else { option };
            options.extend([option.to_owned(), folder.to_owned()]);
        }
        options.extend(
            records.iter().flat_map(|record| record.values(list::CFLAGS)).map(String::from),
        );
        options.extend(self.option("--copt", &baseline.copts));
        let (shared, own) = match language {
            Language::C => (self.option("--conlyopt", &baseline.conlyopts), cc.conlyopts),
            Language::Cxx => (self.option("--cxxopt", &baseline.cxxopts), cc.cxxopts),
            Language::Assembly => (Vec::new(), &[][..]),
        };
        options.extend(shared);
        options.extend(cc.copts.iter().chain(own).map(|&option| option.to_owned()));
        options
    }
}

impl Job<'_> {
    fn depfile(&self) -> PathBuf {
        self.object.with_extension("d")
    }

    fn inputs(&self, root: &Path) -> Vec<PathBuf> {
        let included = prerequisites(&self.depfile());
        let reported = [&self.source].into_iter().chain(&included).map(|file| root.join(file));
        reported.chain(self.unreported.iter().cloned()).collect()
    }

    fn command(&self) -> Command {
        let mut command = command_of(self.driver);
        command.args(&self.options);
        if msvc::is_used() {
            if self.language == Language::Assembly {
                return msvc::assembler(&self.source, &self.object);
            }
            msvc::compile(&mut command, &self.source, self.language == Language::Cxx, &self.object);
            return command;
        }
        command.args(["-MD", "-MF"]).arg(self.depfile());
        match self.source.rsplit('.').next() {
            Some("cu" | "cl") => command.args(["-x", "c++"]),
            Some("asm") => command.args(["-x", "assembler"]),
            _ => &mut command,
        };
        // A source whose name begins with a dash must not read as an option.
        let lead = if self.source.starts_with(['-', '@']) { "./" } else { "" };
        command.arg("-c").arg(format!("{lead}{}", self.source)).arg("-o").arg(&self.object);
        command
    }

    /// `headers` is the digest of the declared headers. One that is added may hide another.
    fn run(&self, root: &Path, headers: &str, label: &str) {
        let mut command = self.command();
        command.current_dir(root);
        let files = || [self.inputs(root), vec![self.object.clone()]].concat();
        refresh(
            &self.object.with_extension("stamp"),
            &(spelling(&command) + headers),
            files,
            || {
                create_parent(&self.object);
                let output =
                    execute(&mut command, &format!("compiling {} for {label}", self.source));
                let mut messages = String::from_utf8_lossy(&output.stderr).into_owned();
                if msvc::is_used() {
                    let printed = String::from_utf8_lossy(&output.stdout);
                    messages += &msvc::take_headers(&printed, &self.source, &self.depfile());
                }
                for line in messages.lines() {
                    println!("cargo::warning={line}");
                }
            },
        );
    }
}

fn distinct<T: Ord + Clone>(items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    let mut seen = BTreeSet::new();
    items.filter(move |item| seen.insert(item.clone()))
}

fn includes<'a>(records: &[&'a Record]) -> impl Iterator<Item = (&'a str, &'a str)> {
    distinct(records.iter().flat_map(|record| record.items(list::INCLUDES)))
}

/// Tells a dependent's own build script, which may run bindgen or cxx, how to read the headers.
fn publish_includes(root: &Path, records: &[&Record], defines: &[&str]) {
    if env::var_os("CARGO_MANIFEST_LINKS").is_some() {
        let folders = distinct(includes(records).map(|(_, folder)| root.join(folder)));
        let folders = env::join_paths(folders.filter(|folder| folder.is_dir()));
        println!("cargo::metadata=include={}", folders.or_fail("list folders of", root).display());
        let defines = shlex::try_join(defines.iter().copied()).unwrap_or_default();
        println!("cargo::metadata=defines={defines}");
    }
}
