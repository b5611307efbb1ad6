//! Make variables and `$(location)`.

use std::collections::HashMap;

use unbazel_config::Reader;
use unbazel_ir::shell::{is_one_word, quote, split};
use unbazel_ir::{Condition, FastMap, File, Guarded, Label, List, Name, Root, Setting, TargetId};
use unbazel_loading::Loader;

use super::context::Context;
use super::lists::ListExt;
use super::node::{Analysis, Dep};

/// How deep one variable's value may name another.
const MAX_DEPTH: usize = 10;

/// The pieces of an expanded text, or the reason why it cannot be expanded.
type Pieces = Result<List<String>, String>;

/// Which path `$(location)` gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Location {
    ExecPath,
    RootPath,
}

/// Which references to expand. Other text is kept, and so is `$$` unless `variables` is on.
#[derive(Clone, Copy)]
pub(crate) struct Mode {
    pub locations: Option<Location>,
    pub variables: bool,
}

impl Mode {
    pub const BUILD: Mode = Mode { locations: Some(Location::ExecPath), variables: true };
    pub const RUN: Mode = Mode { locations: Some(Location::RootPath), variables: true };
}

#[derive(Clone)]
pub(crate) struct Expander {
    pub reader: Reader,
    pub id: TargetId,
    pub workspace_name: Name,
    targets: FastMap<Label, Dep>,
    /// The rule's own variables and those of its `toolchains`. Each is a list of text pieces, or
    /// the error to report if it is used.
    pub variables: HashMap<String, Pieces>,
}

impl Expander {
    pub fn new(reader: Reader, id: TargetId, workspace_name: Name) -> Self {
        Self { reader, id, workspace_name, targets: FastMap::default(), variables: HashMap::new() }
    }

    /// Lets `$(location)` name a target.
    pub fn know(&mut self, label: &Label, dep: &Dep) {
        self.targets.insert(label.clone(), dep.clone());
    }

    pub fn know_output(&mut self, label: &Label, file: File) {
        self.know(label, &Dep::Source(label.clone(), file));
    }

    /// Every file that `$(location)` can name.
    pub fn known_files(&self) -> Vec<File> {
        let files = |dep: &Dep| Vec::from_iter(dep.program().values().cloned());
        self.targets.values().flat_map(files).collect()
    }

    /// The pieces of the expanded text. Where a variable has several values, each is a piece.
    pub fn expand(&self, loader: &Loader, text: &str, mode: Mode) -> Pieces {
        self.expand_nested(loader, text, mode, 0)
    }

    fn expand_nested(&self, loader: &Loader, text: &str, mode: Mode, depth: usize) -> Pieces {
        if depth > MAX_DEPTH {
            return Err(format!("the Make variables in '{text}' refer to each other without end"));
        }
        let mut pieces = List::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            pieces.push(Condition::ALWAYS, before.to_owned());
            let reference = after.strip_prefix('(').and_then(|inner| inner.split_once(')'));
            if let (Some((call, next)), Some(location)) = (reference, mode.locations)
                && let Some(paths) = self.location(loader, call, location)?
            {
                pieces.extend(paths);
                rest = next;
                continue;
            }
            let (name, next) = match (reference, after.chars().next()) {
                _ if !mode.variables => ("$", after),
                (Some((call, _)), _) if mode.locations.is_none() && call.contains(' ') => {
                    ("$", after)
                }
                (Some(reference), _) => reference,
                (None, Some('$' | '@' | '<' | '^')) => after.split_at(1),
                (None, Some('(')) => return Err(format!("'$(' is never closed in '{text}'")),
                (None, _) => {
                    return Err(format!(
                        "a lone '$' in '{text}'; write '$$' for a dollar, or '$(NAME)' for a Make variable"
                    ));
                }
            };
            match (name, self.variables.get(name)) {
                ("$", _) => pieces.push(Condition::ALWAYS, "$".to_owned()),
                (_, Some(own)) => pieces.extend(own.clone()?),
                (_, None) => {
                    let undefined = || {
                        format!(
                            "$({name}) is not defined; if a --define gives it, name a value in .bazelrc or under [flags] in unbazel.toml"
                        )
                    };
                    for value in self.builtin(name).ok_or_else(undefined)? {
                        let nested = self.expand_nested(loader, &value.value, mode, depth + 1)?;
                        pieces.extend_when(&value.when, &nested);
                    }
                }
            }
            rest = next;
        }
        pieces.push(Condition::ALWAYS, rest.to_owned());
        Ok(pieces)
    }

    /// The possible values of a variable that the configuration defines. It is undefined in a
    /// configuration where none of their conditions holds.
    pub fn builtin(&self, name: &str) -> Option<List<String>> {
        let values = match name {
            "BINDIR" | "GENDIR" => {
                return Some(List::always([Root::Bin(self.id.variant.clone()).path().to_string()]));
            }
            "TARGET_CPU" => return Some(self.reader.legacy_cpus()),
            "COMPILATION_MODE" => self.reader.values(&Setting::CompilationMode),
            _ => {
                self.reader.settings.note_listing();
                self.reader.values(&Setting::Define(name.to_owned()))
            }
        };
        Some(values.map(ToString::to_string)).filter(|values| !values.is_empty())
    }

    /// `None` if `call` is not one of the location functions.
    fn location(
        &self,
        loader: &Loader,
        call: &str,
        location: Location,
    ) -> Result<Option<List<String>>, String> {
        let Some((function, label)) = call.split_once(' ') else { return Ok(None) };
        let singular = function.strip_suffix('s').unwrap_or(function);
        let path: fn(&File, &Name) -> String = match (singular, location) {
            ("execpath", _) | ("location", Location::ExecPath) => |it, _| explicit(it.exec_text()),
            ("rootpath", _) | ("location", Location::RootPath) => {
                |it, _| explicit(it.location.short_path())
            }
            ("rlocationpath", _) => {
                |it, workspace| it.location.runfiles_path(workspace).to_string()
            }
            _ => return Ok(None),
        };
        let label =
            loader.label(label.trim(), &self.id.label.package).map_err(|it| it.to_string())?;
        let problem = |text: &str| format!("{label} in $({function}) {text}");
        let dep = self.targets.get(&label);
        let dep = dep.ok_or_else(|| problem("is not a declared prerequisite of this rule"))?;
        let files = dep.files();
        let files = if files.len() == 1 { files } else { dep.program() };
        let mut paths = Vec::from_iter(files.map(|file| quote(&path(file, &self.workspace_name))));
        paths.sort_by(|a, b| a.value.cmp(&b.value));
        let certain = paths.iter().filter(|path| path.when.is_always()).count();
        if paths.is_empty() {
            return Err(problem("has no files"));
        } else if singular == function && certain > 1 {
            return Err(problem(&format!("has {certain} files; use $({function}s)")));
        }
        Ok(Some(spaced(&List::from_guarded(paths))))
    }
}

/// Puts `./` before a bare file name as Bazel does, so that a shell does not search `PATH` for it.
pub(crate) fn explicit(path: String) -> String {
    if path.contains('/') { path } else { format!("./{path}") }
}

/// Joins conditional words with spaces, such that no configuration gets a stray space.
pub(crate) fn spaced(words: &List<String>) -> List<String> {
    let mut pieces = List::new();
    let mut any_before = Condition::never();
    for (when, run) in words.runs() {
        pieces.push(when.and(&any_before).simplified(), " ".to_owned());
        let words: Vec<_> = run.iter().map(|word| word.value.as_str()).collect();
        pieces.push(when.clone(), words.join(" "));
        any_before = any_before.or(when).simplified();
    }
    pieces
}

impl Context<'_, '_> {
    /// Expands `text`, which the attribute `name` holds under `when`, into pieces. Returns `None`
    /// if that fails, which makes the target unbuildable under `when`.
    pub fn expand(
        &mut self,
        name: &str,
        when: &Condition,
        text: &str,
        mode: Mode,
    ) -> Analysis<Option<List<String>>> {
        let pieces = match self.expander.expand(self.analyzer.loader, text, mode) {
            Ok(pieces) => pieces,
            Err(it) => return self.error_when(when, format!("in '{name}': {it}")).map(|()| None),
        };
        // A --define that has no default leaves the variable undefined where it is unset.
        for (variable, _) in text.split("$(").skip(1).filter_map(|rest| rest.split_once(')')) {
            if !variable.contains(' ')
                && !self.expander.variables.contains_key(variable)
                && !text.contains(&format!("$$({variable})"))
            {
                let defined = self.expander.builtin(variable).map(|values| values.when_any());
                self.require(&(!when).or(&defined.unwrap_or(Condition::ALWAYS)));
            }
        }
        Ok(Some(pieces))
    }

    /// The alternatives of `text`, expanded.
    pub fn expand_whole(
        &mut self,
        name: &str,
        when: &Condition,
        text: &str,
        mode: Mode,
    ) -> Analysis<List<String>> {
        if !text.contains('$') {
            return Ok(List::from_iter([(when.clone(), text.to_owned())]));
        }
        self.expand(name, when, text, mode)?
            .map_or(Ok(List::new()), |pieces| self.joined(when, &pieces))
    }

    /// The strings of an attribute, expanded.
    pub fn expanded(&mut self, name: &str, mode: Mode) -> Analysis<List<String>> {
        let (mut all, strings) = (List::new(), self.strings(name)?);
        if !strings.values().any(|text| text.contains('$')) {
            return Ok(strings);
        }
        for Guarded { when, value } in strings {
            match value.contains('$') {
                true => all.extend(self.expand_whole(name, &when, &value, mode)?),
                false => all.push(when, value),
            }
        }
        Ok(all)
    }

    /// The strings of an attribute, expanded and then split as a shell would.
    pub fn words(&mut self, name: &str, mode: Mode) -> Analysis<List<String>> {
        let (mut words, texts) = (List::new(), self.expanded(name, mode)?);
        if texts.values().all(|text| is_one_word(text)) {
            return Ok(texts);
        }
        for Guarded { when, value } in texts {
            match split(&value) {
                Ok(split) => words.extend(split.into_iter().map(|word| (when.clone(), word))),
                Err(it) => self.error_when(&when, format!("in '{name}': {it} in {value}"))?,
            }
        }
        Ok(words)
    }
}
