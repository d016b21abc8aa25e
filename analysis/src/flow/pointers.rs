//! Follows code addresses in SGPRs path by path, in kernels that compute where they jump.
//!
//! Hand-written kernels return to `s_getpc` plus an offset, and run coroutines on `s_swappc`.
//! Joining all the values of such a register would make up paths, or lose the value altogether. So
//! code is copied for each set of values that some jump may yet use. Only low halves are followed.

use super::{Block, Exit, Graph};
use decoder::class::{Arith, Condition};
use decoder::{Inst, Kind, Operand, Reg, Regs, Role, Unit};
use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeSet;

/// The copies of one round may hold this many instructions, and all rounds together `MOST_WORK`.
const MOST_COPIED: usize = 2_000_000;
const MOST_WORK: usize = 30_000_000;

/// The registers with a known value, sorted.
type Known = SmallVec<[(Reg, u32); 8]>;

/// Each instruction that may come next, unless it is unknown, with the values there.
type Ways = SmallVec<[(Option<u32>, Known); 2]>;

/// Whether the graph is of a kernel alone, and some jump in it has no single target.
pub(super) fn may_help(graph: &Graph) -> bool {
    let is_open = |block: &Block| {
        is_computed(&graph.insts[block.insts.end as usize - 1])
            && (block.next.len() != 1 || block.exit == Exit::UnknownCall)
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
    jumps: BTreeSet<(u32, u32)>,
    /// Before each instruction, the registers that may yet decide a jump.
    live: Vec<u128>,
    /// Some path of the last round could not be followed.
    is_lost: bool,
    work: usize,
}

fn bit(reg: Reg) -> u128 {
    super::conditions::mask(Regs::one(reg))
}

fn written(inst: &Inst) -> u128 {
    inst.accesses().iter().filter(|a| a.writes()).fold(0, |all, access| all | super::conditions::mask(access.reach()))
}

fn operation(inst: &Inst) -> Option<(Arith, Reg)> {
    let Kind::Arith(arith) = inst.kind() else { return None };
    inst.regs(Role::Dst).filter(|_| inst.unit() == Unit::Salu).map(|result| (arith, result.first))
}

fn get(known: &Known, reg: Reg) -> Option<u32> {
    known.iter().find(|entry| entry.0 == reg).map(|entry| entry.1)
}

fn set(known: &mut Known, reg: Reg, value: u32) {
    known.insert(known.partition_point(|entry| entry.0 < reg), (reg, value));
}

fn value(known: &Known, inst: &Inst, role: Role) -> Option<u32> {
    match inst.operand(role) {
        None => Some(0),
        Some(Operand::Const(value)) => Some(value as u32),
        Some(Operand::Regs(regs)) => get(known, regs.first),
        Some(_) => None,
    }
}

impl Walk<'_> {
    fn end_of(&self, index: u32) -> u64 {
        self.graph.addresses[index as usize] + u64::from(self.graph.insts[index as usize].size())
    }

    /// The instruction at an address, or the stand-in at the function's end.
    fn at(&self, address: u64) -> Option<u32> {
        self.graph.addresses.binary_search(&address).ok().map(|index| index as u32)
    }

    /// Where an instruction passes control, the fall-through first, but for computed jumps.
    fn direct(&self, index: u32) -> SmallVec<[Option<u32>; 2]> {
        let inst = &self.graph.insts[index as usize];
        let after = || Some(index + 1).filter(|&next| self.graph.addresses[next as usize] == self.end_of(index));
        let target = || self.at(inst.branch_target(self.graph.addresses[index as usize])?);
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
            for index in (0..self.graph.own).rev() {
                let inst = &self.graph.insts[index as usize];
                let computed = self.jumps.range((index, 0)..(index + 1, 0)).map(|jump| jump.1);
                let next = self.direct(index).into_iter().flatten().chain(computed);
                let after = next.fold(0, |all, next| all | self.live[next as usize]);
                let is_used = is_computed(inst) || operation(inst).is_some_and(|(_, result)| after & bit(result) != 0);
                let used = inst.sources().filter(|_| is_used).fold(0, |all, source| all | bit(source.regs().first));
                let before = after & !written(inst) | used;
                changed |= std::mem::replace(&mut self.live[index as usize], before) != before;
            }
        }
    }

    /// Executes an instruction on the values.
    fn step(&self, index: u32, known: &mut Known) {
        let inst = &self.graph.insts[index as usize];
        let operand = |role| value(known, inst, role);
        let result = match (inst.kind(), operation(inst)) {
            (Kind::GetPc | Kind::SwapPc | Kind::Call, _) => Some(self.end_of(index) as u32),
            (_, Some((Arith::Select, _))) => {
                get(known, Reg::SCC).and_then(|scc| operand([Role::Src1, Role::Src0][scc as usize]))
            }
            (_, Some((Arith::MoveIf, _))) => {
                get(known, Reg::SCC).and_then(|scc| operand([Role::Dst, Role::Src0][scc as usize]))
            }
            (_, Some((Arith::AddTo, _))) => operand(Role::Dst).zip(operand(Role::Src0)).map(|(a, b)| a.wrapping_add(b)),
            (_, Some((arith, _))) => {
                operand(Role::Src0).zip(operand(Role::Src1)).and_then(|(a, b)| arith.apply(a, b, 0))
            }
            _ => None,
        };
        let written = written(inst);
        known.retain(|entry| bit(entry.0) & written == 0);
        if let Some((regs, value)) = inst.regs(Role::Dst).zip(result).filter(|(regs, _)| bit(regs.first) != 0) {
            set(known, regs.first, value);
        }
    }

    /// Whether an instruction picks, by an unknown SCC, a value that matters.
    fn forks(&self, index: u32, known: &Known) -> bool {
        let picks = |(arith, result)| {
            matches!(arith, Arith::Select | Arith::MoveIf) && self.live[index as usize + 1] & bit(result) != 0
        };
        operation(&self.graph.insts[index as usize]).is_some_and(picks) && get(known, Reg::SCC).is_none()
    }

    /// Executes a block: gives its last instruction, and each place and set of values that may follow.
    fn through(&mut self, first: u32, mut known: Known, starts: &[bool]) -> (u32, Ways) {
        let mut index = first;
        loop {
            let inst = &self.graph.insts[index as usize];
            let mut next = self.direct(index);
            if is_computed(inst) {
                let here = self.graph.addresses[index as usize];
                let near = |low: u32| here.wrapping_add_signed(i64::from(low.wrapping_sub(here as u32) as i32));
                let target = value(&known, inst, Role::Src0).and_then(|low| self.at(near(low)));
                self.jumps.extend(target.map(|target| (index, target)));
                next.push(target);
            }
            if let (Kind::BranchIf(Condition::Scc(jumps_on)), Some(scc), 2) =
                (inst.kind(), get(&known, Reg::SCC), next.len())
            {
                next.remove(usize::from((scc != 0) != jumps_on));
            }
            if self.forks(index, &known) {
                let outcome = |scc| {
                    let mut known = known.clone();
                    set(&mut known, Reg::SCC, scc);
                    self.step(index, &mut known);
                    (next[0], known)
                };
                return (index, [0, 1].map(outcome).into());
            }
            self.step(index, &mut known);
            if next[..] != [Some(index + 1)] || starts[index as usize + 1] || super::skeleton::ends_stretch(inst.kind())
            {
                return (index, next.into_iter().map(|to| (to, known.clone())).collect());
            }
            index += 1;
        }
    }

    fn copy(&mut self) -> Option<Vec<Block>> {
        let graph = self.graph;
        let entries = graph.entries.iter().map(|&entry| graph.blocks[entry as usize].insts.start);
        let mut starts = vec![false; graph.insts.len()];
        let branched_to = (0..graph.own)
            .flat_map(|index| self.direct(index).into_iter().flatten().filter(move |&to| to != index + 1));
        let jumped_to = self.jumps.iter().map(|jump| jump.1);
        branched_to
            .chain(jumped_to)
            .chain(entries.clone())
            .chain([graph.own])
            .for_each(|to| starts[to as usize] = true);

        let mut sources: Vec<(u32, Known)> = entries.map(|entry| (entry, Known::new())).collect();
        let mut numbers: HashMap<(u32, Known), u32> = sources.iter().cloned().zip(0..).collect();
        let (mut blocks, mut copied) = (Vec::new(), 0);
        self.is_lost = false;
        while let Some((first, known)) = sources.get(blocks.len()).cloned() {
            let (last, ways) = self.through(first, known, &starts);
            let exit = match ways.is_empty() {
                _ if first == graph.own => Exit::RunOff,
                true => Exit::End,
                false => Exit::Local,
            };
            let mut next = SmallVec::new();
            for (to, mut known) in ways {
                self.is_lost |= to.is_none();
                let Some(to) = to else { continue };
                known.retain(|entry| bit(entry.0) & self.live[to as usize] != 0);
                next.push(*numbers.entry((to, known)).or_insert_with_key(|key| {
                    sources.push(key.clone());
                    sources.len() as u32 - 1
                }));
            }
            next.dedup();
            blocks.push(Block { insts: first..last + 1, exit, next });
            copied += (last + 1 - first) as usize;
            if copied > MOST_COPIED || self.work + copied > MOST_WORK {
                return None;
            }
        }
        self.work += copied;
        Some(blocks)
    }
}
