//! Why a request can't be lowered.

use analysis::flow::GapCause;
use decoder::Regs;

/// A refusal, and what it is about.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    /// The request or the slot that is refused.
    pub subject: Subject,
    /// What stands in its way.
    pub cause: Refusal,
}

/// What an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// The instruction at this address of a module, or the item with this index in a list.
    Code(u64),
    /// The slot with this number.
    Slot(usize),
}

/// What stands in the way of a lowering.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// Some path can't be followed, so no register is known to be free.
    #[error(transparent)]
    Incomplete(GapCause),
    /// No slot has this number.
    #[error("there is no slot {0}")]
    UnknownSlot(usize),
    /// The request ends past its slot.
    #[error("the slot is too small: this needs {needed} bytes, and it has {size}")]
    TooSmall {
        /// The bytes up to the end of the request.
        needed: u64,
        /// The size of the slot, in bytes per lane.
        size: u32,
    },
    /// Registers are stored in whole words.
    #[error("the offset {0} is not a multiple of 4")]
    Misaligned(u32),
    /// The request can't take these registers.
    #[error("`{0}` can't be used here: {1}")]
    Operand(Regs, &'static str),
    /// A restore would read what nothing has written.
    #[error("no spill reaches this restore: on no path of this function is byte {0} of the slot written before it")]
    Unreached(u32),
    /// A scalar restore would read a value for each lane.
    #[error("a vector spill reaches this scalar restore; restore into a VGPR, and use `v_readfirstlane_b32`")]
    VectorToScalar,
    /// A vector restore would have to know which path was taken.
    #[error("a scalar spill reaches this restore on one path and a vector spill on another; use two slots")]
    MixedSpills,
    /// Scalars are not kept where the address leads.
    #[error("`frame_address` is used on this slot, so it can hold only vector registers")]
    ScalarInAddressed,
    /// A mode changes what the lowering would do.
    #[error("VGPR indexing, VSKIP or `s_set_vgpr_msb` may be on here; turn it off first")]
    InMode,
    /// The frame is larger than the hardware allows.
    #[error("with this slot a work-item needs {needed} bytes of scratch, over the limit of {limit}")]
    TooLarge {
        /// The bytes up to the end of the slot.
        needed: u64,
        /// The most bytes of scratch that the target gives a work-item.
        limit: u32,
    },
    /// The request needs scratch, and there is no way to it.
    #[error("this needs scratch, but {0}")]
    NoScratch(&'static str),
    /// The request needs a register, and none can be freed.
    #[error("this needs a free {0}, and every one is live here")]
    NoRegister(&'static str),
    /// From [`lower`](super::lower): the code can't be laid out.
    #[error(transparent)]
    Layout(crate::Error),
    /// From [`lower`](super::lower): no descriptor can state what the kernel needs.
    #[error("{0}")]
    Descriptor(String),
    /// A fault of wavesim.
    #[error("internal error: {0}")]
    Internal(String),
}

impl Refusal {
    pub(super) fn at(self, address: u64) -> Error {
        Error { subject: Subject::Code(address), cause: self }
    }
}
