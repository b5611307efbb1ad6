//! `platform.cmake`: variables that are defined only if some generated text uses them.

use itertools::Itertools;
use unbazel_ir::{FastSet, Spare};

use crate::names::Names;
use crate::parts;

/// The names that each text defines, as a [`Spare`] has them.
const DEFINITIONS: [(&[&str], &str); 12] = [
    (
        &["ACME_DOT_ASM"],
        r#"# The properties of a source that ends in .asm.
set(ACME_DOT_ASM LANGUAGE ASM COMPILE_FLAGS -xassembler)
if(MSVC)
  enable_language(ASM_MASM)
  set(ACME_DOT_ASM LANGUAGE ASM_MASM)
endif()
"#,
    ),
    (
        &["ACME_EXECUTABLE_FILE"],
        r#"# Bazel lets anyone run a generated file.
set(ACME_EXECUTABLE_FILE FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
"#,
    ),
    (&["ACME_OS_"], include_str!("../templates/os.cmake")),
    (&["ACME_CPU_"], include_str!("../templates/cpu.cmake")),
    (&["ACME_COMPILER_"], include_str!("../templates/compiler.cmake")),
    (
        &["ACME_MODE_", "ACME_IN_", "ACME_HAS_SEVERAL_CONFIGURATIONS"],
        include_str!("../templates/mode.cmake"),
    ),
    (
        &["ACME_IQUOTE"],
        r#"# The option for a folder that only #include "..." searches. MSVC and nvcc have none.
set(ACME_IQUOTE "$<IF:$<OR:$<BOOL:${MSVC}>,$<COMPILE_LANGUAGE:CUDA>>,-I,-iquote>")
"#,
    ),
    (
        &["ACME_BETWEEN_SHARED"],
        r#"# Whether what is being linked is a library that BUILD_SHARED_LIBS has made shared. A program gets all of an
# archive that is always linked, so the libraries in between must not get a second copy.
string(CONCAT ACME_BETWEEN_SHARED "$<AND:$<BOOL:${BUILD_SHARED_LIBS}>,$<STREQUAL:$<TARGET_PROPERTY:TYPE>,SHARED_LIBRARY>,"
  "$<NOT:$<BOOL:$<TARGET_PROPERTY:UNBAZEL_PROGRAM>>>>")
"#,
    ),
    (
        &["ACME_INSTALLED_PREFIX"],
        r#"# Wherever the package lies when it is used.
set(ACME_INSTALLED_PREFIX "$<INSTALL_PREFIX>")
"#,
    ),
    (
        &["UNBAZEL_EMPTY_C"],
        r#"# A C source with nothing in it, for a target that may have no other.
set(UNBAZEL_EMPTY_C ${PROJECT_BINARY_DIR}/unbazel-cmake/empty.c)
file(CONFIGURE OUTPUT ${UNBAZEL_EMPTY_C} CONTENT "typedef int nothing;")
"#,
    ),
    (
        &["UNBAZEL_EMPTY_CXX"],
        r#"# A C++ source with nothing in it, for a target that may have no other.
set(UNBAZEL_EMPTY_CXX ${PROJECT_BINARY_DIR}/unbazel-cmake/empty.cc)
file(CONFIGURE OUTPUT ${UNBAZEL_EMPTY_CXX} CONTENT "// Nothing.")
"#,
    ),
    (
        &["UNBAZEL_DOLLAR"],
        r#"# A dollar sign among linker options, which CMake does not escape for Ninja.
set(UNBAZEL_DOLLAR "$")
if(CMAKE_GENERATOR MATCHES "Ninja")
  set(UNBAZEL_DOLLAR "$$")
endif()
"#,
    ),
];

/// The definitions of the `used` variables, and the others as spares.
pub fn definitions(names: &Names, used: &FastSet<String>) -> (Vec<String>, Vec<Spare>) {
    let (mut needed, mut spares) = (Vec::new(), Vec::new());
    for (defined, text) in DEFINITIONS {
        let text = names.fill(text);
        let whole = parts::keep(&text, |_| true);
        let spare = |name: String| Spare { name, text: whole.clone() };
        let own = Vec::from_iter(defined.iter().map(|name| spare(names.fill(name))));
        if !own.iter().any(|spare| used.iter().any(|name| spare.defines(name))) {
            spares.extend(own);
            continue;
        }
        let kept = parts::keep(&text, |name| used.contains(name));
        let is_lost =
            |name: &&str| kept != parts::keep(&text, |it| it == *name || used.contains(it));
        spares.extend(parts::names(&text).unique().filter(is_lost).map(|it| spare(it.to_owned())));
        needed.push(kept);
    }
    (needed, spares)
}
