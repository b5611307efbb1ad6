# shellcheck shell=bash
#
# The tests of the rule sets run protoc with gRPC's plugin, and build Python extensions.

need_debian libgrpc++-dev libprotobuf-dev make pkg-config protobuf-compiler protobuf-compiler-grpc \
  pybind11-dev python3-dev python3-protobuf
python3 -c 'import ensurepip' 2>/dev/null || need_debian python3-venv

# Commands of a build see PATH but not PYTHONPATH, so the packages need an interpreter of their own.
if [[ ! -f "${tools:?}/rule_sets/installed" ]]; then
  python3 -m venv --clear --system-site-packages "$tools/rule_sets"
  "$tools/rule_sets/bin/python3" -m pip install --quiet nanobind protobuf
  touch "$tools/rule_sets/installed"
fi
PATH="$tools/rule_sets/bin:$PATH"
