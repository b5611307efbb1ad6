# shellcheck shell=bash disable=SC2154
#
# The stand-ins are tested with the real mlir-tblgen and HIP. The CUDA toolkit comes from cmake.sh.

need_debian hipcc libamdhip64-dev
need_conda mlir mlir=21
mkdir -p "$tools/mlir-path"
ln -sf "$tools/mlir/bin/mlir-tblgen" "$tools/mlir-path/"
PATH="$PATH:$tools/mlir-path"
