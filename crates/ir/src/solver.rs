//! Reasoning about conditions: which can hold together, and what can be left out of one.
//!
//! The search is bounded. Past the bound a formula counts as satisfiable, which can leave a
//! condition longer than it need be but never changes what it means.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{Hash, Hasher};

use foldhash::fast::FixedState;

use crate::{
    Atom, Condition, ConditionName, Expr, FastMap, FastSet, Setting, Test, Value, diagram, values,
};

const MAX_VISITS: u32 = 100_000;
/// Shortening part by part is quadratic in the length, so a longer formula only gets a decision diagram.
const MAX_SIMPLIFIED_LENGTH: usize = 64;

/// Formulas with more parts than this are not shortened either: the search would give up.
const MAX_SIMPLIFIED_SIZE: u32 = 1_000;

const MAX_REMEMBERED: usize = 1 << 14;

thread_local! {
    /// Caches of [`Condition::given`] and of the search, since the targets of one macro ask the same questions.
    static SHORTENED: RefCell<HashMap<[Identical; 2], Condition, FixedState>> = RefCell::default();
    static SATISFIABLE: RefCell<HashMap<Identical, bool, FixedState>> = RefCell::default();
}

/// Equal only to a formula whose atoms have the same domains too, so that both get the same answer.
struct Identical(Condition);

impl PartialEq for Identical {
    fn eq(&self, other: &Self) -> bool {
        self.0.is_identical(&other.0)
    }
}

impl Eq for Identical {}

impl Hash for Identical {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl Condition {
    /// False only if no configuration satisfies this.
    pub fn is_satisfiable(&self) -> bool {
        if self.is_always() || self.is_never() {
            return self.is_always();
        }
        let search =
            || values::is_satisfiable(self).unwrap_or_else(|| Search::default().satisfies(self));
        if self.length() > MAX_SIMPLIFIED_LENGTH {
            return search();
        }
        let key = Identical(self.clone());
        SATISFIABLE.with_borrow_mut(|known| {
            if known.len() == MAX_REMEMBERED {
                known.clear();
            }
            *known.entry(key).or_insert_with(search)
        })
    }

    /// A setting and the value that it must have for this to hold, if the formula plainly says so.
    pub fn pinned(&self) -> Option<(&Setting, &Value)> {
        match self.expr() {
            Expr::Atom(Atom { setting, test: Test::Is(value), .. }) => Some((setting, value)),
            Expr::Named(ConditionName::Setting(_), inner) => inner.pinned(),
            Expr::All(parts) => parts.first()?.pinned(),
            _ => None,
        }
    }

    /// Whether each of `conditions` pins one setting to a value of its own, so that no two hold together.
    pub fn are_alternatives<'a>(conditions: impl IntoIterator<Item = &'a Condition>) -> bool {
        let mut alternatives = Alternatives::default();
        conditions.into_iter().all(|it| alternatives.add(it))
    }

    /// Like [`Condition::is_satisfiable`], but slower: it looks into the name of every target.
    pub fn is_satisfiable_unfolded(&self) -> bool {
        Search { unfolds: true, ..Search::default() }.satisfies(self)
    }

    /// True only if `other` holds wherever this does.
    pub fn implies(&self, other: &Condition) -> bool {
        other.is_always() || self == other || !self.and(&!other).is_satisfiable()
    }

    /// True only if the two never hold together.
    pub fn excludes(&self, other: &Condition) -> bool {
        let differ = |((a, x), (b, y))| a == b && x != y;
        self.pinned().zip(other.pinned()).is_some_and(differ) || !self.and(other).is_satisfiable()
    }

    pub fn simplified(&self) -> Condition {
        self.given(&Condition::ALWAYS)
    }

    /// A formula, no longer than this, that agrees with it wherever `context` holds.
    pub fn given(&self, context: &Condition) -> Condition {
        if self.is_always() || self.is_never() || self.length() > diagram::MAX_LENGTH {
            return self.clone();
        }
        let key = [self, context].map(|it| Identical(it.clone()));
        SHORTENED.with_borrow(|known| known.get(&key).cloned()).unwrap_or_else(|| {
            let short = self.shortened(context);
            SHORTENED.with_borrow_mut(|known| {
                if known.len() == MAX_REMEMBERED {
                    known.clear();
                }
                known.insert(key, short.clone());
            });
            short
        })
    }

    fn shortened(&self, context: &Condition) -> Condition {
        if self.length() > MAX_SIMPLIFIED_LENGTH {
            return diagram::shorter(self).map_or_else(|| self.clone(), |it| it.given(context));
        }
        if self.searched_size() > MAX_SIMPLIFIED_SIZE {
            return self.clone();
        }
        if context.excludes(self) {
            return Condition::never();
        }
        if context.implies(self) {
            return Condition::ALWAYS;
        }
        let (mut parts, all) = match self.expr() {
            Expr::All(parts) => (parts.clone(), true),
            Expr::Any(parts) => (parts.clone(), false),
            _ => return self.clone(),
        };
        // A part matters only where its siblings leave the result open.
        for index in (0..parts.len()).rev() {
            let siblings = parts.iter().enumerate().filter(|(other, _)| *other != index);
            let open =
                Condition::all(siblings.map(|(_, part)| if all { part.clone() } else { !part }));
            parts[index] = parts[index].given(&context.and(&open));
        }
        if all { Condition::all(parts) } else { Condition::any(parts) }
    }
}

/// Recognises conditions that exclude each other one at a time, without comparing each pair.
#[derive(Default)]
pub struct Alternatives {
    setting: Option<Setting>,
    values: FastSet<Value>,
}

impl Alternatives {
    /// Adds a condition, if it pins the same setting as those before it, and to another value.
    pub fn add(&mut self, condition: &Condition) -> bool {
        condition.pinned().is_some_and(|(setting, value)| {
            self.setting.get_or_insert_with(|| setting.clone()) == setting
                && self.values.insert(value.clone())
        })
    }
}

#[derive(Default)]
struct Search<'a> {
    unfolds: bool,
    /// The assumptions in order, and the same by their formulas.
    assumed: Vec<Literal<'a>>,
    truths: FastMap<&'a Condition, bool>,
    visits: u32,
}

#[derive(Clone, Copy)]
struct Literal<'a> {
    /// The atom as a formula, which is quick to compare, or a name that is treated as opaque.
    formula: &'a Condition,
    atom: Option<&'a Atom>,
    truth: bool,
}

impl<'a> Search<'a> {
    fn satisfies(&mut self, formula: &'a Condition) -> bool {
        let size = if self.unfolds { formula.unfolded_size() } else { formula.searched_size() };
        self.visits = self.visits.saturating_add(size);
        if self.visits > MAX_VISITS {
            return true;
        }
        let mut forced = Vec::new();
        match self.evaluate(formula, true, &mut forced) {
            Ok(result) => result,
            Err(_) if !forced.is_empty() => self.satisfies_with(&forced, formula),
            Err(guess) => {
                self.satisfies_with(&[guess], formula)
                    || self.satisfies_with(&[Literal { truth: !guess.truth, ..guess }], formula)
            }
        }
    }

    fn satisfies_with(&mut self, literals: &[Literal<'a>], formula: &'a Condition) -> bool {
        let before = self.assumed.len();
        let found = literals.iter().all(|it| self.assume(*it)) && self.satisfies(formula);
        for literal in self.assumed.drain(before..) {
            self.truths.remove(literal.formula);
        }
        found
    }

    /// Adds an assumption, and returns whether it can hold together with the others.
    fn assume(&mut self, literal: Literal<'a>) -> bool {
        match self.truths.entry(literal.formula) {
            Entry::Occupied(known) => return *known.get() == literal.truth,
            Entry::Vacant(unknown) => unknown.insert(literal.truth),
        };
        self.assumed.push(literal);
        literal.atom.is_none_or(|atom| self.is_consistent(atom, literal.truth))
    }

    /// The formula's value under the assumptions, or else an assumption that takes it towards `wanted`.
    /// In that case `forced` gets those without which it cannot have that value.
    fn evaluate(
        &self,
        formula: &'a Condition,
        wanted: bool,
        forced: &mut Vec<Literal<'a>>,
    ) -> Result<bool, Literal<'a>> {
        let mut unknown = |atom| {
            let literal = Literal { formula, atom, truth: wanted };
            self.truths.get(formula).copied().ok_or(literal).inspect_err(|it| forced.push(*it))
        };
        let (parts, decisive) = match formula.expr() {
            Expr::Always => return Ok(true),
            Expr::Never => return Ok(false),
            Expr::Atom(atom) => return unknown(Some(atom)),
            Expr::Named(..) if !self.unfolds && formula.searched_size() == 1 => {
                return unknown(None);
            }
            Expr::Named(_, inner) => return self.evaluate(inner, wanted, forced),
            Expr::Not(inner) => return self.evaluate(inner, !wanted, forced).map(|truth| !truth),
            Expr::All(parts) => (parts, false),
            Expr::Any(parts) => (parts, true),
        };
        let (before, mut first, mut has_choice) = (forced.len(), None, false);
        for part in parts {
            match self.evaluate(part, wanted, forced) {
                Ok(truth) if truth == decisive => {
                    forced.truncate(before);
                    return Ok(decisive);
                }
                Ok(_) => {}
                Err(_) if first.is_some() => has_choice = wanted == decisive,
                Err(literal) => first = Some(literal),
            }
        }
        // Either of two parts would do.
        if has_choice {
            forced.truncate(before);
        }
        first.map_or(Ok(!decisive), Err)
    }

    fn is_consistent(&self, newest: &Atom, truth: bool) -> bool {
        let assumed = || self.assumed.iter().filter_map(|it| Some((it.atom?, it.truth)));
        let related = || assumed().filter(|(atom, _)| atom.setting == newest.setting);
        let fits = |value: &Value| related().all(|(atom, truth)| atom.holds_for(value) == truth);
        let value = related().find_map(|(atom, truth)| match &atom.test {
            Test::Is(value) if truth => Some(value),
            _ => None,
        });
        let has_value = match (value, related().find_map(|(atom, _)| atom.domain.as_ref())) {
            (Some(value), _) => fits(value),
            (None, Some(domain)) => domain.iter().any(fits),
            (None, None) => true,
        };
        let clashes =
            |other| no_toolchain((newest, truth), other) || no_toolchain(other, (newest, truth));
        has_value && !(newest.setting.is_platform() && assumed().any(clashes))
    }
}

/// Pairs of facts that no real toolchain has. Without them, most selects that mix compilers with
/// platforms would be ambiguous somewhere, and would put a condition on all their dependents.
fn no_toolchain((first, holds): (&Atom, bool), (second, truth): (&Atom, bool)) -> bool {
    let (true, Test::Is(Value::One(a)), Test::Is(Value::One(b))) =
        (holds, &first.test, &second.test)
    else {
        return false;
    };
    let for_windows = matches!(a.as_str(), "msvc-cl" | "clang-cl" | "mingw-gcc" | "msys-gcc");
    let wasm = |cpu: &str| cpu.starts_with("wasm");
    let wasm_os = |os: &str| matches!(os, "emscripten" | "wasi" | "none");
    match (&first.setting, &second.setting) {
        (Setting::Compiler, Setting::Os) if for_windows => truth != (b == "windows"),
        (Setting::Compiler, Setting::Os) if a == "emscripten" => truth && !wasm_os(b),
        (Setting::Compiler, Setting::Cpu) if for_windows => truth && wasm(b),
        (Setting::Cpu, Setting::Os) if wasm(a) => truth && !wasm_os(b),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn define(name: u8, value: u8) -> Condition {
        Condition::is(Setting::Define(name.to_string()), value.to_string().as_str())
    }

    #[test]
    fn a_setting_has_one_value() {
        let os = |name| Condition::is(Setting::Os, name);
        assert!(os("linux").excludes(&os("windows")));
        assert_eq!(os("linux").and(&!os("windows")).simplified(), os("linux"));
        assert!(Condition::is(Setting::Compiler, "msvc-cl").implies(&os("windows")));
    }

    #[test]
    fn a_closed_setting_has_one_of_its_values() {
        let modes =
            ["dbg", "opt", "fastbuild"].map(|mode| Condition::is(Setting::CompilationMode, mode));
        assert!(Condition::any(modes).simplified().is_always());
    }

    #[test]
    fn a_whole_list_decides_its_items() {
        let flag = || Setting::option("copt");
        let whole = Condition::is(flag(), Value::Many(vec!["-a".into(), "-b".into()]));
        assert!(whole.implies(&Condition::has(flag(), "-b")));
        assert!(whole.excludes(&Condition::has(flag(), "-c")));
        assert!(!Condition::has(flag(), "-a").excludes(&Condition::has(flag(), "-b")));
    }

    #[test]
    fn a_large_name_is_looked_into_only_on_request() {
        let id = crate::PackageId::default().label("a").into();
        let all = Condition::all((0..100).map(|name| define(name, 1)));
        let name = all.named(crate::ConditionName::Buildable(id));
        assert!(name.or(&define(0, 1)).and(&!&name).and(&define(0, 0)).simplified().is_never());
        assert!(name.and(&define(0, 0)).is_satisfiable());
        assert!(!name.and(&define(0, 0)).is_satisfiable_unfolded());
    }

    #[test]
    fn a_wide_choice_is_decided_without_a_search() {
        let board = |number: u32| Condition::is(Setting::Cpu, number.to_string().as_str());
        let others = Condition::any((1..100_000).map(board));
        assert!(others.excludes(&board(0)));
        assert!(board(7).implies(&others));
        assert!(Condition::are_alternatives(others.expr().parts()));
        assert!(!Condition::are_alternatives([&board(1), &define(0, 2)]));
        assert!(!Condition::are_alternatives([&board(1), &board(1)]));
    }

    #[test]
    fn a_long_formula_over_few_settings_is_shortened() {
        let flag = |name: u8, bits: u8| {
            if bits >> name & 1 == 1 { define(name, 1) } else { !define(name, 1) }
        };
        let case = |bits| Condition::all((0..7).map(|name| flag(name, bits)));
        let cases = (0..128).filter(|bits| bits & 3 == 3 || bits & 64 == 0).map(case);
        let expected = define(0, 1).and(&define(1, 1)).or(&!define(6, 1));
        let short = Condition::any(cases).simplified();
        assert!(short.length() == 3 && short.implies(&expected) && expected.implies(&short));
    }

    fn formulas() -> impl Strategy<Value = Condition> {
        prop_oneof![over(1), over(3)]
    }

    fn over(settings: u8) -> impl Strategy<Value = Condition> {
        (0..settings, 0..2u8).prop_map(|(name, value)| define(name, value)).prop_recursive(
            4,
            16,
            3,
            |inner| {
                prop_oneof![
                    inner.clone().prop_map(|part| !part),
                    prop::collection::vec(inner.clone(), 2..4).prop_map(Condition::all),
                    prop::collection::vec(inner, 2..4).prop_map(Condition::any),
                ]
            },
        )
    }

    fn truth_table(formula: &Condition) -> Vec<bool> {
        let holds = |world: u32, atom: &Atom| {
            let Setting::Define(name) = &atom.setting else { unreachable!() };
            atom.holds_for(&Value::One((world / 3u32.pow(name.parse().unwrap()) % 3).to_string()))
        };
        (0..27).map(|world| formula.holds(&|atom| holds(world, atom))).collect()
    }

    proptest! {
        #[test]
        fn satisfiability_agrees_with_the_truth_table(formula in formulas()) {
            prop_assert_eq!(formula.is_satisfiable(), truth_table(&formula).contains(&true));
        }

        #[test]
        fn a_diagram_keeps_the_meaning(parts in prop::collection::vec(formulas(), 1..6)) {
            let formula = Condition::any(parts.chunks(2).map(|it| Condition::all(it.to_vec())));
            if let Some(short) = diagram::shorter(&formula) {
                prop_assert!(short.length() < formula.length());
                prop_assert_eq!(truth_table(&short), truth_table(&formula));
            }
        }

        #[test]
        fn simplifying_keeps_the_meaning(formula in formulas(), context in formulas()) {
            let short = formula.given(&context);
            prop_assert!(short.length() <= formula.length());
            prop_assert_eq!(truth_table(&short.and(&context)), truth_table(&formula.and(&context)));
        }
    }
}
