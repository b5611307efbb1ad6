//! Compares how Cargo calls rustc for each crate with how rules_rust does.

use std::collections::BTreeSet;
use std::fs;

use itertools::Itertools;
use unbazel_ir::{CrateKind, Kind as TargetKind, RustCrate};

use super::{Built, Lists};
use crate::findings::{Findings, Kind};
use crate::recorder::{Call, Tool};

/// The starts of the cfgs that the Cargo build has for its own purposes.
const BUILDS_OWN: [&str; 7] = [
    "unbazel_",
    "feature=\"default\"",
    "feature=\"always\"",
    "feature=\"manual\"",
    "feature=\"with-",
    "feature=\"if-",
    "feature=\"unless-",
];

/// What a command line of rustc says about a crate.
#[derive(Default)]
struct Crate {
    root: String,
    name: String,
    edition: String,
    is_test: bool,
    cfgs: BTreeSet<String>,
    externs: BTreeSet<String>,
}

impl Crate {
    fn parse(words: &[String]) -> Self {
        let mut parsed = Self { edition: "2015".to_owned(), ..Self::default() };
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let (option, joined) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
            let mut value = || joined.or_else(|| words.next()).unwrap_or_default().to_owned();
            match option {
                "--crate-name" => parsed.name = value(),
                "--edition" => parsed.edition = value(),
                "--test" => parsed.is_test = true,
                "--cfg" => _ = parsed.cfgs.insert(value().replace(" = ", "=")),
                "--extern" => parsed.externs.extend(value().split('=').next().map(str::to_owned)),
                _ if word.ends_with(".rs") && !word.starts_with('-') => {
                    parsed.root = word.to_owned()
                }
                _ => {}
            }
        }
        // Cargo makes a test without a harness by `--cfg test`, and rules_rust does the same.
        parsed.is_test |= parsed.cfgs.remove("test");
        parsed.externs.remove("proc_macro");
        parsed
    }
}

impl<'a> Built<'a> {
    pub(super) fn crates(&self, findings: &mut Findings) {
        let calls: Vec<(Crate, &Call)> =
            self.calls(Tool::Rustc).map(|it| (Crate::parse(&it.arguments), it)).collect();
        let targets = self.all.chosen.project.targets();
        let libraries: BTreeSet<&str> = targets
            .filter_map(|it| {
                if let TargetKind::Rust(rust) = &it.kind { Some(rust.name.as_str()) } else { None }
            })
            .collect();
        for pair in &self.pairs {
            let TargetKind::Rust(rust) = &pair.target.kind else { continue };
            let Some(action) = self.all.actions_of(pair, "Rustc").into_iter().next() else {
                continue;
            };
            let theirs = Crate::parse(&action.arguments);
            let is_meant = |(ours, call): &&(Crate, &Call)| {
                ours.is_test == theirs.is_test
                    && (ours.name == theirs.name || self.has_root(&theirs, ours, call))
            };
            let compared = calls
                .iter()
                .filter(is_meant)
                .map(|(ours, call)| self.crate_lists(rust, &theirs, ours, call, &libraries));
            let Some(lists) = compared.min_by_key(|lists| Lists::distance(lists)) else {
                self.absent(
                    pair,
                    Kind::Crate,
                    format!("it does not compile {}", theirs.root),
                    findings,
                );
                continue;
            };
            findings.compared.crates += 1;
            for Lists { kind, what, sides } in lists {
                findings.sequence(pair.label, kind, &what, sides);
            }
        }
    }

    /// Whether a call compiles Bazel's root, itself or through a generated root that includes it.
    fn has_root(&self, theirs: &Crate, ours: &Crate, call: &Call) -> bool {
        let path = call.folder().join(&ours.root);
        let end = format!("/{}", theirs.root.trim_start_matches("bazel-bin/"));
        let is_included = || {
            let text = fs::read_to_string(&path).unwrap_or_default();
            let is_used =
                |(name, value): (&String, &String)| value.ends_with(&end) && text.contains(name);
            text.contains(&format!("{end}\"")) || call.environment.iter().any(is_used)
        };
        self.origin(&self.places.name(&path)) == self.origin(&theirs.root) || is_included()
    }

    fn crate_lists(
        &self,
        rust: &RustCrate,
        theirs: &Crate,
        ours: &Crate,
        call: &Call,
        libraries: &BTreeSet<&str>,
    ) -> Vec<Lists> {
        let root = match self.has_root(theirs, ours, call) {
            true => theirs.root.clone(),
            false => self.places.name(&call.folder().join(&ours.root)),
        };
        // A build script's cfgs are not in Bazel's command line, and the build has some of its own.
        let has_script = !self.all.chosen.items(&rust.build_script).is_empty();
        let is_builds = |cfg: &str| {
            BUILDS_OWN.iter().any(|start| cfg.starts_with(start))
                || has_script && !cfg.starts_with("feature=")
        };
        let cfgs = ours.cfgs.iter().filter(|cfg| theirs.cfgs.contains(*cfg) || !is_builds(cfg));
        // A package also has the dependencies of its other crates and of other configurations.
        let is_alone =
            rust.kind == CrateKind::Library && rust.deps.iter().all(|it| it.when.is_always());
        let is_surplus = |name: &str| is_alone && libraries.contains(name);
        let externs =
            ours.externs.iter().filter(|it| theirs.externs.contains(*it) || is_surplus(it));
        let list = |what: &str, sides| Lists { kind: Kind::Crate, what: what.to_owned(), sides };
        vec![
            list("its root", [vec![theirs.root.clone()], vec![root]]),
            list("its edition", [vec![theirs.edition.clone()], vec![ours.edition.clone()]]),
            list(
                "its features and cfgs",
                [theirs.cfgs.iter().cloned().collect(), cfgs.cloned().collect()],
            ),
            list(
                "the crates that it uses",
                [theirs.externs.iter().cloned().collect_vec(), externs.cloned().collect()],
            ),
        ]
    }
}
