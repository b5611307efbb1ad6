//! Reads the attributes of the target being analysed, each value with its condition.

use unbazel_dialect::oracle;
use unbazel_ir::{Condition, File, Glob, Guarded, List};
use unbazel_loading::{Attr, AttrDefault, AttrType, Cfg, Data, Part, Rule};

use super::constants::Run;
use super::context::Context;
use super::node::{Analysis, Dep, Failure, files_of};

impl Context<'_, '_> {
    /// For each operand of `a + select(..) + b` in an attribute, its possible values.
    pub fn parts(&mut self, name: &str) -> Analysis<Vec<List<Data>>> {
        let (rule, mut parts) = (self.rule.clone(), Vec::new());
        self.each_alternative(&rule, name, |part, when, data| {
            parts.resize_with(parts.len().max(part + 1), List::new);
            parts[part].push(when, data.clone());
        })?;
        parts.resize_with(rule.given(name).map_or(1, |given| given.0.len()), List::new);
        Ok(parts)
    }

    /// Calls `visit` with the operand index, condition and value of each branch. `rule` is a clone
    /// of `self.rule`, which lets the values outlive the borrow of `self`.
    fn each_alternative<'r>(
        &mut self,
        rule: &'r Rule,
        name: &str,
        mut visit: impl FnMut(usize, Condition, &'r Data),
    ) -> Analysis<()> {
        let Some(given) = rule.given(name) else {
            match rule.class.attrs.get(name).map(|attr| &attr.default) {
                Some(AttrDefault::Unavailable(gap)) => {
                    return Err(Failure::Blocked(vec![gap.clone()]));
                }
                Some(AttrDefault::Value(data)) => visit(0, Condition::ALWAYS, data),
                _ => visit(0, Condition::ALWAYS, &Data::None),
            }
            return Ok(());
        };
        for (number, part) in given.0.iter().enumerate() {
            match part {
                Part::Value(data) => visit(number, Condition::ALWAYS, data),
                Part::Select(branches) => {
                    for Guarded { when, value } in self.select(branches)? {
                        let value = if *value == Data::None { rule.default(name) } else { value };
                        visit(number, when, value);
                    }
                }
            }
        }
        Ok(())
    }

    /// The [`items`](Self::items) of an attribute, filtered and mapped by `pick`.
    fn picked<'r, T>(
        &mut self,
        rule: &'r Rule,
        name: &str,
        pick: impl Fn(&'r Data) -> Option<T>,
    ) -> Analysis<List<T>> {
        let mut picked = List::new();
        self.each_alternative(rule, name, |_, when, data| {
            for (at, item) in data.items().iter().enumerate() {
                let Some(value) = pick(item) else { continue };
                picked.reserve(data.items().len() - at);
                picked.push(when.clone(), value);
            }
        })?;
        Ok(picked)
    }

    /// The items of a list, or the alternatives of a single value.
    pub fn items(&mut self, name: &str) -> Analysis<List<Data>> {
        self.picked(&self.rule.clone(), name, |item| Some(item.clone()))
    }

    pub fn strings(&mut self, name: &str) -> Analysis<List<String>> {
        let (rule, mut strings, mut runs) = (self.rule.clone(), List::new(), Vec::new());
        let is_list = |attr: &Attr| attr.kind == AttrType::StringList;
        let has_constants =
            !self.constants.is_empty() && rule.class.attrs.get(name).is_some_and(is_list);
        self.each_alternative(&rule, name, |part, when, data| {
            let items = if when.is_never() { &[] } else { data.items() };
            runs.extend(has_constants.then(|| Run { part, items, start: strings.len() }));
            let texts = || items.iter().filter_map(Data::as_str);
            strings.reserve(texts().count());
            texts().for_each(|text| strings.push(when.clone(), text.to_owned()));
        })?;
        if has_constants && !strings.is_empty() {
            self.note_constants(name, &runs, &strings);
        }
        Ok(strings)
    }

    /// The globs in an attribute that are left to the generated build.
    pub fn globs(&mut self, name: &str) -> Analysis<List<Glob>> {
        let glob =
            |item: &Data| if let Data::Glob(glob) = item { Some((**glob).clone()) } else { None };
        self.picked(&self.rule.clone(), name, glob)
    }

    /// The alternatives of a string, its parts joined.
    pub fn text(&mut self, name: &str) -> Analysis<List<String>> {
        let pieces = self.strings(name)?;
        self.joined(&Condition::ALWAYS, &pieces)
    }

    /// Every string that `pieces` can concatenate to under `when`.
    pub fn joined(&self, when: &Condition, pieces: &List<String>) -> Analysis<List<String>> {
        if pieces.iter().all(|piece| piece.when.is_always()) {
            let text = pieces.values().map(String::as_str).collect();
            return Ok(List::from_iter([(when.clone(), text)]));
        }
        let concatenate =
            || String::from_iter(oracle::pick(pieces).into_iter().map(String::as_str));
        let texts = self.explore(when, concatenate)?;
        let mut all = List::new();
        all.extend_when(when, &texts.merged());
        Ok(all)
    }

    pub fn explore<T>(&self, context: &Condition, run: impl FnMut() -> T) -> Analysis<List<T>> {
        oracle::explore(context, run).ok_or_else(|| self.too_many_worlds())
    }

    pub fn too_many_worlds(&self) -> Failure {
        let most = oracle::MAX_WORLDS;
        self.gap(format!("it would have to be analysed in more than {most} configurations"))
    }

    /// The entries of a dict of strings. A later one replaces an earlier one.
    pub fn entries(&mut self, name: &str) -> Analysis<List<(String, String)>> {
        let text = |data: &Data| data.as_str().unwrap_or_default().to_owned();
        let dicts = self.items(name)?;
        let entries = dicts.iter().flat_map(|dict| {
            dict.value.entries().iter().map(|(k, v)| (dict.when.clone(), (text(k), text(v))))
        });
        Ok(entries.collect())
    }

    /// The condition under which a Boolean attribute is true.
    pub fn is_true(&mut self, name: &str) -> Analysis<Condition> {
        Ok(self.picked(&self.rule.clone(), name, |item| item.is_true().then_some(()))?.when_any())
    }

    /// The alternative that a plain build takes, for what the IR has only one value of. The target
    /// is a gap wherever another one holds. `what` names the value in that gap.
    pub fn usual<T: PartialEq>(&mut self, what: &str, all: List<T>) -> Analysis<Option<T>> {
        let mut all = Vec::from_iter(all);
        let settings = &self.analyzer.settings;
        let usual = all.iter().position(|it| settings.holds_by_default(&it.when)).unwrap_or(0);
        let Some(usual) = (usual < all.len()).then(|| all.remove(usual)) else { return Ok(None) };
        for other in all.iter().filter(|other| other.value != usual.value) {
            let reason = format!(
                "{what} differs between configurations, and only the usual one is converted"
            );
            self.gap_when(&other.when, reason)?;
        }
        Ok(Some(usual.value))
    }

    /// Makes an attribute that we cannot translate a gap wherever it has a value.
    pub fn refuse(&mut self, name: &str) -> Analysis<()> {
        if self.rule.given(name).is_none() {
            return Ok(());
        }
        let mut items = self.items(name)?;
        let default = self.rule.default(name).clone();
        items.retain(|item| item.value != default);
        if items.is_empty() {
            return Ok(());
        }
        let reason = format!("unbazel has no translation of the attribute '{name}'");
        self.gap_when(&items.when_any(), reason)
    }

    /// The targets in a label attribute. Those that cannot be built are left out, and this target
    /// then cannot be built where it needs them.
    pub fn deps(&mut self, name: &str) -> Analysis<List<Dep>> {
        let has_default =
            self.rule.class.has_implicit_deps && !self.rule.default(name).items().is_empty();
        if !has_default && self.rule.given(name).is_none() {
            return Ok(List::new());
        }
        let rule = self.rule.clone();
        let attr = rule.class.attrs.get(name);
        let takes_files = attr.is_none_or(|attr| attr.files.is_some());
        let is_tool = attr.is_some_and(|attr| matches!(attr.cfg, Cfg::Exec));
        let variant = if is_tool { self.exec_variant() } else { self.variant() };
        let items = self.picked(&rule, name, Some)?;
        let mut deps = List::new();
        deps.reserve(items.len());
        for Guarded { when, value } in items {
            match value {
                Data::Label(label) => {
                    if let Some(dep) = self.dep(&when, label, &variant, takes_files)? {
                        deps.push(when, dep);
                    }
                }
                Data::Glob(_) if attr.is_some_and(|it| it.takes_globs) => {}
                _ => self.refuse_glob(&when, name)?,
            }
        }
        Ok(deps)
    }

    pub fn refuse_glob(&mut self, when: &Condition, name: &str) -> Analysis<()> {
        self.gap_when(when, format!("the glob in '{name}' cannot be evaluated without the archive"))
    }

    pub fn files(&mut self, name: &str) -> Analysis<List<File>> {
        Ok(files_of(&self.deps(name)?))
    }
}
