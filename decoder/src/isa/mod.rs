//! Instructions: decoding, encoding, printing and parsing, all driven by one row per opcode.

use crate::{Access, Kind, Regs, Role, Target, Traits, Unit};
use std::fmt;

/// One instruction. It holds its encoding, so it is encoded by [`Inst::words`].
#[derive(Clone, Copy, Debug)]
pub struct Inst {}

/// What an operand of an instruction stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// Registers.
    Regs(Regs),
    /// An inline constant, a literal or an immediate, extended to the operand's width.
    Const(u64),
    /// `null`.
    Null,
    /// A read-only source that no analysis follows, such as `src_shared_limit`.
    Other,
}

/// A bit field of an encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "named as in the ISA manuals")]
pub enum Field {
    /// SOPP and SOPK: the raw 16 bits, not sign-extended.
    Simm16,
    /// A memory instruction's byte offset, signed where the hardware takes it so.
    Offset,
    /// Two-address DS instructions.
    Offset0,
    Offset1,
    Cbsz,
    Blgp,
    /// gfx1250 f8f6f4 WMMA.
    MatrixAFormat,
    MatrixBFormat,
    /// VINTERP.
    WaitExp,
    /// LDSDIR: `wait_vdst`, `wait_va_vdst`.
    WaitVdst,
    /// gfx12 LDSDIR.
    WaitVmVsrc,
    ExportTarget,
    ExportDone,
    R128,
}

/// Bytes that are no instruction of the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// The code ends inside the instruction.
    #[error("the code ends inside an instruction")]
    Truncated,
    /// The target has no such instruction.
    #[error("unknown instruction {0:#010x}")]
    Unknown(u32),
}

/// Text that is no instruction of the target.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct ParseError {
    /// The bytes of the text that are at fault.
    pub span: std::ops::Range<usize>,
    /// What is wrong with them.
    pub cause: String,
}

/// What the assembler knows of an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// A constant.
    Known(i64),
    /// A value that layout or linking decides. It is encoded as zero, in a literal or a branch offset.
    Later,
}

/// Evaluates the expressions inside an instruction.
pub trait Expressions {
    /// Reads the longest expression at the start of `text`: its value and its length in bytes.
    /// Between the bars of `|x|`, `in_bars` is set and `|` is no operator.
    fn read(&mut self, text: &str, in_bars: bool) -> Result<(Value, usize), String>;
}

/// A hole in a parsed instruction, for a [`Value::Later`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hole {
    /// The expression, as bytes of the text.
    pub span: std::ops::Range<usize>,
    /// Where its value goes.
    pub place: Place,
}

/// Where the value of a [`Hole`] goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The 16-bit offset of a branch or call; the expression is its target.
    Branch,
    /// The 32-bit literal, which is the last word.
    Literal32,
    /// The 64-bit literal, which is the last two words.
    Literal64,
}

#[allow(unused_variables)]
impl Inst {
    /// Decodes the instruction at the start of `bytes`.
    pub fn decode(target: &Target, bytes: &[u8]) -> Result<Inst, DecodeError> {
        todo!()
    }
    /// Parses one instruction whose expressions are all plain numbers.
    pub fn parse(target: &Target, text: &str) -> Result<Inst, ParseError> {
        todo!()
    }
    /// Parses one instruction, with no label or comment.
    pub fn parse_with(
        target: &Target,
        text: &str,
        expressions: &mut dyn Expressions,
    ) -> Result<(Inst, Option<Hole>), ParseError> {
        todo!()
    }
    /// The encoding.
    pub fn words(&self) -> &[u32] {
        todo!()
    }
    /// The length of the encoding in bytes.
    pub fn size(&self) -> u32 {
        todo!()
    }
    /// The name, without a suffix for the encoding. For a VOPD pair, that of the first half.
    pub fn mnemonic(&self) -> &'static str {
        todo!()
    }
    /// Whether both have the same opcode in the same encoding (`_e32` and `_e64` differ).
    pub fn same_opcode(&self, other: &Inst) -> bool {
        todo!()
    }
    /// The unit that executes it.
    pub fn unit(&self) -> Unit {
        todo!()
    }
    /// Which singled-out instruction it is.
    pub fn kind(&self) -> Kind {
        todo!()
    }
    /// Its properties.
    pub fn traits(&self) -> Traits {
        todo!()
    }
    /// For an MFMA or WMMA, the shape and the input type that its name states.
    pub fn matrix(&self) -> Option<Matrix> {
        todo!()
    }
    /// For a memory access, the bytes that one lane moves (per address, if it has two).
    pub fn access_bytes(&self) -> u32 {
        todo!()
    }
    /// Every register that it reads or writes, implicit ones included.
    pub fn accesses(&self) -> &[Access] {
        todo!()
    }
    /// Lets control-flow recovery apply modes that earlier instructions set: VGPR banks and indexing.
    pub(crate) fn accesses_mut(&mut self) -> &mut [Access] {
        todo!()
    }
    /// Moves its VGPR operands to the banks that `s_set_vgpr_msb` selected (the low 8 bits of its immediate).
    pub(crate) fn apply_vgpr_msb(&mut self, msb: u8) {
        todo!()
    }
    /// The first operand in this role, constants included.
    pub fn operand(&self, role: Role) -> Option<Operand> {
        todo!()
    }
    /// A field's value, if the encoding has that field.
    pub fn field(&self, field: Field) -> Option<i64> {
        todo!()
    }
    /// The same instruction with one field changed, if it has the field and the value fits.
    pub fn with_field(&self, target: &Target, field: Field, value: i64) -> Option<Inst> {
        todo!()
    }
    /// The 32-bit literal that follows it, if any.
    pub fn literal(&self) -> Option<u32> {
        todo!()
    }
    /// The same instruction with another value in its 32-bit literal, if it has one.
    pub fn with_literal(&self, value: u32) -> Option<Inst> {
        todo!()
    }
    /// The text, in LLVM's spelling.
    pub fn text<'a>(&'a self, target: &'a Target) -> impl fmt::Display + 'a {
        ""
    }
}

/// What the name of a matrix instruction states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Matrix {
    /// The rows of the result.
    pub m: u8,
    /// The columns of the result.
    pub n: u8,
    /// The length of each dot product.
    pub k: u8,
    /// The independent blocks that one instruction computes, also where the name leaves them out.
    pub blocks: u8,
    /// The type of A and B.
    pub input: MatrixInput,
}

/// The element type of the inputs of a matrix instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are the types")]
pub enum MatrixInput {
    F64,
    F32,
    Xf32,
    F16,
    Bf16,
    /// `i8` and `iu8`.
    Int8,
    /// `iu4`.
    Int4,
    /// Any pair of fp8 and bf8.
    Float8,
    /// Chosen by format fields.
    F8f6f4,
    F4,
}
