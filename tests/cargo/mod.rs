//! What a Cargo workspace does beyond passing the conformance cases.

mod native;
mod prost;
mod rust;

use crate::support::Fixture;

fn converted(txtar: &str) -> Fixture {
    let fixture = Fixture::new(txtar);
    fixture.unbazel(&["convert", "--to", "cargo"]).success();
    fixture
}
