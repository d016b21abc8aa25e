//! The arithmetic of a wave: its registers, and every instruction that touches nothing else.
//!
//! [`Op::new`] decodes an instruction once, and [`Op::execute`] applies it to [`Registers`].

pub mod float;
mod registers;
mod simd;

pub use float::FloatMode;
pub use registers::{Lanes, Registers};
pub use simd::Simd;

use decoder::{Inst, Target};

/// An instruction whose result the simulator can't vouch for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{mnemonic}` {cause}")]
pub struct Unsupported {
    /// Its name.
    pub mnemonic: &'static str,
    /// The rest of the sentence.
    pub cause: &'static str,
}

/// One SALU or VALU instruction, with its operands resolved.
#[derive(Clone, Debug)]
pub struct Op(std::convert::Infallible);

impl Op {
    /// Prepares an instruction that touches only registers. On gfx1250, `inst` must have its VGPR banks applied.
    pub fn new(inst: &Inst, _target: &Target) -> Result<Op, Unsupported> {
        Err(Unsupported { mnemonic: inst.mnemonic(), cause: "has no semantics in the simulator" })
    }

    /// Executes it.
    #[inline]
    pub fn execute(&self, _registers: &mut Registers) {
        match self.0 {}
    }
}
