//! `ctx.actions`.

use std::fmt::Write;

use anyhow::{Context, bail, ensure};
use parking_lot::Mutex;
use starlark::any::ProvidesStaticType;
use starlark::environment::{Methods, MethodsBuilder};
use starlark::eval::Evaluator;
use starlark::values::dict::DictRef;
use starlark::values::none::{NoneOr, NoneType};
use starlark::values::{StarlarkValue, Value, starlark_value};
use starlark::{methods_static, starlark_module};
use unbazel_dialect::{Deferred, Unknown, from_starlark, oracle, simple_value};
use unbazel_ir::shell::quote;
use unbazel_ir::{
    Action, ActionText, Command, Condition, Environment, ExecPath, FastMap, File, List,
};
use unbazel_loading::{Keywords, Signature, unknown_api};

use super::args::{Args, Argument, Options, word_of};
use super::cc_info::CcData;
use super::cc_program::Link;
use super::ctx::Ctx;
use super::file::{FileValue, file_of, files_of};
use super::unpack::{Sequence, keyword, list_of, string_pairs, unsupported};
use crate::engine::explicit;

/// The files and actions that one run of an implementation has registered.
#[derive(Default)]
pub(crate) struct Registered {
    pub declared: Vec<File>,
    /// Each action, with the files that it may run. Their owners become its tools.
    pub actions: List<(Action, List<File>)>,
    /// The index in `actions` of the first that makes each file.
    makers: FastMap<ExecPath, usize>,
    /// The compilation and the linking context of the library that an aspect has made, if any.
    pub library: Option<[CcData; 2]>,
    /// What `cc_common.link` makes, with the compilation and the linking context of that.
    pub link: Option<(Link, [CcData; 2])>,
}

#[derive(ProvidesStaticType)]
pub(crate) struct Actions(pub Ctx);

simple_value!(Actions, |this, f| write!(f, "actions for {}", this.0));

const SPAWN: Signature = Signature {
    function: "ctx.actions.run",
    translated: "arguments env input_manifests inputs outputs progress_message tools \
        use_default_shell_env",
    // These say only where, when and how often Bazel runs the command.
    harmless: "exec_group execution_requirements mnemonic resource_set toolchain unused_inputs_list",
};

/// What `run` and `run_shell` have in common.
struct Spawn {
    outputs: Vec<File>,
    inputs: List<File>,
    tools: List<File>,
    arguments: Vec<Argument>,
    env: Vec<(String, String)>,
    message: Option<String>,
    environment: Environment,
    /// The caller's variables that it gets, whatever its environment is.
    inherited: &'static [&'static str],
}

/// An action with this mnemonic inherits the C compiler's variables. Preludes use it.
const COMPILING: &str = "UnbazelCompiling";
/// One with this mnemonic is told the toolchain of the generated build.
const WITH_TOOLCHAIN: &str = "UnbazelToolchain";
/// So is this one, which also gets the variables that tell MSVC where its files are.
const WITH_WINDOWS_TOOLCHAIN: &str = "UnbazelWindowsToolchain";
/// One with this mnemonic looks for the builder's JDK.
const WITH_JDK: &str = "UnbazelJdk";
const COMPILER_VARIABLES: [&str; 8] =
    ["AR", "CC", "CFLAGS", "CPPFLAGS", "CXX", "CXXFLAGS", "LDFLAGS", "RANLIB"];

impl Actions {
    fn declare(
        &self,
        name: &str,
        sibling: NoneOr<&FileValue>,
        is_directory: bool,
    ) -> anyhow::Result<FileValue> {
        let mut file = File { is_directory, ..File::generated(&self.0.inputs.expander.id, "") };
        let package = file.location.path.clone();
        let folder = sibling.into_option().and_then(|sibling| sibling.0.location.path.parent());
        let path = folder.as_ref().unwrap_or(&package).join(&from_starlark(name));
        let path = path.filter(|path| path.below(&package).is_some_and(|rest| !rest.is_empty()));
        file.location.path =
            path.with_context(|| format!("the output '{name}' is not inside the package"))?;
        self.0.registered.lock().declared.push(file.clone());
        Ok(FileValue(file))
    }

    fn register(&self, action: Action, tools: List<File>) -> anyhow::Result<NoneType> {
        self.register_each(List::always([(action, tools)]))
    }

    /// Registers the alternatives of one action, which have the same outputs.
    fn register_each(&self, alternatives: List<(Action, List<File>)>) -> anyhow::Result<NoneType> {
        let Registered { actions, makers, .. } = &mut *self.0.registered.lock();
        for output in alternatives.values().take(1).flat_map(|(action, _)| &action.outputs) {
            let path = &output.location.path;
            let is_own = output.owner.as_ref() == Some(&self.0.inputs.expander.id);
            ensure!(is_own, "{path} is not an output of this target");
            let index = *makers.entry(output.location.clone()).or_insert(actions.len());
            if index < actions.len() {
                // Bazel lets the same action be registered twice.
                let earlier = actions.values().skip(index).take(alternatives.len());
                let is_same = earlier.map(|it| &it.0).eq(alternatives.values().map(|it| &it.0));
                ensure!(is_same, "two different actions generate {path}");
                return Ok(NoneType);
            }
        }
        actions.extend(alternatives);
        Ok(NoneType)
    }

    fn simple(
        &self,
        output: File,
        input: Option<File>,
        command: Command,
    ) -> anyhow::Result<NoneType> {
        self.register(Action::new(vec![output], List::always(input), command), List::new())
    }

    fn spawn(&self, given: &Keywords) -> anyhow::Result<Spawn> {
        SPAWN.check(given)?;
        let get = |name| keyword(given, name);
        let outputs: Vec<File> = files_of(get("outputs"))?.values().cloned().collect();
        let first = outputs.first().context("an action needs outputs")?.clone();
        let (mut inputs, mut arguments) = (files_of(get("inputs"))?, Vec::new());
        let listed = get("arguments").map(|list| list_of(list).context("arguments must be a list"));
        for (index, argument) in listed.transpose()?.unwrap_or_default().into_iter().enumerate() {
            let Some(words) = Args::from_value(argument).map(|args| args.0.lock().clone()) else {
                let (is_string, kind) = (argument.unpack_str().is_some(), argument.get_type());
                ensure!(is_string, "arguments must be strings or Args, but one is {kind}");
                arguments.push(Argument::Word(word_of(argument)));
                continue;
            };
            let Some((prefix, suffix)) = &words.param_file else {
                arguments.extend(words.arguments().cloned());
                continue;
            };
            let (content, kept) = words.spill()?;
            let mut file = File { is_directory: false, ..first.clone() };
            let path = &mut file.location.path;
            let name = format!("{}-{index}.params", path.file_name());
            *path = path.parent().unwrap_or_default().child(&name);
            arguments.push(Argument::Word(format!("{prefix}{}{suffix}", file.exec_path())));
            arguments.extend(kept.into_iter().map(Argument::Word));
            inputs.push(Condition::ALWAYS, file.clone());
            self.simple(file, None, Command::Write { content: content.into() })?;
        }
        let env = get("env").map(|env| DictRef::from_value(env).context("env must be a dict"));
        let env = string_pairs(env.transpose()?);
        let first_input = inputs.values().next().map(|file| file.exec_text()).unwrap_or_default();
        let fill = |text: String| {
            text.replace("%{label}", &self.0.inputs.rule.label.to_string())
                .replace("%{output}", &first.exec_path())
                .replace("%{input}", &first_input)
        };
        let mut tools = files_of(get("tools"))?;
        // Manifests are the older way to bring the runfiles of the programs among the inputs.
        if get("input_manifests").is_some() {
            tools.extend(inputs.clone());
        }
        let mnemonic = get("mnemonic").map(word_of);
        Ok(Spawn {
            message: get("progress_message").map(word_of).map(fill),
            inherited: match mnemonic.as_deref() {
                Some(COMPILING) => &COMPILER_VARIABLES,
                Some(WITH_WINDOWS_TOOLCHAIN) => &["INCLUDE", "LIB"],
                Some(WITH_JDK) => &["JAVA_HOME"],
                _ => &[],
            },
            environment: match get("use_default_shell_env").is_some_and(Value::to_bool) {
                _ if matches!(
                    mnemonic.as_deref(),
                    Some(WITH_TOOLCHAIN | WITH_WINDOWS_TOOLCHAIN)
                ) =>
                {
                    Environment::Toolchain
                }
                true => Environment::DefaultShell,
                false => Environment::Minimal,
            },
            env,
            tools,
            outputs,
            inputs,
            arguments,
        })
    }

    fn finish(&self, mut spawn: Spawn, command: Command) -> anyhow::Result<NoneType> {
        spawn.inputs.extend(spawn.tools.clone());
        let more_env = spawn.inherited.iter().map(|name| (*name).to_owned()).collect();
        let Spawn { outputs, inputs, tools, message, environment, .. } = spawn;
        oracle::count_listed(inputs.len());
        let action = Action::new(outputs, inputs.merged(), command);
        self.register(Action { message, environment, more_env, ..action }, tools)
    }
}

impl Spawn {
    /// A script that runs `body` with the environment and with the arguments as `$@`.
    fn script(&self, body: &str) -> anyhow::Result<Command> {
        let mut script = String::new();
        for (name, value) in &self.env {
            writeln!(script, "export {}", quote(&format!("{name}={value}")))?;
        }
        let runs = self.arguments.chunk_by(|a, b| a.word().is_some() && b.word().is_some());
        for (index, run) in runs.enumerate() {
            if let [Argument::Folder { path, before_each, affixes: (prefix, suffix) }] = run {
                let before = before_each.as_deref().map(quote).unwrap_or_default();
                let [prefix, suffix] = [prefix, suffix]
                    .map(|text| if text.is_empty() { String::new() } else { quote(text) });
                writeln!(script, "while IFS= read -r file; do")?;
                writeln!(script, "  set -- \"$@\" {before} {prefix}\"$file\"{suffix}")?;
                writeln!(script, "done < <(find -L {} -type f | LC_ALL=C sort)", quote(path))?;
            } else {
                let words: Vec<_> = run.iter().filter_map(Argument::word).map(quote).collect();
                let earlier = if index == 0 { "" } else { "\"$@\" " };
                writeln!(script, "set -- {earlier}{}", words.join(" "))?;
            }
        }
        Ok(Command::Shell { script: List::always([(script + body).into()]) })
    }
}

/// `ctx.actions.template_dict()`.
#[derive(Default, ProvidesStaticType)]
struct TemplateDict(Mutex<Vec<(String, String)>>);

simple_value!(TemplateDict, |_this, f| f.write_str("<TemplateDict>"));

methods_static!(TEMPLATE_METHODS = template_methods);

#[starlark_value(type = "TemplateDict")]
impl<'v> StarlarkValue<'v> for TemplateDict {
    fn get_methods() -> Option<&'static Methods> {
        Some(TEMPLATE_METHODS.methods())
    }
}

fn add_substitution<'v>(this: Value<'v>, key: Value, text: String) -> anyhow::Result<Value<'v>> {
    let dict = TemplateDict::from_value(this).context("expected a TemplateDict")?;
    dict.0.lock().push((word_of(key), text));
    Ok(this)
}

#[starlark_module]
fn template_methods(builder: &mut MethodsBuilder) {
    fn add<'v>(this: Value<'v>, key: Value<'v>, value: Value<'v>) -> anyhow::Result<Value<'v>> {
        add_substitution(this, key, word_of(value))
    }

    fn add_joined<'v>(
        this: Value<'v>,
        key: Value<'v>,
        values: Value<'v>,
        #[starlark(kwargs)] options: Keywords<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        let text = Options(options).joined(values, eval)?.unwrap_or_default();
        Ok(add_substitution(this, key, text)?)
    }
}

methods_static!(METHODS = methods);

#[starlark_value(type = "actions")]
impl<'v> StarlarkValue<'v> for Actions {
    fn get_methods() -> Option<&'static Methods> {
        Some(METHODS.methods())
    }
}

#[starlark_module]
fn methods(builder: &mut MethodsBuilder) {
    fn declare_file(
        this: &Actions,
        filename: &str,
        #[starlark(default = NoneOr::None)] sibling: NoneOr<&FileValue>,
    ) -> anyhow::Result<FileValue> {
        this.declare(filename, sibling, false)
    }

    fn declare_directory(
        this: &Actions,
        filename: &str,
        #[starlark(default = NoneOr::None)] sibling: NoneOr<&FileValue>,
    ) -> anyhow::Result<FileValue> {
        this.declare(filename, sibling, true)
    }

    #[starlark(attribute)]
    fn declare_symlink(this: &Actions) -> starlark::Result<Unknown> {
        let _ = this;
        Ok(unknown_api("ctx.actions.declare_symlink"))
    }

    fn args(#[starlark(this)] _this: &Actions) -> anyhow::Result<Args> {
        Ok(Args::default())
    }

    fn template_dict(#[starlark(this)] _this: &Actions) -> anyhow::Result<TemplateDict> {
        Ok(TemplateDict::default())
    }

    fn do_nothing<'v>(
        this: &Actions,
        #[starlark(kwargs)] given: Keywords<'v>,
    ) -> anyhow::Result<NoneType> {
        let _ = (this, given);
        Ok(NoneType)
    }

    /// Every output is executable under Bazel, so `is_executable` changes nothing.
    fn write<'v>(
        this: &Actions,
        #[starlark(args)] values: Sequence<Value<'v>>,
        #[starlark(kwargs)] given: Keywords<'v>,
    ) -> anyhow::Result<NoneType> {
        let mut given = given;
        given.extend(["output", "content"].into_iter().zip(values));
        let harmless = "execution_requirements is_executable mnemonic";
        Signature { function: "ctx.actions.write", translated: "content output", harmless }
            .check(&given)?;
        let content = *given.get("content").context("write() needs content")?;
        let output = file_of(*given.get("output").context("write() needs an output")?)?;
        let deferred = Deferred::from_value(content).and_then(Deferred::texts);
        let contents = match (deferred, Args::from_value(content), content.unpack_str()) {
            (Some(texts), ..) => texts.map(|text| from_starlark(text).into_owned()),
            (_, Some(args), _) => List::always([args.0.lock().spill()?.0]),
            (.., Some(_)) => List::always([word_of(content)]),
            _ => bail!("the content must be a string or Args, but is {}", content.get_type()),
        };
        this.register_each(contents.map(|content| {
            let command = Command::Write { content: content.clone().into() };
            (Action::new(vec![output.clone()], List::new(), command), List::new())
        }))
    }

    fn expand_template<'v>(
        this: &Actions,
        template: Value<'v>,
        output: Value<'v>,
        #[starlark(kwargs)] given: Keywords<'v>,
    ) -> anyhow::Result<NoneType> {
        let (function, translated) =
            ("ctx.actions.expand_template", "computed_substitutions substitutions");
        Signature { function, translated, harmless: "is_executable" }.check(&given)?;
        let dict =
            |it: &Value<'v>| DictRef::from_value(*it).context("substitutions must be a dict");
        let mut substitutions = string_pairs(given.get("substitutions").map(dict).transpose()?);
        let computed = keyword(&given, "computed_substitutions").and_then(TemplateDict::from_value);
        substitutions.extend(computed.into_iter().flat_map(|dict| dict.0.lock().clone()));
        let (template, substitutions) =
            (file_of(template)?, List::always(with_texts(substitutions)));
        let input = Some(template.clone());
        this.simple(file_of(output)?, input, Command::Template { template, substitutions })
    }

    fn symlink<'v>(
        this: &Actions,
        output: Value<'v>,
        #[starlark(kwargs)] given: Keywords<'v>,
    ) -> anyhow::Result<NoneType> {
        let harmless = "is_executable progress_message use_exec_root_for_source";
        Signature { function: "ctx.actions.symlink", translated: "target_file", harmless }
            .check(&given)?;
        let unresolved = || unsupported("ctx.actions.symlink(target_path)");
        let target = file_of(keyword(&given, "target_file").ok_or_else(unresolved)?)?;
        this.simple(file_of(output)?, Some(target.clone()), Command::Symlink { target })
    }

    fn run<'v>(
        this: &Actions,
        executable: Value<'v>,
        #[starlark(kwargs)] given: Keywords<'v>,
    ) -> anyhow::Result<NoneType> {
        let mut spawn = this.spawn(&given)?;
        let program = if executable.unpack_str().is_some() {
            word_of(executable)
        } else {
            let file = file_of(executable)?;
            spawn.tools.push(Condition::ALWAYS, file.clone());
            explicit(file.exec_text())
        };
        let argv = [Some(&*program)].into_iter().chain(spawn.arguments.iter().map(Argument::word));
        let command = match argv.map(|word| Some((Condition::ALWAYS, word?.into()))).collect() {
            Some(argv) => Command::Run { argv, env: with_texts(spawn.env.clone()) },
            None => spawn.script(&format!("exec {} \"$@\"\n", quote(&program)))?,
        };
        this.finish(spawn, command)
    }

    fn run_shell<'v>(
        this: &Actions,
        command: Value<'v>,
        #[starlark(kwargs)] given: Keywords<'v>,
    ) -> anyhow::Result<NoneType> {
        let kind = command.get_type();
        ensure!(command.unpack_str().is_some(), "the command must be a string, but is {kind}");
        let spawn = this.spawn(&given)?;
        let command = spawn.script(&word_of(command))?;
        this.finish(spawn, command)
    }
}

fn with_texts(pairs: Vec<(String, String)>) -> Vec<(String, ActionText)> {
    pairs.into_iter().map(|(key, value)| (key, value.into())).collect()
}
