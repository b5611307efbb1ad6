//! Finds the globals of a file that are lists of strings, so that the output can keep their names.

use std::sync::Arc;

use starlark::environment::FrozenModule;
use starlark::values::Value;
use unbazel_dialect::Exposure;
use unbazel_ir::Label;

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

impl Loader {
    /// The constants that the attributes of `rule` may have come from: those of `package` that its
    /// call in the BUILD file names, and all those of the files of its macros.
    pub fn constants_of(&self, package: &[Binding], rule: &Rule) -> Vec<Arc<Constant>> {
        let Some((first, inner)) = rule.calls.split_first() else { return Vec::new() };
        let words = || first.site.source_span().split(|c: char| !c.is_alphanumeric() && c != '_');
        let named = package.iter().filter(|it| words().any(|word| it.local_name == *word));
        let mut all = Vec::from_iter(named.map(|it| it.constant.clone()));
        for call in inner {
            let files = self.loaded.constants.read();
            let own = files.get(call.site.filename()).into_iter().flatten();
            all.extend(own.map(|it| it.constant.clone()));
        }
        all
    }
}
