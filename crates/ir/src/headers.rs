//! Which folders a compiler may search for every `#include`.
//!
//! Bazel searches a repository's roots only for quoted includes, and shows a prefix's folder only the
//! headers that are declared. A build that uses real folders shows more. That is harmless unless a
//! file there has the name of another header, and analysis finds those files from their names alone.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use crate::{FastSet, RelPath};

/// What a search of one folder would find in place of another header.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Hiding {
    /// The folder was not at hand, so any file may.
    Unknown,
    Files {
        /// The paths from the folder. There is at least one.
        paths: BTreeSet<RelPath>,
        /// Whether one of them is a source that has the path of a generated header.
        hides_generated: bool,
    },
}

impl Hiding {
    pub fn includes(&self, path: &RelPath) -> bool {
        match self {
            Self::Unknown => true,
            Self::Files { paths, .. } => paths.contains(path),
        }
    }
}

/// The usual extensions of headers.
pub const HEADER_EXTENSIONS: [&str; 11] =
    ["h", "hh", "hpp", "hxx", "h++", "H", "inc", "inl", "ipp", "tcc", "cuh"];

/// The folders in which the system keeps headers.
pub const SYSTEM_FOLDERS: [&str; 17] = [
    "arpa",
    "asm",
    "asm-generic",
    "bits",
    "debug",
    "experimental",
    "ext",
    "gnu",
    "libkern",
    "linux",
    "mach",
    "mach-o",
    "machine",
    "net",
    "netinet",
    "netinet6",
    "sys",
];

/// The headers of C, POSIX, and the usual systems and compilers, without `.h`.
const C_HEADERS: &str = "\
    aio alloca ar arm_acle arm_neon assert basetsd bcrypt byteswap complex conio cpio cpuid crtdbg crypt ctype \
    cxxabi dbghelp direct dirent dlfcn elf emmintrin endian err errno error execinfo fcntl features fenv float \
    fmtmsg fnmatch fts ftw getopt glob grp iconv ifaddrs immintrin intrin inttypes io iso646 langinfo libgen \
    libintl limits link locale malloc math memory mmintrin mntent monetary mqueue netdb nl_types nmmintrin omp \
    paths pmmintrin poll printf process pthread pty pwd regex resolv rpc sched search semaphore setjmp shadow \
    share signal smmintrin spawn stdalign stdarg stdatomic stdbit stdbool stdc-predef stdckdint stddef stdint \
    stdio stdlib stdnoreturn string strings syscall sysexits syslog tar tchar termios tgmath threads time \
    tmmintrin uchar ucontext ulimit unistd unwind utime utmp utmpx values wait wchar wctype winbase windef \
    windows winsock winsock2 wordexp ws2tcpip x86intrin xlocale xmmintrin";

const CXX_HEADERS: &str = "\
    algorithm any array atomic barrier bit bitset cassert cctype cerrno cfenv cfloat charconv chrono cinttypes \
    ciso646 climits clocale cmath codecvt compare complex concepts condition_variable coroutine csetjmp csignal \
    cstdarg cstddef cstdint cstdio cstdlib cstring ctime cuchar cwchar cwctype deque exception execution expected \
    filesystem flat_map flat_set format forward_list fstream functional future generator initializer_list iomanip \
    ios iosfwd iostream istream iterator latch limits list locale map mdspan memory memory_resource mutex new \
    numbers numeric optional ostream print queue random ranges ratio regex scoped_allocator semaphore set \
    shared_mutex source_location span spanstream sstream stack stacktrace stdexcept stdfloat stop_token streambuf \
    string string_view syncstream system_error thread tuple type_traits typeindex typeinfo unordered_map \
    unordered_set utility valarray variant vector version";

/// The system's headers in those of its folders whose names projects often use too.
const IN_COMMON_FOLDERS: &str = "\
    debug/assertions.h debug/debug.h ext/alloc_traits.h ext/atomicity.h ext/numeric_traits.h \
    ext/string_conversions.h ext/type_traits.h experimental/filesystem net/bpf.h net/ethernet.h net/if.h \
    net/if_arp.h net/if_dl.h net/if_packet.h net/if_types.h net/route.h";

/// Whether `#include <path>` names a header of the system. Case does not count, as on macOS and Windows.
pub fn is_system_header(path: &str) -> bool {
    static NAMES: LazyLock<[FastSet<&str>; 3]> = LazyLock::new(|| {
        [C_HEADERS, CXX_HEADERS, IN_COMMON_FOLDERS].map(|names| names.split(' ').collect())
    });
    let ([c, cxx, in_folders], path) = (&*NAMES, path.to_ascii_lowercase());
    match (path.split_once('/'), path.strip_suffix(".h")) {
        (Some(("debug" | "experimental" | "ext" | "net", _)), _) => in_folders.contains(&*path),
        (Some((folder, _)), stem) => stem.is_some() && SYSTEM_FOLDERS.contains(&folder),
        (None, Some(stem)) => c.contains(stem),
        (None, None) => cxx.contains(&*path),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_of_system_headers_are_known() {
        for path in ["time.h", "VERSION", "sys/types.h", "net/if.h", "String.h"] {
            assert!(is_system_header(path), "{path}");
        }
        for path in ["kite/time.h", "net/socket.h", "config.h", "time.c", "sys/BUILD", "LICENSE"] {
            assert!(!is_system_header(path), "{path}");
        }
    }
}
