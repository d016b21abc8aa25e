//! The bit fields of encodings. `tables/formats.txt` says where each format keeps them.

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
    Abid,
    Blgp,
    /// The bits of `blgp` on the MFMAs that use them to negate A, B and C.
    BlgpNeg,
    /// gfx1250 f8f6f4 WMMA.
    MatrixAFormat,
    MatrixBFormat,
    MatrixAScale,
    MatrixBScale,
    MatrixAScaleFormat,
    MatrixBScaleFormat,
    MatrixAReuse,
    MatrixBReuse,
    IndexKey,
    /// The threshold on expcnt that a VINTERP waits for.
    WaitExp,
    /// LDSDIR: `wait_vdst`, `wait_va_vdst`.
    WaitVdst,
    /// Whether an LDSDIR of gfx12 may skip its wait for `vm_vsrc`.
    WaitVmVsrc,
    /// An attribute's number, with its channel in bits 7:6.
    Attr,
    High,
    ExportTarget,
    ExportDone,
    /// The sources that an export sends, a bit for each.
    Enable,
    Compr,
    Vm,
    RowEn,

    /// Source modifiers: bit 0 is for `src0`, bit 1 for `src1` and bit 2 for `src2`.
    Neg,
    Abs,
    Sext,
    NegLo,
    NegHi,
    /// As above; in VOP3, bit 3 is for the result.
    OpSel,
    OpSelHi,
    Clamp,
    Omod,
    Bitop3,
    /// The byte that an fp8 or bf8 conversion writes or reads.
    ByteSel,
    /// The bits of `byte_sel` in the conversions that read a byte.
    SourceByteSel,
    ScaleSel,
    DppCtrl,
    Dpp8,
    RowMask,
    BankMask,
    BoundCtrl,
    Fi,
    DstSel,
    DstUnused,
    Src0Sel,
    Src1Sel,

    Gds,
    Lds,
    Offen,
    Idxen,
    Addr64,
    /// Up to gfx9, the data format with the number format in bits 6:4.
    Format,
    Glc,
    Slc,
    Dlc,
    Scc,
    Sc0,
    Sc1,
    Nt,
    Th,
    Scope,
    Nv,
    ScaleOffset,
    Tfe,
    Lwe,
    Dmask,
    Dim,
    Unorm,
    Da,
    R128,
    A16,
    D16,

    /// The opcode's number.
    Op,
    /// The raw fields of operands. [`Inst::operand`](super::Inst::operand) says what they stand for.
    Vdst,
    Sdst,
    Src0,
    Src1,
    Src2,
    Scale0,
    Scale1,
    /// The third source field of the instruction that loads a WMMA's scales.
    UnusedSrc,
    Sdata,
    Sbase,
    Saddr,
    Srsrc,
    Ssamp,
    Soffset,
    Vaddr,
    Vaddr1,
    Vaddr2,
    Vaddr3,
    Vaddr4,
    Vdata,
    Vdata1,
    Vdata2,
    Vdata3,
    /// Bits that say what an operand's field means.
    Acc,
    Acc0,
    Acc1,
    Imm,
    Soe,
    Sve,
    Nsa,
    /// Operands that have no bits in the format.
    Vcc,
    Literal,
}

impl Field {
    pub(super) const COUNT: usize = Field::Literal as usize + 1;

    /// For an ALU operand, its bit in `neg`, `abs`, `sext` and `op_sel`.
    #[inline]
    pub(super) fn modifier_bit(self) -> u32 {
        match self {
            Field::Src0 => 1,
            Field::Src1 => 2,
            Field::Src2 => 4,
            _ => 8,
        }
    }
}

/// The longest encoding.
pub(super) type Words = [u32; 5];

/// Where a field is. A field that a format lacks has no bits: it reads as zero, and writing it does nothing.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bits {
    /// The lowest bit and the width of each part, lowest part first. No part crosses a word.
    pub parts: [(u8, u8); 3],
    /// How many low bits of the value are left out.
    pub shift: u8,
}

impl Bits {
    pub const NONE: Bits = Bits { parts: [(0, 0); 3], shift: 0 };

    #[inline]
    pub fn exists(self) -> bool {
        self.parts[0].1 != 0
    }

    /// The bits of the value, with those left out.
    #[inline]
    pub fn width(self) -> u32 {
        u32::from(self.parts[0].1 + self.parts[1].1 + self.parts[2].1 + self.shift)
    }

    #[inline]
    pub fn get(&self, words: &Words) -> u32 {
        let part = |(low, width): (u8, u8)| words[usize::from(low / 32 % 4)] >> (low % 32) & !(u32::MAX << width);
        let [first, second, third] = self.parts;
        let mut value = part(first);
        if second.1 != 0 {
            value |= (part(second) | part(third) << second.1) << first.1;
        }
        value << self.shift
    }

    /// Stores as much of `value` as fits.
    pub fn set(self, words: &mut Words, value: u32) {
        let mut rest = value >> self.shift;
        for (low, width) in self.parts {
            let (word, mask) = (&mut words[usize::from(low / 32 % 4)], !(u32::MAX << width));
            *word = *word & !(mask << (low % 32)) | (rest & mask) << (low % 32);
            rest >>= width;
        }
    }
}
