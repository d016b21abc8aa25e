//! The instructions that feed LDS addresses, their EXEC masks, and the branches on the way to accesses and barriers.
//!
//! A vector register counts as dead before a write, though inactive lanes keep their values. That is safe, since what
//! the slice leaves out is unknown.

use super::assignment::{Assignment, Rule, assignment, picks_bits};
use super::layout::Layout;
use super::operations::Operations;
use analysis::flow::{BlockIndex, Graph, InstIndex};
use decoder::class::Condition;
use decoder::{Access, Inst, Kind, Reg, RegSet, Regs};
use hashbrown::HashSet;
use smallvec::SmallVec;
use std::cell::OnceCell;

/// The registers whose values matter at some point.
#[derive(Clone, Default)]
pub struct Live {
    pub all: RegSet,
    /// Those of them that feed an address.
    pub addresses: RegSet,
}

pub struct Slice {
    /// For each instruction, the assignments that matter.
    pub assignments: Vec<Vec<Assignment>>,
    /// At the start of each block.
    pub live: Vec<Live>,
    /// The registers that matter anywhere.
    pub registers: Vec<Reg>,
    /// For each register, its place in `registers`.
    places: Vec<Option<u16>>,
    followed: RegSet,
    len: usize,
    /// The stores whose values are followed too.
    stores: HashSet<InstIndex>,
    /// The results of [`Slice::dead_places`], by block.
    dead_places: Vec<OnceCell<Vec<u16>>>,
}

/// The registers that a conditional branch tests.
pub fn tested(inst: &Inst) -> Regs {
    match inst.kind() {
        Kind::BranchIf(Condition::Scc(_)) => Regs::one(Reg::SCC),
        Kind::BranchIf(Condition::VccZero(_)) => Regs::VCC,
        Kind::BranchIf(Condition::ExecZero(_)) => Regs::EXEC,
        _ => Regs::NONE,
    }
}

impl Slice {
    /// It also has what feeds the values of `stores`.
    pub fn of(graph: &Graph, layout: &Layout, operations: &Operations, stores: HashSet<InstIndex>) -> Slice {
        let mut slice = Slice {
            assignments: vec![Vec::new(); graph.insts.len()],
            live: vec![Live::default(); graph.blocks.len()],
            registers: Vec::new(),
            places: vec![None; Reg::COUNT],
            followed: RegSet::default(),
            len: 0,
            stores,
            dead_places: vec![OnceCell::new(); graph.blocks.len()],
        };
        Regs::EXEC.iter().for_each(|reg| slice.follow(reg));
        let mut is_stale = layout.leads_to_lds.clone();
        while let Some(last) = is_stale.iter().rposition(|&is_stale| is_stale) {
            for block in (0..=last).rev().map(BlockIndex::new) {
                if std::mem::take(&mut is_stale[block]) && slice.walk_back(graph, layout, operations, block) {
                    layout.predecessors[block].iter().for_each(|&before| is_stale[before] = true);
                }
            }
        }
        slice
    }

    /// The place of a register among those that are followed.
    #[inline]
    pub fn place(&self, reg: Reg) -> Option<usize> {
        self.places.get(usize::from(reg.0)).copied().flatten().map(usize::from)
    }

    /// The places of the registers that don't matter at the start of a block.
    pub fn dead_places(&self, block: BlockIndex) -> &[u16] {
        self.dead_places[block].get_or_init(|| {
            let is_dead = |&place: &u16| !self.live[block].all.contains(self.registers[usize::from(place)]);
            (0..self.registers.len() as u16).filter(is_dead).collect()
        })
    }

    /// How many assignments it has in all.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn has_value_of(&self, store: InstIndex) -> bool {
        self.stores.contains(&store)
    }

    #[inline]
    pub fn follows_any(&self, regs: Regs) -> bool {
        self.followed.overlaps(regs)
    }

    /// Whether some instruction of `blocks` that is in the slice picks bits out of a word, as `i % 2` does.
    pub fn picks_bits(&self, graph: &Graph, blocks: &[BlockIndex]) -> bool {
        let mut insts = blocks.iter().flat_map(|&block| graph.blocks[block].insts.iter());
        insts.any(|index| !self.assignments[index].is_empty() && picks_bits(&graph.insts[index]))
    }

    fn follow(&mut self, reg: Reg) {
        if let Some(place @ None) = self.places.get_mut(usize::from(reg.0)) {
            *place = Some(self.registers.len() as u16);
            self.registers.push(reg);
            self.followed.insert(Regs::one(reg));
        }
    }

    fn need(&mut self, live: &mut Live, reg: Reg, is_address: bool) {
        self.follow(reg);
        live.all.insert(Regs::one(reg));
        if is_address {
            live.addresses.insert(Regs::one(reg));
        }
    }

    /// Tells whether more is live at the start of the block than was known.
    fn walk_back(&mut self, graph: &Graph, layout: &Layout, operations: &Operations, block: BlockIndex) -> bool {
        let next = &graph.blocks[block].next;
        let mut live = next.first().map_or_else(Live::default, |&first| self.live[first].clone());
        for &next in next.iter().skip(1) {
            live.all.join(&self.live[next].all);
            live.addresses.join(&self.live[next].addresses);
        }
        let insts = graph.blocks[block].insts;
        if next.iter().any(|&next| layout.leads_to_lds[next]) {
            let mut tested = tested(&graph.insts[insts.last()]);
            tested.count = tested.count.min(1 + u16::from(graph.target.is_wave64()));
            tested.iter().for_each(|reg| self.need(&mut live, reg, false));
        }
        for index in insts.iter().rev() {
            if graph.insts[index].results().any(|result| live.all.overlaps(result.regs())) {
                self.pass_back(graph, index, &mut live);
            }
            if let Some(operation) = operations.at(index) {
                operation.inputs.iter().for_each(|&reg| self.need(&mut live, reg, true));
                if self.has_value_of(index) {
                    operation.stored.iter().for_each(|&reg| self.need(&mut live, reg, false));
                }
                live.all.insert(Regs::EXEC);
            }
        }
        self.live[block].addresses.join(&live.addresses) | self.live[block].all.join(&live.all)
    }

    /// Takes `live` from after an instruction that writes some of it to before.
    fn pass_back(&mut self, graph: &Graph, index: InstIndex, live: &mut Live) {
        let inst = &graph.insts[index];
        // Each output that matters, with its operand, and whether it feeds an address.
        let mut outputs = SmallVec::<[(Reg, Access, bool); 8]>::new();
        for result in inst.results() {
            let needed = result.regs().iter().filter(|&output| live.all.contains(output));
            outputs.extend(needed.map(|output| (output, result, live.addresses.contains(output))));
            live.all.remove(result.regs());
            live.addresses.remove(result.regs());
        }
        let mut assignments = std::mem::take(&mut self.assignments[index]);
        assignments.reserve_exact(outputs.len().saturating_sub(assignments.len()));
        for (output, result, is_address) in outputs {
            let place = assignments.iter().position(|known| known.output == output).unwrap_or_else(|| {
                assignments.push(assignment(&graph.target, inst, result, output));
                self.len += 1;
                assignments.len() - 1
            });
            assignments[place].feeds_address |= is_address;
            assignments[place].inputs.iter().for_each(|input| self.need(live, input.reg, is_address));
        }
        if inst.is_valu() && assignments.iter().any(|assignment| assignment.rule != Rule::Unknown) {
            live.all.insert(Regs::EXEC);
        }
        self.assignments[index] = assignments;
    }
}
