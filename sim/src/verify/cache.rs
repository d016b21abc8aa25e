//! Reuses the report on a function for its copies in other code objects.
//!
//! A library has a copy of a template's kernels in each object that launches them. A report is reused only if nothing
//! but the function's address differs, so it is what [`verify`](super::verify) would give, whatever came before.

use super::report::Report;
use super::{Options, graph_and_report, verify};
use analysis::flow::{Exit, Graph, Unreached};
use decoder::builds::OtherBuilds;
use decoder::division::{is_run_into, overlapping};
use decoder::{Descriptor, Function, Inst, Kind, Module, Target, WorkgroupSize};
use hashbrown::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// About how many bytes each of the two generations may hold.
const GENERATION_BYTES: usize = 16 << 20;
/// Kernels start at multiples of this, and no rule asks for a coarser alignment.
const ALIGNMENT: u64 = 256;

/// All that the report on a [self-contained](is_self_contained) function depends on, apart from its address.
#[derive(PartialEq, Eq)]
struct Key {
    /// It seeds the random runs.
    name: String,
    code: Vec<u8>,
    target: Target,
    descriptor: Option<Descriptor>,
    workgroup: WorkgroupSize,
    misalignment: u64,
    is_entry: bool,
    is_run_into: bool,
    ends_at_function: bool,
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.name, &self.code).hash(state);
    }
}

impl Key {
    /// There is none if the module says more of the function than its bytes do, as assembly may.
    fn of(module: &Module, function: usize) -> Option<Key> {
        // Every field is named, so that a new one can't be left out unnoticed.
        let Module {
            target: _,
            sections: _,
            functions,
            unresolved: _,
            fill,
            data,
            other_builds,
            image_details,
            frame_requests,
        } = module;
        let OtherBuilds { open_modes, varying_points, varying_code, allowed, expansions } = other_builds;
        let Function { name, range, is_entry, target, descriptor, workgroup } = &functions[function];
        let is_bare = module.unresolved_in(range.clone()).is_empty()
            && [fill, data, varying_code, allowed].iter().all(|ranges| overlapping(ranges, range).is_empty())
            && (image_details.is_empty() && frame_requests.is_empty())
            && (varying_points.is_empty() && expansions.is_empty())
            && open_modes.other_targets(*target).next().is_none();
        let code = module.bytes_from(range.start)?.get(..(range.end - range.start) as usize)?;
        is_bare.then(|| Key {
            name: name.clone(),
            code: code.to_vec(),
            target: *target,
            descriptor: descriptor.map(Descriptor::without_entry_offset),
            workgroup: *workgroup,
            misalignment: range.start % ALIGNMENT,
            is_entry: *is_entry,
            is_run_into: is_run_into(module, function),
            ends_at_function: module.function_at(range.end).is_some(),
        })
    }
}

/// Whether control stays within a function on every path, possible or not, and the function has no other code.
fn is_self_contained(module: &Module, function: usize, graph: &Graph) -> bool {
    let range = &module.functions[function].range;
    let stays_inside = |(inst, &address): (&Inst, &u64)| match inst.kind() {
        Kind::Call | Kind::SetPc | Kind::SwapPc | Kind::AddPc | Kind::ForkJoin | Kind::Rfe | Kind::RfeRestore => false,
        Kind::Branch | Kind::BranchIf(_) => inst.branch_target(address).is_some_and(|target| range.contains(&target)),
        _ => true,
    };
    // A stand-in follows the function's own instructions, and then those of any other that it runs into.
    graph.insts.len() == graph.own as usize + 1
        && graph.gaps.is_empty()
        && graph.blocks.iter().all(|block| matches!(block.exit, Exit::Local | Exit::End))
        && graph.insts.iter().zip(&graph.addresses).all(stays_inside)
        && Unreached::of(module, function, graph).code.is_empty()
}

/// A report, and the address of the function that it was made for.
type Entry = Arc<(Report, u64)>;

/// When the young generation is full it becomes the old one, so that what is in use stays.
#[derive(Default)]
struct Generations {
    young: HashMap<Key, Entry>,
    young_bytes: usize,
    old: HashMap<Key, Entry>,
}

impl Generations {
    fn get(&mut self, key: &Key) -> Option<Entry> {
        if let Some(entry) = self.young.get(key) {
            return Some(Arc::clone(entry));
        }
        let (key, entry) = self.old.remove_entry(key)?;
        self.insert(key, Arc::clone(&entry));
        Some(entry)
    }

    fn insert(&mut self, key: Key, entry: Entry) {
        if self.young_bytes > GENERATION_BYTES {
            (self.old, self.young_bytes) = (std::mem::take(&mut self.young), 0);
        }
        self.young_bytes += bytes_of(&key, &entry.0);
        self.young.insert(key, entry);
    }
}

/// About how much memory an entry takes.
fn bytes_of(key: &Key, report: &Report) -> usize {
    let lists = size_of_val(&report.waits[..]) + size_of_val(&report.faults[..]);
    size_of::<(Key, Report)>() + key.name.len() + key.code.len() + lists
}

/// Verifies any number of functions, on any threads, and those that are copies of a recent one at no cost.
pub struct ReportCache {
    options: Options,
    generations: Mutex<Generations>,
}

impl ReportCache {
    /// A cache with nothing in it, for verifications with these options.
    pub fn new(options: Options) -> ReportCache {
        ReportCache { options, generations: Mutex::default() }
    }

    /// Gives what [`verify`] does.
    pub fn verify(&self, module: &Module, function: usize) -> Report {
        let Some(key) = Key::of(module, function) else { return verify(module, function, &self.options) };
        let start = module.functions[function].range.start;
        let known = self.generations().get(&key);
        if let Some((original, original_start)) = known.as_deref() {
            let mut report = original.clone();
            report.relocate(start.wrapping_sub(*original_start));
            return report;
        }
        let (graph, report) = graph_and_report(module, function, &self.options);
        let fits = bytes_of(&key, &report) <= GENERATION_BYTES / 4;
        if fits && report.is_complete() && is_self_contained(module, function, &graph) {
            let entry = Arc::new((report.clone(), start));
            self.generations().insert(key, entry);
        }
        report
    }

    fn generations(&self) -> MutexGuard<'_, Generations> {
        // An entry is either there in whole or not at all, also after a panic.
        self.generations.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use decoder::asm::{self, SourceFile};

    /// It has faults in registers and in LDS, needed waits, and advice that depends on other advice.
    const FAULTY: &str = "v_lshlrev_b32 v1, 2, v0\nv_xor_b32 v2, 0x100, v1\nds_write_b32 v1, v3\nds_read_b32 v3, v2
        global_load_dword v4, v1, s[0:1]\ns_cbranch_execz skip\ns_waitcnt lgkmcnt(0)\ns_waitcnt lgkmcnt(0)\nskip:
        v_add_f32 v5, v3, v4\ns_waitcnt vmcnt(0) lgkmcnt(0)\ns_waitcnt vmcnt(0)\nglobal_store_dword v1, v4, s[0:1]
        s_endpgm";

    /// A binary with one kernel, which has this code at `start`.
    fn module_at(start: u64, code: &str, workgroup: WorkgroupSize) -> Module {
        let options = asm::Options { target: Some("gfx950:xnack-".parse().unwrap()), ..asm::Options::default() };
        let module = asm::assemble(&SourceFile::new("k.s", code.into()), &options).unwrap().module;
        let bytes = module.sections[0].bytes.clone();
        let range = start..start + bytes.len() as u64;
        Module::of_function(Function { range, workgroup, ..module.functions[0].clone() }, bytes)
    }

    /// Checks the cache against `verify` on each module in turn, and gives how many reports it then holds.
    fn entries_after(modules: &[Module]) -> usize {
        let cache = ReportCache::new(Options::default());
        for module in modules {
            let [cached, fresh] = [cache.verify(module, 0), verify(module, 0, &Options::default())];
            assert_eq!(format!("{cached:#?}"), format!("{fresh:#?}"));
        }
        cache.generations().young.len()
    }

    #[test]
    fn a_copy_at_another_address_gets_its_own_addresses() {
        let copies =
            [0x4000, 0x100, 0x9_0000].map(|start| module_at(start, FAULTY, WorkgroupSize::Exactly([128, 1, 1])));
        let report = verify(&copies[0], 0, &Options::default());
        assert!(report.faults.iter().any(|fault| fault.lds.is_some()) && report.has_advice());
        assert_eq!(entries_after(&copies), 1);
    }

    #[test]
    fn another_workgroup_or_alignment_is_no_copy() {
        let modules = [(0, 128), (0, 64), (4, 128)]
            .map(|(start, items)| module_at(start, FAULTY, WorkgroupSize::Exactly([items, 1, 1])));
        assert_eq!(entries_after(&modules), 3);
    }

    #[test]
    fn code_that_may_depend_on_its_neighbours_is_not_kept() {
        for code in ["s_setpc_b64 s[30:31]", "v_mov_b32 v1, 0", "s_cbranch_execz 64\ns_endpgm"] {
            assert_eq!(entries_after(&[module_at(0, code, WorkgroupSize::Unstated)]), 0, "{code}");
        }
    }
}
