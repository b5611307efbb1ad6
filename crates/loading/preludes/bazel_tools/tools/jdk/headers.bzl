"""The JNI headers of the builder's JDK, which is the one of JAVA_HOME or else of `javac`."""

_SCRIPT = """\
set -eu
home=${JAVA_HOME-}
if [ -z "$home" ]; then
  home=$(javac -J-XshowSettings:properties -version 2>&1 | sed -n 's/^ *java\\.home = //p' | tr -d '\\r')
fi
# The java.home of JDK 8 is a folder below the JDK.
for header in "$home/include/$1" "$home/../include/$1"; do
  if [ -n "$home" ] && [ -f "$header" ]; then exec cp "$header" "$2"; fi
done
echo "no JDK with include/$1 was found: set JAVA_HOME, or put javac on PATH" >&2
exit 1
"""

def _jdk_header_impl(ctx):
    header = ctx.actions.declare_file("include/" + ctx.attr.path)
    ctx.actions.run_shell(
        command = _SCRIPT,
        arguments = [ctx.attr.path, header.path],
        outputs = [header],
        mnemonic = "UnbazelJdk",
        progress_message = "Copying " + ctx.attr.path + " from the JDK",
    )
    return [DefaultInfo(files = depset([header]))]

jdk_header = rule(implementation = _jdk_header_impl, attrs = {"path": attr.string()})
