//! What each operand of an encoded instruction is. Decoding, printing and parsing all ask here.

use super::chip::{Chip, Quirks, code};
use super::constant::{inline_floats, inline_integer};
use super::field::{Field, Words};
use super::table::{Class, Extension, Form, Format, Row, Shape, Spec, Takes};
use crate::Generation::{Gfx7, Gfx8, Gfx9, Gfx10, Gfx11, Gfx12};
use crate::reg::Mode;
use crate::{Kind, Reg, Regs, Role, Traits, Unit};
use std::ops::RangeInclusive;

/// An encoding, seen through one row: a whole instruction, or half of a VOPD pair.
#[derive(Clone, Copy)]
pub(super) struct Op {
    pub words: Words,
    pub form: &'static Form,
    pub class: &'static Class,
    pub chip: Chip,
}

/// How much of an operand there is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extent {
    /// The text leaves it out.
    Absent,
    /// The text says `off`.
    Off,
    Registers(u8),
}

/// What an operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arg {
    Absent,
    Off,
    /// VGPRs or AGPRs. The mode says which half, of a true16 operand.
    Vector(Regs, Mode),
    /// Scalar registers or a named source, by source number.
    Scalar(u16, u8),
    /// An inline constant, by source number.
    Inline(u16),
    Literal,
    Literal64,
    Immediate(i64),
    /// Bits that mean nothing here.
    Invalid,
}

impl Op {
    #[inline]
    pub fn new(chip: Chip, row: Row, words: Words) -> Op {
        Op { words, form: row.form(), class: row.class(), chip }
    }

    /// The row's opcode with default modifiers, and zero in each operand.
    pub fn blank(chip: Chip, row: Row) -> Op {
        let [a, b, c, d] = row.form().base;
        let mut op = Op::new(chip, row, [a, b, c, d, 0]);
        op.set(Field::Op, row.opcode());
        op
    }

    /// The bits that the format has for a field, whether or not the opcode uses them.
    #[inline]
    pub fn raw(&self, field: Field) -> u32 {
        self.form.layout.bits(field).get(&self.words)
    }

    pub fn set(&mut self, field: Field, value: u32) {
        self.form.layout.bits(field).set(&mut self.words, value);
    }

    /// A modifier's value: zero if the opcode lacks it.
    #[inline]
    pub fn modifier(&self, field: Field) -> u32 {
        let value = self.raw(field);
        if value != 0 && self.form.modifier(field).is_some() { value } else { 0 }
    }

    #[inline]
    pub fn is(&self, traits: Traits) -> bool {
        self.class.traits.intersects(traits)
    }

    /// Whether an atomic returns the old value.
    pub fn returns(&self) -> bool {
        (self.raw(Field::Glc) | self.raw(Field::Th)) & 1 != 0
    }

    /// Whether this is `ds_swizzle_b32`, whose offset is a pattern: the one DS instruction that only sends and receives.
    pub fn is_swizzle(&self) -> bool {
        self.class.unit == Unit::Ds && self.class.traits.is_empty() && self.form.operands.len() == 2
    }

    /// Whether this is a source of `v_fma_mix*`, which has 16 bits if its `op_sel_hi` is set, and otherwise 32.
    pub fn is_mixed_source(&self, spec: &Spec) -> bool {
        self.form.layout.format == Format::Vop3p && spec.element.bits() == 16 && spec.takes.contains(Takes::K)
    }

    /// Whether this is a wait in the SOPK format, which adds a register to its count.
    pub fn waits_by_register(&self) -> bool {
        matches!(self.class.kind, Kind::Wait(_)) && self.class.unit == Unit::Salu
    }

    /// The word after the format's own.
    pub fn literal(&self) -> u32 {
        self.words.get(usize::from(self.form.layout.words)).copied().unwrap_or(0)
    }

    pub fn literal64(&self) -> u64 {
        u64::from(self.words[1]) | u64::from(self.words[2]) << 32
    }

    pub fn offset_is_signed(&self) -> bool {
        match self.class.unit {
            Unit::Smem => self.chip.since(Gfx9),
            Unit::Global | Unit::Scratch | Unit::Tensor => true,
            Unit::Flat | Unit::Buffer => self.chip.since(Gfx12),
            _ => false,
        }
    }

    /// The offset as the text gives it: in words for scalar loads up to gfx7, otherwise in bytes.
    pub fn offset(&self) -> i64 {
        let bits = self.form.layout.bits(Field::Offset);
        let value = i64::from(bits.get(&self.words));
        if self.form.layout.bits(Field::Imm).exists() && self.raw(Field::Imm) == 0 {
            return if self.has_literal_offset() { self.literal().into() } else { 0 };
        }
        let unused = 64 - bits.width().max(1);
        if self.offset_is_signed() { value << unused >> unused } else { value }
    }

    /// The offsets that the instruction can hold.
    pub fn offset_range(&self) -> RangeInclusive<i64> {
        let (size, chip) = (1i64 << self.form.layout.bits(Field::Offset).width(), self.chip);
        let is_buffer = self.class.unit == Unit::Buffer
            || self.form.operands.iter().any(|spec| spec.field == Field::Sbase && spec.count == 4);
        match self.offset_is_signed() {
            true if is_buffer => 0..=size / 2 - 1,
            true => -size / 2..=size / 2 - 1,
            false if self.class.unit == Unit::Flat => 0..=size / 2 - 1,
            false if self.class.unit == Unit::Smem && chip.generation == Gfx7 => 0..=u32::MAX.into(),
            false => 0..=size - 1,
        }
    }

    fn has_literal_offset(&self) -> bool {
        self.chip.generation == Gfx7 && self.raw(Field::Imm) == 0 && self.raw(Field::Offset) == code::LITERAL.into()
    }

    /// The value of `saddr` that means no scalar base.
    pub fn no_base(&self) -> u32 {
        if self.chip.since(Gfx10) { self.chip.null().into() } else { 127 }
    }

    fn has_base(&self) -> bool {
        let base = self.raw(Field::Saddr);
        base != self.no_base() && (base != 127 || self.chip.since(Gfx11))
    }

    /// Whether a bit, and not `saddr`, says that a scratch access has a vector address.
    pub fn has_sve(&self) -> bool {
        self.class.unit == Unit::Scratch && (self.chip.since(Gfx11) || self.chip.has(Quirks::GFX942))
    }

    /// Which of its four sources an export operand is.
    pub fn export_index(spec: &Spec) -> u32 {
        spec.field as u32 - Field::Vdata as u32
    }

    /// The registers of an f8f6f4 input, which holds 8-bit, 6-bit or 4-bit values.
    fn matrix_input(&self, mfma: Field, wmma: Field) -> u8 {
        let (format, scale) = if self.is(Traits::MFMA) { (self.raw(mfma), 1) } else { (self.raw(wmma), 2) };
        scale * [8, 8, 6, 6, 4].get(format as usize).unwrap_or(&8)
    }

    #[inline]
    pub fn extent(&self, spec: &Spec) -> Extent {
        let or_off = |count: u32| if count == 0 { Extent::Off } else { Extent::Registers(count as u8) };
        Extent::Registers(match spec.shape {
            Shape::Mask | Shape::Vcc | Shape::SdwaMask => self.chip.mask_registers(),
            Shape::MatrixA => self.matrix_input(Field::Cbsz, Field::MatrixAFormat),
            Shape::MatrixB => self.matrix_input(Field::Blgp, Field::MatrixBFormat),
            Shape::Optional if spec.bits.get(&self.words) == self.chip.null().into() => return Extent::Absent,
            Shape::FlatResult if self.is(Traits::ATOMIC) && !self.returns() => return Extent::Absent,
            Shape::FlatResult | Shape::BufferData if self.modifier(Field::Lds) != 0 => return Extent::Absent,
            Shape::FlatAddress if self.has_sve() => return or_off(self.raw(Field::Sve)),
            Shape::FlatAddress if self.class.unit == Unit::Scratch => {
                return or_off((self.raw(Field::Saddr) == self.no_base()).into());
            }
            Shape::FlatAddress => 2 - u8::from(self.has_base()),
            Shape::FlatBase if !self.has_base() => {
                return if self.class.unit == Unit::Flat { Extent::Absent } else { Extent::Off };
            }
            Shape::BufferAddress => {
                return or_off((self.raw(Field::Offen) + self.raw(Field::Idxen) + 2 * self.raw(Field::Addr64)).min(2));
            }
            Shape::BufferData => spec.count + self.modifier(Field::Tfe) as u8,
            Shape::ImageData => self.image_data(spec) + self.modifier(Field::Tfe) as u8,
            Shape::ImageAddress => self.image_address(spec),
            Shape::ExportSource => return or_off(self.raw(Field::Enable) >> Op::export_index(spec) & 1),
            _ => spec.count,
        })
    }

    /// The bit that makes a vector operand AGPRs.
    pub fn acc_field(spec: &Spec) -> Field {
        match spec.field {
            Field::Src0 => Field::Acc0,
            Field::Src1 => Field::Acc1,
            _ => Field::Acc,
        }
    }

    #[inline(always)]
    pub fn arg(&self, spec: &Spec) -> Arg {
        let value = spec.bits.get(&self.words);
        match spec.shape {
            Shape::Fixed => self.source(spec, value as u16 ^ spec.flip, spec.count),
            Shape::Vcc => Arg::Scalar(code::VCC, self.chip.mask_registers()),
            _ => self.shaped_arg(spec, value),
        }
    }

    fn shaped_arg(&self, spec: &Spec, value: u32) -> Arg {
        let count = match self.extent(spec) {
            Extent::Absent => return Arg::Absent,
            Extent::Off => return Arg::Off,
            Extent::Registers(count) => count,
        };
        // Only the first part of a list of addresses starts at this register.
        let list = (spec.shape == Shape::ImageAddress).then(|| self.address_parts(spec)).flatten();
        let count = list.map_or(count, |parts| parts.counts()[0]);
        let value = match spec.shape {
            Shape::Immediate(_) if spec.field == Field::Offset => return Arg::Immediate(self.offset()),
            Shape::Immediate(_) => return Arg::Immediate(value.into()),
            Shape::Literal => return if spec.count == 2 { Arg::Literal64 } else { Arg::Literal },

            Shape::SdwaMask if value < 128 => code::VCC.into(),
            Shape::SdwaMask => value - 128,
            Shape::SecondResult => value | !self.words[1] >> 24 & 1,
            Shape::ExportSource if self.raw(Field::Compr) != 0 => {
                self.words[1] >> (Op::export_index(spec) / 2 * 8) & 255
            }
            Shape::ScalarOffset if self.has_literal_offset() => return Arg::Literal,
            Shape::ScalarOffset if self.chip.since(Gfx10) => {
                if value == self.chip.null().into() && (self.offset() != 0 || self.chip.since(Gfx12)) {
                    return Arg::Immediate(self.offset());
                }
                value
            }
            Shape::ScalarOffset if self.raw(Field::Soe) != 0 => value,
            Shape::ScalarOffset if self.raw(Field::Imm) != 0 => return Arg::Immediate(self.offset()),
            Shape::ScalarOffset => self.raw(Field::Offset) & if self.chip.since(Gfx8) { 127 } else { 255 },
            _ => value,
        };
        self.source(spec, value as u16 ^ spec.flip, count)
    }

    /// What a source number stands for.
    #[inline(always)]
    fn source(&self, spec: &Spec, number: u16, count: u8) -> Arg {
        if number >= code::VGPR {
            let index = number - code::VGPR;
            if spec.takes.intersection(Takes::V | Takes::A | Takes::H).bits() != Takes::V.bits() {
                return self.other_vector(spec, index, count);
            }
            return self.vector(Reg::VGPR0, index, count);
        }
        // The usual scalars, which every chip has.
        match number {
            0..102 | code::VCC if count <= 2 && spec.takes.contains(Takes::S) => {
                Arg::Scalar(number & !(u16::from(count) - 1), count)
            }
            128..=208 if spec.takes.contains(Takes::I) => Arg::Inline(number),
            _ => self.scalar(spec, number, count),
        }
    }

    #[inline]
    pub fn vector(&self, file: Reg, index: u16, count: u8) -> Arg {
        // With banks, a tuple may run on into the next one.
        if index + u16::from(count) > 256 && !self.chip.has_banks() {
            return Arg::Invalid;
        }
        Arg::Vector(Regs::new(Reg(file.0 + index), count.into()), Mode::empty())
    }

    fn other_vector(&self, spec: &Spec, index: u16, count: u8) -> Arg {
        if spec.takes.contains(Takes::H) {
            let (index, high) = match self.form.layout.is_short_vop() {
                true => (index % 128, index >= 128),
                false => (index, self.raw(Field::OpSel) & spec.field.modifier_bit() != 0),
            };
            return Arg::Vector(Regs::one(Reg::vgpr(index)), if high { Mode::HIGH_HALF } else { Mode::LOW_HALF });
        }
        if !spec.takes.contains(Takes::A) {
            return Arg::Invalid;
        }
        let is_agpr = !spec.takes.contains(Takes::V) || self.raw(Op::acc_field(spec)) != 0;
        self.vector(if is_agpr { Reg::AGPR0 } else { Reg::VGPR0 }, index, count)
    }

    fn scalar(&self, spec: &Spec, number: u16, count: u8) -> Arg {
        let (chip, layout) = (self.chip, self.form.layout);
        let only_if = |takes, arg| if spec.takes.contains(takes) { arg } else { Arg::Invalid };
        if number < chip.sgprs() || chip.ttmps().contains(&number) {
            // The hardware ignores the low bits of a tuple's number.
            let first = number & !(u16::from(count).next_power_of_two().min(4) - 1);
            let end = match number {
                code::VCC.. => 124,
                _ if self.may_end_in_vcc(spec) => code::VCC + 2,
                _ => code::VCC,
            };
            return if first + u16::from(count) > end {
                Arg::Invalid
            } else {
                only_if(Takes::S, Arg::Scalar(first, count))
            };
        }
        if number >= 128 && spec.mode.contains(Mode::WRITE) {
            return Arg::Invalid;
        }
        if inline_integer(number).is_some() || inline_floats(chip).contains(&number) {
            return only_if(Takes::I, Arg::Inline(number));
        }
        match (number, chip.names(number)) {
            (code::LITERAL, _) => only_if(Takes::K, Arg::Literal),
            (code::LITERAL64, _) if chip.has(Quirks::GFX1250) && layout.words == 1 && spec.element.bits() == 64 => {
                only_if(Takes::K, Arg::Literal64)
            }
            (code::LDS_DIRECT, Some(_))
                if count == 1 && spec.bits.width() == 9 && layout.extension == Extension::None =>
            {
                Arg::Scalar(number, 1)
            }
            (code::LDS_DIRECT, _) | (_, None) => Arg::Invalid,
            (_, Some((_, pair))) if count == 1 || pair.is_some() && (count == 2 || number == chip.null()) => {
                only_if(Takes::S, Arg::Scalar(number, count))
            }
            _ => Arg::Invalid,
        }
    }

    /// Whether this is the result of a wide scalar load, on a chip whose last SGPRs come just before VCC.
    pub fn may_end_in_vcc(&self, spec: &Spec) -> bool {
        spec.field == Field::Sdata && spec.count >= 4 && self.is(Traits::LOAD) && self.chip.since(Gfx10)
    }

    /// Whether a source modifier is on.
    #[inline]
    pub fn source_modifier(&self, spec: &Spec, takes: Takes, field: Field) -> bool {
        spec.takes.contains(takes) && self.raw(field) & spec.field.modifier_bit() != 0
    }

    /// What `s_set_vgpr_msb` with this immediate adds to the numbers of an operand's VGPRs.
    pub fn bank(&self, spec: &Spec, msb: u8) -> u16 {
        let slot = match spec.field {
            // Scales are always in the first bank.
            _ if matches!(self.form.layout.format, Format::ScaleLoad | Format::ScaleLoad16) => return 0,
            Field::Src1 if spec.role == Some(Role::Src2) => 2,
            Field::Src0 | Field::Vaddr => 0,
            Field::Vdata if self.form.layout.format == Format::Vbuffer => 3,
            Field::Src1 | Field::Vdata => 1,
            Field::Src2 | Field::Vdata1 => 2,
            Field::Vdst => 3,
            _ => return 0,
        };
        u16::from(msb >> (2 * slot) & 3) * 256
    }
}
