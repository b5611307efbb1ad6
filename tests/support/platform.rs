//! The platforms that tests can link for, with the toolchain files of `fixtures/platforms`.

use super::repository;

#[derive(Clone, Copy)]
pub enum Platform {
    Msvc,
    Macos,
}

impl Platform {
    pub fn name(self) -> &'static str {
        match self {
            Self::Msvc => "msvc",
            Self::Macos => "macos",
        }
    }

    /// The argument that makes CMake build for it.
    pub fn argument(self) -> String {
        format!("-DCMAKE_TOOLCHAIN_FILE={}/fixtures/platforms/{}.cmake", repository(), self.name())
    }

    /// The path of one of LLVM's programs.
    pub fn tool(name: &str) -> String {
        let sdk =
            std::env::var("UNBAZEL_SDK").expect("scripts/tools/platforms.sh sets UNBAZEL_SDK");
        format!("{sdk}/bin/{name}")
    }
}
