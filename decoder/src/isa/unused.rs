//! The source fields that a 64-bit VALU encoding has and its opcode does not use. From gfx10 on, LLVM after 22
//! puts the constant 0 there, since the chip may otherwise wait for `s0`.

use super::Inst;
use super::field::Field;
use super::operand::Op;
use super::table::Extension;
use crate::{Generation, Traits, Unit};

/// The source number of the constant 0.
const INLINE_ZERO: u32 = 128;

impl Inst {
    /// The same instruction as later LLVM encodes it, if that differs from LLVM 22.
    pub(crate) fn with_unused_sources_filled(&self) -> Option<Inst> {
        let mut op = Op::new(self.chip, self.rows[0], self.words);
        let form = op.form;
        let is_wide = self.unit == Unit::Valu
            && self.chip.since(Generation::Gfx10)
            && form.layout.words == 2 + u8::from(form.layout.extension != Extension::None);
        if !is_wide || !form.layout.bits(Field::Src2).exists() || self.traits.contains(Traits::INTERP) {
            return None;
        }
        let is_unused = |field: &Field| form.operands.iter().all(|spec| spec.field != *field);
        let filled = [Field::Src0, Field::Src1, Field::Src2]
            .into_iter()
            .filter(is_unused)
            .map(|field| op.set(field, INLINE_ZERO));
        (filled.count() > 0).then_some(Inst { words: op.words, ..*self })
    }
}
