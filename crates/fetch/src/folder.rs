//! A folder that can be changed only inside itself.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

use crate::{Error, is_fault};

/// Paths are relative and slash-separated. One that climbs out, by `..` or through a link, is
/// refused; a link at the path itself is replaced, never followed.
#[derive(Clone, Debug)]
pub struct Folder {
    /// The folder's absolute path, with no link in it.
    root: Utf8PathBuf,
}

impl Folder {
    /// Makes the folder if it is not there.
    pub fn create(path: &Utf8Path) -> Result<Self, Error> {
        let root = fs::create_dir_all(path).and_then(|()| path.canonicalize_utf8());
        Ok(Self { root: root.map_err(Error::io("create", path))? })
    }

    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    /// Where `path` lies, once the links among its folders are followed.
    pub(crate) fn locate(&self, path: &str) -> Result<Utf8PathBuf, Error> {
        let mut absolute = self.root.clone();
        for component in Utf8Path::new(path).components() {
            if absolute.is_symlink() {
                absolute = self.follow(&absolute, path)?;
            }
            match component {
                Utf8Component::CurDir => {}
                Utf8Component::Normal(name) => absolute.push(name),
                Utf8Component::ParentDir if absolute != self.root => _ = absolute.pop(),
                _ => return Err(Error::Escape { path: path.to_owned() }),
            }
        }
        Ok(absolute)
    }

    /// Like `locate`, but follows a link at the path itself too.
    pub(crate) fn resolve(&self, path: &str) -> Result<Utf8PathBuf, Error> {
        let absolute = self.locate(path)?;
        if absolute.is_symlink() { self.follow(&absolute, path) } else { Ok(absolute) }
    }

    fn follow(&self, link: &Utf8Path, path: &str) -> Result<Utf8PathBuf, Error> {
        let target = link.canonicalize_utf8().ok().filter(|target| target.starts_with(&self.root));
        target.ok_or_else(|| Error::Escape { path: path.to_owned() })
    }

    /// Removes any file at `path` and makes its parent folders, so that a new one can be created.
    fn vacate(&self, path: &str) -> Result<Utf8PathBuf, Error> {
        let absolute = self.locate(path)?;
        if absolute.is_dir() && !absolute.is_symlink() {
            // Some systems would report this as a missing permission.
            return Err(Error::io("write", path.as_ref())(io::ErrorKind::IsADirectory.into()));
        }
        match fs::remove_file(&absolute) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                fs::create_dir_all(absolute.parent().unwrap_or(&self.root))
            }
            removed => removed,
        }
        .map_err(Error::io("write", path.as_ref()))?;
        Ok(absolute)
    }

    /// The folder `path` inside this one, which is made if need be.
    pub fn subfolder(&self, path: &str) -> Result<Self, Error> {
        Self::create(&self.resolve(path)?)
    }

    /// Returns the number of bytes written.
    pub fn write(
        &self,
        path: &str,
        mut content: impl Read,
        executable: bool,
    ) -> Result<u64, Error> {
        let mut options = File::options();
        options.write(true).create_new(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            if executable { 0o777 } else { 0o666 },
        );
        #[cfg(not(unix))]
        let _ = executable;
        let file = options.open(self.vacate(path)?);
        let written = file.and_then(|mut file| io::copy(&mut content, &mut file));
        written.map_err(Error::io("write", path.as_ref()))
    }

    /// Makes a symbolic link. Its target may lie anywhere, since no write follows a link out.
    pub fn link(&self, path: &str, target: &Utf8Path) -> Result<(), Error> {
        let absolute = self.vacate(path)?;
        #[cfg(unix)]
        let linked = std::os::unix::fs::symlink(target, absolute);
        #[cfg(windows)]
        let linked = if absolute.with_file_name(target).is_dir() {
            std::os::windows::fs::symlink_dir(target, absolute)
        } else {
            std::os::windows::fs::symlink_file(target, absolute)
        };
        linked.map_err(Error::io("link", path.as_ref()))
    }

    /// Makes a link to the absolute `target`, or a copy of it on a Windows that allows no links.
    /// Returns whether it made a copy.
    pub fn link_or_copy(&self, path: &str, target: &Utf8Path) -> Result<bool, Error> {
        let linked = self.link(path, target);
        if !cfg!(windows) || self.locate(path)?.is_symlink() {
            return linked.map(|()| false);
        }
        self.copy(path, target).map(|()| true)
    }

    fn copy(&self, path: &str, from: &Utf8Path) -> Result<(), Error> {
        let failed = || Error::io("copy", from);
        if from.is_file() {
            self.write(path, File::open(from).map_err(failed())?, false)?;
        } else if from.is_dir() && !self.root.starts_with(from) {
            self.subfolder(path)?;
            for entry in from.read_dir_utf8().map_err(failed())? {
                let entry = entry.map_err(failed())?;
                self.copy(&format!("{path}/{}", entry.file_name()), entry.path())?;
            }
        }
        Ok(())
    }

    /// Removes a file, a link or a whole folder. Says whether there was one.
    pub fn delete(&self, path: &str) -> Result<bool, Error> {
        let absolute = self.locate(path)?;
        let metadata = match absolute.symlink_metadata() {
            Err(error) if !is_fault(&error) => return Ok(false),
            found => found.map_err(Error::io("delete", path.as_ref()))?,
        };
        let removed = if metadata.is_dir() {
            fs::remove_dir_all(absolute)
        } else {
            fs::remove_file(absolute)
        };
        removed.map(|()| true).map_err(Error::io("delete", path.as_ref()))
    }

    pub fn rename(&self, from: &str, to: &str) -> Result<(), Error> {
        fs::rename(self.locate(from)?, self.vacate(to)?).map_err(Error::io("move", from.as_ref()))
    }
}

pub fn is_executable(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0;
    #[cfg(not(unix))]
    return metadata.is_file();
}
