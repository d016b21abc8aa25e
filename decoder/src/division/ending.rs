//! Tells a kernel from a callable function where the file does not say, by how the code starts and ends.

use super::bytes::{is_abort, is_call, is_padding_word, is_return, sweep};
use crate::module::Section;
use crate::{Kind, Regs, Target};
use std::ops::Range;

/// The ways in which some code ends.
#[derive(Default)]
pub(super) struct Ending {
    ends_wave: bool,
    has_jump: bool,
    has_return: bool,
    /// Whether it writes the return address, so that a return may be that of a local subroutine.
    sets_return_address: bool,
    /// Whether it reads the PC, as a tail call of a known function does.
    reads_pc: bool,
    has_abort: bool,
    ends_in_call: bool,
    /// Whether its first instruction is a wait, which a function needs and a kernel doesn't.
    starts_with_wait: bool,
}

impl Ending {
    pub fn of(section: &Section, range: &Range<u64>, target: &Target) -> Ending {
        let mut ending = Ending::default();
        let code = sweep(section.bytes_in(range), range.start, target).filter_map(|(_, inst)| inst);
        for (index, inst) in code.filter(|inst| !is_padding_word(inst.words()[0], target)).enumerate() {
            ending.starts_with_wait |= index == 0 && matches!(inst.kind(), Kind::Wait(_));
            ending.ends_wave |= inst.kind() == Kind::EndPgm;
            ending.has_jump |= inst.kind() == Kind::SetPc;
            ending.has_return |= is_return(&inst);
            ending.sets_return_address |= inst.writes(Regs::RETURN_ADDRESS);
            ending.reads_pc |= inst.kind() == Kind::GetPc;
            ending.has_abort |= is_abort(&inst);
            ending.ends_in_call = is_call(&inst);
        }
        ending
    }

    /// Where nothing describes the entry points, they are the function symbols that end the wave, and the exported
    /// ones that don't return.
    pub fn is_shader(&self, is_exported: bool) -> bool {
        self.ends_wave || is_exported && !self.has_jump
    }

    /// Code with no symbol type is a function if it returns. The first code of a file may also be a fragment.
    pub fn is_bare_kernel(&self, is_first: bool) -> bool {
        let returns = self.has_return && !(self.ends_wave && self.sets_return_address);
        !returns && (self.ends_wave || is_first)
    }

    /// The same for code with a label, which may also be compiled code that neither returns nor has an `s_endpgm`.
    /// `is_called` tells whether the file refers to its address.
    pub fn is_labelled_kernel(&self, is_first: bool, is_cpp_function: bool, is_called: impl FnOnce() -> bool) -> bool {
        if self.ends_wave || self.has_return {
            return self.is_bare_kernel(is_first);
        }
        let has_tail_call = self.has_jump && (self.reads_pc || is_cpp_function);
        if has_tail_call {
            return false;
        }
        let never_returns = self.has_abort || self.ends_in_call;
        if never_returns { !self.starts_with_wait && !is_called() } else { is_first }
    }
}
