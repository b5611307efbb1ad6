"""Build settings of the plain types. A flag can be set on the command line; a setting cannot."""

BuildSettingInfo = provider(fields = ["value"])

def _setting_impl(ctx):
    value = ctx.build_setting_value
    allowed = getattr(ctx.attr, "values", None)
    if allowed and value not in allowed:
        fail("%s cannot be '%s'; it takes one of %s" % (ctx.label, value, allowed))
    providers = [BuildSettingInfo(value = value)]
    variable = getattr(ctx.attr, "make_variable", None)
    if variable:
        providers.append(platform_common.TemplateVariableInfo({variable: str(value)}))
    return providers

def _setting(build_setting, **attrs):
    return rule(
        implementation = _setting_impl,
        attrs = dict(attrs, scope = attr.string(default = "universal")),
        build_setting = build_setting,
    )

bool_flag = _setting(config.bool(flag = True))

bool_setting = _setting(config.bool())

int_flag = _setting(config.int(flag = True), make_variable = attr.string())

int_setting = _setting(config.int(), make_variable = attr.string())

string_flag = _setting(config.string(flag = True), make_variable = attr.string(), values = attr.string_list())

string_setting = _setting(config.string(), make_variable = attr.string(), values = attr.string_list())

string_list_flag = _setting(config.string_list(flag = True))

string_list_setting = _setting(config.string_list())

repeatable_string_flag = _setting(config.string_list(flag = True, repeatable = True))
