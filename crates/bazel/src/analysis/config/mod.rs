//! The configuration: settings, the conditions on them, and `select()`.

mod flags;
mod matcher;
mod named;
mod platforms;
mod reader;
pub(crate) mod review;
mod select;
mod settings;
pub(crate) mod variables;

pub(crate) use flags::{Definition, REPEATED_OPTIONS, Syntax, actual, configuration, parse_bool};
pub(crate) use matcher::{
    Matcher, config_setting, config_setting_group, constraint_setting, constraint_value, of_alias,
};
pub(crate) use platforms::{defaults, platform};
pub(crate) use reader::Reader;
pub(crate) use select::Selects;
pub(crate) use settings::Settings;
