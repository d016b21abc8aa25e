//! Macros as text: their parameters, the arguments of a call, and substitution.

use super::Cause;
use super::cursor::{Cursor, is_name_byte, word_length};
use super::expr::Parser;
use super::limits::Budget;
use super::lines::{Block, Line, string_length};
use std::cell::Cell;
use std::fmt::Write;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

/// Some lines of a block.
#[derive(Clone)]
pub(super) struct Body {
    pub block: Rc<Block>,
    pub lines: Range<usize>,
}

#[derive(Clone, Default)]
pub(super) struct Parameter {
    pub name: String,
    pub default: String,
    pub is_required: bool,
    pub is_vararg: bool,
}

pub(super) struct Macro {
    pub name: Arc<str>,
    pub parameters: Vec<Parameter>,
    pub body: Body,
    /// What `\+` gives.
    pub calls: Cell<u64>,
}

/// The parameters after the name in `.macro`.
pub(super) fn parameters(cursor: &mut Cursor<'_>) -> Result<Vec<Parameter>, Cause> {
    let mut parameters: Vec<Parameter> = Vec::new();
    cursor.eat(b',');
    while cursor.peek().is_some() {
        if parameters.last().is_some_and(|last| last.is_vararg) {
            return cursor.expected("no parameter after a vararg");
        }
        if parameters.len() == MAX_PARAMETERS {
            return Err(Cause::Limit("parameters", MAX_PARAMETERS as u64));
        }
        let mut parameter = Parameter { name: cursor.name()?.to_owned(), ..Parameter::default() };
        if parameters.iter().any(|other| other.name == parameter.name) {
            return Err(Cause::Redefined(parameter.name));
        }
        if cursor.eat(b':') {
            match cursor.word() {
                "req" => parameter.is_required = true,
                "vararg" => parameter.is_vararg = true,
                _ => return Err(Cause::Expected("`req` or `vararg`")),
            }
        }
        if cursor.eat(b'=') {
            parameter.default = argument(cursor)?;
        }
        parameters.push(parameter);
        cursor.eat(b',');
    }
    Ok(parameters)
}

/// Parameters are searched in order, which is quick for as many as people write.
const MAX_PARAMETERS: usize = 1024;

/// One argument. It ends at a comma or at a space, unless that is in parentheses or beside an operator.
/// Strings lose their quotes.
fn argument(cursor: &mut Cursor<'_>) -> Result<String, Cause> {
    let mut value = String::new();
    let mut depth = 0_usize;
    let mut rest = cursor.next_token();
    loop {
        if depth == 0 {
            let next = rest.trim_ascii_start();
            let is_operator = match next.as_bytes() {
                [b'.', after @ ..] => !after.first().copied().is_some_and(is_name_byte),
                [first, ..] => b"+-~/*=|^&!<>".contains(first),
                [] => false,
            };
            if is_operator {
                value.push_str(&next[..1]);
                rest = next[1..].trim_ascii_start();
                continue;
            }
            if next.len() < rest.len() || next.starts_with(',') {
                break;
            }
        }
        let Some(first) = rest.chars().next() else { break };
        let mut length = word_length(rest).max(first.len_utf8());
        match first {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            '"' => length = string_length(rest.as_bytes()).ok_or(Cause::Unclosed("\""))?,
            '\'' if rest.as_bytes().get(2) == Some(&b'\'') => length = 3,
            _ => {}
        }
        value.push_str(if first == '"' { &rest[1..length - 1] } else { &rest[..length] });
        rest = &rest[length..];
    }
    cursor.at = cursor.text.len() - rest.len();
    if depth > 0 { Err(Cause::Unclosed(")")) } else { Ok(value) }
}

/// An argument of a call. `.altmacro` adds `%expression` and `<text>`, and is on if there is a parser.
fn call_argument(cursor: &mut Cursor<'_>, alternate: &mut Option<Parser<'_>>) -> Result<String, Cause> {
    match (cursor.peek(), alternate) {
        (Some(b'%'), Some(parser)) => {
            cursor.take(1);
            let expr = parser.parse(cursor, false)?;
            Ok(parser.symbols.constant(expr)?.to_string())
        }
        (Some(b'<'), Some(_)) => {
            let mut value = String::new();
            let mut characters = cursor.next_token().char_indices().skip(1);
            loop {
                match characters.next().ok_or(Cause::Unclosed(">"))? {
                    (at, '>') => break cursor.at += at + 1,
                    (_, '!') => value.extend(characters.next().map(|(_, escaped)| escaped)),
                    (_, other) => value.push(other),
                }
            }
            Ok(value)
        }
        _ => argument(cursor),
    }
}

/// The values of `.irp`.
pub(super) fn list(cursor: &mut Cursor<'_>, mut alternate: Option<Parser<'_>>) -> Result<Vec<String>, Cause> {
    let mut values = Vec::new();
    while cursor.peek().is_some() {
        values.push(call_argument(cursor, &mut alternate)?);
        cursor.eat(b',');
    }
    Ok(values)
}

/// The value of each parameter in a call.
pub(super) fn arguments(
    cursor: &mut Cursor<'_>,
    parameters: &[Parameter],
    mut alternate: Option<Parser<'_>>,
) -> Result<Vec<String>, Cause> {
    let call = cursor.mark;
    let mut values = vec![String::new(); parameters.len()];
    let mut next = Some(0);
    while cursor.peek().is_some() {
        let mut ahead = cursor.clone();
        let keyword = ahead.word();
        let index = if !keyword.is_empty() && ahead.eat(b'=') && ahead.peek() != Some(b'=') {
            cursor.word();
            let index = parameters.iter().position(|parameter| parameter.name == keyword);
            let index = index.ok_or_else(|| Cause::Unknown("parameter", keyword.to_owned()))?;
            (*cursor, next) = (ahead, None);
            index
        } else {
            let Some(index) = next else { return cursor.expected("`name=value` after another such argument") };
            if index == parameters.len() {
                return cursor.expected("no more arguments for this macro");
            }
            next = Some(index + 1);
            index
        };
        values[index] = if parameters[index].is_vararg {
            cursor.take_rest().to_owned()
        } else {
            call_argument(cursor, &mut alternate)?
        };
        cursor.eat(b',');
    }
    cursor.mark = call;
    for (value, parameter) in values.iter_mut().zip(parameters).filter(|(value, _)| value.is_empty()) {
        if parameter.is_required {
            return Err(Cause::Required(parameter.name.clone()));
        }
        value.clone_from(&parameter.default);
    }
    Ok(values)
}

/// What replaces the backslash sequences of a body.
pub(super) struct Substitution<'a> {
    pub parameters: &'a [Parameter],
    pub values: &'a [String],
    /// `\@`: how many macro calls came before. `.rept` leaves it alone.
    pub all_calls: Option<u64>,
    /// `\+`: how often this body was expanded before.
    pub own_calls: u64,
    /// With `.altmacro`, a parameter needs no backslash, and `&` joins it to what follows.
    pub is_alternate: bool,
}

impl Substitution<'_> {
    pub fn apply(&self, body: &Body, budget: &mut Budget) -> Result<Body, Cause> {
        let size = body.block.size(body.lines.clone()) as usize;
        let mut block = Block { text: String::with_capacity(size), lines: Vec::with_capacity(body.lines.len()) };
        for line in &body.block.lines[body.lines.clone()] {
            let (start, text) = (block.text.len(), body.block.text(line));
            self.substitute(text, &mut block.text, budget)?;
            let is_substituted = line.is_substituted || block.text[start..] != *text;
            block.lines.push(Line { start: start as u32, end: block.text.len() as u32, is_substituted, ..*line });
        }
        Ok(Body { lines: 0..block.lines.len(), block: Rc::new(block) })
    }

    fn substitute(&self, mut rest: &str, out: &mut String, budget: &mut Budget) -> Result<(), Cause> {
        loop {
            let special = match self.is_alternate {
                true => rest.bytes().position(|byte| byte == b'\\' || is_name_byte(byte)),
                false => memchr::memchr(b'\\', rest.as_bytes()),
            };
            let (plain, from) = rest.split_at(special.unwrap_or(rest.len()));
            out.push_str(plain);
            let counter = match from.as_bytes() {
                [] => return Ok(()),
                [b'\\', b'(', b')', ..] => {
                    rest = &from[3..];
                    continue;
                }
                [b'\\', b'@', ..] => self.all_calls,
                [b'\\', b'+', ..] => Some(self.own_calls),
                _ => None,
            };
            if let Some(counter) = counter {
                write!(out, "{counter}").ok();
                rest = &from[2..];
                continue;
            }
            let start = usize::from(from.starts_with('\\'));
            let (token, after) = from.split_at(start + word_length(&from[start..]));
            rest = after;
            match self.parameters.iter().position(|parameter| parameter.name == token[start..]) {
                Some(index) => {
                    budget.spend(0, self.values[index].len() as u64)?;
                    budget.has_replaced_bare_name |= start == 0;
                    out.push_str(&self.values[index]);
                    if self.is_alternate {
                        rest = after.strip_prefix('&').unwrap_or(after);
                    }
                }
                None => out.push_str(token),
            }
        }
    }
}
