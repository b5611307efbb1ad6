//! How a library outside the build is described, by users and by our own table alike.

use serde::Deserialize;
use unbazel_ir::{CMakePackage, CargoDependency, External, Label};

/// In its lists, `{name}` and `{package}` stand for those parts of the label that is mapped.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Library {
    /// The name for `find_package`.
    cmake: Option<String>,
    components: Vec<String>,
    targets: Vec<String>,
    /// The name of a crate.
    cargo: Option<String>,
    version: Option<String>,
    features: Vec<String>,
    default_features: Option<bool>,
    pkg_config: Vec<String>,
    link: Vec<String>,
}

impl Library {
    /// Says which key lacks the one that it belongs with.
    pub(super) fn check(&self) -> Result<(), &'static str> {
        let describes_crate =
            self.version.is_some() || !self.features.is_empty() || self.default_features.is_some();
        if self.cmake.is_some() && self.targets.is_empty() {
            Err("'cmake' needs 'targets', the CMake targets to link")
        } else if self.cmake.is_none() && !self.components.is_empty() {
            Err("'components' needs 'cmake', the name of the package")
        } else if self.cargo.is_none() && describes_crate {
            Err("'version', 'features' and 'default_features' need 'cargo', the name of the crate")
        } else {
            Ok(())
        }
    }

    pub(super) fn external(&self, label: &Label) -> External {
        let filled = |texts: &[String]| texts.iter().map(|text| fill(text, label)).collect();
        External {
            cmake: (!self.targets.is_empty()).then(|| CMakePackage {
                package: self.cmake.clone(),
                components: filled(&self.components),
                targets: filled(&self.targets),
            }),
            cargo: self.cargo.as_ref().map(|package| CargoDependency {
                package: fill(package, label),
                version: self.version.clone(),
                features: self.features.clone(),
                default_features: self.default_features.unwrap_or(true),
            }),
            pkg_config: filled(&self.pkg_config),
            link: filled(&self.link),
        }
    }
}

pub(super) fn fill(text: &str, label: &Label) -> String {
    text.replace("{package}", &label.package.path).replace("{name}", &label.name)
}
