//! `module_extension()`: runs one over the tags of all modules, to learn its repositories.

#![allow(clippy::too_many_arguments, reason = "they are the parameters of Bazel's function")]

use std::sync::Arc;

use anyhow::Context;
use indexmap::IndexMap;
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
use crate::rule::{self, Declarations, Definition, locate};
use crate::schema::{Attrs, Schema};
use crate::{external, registry};

/// What an extension has defined.
pub(crate) struct Generated {
    declarations: Declarations,
    /// What each of its repositories sees.
    mapping: Arc<Mapping>,
    /// Its first usage.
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

#[starlark_module]
pub(crate) fn functions(builder: &mut GlobalsBuilder) {
    /// Its other parameters only say when Bazel runs the extension again.
    fn module_extension<'v>(
        implementation: Value<'v>,
        #[starlark(require = named, default = SmallMap::new())] tag_classes: SmallMap<
            String,
            Value<'v>,
        >,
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
        let reason = format!("it comes from the module extension '{}' ({gap})", id.name);
        Problem::gap(Subject::Repository(repo.clone()), reason)
    };
    let generated = match generated {
        Err(Problem::Gap(gap)) => return Err(out_of_reach(&gap)),
        other => other?,
    };
    let declared = &generated.declarations.repositories;
    let Some(definition) = declared.get(name) else {
        let message =
            format!("the module extension '{}' defines no repository named '{name}'", id.name);
        let error = Diagnostic::error(Code::MissingRepository, message)
            .at(generated.span.clone())
            .with_help(did_you_mean(name, declared.keys().map(String::as_str)));
        return Err(generated
            .declarations
            .incomplete
            .as_deref()
            .map_or(error.into(), out_of_reach));
    };
    repositories.catalog.write().mappings.insert(repo.clone(), generated.mapping.clone());
    let mut definition = Definition::clone(definition);
    definition.attrs.values.values_mut().for_each(|data| find_siblings(data, &generated.mapping));
    Ok(definition)
}

/// A label that an extension passes as text may name a repository that it defines only later.
fn find_siblings(data: &mut Data, mapping: &Mapping) {
    match data {
        Data::Label(label) => {
            if let Some(sibling) = mapping.get(label.repo().canonical()) {
                label.package.repo = sibling.clone();
            }
        }
        Data::List(items) => items.iter_mut().for_each(|item| find_siblings(item, mapping)),
        Data::Dict(entries) => entries
            .iter_mut()
            .flat_map(|(key, value)| [key, value])
            .for_each(|item| find_siblings(item, mapping)),
        _ => {}
    }
}

fn evaluate(loader: &Loader, id: &ExtensionId) -> Result<Generated, Problem> {
    let catalog = &external(loader).catalog;
    let usages = |module: &Module| module.extensions.iter().position(|used| used == id);
    let first = catalog
        .read()
        .modules_in_order()
        .iter()
        .find_map(|module| Some(module.file.as_ref()?.usages[usages(module)?].span.clone()));
    let span = first.unwrap_or_default();
    let located = |problem| locate(problem, &span, "the extension is used here");
    let pick = |value: Value| Extension::from_value(value).cloned();
    let extension =
        rule::exported(loader, &id.file, &id.name, "module extension", pick).map_err(located)?;

    registry::read_all(loader)?;
    let modules = catalog.read().modules_in_order();
    let users = modules.iter().filter(|module| usages(module).is_some());
    let users = users
        .map(|module| User::new(loader, module, id, &extension))
        .collect::<Result<Vec<_>, _>>()?;
    let names = catalog.write().extension_name(id);
    let may_probe = catalog.read().sources.iter().any(|(repo, source)| {
        matches!(source, Source::Extension(of, _) if of == id)
            && loader.options.mappings.repository(repo.name()) == Some(RepositoryChoice::Probe)
    });
    let task = Task {
        repo: &names,
        function: extension.function.as_ref().map_err(Arc::clone)?,
        package: id.file.package.clone(),
        choice: may_probe.then_some(RepositoryChoice::Probe),
    };
    let mut declarations = context::run_extension(loader, &task, &|heap| {
        let bzlmod = loader.repositories.is_bzlmod();
        let modules: Vec<Value> = users.iter().map(|user| user.value(bzlmod, heap)).collect();
        let root_needs_it = users.iter().any(|user| user.is_root && !user.is_dev);
        vec![
            ("modules", heap.alloc(modules)),
            ("root_module_has_non_dev_dependency", Value::new_bool(root_needs_it)),
        ]
    })
    .map_err(located)?;

    let mut catalog = catalog.write();
    // The tags of a module that is out of reach might have declared more. A registry's modules
    // know nothing of the root's own extensions.
    let may_have_tags = |module: &&Module| match catalog.sources.get(&module.repo) {
        Some(Source::Registry) => !id.file.repo().is_main(),
        source => matches!(source, Some(Source::Call(_))) && module.file.is_none(),
    };
    if let Some(unread) = modules.iter().find(may_have_tags) {
        let subject = Subject::Repository(unread.repo.clone());
        declarations.incomplete.get_or_insert(Gap::new(subject, "the module is out of reach"));
    }
    let mut mapping = catalog.mapping(id.file.repo()).clone();
    mapping.extend(
        declarations
            .repositories
            .keys()
            .map(|name| (name.clone(), catalog.generated(id, name, None))),
    );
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
    /// By class, each with whether it is for development.
    tags: IndexMap<String, Vec<(Attrs, bool)>>,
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
        for (usage, _) in file.usages.iter().zip(&module.extensions).filter(|(_, used)| *used == id)
        {
            user.is_dev &= usage.dev;
            for tag in &usage.tags {
                let Some(schema) = extension.tag_classes.get(&tag.class) else {
                    let message = format!(
                        "the module extension '{}' has no tag class '{}'",
                        id.name, tag.class
                    );
                    let help = did_you_mean(&tag.class, user.tags.keys().map(String::as_str));
                    return Err(Diagnostic::error(Code::UnknownTag, message)
                        .at(tag.span.clone())
                        .with_help(help)
                        .into());
                };
                let what = format!("the tag {}", tag.class);
                let attrs =
                    schema.apply_untyped(&what, &tag.attrs, &module.repo, &tag.span, loader)?;
                if let Some(gap) = attrs.gap {
                    return Err(gap.into());
                }
                user.tags[&tag.class].push((attrs, usage.dev));
            }
        }
        Ok(user)
    }

    fn value<'v>(&self, bzlmod: bool, heap: Heap<'v>) -> Value<'v> {
        let tag = |(attrs, dev): &(Attrs, bool)| {
            heap.alloc(Record { fields: attrs.values.clone(), dev: *dev, bzlmod })
        };
        let tags = self
            .tags
            .iter()
            .map(|(class, tags)| (class, heap.alloc(tags.iter().map(tag).collect::<Vec<_>>())));
        let fields = [
            ("name", heap.alloc(&self.name)),
            ("version", heap.alloc(&self.version)),
            ("is_root", Value::new_bool(self.is_root)),
            ("tags", heap.alloc(Struct::new(None, tags))),
        ];
        heap.alloc(Struct::new(None, fields))
    }
}
