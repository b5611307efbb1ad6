//! Bazel searches the generated twin of each folder of `includes`. A rule names the twin only if
//! the target itself can see a generated header, and this adds it where any other target has one.

use std::collections::HashSet;

use unbazel_ir::{ExecPath, Include, IncludeKind, Kind, List, Package, RelPath, Root};

pub(super) fn complete(packages: &mut [Package]) {
    let all = packages.iter().flat_map(|package| &package.targets).filter_map(|it| it.kind.cc());
    let headers = all.flat_map(|cc| cc.hdrs.values().chain(cc.other_hdrs.values()));
    let mut folders = HashSet::new();
    for header in headers.filter(|header| header.owner.is_some()) {
        let above = std::iter::successors(Some(header.location.path.clone()), RelPath::parent);
        folders.extend(above.map(|path| ExecPath::source(header.location.repo.clone(), path)));
    }
    let targets = packages.iter_mut().flat_map(|package| &mut package.targets);
    for target in targets.filter(|target| target.rule.starts_with("cc_")) {
        let includes = match &mut target.kind {
            Kind::CcLibrary(library) => &mut library.cc.includes,
            Kind::CcBinary(binary) => &mut binary.cc.includes,
            _ => continue,
        };
        let mut completed = List::new();
        for item in includes.iter() {
            let Include { kind, folder } = &item.value;
            completed.push(item.when.clone(), item.value.clone());
            if *kind == IncludeKind::System && folders.contains(folder) {
                let root = Root::Bin(target.id.variant.clone());
                let twin = Include { kind: *kind, folder: ExecPath { root, ..folder.clone() } };
                if !includes.values().any(|other| *other == twin) {
                    completed.push(item.when.clone(), twin);
                }
            }
        }
        *includes = completed;
    }
}
