//! Follows code addresses in SGPRs path by path, in kernels that compute where they jump.
//!
//! Hand-written kernels return to `s_getpc` plus an offset, and run coroutines on `s_swappc`.
//! Joining all the values of such a register would make up paths, or lose the value altogether. So
//! code is copied for each set of values that some jump may yet use. Only low halves are followed.

use super::skeleton::is_terminator;
use super::{Block, BlockIndex, Exit, Graph, InstIndex};
use crate::value::{Registers, Value, scalars, selected_roles};
use decoder::class::Condition;
use decoder::pc_relative::nearest_address;
use decoder::{Inst, Kind, Reg, Role, Unit};
use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeSet;

/// The copies of one round may hold this many instructions, and all rounds together `MOST_WORK`.
const MOST_COPIED: usize = 2_000_000;
const MOST_WORK: usize = 30_000_000;

/// Each instruction that may come next, unless it is unknown, with the values there.
type Successors = SmallVec<[(Option<InstIndex>, Registers); 2]>;

/// Whether the graph is of a kernel alone, and some jump in it has no single target.
pub(super) fn may_help(graph: &Graph) -> bool {
    let is_open = |block: &Block| {
        is_computed(&graph.insts[block.insts.last()]) && (block.next.len() != 1 || block.exit == Exit::UnknownCall)
    };
    graph.is_entry && graph.insts.len() == graph.own as usize + 1 && graph.blocks.iter().any(is_open)
}

fn is_computed(inst: &Inst) -> bool {
    matches!(inst.kind(), Kind::SetPc | Kind::SwapPc)
}

/// The blocks of the graph anew, the entries first; none if some jump stays unknown.
pub(super) fn follow(graph: &Graph) -> Option<Vec<Block>> {
    let mut walk = Walk { graph, jumps: BTreeSet::new(), live: vec![0; graph.insts.len()], is_lost: false, work: 0 };
    // A jump's targets decide which values matter, and those decide the targets.
    loop {
        let known_jumps = walk.jumps.len();
        walk.find_live();
        let blocks = walk.copy()?;
        if walk.jumps.len() == known_jumps {
            return (!walk.is_lost).then_some(blocks);
        }
    }
}

struct Walk<'a> {
    graph: &'a Graph,
    /// Each computed jump, with each target found for it.
    jumps: BTreeSet<(InstIndex, InstIndex)>,
    /// Before each instruction, the registers that may yet decide a jump.
    live: Vec<u128>,
    /// Some path of the last round could not be followed.
    is_lost: bool,
    work: usize,
}

/// The register that gets the low half of the result of scalar arithmetic, as a set of [`scalars`].
fn arithmetic_result(inst: &Inst) -> u128 {
    let is_arithmetic = inst.unit() == Unit::Salu && matches!(inst.kind(), Kind::Arith(_));
    inst.regs(Role::Dst).filter(|_| is_arithmetic).map_or(0, |result| scalars::bit(result.first))
}

impl Walk<'_> {
    /// The instruction at an address, or the stand-in at the function's end.
    fn at(&self, address: u64) -> Option<InstIndex> {
        self.graph.addresses.binary_search(&address).ok().map(InstIndex::new)
    }

    /// Where an instruction passes control, the fall-through first, but for computed jumps.
    fn direct(&self, index: InstIndex) -> SmallVec<[Option<InstIndex>; 2]> {
        let inst = &self.graph.insts[index];
        let after = || Some(index.next()).filter(|&next| self.graph.addresses[next] == self.graph.end_of(index));
        let target = || self.at(inst.branch_target(self.graph.addresses[index])?);
        match inst.kind() {
            Kind::EndPgm | Kind::SetPc | Kind::SwapPc => smallvec![],
            Kind::Branch | Kind::Call => smallvec![target()],
            Kind::BranchIf(_) if target() != after() => smallvec![after(), target()],
            Kind::AddPc | Kind::ForkJoin | Kind::Rfe | Kind::RfeRestore => smallvec![None],
            _ => smallvec![after()],
        }
    }

    fn find_live(&mut self) {
        let mut changed = true;
        while std::mem::take(&mut changed) && self.work < MOST_WORK {
            self.work += self.graph.own as usize;
            for index in self.graph.own_indices().rev() {
                let inst = &self.graph.insts[index];
                let computed =
                    self.jumps.range((index, InstIndex::FIRST)..(index.next(), InstIndex::FIRST)).map(|jump| jump.1);
                let next = self.direct(index).into_iter().flatten().chain(computed);
                let after = next.fold(0, |all, next| all | self.live[next]);
                let is_used = is_computed(inst) || after & arithmetic_result(inst) != 0;
                let low_halves = inst.sources().map(|source| scalars::bit(source.regs().first));
                let used = if is_used { low_halves.fold(0, |all, bit| all | bit) } else { 0 };
                let before = after & !scalars::written_by(inst) | used;
                changed |= std::mem::replace(&mut self.live[index], before) != before;
            }
        }
    }

    /// Executes an instruction. Only scalar constants are kept, since no other value can decide a jump.
    fn step(&self, index: InstIndex, known: &mut Registers) {
        let inst = &self.graph.insts[index];
        if scalars::written_by(inst) != 0 {
            known.step(inst, Value::constant(self.graph.end_of(index) as u32));
            known.retain(|reg, value| scalars::bit(reg) != 0 && value.as_constant().is_some());
        }
    }

    /// Whether an instruction selects, by an unknown SCC, a value that matters.
    fn forks(&self, index: InstIndex, known: &Registers) -> bool {
        let inst = &self.graph.insts[index];
        selected_roles(inst).is_some()
            && self.live[index.next()] & arithmetic_result(inst) != 0
            && known.get(Reg::SCC).as_constant().is_none()
    }

    /// Executes a block: gives its last instruction, and what may follow it.
    fn through(&mut self, first: InstIndex, mut known: Registers, starts: &[bool]) -> (InstIndex, Successors) {
        let mut index = first;
        loop {
            let inst = &self.graph.insts[index];
            let mut next = self.direct(index);
            if is_computed(inst) {
                let here = self.graph.addresses[index];
                let low_half = known.operand(inst, Role::Src0, 0).as_constant();
                let target = low_half.and_then(|low| self.at(nearest_address(here, low)));
                self.jumps.extend(target.map(|target| (index, target)));
                next.push(target);
            }
            if let Kind::BranchIf(Condition::Scc(jumps_on)) = inst.kind()
                && let Some(scc) = known.get(Reg::SCC).as_constant()
                && next.len() == 2
            {
                next.remove(usize::from((scc != 0) != jumps_on));
            }
            if self.forks(index, &known) {
                let outcome = |scc| {
                    let mut known = known.clone();
                    known.set(Reg::SCC, Value::constant(scc));
                    self.step(index, &mut known);
                    (next[0], known)
                };
                return (index, [0, 1].map(outcome).into());
            }
            self.step(index, &mut known);
            let falls_through = next[..] == [Some(index.next())] && !is_terminator(inst.kind());
            if !falls_through || starts[index.next()] {
                return (index, next.into_iter().map(|to| (to, known.clone())).collect());
            }
            index = index.next();
        }
    }

    fn copy(&mut self) -> Option<Vec<Block>> {
        let graph = self.graph;
        let entries = graph.entries.iter().map(|&entry| graph.blocks[entry].insts.start);
        let mut starts = vec![false; graph.insts.len()];
        let branched_to = graph
            .own_indices()
            .flat_map(|index| self.direct(index).into_iter().flatten().filter(move |&to| to != index.next()));
        let jumped_to = self.jumps.iter().map(|jump| jump.1);
        branched_to.chain(jumped_to).chain(entries.clone()).chain([graph.own_end()]).for_each(|to| starts[to] = true);

        let mut sources: Vec<(InstIndex, Registers)> = entries.map(|entry| (entry, Registers::default())).collect();
        let mut numbers: HashMap<(InstIndex, Registers), BlockIndex> =
            BlockIndex::enumerate(&sources).map(|(number, source)| (source.clone(), number)).collect();
        let (mut blocks, mut copied) = (Vec::new(), 0);
        self.is_lost = false;
        while let Some((first, known)) = sources.get(blocks.len()).cloned() {
            let (last, successors) = self.through(first, known, &starts);
            let exit = match successors.is_empty() {
                _ if first == graph.own_end() => Exit::RunOff,
                true => Exit::End,
                false => Exit::Local,
            };
            let mut next = SmallVec::new();
            for (to, mut known) in successors {
                self.is_lost |= to.is_none();
                let Some(to) = to else { continue };
                known.retain(|reg, _| scalars::bit(reg) & self.live[to] != 0);
                next.push(*numbers.entry((to, known)).or_insert_with_key(|key| {
                    sources.push(key.clone());
                    BlockIndex::new(sources.len() - 1)
                }));
            }
            next.dedup();
            blocks.push(Block { insts: first.through(last), exit, next });
            copied += first.through(last).len();
            if copied > MOST_COPIED || self.work + copied > MOST_WORK {
                return None;
            }
        }
        self.work += copied;
        Some(blocks)
    }
}
