//! The crate that every build script uses: the project's settings and conditions, defined once.

use std::collections::BTreeSet;

use proc_macro2::{Literal, TokenStream};
use quote::quote;
use toml_edit::Array;
use unbazel_ir::{
    Baseline, Condition, List, OutputFile, Ownership, Piece, Project, Root, Setting, SettingType,
    Test, ToolchainOptions, Value, Word,
};

use crate::code;
use crate::format::doc_line;
use crate::manifest::{Manifest, Section};
use crate::names::{Names, kebab};
use crate::plan::Plan;
use crate::settings::{ADVICE, Variable};
use crate::workspace::Workspace;

pub fn emit<'a>(plan: &'a Plan<'a>, workspace: &mut Workspace<'a>) {
    if !workspace.uses_support {
        return;
    }
    let summary = format!("The settings and conditions of {}", plan.project.name);
    let mut manifest = Manifest::generated(&plan.project_crate, &summary);
    manifest.add_target("lib", crate::wrapper::library_fields("lib.rs"));
    manifest.inherit(Section::Normal, "unbazel-support", &Condition::ALWAYS);

    let items = definitions(plan, &mut manifest);
    let items = quote!(mod toolchain; pub use unbazel_support::*; #items);
    let folder = &plan.project_crate.folder;
    workspace.add(folder.child("lib.rs"), plan.formatter.file(&[summary + "."], items), &[]);
    workspace.add(folder.child("toolchain.rs"), default_options(), &[]);
    workspace.add_package(manifest, &[]);
}

/// The module `toolchain`.
pub fn default_options() -> OutputFile {
    OutputFile::new(include_str!("../support/toolchain.rs"), Ownership::Offered)
}

/// `PROJECT`, the settings, and the conditions used so far. The settings' features go in `manifest`.
pub fn definitions(plan: &Plan, manifest: &mut Manifest) -> TokenStream {
    let (project, settings) = (plan.project, &plan.conditions.settings);
    let baseline = baseline(plan, &project.baseline);
    let compilers =
        match code::runs(&plan.conditions, &project.baseline.compilers, crate::script::pair) {
            runs if runs.is_empty() => quote!(Vec::new),
            runs => quote!(|| join(&[#(#runs),*])),
        };
    let defaults: Vec<_> =
        settings.all.values().map(|variable| default(plan, &variable.info.default)).collect();
    let conditions = plan.conditions.definitions();
    let mut features = Names::reserving(["default"]);
    let statics = settings.all.values().zip(defaults);
    let statics: Vec<_> = statics
        .map(|(variable, default)| setting(plan, variable, default, &mut features, manifest))
        .collect();
    let table = settings.all.keys().map(|setting| {
        let (name, constant) = (setting.to_string(), settings.constant(setting));
        quote!((#name, &settings::#constant))
    });
    let (sources, workspace_name) = (&plan.layout.workspace, &project.workspace_name);
    let (manual, distdir) = (settings.variable("manual"), settings.variable("distdir"));
    let (standard, mapping) = (Literal::u8_unsuffixed(project.cxx_standard), repo_mapping(project));
    let imports = (!conditions.is_empty()).then(|| {
        quote!(
            use crate::*;
        )
    });
    quote! {
        pub static PROJECT: Project = Project {
            sources: #sources,
            workspace_name: #workspace_name,
            repo_mapping: #mapping,
            cxx_standard: #standard,
            manual_variable: #manual,
            distdir_variable: #distdir,
            settings: &[#(#table),*],
            compilers: #compilers,
            baseline: || #baseline,
            default_options: toolchain::default_options,
        };

        pub mod settings {
            use crate::*;
            #(#statics)*
        }

        pub mod conditions {
            #imports
            #(#conditions)*
        }
    }
}

fn baseline(plan: &Plan, baseline: &Baseline) -> TokenStream {
    let conditions = &plan.conditions;
    let words = |list| code::runs(conditions, list, code::word);
    let pieces = baseline.toolchain.by_language().into_iter().flat_map(List::values);
    let files = pieces.flat_map(|word| &word.0).filter_map(|piece| match piece {
        Piece::Path(path) if path.root == Root::Source && path.repo.is_main() => {
            Some(path.exec_text()).filter(|path| !path.is_empty())
        }
        _ => None,
    });
    let files = List::always(BTreeSet::from_iter(files));
    let on_macos = |version| {
        (Condition::is(Setting::Os, "osx"), Word::text(format!("-mmacosx-version-min={version}")))
    };
    let [copts, linkopts] = [&baseline.copts, &baseline.linkopts].map(|options| {
        let mut all = List::from_iter(baseline.macos_minimum_os.iter().map(on_macos));
        all.extend(options.clone());
        all
    });
    let fields = [
        ("toolchain_files", code::runs(conditions, &files, String::clone)),
        ("copts", words(&copts)),
        ("conlyopts", words(&baseline.conlyopts)),
        ("cxxopts", words(&baseline.cxxopts)),
        ("linkopts", words(&linkopts)),
        ("action_env", code::runs(conditions, &baseline.action_env, String::clone)),
        ("test_args", code::runs(conditions, &baseline.test_args, String::clone)),
        ("test_env", code::runs(conditions, &baseline.test_env, String::clone)),
    ];
    let has_options = baseline.toolchain != ToolchainOptions::default();
    let start = code::Literal::new(conditions, "Baseline")
        .condition("own_toolchain", &baseline.own_toolchain)
        .condition("lacks_cxx_standard", &baseline.lacks_cxx_standard)
        .value_if(has_options, "toolchain", crate::script::toolchain(plan, &baseline.toolchain));
    let fields = fields.into_iter().filter(|(_, runs)| !runs.is_empty());
    let literal = fields
        .fold(start, |literal, (name, runs)| literal.value(name, quote!(join(&[#(#runs),*]))));
    quote!(#literal)
}

fn items(value: &Value) -> TokenStream {
    let items = value.items();
    quote!(&[#(#items),*])
}

fn default(plan: &Plan, entries: &List<Value>) -> Option<TokenStream> {
    // The last entry that holds counts.
    let choice = entries.iter().fold(quote!(None), |otherwise, entry| {
        let (when, value) = (plan.conditions.expression(&entry.when), items(&entry.value));
        match entry.when.is_always() {
            true => quote!(Some(#value)),
            false => quote!(if #when { Some(#value) } else { #otherwise }),
        }
    });
    (!entries.is_empty()).then(|| quote!(default: || #choice,))
}

fn setting(
    plan: &Plan,
    Variable { name, info }: &Variable,
    default: Option<TokenStream>,
    taken: &mut Names,
    manifest: &mut Manifest,
) -> TokenStream {
    let settings = &plan.conditions.settings;
    let (constant, variable) = (settings.constant(&info.setting), settings.variable(name));
    let doc = [info.setting.to_string()].into_iter().chain(info.doc.iter().cloned());
    let doc = doc.map(|line| doc_line(&line));
    let is_list = (info.kind == SettingType::List).then(|| quote!(is_list: true,));
    let allowed = info.allowed.as_ref().map(|values| {
        let values = values.iter().map(items);
        quote!(allowed: &[#(#values),*],)
    });
    let advice = info.extensible.then(|| quote!(advice: #ADVICE,));

    let values = match &info.allowed {
        _ if info.kind == SettingType::List || info.setting == Setting::CompilationMode => {
            Vec::new()
        }
        Some(allowed) => allowed.iter().map(Value::to_string).collect(),
        None => {
            let tests = plan.conditions.tests_of(&info.setting).into_iter();
            let values = tests.filter_map(|test| {
                if let Test::Is(value) = test { Some(value.to_string()) } else { None }
            });
            BTreeSet::from_iter(values).into_iter().collect()
        }
    };
    let mut features = Vec::new();
    for value in values {
        let wanted = match (info.kind, value.as_str()) {
            (SettingType::Bool, "true") => name.clone(),
            (SettingType::Bool, _) => format!("no-{name}"),
            _ => kebab(&format!("{name}-{value}")),
        };
        let feature = taken.claim(&wanted, &format!("{}={value}", info.setting));
        manifest.set(&["features"], &feature, Array::new());
        features.push(quote!((cfg!(feature = #feature), #value)));
    }
    let features = (!features.is_empty()).then(|| quote!(features: &[#(#features),*],));
    quote! {
        #(#[doc = #doc])*
        pub static #constant: Setting =
            Setting { variable: #variable, #is_list #features #default #allowed #advice ..Setting::OPEN };
    }
}

/// Each line says what one repository calls another, and that one's folder in a runfiles tree.
fn repo_mapping(project: &Project) -> String {
    let mut lines = Vec::new();
    for repository in &project.repositories {
        for (name, repo) in repository.mapping.iter().filter(|(name, _)| !name.is_empty()) {
            let folder = if repo.is_main() { &project.workspace_name } else { repo.canonical() };
            lines.push(format!("{},{name},{folder}\n", repository.repo.canonical()));
        }
    }
    lines.sort();
    lines.concat()
}
