//! Changes the value of one operand in the text of an instruction, and nothing else of it.

use std::ops::Range;

/// The bytes of `statement` that are an operand, counted from the last, which is 0.
pub(super) fn span(statement: &str, from_last: usize) -> Option<Range<usize>> {
    let mut bounds = vec![statement.find(char::is_whitespace)?];
    let mut depth = 0;
    for (at, byte) in statement.bytes().enumerate() {
        match byte {
            b'(' | b'[' => depth += 1,
            b')' | b']' => depth -= 1,
            b',' if depth == 0 => bounds.push(at),
            _ => {}
        }
    }
    bounds.push(statement.len());
    let pair = bounds.windows(2).nth_back(from_last)?;
    let text = statement.get(pair[0] + 1..pair[1])?;
    Some(pair[1] - text.trim_start().len()..pair[0] + 1 + text.trim_end().len())
}

/// The names and numbers of an expression, each with its relocation suffix.
pub(super) fn words(expression: &str) -> impl Iterator<Item = &str> {
    expression.split(|c: char| !c.is_alphanumeric() && !"_.$@".contains(c)).filter(|word| !word.is_empty())
}

/// An expression that is `delta` more than `old`. A plain number becomes `value`, in its own base.
pub(super) fn plus(old: &str, delta: i64, value: i64, bits: u32) -> String {
    let decimal = |text: &str| text.trim().parse::<i64>().ok().filter(|&n| n == 0 || !text.trim().starts_with('0'));
    if decimal(old).is_some() {
        return value.to_string();
    }
    if old.strip_prefix("0x").is_some_and(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit())) {
        return format!("{:#x}", value as u64 & u64::MAX >> (64 - bits));
    }
    let is_sum = old.chars().all(|c| c.is_alphanumeric() || "_.$@+- ".contains(c));
    match old.rsplit_once('+').and_then(|(rest, last)| Some((rest, decimal(last)?))) {
        Some((rest, addend)) if is_sum || rest.ends_with(')') && rest.starts_with('(') => {
            format!("{rest}{:+}", addend.wrapping_add(delta))
        }
        _ if is_sum => format!("{old}{delta:+}"),
        _ => format!("({old}){delta:+}"),
    }
}
