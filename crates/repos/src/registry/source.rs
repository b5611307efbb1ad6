//! `source.json`: where the files of a version are, and what the registry lays over them.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use camino::Utf8Path;
use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use unbazel_ir::{Code, Diagnostic, RelPath, Repo};
use unbazel_loading::{Data, Loader};

use super::index::{self, Index, MODULE_FILE, path_of};
use super::selection::Key;
use crate::catalog::Source;
use crate::external;
use crate::paths::absolute;
use crate::rule::Call;
use crate::schema::Untyped;

/// `bazel_registry.json`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    mirrors: Vec<String>,
    module_base_path: String,
}

/// Like Bazel, this overlooks keys that it does not know.
#[derive(Default, Deserialize)]
#[serde(default)]
struct SourceJson {
    #[serde(rename = "type")]
    kind: Option<Kind>,
    url: String,
    mirror_urls: Vec<String>,
    integrity: String,
    archive_type: String,
    strip_prefix: String,
    remote: String,
    commit: String,
    tag: String,
    init_submodules: bool,
    path: String,
    overlay: InOrder,
    patches: InOrder,
    patch_strip: Option<serde_json::Value>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Archive,
    GitRepository,
    LocalPath,
}

/// File names with their integrity, in the order of the JSON text, in which patches are applied.
#[derive(Default)]
struct InOrder(IndexMap<String, String>);

impl<'de> Deserialize<'de> for InOrder {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> serde::de::Visitor<'de> for InOrder {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("file names, each with its integrity")
    }

    fn visit_map<A: serde::de::MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, integrity)) = map.next_entry()? {
            self.0.insert(name, integrity);
        }
        Ok(self)
    }
}

fn text(text: &str) -> Data {
    Data::Str(text.to_owned())
}

fn list<'a>(texts: impl IntoIterator<Item = &'a String>) -> Data {
    Data::List(texts.into_iter().cloned().map(Data::Str).collect())
}

/// Parses JSON. An empty file counts as an object with no keys.
fn parse<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<T, Diagnostic> {
    let bytes = if bytes.trim_ascii().is_empty() { b"{}" } else { bytes };
    serde_json::from_slice(bytes)
        .map_err(|error| Diagnostic::error(Code::Registry, format!("{name}: {error}")))
}

/// The source of a version: a folder, or a call of the rule in `preludes/registry.internal`.
pub(crate) fn source(
    loader: &Loader,
    index: &mut Index,
    repo: &Repo,
    key: &Key,
) -> Result<Source, Diagnostic> {
    let registry = index.entry(key).registry.clone();
    let name = format!("{registry}/{}", path_of(key, "source.json"));
    let invalid = |problem: &str| Diagnostic::error(Code::Registry, format!("{name}: {problem}"));
    let required = |what: &str, value: &str| match value {
        "" => Err(invalid(&format!("'{what}' must be given"))),
        value => Ok(text(value)),
    };
    let json: SourceJson = parse(&name, &index.file(loader, key, "source.json", None)?)?;
    let settings = index.settings(loader, key)?;
    let settings: Settings =
        parse(&format!("{registry}/bazel_registry.json"), settings.as_bytes())?;

    let mut attrs = match json.kind.unwrap_or(Kind::Archive) {
        Kind::LocalPath => {
            required("path", &json.path)?;
            let path = Utf8Path::new(&settings.module_base_path).join(&json.path);
            let base =
                index::folder(loader, &registry).or_else(|| path.is_absolute().then(|| "/".into()));
            let base = base.ok_or_else(|| invalid("a relative 'path' needs a file:// registry"))?;
            return Ok(Source::Folder(absolute(&base, path.as_str())));
        }
        Kind::Archive => {
            required("url", &json.url)?;
            let mirrored = settings.mirrors.iter().map(|mirror| mirrored(mirror, &json.url));
            let urls = mirrored.chain([json.url.clone()]).chain(json.mirror_urls.clone());
            let urls = Data::List(urls.map(Data::Str).collect());
            let integrity = required("integrity", &json.integrity)?;
            vec![("urls", urls), ("integrity", integrity), ("type", text(&json.archive_type))]
        }
        Kind::GitRepository => vec![
            ("remote", required("remote", &json.remote)?),
            ("commit", text(&json.commit)),
            ("tag", text(&json.tag)),
            ("init_submodules", Data::Bool(json.init_submodules)),
        ],
    };

    let overlay = json.overlay.0.iter().map(|file| ("overlay", file));
    let patches = json.patches.0.iter().map(|file| ("patches", file));
    let mut texts = Vec::new();
    let mut binaries = Vec::new();
    for (folder, (file, integrity)) in overlay.chain(patches) {
        // A version may share the patch of another version of its module.
        let base = if folder == "patches" { "version/patches" } else { "" };
        if RelPath::default().child(base).join(file).is_none() {
            return Err(invalid(&format!("'{file}' leads outside the module")));
        }
        let path = format!("{folder}/{file}");
        match String::from_utf8(index.file(loader, key, &path, Some(integrity))?) {
            Ok(content) => texts.push((text(&path), Data::Str(content))),
            Err(it) => binaries.push((text(&path), text(&BASE64_STANDARD.encode(it.as_bytes())))),
        }
    }
    let module_file = index.file(loader, key, MODULE_FILE, None)?;
    // Some registries write the number as a string.
    let strip = match &json.patch_strip {
        Some(serde_json::Value::String(digits)) => digits.parse().ok(),
        Some(number) => number.as_i64(),
        None => Some(0),
    };
    let strip =
        strip.filter(|strip| *strip >= 0).ok_or_else(|| invalid("'patch_strip' is a count"))?;
    attrs.extend([
        ("strip_prefix", text(&json.strip_prefix)),
        ("module_file", text(&String::from_utf8_lossy(&module_file))),
        ("overlay", list(json.overlay.0.keys())),
        ("registry_patches", list(json.patches.0.keys())),
        ("registry_patch_strip", Data::Int(strip)),
        ("texts", Data::Dict(texts)),
        ("binaries", Data::Dict(binaries)),
    ]);

    let mut attrs = Untyped::from_iter(attrs.into_iter().map(|(name, data)| (name.into(), data)));
    if let Some(given) = external(loader).catalog.read().registry_override(&key.name) {
        attrs.extend(given.attrs.clone());
    }
    Ok(Source::Call(Arc::new(Call {
        owner: Repo::MAIN,
        file: "@registry.internal//:module.bzl".to_owned(),
        rule: "registry_module".to_owned(),
        name: repo.name().to_owned(),
        attrs,
        span: super::mention(loader, &key.name).unwrap_or_default(),
    })))
}

/// A mirror keeps each file under the host and path of its own address.
fn mirrored(mirror: &str, url: &str) -> String {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    format!("{}/{}", mirror.trim_end_matches('/'), rest.trim_start_matches('/'))
}
