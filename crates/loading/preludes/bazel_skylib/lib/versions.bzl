"""Comparison of Bazel's version numbers."""

def _get():
    return native.bazel_version

def _parse(bazel_version):
    """The leading numbers of a version: (7, 1, 0) for "7.1.0rc2"."""
    suffix = bazel_version.lstrip("0123456789.")
    numbers = bazel_version[:len(bazel_version) - len(suffix)]
    if not numbers:
        # A build from source has no number, and is newer than any release.
        return (999999, 999999, 999999)
    return tuple([int(number) for number in numbers.split(".")])

def _is_at_least(threshold, version):
    return _parse(version) >= _parse(threshold)

def _is_at_most(threshold, version):
    return _parse(version) <= _parse(threshold)

def _check(minimum_bazel_version, maximum_bazel_version = None, bazel_version = None):
    version = bazel_version or getattr(native, "bazel_version", "")
    if not version:
        return
    if not _is_at_least(minimum_bazel_version, version):
        fail("this needs Bazel %s or later, not %s" % (minimum_bazel_version, version))
    if maximum_bazel_version and not _is_at_most(maximum_bazel_version, version):
        fail("this needs Bazel %s or earlier, not %s" % (maximum_bazel_version, version))

versions = struct(
    check = _check,
    get = _get,
    is_at_least = _is_at_least,
    is_at_most = _is_at_most,
    parse = _parse,
)
