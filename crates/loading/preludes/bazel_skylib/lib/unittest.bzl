"""Tests of Starlark code.

The assertions run during conversion. The test that comes out prints the ones that failed.
"""

load(":new_sets.bzl", "sets")
load(":partial.bzl", "partial")
load(":shell.bzl", "shell")

def register_unittest_toolchains():
    """Does nothing: these tests need no toolchain."""
    pass

def _make(impl, attrs = {}, doc = "", toolchains = []):
    return rule(implementation = impl, attrs = attrs, doc = doc, test = True, toolchains = toolchains)

def _suite(name, *test_rules):
    names = ["%s_test_%d" % (name, index) for index in range(len(test_rules))]
    for test_name, test_rule in zip(names, test_rules):
        if partial.is_instance(test_rule):
            partial.call(test_rule, name = test_name)
        else:
            test_rule(name = test_name)
    native.test_suite(name = name, tests = [":" + test_name for test_name in names])

def _begin(ctx):
    return struct(ctx = ctx, failures = [])

def _fail(env, msg):
    env.failures.append("In %s: %s" % (env.ctx.label.name, msg))

def _end(env):
    lines = ["#!/bin/sh"]
    lines += ["printf '%s\\n' " + shell.quote(failure) for failure in env.failures]
    lines.append("exit 1" if env.failures else "exit 0")
    script = env.ctx.actions.declare_file(env.ctx.label.name + ".sh")
    env.ctx.actions.write(script, "\n".join(lines) + "\n", is_executable = True)
    return [DefaultInfo(executable = script)]

def _assert_true(env, condition, msg = "the condition should be true"):
    if not condition:
        _fail(env, msg)

def _assert_false(env, condition, msg = "the condition should be false"):
    _assert_true(env, not condition, msg)

def _assert_equals(env, expected, actual, msg = None):
    if expected != actual:
        _fail(env, "%sexpected %r, found %r" % (msg + ": " if msg else "", expected, actual))

def _assert_set_equals(env, expected, actual, msg = None):
    if not sets.is_equal(expected, actual):
        _assert_equals(env, sets.to_list(expected), sets.to_list(actual), msg)

def _make_analysis_test(
        impl,
        expect_failure = False,
        attrs = {},
        fragments = [],
        config_settings = {},
        extra_target_under_test_aspects = [],
        doc = ""):
    if expect_failure:
        return unbazel.unsupported_rule("analysistest.make(expect_failure = True)")
    pinned = {}
    if config_settings:
        pinned["cfg"] = transition(
            implementation = lambda _settings, _attr: config_settings,
            inputs = [],
            outputs = list(config_settings),
        )
    target = attr.label(mandatory = True, aspects = extra_target_under_test_aspects, **pinned)
    return rule(
        implementation = impl,
        attrs = dict(attrs, target_under_test = target),
        doc = doc,
        fragments = fragments,
        test = True,
    )

def _target_under_test(env):
    # An attribute with a transition holds a list.
    target = env.ctx.attr.target_under_test
    return target[0] if type(target) == "list" else target

def _target_bin_dir_path(env):
    return env.ctx.bin_dir.path

def _loading_test_impl(ctx):
    env = _begin(ctx)
    _assert_equals(env, ctx.attr.expected, ctx.attr.actual)
    return _end(env)

_loading_test = _make(_loading_test_impl, {"actual": attr.string(), "expected": attr.string()})

def _make_loading_test(name):
    native.test_suite(name = name + "_tests", tags = [name + "_test_case"])
    return struct(name = name)

def _loading_test_equals(env, test_case, expected, actual):
    _loading_test(
        name = "%s_%s" % (env.name, test_case),
        actual = "" if expected == actual else repr(actual),
        expected = "" if expected == actual else repr(expected),
        tags = [env.name + "_test_case"],
    )

asserts = struct(
    equals = _assert_equals,
    expect_failure = lambda *_args, **_kwargs: unbazel.unavailable("asserts.expect_failure"),
    false = _assert_false,
    new_set_equals = _assert_set_equals,
    set_equals = _assert_set_equals,
    true = _assert_true,
)

unittest = struct(
    begin = _begin,
    end = _end,
    fail = _fail,
    make = _make,
    suite = _suite,
)

analysistest = struct(
    begin = _begin,
    end = _end,
    fail = _fail,
    make = _make_analysis_test,
    target_actions = lambda _env: unbazel.unavailable("analysistest.target_actions"),
    target_bin_dir_path = _target_bin_dir_path,
    target_under_test = _target_under_test,
)

loadingtest = struct(
    equals = _loading_test_equals,
    make = _make_loading_test,
)
