//! Expressions: their syntax, with LLVM's precedence, and their arithmetic.

use super::cursor::{Cursor, escape, word_length};
use super::symbols::{Expr, Modifier, Node, Position, Symbols};
use super::{Cause, limits};
use crate::{Feature, Target};

/// An operation on two numbers. Unary operators and functions are built from these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Op {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    And,
    Or,
    OrNot,
    Xor,
    Both,
    Either,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Max,
    Min,
}

impl Op {
    /// As in LLVM, a true comparison is -1 and `>>` is logical.
    pub fn apply(self, a: i64, b: i64) -> Result<i64, Cause> {
        Ok(match self {
            Op::Add => a.wrapping_add(b),
            Op::Sub => a.wrapping_sub(b),
            Op::Mul => a.wrapping_mul(b),
            Op::Div | Op::Rem if b == 0 => return Err(Cause::DivisionByZero),
            Op::Div => a.wrapping_div(b),
            Op::Rem => a.wrapping_rem(b),
            Op::Shl => a.wrapping_shl(b as u32),
            Op::Shr => (a as u64).wrapping_shr(b as u32) as i64,
            Op::And => a & b,
            Op::Or => a | b,
            Op::OrNot => a | !b,
            Op::Xor => a ^ b,
            Op::Both => i64::from(a != 0 && b != 0),
            Op::Either => i64::from(a != 0 || b != 0),
            Op::Eq => -i64::from(a == b),
            Op::Ne => -i64::from(a != b),
            Op::Lt => -i64::from(a < b),
            Op::Le => -i64::from(a <= b),
            Op::Gt => -i64::from(a > b),
            Op::Ge => -i64::from(a >= b),
            Op::Max => a.max(b),
            Op::Min => a.min(b),
        })
    }

    /// The operator that opens `text`, its precedence and its length.
    fn at(text: &str) -> Option<(Op, u8, usize)> {
        Some(match text.as_bytes() {
            [b'|', b'|', ..] => (Op::Either, 1, 2),
            [b'&', b'&', ..] => (Op::Both, 2, 2),
            [b'=', b'=', ..] => (Op::Eq, 3, 2),
            [b'!', b'=', ..] | [b'<', b'>', ..] => (Op::Ne, 3, 2),
            [b'<', b'=', ..] => (Op::Le, 3, 2),
            [b'>', b'=', ..] => (Op::Ge, 3, 2),
            [b'<', b'<', ..] => (Op::Shl, 6, 2),
            [b'>', b'>', ..] => (Op::Shr, 6, 2),
            [b'<', ..] => (Op::Lt, 3, 1),
            [b'>', ..] => (Op::Gt, 3, 1),
            [b'+', ..] => (Op::Add, 4, 1),
            [b'-', ..] => (Op::Sub, 4, 1),
            [b'|', ..] => (Op::Or, 5, 1),
            [b'!', ..] => (Op::OrNot, 5, 1),
            [b'^', ..] => (Op::Xor, 5, 1),
            [b'&', ..] => (Op::And, 5, 1),
            [b'*', ..] => (Op::Mul, 6, 1),
            [b'/', ..] => (Op::Div, 6, 1),
            [b'%', ..] => (Op::Rem, 6, 1),
            _ => return None,
        })
    }
}

const FUNCTIONS: [&str; 8] =
    ["max", "min", "or", "alignto", "totalnumvgprs", "extrasgprs", "occupancy", "instprefsize"];

/// Parses expressions, and folds what is constant.
pub(super) struct Parser<'a> {
    pub symbols: &'a mut Symbols,
    /// What `.` stands for.
    pub here: Position,
    pub target: Option<Target>,
}

impl Parser<'_> {
    /// Reads the longest expression. With `in_bars`, it ends at a `|` outside parentheses.
    pub fn parse(&mut self, cursor: &mut Cursor<'_>, in_bars: bool) -> Result<Expr, Cause> {
        cursor.next_token();
        let start = cursor.at;
        let expr = self.binary(cursor, 1, in_bars, 0)?;
        cursor.mark = start;
        Ok(expr)
    }

    fn binary(&mut self, cursor: &mut Cursor<'_>, lowest: u8, in_bars: bool, depth: usize) -> Result<Expr, Cause> {
        let mut left = self.operand(cursor, depth)?;
        while let Some((op, precedence, length)) = Op::at(cursor.rest()) {
            if precedence < lowest || in_bars && matches!(op, Op::Or | Op::Either) {
                break;
            }
            cursor.take(length);
            let right = self.binary(cursor, precedence + 1, in_bars, depth + 1)?;
            left = self.symbols.combine(op, left, right)?;
        }
        Ok(left)
    }

    fn operand(&mut self, cursor: &mut Cursor<'_>, depth: usize) -> Result<Expr, Cause> {
        limits::check_nesting(depth)?;
        let expr = match cursor.next_token().as_bytes() {
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(cursor)?,
            &[sign @ (b'-' | b'+' | b'~' | b'!'), ..] => {
                cursor.take(1);
                let inner = self.operand(cursor, depth + 1)?;
                return match sign {
                    b'-' => self.symbols.combine(Op::Sub, Expr::Const(0), inner),
                    b'~' => self.symbols.combine(Op::Xor, Expr::Const(-1), inner),
                    b'!' => self.with(Op::Eq, inner, 0).and_then(|is_zero| self.with(Op::And, is_zero, 1)),
                    _ => Ok(inner),
                };
            }
            &[open @ (b'(' | b'['), ..] => {
                cursor.take(1);
                let inner = self.binary(cursor, 1, false, depth + 1)?;
                if open == b'(' { cursor.expect(b')', "`)`") } else { cursor.expect(b']', "`]`") }?;
                inner
            }
            all @ [b'\'', rest @ ..] => {
                let (byte, after) = match rest {
                    [b'\\', rest @ ..] => escape(rest)?,
                    [byte, rest @ ..] if byte.is_ascii() => (*byte, rest),
                    _ => return Err(Cause::Expected("a character")),
                };
                cursor.take(all.len() - after.len());
                cursor.expect(b'\'', "`'`")?;
                Expr::Const(byte.into())
            }
            _ => match cursor.name().map_err(|_| Cause::Expected("an expression"))? {
                "." => self.symbols.anonymous(self.here),
                name if cursor.peek() == Some(b'(') && FUNCTIONS.contains(&name) => self.call(name, cursor, depth)?,
                name => self.symbols.reference(name),
            },
        };
        if cursor.peek() != Some(b'@') {
            return Ok(expr);
        }
        let rest = cursor.rest();
        let name = cursor.take(rest.bytes().take_while(|&byte| byte == b'@' || byte.is_ascii_alphanumeric()).count());
        let modifier = Modifier::named(name).ok_or_else(|| Cause::Unknown("relocation", name.to_owned()))?;
        Ok(self.symbols.node(Node::Modified(modifier, expr)))
    }

    fn number(&mut self, cursor: &mut Cursor<'_>) -> Result<Expr, Cause> {
        let rest = cursor.rest();
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        if matches!(rest.as_bytes().get(digits), Some(b'.' | b'e' | b'E')) {
            return Ok(Expr::Const(float(cursor)?.to_bits() as i64));
        }
        let word = cursor.word();
        let (radix, body) = match (&word[..digits], &word[digits..]) {
            (number, direction @ ("f" | "b")) => return self.symbols.numeric_reference(number, direction == "f"),
            ("0", tail) if tail.starts_with(['x', 'X']) => (16, &tail[1..]),
            ("0", tail) if tail.starts_with(['b', 'B']) => (2, &tail[1..]),
            _ => (if word.starts_with('0') { 8 } else { 10 }, word),
        };
        let value = u64::from_str_radix(body.trim_end_matches(['u', 'U', 'l', 'L']), radix);
        value.map(|value| Expr::Const(value as i64)).map_err(|_| Cause::Expected("a number of at most 64 bits"))
    }

    fn with(&mut self, op: Op, left: Expr, right: i64) -> Result<Expr, Cause> {
        self.symbols.combine(op, left, Expr::Const(right))
    }

    /// `value` if `condition` is not zero, and otherwise zero.
    fn when(&mut self, condition: Expr, value: Expr) -> Result<Expr, Cause> {
        let mask = self.with(Op::Ne, condition, 0)?;
        self.symbols.combine(Op::And, mask, value)
    }

    fn align(&mut self, value: Expr, unit: Expr) -> Result<Expr, Cause> {
        let slack = self.with(Op::Sub, unit, 1)?;
        let sum = self.symbols.combine(Op::Add, value, slack)?;
        let units = self.symbols.combine(Op::Div, sum, unit)?;
        self.symbols.combine(Op::Mul, units, unit)
    }

    fn fold(&mut self, op: Op, first: Expr, rest: &[Expr]) -> Result<Expr, Cause> {
        rest.iter().try_fold(first, |all, &next| self.symbols.combine(op, all, next))
    }

    /// The functions with which LLVM describes the resources of a call graph.
    fn call(&mut self, name: &str, cursor: &mut Cursor<'_>, depth: usize) -> Result<Expr, Cause> {
        let start = cursor.mark;
        cursor.take(1);
        let mut arguments = vec![self.binary(cursor, 1, false, depth + 1)?];
        while cursor.eat(b',') {
            arguments.push(self.binary(cursor, 1, false, depth + 1)?);
        }
        cursor.expect(b')', "`)`")?;
        cursor.mark = start;
        let target = self.target.ok_or(Cause::NoTarget);
        match (name, &arguments[..]) {
            ("max", [first, rest @ ..]) => self.fold(Op::Max, *first, rest),
            ("min", [first, rest @ ..]) => self.fold(Op::Min, *first, rest),
            ("or", [first, rest @ ..]) => self.fold(Op::Or, *first, rest),
            ("alignto", &[value, unit]) => self.align(value, unit),
            ("totalnumvgprs", &[agprs, vgprs]) if target.clone()?.has(Feature::UnifiedAgprs) => {
                let aligned = self.align(vgprs, Expr::Const(4))?;
                let both = self.fold(Op::Add, aligned, &[agprs])?;
                let both = self.when(agprs, both)?;
                self.fold(Op::Max, vgprs, &[both])
            }
            ("totalnumvgprs", &[agprs, vgprs]) => self.fold(Op::Max, vgprs, &[agprs]),
            ("extrasgprs", &[vcc, flat_scratch, xnack]) => {
                let target = target?;
                let extra =
                    |vcc, flat, xnack| Expr::Const(super::descriptor::extra_sgprs(&target, vcc, flat, xnack) as i64);
                let each = [
                    self.when(vcc, extra(true, false, false))?,
                    self.when(flat_scratch, extra(false, true, false))?,
                    self.when(xnack, extra(false, false, true))?,
                ];
                self.fold(Op::Max, extra(false, false, false), &each)
            }
            ("occupancy", &[most, granule, total, _, initial, sgprs, vgprs]) => {
                let vgprs = self.with(Op::Max, vgprs, 1)?;
                let allocated = self.align(vgprs, granule)?;
                let by_vgprs = self.fold(Op::Div, total, &[allocated])?;
                let by_vgprs = self.with(Op::Max, by_vgprs, 1)?;
                // Each step that the SGPRs pass costs one of ten waves.
                let (steps, mut by_sgprs): (&[i64], _) = match target? {
                    target if !target.has(Feature::SgprAllocation) => (&[], most),
                    target if target.has(Feature::XnackMask) => (&[80, 88, 100], Expr::Const(10)),
                    _ => (&[48, 56, 64, 72, 80], Expr::Const(10)),
                };
                for &step in steps {
                    let lost = self.with(Op::Gt, sgprs, step)?;
                    by_sgprs = self.fold(Op::Add, by_sgprs, &[lost])?;
                }
                self.fold(Op::Min, initial, &[most, by_vgprs, by_sgprs])
            }
            ("instprefsize", &[bytes]) => {
                let aligned = self.align(bytes, Expr::Const(128))?;
                let lines = self.with(Op::Div, aligned, 128)?;
                self.with(Op::Min, lines, if target?.has(Feature::LongInstPrefetch) { 255 } else { 63 })
            }
            _ => Err(Cause::Expected("another number of arguments")),
        }
    }
}

/// Reads a floating-point number with no sign.
pub(super) fn float(cursor: &mut Cursor<'_>) -> Result<f64, Cause> {
    let rest = cursor.rest();
    let mut length = word_length(rest);
    if rest[..length].ends_with(['e', 'E']) && rest[length..].starts_with(['+', '-']) {
        length += 1 + word_length(&rest[length + 1..]);
    }
    cursor.take(length).parse().map_err(|_| Cause::Expected("a number"))
}
