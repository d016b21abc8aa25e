//! The code between a branch and the block where its sides rejoin, summed up so that a search can pass over it.

use super::subject::Subject;
use analysis::dataflow;
use analysis::flow::{BlockIndex, Exit, Graph};
use decoder::class::Arith;
use decoder::{Inst, Kind, Operand, Reg, RegSet, Regs, Role, Traits, Unit};
use hardware::counters::Counter;
use std::cell::OnceCell;

pub struct Arms {
    /// The block that ends in the branch.
    branch: BlockIndex,
    /// Sorted.
    blocks: Vec<BlockIndex>,
    pub has_barrier: bool,
    /// Whether they have an access to LDS, a barrier or a call to unknown code.
    pub may_use_lds: bool,
    /// Whether they have a wait for DS accesses.
    pub has_wait: bool,
    written: OnceCell<Written>,
    exec: OnceCell<MaskExtent>,
}

/// The registers of the slice that some arms may write, apart from EXEC.
pub struct Written {
    /// By [`Slice::place`](super::slice::Slice::place).
    pub places: Vec<usize>,
    /// Whether one of them matters where the arms rejoin.
    pub is_live: bool,
    /// Those of `places` that feed an address from there.
    pub addresses: Vec<usize>,
}

/// How a lane mask stands to what EXEC was at the branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MaskExtent {
    Any,
    /// It has no other lanes.
    Within,
    Equal,
}

impl Arms {
    /// The arms of the branch that ends a block. There is no result if `work_left` runs out.
    pub fn of(subject: &Subject, branch: BlockIndex, work_left: &mut u64) -> Option<Arms> {
        let Subject { graph, counters, layout, .. } = subject;
        let mut blocks = layout.before_rejoining(graph, branch, work_left)?;
        blocks.sort_unstable();
        let may_use_lds = |&block: &BlockIndex| layout.uses_lds[block] || graph.blocks[block].exit == Exit::UnknownCall;
        let waits = |index| counters.effect(index).waits.get(Counter::Ds).is_some();
        Some(Arms {
            branch,
            has_barrier: blocks.iter().any(|&block| layout.has_barrier[block]),
            may_use_lds: blocks.iter().any(may_use_lds),
            has_wait: blocks.iter().any(|&block| graph.blocks[block].insts.iter().any(waits)),
            blocks,
            written: OnceCell::new(),
            exec: OnceCell::new(),
        })
    }

    /// The first call adds the instructions that it looks at to `steps`.
    pub fn written(&self, subject: &Subject, steps: &mut u64) -> &Written {
        let Subject { graph, layout, slice, .. } = subject;
        self.written.get_or_init(|| {
            let mut registers = RegSet::default();
            for &block in &self.blocks {
                *steps += graph.blocks[block].insts.len() as u64;
                let results = graph.insts[graph.blocks[block].insts].iter().flat_map(Inst::results);
                results.for_each(|result| registers.insert(result.reach()));
            }
            registers.remove(exec_of(graph));
            let live = &slice.live[layout.rejoins_at(self.branch)];
            let places =
                Vec::from_iter((0..slice.registers.len()).filter(|&it| registers.contains(slice.registers[it])));
            let those_in =
                |set: &RegSet| Vec::from_iter(places.iter().copied().filter(|&it| set.contains(slice.registers[it])));
            Written { is_live: !those_in(&live.all).is_empty(), addresses: those_in(&live.addresses), places }
        })
    }

    /// What EXEC is where the arms rejoin. The first call adds the instructions that it looks at to `steps`.
    pub fn exec(&self, subject: &Subject, steps: &mut u64) -> MaskExtent {
        let graph = subject.graph;
        *self.exec.get_or_init(|| {
            // The node after those of the blocks stands for the place where they rejoin.
            let rejoined = self.blocks.len();
            let nodes_after = |block: BlockIndex| {
                graph.blocks[block].next.iter().map(|next| self.blocks.binary_search(next).unwrap_or(rejoined))
            };
            let successors = |node: usize| self.blocks.get(node).into_iter().flat_map(|&block| nodes_after(block));
            let exec = exec_of(graph);
            let through = |node: usize, masks: &mut Masks| {
                let Some(&block) = self.blocks.get(node) else { return };
                *steps += graph.blocks[block].insts.len() as u64;
                graph.insts[graph.blocks[block].insts].iter().for_each(|inst| masks.step(inst, exec));
            };
            let at_branch = Masks { within: exec.scalar_mask(), equal: exec.scalar_mask() };
            let states =
                dataflow::solve(rejoined + 1, successors, nodes_after(self.branch), &at_branch, through, Masks::join);
            states[rejoined].map_or(MaskExtent::Any, |masks| masks.get(exec))
        })
    }
}

/// As much of EXEC as a wave has lanes for.
pub fn exec_of(graph: &Graph) -> Regs {
    Regs::new(Reg::EXEC_LO, 1 + u16::from(graph.target.is_wave64()))
}

/// The mask whose lanes a block switches on before it does anything else, as at the end of an `if`.
pub fn restored_mask(graph: &Graph, block: BlockIndex) -> Option<Regs> {
    let first = graph.insts[graph.blocks[block].insts].iter().find(|inst| !inst.accesses().is_empty())?;
    let exec = Some(exec_of(graph));
    let restores =
        first.kind() == Kind::Arith(Arith::Or) && [Role::Dst, Role::Src0].map(|it| first.regs(it)) == [exec; 2];
    first.regs(Role::Src1).filter(|_| restores)
}

/// The scalar registers, as by [`Regs::scalar_mask`], that hold a mask of at least each extent.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Masks {
    within: u128,
    equal: u128,
}

impl Masks {
    fn get(&self, regs: Regs) -> MaskExtent {
        match regs.scalar_mask() {
            0 => MaskExtent::Any,
            bits if bits & !self.equal == 0 => MaskExtent::Equal,
            bits if bits & !self.within == 0 => MaskExtent::Within,
            _ => MaskExtent::Any,
        }
    }

    fn set(&mut self, regs: Regs, extent: MaskExtent) {
        let bits = regs.scalar_mask();
        self.within = self.within & !bits | if extent >= MaskExtent::Within { bits } else { 0 };
        self.equal = self.equal & !bits | if extent == MaskExtent::Equal { bits } else { 0 };
    }

    fn join(&mut self, other: &Masks) -> bool {
        let joined = Masks { within: self.within & other.within, equal: self.equal & other.equal };
        std::mem::replace(self, joined) != joined
    }

    fn step(&mut self, inst: &Inst, exec: Regs) {
        let before = *self;
        for result in inst.results().filter(|result| result.regs().first.is_scalar()) {
            let is_mask = result.reach() == result.regs() && result.regs().count == exec.count;
            let extent = match inst.unit() {
                _ if !is_mask || inst.is(Traits::UNRESOLVED | Traits::MAY_BE_SKIPPED | Traits::STAND_IN) => {
                    MaskExtent::Any
                }
                // A compare clears the bits of the inactive lanes.
                Unit::Valu if result.role == Role::MaskOut => before.get(exec).min(MaskExtent::Within),
                Unit::Salu => before.of_scalar_result(inst, result.role == Role::Dst, exec),
                _ => MaskExtent::Any,
            };
            self.set(result.reach(), extent);
        }
    }

    /// The extent of what an SALU writes to its destination, or else to EXEC.
    fn of_scalar_result(&self, inst: &Inst, is_destination: bool, exec: Regs) -> MaskExtent {
        let Kind::Arith(arith) = inst.kind() else { return MaskExtent::Any };
        let source = |role| match inst.operand(role) {
            Some(Operand::Regs(regs)) if regs.count == exec.count => self.get(regs),
            Some(Operand::Const(0)) => MaskExtent::Within,
            _ => MaskExtent::Any,
        };
        let saves_exec = matches!(arith, Arith::AndSaveExec | Arith::AndNotSaveExec | Arith::OrSaveExec);
        let (a, b) = (source(Role::Src0), if saves_exec { self.get(exec) } else { source(Role::Src1) });
        match arith {
            _ if saves_exec && inst.regs(Role::Dst) == Some(exec) => MaskExtent::Any,
            _ if saves_exec && is_destination => b,
            Arith::Move => a,
            Arith::And | Arith::AndSaveExec => a.max(b).min(MaskExtent::Within),
            Arith::AndNot | Arith::AndNotSaveExec => a.min(MaskExtent::Within),
            Arith::Or | Arith::OrSaveExec if a.min(b) >= MaskExtent::Within => a.max(b),
            Arith::Xor => a.min(b).min(MaskExtent::Within),
            _ => MaskExtent::Any,
        }
    }
}
