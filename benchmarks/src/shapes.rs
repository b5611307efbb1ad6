//! Workspaces that make a careless algorithm quadratic or worse.

use std::path::Path;

use anyhow::Result;

use crate::Options;
use crate::measure::show_ratio;
use crate::tree::{Tree, write};

type Shape = fn(&Path, usize) -> Result<()>;

/// Each with its larger size.
const SHAPES: [(&str, Shape, usize); 7] = [
    ("A chain of dependencies", chain, 10_000),
    ("One package of many targets", one_package, 10_000),
    ("A glob of many files", glob, 100_000),
    ("Independent selects on one target", selects, 40),
    ("A custom rule over deep depsets", depsets, 10_000),
    ("The branches of a select on 20 targets", wide_select, 1_000),
    ("The packages that an aspect visits", aspect, 2_000),
];

pub fn grow(options: &Options) -> Result<()> {
    for (name, shape, size) in SHAPES {
        println!("{name}");
        let make = |size| {
            Tree::new(|root| {
                write(&root.join("MODULE.bazel"), "module(name = 'shape')\n")?;
                shape(root, size)
            })
        };
        let trees = [(size / 10, make(size / 10)?), (size, make(size)?)];
        for to in ["cmake", "cargo"] {
            let mut figures = Vec::new();
            for (size, tree) in &trees {
                let cost = options.convert(tree, to)?.shown(&format!("{size}, to {to}"));
                figures.push((cost.wall, tree.output()?.values().map(Vec::len).sum::<usize>()));
            }
            let output = format!("the output's {:.2} x", figures[1].1 as f64 / figures[0].1 as f64);
            show_ratio("larger / smaller", figures[1].0 / figures[0].0, &output);
        }
    }
    Ok(())
}

fn repeated(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

/// The first target is the one that needs all the others.
fn next(index: usize, size: usize) -> String {
    if index + 1 < size { format!("':t{:05}'", index + 1) } else { String::new() }
}

fn chain(root: &Path, size: usize) -> Result<()> {
    write(&root.join("a.c"), "")?;
    let libraries = repeated(size, |index| {
        format!(
            "cc_library(name = 't{index:05}', srcs = ['a.c'], deps = [{}])\n",
            next(index, size)
        )
    });
    let test = "cc_test(name = 'a_test', srcs = ['a.c'], deps = [':t00000'])\n";
    Ok(write(&root.join("BUILD.bazel"), libraries + test)?)
}

fn one_package(root: &Path, size: usize) -> Result<()> {
    (0..size).try_for_each(|index| write(&root.join(format!("t{index}.c")), ""))?;
    let targets = repeated(size, |index| {
        let rule = if index % 4 == 3 { "cc_test" } else { "cc_library" };
        let deps = if index > 0 { "':t0'" } else { "" };
        format!(
            "# Number {index}.\n{rule}(name = 't{index}', srcs = ['t{index}.c'], deps = [{deps}])\n"
        )
    });
    Ok(write(&root.join("BUILD.bazel"), targets)?)
}

fn glob(root: &Path, size: usize) -> Result<()> {
    for index in 0..size {
        let extension = if index % 2 == 0 { "c" } else { "h" };
        write(&root.join(format!("src/d{}/f{index}.{extension}", index / 500)), "")?;
    }
    let text = "cc_library(name = 'all_files', srcs = glob(['**/*.c']), hdrs = glob(['**/*.h']))\n";
    Ok(write(&root.join("BUILD.bazel"), text)?)
}

fn selects(root: &Path, size: usize) -> Result<()> {
    write(&root.join("a.c"), "")?;
    let settings = repeated(size, |index| {
        format!(
            "config_setting(name = 's{index}', define_values = {{'s{index}': '1'}})\n\
             cc_library(name = 't{index}', srcs = ['a.c'])\n"
        )
    });
    let sum = |prefix: &str| {
        repeated(size, |index| {
            format!(" + select({{':s{index}': ['{prefix}{index}'], '//conditions:default': []}})")
        })
    };
    let (copts, deps) = (sum("-DS"), sum(":t"));
    let test = format!("cc_test(name = 'a', srcs = ['a.c'], copts = []{copts}, deps = []{deps})\n");
    Ok(write(&root.join("BUILD.bazel"), settings + &test)?)
}

const GATHER: &str = "
Info = provider(fields = ['files'])

def _files(ctx):
    return depset(ctx.files.srcs, transitive = [dep[Info].files for dep in ctx.attr.deps])

def _join(ctx):
    out = ctx.actions.declare_file(ctx.label.name + '.txt')
    args = ctx.actions.args().add_all(_files(ctx))
    command = 'cat \"$@\" > ' + out.path
    ctx.actions.run_shell(outputs = [out], inputs = _files(ctx), arguments = [args], command = command)
    return [DefaultInfo(files = depset([out]))]

_ATTRS = {'srcs': attr.label_list(allow_files = True), 'deps': attr.label_list()}
gather = rule(lambda ctx: [Info(files = _files(ctx))], attrs = _ATTRS)
join = rule(_join, attrs = _ATTRS)
";

fn depsets(root: &Path, size: usize) -> Result<()> {
    (0..size).try_for_each(|index| write(&root.join(format!("f{index}.txt")), ""))?;
    write(&root.join("gather.bzl"), GATHER)?;
    let targets = repeated(size, |index| {
        let deps = next(index, size);
        format!("gather(name = 't{index:05}', srcs = ['f{index}.txt'], deps = [{deps}])\n")
    });
    let head = "load(':gather.bzl', 'gather', 'join')\njoin(name = 'a', deps = [':t00000'])\n";
    Ok(write(&root.join("BUILD.bazel"), head.to_owned() + &targets)?)
}

fn wide_select(root: &Path, size: usize) -> Result<()> {
    write(&root.join("a.c"), "")?;
    let settings = repeated(size, |index| {
        format!("config_setting(name = 'b{index}', define_values = {{'board': '{index}'}})\n")
    });
    let branches = repeated(size, |index| format!("':b{index}': ['-DBOARD={index}'], "));
    let targets = repeated(20, |index| {
        let copts = format!("select({{{branches}'//conditions:default': ['-DT={index}']}})");
        format!("cc_library(name = 't{index}', srcs = ['a.c'], copts = {copts})\n")
    });
    Ok(write(&root.join("BUILD.bazel"), settings + &targets)?)
}

const LISTS: &str = "
Lists = provider(fields = ['files'])

def _list(target, ctx):
    out = ctx.actions.declare_file(target.label.name + '.list')
    ctx.actions.write(out, '\\n'.join([file.path for file in ctx.rule.files.srcs]))
    return [Lists(files = depset([out], transitive = [dep[Lists].files for dep in ctx.rule.attr.deps]))]

_lister = aspect(_list, attr_aspects = ['deps'])

def _lists(ctx):
    return [DefaultInfo(files = depset(transitive = [dep[Lists].files for dep in ctx.attr.deps]))]

lists = rule(_lists, attrs = {'deps': attr.label_list(aspects = [_lister])})
";

/// Each package depends on the next and on one further on, and one target gathers a file of each.
fn aspect(root: &Path, size: usize) -> Result<()> {
    for index in 0..size {
        let below = [index + 1, 2 * index + 2].into_iter().filter(|other| *other < size);
        let deps: String = below.map(|other| format!("'//p{other}:lib', ")).collect();
        let text = format!(
            "cc_library(name = 'lib', srcs = ['a.c'], deps = [{deps}], \
             visibility = ['//visibility:public'])\n"
        );
        write(&root.join(format!("p{index}/a.c")), "")?;
        write(&root.join(format!("p{index}/BUILD.bazel")), text)?;
    }
    write(&root.join("lists.bzl"), LISTS)?;
    let text = "load(':lists.bzl', 'lists')\nlists(name = 'lists', deps = ['//p0:lib'])\n";
    Ok(write(&root.join("BUILD.bazel"), text)?)
}
