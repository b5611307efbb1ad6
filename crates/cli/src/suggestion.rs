//! The `--call` that `translate` suggests for a .bzl file.

use itertools::Itertools;
use unbazel_bazel::Callable;

/// The most calls that are tried.
const MAX_TRIALS: usize = 24;

/// Advice with a call that `works`, or failing that with the likeliest one. `None` if the file
/// defines nothing to call.
pub fn for_file(text: &[u8], works: impl Fn(&str) -> bool) -> Option<String> {
    let callables = unbazel_bazel::callables(text);
    let has_name = |it: &&Callable| it.required.iter().any(|(name, _)| name == "name");
    // A function without a name is more likely to return a list than to declare a target.
    let ranked = callables.iter().sorted_by_key(|it| !has_name(it)).collect_vec();
    let declaring = ranked.iter().filter(|it| has_name(it) == has_name(&ranked[0]));
    let trials = declaring.flat_map(|it| calls(it).into_iter().take(MAX_TRIALS / 2));
    let trials = trials.take(MAX_TRIALS).collect_vec();
    let call = trials.iter().find(|call| works(call)).or(trials.first())?;
    let signature = |it: &Callable| {
        format!("{}({})", it.name, it.required.iter().map(|(name, _)| name).join(", "))
    };
    Some(format!("add --call '{call}'\nit defines {}", callables.iter().map(signature).join(", ")))
}

/// Calls with every required parameter. Those with the likeliest values come first.
fn calls(Callable { name, required }: &Callable) -> Vec<String> {
    let mut choices = vec![(0, Vec::new())];
    for (parameter, values) in required {
        let longer = choices.iter().cartesian_product(values.iter().enumerate());
        let longer = longer.map(|((cost, arguments), (rank, value))| {
            (cost + rank, [&arguments[..], &[format!("{parameter} = {value}")]].concat())
        });
        choices = longer.sorted_by_key(|(cost, _)| *cost).take(MAX_TRIALS).collect();
    }
    choices.iter().map(|(_, arguments)| format!("{name}({})", arguments.join(", "))).collect()
}
