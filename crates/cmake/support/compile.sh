#!/bin/sh
# Runs a compiler in another folder, for unbazel_compile_in_root(): compile.sh FOLDER COMMAND...
set -e
root=$1
shift

# These three files are named from the build folder, so they leave the command and get full paths.
option='' object='' depfile='' source='' responses=''
for word; do
  shift
  case $word in /*) path=$word ;; *) path=$PWD/$word ;; esac
  case $option$word in
    -o | -MF | -c) option=$word: && continue ;;
    -o:*) object=$path ;;
    -MF:*) depfile=$path ;;
    -c:*) source=$path ;;
    @/*) responses="$responses $(printf %s "${word#@}" | sed 's/ /\\ /g')" && set -- "$@" "$word" ;;
    # Ninja puts the options of a long command in a file of the build folder.
    @*CMakeFiles/*.rsp) set -- "$@" "@$PWD/${word#@}" ;;
    *) set -- "$@" "$word" ;;
  esac
  option=''
done
case $root in *@CONFIG@*)
  configuration=${object##*.dir/}
  root=${root%@CONFIG@*}${configuration%%/*}${root##*@CONFIG@} ;;
esac
cd "$root"

# compile SOURCE OBJECT COMMAND...: prints the rule that says which files the compiler has read.
compile() {
  from=$1 to=$2
  shift 2
  rm -f "$to.rule"
  "$@" ${depfile:+-MF "$to.rule"} -o "$to" -c "$from" >&2
  if [ -f "$to.rule" ]; then
    escaped=$(printf %s "$root" | sed 's/[&|\\]/\\&/g; s/ /\\\\ /g')
    sed -e "s|^ \([^/ \\]\)| $escaped/\1|" -e "s|\([^\\]\) \([^/ \\]\)|\1 $escaped/\2|g" "$to.rule"
  fi
}

rule=${depfile:-/dev/null}
case $source in
  *.folder.c) pattern='\.(c|S|s)$' ;;
  *.folder.cc) pattern='\.(cc|cpp|cxx|c\+\+|C)$' ;;
  *) pattern='' ;;
esac
if [ -z "$pattern" ]; then
  compile "$source" "$object" "$@" >"$rule"
else
  # The objects of a folder's sources are joined into the one that the build expects.
  folder=$(sed -n '1s|^/\* \(.*\) \*/$|\1|p' "$source")
  rm -rf "$object.parts"
  mkdir "$object.parts"
  number=1000
  { echo "$source" && find -L "$folder" -type f | grep -E "$pattern" | LC_ALL=C sort; } | while IFS= read -r file; do
    number=$((number + 1))
    compile "$file" "$object.parts/$number.o" "$@"
  done >"$rule"
  "$@" -w -r -nostdlib -o "$object" "$object.parts"/*.o
  responses="$responses $(printf %s "$folder" | sed 's/ /\\ /g')"
fi
if [ -n "$responses" ] && [ -s "$rule" ]; then
  target=$(sed -n '1s/: .*//p' "$rule")
  printf '%s:%s\n' "$target" "$responses" >>"$rule"
fi
