//! What Bazel's targets provide, from `cquery --output=starlark`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Deserialize;
use serde_json::json;
use unbazel_ir::{Diagnostic, Label};

use crate::bazel::{Bazel, PACKAGE};
use crate::names::Names;

/// One line of `providers.star`. Paths are as Bazel spells them.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Provided {
    label: String,
    pub incompatible: bool,
    pub files: Vec<String>,
    /// The path of its executable in its runfiles.
    pub program: Option<String>,
    pub runfiles: Vec<String>,
    pub env: Option<BTreeMap<String, String>>,
    /// The target's own headers, without those of its dependencies.
    pub headers: Vec<String>,
    pub supplies: Option<Supplies>,
    /// The values of `--copt`, `--linkopt` and the like, from the command line and the rc files.
    pub options: HashMap<String, Vec<String>>,
}

/// All that a library and its dependencies add to the commands of their users.
#[derive(Deserialize)]
pub struct Supplies {
    pub defines: Vec<String>,
    pub folders: Vec<String>,
    libraries: Vec<String>,
    #[serde(skip)]
    pub owners: Vec<Label>,
    pub linkopts: Vec<String>,
}

/// A label has one entry for each of its configurations, which this output does not name. Bazel
/// reports an alias under the label of its `actual` target.
pub type Providers = HashMap<Label, Vec<Provided>>;

pub fn ask(
    bazel: &Bazel,
    names: &mut Names,
    query: &str,
    suppliers: &BTreeSet<Label>,
) -> Result<Providers, Diagnostic> {
    let key = |label: &Label| (format!("{}:{}", label.package.path, label.name), 1);
    let program = format!(
        "{}\nSUPPLIERS = {}\nPROBES = {}\n",
        include_str!("providers.star"),
        json!(suppliers.iter().map(key).collect::<BTreeMap<_, _>>()),
        json!(PACKAGE),
    );
    let file = format!("--starlark:file={}", bazel.write("providers.star", &program)?);
    let mut providers = Providers::new();
    let answer = bazel.ask("cquery", &["--output=starlark", &file], query)?;
    for line in answer.lines().filter(|line| !line.is_empty()) {
        let mut provided: Provided = bazel.parse("cquery", line)?;
        if let Some(supplies) = &mut provided.supplies {
            supplies.owners = supplies.libraries.iter().filter_map(|it| names.label(it)).collect();
        }
        if let Some(label) = names.label(&provided.label) {
            providers.entry(label).or_default().push(provided);
        }
    }
    Ok(providers)
}
