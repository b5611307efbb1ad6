"""WORKSPACE set-up. The converted build uses the toolkit that CMake finds."""

load(":private.bzl", "toolkit_repository")

def cuda_toolkit(name, **_kwargs):
    if not native.existing_rule(name):
        toolkit_repository(name = name)

def rules_cuda_toolchains(*_args, **_kwargs):
    cuda_toolkit("cuda")
    cuda_toolkit("local_cuda")

def _nothing(*_args, **_kwargs):
    pass

def default_components_mapping(components):
    return {component: "@cuda_" + component for component in components}

cuda_component = _nothing
cuda_redist_json = _nothing
register_detected_cuda_toolchains = _nothing

# Older releases declare the toolkit here.
rules_cuda_dependencies = rules_cuda_toolchains
