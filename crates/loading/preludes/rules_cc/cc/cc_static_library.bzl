"""One archive with the objects of some libraries and of all that they depend on."""

# Members of one name must stay apart, which rules out unpacking the archives. A script for ar
# cannot quote a path, so it names links.
_MERGE = """\
set -eu
ar=$PWD/$1 output=$PWD/$2 folder=$2.parts
shift 2
if [[ $# -gt 0 && $(uname) == Darwin ]]; then
  exec libtool -static -no_warning_for_no_symbols -o "$output" "$@"
fi
mkdir "$folder"
script=$'create merged.a\\n'
for ((index = 1; index <= $#; index++)); do
  ln -s "$PWD/${!index}" "$folder/part$index.a"
  script+="addlib part$index.a"$'\\n'
done
cd "$folder"
printf '%ssave\\nend\\n' "$script" | "$ar" -M
mv merged.a "$output"
"""

def _list(ctx, name, lines):
    file = ctx.actions.declare_file("%s_%s.txt" % (ctx.label.name, name))
    ctx.actions.write(file, ctx.actions.args().add_all(lines))
    return depset([file])

def _cc_static_library_impl(ctx):
    inputs = depset(transitive = [dep[CcInfo].linking_context.linker_inputs for dep in ctx.attr.deps], order = "topological")
    archives, prebuilt, linkopts = [], [], []
    for input in inputs.to_list():
        linkopts += input.user_link_flags
        for library in input.libraries:
            archive = library.static_library
            if not archive and not library.dynamic_library:
                archives.append(unbazel.lacking_archive(input.owner).file)
            elif archive and not archive.is_source and archive.owner == input.owner:
                archives.append(archive)
            else:
                label = str(input.owner)
                prebuilt.append(label.lstrip("@") if label.lstrip("@").startswith("//") else label)

    folder, slash, name = ctx.label.name.rpartition("/")
    archives = depset(archives)
    ar, arguments = unbazel.cc_toolchain.ar_executable, ctx.actions.args()
    if ar.endswith(".bat") and unbazel.cc_toolchain.compiler in ["clang-cl", "msvc-cl"]:
        output = ctx.actions.declare_file(folder + slash + name + ".lib")
        arguments.add("-nologo").add(output, format = "-out:%s").add_all(archives)
        ctx.actions.run(executable = ar, arguments = [arguments], inputs = archives, outputs = [output])
    else:
        output = ctx.actions.declare_file(folder + slash + "lib" + name + ".a")
        arguments.add(ar).add(output).add_all(archives)
        ctx.actions.run_shell(command = _MERGE, arguments = [arguments], inputs = archives, outputs = [output])
    return [
        DefaultInfo(files = depset([output]), runfiles = ctx.runfiles([output])),
        OutputGroupInfo(
            linkdeps = _list(ctx, "linkdeps", depset(prebuilt)),
            linkopts = _list(ctx, "linkopts", linkopts),
        ),
    ]

cc_static_library = rule(
    implementation = _cc_static_library_impl,
    attrs = {"deps": attr.label_list(providers = [CcInfo])},
)
