//! `module_extension()`: runs an extension over the tags of all modules, to learn its repositories.

#![allow(clippy::too_many_arguments, reason = "they are the parameters of Bazel's function")]

use std::sync::Arc;

use anyhow::Context;
use indexmap::IndexMap;
use itertools::Itertools;
use starlark::any::ProvidesStaticType;
use starlark::collections::SmallMap;
use starlark::environment::GlobalsBuilder;
use starlark::eval::Evaluator;
use starlark::starlark_module;
use starlark::values::none::NoneOr;
use starlark::values::{Heap, StarlarkValue, Value, starlark_value};
use unbazel_dialect::{Problem, Struct, simple_value};
use unbazel_ir::{Code, Diagnostic, Gap, Repo, Span, Subject, did_you_mean};
use unbazel_loading::{Data, Handle, Loader, Session, attrs_of};
use unbazel_options::RepositoryChoice;

use crate::catalog::{ExtensionId, Mapping, Module, Source};
use crate::context::{self, Record, Task};
use crate::module_file::Tag;
use crate::rule::{self, Declarations, Definition, locate};
use crate::schema::Schema;
use crate::{external, registry, repository_gap};

/// What an extension has defined.
pub(crate) struct Generated {
    declarations: Declarations,
    /// The repository mapping of each of its repositories.
    mapping: Arc<Mapping>,
    /// The first `use_extension` call for it.
    span: Span,
}

#[derive(Clone, ProvidesStaticType)]
pub(crate) struct Extension {
    function: Result<Handle, Arc<Gap>>,
    tag_classes: IndexMap<String, Schema>,
}

simple_value!(Extension, |_this, f| f.write_str("<module extension>"));

#[starlark_value(type = "ModuleExtension")]
impl<'v> StarlarkValue<'v> for Extension {}

#[derive(ProvidesStaticType)]
struct TagClass(Schema);

simple_value!(TagClass, |_this, f| f.write_str("<tag class>"));

#[starlark_value(type = "tag_class")]
impl<'v> StarlarkValue<'v> for TagClass {}

type TagClasses<'v> = SmallMap<String, Value<'v>>;

#[starlark_module]
pub(crate) fn functions(builder: &mut GlobalsBuilder) {
    /// The unused parameters only say when Bazel runs the extension again.
    fn module_extension<'v>(
        implementation: Value<'v>,
        #[starlark(require = named, default = SmallMap::new())] tag_classes: TagClasses<'v>,
        #[starlark(require = named)] doc: Option<NoneOr<&str>>,
        #[starlark(require = named)] environ: Option<Value<'v>>,
        #[starlark(require = named)] os_dependent: Option<bool>,
        #[starlark(require = named)] arch_dependent: Option<bool>,
        #[starlark(require = named)] facts_version: Option<i32>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Extension> {
        let _ = (doc, environ, os_dependent, arch_dependent, facts_version);
        let class = |(name, class): (String, Value)| {
            let class = TagClass::from_value(class)
                .with_context(|| format!("expected a tag_class, but got {}", class.get_type()))?;
            Ok((name, class.0.clone()))
        };
        let tag_classes = tag_classes.into_iter().map(class).collect::<anyhow::Result<_>>()?;
        Ok(Extension { function: Session::implementation(implementation, eval)?, tag_classes })
    }

    fn tag_class<'v>(
        attrs: Option<Value<'v>>,
        #[starlark(require = named)] doc: Option<NoneOr<&str>>,
    ) -> anyhow::Result<TagClass> {
        let _ = doc;
        Ok(TagClass(Schema(attrs_of(attrs)?)))
    }
}

/// The definition of `repo`, which the extension calls `name`.
pub(crate) fn definition(
    loader: &Loader,
    repo: &Repo,
    id: &ExtensionId,
    name: &str,
) -> Result<Definition, Problem> {
    let repositories = external(loader);
    let known = repositories.extensions.lock().get(id).cloned();
    let generated = known.unwrap_or_else(|| {
        let generated = evaluate(loader, id).map(Arc::new);
        repositories.extensions.lock().insert(id.clone(), generated.clone());
        generated
    });
    let out_of_reach = |gap: &Gap| {
        repository_gap(repo, format!("it comes from the module extension '{}' ({gap})", id.name))
    };
    let generated = match generated {
        Err(Problem::Gap(gap)) => return Err(out_of_reach(&gap)),
        other => other?,
    };
    let Declarations { repositories: declared, incomplete, .. } = &generated.declarations;
    let Some(definition) = declared.get(name) else {
        let message =
            format!("the module extension '{}' defines no repository named '{name}'", id.name);
        let error = Diagnostic::error(Code::MissingRepository, message)
            .at(generated.span.clone())
            .with_help(did_you_mean(name, declared.keys().map(String::as_str)));
        return Err(incomplete.as_deref().map_or(error.into(), out_of_reach));
    };
    repositories.catalog.write().mappings.insert(repo.clone(), generated.mapping.clone());
    let mut definition = Definition::clone(definition);
    definition.attrs.values.values_mut().for_each(|data| find_siblings(data, &generated.mapping));
    Ok(definition)
}

/// Resolves labels again, since an extension may name a repository before it defines it.
fn find_siblings(data: &mut Data, mapping: &Mapping) {
    match data {
        Data::Label(label) => {
            if let Some(sibling) = mapping.get(label.repo().canonical()) {
                label.package.repo = sibling.clone();
            }
        }
        Data::List(items) => items.iter_mut().for_each(|item| find_siblings(item, mapping)),
        Data::Dict(entries) => {
            let items = entries.iter_mut().flat_map(|(key, value)| [key, value]);
            items.for_each(|item| find_siblings(item, mapping));
        }
        _ => {}
    }
}

fn evaluate(loader: &Loader, id: &ExtensionId) -> Result<Generated, Problem> {
    let catalog = &external(loader).catalog;
    let usages = |module: &Module| module.extensions.iter().position(|used| used == id);
    let usage_span = |it: &Module| Some(it.file.as_ref()?.usages[usages(it)?].span.clone());
    let span = catalog.read().modules_in_order().iter().find_map(usage_span).unwrap_or_default();
    let located = |problem| locate(problem, &span, "the extension is used here");
    let pick = |value: Value| Extension::from_value(value).cloned();
    let extension =
        rule::exported(loader, &id.file, &id.name, "module extension", pick).map_err(located)?;

    registry::read_all(loader)?;
    let modules = catalog.read().modules_in_order();
    let users = modules.iter().filter(|module| usages(module).is_some());
    let users: Vec<_> = users.map(|it| User::new(loader, it, id, &extension)).try_collect()?;
    let names = catalog.write().extension_name(id);
    let may_probe = catalog.read().sources.iter().any(|(repo, source)| {
        matches!(source, Source::Extension(of, _) if of == id)
            && loader.options.mappings.repository(repo.name()) == Some(RepositoryChoice::Probe)
    });
    let function = extension.function.as_ref().map_err(Arc::clone)?;
    let choice = may_probe.then_some(RepositoryChoice::Probe);
    let task = Task { loader, repo: &names, function, package: id.file.package.clone(), choice };
    let declarations = context::run_extension(&task, &|heap| {
        let modules = heap.alloc(users.iter().map(|user| user.value(heap)).collect_vec());
        let root_needs_it = Value::new_bool(users.iter().any(|it| it.is_root && !it.is_dev));
        vec![("modules", modules), ("root_module_has_non_dev_dependency", root_needs_it)]
    });
    let mut declarations = declarations.map_err(located)?;

    let mut catalog = catalog.write();
    // The tags of a module that could not be read might have declared more repositories. A module
    // from a registry cannot use the root module's own extensions.
    let may_have_tags = |module: &&Module| match catalog.sources.get(&module.repo) {
        Some(Source::Registry) => !id.file.repo().is_main(),
        source => matches!(source, Some(Source::Call(_))) && module.file.is_none(),
    };
    if let Some(unread) = modules.iter().find(may_have_tags) {
        let subject = Subject::Repository(unread.repo.clone());
        declarations.incomplete.get_or_insert(Gap::new(subject, "the module is out of reach"));
    }
    let mut mapping = catalog.mapping(id.file.repo()).clone();
    for name in declarations.repositories.keys() {
        mapping.insert(name.clone(), catalog.generated(id, name, None));
    }
    mapping.extend(catalog.replaced.get(id).cloned().unwrap_or_default());
    Ok(Generated { declarations, mapping: Arc::new(mapping), span })
}

/// A module that uses an extension.
struct User {
    name: String,
    version: String,
    is_root: bool,
    /// Whether all its usages are for development.
    is_dev: bool,
    /// The module's tags, by the name of their class.
    tags: IndexMap<String, Vec<Record>>,
}

impl User {
    fn new(
        loader: &Loader,
        module: &Module,
        id: &ExtensionId,
        extension: &Extension,
    ) -> Result<Self, Problem> {
        let file = module.file.clone().unwrap_or_default();
        let mut user = Self {
            name: file.name.clone(),
            version: file.version.clone(),
            is_root: module.repo.is_main(),
            is_dev: true,
            tags: extension.tag_classes.keys().map(|class| (class.clone(), Vec::new())).collect(),
        };
        let usages = file.usages.iter().zip(&module.extensions);
        for (usage, _) in usages.filter(|(_, used)| *used == id) {
            user.is_dev &= usage.dev;
            for Tag { class, attrs, span } in &usage.tags {
                let Some(schema) = extension.tag_classes.get(class) else {
                    let message =
                        format!("the module extension '{}' has no tag class '{class}'", id.name);
                    let help = did_you_mean(class, user.tags.keys().map(String::as_str));
                    let error = Diagnostic::error(Code::UnknownTag, message);
                    return Err(error.at(span.clone()).with_help(help).into());
                };
                let what = format!("the tag {class}");
                let attrs = schema.apply_untyped(&what, attrs, &module.repo, span, loader)?;
                if let Some(gap) = attrs.gap {
                    return Err(gap.into());
                }
                let bzlmod = loader.repositories.is_bzlmod();
                user.tags[class].push(Record { fields: attrs.values, dev: usage.dev, bzlmod });
            }
        }
        Ok(user)
    }

    fn value<'v>(&self, heap: Heap<'v>) -> Value<'v> {
        let tags = self.tags.iter().map(|(class, tags)| (class, heap.alloc(tags.clone())));
        let fields = [
            ("name", heap.alloc(&self.name)),
            ("version", heap.alloc(&self.version)),
            ("is_root", Value::new_bool(self.is_root)),
            ("tags", heap.alloc(Struct::new(None, tags))),
        ];
        heap.alloc(Struct::new(None, fields))
    }
}
