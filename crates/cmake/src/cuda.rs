//! The libraries of rules_cuda.

use unbazel_ir::{CcLibrary, Cuda, List, Target, TargetId};

use crate::cc::{self, Writer};
use crate::conditions::Body;
use crate::context::Scope;
use crate::install;
use crate::item::item;
use crate::syntax::{Arg, Command};

/// Whether the library has no code at all, and so is like any other library of headers.
pub fn is_empty(library: &CcLibrary, cuda: &Cuda) -> bool {
    library.cc.srcs.is_empty() && cuda.archived.is_empty()
}

pub fn library(scope: &Scope, target: &Target, library: &CcLibrary, cuda: &Cuda, body: &mut Body) {
    let (cx, compiles) = (scope.cx, !library.cc.srcs.is_empty());
    let name = cx.names.target(&target.id);
    let public = if compiles { "PUBLIC" } else { "INTERFACE" };
    let writer =
        Writer::new(scope, target, &library.cc, Some(library), format!("{name}+objects"), public);
    let add = Command::new("add_library").arg(&writer.name);
    writer.define(add.arg(if compiles { "OBJECT" } else { public }), body);

    let targets = |ids: &List<TargetId>| ids.map(|id| Arg::from(cx.names.target(id)));
    let rdc = List::from_iter([(cuda.rdc.clone(), Arg::from("RDC"))]);
    let linkopts = cuda.device_linkopts.map(|word| scope.word(word).map_text(item));
    let mut command = Command::new("unbazel_cuda_library").arg(&name);
    if cuda.is_objects {
        command = command.arg("OBJECTS_ONLY");
    } else {
        command = body.list("rdc", &rdc).into_iter().fold(command, Command::arg);
        command = command
            .flag("EXCLUDE_FROM_ALL", !target.by_default)
            .section("ARCHIVED", body.list("archived", &targets(&cuda.archived)))
            .section("DEVICE_DEPS", body.list("device_deps", &targets(&cuda.device_deps)))
            .section("LINKOPTS", body.list("linkopts", &linkopts));
    }
    let archs = body.list("archs", &cuda.archs.map(|spec| item(spec)));
    body.then(command.section("ARCHS", archs));
    cc::aliases(scope, target, &library.alwayslink, true, body);
    if !cuda.is_objects {
        cc::name_file(scope, target, library, body);
    }
    writer.describe(body);
    let (names, alwayslink) = (vec![writer.name.clone(), name], &library.alwayslink);
    let installed =
        install::Library { names, has_file: false, alwayslink, headers: &writer.headers };
    install::library(scope, target, &library.cc, &installed, body);
}
