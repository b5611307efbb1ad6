//! Names the likely fix of each difference.

use std::collections::HashSet;
use std::{env, fs};

use crate::build::Build;
use crate::findings::{Difference, Kind};

const REPORT: &str = "report it as a fault of unbazel";

const VERSION: &str = "name the Bazel that you run in .bazelversion, and run `unbazel sync`";

/// The fix of a difference between Bazel and the analysis.
pub fn of_analysis(difference: &Difference) -> String {
    match difference.kind {
        Kind::Drift => "run `unbazel sync`".to_owned(),
        Kind::Macros | Kind::Options | Kind::LinkOptions | Kind::Environment
            if difference.only_unbazel().is_empty() =>
        {
            format!(
                "if it comes from a personal rc file, pass it after `--` too; otherwise {REPORT}"
            )
        }
        Kind::Includes | Kind::Runfiles => {
            format!("{VERSION}; otherwise {REPORT}")
        }
        _ => format!("see how `unbazel explain {}` reads it, and {REPORT}", difference.label),
    }
}

/// The lines of a build on disk that the conversion did not write, each with its file and number.
pub struct Additions(Vec<(String, String)>);

impl Additions {
    pub fn find(build: &Build) -> Self {
        let mut additions = Vec::new();
        for (path, file) in build.files {
            let generated = String::from_utf8_lossy(&file.contents);
            let generated: HashSet<&str> = generated.lines().collect();
            let text = fs::read_to_string(build.folder.join(path.as_str())).unwrap_or_default();
            for (index, line) in text.lines().enumerate() {
                let is_comment =
                    line.trim_start().starts_with('#') || line.trim_start().starts_with("//");
                if !generated.contains(line) && !is_comment && !line.trim().is_empty() {
                    additions.push((format!("{path}:{}", index + 1), line.to_owned()));
                }
            }
        }
        Self(additions)
    }

    /// The first added line that has something of what only the generated build has.
    fn blamed(&self, difference: &Difference) -> Option<&str> {
        let core = |word: &str| {
            let bare =
                ["-D", "-I", "-isystem ", "-l", "-Wl,"].iter().find_map(|it| word.strip_prefix(it));
            let bare = bare.unwrap_or(word).split(['=', ' ']).next().unwrap_or_default();
            bare.rsplit(['/', ':']).next().unwrap_or_default().to_owned()
        };
        let mut words: Vec<String> = difference.only_unbazel().iter().map(|it| core(it)).collect();
        words.retain(|word| !word.is_empty());
        let is_boundary = |c: char| !c.is_alphanumeric() && c != '_';
        let has = |line: &str, word: &str| match word.contains(is_boundary) {
            true => line.contains(word),
            false => line.split(is_boundary).any(|it| it == word || it.get(1..) == Some(word)),
        };
        let (place, _) =
            self.0.iter().find(|(_, line)| words.iter().any(|word| has(line, word)))?;
        Some(place)
    }

    /// The fix of a difference between Bazel and a generated build.
    pub fn fix(&self, difference: &Difference) -> String {
        if let Some(place) = self.blamed(difference) {
            return format!(
                "{place} is not unbazel's; remove it, or make the same change under Bazel"
            );
        }
        let has_word = |name: &&str| {
            let words = shlex::split(&env::var(name).unwrap_or_default()).unwrap_or_default();
            difference
                .only_unbazel()
                .iter()
                .any(|it| words.iter().any(|word| word == it || *it == format!("{word}=1")))
        };
        if let Some(name) = ["CFLAGS", "CXXFLAGS", "ASMFLAGS", "LDFLAGS"].into_iter().find(has_word)
        {
            return format!("unset {name}, which Bazel ignores");
        }
        let first = match difference.kind {
            Kind::Headers if difference.unbazel.iter().all(|it| it.ends_with("finds nothing")) => {
                "add the folder of that file to the target's `includes`"
            }
            Kind::Toolchain if difference.bazel.iter().any(|it| it.starts_with("-std=")) => VERSION,
            Kind::Toolchain => {
                "add them to the build's toolchain options, or to the .bazelrc that is converted"
            }
            Kind::Headers => {
                "remove or rename the file that hides the other, if no target needs it"
            }
            Kind::Build => {
                "read the error; --keep leaves the build to try again, and --run compiles for real"
            }
            Kind::Bytes => {
                "see whether the command writes a time, a path or something else that varies"
            }
            Kind::Result => {
                "run the test on both sides, to see whether it is flaky; --keep leaves its log"
            }
            Kind::Symbols => "mend any difference in its link or its macros first",
            Kind::Rebuild => "build from clean after you edit that file",
            Kind::Environment => {
                "name the variable in `env`, --action_env or --test_env, so that both sides set it"
            }
            Kind::LinkOrder => {
                "see whether two of these libraries define one symbol, since only then does the order matter"
            }
            _ => "run `unbazel sync` with this version of unbazel",
        };
        match self.0.first() {
            Some((place, _)) => format!(
                "{first}; then look at the lines that unbazel did not write, such as {place}"
            ),
            None => format!("{first}; otherwise {REPORT}"),
        }
    }
}
