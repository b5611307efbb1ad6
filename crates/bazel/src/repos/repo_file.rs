//! REPO.bazel: the folders that a repository ignores, and defaults for all its packages.

use std::cell::{RefCell, RefMut};
use std::sync::LazyLock;

use anyhow::{Context, bail};
use starlark::collections::SmallMap;
use starlark::environment::{Globals, GlobalsBuilder};
use starlark::eval::Evaluator;
use starlark::starlark_module;
use starlark::values::Value;
use starlark::values::list_or_tuple::UnpackListOrTuple;
use starlark::values::none::NoneType;
use unbazel_ir::{Diagnostic, Label, PackageId, Repo};

use crate::Workspace;
use crate::dialect::{self, from_starlark};
use crate::loading::{AttrType, Coercer, Phase, Session, display_name};

/// These parameters of `repo()` only describe targets, or make Bazel reject some.
const HARMLESS: [&str; 9] = [
    "default_applicable_licenses",
    "default_compatible_with",
    "default_deprecation",
    "default_hdrs_check",
    "default_package_metadata",
    "default_restricted_to",
    "distribs",
    "licenses",
    "transitive_visibility",
];

#[derive(Default)]
pub(crate) struct RepoFile {
    /// Glob patterns.
    pub ignored: Vec<String>,
    pub default_visibility: Vec<Label>,
    pub default_testonly: bool,
    pub features: Vec<String>,
}

impl RepoFile {
    pub fn parse(workspace: &Workspace, repo: &Repo, text: &[u8]) -> Result<Self, Diagnostic> {
        static GLOBALS: LazyLock<Globals> =
            LazyLock::new(|| dialect::globals().with(functions).build());
        let (file, package) = (RefCell::new(Self::default()), PackageId::root(repo.clone()));
        let name = display_name(&package.label("REPO.bazel"));
        let session = Session { workspace, package, phase: Phase::Repository(&file) };
        super::evaluate(&session, &name, text, &GLOBALS)?;
        Ok(file.into_inner())
    }

    fn of<'e>(eval: &Evaluator<'_, '_, 'e>) -> anyhow::Result<RefMut<'e, Self>> {
        Ok(super::state::<RefCell<Self>>(eval).context("this is not REPO.bazel")?.borrow_mut())
    }
}

#[starlark_module]
fn functions(builder: &mut GlobalsBuilder) {
    fn ignore_directories<'v>(
        dirs: UnpackListOrTuple<&'v str>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        RepoFile::of(eval)?
            .ignored
            .extend(dirs.into_iter().map(|pattern| from_starlark(pattern).into_owned()));
        Ok(NoneType)
    }

    /// Takes what `package()` does.
    fn repo<'v>(
        #[starlark(kwargs)] given: SmallMap<&'v str, Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        let (session, mut file) = (Session::of(eval)?, RepoFile::of(eval)?);
        let coercer = Coercer::new(session, &session.package);
        for (name, value) in given {
            match name {
                "default_visibility" => {
                    file.default_visibility = coercer
                        .data(AttrType::NodepLabelList, value)?
                        .labels()
                        .into_iter()
                        .cloned()
                        .collect();
                }
                "default_testonly" => file.default_testonly = value.to_bool(),
                "features" => {
                    let features = coercer.data(AttrType::StringList, value)?;
                    file.features = features
                        .items()
                        .iter()
                        .filter_map(|name| Some(name.as_str()?.to_owned()))
                        .collect();
                }
                _ if HARMLESS.contains(&name) => {}
                _ => bail!("repo() has no parameter '{name}'"),
            }
        }
        Ok(NoneType)
    }
}
