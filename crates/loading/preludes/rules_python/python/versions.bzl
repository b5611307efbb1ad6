"""The interpreters that can be downloaded. There are none, so a version stands for itself."""

MINOR_MAPPING = {"3.%d" % minor: "3.%d.0" % minor for minor in range(8, 16)}
PLATFORMS = {}
TOOL_VERSIONS = {}
