//! Keeps our `.cargo/config.toml` loadable below one of the workspace's own.

use toml_edit::{DocumentMut, Item};
use unbazel_ir::{Diagnostic, FileSet, RelPath};

use crate::Sources;

const CONFIG: &str = ".cargo/config.toml";

/// Cargo merges the configurations of all the folders above it, and refuses a variable that is a table
/// in one and a text in another. So a variable that such a file has as a text becomes one in `files`.
/// `output` is their folder in the workspace.
pub fn agree_with_outer_configs(
    files: &mut FileSet,
    output: &RelPath,
    sources: &dyn Sources,
) -> Result<(), Diagnostic> {
    let Some(file) = files.get_mut(&RelPath::default().child(CONFIG)) else { return Ok(()) };
    let parse = |bytes: &[u8]| String::from_utf8_lossy(bytes).parse::<DocumentMut>().ok();
    let Some(mut ours) = parse(&file.contents) else { return Ok(()) };
    for folder in std::iter::successors(output.parent(), RelPath::parent) {
        let outer = sources.read(&folder.child(CONFIG))?.and_then(|(bytes, _)| parse(&bytes));
        let variables = outer.as_ref().and_then(|it| it.get("env")).and_then(Item::as_table_like);
        let texts = variables.into_iter().flat_map(|it| it.iter()).filter(|(_, it)| it.is_str());
        for (name, _) in texts {
            let entry = ours.get("env").and_then(|it| it.get(name)?.get("value")?.as_str());
            if let Some(text) = entry.map(str::to_owned) {
                ours["env"][name] = toml_edit::value(text);
            }
        }
    }
    file.contents = ours.to_string().into_bytes();
    Ok(())
}

#[cfg(test)]
mod tests {
    use unbazel_ir::{OutputFile, Ownership};

    use super::*;

    struct Root;

    impl Sources for Root {
        fn read(&self, path: &str) -> Result<Option<(Vec<u8>, bool)>, Diagnostic> {
            Ok((path == CONFIG)
                .then(|| (b"[env]\nA = '0'\nB.value = '0'\nC = '0'".to_vec(), false)))
        }

        fn list(&self, _: &str) -> Result<Vec<String>, Diagnostic> {
            Ok(Vec::new())
        }
    }

    #[test]
    fn a_variable_takes_the_form_that_it_has_in_a_folder_above() {
        let (path, forced) = (RelPath::default().child(CONFIG), "{ value = \"1\", force = true }");
        let ours = OutputFile::new(format!("[env]\nA = {forced}\nB = {forced}\n"), Ownership::Toml);
        let mut files = FileSet::from_iter([(path.clone(), ours)]);
        let output = RelPath::default().child("out/cargo");
        agree_with_outer_configs(&mut files, &output, &Root).unwrap();
        assert_eq!(files[&path].contents, format!("[env]\nA = \"1\"\nB = {forced}\n").as_bytes());
    }
}
