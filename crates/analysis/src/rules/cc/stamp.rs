//! `stamp`, and a library's `linkstamp`: a source that each dependent program compiles for itself.

use unbazel_ir::{
    Action, Cc, Command, Condition, ExecPath, File, Guarded, Include, IncludeKind, List, RelPath,
    Setting, StatusFile, reach,
};
use unbazel_loading::Data;

use super::beside;
use crate::engine::{Analysis, Context, reach};

/// What a linkstamp sees in a program that is not stamped.
const REDACTED: &str = r#"#define BUILD_EMBED_LABEL "redacted"
#define BUILD_HOST "redacted"
#define BUILD_SCM_REVISION "0"
#define BUILD_SCM_STATUS "redacted"
#define BUILD_TIMESTAMP 0
#define BUILD_USER "redacted"
"#;

/// The condition under which `stamp` asks for the workspace status. -1 defers to `--stamp`.
pub(crate) fn is_stamped(cx: &mut Context) -> Analysis<Condition> {
    let mut stamped = Vec::new();
    for Guarded { when, value } in cx.items("stamp")? {
        match value {
            Data::Int(-1) => {
                stamped.push(when.and(&cx.expander.reader.is(&Setting::option("stamp"), "true")));
            }
            Data::Int(0) | Data::Bool(false) => {}
            Data::Int(1) | Data::Bool(true) => stamped.push(when),
            _ => cx.error_when(&when, "'stamp' is -1, 0 or 1")?,
        }
    }
    Ok(Condition::any(stamped))
}

/// Reads a library's `linkstamp`.
pub(super) fn offer(cx: &mut Context, cc: &mut Cc) -> Analysis<()> {
    cx.out.linkstamp = cx.files("linkstamp")?;
    cx.out.reaches_linkstamp |= !cx.out.linkstamp.is_empty();
    cc.other_hdrs.extend(cx.out.linkstamp.clone());
    Ok(())
}

/// Gives a program a source for each linkstamp below it: the macros, then an `#include` of it.
pub(super) fn compile(cx: &mut Context, cc: &mut Cc, program: &File) -> Analysis<()> {
    if !cx.out.reaches_linkstamp {
        return Ok(());
    }
    let (linkstamps, mut inputs) = below(cx, cc);
    if linkstamps.is_empty() {
        return Ok(());
    }
    // As under Bazel, the volatile values are read again whenever the program is linked again. So it has its own copy.
    inputs.extend(cc.srcs.iter().chain(&cc.other_hdrs).cloned());
    let stamped = is_stamped(cx)?;
    let status =
        cx.expander.reader.status_files(&stamped, [StatusFile::Stable, StatusFile::Header]);
    inputs.extend(List::always(status.values().cloned()));
    let header = File::generated(cx.id(), &format!("_objs/{}/build_info.h", cx.rule.label.name));
    let is_read = stamped.and(&Condition::any(linkstamps.iter().map(|it| it.when.clone())));
    let copy = Command::Symlink { target: StatusFile::Header.file() };
    cx.out.target.actions.push(is_read.clone(), Action::new(vec![header.clone()], inputs, copy));
    cc.other_hdrs.push(is_read, header.clone());
    for Guarded { when, value: linkstamp } in linkstamps {
        // The wrapper needs another name than the linkstamp, or it would include itself.
        let path = linkstamp.exec_path();
        let name = beside(&path, &format!("stamped_{}", path.file_name()));
        let name = format!("_objs/{}/{name}", cx.rule.label.name);
        let source = File::generated(cx.id(), &name);
        let rest = format!(
            "#define BUILD_COVERAGE_ENABLED 0\n#define GPLATFORM \"local\"\n\
             #define G3_TARGET_NAME {:?}\n#define G3_BUILD_TARGET {:?}\n#include \"{}\"",
            cx.rule.label.to_string(),
            program.exec_path().as_str(),
            linkstamp.location.path,
        );
        let write = |macros: &str| {
            let content = format!("{macros}{rest}\n").into();
            Action::new(vec![source.clone()], List::new(), Command::Write { content })
        };
        cx.out.target.actions.extend([
            (when.and(&stamped), write(&format!("#include \"{}\"\n", header.location.path))),
            (when.and(&!&stamped), write(REDACTED)),
        ]);
        if linkstamp.location.repo != cx.package.id.repo {
            let folder = ExecPath { path: RelPath::default(), ..linkstamp.location.clone() };
            cc.includes.push(when.clone(), Include { kind: IncludeKind::Quote, folder });
        }
        cc.srcs.push(when, source);
    }
    Ok(())
}

/// The linkstamps of a program's libraries, and the archives of those that it always links.
fn below(cx: &Context, cc: &Cc) -> (List<File>, List<File>) {
    let (mut linkstamps, mut archives) = (List::new(), List::new());
    let reached = reach(reach::below(&cx.out, &cc.deps), |it| it, |node| reach::linked(node));
    for Guarded { when, value: node } in reached {
        linkstamps.extend_when(&when, &node.linkstamp);
        if when.is_always() {
            archives.extend(node.archive().clone());
        }
    }
    (linkstamps.merged(), archives)
}
