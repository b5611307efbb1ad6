//! Large projects, which are written by several threads.

use unbazel_ir::{Condition, ConditionName, Project, Setting, Target};

use crate::support::*;

fn listing_on(threads: usize, project: &Project) -> String {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    pool.install(|| listing(project))
}

#[test]
fn settings_whose_names_collide_get_the_same_variables_on_any_number_of_threads() {
    let library_in = |number: usize| {
        // All of these would be ACME_IS_C_A_B.
        let name = ["//c:a_b", "//c:a.b", "//c:a-b"][number / 40];
        let when = !Condition::is(Setting::Os, ["linux", "osx", "windows"][number / 40]);
        let when = when.named(ConditionName::Setting(id(name).label));
        Target {
            when: unbazel_ir::When {
                buildable: when.clone(),
                compatible: when,
                ..Default::default()
            },
            ..library(&format!("//p{number:03}:lib"), cc(&[], &[]))
        }
    };
    let project = project((0..120).map(library_in));
    let text = listing_on(1, &project);
    assert_eq!(text, listing_on(3, &project));
    let variable = |package: &str| {
        let (_, rest) =
            text.split_once(&format!("# //p{package}:lib\nif(ACME_IS_C_A_B_")).expect(&text);
        rest.split(')').next().unwrap()
    };
    let [first, second, third] = ["039", "040", "119"].map(variable);
    assert!(first != second && second != third && first != third, "{text}");
    assert_eq!(variable("000"), first);
    assert!(
        text.contains(&format!("if(NOT ACME_OS_WINDOWS)\n  set(ACME_IS_C_A_B_{third} ON)")),
        "{text}"
    );
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    const DEPTH: usize = 10_000;
    let link = |number: usize| {
        let next = format!("//:lib{}", number + 1);
        let deps = if number < DEPTH { vec![next.as_str()] } else { Vec::new() };
        let library = library(&format!("//:lib{number}"), cc(&["//:a.c"], &deps));
        Target { by_default: number == 1, public: true, ..library }
    };
    let text = listing_on(2, &project((1..=DEPTH).map(link)));
    assert_eq!(text.matches(" ALIAS ").count(), DEPTH);
    assert_eq!(text.matches("install(TARGETS ").count(), DEPTH);
}
