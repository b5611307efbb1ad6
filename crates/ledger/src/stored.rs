//! The parts of a run as bytes, with what belongs to none of them.

use std::borrow::Cow;

use rayon::prelude::*;
use unbazel_ir::trace::{Key, Trace};
use unbazel_ir::{Configuration, Label, PackageId, Project, Repo, Setting, fingerprint};

use crate::codec::{Code, Reader, Writer, structs};
use crate::part::Part;

/// Chunks are read and written side by side, and a revision rewrites only those that it changes.
/// Each repeats the names and conditions that it shares with others, so there are few.
const CHUNKS: usize = 8;

/// What a run has found that belongs to no one package.
#[derive(Default)]
pub struct Head {
    /// The trace of all that is not redone by itself: MODULE.bazel, repositories, toolchains.
    pub rest: Trace,
    pub bzl_files: Vec<(Key, Trace)>,
    /// The labels that `unbazel.toml` redirects, each with its replacement as the report shows it.
    pub redirected: Vec<(Label, String)>,
    /// The values that the `config_setting`s of all requested packages test.
    pub tested: Vec<(Setting, String, PackageId)>,
    /// The settings that the edge to a tool pins.
    pub exec_pins: Configuration,
    /// The repositories whose files were at hand.
    pub opened: Vec<Repo>,
    /// Those that the walk has come to.
    pub analysed: Vec<Repo>,
    /// Whether a `--define` turned up while targets were being analysed.
    pub has_late_defines: bool,
    /// A fingerprint of all that the project's repositories, settings and gaps take from its targets.
    pub footprint: u64,
}

structs!(Head { rest bzl_files redirected tested exec_pins opened analysed has_late_defines footprint });

pub struct Ledger {
    pub head: Head,
    chunks: Vec<Cow<'static, [u8]>>,
    /// The texts among those that were just stored which might hold a path or a secret.
    pub sensitive: Vec<String>,
}

pub(crate) fn chunk_of(id: &PackageId) -> usize {
    fingerprint(id) as usize % CHUNKS
}

impl Ledger {
    pub fn new(head: Head, parts: &[Part]) -> Self {
        let mut ledger = Self { head, chunks: vec![Cow::default(); CHUNKS], sensitive: Vec::new() };
        ledger.store(parts, |_| true);
        ledger
    }

    /// Encodes the chunks that `has_changed` picks.
    pub(crate) fn store(&mut self, parts: &[Part], has_changed: impl Fn(usize) -> bool + Sync) {
        let chunks = self.chunks.par_iter_mut().enumerate().filter(|(at, _)| has_changed(*at));
        self.sensitive.par_extend(chunks.flat_map_iter(|(at, chunk)| {
            let mut writer = Writer::default();
            writer
                .all(Vec::from_iter(parts.iter().filter(|it| chunk_of(&it.id) == at)).into_iter());
            *chunk = writer.bytes.into();
            writer.sensitive
        }));
    }

    /// The parts, in no order. `None` if the bytes make no sense.
    pub(crate) fn parts(&self) -> Option<Vec<Part>> {
        let read = |chunk: &Cow<[u8]>| Vec::<Part>::get(&mut Reader::new(chunk));
        let chunks: Vec<_> = self.chunks.par_iter().map(read).collect::<Option<_>>()?;
        Some(chunks.into_iter().flatten().collect())
    }

    /// Appends the ledger to `bytes`, with all of `project` that is not gathered from the parts.
    pub fn write(&self, project: &Project, bytes: Vec<u8>) -> Vec<u8> {
        let mut writer = Writer::appending(bytes);
        self.head.put(&mut writer);
        project.put(&mut writer);
        writer.bytes.reserve(self.chunks.iter().map(|chunk| chunk.len() + 10).sum());
        self.chunks.iter().for_each(|chunk| writer.slice(chunk));
        writer.bytes
    }

    /// Reads what [`write`](Self::write) has appended. The project has no packages and no outcomes.
    pub fn read(bytes: &'static [u8]) -> Option<(Self, Project)> {
        let mut reader = Reader::new(bytes);
        let (head, project) = (Head::get(&mut reader)?, Project::get(&mut reader)?);
        let chunks =
            (0..CHUNKS).map(|_| reader.slice().map(Cow::Borrowed)).collect::<Option<_>>()?;
        Some((Self { head, chunks, sensitive: Vec::new() }, project))
    }
}
