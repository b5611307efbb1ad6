//! Which lists, dicts and sets an expression lets other code change.
//!
//! Once an evaluation has tested an unknown, we do not know what it would really have done to the
//! mutable values that it could reach. This module tells which values those are.

use std::collections::{BTreeMap, HashMap, HashSet};

use starlark::values::dict::DictRef;
use starlark::values::list::ListRef;
use starlark::values::tuple::TupleRef;
use starlark::values::{Value, ValueIdentity};
use starlark_syntax::syntax::ast::{Argument, AstExpr, AstStmt, BinOp, Expr, Stmt};
use unbazel_dialect::Struct;

use super::values::Select;

/// How much of a value is shared.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sharing {
    Nothing,
    /// Only the values in it, as when `+` copies a list.
    Elements,
    Whole,
}

impl Sharing {
    /// The shared values that could lead to a mutable one.
    fn roots<'v>(self, value: Value<'v>) -> Vec<Value<'v>> {
        match self {
            Self::Nothing => Vec::new(),
            Self::Elements => elements(value),
            Self::Whole => vec![value],
        }
    }

    /// Whether the shared part of `value` has anything mutable in it.
    pub fn exposes_mutable(self, value: Value) -> bool {
        let mut seen = HashSet::new();
        let mut pending = self.roots(value);
        while let Some(value) = pending.pop() {
            if is_mutable(value) || is_unfrozen_function(value) {
                return true;
            }
            if seen.insert(value.identity()) {
                pending.extend(elements(value));
            }
        }
        false
    }
}

fn is_mutable(value: Value) -> bool {
    value.unpack_frozen().is_none() && matches!(value.get_type(), "list" | "dict" | "set")
}

/// Whether `value` is a function that may have captured a mutable value, as a bound method does.
fn is_unfrozen_function(value: Value) -> bool {
    value.unpack_frozen().is_none() && value.get_type() == "function"
}

/// The values that Starlark can take out of `value`, unless all of them are frozen.
fn elements<'v>(value: Value<'v>) -> Vec<Value<'v>> {
    if value.unpack_frozen().is_some() {
        Vec::new()
    } else if let Some(list) = ListRef::from_value(value) {
        list.content().to_vec()
    } else if let Some(tuple) = TupleRef::from_value(value) {
        tuple.content().to_vec()
    } else if let Some(dict) = DictRef::from_value(value) {
        dict.values().collect()
    } else {
        let fields = Struct::from_value(value).into_iter().flat_map(Struct::fields);
        fields.map(|(_, field)| field).collect()
    }
}

/// How much of the result of `expression` is also reachable from a variable. `calls_share` says
/// whether a function can return a mutable value that it was not given.
pub(crate) fn of_result(expression: &AstExpr, calls_share: bool) -> Sharing {
    let mut inner = Sharing::Nothing;
    let mut look = |part: &AstExpr| inner = inner.max(of_result(part, calls_share));
    match &expression.node {
        Expr::Identifier(_) => return Sharing::Whole,
        Expr::Call(callee, _) if calls_share && !is_operator(callee) => return Sharing::Whole,
        Expr::Call(callee, arguments) => {
            arguments.args.iter().for_each(|argument| look(argument.expr()));
            if !matches!(callee.node, Expr::Identifier(_)) {
                look(callee);
            }
        }
        _ => expression.visit_expr(look),
    }
    match &expression.node {
        Expr::List(_) | Expr::Dict(_) | Expr::ListComprehension(..) => inner.min(Sharing::Elements),
        Expr::DictComprehension(..) | Expr::Op(_, BinOp::Add, _) => inner.min(Sharing::Elements),
        _ if inner == Sharing::Nothing => inner,
        _ => Sharing::Whole,
    }
}

/// The variables that some code reads, each with how much of it the code may change.
#[derive(Default)]
pub(crate) struct Shared(BTreeMap<String, Sharing>);

impl Shared {
    /// What running `statements` shares. The bodies of their `def`s do not run, and do not count.
    pub fn of_statements(statements: &[&AstStmt], only_reads: &dyn Fn(&str) -> bool) -> Self {
        let mut shared = Self::default();
        for statement in statements {
            match &statement.node {
                Stmt::Def(def) => def.params.iter().for_each(|parameter| {
                    parameter.visit_expr(|default| shared.add(default, only_reads));
                }),
                _ => statement.visit_expr(|expression| shared.add(expression, only_reads)),
            }
            if let Stmt::AssignModify(target, ..) = &statement.node {
                target.visit_lvalue(|name| _ = shared.0.insert(name.ident.clone(), Sharing::Whole));
            }
        }
        shared
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    fn add(&mut self, expression: &AstExpr, only_reads: &dyn Fn(&str) -> bool) {
        variables(expression, Sharing::Whole, only_reads, &mut |name, sharing| {
            let known = self.0.entry(name.to_owned()).or_insert(sharing);
            *known = sharing.max(*known);
        });
    }
}

/// What a top-level `def` shares.
pub(crate) struct Function {
    /// The variables that the default values of its parameters read.
    defaults: Shared,
    /// The variables that a call of the function can reach.
    all: Shared,
}

impl Function {
    pub fn of(def: &AstStmt) -> Self {
        let mut all = Shared::default();
        def.visit_expr(|expression| all.add(expression, &|_| false));
        Self { defaults: Shared::of_statements(&[def], &|_| false), all }
    }
}

/// The globals of a file, at a moment between two of its statements.
pub(crate) struct Variables<'a, 'v> {
    pub values: BTreeMap<&'a str, Value<'v>>,
    pub functions: &'a HashMap<String, Function>,
}

/// Which edges a walk follows: to the values that code can change, or to all that a value holds.
#[derive(Clone, Copy, PartialEq)]
enum Relation {
    CanChange,
    Holds,
}

type Identities<'v> = HashSet<ValueIdentity<'v>>;

impl<'v> Variables<'_, 'v> {
    /// The globals that hold a mutable value which code can reach through the `shared` variables.
    pub fn changeable(&self, shared: &Shared) -> Vec<String> {
        let at_risk = self.mutable_values(self.roots(shared), Relation::CanChange);
        let held = |value| self.mutable_values(vec![value], Relation::Holds);
        let is_hit = |value| !at_risk.is_empty() && !held(value).is_disjoint(&at_risk);
        let hit = self.values.iter().filter(|(_, value)| is_hit(**value));
        hit.map(|(name, _)| (*name).to_owned()).collect()
    }

    fn roots(&self, shared: &Shared) -> Vec<Value<'v>> {
        let roots =
            |(name, sharing): (&String, &Sharing)| Some(sharing.roots(*self.values.get(&**name)?));
        shared.0.iter().filter_map(roots).flatten().collect()
    }

    fn mutable_values(&self, mut pending: Vec<Value<'v>>, relation: Relation) -> Identities<'v> {
        let (mut seen, mut mutable) = (HashSet::new(), HashSet::new());
        while let Some(value) = pending.pop() {
            if value.unpack_frozen().is_some() || !seen.insert(value.identity()) {
                continue;
            }
            mutable.extend(is_mutable(value).then(|| value.identity()));
            pending.extend(elements(value));
            let select = Select::from_value(value).filter(|_| relation == Relation::Holds);
            pending.extend(select.into_iter().flat_map(Select::parts).map(|(part, _)| part));
            if is_unfrozen_function(value) {
                let is_it = |name: &str| self.values.get(name).is_some_and(|it| it.ptr_eq(value));
                pending.extend(match (self.functions.iter().find(|it| is_it(it.0)), relation) {
                    (Some((_, function)), Relation::Holds) => self.roots(&function.defaults),
                    (Some((_, function)), Relation::CanChange) => self.roots(&function.all),
                    // A closure or a bound method may have captured any value.
                    (None, _) => self.values.values().copied().collect(),
                });
            }
        }
        mutable
    }
}

/// Visits each variable that `expression` reads, with how much of its value other code can get.
/// `sharing` applies to the result. `only_reads` tells the functions that change no argument.
fn variables<'a>(
    expression: &'a AstExpr,
    sharing: Sharing,
    only_reads: &dyn Fn(&str) -> bool,
    visit: &mut dyn FnMut(&'a str, Sharing),
) {
    let mut look = |part: &'a AstExpr, sharing| variables(part, sharing, only_reads, visit);
    let is_private = sharing == Sharing::Nothing;
    match &expression.node {
        Expr::Identifier(name) => visit(&name.ident, sharing),
        Expr::Op(left, operator, right) if !matches!(operator, BinOp::And | BinOp::Or) => {
            look(left, sharing.min(Sharing::Elements));
            look(right, sharing.min(Sharing::Elements));
        }
        Expr::Call(callee, arguments) => {
            look(callee, Sharing::Whole);
            for argument in &arguments.args {
                let passed = match (&callee.node, &argument.node) {
                    (Expr::Identifier(name), _) if only_reads(&name.ident) => Sharing::Nothing,
                    _ if is_operator(callee) => sharing.min(Sharing::Elements),
                    (_, Argument::Args(_) | Argument::KwArgs(_)) => Sharing::Elements,
                    _ => Sharing::Whole,
                };
                look(argument.expr(), passed);
            }
        }
        Expr::List(_) | Expr::Tuple(_) | Expr::Dict(_) | Expr::If(_) if is_private => {
            expression.visit_expr(|part| look(part, sharing));
        }
        _ => expression.visit_expr(|part| look(part, Sharing::Whole)),
    }
}

/// Whether `callee` is the function that the dialect calls in place of a binary operator.
fn is_operator(callee: &AstExpr) -> bool {
    matches!(&callee.node, Expr::Identifier(name) if unbazel_dialect::is_operator(&name.ident))
}
