//! `unbazel convert`.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use unbazel_bazel::Reachability;
use unbazel_bazel::{Pattern, has_system_options, refuse_links};
use unbazel_ir::{Code, Diagnostic, RelPath};
use unbazel_sync::Choices;

use crate::back_end::BackEnd;
use crate::config::{Config, FILE_NAME, yanked_version};
use crate::drift::Recording;
use crate::exit::{Exit, Failure};
use crate::paths::Paths;
use crate::pipeline::{self, Analysis, MIRROR, Translation};
use crate::summary::Summary;
use crate::{consent, sources, terminal};

const EXAMPLES: &str = "\
Examples:
  unbazel convert --to cmake
  unbazel convert --to cmake --to cargo --out converted
  unbazel convert --to cmake --offline --override_module=googletest=../googletest
  unbazel convert --to cmake -- //... -//experimental/...";

/// Convert targets and what they need, and record the choices in unbazel.toml
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Target patterns [default: those recorded, else //...]
    #[arg(value_name = "PATTERN")]
    patterns: Vec<String>,

    /// The build system to convert to; may be repeated
    #[arg(long, value_name = "BACK_END")]
    to: Vec<BackEnd>,

    /// Write the output here instead of beside the sources
    #[arg(long, value_name = "DIR")]
    out: Option<Utf8PathBuf>,

    /// Keep the workspace's own Cargo manifests true to its BUILD files, and generate none
    #[arg(long, conflicts_with = "out")]
    adopt: bool,

    /// Download nothing
    #[arg(long)]
    offline: bool,

    /// Treat a package that has an error as a gap
    #[arg(long, short, alias = "keep_going")]
    keep_going: bool,

    /// Exit with 3 if there is any gap
    #[arg(long)]
    strict: bool,

    /// Take a module from a folder; an empty PATH forgets a recorded one
    #[arg(long = "override_module", value_name = "NAME=PATH", value_parser = named_path)]
    module_overrides: Vec<(String, String)>,

    /// Take a repository from a folder; an empty PATH forgets a recorded one
    #[arg(long = "override_repository", value_name = "NAME=PATH", value_parser = named_path)]
    repository_overrides: Vec<(String, String)>,

    /// Look for modules in this registry, and not in the central one; may be repeated
    #[arg(long = "registry", value_name = "URL")]
    registries: Vec<String>,

    /// Take these versions although their registry has yanked them; `all` allows any
    #[arg(long = "allow_yanked_versions", value_name = "NAME@VERSION", value_delimiter = ',', value_parser = yanked_version)]
    allow_yanked_versions: Vec<String>,

    /// Look for archives in this folder before downloading; may be repeated
    #[arg(long = "distdir", value_name = "DIR")]
    distdirs: Vec<Utf8PathBuf>,
}

fn named_path(text: &str) -> Result<(String, String), &'static str> {
    match text.trim_start_matches('@').split_once('=') {
        Some((name, path)) if !name.is_empty() => Ok((name.to_owned(), path.to_owned())),
        _ => Err("expected NAME=PATH"),
    }
}

pub fn run(args: Args, paths: &Paths) -> Result<Exit, Failure> {
    let root = paths.root();
    let _lock = pipeline::lock(root)?;
    let mut recording = Recording::begin(root);
    let mut config = Config::read(root)?;
    let out = args.out.as_deref().map(|out| paths.destination(out)).transpose()?;
    let is_repeat =
        !config.outputs.is_empty() && args.to.iter().all(|to| config.outputs.contains_key(to));
    let choices = Choices { force: false, outside: consent::outside(out), is_repeat };
    args.choose(&mut config, paths)?;
    // Unlike `sync`, a conversion asks the registries again, and retries what was unreachable. An
    // archive that was downloaded stays pinned, so that a failed download is an error.
    config.refresh_lock = true;
    config.keeps_ledger = true;
    config.downloads.retain(|_, it| *it == Reachability::Downloaded);
    // A back end that has no folder yet starts beside the sources.
    let without_folder: BTreeSet<BackEnd> =
        args.to.iter().copied().filter(|to| !config.outputs.contains_key(to)).collect();
    config.outputs.extend(without_folder.iter().map(|to| (*to, ".".to_owned())));

    let mut analysis = sources::complete(Analysis::run(root, config)?, args.strict);
    let is_cmake = analysis.config.outputs.contains_key(&BackEnd::Cmake);
    if is_cmake && has_system_options(&analysis.project) {
        analysis.config.system_options.get_or_insert(true);
    }
    let mut foreign_file = BTreeMap::new();
    // Cargo would rewrite a lock file beside its root manifest, and this one is Bazel's.
    let hub_files = &analysis.project.rust.hub_files;
    let at_root =
        ["Cargo.toml", "Cargo.lock"].map(|name| hub_files.get(&RelPath::default().child(name)));
    if let Some(file) = at_root.into_iter().flatten().next().cloned()
        && without_folder.contains(&BackEnd::Cargo)
        && !analysis.config.cargo.adopt
    {
        let folder = format!("{MIRROR}/{}", BackEnd::Cargo.name());
        refuse_links(root, &root.join(&folder))?;
        analysis.config.outputs.insert(BackEnd::Cargo, folder);
        foreign_file.insert(BackEnd::Cargo, file);
    }
    let mut translations = analysis.translations();
    let mut plan = pipeline::plan_with(root, &translations, &choices).or_else(|failure| {
        for translation in translations.iter_mut().filter(|t| without_folder.contains(&t.back_end))
        {
            let back_end = translation.back_end;
            if let Some(file) = move_to_mirror(&mut analysis, translation)? {
                refuse_links(root, &root.join(&analysis.config.outputs[&back_end]))?;
                foreign_file.insert(back_end, file);
            }
        }
        if foreign_file.is_empty() {
            Err(failure)
        } else {
            pipeline::plan_with(root, &translations, &choices)
        }
    })?;
    analysis.record(&mut plan)?;
    let warnings = terminal::rendered(&[&analysis.warnings(), plan.warnings()].concat());
    terminal::note(&warnings);
    recording.apply(plan)?;
    recording.finish(&analysis, &translations, warnings);

    let summaries = translations.iter().map(|translation| {
        let foreign_file = foreign_file.get(&translation.back_end);
        Summary { paths, analysis: &analysis, translation, foreign_file }.to_string()
    });
    terminal::print(summaries.collect::<Vec<_>>().join("\n"));
    let fails = args.strict && translations.iter().any(|t| !t.causes.is_empty());
    pipeline::leak((analysis, translations));
    if fails {
        terminal::report(&[Diagnostic::error(
            Code::Gaps,
            "there are gaps, and --strict allows none",
        )]);
        return Ok(Exit::Gaps);
    }
    Ok(Exit::Done)
}

/// Moves a translation to the mirror folder if it would overwrite a foreign file, and returns that.
fn move_to_mirror(
    analysis: &mut Analysis,
    translation: &mut Translation,
) -> Result<Option<RelPath>, Diagnostic> {
    let foreign = unbazel_sync::foreign_files(&analysis.root, &translation.output())?;
    let Some(nearest) = foreign.into_iter().min_by_key(|file| file.segments().count()) else {
        return Ok(None);
    };
    let back_end = translation.back_end;
    analysis.config.outputs.insert(back_end, format!("{MIRROR}/{}", back_end.name()));
    *translation = analysis.translate(back_end);
    Ok(Some(nearest))
}

impl Args {
    /// Lays the command line over what earlier runs recorded.
    fn choose(&self, config: &mut Config, paths: &Paths) -> Result<(), Diagnostic> {
        config.cargo.adopt |= self.adopt;
        if self.adopt {
            config.outputs.insert(BackEnd::Cargo, ".".to_owned());
        }
        if self.to.is_empty() && config.outputs.is_empty() {
            let message = format!("no back end is given, and {FILE_NAME} records none");
            let help = "add --to cmake or --to cargo".to_owned();
            return Err(Diagnostic::error(Code::NoBackEnd, message).with_help(help));
        }
        if let Some(out) = &self.out {
            let recorded: Vec<BackEnd> = config.outputs.keys().copied().collect();
            let moved = if self.to.is_empty() { &recorded } else { &self.to };
            config.outputs.extend(moved.iter().map(|to| (*to, paths.recorded(out))));
        }
        if !self.patterns.is_empty() {
            let absolute = |text: &String| Ok(Pattern::parse(text, &paths.package())?.to_string());
            config.patterns = self.patterns.iter().map(absolute).collect::<Result<_, _>>()?;
        }
        config.offline |= self.offline;
        config.keep_going |= self.keep_going;
        for (given, recorded) in [
            (&self.module_overrides, &mut config.module_overrides),
            (&self.repository_overrides, &mut config.repository_overrides),
        ] {
            for (name, path) in given {
                match path.as_str() {
                    "" => recorded.remove(name),
                    path => recorded.insert(name.clone(), paths.recorded(path.into())),
                };
            }
        }
        if !self.registries.is_empty() {
            let portable = |url: &String| match url.strip_prefix("file://") {
                Some(path) if !path.contains("%workspace%") => {
                    format!("file://%workspace%/{}", paths.recorded(path.into()))
                }
                _ => url.clone(),
            };
            config.registries = self.registries.iter().map(portable).collect();
        }
        if !self.allow_yanked_versions.is_empty() {
            config.allow_yanked_versions = self.allow_yanked_versions.clone();
        }
        if !self.distdirs.is_empty() {
            config.distdirs = self.distdirs.iter().map(|path| paths.recorded(path)).collect();
        }
        Ok(())
    }
}
