//! The folders that C and C++ rules search for headers, and the prefixes that rename headers.

use std::collections::HashSet;

use unbazel_ir::{
    CcLibrary, Condition, ExecPath, File, Guarded, Include, IncludeKind, List, Piece, RelPath,
    Root, VirtualIncludes, Word,
};
use unbazel_loading::EntryKind;

use super::features::Features;
use crate::engine::{Analysis, Context, Mode};

pub(crate) const PREFIX_OUTSIDE: &str =
    "include_prefix and strip_include_prefix must stay inside the repository";

/// The condition under which `includes` gives `-isystem`, as it always did before Bazel 9.
pub(super) fn are_includes_system(cx: &Context, features: &Features) -> Condition {
    let is_external = Condition::constant(!cx.package.id.repo.is_main());
    Condition::constant(!cx.analyzer.loader.uses_rules_cc)
        .or(&features.is_on("system_include_paths"))
        .or(&is_external.and(&features.is_on("external_include_paths")))
}

/// A folder of the target's repository. Its counterpart under `bazel-bin` follows it if a generated
/// header could be there.
pub(super) fn searched(cx: &Context, kind: IncludeKind, path: &RelPath) -> List<Include> {
    let generated = cx.out.has_generated_headers.then(|| Root::Bin(cx.id().variant.clone()));
    let folder = |root| ExecPath { root, repo: cx.package.id.repo.clone(), path: path.clone() };
    let roots = [Root::Source].into_iter().chain(generated);
    List::always(roots.map(|root| Include { kind, folder: folder(root) }))
}

/// The folders that an attribute names from the target's package.
pub(crate) fn include_folders(
    cx: &mut Context,
    attr: &str,
    is_system: &Condition,
) -> Analysis<List<Include>> {
    let (package, mut folders) = (cx.package.id.clone(), List::new());
    for Guarded { when, value } in cx.expanded(attr, Mode::BUILD)? {
        let leaves = |what| format!("the include path '{value}' leads out of {what}");
        match package.path.join(&value) {
            Some(path) => {
                let kinds = [(IncludeKind::System, is_system), (IncludeKind::Plain, &!is_system)];
                for (kind, chosen) in kinds {
                    folders.extend_when(&when.and(chosen), &searched(cx, kind, &path));
                }
            }
            // Bazel only warns of an absolute path, and leaves it out.
            None if value.starts_with('/') => {}
            None if package.repo.is_main() => cx.error_when(&when, leaves("the workspace"))?,
            None => cx.gap_when(&when, leaves("its repository"))?,
        }
    }
    Ok(folders)
}

/// The options for `local_includes`, which no dependent gets.
pub(super) fn local_includes(cx: &mut Context, features: &Features) -> Analysis<List<Word>> {
    let is_system = features.is_on("system_include_paths");
    Ok(include_folders(cx, "local_includes", &is_system)?.map(option_for))
}

/// The option that makes the compiler search a folder.
pub(crate) fn option_for(include: &Include) -> Word {
    let option = match include.kind {
        IncludeKind::Quote => "-iquote",
        IncludeKind::Plain => "-I",
        IncludeKind::System => "-isystem",
    };
    Word(vec![Piece::Text(option.to_owned()), Piece::Path(include.folder.clone())])
}

/// Reads `strip_include_prefix` and `include_prefix` of a target in `package`. Returns `None` if
/// one of them leads out of the repository.
pub(crate) fn prefixes(package: &RelPath, strip: &str, prefix: &str) -> Option<VirtualIncludes> {
    let strip = match strip.starts_with('/') {
        true => RelPath::new(strip.trim_start_matches('/')),
        false => package.join(strip),
    };
    Some(VirtualIncludes { strip: strip?, prefix: RelPath::new(prefix)? })
}

/// Since rules_cc 0.2.17, the prefixes also rename those `textual_hdrs` that are below them.
fn add_textual_headers(
    cx: &mut Context,
    when: &Condition,
    paths: &VirtualIncludes,
    library: &mut CcLibrary,
) -> Analysis<()> {
    if cx.rule.given("textual_hdrs").is_some() && cx.analyzer.loader.has_rules_cc("0.2.17") {
        let mut renamed = cx.files("textual_hdrs")?;
        renamed.retain(|header| paths.path_of(&header.value).is_some());
        if when.is_always() {
            library.cc.other_hdrs.retain(|header| !renamed.iter().any(|other| other == header));
        }
        library.cc.hdrs.extend_when(when, &renamed);
        library.cc.hdrs = std::mem::take(&mut library.cc.hdrs).merged();
    }
    Ok(())
}

pub(crate) fn virtual_includes(cx: &mut Context, library: &mut CcLibrary) -> Analysis<()> {
    if cx.rule.given("strip_include_prefix").is_none() && cx.rule.given("include_prefix").is_none()
    {
        return Ok(());
    }
    let package = cx.package.id.clone();
    let has_glob = !cx.globs("hdrs")?.is_empty();
    let (strips, prefixes) = (cx.text("strip_include_prefix")?, cx.text("include_prefix")?);
    for (strip, prefix) in
        strips.iter().flat_map(|strip| prefixes.iter().map(move |prefix| (strip, prefix)))
    {
        let when = strip.when.and(&prefix.when).simplified();
        if when.is_never() || (strip.value.is_empty() && prefix.value.is_empty()) {
            continue;
        }
        let Some(paths) = self::prefixes(&package.path, &strip.value, &prefix.value) else {
            cx.error_when(&when, PREFIX_OUTSIDE)?;
            continue;
        };
        if let Some(outside) = library.cc.hdrs.iter().find(|it| paths.path_of(&it.value).is_none())
        {
            cx.error_when(&when.and(&outside.when), not_below_prefix(&outside.value, &paths))?;
        }
        add_textual_headers(cx, &when, &paths, library)?;
        let folder = ExecPath::source(package.repo.clone(), paths.strip.clone());
        // A compiler searches a folder that is also a system folder only as that, and so too late.
        let is_system = |it: &Include| it.kind == IncludeKind::System && it.folder == folder;
        let can_be_searched = || {
            !library.cc.includes.values().any(is_system)
                && has_only_headers(cx, library, &paths.strip)
        };
        if paths.prefix.is_empty() && (has_glob || can_be_searched()) {
            library.cc.includes.push(when.clone(), Include { kind: IncludeKind::Plain, folder });
            library.searched_prefixes.extend((!has_glob).then_some((when, paths)));
        } else if has_glob {
            let reason = "include_prefix needs the headers' names, which only the archive has";
            cx.gap_when(&when, reason)?;
        } else if !library.cc.hdrs.is_empty() {
            library.virtual_includes.push(when, paths);
        }
    }
    Ok(())
}

pub(crate) fn not_below_prefix(header: &File, paths: &VirtualIncludes) -> String {
    format!("the header {} is not below '{}', the prefix to strip", header.exec_path(), paths.strip)
}

/// Whether `folder` holds exactly the library's headers, so that it can be searched as it is.
fn has_only_headers(cx: &Context, library: &CcLibrary, folder: &RelPath) -> bool {
    let (loader, repo, hdrs) = (cx.analyzer.loader, &cx.package.id.repo, &library.cc.hdrs);
    let is_plain = |Guarded { when, value }: &Guarded<File>| {
        when.is_always() && value.owner.is_none() && value.location.repo == *repo
    };
    let Ok(files) = loader.repo_files(repo) else { return false };
    let listed: HashSet<&RelPath> = hdrs.values().map(|header| &header.location.path).collect();
    let mut pending = vec![folder.clone()];
    while let Some(folder) = pending.pop() {
        for (path, kind) in files.entries(&folder) {
            match kind {
                EntryKind::Folder => pending.push(path),
                EntryKind::File if listed.contains(&path) => {}
                _ => return false,
            }
        }
    }
    !hdrs.is_empty() && hdrs.iter().all(is_plain)
}
