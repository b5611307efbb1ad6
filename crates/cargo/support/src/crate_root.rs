//! Finds where the inner attributes of a crate root end.

/// Blanks the inner attributes and comments at the top of a crate root, and keeps its line numbers.
pub fn without_inner_attributes(source: &str) -> String {
    let mut rest = source.trim_start_matches('\u{feff}');
    loop {
        let item = rest.trim_start();
        let is_outer_doc = ["///", "/**"].iter().any(|mark| item.starts_with(mark))
            && !["////", "/***", "/**/"].iter().any(|mark| item.starts_with(mark));
        rest = match item.strip_prefix("#!").map(str::trim_start) {
            Some(attribute) if attribute.starts_with('[') => after_group(attribute),
            Some(shebang) => shebang.split_once('\n').unwrap_or_default().1,
            None if !is_outer_doc && (item.starts_with("//") || item.starts_with("/*")) => {
                after_token(item)
            }
            None => break,
        };
    }
    let lines = source[..source.len() - rest.len()].matches('\n').count();
    "\n".repeat(lines) + rest
}

/// What follows the square brackets at the start of `code`.
fn after_group(mut code: &str) -> &str {
    let mut depth = 0;
    while !code.is_empty() {
        depth += i32::from(code.starts_with('[')) - i32::from(code.starts_with(']'));
        code = after_token(code);
        if depth == 0 {
            break;
        }
    }
    code
}

/// What follows the comment, the string or the one character at the start of `code`.
fn after_token(code: &str) -> &str {
    let hashes = code.strip_prefix('r').map(|rest| rest.trim_start_matches('#'));
    if code.starts_with("//") {
        code.split_once('\n').unwrap_or_default().1
    } else if let Some(mut rest) = code.strip_prefix("/*") {
        while !rest.is_empty() && !rest.starts_with("*/") {
            rest = if rest.starts_with("/*") { after_token(rest) } else { after_character(rest) };
        }
        rest.get(2..).unwrap_or_default()
    } else if let Some(raw) = hashes.and_then(|rest| rest.strip_prefix('"')) {
        let end = format!("\"{}", "#".repeat(code.len() - raw.len() - 2));
        raw.split_once(&end).unwrap_or_default().1
    } else if let Some(mut rest) = code.strip_prefix('"') {
        while !rest.is_empty() && !rest.starts_with('"') {
            rest = after_character(rest.strip_prefix('\\').unwrap_or(rest));
        }
        after_character(rest)
    } else {
        after_character(code)
    }
}

fn after_character(code: &str) -> &str {
    &code[code.chars().next().map_or(0, char::len_utf8)..]
}
