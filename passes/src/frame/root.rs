//! A *root* is a function where execution enters the file: a kernel, or one that code elsewhere may call.

use analysis::flow::{BlockIndex, Exit, Graph, Step};
use decoder::division::is_return;
use decoder::{Inst, Reg, Regs, Target};

/// The stack pointer of LLVM's calling convention.
pub(super) const STACK_POINTER: Reg = Reg::sgpr(32);

/// What says how many registers and how much scratch a root has.
pub(super) enum Origin {
    /// A descriptor, which may be raised.
    Described(Directives),
    /// Nothing: it is a bare list of instructions.
    Bare,
    /// Something that can't be raised.
    Fixed,
    /// The descriptors of unknown callers.
    Open,
}

pub(super) struct Root {
    pub function: usize,
    pub graph: Graph,
    pub origin: Origin,
    pub largest_workgroup: Option<u32>,
    /// The registers up to the last that its code or its requests name.
    pub named: Counts,
}

impl Root {
    pub fn is_open(&self) -> bool {
        matches!(self.origin, Origin::Open)
    }

    pub fn directives(&self) -> Option<&Directives> {
        if let Origin::Described(directives) = &self.origin { Some(directives) } else { None }
    }

    /// Whether unknown code may run after a step. The graph takes a tail call for a return.
    pub fn meets_unknown(&self, Step { index, inst, exit }: Step) -> bool {
        exit.meets_unknown() || exit == Exit::Return && index >= self.graph.own_end() && !is_return(inst)
    }

    pub fn calls_unknown(&self) -> bool {
        let last = |block: BlockIndex| self.graph.steps_from(block, self.graph.blocks[block].insts.last());
        self.graph.block_indices().flat_map(last).any(|it| it.exit != Exit::RunOff && self.meets_unknown(it))
    }

    /// The function's own instructions, with their addresses.
    pub fn own(&self) -> impl Iterator<Item = (&Inst, u64)> {
        self.graph.insts.iter().zip(self.graph.addresses.iter().copied()).take(self.graph.own as usize)
    }
}

/// The values of `.amdhsa_*` directives.
pub(super) struct Directives(pub Vec<(&'static str, u64)>);

impl Directives {
    /// Zero if the target has no such directive.
    pub fn get(&self, name: &str) -> u32 {
        self.0.iter().find(|(other, _)| *other == name).map_or(0, |&(_, value)| value as u32)
    }
}

/// So many registers from the start of each file.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Counts {
    pub sgprs: u16,
    pub vgprs: u16,
    pub agprs: u16,
}

impl Counts {
    pub fn cover(&mut self, target: &Target, regs: Regs) {
        let (count, first) = match regs.first {
            reg if reg.is_vgpr() => (&mut self.vgprs, Reg::VGPR0.0),
            reg if reg.is_agpr() => (&mut self.agprs, Reg::AGPR0.0),
            reg if reg.0 < target.numbered_sgprs() => (&mut self.sgprs, 0),
            _ => return,
        };
        *count = (regs.end() - first).max(*count);
    }

    pub fn max(self, other: Counts) -> Counts {
        Counts {
            sgprs: self.sgprs.max(other.sgprs),
            vgprs: self.vgprs.max(other.vgprs),
            agprs: self.agprs.max(other.agprs),
        }
    }

    pub fn files(self) -> [Regs; 3] {
        [Regs::new(Reg::sgpr(0), self.sgprs), Regs::new(Reg::VGPR0, self.vgprs), Regs::new(Reg::AGPR0, self.agprs)]
    }
}
