//! Writes the crate of one `proto_library`, from the descriptor sets that protoc made.
//!
//! Each argument is `KEY=VALUE`:
//!
//! | Key | Value |
//! | --- | --- |
//! | `out` | The crate root to write |
//! | `own` | The library's descriptor set |
//! | `below` | `CRATE=PATH`: the crate and the descriptor set of a library that it imports, however indirectly |
//! | `use` | A crate to export again |
//! | `append` | A Rust file to add at the end |
//! | `prost`, `tonic` | An option, as protoc's plugin of that name takes it |

use std::collections::BTreeMap;
use std::{env, fs};

use heck::ToUpperCamelCase;
use prost::Message;
use prost_build::{Config, Module};
use prost_types::{FileDescriptorProto, FileDescriptorSet};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let all = |key: &'static str| {
        arguments.iter().filter_map(move |word| word.strip_prefix(key)?.strip_prefix('='))
    };
    let mut config = Config::new();
    for (name, value) in all("prost").flat_map(options) {
        configure(&mut config, &name, &value)?;
    }
    let has_well_known = all("prost").any(|option| option == "compile_well_known_types");
    #[cfg(feature = "tonic")]
    config.service_generator(services(all("tonic").flat_map(options), has_well_known)?);

    // prost must see the imported files too. Their code goes to a module that is thrown away.
    let imported = Module::from_parts(["imported files"]);
    let (mut files, mut elsewhere) = (Vec::new(), BTreeMap::new());
    for (name, path) in all("below").filter_map(|value| value.split_once('=')) {
        for mut file in read(path)? {
            if has_well_known || !format!("{}.", file.package()).starts_with("google.protobuf.") {
                elsewhere.extend(rust_paths(name, &file));
            }
            file.service.clear();
            files.push((imported.clone(), file));
        }
    }
    for (proto_path, rust_path) in elsewhere {
        config.extern_path(proto_path, rust_path);
    }
    for path in all("own") {
        let own = read(path)?.into_iter();
        files.extend(own.map(|file| (Module::from_protobuf_package_name(file.package()), file)));
    }

    let mut root = Tree::default();
    root.code.extend(all("use").map(|name| format!("pub use {name};\n")));
    for (module, code) in config.generate(files)?.into_iter().filter(|(it, _)| *it != imported) {
        let parts = module.parts().map(str::to_owned);
        parts.fold(&mut root, |tree, part| tree.modules.entry(part).or_default()).code += &code;
    }
    let mut text = root.text();
    for path in all("append") {
        text += &fs::read_to_string(path)?;
    }
    Ok(fs::write(all("out").next().ok_or("out=PATH is missing")?, text)?)
}

fn read(path: &str) -> Result<Vec<FileDescriptorProto>> {
    Ok(FileDescriptorSet::decode(fs::read(path)?.as_slice())?.file)
}

/// Where the crate `name` has each type of the file. prost finds nested ones from these.
fn rust_paths(name: &str, file: &FileDescriptorProto) -> Vec<(String, String)> {
    let module = Module::from_protobuf_package_name(file.package());
    let module: String = module.parts().map(|part| format!("::{part}")).collect();
    let dot = if file.package().is_empty() { "" } else { "." };
    let messages = file.message_type.iter().map(|message| message.name());
    let types = messages.chain(file.enum_type.iter().map(|enumeration| enumeration.name()));
    let paths = |item: &str| {
        let rust_path = format!("::{name}{module}::{}", item.to_upper_camel_case());
        (format!("{dot}{}.{item}", file.package()), rust_path)
    };
    types.map(paths).collect()
}

#[derive(Default)]
struct Tree {
    code: String,
    modules: BTreeMap<String, Tree>,
}

impl Tree {
    fn text(&self) -> String {
        let modules = self.modules.iter();
        let modules = modules.map(|(name, tree)| format!("pub mod {name} {{\n{}}}\n", tree.text()));
        self.code.clone() + &modules.collect::<String>()
    }
}

/// The names and values in a plugin's parameter. Commas separate them, unless escaped.
fn options(parameter: &str) -> Vec<(String, String)> {
    let parameter = parameter.replace("\\,", "\0");
    let option = |text: &str| {
        let (name, value) = text.split_once('=').unwrap_or((text, "true"));
        (name.to_owned(), value.replace('\0', ","))
    };
    parameter.split(',').filter(|text| !text.is_empty()).map(option).collect()
}

fn configure(config: &mut Config, name: &str, value: &str) -> Result<()> {
    let (path, text) = value.split_once('=').unwrap_or((value, ""));
    match name {
        _ if value == "false" => config,
        "boxed" => config.boxed(path),
        "btree_map" => config.btree_map([path]),
        "bytes" => config.bytes([path]),
        "compile_well_known_types" => config.compile_well_known_types(),
        "disable_comments" => config.disable_comments([path]),
        "enable_type_names" => config.enable_type_names(),
        "enum_attribute" => config.enum_attribute(path, text),
        "extern_path" => config.extern_path(path, text),
        "field_attribute" => config.field_attribute(path, text),
        "message_attribute" => config.message_attribute(path, text),
        "retain_enum_prefix" => config.retain_enum_prefix(),
        "skip_debug" => config.skip_debug([path]),
        "type_attribute" => config.type_attribute(path, text),
        _ => return Err(format!("the option '{name}' of prost has no translation").into()),
    };
    Ok(())
}

#[cfg(feature = "tonic")]
fn services(
    options: impl Iterator<Item = (String, String)>,
    has_well_known: bool,
) -> Result<Box<dyn prost_build::ServiceGenerator>> {
    let mut tonic = tonic_build::configure().compile_well_known_types(has_well_known);
    for (name, value) in options {
        let (path, text) = value.split_once('=').unwrap_or((&value, ""));
        tonic = match name.as_str() {
            "client_attribute" => tonic.client_attribute(path, text),
            "client_mod_attribute" => tonic.client_mod_attribute(path, text),
            "disable_package_emission" if value == "true" => tonic.disable_package_emission(),
            "no_client" => tonic.build_client(value == "false"),
            "no_server" => tonic.build_server(value == "false"),
            "no_transport" => tonic.build_transport(value == "false"),
            "server_attribute" => tonic.server_attribute(path, text),
            "server_mod_attribute" => tonic.server_mod_attribute(path, text),
            // The services get their types from prost, and lie in one file with them.
            "compile_well_known_types" | "disable_package_emission" | "extern_path"
            | "no_include" => tonic,
            _ => return Err(format!("the option '{name}' of tonic has no translation").into()),
        };
    }
    Ok(tonic.service_generator())
}
