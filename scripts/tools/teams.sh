# shellcheck shell=bash
#
# The tests of the hooks run pre-commit, and those of the action read its steps with pre-commit's PyYAML.

export UNBAZEL_PRE_COMMIT="$PWD/target/tools/pre-commit/bin"
if ! "$UNBAZEL_PRE_COMMIT/pre-commit" --version >/dev/null 2>&1; then
  python3 -m venv --clear "${UNBAZEL_PRE_COMMIT%/bin}"
  "$UNBAZEL_PRE_COMMIT/pip" install --quiet pre-commit==4.7.0
fi

# One test of downloads makes a certificate authority.
command -v openssl >/dev/null || need_debian openssl
