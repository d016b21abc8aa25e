//! Reads the tokens of one statement.

use super::Cause;
use super::lines::string_length;
use std::ops::Range;

/// A position in a statement. It remembers what was read last, since that is what an error is about.
#[derive(Clone)]
pub(super) struct Cursor<'a> {
    pub text: &'a str,
    pub at: usize,
    /// Where the last token or expression starts.
    pub mark: usize,
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

/// The length of the run of letters, digits, `_`, `.` and `$` that opens `text`.
pub(super) fn word_length(text: &str) -> usize {
    text.bytes().position(|byte| !is_name_byte(byte)).unwrap_or(text.len())
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Cursor<'a> {
        Cursor { text, at: 0, mark: 0 }
    }

    /// The text from the next token on, without moving.
    pub fn rest(&self) -> &'a str {
        self.text[self.at..].trim_ascii_start()
    }

    pub fn peek(&self) -> Option<u8> {
        self.rest().bytes().next()
    }

    /// Moves to the next token and marks it.
    pub fn next_token(&mut self) -> &'a str {
        let rest = self.rest();
        self.at = self.text.len() - rest.len();
        self.mark = self.at;
        rest
    }

    /// Takes the next `length` bytes as a token.
    pub fn take(&mut self, length: usize) -> &'a str {
        let token = &self.next_token()[..length];
        self.at += length;
        token
    }

    pub fn take_rest(&mut self) -> &'a str {
        self.take(self.rest().len())
    }

    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        if found {
            self.take(1);
        }
        found
    }

    /// An error about the next token.
    pub fn expected<T>(&mut self, what: &'static str) -> Result<T, Cause> {
        self.next_token();
        Err(Cause::Expected(what))
    }

    pub fn expect(&mut self, byte: u8, what: &'static str) -> Result<(), Cause> {
        if self.eat(byte) { Ok(()) } else { self.expected(what) }
    }

    pub fn comma(&mut self) -> Result<(), Cause> {
        self.expect(b',', "a comma")
    }

    pub fn end(&mut self) -> Result<(), Cause> {
        if self.rest().is_empty() { Ok(()) } else { self.expected("the end of the line") }
    }

    /// A name, a directive or a number; empty if there is none.
    pub fn word(&mut self) -> &'a str {
        self.take(word_length(self.rest()))
    }

    /// A symbol's name, which may be in quotes.
    pub fn name(&mut self) -> Result<&'a str, Cause> {
        match self.peek() {
            Some(b'"') => self.quoted(),
            Some(byte) if is_name_byte(byte) && !byte.is_ascii_digit() => Ok(self.word()),
            _ => self.expected("a name"),
        }
    }

    /// The inside of a string, with its escapes as they are.
    pub fn quoted(&mut self) -> Result<&'a str, Cause> {
        if self.peek() != Some(b'"') {
            return self.expected("a string");
        }
        let length = string_length(self.next_token().as_bytes()).ok_or(Cause::Unclosed("\""))?;
        Ok(&self.take(length)[1..length - 1])
    }

    /// The bytes that a string stands for.
    pub fn bytes(&mut self) -> Result<Vec<u8>, Cause> {
        let mut rest = self.quoted()?.as_bytes();
        let mut out = Vec::with_capacity(rest.len());
        while let [first, tail @ ..] = rest {
            let (byte, after) = if *first == b'\\' { escape(tail)? } else { (*first, tail) };
            out.push(byte);
            rest = after;
        }
        Ok(out)
    }

    pub fn string(&mut self) -> Result<String, Cause> {
        Ok(String::from_utf8_lossy(&self.bytes()?).into_owned())
    }

    /// What an error that arises now is about.
    pub fn fault(&self) -> Range<usize> {
        let token = word_length(&self.text[self.mark..]).max(1);
        self.mark..if self.at > self.mark { self.at } else { self.mark + token }
    }
}

/// The byte that the text after a backslash stands for, and the text after that.
pub(super) fn escape(text: &[u8]) -> Result<(u8, &[u8]), Cause> {
    let digits = |text: &[u8], radix: u32, most: usize| {
        let values = text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
        values.fold((0_u32, 0), |(value, count), digit| (value.wrapping_mul(radix).wrapping_add(digit), count + 1))
    };
    let ((value, count), rest) = match text {
        [b'x' | b'X', rest @ ..] => (digits(rest, 16, usize::MAX), rest),
        [b'0'..=b'7', ..] => (digits(text, 8, 3), text),
        [b'b', ..] => ((8, 1), text),
        [b'f', ..] => ((12, 1), text),
        [b'n', ..] => ((10, 1), text),
        [b'r', ..] => ((13, 1), text),
        [b't', ..] => ((9, 1), text),
        [byte @ (b'"' | b'\'' | b'\\'), ..] => ((u32::from(*byte), 1), text),
        _ => ((0, 0), text),
    };
    if count == 0 { Err(Cause::Expected("an escape such as `\\n`")) } else { Ok((value as u8, &rest[count..])) }
}
