//! The text of registers and constants, with their source modifiers.

use super::cursor::{Cursor, Parsed, error, strip_prefix};
use crate::Generation;
use crate::isa::Value;
use crate::isa::chip::{Chip, Quirks};
use crate::isa::table::Takes;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum File {
    Vgpr,
    Agpr,
    Scalar,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Register {
    pub file: File,
    /// For a scalar register, its source number.
    pub first: u16,
    /// Zero for a name that fits any width, such as `null`.
    pub count: u16,
    /// Whether it ends in `.h`, if it names a half.
    pub high: Option<bool>,
}

#[derive(Clone, Debug)]
pub(super) enum Token {
    Off,
    Register(Register),
    List(Vec<Register>),
    Integer(i64),
    Float(f64),
    Later,
    /// The bits of an immediate with a syntax of its own.
    Symbolic(u32),
}

/// An operand as the text gives it.
#[derive(Clone, Debug)]
pub(super) struct Written {
    pub token: Token,
    pub span: Range<usize>,
    /// The span without modifiers.
    pub inner: Range<usize>,
    /// Its source modifiers.
    pub modifiers: Takes,
    /// The bits of the literal that `lit` or `lit64` asks for.
    pub forced: Option<u32>,
}

impl Written {
    pub fn plain(token: Token, span: Range<usize>) -> Written {
        Written { token, inner: span.clone(), span, modifiers: Takes::empty(), forced: None }
    }
}

pub(super) fn operand(cursor: &mut Cursor, chip: Chip) -> Parsed<Written> {
    let start = cursor.at;
    let (mut modifiers, mut closers) = (Takes::empty(), [""; 4]);
    if cursor.eat_call("neg") {
        (modifiers, closers[0]) = (Takes::NEG, ")");
    } else if cursor.eat("-") {
        // Before a number, a minus belongs to the number.
        let after = cursor.at;
        let negates = cursor.eat("|")
            || cursor.eat("[")
            || cursor.eat_call("abs")
            || cursor.eat_call("lit")
            || register(cursor, chip)?.is_some();
        (modifiers, cursor.at) = if negates { (Takes::NEG, after) } else { (modifiers, start) };
    }
    if cursor.eat("|") {
        (modifiers, closers[1]) = (modifiers | Takes::ABS, "|");
    } else if cursor.eat_call("abs") {
        (modifiers, closers[1]) = (modifiers | Takes::ABS, ")");
    } else if cursor.eat_call("sext") {
        (modifiers, closers[1]) = (modifiers | Takes::SEXT, ")");
    }
    let forced = [("lit", 32), ("lit64", 64)].into_iter().find(|(name, _)| cursor.eat_call(name)).map(|(_, bits)| bits);
    closers[2] = if forced.is_some() { ")" } else { "" };
    let inner = cursor.at;
    let token = token(cursor, chip, closers[1] == "|")?;
    let inner = inner..cursor.end;
    for closer in closers.into_iter().rev().filter(|closer| !closer.is_empty()) {
        cursor.expect(closer)?;
    }
    Ok(Written { token, span: start..cursor.end, inner, modifiers, forced })
}

fn token(cursor: &mut Cursor, chip: Chip, in_bars: bool) -> Parsed<Token> {
    if let Some(register) = register(cursor, chip)? {
        return Ok(Token::Register(register));
    }
    if cursor.word().eq_ignore_ascii_case("off") {
        cursor.take_word();
        return Ok(Token::Off);
    }
    if cursor.eat("[") {
        let mut list = Vec::new();
        while list.is_empty() || cursor.eat(",") {
            list.push(register(cursor, chip)?.map_or_else(|| cursor.expected("a register"), Ok)?);
        }
        cursor.expect("]")?;
        return Ok(Token::List(list));
    }
    if let Some(value) = cursor.float() {
        return Ok(Token::Float(value));
    }
    expression(cursor, in_bars)
}

pub(super) fn expression(cursor: &mut Cursor, in_bars: bool) -> Parsed<Token> {
    Ok(match cursor.expression(in_bars)? {
        Value::Known(value) => Token::Integer(value),
        Value::Later => Token::Later,
    })
}

/// Takes a register, if one comes next.
pub(super) fn register(cursor: &mut Cursor, chip: Chip) -> Parsed<Option<Register>> {
    let (start, word) = (cursor.at, cursor.word());
    // Only a symbol can have a relocation.
    if !word.starts_with(|c: char| c.is_ascii_alphabetic()) || cursor.after_word().starts_with('@') {
        return Ok(None);
    }
    let (name, high) = match word.rsplit_once('.') {
        Some((name, "l" | "L")) => (name, Some(false)),
        Some((name, "h" | "H")) => (name, Some(true)),
        _ => (word, None),
    };
    let (prefix, digits) = name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let files = [
        ("v", File::Vgpr, 0..256),
        ("s", File::Scalar, 0..chip.sgprs()),
        ("a", File::Agpr, 0..256),
        ("acc", File::Agpr, 0..256),
        ("ttmp", File::Scalar, chip.ttmps()),
    ];
    let has_brackets = digits.is_empty() && cursor.after_word().starts_with('[');
    let file =
        files.into_iter().find(|file| file.0.eq_ignore_ascii_case(prefix) && (has_brackets || !digits.is_empty()));
    let named = if file.is_none() { named_register(chip, word, start)? } else { None };
    // In capitals, a symbol of the same name comes first.
    let is_capital = word.bytes().any(|byte| byte.is_ascii_uppercase());
    if file.is_none() && named.is_none() || is_capital && !has_brackets && cursor.is_symbol() {
        return Ok(None);
    }
    cursor.take_word();
    let Some((prefix, file, numbers)) = file else { return Ok(named) };
    let (first, last, high) = if has_brackets {
        cursor.expect("[")?;
        let first = cursor.number(i64::MIN..=i64::MAX)?;
        let last = if cursor.eat(":") { cursor.number(i64::MIN..=i64::MAX)? } else { first };
        cursor.expect("]")?;
        let high =
            [".l", ".h"].iter().position(|half| cursor.at == cursor.end && cursor.word().eq_ignore_ascii_case(half));
        (first, last, high.inspect(|_| _ = cursor.take_word()).map(|half| half == 1))
    } else {
        let index = digits.parse().unwrap_or(i64::MAX);
        (index, index, high)
    };
    let span = start..cursor.end;
    // A tuple may run on into the next bank.
    let spills = chip.has_banks() && file == File::Vgpr && (0..256).contains(&first) && last < 288;
    if first < 0 || last >= numbers.len() as i64 && !spills {
        return error(span, format!("no such register: the last is {prefix}{}", numbers.len() - 1));
    }
    if last < first {
        return error(span, format!("the range {first}:{last} ends before it starts"));
    }
    Ok(Some(Register { file, first: numbers.start + first as u16, count: (last - first + 1) as u16, high }))
}

fn named_register(chip: Chip, word: &str, start: usize) -> Parsed<Option<Register>> {
    let is = |name: &str| {
        name.eq_ignore_ascii_case(word) || name.strip_prefix("src_").is_some_and(|name| name.eq_ignore_ascii_case(word))
    };
    let found = [106, 126].into_iter().chain(102..128).chain(230..240).chain(251..255).find_map(|first| {
        let (alone, pair) = chip.names(first)?;
        let count = match (is(alone), pair.is_some_and(is)) {
            (false, false) => return None,
            (true, true) => 0,
            (true, false) => 1,
            (false, true) => 2,
        };
        Some(Register { file: File::Scalar, first, count, high: None })
    });
    let elsewhere = || {
        ["null", "flat_scratch", "xnack_mask", "src_shared", "src_private", "src_lds", "src_pops"].iter().any(|name| {
            strip_prefix(word, name)
                .is_some_and(|rest| matches!(rest, "" | "_lo" | "_hi" | "_base" | "_limit" | "_direct"))
        })
    };
    let lacks_xnack = chip.generation == Generation::Gfx8 && !chip.has(Quirks::XNACK);
    if found.map_or_else(elsewhere, |register| lacks_xnack && matches!(register.first, 104 | 105)) {
        return error(start..start + word.len(), format!("this processor has no register `{word}`"));
    }
    Ok(found)
}
