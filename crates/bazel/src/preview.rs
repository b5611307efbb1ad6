//! The translation of one file, for which whatever is missing around it is guessed.
//!
//! A preview runs the same loading and analysis as a conversion. They guess only where a
//! conversion would have stopped, and this module tells the user of each guess.

use std::collections::BTreeSet;

use camino::Utf8Path;
use parking_lot::Mutex;
use unbazel_ir::{Code, Diagnostic, PackageId, Project, RelPath, Repo};
use unbazel_loading::{Guess, Guesses, Preview};
use unbazel_options::Options;

use crate::workspace::Workspace;

/// The name of the package that is made up to call a macro, so that no real package changes.
const CALLER: &str = "caller";

/// One file, translated.
pub struct Previewed {
    /// The file's targets, and all that they need.
    pub project: Project,
    pub package: PackageId,
    /// A sentence for each kind of guess that was made.
    pub guesses: Vec<String>,
    pub warnings: Vec<Diagnostic>,
}

fn sentence(guess: &Guess, subjects: &BTreeSet<String>) -> String {
    let verdict = match guess {
        Guess::Rule(rule) => &format!("Missing, and taken for {rule}"),
        Guess::Provider => "Missing, and taken for a provider",
        Guess::Empty => "Missing, and taken to be empty or to return nothing",
        Guess::Alias => "Taken for an alias of its 'actual'",
        Guess::LeftOut => "Left out, since nothing tells what the macro declares",
        Guess::Ignored => "Ignored, since the guessed rule has no such attribute",
        Guess::Installed => "Taken for an installed library, by its name",
        Guess::Target => "Assumed to exist, and translated as a library that adds nothing",
        Guess::Condition => "Assumed to be a condition, and made an option that is off",
        Guess::File => "Assumed to be a source file",
        Guess::NoMatch => "Taken to match nothing, since no such file is here",
        Guess::Glob => "Left for the generated build to evaluate",
    };
    subjects.iter().fold(format!("{verdict}:"), |text, subject| format!("{text}\n  {subject}"))
}

/// Translates `file`, which is a BUILD file or an overlay, or else the `calls` of its macros.
///
/// `workspace` has the options of the workspace around the file, if there is one.
pub fn preview(
    file: &Utf8Path,
    calls: &[String],
    workspace: Option<Options>,
) -> Result<Previewed, Vec<Diagnostic>> {
    let (preview, options) = prepare(file, calls, workspace).map_err(|error| vec![error])?;
    let is_alone = preview.is_alone;
    let listed = run(preview, options);
    let is_whole = listed.as_ref().is_ok_and(|(_, guesses)| !guesses.contains_key(&Guess::NoMatch));
    let (mut previewed, guesses) = if is_alone && !is_whole {
        // The build can evaluate a glob whose files are absent, unless Starlark uses the result.
        let (preview, options) = prepare(file, calls, None).map_err(|error| vec![error])?;
        run(Preview { defers_globs: true, ..preview }, options).or(listed)?
    } else {
        listed?
    };
    previewed.guesses = guesses.iter().map(|(guess, about)| sentence(guess, about)).collect();
    Ok(previewed)
}

fn run(preview: Preview, mut options: Options) -> Result<(Previewed, Guesses), Vec<Diagnostic>> {
    let (package, is_alone) = (preview.package.clone(), preview.is_alone);
    options.patterns = vec![format!("{package}:all")];
    let workspace = Workspace::open_with(options, Some(preview))?;
    let project = workspace.analyze()?;
    let globs = project.targets().filter_map(|target| target.kind.cc());
    for pattern in globs.flat_map(|cc| cc.src_globs.values()).flat_map(|glob| &glob.include) {
        workspace.loader.guess(Guess::Glob, format_args!("glob {pattern}"));
    }
    let guesses = workspace.loader.preview().map(|preview| preview.guesses.lock().clone());
    let mut warnings = workspace.warnings();
    // Without a workspace no repository is declared, so a stub for one deserves no warning.
    warnings.retain(|warning| !is_alone || warning.code != Code::StandIn);
    Ok((Previewed { project, package, guesses: Vec::new(), warnings }, guesses.unwrap_or_default()))
}

fn prepare(
    file: &Utf8Path,
    calls: &[String],
    workspace: Option<Options>,
) -> Result<(Preview, Options), Diagnostic> {
    let name = file.file_name().unwrap_or_default();
    let folder = file.parent().unwrap_or(file);
    let text = std::fs::read(file)
        .map_err(|error| Diagnostic::error(Code::Io, format!("cannot read {name}: {error}")))?;
    let has_macros = name.ends_with(".bzl");
    let is_package = matches!(name, "BUILD" | "BUILD.bazel");
    if has_macros == calls.is_empty() {
        return Err(misused(name, has_macros));
    }
    // An overlay describes another repository, so the surrounding workspace is ignored.
    let workspace = workspace.filter(|_| has_macros || is_package);
    let is_alone = workspace.is_none();
    let options = workspace.unwrap_or_else(|| {
        let mut options = Options::new(if has_macros || is_package { folder } else { file }.into());
        options.offline = true;
        options.name = file.file_stem().filter(|_| !is_package).map(str::to_owned);
        options
    });
    let below = |path: &Utf8Path| {
        let rest = path.strip_prefix(&options.root).unwrap_or("".into());
        rest.iter().fold(RelPath::default(), |above, segment| above.child(segment))
    };
    let (path, build_file) = if has_macros {
        let mut packages = folder.ancestors().take_while(|above| above.starts_with(&options.root));
        let is_package = |above: &&Utf8Path| {
            ["BUILD", "BUILD.bazel"].iter().any(|name| above.join(name).is_file())
        };
        let package = below(packages.find(is_package).unwrap_or(&options.root));
        let label = format!("//{package}:{}", below(file).relative_to(&package));
        let mut caller = if is_alone { String::new() } else { CALLER.to_owned() };
        while !is_alone && options.root.join(&caller).exists() {
            caller.push('_');
        }
        (RelPath::default().child(&caller), ("--call".to_owned(), calling(&label, calls)?.into()))
    } else {
        (below(folder), (below(folder).child(name).to_string(), text))
    };
    let package = PackageId { repo: Repo::MAIN, path };
    let guesses = Mutex::default();
    Ok((Preview { package, build_file, is_alone, defers_globs: false, guesses }, options))
}

fn leading_name(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default()
}

/// A BUILD file that loads the macros on its first line, and then makes one call on each line.
fn calling(file: &str, calls: &[String]) -> Result<String, Diagnostic> {
    let mut names = BTreeSet::new();
    for call in calls {
        let name = leading_name(call.trim_start());
        if name.is_empty() || !call.contains('(') {
            let error = Diagnostic::error(Code::InvalidCall, format!("'{call}' is not a call"));
            let help = "write it as in a BUILD file: macro(name = \"x\")";
            return Err(error.with_help(help.to_owned()));
        }
        names.insert(format!("{name:?}"));
    }
    let names = Vec::from_iter(names).join(", ");
    let calls: Vec<&str> = calls.iter().map(|call| call.trim()).collect();
    Ok(format!("load({file:?}, {names})\n{}\n", calls.join("\n")))
}

fn misused(name: &str, has_macros: bool) -> Diagnostic {
    let message = match has_macros {
        true => format!("{name} declares no targets until it is called"),
        false => format!("--call needs a .bzl file, not {name}"),
    };
    Diagnostic::error(Code::InvalidCall, message)
}
