//! The text of an instruction, in LLVM's spelling.

mod immediate;
mod line;
mod modifier;

use super::Inst;
use super::chip::{Chip, Quirks, code};
use super::constant::{FIRST_FLOAT, inline_integer};
use super::field::Field;
use super::operand::{Arg, Op};
use super::table::{Element, Row, Shape, Spec, Style, Takes};
use crate::reg::Mode;
use crate::{Kind, Reg, Regs, Traits};
pub(crate) use line::Line;
use std::fmt;

pub(super) struct Text<'a>(pub &'a Inst);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = Line::new();
        self.0.print(&mut line);
        f.pad(line.as_str())
    }
}

impl Inst {
    /// Makes `line` its text.
    pub(crate) fn print(&self, line: &mut Line) {
        line.clear();
        half(line, self, self.rows[0]);
        if self.rows[1] != Row::NONE {
            half(line.put(" :: "), self, self.rows[1]);
        }
    }
}

fn half(line: &mut Line, inst: &Inst, row: Row) {
    let op = Op::new(inst.chip, row, inst.words);
    line.put(row.mnemonic()).put(row.suffix());
    // LLVM has two spaces here.
    if inst.traits.contains(Traits::NSA | Traits::SAMPLER) {
        line.put(" ");
    }
    let mut is_first = true;
    for spec in op.form.operands {
        let arg = op.arg(spec);
        if arg == Arg::Absent || arg == Arg::Immediate(0) && spec.shape == Shape::Immediate(Style::Optional) {
            continue;
        }
        if !is_first {
            line.put(",");
        }
        modified_operand(line.put(" "), &op, spec, arg, inst.msb);
        is_first = spec.field == Field::ExportTarget;
    }
    for listed in op.form.modifiers {
        modifier::print(line, &op, listed);
    }
}

fn modified_operand(line: &mut Line, op: &Op, spec: &Spec, arg: Arg, msb: u8) {
    if !spec.takes.intersects(Takes::NEG | Takes::ABS | Takes::SEXT) {
        return operand(line, op, spec, arg, msb);
    }
    let (neg, abs) =
        (op.source_modifier(spec, Takes::NEG, Field::Neg), op.source_modifier(spec, Takes::ABS, Field::Abs));
    let (before, after) = match (neg, abs) {
        (true, true) => ("-|", "|"),
        (false, true) => ("|", "|"),
        // `-1` would be another constant.
        (true, false) if matches!(arg, Arg::Inline(_) | Arg::Literal) => ("neg(", ")"),
        (true, false) => ("-", ""),
        _ if op.source_modifier(spec, Takes::SEXT, Field::Sext) => ("sext(", ")"),
        _ => return operand(line, op, spec, arg, msb),
    };
    operand(line.put(before), op, spec, arg, msb);
    line.put(after);
}

fn operand(line: &mut Line, op: &Op, spec: &Spec, arg: Arg, msb: u8) {
    match arg {
        Arg::Vector(..) if spec.shape == Shape::ImageAddress => image_address(line, op, spec),
        Arg::Vector(regs, half) => {
            vector(line, regs, half);
            if msb != 0 && op.bank(spec, msb) != 0 {
                vector(line.put(" /*"), Regs::new(Reg(regs.first.0 + op.bank(spec, msb)), regs.count), half);
                line.put("*/");
            }
        }
        Arg::Scalar(number, count) => scalar(line, op.chip, number, count),
        Arg::Inline(number) => inline(line, spec.element, number),
        Arg::Literal => literal(line, op, spec),
        Arg::Literal64 => {
            let value = op.literal64();
            match spec.element {
                _ if value >> 32 == 0 => line.put("lit64(").hex(value).put(")"),
                Element::F64 if value as u32 == 0 => line.hex(value >> 32),
                _ => line.hex(value),
            };
        }
        Arg::Immediate(value) => match spec.shape {
            Shape::Immediate(style) if spec.field != Field::Offset => {
                immediate::print(line, op.chip, style, value as u32)
            }
            _ => _ = line.signed_hex(value),
        },
        Arg::Off | Arg::Absent | Arg::Invalid => _ = line.put("off"),
    }
}

#[inline]
fn tuple(line: &mut Line, first: u16, count: u16) {
    match count {
        1 => line.number(first),
        _ => line.put("[").number(first).put(":").number(first + count - 1).put("]"),
    };
}

fn vector(line: &mut Line, regs: Regs, half: Mode) {
    match regs.first.is_vgpr() {
        true => tuple(line.put("v"), regs.first.0 - Reg::VGPR0.0, regs.count),
        false => tuple(line.put("a"), regs.first.0 - Reg::AGPR0.0, regs.count),
    }
    if !half.is_empty() {
        line.put(if half == Mode::LOW_HALF { ".l" } else { ".h" });
    }
}

fn scalar(line: &mut Line, chip: Chip, number: u16, count: u8) {
    if number < chip.sgprs() && number + u16::from(count) == code::VCC + 2 {
        line.put("[s").join(",s", number..code::VCC, Line::number).put(",vcc_lo,vcc_hi]");
    } else if number < chip.sgprs() {
        tuple(line.put("s"), number, count.into());
    } else if let Some((alone, pair)) = chip.names(number) {
        line.put(pair.filter(|_| count > 1).unwrap_or(alone));
    } else {
        tuple(line.put("ttmp"), number - chip.ttmps().start, count.into());
    }
}

fn inline(line: &mut Line, element: Element, number: u16) {
    const FLOATS: [&str; 9] = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"];
    match inline_integer(number) {
        Some(integer) => line.signed(integer),
        // Written as a float, it would mean the low half alone.
        None if matches!(element, Element::PackedRaw | Element::RepeatedF16) => line.hex(element.inline_value(number)),
        None if number == FIRST_FLOAT + 8 && element.bits() == 64 => line.put("0.15915494309189532"),
        None => line.put(FLOATS[usize::from(number - FIRST_FLOAT)]),
    };
}

/// Whether an assembler would encode the literal's value in another way.
fn needs_lit(op: &Op, spec: &Spec) -> bool {
    let value = spec.element.literal_value(op.literal());
    let is_inline = |bits| spec.element.inline_number(op.chip, bits).is_some();
    let would_widen =
        spec.element == Element::I64 && op.chip.has(Quirks::GFX1250) && op.form.layout.words == 1 && value >> 31 != 0;
    let selects_high_half = spec.element.bits() == 16 && op.modifier(Field::OpSel) & spec.field.modifier_bit() != 0;
    let uses_high_half = selects_high_half || op.is_mixed_source(spec);
    is_inline(value) || is_inline(op.literal().into()) || would_widen || uses_high_half && op.literal() >> 16 != 0
}

fn literal(line: &mut Line, op: &Op, spec: &Spec) {
    let word = op.literal();
    match spec.shape {
        // The value of `s_setreg_imm32_b32` is spelled like an integer source.
        Shape::Literal if op.class.kind == Kind::SetReg && (-16..=64).contains(&(word as i32)) => {
            line.signed((word as i32).into())
        }
        Shape::Literal | Shape::ScalarOffset => line.hex(u64::from(word) & spec.element.mask()),
        _ if needs_lit(op, spec) => line.put("lit(").hex(word).put(")"),
        _ => line.hex(u64::from(word) & spec.element.mask()),
    };
}

fn image_address(line: &mut Line, op: &Op, spec: &Spec) {
    let parts = op.address_parts(spec).unwrap_or_default();
    let is_list = parts.counts().len() > 1;
    for (index, &count) in parts.counts().iter().enumerate() {
        line.put(if index > 0 {
            ", v"
        } else if is_list {
            "[v"
        } else {
            "v"
        });
        tuple(line, op.address_part(index), count.into());
    }
    if is_list {
        line.put("]");
    }
}
