//! `sh_library`, `sh_binary` and `sh_test`.

use unbazel_ir::{Action, Command, File, List};
use unbazel_loading::{Attr, AttrType};

use super::built_in::{BuiltIn, each, rule, typed};
use crate::engine::{Analysis, Context, files_of};

pub(super) fn rules() -> Vec<BuiltIn> {
    let srcs = each("srcs data", Attr::files(AttrType::LabelList));
    let attrs = || [srcs.clone(), typed("deps", AttrType::LabelList)].concat();
    let program = || [attrs(), typed("use_bash_launcher", AttrType::Bool)].concat();
    vec![
        rule("sh_library", attrs(), library).shallow(),
        rule("sh_binary", program(), binary).executable().shallow(),
        rule("sh_test", program(), binary).test().shallow(),
    ]
}

fn library(cx: &mut Context) -> Analysis<()> {
    let mut files = List::new();
    for attr in ["srcs", "deps", "data"] {
        files.extend(files_of(&cx.data(attr)?));
    }
    cx.out.target.files = files.merged();
    Ok(())
}

fn binary(cx: &mut Context) -> Analysis<()> {
    let program = File::generated(cx.id(), &cx.rule.label.name);
    cx.set_program(&program);
    let scripts = files_of(&cx.data("srcs")?);
    cx.data("deps")?;
    cx.data("data")?;
    cx.refuse("use_bash_launcher")?;
    if scripts.is_empty() || scripts.iter().filter(|script| script.when.is_always()).count() > 1 {
        return Err(cx.error("srcs must have exactly one file"));
    }
    cx.out.target.actions = scripts.map(|script| {
        let command = Command::Symlink { target: script.clone() };
        Action::new(vec![program.clone()], List::always([script.clone()]), command)
    });
    cx.out.target.files.extend(scripts);
    Ok(())
}
