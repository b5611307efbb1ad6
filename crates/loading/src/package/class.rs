//! Rule classes: which attributes a rule has, and what implements it.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use unbazel_dialect::Provider;
use unbazel_ir::{FastHasher, Gap, Label, PackageId, Subject};

use super::data::Data;
use super::handle::Handle;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttrType {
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
    /// Labels that are not dependencies, as in `visibility`.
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
            IntList | StringList | LabelList | OutputList | NodepLabelList => Data::List(vec![]),
            StringDict | StringListDict | LabelKeyedStringDict | StringKeyedLabelDict
            | LabelListDict => Data::Dict(Vec::new()),
        }
    }

    pub fn is_dependency(self) -> bool {
        use AttrType::*;
        let is_dict = matches!(self, LabelKeyedStringDict | StringKeyedLabelDict | LabelListDict);
        is_dict || matches!(self, Label | LabelList)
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
pub enum AttrDefault {
    Value(Data),
    /// A function of the rule's other attributes.
    Computed(Handle),
    /// The default comes from an `Unknown`.
    Unavailable(Arc<Gap>),
}

/// The configuration that an attribute's targets are built in.
#[derive(Clone, Debug, Default)]
pub enum Cfg {
    #[default]
    Target,
    Exec,
    Transition(Arc<Transition>),
}

#[derive(Clone, Debug)]
pub struct Attr {
    pub kind: AttrType,
    pub default: AttrDefault,
    pub mandatory: bool,
    pub allow_empty: bool,
    pub configurable: bool,
    /// The values that it may have; any, if this is empty.
    pub values: Vec<Data>,
    /// The endings of the files that it takes (any, if empty). `None` if it takes only rules.
    pub files: Option<Vec<String>>,
    /// Whether it can hold a glob that is left for the generated build to evaluate.
    pub takes_globs: bool,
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
            takes_globs: false,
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

    /// Makes the attribute refuse `select()`.
    pub fn fixed(self) -> Self {
        Self { configurable: false, ..self }
    }
}

#[derive(Debug)]
pub struct RuleClass {
    /// A Starlark rule is named by the first variable that it is assigned to.
    pub name: OnceLock<String>,
    pub attrs: IndexMap<String, Attr, FastHasher>,
    pub implementation: Implementation,
    pub purpose: Purpose,
    pub executable: bool,
    pub test: bool,
    /// Whether any attribute has a label as its default. Few classes have such an attribute.
    pub has_implicit_deps: bool,
}

#[derive(Debug)]
pub enum Implementation {
    Native(NativeRule),
    Starlark(Box<StarlarkRule>),
    /// The rule takes any attributes and builds nothing.
    Metadata,
    /// The rule takes any attributes, and we cannot translate it.
    Unsupported(Arc<Gap>),
}

/// What the engine must know of a built-in rule. Only analysis knows what the rule does.
#[derive(Clone, Copy, Debug)]
pub struct NativeRule {
    /// Its position in the table of built-in rules.
    pub index: usize,
    /// Whether the rule is a global of BUILD files. Otherwise preludes name it as `unbazel.NAME`.
    pub is_global: bool,
    /// Whether it reads only the files, runfiles and kind of a dependency. Other rules may read
    /// anything of all the targets below them.
    pub is_shallow: bool,
    /// Whether it is `cc_library` or one of that family.
    pub is_cc: bool,
}

/// The role of a built-in rule. Other code recognises a rule by this and never by its name, because
/// a Starlark rule or an unknown macro may have the same name and mean something else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The rule builds something, or needs no special treatment.
    Build,
    Alias,
    TestSuite,
    PackageGroup,
    ConfigSetting,
    ConfigSettingGroup,
    ConstraintSetting,
    ConstraintValue,
    Platform,
    Toolchain,
    CcToolchain,
    /// An alias of the C++ toolchain that the build has.
    CurrentCcToolchain,
    /// A build setting whose value is a label.
    LabelSetting,
    /// The build setting that stands for `--compiler`.
    CompilerFlag,
    CcSharedLibrary,
    ProstToolchain,
    ProstTransform,
}

#[derive(Debug)]
pub struct StarlarkRule {
    pub function: Handle,
    /// The package of the file that defines it.
    pub package: PackageId,
    /// A fingerprint of the calls that made it, which tells it from another rule of the same name.
    pub origin: u64,
    pub outputs: Outputs,
    pub build_setting: Option<BuildSetting>,
    pub transition: Option<Arc<Transition>>,
    pub toolchains: Vec<Toolchain>,
    pub initializer: Option<Handle>,
    /// The providers that it advertises, by which aspects choose their targets.
    pub provides: Vec<Provider>,
    /// The rule that it extends, which `ctx.super()` runs.
    pub parent: Option<Arc<RuleClass>>,
}

/// Implicit outputs: names in `ctx.outputs`, each with a template such as `%{name}.h`.
#[derive(Clone, Debug)]
pub enum Outputs {
    Templates(Vec<(String, String)>),
    Computed(Handle),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuildSetting {
    /// The type of `build_setting_default`.
    pub kind: AttrType,
    /// Each use of the flag adds a value.
    pub repeated: bool,
}

#[derive(Clone, Debug)]
pub struct Toolchain {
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
            ("licenses", Attr::new(Any)),
            ("distribs", fixed(StringList)),
            ("expect_failure", Attr::new(String)),
        ];
        let notes = "compatible_with restricted_to exec_compatible_with applicable_licenses \
            package_metadata transitive_configs";
        attrs.extend(notes.split(' ').map(|name| (name, fixed(NodepLabelList))));
        let generator = ["generator_name", "generator_function", "generator_location"];
        attrs.extend(generator.map(|name| (name, fixed(String))));
        if executable || test {
            attrs.extend([("args", Attr::new(StringList)), ("output_licenses", Attr::new(Any))]);
        }
        if test {
            let choice = |values: [&str; 4]| Attr {
                values: values.map(|v| Data::Str(v.to_owned())).into(),
                ..fixed(String)
            };
            let size = choice(["small", "medium", "large", "enormous"]);
            attrs.extend([
                ("size", size.default(Data::Str("medium".to_owned()))),
                ("timeout", choice(["short", "moderate", "long", "eternal"])),
                ("flaky", fixed(Bool)),
                ("local", fixed(Bool)),
                ("shard_count", Attr::new(Int).default(Data::Int(-1))),
            ]);
        }
        let attrs: IndexMap<_, _, _> =
            attrs.into_iter().map(|(name, attr)| (name.to_owned(), attr)).chain(own).collect();
        let has_labels =
            |it: &AttrDefault| matches!(it, AttrDefault::Value(data) if !data.labels().is_empty());
        let has_implicit_deps = attrs.values().any(|attr| has_labels(&attr.default));
        let executable = executable || test;
        let (name, purpose) = (OnceLock::new(), Purpose::Build);
        Self { name, attrs, implementation, purpose, executable, test, has_implicit_deps }
    }

    pub fn named(self, name: &str) -> Arc<Self> {
        Arc::new(Self { name: name.to_owned().into(), ..self })
    }

    /// A class that takes any attributes.
    pub fn open(name: &str, implementation: Implementation) -> Arc<Self> {
        Self::new(implementation, [], false, false).named(name)
    }

    /// A class that takes any attributes and builds nothing.
    pub fn metadata(name: &str) -> Arc<Self> {
        let purpose = match name {
            "cc_toolchain" => Purpose::CcToolchain,
            "package_group" => Purpose::PackageGroup,
            _ => Purpose::Build,
        };
        Self { purpose, ..Self::new(Implementation::Metadata, [], false, false) }.named(name)
    }

    pub fn native(&self) -> Option<&NativeRule> {
        if let Implementation::Native(rule) = &self.implementation { Some(rule) } else { None }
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

#[derive(Debug)]
pub struct Aspect {
    pub name: OnceLock<String>,
    /// The implementation, or the gap because of which the aspect cannot run.
    pub function: Result<Handle, Arc<Gap>>,
    pub package: PackageId,
    /// The attributes that it follows; `*` is all of them.
    pub attr_aspects: Vec<String>,
    pub attrs: Vec<(String, Attr)>,
    pub required_providers: Vec<Vec<Provider>>,
    /// The aspect sees an earlier one that advertises all the providers of one of these sets.
    pub required_aspect_providers: Vec<Vec<Provider>>,
    pub provides: Vec<Provider>,
    pub requires: Vec<Arc<Aspect>>,
    pub toolchains: Vec<Toolchain>,
    /// Whether it runs on the rule that makes a file, in place of that file.
    pub applies_to_generating_rules: bool,
}

impl Aspect {
    /// An aspect that cannot run, because of `gap`.
    pub(crate) fn lacking(gap: Arc<Gap>) -> Self {
        Self {
            name: OnceLock::new(),
            function: Err(gap),
            package: PackageId::default(),
            attr_aspects: Vec::new(),
            attrs: Vec::new(),
            required_providers: Vec::new(),
            required_aspect_providers: Vec::new(),
            provides: Vec::new(),
            requires: Vec::new(),
            toolchains: Vec::new(),
            applies_to_generating_rules: true,
        }
    }
}

#[derive(Debug)]
pub struct Transition {
    pub function: Result<Handle, Arc<Gap>>,
    /// The package that the labels of its settings are relative to.
    pub package: PackageId,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
}
