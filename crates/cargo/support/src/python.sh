#!/bin/sh
# Starts a Python program in its runfiles tree. The build fills in the names with underscores.
tree=__OWN_TREE__
main=__MAIN__
case $0 in
  /*) self=$0 ;;
  *) self=$PWD/$0 ;;
esac
if [ -d "$self.runfiles" ]; then
  tree=$self.runfiles
elif [ -f "${self%.runfiles/*}.runfiles/$main" ]; then
  tree=${self%.runfiles/*}.runfiles
fi
path="$tree"__IMPORTS__
for repository in "$tree"/*/; do
  path=$path:${repository%/}
done
export RUNFILES_DIR="$tree" PYTHONPATH="$path${PYTHONPATH:+:$PYTHONPATH}"
export PYTHONSAFEPATH=1 PYTHONDONTWRITEBYTECODE=1
unset RUNFILES_MANIFEST_FILE
exec python3 "$tree/$main" "$@"
