//! The target that text names, in the spellings of every LLVM version.

use super::Cause;
use super::cursor::Cursor;
use super::lines::{Block, Line};
use crate::object::Abi;
use crate::target::TargetError;
use crate::{Processor, Setting, Target};

/// Reads `amdgcn-amd-amdhsa--gfx90a:xnack-`, `amdgpu9.50-amd-amdhsa-unknown-gfx950` or `...-gfx906+xnack`.
pub(crate) fn parse(id: &str) -> Result<(Target, Abi), Cause> {
    let start = id.find("gfx").ok_or_else(|| TargetError::Processor(id.to_owned()))?;
    let (triple, rest) = id.split_at(start);
    let runtimes = [("amdhsa", Abi::Hsa), ("amdpal", Abi::Pal), ("mesa3d", Abi::Mesa)];
    let abi = runtimes.into_iter().find(|(name, _)| triple.contains(name)).map_or(Abi::Unspecified, |(_, abi)| abi);
    let target: Result<Target, _> = if rest.contains(':') {
        rest.parse()
    } else {
        rest.replace("+xnack", ":xnack+").replace("+sram-ecc", ":sramecc+").parse()
    };
    // Kernels that still name a prototype are meant for the chips that were sold.
    Ok((target.map(|target| Target { processor: target.processor.as_sold(), ..target })?, abi))
}

/// Whether `id` is spelt as only LLVM 23 and later do: with the triple `amdgpu`, or with `unknown` for no environment.
pub(super) fn is_from_later_llvm(id: &str) -> bool {
    id.starts_with("amdgpu") || id.contains("-unknown-gfx")
}

/// `named`, with the features that it leaves open taken from `wanted`, which has the same processor.
pub(crate) fn merge(named: Target, wanted: Target) -> Result<Target, TargetError> {
    let either = |named, wanted| if named == Setting::Any { wanted } else { named };
    let (xnack, sramecc) = (either(named.xnack, wanted.xnack), either(named.sramecc, wanted.sramecc));
    let merged = Target { xnack, sramecc, ..wanted };
    named.stepping.map_or(Ok(merged), |stepping| merged.with_stepping(stepping))
}

/// Why text that names `named` can't be read for `wanted`, which an option gives. `top` is the text's own file.
pub(super) fn conflict(named: Target, wanted: Target, top: &Block) -> Cause {
    let may_run = |own: Target| own.processor == wanted.processor || own.processor.may_stand_for(wanted.processor);
    let (is_generic, has_wanted) = (may_run(named), search(top, &top.lines).any(may_run));
    let (named, wanted) = (named.processor.name, wanted.processor.name);
    match (is_generic, has_wanted) {
        (true, _) => Cause::GenericTarget { named, wanted },
        (_, true) => Cause::OtherTargetToo { named, wanted },
        _ => Cause::TargetConflict { named, wanted },
    }
}

/// The targets that some lines name in directives or in metadata, whether or not they are assembled.
pub(super) fn search<'b>(block: &'b Block, lines: &'b [Line]) -> impl Iterator<Item = Target> + 'b {
    lines.iter().filter_map(|line| {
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
