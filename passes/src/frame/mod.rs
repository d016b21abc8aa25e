//! Lowers `spill`, `restore` and `frame_address`, and sets up the kernels that run them.
//!
//! [`lower`] takes a kernel as a list. Its result has no waits or nops yet; [`repair`](crate::repair) adds those.
//!
//! ```
//! use decoder::{Descriptor, Inst, Reg, Regs, Target};
//! use passes::frame::{self, Item, Kernel};
//!
//! let target: Target = "gfx1100".parse()?;
//! let (pair, slot) = (Regs::new(Reg::vgpr(2), 2), 0);
//! let code = [
//!     Item::spill(pair, slot),
//!     Item::Inst(Inst::parse(&target, "global_load_b64 v[2:3], v0, s[0:1]")?),
//!     Item::restore(pair, slot),
//!     Item::Inst(Inst::parse(&target, "s_endpgm")?),
//! ];
//! let descriptor = Descriptor::from_directives(&target, &[("next_free_vgpr", 4), ("next_free_sgpr", 2)])?;
//! let kernel = Kernel { target, code: &code, slots: &[8], descriptor: Some(descriptor), largest_workgroup: None };
//!
//! let lowered = frame::lower(&kernel)?;
//! assert!(lowered.directives.contains(&("private_segment_fixed_size", 8)));
//! let repaired = passes::repair(&target, &lowered.code)?;
//! let text: Vec<String> = repaired.iter().map(|inst| inst.text(&target).to_string()).collect();
//! assert_eq!(text[0], "scratch_store_b64 off, v[2:3], off");
//! assert_eq!(text[2], "scratch_load_b64 v[2:3], off, off");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`plan`] does the same for a module with several kernels and the functions that they call, and leaves the layout
//! to its caller.

mod attempts;
mod base;
mod budget;
mod constants;
mod error;
mod flow;
mod homes;
mod layout;
mod list;
mod reach;
mod root;
mod routes;
mod scavenger;
mod scratch;
mod setup;
mod stack;
mod units;

use crate::hints::{clauses, delays};
use crate::{Edit, Form, Plan};
use analysis::flow::Graph;
pub use decoder::module::{FrameAction as Action, FrameRequest as Request};
use decoder::{Inst, Module, Target};
pub use error::{Error, Refusal, Subject};
pub use list::{Item, Kernel, Lowered, lower};
use std::collections::{BTreeMap, BTreeSet};

/// What the code doesn't show of a function.
#[derive(Clone, Copy, Debug, Default)]
pub struct Linkage {
    /// Whether other files may call it.
    pub is_exported: bool,
    /// Whether its resources are stated where they can't be raised.
    pub is_fixed: bool,
    /// The most work-items in a workgroup of the kernel. If this is not known, any workgroup that fits now still will.
    pub largest_workgroup: Option<u32>,
}

/// One of the ways in which a request is carried out. Most requests take several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    /// SGPRs live in lanes of a VGPR.
    Lanes,
    /// SGPRs go to scratch through a VGPR, while SGPRs keep EXEC.
    SavedExec,
    /// The same with no SGPR to spare: each access is made under EXEC and under its inverse.
    InvertedExec,
    /// M0 or EXEC, or a scalar on its way to a vector register, passes through an SGPR.
    ThroughSgpr,
    /// A vector register lives in another.
    Copy,
    /// An AGPR passes through a VGPR.
    ThroughVgpr,
    /// A live VGPR waits in scratch while it is used.
    Borrowed,
    /// Scratch is reached by buffer instructions.
    Buffer,
    /// It is reached by `scratch_*`, from a base that the kernel sets.
    FlatScratch,
    /// It is reached by `scratch_*`, from a base that the hardware sets.
    Architected,
    /// The offset fits the instruction.
    Folded,
    /// It is built in an SGPR.
    OffsetInSgpr,
    /// It is built in a VGPR.
    OffsetInVgpr,
    /// It is added to the base, and subtracted again.
    AddAndSubtract,
    /// An SGPR keeps SCC.
    SccInSgpr,
    /// A branch keeps SCC: there is a copy of the code for each value.
    SccByBranch,
    /// The frame is at the stack pointer.
    Stack,
    /// A prologue sets up scratch.
    Prologue,
    /// It asks for more user SGPRs, and moves the others back to where the code expects them.
    ShiftedSgprs,
}

/// What one kernel needs.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// Its index in the module.
    pub function: usize,
    /// What a wave has to execute once, before the instruction at `entry`.
    pub prologue: Vec<Inst>,
    /// The kernel's start, or the one after a preload prologue.
    pub entry: u64,
    /// Whether a loop leads back to `entry`. Its branch must pass over the prologue.
    pub is_in_loop: bool,
    /// The least value of each `.amdhsa_*` directive, by its name without that prefix.
    pub directives: Vec<(&'static str, u64)>,
    /// The AGPRs that it uses.
    pub agprs: u16,
}

/// The changes to a module.
#[derive(Clone, Debug, Default)]
pub struct Lowering {
    /// What takes the place of each request, by its address. It may be empty, as where no path leads.
    pub code: BTreeMap<u64, Vec<Inst>>,
    /// What moves the stack pointer before or after other instructions, by their addresses.
    pub beside: BTreeMap<u64, Edit>,
    /// Each kernel that runs some request.
    pub kernels: Vec<Setup>,
    /// The bytes of stack that a function with unknown callers has come to need, by its index.
    pub stacks: BTreeMap<usize, u32>,
    /// The exported functions whose code now suits only this module's kernels, which call them with no stack pointer.
    pub bound: BTreeSet<usize>,
    /// The routes that were taken.
    pub routes: BTreeSet<Route>,
}

/// Plans the lowering of [`Module::frame_requests`].
///
/// `slots` has the size of each slot in bytes per lane. Every function has its own copy of a slot.
///
/// # Errors
/// If a request is malformed, restores what no spill has written, or finds no register or scratch. See [`Refusal`].
pub fn plan(module: &Module, slots: &[u32], linkage: &dyn Fn(usize) -> Linkage) -> Result<Lowering, Error> {
    reach::check_operands(module, slots)?;
    let owners: BTreeSet<usize> = module.frame_requests.keys().filter_map(|&at| module.function_at(at)).collect();
    let bound = owners.iter().copied().filter(|&function| linkage(function).is_exported).collect();
    let mut lowering = Lowering { bound, ..Lowering::default() };
    for roots in units::find(module, &owners, linkage)? {
        attempts::lower(module, slots, &roots, &mut lowering)?;
        roots.iter().for_each(|root| _ = lowering.bound.remove(&root.function));
    }
    Ok(lowering)
}

impl Lowering {
    /// Its changes to a graph's own instructions, with those that keep each `s_clause` and `s_delay_alu` true.
    /// Prologues are left out.
    pub fn edits(&self, graph: &Graph) -> Plan {
        let own = || graph.own_indices().zip(&graph.addresses);
        let requests = || own().filter_map(|(index, address)| Some((index, self.code.get(address)?)));
        let mut plan = Plan::default();
        for (index, address) in own() {
            if let Some(edit) = self.beside.get(address) {
                *plan.edit(index) = edit.clone();
            }
        }
        // Spill code joins no clause, whatever it is made of.
        let cut = Vec::from_iter(parse(&graph.target, "s_endpgm"));
        requests().for_each(|(index, _)| plan.edit(index).after.clone_from(&cut));
        clauses::mend(graph, &mut plan);
        for (index, code) in requests() {
            *plan.edit(index) = Edit { before: code.clone(), form: Form::Removed, after: Vec::new() };
        }
        delays::mend(graph, &mut plan);
        plan
    }
}

fn parse(target: &Target, text: &str) -> Result<Inst, Refusal> {
    Inst::parse(target, text).map_err(|error| Refusal::Internal(format!("`{text}`: {error}")))
}

fn parse_all(target: &Target, lines: &[String]) -> Result<Vec<Inst>, Refusal> {
    lines.iter().map(|line| parse(target, line)).collect()
}
