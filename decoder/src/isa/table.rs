//! The opcode tables, which `build.rs` generates from the text under `tables/`.

use super::chip::Chip;
use super::field::{Bits, Field, Words};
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
        /// VGPRs.
        const V = 1;
        /// Half of a VGPR.
        const H = 1 << 1;
        /// AGPRs.
        const A = 1 << 2;
        /// Scalar registers.
        const S = 1 << 3;
        /// An inline constant.
        const I = 1 << 4;
        /// A literal.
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

/// The chip's symbols of one kind, by value.
pub(super) fn symbols(chip: Chip, kind: SymbolKind) -> impl Iterator<Item = &'static Symbol> {
    let from = &SYMBOLS[SYMBOLS.partition_point(|symbol| symbol.kind < kind)..];
    from.iter().take_while(move |symbol| symbol.kind == kind).filter(move |symbol| has(symbol.chips.into(), chip))
}

/// Tells a format by some bits. `first` and `second` are the opcode's bits and the start of the format's rows in
/// `BY_OPCODE`, for each half.
struct Selector {
    mask: u128,
    value: u128,
    first: (Bits, u16),
    second: Option<(Bits, u16)>,
}

#[allow(clippy::all, reason = "generated")]
mod generated {
    use super::{Bits, Class, Element, Extension, Field, Form, Format, Image, Implicit, Kind, Layout, Matrix};
    use super::{MatrixInput, Mode, Modifier, Role, Selector, Shape, Spec, Style, Symbol, SymbolKind, Takes};
    use super::{TraitBits, Traits, Unit, takes};
    use crate::class::{Arith::*, Condition::*, Relation::*, WaitForm::*};
    include!(concat!(env!("OUT_DIR"), "/tables.rs"));
}
use generated::{CHIPS, CLASSES, FORMS, SELECTORS, SYMBOLS};

/// A generated file of records, each of `N` 16-bit numbers.
struct Records<const N: usize>(&'static [[[u8; 2]; N]]);

impl<const N: usize> Records<N> {
    const fn new(bytes: &'static [u8]) -> Self {
        Records(bytes.as_chunks().0.as_chunks().0)
    }

    #[inline]
    fn get(&self, index: usize) -> [usize; N] {
        Self::unpack(&self.0[index])
    }

    #[inline]
    fn unpack(record: &[[u8; 2]; N]) -> [usize; N] {
        std::array::from_fn(|at| u16::from_le_bytes(record[at]).into())
    }
}

macro_rules! records {
    ($file:literal) => {
        Records::new(include_bytes!(concat!(env!("OUT_DIR"), "/", $file)))
    };
}

/// Chips, form, class, name, opcode, and the suffix above a bit that says that the next row has the same opcode.
static ROWS: Records<6> = records!("rows.bin");
/// By generation and top nine bits: how many selectors, and the first.
static BY_TOP_BITS: Records<2> = records!("by_top_bits.bin");
/// The first row of each opcode number, or 0xffff.
static BY_OPCODE: Records<1> = records!("by_opcode.bin");
/// Sorted: half the place in `NAMES`, the length, the first of its `NAMED_ROWS`, and how many.
static BY_NAME: Records<4> = records!("by_name.bin");
/// A row, and the chips on which the name means it.
static NAMED_ROWS: Records<2> = records!("named_rows.bin");
static NAMES: &str = include_str!(concat!(env!("OUT_DIR"), "/names.txt"));

#[inline]
fn has(chips: usize, chip: Chip) -> bool {
    CHIPS[chips] >> chip.bit() & 1 != 0
}

#[inline]
fn name([place, length, ..]: [usize; 4]) -> &'static str {
    &NAMES[place * 2..place * 2 + length]
}

/// Every mnemonic and alias of every chip.
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    BY_NAME.0.iter().map(|record| name(Records::unpack(record)))
}

/// One opcode in one encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Row(u16);

impl Row {
    /// The second half of an instruction that has only one.
    pub const NONE: Row = Row(u16::MAX);

    /// The rows that `words` encode: two for a VOPD pair.
    #[inline]
    pub fn find(chip: Chip, words: &Words) -> Option<[Row; 2]> {
        let [count, first] = BY_TOP_BITS.get(chip.generation as usize * 512 + (words[0] >> 23) as usize);
        let low = u128::from(words[0]) | u128::from(words[1]) << 32 | u128::from(words[2]) << 64;
        let row = |(bits, start): &(Bits, u16)| {
            let [mut number] = BY_OPCODE.get(usize::from(*start) + bits.get(words) as usize);
            loop {
                let [chips, .., flags] = Records::unpack(ROWS.0.get(number)?);
                if has(chips, chip) {
                    return Some(Row(number as u16));
                }
                number = (flags & 1 != 0).then_some(number + 1)?;
            }
        };
        let mut matching = SELECTORS[first..first + count].iter().filter(|s| low & s.mask == s.value);
        matching.find_map(|s| Some([row(&s.first)?, s.second.as_ref().map_or(Some(Row::NONE), row)?]))
    }

    /// The rows that a lower-case name means on the chip, in the order in which to try them.
    pub fn named(chip: Chip, wanted: &str) -> impl Iterator<Item = Row> + Clone + use<> {
        let found = BY_NAME.0.binary_search_by(|record| name(Records::unpack(record)).cmp(wanted));
        let [_, _, first, count] = found.map_or([0; 4], |index| BY_NAME.get(index));
        let entries = (first..first + count).map(|index| NAMED_ROWS.get(index));
        entries.filter(move |&[_, chips]| has(chips, chip)).map(|[row, _]| Row(row as u16))
    }

    /// Every row of the chip.
    pub fn all(chip: Chip) -> impl Iterator<Item = Row> {
        (0..ROWS.0.len()).filter(move |&row| has(ROWS.get(row)[0], chip)).map(|row| Row(row as u16))
    }

    #[inline]
    fn record(self) -> [usize; 6] {
        ROWS.get(self.0.into())
    }

    #[inline]
    pub fn form(self) -> &'static Form {
        &FORMS[self.record()[1]]
    }

    #[inline]
    pub fn class(self) -> &'static Class {
        &CLASSES[self.record()[2]]
    }

    #[inline]
    pub fn mnemonic(self) -> &'static str {
        name(BY_NAME.get(self.record()[3]))
    }

    pub fn opcode(self) -> u32 {
        self.record()[4] as u32
    }

    /// What the printed name adds to the mnemonic.
    #[inline]
    pub fn suffix(self) -> &'static str {
        ["", "_e32", "_e64", "_sdwa", "_dpp", "_e64_dpp"][self.record()[5] >> 1]
    }
}
