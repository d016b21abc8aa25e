//! The instructions that touch LDS.

use crate::execute::memory::Use;
use crate::execute::memory::{DsOp, VectorOp};
use analysis::flow::{Graph, InstIndex};
use decoder::{Inst, Kind, Reg, Regs, Role, Traits, Unit};
use hardware::counters::{Counter, Counters, Nature, Slot};
use smallvec::SmallVec;

/// What computes the addresses of an operation.
pub enum Addressing {
    Ds(DsOp),
    Copy(VectorOp),
    /// The inputs are the words of the descriptor that [`tensor`](super::tensor) names.
    Tensor,
    Unknown,
}

pub struct Operation {
    pub purpose: Use,
    /// Whether it copies between memory and LDS, which is not ordered with DS instructions.
    pub is_copy: bool,
    /// The slot by which a wait shows that it is complete.
    pub slot: Slot,
    pub addressing: Addressing,
    /// The registers that its addresses depend on, apart from EXEC. The first is the one that they count from.
    pub inputs: SmallVec<[Reg; 2]>,
}

pub struct Operations {
    all: Vec<Operation>,
    /// For each instruction, its place in `all`.
    places: Vec<Option<u32>>,
    pub has_copies: bool,
    /// Whether some flat access that may reach LDS is not among them.
    pub omits_flat: bool,
    /// Whether the waves have named barriers or barriers in LDS, which are not followed.
    pub has_other_barriers: bool,
}

fn copy(graph: &Graph, inst: &Inst) -> (Addressing, SmallVec<[Reg; 2]>) {
    match VectorOp::new(inst, &graph.target) {
        _ if inst.unit() == Unit::Tensor => (Addressing::Tensor, super::tensor::inputs(inst)),
        Ok(op) => (Addressing::Copy(op), op.lds_address().into_iter().collect()),
        Err(_) => (Addressing::Unknown, SmallVec::new()),
    }
}

fn operation(graph: &Graph, counters: &Counters, index: InstIndex, includes_flat: bool) -> Option<Operation> {
    let inst = &graph.insts[index];
    let is_tensor_copy = inst.unit() == Unit::Tensor && inst.sources().filter(|it| it.role != Role::State).count() > 1;
    let is_copy = is_tensor_copy || inst.is(Traits::TO_LDS | Traits::FROM_LDS);
    let is_flat = includes_flat && counters.claims(index).iter().any(|claim| claim.nature.contains(Nature::FLAT_LDS));
    let (addressing, inputs) = match inst.unit() {
        _ if is_copy => copy(graph, inst),
        Unit::Ds if inst.is(Traits::GDS) || inst.kind() == Kind::AsyncArrive => return None,
        Unit::Ds => match DsOp::new(inst, &graph.target) {
            Ok(op) => (
                Addressing::Ds(op),
                [inst.regs(Role::Address).map_or(Reg::M0, |regs| regs.first)].into_iter().collect(),
            ),
            Err(_) => (Addressing::Unknown, SmallVec::new()),
        },
        _ if is_flat => (Addressing::Unknown, SmallVec::new()),
        _ => return None,
    };
    // A copy that loads from memory writes LDS.
    let purpose = match inst.is(Traits::STORE) != is_copy {
        _ if inst.is(Traits::ATOMIC) => Use::Update,
        true => Use::Write,
        false => Use::Read,
    };
    let slot = *counters.slots(index).iter().find(|slot| is_copy || slot.counter == Counter::Ds)?;
    Some(Operation { purpose, is_copy, slot, addressing, inputs })
}

fn is_other_barrier(inst: &Inst) -> bool {
    let is_in_lds = inst.unit() == Unit::Ds && inst.mnemonic().contains("barrier");
    is_in_lds || super::layout::is_barrier(inst) && crate::execute::control::workgroup_barrier(inst).is_err()
}

impl Operations {
    pub fn of(graph: &Graph, counters: &Counters) -> Operations {
        let has_flat = graph.insts.iter().any(|inst| inst.unit() == Unit::Flat);
        // Beside a copy any flat access counts. Elsewhere most go to global memory, and the counters warn of the rest.
        let counts_flat = |inst: &Inst| {
            inst.reads(Regs::one(Reg::SHARED_BASE))
                || inst.is(Traits::TO_LDS | Traits::FROM_LDS)
                || inst.unit() == Unit::Tensor
        };
        let includes_flat = has_flat && graph.insts.iter().any(counts_flat);
        let omits_flat = has_flat && !includes_flat;
        let (mut all, mut places) = (Vec::new(), vec![None; graph.insts.len()]);
        for (index, _) in InstIndex::enumerate(&graph.insts).filter(|(_, inst)| inst.is(Traits::LOAD | Traits::STORE)) {
            if let Some(found) = operation(graph, counters, index, includes_flat) {
                places[index] = Some(all.len() as u32);
                all.push(found);
            }
        }
        let has_copies = all.iter().any(|operation| operation.is_copy);
        Operations { all, places, has_copies, omits_flat, has_other_barriers: graph.insts.iter().any(is_other_barrier) }
    }

    #[inline]
    pub fn at(&self, index: InstIndex) -> Option<&Operation> {
        self.places[index].map(|place| &self.all[place as usize])
    }

    pub fn are_all_ds(&self, graph: &Graph) -> bool {
        self.places.iter().zip(&graph.insts).all(|(place, inst)| place.is_none() || inst.unit() == Unit::Ds)
    }

    pub fn any_writes(&self) -> bool {
        self.all.iter().any(|operation| operation.purpose != Use::Read)
    }

    /// The place in the graph of the first of them.
    pub fn first(&self) -> Option<InstIndex> {
        self.places.iter().position(Option::is_some).map(InstIndex::new)
    }
}
