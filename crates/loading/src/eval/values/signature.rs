//! Checks that a function of Bazel's API is given no keyword that we would silently ignore.

use std::sync::Arc;

use starlark::values::Value;
use unbazel_dialect::{Problem, Unknown};
use unbazel_ir::{Code, Diagnostic, Gap, did_you_mean};

use crate::eval::builder::Keywords;
use crate::eval::unknown_call::unknown_api;

/// The keywords of one function, each list separated by spaces.
pub struct Signature {
    pub function: &'static str,
    /// The keywords that our implementation reads.
    pub translated: &'static str,
    /// The keywords that are known to change nothing that is built.
    pub harmless: &'static str,
}

impl Signature {
    /// The gap of a call that sets an unlisted keyword, which a later Bazel may well have. A
    /// keyword that is one typo away from a listed one is an error instead.
    pub fn gap(&self, given: &Keywords) -> anyhow::Result<Option<Arc<Gap>>> {
        let known = || self.translated.split_whitespace().chain(self.harmless.split_whitespace());
        let is_set = |value: Value| Unknown::from_value(value).is_some() || value.to_bool();
        let is_known =
            |name: &str| has_word(self.translated, name) || has_word(self.harmless, name);
        for (name, value) in given.iter().filter(|(name, _)| !is_known(name)) {
            if let Some(near) = known().find(|known| strsim::osa_distance(name, known) == 1) {
                let message = format!("{}() has no parameter '{name}'", self.function);
                let error = Diagnostic::error(Code::UnknownParameter, message);
                return Err(error.with_help(did_you_mean(name, [near])).into());
            }
            if is_set(*value) {
                return Ok(Some(unknown_api(&format!("{}({name})", self.function)).gap));
            }
        }
        Ok(None)
    }

    /// Like [`Signature::gap`], but fails the call with the gap.
    pub fn check(&self, given: &Keywords) -> anyhow::Result<()> {
        self.gap(given)?.map_or(Ok(()), |gap| Err(Problem::Gap(gap).raise()))
    }
}

/// This runs for each keyword of each call, and searching is much quicker than splitting.
fn has_word(words: &str, word: &str) -> bool {
    let is_edge = |at: Option<usize>| {
        at.and_then(|at| words.as_bytes().get(at)).is_none_or(u8::is_ascii_whitespace)
    };
    words
        .match_indices(word)
        .any(|(at, _)| is_edge(at.checked_sub(1)) && is_edge(Some(at + word.len())))
}
