//! Finds the lines of an rc file that begin with no command of Bazel's. Bazel warns of them too.

use unbazel_ir::Diagnostic;

use super::{Bazelrc, COMMANDS};
use crate::dialect::did_you_mean;

/// The sections that `bazel test` does not read.
const OTHER_COMMANDS: &str = "analyze-profile aquery canonicalize-flags clean config coverage \
    cquery dump fetch help info license mobile-install mod modquery print_action query run \
    shutdown startup sync vendor version";

impl Bazelrc {
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let commands = || COMMANDS.into_iter().chain(OTHER_COMMANDS.split(' '));
        let mut warnings = Vec::new();
        for (section, words) in &self.sections {
            let command = section.split_once(':').map_or(section.as_str(), |(command, _)| command);
            if commands().all(|known| known != command) {
                let message = format!("this is not read: '{command}' is not a command of Bazel");
                let span = words.first().and_then(|word| word.span.clone()).unwrap_or_default();
                let warning = Diagnostic::warning("unknown-command", message).at(span);
                warnings.push(warning.with_help(did_you_mean(command, commands())));
            }
        }
        warnings
    }
}
