//! Repairs a function that is a plain list of instructions.

use crate::pipeline::{self, MOST_ROUNDS};
use crate::waits::copies::waits_for_any_overlap;
use crate::{Error, LdsWaits, Plan};
use analysis::flow::{Graph, InstIndex};
use decoder::{Descriptor, Feature, Field, Function, Inst, Kind, Module, Target};

/// Gives `kernel` with every wait and nop that it needs, and each branch still on its target.
///
/// Nothing is in flight at its first instruction. An index in an error counts the instructions of
/// `kernel`.
///
/// # Errors
/// As [`Code::repaired`].
pub fn repair(target: &Target, kernel: &[Inst]) -> Result<Vec<Inst>, Error> {
    Ok(Code::kernel(target, kernel).repaired()?.0.insts)
}

/// The graph of a kernel that is a plain list of instructions.
pub fn graph(target: &Target, kernel: &[Inst]) -> Graph {
    Code::kernel(target, kernel).graph()
}

/// A function as a list of instructions, whose branches hold their offsets.
#[derive(Clone, Debug)]
pub struct Code {
    /// The chip and its modes.
    pub target: Target,
    /// Whether a wave starts here. If not, a caller may have left anything in flight.
    pub is_entry: bool,
    /// Its kernel descriptor, if it has one.
    pub descriptor: Option<Descriptor>,
    /// Its instructions, in the order of the text.
    pub insts: Vec<Inst>,
}

/// Where an instruction of repaired code comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The instruction of the input that it is, or stands beside.
    pub index: u32,
    /// Whether a pass added it.
    pub is_added: bool,
}

impl Code {
    /// A kernel with no descriptor.
    pub fn kernel(target: &Target, insts: &[Inst]) -> Code {
        Code { target: *target, is_entry: true, descriptor: None, insts: insts.to_vec() }
    }

    /// The address of each instruction.
    pub fn addresses(&self) -> impl Iterator<Item = u64> {
        self.insts.iter().scan(0, |next, inst| Some(std::mem::replace(next, *next + u64::from(inst.size()))))
    }

    /// Its encoding, as the one function of a module.
    pub fn module(&self) -> Module {
        let Code { target, is_entry, descriptor, ref insts } = *self;
        let bytes: Vec<u8> = insts.iter().flat_map(Inst::words).flat_map(|word| word.to_le_bytes()).collect();
        let range = 0..bytes.len() as u64;
        let images = self.addresses().zip(insts).filter_map(|(at, inst)| Some((at, inst.image_detail()?)));
        let (name, workgroup) = Default::default();
        let function = Function { name, range, is_entry, target, descriptor, workgroup };
        Module { image_details: images.collect(), ..Module::of_function(function, bytes) }
    }

    /// The graph of its control flow.
    pub fn graph(&self) -> Graph {
        Graph::build(&self.module(), 0)
    }

    /// The code after a plan for its `graph`, with each branch still on its target.
    ///
    /// # Errors
    /// If a branch no longer reaches its target, or code moves in a function that reads the PC.
    pub fn edited(&self, graph: &Graph, plan: &Plan) -> Result<(Code, Vec<Origin>), Error> {
        let (insts, origins) = lay_out(graph, plan)?.into_iter().unzip();
        Ok((Code { insts, ..*self }, origins))
    }

    /// The code with every wait and nop that it needs. An index in an error counts its own instructions.
    ///
    /// # Errors
    /// Those of [`plan`](crate::plan()) and of [`Code::edited`].
    pub fn repaired(&self) -> Result<(Code, Vec<Origin>), Error> {
        self.repaired_with(&|graph, _| waits_for_any_overlap(graph))
    }

    /// As [`Code::repaired`], but with the waits for copies that `lds_waits` gives; see [`plan_with`](crate::plan_with).
    ///
    /// # Errors
    /// As for [`Code::repaired`].
    pub fn repaired_with(&self, lds_waits: LdsWaits) -> Result<(Code, Vec<Origin>), Error> {
        let mut code = self.clone();
        let mut origins = Vec::from_iter((0..self.insts.len() as u32).map(|index| Origin { index, is_added: false }));
        // On gfx10.1 a new offset may need a nop, which moves other branches in turn.
        for _ in 0..MOST_ROUNDS + self.insts.len() {
            if code.insts.is_empty() {
                return Ok((code, origins));
            }
            let graph = code.graph();
            let origin = |index: u32| origins[(index as usize).min(origins.len() - 1)];
            let in_input = |error| match error {
                Error::Incurable { index, rule, advice } => {
                    Error::Incurable { index: origin(index).index, rule, advice }
                }
                Error::OutOfRange(index) => Error::OutOfRange(origin(index).index),
                Error::ReadsPc(index) => Error::ReadsPc(origin(index).index),
                error => error,
            };
            let plan = pipeline::plan_with(&graph, &|_| true, lds_waits).map_err(in_input)?;
            if plan.is_empty() {
                return Ok((code, origins));
            }
            let (edited, moves) = code.edited(&graph, &plan).map_err(in_input)?;
            let traced =
                |now: Origin| Origin { is_added: now.is_added || origin(now.index).is_added, ..origin(now.index) };
            (code, origins) = (edited, moves.into_iter().map(traced).collect());
            if !self.target.has(Feature::BranchOffsetBug) {
                return Ok((code, origins));
            }
        }
        Err(Error::Unsettled)
    }
}

/// The instructions after `plan`.
fn lay_out(graph: &Graph, plan: &Plan) -> Result<Vec<(Inst, Origin)>, Error> {
    let added = |index: InstIndex| move |&inst: &Inst| (inst, Origin { index: index.into(), is_added: true });

    let bytes = |insts: &mut dyn Iterator<Item = &Inst>| insts.map(|inst| i64::from(inst.size())).sum::<i64>();
    // Where a jump to each instruction, or to the end, now lands.
    let mut landings = vec![0];
    for (index, inst) in graph.own_insts() {
        landings.push(landings[index] + bytes(&mut plan.at(index).around(inst)));
    }
    let has_moved = landings.iter().zip(&graph.addresses).any(|(&now, &before)| now as u64 != before);

    let mut code = Vec::with_capacity(graph.insts.len() + plan.additions());
    for (index, inst) in graph.own_insts() {
        if has_moved && matches!(inst.kind(), Kind::GetPc | Kind::AddPc) {
            return Err(Error::ReadsPc(index.into()));
        }
        let edit = plan.at(index);
        let to = inst.branch_target(graph.addresses[index]);
        let retargeted = match to.and_then(|to| graph.addresses.binary_search(&to).ok()) {
            Some(to) => {
                let from = landings[index] + bytes(&mut edit.before.iter().chain([inst]));
                let words = i16::try_from((landings[to] - from) / 4).ok();
                let moved =
                    words.and_then(|words| inst.with_field(&graph.target, Field::Simm16, (words as u16).into()));
                moved.ok_or(Error::OutOfRange(index.into()))?
            }
            None => *inst,
        };
        code.extend(edit.before.iter().map(added(index)));
        code.extend(edit.form_of(&retargeted).map(|&inst| (inst, Origin { index: index.into(), is_added: false })));
        code.extend(edit.after.iter().map(added(index)));
    }
    code.extend(plan.at(graph.own_end()).before.iter().map(added(graph.own_end())));
    Ok(code)
}
