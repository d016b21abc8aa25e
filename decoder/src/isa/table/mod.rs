//! What the opcode tables hold, which `build.rs` generates from the text under `tables/`.

mod lookup;

pub(super) use lookup::{Row, names, symbols};

use super::field::{Bits, Field};
use super::{Matrix, MatrixInput};
use crate::reg::Mode;
use crate::{Kind, Role, Traits, Unit};

/// An encoding format, named as in `tables/formats.txt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Scaled,
    Scaled16,
    ScaleLoad,
    ScaleLoad16,
    Vopdx,
    Vopdy,
    Vopd3x,
    Vopd3y,
    Vintrp,
    Vinterp,
    Ldsdir,
    Ds,
    Mubuf,
    Mtbuf,
    Vbuffer,
    Mimg,
    Vimage,
    Vsample,
    Flat,
    Global,
    Scratch,
    Exp,
}

/// The word that some VALU formats take in place of a literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extension {
    None,
    Sdwa,
    Dpp,
    Dpp8,
}

/// A format in one generation.
pub(super) struct Layout {
    pub format: Format,
    pub extension: Extension,
    pub words: u8,
    fields: [Bits; Field::COUNT],
}

impl Layout {
    const fn new(format: Format, extension: Extension, words: u8, mut listed: &[(Field, Bits)]) -> Layout {
        let mut fields = [Bits::NONE; Field::COUNT];
        while let [(field, bits), rest @ ..] = listed {
            fields[*field as usize] = *bits;
            listed = rest;
        }
        Layout { format, extension, words, fields }
    }

    #[inline]
    pub fn bits(&self, field: Field) -> &Bits {
        &self.fields[field as usize]
    }

    /// Whether this is VOP1, VOP2 or VOPC, with or without an extension.
    #[inline]
    pub fn is_short_vop(&self) -> bool {
        matches!(self.format, Format::Vop1 | Format::Vop2 | Format::Vopc)
    }
}

/// How an immediate operand is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    Hex,
    /// In hex, and sign-extended by the hardware.
    Signed,
    /// In decimal up to 64, then in hex.
    Short,
    /// In decimal, and left out if zero.
    Optional,
    Branch,
    Waitcnt,
    Depctr,
    Delay,
    /// In hex. The text may also name the bit, as in `{ export_ready: 1 }`.
    Event,
    Hwreg,
    Message,
    IndexMode,
    Version,
    Attr,
    Parameter,
    Target,
}

/// What decides whether an operand is there, and how many registers it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// The row alone.
    Fixed,
    /// A lane mask: the wave size.
    Mask,
    /// VCC, written out in the text although no field holds it.
    Vcc,
    /// The result of an SDWA compare: VCC unless the field's top bit is set.
    SdwaMask,
    /// The result of VOPDY, whose low bit comes from VOPDX.
    SecondResult,
    /// The inputs of an f8f6f4 instruction: their formats.
    MatrixA,
    MatrixB,
    /// Left out if it is `null`.
    Optional,
    FlatResult,
    FlatAddress,
    FlatBase,
    BufferAddress,
    BufferData,
    /// An SGPR, an immediate or both.
    ScalarOffset,
    ImageAddress,
    ImageData,
    ExportSource,
    /// A constant that always follows the instruction.
    Literal,
    Immediate(Style),
}

/// The type of an operand, which decides how constants are encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Element {
    I16,
    F16,
    Bf16,
    I32,
    F32,
    I64,
    F64,
    PackedI16,
    PackedF16,
    PackedBf16,
    /// Two f16 for which no inline constant is used.
    PackedRaw,
    /// Two f16, both of which an inline constant fills.
    RepeatedF16,
    PackedI32,
    PackedF32,
}

bitflags::bitflags! {
    /// What an operand may be, by the letters of the tables, and the source modifiers that it may have.
    #[derive(Clone, Copy, Debug)]
    pub(super) struct Takes: u16 {
        /// The operand may be a VGPR.
        const V = 1;
        /// Half of a VGPR.
        const H = 1 << 1;
        /// It may be an AGPR.
        const A = 1 << 2;
        /// It may be a scalar register.
        const S = 1 << 3;
        /// An inline constant.
        const I = 1 << 4;
        /// It may be a literal.
        const K = 1 << 5;
        const NEG = 1 << 6;
        const ABS = 1 << 7;
        const SEXT = 1 << 8;
        /// A 32-bit literal is sign-extended to its 64 bits.
        const SIGNED = 1 << 9;
        /// Of the scalar registers, only M0.
        const M = 1 << 10;
    }

    /// The registers that an opcode touches without naming them.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Implicit: u16 {
        const READS_EXEC = 1;
        const READS_VCC = 1 << 1;
        const READS_VCCZ = 1 << 2;
        const READS_M0 = 1 << 3;
        const READS_SCC = 1 << 4;
        const READS_FLAT_SCR = 1 << 5;
        const WRITES_EXEC = 1 << 6;
        const WRITES_VCC = 1 << 7;
        const WRITES_M0 = 1 << 8;
        const WRITES_SCC = 1 << 9;
    }
}

const fn takes(all: &[Takes]) -> Takes {
    match all {
        [first, rest @ ..] => first.union(takes(rest)),
        [] => Takes::empty(),
    }
}

/// One operand of an opcode.
pub(super) struct Spec {
    pub field: Field,
    pub bits: Bits,
    pub shape: Shape,
    pub takes: Takes,
    /// Turns the field into a source number, in which VGPRs start at 256, and back.
    pub flip: u16,
    /// Its registers, unless the shape says otherwise.
    pub count: u8,
    pub element: Element,
    pub role: Option<Role>,
    pub mode: Mode,
}

/// One modifier of an opcode.
pub(super) struct Modifier {
    pub field: Field,
    pub required: bool,
    /// The text shows it even if it is zero.
    pub always: bool,
    /// For a list such as `op_sel`, the bit of the field that each element is; 255 if it has none.
    pub elements: &'static [u8],
    pub default: u32,
}

impl Modifier {
    /// The elements of a list. MFMA's `neg` has all three.
    pub fn list(&self) -> &'static [u8] {
        if self.field == Field::BlgpNeg { &[0, 1, 2] } else { self.elements }
    }
}

/// Bits that give an instruction traits when any of them is set.
pub(super) struct TraitBits {
    pub word: u8,
    pub mask: u32,
    pub traits: Traits,
}

/// The operands and modifiers that some opcodes share.
pub(super) struct Form {
    pub layout: &'static Layout,
    pub operands: &'static [Spec],
    pub modifiers: &'static [Modifier],
    pub trait_bits: &'static [TraitBits],
    /// The encoding with no opcode or operand, and with default modifiers.
    pub base: [u32; 4],
    pub implicit: Implicit,
}

impl Form {
    pub fn modifier(&self, field: Field) -> Option<&'static Modifier> {
        self.modifiers.iter().find(|modifier| modifier.field == field)
    }
}

/// What an image opcode's address holds.
pub(super) struct Image {
    /// Offset, bias and compare value: a register each.
    pub extra: u8,
    pub coordinates: bool,
    /// A level of detail, a clamp or a mip level.
    pub level: bool,
    pub gradients: bool,
    pub g16: bool,
    /// It returns four values, whatever the dmask.
    pub gather: bool,
    /// For a ray query, the registers of each part of the address.
    pub ray: &'static [u8],
}

impl Image {
    const NONE: Image =
        Image { extra: 0, coordinates: false, level: false, gradients: false, g16: false, gather: false, ray: &[] };
}

/// What analyses ask of an opcode.
pub(super) struct Class {
    pub unit: Unit,
    pub kind: Kind,
    pub traits: Traits,
    pub bytes: u8,
    /// A compare-and-swap, which returns half as much as it sends.
    pub compares: bool,
    /// A load that transposes a matrix.
    pub transposes: bool,
    /// It runs on the pipeline for 64-bit operands, whose DPP can only broadcast a lane.
    pub only_broadcasts: bool,
    pub matrix: Option<Matrix>,
    pub image: Image,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SymbolKind {
    Format,
    Hwreg,
    Message,
}

/// The name of a value of an immediate.
pub(super) struct Symbol {
    kind: SymbolKind,
    pub value: u16,
    pub name: &'static str,
    chips: u16,
}
