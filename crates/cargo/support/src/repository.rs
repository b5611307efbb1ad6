//! External repositories: a folder that exists, or one that is made by downloading and patching.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::Target;
use crate::fresh::refresh;
use crate::record::list;
use crate::system::{
    OrFail, create_folder, empty_folder, entries, execute, file_name, make_executable, read,
    remove, symlink, text, user_variable, write,
};

/// A repository that is being made. Paths are relative to it.
pub struct Repository<'a> {
    target: &'a Target,
    folder: PathBuf,
}

impl Target {
    /// Provides `name`, such as `external/zlib`, from the folder that `variable` names, or else from
    /// `default`. Either may be relative to the Bazel workspace.
    pub fn local_repository(&mut self, name: &str, variable: &str, default: Option<&str>) {
        let folder = user_variable(variable).or(default.map(str::to_owned));
        let folder =
            folder.unwrap_or_else(|| panic!("set {variable} to the folder of {}", self.label));
        let path = self.locate("").join(folder);
        match path.canonicalize() {
            Ok(path) => self.record.add(list::FILES, name, &text(&path)),
            Err(error) => panic!(
                "{}: {error}; set {variable} to the folder of {}",
                path.display(),
                self.label
            ),
        }
    }

    /// Provides `name` by calling `make`, unless `variable` names a folder to use in its place.
    /// `inputs` are the patches that it reads.
    pub fn repository(
        &mut self,
        name: &str,
        variable: &str,
        inputs: &[&str],
        make: fn(&Repository),
    ) {
        if user_variable(variable).is_some() {
            return self.local_repository(name, variable, None);
        }
        let repository = Repository { target: self, folder: self.folder().join("files") };
        let mut files: Vec<PathBuf> = inputs.iter().map(|file| self.locate(file)).collect();
        self.watch(&files);
        // The steps are in the script.
        files.push(PathBuf::from("build.rs"));
        let place = format!("{:?}", env::current_dir());
        refresh(
            &self.folder().join("stamp"),
            &place,
            || files.clone(),
            || {
                empty_folder(&repository.folder);
                make(&repository);
            },
        );
        let folder = text(&repository.folder);
        self.record.add(list::FILES, name, &folder);
    }
}

impl Repository<'_> {
    /// Unpacks an archive over the folder `into`.
    #[cfg(feature = "download")]
    pub fn extract(&self, urls: &[&str], sha256: &str, name: &str, strip_prefix: &str, into: &str) {
        let archive = self.fetch(urls, sha256, name);
        let scratch = self.scratch();
        let is_zip = read(&archive).starts_with(b"PK");
        let (program, option) = if is_zip { ("unzip", "-q") } else { ("tar", "-xf") };
        self.run(Command::new(program).arg(option).arg(&archive).current_dir(&scratch));
        merge(&scratch.join(strip_prefix), &self.folder.join(into));
    }

    #[cfg(feature = "download")]
    pub fn download(&self, urls: &[&str], sha256: &str, path: &str, executable: bool) {
        self.write(path, &read(&self.fetch(urls, sha256, &file_name(path))), executable);
    }

    pub fn git(&self, remote: &str, commit: &str, strip_prefix: &str, submodules: bool) {
        let scratch = self.scratch();
        let git = |words: &[&str]| self.run(Command::new("git").args(words).current_dir(&scratch));
        git(&["clone", "--quiet", "--no-checkout", "--", remote, "."]);
        git(&["checkout", "--quiet", "--detach", commit]);
        if submodules {
            git(&["submodule", "update", "--quiet", "--init", "--recursive"]);
        }
        remove(&scratch.join(".git"));
        merge(&scratch.join(strip_prefix), &self.folder);
    }

    /// Applies a patch of the main repository.
    pub fn patch(&self, file: &str, strip: usize, folder: &str) {
        self.apply(&read(&self.target.locate(file)), strip, folder);
    }

    pub fn apply(&self, diff: &[u8], strip: usize, folder: &str) {
        let file = self.scratch().join("patch");
        write(&file, diff);
        let mut command = Command::new("patch");
        command.args(["--batch", "--forward", &format!("-p{strip}"), "-i"]).arg(file);
        self.run(command.current_dir(self.folder.join(folder)));
    }

    pub fn write(&self, path: &str, content: &[u8], executable: bool) {
        write(&self.folder.join(path), content);
        if executable {
            make_executable(&self.folder.join(path));
        }
    }

    /// Links to a file or a folder of another repository, by its path in the execution root.
    pub fn link(&self, path: &str, original: &str) {
        self.delete(path);
        symlink(
            &self.target.locate(original),
            &self.folder.join(path).components().collect::<PathBuf>(),
        );
    }

    /// Links to a file or a folder of this repository.
    pub fn link_within(&self, path: &str, original: &str) {
        self.delete(path);
        symlink(&self.folder.join(original), &self.folder.join(path));
    }

    pub fn delete(&self, path: &str) {
        remove(&self.folder.join(path));
    }

    fn scratch(&self) -> PathBuf {
        let folder = self.folder.with_file_name("scratch");
        empty_folder(&folder);
        folder
    }

    fn run(&self, command: &mut Command) {
        execute(command, &format!("making {}", self.target.label));
    }

    /// Finds the file with this digest: one fetched before, one of the user's, or a download.
    #[cfg(feature = "download")]
    fn fetch(&self, urls: &[&str], sha256: &str, name: &str) -> PathBuf {
        use sha2::Digest;

        let digest = |file: &Path| {
            let bytes = sha2::Sha256::digest(fs::read(file).ok()?);
            Some(bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
        };
        let variable = self.target.project.distdir_variable;
        let kept = self.folder.with_file_name(sha256);
        let mut candidates = vec![kept.clone()];
        if let Some(folder) = env::var_os(variable) {
            let names = urls.iter().map(file_name).chain([name.to_owned()]);
            candidates.extend(names.map(|name| self.target.locate("").join(&folder).join(name)));
        }
        if let Some(found) = candidates.iter().find(|file| digest(file).as_deref() == Some(sha256))
        {
            return found.clone();
        }
        let mut problems = String::new();
        for url in urls {
            let mut curl = Command::new("curl");
            curl.args(["--fail", "--silent", "--show-error", "--location", "--output"]).arg(&kept);
            let problem = match curl.args(["--url", url]).output() {
                Ok(output) if output.status.success() => match digest(&kept) {
                    Some(found) if found == sha256 => return kept,
                    found => format!("its SHA-256 is {}, not {sha256}", found.unwrap_or_default()),
                },
                Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
                Err(error) => format!("cannot run curl: {error}"),
            };
            problems += &format!("\n{url}: {problem}");
        }
        panic!("cannot download {name}; set {variable} to a folder that has it{problems}");
    }
}

/// Moves what `from` holds into `to`.
fn merge(from: &Path, to: &Path) {
    create_folder(to);
    for entry in entries(from) {
        let place = to.join(file_name(&entry));
        if place.is_dir() && entry.is_dir() {
            merge(&entry, &place);
        } else {
            remove(&place);
            fs::rename(&entry, &place).or_fail("move", &entry);
        }
    }
}
