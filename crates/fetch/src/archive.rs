//! Unpacking tar and zip archives.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use camino::Utf8Path;
use ruzstd::decoding::FrameDecoder;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};

use crate::{Error, Folder, is_executable};

/// What each member adds to the unpacked size, so that many empty ones cannot fill the disk.
const MEMBER_COST: u64 = 512;
/// A small archive may unpack to this much, and a larger one to `MAX_RATIO` times its size.
const MIN_ROOM: u64 = 1 << 30;
const MAX_RATIO: u64 = 200;
const MAX_LINK_LENGTH: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Tar,
    TarGz,
    TarXz,
    TarZst,
    TarBz2,
    Zip,
}

impl Format {
    const EXTENSIONS: [(Self, &[&str]); 6] = [
        (Self::Tar, &["tar"]),
        (Self::TarGz, &["tar.gz", "tgz"]),
        (Self::TarXz, &["tar.xz", "txz"]),
        (Self::TarZst, &["tar.zst", "tzst"]),
        (Self::TarBz2, &["tar.bz2", "tbz"]),
        (Self::Zip, &["zip", "jar", "war", "aar", "nupkg", "whl"]),
    ];

    /// Like Bazel, goes by the end of the name alone.
    pub fn of_name(name: &str) -> Option<Self> {
        let ends_with = |end: &&str| name.strip_suffix(end).is_some_and(|stem| stem.ends_with('.'));
        let known = Self::EXTENSIONS.iter().find(|(_, ends)| ends.iter().any(ends_with));
        known.map(|(format, _)| *format)
    }
}

#[derive(Clone, Debug)]
pub struct Extraction {
    pub format: Format,
    /// Only members below this folder are kept, without it.
    pub strip_prefix: String,
    /// New names for members, given before the prefix is stripped.
    pub rename: BTreeMap<String, String>,
    /// The most that any archive may unpack to, in bytes. A small one has a lower limit.
    pub limit: u64,
    /// What errors call the archive, if anything.
    pub name: Option<String>,
}

enum Member<'a> {
    Folder,
    File {
        content: &'a mut dyn Read,
        executable: bool,
    },
    Link(String),
    /// Another name for an earlier member.
    HardLink(String),
}

struct Unpacker<'a> {
    extraction: &'a Extraction,
    into: &'a Folder,
    limit: u64,
    room: u64,
    found_prefix: bool,
    /// The archive's top-level folders, for the message about a wrong prefix.
    top_folders: BTreeSet<String>,
}

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::Invalid(format!(
        "the archive is damaged, or not of the type that its name says: {error}"
    ))
}

impl Extraction {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            strip_prefix: String::new(),
            rename: BTreeMap::new(),
            limit: 64 << 30,
            name: None,
        }
    }

    /// Unpacks `archive` over whatever `into` holds.
    pub fn run(&self, archive: &Utf8Path, into: &Folder) -> Result<(), Error> {
        self.unpack(archive, into).map_err(|error| match &self.name {
            Some(name) => Error::Archive { name: name.clone(), source: Box::new(error) },
            None => error,
        })
    }

    fn unpack(&self, archive: &Utf8Path, into: &Folder) -> Result<(), Error> {
        let size = archive.metadata().map_err(Error::io("read", archive))?.len();
        let limit = self.limit.min(size.saturating_mul(MAX_RATIO).max(MIN_ROOM));
        let file = BufReader::new(File::open(archive).map_err(Error::io("read", archive))?);
        let mut unpacker = Unpacker {
            extraction: self,
            into,
            limit,
            room: limit,
            found_prefix: segments(&self.strip_prefix).next().is_none(),
            top_folders: BTreeSet::new(),
        };
        match self.format {
            Format::Tar => unpacker.tar(file),
            Format::TarGz => unpacker.tar(flate2::bufread::MultiGzDecoder::new(file)),
            Format::TarXz => unpacker.tar(lzma_rust2::XzReader::new(file, true)),
            Format::TarZst => unpacker.tar(ZstdFrames { source: file, frame: FrameDecoder::new() }),
            Format::TarBz2 => unpacker.tar(bzip2::bufread::MultiBzDecoder::new(file)),
            Format::Zip => unpacker.zip(file),
        }?;
        if !unpacker.found_prefix {
            let folders: Vec<_> = unpacker.top_folders.iter().map(|f| format!("'{f}'")).collect();
            return Err(Error::Invalid(format!(
                "the prefix '{}' is not in the archive, whose top folders are [{}]",
                self.strip_prefix,
                folders.join(", ")
            )));
        }
        Ok(())
    }

    /// The rest of `name`, if it lies below the prefix.
    fn strip(&self, name: &str) -> Option<String> {
        let mut rest = segments(name);
        let below = segments(&self.strip_prefix).all(|segment| rest.next() == Some(segment));
        below.then(|| rest.collect::<Vec<_>>().join("/"))
    }
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !matches!(*segment, "" | "."))
}

fn climbs_out(path: &str) -> bool {
    let step = |depth: usize, segment| {
        if segment == ".." { depth.checked_sub(1) } else { Some(depth + 1) }
    };
    segments(path).try_fold(0, step).is_none()
}

impl Unpacker<'_> {
    /// Skipped members and names can be huge too, so the limit applies to the whole stream.
    fn tar(&mut self, reader: impl Read) -> Result<(), Error> {
        let mut reader = reader.take(self.limit.saturating_add(1));
        let result = self.members(&mut reader);
        if reader.limit() == 0 { Err(Error::TooLarge { limit: self.limit }) } else { result }
    }

    fn members(&mut self, reader: impl Read) -> Result<(), Error> {
        for entry in tar::Archive::new(reader).entries().map_err(damaged)? {
            let mut entry = entry.map_err(damaged)?;
            if entry.size() > self.limit {
                return Err(Error::TooLarge { limit: self.limit });
            }
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let target = entry.link_name_bytes().unwrap_or_default();
            let target = String::from_utf8_lossy(&target).into_owned();
            let executable = entry.header().mode().is_ok_and(|mode| mode & 0o100 != 0);
            let member = match entry.header().entry_type() {
                tar::EntryType::Directory => Member::Folder,
                tar::EntryType::Regular if name.ends_with('/') => Member::Folder,
                tar::EntryType::Symlink => Member::Link(target),
                tar::EntryType::Link => Member::HardLink(target),
                tar::EntryType::Regular
                | tar::EntryType::Continuous
                | tar::EntryType::GNUSparse => Member::File { content: &mut entry, executable },
                // Devices, pipes, and the comment that `git archive` adds.
                _ => continue,
            };
            self.add(&name, member)?;
        }
        Ok(())
    }

    fn zip(&mut self, reader: BufReader<File>) -> Result<(), Error> {
        let mut archive = zip::ZipArchive::new(reader).map_err(damaged)?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index).map_err(damaged)?;
            let name = entry.name().map_err(damaged)?.into_owned();
            let member = if entry.is_dir() {
                Member::Folder
            } else if entry.is_symlink() {
                Member::Link(io::read_to_string(entry.take(MAX_LINK_LENGTH)).map_err(damaged)?)
            } else {
                let executable = entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0);
                Member::File { content: &mut entry, executable }
            };
            self.add(&name, member)?;
        }
        Ok(())
    }

    fn add(&mut self, name: &str, member: Member<'_>) -> Result<(), Error> {
        let extraction = self.extraction;
        let renamed = |name: &str| extraction.rename.get(name).map_or(name, |new| new).to_owned();
        let name = renamed(name);
        let Some(path) = extraction.strip(&name) else {
            // The generated build unpacks the members outside the prefix too, so they must be safe.
            if climbs_out(&name) {
                return Err(Error::Escape { path: name });
            }
            let folder = name.trim_start_matches("./").split_once('/');
            self.top_folders.extend(folder.map(|(top, _)| top.to_owned()));
            return Ok(());
        };
        self.found_prefix = true;
        self.spend(MEMBER_COST)?;
        match member {
            Member::Folder => self.into.subfolder(&path).map(drop),
            Member::File { content, executable } => self.write(&path, content, executable),
            Member::Link(target) => self.into.link(&path, target.as_ref()),
            Member::HardLink(target) => {
                let inside =
                    extraction.strip(&renamed(&target)).filter(|_| !target.starts_with('/'));
                let source = self.into.resolve(&inside.ok_or(Error::Escape { path: target })?)?;
                let mut file = File::open(&source).map_err(damaged)?;
                let executable = file.metadata().is_ok_and(|metadata| is_executable(&metadata));
                self.write(&path, &mut file, executable)
            }
        }
    }

    fn write(&mut self, path: &str, content: &mut dyn Read, executable: bool) -> Result<(), Error> {
        let size = self.into.write(path, content.take(self.room.saturating_add(1)), executable)?;
        self.spend(size)
    }

    fn spend(&mut self, size: u64) -> Result<(), Error> {
        let limit = self.limit;
        self.room = self.room.checked_sub(size).ok_or(Error::TooLarge { limit })?;
        Ok(())
    }
}

/// Reads every frame of a Zstandard file; the library's own reader stops after the first.
struct ZstdFrames<R> {
    source: R,
    frame: FrameDecoder,
}

impl<R: BufRead> Read for ZstdFrames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.frame.can_collect() == 0 {
            if !self.frame.is_finished() {
                let amount = ruzstd::decoding::BlockDecodingStrategy::UptoBlocks(1);
                self.frame.decode_blocks(&mut self.source, amount).map_err(io::Error::other)?;
            } else if self.source.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                match self.frame.reset(&mut self.source) {
                    Err(FrameDecoderError::ReadFrameHeaderError(
                        ReadFrameHeaderError::SkipFrame { length, .. },
                    )) => {
                        _ = io::copy(&mut (&mut self.source).take(length.into()), &mut io::sink())?
                    }
                    started => started.map_err(io::Error::other)?,
                }
            }
        }
        self.frame.read(buffer)
    }
}
