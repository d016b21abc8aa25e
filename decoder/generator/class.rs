//! What a row's format and name say of its class: the unit, the size of an access, and matrix and image shapes.

use super::rows::Row;

pub fn unit(row: &Row) -> &'static str {
    match row.layout.name {
        _ if row.mnemonic.starts_with("v_") => "Valu",
        _ if row.mnemonic.starts_with("tensor_") => "Tensor",
        "SOPP" => "Control",
        "SMEM" => "Smem",
        "MUBUF" | "MTBUF" | "VBUFFER" => "Buffer",
        "MIMG" | "VIMAGE" | "VSAMPLE" => "Image",
        "FLAT" => "Flat",
        "GLOBAL" => "Global",
        "SCRATCH" => "Scratch",
        "DS" => "Ds",
        "LDSDIR" => "LdsDir",
        "EXP" => "Export",
        _ => "Salu",
    }
}

/// The bytes that one lane moves for each address.
fn access_bytes(row: &Row, words: &[&str]) -> u32 {
    if !row.has("LOAD") && !row.has("STORE") || matches!(unit(row), "Image" | "Tensor") {
        return 0;
    }
    if transposes(words) || words.contains(&"pk") {
        return row.operand("vdst").map_or(4, |result| result.width() / 8);
    }
    if words.contains(&"format") {
        return words[words.len() - 1].len() as u32 * if words.contains(&"d16") { 2 } else { 4 };
    }
    let size = |word: &&str| match *word {
        "byte" | "ubyte" | "sbyte" => Some(1),
        "short" | "ushort" | "sshort" => Some(2),
        "x2" => Some(8),
        "block" => Some(128),
        _ if word.starts_with("dwordx") => word[6..].parse().ok().map(|count: u32| count * 4),
        _ => word.strip_prefix(['b', 'i', 'u', 'f'])?.parse().ok().map(|bits: u32| bits / 8),
    };
    words.iter().rev().find_map(size).unwrap_or(4)
}

fn matrix(row: &Row, words: &[&str]) -> Option<String> {
    let place = words.iter().position(|word| word.matches('x').count() >= 2)?;
    let mut sizes = words[place].splitn(3, 'x');
    let (m, n, rest): (u32, u32, _) = (sizes.next()?.parse().ok()?, sizes.next()?.parse().ok()?, sizes.next()?);
    let (k, attached) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    let input = std::iter::once(&attached).chain(&words[place + 1..]).find_map(|word| match *word {
        "f64" | "f32" | "xf32" | "f16" | "bf16" | "f8f6f4" | "f4" => Some(super::camel_case(word)),
        "i8" | "iu8" => Some("Int8".to_owned()),
        "iu4" => Some("Int4".to_owned()),
        "fp8" | "bf8" => Some("Float8".to_owned()),
        _ => None,
    });
    let input = input.unwrap_or_else(|| panic!("{} names no input type", row.mnemonic));
    // The 64 lanes of an MFMA's result hold all of its blocks.
    let element = if input == "F64" { 64 } else { 32 };
    let blocks = if row.has("MFMA") { row.operand("vdst")?.width() * 64 / element / (m * n) } else { 1 };
    Some(format!("Some(Matrix{{m:{m},n:{n},k:{k},blocks:{blocks},input:MatrixInput::{input}}})"))
}

fn image(row: &Row, words: &[&str]) -> String {
    let count = |names: &[&str]| words.iter().filter(|word| names.contains(word)).count();
    let ray = match words[1] {
        "bvh" if words[2] == "dual" => "2,2,3,3,2",
        "bvh" => "1,1,3,3,3",
        "bvh64" => "2,1,3,3,3",
        "bvh8" => "2,2,3,3,1",
        _ => "",
    };
    format!(
        "Image{{extra:{},coordinates:{},level:{},gradients:{},g16:{},gather:{},ray:&[{ray}]}}",
        count(&["o", "b", "c"]),
        count(&["resinfo"]) == 0,
        count(&["l", "cl", "mip", "resinfo"]) > 0,
        count(&["d", "cd"]) > 0,
        count(&["g16"]) > 0,
        words[1].starts_with("gather4") || row.has("MSAA") && row.layout.generation >= 11,
    )
}

/// The row's `Class`, as Rust.
pub fn code(row: &Row) -> String {
    let words: Vec<&str> = row.mnemonic.split('_').collect();
    let mut traits: Vec<&str> = row.traits.iter().copied().collect();
    traits.extend(match row.layout.split_name() {
        (_, "DPP" | "DPP8") => Some("DPP"),
        (_, "SDWA") => Some("SDWA"),
        (format, _) => format.starts_with("VOPD").then_some("DUAL"),
    });
    format!(
        "Class{{unit:Unit::{},kind:Kind::{},traits:Traits::empty(){},bytes:{},compares:{},transposes:{},\
         only_broadcasts:{},
         matrix:{},image:{}}}",
        unit(row),
        row.kind,
        traits.iter().map(|name| format!(".union(Traits::{name})")).collect::<String>(),
        access_bytes(row, &words),
        row.mnemonic.contains("cmpswap"),
        transposes(&words),
        only_broadcasts(row),
        matrix(row, &words).unwrap_or("None".to_owned()),
        if unit(row) == "Image" { image(row, &words) } else { "Image::NONE".to_owned() },
    )
}

fn transposes(words: &[&str]) -> bool {
    words.iter().any(|word| matches!(*word, "tr" | "tr4" | "tr6" | "tr8" | "tr16"))
}

fn only_broadcasts(row: &Row) -> bool {
    let is_wide = row.operands.iter().any(|operand| operand.files.contains('v') && operand.width() == 64);
    let multiplies = matches!(row.mnemonic, "v_mul_lo_u32" | "v_mul_hi_u32" | "v_mul_hi_i32" | "v_mad_u32");
    row.layout.name.ends_with("DPP") && (is_wide || multiplies)
}
