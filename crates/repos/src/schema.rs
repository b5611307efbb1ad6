//! The attributes of repository rules and tag classes, and the check of the values given for them.

use std::sync::Arc;

use anyhow::{anyhow, bail};
use indexmap::IndexMap;
use starlark::environment::Module;
use unbazel_ir::{Code, Diagnostic, Gap, PackageId, Repo, Span, did_you_mean};
use unbazel_loading::{Attr, AttrDefault, Coercer, Data, Keywords, Loader, Session, to_value};

/// Attributes that every rule takes, and that mean nothing for a repository.
const IGNORED_ATTRS: &str = "applicable_licenses compatible_with deprecation exec_compatible_with \
    exec_properties features generator_function licenses restricted_to tags \
    target_compatible_with testonly visibility";

/// The attributes that a repository rule or a tag class declares.
#[derive(Clone)]
pub(crate) struct Schema(pub Vec<(String, Attr)>);

/// A value for each attribute of a [`Schema`].
#[derive(Clone, Default)]
pub(crate) struct Attrs {
    pub values: IndexMap<String, Data>,
    /// Set if some value is `Unknown`, or depends on one that is.
    pub gap: Option<Arc<Gap>>,
}

impl Schema {
    /// Checks the arguments of a call of `what`. Strings are labels in the session's package.
    pub fn apply(&self, what: &str, given: &Keywords, session: &Session) -> anyhow::Result<Attrs> {
        let names = self.0.iter().map(|(name, _)| name.as_str());
        let public = names.filter(|name| !name.starts_with('_'));
        let known = || public.clone().chain(IGNORED_ATTRS.split_whitespace());
        if let Some(name) = given.keys().find(|name| !known().any(|known| known == **name)) {
            let message = format!("{what} has no attribute '{name}'");
            let error = Diagnostic::error(Code::UnknownAttribute, message);
            return Err(error.with_help(did_you_mean(name, public)).into());
        }
        let coercer = Coercer::new(session, &session.package);
        let mut attrs = Attrs::default();
        for (name, attr) in &self.0 {
            let given = given.get(name.as_str()).filter(|value| !value.is_none());
            let data = match (given, &attr.default) {
                (Some(value), _) => coercer
                    .checked(attr, *value)
                    .map_err(|error| anyhow!("'{name}' of {what}: {error}"))?,
                (None, _) if attr.mandatory => bail!("{what} needs the attribute '{name}'"),
                (None, AttrDefault::Value(data)) => data.clone(),
                (None, AttrDefault::Computed(_)) => {
                    bail!("'{name}' of {what} cannot have a computed default")
                }
                (None, AttrDefault::Unavailable(gap)) => {
                    attrs.gap = Some(gap.clone());
                    attr.kind.empty()
                }
            };
            attrs.values.insert(name.clone(), data);
        }
        attrs.gap = attrs.gap.or(coercer.gap());
        Ok(attrs)
    }

    /// Checks the arguments that the MODULE.bazel of `owner` gave at `span`.
    pub fn apply_untyped(
        &self,
        what: &str,
        given: &Untyped,
        owner: &Repo,
        span: &Span,
        loader: &Loader,
    ) -> Result<Attrs, Diagnostic> {
        let session = Session::for_repository(loader, PackageId::root(owner.clone()), &());
        let applied = Module::with_temp_heap(|module| {
            let heap = module.heap();
            let key = |name: &str| heap.alloc_str(name).as_str();
            let given = given.iter().map(|(name, data)| (key(name), to_value(data, loader, heap)));
            self.apply(what, &given.collect(), &session)
        });
        let plain =
            |error: anyhow::Error| Diagnostic::error(Code::InvalidAttribute, error.to_string());
        applied.map_err(|error| error.downcast().unwrap_or_else(plain).at(span.clone()))
    }
}

/// Keyword arguments whose types are not known yet, since nothing has been loaded.
pub(crate) type Untyped = Vec<(String, Data)>;
