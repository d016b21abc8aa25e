//! Links the listing of a `.o` file, as far as it shows what its literals refer to.

use super::dump::{Placed, Row};
use crate::{Inst, Target};
use hashbrown::HashMap;

/// Fills in the distances to the code in the listing. The result is the addresses of the literals that stay unknown.
pub(super) fn apply(placed: &mut [Placed], target: &Target) -> Vec<u64> {
    let mut symbols = HashMap::new();
    for Placed { run, shift, .. } in &*placed {
        let named = run.symbols.iter().filter_map(|&(row, name)| Some((name, run.rows.get(row)?.address)));
        let section = run.section.filter(|_| run.rows.first().is_some_and(|row| row.address == 0));
        for (name, address) in named.chain(section.map(|name| (name, 0))) {
            symbols.insert((run.file, name), address.wrapping_add(*shift));
        }
    }
    let mut unresolved = Vec::new();
    for Placed { run, shift, section } in placed {
        let mut resolved = Vec::new();
        for relocation in &run.relocations {
            let address = relocation.address.wrapping_add(*shift);
            let symbol = symbols.get(&(run.file, relocation.symbol));
            let distance = symbol.map(|symbol| symbol.wrapping_add_signed(relocation.addend).wrapping_sub(address));
            let word = match relocation.kind {
                "REL32" | "REL32_LO" => distance.map(|distance| distance as u32),
                "REL32_HI" => distance.map(|distance| (distance >> 32) as u32),
                _ => None,
            };
            let offset = usize::try_from(address.wrapping_sub(section.address)).unwrap_or(usize::MAX);
            match (word, section.bytes.get_mut(offset..).and_then(|bytes| bytes.first_chunk_mut())) {
                (Some(word), Some(literal)) => {
                    *literal = word.to_le_bytes();
                    resolved.push(address);
                }
                _ => unresolved.push(address),
            }
        }
        resolved.sort_unstable();
        // Without `-r` nothing marks such a literal, but a compiler writes a real zero as an inline constant.
        let has_zero = |row: &&Row| Inst::decode(target, &row.bytes).is_ok_and(|inst| inst.literal() == Some(0));
        let literals = run.rows.iter().filter(|_| run.is_unlinked).filter(has_zero);
        let addresses = literals.map(|row| (row.address + 4).wrapping_add(*shift));
        unresolved.extend(addresses.filter(|address| resolved.binary_search(address).is_err()));
    }
    unresolved.sort_unstable();
    unresolved.dedup();
    unresolved
}
