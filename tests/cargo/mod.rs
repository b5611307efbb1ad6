//! What a Cargo workspace does beyond passing the conformance cases.

mod adopt;
mod bindgen;
mod hubs;
mod manifests;
mod names;
mod native;
mod prost;
mod rust;
mod sys;
mod windows;

use crate::support::{Fixture, repository};

fn converted(txtar: &str) -> Fixture {
    let fixture = Fixture::new(txtar);
    fixture.unbazel(&["convert", "--to", "cargo"]).success();
    fixture
}

#[test]
fn the_support_crate_is_linted_with_the_manifest_that_is_written_out() {
    let read = |path| std::fs::read_to_string(repository().join(path)).unwrap();
    let linted = read("crates/support/Cargo.toml");
    assert!(linted.ends_with(&read("crates/cargo/support/manifest.toml")));
}
