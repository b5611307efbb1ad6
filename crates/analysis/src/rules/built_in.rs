//! The row of data that describes a built-in rule.

use std::sync::Arc;

use unbazel_loading::{Attr, AttrType, Data, Implementation, NativeRule, Purpose, RuleClass};

use crate::engine::{Analysis, Analyze, Context};

pub(crate) type Attrs = Vec<(&'static str, Attr)>;

pub(crate) struct BuiltIn {
    name: &'static str,
    attrs: Attrs,
    is_executable: bool,
    is_test: bool,
    purpose: Purpose,
    native: NativeRule,
    /// Runs before any attribute is read. It returns false if nothing is left to analyse.
    pub prepare: fn(&mut Context) -> Analysis<bool>,
    pub analyze: Analyze,
}

/// A rule that is a global of BUILD files. It has `attrs` and the attributes of all rules.
pub(crate) fn rule(name: &'static str, attrs: Attrs, analyze: Analyze) -> BuiltIn {
    BuiltIn {
        name,
        attrs,
        is_executable: false,
        is_test: false,
        purpose: Purpose::Build,
        native: NativeRule { index: 0, is_global: true, is_shallow: false, is_cc: false },
        prepare: |_| Ok(true),
        analyze,
    }
}

/// A rule that only preludes can name, as `unbazel.NAME`.
pub(crate) fn prelude_rule(name: &'static str, attrs: Attrs, analyze: Analyze) -> BuiltIn {
    let mut rule = rule(name, attrs, analyze);
    rule.native.is_global = false;
    rule
}

impl BuiltIn {
    pub fn executable(self) -> Self {
        Self { is_executable: true, ..self }
    }

    pub fn test(self) -> Self {
        Self { is_test: true, ..self }
    }

    pub fn purpose(self, purpose: Purpose) -> Self {
        Self { purpose, ..self }
    }

    pub fn prepare(self, prepare: fn(&mut Context) -> Analysis<bool>) -> Self {
        Self { prepare, ..self }
    }

    /// See [`NativeRule::is_shallow`]. Leaving this out is always correct, but slows down `sync`.
    pub fn shallow(self) -> Self {
        Self { native: NativeRule { is_shallow: true, ..self.native }, ..self }
    }

    pub fn cc(self) -> Self {
        Self { native: NativeRule { is_cc: true, ..self.native }, ..self }
    }

    /// The class that loading sees, for the rule at `index` of the table.
    pub fn class(&self, index: usize) -> Arc<RuleClass> {
        let mut attrs = self.attrs.clone();
        // Bazel gives these to its own programs. A rule set's rule declares them if it has them.
        if self.native.is_global && (self.is_executable || self.is_test) {
            attrs.push(("env", Attr::new(AttrType::StringDict)));
            attrs.push(("env_inherit", Attr::new(AttrType::StringList)));
        }
        let attrs = attrs.into_iter().map(|(name, attr)| (name.to_owned(), attr));
        let implementation = Implementation::Native(NativeRule { index, ..self.native });
        let class = RuleClass::new(implementation, attrs, self.is_executable, self.is_test);
        RuleClass { purpose: self.purpose, ..class }.named(self.name)
    }
}

/// Declares the same attribute under each of the space-separated `names`.
pub(crate) fn each(names: &'static str, attr: Attr) -> Attrs {
    names.split_whitespace().map(|name| (name, attr.clone())).collect()
}

/// Declares optional, configurable attributes of one type.
pub(crate) fn typed(names: &'static str, kind: AttrType) -> Attrs {
    each(names, Attr::new(kind))
}

/// A Boolean attribute that is true by default.
pub(crate) fn enabled() -> Attr {
    Attr::new(AttrType::Bool).default(Data::Bool(true))
}
