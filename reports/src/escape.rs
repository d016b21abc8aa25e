//! Escapes users' text for commands, regular expressions and JSON.

use decoder::listing::is_unprintable;
use std::ffi::OsString;
use std::path::Path;

/// A path as an argument that no command takes for an option.
pub(crate) fn file_argument(path: &Path) -> OsString {
    let looks_like_option = path != "-" && path.as_os_str().as_encoded_bytes().starts_with(b"-");
    if looks_like_option { Path::new(".").join(path).into() } else { path.into() }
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
        let mut json = Vec::new();
        write_json(&mut json, &"\u{1b}\u{7f}\u{9b}é");
        assert_eq!(json, r#""\u001b\u007f\u009bé""#.as_bytes());
    }
}
