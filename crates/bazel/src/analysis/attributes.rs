//! Reads the attributes of the target being analysed, each value with its condition.

use unbazel_ir::{Condition, File, Guarded, List};

use super::context::Context;
use super::node::{Analysis, Dep, Failure};
use super::oracle;
use crate::loading::{AttrDefault, Data, Part};

impl Context<'_, '_> {
    /// The alternatives of each part of an attribute's sum.
    pub fn parts(&mut self, name: &str) -> Analysis<Vec<List<Data>>> {
        let rule = self.rule.clone();
        let Some(given) = rule.given(name) else {
            if let Some(AttrDefault::Unavailable(gap)) =
                rule.class.attrs.get(name).map(|attr| &attr.default)
            {
                return Err(Failure::Blocked(vec![gap.clone()]));
            }
            return Ok(vec![List::always([rule.default(name).clone()])]);
        };
        let mut parts = Vec::with_capacity(given.0.len());
        for part in &given.0 {
            parts.push(match part {
                Part::Value(data) => List::always([data.clone()]),
                Part::Select(branches) => self.select(branches)?.map(|data| {
                    if **data == Data::None { rule.default(name) } else { *data }.clone()
                }),
            });
        }
        Ok(parts)
    }

    /// Whether an attribute was not given and has no items by default, as is so for most.
    fn is_unset(&self, name: &str) -> bool {
        let default = self.rule.class.attrs.get(name).map(|attr| &attr.default);
        self.rule.given(name).is_none()
            && match default {
                Some(AttrDefault::Unavailable(_)) => false,
                Some(AttrDefault::Value(data)) => data.items().is_empty(),
                _ => true,
            }
    }

    /// The items of a list, or the alternatives of a single value.
    pub fn items(&mut self, name: &str) -> Analysis<List<Data>> {
        let mut items = List::new();
        if self.is_unset(name) {
            return Ok(items);
        }
        for Guarded { when, value } in self.parts(name)?.into_iter().flatten() {
            match value {
                Data::None => {}
                Data::List(values) => {
                    items.extend(values.into_iter().map(|value| (when.clone(), value)))
                }
                single => items.push(when, single),
            }
        }
        Ok(items)
    }

    pub fn strings(&mut self, name: &str) -> Analysis<List<String>> {
        let text = |Guarded { when, value }| {
            if let Data::Str(text) = value { Some((when, text)) } else { None }
        };
        Ok(self.items(name)?.into_iter().filter_map(text).collect())
    }

    /// The alternatives of a string, its parts joined.
    pub fn text(&mut self, name: &str) -> Analysis<List<String>> {
        let pieces = self.strings(name)?;
        self.joined(&Condition::ALWAYS, &pieces)
    }

    /// Every text that `pieces` can add up to where `when` holds.
    pub fn joined(&self, when: &Condition, pieces: &List<String>) -> Analysis<List<String>> {
        if pieces.iter().all(|piece| piece.when.is_always()) {
            return Ok([(when.clone(), pieces.values().map(String::as_str).collect())]
                .into_iter()
                .collect());
        }
        let texts = self.explore(when, || {
            oracle::pick(pieces).into_iter().map(String::as_str).collect::<String>()
        })?;
        let mut all = List::new();
        all.extend_when(when, &texts.merged());
        Ok(all)
    }

    pub fn explore<T>(&self, context: &Condition, run: impl FnMut() -> T) -> Analysis<List<T>> {
        let too_many = || {
            self.gap(format!(
                "it would have to be analysed in more than {} configurations",
                oracle::MAX_WORLDS
            ))
        };
        oracle::explore(context, run).ok_or_else(too_many)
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

    /// Where a Boolean attribute is true.
    pub fn is_true(&mut self, name: &str) -> Analysis<Condition> {
        Ok(self.items(name)?.filter_map(|item| item.is_true().then_some(())).when_any())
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
        self.fail(
            &items.when_any(),
            self.gap(format!("unbazel has no translation of the attribute '{name}'")),
        )
    }

    /// The targets in a label attribute. Those that cannot be built are left out, and this target
    /// then cannot be built where it needs them.
    pub fn deps(&mut self, name: &str) -> Analysis<List<Dep>> {
        if self.rule.given(name).is_none() && self.rule.default(name).items().is_empty() {
            return Ok(List::new());
        }
        let takes_files = self.rule.class.attrs.get(name).is_none_or(|attr| attr.files.is_some());
        let variant = self.variant();
        let mut deps = List::new();
        for Guarded { when, value } in self.items(name)? {
            match value {
                Data::Label(label) => deps
                    .extend(self.dep(&when, &label, &variant, takes_files)?.map(|dep| (when, dep))),
                Data::Glob(_) if super::rules::takes_globs(&self.rule, name) => {}
                _ => self.fail(
                    &when,
                    self.gap(format!(
                        "the glob in '{name}' cannot be evaluated without the archive"
                    )),
                )?,
            }
        }
        Ok(deps)
    }

    pub fn files(&mut self, name: &str) -> Analysis<List<File>> {
        Ok(super::node::files_of(&self.deps(name)?))
    }
}
