//! Conditions, as Rust expressions for build scripts and as `cfg()` for manifests.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use indexmap::IndexMap;
use proc_macro2::TokenStream;
use quote::quote;
use unbazel_ir::{
    Atom, Condition, ConditionName, Configuration, Expr, Project, Setting, Test, Value,
};

use crate::format::doc_line;
use crate::names::{self, Names, identifier};
use crate::settings::Settings;

pub struct Conditions<'a> {
    pub settings: Settings<'a>,
    used: Mutex<Used>,
}

/// What the expressions so far refer to. Threads fill this, so no output may depend on its order.
#[derive(Default)]
struct Used {
    /// The function of each name, and its formula.
    named: IndexMap<ConditionName, (String, Condition)>,
    tests: HashMap<Setting, HashSet<Test>>,
}

impl<'a> Conditions<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { settings: Settings::new(project), used: Mutex::default() }
    }

    fn used(&self) -> MutexGuard<'_, Used> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn expression(&self, condition: &Condition) -> TokenStream {
        let operand = |part: &Condition| {
            let code = self.expression(part);
            if matches!(part.expr(), Expr::All(_) | Expr::Any(_)) { quote!((#code)) } else { code }
        };
        match condition.expr() {
            Expr::Always => quote!(true),
            Expr::Never => quote!(false),
            Expr::Atom(atom) => self.atom(atom, true),
            Expr::Named(name, definition) => {
                let function = identifier(&self.name(name, definition));
                quote!(conditions::#function())
            }
            Expr::Not(inner) => match inner.expr() {
                Expr::Atom(atom) => self.atom(atom, false),
                _ => {
                    let inner = operand(inner);
                    quote!(!#inner)
                }
            },
            Expr::All(parts) => {
                let parts = parts.iter().map(operand);
                quote!(#(#parts)&&*)
            }
            Expr::Any(parts) => {
                let parts = parts.iter().map(operand);
                quote!(#(#parts)||*)
            }
        }
    }

    /// The statements, to be run where the condition holds.
    pub fn guard(&self, condition: &Condition, statements: TokenStream) -> TokenStream {
        if condition.is_always() {
            return statements;
        }
        let condition = self.expression(condition);
        quote!(if #condition { #statements })
    }

    fn atom(&self, atom: &Atom, holds: bool) -> TokenStream {
        let fact = match atom.setting {
            Setting::Os => Some(quote!(os())),
            Setting::Cpu => Some(quote!(cpu())),
            Setting::Compiler => Some(quote!(compiler())),
            Setting::CompilationMode => Some(quote!(PROJECT.compilation_mode())),
            _ => None,
        };
        if let Some(fact) = fact {
            let value = match &atom.test {
                Test::Is(value) => value.items().concat(),
                Test::Has(item) => item.clone(),
            };
            return if holds { quote!(#fact == #value) } else { quote!(#fact != #value) };
        }
        self.used().tests.entry(atom.setting.clone()).or_default().insert(atom.test.clone());
        let setting = self.settings.constant(&atom.setting);
        let test = match &atom.test {
            Test::Is(Value::One(value)) => quote!(is(#value)),
            Test::Is(Value::Many(items)) => quote!(is_list_of(&[#(#items),*])),
            Test::Has(item) => quote!(has(#item)),
        };
        let not = (!holds).then(|| quote!(!));
        quote!(#not settings::#setting.#test)
    }

    fn name(&self, name: &ConditionName, definition: &Condition) -> String {
        let new = || (claim(&mut function_names(), name), definition.clone());
        self.used().named.entry(name.clone()).or_insert_with(new).0.clone()
    }

    /// Renames the functions of conditions whose names collide. Returns whether there were any, in
    /// which case the expressions so far must be made again.
    pub fn rename_clashes(&self) -> bool {
        let (mut used, mut taken, mut is_renamed) = (self.used(), function_names(), false);
        used.named.sort_keys();
        for (name, (function, _)) in &mut used.named {
            let own = claim(&mut taken, name);
            is_renamed |= own != *function;
            *function = own;
        }
        is_renamed
    }

    /// A function for each name used so far, and for those that they use.
    pub fn definitions(&self) -> Vec<TokenStream> {
        let entry = |at| self.used().named.get_index(at).map(|(k, v)| (k.clone(), v.clone()));
        let mut functions = BTreeMap::new();
        while let Some((name, (function, definition))) = entry(functions.len()) {
            let (doc, function) = (doc_line(&name.meaning()), identifier(&function));
            let mut body = self.expression(&definition);
            // These are built from one another, and can be huge when unfolded.
            if name.is_of_target() {
                body = quote! {
                    static HOLDS: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
                    *HOLDS.get_or_init(|| #body)
                };
            }
            functions.insert(name, quote!(#[doc = #doc] pub fn #function() -> bool { #body }));
        }
        functions.into_values().collect()
    }

    /// What the expressions so far have asked of the setting, sorted.
    pub fn tests_of(&self, setting: &Setting) -> Vec<Test> {
        let mut tests = Vec::from_iter(self.used().tests.get(setting).cloned().unwrap_or_default());
        tests.sort_by_cached_key(|test| format!("{test:?}"));
        tests
    }

    /// Whether the condition can hold on some platform, given these flags and the other defaults.
    pub fn may_hold(&self, condition: &Condition, configuration: &Configuration) -> bool {
        let known = |atom: &Atom| {
            if !matches!(
                atom.setting,
                Setting::Define(_) | Setting::Flag(_) | Setting::Constraint(_)
            ) {
                return None;
            }
            let default = self.settings.project.setting(&atom.setting)?.default.iter().next_back();
            let value = match (configuration.get(&atom.setting), default) {
                (None, Some(default)) if !default.when.is_always() => return None,
                (given, default) => given.or(default.map(|default| &default.value)),
            };
            Some(Condition::constant(value.is_some_and(|value| atom.holds_for(value))))
        };
        widened(condition, &known).is_satisfiable()
    }
}

fn function_names() -> Names {
    Names::reserving(["os", "cpu", "compiler"])
}

fn claim(taken: &mut Names, name: &ConditionName) -> String {
    let wanted = match name {
        ConditionName::Setting(label) => names::of_label(label),
        ConditionName::Buildable(id) => format!("can-build-{}", names::of_target(id)),
        ConditionName::Compatible(id) => format!("supports-{}", names::of_target(id)),
        ConditionName::Filtered(tags) => {
            format!("filters-out-{}", unbazel_ir::digest(&tags.join(",")))
        }
        ConditionName::Part(text) => format!("case-{}", unbazel_ir::digest(text)),
    };
    taken.claim(&wanted, &name.meaning())
}

/// The tests that a condition is made of.
pub fn atoms(condition: &Condition) -> Vec<&Atom> {
    let (mut atoms, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![condition]);
    while let Some(next) = pending.pop() {
        match next.expr() {
            Expr::Atom(atom) => atoms.push(atom),
            // The condition of a target occurs many times in those of its dependents.
            Expr::Named(name, inner) => pending.extend(seen.insert(name).then_some(inner)),
            Expr::Not(inner) => pending.push(inner),
            other => pending.extend(other.parts()),
        }
    }
    atoms
}

/// What the condition says of the platform alone: it holds wherever the condition may.
pub fn platform_of(condition: &Condition) -> Condition {
    widened(condition, &|atom| atom_cfg(atom).map(|_| Condition::atom(atom.clone())))
}

/// What is known of an atom, if anything.
type Known<'a> = &'a dyn Fn(&Atom) -> Option<Condition>;

/// A condition that holds wherever this one may, whatever the truth of the unknown atoms.
fn widened(condition: &Condition, known: Known) -> Condition {
    fn widen(condition: &Condition, holds: bool, known: Known, budget: &mut usize) -> Condition {
        let Some(rest) = budget.checked_sub(1) else { return Condition::ALWAYS };
        *budget = rest;
        let signed = |truth: Condition| if holds { truth } else { !truth };
        match condition.expr() {
            Expr::Atom(atom) => known(atom).map_or(Condition::ALWAYS, signed),
            Expr::Always | Expr::Never => signed(condition.clone()),
            Expr::Named(_, inner) => widen(inner, holds, known, budget),
            Expr::Not(inner) => widen(inner, !holds, known, budget),
            Expr::All(parts) | Expr::Any(parts) => {
                let parts = parts.iter().map(|part| widen(part, holds, known, budget));
                let is_all = matches!(condition.expr(), Expr::All(_)) == holds;
                if is_all { Condition::all(parts) } else { Condition::any(parts) }
            }
        }
    }
    let wide = widen(condition, true, known, &mut 500);
    if wide.is_always() { wide } else { wide.simplified() }
}

/// The key of a `[target]` table for where the condition may hold. `None` for everywhere.
pub fn cfg(condition: &Condition) -> Option<String> {
    fn predicate(condition: &Condition) -> String {
        let parts =
            || condition.expr().parts().iter().map(predicate).collect::<Vec<_>>().join(", ");
        match condition.expr() {
            Expr::Atom(atom) => atom_cfg(atom).unwrap_or_default(),
            Expr::Not(_) => format!("not({})", parts()),
            Expr::Never | Expr::Any(_) => format!("any({})", parts()),
            Expr::Always | Expr::All(_) | Expr::Named(..) => format!("all({})", parts()),
        }
    }
    let platform = platform_of(condition);
    (!platform.is_always()).then(|| format!("cfg({})", predicate(&platform)))
}

/// It must agree with `os` and `cpu` of the support crate.
fn atom_cfg(atom: &Atom) -> Option<String> {
    let Test::Is(Value::One(value)) = &atom.test else { return None };
    match (&atom.setting, value.as_str()) {
        (Setting::Os, "windows") => Some("windows".to_owned()),
        (Setting::Os, "osx") => Some("target_os = \"macos\"".to_owned()),
        (Setting::Os, "none" | "qnx") => None,
        (Setting::Os, os) => Some(format!("target_os = {os:?}")),
        (Setting::Cpu, "x86_32") => Some("target_arch = \"x86\"".to_owned()),
        (Setting::Cpu, "armv7" | "aarch32" | "ppc" | "ppc64le") => None,
        (Setting::Cpu, cpu) => Some(format!("target_arch = {cpu:?}")),
        _ => None,
    }
}
