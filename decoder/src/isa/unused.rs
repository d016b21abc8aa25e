//! The source fields that a 64-bit VALU encoding has and its opcode does not use. From gfx10 on, LLVM after 22
//! puts the constant 0 there, since the chip may otherwise wait for `s0`.
//! Of the DPP forms, it does so only for `v_cmpx`.

use super::Inst;
use super::field::Field;
use super::operand::Op;
use super::table::Format;
use crate::{Generation, Traits};

/// The source number of the constant 0.
const INLINE_ZERO: u32 = 128;

impl Inst {
    /// The same instruction as later LLVM encodes it, if that differs from LLVM 22.
    pub(crate) fn with_unused_sources_filled(&self) -> Option<Inst> {
        let mut op = Op::new(self.chip, self.rows[0], self.words);
        let (layout, operands) = (op.form.layout, op.form.operands);
        let has_three_sources =
            matches!(layout.format, Format::Vop3 | Format::Vop3p) || layout.bits(Field::UnusedSrc).exists();
        let is_left_alone = self.traits.contains(Traits::DPP) && !self.traits.contains(Traits::CMPX);
        if !has_three_sources || !self.chip.since(Generation::Gfx10) || is_left_alone {
            return None;
        }
        let has_operand = |field| operands.iter().any(|spec| spec.field == field);
        // An interpolation keeps its attribute in the bits of `src0`.
        let is_used = |field| has_operand(field) || field == Field::Src0 && has_operand(Field::Attr);
        let filled = [Field::Src0, Field::Src1, Field::Src2, Field::UnusedSrc]
            .into_iter()
            .filter(|&field| layout.bits(field).exists() && !is_used(field))
            .map(|field| op.set(field, INLINE_ZERO));
        (filled.count() > 0).then_some(Inst { words: op.words, ..*self })
    }
}
