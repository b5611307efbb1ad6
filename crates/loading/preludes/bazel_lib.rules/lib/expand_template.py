#!/usr/bin/env python3
"""expand_template TEMPLATE OUTPUT SUBSTITUTIONS VOLATILE_STATUS STABLE_STATUS IS_EXECUTABLE

Replaces text in a template. In a replacement, {{KEY}} stands for a value of the workspace status.
"""

import json
import sys
from pathlib import Path


def main() -> None:
    template, output, substitutions, *statuses = map(Path, sys.argv[1:6])
    lines = [line for file in statuses for line in file.read_bytes().splitlines()]
    status = {key: value for key, _, value in (line.partition(b" ") for line in lines)}
    text = template.read_bytes()
    for old, new in json.loads(substitutions.read_bytes()).items():
        replacement = new.encode()
        for key, value in status.items():
            replacement = replacement.replace(b"{{" + key + b"}}", value)
        text = text.replace(old.encode(), replacement)
    output.write_bytes(text)


main()
