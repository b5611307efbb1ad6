//! External repositories: where the build finds each, or how it makes it.

use unbazel_ir::{
    Condition, Contents, ExecPath, File, Repo, Repository, RepositorySource, Setting, Step,
};

use crate::context::{Context, OWN_FOLDER};
use crate::item::item;
use crate::output::{Output, include};
use crate::plan::is_source_or_header;
use crate::syntax::{Arg, Command, Node};

/// Provides each repository whose files are read, and states what runfiles libraries call them.
pub fn repositories(cx: &Context, output: &mut Output) -> Vec<Node> {
    let mut nodes = Vec::new();

    for repository in &cx.project.repositories {
        let (repo, used) = (&repository.repo, cx.plan.uses(&repository.repo));
        if repo.is_main() || !cx.plan.reads(repo) || used.is_never() {
            continue;
        }
        nodes.extend([Node::Blank, Node::comment(repo.to_string())]);
        let mut provided = vec![provide(cx, repository, output)];
        let system = Setting::system_library(repo);
        if cx.project.settings.iter().any(|info| info.setting == system) {
            // Headers that an earlier configuration has left would hide the installed ones.
            let folder =
                Arg::variable("UNBAZEL_EXECROOT").child("external").child(repo.canonical());
            let remove = Command::new("file").arg("REMOVE_RECURSE").arg(folder.quoted()).into();
            let test = cx.conditions.test(&Condition::is(system, "true"));
            provided = vec![Node::when(test, vec![remove], provided)];
        }
        nodes.extend(cx.conditions.guard(&used, provided));
    }
    if cx.plan.targets.all.iter().any(|target| !target.executable.is_empty()) {
        let about =
            Node::comment("Runfiles libraries translate the names of repositories by this file.");
        nodes.extend([Node::Blank, about, repo_mapping(cx).into()]);
    }
    nodes
}

fn repo_mapping(cx: &Context) -> Command {
    let mut lines = Vec::new();
    for repository in &cx.project.repositories {
        for (apparent, repo) in repository.mapping.iter().filter(|(name, _)| !name.is_empty()) {
            let folder = if repo.is_main() { &cx.project.workspace_name } else { repo.canonical() };
            if repo.is_main() || !cx.plan.uses(repo).is_never() {
                lines.push((repository.repo.canonical(), apparent, folder));
            }
        }
    }
    lines.sort();
    let lines = lines.into_iter().map(|(from, name, folder)| format!("{from},{name},{folder}\n"));
    let file = Arg::variable("UNBAZEL_EXECROOT").child("external/_repo_mapping");
    let lines = Vec::from_iter(lines);
    Command::new("file").arg("WRITE").arg(file).flag("", lines.is_empty()).items(lines)
}

fn provide(cx: &Context, repository: &Repository, output: &mut Output) -> Node {
    let command = Command::new("unbazel_repository")
        .arg(repository.repo.canonical())
        .section("OPTION", [cx.names.repository(&repository.repo)]);
    let steps = match &repository.source {
        RepositorySource::Local(path) => return command.section("PATH", [path]).into(),
        RepositorySource::Absent => return command.into(),
        RepositorySource::Steps(steps) => steps,
    };
    let path = format!("{OWN_FOLDER}/repositories/{}.cmake", repository.repo.name());
    let mut nodes = vec![Node::comment(format!("Makes {}.", repository.repo))];
    let writes = steps.iter().map(|step| write_own(cx, repository, step));
    if let Some(writes) = writes.collect::<Option<Vec<_>>>().filter(|it| !it.is_empty()) {
        nodes.extend(writes.into_iter().flat_map(|write| [Node::Blank, write.into()]));
        output.script(&path, &nodes);
        return include(path);
    }
    let mut script = Script { cx, output, repo: &repository.repo, inputs: Vec::new() };
    for (index, step) in steps.iter().enumerate() {
        nodes.extend([Node::Blank, script.step(index + 1, step).into()]);
    }
    let inputs = script.inputs;
    output.script(&path, &nodes);
    command.section("STEPS", [own_file(&path)]).section("INPUTS", inputs).into()
}

/// Writes a text of a prelude, which needs none of the support for fetching and replacing repositories.
fn write_own(cx: &Context, repository: &Repository, step: &Step) -> Option<Command> {
    let Step::Write { path, content, .. } = step else { return None };
    let text = str::from_utf8(content).ok().filter(|_| repository.is_prelude)?;
    let source = File::source(repository.repo.clone(), path.clone());
    let file = cx.path(&source.location);
    // CMake's own command would fill in variables, and cannot make a script executable.
    let has_variables = text.contains('@') || text.contains("cmakedefine");
    if has_variables || !is_source_or_header(&source) {
        return Some(Command::new("unbazel_write").arg(file).arg(Arg::block(text)));
    }
    let write = Command::new("file").args_from(["CONFIGURE", "OUTPUT"]).arg(file).arg("@ONLY");
    Some(write.section("CONTENT", [Arg::block(text)]))
}

fn own_file(path: &str) -> Arg {
    Arg::variable("PROJECT_SOURCE_DIR").child(path)
}

struct Script<'a> {
    cx: &'a Context<'a>,
    output: &'a mut Output,
    repo: &'a Repo,
    /// The files that the steps read.
    inputs: Vec<Arg>,
}

impl Script<'_> {
    fn step(&mut self, number: usize, step: &Step) -> Command {
        let folder = |path: &str| (!path.is_empty()).then(|| Arg::from(path));
        match step {
            Step::Archive { urls, checksum, file_name, strip_prefix, into } => {
                Command::new("unbazel_step_archive")
                    .section("FILE", [file_name])
                    .section("SHA256", [&checksum.0])
                    .section("URLS", urls.iter().map(|url| item(url)))
                    .section("STRIP_PREFIX", folder(strip_prefix))
                    .section("INTO", folder(into))
            }
            Step::Download { urls, checksum, path, executable } => {
                Command::new("unbazel_step_download")
                    .arg(path.as_str())
                    .flag("EXECUTABLE", *executable)
                    .section("SHA256", [&checksum.0])
                    .section("URLS", urls.iter().map(|url| item(url)))
            }
            Step::Git { remote, commit, strip_prefix, submodules } => {
                Command::new("unbazel_step_git")
                    .flag("SUBMODULES", *submodules)
                    .section("REMOTE", [remote])
                    .section("COMMIT", [commit])
                    .section("STRIP_PREFIX", folder(strip_prefix))
            }
            Step::Patch { diff, strip, folder: inside } => {
                let file = match diff {
                    Contents::File(path) => {
                        self.cx.path(&ExecPath::source(Repo::MAIN, path.clone()))
                    }
                    Contents::Inline(bytes) => self.keep(&format!("{number}.patch"), bytes),
                };
                self.inputs.push(file.clone());
                let patch = Command::new("unbazel_step_patch").arg(file);
                patch.section("STRIP", [strip.to_string()]).section("IN", folder(inside))
            }
            Step::Write { path, content, executable } => {
                let command = match str::from_utf8(content) {
                    Ok(text) if !text.contains('\0') => {
                        Command::new("unbazel_step_write").arg(path.as_str()).arg(Arg::block(text))
                    }
                    _ => {
                        let file = self.keep(&format!("{number}.bin"), content);
                        self.inputs.push(file.clone());
                        Command::new("unbazel_step_copy").arg(path.as_str()).arg(file)
                    }
                };
                command.flag("EXECUTABLE", *executable)
            }
            Step::Link { path, target } => {
                Command::new("unbazel_step_link").arg(path.as_str()).arg(self.cx.path(target))
            }
            Step::Delete { path } => Command::new("unbazel_step_delete").arg(path.as_str()),
        }
    }

    /// Puts `bytes` in a file of the output.
    fn keep(&mut self, name: &str, bytes: &[u8]) -> Arg {
        let path = format!("{OWN_FOLDER}/repositories/{}.{name}", self.repo.name());
        self.output.verbatim(&path, bytes);
        own_file(&path)
    }
}
