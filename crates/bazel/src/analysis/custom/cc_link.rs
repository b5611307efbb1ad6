//! What a rule reads of a `LinkerInput` and of a `LibraryToLink`.

use std::collections::HashSet;
use std::sync::Arc;

use starlark::values::{Heap, Value};
use unbazel_ir::{Cc, File, Kind, Linkage, List, Piece, Prebuilt, Word};

use super::cc_info::CcData;
use super::file::FileValue;
use crate::analysis::node::Analyzed;
use crate::analysis::oracle;
use crate::dialect::to_starlark;
use crate::values::StandIn;

impl CcData {
    /// The targets that it links in this run, each before those that it needs.
    fn linked(&self) -> Vec<&Arc<Analyzed>> {
        let (mut listed, mut seen) = (Vec::new(), HashSet::new());
        let mut pending: Vec<_> =
            oracle::pick(&self.libraries).into_iter().map(|node| (node, false)).collect();
        while let Some((node, is_expanded)) = pending.pop() {
            if is_expanded {
                listed.push(node);
            } else if seen.insert(Arc::as_ptr(node)) {
                pending.push((node, true));
                let Kind::CcLibrary(library) = &node.target.kind else { continue };
                let deps = [&library.cc.deps, &library.cc.implementation_deps];
                let deps = deps.into_iter().flat_map(oracle::pick);
                pending.extend(deps.filter_map(|id| Some((node.find_below(id)?, false))));
            }
        }
        listed.reverse();
        listed
    }

    /// One value for each archive and shared library, and for each library that has no file here.
    fn each_library(&self) -> Vec<Self> {
        let of_file = |prebuilt: &Prebuilt| Self {
            prebuilt: List::always([prebuilt.clone()]),
            ..Self::default()
        };
        let mut all: Vec<Self> = oracle::pick(&self.prebuilt).into_iter().map(of_file).collect();
        if !self.compilations.is_empty() {
            all.push(Self { compilations: self.compilations.clone(), ..Self::default() });
        }
        for node in self.linked() {
            let Kind::CcLibrary(library) = &node.target.kind else {
                all.extend(node.is_cc_library().then(|| Self::of_target(node)));
                continue;
            };
            if oracle::decide(&library.cc.srcs.when_any()) {
                // Only a built-in rule gives its archive a name.
                let archive =
                    node.target.files.values().next().filter(|_| node.providers.is_empty());
                let is_kept = || oracle::decide(&library.alwayslink);
                all.push(archive.map_or_else(
                    || Self::of_target(node),
                    |file| {
                        let linkage =
                            if is_kept() { Linkage::WholeArchive } else { Linkage::Static };
                        of_file(&Prebuilt { file: file.clone(), linkage })
                    },
                ));
            }
            all.extend(oracle::pick(&library.cc.prebuilt).into_iter().map(of_file));
        }
        all
    }

    /// The file of a library, if it is linked in one of these ways.
    fn file<'v>(&self, linkages: &[Linkage], heap: Heap<'v>) -> Value<'v> {
        let is_built = |node: &Arc<Analyzed>| !matches!(node.target.kind, Kind::External(_));
        match self.prebuilt.values().find(|prebuilt| linkages.contains(&prebuilt.linkage)) {
            Some(prebuilt) => heap.alloc(FileValue(prebuilt.file.clone())),
            None if linkages.contains(&Linkage::Static)
                && self.libraries.values().any(is_built) =>
            {
                heap.alloc(StandIn::api("the archive of a library that a Starlark rule compiles"))
            }
            None => Value::new_none(),
        }
    }

    pub(super) fn linking_attr<'v>(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        let below = || -> Vec<&Cc> {
            self.linked().into_iter().filter_map(|node| node.target.kind.cc()).collect()
        };
        Some(match name {
            "libraries" => heap.alloc(self.each_library()),
            "user_link_flags" => {
                let own = oracle::pick(&self.linkopts).into_iter().cloned();
                let inherited = below().into_iter().flat_map(|cc| oracle::pick(&cc.linkopts));
                let flags = own.chain(inherited.map(text)).map(|it| to_starlark(&it).into_owned());
                heap.alloc(flags.collect::<Vec<_>>())
            }
            "additional_inputs" => {
                let lists = below().into_iter().map(|cc| &cc.linker_inputs);
                let files = [&self.linker_inputs].into_iter().chain(lists).flat_map(oracle::pick);
                heap.alloc(files.map(|file: &File| FileValue(file.clone())).collect::<Vec<_>>())
            }
            "static_library" | "pic_static_library" => {
                self.file(&[Linkage::Static, Linkage::WholeArchive], heap)
            }
            "dynamic_library" | "resolved_symlink_dynamic_library" => {
                self.file(&[Linkage::Shared], heap)
            }
            "interface_library" | "resolved_symlink_interface_library" => Value::new_none(),
            "alwayslink" => Value::new_bool(
                self.prebuilt.values().any(|prebuilt| prebuilt.linkage == Linkage::WholeArchive),
            ),
            _ => return None,
        })
    }
}

fn text(word: &Word) -> String {
    let piece = |piece: &Piece| match piece {
        Piece::Text(text) => text.clone(),
        Piece::Path(path) => path.exec_path().to_string(),
    };
    word.0.iter().map(piece).collect()
}
