//! Options, and the arguments that set them.

use unbazel_ir::{
    Cc, Command, Condition, Configuration, List, Project, Setting, SettingInfo, SettingType, Value,
};

use crate::support::*;

fn many(items: &[&str]) -> Value {
    Value::Many(items.iter().map(|item| item.to_string()).collect())
}

fn values() -> [Value; 5] {
    [many(&[]), many(&[""]), many(&["a;b"]), many(&["a", "b"]), many(&["[", "x' "])]
}

/// Writes the index of the flag's value to `index`.
fn reporter() -> Project {
    let flag = Setting::Flag(label("//:flag"));
    let write = |index: usize| {
        rule("//:r", "index", &[], Command::Write { content: index.to_string().into() }).0
    };
    let mut target = write(0);
    target.actions = List::new();
    for (index, value) in values().into_iter().enumerate() {
        target.actions.extend_when(&Condition::is(flag.clone(), value), &write(index).actions);
    }
    let info = SettingInfo {
        setting: flag,
        kind: SettingType::List,
        default: List::always([many(&[])]),
        allowed: Some(values().into()),
        extensible: true,
        doc: Vec::new(),
    };
    Project { settings: vec![info], ..project([target]) }
}

fn flag(value: Value) -> Configuration {
    Configuration::from([(Setting::Flag(label("//:flag")), value)])
}

#[test]
fn list_values_stay_distinct() {
    let project = reporter();
    let build = Build::new(&project, &[]);
    for (index, value) in values().into_iter().enumerate() {
        let arguments = unbazel_cmake::arguments(&project, &flag(value).into()).unwrap();
        build.check("Ninja", &[&arguments[0]]);
        assert_eq!(build.read("index"), index.to_string());
    }
}

#[test]
fn a_value_outside_the_closed_set_is_refused() {
    let project = reporter();
    let error = unbazel_cmake::arguments(&project, &flag(many(&["c"])).into()).unwrap_err();
    assert!(error.help.unwrap().contains("[flags]"));
    let error = Build::new(&project, &[]).configure("Ninja", &["-DACME_FLAG_FLAG=c"]).unwrap_err();
    assert!(error.contains("ACME_FLAG_FLAG is \"c\"") && error.contains("[flags]"), "{error}");
}

#[test]
fn a_flag_that_the_build_cannot_follow_is_refused() {
    let configuration =
        Configuration::from([(Setting::option("custom_malloc"), "//:malloc".into())]);
    let error = unbazel_cmake::arguments(&reporter(), &configuration.into()).unwrap_err();
    assert!(error.message.contains("--custom_malloc"));
}

#[test]
fn the_last_standard_option_wins() {
    let program = |name: &str, want: &str, copts: &[&str]| {
        let local_defines = strings(&[format!("WANT={want}")]);
        let cc = Cc { local_defines, cxxopts: words(copts), ..cc(&["//:main.cc", "//:c.c"], &[]) };
        cc_test(&format!("//:{name}"), cc)
    };
    let project = project([
        program("plain", "BASE", &[]),
        program("older", "201402L", &["-std=c++20", "-std=c++14"]),
    ]);
    let main = "#ifndef BASE\n#define BASE 201703L\n#endif\n\
                int main() { return __cplusplus != WANT || !__STRICT_ANSI__; }";
    let build = Build::new(&project, &[("main.cc", main), ("c.c", "int c;")]);
    assert_eq!(build.check("Ninja", &[]), 2);
    let newer = ["-DACME_COPT=-DBASE=202002L", "-DCMAKE_CXX_STANDARD=20"];
    assert_eq!(build.check("Ninja", &newer), 2);
    let option = ["-DCMAKE_CXX_STANDARD=11", "-DACME_CXXOPT=-std=c++2a"];
    assert_eq!(build.check("Ninja", &option), 2);
}
