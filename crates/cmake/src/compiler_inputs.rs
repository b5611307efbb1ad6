//! Files that a compilation reads without `#include`, and names by their paths from the execution root.
//!
//! An assembler searches the include folders for `.include` and `.incbin`, and the roots of sources are among
//! those. Any other such path needs a compiler that runs in the root: see `support/execution_root.cmake`.

use itertools::Itertools;
use unbazel_ir::{Cc, ExecPath, File, Language, List, Piece, Repo, Root, TargetId, Word};

use crate::conditions::Body;
use crate::context::{Context, Scope, exec_item};
use crate::root_paths::source_root;
use crate::survey::is_plain;
use crate::syntax::{Arg, Command};
use crate::{mirror, roots};

/// How the options begin whose files cannot name other files from the compiler's folder.
const SELF_CONTAINED: [&str; 6] =
    ["-D", "-include", "-imacros", "-fsanitize", "-fprofile", "-fauto-profile"];

/// Lets the compiler of a target find those files, and compiles its sources again when one changes.
pub fn write(scope: &Scope, id: &TargetId, cc: &Cc, name: &str, body: &mut Body) {
    let cx = scope.cx;
    let is_assembly = |file: &&File| Language::of(file.extension()) == Some(Language::Assembly);
    let has_assembly = cc.srcs.values().any(|it| is_assembly(&it));
    // An assembler reports nothing that `.include` and `.incbin` read.
    let included = cc.hdrs.iter().chain(&cc.other_hdrs);
    let included = included.filter(|it| has_assembly && !it.value.extension().starts_with('h'));
    let mut inputs = cc.compiler_inputs.clone();
    inputs.extend(included.cloned());
    let inputs = inputs.merged();
    let folders = cc.srcs.filter_map(|it| it.is_directory.then(|| exec_item(it)));
    if !has_assembly && inputs.is_empty() && folders.is_empty() && !cc.has_relative_paths {
        return;
    }
    let is_read_from_c =
        !cc.compiler_inputs.is_empty() && !cc.srcs.values().all(|it| is_assembly(&it));
    let is_found = |file: &File| match file.location.repo.is_main() {
        // Clang reads the assembly in a C file itself, and searches only the target's include folders, quoted ones too.
        true => id.label.repo().is_main() || !is_read_from_c,
        false => cx.survey.has_external_code,
    };
    let is_usual = |it: &File| it.location.root == Root::Source && is_plain(it) && is_found(it);
    if cc.has_relative_paths
        || !folders.is_empty()
        || (!inputs.is_empty() && !cc.src_globs.is_empty())
        || !inputs.values().all(is_usual)
        || may_name_paths(cc)
    {
        let command = Command::new("unbazel_compile_in_root")
            .arg(name)
            .section("INPUTS", body.list("inputs", &inputs.map(exec_item)))
            .section("FOLDERS", body.list("folders", &folders));
        return body.then(command);
    }
    let needs_root =
        id.label.repo().is_main() || inputs.values().any(|it| it.location.repo.is_main());
    if needs_root && !searches_root(cx, id) {
        // In a C file, Clang would search an assembler's folder for headers too.
        let readers = [
            (has_assembly, "$<COMPILE_LANG_AND_ID:ASM,GNU,Clang,AppleClang>"),
            (is_read_from_c, "$<OR:$<COMPILE_LANG_AND_ID:C,GNU>,$<COMPILE_LANG_AND_ID:CXX,GNU>>"),
        ];
        let option = Arg::from("SHELL:-Xassembler \"-I").then(cx.path(&source_root(&Repo::MAIN)));
        let options = readers.into_iter().filter(|(reads, _)| *reads);
        let options = options.map(|(_, language)| option.clone().then("\"").inside(language));
        body.then(Command::new("target_compile_options").arg(name).arg("PRIVATE").items(options));
    }
    if !inputs.is_empty() {
        let path = |file: &File| mirror::source_path(scope, id, cc, &file.location);
        let readers = cc.srcs.values().filter(|it| is_read_from_c || is_assembly(it));
        let set = Command::new("set_property").arg("SOURCE").args_from(readers.unique().map(path));
        let set = set.args_from(["APPEND", "PROPERTY", "OBJECT_DEPENDS"]);
        body.unordered(&set, inputs.map(|it| scope.path(&it.location)));
    }
}

/// Whether a target gets the main repository's root with `-I`, which a compiler passes on to the assembler.
fn searches_root(cx: &Context, id: &TargetId) -> bool {
    id.label.repo().is_main()
        && roots::is_plain(cx, &source_root(&Repo::MAIN))
        && !cx.survey.has_root_in_includes
}

/// Whether an option has the compiler read one of its inputs that may hold paths, as a file of specs does.
fn may_name_paths(cc: &Cc) -> bool {
    let is_input = |path: &ExecPath| cc.compiler_inputs.values().any(|it| it.location == *path);
    let names_input =
        |word: &Word| word.0.iter().any(|it| matches!(it, Piece::Path(it) if is_input(it)));
    let is_self_contained = |word: &Word| match word.0.first() {
        Some(Piece::Text(text)) => SELF_CONTAINED.iter().any(|it| text.starts_with(it)),
        _ => false,
    };
    let words = [&cc.copts, &cc.conlyopts, &cc.cxxopts].into_iter().flat_map(List::values);
    let mut option = None;
    words.into_iter().any(|word| {
        // A word that is only a path is the argument of the one before it.
        option = option.filter(|_| matches!(word.0.as_slice(), [Piece::Path(_)])).or(Some(word));
        names_input(word) && !option.is_some_and(is_self_contained)
    })
}
