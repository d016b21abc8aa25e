//! How the text spells each modifier.

use super::chip::{Chip, Quirks};
use super::field::Field;
use super::operand::Op;
use crate::{Generation, Traits};

/// What follows a modifier's name.
#[derive(Clone, Copy)]
pub(super) enum Syntax {
    /// The name stands alone, with no value.
    Flag,
    /// A number, left out if it is zero.
    Decimal,
    Hex,
    /// A number that is always printed.
    AlwaysDecimal,
    AlwaysHex,
    /// A name for each value, after a common prefix. The first is left out.
    Names(&'static str, &'static [&'static str]),
    AlwaysNames(&'static str, &'static [&'static str]),
    /// A bit for each operand.
    List,
    /// Something of its own.
    Special,
}

const SELECTS: Syntax = Syntax::AlwaysNames("", &["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"]);
const MATRIX_FORMATS: Syntax = Syntax::Names("MATRIX_FMT_", &["FP8", "BF8", "FP6", "BF6", "FP4"]);
const SCALE_ROWS: Syntax = Syntax::Names("MATRIX_SCALE_", &["ROW0", "ROW1"]);
const SCALE_FORMATS: Syntax = Syntax::Names("MATRIX_SCALE_FMT_", &["E8", "E5M3", "E4M3"]);
const DIMENSIONS: &[&str] = &["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];

/// A modifier's name and syntax.
pub(super) fn spelling(chip: Chip, field: Field) -> (&'static str, Syntax) {
    use Syntax::{AlwaysDecimal, AlwaysHex, AlwaysNames, Decimal, Flag, Hex, List, Names, Special};
    match field {
        Field::Offset => ("offset", Special),
        Field::Offset0 => ("offset0", Decimal),
        Field::Offset1 => ("offset1", Decimal),
        Field::Cbsz => ("cbsz", Decimal),
        Field::Abid => ("abid", Decimal),
        Field::Blgp => ("blgp", Decimal),
        Field::BlgpNeg => ("neg", List),
        Field::MatrixAFormat => ("matrix_a_fmt", MATRIX_FORMATS),
        Field::MatrixBFormat => ("matrix_b_fmt", MATRIX_FORMATS),
        Field::MatrixAScale => ("matrix_a_scale", SCALE_ROWS),
        Field::MatrixBScale => ("matrix_b_scale", SCALE_ROWS),
        Field::MatrixAScaleFormat => ("matrix_a_scale_fmt", SCALE_FORMATS),
        Field::MatrixBScaleFormat => ("matrix_b_scale_fmt", SCALE_FORMATS),
        Field::MatrixAReuse => ("matrix_a_reuse", Flag),
        Field::MatrixBReuse => ("matrix_b_reuse", Flag),
        Field::IndexKey => ("index_key", Decimal),
        Field::WaitExp => ("wait_exp", AlwaysDecimal),
        Field::WaitVdst if chip.since(Generation::Gfx12) => ("wait_va_vdst", AlwaysDecimal),
        Field::WaitVdst => ("wait_vdst", AlwaysDecimal),
        Field::WaitVmVsrc => ("wait_vm_vsrc", AlwaysDecimal),
        Field::High => ("high", Flag),
        Field::ExportDone => ("done", Flag),
        Field::Compr => ("compr", Flag),
        Field::Vm => ("vm", Flag),
        Field::RowEn => ("row_en", Flag),
        Field::NegLo => ("neg_lo", List),
        Field::NegHi => ("neg_hi", List),
        Field::OpSel => ("op_sel", List),
        Field::OpSelHi => ("op_sel_hi", List),
        Field::Clamp => ("clamp", Flag),
        Field::Omod => ("mul", Special),
        Field::Bitop3 => ("bitop3", Special),
        Field::ByteSel | Field::SourceByteSel => ("byte_sel", Decimal),
        Field::ScaleSel => ("scale_sel", Decimal),
        Field::DppCtrl => ("quad_perm", Special),
        Field::Dpp8 => ("dpp8", Special),
        Field::RowMask => ("row_mask", AlwaysHex),
        Field::BankMask => ("bank_mask", AlwaysHex),
        Field::BoundCtrl => ("bound_ctrl", Decimal),
        Field::Fi => ("fi", Special),
        Field::DstSel => ("dst_sel", SELECTS),
        Field::DstUnused => ("dst_unused", AlwaysNames("UNUSED_", &["PAD", "SEXT", "PRESERVE"])),
        Field::Src0Sel => ("src0_sel", SELECTS),
        Field::Src1Sel => ("src1_sel", SELECTS),
        Field::Gds => ("gds", Flag),
        Field::Lds => ("lds", Flag),
        Field::Offen => ("offen", Flag),
        Field::Idxen => ("idxen", Flag),
        Field::Addr64 => ("addr64", Flag),
        Field::Format => ("format", Special),
        Field::Glc => ("glc", Flag),
        Field::Slc => ("slc", Flag),
        Field::Dlc => ("dlc", Flag),
        Field::Scc => ("scc", Flag),
        Field::Sc0 => ("sc0", Flag),
        Field::Sc1 => ("sc1", Flag),
        Field::Nt => ("nt", Flag),
        Field::Th => ("th", Special),
        Field::Scope => ("scope", Names("SCOPE_", &["CU", "SE", "DEV", "SYS"])),
        Field::Nv => ("nv", Flag),
        Field::ScaleOffset => ("scale_offset", Flag),
        Field::Tfe => ("tfe", Flag),
        Field::Lwe => ("lwe", Flag),
        Field::Dmask => ("dmask", Hex),
        Field::Dim => ("dim", AlwaysNames("SQ_RSRC_IMG_", DIMENSIONS)),
        Field::Unorm => ("unorm", Flag),
        Field::Da => ("da", Flag),
        Field::R128 => ("r128", Flag),
        Field::A16 => ("a16", Flag),
        Field::D16 => ("d16", Flag),
        _ => ("", Special),
    }
}

/// The name of a value of `dpp_ctrl` and the number after it, if the chip has that control.
pub(super) fn dpp_control(chip: Chip, value: u32) -> Option<(&'static str, Option<u32>)> {
    let (low, is_rdna) = (value % 16, chip.since(Generation::Gfx10));
    Some(match value {
        0..=0xff => ("quad_perm", None),
        0x101..=0x10f => ("row_shl", Some(low)),
        0x111..=0x11f => ("row_shr", Some(low)),
        0x121..=0x12f => ("row_ror", Some(low)),
        0x130 if !is_rdna => ("wave_shl", Some(1)),
        0x134 if !is_rdna => ("wave_rol", Some(1)),
        0x138 if !is_rdna => ("wave_shr", Some(1)),
        0x13c if !is_rdna => ("wave_ror", Some(1)),
        0x140 => ("row_mirror", None),
        0x141 => ("row_half_mirror", None),
        0x142 if !is_rdna => ("row_bcast", Some(15)),
        0x143 if !is_rdna => ("row_bcast", Some(31)),
        0x150..=0x15f if is_rdna => ("row_share", Some(low)),
        0x150..=0x15f if chip.has(Quirks::EVEN_TUPLES) => ("row_newbcast", Some(low)),
        0x160..=0x16f if is_rdna => ("row_xmask", Some(low)),
        _ => return None,
    })
}

/// The name of a temporal hint, in two parts. It depends on the kind of access and on the scope.
pub(super) fn temporal_hint(op: &Op, value: u32, scope: u32) -> Option<(&'static str, &'static str)> {
    if op.is(Traits::ATOMIC) {
        let names = ["RT", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "", "CASCADE_NT"];
        return names.get(value as usize).filter(|name| !name.is_empty()).map(|&name| ("TH_ATOMIC_", name));
    }
    let stores = op.is(Traits::STORE);
    let name = match value {
        3 if scope == 3 => "BYPASS",
        3 if stores => "WB",
        7 if stores => "NT_WB",
        _ => ["RT", "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT"].get(value as usize)?,
    };
    Some((if stores { "TH_STORE_" } else { "TH_LOAD_" }, name))
}

/// Up to gfx9 a buffer format has two parts. From gfx10 on, assemblers still take them.
pub(super) const DATA_FORMATS: [&str; 16] = [
    "INVALID",
    "8",
    "16",
    "8_8",
    "32",
    "16_16",
    "10_11_11",
    "11_11_10",
    "10_10_10_2",
    "2_10_10_10",
    "8_8_8_8",
    "32_32",
    "16_16_16_16",
    "32_32_32",
    "32_32_32_32",
    "RESERVED_15",
];

pub(super) fn number_formats(chip: Chip) -> [&'static str; 8] {
    let sixth = if chip.since(Generation::Gfx8) { "RESERVED_6" } else { "SNORM_OGL" };
    ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", sixth, "FLOAT"]
}
