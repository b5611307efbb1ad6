//! For each folder of `includes`, Bazel also searches the same folder under `bazel-bin`. A rule adds
//! that only if its own target can see a generated header. This pass adds it wherever any other
//! target generates a header there.

use unbazel_ir::{
    Cc, ExecPath, FastSet, Include, IncludeKind, Kind, List, Package, RelPath, Root, RuleSort,
};
use unbazel_loading::Loader;

fn generated_headers(cc: &Cc) -> impl Iterator<Item = &ExecPath> {
    let headers = cc.header_files();
    headers.filter(|header| header.owner.is_some()).map(|header| &header.location)
}

pub(crate) fn complete(loader: &Loader, packages: &mut [Package]) {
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
    for target in targets.filter(|target| target.rule_sort == RuleSort::BuiltInCc) {
        let label = &target.id.label;
        // A plain folder of a rule without `includes` stands for its `strip_include_prefix`.
        let has_attribute = || {
            let package = loader.load_package(&label.package).unwrap_or_default();
            package.rules.get(&label.name).is_some_and(|rule| rule.given("includes").is_some())
        };
        let includes = match &mut target.kind {
            Kind::CcLibrary(library) => &mut library.cc.includes,
            Kind::CcBinary(binary) => &mut binary.cc.includes,
            _ => continue,
        };
        let mut completed = List::new();
        for item in includes.iter() {
            let Include { kind, folder } = &item.value;
            completed.push(item.when.clone(), item.value.clone());
            if folders.contains(folder)
                && (*kind == IncludeKind::System || (loader.uses_rules_cc && has_attribute()))
            {
                let root = Root::Bin(target.id.variant.clone());
                let generated =
                    Include { kind: *kind, folder: ExecPath { root, ..folder.clone() } };
                if !includes.values().any(|other| *other == generated) {
                    completed.push(item.when.clone(), generated);
                }
            }
        }
        *includes = completed;
    }
}
