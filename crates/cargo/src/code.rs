//! Generated Rust, from tokens to text.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use unbazel_ir::{Condition, ExecPath, File, List, Piece, Word};

use crate::conditions::Conditions;
use crate::names::identifier;

pub fn path(file: &File) -> String {
    file.exec_text()
}

/// A folder of the execution root, as an option of a compiler takes it.
pub fn folder(path: &ExecPath) -> String {
    let path = path.exec_path();
    if path.is_empty() { ".".to_owned() } else { path.to_string() }
}

/// The word, for a tool that runs in the execution root.
pub fn word(word: &Word) -> String {
    let piece = |piece: &Piece| match piece {
        Piece::Text(text) => text.clone(),
        Piece::Path(path) => folder(path),
    };
    word.0.iter().map(piece).collect()
}

/// An expression for the word, for a tool that runs anywhere.
pub fn absolute_word(word: &Word) -> TokenStream {
    let piece = |piece: &Piece| match piece {
        Piece::Text(text) => quote!(#text),
        Piece::Path(path) => {
            let path = path.exec_text();
            quote!(target.path(#path).as_str())
        }
    };
    match word.0.iter().map(piece).collect::<Vec<_>>().as_slice() {
        [] => quote!(""),
        [only] => only.clone(),
        pieces => quote!([#(#pieces),*].concat().as_str()),
    }
}

pub fn option(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or_else(|| quote!(None), |value| quote!(Some(#value)))
}

/// An expression for a slice of the items whose conditions hold.
pub fn slice<T, U: quote::ToTokens>(
    conditions: &Conditions,
    list: &List<T>,
    item: impl Fn(&T) -> U,
) -> TokenStream {
    let runs = runs(conditions, list, item);
    match runs.as_slice() {
        [] => quote!(&[]),
        [only] => only.clone(),
        _ => quote!(&join(&[#(#runs),*])),
    }
}

/// A slice for each run of items that have one condition.
pub fn runs<T, U: quote::ToTokens>(
    conditions: &Conditions,
    list: &List<T>,
    item: impl Fn(&T) -> U,
) -> Vec<TokenStream> {
    let run = |(when, items): (&Condition, &[unbazel_ir::Guarded<T>])| {
        let items = items.iter().map(|guarded| item(&guarded.value));
        if when.is_always() {
            return quote!(&[#(#items),*]);
        }
        let when = conditions.expression(when);
        quote!(when(#when, &[#(#items),*]))
    };
    list.runs().map(run).collect()
}

/// A value of one of the support crate's structures, without the fields that are empty.
pub struct Literal<'a> {
    conditions: &'a Conditions<'a>,
    name: Ident,
    fields: Vec<TokenStream>,
}

impl<'a> Literal<'a> {
    pub fn new(conditions: &'a Conditions<'a>, name: &str) -> Self {
        Self { conditions, name: Ident::new(name, Span::call_site()), fields: Vec::new() }
    }

    pub fn value(mut self, name: &str, value: impl quote::ToTokens) -> Self {
        let name = identifier(name);
        self.fields.push(quote!(#name: #value));
        self
    }

    pub fn value_if(self, is_set: bool, name: &str, value: impl quote::ToTokens) -> Self {
        if is_set { self.value(name, value) } else { self }
    }

    pub fn condition(self, name: &str, condition: &Condition) -> Self {
        if condition.is_never() {
            return self;
        }
        let value = self.conditions.expression(condition);
        self.value(name, value)
    }

    pub fn list<T, U: quote::ToTokens>(
        self,
        name: &str,
        list: &List<T>,
        item: impl Fn(&T) -> U,
    ) -> Self {
        if list.is_empty() {
            return self;
        }
        let value = slice(self.conditions, list, item);
        self.value(name, value)
    }

    pub fn texts(self, name: &str, list: &List<String>) -> Self {
        self.list(name, list, String::clone)
    }

    pub fn all(self, name: &str, items: &[impl AsRef<str>]) -> Self {
        self.list(name, &List::always(items), |item| item.as_ref().to_owned())
    }

    pub fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }
}

impl quote::ToTokens for Literal<'_> {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { name, fields, .. } = self;
        tokens.extend(quote!(#name { #(#fields,)* ..Default::default() }));
    }
}
