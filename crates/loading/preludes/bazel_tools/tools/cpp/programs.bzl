"""The programs of the converted build's C++ toolchain, for the actions of other rules."""

_SCRIPT = """\
# Writes a script for each program of this build's toolchain.
set -eu
folder=$1
write() {
  printf '#!/bin/sh\\n%s\\n' "$2" >"$folder/$1"
}
quote() {
  printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\\\\\''/g")"
}
driver() {
  write "$1" "for word; do
  case \\$word in -c | -E | -S | -M | -MM | -fsyntax-only) exec $(quote "$2") $3 \\"\\$@\\" ;; esac
done
exec $(quote "$2") $3 ${LDFLAGS-} \\"\\$@\\" -lm"
}
driver cc "${CC:-cc}" "${CFLAGS-}"
driver c++ "${CXX:-c++}" "${CXXFLAGS-}"
for name in ar ld nm objcopy objdump strip; do
  variable=$(echo $name | tr '[:lower:]' '[:upper:]')
  write $name "exec $(quote "${!variable:-$name}") \\"\\$@\\""
done
"""

def _toolchain_programs_impl(ctx):
    scripts = [
        ctx.actions.declare_file("bin/" + name)
        for name in ["ar", "c++", "cc", "ld", "nm", "objcopy", "objdump", "strip"]
    ]
    ctx.actions.run_shell(
        command = _SCRIPT,
        arguments = [scripts[0].dirname],
        outputs = scripts,
        mnemonic = "UnbazelToolchain",
        progress_message = "Describing the toolchain",
    )
    return [DefaultInfo(files = depset(scripts))]

toolchain_programs = rule(implementation = _toolchain_programs_impl)
