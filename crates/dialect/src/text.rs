//! Bazel's strings are bytes, so a Starlark string here holds one `char` per byte, as in Latin-1.

use std::borrow::Cow;

pub fn from_bytes(bytes: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(bytes) {
        Ok(text) if text.is_ascii() => Cow::Borrowed(text),
        _ => bytes.iter().copied().map(char::from).collect(),
    }
}

pub fn to_bytes(string: &str) -> Cow<'_, [u8]> {
    if string.is_ascii() {
        return Cow::Borrowed(string.as_bytes());
    }
    let mut bytes = Vec::with_capacity(string.len());
    for c in string.chars() {
        match u8::try_from(c) {
            Ok(byte) => bytes.push(byte),
            Err(_) => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    Cow::Owned(bytes)
}

/// The Starlark string that holds `text` as UTF-8.
pub fn to_starlark(text: &str) -> Cow<'_, str> {
    from_bytes(text.as_bytes())
}

/// The text that a Starlark string holds. One that is not UTF-8 is read as Latin-1.
pub fn from_starlark(string: &str) -> Cow<'_, str> {
    match to_bytes(string) {
        Cow::Borrowed(_) => Cow::Borrowed(string),
        Cow::Owned(bytes) => String::from_utf8(bytes).map_or(Cow::Borrowed(string), Cow::Owned),
    }
}
