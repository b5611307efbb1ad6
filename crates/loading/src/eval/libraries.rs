//! Preludes for libraries that bring rules of their own, as protobuf and gRPC do.
//!
//! The workspace provides the library itself, from source or installed. In both cases the prelude
//! `NAME.rules` replaces some of its .bzl files. It also has targets that an installation lacks.

use std::sync::Arc;

use unbazel_ir::{External, Label, PackageId, Repo};
use unbazel_options::{RepositoryChoice, is_well_known, well_known};

use super::values::RuleValue;
use crate::loader::Loader;
use crate::package::RuleClass;
use crate::preludes::library_names;

/// Rules that Bazel has built in and a prelude implements, with the file that exports each.
const BUILT_IN: [(&str, &str); 5] = [
    ("cc_proto_library", "@rules_proto//proto/private:cc.bzl"),
    ("cc_static_library", "@rules_cc//cc:cc_static_library.bzl"),
    ("proto_lang_toolchain", "@rules_proto//proto:defs.bzl"),
    ("proto_library", "@rules_proto//proto:defs.bzl"),
    ("py_proto_library", "@rules_proto//proto/private:python.bzl"),
];

impl Loader {
    /// The `NAME.rules` prelude for `repo`, if that is such a library. This fetches nothing.
    pub fn rules_of(&self, repo: &Repo) -> Option<&'static str> {
        let names = match repo.is_main() {
            true => library_names(&self.repositories.root().name?),
            false => library_names(repo.name()),
        };
        crate::preludes::find(&format!("{}.rules", names?[0]))
    }

    /// The prelude's file to load in place of a library's own.
    pub fn replaced_file(&self, file: &Label) -> Option<String> {
        let prelude = self.rules_of(file.repo())?;
        crate::preludes::root(prelude)?.get_file(format!("{prelude}/{}", file.path()))?;
        self.repositories.note_replaced_file(file);
        Some(format!("@{prelude}//{}:{}", file.package.path, file.name))
    }

    /// The installed library that `label` means, if a prelude replaces its repository.
    pub fn installed(&self, label: &Label) -> Option<External> {
        well_known(label).filter(|_| self.is_prelude(label))
    }

    /// Whether `unbazel.toml` has this well-known library converted from its source.
    pub fn has_chosen_source(&self, repo: &Repo) -> bool {
        is_well_known(repo.name())
            && self.mappings().repository(repo.name()) == Some(RepositoryChoice::Source)
    }

    /// The prelude's target that replaces `label` when the library's source is not available.
    pub fn installed_rule(&self, label: &Label) -> Option<Label> {
        let repo = Repo::named(self.rules_of(label.repo())?);
        let id = PackageId { repo, path: label.package.path.clone() };
        Some(self.load_package(&id).ok()?.rules.get(&label.name)?.label.clone())
    }

    /// The built-in rule of this name, if a prelude implements it.
    pub fn built_in_rule(&self, name: &str) -> Option<Arc<RuleClass>> {
        let (_, file) = BUILT_IN.iter().find(|(rule, _)| *rule == name)?;
        let module = self.load_bzl(&self.label(file, &PackageId::default()).ok()?).ok()?;
        let rule = module.get(name).ok()?;
        RuleValue::from_value(rule.value()).map(|rule| rule.0.clone())
    }
}
