//! Bazel searches the generated twin of each folder of `includes`. A rule names the twin only if
//! the target itself can see a generated header, and this adds it where any other target has one.

use unbazel_ir::{Cc, ExecPath, FastSet, Include, IncludeKind, Kind, List, Package, RelPath, Root};

pub(super) fn generated_headers(cc: &Cc) -> impl Iterator<Item = &ExecPath> {
    let headers = cc.hdrs.values().chain(cc.other_hdrs.values());
    headers.filter(|header| header.owner.is_some()).map(|header| &header.location)
}

pub(super) fn complete(packages: &mut [Package]) {
    let all = || packages.iter().flat_map(|package| &package.targets).filter_map(|it| it.kind.cc());
    if all().all(|cc| cc.includes.is_empty()) {
        return;
    }
    let mut folders = FastSet::default();
    for header in all().flat_map(generated_headers) {
        let above = std::iter::successors(Some(header.path.clone()), RelPath::parent);
        folders.extend(above.map(|path| ExecPath::source(header.repo.clone(), path)));
    }
    let targets = packages.iter_mut().flat_map(|package| &mut package.targets);
    for target in targets.filter(|target| target.is_built_in_cc()) {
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
