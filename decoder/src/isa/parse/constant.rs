//! Encodes a written number as an inline constant or a literal.

use super::cursor::{Parsed, error, within};
use super::encode::{Encoder, unsuitable};
use super::operand::{Token, Written};
use crate::isa::chip::{Quirks, code};
use crate::isa::table::{Element, Shape, Spec, Takes};
use crate::isa::{Field, Hole, HoleSite};

impl Encoder {
    pub fn constant(&mut self, spec: &Spec, written: &Written, folds: bool) -> Parsed<()> {
        let (element, span, chip) = (self.element_for(spec, written), written.span.clone(), self.op.chip);
        let is_fixed = spec.shape == Shape::Literal;
        if !spec.takes.contains(Takes::I) && !is_fixed {
            return unsuitable(spec, written);
        }
        // Where the literal is asked for, all of its bits can be given, though the operand may use only 16.
        let is_whole = written.forced.is_some() && matches!(written.token, Token::Integer(0x1_0000..));
        let element = if is_whole && element.bits() == 16 { Element::I32 } else { element };
        let Some(bits) = constant_bits(element, written, folds)? else {
            return self.literal(spec, written, 0, written.forced == Some(64));
        };
        // A float for a 16-bit integer is a single.
        let as_element =
            if element == Element::I16 && matches!(written.token, Token::Float(_)) { Element::I32 } else { element };
        let is_short = i32::try_from(bits as i64).is_ok() || u32::try_from(bits).is_ok();
        // An integer of 32 bits is the high half of a double.
        let is_high_half = element == Element::F64 && matches!(written.token, Token::Integer(_)) && is_short;
        let inline = as_element.inline_number(chip, bits);
        let inline = inline.or_else(|| element.inline_number(chip, bits << 32).filter(|_| is_high_half));
        if let Some(number) = inline.filter(|_| !is_fixed && written.forced.is_none()) {
            spec.bits.set(&mut self.op.words, u32::from(number ^ spec.flip));
            return Ok(());
        }
        let may_be_wide = chip.has(Quirks::GFX1250) && self.op.form.layout.words == 1;
        // `v_fmaak_f64` and `v_fmamk_f64` always have a 64-bit literal, which their first source may share.
        let must_be_wide = self.op.form.operands.iter().any(|spec| spec.shape == Shape::Literal && spec.count == 2);
        let (value, is_wide) = match (element, &written.token) {
            _ if element.bits() < 64 => (bits, false),
            _ if written.forced == Some(64) => (bits, true),
            _ if is_high_half && must_be_wide => (bits << 32, true),
            _ if is_high_half => (bits & 0xffff_ffff, false),
            (Element::F64, _) if must_be_wide || may_be_wide && bits as u32 != 0 && written.forced.is_none() => {
                (bits, true)
            }
            (Element::F64, _) if bits as u32 == 0 => (bits >> 32, false),
            (Element::F64, _) => {
                let kept = f64::from_bits(bits >> 32 << 32);
                return error(span, format!("a literal holds only the high half of a double, which would be {kept:?}"));
            }
            (_, Token::Float(_)) if !may_be_wide => return error(span, "a 64-bit integer operand can't be this float"),
            _ if may_be_wide && bits >> 31 != 0 && written.forced.is_none() => (bits, true),
            _ if is_short => (bits & 0xffff_ffff, false),
            _ => return error(span, "a literal of this instruction has only 32 bits"),
        };
        self.literal(spec, written, value, is_wide)
    }

    /// The type in which a constant is encoded. LLVM picks the inline constants of a mixed source by their 16-bit
    /// values, even where the instruction reads 32 bits.
    fn element_for(&self, spec: &Spec, written: &Written) -> Element {
        let is_single = self.op.is_mixed_source(spec) && self.op.raw(Field::OpSelHi) & spec.field.modifier_bit() == 0;
        let is_inline = || {
            let bits = constant_bits(spec.element, written, false).ok().flatten();
            bits.is_some_and(|bits| spec.element.inline_number(self.op.chip, bits).is_some())
        };
        if is_single && !is_inline() { Element::F32 } else { spec.element }
    }

    fn literal(&mut self, spec: &Spec, written: &Written, value: u64, is_wide: bool) -> Parsed<()> {
        let (span, is_later) = (written.span.clone(), matches!(written.token, Token::Later));
        if !spec.takes.contains(Takes::K) && spec.shape != Shape::Literal {
            return unsuitable(spec, written);
        }
        let may_be_wide =
            self.op.chip.has(Quirks::GFX1250) && self.op.form.layout.words == 1 && spec.element.bits() == 64;
        if is_wide && !may_be_wide {
            return error(span, "this operand can't be a 64-bit literal");
        }
        if self.tail.literal.is_some_and(|other| other != value || is_later || self.tail.hole.is_some()) {
            return error(span, "an instruction can have only one literal");
        }
        let is_wide = is_wide || is_later && may_be_wide && written.forced.is_none();
        if is_later {
            let place = if is_wide { HoleSite::Literal64 } else { HoleSite::Literal32 };
            self.tail.hole = Some(Hole { span: written.inner.clone(), place });
        }
        self.tail.literal = Some(value);
        spec.bits.set(&mut self.op.words, if is_wide { code::LITERAL64 } else { code::LITERAL }.into());
        Ok(())
    }
}

/// The bits of a constant, with its modifiers if it `folds` them in. None if its value comes later.
fn constant_bits(element: Element, written: &Written, folds: bool) -> Parsed<Option<u64>> {
    let span = written.span.clone();
    let (bits, sign) = match written.token {
        Token::Integer(value) if element.bits() == 64 => (value as u64, 63),
        Token::Integer(value) => {
            let size = 1i64 << element.bits();
            let mask = if element == Element::I16 { u32::MAX.into() } else { element.mask() };
            let is_pair =
                matches!(element, Element::PackedF16 | Element::PackedBf16 | Element::PackedRaw | Element::RepeatedF16);
            (within(value, -size / 2..=size - 1, span)? as u64 & mask, if is_pair { 15 } else { element.bits() - 1 })
        }
        Token::Float(value) => {
            let value = if folds && written.modifiers.contains(Takes::ABS) { value.abs() } else { value };
            let value = if folds && written.modifiers.contains(Takes::NEG) { -value } else { value };
            return element
                .float_bits(value)
                .map_or_else(|| error(span, "this float is out of the operand's range"), |bits| Ok(Some(bits)));
        }
        _ => return Ok(None),
    };
    let bit = |takes| u64::from(folds && written.modifiers.contains(takes)) << sign;
    if element.bits() == 64 && bit(Takes::NEG) | bit(Takes::ABS) != 0 {
        return error(written.span.clone(), "this encoding has no modifiers for a 64-bit integer");
    }
    Ok(Some(bits & !bit(Takes::ABS) ^ bit(Takes::NEG)))
}
