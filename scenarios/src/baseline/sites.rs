//! Tells equal instructions of a function apart, as an unrolled loop has them, by the code around each.

use super::fingerprint::{combined, of_instruction};
use decoder::{Inst, Kind, Module};
use hardware::hazards::mitigations::Mitigation;
use hashbrown::{HashMap, HashSet};
use std::collections::BTreeSet;

/// The instructions on each side that make up a site. Waits and nops are not among them, so a repair changes no site.
const NEIGHBOURS: usize = 4;

/// Where an instruction stands.
#[derive(Clone, Copy, Default)]
pub(super) struct Site {
    /// A hash of the instruction, its neighbours, and its number among those that are alike in both.
    pub hash: u32,
    /// How often its function has this instruction, with any neighbours.
    pub copies: u32,
}

/// The site of each instruction of some functions.
#[derive(Default)]
pub(super) struct Sites {
    by_address: HashMap<u64, Site>,
    hashes: HashSet<u32>,
}

impl Sites {
    /// Those of the functions that hold `addresses`.
    pub fn around(module: &Module, addresses: impl IntoIterator<Item = u64>) -> Sites {
        let mut sites = Sites::default();
        for function in BTreeSet::from_iter(addresses.into_iter().filter_map(|address| module.function_at(address))) {
            sites.add(module, function);
        }
        sites
    }

    fn add(&mut self, module: &Module, function: usize) {
        let function = &module.functions[function];
        let (mut insts, mut work, mut copies) = (Vec::new(), Vec::new(), HashMap::<u64, u32>::new());
        let mut address = function.range.start;
        while let Some(bytes) = module.bytes_from(address).filter(|_| address < function.range.end) {
            let Ok(inst) = Inst::decode(&function.target, bytes) else {
                address += 4;
                continue;
            };
            let (hash, before) = (of_instruction(&inst), work.len());
            let is_idle = matches!(inst.kind(), Kind::DelayAlu | Kind::Clause | Kind::CodeEnd)
                || Mitigation::of(&function.target, &inst).is_some();
            work.extend((!is_idle).then_some(hash));
            insts.push((address, hash, before.saturating_sub(NEIGHBOURS)..work.len() + NEIGHBOURS));
            *copies.entry(hash).or_default() += 1;
            address += u64::from(inst.size());
        }
        let mut alike = HashMap::<u64, u64>::new();
        for (address, own, around) in insts {
            let context = combined(work[around.start..around.end.min(work.len())].iter().copied().chain([own]));
            let number = alike.entry(context).or_default();
            *number += 1;
            let hash = combined([context, *number]) as u32;
            self.by_address.insert(address, Site { hash, copies: copies[&own] });
            self.hashes.insert(hash);
        }
    }

    /// The site at `address`. Past the end of the code it is the default.
    pub fn at(&self, address: u64) -> Site {
        self.by_address.get(&address).copied().unwrap_or_default()
    }

    /// Whether some instruction has a site with this hash.
    pub fn has(&self, hash: u32) -> bool {
        self.hashes.contains(&hash)
    }
}
