//! The code of a function that no path from its entry reaches.
//!
//! It may be dead, or something that the module doesn't show may enter it: a kernel whose symbol is gone, or the target
//! of a jump to an unknown address. So it gets a graph of its own, with an entry wherever it starts.
//! Code behind a branch whose condition rules it out is not of this kind: that is proved to be dead.

use super::skeleton::{Skeleton, Start, Targets, Transfer};
use super::{Exit, Gap, GapCause, Graph, InstIndex, expand, jumps};
use decoder::division::{self, Likeness};
use decoder::{Kind, Module};
use std::ops::Range;

/// What lies in a function beside the paths of its [`Graph`] and beside padding. Each list is sorted by address.
#[derive(Clone, Debug, Default)]
pub struct Unreached {
    /// The ranges of addresses that hold code.
    pub code: Vec<Range<u64>>,
    /// Those that the file does not mark as data, but that are no code by their bytes.
    pub presumed_data: Vec<Range<u64>>,
}

impl Unreached {
    /// Looks through the function of `module`, by its index, whose graph is `graph`.
    pub fn of(module: &Module, function: usize, graph: &Graph) -> Unreached {
        let range = &module.functions[function].range;
        let mut unreached = Unreached::default();
        for part in
            division::outside(&graph.connected, range.clone()).flat_map(|part| division::outside(&module.data, part))
        {
            let bytes = module.bytes_from(part.start).unwrap_or_default();
            let bytes = &bytes[..bytes.len().min((part.end - part.start) as usize)];
            match Likeness::of(bytes, &graph.target) {
                Likeness::Idle => {}
                Likeness::Code | Likeness::Decodable => unreached.code.push(part),
                Likeness::Data => unreached.presumed_data.push(part),
            }
        }
        unreached
    }

    /// Whether `address` is in its code.
    pub fn contains(&self, address: u64) -> bool {
        !division::overlapping(&self.code, &(address..address + 1)).is_empty()
    }

    /// The paths from its code on, if it has any. They start as a kernel does, and may lead into the reached code.
    /// Gaps there are left out: the function's own graph knows that code better.
    pub fn graph(&self, module: &Module, function: usize, reached: &Graph) -> Option<Graph> {
        self.code.first()?;
        let mut skeleton = jumps::recover_skeleton(module, function, reached.target, Start::Unreached);
        let (entries, undecodable) = self.entries(&skeleton);
        skeleton.enter_at(entries);
        let (mut graph, _) = expand::expand(skeleton, &module.functions[function]);
        (graph.is_entry, graph.descriptor) = (true, None);
        graph.gaps.extend(undecodable);
        graph.finish();
        graph.prune(false);
        let is_own = |gap: &Gap| self.contains(gap.address) || reached.index_of(gap.address).is_none();
        graph.gaps.retain(is_own);
        Some(graph)
    }

    /// Enough entries to reach all of its instructions, and a gap at each of its words that is none.
    fn entries(&self, skeleton: &Skeleton) -> (Targets, Vec<Gap>) {
        let pool = &skeleton.pool;
        let own = pool.bodies[0].insts;
        let (mut entries, mut gaps) = (Targets::new(), Vec::new());
        let mut is_covered = vec![false; skeleton.basic_blocks.len()];
        for part in &self.code {
            let mut next = part.start;
            let first = InstIndex::new(pool.addresses[own].partition_point(|&address| address < part.start));
            for index in first.up_to(own.end).iter().take_while(|&index| pool.addresses[index] < part.end) {
                gaps.extend(undecoded(skeleton, next..pool.addresses[index]));
                next = pool.end_of(index);
                let basic_block = skeleton.basic_block_of[index];
                if !is_covered[basic_block as usize] && !division::is_idle(&pool.insts[index], &pool.target) {
                    // The waits and nops before it belong to it.
                    let is_lead_in = |&at: &InstIndex| {
                        skeleton.basic_block_of[at] == basic_block
                            && matches!(pool.insts[at].kind(), Kind::Nop | Kind::Wait(_) | Kind::WaitAlu)
                    };
                    entries.push(first.up_to(index).iter().rev().take_while(is_lead_in).last().unwrap_or(index));
                    cover(skeleton, basic_block, &mut is_covered);
                }
            }
            gaps.extend(undecoded(skeleton, next..part.end));
        }
        (entries, gaps)
    }

    /// Where it starts, if there is anything.
    pub(super) fn first_address(&self) -> Option<u64> {
        self.code.first().or(self.presumed_data.first()).map(|range| range.start)
    }
}

impl Graph {
    /// The first jump to unknown code that is not the return of the calling convention, by its index.
    pub fn unknown_jump(&self) -> Option<InstIndex> {
        let leaving = self.blocks.iter().filter(|block| block.exit == Exit::Leave).map(|block| block.insts.last());
        leaving
            .filter(|&index| {
                let inst = &self.insts[index];
                !division::is_return(inst) && !matches!(inst.kind(), Kind::Rfe | Kind::RfeRestore)
            })
            .min()
    }
}

/// A gap at the first word of `range`, in which the pool has no instruction, that is not padding.
fn undecoded(skeleton: &Skeleton, range: Range<u64>) -> Option<Gap> {
    let pool = &skeleton.pool;
    let is_padding =
        |address| pool.module.bytes_from(address).is_none_or(|bytes| division::is_padding(bytes, &pool.target));
    let address = range.step_by(4).find(|&address| !is_padding(address))?;
    let cause = pool.decode_error(address).map_or(GapCause::NoCode(address), GapCause::Undecodable);
    Some(Gap { address, cause })
}

/// Marks a basic block, and all those that it leads to.
fn cover(skeleton: &Skeleton, first: u32, is_covered: &mut [bool]) {
    let mut open = vec![first];
    while let Some(basic_block) = open.pop() {
        if std::mem::replace(&mut is_covered[basic_block as usize], true) {
            continue;
        }
        let (targets, back) = match &skeleton.basic_blocks[basic_block as usize].transfer {
            Transfer::Jump(targets) => (targets.as_slice(), None),
            Transfer::Call(callees, back) => (callees.as_slice(), Some(back)),
            Transfer::UnknownCall(back) => (&[][..], Some(back)),
            Transfer::Return | Transfer::RunOff | Transfer::End | Transfer::Lost(_) => continue,
        };
        open.extend(targets.iter().chain(back).map(|&index| skeleton.basic_block_of[index]));
    }
}
