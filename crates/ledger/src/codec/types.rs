//! The fields and variants of all that is stored. Whoever adds one to the IR adds its name here.

use unbazel_ir::*;

use super::{Code, Reader, Writer, code, structs};
use crate::part::{Asked, Listed, Node, Part, Source};

/// Codes the variants of each enum, with a name for each of their fields.
macro_rules! enums {
    ($($name:ident { $($variant:ident $(($($item:ident)*))? $({$($field:ident)*})?),* })*) => {$(
        const _: () = {
            enum Tag { $($variant),* }

            impl Code for $name {
                fn put(&self, writer: &mut Writer) {
                    match self {$(
                        Self::$variant $(($($item),*))? $({$($field),*})? => {
                            writer.number(Tag::$variant as usize);
                            $($($item.put(writer);)*)?
                            $($($field.put(writer);)*)?
                        }
                    )*}
                }

                fn get(reader: &mut Reader) -> Option<Self> {
                    let tag = reader.number()?;
                    $(if tag == Tag::$variant as usize {
                        $($(let $item = Code::get(reader)?;)*)?
                        $($(let $field = Code::get(reader)?;)*)?
                        return Some(Self::$variant $(($($item),*))? $({$($field),*})?);
                    })*
                    None
                }
            }
        };
    )*};
}

code!([] Word, |it, to| it.0.put(to), |from| Code::get(from).map(Word));
code!([] ActionText, |it, to| it.0.put(to), |from| Code::get(from).map(ActionText));
code!([] Checksum, |it, to| it.0.put(to), |from| Code::get(from).map(Checksum));

structs! {
    Part { id source asked nodes }
    Source { trace is_requested has_failed build_file comment rules outputs searched shape promoted }
    Asked { name trace by_default skipped root outcome }
    Node { id trace target rule status listed builds is_built_in is_opaque unkept }

    PackageId { repo path }
    Label { package name }
    TargetId { label variant }
    ExecPath { root repo path }
    File { location owner is_directory }
    Gap { subject reason cure }

    Target {
        id rule rule_sort provenance comment when by_default skipped left_out testonly public tags kind
        files actions executable runfiles test pip_requirements
    }
    When { compatible analysable translated buildable }
    Provenance { call lists label_lists }
    BuildCall { generator first_target item_comments key_comments }
    ItemComment { item label comment }
    NamedList { attribute name file items }
    Runfiles { files symlinks deps }
    TestRun { args env inherited_env shards timeout size flaky }
    Action { outputs inputs tools message command on_windows environment more_env }
    WindowsScript { shell script }
    PyBinary { launcher main imports create_init }
    External { cmake cargo pkg_config link headers program }
    CMakePackage { package components targets }
    CargoDependency { package version features default_features git patches cfgs script_env }

    Cc {
        srcs src_globs hdrs other_hdrs compiler_inputs has_relative_paths has_no_public_headers prebuilt
        deps implementation_deps defines local_defines includes copts conlyopts cxxopts per_file_copts
        toolchain linkopts linker_inputs exports_all_symbols static_msvcrt cuda
    }
    CcLibrary { cc alwayslink linkstatic virtual_includes searched_prefixes bundling archive }
    CcBinary { cc output linkshared linkstatic }
    Cuda { is_objects rdc archs defines archived device_deps device_linkopts }
    Include { kind folder }
    VirtualIncludes { strip prefix }
    Glob { package include exclude subpackages }
    Prebuilt { file linkage }
    ToolchainOptions { c cxx assembly }

    RustCrate {
        kind name edition version root root_text mentions is_published srcs compile_data deps native_deps
        build_script features rustc_flags rustc_env lints output
    }
    Mentions { own lent borrowed test_variable default_feature }
    CargoVariables { package_name manifest_dir }
    Lint { name level }
    BuildScript { env data tools links }
    CrateDep { target alias }

    Project {
        name version workspace_name cxx_standard repositories versions settings baseline rust configs
        hiding decoys gaps ignored_options notices;
        packages outcomes identity subprojects
    }
    Repository { repo source mapping is_prelude }
    SettingInfo { setting kind default allowed extensible doc }
    NamedConfig { name configuration environment lost }
    RustSetup { version locks hub_files clippy_lints tool_configs; choices }
    Baseline {
        own_toolchain lacks_cxx_standard toolchain compilers macos_minimum_os copts conlyopts cxxopts
        linkopts host_options rustc_flags rustc_env action_env test_args test_env
    }
}

enums! {
    Listed { Never, IfInOutput, Always }

    Expr { Always, Never, Atom(atom), Named(name formula), Not(inner), All(parts), Any(parts) }
    ConditionName { Setting(label), Buildable(id), Compatible(id), Filtered(tags), Part(text) }
    Cure { Probe, Source(repo), Supplement(repo) }
    Test { Is(value), Has(item) }
    Setting { Os, Cpu, Compiler, CompilationMode, Constraint(label), Define(name), Flag(label), Option(name) }
    SettingType { Bool, Text, List }
    Value { One(item), Many(items) }
    Root { Source, Bin(variant) }
    Status { Converted { except }, Mapped(to), Excluded(reason), Unsupported(gap), Blocked(gaps) }
    Subject {
        Unreachable(label), Repository(repo), Pin(repo), Load(file), Rule(name), Package(id), Target(label),
        Option(name)
    }

    RuleSort { BuiltInCc, BuiltIn, Starlark, Aspect }
    Kind { Files, CcLibrary(library), CcBinary(binary), PyBinary(binary), Rust(rust), External(external) }
    Command {
        Shell { script }, Run { argv env }, Write { content }, Template { template substitutions },
        Symlink { target }
    }
    Fragment { Literal(text), Path(role path) }
    PathRole { Input, Output, Tool, Folder }
    WindowsShell { Batch, PowerShell }
    Environment { Minimal, DefaultShell, Toolchain, Callers }
    Piece { Text(text), Path(path) }
    IncludeKind { Quote, Plain, System }
    Linkage { Object, Static, WholeArchive, Shared }
    Bundling { Apart, Objects, Bundle }
    LintLevel { Allow, Warn, Deny, Forbid }
    CrateKind {
        Library, ProcMacro, StaticLibrary, SharedLibrary, Binary, Test { of harness }, DocTest { of },
        BuildScript(script)
    }

    Hiding { Unknown, Files { paths hides_generated } }
    RepositorySource { Local(folder), Steps(steps), Absent }
    Contents { File(path), Inline(bytes) }
    Step {
        Archive { urls checksum file_name strip_prefix into }, Download { urls checksum path executable },
        Git { remote commit strip_prefix submodules }, Patch { diff strip folder },
        Write { path content executable }, Link { path target }, Delete { path }
    }
}
