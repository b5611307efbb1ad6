//! Checks the shape of the source tree: which crate may depend on which, that the top-level modules
//! of a crate never import each other in a circle, and that no crate grows too large.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use toml_edit::{DocumentMut, Item};

/// Each crate by the name of its folder, and the other crates of ours that it may depend on.
const LAYERS: &[(&str, &[&str])] = &[
    ("ir", &[]),
    ("fetch", &[]),
    ("dialect", &["ir"]),
    ("options", &["ir"]),
    ("loading", &["ir", "dialect", "options"]),
    ("repos", &["ir", "dialect", "options", "loading", "fetch"]),
    ("config", &["ir", "dialect", "options", "loading"]),
    ("ledger", &["ir"]),
    ("analysis", &["ir", "dialect", "options", "loading", "config", "ledger"]),
    (
        "bazel",
        &["ir", "fetch", "dialect", "options", "loading", "repos", "config", "ledger", "analysis"],
    ),
    ("plan", &["ir"]),
    ("cmake", &["ir", "plan"]),
    ("cargo", &["ir", "plan"]),
    ("sync", &["ir"]),
    ("verify", &["ir", "bazel"]),
    ("cli", &["ir", "bazel", "cmake", "cargo", "sync", "verify"]),
    ("support", &[]),
];

/// The only crates that may depend on `starlark`, `starlark_syntax` and their like.
const STARLARK_USERS: &[&str] = &["dialect", "loading", "repos", "analysis", "bazel"];

/// The most lines that the files under a crate's `src` may have together.
const MAX_LINES: usize = 14_000;

#[test]
fn crates_depend_only_on_the_layers_below_them() {
    assert_no_crate_has(|folder| {
        let manifest = read(&folder.join("Cargo.toml"));
        forbidden_dependencies(folder.file_name().unwrap(), &manifest)
    });
}

#[test]
fn modules_do_not_import_each_other_in_a_circle() {
    assert_no_crate_has(|folder| circles(&folder.join("src")));
}

#[test]
fn no_crate_is_too_large() {
    assert_no_crate_has(|folder| {
        let lines = count_lines(&folder.join("src"));
        Vec::from_iter((lines > MAX_LINES).then(|| format!("{lines} lines, over {MAX_LINES}")))
    });
}

fn assert_no_crate_has(problems: impl Fn(&Utf8Path) -> Vec<String>) {
    let crates = Utf8Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let mut report = String::new();
    for folder in entries(crates).iter().filter(|it| it.join("Cargo.toml").exists()) {
        for problem in problems(folder) {
            report += &format!("\ncrates/{}: {problem}", folder.file_name().unwrap());
        }
    }
    assert!(report.is_empty(), "{report}");
}

fn read(file: &Utf8Path) -> String {
    fs::read_to_string(file).unwrap_or_else(|error| panic!("cannot read {file}: {error}"))
}

fn entries(folder: &Utf8Path) -> BTreeSet<Utf8PathBuf> {
    folder.read_dir_utf8().into_iter().flatten().map(|entry| entry.unwrap().into_path()).collect()
}

fn count_lines(path: &Utf8Path) -> usize {
    match path.is_file() {
        true => fs::read(path).unwrap().iter().filter(|byte| **byte == b'\n').count(),
        false => entries(path).iter().map(|entry| count_lines(entry)).sum(),
    }
}

/// Dev-dependencies are not checked, since a crate's tests may use other layers to make their input.
fn forbidden_dependencies(name: &str, manifest: &str) -> Vec<String> {
    let Some((_, allowed)) = LAYERS.iter().find(|(layer, _)| *layer == name) else {
        return vec!["is not in the table of layers".to_owned()];
    };
    let manifest: DocumentMut = manifest.parse().unwrap();
    let platforms = manifest.get("target").and_then(Item::as_table_like);
    let sections = platforms.into_iter().flat_map(|all| all.iter().map(|(_, section)| section));
    let tables = sections.chain([manifest.as_item()]).flat_map(|section| {
        ["dependencies", "build-dependencies"].map(|key| section.get(key)?.as_table_like())
    });
    let packages = (tables.flatten().flat_map(|table| table.iter()))
        .map(|(key, entry)| entry.get("package").and_then(Item::as_str).unwrap_or(key));
    let is_allowed = |package: &str| match package.strip_prefix("unbazel") {
        Some(rest) => allowed.contains(&rest.trim_start_matches('-')),
        None => !package.starts_with("starlark") || STARLARK_USERS.contains(&name),
    };
    packages.filter(|it| !is_allowed(it)).map(|it| format!("may not depend on {it}")).collect()
}

/// A path in the source that starts at the crate's root.
struct Mention {
    /// The top-level module that has the path in its code.
    module: String,
    file: Utf8PathBuf,
    /// The segments after `crate`.
    path: Vec<String>,
}

/// Reads a crate as tokens and not as a syntax tree, so that it also sees inside macro calls.
#[derive(Default)]
struct Scanner {
    /// For each name in the crate's root, the top-level module that it is or that it comes from.
    /// The name `*` stands for a glob import.
    origins: BTreeSet<(String, String)>,
    mentions: Vec<Mention>,
}

impl Scanner {
    fn file(&mut self, file: &Utf8Path, folder: &Utf8Path, module: &[String]) {
        self.tokens(read(file).parse().unwrap(), file, folder, module);
    }

    /// `module` is the path of the module that the tokens are in. Its submodules are in `folder`.
    fn tokens(&mut self, all: TokenStream, file: &Utf8Path, folder: &Utf8Path, module: &[String]) {
        let all = Vec::from_iter(all);
        let mut rest = all.as_slice();
        while let [token, after @ ..] = rest {
            let here = std::mem::replace(&mut rest, after);
            match (token, after) {
                (TokenTree::Punct(_), [TokenTree::Group(attribute), item @ ..])
                    if is_test_only(&attribute.stream()) =>
                {
                    rest = after_item(item);
                }
                // The modules in a `quote!` are those of generated code.
                (
                    TokenTree::Ident(word),
                    [TokenTree::Punct(_), TokenTree::Group(_), after @ ..],
                ) if word == "quote" => {
                    rest = after;
                }
                (TokenTree::Ident(word), [TokenTree::Ident(name), body, after @ ..])
                    if word == "mod" =>
                {
                    rest = after;
                    let name = name.to_string();
                    if module.is_empty() {
                        self.origins.insert((name.clone(), name.clone()));
                    }
                    let folder = folder.join(name.trim_start_matches("r#"));
                    let module = [module, &[name]].concat();
                    if let TokenTree::Group(body) = body {
                        self.tokens(body.stream(), file, &folder, &module);
                    } else {
                        let file = Some(folder.with_extension("rs")).filter(|it| it.exists());
                        self.file(&file.unwrap_or(folder.join("mod.rs")), &folder, &module);
                    }
                }
                (TokenTree::Ident(word), _) if word == "use" && module.is_empty() => {
                    for (path, name) in use_tree(&mut rest) {
                        let origin = path.into_iter().find(|it| it != "crate" && it != "self");
                        self.origins.extend(origin.map(|origin| (name, origin)));
                    }
                }
                (TokenTree::Ident(word), _) if word == "crate" || word == "super" => {
                    rest = here;
                    for (path, _) in use_tree(&mut rest) {
                        self.mention(&path, file, module);
                    }
                }
                (TokenTree::Group(group), _) => self.tokens(group.stream(), file, folder, module),
                _ => {}
            }
        }
    }

    fn mention(&mut self, written: &[String], file: &Utf8Path, module: &[String]) {
        let Some(top) = module.first() else { return };
        let mut path = module.to_vec();
        for segment in written {
            match segment.as_str() {
                "crate" => path.clear(),
                "super" => drop(path.pop()),
                "self" => {}
                _ => path.push(segment.clone()),
            }
        }
        self.mentions.push(Mention { module: top.clone(), file: file.to_owned(), path });
    }
}

fn is_test_only(attribute: &TokenStream) -> bool {
    let text = attribute.to_string().replace(' ', "");
    text == "cfg(test)" || text.starts_with("cfg(all(test,")
}

/// Skips one item, statement or field.
fn after_item(tokens: &[TokenTree]) -> &[TokenTree] {
    let mut may_have_commas = false;
    let end = tokens.iter().position(|token| match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        TokenTree::Punct(it) => it.as_char() == ';' || it.as_char() == ',' && !may_have_commas,
        word => {
            let keywords = ["fn", "impl", "struct", "enum", "type", "const", "static", "let"];
            may_have_commas |= keywords.contains(&word.to_string().as_str());
            false
        }
    });
    end.map_or(&[], |end| &tokens[end + 1..])
}

/// Takes a path or a `use` tree from the front of `tokens`. Returns each of its paths with the name
/// that a `use` gives it.
fn use_tree(tokens: &mut &[TokenTree]) -> Vec<(Vec<String>, String)> {
    let is = |token: &TokenTree, text: &str| token.to_string() == text;
    let [first, rest @ ..] = *tokens else { return Vec::new() };
    *tokens = rest;
    let word = first.to_string();
    match (first, rest) {
        (TokenTree::Group(list), _) => (Vec::from_iter(list.stream()).split(|it| is(it, ",")))
            .flat_map(|mut tree| use_tree(&mut tree))
            .collect(),
        (_, [one, two, rest @ ..]) if is(one, ":") && is(two, ":") => {
            *tokens = rest;
            let prefixed = |(path, name): (Vec<String>, String)| {
                let name = if name == "self" { word.clone() } else { name };
                ([vec![word.clone()], path].concat(), name)
            };
            use_tree(tokens).into_iter().map(prefixed).collect()
        }
        (_, [keyword, name, ..]) if is(keyword, "as") => vec![(vec![word], name.to_string())],
        _ => vec![(vec![word.clone()], word)],
    }
}

/// For each top-level module, the others that it imports, each with one mention as evidence.
type Imports<'a> = BTreeMap<&'a str, BTreeMap<&'a str, &'a Mention>>;

/// Describes circles among the top-level modules of the crate in `src`. Each module that is in any
/// circle is in at least one of them.
fn circles(src: &Utf8Path) -> Vec<String> {
    let mut scanner = Scanner::default();
    for root in ["lib.rs", "main.rs"].map(|name| src.join(name)).iter().filter(|it| it.exists()) {
        scanner.file(root, src, &[]);
    }
    let mut imports = Imports::new();
    for mention in &scanner.mentions {
        let Some(first) = mention.path.first() else { continue };
        // A name that the root does not list may come from any of its glob imports.
        let is_listed = scanner.origins.iter().any(|(name, _)| name == first);
        let wanted = if is_listed { first } else { "*" };
        for (name, origin) in &scanner.origins {
            if (name == wanted || first == "*") && *origin != mention.module {
                imports.entry(&mention.module).or_default().entry(origin).or_insert(mention);
            }
        }
    }
    let mut all = Vec::from_iter(imports.keys().filter_map(|it| shortest_circle(&imports, it)));
    all.sort_by_key(Vec::len);
    let mut shown = BTreeSet::new();
    all.retain(|circle| circle.iter().filter(|step| shown.insert(&step.module)).count() > 0);
    let step = |Mention { module, file, path }: &Mention| {
        let file = file.strip_prefix(src).unwrap().as_str().replace('\\', "/");
        format!("\n  {module}: {file} names crate::{}", path.join("::"))
    };
    let describe = |circle: Vec<&Mention>| {
        let modules = Vec::from_iter(circle.iter().chain(&circle[..1]).map(|it| &*it.module));
        modules.join(" -> ") + &String::from_iter(circle.iter().copied().map(step))
    };
    all.into_iter().map(describe).collect()
}

fn shortest_circle<'a>(imports: &Imports<'a>, start: &'a str) -> Option<Vec<&'a Mention>> {
    let (mut pending, mut seen) = (VecDeque::from([(start, Vec::new())]), BTreeSet::new());
    while let Some((module, steps)) = pending.pop_front() {
        for (next, mention) in imports.get(module).into_iter().flatten() {
            let steps = [steps.as_slice(), &[*mention]].concat();
            if *next == start {
                return Some(steps);
            }
            if seen.insert(next) {
                pending.push_back((next, steps));
            }
        }
    }
    None
}

/// The circles of a made-up crate, in which `a` imports `b` and `b` imports `c`. The arguments are
/// the code of `c` and of `c::inner`.
fn circles_with(c: &str, inner: &str) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let src = Utf8Path::from_path(folder.path()).unwrap();
    fs::create_dir(src.join("c")).unwrap();
    for (file, text) in [
        ("lib.rs", "mod a; mod b; mod c; #[cfg(test)] mod absent; pub use a::{A, Old as New};"),
        ("a.rs", "use crate::{b::B, a::Own};"),
        ("b.rs", "pub(crate) fn f() { super::c::g() }"),
        ("c/mod.rs", &format!("mod inner; {c}")),
        ("c/inner.rs", inner),
    ] {
        fs::write(src.join(file), text).unwrap();
    }
    circles(src)
}

#[test]
fn a_circle_is_shown_with_a_file_and_a_path_for_each_step() {
    let expected = "a -> b -> c -> a
  a: a.rs names crate::b::B
  b: b.rs names crate::c::g
  c: c/inner.rs names crate::New";
    assert_eq!(circles_with("", "use crate::New;"), [expected]);
}

#[test]
fn every_spelling_of_an_import_counts() {
    for (c, inner) in [
        ("use crate::{c::inner, a::{self, A}};", ""),
        ("use super::A;", ""),
        ("use super::*;", ""),
        ("", "fn f() -> Vec<super::super::a::A> {}"),
        ("fn f() { println!(\"{}\", crate::a::f::<u8>()) }", ""),
        ("macro_rules! m { () => { $crate::A } }", ""),
        ("mod deep { use super::super::a; }", ""),
        ("#[cfg(not(test))] use crate::a;", ""),
        ("struct S { #[cfg(test)] x: u8, y: crate::A }", ""),
    ] {
        assert!(circles_with(c, inner).concat().contains("a -> b -> c -> a"), "{c}{inner}");
    }
}

#[test]
fn tests_comments_and_paths_inside_a_module_do_not_count() {
    for (c, inner) in [
        ("", "use super::a;"),
        ("#[cfg(test)] mod tests { use crate::a; }", "#[cfg(test)] use crate::{A, New};"),
        ("impl S { #[cfg(test)] fn f<T, U>() -> crate::A {} }", ""),
        ("/// See [`crate::A`].\nconst TEXT: &str = \"crate::a\";", ""),
    ] {
        assert_eq!(circles_with(c, inner), [""; 0], "{c}{inner}");
    }
}

#[test]
fn a_dependency_outside_the_table_is_reported() {
    let manifest = "
        [dependencies]
        unbazel-ir.workspace = true
        front = { package = 'unbazel-bazel' }
        [target.'cfg(unix)'.build-dependencies]
        starlark_syntax = '1'";
    let expected = ["may not depend on starlark_syntax", "may not depend on unbazel-bazel"];
    assert_eq!(forbidden_dependencies("sync", manifest), expected);
    assert_eq!(forbidden_dependencies("new", ""), ["is not in the table of layers"]);
}
