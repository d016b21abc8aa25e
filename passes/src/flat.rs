//! Repairs a kernel that is a plain list of instructions.

use crate::{Error, Plan};
use decoder::flow::{Graph, branch_target};
use decoder::module::Section;
use decoder::{Field, Function, Inst, Kind, Module, Target};

/// Gives `kernel` with every wait and nop that it needs, and each branch still on its target.
///
/// Nothing is in flight at its first instruction. An index in an error counts the instructions of
/// `kernel`.
pub fn repair(target: &Target, kernel: &[Inst]) -> Result<Vec<Inst>, Error> {
    let mut code = kernel.to_vec();
    // For each instruction of `code`, the one of `kernel` that it is or stands beside.
    let mut origins: Vec<u32> = (0..kernel.len() as u32).collect();
    // On gfx10.1 a new offset may need a nop, which moves other branches in turn.
    for _ in 0..crate::MOST_ROUNDS + kernel.len() {
        if code.is_empty() {
            return Ok(code);
        }
        let graph = graph(target, &code);
        let origin = |index: u32| origins[(index as usize).min(origins.len() - 1)];
        let in_kernel = |error| match error {
            Error::Incurable { index, rule, advice } => Error::Incurable { index: origin(index), rule, advice },
            Error::OutOfRange(index) => Error::OutOfRange(origin(index)),
            Error::ReadsPc(index) => Error::ReadsPc(origin(index)),
            error => error,
        };
        let plan = crate::plan(&graph, &|_| true).map_err(in_kernel)?;
        if plan.is_empty() {
            return Ok(code);
        }
        let laid_out = lay_out(&graph, &plan).map_err(in_kernel)?;
        (code, origins) = laid_out.into_iter().map(|(inst, index)| (inst, origin(index))).unzip();
    }
    Err(Error::Unsettled)
}

/// The graph of a kernel that is a plain list of instructions.
pub fn graph(target: &Target, kernel: &[Inst]) -> Graph {
    Graph::build(&module(target, kernel), 0)
}

fn module(target: &Target, code: &[Inst]) -> Module {
    let bytes: Vec<u8> = code.iter().flat_map(Inst::words).flat_map(|word| word.to_le_bytes()).collect();
    let range = 0..bytes.len() as u64;
    let addresses = code.iter().scan(0, |next, inst| Some(std::mem::replace(next, *next + u64::from(inst.size()))));
    Module {
        target: *target,
        sections: vec![Section { name: ".text".to_owned(), address: 0, bytes }],
        functions: vec![Function { name: String::new(), range, is_entry: true, target: *target, descriptor: None }],
        unresolved: Vec::new(),
        fill: Vec::new(),
        image_addresses: addresses.zip(code).filter_map(|(at, inst)| Some((at, inst.image_address()?))).collect(),
    }
}

/// The instructions after `plan`, each with the index that it comes from.
fn lay_out(graph: &Graph, plan: &Plan) -> Result<Vec<(Inst, u32)>, Error> {
    let own = || (0..graph.own).zip(&graph.insts);
    let bytes = |insts: &mut dyn Iterator<Item = &Inst>| insts.map(|inst| i64::from(inst.size())).sum::<i64>();
    // Where a jump to each instruction, or to the end, now lands.
    let mut landings = vec![0];
    own().for_each(|(index, inst)| landings.push(landings[index as usize] + bytes(&mut plan.at(index).around(inst))));
    let has_moved = landings.iter().zip(&graph.addresses).any(|(&now, &before)| now as u64 != before);

    let mut code = Vec::with_capacity(graph.insts.len() + plan.additions());
    for (index, inst) in own() {
        if has_moved && matches!(inst.kind(), Kind::GetPc | Kind::AddPc) {
            return Err(Error::ReadsPc(index));
        }
        let edit = plan.at(index);
        let to = branch_target(inst, graph.addresses[index as usize]);
        let retargeted = match to.and_then(|to| graph.addresses.binary_search(&to).ok()) {
            Some(to) => {
                let from = landings[index as usize] + bytes(&mut edit.before.iter().chain([inst]));
                let words = i16::try_from((landings[to] - from) / 4).ok();
                let moved =
                    words.and_then(|words| inst.with_field(&graph.target, Field::Simm16, (words as u16).into()));
                moved.ok_or(Error::OutOfRange(index))?
            }
            None => *inst,
        };
        code.extend(edit.around(&retargeted).map(|&inst| (inst, index)));
    }
    code.extend(plan.at(graph.own).before.iter().map(|&inst| (inst, graph.own)));
    Ok(code)
}
