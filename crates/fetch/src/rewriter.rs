//! The rules of Bazel's `--downloader_config`, which send downloads to mirrors and block servers.

use fancy_regex::{Captures, Regex};

use crate::host;

#[derive(Clone, Debug, Default)]
pub struct Rewriter {
    allowed: Vec<String>,
    blocked: Vec<String>,
    /// Each pattern matches a whole address without its scheme.
    rewrites: Vec<(Regex, String)>,
    all_blocked_message: Option<String>,
}

impl Rewriter {
    /// Adds the rules of one file. The error has a line's number, but not its text, which may be secret.
    pub fn add(&mut self, text: &str) -> Result<(), (usize, &'static str)> {
        for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            match Vec::from_iter(line.split_whitespace()).as_slice() {
                [] => {}
                [first, ..] if first.starts_with('#') => {}
                ["allow", host] => self.allowed.push((*host).to_owned()),
                ["block", host] => self.blocked.push((*host).to_owned()),
                ["rewrite", pattern, replacement] => {
                    let pattern = Regex::new(&format!("^(?:{pattern})$"))
                        .map_err(|_| (number, "the pattern is not a regular expression"))?;
                    self.rewrites.push((pattern, (*replacement).to_owned()));
                }
                ["all_blocked_message", words @ ..] => {
                    self.all_blocked_message = Some(words.join(" "));
                }
                _ => {
                    let expected = "expected `allow HOST`, `block HOST`, \
                                    `rewrite PATTERN REPLACEMENT` or `all_blocked_message TEXT`";
                    return Err((number, expected));
                }
            }
        }
        Ok(())
    }

    /// The addresses to use in place of `urls`, in order. There are none if all are blocked.
    pub fn apply<'a>(&self, urls: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        let mut all = Vec::new();
        for url in urls {
            let Some((scheme @ ("http" | "https"), rest)) = url.split_once("://") else {
                all.push(url.to_owned());
                continue;
            };
            let rewrite = |(pattern, replacement): &(Regex, String)| {
                let new = expanded(replacement, &pattern.captures(rest).ok()??);
                let has_scheme = new.starts_with("http://") || new.starts_with("https://");
                Some(if has_scheme { new } else { format!("{scheme}://{new}") })
            };
            let mut rewritten: Vec<String> = self.rewrites.iter().filter_map(rewrite).collect();
            if rewritten.is_empty() {
                rewritten.push(url.to_owned());
            }
            rewritten.dedup();
            all.extend(rewritten.into_iter().filter(|url| !self.blocks(url)));
        }
        all
    }

    fn blocks(&self, url: &str) -> bool {
        let is_under = |domain: &String| {
            let subdomain = host(url).and_then(|host| host.strip_suffix(domain.as_str()));
            subdomain.is_some_and(|it| it.is_empty() || it.ends_with('.'))
        };
        !self.allowed.iter().any(is_under)
            && self.blocked.iter().any(|it| it == "*" || is_under(it))
    }

    /// Why a file has no address left.
    pub(crate) fn refusal(&self) -> String {
        let message = self.all_blocked_message.iter().map(|message| format!(" ({message})"));
        format!("--downloader_config blocks it{}", String::from_iter(message))
    }
}

/// Fills in a replacement as Java does: `$1x` is the first group and an `x`, and `\` quotes.
fn expanded(replacement: &str, groups: &Captures) -> String {
    let (mut text, mut rest) = (String::new(), replacement.chars().peekable());
    while let Some(character) = rest.next() {
        let group = match character {
            '$' if rest.next_if_eq(&'{').is_some() => {
                groups.name(&String::from_iter(rest.by_ref().take_while(|it| *it != '}')))
            }
            '$' => {
                let longer = |number: usize, digit: &char| {
                    Some(number * 10 + digit.to_digit(10)? as usize).filter(|it| *it < groups.len())
                };
                let mut number = None;
                while let Some(next) = rest.peek().and_then(|it| longer(number.unwrap_or(0), it)) {
                    (number, _) = (Some(next), rest.next());
                }
                number.and_then(|number| groups.get(number))
            }
            _ => {
                text.extend(if character == '\\' { rest.next() } else { Some(character) });
                None
            }
        };
        text.extend(group.map(|group| group.as_str()));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_work_as_in_bazel() {
        let url = "https://www.a.example/x.zip";
        for (rules, expected) in [
            ("# None.\n\n", &[url][..]),
            ("block a.example", &[]),
            ("block example.a\nblock w.a.example", &[url]),
            ("block *\r\nallow a.example", &[url]),
            ("rewrite a.example/(.*) m/$1", &[url]),
            ("rewrite (www).a.example/(.*) m/$1x/$20\\$", &["https://m/wwwx/x.zip0$"]),
            ("rewrite [^/]*/(?<file>.*) http://m/${file}", &["http://m/x.zip"]),
            ("rewrite (.*) m/$1\nrewrite (.*) $1", &["https://m/www.a.example/x.zip", url]),
            ("rewrite .* m/x\nrewrite .* n/x\nblock m", &["https://n/x"]),
        ] {
            let mut rewriter = Rewriter::default();
            rewriter.add(rules).unwrap();
            assert_eq!(
                rewriter.apply([url, "file:///x"]),
                [expected, &["file:///x"]].concat(),
                "{rules}"
            );
        }
    }

    #[test]
    fn a_bad_line_is_named() {
        for rules in ["allow a\nblock", "\nrewrite ( x", "\nmirror a"] {
            assert_eq!(Rewriter::default().add(rules).unwrap_err().0, 2);
        }
    }
}
