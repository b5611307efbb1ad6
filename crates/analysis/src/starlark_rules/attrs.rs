//! `ctx.attr`, `ctx.files` and the other views of attributes. Every branch of every attribute is
//! analysed beforehand, and a value is chosen only when the implementation reads it.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use starlark::any::ProvidesStaticType;
use starlark::values::dict::AllocDict;
use starlark::values::list::AllocList;
use starlark::values::{Heap, StarlarkValue, Value, starlark_value};
use unbazel_dialect::{Provider, Struct, oracle, simple_value};
use unbazel_ir::{Condition, File, Guarded, Label, List, Setting};
use unbazel_loading::{Attr, AttrDefault, AttrType, Cfg, Data, LabelValue, data_to_value, unknown};

use super::aspect::{self, Application};
use super::file::{FileValue, file_or_none};
use super::target::TargetValue;
use super::transition;
use crate::engine::{Analysis, Context, Dep};

pub(super) struct Input {
    attr: Attr,
    parts: Vec<List<Data>>,
    /// The targets that each label resolves to, each with its key in a split transition.
    targets: HashMap<Label, List<(Option<String>, TargetValue)>>,
}

#[derive(Default)]
pub(crate) struct Attrs {
    inputs: IndexMap<String, Input>,
    bzlmod: bool,
}

impl Attrs {
    /// The attributes of the target being analysed. `following` is an aspect that runs on it.
    pub fn of_rule(cx: &mut Context, following: Option<&Application>) -> Analysis<Self> {
        let rule = cx.rule.clone();
        let mut attrs = Self::new(cx);
        for (name, attr) in &rule.class.attrs {
            let is_lacking =
                matches!(attr.default, AttrDefault::Unavailable(_)) && rule.given(name).is_none();
            let parts = match name.as_str() {
                _ if is_lacking => Vec::new(),
                "testonly" => vec![List::always([Data::Bool(cx.out.target.testonly)])],
                _ => cx.parts(name)?,
            };
            // Constraints are already applied, and only an aspect reads the hints.
            let is_hint = name == "aspect_hints";
            let is_prerequisite =
                name != "target_compatible_with" && (!is_hint || following.is_some());
            let followed = following.filter(|aspect| !is_hint && aspect.follows(name));
            attrs.add(cx, name, attr, parts, is_prerequisite, followed)?;
        }
        Ok(attrs)
    }

    /// An aspect's own attributes.
    pub fn of_aspect(cx: &mut Context, application: &Application) -> Analysis<Self> {
        let mut attrs = Self::new(cx);
        for (name, attr) in &application.aspect.attrs {
            let default =
                if let AttrDefault::Value(data) = &attr.default { Some(data) } else { None };
            let parts =
                application.parameter(name).or(default).map(|data| List::always([data.clone()]));
            attrs.add(cx, name, attr, parts.into_iter().collect(), true, None)?;
        }
        Ok(attrs)
    }

    /// The attributes as a transition sees them: labels are not analysed.
    /// A `select()` is left out if it tests one of the `changed` settings, as under Bazel.
    pub fn of_labels(cx: &mut Context, changed: &[Setting]) -> Analysis<Self> {
        let rule = cx.rule.clone();
        let mut attrs = Self::new(cx);
        for (name, attr) in &rule.class.attrs {
            let mut is_undecided = false;
            for key in
                rule.given(name).filter(|_| !changed.is_empty()).iter().flat_map(|it| it.keys())
            {
                let entries = cx.matcher(key)?.entries;
                is_undecided |= entries.values().flatten().any(|(it, _)| changed.contains(it));
            }
            if !is_undecided && !matches!(attr.default, AttrDefault::Unavailable(_)) {
                let attr =
                    Attr::new(if attr.kind.is_dependency() { AttrType::Any } else { attr.kind });
                let input = Input { attr, parts: cx.parts(name)?, targets: HashMap::new() };
                attrs.inputs.insert(name.clone(), input);
            }
        }
        Ok(attrs)
    }

    fn new(cx: &Context) -> Self {
        Self { bzlmod: cx.analyzer.loader.repositories.is_bzlmod(), ..Self::default() }
    }

    fn add(
        &mut self,
        cx: &mut Context,
        name: &str,
        attr: &Attr,
        parts: Vec<List<Data>>,
        is_prerequisite: bool,
        followed: Option<&Application>,
    ) -> Analysis<()> {
        let mut labels = List::new();
        let has_targets = attr.kind.is_dependency() && is_prerequisite;
        for Guarded { when, value } in parts.iter().flatten().filter(|_| has_targets) {
            if value.items().iter().any(|item| matches!(item, Data::Glob(_))) {
                cx.refuse_glob(when, name)?;
            }
            labels.extend(value.labels().into_iter().map(|label| (when.clone(), label.clone())));
        }
        let mut targets: HashMap<Label, List<_>> = HashMap::new();
        let variants = match &attr.cfg {
            Cfg::Transition(transition) if !labels.is_empty() => {
                transition::apply(cx, transition, false)?
            }
            Cfg::Exec if !labels.is_empty() => List::always([(None, cx.exec_variant())]),
            _ => List::always([(None, cx.variant())]),
        };
        let mut aspects = Application::of_attr(&attr.aspects, &cx.rule);
        aspects.extend(followed.into_iter().flat_map(|aspect| aspect.along(name)));
        for Guarded { when, value: label } in labels.distinct() {
            for Guarded { when: chosen, value: (key, variant) } in &variants {
                let when = when.and(chosen);
                let Some(dep) = cx.dep(&when, &label, variant, attr.files.is_some())? else {
                    continue;
                };
                for actual in dep.actuals() {
                    let when = when.and(&actual.when);
                    let target = self.target(cx, &when, actual.value, &aspects)?;
                    if followed.is_none() && cx.out.rule.is_some() {
                        check(cx, &when, name, attr, &target)?;
                    }
                    let alternatives = targets.entry(label.clone()).or_default();
                    alternatives.push(chosen.and(&actual.when), (key.clone(), target));
                }
            }
        }
        self.inputs.insert(name.to_owned(), Input { attr: attr.clone(), parts, targets });
        Ok(())
    }

    fn target(
        &self,
        cx: &mut Context,
        when: &Condition,
        dep: Dep,
        aspects: &[Application],
    ) -> Analysis<TargetValue> {
        let dep = match dep {
            Dep::Rule(node) => Dep::Rule(super::with_providers(cx, when, &node)?),
            file => file,
        };
        let mut target = TargetValue { dep, aspects: Vec::new(), bzlmod: self.bzlmod };
        for application in aspects {
            aspect::apply(cx, when, application, &mut target)?;
        }
        Ok(target)
    }

    /// The targets that an attribute has in this run.
    pub fn targets(&self, name: &str) -> Vec<&TargetValue> {
        let Some(input) = self.inputs.get(name) else { return Vec::new() };
        input.targets(&input.value()).into_iter().map(|(_, target)| target).collect()
    }

    /// The targets of all attributes, in any configuration.
    pub fn all_targets(&self) -> impl Iterator<Item = &TargetValue> {
        let alternatives = self.inputs.values().flat_map(|input| input.targets.values());
        alternatives.flat_map(List::values).map(|(_, target)| target)
    }

    pub fn strings(&self, name: &str) -> Vec<String> {
        let value = self.inputs.get(name).map_or(Data::None, Input::value);
        value.items().iter().filter_map(Data::as_str).map(str::to_owned).collect()
    }
}

/// Bazel's checks of what an attribute may hold.
fn check(
    cx: &mut Context,
    when: &Condition,
    name: &str,
    attr: &Attr,
    target: &TargetValue,
) -> Analysis<()> {
    let label = target.dep.label();
    let files = target.dep.files();
    let has_all =
        |set: &Vec<Provider>| set.iter().all(|provider| !target.provides(provider).is_never());
    let certain_files = || files.iter().filter(|file| file.when.is_always()).count();
    let is_mapped = target.dep.rule().is_some_and(|node| node.rule.is_none());
    let problem = match (target.dep.rule(), &attr.files) {
        (None, None) => format!("{label} is a file, and it takes only rules"),
        (None, Some(endings)) if !files.values().all(|file| has_ending(file, endings)) => {
            format!("{label} does not end in {}", endings.join(" or "))
        }
        (Some(_), _) if !attr.providers.is_empty() && !attr.providers.iter().any(has_all) => {
            let names: Vec<&str> = attr.providers[0].iter().map(Provider::name).collect();
            let message =
                format!("{label} does not have the mandatory provider {}", names.join(" and "));
            let is_unmodelled =
                |it: &Provider| it.is_builtin() && !matches!(it.name(), "CcInfo" | "ProtoInfo");
            if is_mapped || attr.providers.iter().flatten().any(is_unmodelled) {
                return cx.gap_when(when, message);
            }
            message
        }
        _ if attr.single_file && !attr.executable && certain_files() > 1 => {
            format!("{label} must have exactly one file")
        }
        _ => return Ok(()),
    };
    cx.error_when(when, format!("in '{name}': {problem}"))
}

fn has_ending(file: &File, endings: &[String]) -> bool {
    endings.is_empty()
        || file.is_directory
        || endings.iter().any(|ending| file.location.path.ends_with(ending.as_str()))
}

impl Input {
    fn value(&self) -> Data {
        Data::joined(oracle::choose_each(&self.parts))
    }

    fn targets(&self, data: &Data) -> Vec<&(Option<String>, TargetValue)> {
        let alternatives = data.labels().into_iter().filter_map(|label| self.targets.get(label));
        alternatives.flat_map(oracle::pick).collect()
    }

    fn files(&self) -> Vec<File> {
        let endings = self.attr.files.as_deref().unwrap_or_default();
        let mut files = indexmap::IndexSet::new();
        for (_, target) in self.targets(&self.value()) {
            let all = target.dep.files();
            files.extend(
                oracle::pick(&all).into_iter().filter(|it| has_ending(it, endings)).cloned(),
            );
        }
        files.into_iter().collect()
    }

    fn alloc<'v>(&self, data: &Data, bzlmod: bool, heap: Heap<'v>) -> Value<'v> {
        let all = || self.targets(data).into_iter().map(|(_, target)| heap.alloc(target.clone()));
        let label = |label: &Label| heap.alloc(LabelValue { label: label.clone(), bzlmod });
        let entry =
            |(k, v): &(Data, Data)| (self.alloc(k, bzlmod, heap), self.alloc(v, bzlmod, heap));
        let has_transition = matches!(self.attr.cfg, Cfg::Transition(_));
        match data {
            _ if !self.attr.kind.is_dependency() => data_to_value(data, heap, &label),
            Data::Dict(entries) => heap.alloc(AllocDict(entries.iter().map(entry))),
            Data::Str(_) => data_to_value(data, heap, &|_| Value::new_none()),
            Data::List(_) => heap.alloc(AllocList(all())),
            // With a transition, even a single label gives a list.
            _ if self.attr.kind == AttrType::Label && has_transition => {
                heap.alloc(AllocList(all()))
            }
            _ => all().next().unwrap_or_else(Value::new_none),
        }
    }

    fn split<'v>(&self, heap: Heap<'v>) -> Value<'v> {
        let mut groups: IndexMap<&Option<String>, Vec<Value>> = IndexMap::new();
        for (key, target) in self.targets(&self.value()) {
            groups.entry(key).or_default().push(heap.alloc(target.clone()));
        }
        let key = |key: &Option<String>| {
            key.as_deref().map_or_else(Value::new_none, |key| heap.alloc(key))
        };
        let value = |targets: Vec<Value<'v>>| {
            if self.attr.kind == AttrType::Label { targets[0] } else { heap.alloc(targets) }
        };
        heap.alloc(AllocDict(groups.into_iter().map(|(name, targets)| (key(name), value(targets)))))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum View {
    Attr,
    SplitAttr,
    Files,
    File,
    Executable,
}

impl View {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "attr" => Self::Attr,
            "split_attr" => Self::SplitAttr,
            "files" => Self::Files,
            "file" => Self::File,
            "executable" => Self::Executable,
            _ => return None,
        })
    }

    fn shows(self, attr: &Attr) -> bool {
        match self {
            Self::Attr => true,
            Self::SplitAttr => matches!(attr.cfg, Cfg::Transition(_)),
            Self::Files => attr.kind.is_dependency(),
            Self::File => attr.single_file,
            Self::Executable => attr.executable,
        }
    }
}

#[derive(ProvidesStaticType)]
pub(crate) struct AttrsValue(pub Arc<Attrs>, pub View);

simple_value!(AttrsValue, |_this, f| f.write_str("<attributes>"));

/// `ctx.rule`.
pub(crate) fn rule_value<'v>(kind: &str, attrs: &Arc<Attrs>, heap: Heap<'v>) -> Value<'v> {
    let views = ["attr", "files", "file", "executable"]
        .into_iter()
        .filter_map(|name| Some((name, heap.alloc(AttrsValue(attrs.clone(), View::named(name)?)))));
    heap.alloc(Struct::new(None, views.chain([("kind", heap.alloc(kind))])))
}

#[starlark_value(type = "struct")]
impl<'v> StarlarkValue<'v> for AttrsValue {
    fn get_attr(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        let Self(attrs, view) = self;
        let input = attrs.inputs.get(name)?;
        if let (AttrDefault::Unavailable(gap), true) = (&input.attr.default, input.parts.is_empty())
        {
            return Some(heap.alloc(unknown(name, gap.clone())));
        }
        let file = |file| file_or_none(file, heap);
        view.shows(&input.attr).then(|| match view {
            View::Attr => input.alloc(&input.value(), attrs.bzlmod, heap),
            View::SplitAttr => input.split(heap),
            View::Files => heap.alloc(AllocList(input.files().into_iter().map(FileValue))),
            View::File => file(input.files().into_iter().next()),
            View::Executable => file(attrs.targets(name).first().and_then(|it| it.executable())),
        })
    }

    fn has_attr(&self, name: &str, _heap: Heap<'v>) -> bool {
        self.0.inputs.get(name).is_some_and(|input| self.1.shows(&input.attr))
    }

    fn dir_attr(&self) -> Vec<String> {
        let shown = self.0.inputs.iter().filter(|(_, input)| self.1.shows(&input.attr));
        shown.map(|(name, _)| name.clone()).collect()
    }
}
