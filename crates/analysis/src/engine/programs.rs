//! The programs of the C++ toolchain, as actions run them.
//!
//! Only the generated build knows its compiler. So a target of the `bazel_tools` prelude writes a
//! script for each program during that build, and actions name the script.

use std::sync::Arc;

use unbazel_config::Reader;
use unbazel_ir::{
    Action, Command, Condition, File, Guarded, Label, List, PackageId, RelPath, Repo, RuleSort,
    Setting, TargetId, Variant,
};
use unbazel_loading::{Package, Rule};

use super::analyzer::Analyzer;
use super::context::Context;
use super::node::{Analysis, Dep};

const NAMES: [&str; 8] = ["ar", "c++", "cc", "ld", "nm", "objcopy", "objdump", "strip"];

/// The two sets of scripts. Each has a target of its own, so that few builds have both.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scripts {
    Unix,
    Windows,
}

impl Scripts {
    /// The target that writes the scripts.
    fn owner(self) -> TargetId {
        let path = RelPath::default().child("tools/cpp");
        let name = if self == Self::Windows { "windows_programs" } else { "programs" };
        PackageId { repo: Repo::named("bazel_tools"), path }.label(name).into()
    }

    pub fn program(self, name: &str) -> File {
        let ending = if self == Self::Windows { ".bat" } else { "" };
        File::generated(&self.owner(), &format!("bin/{name}{ending}"))
    }

    fn all(self) -> List<File> {
        List::always(NAMES.map(|name| self.program(name)))
    }
}

/// The scripts of each set, under the condition that the set is the one in use.
pub(crate) fn all(reader: &Reader) -> List<File> {
    let (is_windows, mut all) = (reader.is(&Setting::Os, "windows"), List::new());
    all.extend_when(&!&is_windows, &Scripts::Unix.all());
    all.extend_when(&is_windows, &Scripts::Windows.all());
    all
}

/// Makes the scripts a dependency of the target, if it uses one.
pub(crate) fn need(cx: &mut Context) -> Analysis<()> {
    let files = cx.out.target.mentioned_files();
    let is_used = |scripts: &Scripts| {
        let owner = scripts.owner();
        *cx.id() != owner && files.iter().any(|file| file.owner.as_ref() == Some(&owner))
    };
    for scripts in Vec::from_iter([Scripts::Unix, Scripts::Windows].into_iter().filter(is_used)) {
        let when = match scripts {
            Scripts::Unix => Condition::ALWAYS,
            Scripts::Windows => cx.expander.reader.is(&Setting::Os, "windows"),
        };
        let owner = scripts.owner();
        cx.dep(&when, &owner.label, &owner.variant, true)?;
    }
    Ok(())
}

/// The implicit output `NAME.stripped` of the program `rule`. It gets a target of its own, so that
/// the other programs have no action for it.
pub(super) fn stripped(
    analyzer: &mut Analyzer,
    package: &Arc<Package>,
    rule: &Arc<Rule>,
    label: &Label,
    variant: &Variant,
) -> Analysis<Dep> {
    let id = TargetId { label: label.clone(), variant: variant.clone() };
    let output = File::generated(&id, &label.name);
    if let Some(Ok(node)) = analyzer.known(&id) {
        return Ok(Dep::Output(label.clone(), output, node.clone()));
    }
    let strip = |cx: &mut Context| {
        cx.out.rule = None;
        cx.out.target.rule = "strip".into();
        cx.out.target.rule_sort = RuleSort::Aspect;
        cx.out.target.comment.clear();
        let is_windows = cx.expander.reader.is(&Setting::Os, "windows");
        cx.gap_when(&is_windows, "unbazel cannot strip a program for Windows")?;
        let whole = cx.dep(&Condition::ALWAYS, &rule.label, variant, true)?;
        for Guarded { when, value: whole } in whole.iter().flat_map(|it| it.program().into_owned())
        {
            let strip = Scripts::Unix.program("strip");
            let words = [strip.exec_text(), "-S".to_owned(), "-o".to_owned(), output.exec_text()];
            let argv = List::always(words.into_iter().chain([whole.exec_text()]).map(Into::into));
            let (inputs, command) =
                (List::always([strip, whole]), Command::Run { argv, env: Vec::new() });
            let action = Action::new(vec![output.clone()], inputs, command);
            cx.out.target.actions.push(when, action);
        }
        cx.out.target.files = List::always([output.clone()]);
        need(cx)
    };
    let node = analyzer.add(&id, |it| Context::new(it, package, rule, id.clone()).run(strip));
    let node = Arc::new(node?);
    analyzer.done.insert(id, Ok(node.clone()));
    Ok(Dep::Output(label.clone(), output, node))
}
