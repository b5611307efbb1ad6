"""The extension that provides rules_rust. Its prelude stands for it."""

def _impl(_):
    _empty(name = "rules_rust")

_empty = repository_rule(lambda ctx: ctx.file("BUILD.bazel", ""))

rules_rust = module_extension(
    _impl,
    tag_classes = {"patch": tag_class(attrs = {"patches": attr.label_list(), "strip": attr.int()})},
)
