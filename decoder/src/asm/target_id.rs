//! The target that text names, in the spellings of every LLVM version.

use super::Cause;
use super::cursor::Cursor;
use super::lines::Block;
use crate::object::Abi;
use crate::target::TargetError;
use crate::{Processor, Setting, Target};

/// Reads `amdgcn-amd-amdhsa--gfx90a:xnack-`, `amdgpu9.50-amd-amdhsa-unknown-gfx950` or `...-gfx906+xnack`.
pub(super) fn parse(id: &str) -> Result<(Target, Abi), Cause> {
    let start = id.find("gfx").ok_or_else(|| TargetError::Processor(id.to_owned()))?;
    let (triple, rest) = id.split_at(start);
    let runtimes = [("amdhsa", Abi::Hsa), ("amdpal", Abi::Pal), ("mesa3d", Abi::Mesa)];
    let abi = runtimes.into_iter().find(|(name, _)| triple.contains(name)).map_or(Abi::Unspecified, |(_, abi)| abi);
    // These early names of gfx942 have its instructions and hazards. LLVM has dropped them, and kernels have not.
    let rest = rest.replace("gfx940", "gfx942").replace("gfx941", "gfx942");
    let target = if rest.contains(':') {
        rest.parse()
    } else {
        rest.replace("+xnack", ":xnack+").replace("+sram-ecc", ":sramecc+").parse()
    };
    Ok((target?, abi))
}

/// `named`, with the features that it leaves open taken from `wanted`.
pub(super) fn merge(named: Target, wanted: Target) -> Result<Target, Cause> {
    if named.processor != wanted.processor {
        return Err(Cause::TargetConflict { named: named.processor.name, wanted: wanted.processor.name });
    }
    let either = |named, wanted| if named == Setting::Any { wanted } else { named };
    Ok(Target { xnack: either(named.xnack, wanted.xnack), sramecc: either(named.sramecc, wanted.sramecc), ..wanted })
}

/// The target that a file names in a directive or in its metadata. Mesa's comes after all the code.
pub(super) fn search(block: &Block) -> Option<Target> {
    block.lines.iter().find_map(|line| {
        let mut cursor = Cursor::new(block.text(line));
        let id = match cursor.word() {
            ".amdgcn_target" | ".amd_amdgpu_isa" => cursor.quoted().ok()?,
            "amdhsa.target" if cursor.eat(b':') => cursor.rest().trim_matches(['\'', '"']),
            _ => return None,
        };
        Some(parse(id).ok()?.0)
    })
}

/// The major, minor and stepping numbers: 9, 0 and 10 for gfx90a.
pub(super) fn version(processor: &Processor) -> [i64; 3] {
    let number = |digits: &str, radix| i64::from_str_radix(digits, radix).unwrap_or(0);
    let name = processor.name.trim_start_matches("gfx");
    match name.strip_suffix("-generic") {
        Some(family) => {
            let (major, minor) = family.split_once('-').unwrap_or((family, "0"));
            [number(major, 10), number(minor, 10), 0]
        }
        None => {
            let (major, rest) = name.split_at(name.len() - 2);
            [number(major, 10), number(&rest[..1], 16), number(&rest[1..], 16)]
        }
    }
}
