//! Reading the words, marks and numbers of an instruction's text.

use crate::isa::{Expressions, ParseError, Value};
use std::ops::{Range, RangeInclusive};

pub(super) type Parsed<T> = Result<T, ParseError>;

pub(super) fn error<T>(span: Range<usize>, cause: impl Into<String>) -> Parsed<T> {
    Err(ParseError { span, cause: cause.into() })
}

/// A place in the text. It always rests on something other than a space.
pub(super) struct Cursor<'a> {
    text: &'a str,
    pub at: usize,
    /// Where what was last read ended.
    pub end: usize,
    expressions: &'a mut dyn Expressions,
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

/// Skips spaces, and comments such as those that give a VGPR's number in its bank.
fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_ascii_start();
        match text.strip_prefix("/*").and_then(|comment| comment.split_once("*/")) {
            Some((_, after)) => text = after,
            None => return text,
        }
    }
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, expressions: &'a mut dyn Expressions) -> Cursor<'a> {
        let mut cursor = Cursor { text, at: 0, end: 0, expressions };
        cursor.advance(0);
        cursor
    }

    pub fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    pub fn advance(&mut self, bytes: usize) {
        self.at = (self.at + bytes).min(self.text.len());
        self.end = self.at;
        self.at = self.text.len() - skip_blanks(self.rest()).len();
    }

    /// The name or number that comes next; empty if something else does.
    pub fn word(&self) -> &'a str {
        let rest = self.rest();
        &rest[..rest.bytes().take_while(|&byte| is_word_byte(byte)).count()]
    }

    pub fn take_word(&mut self) -> &'a str {
        let word = self.word();
        self.advance(word.len());
        word
    }

    /// What follows the next word.
    pub fn after_word(&self) -> &'a str {
        skip_blanks(&self.rest()[self.word().len()..])
    }

    pub fn eat(&mut self, mark: &str) -> bool {
        let found = self.rest().starts_with(mark);
        if found {
            self.advance(mark.len());
        }
        found
    }

    /// Takes `name(`.
    pub fn eat_call(&mut self, name: &str) -> bool {
        let found = self.word().eq_ignore_ascii_case(name) && self.after_word().starts_with('(');
        if found {
            self.take_word();
            self.advance(1);
        }
        found
    }

    pub fn expect(&mut self, mark: &str) -> Parsed<()> {
        if self.eat(mark) { Ok(()) } else { self.expected(&format!("`{mark}`")) }
    }

    /// An error at what comes next.
    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        let length = self.word().len().max(self.rest().chars().next().map_or(0, char::len_utf8));
        match self.rest().get(..length).unwrap_or_default() {
            "" => error(self.end..self.end, format!("expected {what}, but the instruction ends")),
            found => error(self.at..self.at + length, format!("expected {what}, found `{}`", found.escape_debug())),
        }
    }

    /// Takes the next word, which must be one of `names` after `prefix`, and gives its place among them.
    pub fn choice(&mut self, prefix: &str, names: &[&str]) -> Parsed<u32> {
        let word = strip_prefix(self.word(), prefix).unwrap_or(self.word());
        match names.iter().position(|name| name.eq_ignore_ascii_case(word)) {
            Some(index) => {
                self.take_word();
                Ok(index as u32)
            }
            None => self.expected(&format!("one of {prefix}{}", names.join(&format!(", {prefix}")))),
        }
    }

    pub fn expression(&mut self, in_bars: bool) -> Parsed<Value> {
        if self.rest().is_empty() {
            return self.expected("a value");
        }
        match self.expressions.read(self.rest(), in_bars) {
            Ok((value, length)) if length > 0 && self.rest().is_char_boundary(length) => {
                self.advance(self.rest()[..length].trim_ascii_end().len().max(1));
                Ok(value)
            }
            Ok(_) => self.expected("a value"),
            Err(cause) => error(self.at..self.at + self.word().len(), cause),
        }
    }

    /// Whether the next word is a symbol, although it could be read as something else.
    pub fn is_symbol(&mut self) -> bool {
        self.expressions.is_symbol(self.word())
    }

    /// An expression whose value is known and in range.
    pub fn number(&mut self, range: RangeInclusive<i64>) -> Parsed<i64> {
        let start = self.at;
        match self.expression(false)? {
            Value::Known(value) => within(value, range, start..self.end),
            Value::Later => error(start..self.end, "this value must be a constant that is defined before it is used"),
        }
    }

    /// A number from zero to `max`.
    pub fn up_to(&mut self, max: u32) -> Parsed<u32> {
        self.number(0..=max.into()).map(|value| value as u32)
    }

    /// Takes a number with a fraction or an exponent, and its sign.
    pub fn float(&mut self) -> Option<f64> {
        let rest = self.rest();
        let unsigned = rest.strip_prefix('-').map_or(rest, str::trim_ascii_start);
        let bytes = unsigned.as_bytes();
        let in_number =
            |&at: &usize| is_word_byte(bytes[at]) || at > 0 && matches!(bytes[at - 1..=at], [b'e' | b'E', b'+' | b'-']);
        let digits = &unsigned[..(0..bytes.len()).take_while(in_number).count()];
        if !digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') || !digits.contains(['.', 'e', 'E']) {
            return None;
        }
        let value: f64 = digits.parse().ok()?;
        self.advance(rest.len() - unsigned.len() + digits.len());
        Some(if unsigned.len() < rest.len() { -value } else { value })
    }
}

pub(super) fn within(value: i64, range: RangeInclusive<i64>, span: Range<usize>) -> Parsed<i64> {
    if range.contains(&value) {
        return Ok(value);
    }
    error(span, format!("{value} is out of range: expected {} to {}", range.start(), range.end()))
}

/// `word` without `prefix`, in any case.
pub(super) fn strip_prefix<'a>(word: &'a str, prefix: &str) -> Option<&'a str> {
    word.split_at_checked(prefix.len()).filter(|(start, _)| start.eq_ignore_ascii_case(prefix)).map(|(_, rest)| rest)
}

/// Expressions that are one integer each.
pub(in crate::isa) struct Numbers;

impl Expressions for Numbers {
    fn read(&mut self, text: &str, _in_bars: bool) -> Result<(Value, usize), String> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let word = &unsigned[..unsigned.bytes().take_while(|&byte| is_word_byte(byte)).count()];
        let mut bases = [("0x", 16), ("0b", 2), ("0", 8), ("", 10)].into_iter();
        let digits =
            bases.find_map(|(prefix, base)| Some((strip_prefix(word, prefix).filter(|rest| !rest.is_empty())?, base)));
        let value = digits.and_then(|(digits, base)| u64::from_str_radix(digits, base).ok());
        let value = value.ok_or_else(|| format!("expected a register or a number, found `{word}`"))? as i64;
        let sign = text.len() - unsigned.len();
        Ok((Value::Known(if sign == 0 { value } else { value.wrapping_neg() }), sign + word.len()))
    }

    fn is_symbol(&mut self, _name: &str) -> bool {
        false
    }
}
