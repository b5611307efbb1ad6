# shellcheck shell=bash
#
# Sourced from the root of the repository. Gets missing programs; all but Debian's go into
# target/tools, without root.

tools="$PWD/target/tools"

# install_package REQUIREMENT: installs a package once, and puts its programs first on PATH.
install_package() {
  local folder="$tools/${1%%[=<>]*}" python=python3
  if [[ ! -f "$folder/$1.installed" ]]; then
    echo "Installing $1 in $folder" >&2
    if ! python3 -m pip --version >/dev/null 2>&1; then
      python3 -m venv "$tools/pip"
      python="$tools/pip/bin/python"
    fi
    rm -rf "$folder"
    "$python" -m pip install --quiet --target "$folder" "$1"
    touch "$folder/$1.installed"
  fi
  # CMake's bin holds Python launchers; its real programs are further in.
  PATH="$folder/cmake/data/bin:$folder/bin:$PATH"
}

# need PROGRAM REQUIREMENT: installs the package unless the program already runs.
need() {
  "$1" --version >/dev/null 2>&1 || install_package "$2"
}

# Generated builds need CMake 3.24.
need_cmake() {
  local major minor
  IFS=' .' read -r _ _ major minor _ < <(cmake --version 2>/dev/null) || true
  ((${major:-0} * 100 + ${minor:-0} >= 324)) || install_package 'cmake>=3.24'
}

# need_debian PACKAGE...: installs those of Debian's packages that are missing. Needs root or sudo.
need_debian() {
  local package missing=() root=()
  for package in "$@"; do
    [[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || root=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${root[@]}" apt-get update -qq
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# need_conda NAME SPEC...: installs conda-forge's packages in "$tools/NAME". Needs micromamba.
need_conda() {
  local folder="$tools/$1"
  shift
  [[ "$(cat "$folder/installed" 2>/dev/null)" != "$*" ]] || return 0
  echo "Installing $* in $folder" >&2
  rm -rf "$folder"
  micromamba create --yes --quiet --prefix "$folder" --channel conda-forge "$@" >/dev/null
  echo "$*" >"$folder/installed"
}
