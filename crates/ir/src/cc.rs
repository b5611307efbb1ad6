//! C, C++ and assembly targets.
//!
//! As under Bazel, each of them also searches its repository's source and generated roots for
//! quoted includes, before any other folder, and passes both on to its dependents.

use crate::{Condition, ExecPath, File, Guarded, List, PackageId, RelPath, Root, TargetId};

/// One argument of the compiler or linker.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Word(pub Vec<Piece>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    Text(String),
    /// A path. Bazel gives it from the execution root, but our tool may run in any folder.
    Path(ExecPath),
}

impl Word {
    pub fn text(text: impl Into<String>) -> Self {
        Self(vec![Piece::Text(text.into())])
    }

    /// The word, if it has no path in it.
    pub fn as_text(&self) -> Option<&str> {
        match self.0.as_slice() {
            [Piece::Text(text)] => Some(text),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Language {
    /// C and Objective-C, which one compiler tells apart by the file's name.
    C,
    /// C++ and Objective-C++.
    Cxx,
    /// `.S`, which is preprocessed, and `.s` and `.asm`, which are not.
    Assembly,
}

impl Language {
    /// The language that Bazel compiles a file of `srcs` as. `None` if it is not compiled.
    pub fn of(extension: &str) -> Option<Self> {
        match extension {
            "c" | "m" => Some(Self::C),
            "cc" | "cpp" | "cxx" | "c++" | "C" | "cu" | "cl" | "mm" => Some(Self::Cxx),
            "S" | "s" | "asm" => Some(Self::Assembly),
            _ => None,
        }
    }
}

impl File {
    pub fn is_objective_c(&self) -> bool {
        matches!(self.extension(), "m" | "mm")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IncludeKind {
    /// `-iquote`
    Quote,
    /// `-I`
    Plain,
    /// `-isystem`
    System,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Include {
    pub kind: IncludeKind,
    pub folder: ExecPath,
}

/// `strip_include_prefix` and `include_prefix`: each of `hdrs`, and no other file, gets a second
/// path in a folder that is searched with `-I`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct VirtualIncludes {
    /// The prefix to remove, as a path from the root of the header's repository.
    pub strip: RelPath,
    pub prefix: RelPath,
}

impl VirtualIncludes {
    /// `None` if the header is not below `strip`.
    pub fn path_of(&self, header: &File) -> Option<RelPath> {
        Some(self.prefix.child(header.location.path.below(&self.strip)?))
    }
}

/// A `glob()` over an archive that was not downloaded, for the generated build to evaluate.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Glob {
    pub package: PackageId,
    /// Bazel's patterns, relative to the package.
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    /// Folders below the package that the overlay makes packages of. The glob enters neither these
    /// nor any other folder that has a BUILD or BUILD.bazel file.
    pub subpackages: Vec<RelPath>,
}

/// An object, archive or shared library that is linked as it is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Prebuilt {
    pub file: File,
    pub linkage: Linkage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Linkage {
    /// Counts as one of the target's own compiled sources.
    Object,
    Static,
    /// An archive whose unreferenced members are kept.
    WholeArchive,
    /// Must also be found when the program runs.
    Shared,
}

/// What libraries and programs have in common. A compiler sees, in this order: `defines` (each
/// library's after those of its deps, so its own last), `local_defines`, the toolchain's options,
/// the project's, `copts`, `conlyopts` or `cxxopts`, then `per_file_copts`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cc {
    /// Files to compile. Each has a [`Language`], or is a generated folder. Such a folder stands for
    /// those of its files that have one.
    pub srcs: List<File>,
    /// Globs that add to `srcs` those of their files that have a [`Language`].
    pub src_globs: List<Glob>,
    /// Headers, which are never compiled, whatever their names. Generated ones must exist before
    /// any dependent compiles.
    pub hdrs: List<File>,
    /// Like `hdrs`, but without virtual includes: `textual_hdrs`, the headers of `srcs`, and
    /// `additional_compiler_inputs`.
    pub other_hdrs: List<File>,
    /// `additional_compiler_inputs`. No `#include` need name them, so a compiler does not report them.
    pub compiler_inputs: List<File>,
    /// Whether its options may hold a path from the execution root that is no [`Piece::Path`].
    pub has_relative_paths: bool,
    /// Whether its rule declares no header for its dependents, so that all of `other_hdrs` are private.
    pub has_no_public_headers: bool,
    pub prebuilt: List<Prebuilt>,
    /// Libraries: each is a [`Kind::CcLibrary`](crate::Kind) or a [`Kind::External`](crate::Kind).
    pub deps: List<TargetId>,
    /// Linked by dependents too, but seen only by this target's own sources.
    pub implementation_deps: List<TargetId>,
    /// `NAME` or `NAME=VALUE`, unquoted. Dependents get them too.
    pub defines: List<String>,
    pub local_defines: List<String>,
    /// The folders to search for headers. Dependents search them too.
    pub includes: List<Include>,
    /// Order and repeats matter, here and in the other options.
    pub copts: List<Word>,
    pub conlyopts: List<Word>,
    pub cxxopts: List<Word>,
    /// Options for one of `srcs` each.
    pub per_file_copts: List<(File, Word)>,
    /// Set if the target's `features` make the toolchain's options differ from the baseline's.
    pub toolchain: Option<Box<ToolchainOptions>>,
    /// Options for the linker. They reach the link of every dependent program.
    pub linkopts: List<Word>,
    /// Files that `linkopts` name, which must exist before such a link.
    pub linker_inputs: List<File>,
    /// The condition, if any, under which a DLL exports every symbol.
    pub exports_all_symbols: Option<Condition>,
    /// The condition, if any, under which MSVC's runtime library is linked statically.
    pub static_msvcrt: Option<Condition>,
    /// Set for a library of rules_cuda: nvcc then compiles all of `srcs`, with `copts` but without
    /// the project's options.
    pub cuda: Option<Box<Cuda>>,
}

impl Cc {
    /// `hdrs` and `other_hdrs`: all that its dependents' compilers are shown too.
    pub fn headers(&self) -> impl Iterator<Item = &Guarded<File>> {
        self.hdrs.iter().chain(&self.other_hdrs)
    }

    /// The files of [`headers`](Self::headers), whatever their conditions.
    pub fn header_files(&self) -> impl Iterator<Item = &File> {
        self.headers().map(|it| &it.value)
    }

    /// The folders in `includes`, and those that options name.
    pub fn searched_folders(&self) -> impl Iterator<Item = &ExecPath> {
        let words =
            [&self.copts, &self.conlyopts, &self.cxxopts].into_iter().flat_map(List::values);
        let named = words.flat_map(|word| &word.0).filter_map(|piece| match piece {
            Piece::Path(path) => Some(path),
            Piece::Text(_) => None,
        });
        self.includes.values().map(|include| &include.folder).chain(named)
    }
}

/// What a `cuda_library` or `cuda_objects` has beyond a C++ library. The settings `archs`, `copts`
/// and `host_copts` of [`Setting::cuda`](crate::Setting::cuda) apply to each.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cuda {
    /// `cuda_objects`: its objects go into the archives of its dependents, and it has none.
    pub is_objects: bool,
    /// The condition under which its device code is relocatable.
    pub rdc: Condition,
    /// Specifications such as `compute_80:sm_80,sm_86`. Where there are any, they replace the
    /// setting.
    pub archs: List<String>,
    /// Macros for its own sources that dependent CUDA targets have too, the inherited ones
    /// included.
    pub defines: List<String>,
    /// The direct and indirect `cuda_objects` dependencies with sources that it passes on or
    /// archives.
    pub archived: List<TargetId>,
    /// The transitive CUDA dependencies with sources, whose device code is linked with its own.
    pub device_deps: List<TargetId>,
    /// The options for the link of device code.
    pub device_linkopts: List<Word>,
}

/// `cc_library`, `cc_import`, an alias of a library, or the `CcInfo` of a custom rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CcLibrary {
    pub cc: Cc,
    pub alwayslink: Condition,
    /// Under this condition, the library is an archive even in a program that links dynamically.
    pub linkstatic: Condition,
    /// Each entry whose condition holds applies to the `hdrs` below its `strip`. Only a custom rule
    /// that passes on the headers of other libraries has several.
    pub virtual_includes: List<VirtualIncludes>,
    /// The `strip_include_prefix` that the folder in `includes` stands for, because it has no other headers.
    pub searched_prefixes: List<VirtualIncludes>,
    pub bundling: Bundling,
    /// Where the static archive must appear, if some target uses it as a file.
    pub archive: Option<File>,
}

/// What a library has to do with a bundle: a public library whose file also holds the code of private ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bundling {
    Apart,
    /// It has only the sources of a private library. Nothing links it, and a bundle takes its objects.
    Objects,
    /// It holds the objects of those `implementation_deps` that are [`Objects`](Self::Objects).
    Bundle,
}

impl CcLibrary {
    /// Whether one of its `includes` is the folder of one of its `searched_prefixes`.
    pub fn stands_for_a_prefix(&self, Include { kind, folder }: &Include) -> bool {
        let is_its = |it: &VirtualIncludes| folder.root == Root::Source && folder.path == it.strip;
        *kind == IncludeKind::Plain && self.searched_prefixes.values().any(is_its)
    }

    pub fn new(cc: Cc) -> Self {
        Self {
            cc,
            alwayslink: Condition::never(),
            linkstatic: Condition::never(),
            virtual_includes: List::new(),
            searched_prefixes: List::new(),
            bundling: Bundling::Apart,
            archive: None,
        }
    }
}

/// `cc_binary` or `cc_test`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CcBinary {
    pub cc: Cc,
    /// Where the result must appear, under Bazel's name for it on Linux.
    pub output: File,
    /// Whether it is a shared object, which contains its deps and may leave symbols undefined.
    pub linkshared: bool,
    /// Where this is false, Bazel links each library as a shared object of its own.
    pub linkstatic: Condition,
}

/// What a C++ toolchain gives the compiler before any option of the user's, for each language.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolchainOptions {
    pub c: List<Word>,
    pub cxx: List<Word>,
    pub assembly: List<Word>,
}

impl ToolchainOptions {
    /// The lists in the order of [`Language`].
    pub fn by_language(&self) -> [&List<Word>; 3] {
        [&self.c, &self.cxx, &self.assembly]
    }
}
