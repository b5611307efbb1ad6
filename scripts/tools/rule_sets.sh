# shellcheck shell=bash
#
# The tests of the rule sets run protoc with gRPC's plugin, and build Python extensions.

need_debian libgrpc++-dev libprotobuf-dev make pkg-config protobuf-compiler protobuf-compiler-grpc \
  pybind11-dev python3-dev

for package in nanobind protobuf; do
  install_package "$package"
  export PYTHONPATH="${tools:?}/$package${PYTHONPATH:+:$PYTHONPATH}"
done
