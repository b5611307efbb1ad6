//! The macros that would not end up as on Bazel's command line if CMake were left to order them.
//!
//! Bazel passes `defines`, then `local_defines`, then `copts`, and the last word on a macro counts. CMake
//! sorts definitions, and puts a target's own options before those that it inherits. So a target that
//! inherits two definitions of one macro, or changes one, states the result again.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use unbazel_ir::graph::post_order;
use unbazel_ir::{Cc, Condition, FastMap, FastSet, Guarded, List, Target, TargetId};
use unbazel_plan::Targets;
use unbazel_plan::edges::cc_libraries;

use crate::plan::pairs;
use crate::words::is_simple_define;

/// The macros in `templates/default_options.cmake` that have a value. CMake passes those after all definitions.
pub const OF_TOOLCHAIN: [&str; 5] =
    ["_FORTIFY_SOURCE", "_WIN32_WINNT", "__DATE__", "__TIME__", "__TIMESTAMP__"];

pub fn name(define: &str) -> &str {
    define.split(['=', '(']).next().unwrap_or_default()
}

/// The `-D` and `-U` options among a target's own, each as its letter and its value.
fn options(cc: &Cc) -> impl Iterator<Item = (&Condition, char, &str)> {
    let mut previous = "";
    pairs(&cc.copts).filter_map(move |(when, word)| {
        let text = word.as_text().unwrap_or_default();
        let before = std::mem::replace(&mut previous, text);
        let (option, value) = match before {
            "-D" | "-U" => (before, text),
            _ => text.split_at_checked(2).filter(|(_, value)| !value.is_empty())?,
        };
        let letter = option.strip_prefix(['-', '/'])?.chars().next()?;
        matches!(letter, 'D' | 'U').then_some((when, letter, value))
    })
}

/// The names of the macros that a target defines or undefines for its own sources alone.
pub fn changed_by(cc: &Cc) -> impl Iterator<Item = &str> {
    let local = cc.local_defines.values().map(String::as_str);
    local.chain(options(cc).map(|(_, _, value)| value)).map(name)
}

/// Those of `defines` that may count together with another definition of their macro.
pub fn rivalled(defines: &List<String>) -> FastSet<&str> {
    let mut by_name: FastMap<&str, Vec<&Guarded<String>>> = FastMap::default();
    defines.iter().for_each(|it| by_name.entry(name(&it.value)).or_default().push(it));
    let mut found = FastSet::default();
    for all in
        by_name.values().filter(|all| !Condition::are_alternatives(all.iter().map(|it| &it.when)))
    {
        let has_rival = |one: &&&Guarded<String>| {
            all.iter().any(|other| other.value != one.value && !other.when.excludes(&one.when))
        };
        found.extend(all.iter().filter(has_rival).map(|it| it.value.as_str()));
    }
    found
}

/// Whether two different definitions of a macro may hold in one configuration, as those in the
/// branches of one `select()` do not.
fn may_meet(defines: &IndexSet<(&Condition, &String)>) -> bool {
    const MAX_COMPARED: usize = 32;
    let meets = |(index, (when, define)): (usize, &(&Condition, &String))| {
        let mut rivals = defines.iter().take(index).filter(|other| other.1 != *define);
        rivals.any(|(other, _)| index > MAX_COMPARED || !when.excludes(other))
    };
    defines.iter().enumerate().any(meets)
}

/// For each target, the `defines` that it passes on, in Bazel's order. Only those are here whose macro
/// something else in the project defines or undefines too.
pub struct Inherited<'a>(FastMap<&'a TargetId, List<&'a str>>);

/// What a target must say of its macros, beyond their definitions.
#[derive(Default)]
pub struct Restated {
    /// The names of those that `local_defines` must give as options, so that they come later.
    pub overridden: BTreeSet<String>,
    /// Options that come before all others of the target.
    pub first: List<String>,
    /// Options for each source, which come after the inherited ones too.
    pub last: List<String>,
}

impl<'a> Inherited<'a> {
    pub fn new(targets: &Targets<'a>) -> Self {
        let compiled = || targets.all.iter().filter_map(|target| target.kind.cc());
        let mut all: FastMap<&str, IndexSet<(&Condition, &String)>> = FastMap::default();
        for (when, define) in compiled().flat_map(|cc| pairs(&cc.defines)) {
            all.entry(name(define)).or_default().insert((when, define));
        }
        let with_rivals =
            all.iter().filter(|(name, all)| OF_TOOLCHAIN.contains(name) || may_meet(all));
        let mut contested: FastSet<&str> = with_rivals.map(|(name, _)| *name).collect();
        if !all.is_empty() {
            contested.extend(compiled().flat_map(changed_by).filter(|it| all.contains_key(it)));
        }
        let mut inherited = Self(FastMap::default());
        let all = (0..targets.all.len()).filter(|_| !contested.is_empty());
        let below =
            |index: usize| cc_libraries(targets.all[index]).filter_map(|id| targets.index(id));
        for target in post_order(all, below).into_iter().map(|index| targets.all[index]) {
            let Some(cc) = target.kind.cc() else { continue };
            let mut list = inherited.through(&cc.deps);
            list.extend(own(cc).into_iter().filter(|it| contested.contains(name(it.value))));
            if !list.is_empty() {
                inherited.0.insert(&target.id, list.distinct());
            }
        }
        inherited
    }

    fn through(&self, deps: &List<TargetId>) -> List<&'a str> {
        let mut list = List::new();
        for (when, id) in pairs(deps) {
            self.0.get(id).into_iter().for_each(|passed| list.extend_when(when, passed));
        }
        list
    }

    pub fn restated(&self, target: &Target, cc: &Cc) -> Restated {
        let mut all = self.through(&cc.deps);
        all.extend(self.through(&cc.implementation_deps));
        let is_contested = |define: &Guarded<&str>| {
            self.0.get(&target.id).is_some_and(|list| list.values().any(|it| *it == define.value))
        };
        let mut all: List<&str> = all.map(|define| *define);
        all.extend(own(cc).into_iter().filter(is_contested));
        let all = all.distinct();

        let mut restated = Restated::default();
        for macro_name in BTreeSet::from_iter(all.values().map(|define| name(define))) {
            let defines = Vec::from_iter(all.iter().filter(|it| name(it.value) == macro_name));
            let mut words = List::new();
            for (index, Guarded { when, value }) in defines.iter().enumerate() {
                let rivals = defines[..index].iter().filter(|it| it.value != *value);
                let has_rival = Condition::any(rivals.map(|it| it.when.clone()))
                    .or(&Condition::constant(OF_TOOLCHAIN.contains(&macro_name)));
                let when = when.and(&has_rival).simplified();
                words.push(when.clone(), format!("-U{macro_name}"));
                words.push(when, format!("-D{value}"));
            }
            let local = pairs(&cc.local_defines).filter(|(_, define)| name(define) == macro_name);
            if defines.iter().all(|it| is_simple_define(it.value)) {
                let differs = |(_, own): (_, &String)| defines.iter().any(|it| it.value != own);
                restated
                    .overridden
                    .extend(local.into_iter().any(differs).then(|| macro_name.into()));
                restated.first.extend(words);
                continue;
            }
            // Such a definition is inherited as an option.
            let changes = options(cc).filter(|(_, _, value)| name(value) == macro_name);
            for (when, letter, value) in local.map(|(when, it)| (when, 'D', &**it)).chain(changes) {
                words.push(when.clone(), format!("-U{macro_name}"));
                words.extend((letter == 'D').then(|| (when.clone(), format!("-D{value}"))));
            }
            restated.last.extend(words);
        }
        let local = cc.local_defines.values().map(|define| name(define));
        restated.overridden.extend(local.filter(|it| OF_TOOLCHAIN.contains(it)).map(String::from));
        restated
    }
}

fn own(cc: &Cc) -> List<&str> {
    pairs(&cc.defines).map(|(when, define)| (when.clone(), define.as_str())).collect()
}
