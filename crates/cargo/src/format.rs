//! Formats generated Rust. That is most of this back end's work, and most files differ only in their
//! strings. Since the layout depends on no more than the lengths of those, it is used again.

use std::cell::RefCell;
use std::ops::Range;

use proc_macro2::TokenStream;
use unbazel_ir::FastMap;

/// In bytes. A longer file is unlikely to have a twin.
const MAX_LENGTH: usize = 1 << 12;
const MAX_LAYOUTS: usize = 1 << 10;

/// A formatted file, and the places of its strings.
type Layout = (String, Vec<Range<usize>>);

thread_local! {
    /// By the tokens, in which each string is as many quotes.
    static LAYOUTS: RefCell<FastMap<Vec<u8>, Layout>> = RefCell::default();
}

pub fn formatted(items: TokenStream) -> String {
    let tokens = items.to_string();
    if tokens.len() > MAX_LENGTH {
        return afresh(items);
    }
    let (ours, mut shape) = (strings(&tokens), tokens.clone().into_bytes());
    ours.iter().for_each(|string| shape[string.clone()].fill(b'"'));
    let ours = ours.into_iter().map(|string| &tokens[string]);
    LAYOUTS.with_borrow_mut(|layouts| {
        if let Some((twin, places)) = layouts.get(&shape) {
            let mut text = twin.clone();
            places
                .iter()
                .zip(ours)
                .for_each(|(place, string)| text.replace_range(place.clone(), string));
            return text;
        }
        let text = afresh(items);
        let places = strings(&text);
        // Documentation does not stay a string.
        if places.iter().map(|place| &text[place.clone()]).eq(ours) {
            if layouts.len() == MAX_LAYOUTS {
                layouts.clear();
            }
            layouts.insert(shape, (text.clone(), places));
        }
        text
    })
}

fn afresh(items: TokenStream) -> String {
    prettyplease::unparse(&syn::parse2(items).expect("generated Rust parses"))
}

/// The places of the string literals in generated code, with their quotes.
fn strings(code: &str) -> Vec<Range<usize>> {
    let (mut found, mut start, mut bytes) = (Vec::new(), None, code.bytes().enumerate());
    while let Some((at, byte)) = bytes.next() {
        match (byte, start) {
            (b'\\', Some(_)) => _ = bytes.next(),
            (b'"', Some(open)) => {
                found.push(open..at + 1);
                start = None;
            }
            (b'"', None) => start = Some(at),
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use quote::quote;

    use super::*;

    #[test]
    fn a_layout_that_is_used_again_gives_the_same_text() {
        let words =
            ["", "ab", "é", "\"", "\\", "\n", "a\"\\", "    ", &"x".repeat(40), &"é".repeat(20)];
        for (a, b) in words.iter().flat_map(|a| words.iter().map(move |b| (a, b))) {
            for items in [
                quote!(fn main() { call(&[#a, #b, #a], #b); }),
                quote!(#[doc = #a] const A: &str = #b;),
            ] {
                assert_eq!(formatted(items.clone()), afresh(items));
            }
        }
    }
}
