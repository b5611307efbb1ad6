//! Prints the IR for a person to read: a line for each value, and nothing for an empty field.
//!
//! Every struct is taken apart field by field, so that a new field cannot be left out unnoticed.

use std::fmt::{Debug, Display};

use unbazel_ir::{
    Action, ActionText, Cc, CcBinary, CcLibrary, Command, Condition, Fragment, Kind, List, Piece,
    Project, Provenance, PyBinary, Runfiles, RustCrate, Target, TestRun, When, Word,
};

#[derive(Default)]
struct Printer {
    text: String,
    depth: usize,
}

pub fn project(project: &Project) -> String {
    let mut out = Printer::default();
    out.line(format_args!("project {}", project.name));
    for info in &project.settings {
        let heading = format!("setting {} ({:?})", info.setting, info.kind);
        out.block(heading, |out| out.list("default", &info.default, |it| format!("\"{it}\"")));
    }
    for target in project.targets() {
        out.text.push('\n');
        out.block(format!("{} {}", target.rule, target.id), |out| out.target(target));
    }
    out.text
}

fn debug(value: &impl Debug) -> String {
    format!("{value:?}").trim_matches('"').to_owned()
}

fn word(word: &Word) -> String {
    let piece = |piece: &Piece| match piece {
        Piece::Text(text) => text.clone(),
        Piece::Path(path) => format!("<{}>", path.exec_text()),
    };
    word.0.iter().map(piece).collect()
}

pub fn text(text: &ActionText) -> String {
    let fragment = |fragment: &Fragment| match fragment {
        Fragment::Literal(text) => text.replace('\n', "\\n"),
        Fragment::Path(role, path) => format!("<{role:?} {}>", path.exec_text()),
    };
    text.0.iter().map(fragment).collect()
}

impl Printer {
    fn line(&mut self, line: impl Display) {
        self.text += format!("{}{line}", "  ".repeat(self.depth)).trim_end();
        self.text.push('\n');
    }

    fn block(&mut self, heading: impl Display, body: impl FnOnce(&mut Self)) {
        self.line(heading);
        self.depth += 1;
        body(self);
        self.depth -= 1;
    }

    fn each(&mut self, name: &str, values: impl IntoIterator<Item = impl Display>) {
        match Vec::from_iter(values).as_slice() {
            [] => {}
            [only] => self.line(format_args!("{name}: {only}")),
            all => self.block(format!("{name}:"), |out| all.iter().for_each(|it| out.line(it))),
        }
    }

    fn list<T>(&mut self, name: &str, list: &List<T>, show: impl Fn(&T) -> String) {
        let lines = list.iter().map(|item| match item.when.is_always() {
            true => show(&item.value),
            false => format!("{}  if {}", show(&item.value), item.when),
        });
        self.each(name, lines);
    }

    fn flag(&mut self, name: &str, when: &Condition) {
        match when.is_always() {
            true => self.line(name),
            false if when.is_never() => {}
            false => self.line(format_args!("{name}  if {when}")),
        }
    }

    fn target(&mut self, target: &Target) {
        #[rustfmt::skip]
        let Target {
            id: _, rule: _, rule_sort, provenance, comment, when, by_default, skipped, left_out, testonly,
            public, tags, kind, files, actions, executable, runfiles, test, pip_requirements,
        } = target;
        let flags = [(by_default, "by default"), (testonly, "testonly"), (public, "public")];
        let flags = flags.into_iter().filter(|(is_set, _)| **is_set).map(|(_, name)| name);
        self.line(Vec::from_iter([&*debug(rule_sort)].into_iter().chain(flags)).join(", "));
        self.each("comment", comment);
        self.provenance(provenance);
        let When { compatible, analysable, translated, buildable } = when;
        for (name, when) in [
            ("compatible if", compatible),
            ("analysable if", analysable),
            ("translated if", translated),
            ("buildable if", buildable),
        ] {
            self.each(name, (!when.is_always()).then_some(when));
        }
        self.flag("skipped", skipped);
        self.list("left out by", left_out, ToString::to_string);
        self.each("tags", tags);
        self.kind(kind);
        self.list("files", files, debug);
        self.list("executable", executable, debug);
        for action in actions {
            self.flag("action", &action.when);
            self.depth += 1;
            self.action(&action.value);
            self.depth -= 1;
        }
        let Runfiles { files, symlinks, deps } = runfiles;
        self.list("runfiles", files, debug);
        self.list("runfiles links", symlinks, debug);
        self.list("runfiles of", deps, debug);
        if let Some(TestRun { args, env, inherited_env, shards, timeout, size, flaky }) = test {
            self.block(format!("test: {size}, {timeout} s"), |out| {
                out.flag("flaky", &Condition::constant(*flaky));
                out.list("args", args, Clone::clone);
                out.list("env", env, |(name, value)| format!("{name}={value}"));
                out.list("inherited env", inherited_env, Clone::clone);
                out.list("shards", shards, debug);
            });
        }
        self.each("pip", pip_requirements);
    }

    fn provenance(&mut self, Provenance { call, lists, label_lists }: &Provenance) {
        if let Some(call) = call {
            let name = call.generator.iter();
            self.each("from", name.map(|name| format!("{name}(), first {}", call.first_target)));
            let items = call.item_comments.iter();
            self.each("beside", items.map(|it| format!("{}  # {}", it.item, it.comment.join(" "))));
        }
        for list in lists {
            let name = format!("{} has {} of {}", list.attribute, list.name, list.file);
            self.list(&name, &list.items, Clone::clone);
        }
        self.each("names", label_lists.iter().map(|(name, labels)| format!("{name} = {labels:?}")));
    }

    fn kind(&mut self, kind: &Kind) {
        match kind {
            Kind::Files => {}
            Kind::CcLibrary(library) => self.block("C/C++ library", |out| {
                let CcLibrary {
                    cc,
                    alwayslink,
                    linkstatic,
                    virtual_includes,
                    searched_prefixes,
                    bundling: _,
                    archive,
                } = &**library;
                out.cc(cc);
                out.flag("alwayslink", alwayslink);
                out.flag("linkstatic", linkstatic);
                out.list("virtual includes", virtual_includes, debug);
                out.list("searched prefixes", searched_prefixes, debug);
                out.each("archive", archive.iter().map(debug));
            }),
            Kind::CcBinary(binary) => self.block("C/C++ program", |out| {
                let CcBinary { cc, output, linkshared, linkstatic } = &**binary;
                out.cc(cc);
                out.each("output", [debug(output)]);
                out.flag("linkshared", &Condition::constant(*linkshared));
                out.flag("linkstatic", linkstatic);
            }),
            Kind::PyBinary(PyBinary { launcher, main, imports, create_init }) => {
                self.block("Python program", |out| {
                    out.each("launcher", [debug(launcher)]);
                    out.list("main", main, debug);
                    out.list("imports", imports, debug);
                    out.flag("creates __init__.py", &Condition::constant(*create_init));
                });
            }
            Kind::Rust(rust) => self.block(format!("Rust {:?}", rust.kind), |out| out.rust(rust)),
            Kind::External(external) => self.line(debug(external)),
        }
    }

    fn cc(&mut self, cc: &Cc) {
        #[rustfmt::skip]
        let Cc {
            srcs, src_globs, hdrs, other_hdrs, prebuilt, deps, implementation_deps, defines, local_defines,
            includes, copts, conlyopts, cxxopts, per_file_copts, toolchain, linkopts, linker_inputs, cuda,
            compiler_inputs, exports_all_symbols, static_msvcrt, has_no_public_headers: _, has_relative_paths: _,
        } = cc;
        self.list("srcs", srcs, debug);
        self.list("globs", src_globs, debug);
        self.list("hdrs", hdrs, debug);
        self.list("other hdrs", other_hdrs, debug);
        self.list("compiler inputs", compiler_inputs, debug);
        self.each("exports all symbols", exports_all_symbols);
        self.each("static MSVC runtime", static_msvcrt);
        self.list("prebuilt", prebuilt, debug);
        self.list("deps", deps, debug);
        self.list("implementation deps", implementation_deps, debug);
        self.list("defines", defines, Clone::clone);
        self.list("local defines", local_defines, Clone::clone);
        self.list("includes", includes, |it| format!("{:?} {}", it.kind, it.folder.exec_text()));
        self.list("copts", copts, word);
        self.list("conlyopts", conlyopts, word);
        self.list("cxxopts", cxxopts, word);
        self.list("per-file copts", per_file_copts, |(file, it)| format!("{file:?} {}", word(it)));
        self.each("toolchain", toolchain.iter().map(debug));
        self.list("linkopts", linkopts, word);
        self.list("linker inputs", linker_inputs, debug);
        self.each("cuda", cuda.iter().map(debug));
    }

    fn rust(&mut self, rust: &RustCrate) {
        #[rustfmt::skip]
        let RustCrate {
            kind: _, root_text: _, mentions: _, is_published: _, lints, name, edition, version, root, srcs, compile_data, deps, native_deps,
            build_script, features, rustc_flags, rustc_env, output,
        } = rust;
        self.line(format_args!("{name} {version}, edition {edition}: {root:?} to {output:?}"));
        self.list("srcs", srcs, debug);
        self.list("compile data", compile_data, debug);
        self.list("deps", deps, debug);
        self.list("native deps", native_deps, debug);
        self.list("build script", build_script, debug);
        self.list("features", features, Clone::clone);
        self.list("flags", rustc_flags, word);
        self.each("lints", lints.iter().map(debug));
        self.list("env", rustc_env, |(name, value)| format!("{name}={}", word(value)));
    }

    fn action(&mut self, action: &Action) {
        let Action { outputs, inputs, tools, message, command, on_windows, environment, more_env } =
            action;
        self.each("message", message);
        self.each("outputs", outputs.iter().map(debug));
        self.list("inputs", inputs, debug);
        self.list("tools", tools, debug);
        self.each("environment", command.runs_a_program().then(|| debug(environment)));
        self.each("more env", more_env);
        on_windows.iter().for_each(|it| self.list(&debug(&it.shell), &it.script, text));
        let pair = |(key, value): &(String, ActionText)| format!("{key} = {}", text(value));
        match command {
            Command::Shell { script } => self.list("shell", script, text),
            Command::Run { argv, env } => {
                self.list("run", argv, text);
                self.each("env", env.iter().map(pair));
            }
            Command::Write { content } => self.each("write", [text(content)]),
            Command::Template { template, substitutions } => {
                self.each("template", [debug(template)]);
                self.list("replace", substitutions, pair);
            }
            Command::Symlink { target } => self.each("link to", [debug(target)]),
        }
    }
}
