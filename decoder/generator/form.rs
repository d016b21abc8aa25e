//! Turns a row's operands and modifiers into a `Form`: their roles, their shapes and their default bits.

use super::class::unit;
use super::rows::{Operand, Row};
use super::{Pool, camel_case};

/// The Rust of the parts that forms share.
#[derive(Default)]
pub struct Parts {
    pub specs: Pool<String>,
    pub modifiers: Pool<String>,
    pub tests: Pool<String>,
}

fn is_alu(row: &Row) -> bool {
    matches!(unit(row), "Salu" | "Control" | "Valu")
}

fn shape(row: &Row, operand: &Operand) -> String {
    let (unit, (format, extension)) = (unit(row), row.layout.split_name());
    let is_flat = matches!(unit, "Flat" | "Global" | "Scratch");
    let name = match operand.field {
        "literal" => "Literal",
        _ if operand.usage.is_empty() => return format!("Immediate(Style::{})", camel_case(operand.kind)),
        "vcc" => "Vcc",
        "sdst" if extension == "SDWA" => "SdwaMask",
        _ if operand.kind == "mask" => "Mask",
        "vdst" if format == "VOPDY" => "SecondResult",
        "src0" if row.mnemonic.ends_with("f8f6f4") => "MatrixA",
        "src1" if row.mnemonic.ends_with("f8f6f4") => "MatrixB",
        "vaddr2" | "vaddr3" if unit == "Tensor" => "Optional",
        "vdst" if is_flat && operand.writes() => "FlatResult",
        "vaddr" if is_flat && row.operand("saddr").is_some() => "FlatAddress",
        "saddr" if is_flat => "FlatBase",
        "vaddr" if unit == "Buffer" => "BufferAddress",
        "vdata" | "sdata" if matches!(unit, "Buffer" | "Smem") => "BufferData",
        "soffset" if unit == "Smem" && row.operand("offset").is_none() => "ScalarOffset",
        "vaddr" if unit == "Image" => "ImageAddress",
        "vdata" if unit == "Image" => "ImageData",
        _ if unit == "Export" => "ExportSource",
        _ => "Fixed",
    };
    name.to_owned()
}

/// `sources` counts the ALU sources so far.
fn role(row: &Row, operand: &Operand, sources: &mut usize) -> Option<String> {
    let is_number = matches!(operand.kind, "hex" | "short" | "decimal" | "signed" | "index_mode");
    let role = match operand.field {
        _ if operand.role.is_some() => operand.role?,
        _ if operand.usage.is_empty() && operand.field != "literal" && !(is_number && is_alu(row)) => return None,
        _ if operand.kind == "mask" && operand.writes() => "MaskOut",
        _ if operand.kind == "mask" => "MaskIn",
        "vdst" | "sdst" if operand.writes() => "Dst",
        "scale0" | "scale1" => "Index",
        _ if is_alu(row) => {
            *sources += 1;
            return Some(format!("Src{}", *sources - 1));
        }
        _ if unit(row) == "Tensor" => "Base",
        "vaddr" | "vdst" => "Address",
        "saddr" | "sbase" | "srsrc" => "Base",
        "ssamp" => "Sampler",
        "soffset" => "Offset",
        _ if operand.writes() && !row.has("ATOMIC") => "Dst",
        _ => "Data",
    };
    Some(role.to_owned())
}

fn mode(row: &Row, operand: &Operand, role: Option<&str>) -> String {
    let mut parts = operand.usage.split('+');
    // LLVM ties the results of some memory instructions, but the hardware doesn't read them.
    let usage = match (parts.next(), role) {
        (_, Some("Dst")) if !is_alu(row) => "Mode::WRITE",
        (_, Some("Data")) => "Mode::READ",
        (Some("w"), _) => "Mode::WRITE",
        (Some("rw"), _) => "Mode::READ.union(Mode::WRITE)",
        _ => "Mode::READ",
    };
    let extras = parts.map(|part| match part {
        "low" => "LOW_HALF",
        "high" => "HIGH_HALF",
        _ => "INDEXED",
    });
    let extras = extras
        .chain((operand.field == "vcc").then_some("IMPLICIT"))
        .chain(row.layout.name.ends_with('Y').then_some("SECOND"));
    extras.fold(usage.to_owned(), |code, name| format!("{code}.union(Mode::{name})"))
}

fn spec(row: &Row, operand: &Operand, sources: &mut usize) -> String {
    let (layout, role) = (row.layout, role(row, operand, sources));
    let bits = layout.field(operand.field);
    let takes_literal = layout.generation >= 10 || layout.words == 1;
    let letters = operand.files.chars().filter(|&letter| match letter {
        'i' => !operand.writes(),
        'k' => !operand.writes() && takes_literal,
        _ => true,
    });
    let mut names: Vec<String> = letters.map(|letter| letter.to_uppercase().to_string()).collect();
    names.extend(operand.modifiers.iter().map(|name| name.to_uppercase()));
    names.extend((operand.kind == "i64" && row.mnemonic.contains("_i64")).then(|| "SIGNED".to_owned()));
    let is_vector = operand.files.contains(['v', 'a', 'h']);
    let element = match operand.kind.split('/').next().unwrap_or_default() {
        kind @ ("i16" | "f16" | "bf16" | "f32" | "i64" | "f64") => camel_case(kind),
        "pkf16" if row.mnemonic == "v_pk_fmac_f16" && layout.generation >= 11 => "RepeatedF16".to_owned(),
        kind if kind.starts_with("pk") => format!("Packed{}", camel_case(&kind[2..])),
        _ if operand.width() == 64 => "I64".to_owned(),
        _ => "I32".to_owned(),
    };
    format!(
        "Spec{{field:Field::{},bits:{},shape:Shape::{},takes:takes(&[{}]),flip:{},count:{},element:Element::{element},\
         role:{},mode:{}}}",
        camel_case(operand.field),
        bits.code(),
        shape(row, operand),
        names.iter().map(|name| format!("Takes::{name},")).collect::<String>(),
        if is_vector && (bits.width() < 9 || layout.name.ends_with("SDWA")) { 256 } else { 0 },
        operand.width().div_ceil(32),
        role.as_ref().map_or("None".to_owned(), |role| format!("Some(Role::{role})")),
        mode(row, operand, role.as_deref()),
    )
}

/// A modifier as a row writes it: `glc`, `gds!` (required) or `op_sel_hi[01]*` (a list, all ones by default).
struct Modifier {
    name: &'static str,
    required: bool,
    /// The text shows it even if it is zero.
    always: bool,
    /// For each element of a list, the bit of the field that it is, or 255.
    elements: Vec<u8>,
    default: u32,
}

impl Modifier {
    fn parse(row: &Row, text: &'static str) -> Modifier {
        let (name, list) = text.trim_end_matches(['!', '*', ']']).split_once('[').unwrap_or((text, ""));
        // An accumulator that is the result shows the result's half.
        let is_tied_half = row.mnemonic == "v_fmac_f16" && list == "01-3";
        let list = if is_tied_half { "0133" } else { list };
        let elements: Vec<u8> = list.bytes().map(|digit| digit.checked_sub(b'0').unwrap_or(255)).collect();
        let name = name.trim_end_matches('!');
        // LLVM leaves this list out only if it is all ones, but a scaled MFMA has no bit for its last element.
        let is_scale_select = name == "op_sel_hi" && row.layout.name == "SCALED";
        let default = match name {
            _ if is_scale_select => 0,
            _ if text.ends_with('*') => list_mask(&elements),
            "row_mask" | "bank_mask" => 15,
            "dst_sel" | "src0_sel" | "src1_sel" => 6,
            "dst_unused" => 2,
            "format" => 1,
            "fi" => u32::from(row.layout.name.ends_with("DPP8")),
            _ => 0,
        };
        let required = text.ends_with('!') || matches!(name, "dpp_ctrl" | "dpp8");
        let always = is_scale_select || matches!(name, "dim" | "wait_exp" | "wait_vdst" | "wait_vm_vsrc");
        Modifier { name, required, always, elements, default }
    }
}

fn list_mask(elements: &[u8]) -> u32 {
    elements.iter().filter(|&&bit| bit < 32).fold(0, |mask, bit| mask | 1 << bit)
}

/// The bits that give the instruction a trait when any of them is set.
fn trait_bits(row: &Row, modifiers: &[Modifier]) -> [(&'static str, u128); 7] {
    let part = |name: &str, bits: u32| match modifiers.iter().find(|modifier| modifier.name == name) {
        Some(list) if !list.elements.is_empty() => row.layout.field(name).place(bits & list_mask(&list.elements)),
        Some(_) => row.layout.field(name).place(bits),
        None => 0,
    };
    let any = |names: &[&str]| names.iter().fold(0, |mask, name| mask | part(name, u32::MAX));
    let sources = row.operands.iter().flat_map(|operand| {
        let bit = ["src0", "src1", "src2"].iter().position(|field| *field == operand.field).map_or(0, |at| 1 << at);
        operand.modifiers.iter().map(move |name| row.layout.field(name).place(bit))
    });
    let modified = any(&["clamp", "omod", "op_sel", "neg_lo", "neg_hi", "blgp_neg"]);
    let format = row.layout.split_name().0;
    let rounds_to_byte = ["_sr_fp8_", "_sr_bf8_"].iter().any(|part| row.mnemonic.contains(part));
    let selects_byte = rounds_to_byte || row.mnemonic.starts_with("v_cvt_scalef32_pk_fp4_");
    let shifted = match format {
        "VOP3" if selects_byte => part("op_sel", 0b1100) | any(&["byte_sel"]),
        "VOP3" | "VINTERP" => part("op_sel", 0b1000),
        _ => 0,
    };
    let is_packed = format == "VOP3P" && !row.has("MFMA") && !row.has("WMMA") && row.operand("vdst").is_some();
    [
        ("MODIFIED", sources.fold(modified, |mask, bits| mask | bits)),
        ("SHIFTED_RESULT", shifted),
        ("PACKED_HIGH", if is_packed { part("op_sel_hi", 1) } else { 0 }),
        ("COHERENT", any(&["glc", "dlc", "scc", "sc0", "sc1", "scope"])),
        ("GDS", any(&["gds"])),
        ("TO_LDS", if row.has("LOAD") { any(&["lds"]) } else { 0 }),
        ("NSA", row.layout.field("nsa").mask()),
    ]
}

fn words(bits: u128) -> [u32; 4] {
    [0, 32, 64, 96].map(|low| (bits >> low) as u32)
}

/// The row's `Form`, as Rust.
pub fn code(row: &Row, layout: usize, parts: &mut Parts) -> String {
    let mut sources = 0;
    let specs = row.operands.iter().map(|operand| format!("S{},", parts.specs.add(spec(row, operand, &mut sources))));
    let specs: String = specs.collect();

    let mut modifiers: Vec<Modifier> = row.modifiers.iter().map(|text| Modifier::parse(row, text)).collect();
    // Where `lds` is required, it comes before the cache bits.
    if let Some(lds) = row.modifiers.iter().position(|&text| text == "lds!") {
        modifiers[1..=lds].rotate_right(1);
    }
    let mut base = row.layout.values[0] | row.fixed;
    let mut listed = String::new();
    for Modifier { name, required, always, elements, default } in &modifiers {
        let bits = row.layout.field(name);
        base =
            base & !bits.place(if elements.is_empty() { u32::MAX } else { list_mask(elements) }) | bits.place(*default);
        let field = camel_case(name);
        listed += &format!(
            "Modifier{{field:Field::{field},required:{required},always:{always},elements:&{elements:?},default:{default}}},"
        );
    }

    let mut tests = String::new();
    for (name, bits) in trait_bits(row, &modifiers) {
        for (word, mask) in words(bits).into_iter().enumerate().filter(|&(_, mask)| mask != 0) {
            tests += &format!("TraitBits{{word:{word},mask:{mask},traits:Traits::{name}}},");
        }
    }

    // A lane mask that the text names is an operand, whatever LLVM lists besides.
    let names_mask = |writes| row.operands.iter().any(|operand| operand.kind == "mask" && operand.writes() == writes);
    let implicit = row.implicit.iter().filter(|name| match **name {
        "reads:vcc" => !names_mask(false),
        "writes:vcc" => !names_mask(true),
        _ => true,
    });
    format!(
        "Form{{layout:&LAYOUTS[{layout}],operands:&[{specs}],modifiers:M{},trait_bits:T{},base:{:?},\
         implicit:Implicit::empty(){}}}",
        parts.modifiers.add(listed),
        parts.tests.add(tests),
        words(base),
        implicit.map(|name| format!(".union(Implicit::{})", name.replace(':', "_").to_uppercase())).collect::<String>(),
    )
}
