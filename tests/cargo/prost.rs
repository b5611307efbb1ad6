//! rules_rust_prost.

use super::rust::workspace;
use crate::support::Fixture;

const SHOP: &str = r##"bazel_dep(name = "rules_rust_prost", version = "0.73.0")
bazel_dep(name = "protobuf", version = "29.0")
crate = use_extension("@rules_rust//crate_universe:extensions.bzl", "crate")
crate.spec(package = "prost", version = "0.13")
crate.spec(package = "prost-types", version = "0.13")
crate.spec(package = "tonic", version = "0.12", default_features = False, features = ["codegen", "prost"])
crate.from_specs()
use_repo(crate, "crates")
register_toolchains("//tools:prost")
-- tools/BUILD --
load("@rules_rust_prost//:defs.bzl", "rust_prost_toolchain")
rust_prost_toolchain(
    name = "prost_impl",
    prost_opts = ["btree_map=."],
    prost_plugin = "@crates//:protoc-gen-prost__protoc-gen-prost",
    prost_runtime = "@crates//:prost",
    prost_types = "@crates//:prost-types",
    tonic_opts = ["no_transport"],
    tonic_plugin = "@crates//:protoc-gen-tonic__protoc-gen-tonic",
    tonic_runtime = "@crates//:tonic",
)
toolchain(name = "prost", toolchain = ":prost_impl", toolchain_type = "@rules_rust_prost//:toolchain_type")
-- shop/BUILD --
LOAD
load("@protobuf//bazel:proto_library.bzl", "proto_library")
load("@rules_rust_prost//:defs.bzl", "rust_prost_library", "rust_prost_transform")
rust_prost_transform(name = "extras", srcs = ["extras.rs"], crate_name = "money", deps = ["@crates//:prost"])
proto_library(name = "money_proto", srcs = ["money.proto"], data = [":extras"])
proto_library(name = "order_proto", srcs = ["order.proto"], deps = [":money_proto", "@protobuf//:timestamp_proto"])
rust_prost_library(name = "money_rs", proto = ":money_proto")
rust_prost_library(name = "order_rs", proto = ":order_proto")
rust_test(name = "order_test", srcs = ["order_test.rs"], deps = [":money_rs", ":order_rs", "@crates//:prost"])
-- shop/money.proto --
syntax = "proto3";
package acme.shop;
message USDAmount {
  message Part { int32 cents = 1; }
  Part part = 1;
}
-- shop/extras.rs --
pub const CURRENCY: &str = "USD";
-- shop/order.proto --
syntax = "proto3";
package acme.shop;
import "google/protobuf/timestamp.proto";
import "shop/money.proto";
message Order {
  map<string, USDAmount> prices = 1;
  USDAmount.Part tip = 2;
  google.protobuf.Timestamp placed = 3;
}
service Till { rpc Total(Order) returns (USDAmount); }
-- shop/order_test.rs --
use money::acme::shop::{usd_amount::Part, UsdAmount};
use order_proto::acme::shop::{till_server, Order};
use order_proto::timestamp_proto::google::protobuf::Timestamp;
use prost::Message;

#[test]
fn an_order_survives_the_wire() {
    let price = (money::CURRENCY.to_owned(), UsdAmount { part: None });
    let order = Order {
        prices: std::collections::BTreeMap::from([price]),
        tip: Some(Part { cents: 5 }),
        placed: Some(Timestamp { seconds: 9, nanos: 0 }),
    };
    assert_eq!(Order::decode(order.encode_to_vec().as_slice()).unwrap(), order);
    assert_eq!(till_server::SERVICE_NAME, "acme.shop.Till");
}
"##;

const CONVERT: [&str; 5] = ["convert", "--to", "cargo", "--offline", "--strict"];

#[test]
#[ignore = "needs protoc"]
fn each_proto_library_is_one_crate_that_shares_its_types() {
    let mut fixture = Fixture::new(&workspace(SHOP));
    fixture.unbazel(&CONVERT).success();
    fixture.leave_bazel();
    let run = fixture.cargo(&["test", "--workspace", "--config=profile.dev.debug=false"]).success();
    assert!(!run.stderr.contains("warning"), "{run}");
    run.says("an_order_survives_the_wire ... ok");
}

#[test]
fn the_generator_is_of_the_release_of_the_runtime() {
    let newer = SHOP.replace("\"0.13\"", "\"0.14\"").replace("\"0.12\"", "\"0.14.2\"");
    let default = SHOP.replace("register_toolchains", "# ").replace("0.12", "0.11");
    // One crate cannot have both this prost and that of the default toolchain.
    let default = default.replace(r#", deps = ["@crates//:prost"]"#, "");
    for (files, tonic) in [
        (newer, r#"{ package = "tonic-prost-build", version = "0.14.2" }"#),
        (default, r#"{ package = "tonic-build", version = "0.12" }"#),
    ] {
        let fixture = Fixture::new(&workspace(&files));
        fixture.unbazel(&[&CONVERT[..], &["//shop/..."]].concat()).success();
        assert!(fixture.read("Cargo.toml").contains(tonic), "{}", fixture.read("Cargo.toml"));
    }
}

#[test]
fn an_option_that_the_generator_lacks_is_a_gap() {
    let fixture = Fixture::new(&workspace(&SHOP.replace("btree_map=.", "file_descriptor_set")));
    fixture.unbazel(&CONVERT).exits(3).says("prost's option 'file_descriptor_set'");
}
