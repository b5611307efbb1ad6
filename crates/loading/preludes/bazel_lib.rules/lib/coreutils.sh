#!/bin/sh
# coreutils PROGRAM ARGUMENT...: runs the system's own program of that name.
exec "$@"
