//! `unbazel translate`.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use unbazel_bazel::Previewed;
use unbazel_ir::{Code, Label, Layout, Outcome, OutputFile, Project, RelPath, Setting, Status};

use crate::back_end::BackEnd;
use crate::config::Config;
use crate::exit::{Exit, Failure};
use crate::paths::{existing_folder, resolve, workspace_around};
use crate::pipeline::{self, Translation};
use crate::{gaps, suggestion, terminal};

const EXAMPLES: &str = r#"Examples:
  unbazel translate net/BUILD --to cmake
  unbazel translate third_party/zlib.BUILD --to cmake
  unbazel translate defs.bzl --to cmake --call 'service(name = "web", port = 80)'"#;

/// Print the translation of one BUILD file, overlay or macro call, and write nothing
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A BUILD file, an overlay such as zlib.BUILD, or a .bzl file. It needs no workspace
    file: Utf8PathBuf,

    /// The build system to translate to
    #[arg(long, value_name = "BACK_END")]
    to: BackEnd,

    /// A call of one of the .bzl file's macros or rules; may be repeated
    #[arg(long = "call", value_name = "EXPR")]
    calls: Vec<String>,

    /// Download nothing
    #[arg(long)]
    offline: bool,
}

pub fn run(args: Args, folder: &Utf8Path) -> Result<Exit, Failure> {
    // The file's own name and folder say what it is, so a link at that name is not followed.
    let above = resolve(&existing_folder(folder)?, args.file.parent().unwrap_or(&args.file));
    let file = above.join(args.file.file_name().unwrap_or_default());
    let preview = |calls: &[String], offline: bool| {
        let options = workspace_around(&above).map(|root| {
            let mut config = Config::read(root)?;
            config.offline |= offline;
            pipeline::options(root, &config)
        });
        unbazel_bazel::preview(&file, calls, options.transpose().map_err(|error| vec![error])?)
    };
    let previewed = preview(&args.calls, args.offline).map_err(|mut errors| {
        if let ([error], []) = (errors.as_mut_slice(), args.calls.as_slice())
            && error.code == Code::InvalidCall
        {
            let works = |call: &str| preview(&[call.to_owned()], true).is_ok();
            error.help = suggestion::for_file(&std::fs::read(&file).unwrap_or_default(), works);
        }
        errors
    })?;
    terminal::report(&previewed.warnings);

    let layout = Layout { workspace: ".".to_owned() };
    let translation = Translation::new(&previewed.project, args.to, &layout, above);
    let mut sections = Vec::from_iter(guesses(&previewed));
    sections.extend(omissions(&previewed.project, &translation));
    for (path, file) in shown_files(&previewed, &translation) {
        sections.push(format!("# ==> {path} <==\n{}", String::from_utf8_lossy(&file.contents)));
    }
    terminal::print(sections.join("\n"));
    Ok(Exit::Done)
}

fn comment(heading: &str, paragraphs: &[String]) -> Option<String> {
    let lines = paragraphs.iter().flat_map(|paragraph| paragraph.lines());
    let text = lines.fold(format!("# {heading}\n"), |text, line| format!("{text}#   {line}\n"));
    (!paragraphs.is_empty()).then_some(text)
}

fn guesses(previewed: &Previewed) -> Option<String> {
    comment(
        "This preview rests on guesses, which `unbazel convert` never makes.",
        &previewed.guesses,
    )
}

/// A comment that lists the file's targets that the printed text lacks, and why.
fn omissions(project: &Project, translation: &Translation) -> Option<String> {
    let own = translation.outcomes.iter().filter(|outcome| outcome.requested);
    if own.clone().next().is_none() {
        return Some("# No target is declared.\n".to_owned());
    }
    let targets = translation.files.values().flat_map(|file| &file.targets);
    let written: BTreeSet<&Label> = targets.map(|(label, _)| label).collect();
    let lines = own.filter_map(|outcome| {
        let Outcome { label, rule, status, .. } = outcome;
        match gaps::reason(status) {
            Some(reason) => Some(format!("{label} is {}: {reason}", status.name())),
            None if written.contains(label) => None,
            None => Some(match option(project, translation.back_end, label) {
                Some(arguments) => format!("{label} ({rule}) is an option, set as in {arguments}"),
                None => format!("{label} ({rule}) takes effect where it is used"),
            }),
        }
    });
    comment("Targets that have no text below, or not all of it:", &lines.collect::<Vec<_>>())
}

/// The arguments that give the build setting `label` its default, if it is one.
fn option(project: &Project, back_end: BackEnd, label: &Label) -> Option<String> {
    let setting = Setting::Flag(label.clone());
    let info = project.settings.iter().find(|info| info.setting == setting)?;
    let default = info.default.values().next()?.clone();
    let arguments = back_end
        .arguments(project, &unbazel_ir::Configuration::from([(setting, default)]).into())
        .ok()?;
    shlex::try_join(arguments.iter().map(String::as_str)).ok().filter(|text| !text.is_empty())
}

/// What the file's own targets became, without their dependencies and the support files.
fn shown_files<'a>(
    previewed: &'a Previewed,
    translation: &'a Translation,
) -> impl Iterator<Item = (&'a RelPath, &'a OutputFile)> {
    let is_own = |label: &Label| {
        let outcome = translation.outcomes.iter().find(|outcome| outcome.label == *label);
        outcome.is_some_and(|it| it.requested && matches!(it.status, Status::Converted { .. }))
    };
    let declares_flag = previewed.project.settings.iter().any(
        |info| matches!(&info.setting, Setting::Flag(label) if label.package == previewed.package),
    );
    translation.files.iter().filter(move |(path, file)| {
        file.targets.iter().any(|(label, _)| is_own(label))
            || (declares_flag && translation.back_end.declares_options(path))
    })
}
