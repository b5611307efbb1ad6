# shellcheck shell=bash disable=SC2154
#
# The tests for Windows and macOS link with LLVM's tools. This makes the libraries that go with the
# headers of fixtures/platforms, in UNBAZEL_SDK.

need_debian clang-19 clang-tools-19 lld-19 llvm-19
export UNBAZEL_SDK="$tools/sdk"

# declared FOLDER...: prints the name of each function that the headers in these folders declare.
declared() {
  find "$@" -name '*.h' -exec sed -n 's/^[A-Za-z][^(]*[ *]\([_a-z][_a-z0-9]*\)(.*;$/\1/p' {} + | sort -u
}

# stub FILE INSTALL_NAME [SYMBOL...]: writes the text that stands for a library of macOS.
stub() {
  local file=$1 name=$2 targets='targets: [ arm64-macos, x86_64-macos ]'
  shift 2
  mkdir -p "${file%/*}"
  printf -- '--- !tapi-tbd\ntbd-version: 4\n%s\ninstall-name: %s\nexports:\n  - %s\n    symbols: [ %s ]\n...\n' \
    "$targets" "$name" "$targets" "$(IFS=, && echo "$*")" >"$file"
}

(
  from="$PWD/fixtures/platforms"
  rm -rf "$UNBAZEL_SDK"
  mkdir -p "$UNBAZEL_SDK"/{bin,windows,macos/usr/include}
  ln -s /usr/lib/llvm-19/bin/* "$UNBAZEL_SDK/bin"
  ln -s llvm-lipo "$UNBAZEL_SDK/bin/lipo"
  PATH="$UNBAZEL_SDK/bin:$PATH"

  cd "$UNBAZEL_SDK/windows" || exit
  { echo 'LIBRARY msvcrt.dll EXPORTS __getmainargs' && declared "$from/include"; } >c.def
  llvm-dlltool -m i386:x86-64 -d c.def -l c.lib
  clang-cl /c /GS- /Zl /Foexe.obj -- "$from/start.c"
  clang-cl /c /GS- /Zl /DDLL /Fodll.obj -- "$from/start.c"
  for name in msvcrt msvcrtd libcmt libcmtd; do
    llvm-lib "/out:$name.lib" exe.obj dll.obj c.lib
  done
  llvm-lib /llvmlibempty /out:oldnames.lib

  cd ../macos || exit
  cp "$from"/{include,unix}/*.h usr/include
  mapfile -t symbols < <(declared usr/include | sed 's/^/_/')
  for name in System dl m pthread; do
    stub "usr/lib/lib$name.tbd" /usr/lib/libSystem.B.dylib "${symbols[@]}" dyld_stub_binder \
      ___stack_chk_fail ___stack_chk_guard _bzero
  done
  stub usr/lib/libc++.tbd /usr/lib/libc++.1.dylib ___gxx_personality_v0
  stub usr/lib/libobjc.tbd /usr/lib/libobjc.A.dylib _objc_msgSend
  for name in Foundation Security; do
    folder="System/Library/Frameworks/$name.framework"
    stub "$folder/$name.tbd" "/$folder/$name" "_${name}Version"
  done
)
