//! The parts of a Cargo conversion that start from files on disk: adopted manifests, `Cargo.lock`, and
//! the sources of `-sys` crates.

use std::fs;
use std::io::{self, ErrorKind};

use camino::Utf8Path;
use unbazel_cargo::Sources;
use unbazel_ir::{Code, Diagnostic, Emitted, Project, RelPath};

use crate::back_end::{BackEnd, has_rust};
use crate::exit::io_error;

/// Files that people or Cargo own, by their paths from the workspace root, with the texts that they
/// should have.
pub type Edits = Vec<(String, String)>;

struct Disk<'a>(&'a Utf8Path);

/// `None` if there is nothing at the path.
fn found<T>(path: &str, result: io::Result<T>) -> Result<Option<T>, Diagnostic> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(io_error(format_args!("read {path}"), &error)),
    }
}

impl Sources for Disk<'_> {
    fn read(&self, path: &str) -> Result<Option<(Vec<u8>, bool)>, Diagnostic> {
        let whole = self.0.join(path);
        let Some(metadata) = found(path, whole.metadata())? else { return Ok(None) };
        // A link in a checkout must not get a file from elsewhere copied into the output, or edited.
        let is_outside = self.leads_outside(path)?;
        if is_outside && !path.starts_with("../") && Utf8Path::new(path).is_relative() {
            let message =
                format!("cannot use {path}: it is a link that leads out of the workspace");
            return Err(Diagnostic::error(Code::ForeignFile, message));
        }
        #[cfg(unix)]
        let executable =
            std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o111 != 0;
        #[cfg(not(unix))]
        let executable = metadata.is_dir();
        Ok(found(path, fs::read(whole))?.map(|bytes| (bytes, executable)))
    }

    fn list(&self, path: &str) -> Result<Vec<String>, Diagnostic> {
        let names = self.0.join(path).read_dir_utf8().and_then(|entries| {
            entries.map(|entry| Ok(entry?.file_name().to_owned())).collect::<io::Result<Vec<_>>>()
        });
        let mut names = found(path, names)?.unwrap_or_default();
        names.sort();
        Ok(names)
    }
}

impl Disk<'_> {
    fn leads_outside(&self, path: &str) -> Result<bool, Diagnostic> {
        let [root, real] = ["", path].map(|it| found(path, self.0.join(it).canonicalize()));
        Ok(root?.zip(real?).is_some_and(|(root, real)| !real.starts_with(root)))
    }
}

/// Whether a conversion depends on files that the warm cache does not watch.
pub fn reads_sources(project: &Project) -> bool {
    project.rust.choices.adopt || !project.rust.choices.sys_crates.is_empty()
}

/// What adoption leaves of a conversion: no generated files, and edits to the manifests.
pub fn adopt(root: &Utf8Path, project: &Project) -> Result<(Emitted, Edits), Diagnostic> {
    let disk = Disk(root);
    let adoption = unbazel_cargo::adopt(project, &disk)?;
    for (path, _) in &adoption.manifests {
        if disk.leads_outside(&path.parent().unwrap_or_default())? {
            let message = format!("cannot write {path}: a link leads it out of the workspace");
            return Err(Diagnostic::error(Code::ForeignFile, message));
        }
    }
    let edits = adoption.manifests.into_iter().map(|(path, text)| (path.to_string(), text));
    Ok((Emitted { shortfalls: adoption.shortfalls, ..Emitted::default() }, edits.collect()))
}

/// Adds the `-sys` crates to what a back end has made. Returns the lock file, if it needs one.
/// `output` is the path from the workspace root to the output folder.
pub fn complete(
    root: &Utf8Path,
    project: &Project,
    back_end: BackEnd,
    output: &str,
    emitted: &mut Emitted,
) -> Result<Edits, Diagnostic> {
    let folder = match back_end {
        BackEnd::Cargo => {
            emitted.files.extend(unbazel_cargo::sys_crates(project, &Disk(root))?);
            if let Some(output) = RelPath::new(output) {
                unbazel_cargo::agree_with_outer_configs(&mut emitted.files, &output, &Disk(root))?;
            }
            "."
        }
        BackEnd::Cmake => unbazel_cargo::DELEGATED_FOLDER,
    };
    if project.rust.locks.is_empty() || !has_rust(project) {
        return Ok(Edits::new());
    }
    let path = Vec::from_iter([output, folder, "Cargo.lock"].into_iter().filter(|it| *it != "."))
        .join("/");
    // Bazel's own lock file is never changed, even to agree with another hub's.
    if project.rust.hub_files.iter().any(|file| file.as_str() == path) {
        return Ok(Edits::new());
    }
    let present =
        Disk(root).read(&path)?.map(|(bytes, _)| String::from_utf8_lossy(&bytes).into_owned());
    Ok(Vec::from_iter(
        unbazel_cargo::lock_file(project, present.as_deref()).map(|text| (path, text)),
    ))
}
