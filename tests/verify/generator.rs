//! Makes random workspaces in which a wrong build shows when it runs.
//!
//! A workspace is a folder of packages, so that many can share one Bazel server and one build.
//! Its libraries define the same functions and offer headers of the same names, and undeclared
//! files lie where they could hide those. Each source defines a symbol whose name tells which
//! headers and macros it got. Each program computes a number from the definitions that it reached
//! and the order of their initialisers, and each shard of a test passes or fails by one bit of it.

use serde_json::json;

const PACKAGES: [&str; 3] = ["p0", "deep/p1", "p2"];

const ROOT: &str = r#"
-- BUILD --
config_setting(name = "on", define_values = {"x": "on"})
config_setting(name = "opt", values = {"compilation_mode": "opt"})
config_setting(name = "both", define_values = {"x": "on"}, values = {"compilation_mode": "opt"})
config_setting(name = "y", values = {"define": "y=1"})
"#;

const START: &str = r#"load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

package(default_visibility = ["//visibility:public"])

exports_files(["private.h"])
"#;

/// Keys of which, in any configuration, one that matches specialises all others that do.
const KEYS: [&[&str]; 5] = [
    &["//:on"],
    &["//:y"],
    &["//:on", "//:both"],
    &["//:opt", "//:both", "//:on"],
    &["@platforms//os:windows", "@platforms//os:linux"],
];

const FLAGS: [&[&str]; 6] = [
    &["--define=x=on"],
    &["-c", "opt"],
    &["--define", "y=1"],
    &["--copt=-DGIVEN", "--linkopt=-lutil"],
    &["--cxxopt=-fno-rtti", "--test_arg=given"],
    &["--action_env=STAGE=one", "--test_env=STAGE=two"],
];

// In these and in all texts below, `PKG` stands for the package and `NAME` for the target.
const DEFINES: [&str; 6] =
    ["A", "A=2", "B=1", "C=\\\"text\\\"", "'D=a b'", "M=$(COMPILATION_MODE)"];
const COPTS: [&str; 9] = [
    "-Wall",
    "-O1",
    "-DA=3",
    "-UB",
    "-IPKG/inc",
    "-isystem PKG/inc/sub",
    "'-DE=x y' -w",
    "-I$(GENDIR)/PKG/inc",
    "-fno-stack-protector",
];
const LINKOPTS: [&str; 8] = [
    "-lm",
    "-pthread",
    "-ldl -lrt",
    "-Wl,--gc-sections",
    "-LPKG",
    "-Wl,--as-needed -lresolv -Wl,--no-as-needed",
    "-Wl,-u,f3",
    "-Xlinker -z -Xlinker noexecstack",
];
const ARGS: [&str; 5] = ["--flag", "'two words'", "a b", "$$HOME", "$(rootpath data.txt)"];

const COMMANDS: [&str; 3] = [
    "cat /dev/null $(SRCS) | cksum",
    "echo $${STAGE:-none} $${USER:-nobody} $(SRCS)",
    "touch $(RULEDIR)/scratch; ls $(RULEDIR)",
];

/// The start of each source. It defines a symbol that is named after what the compiler was given.
const PROLOGUE: &str = "#define JOIN(a, b, c, d, e, f) a##_##b##_##c##_##d##_##e##_##f
#define MARK(...) JOIN(__VA_ARGS__)
int MARK(saw_NUMBER, SAME, MADE, A, B, M) = 1;
__attribute__((weak)) unsigned trace;
__attribute__((weak, visibility(\"hidden\"))) int helper(void) { return NUMBER; }
__attribute__((constructor)) static void start(void) { trace = trace * 31 + helper() + NUMBER; }
";

const MAIN: &str = "#include <stdio.h>
#include <stdlib.h>
int f0(void), f1(void), f2(void), f3(void);
int main(void) {
  unsigned all = (trace + f0() * 3 + f1() * 101 + f2() * 1009 + f3() * 10007) * 2654435761u;
  const char *shard = getenv(\"TEST_SHARD_INDEX\"), *status = getenv(\"TEST_SHARD_STATUS_FILE\");
  if (status) fclose(fopen(status, \"w\"));
  printf(\"%u\\n\", all);
  return getenv(\"TEST_TARGET\") && (all >> (31 - (shard ? atoi(shard) : 0)) & 1);
}
";

/// A command that makes an archive whose only member nothing refers to.
const ARCHIVE: &str = "echo 'int member_NUMBER; __attribute__((weak)) unsigned trace; \
    __attribute__((constructor)) static void start(void) { trace = trace * 7 + NUMBER; }' | \
    gcc -fPIC -xc -c - -o member.o && ar rcsD $@ member.o";

/// SplitMix64, so that a seed gives the same workspace under any version of any crate.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % limit as u64) as usize
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    /// Takes up to `most` items out of `pool`, in any order.
    fn draw<T>(&mut self, pool: &mut Vec<T>, most: usize) -> Vec<T> {
        let count = self.below(most + 1).min(pool.len());
        (0..count).map(|_| pool.swap_remove(self.below(pool.len()))).collect()
    }

    /// A list of distinct items, with any number of `select()`s added.
    fn list(&mut self, pool: &[impl AsRef<str>], most: usize) -> String {
        let mut pool: Vec<&str> = pool.iter().map(AsRef::as_ref).collect();
        let mut text = json!(self.draw(&mut pool, most)).to_string();
        while self.one_in(3) {
            let offered = self.draw(&mut pool, 4);
            let keys = KEYS[self.below(KEYS.len())].iter().chain(&["//conditions:default"]);
            let branch = |key| format!("{key:?}: {}", json!(self.draw(&mut offered.clone(), 2)));
            text += &format!(" + select({{{}}})", keys.map(branch).collect::<Vec<_>>().join(", "));
        }
        text
    }
}

struct Generator {
    dice: Dice,
    /// The labels that `deps` can name.
    libraries: Vec<String>,
    /// The labels that `data` can name.
    files: Vec<String>,
    package: String,
    build: String,
    /// The other files, as a txtar text.
    text: String,
    /// A number that no other target of the workspace has.
    number: usize,
}

impl Generator {
    fn filled(&self, text: &str, name: &str) -> String {
        let text = text.replace("PKG", &self.package).replace("NAME", name);
        text.replace("NUMBER", &self.number.to_string())
    }

    fn rule(&mut self, kind: &str, name: &str, attributes: &[String]) {
        let call =
            format!("{kind}(\n    name = {name:?},\n    {},\n)\n", attributes.join(",\n    "));
        self.build += &self.filled(&call, name);
    }

    fn file(&mut self, path: &str, text: &str) {
        self.text += &self.filled(&format!("-- PKG/{path} --\n{text}"), "");
    }

    /// Writes a source, and returns the attributes that all C and C++ rules have. The second list
    /// has libraries that are left for other attributes.
    fn common(&mut self, name: &str, code: &str) -> (Vec<String>, Vec<String>) {
        self.number += 1;
        let mut libraries = self.libraries.clone();
        let hidden = self.dice.draw(&mut libraries, 2);
        let is_cxx = self.dice.one_in(3);
        let source = format!("{name}.{}", if is_cxx { "cc" } else { "c" });
        let (mut srcs, mut copts, mut text) = (vec![source.as_str()], vec![], String::new());
        // A target that includes a header has one to fall back on, in the last folder of its search.
        if self.dice.one_in(2) {
            srcs.extend(["last/same.h", "last/made.h"]);
            copts.push("-isystem PKG/last");
            text +=
                if self.dice.one_in(2) { "#include \"same.h\"\n" } else { "#include <same.h>\n" };
            text += "#include <made.h>\n";
        }
        text += "#include <stddef.h>\n";
        let linkage = if is_cxx { ["extern \"C\" {\n", "}\n"] } else { ["", ""] };
        self.file(&source, &[&text, linkage[0], PROLOGUE, code, linkage[1]].concat());

        let dice = &mut self.dice;
        let mut attributes = vec![
            format!("srcs = {} + {}", json!(srcs), dice.list(&["c.S", "made.c", "private.h"], 1)),
            format!("deps = {}", dice.list(&libraries, 4)),
        ];
        let some = if dice.one_in(3) { dice.list(&COPTS, 2) } else { "[]".to_owned() };
        attributes.push(format!("copts = {some} + {}", json!(copts)));
        let includes = ["inc", "inc/sub", "other", "."];
        for (name, pool) in
            [("defines", &DEFINES[..]), ("local_defines", &DEFINES), ("includes", &includes)]
        {
            if dice.one_in(3) {
                attributes.push(format!("{name} = {}", dice.list(pool, 2)));
            }
        }
        if dice.one_in(4) {
            attributes.push(format!("linkstatic = {}", dice.below(2)));
        }
        if dice.one_in(40) {
            let constraints = dice.list(&["@platforms//os:qnx"], 1);
            attributes.push(format!("target_compatible_with = {constraints}"));
        }
        if self.dice.one_in(12) {
            let made = [r#"outs = ["libNAME.a"]"#.to_owned(), format!("cmd = {ARCHIVE:?}")];
            self.rule("genrule", &format!("{name}_whole"), &made);
            attributes.push(r#"additional_linker_inputs = ["libNAME_whole.a"]"#.to_owned());
            let words =
                ["-Wl,--whole-archive", "$(location libNAME_whole.a)", "-Wl,--no-whole-archive"];
            attributes.push(format!("linkopts = {}", json!(words)));
        } else if self.dice.one_in(3) {
            attributes.push(format!("linkopts = {}", self.dice.list(&LINKOPTS, 2)));
        }
        (attributes, hidden)
    }

    fn library(&mut self, name: &str) {
        let code = format!(
            "__attribute__((weak)) int f{}(void) {{ return NUMBER; }}\n",
            self.dice.below(4)
        );
        let (mut attributes, hidden) = self.common(name, &code);
        let (dice, package) = (&mut self.dice, &self.package);
        let headers = dice.list(&["inc/same.h", "inc/sub/same.h", "inc/made.h"], 3);
        attributes.push(format!("hdrs = {headers}"));
        let strip = if dice.one_in(2) { "inc".to_owned() } else { format!("/{package}") };
        for (odds, attribute) in [
            (4, format!("strip_include_prefix = {strip:?}")),
            (6, format!("include_prefix = \"to/{name}\"")),
            (4, "alwayslink = True".to_owned()),
            (4, format!("data = {}", dice.list(&self.files, 2))),
            (3, format!("implementation_deps = {}", dice.list(&hidden, 2))),
        ] {
            attributes.extend(dice.one_in(odds).then_some(attribute));
        }
        let mut label = format!("//{package}:{name}");
        self.rule("cc_library", name, &attributes);
        if self.dice.one_in(5) {
            let other =
                self.dice.draw(&mut self.libraries.clone(), 1).pop().unwrap_or(label.clone());
            let actual = format!(
                "actual = select({{\"//:on\": {other:?}, \"//conditions:default\": {label:?}}})"
            );
            self.rule("alias", &format!("{name}_alias"), &[actual]);
            // Bazel refuses a list that names a library twice, even through an alias.
            self.libraries.retain(|library| *library != other);
            label += "_alias";
        }
        self.libraries.push(label);
    }

    /// A program gets the functions that none of its libraries has from `defaults`.
    fn program(&mut self, name: &str, is_test: bool) {
        let (mut attributes, _) = self.common(name, MAIN);
        attributes[1] += " + [\":defaults\"]";
        if is_test {
            attributes.push(format!("data = [\"data.txt\"] + {}", self.dice.list(&self.files, 2)));
            attributes.push(format!("args = {}", self.dice.list(&ARGS, 3)));
            for attribute in
                ["shard_count = 4", "size = \"large\"", "env = {\"F\": \"$(rootpath data.txt)\"}"]
            {
                attributes.extend(self.dice.one_in(2).then(|| attribute.to_owned()));
            }
            return self.rule("cc_test", name, &attributes);
        }
        let is_shared = self.dice.one_in(4);
        attributes.extend(is_shared.then(|| "linkshared = True".to_owned()));
        self.rule("cc_binary", name, &attributes);
        // Outside its runfiles, Bazel's program runs only if it needs no shared library.
        if !is_shared && !attributes.contains(&"linkstatic = 0".to_owned()) && self.dice.one_in(3) {
            let run = format!("srcs = [{name:?}], outs = [\"NAME.txt\"], cmd = \"./$< > $@\"");
            self.rule("genrule", &format!("{name}_run"), &[run]);
        }
    }

    fn start_package(&mut self, package: String) {
        (self.package, self.build) = (package, START.to_owned());
        self.number += 1;
        for (folder, value) in [("inc", "outer"), ("inc/sub", "inner"), ("last", "last")] {
            self.file(&format!("{folder}/same.h"), &format!("#define SAME {value}NUMBER\n"));
        }
        self.file("last/made.h", "#define MADE lastNUMBER\n");
        self.file("c.S", ".section .note.GNU-stack,\"\",%progbits\n");
        self.file("private.h", "/* NUMBER */\n");
        self.file("data.txt", "NUMBER\n");
        for decoy in ["same.h", "other/same.h", "inc/made.h", "inc/stddef.h"] {
            if self.dice.one_in(6) {
                self.file(decoy, "#error No target declares this file.\n");
            }
        }
        let command = format!(
            "text=$$({}); printf '/* %s */\\n' \"$$text\" > $(location made.c); \
             echo '#define MADE madeNUMBER' > $(location inc/made.h)",
            COMMANDS[self.dice.below(COMMANDS.len())],
        );
        let sources = format!("srcs = {}", self.dice.list(&self.files, 2));
        let outs = "outs = [\"made.c\", \"inc/made.h\"]".to_owned();
        self.rule("genrule", "make", &[sources, outs, format!("cmd = {command:?}")]);
        let lists =
            ["srcs", "data"].map(|name| format!("{name} = {}", self.dice.list(&self.files, 2)));
        self.rule("filegroup", "group", &lists);
        let package = &self.package;
        self.files.extend(["make", "group", "private.h"].map(|name| format!("//{package}:{name}")));
    }
}

/// The workspace of a seed, as a txtar text. It lies in the folder `wSEED`.
fn workspace(seed: u64) -> String {
    let (libraries, files, package, build, text) = Default::default();
    let mut it = Generator { dice: Dice(seed), libraries, files, package, build, text, number: 0 };
    for (index, package) in PACKAGES.iter().enumerate() {
        it.start_package(format!("w{seed}/{package}"));
        (0..=it.dice.below(3)).for_each(|index| it.library(&format!("l{index}")));
        if index + 1 == PACKAGES.len() {
            let define =
                |index| format!("__attribute__((weak)) int f{index}(void) {{ return 0; }}\n");
            it.file("defaults.c", &(0..4).map(define).collect::<String>());
            it.rule("cc_library", "defaults", &["srcs = [\"defaults.c\"]".to_owned()]);
            it.program("program", false);
            it.program("check", true);
        }
        it.file("BUILD", &it.build.clone());
    }
    it.text
}

/// The workspaces of some seeds in one txtar text, and the flags to compare them under.
pub fn generate(seeds: std::ops::Range<u64>) -> (String, Vec<&'static str>) {
    let flags = Dice(seeds.start).draw(&mut FLAGS.to_vec(), FLAGS.len()).concat();
    (ROOT.to_owned() + &seeds.map(workspace).collect::<String>(), flags)
}
