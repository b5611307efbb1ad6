#!/bin/sh
# copy_directory FROM TO [OPTION...]: only --preserve-mtime changes what the copy holds.
set -eu
options=-fRL
for word; do
  if [ "$word" = --preserve-mtime ]; then options=-fpRL; fi
done
mkdir -p "$2"
exec cp "$options" "$1/." "$2"
