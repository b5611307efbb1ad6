//! Splits text into words and quotes them, as Bazel does for a shell.

/// Bazel's tokeniser: quotes and backslashes as in a Bourne shell, but no comments or expansions.
pub fn split(text: &str) -> Result<Vec<String>, &'static str> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (None | Some('"'), '\\') => {
                let next = chars.next().ok_or("a backslash at the end")?;
                let word = word.get_or_insert_default();
                if quote.is_some() && next != '\\' && next != '"' {
                    word.push('\\');
                }
                word.push(next);
            }
            (None, '\'' | '"') => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            (None, ' ' | '\t') => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    if quote.is_some() { Err("an unterminated quotation") } else { Ok(words) }
}

/// Whether [`split`] leaves `text` as it is.
pub fn is_one_word(text: &str) -> bool {
    !text.is_empty()
        && !text.bytes().any(|byte| matches!(byte, b' ' | b'\t' | b'\\' | b'\'' | b'"'))
}

/// Quotes a word for a shell as Bazel does: only if it has to be.
pub fn quote(word: &str) -> String {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "@%-_+:,./~".contains(c);
    if !word.is_empty() && !word.starts_with('~') && word.chars().all(is_safe) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn splitting_follows_bazel() {
        assert_eq!(
            split(r#"a  'b c' "d\"\n" e\ f '' #g"#).unwrap(),
            ["a", "b c", r#"d"\n"#, "e f", "", "#g"]
        );
        assert!(split("'a").is_err() && split("a\\").is_err());
    }

    proptest! {
        #[test]
        fn quoted_words_split_back(words in prop::collection::vec(".*", 0..4)) {
            let line = words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ");
            prop_assert_eq!(split(&line).unwrap(), words);
        }
    }
}
