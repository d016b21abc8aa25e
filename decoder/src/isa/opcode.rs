//! The list of a target's opcodes, with a way to make an instruction of each.

use super::Inst;
use super::chip::{Chip, Quirks, code};
use super::field::Field;
use super::operand::{Extent, Op};
use super::table::{Extension, Format, Row, Shape, Spec, Takes};
use crate::{Generation, Target, Traits, Unit};

const LITERALS: [u32; 5] = [0x1234, 0x4049_0000, 0xffff_8765, 1, 0x3f80_0000];

/// One opcode of a target in one encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Opcode {
    chip: Chip,
    row: Row,
}

/// Every opcode of the target, once for each encoding. Each half of a VOPD pair counts as an opcode.
pub fn opcodes(target: &Target) -> impl Iterator<Item = Opcode> + use<> {
    let chip = Chip::new(target);
    Row::all(chip).map(move |row| Opcode { chip, row })
}

impl Opcode {
    /// The name, without a suffix for the encoding.
    pub fn mnemonic(self) -> &'static str {
        self.row.mnemonic()
    }

    /// The unit that executes it.
    pub fn unit(self) -> Unit {
        self.row.class().unit
    }

    /// An instruction with this opcode. `choose(n)` gives a number below `n` for each choice of an operand or a
    /// modifier; if it always gives zero, the instruction is a plain one. Other choices may give no instruction.
    /// A VOPD half is paired with `v_dual_mov_b32`.
    pub fn instance(self, choose: &mut dyn FnMut(u32) -> u32) -> Option<Inst> {
        let mover = |format| Row::named(self.chip, "v_dual_mov_b32").find(|row| row.form().layout.format == format);
        let rows = match self.row.form().layout.format {
            Format::Vopdx => [self.row, mover(Format::Vopdy)?],
            Format::Vopd3x => [self.row, mover(Format::Vopd3y)?],
            Format::Vopdy => [mover(Format::Vopdx)?, self.row],
            Format::Vopd3y => [mover(Format::Vopd3x)?, self.row],
            _ => [self.row, Row::NONE],
        };
        let mut words = [0; 5];
        for (half, row) in rows.into_iter().filter(|&row| row != Row::NONE).enumerate() {
            let mut op = Op::blank(self.chip, row);
            choose_modifiers(&mut op, choose);
            for (index, spec) in op.form.operands.iter().enumerate() {
                choose_operand(&mut op, spec, (index * 32 + half * 18) as u32, choose);
            }
            words = std::array::from_fn(|index| words[index] | op.words[index]);
        }
        let unused = usize::from(rows[0].form().layout.words)..words.len();
        if self.unit() != Unit::Image {
            let has_half = rows[0].form().operands.iter().any(|spec| spec.element.bits() == 16);
            unused.for_each(|index| words[index] = LITERALS[choose(5) as usize] & if has_half { 0xffff } else { !0 });
        }
        Inst::from_words(self.chip, rows, words).filter(|inst| inst.broken_rule().is_none())
    }
}

fn choose_modifiers(op: &mut Op, choose: &mut dyn FnMut(u32) -> u32) {
    for modifier in op.form.modifiers {
        let field = modifier.field;
        let width = op.form.layout.bits(field).width();

        let value = match field {
            Field::Fi if op.form.layout.extension == Extension::Dpp8 => 1 + choose(2),
            Field::DppCtrl if op.class.only_broadcasts => 0x151 + choose(15),
            Field::Dmask if op.is(Traits::ATOMIC) => [1, 3, 15][usize::from(op.class.compares) + choose(2) as usize],
            Field::Dmask if op.class.image.gather => 1 << choose(4),
            Field::Dmask => 1 + choose(15),
            Field::Dim if op.is(Traits::MSAA) => 6 + choose(2),
            // A multisampled image is neither filtered nor mipmapped.
            Field::Dim if op.is(Traits::SAMPLER) || op.class.image.level => choose(6),
            _ if modifier.required && width < 4 => 1,
            _ if choose(3) < 2 => continue,
            _ if modifier.elements.is_empty() => choose(1 << width),
            _ => {
                let bits = modifier.elements.iter().filter(|&&bit| bit < 32);
                bits.fold(op.raw(field), |value, bit| value ^ choose(2) << bit)
            }
        };
        op.set(field, value);
    }
}

/// `plain` is a VGPR number that no other operand of a plain instruction overlaps.
fn choose_operand(op: &mut Op, spec: &Spec, plain: u32, choose: &mut dyn FnMut(u32) -> u32) {
    let is_vector = spec.takes.intersects(Takes::V | Takes::A | Takes::H);
    let is_narrow = spec.takes.contains(Takes::H) && op.form.layout.is_short_vop();
    let mut number = match choose(8) {
        _ if spec.takes.contains(Takes::M) && choose(2) == 0 => u32::from(op.chip.m0()),
        _ if op.waits_by_register() && spec.takes.contains(Takes::S) && choose(2) == 0 => op.chip.null().into(),
        _ if matches!(spec.shape, Shape::Immediate(_)) => {
            let width = choose(spec.bits.width() + 1);
            choose(1 << width)
        }
        4 if spec.takes.contains(Takes::I) => [128 + choose(81), 240 + choose(9)][choose(2) as usize],
        5 if spec.takes.contains(Takes::K) => u32::from(code::LITERAL) - choose(4) / 3,
        6 if spec.takes.contains(Takes::S) => [100 + choose(28), 230 + choose(24)][choose(3) as usize / 2],
        7 if spec.takes.contains(Takes::S) => {
            choose(103 - u32::from(spec.count)) & !(u32::from(spec.count).next_power_of_two().min(4) - 1)
        }
        _ if is_narrow => 256 + plain + choose(32) + 128 * choose(2),
        _ if is_vector => {
            256 + plain
                + 2 * choose(8)
                + if spec.count == 1 && (spec.shape == Shape::Fixed || !op.chip.has(Quirks::EVEN_TUPLES)) {
                    choose(2)
                } else {
                    0
                }
        }
        _ if op.class.unit == Unit::Valu && spec.mode.contains(crate::reg::Mode::READ) => 4 * choose(8),
        _ => plain / 4 + 4 * choose(8),
    } ^ u32::from(spec.flip);
    match spec.shape {
        Shape::SdwaMask => number |= 128,
        Shape::FlatBase if choose(2) == 1 => number = op.no_base(),
        Shape::FlatAddress if op.has_sve() => op.set(Field::Sve, choose(2)),
        Shape::ExportSource => op.set(Field::Enable, 15 - choose(16)),
        Shape::ScalarOffset if !op.chip.since(Generation::Gfx10) => {
            let immediate = choose(2);
            op.set(Field::Imm, immediate);
            op.set(Field::Soe, immediate & choose(2));
            if op.raw(Field::Soe) == 0 {
                return op.set(Field::Offset, if immediate == 0 { number & 127 } else { choose(256) });
            }
        }
        Shape::ImageAddress => {
            let further = u32::from(op.image_address(spec) - 1).div_ceil(4);
            op.set(Field::Nsa, choose(2) * further.min(if op.chip.since(Generation::Gfx11) { 1 } else { 3 }));
            let parts = op.address_parts(spec).map_or(0, |parts| parts.counts().len());
            (1..parts).for_each(|index| op.set_address_part(index, 128 + 4 * index as u16 + choose(4) as u16));
        }
        _ => {}
    }
    if matches!(op.extent(spec), Extent::Registers(_))
        || matches!(spec.shape, Shape::FlatBase | Shape::Optional | Shape::FlatAddress)
    {
        spec.bits.set(&mut op.words, number);
    }
    if spec.takes.contains(Takes::V | Takes::A) {
        op.set(Op::acc_field(spec), choose(2));
    }
    for (takes, field) in [(Takes::NEG, Field::Neg), (Takes::ABS, Field::Abs), (Takes::SEXT, Field::Sext)] {
        if spec.takes.contains(takes) && choose(4) == 3 {
            op.set(field, op.raw(field) | spec.field.modifier_bit());
        }
    }
}
