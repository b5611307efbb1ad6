//! Keeps the user names and passwords in addresses out of files and messages.

/// `text` without the `user:password@` of any HTTP address in it.
pub fn without_logins(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some(at) = rest.find("://") {
        let (before, after) = rest.split_at(at + "://".len());
        plain.push_str(before);
        let is_http = ["http://", "https://"].iter().any(|scheme| before.ends_with(scheme));
        let authority = after.split(|c: char| c.is_whitespace() || "/?#\"".contains(c)).next();
        let login = authority.filter(|_| is_http).and_then(|it| it.rfind('@'));
        rest = login.map_or(after, |end| &after[end + 1..]);
    }
    plain + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_login_goes() {
        for (text, plain) in [
            ("https://me:p@ss@host:8/a@b", "https://host:8/a@b"),
            ("at http://token@a and \"https://u:p@b\"", "at http://a and \"https://b\""),
            (
                "ssh://git@host/a, http://host and me@mail",
                "ssh://git@host/a, http://host and me@mail",
            ),
        ] {
            assert_eq!(without_logins(text), plain);
        }
    }
}
