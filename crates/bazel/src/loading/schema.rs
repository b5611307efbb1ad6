//! Rule classes: which attributes a rule has, and what implements it.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use unbazel_ir::{FastHasher, Gap, Label, Subject};

use super::{Data, Handle};
use crate::analysis::NativeRule;
use crate::dialect::Provider;
use crate::values::{Aspect, Transition};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AttrType {
    Bool,
    Int,
    IntList,
    String,
    StringList,
    StringDict,
    StringListDict,
    Label,
    LabelList,
    LabelKeyedStringDict,
    StringKeyedLabelDict,
    LabelListDict,
    Output,
    OutputList,
    /// Labels that are no dependencies, as in `visibility`.
    NodepLabelList,
    /// Whatever was given, for rules whose attributes we do not know.
    Any,
}

impl AttrType {
    pub fn empty(self) -> Data {
        use AttrType::*;
        match self {
            Bool => Data::Bool(false),
            Int => Data::Int(0),
            String => Data::Str(Default::default()),
            Label | Output | Any => Data::None,
            IntList | StringList | LabelList | OutputList | NodepLabelList => {
                Data::List(Vec::new())
            }
            StringDict | StringListDict | LabelKeyedStringDict | StringKeyedLabelDict
            | LabelListDict => Data::Dict(Vec::new()),
        }
    }

    pub fn is_dependency(self) -> bool {
        use AttrType::*;
        matches!(
            self,
            Label | LabelList | LabelKeyedStringDict | StringKeyedLabelDict | LabelListDict
        )
    }

    pub fn is_output(self) -> bool {
        matches!(self, Self::Output | Self::OutputList)
    }

    /// Whether `+` or `|` can join values of this type.
    pub fn is_joinable(self) -> bool {
        !matches!(self, Self::Bool | Self::Int | Self::Label | Self::Output)
    }
}

#[derive(Clone, Debug)]
pub(crate) enum AttrDefault {
    Value(Data),
    /// A function of the rule's other attributes.
    Computed(Handle),
    /// It comes from something that we do not have.
    Unavailable(Arc<Gap>),
}

/// The configuration that an attribute's targets are built in.
#[derive(Clone, Debug, Default)]
pub(crate) enum Cfg {
    #[default]
    Target,
    Exec,
    Transition(Arc<Transition>),
}

#[derive(Clone, Debug)]
pub(crate) struct Attr {
    pub kind: AttrType,
    pub default: AttrDefault,
    pub mandatory: bool,
    pub allow_empty: bool,
    pub configurable: bool,
    /// The values that it may have; any, if this is empty.
    pub values: Vec<Data>,
    /// The endings of the files that it takes (any, if empty). `None` if it takes only rules.
    pub files: Option<Vec<String>>,
    pub single_file: bool,
    pub executable: bool,
    /// Each rule in it must have all the providers of one of these sets.
    pub providers: Vec<Vec<Provider>>,
    pub cfg: Cfg,
    pub aspects: Vec<Arc<Aspect>>,
}

impl Attr {
    pub fn new(kind: AttrType) -> Self {
        Self {
            kind,
            default: AttrDefault::Value(kind.empty()),
            mandatory: false,
            allow_empty: true,
            configurable: !kind.is_output() && kind != AttrType::NodepLabelList,
            values: Vec::new(),
            files: None,
            single_file: false,
            executable: false,
            providers: Vec::new(),
            cfg: Cfg::Target,
            aspects: Vec::new(),
        }
    }

    /// A label attribute that takes files as well as rules.
    pub fn files(kind: AttrType) -> Self {
        Self { files: Some(Vec::new()), ..Self::new(kind) }
    }

    pub fn default(self, value: Data) -> Self {
        Self { default: AttrDefault::Value(value), ..self }
    }

    pub fn mandatory(self) -> Self {
        Self { mandatory: true, ..self }
    }

    /// It takes no `select()`.
    pub fn fixed(self) -> Self {
        Self { configurable: false, ..self }
    }
}

#[derive(Debug)]
pub(crate) struct RuleClass {
    /// A Starlark rule is named by the first variable that it is assigned to.
    pub name: OnceLock<String>,
    pub attrs: IndexMap<String, Attr, FastHasher>,
    pub implementation: Implementation,
    pub executable: bool,
    pub test: bool,
    /// Whether any attribute names a target unless it is given. Few classes have such a one.
    pub has_implicit_deps: bool,
}

#[derive(Debug)]
pub(crate) enum Implementation {
    Native(NativeRule),
    Starlark(Box<StarlarkRule>),
    /// It takes any attributes and builds nothing.
    Metadata,
    /// It takes any attributes, and we cannot translate it.
    Unsupported(Arc<Gap>),
}

#[derive(Debug)]
pub(crate) struct StarlarkRule {
    pub function: Handle,
    /// The package of the file that defines it.
    pub package: unbazel_ir::PackageId,
    pub outputs: Outputs,
    pub build_setting: Option<BuildSetting>,
    pub transition: Option<Arc<Transition>>,
    pub toolchains: Vec<Toolchain>,
    pub initializer: Option<Handle>,
    /// The providers that it advertises, by which aspects choose their targets.
    pub provides: Vec<Provider>,
}

/// Implicit outputs: names in `ctx.outputs`, each with a template such as `%{name}.h`.
#[derive(Debug)]
pub(crate) enum Outputs {
    Templates(Vec<(String, String)>),
    Computed(Handle),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BuildSetting {
    /// The type of `build_setting_default`.
    pub kind: AttrType,
    /// Each use of the flag adds a value.
    pub repeated: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Toolchain {
    pub kind: Label,
    pub mandatory: bool,
}

impl RuleClass {
    /// A class with `own` and the attributes that all rules of its sort have.
    pub fn new(
        implementation: Implementation,
        own: impl IntoIterator<Item = (String, Attr)>,
        executable: bool,
        test: bool,
    ) -> Self {
        use AttrType::*;
        let fixed = |kind| Attr::new(kind).fixed();
        let mut attrs = vec![
            ("name", fixed(String).mandatory()),
            ("visibility", fixed(NodepLabelList)),
            ("tags", fixed(StringList)),
            ("testonly", fixed(Bool).default(Data::Bool(test))),
            ("deprecation", fixed(String)),
            ("features", Attr::new(StringList)),
            ("target_compatible_with", Attr::new(LabelList)),
            ("toolchains", Attr::new(LabelList)),
            ("exec_properties", Attr::new(StringDict)),
            ("exec_group_compatible_with", fixed(Any)),
            ("aspect_hints", Attr::new(LabelList)),
            ("licenses", fixed(Any)),
            ("distribs", fixed(StringList)),
            ("expect_failure", fixed(String)),
        ];
        let notes = [
            "compatible_with",
            "restricted_to",
            "exec_compatible_with",
            "applicable_licenses",
            "package_metadata",
            "transitive_configs",
        ];
        attrs.extend(notes.map(|name| (name, fixed(NodepLabelList))));
        attrs.extend(
            ["generator_name", "generator_function", "generator_location"]
                .map(|name| (name, fixed(String))),
        );
        if executable || test {
            attrs.extend([("args", Attr::new(StringList)), ("output_licenses", fixed(Any))]);
        }
        if test {
            let choice = |values: [&str; 4]| Attr {
                values: values.map(|v| Data::Str(v.to_owned())).into(),
                ..fixed(String)
            };
            attrs.extend([
                (
                    "size",
                    choice(["small", "medium", "large", "enormous"])
                        .default(Data::Str("medium".to_owned())),
                ),
                ("timeout", choice(["short", "moderate", "long", "eternal"])),
                ("flaky", fixed(Bool)),
                ("local", fixed(Bool)),
                ("shard_count", Attr::new(Int).default(Data::Int(-1))),
            ]);
        }
        let attrs: IndexMap<_, _, _> =
            attrs.into_iter().map(|(name, attr)| (name.to_owned(), attr)).chain(own).collect();
        let has_implicit_deps = attrs.values().any(
            |attr| matches!(&attr.default, AttrDefault::Value(data) if !data.labels().is_empty()),
        );
        let executable = executable || test;
        Self { name: OnceLock::new(), attrs, implementation, executable, test, has_implicit_deps }
    }

    pub fn named(self, name: &str) -> Arc<Self> {
        Arc::new(Self { name: name.to_owned().into(), ..self })
    }

    /// A class that takes any attributes.
    pub fn open(name: &str, implementation: Implementation) -> Arc<Self> {
        Self::new(implementation, [], false, false).named(name)
    }

    pub fn is_open(&self) -> bool {
        matches!(self.implementation, Implementation::Metadata | Implementation::Unsupported(_))
    }

    /// Whether it is a rule that we know by its name, and cannot translate.
    pub fn is_untranslated_rule(&self) -> bool {
        matches!(&self.implementation, Implementation::Unsupported(gap)
            if matches!(&gap.subject, Subject::Rule(name) if name == self.name()))
    }

    pub fn name(&self) -> &str {
        self.name.get().map_or("unexported rule", String::as_str)
    }

    pub fn starlark(&self) -> Option<&StarlarkRule> {
        if let Implementation::Starlark(rule) = &self.implementation { Some(rule) } else { None }
    }
}
