//! The macros and rules of a .bzl file, read from its syntax so that a call can be suggested.

use starlark_syntax::syntax::ast::{
    Argument, AssignTarget, AstExpr, AstLiteral, AstStmt, Expr, Parameter, Stmt,
};
use unbazel_dialect::FileKind;

/// Values to try for a parameter whose type nothing tells.
const SINGLE: &[&str] = &["\"example\"", "1", "[]", "{}", "\"example.txt\""];
const PLURAL: &[&str] = &["[]", "[\"example\"]", "{}", "\"example\"", "1"];
const SOURCES: &[&str] = &["[\"example.cc\"]", "[]", "[\"example.py\"]", "[\"example.rs\"]"];
const NAME: (&str, &[&str]) = ("name", &["\"example\""]);

/// A parameter that a call must give, and values that it may take. The likeliest is first.
type Required = (String, &'static [&'static str]);

pub struct Callable {
    pub name: String,
    pub required: Vec<Required>,
}

/// The public macros and rules of a file, in order. There are none if it does not parse.
pub fn callables(text: &[u8]) -> Vec<Callable> {
    let mut found = Vec::new();
    if let Ok(parsed) = unbazel_dialect::parse("", text, FileKind::Bzl) {
        collect(parsed.ast.statement(), &mut found);
    }
    found.retain(|callable| callable.name.starts_with(char::is_alphabetic));
    found
}

fn collect(statement: &AstStmt, found: &mut Vec<Callable>) {
    let name = || (NAME.0.to_owned(), NAME.1);
    match &statement.node {
        Stmt::Statements(all) => all.iter().for_each(|it| collect(it, found)),
        Stmt::Def(def) => {
            let required = def.params.iter().filter_map(|parameter| match &parameter.node {
                Parameter::Normal(it, _, _) if it.ident == NAME.0 => Some(name()),
                Parameter::Normal(it, _, None) => Some((it.ident.clone(), by_name(&it.ident))),
                _ => None,
            });
            let mut required: Vec<Required> = required.collect();
            // A wrapper passes its name on among the other keywords.
            if def.params.iter().any(|it| matches!(it.node, Parameter::KwArgs(..)))
                && required.iter().all(|(it, _)| it != NAME.0)
            {
                required.insert(0, name());
            }
            found.push(Callable { name: def.name.ident.clone(), required });
        }
        Stmt::Assign(assignment) => {
            if let AssignTarget::Identifier(target) = &assignment.lhs.node
                && matches!(callee(&assignment.rhs), Some("rule" | "macro"))
            {
                let required = [name()].into_iter().chain(mandatory(&assignment.rhs)).collect();
                found.push(Callable { name: target.ident.clone(), required });
            }
        }
        _ => {}
    }
}

fn by_name(name: &str) -> &'static [&'static str] {
    match name {
        "srcs" => SOURCES,
        "src" => &["\"example.cc\"", "\"example.py\"", "\"example.txt\""],
        "out" => &["\"example.out\""],
        "outs" => &["[\"example.out\"]"],
        _ if name.ends_with('s') || name == "data" => PLURAL,
        _ => SINGLE,
    }
}

/// The mandatory attributes of a call of `rule` or `macro`.
fn mandatory(call: &AstExpr) -> Vec<Required> {
    let Some(Expr::Dict(attributes)) = keyword(call, "attrs").map(|it| &it.node) else {
        return Vec::new();
    };
    let required = |(name, attribute): &(AstExpr, AstExpr)| {
        let Expr::Literal(AstLiteral::String(name)) = &name.node else { return None };
        let Expr::Identifier(value) = &keyword(attribute, "mandatory")?.node else { return None };
        let values: &[&str] = match callee(attribute)? {
            "string" => &["\"example\""],
            "int" => &["1"],
            "bool" => &["False"],
            "label" => &["\"example.txt\"", "\":dependency\"", "\"example.cc\""],
            "output" => &["\"example.out\""],
            "output_list" => &["[\"example.out\"]"],
            "label_list" => &["[\"example.txt\"]", "[]", "[\":dependency\"]", "[\"example.cc\"]"],
            kind if kind.ends_with("dict") => &["{}"],
            _ => &["[]", "[\"example\"]"],
        };
        (value.ident == "True").then(|| (name.node.clone(), values))
    };
    attributes.iter().filter_map(required).collect()
}

/// The last name in the function of a call, such as `string` for `attr.string()`.
fn callee(call: &AstExpr) -> Option<&str> {
    let Expr::Call(function, _) = &call.node else { return None };
    match &function.node {
        Expr::Identifier(name) => Some(&name.ident),
        Expr::Dot(_, name) => Some(&name.node),
        _ => None,
    }
}

fn keyword<'a>(call: &'a AstExpr, name: &str) -> Option<&'a AstExpr> {
    let Expr::Call(_, arguments) = &call.node else { return None };
    arguments.args.iter().find_map(|argument| match &argument.node {
        Argument::Named(own, value) if own.node == name => Some(value),
        _ => None,
    })
}
