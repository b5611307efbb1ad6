//! Formats generated Rust, which is most of this back end's work.
//!
//! Most files differ only in their string literals, and the layout depends only on the lengths of
//! those. So a file is formatted once, and serves as a template for the others of its shape.

use std::ops::Range;
use std::sync::{PoisonError, RwLock};

use proc_macro2::TokenStream;
use unbazel_ir::{FastMap, OutputFile, Ownership};

/// A file of more bytes than this is unlikely to share its shape with another.
const MAX_LENGTH: usize = 1 << 12;
const MAX_TEMPLATES: usize = 1 << 12;

struct Template {
    text: String,
    strings: Vec<Range<usize>>,
}

/// Holds the templates by their shape: the tokens, with each string overwritten by quotes.
#[derive(Default)]
pub struct Formatter(RwLock<FastMap<Vec<u8>, Template>>);

impl Formatter {
    /// A Rust file that begins with these lines of documentation.
    pub fn file(&self, doc: &[String], items: TokenStream) -> OutputFile {
        let mut text: String = doc.iter().map(|line| format!("//!{}\n", doc_line(line))).collect();
        text.push_str(&self.format(items));
        OutputFile::new(text, Ownership::Marked("//"))
    }

    fn format(&self, items: TokenStream) -> String {
        let tokens = items.to_string();
        if tokens.len() > MAX_LENGTH {
            return afresh(items);
        }
        let (ours, mut shape) = (strings(&tokens), tokens.clone().into_bytes());
        ours.iter().for_each(|string| shape[string.clone()].fill(b'"'));
        let ours = ours.into_iter().map(|string| &tokens[string]);
        if let Some(template) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(&shape) {
            let (mut text, ranges) = (template.text.clone(), template.strings.iter().cloned());
            ranges.zip(ours).for_each(|(range, string)| text.replace_range(range, string));
            return text;
        }
        let text = afresh(items);
        let strings = strings(&text);
        // A `doc` attribute is printed as a comment, so a file that has one is no template.
        if strings.iter().map(|range| &text[range.clone()]).eq(ours) {
            let mut templates = self.0.write().unwrap_or_else(PoisonError::into_inner);
            if templates.len() == MAX_TEMPLATES {
                templates.clear();
            }
            templates.insert(shape, Template { text: text.clone(), strings });
        }
        text
    }
}

pub fn doc_line(line: &str) -> String {
    format!(" {}", line.replace(char::is_control, " ").trim()).trim_end().to_owned()
}

fn afresh(items: TokenStream) -> String {
    prettyplease::unparse(&syn::parse2(items).expect("generated Rust parses"))
}

/// The byte ranges of the string literals in generated code, with their quotes.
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
        let formatter = Formatter::default();
        let words =
            ["", "ab", "é", "\"", "\\", "\n", "a\"\\", "    ", &"x".repeat(40), &"é".repeat(20)];
        for (a, b) in words.iter().flat_map(|a| words.iter().map(move |b| (a, b))) {
            for items in [
                quote!(fn main() { call(&[#a, #b, #a], #b); }),
                quote!(#[doc = #a] const A: &str = #b;),
            ] {
                assert_eq!(formatter.format(items.clone()), afresh(items));
            }
        }
    }
}
