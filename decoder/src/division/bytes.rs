//! What bytes are when nothing declares them: padding, code or data, and whether execution passes their end.

use crate::module::Section;
use crate::{Feature, Field, Inst, Kind, Regs, Role, Target};
use std::ops::Range;

/// Whether an instruction is the return of LLVM's calling convention.
pub fn is_return(inst: &Inst) -> bool {
    inst.kind() == Kind::SetPc && inst.regs(Role::Src0) == Some(Regs::RETURN_ADDRESS)
}

/// Whether an instruction is the call of LLVM's calling convention.
pub(super) fn is_call(inst: &Inst) -> bool {
    inst.kind() == Kind::SwapPc && inst.regs(Role::Dst) == Some(Regs::RETURN_ADDRESS)
}

/// Whether an instruction is the trap of `llvm.trap`, whose handler ends the wave.
pub(super) fn is_abort(inst: &Inst) -> bool {
    const ABORT_TRAP_ID: i64 = 2;
    inst.kind() == Kind::Trap && inst.field(Field::Simm16) == Some(ABORT_TRAP_ID)
}

/// Whether execution goes on from an instruction to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FallThrough {
    /// It does, unless a conditional branch is taken.
    Yes,
    /// It does if the callee or the trap handler returns. Compiled code may end in one that doesn't.
    OnReturn,
    /// It jumps, returns or ends the wave.
    Never,
}

impl FallThrough {
    pub fn of(inst: &Inst) -> FallThrough {
        match inst.kind() {
            Kind::EndPgm | Kind::Branch | Kind::SetPc | Kind::AddPc | Kind::Rfe | Kind::RfeRestore => {
                FallThrough::Never
            }
            Kind::SwapPc | Kind::Call | Kind::Trap => FallThrough::OnReturn,
            _ => FallThrough::Yes,
        }
    }
}

/// How much some bytes look like code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    /// They hold nothing but padding and instructions that are [idle](is_idle).
    Idle,
    /// They hold an `s_endpgm`, or end in a jump.
    Code,
    /// Every word decodes, as it does in many a table of numbers too.
    Decodable,
    /// None of these.
    Data,
}

impl Likeness {
    /// Judges bytes that start on a word.
    pub fn of(bytes: &[u8], target: &Target) -> Likeness {
        if sweep(bytes, 0, target).all(|(_, inst)| inst.is_some_and(|inst| is_idle(&inst, target))) {
            return Likeness::Idle;
        }
        let (mut last, mut all_decode) = (None, true);
        for (_, inst) in sweep(bytes, 0, target) {
            match inst {
                Some(inst) if inst.kind() == Kind::EndPgm => return Likeness::Code,
                Some(inst) if is_padding_word(inst.words()[0], target) => {}
                _ => (last, all_decode) = (inst, all_decode && inst.is_some()),
            }
        }
        match last {
            Some(last) if FallThrough::of(&last) == FallThrough::Never => Likeness::Code,
            _ if all_decode => Likeness::Decodable,
            _ => Likeness::Data,
        }
    }
}

/// Whether the bytes of an object symbol are code all the same: nothing but instructions, up to one that ends them.
pub(crate) fn is_whole_code(bytes: &[u8], target: &Target) -> bool {
    let code: Option<Vec<Inst>> = sweep(bytes, 0, target).map(|(_, inst)| inst).collect();
    code.is_some_and(|code| !code.iter().all(|inst| is_idle(inst, target)) && !runs_on(code.iter(), target))
}

/// Each instruction of `bytes`, which are at `address`. A word that is no instruction gives none, unless it is padding.
pub(super) fn sweep<'a>(
    bytes: &'a [u8],
    address: u64,
    target: &'a Target,
) -> impl Iterator<Item = (u64, Option<Inst>)> + 'a {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let rest = bytes.get(at..).filter(|rest| !rest.is_empty())?;
            let (start, inst) = (at, Inst::decode(target, rest).ok());
            at += inst.map_or(4, |inst| inst.size() as usize);
            if inst.is_some() || !is_padding(rest, target) {
                return Some((address + start as u64, inst));
            }
        }
    })
}

/// The address of the first word in a range that is not padding.
pub(super) fn first_unpadded(section: &Section, range: &Range<u64>, target: &Target) -> Option<u64> {
    let words = section.bytes_in(range).chunks(4).position(|word| !is_padding(word, target))?;
    Some(range.start + 4 * words as u64)
}

/// Where some code ends without the padding after it, unless execution may run on into that.
pub(crate) fn end_before_padding(section: &Section, range: &Range<u64>, target: &Target) -> u64 {
    let code = sweep(section.bytes_in(range), range.start, target);
    match code.filter(|(_, inst)| !inst.is_some_and(|inst| is_padding_word(inst.words()[0], target))).last() {
        Some((address, Some(last))) if FallThrough::of(&last) == FallThrough::Never => last.next_pc(address),
        _ => range.end,
    }
}

/// Whether the first word of `bytes` is padding. Assemblers fill with `s_nop 0` and `s_code_end`, and linkers with zeros.
pub fn is_padding(bytes: &[u8], target: &Target) -> bool {
    is_padding_word(u32::from_le_bytes(std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0))), target)
}

pub(super) fn is_padding_word(word: u32, target: &Target) -> bool {
    const S_NOP_0: u32 = 0xbf80_0000;
    const S_CODE_END: u32 = 0xbf9f_0000;
    word == 0 || word == S_NOP_0 || word == S_CODE_END && target.has(Feature::CodeEnd)
}

/// Whether an instruction can be at neither end of a fault, so that code of nothing else needs no check.
pub fn is_idle(inst: &Inst, target: &Target) -> bool {
    is_padding_word(inst.words()[0], target)
        || matches!(inst.kind(), Kind::Nop | Kind::Wait(_) | Kind::WaitAlu | Kind::EndPgm | Kind::Branch)
}

/// Whether execution may pass the end of some code.
pub fn runs_on<'a>(code: impl DoubleEndedIterator<Item = &'a Inst>, target: &Target) -> bool {
    let last = code.rev().find(|inst| !is_padding_word(inst.words()[0], target));
    last.is_none_or(|inst| FallThrough::of(inst) == FallThrough::Yes)
}
