//! Compares which file each `.include` and `.incbin` finds.
//!
//! The assembler looks in the folder that it runs in, which under Bazel is the execution root.

use super::Built;
use super::compile::Compilation;
use crate::arguments::{Argument, parse};
use crate::findings::{Findings, Kind};
use crate::recorder::Call;

/// The paths of a text's directives. Those in a string of C have a backslash before each quote.
fn scan(text: &str) -> Vec<String> {
    let path = |rest: &str| {
        let rest = rest.trim_start().trim_start_matches('\\').strip_prefix('"')?;
        Some(rest.split_once(['"', '\\'])?.0.to_owned())
    };
    let rests = [".incbin", ".include"].into_iter().flat_map(|word| text.split(word).skip(1));
    rests.filter_map(path).collect()
}

impl Built<'_> {
    /// The files that the assembler reads for a source, by their paths from the execution root.
    pub(super) fn assembled(&self, source: &str) -> Vec<String> {
        let mut paths =
            scan(&String::from_utf8_lossy(&self.places.read(source).unwrap_or_default()));
        paths.retain(|path| self.places.is_known(path));
        paths
    }

    pub(super) fn assembler(
        &self,
        compilation: &Compilation,
        call: &Call,
        findings: &mut Findings,
    ) {
        let paths = self.assembled(compilation.source);
        if paths.is_empty() {
            return;
        }
        let mut folders = vec![".".to_owned()];
        for argument in parse(call.arguments.iter().cloned()) {
            match argument {
                Argument::Include(unbazel_ir::IncludeKind::Plain, folder) => folders.push(folder),
                Argument::Option(word) => folders.extend(
                    word.strip_prefix("-Wa,-I").map(|it| it.trim_start_matches(',').to_owned()),
                ),
                _ => {}
            }
        }
        let mut sides = [Vec::new(), Vec::new()];
        for path in paths {
            let found =
                folders.iter().map(|it| call.folder().join(it).join(&path)).find(|it| it.is_file());
            let found = found.map_or("nothing".to_owned(), |it| self.places.name(&it));
            sides[1].push(format!("{path} finds {found}"));
            sides[0].push(format!("{path} finds {path}"));
        }
        let what = format!("the files that the assembler reads for {}", compilation.source);
        findings.sequence(compilation.pair.label, Kind::Headers, &what, sides);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn directives_are_found_in_assembly_and_in_strings_of_c() {
        let text = r#"asm(".incbin \"a/b.bin\"\n"); x.include(y); .include "c.inc""#;
        assert_eq!(super::scan(text), ["a/b.bin", "c.inc"]);
    }
}
