//! Conditions, as Rust expressions for build scripts and as `cfg()` for manifests.

use std::cell::RefCell;
use std::collections::BTreeMap;

use indexmap::IndexSet;
use proc_macro2::TokenStream;
use quote::quote;
use unbazel_ir::{Atom, Condition, ConditionName, Expr, Project, Setting, Test, Value};

use crate::code::{doc_line, identifier};
use crate::names::{self, Names};
use crate::settings::Settings;

pub struct Conditions<'a> {
    pub settings: Settings<'a>,
    used: RefCell<Used>,
}

#[derive(Default)]
struct Used {
    names: Names,
    named: BTreeMap<ConditionName, (String, Condition)>,
    tests: BTreeMap<Setting, IndexSet<Test>>,
}

impl<'a> Conditions<'a> {
    pub fn new(project: &'a Project) -> Self {
        let names = Names::reserving(["os", "cpu", "compiler"]);
        Self {
            settings: Settings::new(project),
            used: RefCell::new(Used { names, ..Used::default() }),
        }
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
        self.used
            .borrow_mut()
            .tests
            .entry(atom.setting.clone())
            .or_default()
            .insert(atom.test.clone());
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
        let used = &mut *self.used.borrow_mut();
        let entry = used.named.entry(name.clone()).or_insert_with(|| {
            let wanted = match name {
                ConditionName::Setting(label) => names::of_label(label),
                ConditionName::Buildable(id) => format!("can-build-{}", names::of_target(id)),
            };
            (used.names.claim(&wanted, &describe(name)), definition.clone())
        });
        entry.0.clone()
    }

    /// A function for each name used so far, and for those that they use.
    pub fn definitions(&self) -> Vec<TokenStream> {
        let mut functions = BTreeMap::new();
        while functions.len() < self.used.borrow().named.len() {
            let named = self.used.borrow().named.clone();
            for (name, (function, definition)) in named {
                functions.entry(name.clone()).or_insert_with(|| {
                    let (doc, function) = (doc_line(&describe(&name)), identifier(&function));
                    let mut body = self.expression(&definition);
                    // These are built from one another, and can be huge when unfolded.
                    if matches!(name, ConditionName::Buildable(_)) {
                        body = quote! {
                            static HOLDS: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
                            *HOLDS.get_or_init(|| #body)
                        };
                    }
                    quote!(#[doc = #doc] pub fn #function() -> bool { #body })
                });
            }
        }
        functions.into_values().collect()
    }

    /// What the expressions so far have asked of the setting.
    pub fn tests_of(&self, setting: &Setting) -> IndexSet<Test> {
        self.used.borrow().tests.get(setting).cloned().unwrap_or_default()
    }
}

fn describe(name: &ConditionName) -> String {
    match name {
        ConditionName::Setting(label) => label.to_string(),
        ConditionName::Buildable(id) => format!("Whether {id} can be built."),
    }
}

/// What the condition says of the platform alone: it holds wherever the condition may.
pub fn platform_of(condition: &Condition) -> Condition {
    fn widen(condition: &Condition, holds: bool, budget: &mut usize) -> Condition {
        let Some(rest) = budget.checked_sub(1) else { return Condition::ALWAYS };
        *budget = rest;
        match condition.expr() {
            Expr::Atom(atom) if atom_cfg(atom).is_none() => Condition::ALWAYS,
            Expr::Always | Expr::Never | Expr::Atom(_) => {
                if holds {
                    condition.clone()
                } else {
                    !condition
                }
            }
            Expr::Named(_, inner) => widen(inner, holds, budget),
            Expr::Not(inner) => widen(inner, !holds, budget),
            Expr::All(parts) | Expr::Any(parts) => {
                let parts = parts.iter().map(|part| widen(part, holds, budget));
                let is_all = matches!(condition.expr(), Expr::All(_)) == holds;
                if is_all { Condition::all(parts) } else { Condition::any(parts) }
            }
        }
    }
    widen(condition, true, &mut 500).simplified()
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
        (Setting::Cpu, "armv7" | "aarch32" | "ppc" | "ppc32" | "ppc64le") => None,
        (Setting::Cpu, cpu) => Some(format!("target_arch = {cpu:?}")),
        _ => None,
    }
}
