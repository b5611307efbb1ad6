//! The links that give headers an `include_prefix`.

use super::{built, converted, run};

/// A library has one header that only an option adds. Another set of its headers lies beside the first.
const WORKSPACE: &str = r#"
-- MODULE.bazel --
module(name = "acme")
-- lib/BUILD --
config_setting(name = "loud", define_values = {"loud": "1"})

cc_library(
    name = "words",
    hdrs = ["old/deep/a word.h", "old/words.h"] + select({":loud": ["old/loud.h"], "//conditions:default": []}),
    include_prefix = "acme",
    strip_include_prefix = "old",
)

cc_binary(name = "show", srcs = ["show.c"], deps = [":words"])
-- lib/old/deep/a word.h --
#define WORD "old"
-- lib/old/words.h --
#include "deep/a word.h"
-- lib/old/loud.h --
#define END "!"
-- lib/new/deep/a word.h --
#define WORD "new"
-- lib/new/words.h --
#include "deep/a word.h"
-- lib/new/loud.h --
-- lib/show.c --
#include <stdio.h>
#include "acme/words.h"
#if __has_include("acme/loud.h")
#include "acme/loud.h"
#else
#define END "."
#endif
int main(void) { return puts(WORD END) < 0; }
"#;

#[test]
fn the_links_follow_the_options_and_the_prefix() {
    let fixture = converted(WORKSPACE);
    let tree = fixture.cmake(&["-DACME_DEFINE_LOUD=1"]);
    let shows = |word: &str| {
        tree.build(&[]).success();
        run(built(&tree, "lib/show"), &[]).success().says(word);
    };
    shows("old!");
    run("cmake", &[tree.folder.as_str()]).success();
    tree.build(&[]).success().says("no work to do");

    run("cmake", &["-DACME_DEFINE_LOUD=", tree.folder.as_str()]).success();
    shows("old.");

    // The new headers are no younger than the object.
    fixture.write("lib/BUILD", &fixture.read("lib/BUILD").replace("\"old", "\"new"));
    fixture.unbazel(&["sync"]).success();
    shows("new.");
}

#[cfg(target_os = "linux")]
#[test]
fn without_links_an_edit_shows_and_configuring_again_compiles_nothing() {
    let fixture = converted(WORKSPACE);
    let refused = super::generators::without_links(&fixture);
    let build = fixture.scratch().join("build");
    let configure = ["-GNinja", "-S", fixture.root().as_str(), "-B", build.as_str()];
    refused("cmake", &configure).success();
    for word in ["old", "edited"] {
        fixture.write("lib/old/deep/a word.h", &format!("#define WORD \"{word}\"\n"));
        refused("cmake", &["--build", build.as_str()]).success();
        run(build.join("bazel-bin/lib/show"), &[]).success().says(word);
    }
    refused("cmake", &configure).success();
    refused("cmake", &["--build", build.as_str()]).success().says("no work to do");
}

#[test]
fn nothing_is_written_through_the_link_to_a_folder() {
    for more in ["", ", 'made.h'", ", 'folder/made.h'"] {
        let fixture = converted(&format!(
            "-- MODULE.bazel --\nmodule(name = 'acme')\n-- folder/a.h --\n#define A 0\n\
             -- main.c --\n#include \"x/folder/a.h\"\nint main(void) {{ return A; }}\n-- BUILD --\n\
             genrule(name = 'make', outs = ['made.h', 'folder/made.h'], cmd = 'touch $(OUTS)')\n\
             cc_library(name = 'a', hdrs = ['folder', 'folder/a.h'{more}], include_prefix = 'x')\n\
             cc_binary(name = 'main', srcs = ['main.c'], deps = [':a'])\n",
        ));
        let before = fixture.tree();
        fixture.cmake(&[]).build(&[]).success();
        assert_eq!(fixture.tree(), before);
    }
}
