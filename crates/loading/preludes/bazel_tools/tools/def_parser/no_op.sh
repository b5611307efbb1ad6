#!/bin/sh
echo "def_parser runs only on Windows." >&2
exit 1
