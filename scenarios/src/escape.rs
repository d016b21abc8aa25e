//! Makes users' text safe to print and to paste into a shell.

use decoder::listing::is_unprintable;
use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt::Write;

/// `text` with each character that a terminal would act on written as an escape. Tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_escaped = |c| c != '\t' && is_unprintable(c);
    if !text.contains(is_escaped) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(text.chars().map(|c| if is_escaped(c) { c.escape_unicode().to_string() } else { c.into() }).collect())
}

/// `word` as one printable word of a POSIX shell command.
pub fn shell_word(word: &OsStr) -> String {
    let plain = word.to_str().filter(|text| !text.contains(is_unprintable));
    if let Some(quoted) = plain.and_then(|text| shlex::try_quote(text).ok()) {
        return quoted.into_owned();
    }
    let mut quoted = String::from("$'");
    for &byte in word.as_encoded_bytes() {
        if byte.is_ascii_alphanumeric() || b"/._- ".contains(&byte) {
            quoted.push(byte.into());
        } else {
            let _ = write!(quoted, "\\{byte:03o}");
        }
    }
    quoted + "'"
}

/// A command that a shell splits into `command` and `arguments` again.
pub fn command_line(command: &str, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    arguments.into_iter().fold(command.to_owned(), |line, word| line + " " + &shell_word(word.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_spelled_out() {
        assert_eq!(printable("a\tb\u{1b}[2J\u{9b}\u{202e}é\n"), "a\tb\\u{1b}[2J\\u{9b}\\u{202e}é\\u{a}");
    }

    #[test]
    fn words_are_quoted_for_the_shell() {
        let word = |text: &str| shell_word(text.as_ref());
        assert_eq!(word("dir/a.s"), "dir/a.s");
        assert_eq!(shlex::split(&word("it's $(a) `b`")).unwrap(), ["it's $(a) `b`"]);
        assert_eq!(word("a\n'b"), r"$'a\012\047b'");
    }
}
