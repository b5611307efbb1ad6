"""The parts that a C++ toolchain's configuration is made of. unbazel reads them by their fields."""

EnvEntryInfo = provider()
EnvSetInfo = provider()
FeatureInfo = provider()
FeatureSetInfo = provider()
FlagGroupInfo = provider()
FlagSetInfo = provider()
ActionConfigInfo = provider()
ArtifactNamePatternInfo = provider()
MakeVariableInfo = provider()
ToolInfo = provider()
ToolPathInfo = provider()
VariableWithValueInfo = provider()
WithFeatureSetInfo = provider()

def env_entry(key, value, expand_if_available = None):
    return EnvEntryInfo(key = key, value = value, expand_if_available = expand_if_available)

def variable_with_value(name, value):
    return VariableWithValueInfo(name = name, value = value)

def make_variable(name, value):
    return MakeVariableInfo(name = name, value = value)

def feature_set(features = []):
    return FeatureSetInfo(features = features)

def with_feature_set(features = [], not_features = []):
    return WithFeatureSetInfo(features = features, not_features = not_features)

def env_set(actions, env_entries = [], with_features = []):
    return EnvSetInfo(actions = actions, env_entries = env_entries, with_features = with_features)

def flag_group(
        flags = [],
        flag_groups = [],
        iterate_over = None,
        expand_if_available = None,
        expand_if_not_available = None,
        expand_if_true = None,
        expand_if_false = None,
        expand_if_equal = None):
    return FlagGroupInfo(
        flags = flags,
        flag_groups = flag_groups,
        iterate_over = iterate_over,
        expand_if_available = expand_if_available,
        expand_if_not_available = expand_if_not_available,
        expand_if_true = expand_if_true,
        expand_if_false = expand_if_false,
        expand_if_equal = expand_if_equal,
    )

def flag_set(actions = [], with_features = [], flag_groups = []):
    return FlagSetInfo(actions = actions, with_features = with_features, flag_groups = flag_groups)

def feature(name, enabled = False, flag_sets = [], env_sets = [], requires = [], implies = [], provides = []):
    return FeatureInfo(
        name = name,
        enabled = enabled,
        flag_sets = flag_sets,
        env_sets = env_sets,
        requires = requires,
        implies = implies,
        provides = provides,
    )

def tool_path(name, path):
    return ToolPathInfo(name = name, path = path)

def tool(path = None, with_features = [], execution_requirements = [], tool = None):
    return ToolInfo(path = path, tool = tool, with_features = with_features, execution_requirements = execution_requirements)

def action_config(action_name, enabled = False, tools = [], flag_sets = [], implies = []):
    return ActionConfigInfo(action_name = action_name, enabled = enabled, tools = tools, flag_sets = flag_sets, implies = implies)

def artifact_name_pattern(category_name, prefix, extension):
    return ArtifactNamePatternInfo(category_name = category_name, prefix = prefix, extension = extension)
