//! Metadata as the YAML that both assemblers read.
//!
//! LLVM decides a scalar's type from its text, quoted or not, and strips assembly comments from
//! anything outside double quotes. A general YAML writer allows for neither.

use crate::object::ObjectError;
use rmpv::Value;
use std::fmt::Write;

/// Real metadata is nested about six deep.
const MAX_DEPTH: usize = 64;

pub(super) fn of(mut metadata: &[u8]) -> Result<String, ObjectError> {
    let root = rmpv::decode::read_value_with_max_depth(&mut metadata, MAX_DEPTH)
        .map_err(|cause| ObjectError::Malformed { part: "the metadata".into(), cause: cause.to_string() })?;
    let mut text = String::new();
    block(&root, 0, &mut text);
    Ok(text)
}

/// Writes a value whose first line has its indentation already.
fn block(value: &Value, indent: usize, text: &mut String) {
    let start_line = |index: usize, text: &mut String| text.extend(std::iter::repeat_n(' ', index.min(1) * indent));
    match value {
        Value::Map(entries) if !entries.is_empty() => {
            for (index, (key, value)) in entries.iter().enumerate() {
                start_line(index, text);
                scalar(key, text);
                let is_nested =
                    value.as_map().is_some_and(|m| !m.is_empty()) || value.as_array().is_some_and(|a| !a.is_empty());
                text.push_str(if is_nested { ":\n" } else { ": " });
                text.extend(std::iter::repeat_n(' ', if is_nested { indent + 2 } else { 0 }));
                block(value, indent + 2, text);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                start_line(index, text);
                text.push_str("- ");
                block(item, indent + 2, text);
            }
        }
        _ => {
            scalar(value, text);
            text.push('\n');
        }
    }
}

fn scalar(value: &Value, text: &mut String) {
    match value {
        Value::String(string) => string_scalar(&String::from_utf8_lossy(string.as_bytes()), text),
        Value::Binary(bytes) | Value::Ext(_, bytes) => string_scalar(&String::from_utf8_lossy(bytes), text),
        Value::Map(_) => text.push_str("{}"),
        Value::Array(_) => text.push_str("[]"),
        Value::Nil => text.push_str("!nil \"\""),
        Value::F32(number) => drop(write!(text, "{number:?}")),
        Value::F64(number) => drop(write!(text, "{number:?}")),
        Value::Boolean(_) | Value::Integer(_) => drop(write!(text, "{value}")),
    }
}

fn string_scalar(string: &str, text: &mut String) {
    let words = ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "inf", "infinity", "nan"];
    let is_name = string.trim_start_matches('.').starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && !words.iter().any(|word| word.eq_ignore_ascii_case(string));
    if is_name && string.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte)) {
        return text.push_str(string);
    }
    text.push_str(if is_name { "\"" } else { "!str \"" });
    for character in string.chars() {
        match character {
            '"' | '\\' => text.extend(['\\', character]),
            _ if super::is_unprintable(character) => drop(write!(text, "\\u{:04x}", u32::from(character))),
            _ => text.push(character),
        }
    }
    text.push('"');
}
