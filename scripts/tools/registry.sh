# shellcheck shell=bash
#
# What the table of well-known labels names, and the programs that rules_bison and its kin run.

need_debian bison flatbuffers-compiler flex libbenchmark-dev libbrotli-dev libbz2-dev \
  libc-ares-dev libcpuinfo-dev libcurl4-openssl-dev libdouble-conversion-dev libeigen3-dev \
  libexpat1-dev libfl-dev libflatbuffers-dev libfmt-dev libgflags-dev libgif-dev libgmock-dev \
  libgrpc++-dev libgoogle-glog-dev libgtest-dev libhighwayhash-dev libhwloc-dev libicu-dev \
  libjpeg-dev libjsoncpp-dev liblz4-dev liblzma-dev libmlir-16-dev libpcre2-dev libpng-dev \
  libprotobuf-dev libprotoc-dev libpthreadpool-dev libre2-dev libsnappy-dev libspdlog-dev \
  libsqlite3-dev libssl-dev libuv1-dev libwebp-dev libxml2-dev libxnnpack-dev libyaml-cpp-dev \
  libzstd-dev llvm-16-dev llvm-16-tools m4 mlir-16-tools nasm nlohmann-json3-dev pkg-config \
  protobuf-compiler protobuf-compiler-grpc zlib1g-dev

need_conda libraries 'libabseil>=20260107' 'catch2>=3' libprotobuf re2 zlib
# shellcheck disable=SC2154 # scripts/tools.sh sets $tools.
export UNBAZEL_LIBRARIES="$tools/libraries"
