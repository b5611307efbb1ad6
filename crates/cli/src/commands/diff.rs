//! `unbazel diff`.

use std::collections::BTreeMap;

use serde_json::json;
use unbazel_ir::{Diagnostic, OutputFile, RelPath};
use unbazel_sync::{Change, OWNER_NOTE};

use crate::back_end::BackEnd;
use crate::drift::{self, Overview, cache};
use crate::exit::{Exit, Failure};
use crate::past::Past;
use crate::paths::Paths;
use crate::pipeline::{Analysis, Translation};
use crate::{excerpts, terminal};

const EXAMPLES: &str = "\
Examples:
  unbazel diff HEAD
  unbazel diff origin/main --format markdown";

const JSON_VERSION: u32 = 1;

/// Sum up how the build has changed between a git revision and the working tree
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A commit, a branch or a tag
    #[arg(value_name = "REV")]
    revision: String,

    /// How to print the summary
    #[arg(long, value_enum, default_value = "text")]
    format: Format,

    /// Exit with 1 if the build has changed
    #[arg(long)]
    exit_code: bool,

    /// Only this back end; may be repeated [default: those recorded, else cmake]
    #[arg(long, value_name = "BACK_END")]
    to: Vec<BackEnd>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// One line for each change
    Text,
    /// A list for a pull request
    Markdown,
    /// One object, for scripts
    Json,
}

pub fn run(args: Args, paths: &Paths) -> Result<Exit, Failure> {
    let root = paths.root();
    let now = Analysis::recorded(root)?;
    let past = Past::lay_out(root, &args.revision)?;
    let then = past.analyze(&now).map_err(|Failure(errors)| {
        let at_revision = |error: Diagnostic| Diagnostic {
            message: format!("at {}: {}", args.revision, error.message),
            ..error
        };
        Failure(errors.into_iter().map(at_revision).collect())
    })?;

    let old_inputs = then.as_ref().map(cache::files_read).unwrap_or_default();
    // The old output is laid out as if it lay in the real workspace.
    let then = then.map(|it| Analysis::new(root, it.config, it.workspace, it.project));

    let (translations, mut changes) = (excerpts::translations(&now, &args.to), Vec::new());
    for new in &translations {
        let old = then.as_ref().map(|then| then.translate(new.back_end));
        changes.extend(differences(&now, old.as_ref(), new));
    }
    let changed = past.changed(root, &cache::files_read(&now) | &old_inputs);
    let drifts = drift::explain(&now, &changes, &changed);
    let overview =
        Overview::new(&now, translations.iter().map(Translation::located), &drifts, &changed);
    terminal::print(unbazel_bazel::without_secrets(&args.format.print(&overview)));
    Ok(if args.exit_code && !changes.is_empty() { Exit::Difference } else { Exit::Done })
}

fn differences(analysis: &Analysis, old: Option<&Translation>, new: &Translation) -> Vec<Change> {
    let mut pairs: BTreeMap<&RelPath, [Option<&OutputFile>; 2]> = BTreeMap::new();
    for (side, translation) in [old, Some(new)].into_iter().enumerate() {
        for (path, file) in translation.into_iter().flat_map(|it| &it.files) {
            pairs.entry(path).or_default()[side] = Some(file);
        }
    }
    let change = |(path, files): (&RelPath, [Option<&OutputFile>; 2])| {
        let [before, after] = files.map(|file| file.map(|file| &file.contents));
        (before != after && **path != *OWNER_NOTE).then(|| {
            let path = unbazel_sync::relative_path(&analysis.root, &new.folder.join(&**path));
            let mut change = Change::new(path, before.cloned(), after.cloned());
            change.back_end = Some(new.back_end.name().to_owned());
            change.package =
                files.iter().flatten().find_map(|it| Some(it.package.as_ref()?.to_string()));
            change
        })
    };
    pairs.into_iter().filter_map(change).collect()
}

impl Format {
    fn print(self, overview: &Overview) -> String {
        match self {
            Self::Text => overview.text(),
            Self::Markdown => overview.markdown(),
            Self::Json => {
                format!("{:#}\n", json!({ "version": JSON_VERSION, "summary": overview.json() }))
            }
        }
    }
}
