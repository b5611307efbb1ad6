//! Holds the table of well-known labels against packages that are really installed.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::process::Command;

use toml_edit::{DocumentMut, Item};

use crate::support::{Fixture, Run, repository};

/// For each library of the table, a header and an expression that needs the library to link. The
/// expression is compiled and linked, and never run.
const USES: &[(&str, &str, &str)] = &[
    ("abseil-cpp", "absl/strings/str_cat.h", r#"absl::StrCat("a", 1.5)"#),
    ("brotli", "brotli/encode.h", "BrotliEncoderVersion()"),
    ("bzip2", "bzlib.h", "BZ2_bzlibVersion()"),
    ("c-ares", "ares.h", "ares_version(nullptr)"),
    ("catch2", "catch2/catch_version.hpp", "Catch::libraryVersion()"),
    ("cpuinfo", "cpuinfo.h", "cpuinfo_initialize()"),
    ("curl", "curl/curl.h", "curl_version()"),
    (
        "double-conversion",
        "double-conversion/double-conversion.h",
        "double_conversion::DoubleToStringConverter::EcmaScriptConverter()",
    ),
    ("eigen", "Eigen/Core", "0"),
    ("flatbuffers", "flatbuffers/util.h", r#"flatbuffers::FileExists("")"#),
    ("fmt", "fmt/core.h", r#"fmt::format("{}", 1)"#),
    ("gflags", "gflags/gflags.h", "gflags::ProgramUsage()"),
    ("giflib", "gif_lib.h", "GifErrorString(0)"),
    ("glog", "glog/logging.h", "google::ShutdownGoogleLogging()"),
    ("google_benchmark", "benchmark/benchmark.h", "benchmark::Shutdown()"),
    ("googletest", "gtest/gtest.h", "testing::InitGoogleTest()"),
    ("grpc", "grpc/grpc.h", "grpc_init()"),
    ("highwayhash", "highwayhash/instruction_sets.h", "highwayhash::InstructionSets::Supported()"),
    ("hwloc", "hwloc.h", "hwloc_get_api_version()"),
    ("icu", "unicode/uchar.h", "u_isalpha(0)"),
    ("jsoncpp", "json/value.h", "Json::Value(1)"),
    ("libexpat", "expat.h", "XML_ExpatVersion()"),
    ("libjpeg_turbo", "jpeglib.h", "jpeg_std_error(nullptr)"),
    ("libpng", "png.h", "png_access_version_number()"),
    ("libuv", "uv.h", "uv_version()"),
    ("libwebp", "webp/decode.h", "WebPGetDecoderVersion()"),
    ("libxml2", "libxml/parser.h", "xmlInitParser()"),
    ("llvm-project", "mlir/IR/MLIRContext.h", "mlir::MLIRContext()"),
    ("lz4", "lz4frame.h", "LZ4F_getVersion()"),
    ("nlohmann_json", "nlohmann/json_fwd.hpp", "0"),
    ("openssl", "openssl/ssl.h", "SSL_new(nullptr)"),
    ("pcre2", "pcre2.h", "pcre2_code_free(nullptr)"),
    ("protobuf", "google/protobuf/stubs/common.h", "google::protobuf::ShutdownProtobufLibrary()"),
    ("pthreadpool", "pthreadpool.h", "pthreadpool_create(1)"),
    ("re2", "re2/re2.h", r#"RE2("a").ok()"#),
    ("snappy", "snappy.h", "snappy::MaxCompressedLength(1)"),
    ("spdlog", "spdlog/common.h", "spdlog::level::to_string_view(spdlog::level::info)"),
    ("sqlite3", "sqlite3.h", "sqlite3_libversion()"),
    ("xnnpack", "xnnpack.h", "xnn_initialize(nullptr)"),
    ("xz", "lzma.h", "lzma_version_number()"),
    ("yaml-cpp", "yaml-cpp/emitter.h", "YAML::Emitter()"),
    ("zlib", "zlib.h", "zlibVersion()"),
    ("zstd", "zstd.h", "ZSTD_versionNumber()"),
];

/// Debian's builds of these are older than the labels that the table has.
const FROM_CONDA: [&str; 2] = ["abseil-cpp", "catch2"];

#[derive(Default)]
struct Labels {
    libraries: BTreeSet<String>,
    programs: BTreeSet<String>,
}

fn table() -> DocumentMut {
    let file = repository().join("crates/options/src/mapping/well_known.toml");
    fs::read_to_string(file).unwrap().parse().unwrap()
}

fn conda_prefix() -> String {
    std::env::var("UNBAZEL_LIBRARIES").expect("scripts/tools/registry.sh sets this")
}

/// Every label that an entry spells out: in `labels`, `only` or `renamed`.
fn labels(module: &str, entry: &Item) -> Labels {
    let table =
        |name| entry.get(name).and_then(Item::as_table_like).into_iter().flat_map(|t| t.iter());
    let mut labels = Labels::default();
    for (key, value) in table("labels") {
        let kind = if value.get("program").is_some() {
            &mut labels.programs
        } else {
            &mut labels.libraries
        };
        let Some(package) = key.strip_suffix(":all") else {
            kind.insert(format!("@{module}{key}"));
            continue;
        };
        let names = entry.get("only").and_then(|only| only.get(key)?.as_array());
        let names = names.into_iter().flatten().filter_map(|name| name.as_str());
        kind.extend(names.map(|name| format!("@{module}{package}:{name}")));
    }
    labels.libraries.extend(table("renamed").map(|(key, _)| format!("@{module}{key}")));
    // Abseil installs its mocks only if it is built with ABSL_BUILD_TEST_HELPERS.
    labels.libraries.retain(|label| !label.contains("//absl/random:mock"));
    labels
}

/// A workspace that links every library and runs every program of the chosen modules.
fn workspace(chosen: impl Fn(&str) -> bool) -> Fixture {
    let table = table();
    let fixture = Fixture::new("");
    let (mut modules, mut build) = (String::from("module(name = 'app')\n"), String::new());
    for (module, entry) in table.iter().filter(|(module, _)| chosen(module)) {
        writeln!(modules, "bazel_dep(name = '{module}', version = '1')").unwrap();
        let Labels { libraries, programs } = labels(module, entry);
        if !libraries.is_empty() {
            let found = USES.iter().find(|(name, ..)| *name == module);
            let (_, header, code) = found.unwrap_or_else(|| panic!("USES lacks {module}"));
            let mut stated =
                entry["headers"].as_array().unwrap().iter().filter_map(|it| it.as_str());
            assert!(stated.any(|it| header.starts_with(it)), "{module} does not state {header}");
            let prologue = "#define PCRE2_CODE_UNIT_WIDTH 8\n#include <cstdio>";
            let source =
                format!("{prologue}\n#include <{header}>\nint main() {{ (void)({code}); }}\n");
            fixture.write(&format!("{module}.cc"), &source);
            let deps = Vec::from_iter(libraries);
            writeln!(
                build,
                "cc_binary(name = 'use_{module}', srcs = ['{module}.cc'], deps = {deps:?})"
            )
            .unwrap();
        }
        for (index, program) in programs.iter().enumerate() {
            // The shell's codes from 126 up say that the program did not start.
            let command =
                format!("$(location {program}) --version </dev/null >$@ 2>&1 || test $$? -lt 126");
            let name = format!("run_{module}_{index}");
            writeln!(build, "genrule(name = '{name}', outs = ['{name}.txt'], tools = ['{program}'], cmd = '{command}')").unwrap();
        }
    }
    fixture.write("MODULE.bazel", &modules);
    fixture.write("BUILD", &build);
    fixture.unbazel(&["convert", "--to", "cmake", "--offline", "--strict"]).success();
    fixture
}

#[test]
#[ignore = "needs the Debian packages of scripts/tools/registry.sh"]
fn debian_has_what_the_table_names() {
    let fixture = workspace(|module| !FROM_CONDA.contains(&module));
    fixture.cmake(&["-DCMAKE_PREFIX_PATH=/usr/lib/llvm-16"]).build(&["--", "-k0"]).success();
}

#[test]
#[ignore = "needs the conda-forge packages of scripts/tools/registry.sh"]
fn conda_forge_has_what_the_table_names() {
    let prefix = conda_prefix();
    // These two have a CMake configuration there, and none in Debian.
    let fixture =
        workspace(|module| FROM_CONDA.contains(&module) || ["protobuf", "re2"].contains(&module));
    // They need the libstdc++ that comes with them.
    let runtime = format!("-DCMAKE_EXE_LINKER_FLAGS=-L{prefix}/lib");
    fixture
        .cmake(&[&format!("-DCMAKE_PREFIX_PATH={prefix}"), &runtime])
        .build(&["--", "-k0"])
        .success();
}

/// Cargo has no `find_package`, and goes by these.
#[test]
#[ignore = "needs the packages of scripts/tools/registry.sh"]
fn pkg_config_and_the_linker_know_the_names_in_the_table() {
    let (table, prefix) = (table(), conda_prefix());
    let names = |key: &str| -> BTreeSet<&str> {
        let entries = table.iter().filter_map(|(_, entry)| entry["labels"].as_table());
        let lists = entries.flatten().filter_map(|(_, library)| library.get(key)?.as_array());
        lists.flatten().filter_map(|name| name.as_str()).collect()
    };
    let modules = names("pkg_config").into_iter().map(|name| name.replace("{name}", "strings"));
    let mut search = Command::new("pkg-config");
    search.env("PKG_CONFIG_PATH", format!("{prefix}/lib/pkgconfig:{prefix}/share/pkgconfig"));
    // To follow all that gRPC and Abseil require takes pkgconf minutes.
    search.arg("--maximum-traverse-depth=1");
    Run::of(search.args(["--print-errors", "--exists"]).args(modules)).success();

    let fixture = Fixture::new("-- empty.c --\n");
    let mut link = Command::new("cc");
    link.current_dir(fixture.root()).args(["-shared", "empty.c", &format!("-L{prefix}/lib")]);
    Run::of(link.args(names("link").iter().map(|name| format!("-l{name}")))).success();
}
