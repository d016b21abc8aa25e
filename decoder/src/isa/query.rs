//! Reading and changing single operands and fields of an instruction.

use super::chip::Chip;
use super::constant::inline_integer;
use super::field::Field;
use super::operand::{Arg, Op};
use super::table::{Element, Extension, Row, Shape, Spec, Style, Takes};
use super::{Inst, Operand};
use crate::reg::Mode;
use crate::{Generation, Reg, Regs, Role, Target, Unit};

/// A constant source as it is encoded. Its bits depend on the type that the instruction reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    /// An inline integer.
    Integer(i64),
    /// An inline float.
    Float(f64),
    /// A 32-bit literal.
    Literal(u32),
}

/// One operation of an instruction: all of it, or one half of a VOPD pair.
#[derive(Clone, Copy)]
pub struct Half {
    op: Op,
    row: Row,
    msb: u8,
}

impl Half {
    /// The name, without a suffix for the encoding.
    pub fn mnemonic(&self) -> &'static str {
        self.row.mnemonic()
    }

    fn spec(&self, role: Role) -> Option<&'static Spec> {
        self.op.form.operands.iter().find(|spec| spec.role == Some(role))
    }

    /// The operands that the text names in this role. An image's address is only its first part.
    pub fn operands(&self, role: Role) -> impl Iterator<Item = Operand> + '_ {
        let specs = self.op.form.operands.iter().filter(move |spec| spec.role == Some(role));
        specs.filter_map(|spec| self.operand_of(spec))
    }

    fn operand_of(&self, spec: &Spec) -> Option<Operand> {
        let op = &self.op;
        Some(match op.arg(spec) {
            Arg::Absent | Arg::Off | Arg::Invalid => return None,
            Arg::Immediate(_) | Arg::Literal if spec.shape == Shape::ScalarOffset => return None,
            Arg::Vector(regs, _) if spec.shape == Shape::ImageAddress => {
                Operand::Regs(Regs::new(regs.first, op.address_parts(spec)?.counts()[0].into()))
            }
            Arg::Vector(regs, _) => Operand::Regs(Regs::new(Reg(regs.first.0 + op.bank(spec, self.msb)), regs.count)),
            Arg::Scalar(number, _) if number == op.chip.null() => Operand::Null,
            Arg::Scalar(number, count) => op.chip.register(number).map_or(Operand::Other, |first| {
                let is_wide = first.is_scalar() || first == Reg::SCRATCH_BASE_LO;
                Operand::Regs(Regs::new(first, if is_wide { count.into() } else { 1 }))
            }),
            Arg::Inline(number) => Operand::Const(spec.element.inline_value(number)),
            Arg::Literal if spec.takes.contains(Takes::SIGNED) => Operand::Const(op.literal() as i32 as u64),
            Arg::Literal => Operand::Const(spec.element.literal_value(op.literal())),
            Arg::Literal64 => Operand::Const(op.literal64()),
            Arg::Immediate(value) if spec.shape == Shape::Immediate(Style::Signed) => {
                Operand::Const((value as i16 as u32).into())
            }
            Arg::Immediate(value) => Operand::Const(value as u64),
        })
    }

    /// The source in this role, if it is an inline constant or a literal, before any type is given to it.
    pub fn constant(&self, role: Role) -> Option<Constant> {
        match self.op.arg(self.spec(role)?) {
            Arg::Inline(number) => Some(match inline_integer(number) {
                Some(integer) => Constant::Integer(integer),
                None => Constant::Float(f64::from_bits(Element::F64.inline_value(number))),
            }),
            Arg::Literal => Some(Constant::Literal(self.op.literal())),
            _ => None,
        }
    }

    /// Whether a true16 `.h` or an `op_sel` bit selects the high half of the operand in this role.
    pub fn selects_high_half(&self, role: Role) -> bool {
        self.spec(role).is_some_and(|spec| match self.op.arg(spec) {
            Arg::Vector(_, half) if spec.takes.contains(Takes::H) => half == Mode::HIGH_HALF,
            _ if spec.takes.contains(Takes::H) => self.op.raw(Field::OpSel) & spec.field.modifier_bit() != 0,
            _ => self.op.modifier(Field::OpSel) & spec.field.modifier_bit() != 0,
        })
    }

    /// The bits that the format has for a field, also where the opcode's text calls them something else.
    pub fn raw_field(&self, field: Field) -> u32 {
        self.op.raw(field)
    }

    /// Whether the source in this role has the modifier `Field::Neg`, `Field::Abs` or `Field::Sext`.
    pub fn has_source_modifier(&self, role: Role, field: Field) -> bool {
        let both = self.spec(role).zip(source_modifier(field));
        both.is_some_and(|(spec, takes)| self.op.source_modifier(spec, takes, field))
    }

    fn has(&self, field: Field) -> bool {
        let form = self.op.form;
        let used = match source_modifier(field) {
            Some(takes) => form.operands.iter().any(|spec| spec.takes.contains(takes)),
            None if matches!(field, Field::Op | Field::Simm16 | Field::Enable | Field::Nsa) => true,
            None => {
                let holds =
                    |spec: &Spec| spec.field == field || field == Field::Offset && spec.shape == Shape::ScalarOffset;
                form.modifier(field).is_some() || form.operands.iter().any(holds)
            }
        };
        used && form.layout.bits(field).exists()
    }

    /// The bytes in one unit of the offset.
    fn offset_scale(&self) -> i64 {
        if self.op.class.unit == Unit::Smem && !self.op.chip.since(Generation::Gfx8) { 4 } else { 1 }
    }

    /// A field's value, if the opcode uses that field.
    pub fn field(&self, field: Field) -> Option<i64> {
        let field =
            if field == Field::ByteSel && self.has(Field::SourceByteSel) { Field::SourceByteSel } else { field };
        let (op, raw) = (&self.op, self.op.raw(field));
        self.has(field).then(|| match (field, source_modifier(field)) {
            (Field::Offset, _) => op.offset() * self.offset_scale(),
            (Field::Fi, _) if op.form.layout.extension == Extension::Dpp8 => i64::from(raw) - 1,
            (_, Some(takes)) => {
                let on = op.form.operands.iter().filter(|spec| op.source_modifier(spec, takes, field));
                on.map(|spec| i64::from(spec.field.modifier_bit())).sum()
            }
            _ => raw.into(),
        })
    }
}

fn source_modifier(field: Field) -> Option<Takes> {
    match field {
        Field::Neg => Some(Takes::NEG),
        Field::Abs => Some(Takes::ABS),
        Field::Sext => Some(Takes::SEXT),
        _ => None,
    }
}

impl Inst {
    #[inline]
    fn half(&self, row: Row) -> Half {
        Half { op: Op::new(self.chip, row, self.words), row, msb: self.msb }
    }

    /// Its operations: two for a VOPD pair, otherwise one.
    pub fn halves(&self) -> impl Iterator<Item = Half> + '_ {
        self.rows.iter().filter(|&&row| row != Row::NONE).map(|&row| self.half(row))
    }

    /// The first operand in this role, constants included.
    pub fn operand(&self, role: Role) -> Option<Operand> {
        let named = self.halves().find_map(|half| half.operands(role).next());
        named.or_else(|| self.accesses().iter().find(|access| access.role == role).map(|one| Operand::Regs(one.regs())))
    }

    /// A field's value, if the encoding has that field. For a VOPD pair, that of the first half.
    #[inline]
    pub fn field(&self, field: Field) -> Option<i64> {
        if field == Field::Simm16 && self.unit == Unit::Control {
            return Some((self.words[0] & 0xffff).into());
        }
        self.half(self.rows[0]).field(field)
    }

    /// The same instruction with one field changed, if it has the field and the value fits.
    pub fn with_field(&self, target: &Target, field: Field, value: i64) -> Option<Inst> {
        let mut half = self.half(self.rows[0]);
        let raw = match field {
            Field::Offset => value / half.offset_scale(),
            Field::Fi if half.op.form.layout.extension == Extension::Dpp8 => value.wrapping_add(1),
            _ => value,
        };
        half.op.set(field, raw as u32);
        let mut changed = Inst::from_words(Chip::new(target), Row::find(self.chip, &half.op.words)?, half.op.words)?;
        changed.apply_vgpr_msb(self.msb);
        (changed.len == self.len && changed.field(field) == Some(value)).then_some(changed)
    }

    /// For a memory access, the bytes that one lane moves (per address, if it has two).
    pub fn access_bytes(&self) -> u32 {
        let op = self.half(self.rows[0]).op;
        let data = op.form.operands.iter().find(|spec| spec.shape == Shape::ImageData);
        data.map_or(op.class.bytes.into(), |spec| (u32::from(op.image_data(spec)) * 4) >> u32::from(op.class.compares))
    }

    fn has_literal(&self) -> bool {
        self.unit != Unit::Image && self.len == self.rows[0].form().layout.words + 1
    }

    /// The 32-bit literal that follows it, if any.
    pub fn literal(&self) -> Option<u32> {
        self.words().last().copied().filter(|_| self.has_literal())
    }

    /// The same instruction with another value in its 32-bit literal, if it has one.
    pub fn with_literal(&self, value: u32) -> Option<Inst> {
        let mut changed = *self;
        changed.words[usize::from(self.len) - 1] = value;
        self.has_literal().then_some(changed)
    }
}
