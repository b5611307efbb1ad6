//! Finds the globals of a file that are lists of strings, so that the output can keep their names.

use std::sync::Arc;

use starlark::environment::FrozenModule;
use starlark::values::Value;
use unbazel_dialect::Exposure;
use unbazel_ir::{Label, Name};

use super::coerce::Coercer;
use super::session::Session;
use crate::loader::Loader;
use crate::package::{Attr, AttrType, Binding, Constant, Rule};

/// The constant that `file` defines as `name`, if `value` is a list of strings.
pub fn defined(session: &Session, file: &Label, name: &str, value: Value) -> Option<Binding> {
    if !matches!(value.get_type(), "list" | "select") {
        return None;
    }
    // An `Unknown` met here must not add to the exposure of the file that is being evaluated.
    let coercer = Coercer::new(session, &file.package);
    let (value, _) = Exposure::of(|| coercer.configurable(&Attr::new(AttrType::StringList), value));
    let value = value.ok().filter(|value| value.values().any(|list| !list.items().is_empty()));
    let value = value.filter(|_| coercer.gap().is_none())?;
    let constant = Arc::new(Constant { name: name.into(), file: file.clone(), value });
    Some(Binding { local_name: name.into(), constant })
}

/// The constant that `module` exports as `symbol`, under the `name` that a `load` gives it.
pub fn loaded(loader: &Loader, module: &FrozenModule, name: &str, symbol: &str) -> Option<Binding> {
    let all = loader.loaded.constants.read();
    let file = module.get_option(FILE).ok()??;
    let binding =
        all.get(file.value().unpack_str()?)?.iter().find(|it| it.local_name == *symbol)?;
    Some(Binding { local_name: name.into(), ..binding.clone() })
}

/// The global in which a module keeps the name of its file.
pub(crate) const FILE: &str = "unbazel file";

/// Those constants of `package` that the call of `rule` in the BUILD file names.
fn named_by<'a>(package: &'a [Binding], rule: &'a Rule) -> impl Iterator<Item = &'a Arc<Constant>> {
    let text = rule.calls.first().map_or("", |call| call.site.source_span());
    let is_inside = |c: char| c.is_alphanumeric() || c == '_';
    let is_word = move |(at, name): (usize, &str)| {
        !text[..at].ends_with(is_inside) && !text[at + name.len()..].starts_with(is_inside)
    };
    let named =
        package.iter().filter(move |it| text.match_indices(it.local_name.as_str()).any(is_word));
    named.map(|it| &it.constant)
}

impl Loader {
    /// The constants that the attributes of `rule` may have come from: those of `package` that its
    /// call in the BUILD file names, and all those of the files of its macros.
    pub fn constants_of(&self, package: &[Binding], rule: &Rule) -> Vec<Arc<Constant>> {
        let mut all = Vec::from_iter(named_by(package, rule).cloned());
        for call in rule.calls.iter().skip(1) {
            let files = self.loaded.constants.read();
            let own = files.get(call.site.filename()).into_iter().flatten();
            all.extend(own.map(|it| it.constant.clone()));
        }
        all
    }

    /// The constants that the call of `rule` names, and whose items are labels that it depends on.
    pub fn label_lists_of(&self, package: &[Binding], rule: &Rule) -> Vec<(Name, Vec<Label>)> {
        if !rule.is_cc() {
            return Vec::new();
        }
        let labels = |constant: &Arc<Constant>| {
            let texts = constant.value.values().flat_map(|list| list.items());
            let labels = texts.map(|it| self.label(it.as_str()?, &rule.label.package).ok());
            let mut labels = labels.peekable();
            let first = labels.peek()?.clone()?;
            rule.dependencies().any(|it| *it == first).then_some(())?;
            Some((constant.name.clone(), labels.collect::<Option<_>>()?))
        };
        named_by(package, rule).filter_map(labels).collect()
    }
}
