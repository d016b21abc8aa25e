//! Lowers a kernel that is a plain list of instructions and requests.

use super::budget::most_sgprs;
use super::{Action, Error, Linkage, Refusal, Request, Route, Subject, parse, plan};
use crate::Code;
use analysis::flow::{Graph, InstIndex};
use decoder::{Descriptor, Inst, Reg, Regs, Target};
use std::collections::BTreeSet;

/// One line of a kernel. In the offset of a branch, a request counts as one word.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the names are the types")]
pub enum Item {
    Inst(Inst),
    Request(Request),
}

impl Item {
    /// The request `spill regs, slot`, which saves registers.
    pub fn spill(regs: Regs, slot: usize) -> Item {
        Item::Request(Request { action: Action::Spill, regs, slot, offset: 0 })
    }

    /// The request `restore regs, slot`, which gives them back.
    pub fn restore(regs: Regs, slot: usize) -> Item {
        Item::Request(Request { action: Action::Restore, regs, slot, offset: 0 })
    }

    /// The request `frame_address reg, slot, offset`, which gives the scratch address of a byte of the slot.
    pub fn address(reg: Reg, slot: usize, offset: u32) -> Item {
        Item::Request(Request { action: Action::Address, regs: Regs::one(reg), slot, offset })
    }
}

/// A kernel to lower.
#[derive(Clone, Copy, Debug)]
pub struct Kernel<'a> {
    /// Its target, with its wave size.
    pub target: Target,
    /// Its instructions and requests, in the order of the text.
    pub code: &'a [Item],
    /// The size of each slot, in bytes per lane.
    pub slots: &'a [u32],
    /// Its descriptor. Without one it can have scratch only where the hardware sets that up.
    pub descriptor: Option<Descriptor>,
    /// The most work-items in one of its workgroups, as in [`Linkage::largest_workgroup`].
    pub largest_workgroup: Option<u32>,
}

/// A kernel with no requests left, and with no waits or nops for their code yet.
#[derive(Clone, Debug)]
pub struct Lowered {
    /// Its code, with each branch still on its target.
    pub code: Vec<Inst>,
    /// Its descriptor, with all that it now needs.
    pub descriptor: Option<Descriptor>,
    /// The least value of each `.amdhsa_*` directive that matters, by its name without that prefix.
    pub directives: Vec<(&'static str, u64)>,
    /// The routes that were taken.
    pub routes: BTreeSet<Route>,
}

/// Lowers the requests of a kernel. [`Subject::Code`] in an error is an index into [`Kernel::code`].
///
/// # Errors
/// Those of [`plan`], and if the result can't be laid out or no descriptor can state its needs.
pub fn lower(kernel: &Kernel) -> Result<Lowered, Error> {
    let &Kernel { target, code, slots, descriptor, largest_workgroup } = kernel;
    let stand_in = parse(&target, Request::STAND_IN).map_err(|cause| cause.at(0))?;
    let insts: Vec<Inst> = code.iter().map(|item| if let Item::Inst(inst) = item { *inst } else { stand_in }).collect();
    let unlowered = Code { target, is_entry: true, descriptor, insts };
    let (addresses, mut module) = (unlowered.addresses().collect::<Vec<_>>(), unlowered.module());
    for (item, &address) in code.iter().zip(&addresses) {
        if let &Item::Request(request) = item {
            module.frame_requests.insert(address, request);
        }
    }
    let by_index = |Error { subject, cause }| match subject {
        Subject::Code(address) => cause.at(addresses.partition_point(|&other| other < address) as u64),
        subject => Error { subject, cause },
    };
    let linkage = Linkage { largest_workgroup, ..Linkage::default() };
    let mut lowering = plan(&module, slots, &|_| linkage).map_err(by_index)?;
    if lowering.code.is_empty() {
        return Ok(Lowered { code: unlowered.insts, descriptor, directives: Vec::new(), routes: lowering.routes });
    }

    let (graph, mut setup) = (Graph::build(&module, 0), lowering.kernels.pop().unwrap_or_default());
    let mut edits = lowering.edits(&graph);
    if let Some(entry) = graph.index_of(setup.entry).filter(|&entry| entry > InstIndex::FIRST) {
        edits.edit(entry).before.splice(0..0, setup.prologue.drain(..));
    }
    let (laid_out, _) = unlowered.edited(&graph, &edits).map_err(|error| match error {
        crate::Error::OutOfRange(index) | crate::Error::ReadsPc(index) => Refusal::Layout(error).at(index.into()),
        _ => Refusal::Layout(error).at(0),
    })?;
    let descriptor =
        descriptor.map(|old| raised(&target, old, &setup.directives)).transpose().map_err(|it| it.at(0))?;
    let code = setup.prologue.into_iter().chain(laid_out.insts).collect();
    Ok(Lowered { code, descriptor, directives: setup.directives, routes: lowering.routes })
}

fn raised(target: &Target, old: Descriptor, least: &[(&'static str, u64)]) -> Result<Descriptor, Refusal> {
    let Some(mut directives) = old.directives(target) else { return Ok(old) };
    // The directives reserve every special SGPR. With the most that can go beside those, a wave has all that there are.
    let needs_specials = least.iter().any(|&(name, _)| name == "reserve_flat_scratch");
    for (name, value) in &mut directives {
        let most = if *name == "next_free_sgpr" && !needs_specials { most_sgprs(target).into() } else { u64::MAX };
        let wanted = least.iter().filter(|(other, _)| other == name).map(|&(_, least)| least.min(most));
        *value = wanted.fold(*value, u64::max);
    }
    Descriptor::from_directives(target, &directives).map_err(|cause| Refusal::Descriptor(cause.to_string()))
}
