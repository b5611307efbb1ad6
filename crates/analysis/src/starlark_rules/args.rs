//! `Args`, the command-line builder that `ctx.actions.args()` returns.

use std::fmt::Write;

use anyhow::{Context, bail};
use indexmap::IndexSet;
use parking_lot::Mutex;
use starlark::any::ProvidesStaticType;
use starlark::environment::{Methods, MethodsBuilder};
use starlark::eval::Evaluator;
use starlark::values::{StarlarkValue, Value, starlark_value};
use starlark::{methods_static, starlark_module};
use unbazel_dialect::{Depset, from_starlark, simple_value, to_str};
use unbazel_ir::shell::quote;
use unbazel_loading::{Keywords, unknown_api};

use super::file::FileValue;
use super::unpack::{keyword, unsupported};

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

impl Argument {
    pub fn word(&self) -> Option<&str> {
        if let Self::Word(word) = self { Some(word) } else { None }
    }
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
    /// The arguments, grouped by the call that added them.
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
            let words = words_of(group)?;
            match (self.format, words.as_slice()) {
                (Format::Shell, _) => text.extend(words.iter().map(|word| quote(word) + "\n")),
                (Format::Multiline, _) => text.extend(words.iter().flat_map(|&word| [word, "\n"])),
                (Format::FlagPerLine, [flag, values @ ..]) if flag.starts_with("--") => {
                    let equals = if values.is_empty() { "" } else { "=" };
                    writeln!(text, "{flag}{equals}{}", values.join(" "))?
                }
                (Format::FlagPerLine, _) => kept.extend(words.into_iter().map(str::to_owned)),
            }
        }
        Ok((text, kept))
    }
}

fn unknown_files() -> anyhow::Error {
    unsupported("Args that map, join or spill the files of a declared directory")
}

fn words_of(arguments: &[Argument]) -> anyhow::Result<Vec<&str>> {
    arguments.iter().map(|argument| argument.word().ok_or_else(unknown_files)).collect()
}

#[derive(Default, ProvidesStaticType)]
pub(super) struct Args(pub Mutex<Words>);

simple_value!(Args, |_this, f| f.write_str("<Args>"));

/// The text before and after the one `%s`.
fn affixes(format: &str) -> anyhow::Result<(String, String)> {
    let unescape = |piece: &str| from_starlark(&piece.replace('\0', "%")).into_owned();
    match format.replace("%%", "\0").split("%s").collect::<Vec<_>>()[..] {
        [before, after] => Ok((unescape(before), unescape(after))),
        _ => bail!("the format \"{format}\" must have exactly one %s"),
    }
}

pub(crate) fn word_of(value: Value) -> String {
    FileValue::from_value(value)
        .map_or_else(|| from_starlark(&to_str(value)).into_owned(), |file| file.0.exec_text())
}

/// The keyword arguments of `add_all` and `add_joined`.
pub(crate) struct Options<'v>(pub Keywords<'v>);

impl<'v> Options<'v> {
    fn get(&self, name: &str) -> Option<Value<'v>> {
        keyword(&self.0, name)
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
        let values = match Depset::from_value(values) {
            Some(set) => set.to_list(heap),
            None => values.iterate(heap)?.collect(),
        };
        let (prefix, suffix) = self.affixes("format_each")?;
        let mut items = Vec::new();
        for value in values {
            let is_folder = FileValue::from_value(value).is_some_and(|file| file.0.is_directory)
                && self.is_on("expand_directories", true);
            let mapped = match self.get("map_each") {
                Some(_) if is_folder => return Err(unknown_files().into()),
                None if is_folder => {
                    let (path, before_each) = (word_of(value), self.text("before_each"));
                    let affixes = (prefix.clone(), suffix.clone());
                    items.push(Argument::Folder { path, before_each, affixes });
                    continue;
                }
                None => vec![value],
                Some(function) => {
                    let spec = function.parameters_spec();
                    let takes_expander = spec.is_some_and(|spec| !spec.can_fill_with_args(1, &[]));
                    // On the frozen heap, the `Unknown` is a gap only if the function uses it.
                    let expander = || eval.frozen_heap().alloc(unknown_api("DirectoryExpander"));
                    let expander = takes_expander.then(|| expander().to_value());
                    let arguments: Vec<_> = [value].into_iter().chain(expander).collect();
                    match eval.eval_function(function, &arguments, &[])? {
                        none if none.is_none() => Vec::new(),
                        text if text.unpack_str().is_some() => vec![text],
                        list => list.iterate(heap)?.collect(),
                    }
                }
            };
            let format = |value| Argument::Word(format!("{prefix}{}{suffix}", word_of(value)));
            items.extend(mapped.into_iter().map(format));
        }
        let is_unique = self.is_on("uniquify", false);
        Ok(if is_unique { Vec::from_iter(IndexSet::<_>::from_iter(items)) } else { items })
    }

    /// Returns `None` if there is nothing to join and `omit_if_empty` is on.
    pub fn joined(
        &self,
        values: Value<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Option<String>> {
        let items = self.items(values, eval)?;
        let words = words_of(&items)?;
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
        #[starlark(kwargs)] options: Keywords<'v>,
    ) -> anyhow::Result<Value<'v>> {
        let (name, value) = named(arg_name_or_value, value);
        if let kind @ ("list" | "tuple" | "depset") = value.get_type() {
            bail!("Args.add() takes one value; use add_all() or add_joined() for a {kind}");
        }
        let (prefix, suffix) = Options(options).affixes("format")?;
        let word = Argument::Word(format!("{prefix}{}{suffix}", word_of(value)));
        Ok(push(this, name.into_iter().chain([word])))
    }

    fn add_all<'v>(
        this: Value<'v>,
        arg_name_or_values: Value<'v>,
        values: Option<Value<'v>>,
        #[starlark(kwargs)] options: Keywords<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        let ((name, values), options) = (named(arg_name_or_values, values), Options(options));
        let items = options.items(values, eval)?;
        if items.is_empty() && options.is_on("omit_if_empty", true) {
            return Ok(this);
        }
        let word = |name| options.text(name).map(Argument::Word);
        let before = |item: &Argument| item.word().and_then(|_| word("before_each"));
        let items = items.into_iter().flat_map(|item| before(&item).into_iter().chain([item]));
        Ok(push(this, name.into_iter().chain(items).chain(word("terminate_with"))))
    }

    fn add_joined<'v>(
        this: Value<'v>,
        arg_name_or_values: Value<'v>,
        values: Option<Value<'v>>,
        #[starlark(kwargs)] options: Keywords<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        let (name, values) = named(arg_name_or_values, values);
        let Some(word) = Options(options).joined(values, eval)? else { return Ok(this) };
        Ok(push(this, name.into_iter().chain([Argument::Word(word)])))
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
