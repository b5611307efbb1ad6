# shellcheck shell=bash
#
# Finds a script's data files. Source this file, then call
#
#   rlocation REPOSITORY/PATH
#
# It prints the file's place. Where there is none, it prints nothing and fails.

if [[ ! -d "${RUNFILES_DIR:-}" && ! -f "${RUNFILES_MANIFEST_FILE:-}" ]]; then
  if [[ -d "$0.runfiles" ]]; then
    export RUNFILES_DIR="$0.runfiles"
  elif [[ -f "$0.runfiles_manifest" ]]; then
    export RUNFILES_MANIFEST_FILE="$0.runfiles_manifest"
  fi
fi

# Prints the place of a path whose first segment is a canonical repository name.
runfiles_rlocation_checked() {
  local link target
  if [[ -d "${RUNFILES_DIR:-}" && -e "$RUNFILES_DIR/$1" ]]; then
    printf '%s\n' "$RUNFILES_DIR/$1"
    return
  fi
  [[ -f "${RUNFILES_MANIFEST_FILE:-}" ]] || return 1
  while read -r link target; do
    # An entry may be a folder above the file.
    if [[ "$1/" == "$link/"* && -e "$target${1#"$link"}" ]]; then
      printf '%s\n' "$target${1#"$link"}"
      return
    fi
  done <"$RUNFILES_MANIFEST_FILE"
  return 1
}

# Prints the canonical name of the repository of the script that is N calls up (default 1).
# The main repository's name is empty.
runfiles_current_repository() {
  local script="${BASH_SOURCE[${1:-1}]:-}" folder
  [[ "$script" == /* ]] || script="$PWD/$script"
  case "$script" in
    *.runfiles/*)
      script="${script##*.runfiles/}"
      [[ "$script" =~ ^[^/]+/\.\./(.*) ]] && script="${BASH_REMATCH[1]}"
      ;;
    */bazel-out/*/bin/external/*) script="${script##*/bin/external/}" ;;
    *) script=_main ;;
  esac
  folder="${script%%/*}"
  [[ "$folder" != _main ]] || folder=
  printf '%s\n' "$folder"
}

# rlocation PATH [REPOSITORY]: the first segment of PATH is a repository's name, as REPOSITORY
# (by default the caller's) knows it.
rlocation() {
  local path="$1" mapping repository source apparent canonical
  if [[ "$path" == /* ]]; then
    printf '%s\n' "$path"
    return
  fi
  if [[ "/$path/" == */../* || "/$path/" == */./* || "$path" == *//* ]]; then
    echo "rlocation: the path is not normalized: $path" >&2
    return 1
  fi
  if [[ "$path" == */* ]] && mapping="$(runfiles_rlocation_checked _repo_mapping)"; then
    repository="${2-$(runfiles_current_repository 2)}"
    while IFS=, read -r source apparent canonical; do
      if [[ "$source" == "$repository" && "$apparent" == "${path%%/*}" ]]; then
        path="$canonical/${path#*/}"
        break
      fi
    done <"$mapping"
  fi
  runfiles_rlocation_checked "$path"
}

# Sets the variables by which the programs that this script starts find the same runfiles.
runfiles_export_envvars() {
  [[ -d "${RUNFILES_DIR:-}" || -f "${RUNFILES_MANIFEST_FILE:-}" ]] || return 1
  export RUNFILES_DIR="${RUNFILES_DIR:-}" RUNFILES_MANIFEST_FILE="${RUNFILES_MANIFEST_FILE:-}"
  export JAVA_RUNFILES="$RUNFILES_DIR"
}

export -f rlocation runfiles_current_repository runfiles_export_envvars runfiles_rlocation_checked
