# shellcheck shell=bash
#
# What the commands of rules_foreign_cc's rules have in common. They run in the execution root.

set -euo pipefail

# begin FOLDER: makes the working folders beside the output FOLDER, and enters the one to build in.
begin() {
  export EXT_BUILD_ROOT="$PWD"
  result="$PWD/$1"
  export INSTALLDIR="$result.work/install" BUILD_TMPDIR="$result.work/build"
  export EXT_BUILD_DEPS="$result.work/deps"
  rm -rf "$result.work"
  mkdir -p "$INSTALLDIR" "$BUILD_TMPDIR" "$EXT_BUILD_DEPS"/{bin,include,lib}
  export PATH="$EXT_BUILD_DEPS/bin:$PATH"
  # The code may end up in a shared object.
  export CFLAGS="-fPIC ${CFLAGS:-}" CXXFLAGS="-fPIC ${CXXFLAGS:-}"
  export CPPFLAGS="${CPPFLAGS:-}" LDFLAGS="${LDFLAGS:-}"
  search "$EXT_BUILD_DEPS" include lib
  cd "$BUILD_TMPDIR"
}

# search PREFIX INCLUDE LIB: lets compilers, CMake and pkg-config find what is in PREFIX.
search() {
  CPPFLAGS+=" -I$1/$2"
  LDFLAGS+=" -L$1/$3"
  export CMAKE_PREFIX_PATH="$1${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}"
  export PKG_CONFIG_PATH="$1/$3/pkgconfig:$1/share/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"
}

# relocate FOLDER OLD NEW: changes a path in the files that tell other builds where a library is.
relocate() {
  local file text
  while IFS= read -r file; do
    text=$(<"$file")
    chmod u+w "$file"
    printf '%s\n' "${text//"$2"/"$3"}" >"$file"
  done < <(find "$1" -type f \
    \( -name '*.cmake' -o -name '*.la' -o -name '*.mk' -o -name '*.pc' -o -name '*-config' \) \
    -exec grep -lIF -- "$2" {} +)
}

# add_foreign FOLDER INCLUDE LIB: provides what another of these rules has installed.
add_foreign() {
  local copy="$EXT_BUILD_DEPS/${1##*/}"
  cp -RL "$EXT_BUILD_ROOT/$1" "$copy"
  relocate "$copy" @EXT_BUILD_DEPS@ "$EXT_BUILD_DEPS"
  search "$copy" "$2" "$3"
  PATH="$copy/bin:$PATH"
}

# add KIND PATH...: links files into the bin, include or lib of the dependencies.
add() {
  local path
  for path in "${@:2}"; do
    ln -sf "$EXT_BUILD_ROOT/$path" "$EXT_BUILD_DEPS/$1/"
    if [[ -d "$EXT_BUILD_ROOT/$path.runfiles" ]]; then
      ln -sf "$EXT_BUILD_ROOT/$path.runfiles" "$EXT_BUILD_DEPS/$1/"
    fi
  done
}

# add_header NAME PATH: provides a header under the name that sources include it by.
add_header() {
  mkdir -p "$(dirname "$EXT_BUILD_DEPS/include/$1")"
  ln -sfn "$EXT_BUILD_ROOT/$2" "$EXT_BUILD_DEPS/include/$1"
}

# copy_sources FOLDER: for a build among its sources. They get one age, so that none is remade.
copy_sources() {
  cp -RL "$EXT_BUILD_ROOT/$1/." .
  chmod -R u+w .
  find . -type f -exec touch -r "$EXT_BUILD_DEPS/bin" {} +
}

# finish FOLDER PATH...: keeps the installed files, and copies each PATH of them to FOLDER.
finish() {
  local path outputs="$EXT_BUILD_ROOT/$1"
  cp -RL "$INSTALLDIR/." "$result"
  relocate "$result" "$INSTALLDIR" "@EXT_BUILD_DEPS@/${result##*/}"
  relocate "$result" "$EXT_BUILD_DEPS" @EXT_BUILD_DEPS@
  for path in "${@:2}"; do
    if [[ -d "$result/$path" ]]; then
      cp -R "$result/$path/." "$outputs/$path"
    elif [[ -e "$result/$path" ]]; then
      cp "$result/$path" "$outputs/$path"
    elif [[ ! -d "$outputs/$path" ]]; then
      echo "The build did not install $path. It installed:" >&2
      (cd "$result" && find . -type f | LC_ALL=C sort) >&2
      return 1
    fi
  done
  cd "$EXT_BUILD_ROOT"
  rm -rf "$result.work"
}
