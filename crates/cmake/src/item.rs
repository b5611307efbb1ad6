//! Items of the lists that our support functions and list options take. See `support/files.cmake`.

use std::fmt::Write;

use crate::syntax::Arg;

/// What stands for no text at all.
pub const NOTHING: &str = "%00";

const CODES: [&str; 8] = ["00", "0A", "0D", "25", "3B", "5B", "5C", "5D"];

/// Whether `text` stays one item of a CMake list as it is.
pub fn is_safe(text: &str) -> bool {
    is_ordinary(text) || encode(text) == text
}

fn is_ordinary(text: &str) -> bool {
    let is_special = |byte| matches!(byte, b';' | b'\n' | b'\r' | b'[' | b']' | b'\\' | b'%');
    !text.bytes().fold(text.is_empty(), |so_far, byte| so_far | is_special(byte))
}

/// Spells `text` so that it stays one item of a CMake list.
pub fn encode(text: &str) -> String {
    if text.is_empty() {
        return NOTHING.to_owned();
    }
    if is_ordinary(text) {
        return text.to_owned();
    }
    let balanced = text.matches('[').count() == text.matches(']').count();
    let mut item = String::with_capacity(text.len());
    for (index, c) in text.char_indices() {
        let rest = &text[index + c.len_utf8()..];
        let is_special = match c {
            ';' | '\n' | '\r' => true,
            '[' | ']' => !balanced,
            '\\' => rest.is_empty(),
            '%' => CODES.iter().any(|code| rest.starts_with(code)),
            _ => false,
        };
        if is_special {
            let _ = write!(item, "%{:02X}", u32::from(c));
        } else {
            item.push(c);
        }
    }
    item
}

/// The keywords of the support functions that take items, and those of `set()`.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "ARCHIVED", "ARCHS", "ARGS", "BATCH", "CACHE", "CALLERS_ENV", "COMMENT", "COMPILED_TOOLS", "COPY", "CREATE_INIT",
    "CUDA", "DATA", "DATA_OF", "DEPENDS", "DEVICE_DEPS", "DIRECTORIES", "DYNAMIC", "ENV", "EXCLUDE",
    "EXCLUDE_FROM_ALL", "FILES", "FLAKY", "FOLDERS", "HEADERS", "IMPORTS", "INCLUDE", "INPUTS", "LANGUAGE", "LINKOPTS",
    "LINKSTATIC", "MAIN", "MANUAL", "MINIMAL_ENV", "OBJECTS_ONLY", "OUTPUTS", "PARENT_SCOPE", "POWERSHELL", "PREFIX", "RDC",
    "REPLACE", "RUN", "SHARDS", "SHELL", "SIZE", "STRIP", "SUBPACKAGES", "SYMLINKS", "TAGS",
    "TIMEOUT", "TOOLS", "WITHOUT", "WRITE",
];

/// An item as an argument of a support function, which must not take it for a keyword.
pub fn item(text: &str) -> Arg {
    let is_keyword = text.starts_with(char::is_uppercase) && KEYWORDS.contains(&text);
    if is_keyword { Arg::from(NOTHING).then(text) } else { encode(text).into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_text_is_left_alone() {
        for text in ["-DFORMAT=%d", "a[0]", "a\\b", "100%", "two words"] {
            assert_eq!(encode(text), text);
        }
    }

    #[test]
    fn what_a_list_would_change_is_encoded() {
        assert_eq!(encode("a;b[\\"), "a%3Bb%5B%5C");
        assert_eq!(encode("%3B"), "%253B");
        assert_eq!(encode(""), "%00");
    }
}
