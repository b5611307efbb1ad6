"""Names for entries of Bazel's download cache. Ours goes by content alone."""

CANONICAL_ID_DOC = "Has no effect."
DEFAULT_CANONICAL_ID_ENV = "BAZEL_HTTP_RULES_URLS_AS_DEFAULT_CANONICAL_ID"

def get_default_canonical_id(_ctx, urls):
    return " ".join(urls)
