//! Carries the paths of waves over from a function to its repaired form.
//!
//! A repair adds and removes no instruction that passes control on. So the two have the same *segments*, each of
//! which ends with one such instruction, and a wave goes through them in the same order.

use analysis::flow::{Graph, InstIndex};
use decoder::{Inst, Kind};
use hashbrown::HashMap;
use sim::profile::{Path, Workload};
use std::sync::Arc;

struct Segments<'a> {
    graph: &'a Graph,
    /// The last instruction of each.
    lasts: Vec<InstIndex>,
    /// The first instruction of each block, sorted.
    block_starts: Vec<InstIndex>,
    /// The instruction at each address.
    indices: HashMap<u64, InstIndex>,
}

fn passes_control(kind: Kind) -> bool {
    matches!(kind, Kind::Branch | Kind::BranchIf(_) | Kind::Call | Kind::EndPgm) || is_indirect(kind)
}

fn is_indirect(kind: Kind) -> bool {
    matches!(kind, Kind::SetPc | Kind::SwapPc | Kind::AddPc | Kind::ForkJoin)
}

impl<'a> Segments<'a> {
    fn of(graph: &'a Graph) -> Segments<'a> {
        let all = graph.inst_indices();
        let is_last = |&index: &InstIndex| passes_control(graph.insts[index].kind());
        let mut lasts: Vec<InstIndex> = all.clone().filter(is_last).collect();
        // A fragment just ends.
        if lasts.last().is_none_or(|&last| last < graph.own_end()) {
            lasts.push(graph.own_end().saturating_minus(1));
        }
        let mut block_starts: Vec<InstIndex> = graph.blocks.iter().map(|block| block.insts.start).collect();
        block_starts.sort_unstable();
        block_starts.dedup();
        // A stand-in for what follows a function gives way to the real instruction at its address. Where a plan is not
        // laid out, additions share the address of their instruction, and a jump lands on the first of them.
        let (stand_in, real): (Vec<InstIndex>, Vec<InstIndex>) = all.partition(|&index| index == graph.own_end());
        let indices =
            stand_in.into_iter().chain(real.into_iter().rev()).map(|index| (graph.addresses[index], index)).collect();
        Segments { graph, lasts, block_starts, indices }
    }

    fn number(&self, index: InstIndex) -> usize {
        self.lasts.partition_point(|&last| last < index)
    }

    fn first(&self, segment: usize) -> InstIndex {
        segment.checked_sub(1).map_or(InstIndex::FIRST, |before| self.lasts[before].next())
    }

    fn block_starts(&self, segment: usize) -> &[InstIndex] {
        let first = self.block_starts.partition_point(|&index| self.number(index) < segment);
        &self.block_starts[first..self.block_starts.partition_point(|&index| self.number(index) <= segment)]
    }

    fn target(&self, index: InstIndex) -> Option<InstIndex> {
        let address = self.graph.insts[index].branch_target(self.graph.addresses[index])?;
        self.indices.get(&address).copied()
    }
}

/// The start of the block of `new` that stands for the one at `index` in `old`.
fn block_start(old: &Segments, new: &Segments, index: InstIndex) -> Option<InstIndex> {
    let segment = old.number(index);
    let (nth, candidates) = (old.block_starts(segment).binary_search(&index).ok()?, new.block_starts(segment));
    candidates.get(nth).or(candidates.last()).copied()
}

/// Whether a repair may add, change or remove such an instruction.
fn is_idle(inst: &Inst) -> bool {
    matches!(inst.kind(), Kind::Wait(_) | Kind::WaitAlu | Kind::Nop | Kind::VNop | Kind::DelayAlu | Kind::Clause)
}

/// Where a wave of `new` stands once it has done the work of the segment of `old` that comes before `index`.
fn place_before(old: &Segments, new: &Segments, index: InstIndex) -> Option<InstIndex> {
    // A fragment that runs off its end gets its last waits there.
    if index == old.graph.own_end() {
        return Some(new.graph.own_end());
    }
    let segment = old.number(index);
    let (done, &last) = (&old.graph.insts[old.first(segment).up_to(index)], new.lasts.get(segment)?);
    let mut place = new.first(segment);
    for inst in done.iter().filter(|inst| !is_idle(inst)) {
        let found = place.up_to(last).iter().find(|&at| new.graph.insts[at].same_opcode(inst));
        place = found.map_or(place, InstIndex::next);
    }
    if done.last().is_some_and(is_idle) {
        place = place.up_to(last).iter().find(|&at| !is_idle(&new.graph.insts[at])).unwrap_or(last);
    }
    Some(place)
}

fn carry(old: &Segments, new: &Segments, path: &Path) -> Option<Path> {
    let (mut steps, mut carried) = (path.iter().peekable(), Path::default());
    let Some(mut index) = steps.next() else { return Some(carried) };
    let mut from = block_start(old, new, index).or_else(|| place_before(old, new, index))?;
    loop {
        let segment = old.number(index);
        let (&old_last, &last) = old.lasts.get(segment).zip(new.lasts.get(segment))?;
        // A path may leave a segment early: where it stops, and where a function runs on into the next.
        let stop = index.up_to(old_last).iter().find(|at| steps.next_if_eq(&at.next()).is_none()).unwrap_or(old_last);
        let (next, kind) = (steps.next(), old.graph.insts[old_last].kind());
        let may_go_on = matches!(kind, Kind::BranchIf(_) | Kind::Call | Kind::SwapPc);
        let runs_off = next.is_none() && may_go_on && stop.next() == old.graph.own_end();
        let end = if stop < old_last || runs_off { place_before(old, new, stop.next())? } else { last.next() };
        carried.extend(from.up_to(end.max(from)));
        let Some(next) = next else { return Some(carried) };
        if kind != new.graph.insts[last].kind() {
            return None;
        }
        from = match old.target(old_last) {
            _ if stop < old_last => block_start(old, new, next)?,
            Some(target) if target == next && (next != old_last.next() || kind == Kind::Branch) => new.target(last)?,
            _ if next == old_last.next() => last.next(),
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
