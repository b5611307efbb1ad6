//! What `convert` says when it is done.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use anstyle::{AnsiColor, Style};
use unbazel_ir::{Kind, Label, RelPath, Status};

use crate::back_end::BackEnd;
use crate::config::FILE_NAME;
use crate::gaps::{self, Cause};
use crate::paint::BOLD;
use crate::paths::Paths;
use crate::pipeline::{Analysis, Translation};
use crate::terminal::count;

const GOOD: Style = AnsiColor::Green.on_default().bold();
const NOTICE: Style = AnsiColor::Yellow.on_default().bold();

/// How many root causes the summary shows. The file that lists the gaps has all of them.
const MAX_CAUSES: usize = 10;

pub struct Summary<'a> {
    pub paths: &'a Paths,
    pub analysis: &'a Analysis,
    pub translation: &'a Translation,
    /// The foreign file that sent the output to the mirror folder, in this run.
    pub foreign_file: Option<&'a RelPath>,
}

impl Display for Summary<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Translation { back_end, folder, outcomes, .. } = self.translation;
        let having = |is: fn(&Status) -> bool| outcomes.iter().filter(|it| is(&it.status)).count();
        let location = match self.paths.show(folder) {
            here if here == "." => "this folder".to_owned(),
            elsewhere => elsewhere,
        };
        writeln!(
            f,
            "{GOOD}Converted{GOOD:#} {} of {} to {}, in {location}",
            having(|it| matches!(it, Status::Converted { .. })),
            count(outcomes.len(), "target"),
            back_end.title(),
        )?;
        if let Some(file) = self.foreign_file {
            writeln!(f, "  The output has a folder of its own, because {file} is not unbazel's.")?;
            if *back_end == crate::back_end::BackEnd::Cargo && file.as_str() == "Cargo.toml" {
                writeln!(
                    f,
                    "  To keep your own manifests true to the BUILD files instead, run `unbazel convert --adopt`."
                )?;
            }
        }
        let limited = having(|it| matches!(it, Status::Converted { except } if !except.is_empty()));
        for (number, meaning) in [
            (limited, "of them only under some conditions"),
            (having(|it| matches!(it, Status::Mapped(_))), "mapped to something outside the build"),
            (having(|it| matches!(it, Status::Excluded(_))), "excluded on purpose"),
            (having(|it| matches!(it, Status::Unsupported(_))), "unsupported"),
            (having(|it| matches!(it, Status::Blocked(_))), "blocked by something that they need"),
        ] {
            if number > 0 {
                writeln!(f, "{number:>6} {meaning}")?;
            }
        }
        self.prerequisites(f)?;
        for notice in &self.analysis.project.notices {
            writeln!(f, "  {notice}")?;
        }
        self.causes(f)?;
        self.next_command(f)
    }
}

impl Summary<'_> {
    /// Prints the system packages that the converted build will look for.
    fn prerequisites(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut packages = BTreeSet::new();
        for target in self.analysis.project.targets() {
            let Kind::External(external) = &target.kind else { continue };
            packages.extend(external.program.as_deref());
            match (self.translation.back_end, &external.cmake, &external.cargo) {
                (BackEnd::Cmake, Some(cmake), _) => packages.extend(cmake.package.as_deref()),
                (BackEnd::Cargo, _, Some(_)) => {}
                _ => packages.extend(external.pkg_config.iter().map(String::as_str)),
            }
        }
        if packages.is_empty() {
            return Ok(());
        }
        let packages = Vec::from_iter(packages).join(", ");
        writeln!(f, "  The build looks for these on the system: {packages}.")
    }

    /// The first of `targets` whose own attributes name `subject`, which is where to look.
    fn user<'l>(&self, subject: &str, targets: &'l [Label]) -> Option<&'l Label> {
        // Only a label has a colon, and spelling out every dependency of a large project takes a while.
        let (_, name) = subject.split_once(':')?;
        let is_subject = |label: &Label| label.name == *name && label.to_string() == subject;
        targets.iter().find(|target| {
            let package = self.analysis.workspace.package(&target.package).ok();
            let rule = package.as_ref().and_then(|package| package.rules.get(&target.name));
            rule.is_some_and(|rule| rule.dependencies().any(is_subject))
        })
    }

    fn causes(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.translation.causes.is_empty() {
            return Ok(());
        }
        let (of_project, causes): (Vec<&Cause>, Vec<&Cause>) =
            self.translation.causes.iter().partition(|cause| cause.is_of_project());
        if !of_project.is_empty() {
            writeln!(f, "\n{NOTICE}Gaps of the whole project{NOTICE:#}, which block no target:")?;
        }
        for Cause { subject, reason, remedy, .. } in of_project {
            writeln!(f, "\n  {BOLD}{subject}{BOLD:#}: {reason}\n    {remedy}")?;
        }
        if !causes.is_empty() {
            writeln!(f, "\n{NOTICE}Root causes{NOTICE:#}, by the targets that they block:")?;
        }
        for Cause { subject, reason, targets, limited, remedy, advice } in
            causes.iter().take(MAX_CAUSES)
        {
            let (labels, manner) = match targets.as_slice() {
                [] => (limited, " under some conditions"),
                _ => (targets, ""),
            };
            let blocked = match labels.as_slice() {
                [only] if only.to_string() == *subject => "only itself".to_owned(),
                [only] => only.to_string(),
                _ => match self.user(subject, labels) {
                    Some(user) => format!("{user} and {}", count(labels.len() - 1, "other target")),
                    None => count(labels.len(), "target"),
                },
            };
            writeln!(f, "\n  {BOLD}{subject}{BOLD:#} blocks {blocked}{manner}: {reason}")?;
            if let Some(advice) = advice {
                writeln!(f, "    # To keep it, {advice}. Or else:")?;
            }
            writeln!(f, "    {remedy}")?;
        }
        if causes.len() > MAX_CAUSES {
            writeln!(f, "\n  and {} more", causes.len() - MAX_CAUSES)?;
        }
        writeln!(
            f,
            "\nTo settle one, add its line under [map] in {} and run `unbazel sync`.",
            self.paths.show(&self.paths.root().join(FILE_NAME)),
        )?;
        let list = self.translation.folder.join(&*gaps::list_name(self.translation.back_end));
        writeln!(f, "Every target that is left out is listed in {}.", self.paths.show(&list))
    }

    fn next_command(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let quoted = |path: &camino::Utf8Path| {
            let path = self.paths.show(path);
            shlex::try_quote(&path).map_or_else(|_| path.clone(), Into::into)
        };
        let folder = &self.translation.folder;
        write!(f, "\n{BOLD}Next:{BOLD:#} ")?;
        match self.translation.back_end {
            BackEnd::Cmake => {
                // The folder is not `build`, which clashes with `BUILD` if the file system ignores
                // case.
                let (source, tree) =
                    (quoted(folder), quoted(&self.paths.root().join("cmake-build")));
                write!(f, "cmake -S {source} -B {tree} && cmake --build {tree} -j 8")?;
                writeln!(f, " && ctest --test-dir {tree}")
            }
            BackEnd::Cargo => match quoted(&folder.join("Cargo.toml")).as_str() {
                "Cargo.toml" => writeln!(f, "cargo test --workspace"),
                // Cargo looks for its configuration from the current folder, not from the manifest's.
                _ if self.translation.files.keys().any(|it| **it == *".cargo/config.toml") => {
                    writeln!(f, "cd {} && cargo test --workspace", quoted(folder))
                }
                manifest => writeln!(f, "cargo test --workspace --manifest-path {manifest}"),
            },
        }
    }
}
