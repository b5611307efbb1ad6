//! Options that single sources get after all others: those of `--per_file_copt`, and restated macros.

use indexmap::IndexMap;
use itertools::Itertools;
use unbazel_ir::{Cc, FastHasher, File, List, TargetId};

use crate::conditions::{Body, runs};
use crate::context::Scope;
use crate::syntax::{Arg, Command};
use crate::{mirror, toolchain, words};

/// A command names this many sources before it asks the target for all of them instead.
const MAX_NAMED: usize = 4;

/// The words for each of some sources.
pub type BySource<'a> = IndexMap<&'a File, List<Arg>, FastHasher>;

/// Gives the sources of a target the words of `all`, and then those of `--per_file_copt`.
pub fn write<'a>(
    scope: &Scope,
    id: &TargetId,
    name: &str,
    cc: &'a Cc,
    mut all: BySource<'a>,
    body: &mut Body,
) {
    for entry in &cc.per_file_copts {
        let (source, word) = &entry.value;
        all.entry(source).or_default().push(entry.when.clone(), scope.word(word));
    }
    let mut alike = IndexMap::<_, Vec<_>, FastHasher>::default();
    all.iter().for_each(|(source, words)| alike.entry(words).or_default().push(*source));
    for (words, sources) in alike {
        let is_all = cc.src_globs.is_empty() && cc.srcs.values().unique().count() == sources.len();
        let asks =
            is_all && (sources.len() > MAX_NAMED || sources.iter().any(|it| it.is_directory));
        let paths = if asks {
            body.then(Command::new("get_target_property").arg("sources").arg(name).arg("SOURCES"));
            vec![Arg::variable("sources")]
        } else {
            sources.iter().map(|file| mirror::source_path(scope, id, cc, &file.location)).collect()
        };
        // A source has its properties in all targets of the package.
        let is_shared = asks || sources.iter().any(|it| scope.shares_source(it));
        let limit = |text: Arg| match is_shared {
            true => text.inside(format!("$<STREQUAL:$<TARGET_PROPERTY:NAME>,{name}>")),
            false => text,
        };
        let set = Command::new("set_property").arg("SOURCE").args_from(paths);
        // A list cannot hold every word. The line that can comes before the standard, so that stays in the list.
        let needs_line = !words.values().all(words::fits_a_list);
        for (when, run) in runs(words) {
            let is_listed = |it: &Arg| !needs_line || toolchain::standard_in(it.start()).is_some();
            let (listed, line): (Vec<_>, Vec<_>) = run.into_iter().partition(is_listed);
            if !line.is_empty() {
                let set = set.clone().args_from(["APPEND_STRING", "PROPERTY", "COMPILE_FLAGS"]);
                body.then_under(&when, set.arg(limit(words::flags_line(&line))));
            }
            if !listed.is_empty() {
                let set = set.clone().args_from(["APPEND", "PROPERTY", "COMPILE_OPTIONS"]);
                let items = listed.iter().map(|it| limit(words::list_item(it, is_shared)));
                body.then_under(&when, set.items(items));
            }
        }
    }
}
