"""The choice of Python, from the variables that the real rule reads."""

_VERSION = unbazel.repo_env("HERMETIC_PYTHON_VERSION") or unbazel.repo_env("TF_PYTHON_VERSION", "3.12")

HERMETIC_PYTHON_VERSION = _VERSION.partition("-")[0]
HERMETIC_PYTHON_VERSION_KIND = _VERSION.partition("-")[2]
TF_PYTHON_VERSION = HERMETIC_PYTHON_VERSION

_LOCKS = dict(zip(unbazel.repo_attr("requirements_versions") or [], unbazel.repo_attr("requirements_locks") or []))

REQUIREMENTS = str(_LOCKS[_VERSION]) if _VERSION in _LOCKS else unbazel.unavailable("REQUIREMENTS")
REQUIREMENTS_WITH_LOCAL_WHEELS = REQUIREMENTS

# The generated build finds its own interpreter, so none is downloaded.
HERMETIC_PYTHON_URL = ""
HERMETIC_PYTHON_SHA256 = ""
HERMETIC_PYTHON_PREFIX = "python"

MACOSX_DEPLOYMENT_TARGET = unbazel.repo_env("MACOSX_DEPLOYMENT_TARGET")
USE_PYWRAP_RULES = bool(unbazel.repo_env("USE_PYWRAP_RULES"))
WHEEL_COLLAB = unbazel.repo_env("WHEEL_COLLAB", "False")
WHEEL_NAME = unbazel.repo_env("WHEEL_NAME", "tensorflow")
