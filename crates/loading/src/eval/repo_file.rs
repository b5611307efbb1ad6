//! Opens the files of a repository, and reads its REPO.bazel and .bazelignore.

use std::cell::{RefCell, RefMut};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, bail};
use starlark::collections::SmallMap;
use starlark::environment::{Globals, GlobalsBuilder};
use starlark::eval::Evaluator;
use starlark::starlark_module;
use starlark::values::Value;
use starlark::values::list_or_tuple::UnpackListOrTuple;
use starlark::values::none::NoneType;
use unbazel_dialect::{self as dialect, Problem, from_starlark};
use unbazel_ir::trace::{self, Key};
use unbazel_ir::{Diagnostic, PackageId, RelPath, Repo, Subject};

use super::coerce::Coercer;
use super::native::is_harmless;
use super::session::Session;
use crate::loader::Loader;
use crate::package::{AttrType, display_name};
use crate::tree::{RepoFile, RepoFiles, Tree};

impl Loader {
    fn deleted_packages(&self, repo: &Repo) -> Vec<RelPath> {
        let lists = self.bazelrc.values("deleted_packages");
        let names = lists.iter().flat_map(|list| list.split(','));
        let names = names.filter(|name| repo.is_main() && !name.is_empty());
        names.filter_map(|name| RelPath::new(name.trim_start_matches('/'))).collect()
    }

    /// The files of `repo`. The first call fetches the repository if necessary.
    pub fn repo_files(&self, repo: &Repo) -> Result<Arc<RepoFiles>, Problem> {
        if !repo.is_main() {
            trace::note(Key::effect("repository", repo));
        }
        if let Some(known) = self.loaded.trees.read().get(repo) {
            return Ok(known.clone());
        }
        trace::apart(|| self.open_repo(repo))
    }

    /// The files of a repository that something has opened already. This never fetches.
    pub fn opened_repo_files(&self, repo: &Repo) -> Option<Arc<RepoFiles>> {
        self.loaded.trees.read().get(repo).cloned()
    }

    pub fn opened_repos(&self) -> Vec<Repo> {
        self.loaded.trees.read().keys().cloned().collect()
    }

    fn open_repo(&self, repo: &Repo) -> Result<Arc<RepoFiles>, Problem> {
        let real = self.previewed_tree(repo).map_or_else(|| self.repositories.tree(self, repo), Ok);
        let (tree, stub_cause) = match real {
            Err(Problem::Gap(gap)) => {
                let prelude = self.stub(repo, &gap).ok_or_else(|| gap.clone())?;
                (Tree::Prelude(prelude), Some(gap.about(Subject::Repository(repo.clone()))))
            }
            real => (real?, None),
        };
        let (repositories, own) = (self.repositories.clone(), repo.clone());
        let mut files = RepoFiles {
            is_foreign: Box::new(move |path, kind| repositories.is_foreign(&own, path, kind)),
            disk: self.files.clone(),
            repo: repo.clone(),
            tree,
            stub_cause,
            ignored: Vec::new(),
            repo_file: RepoFile::default(),
            deleted: self.deleted_packages(repo),
            hidden: self.options.hidden.iter().filter(|_| repo.is_main()).cloned().collect(),
        };
        if let Ok(text) = files.read(&RelPath::default().child("REPO.bazel")) {
            files.repo_file = parse(self, repo, &text)?;
        }
        let text = files.read(&RelPath::default().child(".bazelignore")).unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        let lines = text.split(['\n', '\r']).map(|it| it.trim_start_matches('\u{feff}').trim());
        let folders = lines.filter(|line| !line.starts_with('#')).filter_map(RelPath::new);
        files.ignored = folders.filter(|folder| !folder.is_empty()).collect();
        Ok(self.loaded.trees.write().entry(repo.clone()).or_insert(Arc::new(files)).clone())
    }
}

fn parse(loader: &Loader, repo: &Repo, text: &[u8]) -> Result<RepoFile, Diagnostic> {
    static GLOBALS: LazyLock<Globals> =
        LazyLock::new(|| dialect::globals().with(functions).build());
    let (file, package) = (RefCell::new(RepoFile::default()), PackageId::root(repo.clone()));
    let name = display_name(&package.label("REPO.bazel"));
    Session::for_repository(loader, package, &file).evaluate(&name, text, &GLOBALS)?;
    Ok(file.into_inner())
}

fn file_of<'e>(eval: &Evaluator<'_, '_, 'e>) -> anyhow::Result<RefMut<'e, RepoFile>> {
    Ok(Session::state::<RefCell<RepoFile>>(eval).context("this is not REPO.bazel")?.borrow_mut())
}

#[starlark_module]
fn functions(builder: &mut GlobalsBuilder) {
    fn ignore_directories<'v>(
        dirs: UnpackListOrTuple<&'v str>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        let patterns = dirs.into_iter().map(|pattern| from_starlark(pattern).into_owned());
        file_of(eval)?.ignored.extend(patterns);
        Ok(NoneType)
    }

    /// Takes the same parameters as `package()`, as defaults for the whole repository.
    fn repo<'v>(
        #[starlark(kwargs)] given: SmallMap<&'v str, Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        let (session, mut file) = (Session::of(eval)?, file_of(eval)?);
        let coercer = Coercer::new(session, &session.package);
        for (name, value) in given {
            let read = |kind| coercer.data(kind, value);
            match name {
                "default_visibility" => {
                    file.default_visibility = read(AttrType::NodepLabelList)?.to_labels();
                }
                "default_testonly" => file.default_testonly = value.to_bool(),
                "features" => file.features = read(AttrType::StringList)?.to_strings(),
                _ if is_harmless(name) => {}
                _ => bail!("repo() has no parameter '{name}'"),
            }
        }
        Ok(NoneType)
    }
}
