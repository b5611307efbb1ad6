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

# Programs of Windows can start only a batch file. A cross build gets shell scripts of the same names.
_WINDOWS_SCRIPT = r"""# Writes a script for each program of this build's toolchain for Windows.
set -eu
folder=$1
write() {
  local name=$1 program=$2 options=$3 for_linker=${4-} variable
  if [[ $OSTYPE == msys* || $OSTYPE == cygwin* ]]; then
    printf '@echo off\r\nsetlocal\r\n'
    LINK=${for_linker//\'/\"}
    for variable in INCLUDE LIB LINK; do
      printf 'set %s=%s\r\n' $variable "${!variable:+${!variable//%/%%}}"
    done
    options=${options//\'/\"}
    printf '"%s" %s %%*\r\n' "${program//%/%%}" "${options//%/%%}"
  else
    printf '#!/usr/bin/env bash\nexport INCLUDE=%q LIB=%q LINK=%q\n' "${INCLUDE-}" "${LIB-}" "$for_linker"
    printf 'exec %q %s "$@"\n' "$program" "$options"
  fi >"$folder/$name.bat"
}
case /${CC-} in
*[/\\][Cc][Ll] | *[/\\][Cc][Ll].[Ee][Xx][Ee] | *[/\\]clang-cl*)
  # When these compilers link, the linker reads its options from the variable LINK.
  write cc "$CC" "${CFLAGS-}" "${LDFLAGS-}"
  write c++ "${CXX:-$CC}" "${CXXFLAGS-}" "${LDFLAGS-}"
  write ld "${LD:-link}" "${LDFLAGS-}"
  write ar "${AR:-lib}" ""
  ;;
*)
  write cc "${CC:-cc}" "${CFLAGS-} ${LDFLAGS-}"
  write c++ "${CXX:-c++}" "${CXXFLAGS-} ${LDFLAGS-}"
  write ld "${LD:-ld}" ""
  write ar "${AR:-ar}" ""
  ;;
esac
write nm "${NM:-nm}" ""
write objcopy "${OBJCOPY:-objcopy}" ""
write objdump "${OBJDUMP:-objdump}" ""
write strip "${STRIP:-strip}" ""
"""

def _toolchain_programs_impl(ctx):
    scripts = [
        ctx.actions.declare_file("bin/" + name + (".bat" if ctx.attr.for_windows else ""))
        for name in ["ar", "c++", "cc", "ld", "nm", "objcopy", "objdump", "strip"]
    ]
    ctx.actions.run_shell(
        command = _WINDOWS_SCRIPT if ctx.attr.for_windows else _SCRIPT,
        arguments = [scripts[0].dirname],
        outputs = scripts,
        mnemonic = "UnbazelWindowsToolchain" if ctx.attr.for_windows else "UnbazelToolchain",
        progress_message = "Describing the toolchain",
    )
    return [DefaultInfo(files = depset(scripts))]

toolchain_programs = rule(implementation = _toolchain_programs_impl, attrs = {"for_windows": attr.bool()})
