//! Archives that must not be unpacked, and runs that share a cache.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;

use flate2::{Compression, write::GzEncoder};

use crate::support::{Fixture, files_below};

const WORKSPACE: &str = r#"
-- MODULE.bazel --
http_archive = use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
http_archive(name = "lib", urls = ["<<url lib>>"], strip_prefix = "top")
-- BUILD --
cc_library(name = "app", deps = ["@lib"])
-- @lib/top/BUILD --
cc_library(name = "lib", hdrs = glob(["*.h"]), visibility = ["//visibility:public"])
-- @lib/top/lib.h --
"#;

/// Replaces the archive with one that begins with this header, which no library would write.
fn with_header(name: &str, size: u64) -> Fixture {
    let fixture = Fixture::new(WORKSPACE);
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_size(size);
    header.set_cksum();
    let file = File::create(fixture.scratch().join("archives/lib.tar.gz")).unwrap();
    let mut archive = GzEncoder::new(file, Compression::fast());
    archive.write_all(&[&header.as_bytes()[..], &[0; 1024]].concat()).unwrap();
    archive.finish().unwrap();
    fixture
}

#[test]
fn an_archive_that_is_too_large_names_itself_and_the_limit() {
    for name in ["top/zeros", "elsewhere/zeros"] {
        let run = with_header(name, 5 << 30).unbazel(&["convert", "--to", "cmake"]).exits(2);
        run.says("cannot unpack lib.tar.gz")
            .says("limit of 1073741824 bytes")
            .says("MODULE.bazel:2");
    }
}

#[test]
fn a_member_that_leads_out_names_itself_and_the_archive() {
    for name in ["top/../../stray", "../stray"] {
        let fixture = with_header(name, 0);
        let run = fixture.unbazel(&["convert", "--to", "cmake"]).exits(2);
        run.says("cannot unpack lib.tar.gz").says("stray' leads outside");
        assert!(files_below(fixture.scratch()).iter().all(|file| !file.ends_with("stray")));
    }
}

/// Linux lists the processes that wait for a lock, so this needs no guess at how long to wait.
#[cfg(target_os = "linux")]
#[test]
fn a_run_waits_for_another_that_uses_the_cache() {
    let fixture = Fixture::new(WORKSPACE);
    fixture.write(".unbazel/cache/repositories.lock", "");
    let lock = File::open(fixture.path(".unbazel/cache/repositories.lock")).unwrap();
    lock.lock().unwrap();
    let mut query = fixture.command();
    let mut query = query.args(["query", "deps(//:app)"]).stdout(Stdio::piped()).spawn().unwrap();
    let id = format!(" {} ", query.id());
    let is_waiting = |line: &str| line.contains("->") && line.contains(&id);
    while !fs::read_to_string("/proc/locks").unwrap().lines().any(is_waiting) {
        assert!(query.try_wait().unwrap().is_none(), "it did not wait");
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    assert!(!fixture.path(".unbazel/cache/repositories").exists());
    lock.unlock().unwrap();
    let output = query.wait_with_output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("@lib//:lib.h"));
}
