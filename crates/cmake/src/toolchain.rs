//! The choice of a compiler, and the options that it gets apart from those of rules.

use unbazel_ir::{
    Cc, Condition, ExecPath, Kind, Language, List, RelPath, Repo, Setting, ToolchainOptions, Word,
};

use crate::conditions::Body;
use crate::context::{Context, Scope};
use crate::output::{Output, include_last};
use crate::survey::languages;
use crate::syntax::{Arg, Command, Node, Test, set};
use crate::{mirror, words};

/// The file that keeps the `-std=` options of targets in force.
const STANDARDS: &str = "unbazel-cmake/standards.cmake";
/// The project's variable for the options of the workspace's own toolchain.
const OPTIONS: &str = "workspace toolchain";

/// The operating systems that `.bazelrc` can tell apart, by Bazel's names and by CMake's.
const HOSTS: [(&str, &str); 5] = [
    ("linux", "Linux"),
    ("osx", "Darwin"),
    ("windows", "Windows"),
    ("freebsd", "FreeBSD"),
    ("openbsd", "OpenBSD"),
];

/// Makes the compilers that the workspace names the default. This must come before `project()`, where
/// only the host is known.
pub fn default_compilers(cx: &Context) -> Vec<Node> {
    let compilers = &cx.project.baseline.compilers;
    let assign = |(name, value): &(String, String)| {
        Node::from(set(&format!("ENV{{{name}}}")).arg(Arg::from(value).quoted()))
    };
    let of_host = |(os, name): (&str, &str)| {
        let own = compilers.iter().filter(|it| it.when.holds(&|atom| atom.holds_for(&os.into())));
        let own: Vec<_> = own.map(|it| assign(&it.value)).collect();
        let is_host = Test::Equals { variable: "CMAKE_HOST_SYSTEM_NAME".into(), text: name.into() };
        (!own.is_empty()).then(|| Node::when(is_host, own, Vec::new()))
    };
    let nodes: Vec<_> = match compilers.iter().all(|it| it.when.is_always()) {
        true => compilers.values().map(assign).collect(),
        false => HOSTS.into_iter().filter_map(of_host).collect(),
    };
    let unless = |names: &[&str], nodes| {
        let is_chosen =
            Test::Any(names.iter().map(|&name| Test::Defined(name.to_owned())).collect());
        vec![Node::when(Test::Not(Box::new(is_chosen)), nodes, Vec::new())]
    };
    if nodes.is_empty() || !cx.survey.compilers.contains(&Language::C) {
        return Vec::new();
    }
    let nodes = unless(&["ENV{CC}", "ENV{CXX}", "CMAKE_C_COMPILER"], nodes);
    // `CMAKE_SYSTEM_NAME` is defined at this point only in a cross build or an enclosing project.
    let nodes = unless(&["CMAKE_CXX_COMPILER", "CMAKE_TOOLCHAIN_FILE", "CMAKE_SYSTEM_NAME"], nodes);
    [vec![Node::comment("This compiler is the default for a native build.")], nodes].concat()
}

/// The C++ standard that an option chooses, such as the `20` of `-std=gnu++20`.
pub fn standard_in(option: &str) -> Option<&str> {
    let (name, standard) = option.split_once("++")?;
    (name.contains("std=") || name.contains("std:")).then_some(standard)
}

/// The C++ standards that some options choose, each with its condition.
fn standards(options: &List<Word>) -> impl Iterator<Item = (&Condition, &str)> {
    options.iter().filter_map(|it| Some((&it.when, standard_in(it.value.as_text()?)?)))
}

/// Whether the toolchain, or some target's own options, choose a C++ standard.
fn has_standard_options(cx: &Context) -> bool {
    let chooses = |options: &List<Word>| standards(options).next().is_some();
    let has_own = |cc: &Cc| {
        let toolchain = cc.toolchain.as_ref().map(|it| &it.cxx);
        let mut lists = [&cc.copts, &cc.cxxopts].into_iter().chain(toolchain);
        lists.any(chooses) && languages(cc).contains(&Language::Cxx)
    };
    let defined = cx.plan.targets.all.iter().filter(|it| !cx.plan.defined(&it.id).is_never());
    chooses(&cx.project.baseline.toolchain.cxx)
        || defined.filter_map(|it| it.kind.cc()).any(has_own)
}

/// The commands of `toolchain.cmake`. `output` has all packages, and gets the file that those commands include.
pub fn of_project(cx: &Context, output: &mut Output) -> Vec<Node> {
    if !cx.survey.compilers.contains(&Language::C) {
        return Vec::new();
    }
    let baseline = &cx.project.baseline;
    let unset = Test::Defined("CMAKE_POSITION_INDEPENDENT_CODE".into()).negated();
    let position_independent = set("CMAKE_POSITION_INDEPENDENT_CODE").arg("ON");
    let mut body = Body::new(&cx.conditions, Condition::ALWAYS);
    mirror::definitions(cx, output).into_iter().for_each(|node| body.then(node));
    body.then(Node::Blank);
    body.then(Node::when(unset, vec![position_independent.into()], Vec::new()));
    if cx.uses_cxx {
        body.then(Node::Blank);
        let standard = cx.project.cxx_standard.to_string();
        body.either(&baseline.lacks_cxx_standard, |lacks| {
            set("UNBAZEL_CXX_STANDARD").arg(if lacks { "" } else { &standard })
        });
        for (when, standard) in standards(&baseline.toolchain.cxx) {
            body.then_under(when, set("UNBAZEL_CXX_STANDARD").arg(standard));
        }
        if has_standard_options(cx) {
            let builders = Arg::variable("CMAKE_CXX_STANDARD").quoted();
            body.then(set(&cx.names.variable("builders standard")).arg(builders));
            body.then(include_last(STANDARDS));
            let about = "The C++ standard of each target that has a -std= option, of its own or from the toolchain.";
            let text = output.template(cx.names, include_str!("../templates/standards.cmake"));
            output.script(STANDARDS, &[Node::comment(about), Node::Blank, text]);
        }
        body.then(output.template(cx.names, include_str!("../templates/standard.cmake")));
    }
    let template = |text| output.template(cx.names, text);
    body.then(Node::Blank);
    body.then_under(
        &!&baseline.own_toolchain,
        template(include_str!("../templates/default_options.cmake")),
    );
    body.then_under(
        &baseline.own_toolchain,
        template(include_str!("../templates/no_mode_options.cmake")),
    );
    if baseline.toolchain != ToolchainOptions::default() {
        let variable = cx.names.variable(OPTIONS);
        body.then(Node::Blank);
        body.then(Node::comment("The workspace's toolchain puts these options before all others."));
        body.assign(&variable, &options(&baseline.toolchain, |word| cx.word(word)));
        let is_usual = "$<NOT:$<BOOL:$<TARGET_PROPERTY:HAS_OWN_TOOLCHAIN>>>";
        body.then(
            Command::new("add_compile_options").arg(Arg::variable(variable).inside(is_usual)),
        );
    }
    let mut nodes = body.finish();
    nodes.extend([Node::Blank, template(include_str!("../templates/options.cmake"))]);
    nodes.extend([Node::Blank, template(include_str!("../templates/shared_libraries.cmake"))]);
    if output.variables.contains(&cx.names.variable("is shared")) {
        nodes.extend([Node::Blank, template(include_str!("../templates/alwayslink.cmake"))]);
    }
    let has_programs =
        cx.plan.targets.all.iter().any(|target| matches!(target.kind, Kind::CcBinary(_)));
    if has_programs {
        nodes.extend([Node::Blank, template(include_str!("../templates/shared_objects.cmake"))]);
    }
    if has_programs || output.has_part("placed_archives") {
        nodes.extend([Node::Blank, template(include_str!("../templates/placed.cmake"))]);
    }
    nodes.extend([Node::Blank].into_iter().chain(file_macro(cx)));
    if cx.survey.has_c_sources {
        let link = Command::new("link_libraries").arg(cx.variable("toolchain libs"));
        let about = Node::comment("C code gets the maths library unasked, as C++ code does.");
        nodes.extend([Node::Blank, about, link.into()]);
    }
    if let Some((when, enable)) = enable_cuda(cx) {
        nodes.push(Node::Blank);
        nodes.extend(cx.conditions.guard(&when, vec![enable.into()]));
    }
    nodes.extend(
        cx.shared.definitions(&Default::default(), &cx.conditions, cx.names, |it| cx.word(it)),
    );
    nodes
}

/// Makes `__FILE__` the path that it is under Bazel.
fn file_macro(cx: &Context) -> [Node; 2] {
    let root = ExecPath::source(Repo::MAIN, RelPath::default());
    let mut folders = vec![(cx.path(&root), "")];
    if cx.survey.has_external_code {
        folders.push((Arg::variable("UNBAZEL_EXECROOT"), ""));
    }
    if !cx.survey.generating.is_empty() {
        let has_variants = cx.plan.targets.all.iter().any(|it| !it.id.variant.is_default());
        folders.extend(
            has_variants.then(|| (Arg::variable("UNBAZEL_OUT").child("bazel-out"), "bazel-out/")),
        );
        folders.push((Arg::variable("UNBAZEL_BIN"), "bazel-out/default/bin/"));
    }
    for repo in mirror::repositories(cx) {
        let folder =
            Arg::variable("UNBAZEL_MIRROR").child(if repo.is_main() { "main" } else { "external" });
        let entry = (folder, if repo.is_main() { "" } else { "external/" });
        folders.extend(Some(entry).filter(|it| !folders.contains(it)));
    }
    let option = |(folder, name): (Arg, &str)| {
        let option = Arg::from("-fmacro-prefix-map=").then(folder).then("/=").then(name);
        option.inside("$<COMPILE_LANGUAGE:C,CXX>")
    };
    let of_views = mirror::for_viewers(cx, |repo, folder| {
        option((
            folder,
            &if repo.is_main() { String::new() } else { mirror::folder_name(repo) + "/" },
        ))
    });
    let add =
        Command::new("add_compile_options").items(folders.into_iter().map(option).chain(of_views));
    let compiler = |variable: &str, pattern: &str| Test::Matches {
        variable: variable.into(),
        pattern: pattern.into(),
    };
    // GCC has the option from version 8, and Clang from 10.
    let has_option = vec![
        compiler(
            "\"${CMAKE_C_COMPILER_ID}${CMAKE_C_COMPILER_VERSION}\"",
            "^(GNU[89]|(GNU|Clang)[1-9][0-9])",
        ),
        Test::True("MSVC".into()).negated(),
    ];
    [
        Node::comment("__FILE__ is a path from the root of the project."),
        Node::when(Test::All(has_option), vec![add.into()], Vec::new()),
    ]
}

/// Gives one target, whose features change the toolchain's options, its own in place of the project's.
pub fn of_target(scope: &Scope, name: &str, own: &ToolchainOptions, body: &mut Body) {
    let set = Command::new("set_target_properties").arg(name).arg("PROPERTIES");
    body.then(set.arg("HAS_OWN_TOOLCHAIN").arg("ON"));
    let own = body.list("toolchain", &options(own, |word| scope.word(word)));
    if !own.is_empty() {
        body.then(
            Command::new("target_compile_options")
                .args_from([name, "BEFORE", "PRIVATE"])
                .items(own),
        );
    }
}

/// The options of a toolchain, as items for `COMPILE_OPTIONS`.
fn options(toolchain: &ToolchainOptions, spell: impl Fn(&Word) -> Arg) -> List<Arg> {
    let of_language = |(name, list): (_, &List<Word>)| words::groups(&list.map(&spell), name);
    let all = ["C", "CXX", "ASM"].into_iter().zip(toolchain.by_language()).flat_map(of_language);
    all.map(|item| (item.when, item.value)).collect()
}

/// The flag of rules_cuda that says whether the machine has the toolkit.
pub const CUDA_DETECTED: &str = "valid_toolchain_found";

fn cuda_variable(cx: &Context, flag: &str) -> Option<String> {
    let setting = Setting::cuda(flag);
    cx.project.setting(&setting).map(|_| cx.names.option(&setting))
}

pub fn find_cuda(cx: &Context) -> Command {
    Command::new("unbazel_find_cuda").items(cuda_variable(cx, CUDA_DETECTED))
}

/// Enables the CUDA language, if some target is written in it.
fn enable_cuda(cx: &Context) -> Option<(Condition, Command)> {
    cx.plan
        .targets
        .all
        .iter()
        .find(|target| target.kind.cc().is_some_and(|cc| cc.cuda.is_some()))?;
    let is_on = |flag| Condition::is(Setting::cuda(flag), "true");
    let flags = [
        ("COMPILER", "compiler"),
        ("ARCHS", "archs"),
        ("COPTS", "copts"),
        ("HOST_COPTS", "host_copts"),
    ];
    let command =
        flags.into_iter().fold(Command::new("unbazel_enable_cuda"), |command, (keyword, flag)| {
            command.section(keyword, cuda_variable(cx, flag))
        });
    Some((is_on("enable").and(&is_on(CUDA_DETECTED)), command))
}
