//! Make variables and `$(location)`.

use std::collections::HashMap;

use unbazel_config::Reader;
use unbazel_ir::{Condition, FastMap, File, Guarded, Label, List, Name, Root, Setting, TargetId};
use unbazel_loading::Loader;

use super::context::Context;
use super::node::{Analysis, Dep};
use super::words::{is_one_word, quote, split};

/// How deep one variable's value may name another.
const MAX_DEPTH: usize = 10;

/// What `$(location)` gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Location {
    ExecPath,
    RootPath,
}

/// What to expand. The rest of the text is kept as it is, `$$` too unless both are on.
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
    /// A rule's own variables and those of its `toolchains`, as pieces of text or as what is wrong
    /// with using them.
    pub variables: HashMap<String, Result<List<String>, String>>,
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
        self.targets
            .values()
            .flat_map(|dep| dep.program().values().cloned().collect::<Vec<_>>())
            .collect()
    }

    /// The pieces of the expanded text. Where a variable has several values, each is a piece.
    pub fn expand(&self, loader: &Loader, text: &str, mode: Mode) -> Result<List<String>, String> {
        self.expand_nested(loader, text, mode, 0)
    }

    fn expand_nested(
        &self,
        loader: &Loader,
        text: &str,
        mode: Mode,
        depth: usize,
    ) -> Result<List<String>, String> {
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
                        pieces.extend_when(
                            &value.when,
                            &self.expand_nested(loader, &value.value, mode, depth + 1)?,
                        );
                    }
                }
            }
            rest = next;
        }
        pieces.push(Condition::ALWAYS, rest.to_owned());
        Ok(pieces)
    }

    /// The alternatives of a variable that the configuration gives. They may leave some out.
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
        let path: &dyn Fn(&File) -> String = match (singular, location) {
            ("execpath", _) | ("location", Location::ExecPath) => {
                &|file| explicit(file.exec_text())
            }
            ("rootpath", _) | ("location", Location::RootPath) => {
                &|file| explicit(file.location.short_path())
            }
            ("rlocationpath", _) => {
                &|file| file.location.runfiles_path(&self.workspace_name).to_string()
            }
            _ => return Ok(None),
        };
        let label = loader
            .label(label.trim(), &self.id.label.package)
            .map_err(|error| error.to_string())?;
        let dep = self.targets.get(&label).ok_or_else(|| {
            format!("{label} in $({function}) is not a declared prerequisite of this rule")
        })?;
        let files = dep.files();
        let files = if files.len() == 1 { files } else { dep.program() };
        let mut paths: Vec<Guarded<String>> =
            files.map(|file| quote(&path(file))).into_iter().collect();
        paths.sort_by(|a, b| a.value.cmp(&b.value));
        let certain = paths.iter().filter(|path| path.when.is_always()).count();
        if paths.is_empty() {
            return Err(format!("{label} in $({function}) has no files"));
        } else if singular == function && certain > 1 {
            return Err(format!(
                "{label} in $({function}) has {certain} files; use $({function}s)"
            ));
        }
        Ok(Some(spaced(&paths.into_iter().map(|path| (path.when, path.value)).collect())))
    }
}

/// As Bazel does, so that a shell runs the file and does not search for it.
pub(crate) fn explicit(path: String) -> String {
    if path.contains('/') { path } else { format!("./{path}") }
}

/// The pieces of a text that has a space between those of the words that are there.
pub(crate) fn spaced(words: &List<String>) -> List<String> {
    let mut pieces = List::new();
    let mut any_before = Condition::never();
    for (when, run) in words.runs() {
        pieces.push(when.and(&any_before).simplified(), " ".to_owned());
        pieces.push(
            when.clone(),
            run.iter().map(|word| word.value.as_str()).collect::<Vec<_>>().join(" "),
        );
        any_before = any_before.or(when).simplified();
    }
    pieces
}

impl Context<'_, '_> {
    /// The pieces of `text`, for an attribute that has it where `when` holds. `None` if the target
    /// cannot be built there.
    pub fn expand(
        &mut self,
        name: &str,
        when: &Condition,
        text: &str,
        mode: Mode,
    ) -> Analysis<Option<List<String>>> {
        match self.expander.expand(self.analyzer.loader, text, mode) {
            Ok(pieces) => {
                // A --define that has no default leaves the variable undefined where it is unset.
                for variable in
                    text.split("$(").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0))
                {
                    if !variable.contains(' ')
                        && !self.expander.variables.contains_key(variable)
                        && !text.contains(&format!("$$({variable})"))
                    {
                        let defined = self
                            .expander
                            .builtin(variable)
                            .map_or(Condition::ALWAYS, |values| values.when_any());
                        self.require(&(!when).or(&defined));
                    }
                }
                Ok(Some(pieces))
            }
            Err(problem) => {
                self.fail(when, self.error(format!("in '{name}': {problem}")).into()).map(|()| None)
            }
        }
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
            return Ok([(when.clone(), text.to_owned())].into_iter().collect());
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
                Err(problem) => self
                    .fail(&when, self.error(format!("in '{name}': {problem} in {value}")).into())?,
            }
        }
        Ok(words)
    }
}
