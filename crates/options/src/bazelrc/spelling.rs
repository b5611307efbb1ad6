//! Points at the lines of an rc file that have a command or an option which Bazel lacks.

use unbazel_ir::{Code, Diagnostic, did_you_mean};

use super::flag::{self, Flag, FlagName};
use super::options::BazelOption;
use super::{Bazelrc, COMMANDS, aliases};

/// The sections that `bazel test` does not read.
const OTHER_COMMANDS: &str = "analyze-profile aquery canonicalize-flags clean config coverage \
    cquery dump fetch help info license mobile-install mod modquery print_action query run \
    shutdown startup sync vendor version";

impl Bazelrc {
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let commands = || COMMANDS.into_iter().chain(OTHER_COMMANDS.split(' '));
        let (mut warnings, mut flags) = (Vec::new(), Vec::new());
        for (section, words) in &self.sections {
            let command = section.split_once(':').map_or(section.as_str(), |(command, _)| command);
            if COMMANDS.contains(&command) {
                flags.extend(flag::parse(words).unwrap_or_default());
            } else if commands().all(|known| known != command) {
                let message = format!("this is not read: '{command}' is not a command of Bazel");
                let span = words.first().and_then(|word| word.span.clone()).unwrap_or_default();
                let warning = Diagnostic::warning(Code::UnknownCommand, message).at(span);
                warnings.push(warning.with_help(did_you_mean(command, commands())));
            }
        }
        let aliases = aliases(flags.iter()).unwrap_or_default();
        warnings.extend(flags.into_iter().filter_map(|flag| misspelt(flag.unaliased(&aliases))));
        warnings
    }
}

/// Warns of an unknown option that is one typo away from a known one. Every unknown option is also
/// a gap wherever it applies, but a gap does not point at the line.
fn misspelt(flag: Flag) -> Option<Diagnostic> {
    let FlagName::Option(name) = &flag.name else { return None };
    if BazelOption::find(name).is_some() {
        return None;
    }
    let near = BazelOption::names().filter(|known| strsim::osa_distance(name, known) == 1).min()?;
    let warning =
        Diagnostic::warning(Code::UnknownFlag, format!("--{name} is not an option of Bazel"));
    Some(warning.at(flag.span?).with_help(format!("did you mean '--{near}'?")))
}
