# shellcheck shell=bash disable=SC2154
#
# The tests of generated CMake projects use cross compilers, an emulator, clangd, compiler caches and nvcc.

need_debian g++-aarch64-linux-gnu qemu-user g++-mingw-w64-x86-64-posix clang-16 clangd-16 ccache \
  sccache
need_conda cuda cuda-version=12.9 cuda-nvcc-tools cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static \
  cuda-cuobjdump
PATH="$PATH:$tools/cuda/bin"
