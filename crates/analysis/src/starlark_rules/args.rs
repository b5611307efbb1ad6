//! `Args`.

use std::fmt::Write;

use anyhow::{Context, bail, ensure};
use parking_lot::Mutex;
use starlark::any::ProvidesStaticType;
use starlark::collections::SmallMap;
use starlark::environment::{Methods, MethodsBuilder};
use starlark::eval::Evaluator;
use starlark::values::{StarlarkValue, Value, starlark_value};
use starlark::{methods_static, starlark_module};
use unbazel_dialect::{Depset, Problem, from_starlark, simple_value, to_str};
use unbazel_loading::unknown_api;

use super::file::FileValue;
use crate::engine::quote;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Argument {
    Word(String),
    /// A word for each file that the build puts in a folder, between a prefix and a suffix.
    Folder {
        path: String,
        before_each: Option<String>,
        affixes: (String, String),
    },
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Format {
    #[default]
    Shell,
    Multiline,
    FlagPerLine,
}

#[derive(Clone, Default)]
pub(super) struct Words {
    /// What each call added.
    groups: Vec<Vec<Argument>>,
    format: Format,
    /// The text around the param file's path, if the words always go to one.
    pub param_file: Option<(String, String)>,
}

impl Words {
    pub fn arguments(&self) -> impl Iterator<Item = &Argument> {
        self.groups.iter().flatten()
    }

    /// The text of a param file, and the words that stay on the command line.
    pub fn spill(&self) -> anyhow::Result<(String, Vec<String>)> {
        let (mut text, mut kept) = (String::new(), Vec::new());
        for group in &self.groups {
            let word = |argument: &Argument| {
                if let Argument::Word(word) = argument {
                    Ok(word.clone())
                } else {
                    Err(unknown_files())
                }
            };
            let words = group.iter().map(word).collect::<anyhow::Result<Vec<String>>>()?;
            match (self.format, words.as_slice()) {
                (Format::Shell, _) => {
                    words.iter().try_for_each(|word| writeln!(text, "{}", quote(word)))?
                }
                (Format::Multiline, _) => {
                    words.iter().try_for_each(|word| writeln!(text, "{word}"))?
                }
                (Format::FlagPerLine, [flag]) if flag.starts_with("--") => {
                    writeln!(text, "{flag}")?
                }
                (Format::FlagPerLine, [flag, values @ ..]) if flag.starts_with("--") => {
                    writeln!(text, "{flag}={}", values.join(" "))?
                }
                (Format::FlagPerLine, _) => kept.extend(words),
            }
        }
        Ok((text, kept))
    }
}

fn unknown_files() -> anyhow::Error {
    Problem::Gap(unknown_api("Args that map, join or spill the files of a declared directory").gap)
        .raise()
}

#[derive(Default, ProvidesStaticType)]
pub(super) struct Args(pub Mutex<Words>);

simple_value!(Args, |_this, f| f.write_str("<Args>"));

/// The text before and after the one `%s`.
fn affixes(format: &str) -> anyhow::Result<(String, String)> {
    let pieces: Vec<String> = format
        .replace("%%", "\0")
        .split("%s")
        .map(|piece| from_starlark(&piece.replace('\0', "%")).into_owned())
        .collect();
    let [before, after] = <[String; 2]>::try_from(pieces)
        .ok()
        .with_context(|| format!("the format \"{format}\" must have exactly one %s"))?;
    Ok((before, after))
}

pub(crate) fn word_of(value: Value) -> String {
    FileValue::from_value(value)
        .map_or_else(|| from_starlark(&to_str(value)).into_owned(), |file| file.0.exec_text())
}

/// The keyword arguments of `add_all` and `add_joined`.
pub(crate) struct Options<'v>(pub SmallMap<&'v str, Value<'v>>);

impl<'v> Options<'v> {
    fn get(&self, name: &str) -> Option<Value<'v>> {
        self.0.get(name).copied().filter(|value| !value.is_none())
    }

    fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(word_of)
    }

    fn is_on(&self, name: &str, default: bool) -> bool {
        self.get(name).map_or(default, Value::to_bool)
    }

    fn affixes(&self, name: &str) -> anyhow::Result<(String, String)> {
        self.get(name).map_or(Ok(Default::default()), |format| affixes(&format.to_str()))
    }

    fn items(
        &self,
        values: Value<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Vec<Argument>> {
        let heap = eval.heap();
        let values = Depset::from_value(values).map_or_else(
            || values.iterate(heap).map(Iterator::collect),
            |set| Ok(set.to_list(heap)),
        )?;
        let (prefix, suffix) = self.affixes("format_each")?;
        let mut items = Vec::new();
        for value in values {
            let is_folder = FileValue::from_value(value).is_some_and(|file| file.0.is_directory)
                && self.is_on("expand_directories", true);
            let mapped = match self.get("map_each") {
                Some(_) if is_folder => return Err(unknown_files().into()),
                None if is_folder => {
                    items.push(Argument::Folder {
                        path: word_of(value),
                        before_each: self.text("before_each"),
                        affixes: (prefix.clone(), suffix.clone()),
                    });
                    continue;
                }
                None => vec![value],
                Some(function) => {
                    let takes_expander = function
                        .parameters_spec()
                        .is_some_and(|spec| !spec.can_fill_with_args(1, &[]));
                    // One that is frozen is no gap until the function uses it.
                    let expander = || eval.frozen_heap().alloc(unknown_api("DirectoryExpander"));
                    let expander = takes_expander.then(|| expander().to_value());
                    match eval.eval_function(
                        function,
                        &[value].into_iter().chain(expander).collect::<Vec<_>>(),
                        &[],
                    )? {
                        none if none.is_none() => Vec::new(),
                        text if text.unpack_str().is_some() => vec![text],
                        list => list.iterate(heap)?.collect(),
                    }
                }
            };
            items.extend(
                mapped
                    .into_iter()
                    .map(|value| Argument::Word(format!("{prefix}{}{suffix}", word_of(value)))),
            );
        }
        Ok(if self.is_on("uniquify", false) {
            items.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect()
        } else {
            items
        })
    }

    /// `None` if there is nothing to join, and that is to be left out.
    pub fn joined(
        &self,
        values: Value<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Option<String>> {
        let word =
            |item| if let Argument::Word(word) = item { Ok(word) } else { Err(unknown_files()) };
        let words =
            self.items(values, eval)?.into_iter().map(word).collect::<anyhow::Result<Vec<_>>>()?;
        let (prefix, suffix) = self.affixes("format_joined")?;
        let separator = self.text("join_with").context("add_joined needs join_with")?;
        Ok((!words.is_empty() || !self.is_on("omit_if_empty", true))
            .then(|| format!("{prefix}{}{suffix}", words.join(&separator))))
    }
}

/// A call's optional name, and its value.
fn named<'v>(first: Value<'v>, second: Option<Value<'v>>) -> (Option<Argument>, Value<'v>) {
    (second.map(|_| Argument::Word(word_of(first))), second.unwrap_or(first))
}

fn push<'v>(this: Value<'v>, group: impl IntoIterator<Item = Argument>) -> Value<'v> {
    if let Some(args) = Args::from_value(this) {
        args.0.lock().groups.push(group.into_iter().collect());
    }
    this
}

methods_static!(METHODS = methods);

#[starlark_value(type = "Args")]
impl<'v> StarlarkValue<'v> for Args {
    fn get_methods() -> Option<&'static Methods> {
        Some(METHODS.methods())
    }
}

#[starlark_module]
fn methods(builder: &mut MethodsBuilder) {
    fn add<'v>(
        this: Value<'v>,
        arg_name_or_value: Value<'v>,
        value: Option<Value<'v>>,
        #[starlark(kwargs)] options: SmallMap<&'v str, Value<'v>>,
    ) -> anyhow::Result<Value<'v>> {
        let (name, value) = named(arg_name_or_value, value);
        ensure!(
            !matches!(value.get_type(), "list" | "tuple" | "depset"),
            "Args.add() takes one value; use add_all() or add_joined() for a {}",
            value.get_type()
        );
        let (prefix, suffix) = Options(options).affixes("format")?;
        Ok(push(
            this,
            name.into_iter().chain([Argument::Word(format!("{prefix}{}{suffix}", word_of(value)))]),
        ))
    }

    fn add_all<'v>(
        this: Value<'v>,
        arg_name_or_values: Value<'v>,
        values: Option<Value<'v>>,
        #[starlark(kwargs)] options: SmallMap<&'v str, Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        let ((name, values), options) = (named(arg_name_or_values, values), Options(options));
        let items = options.items(values, eval)?;
        if items.is_empty() && options.is_on("omit_if_empty", true) {
            return Ok(this);
        }
        let before = |item: &Argument| {
            options
                .text("before_each")
                .filter(|_| matches!(item, Argument::Word(_)))
                .map(Argument::Word)
        };
        let items = items.into_iter().flat_map(|item| before(&item).into_iter().chain([item]));
        Ok(push(
            this,
            name.into_iter().chain(items).chain(options.text("terminate_with").map(Argument::Word)),
        ))
    }

    fn add_joined<'v>(
        this: Value<'v>,
        arg_name_or_values: Value<'v>,
        values: Option<Value<'v>>,
        #[starlark(kwargs)] options: SmallMap<&'v str, Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        let (name, values) = named(arg_name_or_values, values);
        Ok(Options(options)
            .joined(values, eval)?
            .map_or(this, |word| push(this, name.into_iter().chain([Argument::Word(word)]))))
    }

    /// Unless it is told to, Bazel uses a param file only for a command line that would be too long.
    fn use_param_file<'v>(
        this: Value<'v>,
        param_file_arg: &str,
        #[starlark(default = false)] use_always: bool,
    ) -> anyhow::Result<Value<'v>> {
        let affixes = affixes(param_file_arg)?;
        Args::from_value(this).context("expected Args")?.0.lock().param_file =
            use_always.then_some(affixes);
        Ok(this)
    }

    fn set_param_file_format<'v>(this: Value<'v>, format: &str) -> anyhow::Result<Value<'v>> {
        Args::from_value(this).context("expected Args")?.0.lock().format = match format {
            "shell" => Format::Shell,
            "multiline" => Format::Multiline,
            "flag_per_line" => Format::FlagPerLine,
            _ => bail!("'{format}' is not a format of param files"),
        };
        Ok(this)
    }
}
