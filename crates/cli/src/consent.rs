//! What the user allows a workspace to ask for. A checkout brings its own `unbazel.toml`, so consent
//! comes only from the command line or the environment.

use std::sync::OnceLock;

use camino::Utf8PathBuf;
use unbazel_sync::Outside;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Consent {
    /// Repository rules that are mapped to "probe" may inspect this machine and run programs,
    /// and the credential helpers of .bazelrc may run
    Probe,
    /// The output may lie in a new folder outside the workspace
    OutsideOutput,
    /// Nothing, whatever UNBAZEL_ALLOW says
    #[value(alias = "")]
    None,
}

static GIVEN: OnceLock<Vec<Consent>> = OnceLock::new();

/// Records what the user allows, for the rest of the process.
pub fn give(consents: Vec<Consent>) {
    GIVEN.get_or_init(|| consents);
}

impl Consent {
    pub fn is_given(self) -> bool {
        GIVEN.get().is_some_and(|given| given.contains(&self) && !given.contains(&Self::None))
    }
}

/// Where a run may write outside the workspace. `named` is a folder that the command line names.
pub fn outside(named: Option<Utf8PathBuf>) -> Outside {
    match named {
        _ if Consent::OutsideOutput.is_given() => Outside::Anything,
        Some(folder) => Outside::Folder(folder),
        None => Outside::Nothing,
    }
}
