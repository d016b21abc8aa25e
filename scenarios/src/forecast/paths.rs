//! Carries the paths of waves over from a function to its repaired form.
//!
//! A repair adds and removes no instruction that passes control on. So the two have the same *segments*, each of
//! which ends with one such instruction, and a wave goes through them in the same order.

use analysis::flow::Graph;
use decoder::Kind;
use hashbrown::HashMap;
use sim::profile::{Path, Workload};
use std::sync::Arc;

struct Segments<'a> {
    graph: &'a Graph,
    /// The last instruction of each.
    lasts: Vec<u32>,
    /// The first instruction of each block, sorted.
    block_starts: Vec<u32>,
    /// The instruction at each address.
    indices: HashMap<u64, u32>,
}

fn passes_control(kind: Kind) -> bool {
    matches!(kind, Kind::Branch | Kind::BranchIf(_) | Kind::Call | Kind::EndPgm) || is_indirect(kind)
}

fn is_indirect(kind: Kind) -> bool {
    matches!(kind, Kind::SetPc | Kind::SwapPc | Kind::AddPc | Kind::ForkJoin)
}

impl<'a> Segments<'a> {
    fn of(graph: &'a Graph) -> Segments<'a> {
        let all = 0..graph.insts.len() as u32;
        let is_last = |&index: &u32| passes_control(graph.insts[index as usize].kind());
        let mut lasts: Vec<u32> = all.clone().filter(is_last).collect();
        // A fragment just ends.
        if lasts.last().is_none_or(|&last| last < graph.own) {
            lasts.push(graph.own.saturating_sub(1));
        }
        let mut block_starts: Vec<u32> = graph.blocks.iter().map(|block| block.insts.start).collect();
        block_starts.sort_unstable();
        block_starts.dedup();
        // A stand-in for what follows a function gives way to the real instruction at its address.
        let (stand_in, real): (Vec<u32>, Vec<u32>) = all.partition(|&index| index == graph.own);
        let indices = stand_in.into_iter().chain(real).map(|index| (graph.addresses[index as usize], index)).collect();
        Segments { graph, lasts, block_starts, indices }
    }

    fn number(&self, index: u32) -> usize {
        self.lasts.partition_point(|&last| last < index)
    }

    fn block_starts(&self, segment: usize) -> &[u32] {
        let first = self.block_starts.partition_point(|&index| self.number(index) < segment);
        &self.block_starts[first..self.block_starts.partition_point(|&index| self.number(index) <= segment)]
    }

    fn target(&self, index: u32) -> Option<u32> {
        let address = self.graph.insts[index as usize].branch_target(self.graph.addresses[index as usize])?;
        self.indices.get(&address).copied()
    }
}

/// The start of the block of `new` that stands for the one at `index` in `old`.
fn block_start(old: &Segments, new: &Segments, index: u32) -> Option<u32> {
    let segment = old.number(index);
    let (nth, candidates) = (old.block_starts(segment).binary_search(&index).ok()?, new.block_starts(segment));
    candidates.get(nth).or(candidates.last()).copied()
}

fn carry(old: &Segments, new: &Segments, path: &Path) -> Option<Path> {
    let (mut steps, mut carried) = (path.iter(), Path::default());
    let Some(mut index) = steps.next() else { return Some(carried) };
    let mut from = block_start(old, new, index)?;
    loop {
        let segment = old.number(index);
        let (&old_last, &last) = old.lasts.get(segment).zip(new.lasts.get(segment))?;
        // A path may stop before the end of its last segment.
        let ahead = old_last - index;
        let left = ahead - steps.by_ref().take(ahead as usize).count() as u32;
        carried.extend(from..(last + 1).saturating_sub(left));
        let Some(next) = steps.next() else { return Some(carried) };
        let kind = old.graph.insts[old_last as usize].kind();
        if kind != new.graph.insts[last as usize].kind() {
            return None;
        }
        from = match old.target(old_last) {
            Some(target) if target == next && (next != old_last + 1 || kind == Kind::Branch) => new.target(last)?,
            _ if next == old_last + 1 => last + 1,
            _ => block_start(old, new, next)?,
        };
        index = next;
    }
}

/// The same waves, taking the same branches in `new`. There are none if they go where `new` has no code.
pub(super) fn carry_over(workload: &Workload, old: &Graph, new: &Graph) -> Option<Workload> {
    let (old, new, mut workload) = (Segments::of(old), Segments::of(new), workload.clone());
    let mut done: Option<(Arc<Path>, Arc<Path>)> = None;
    for wave in workload.groups.iter_mut().flat_map(|group| &mut group.waves) {
        let (before, after) = match done.take() {
            Some((before, after)) if before == wave.path => (before, after),
            _ => (wave.path.clone(), Arc::new(carry(&old, &new, &wave.path)?)),
        };
        wave.path = after.clone();
        done = Some((before, after));
    }
    Some(workload)
}
