//! Keeps users' text as text, in terminals and in commands.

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

/// A regular expression that matches `name` and nothing else.
pub(crate) fn exact_pattern(name: &str) -> String {
    format!("^{}$", regex_lite::escape(name))
}

/// Writes JSON with the same characters escaped: JSON itself demands that only of those below the space.
pub(crate) fn write_json(out: &mut Vec<u8>, value: &impl serde::Serialize) {
    struct Escaping;
    impl serde_json::ser::Formatter for Escaping {
        fn write_string_fragment<W: ?Sized + std::io::Write>(
            &mut self,
            out: &mut W,
            text: &str,
        ) -> std::io::Result<()> {
            if text.bytes().all(|byte| byte < 0x7f) {
                return out.write_all(text.as_bytes());
            }
            text.chars().try_for_each(|c| {
                if is_unprintable(c) { write!(out, "\\u{:04x}", c as u32) } else { write!(out, "{c}") }
            })
        }
    }
    let mut serializer = serde_json::Serializer::with_formatter(out, Escaping);
    value.serialize(&mut serializer).expect("reports have string keys, and memory takes every write");
}

pub(crate) fn json_text(value: &impl serde::Serialize) -> String {
    let mut bytes = Vec::new();
    write_json(&mut bytes, value);
    String::from_utf8(bytes).expect("JSON is UTF-8")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_spelled_out() {
        assert_eq!(printable("a\tb\u{1b}[2J\u{9b}\u{202e}é\n"), "a\tb\\u{1b}[2J\\u{9b}\\u{202e}é\\u{a}");
        let mut json = Vec::new();
        write_json(&mut json, &"\u{1b}\u{7f}\u{9b}é");
        assert_eq!(json, r#""\u001b\u007f\u009bé""#.as_bytes());
    }

    #[test]
    fn words_are_quoted_for_the_shell() {
        let word = |text: &str| shell_word(text.as_ref());
        assert_eq!(word("dir/a.s"), "dir/a.s");
        assert_eq!(shlex::split(&word("it's $(a) `b`")).unwrap(), ["it's $(a) `b`"]);
        assert_eq!(word("a\n'b"), r"$'a\012\047b'");
    }
}
