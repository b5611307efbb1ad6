# shellcheck shell=bash disable=SC2154
#
# Sourced after scripts/tools.sh. Sets up a Windows host under Wine, with Windows' own CMake, Ninja, Clang,
# Python and Bash, and starts its server. Wine makes no symbolic links, like Windows without that right.

source scripts/tools/platforms.sh
need_debian wine wine64 g++-mingw-w64-x86-64-posix

export WINE_HOST="$tools/wine" WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe=d'
export WINEPREFIX="$WINE_HOST/prefix" WINDOWS_PYTHON="Z:$WINE_HOST/conda/python.exe"
export WINDOWS_BASH="Z:$WINE_HOST/conda/Library/usr/bin/bash.exe"
WINE_GCC=$(dirname "$(x86_64-w64-mingw32-gcc-posix -print-libgcc-file-name)")
wheels="Z:$WINE_HOST/wheels"
WINEPATH="$wheels/cmake/data/bin;$wheels/bin;$wheels/ziglang"
export WINE_GCC WINEPATH=${WINEPATH//\//\\}

if [[ ! -f "$WINE_HOST/installed" ]]; then
  echo "Installing a Windows host in $WINE_HOST" >&2
  rm -rf "$WINE_HOST"
  python3 -m pip install --quiet --target "$WINE_HOST/wheels" --platform win_amd64 --only-binary=:all: \
    cmake ninja ziglang
  CONDA_OVERRIDE_WIN=10 micromamba create --yes --quiet --platform win-64 --prefix "$WINE_HOST/conda" \
    --channel conda-forge python m2-bash >/dev/null
  x86_64-w64-mingw32-gcc-posix fixtures/platforms/llvm_tool.c -o "$WINE_HOST/llvm_tool.exe"
  for name in clang-cl clang clang++ lld-link llvm-lib llvm-ar llvm-ranlib; do
    cp "$WINE_HOST/llvm_tool.exe" "$WINE_HOST/wheels/ziglang/$name.exe"
  done
  { wine wineboot -i && wine winecfg -v win10 && wineserver -w; } >"$WINE_HOST/log" 2>&1
  touch "$WINE_HOST/installed"
fi

# Wine's services inherit the output of the first command. If that were a pipe, its reader would wait for ever.
{ wineserver -p600 || true; wine cmd /c exit; } >"$WINE_HOST/log" 2>&1
