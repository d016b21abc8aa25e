//! Checks each request, and finds which spills reach each restore.

use super::budget::VECTOR_FILE;
use super::flow::Flow;
use super::{Action, Error, Refusal, Request, Subject};
use decoder::{Feature, Module, Reg, Regs, Target, Traits};
use hardware::occupancy::Capacity;
use hashbrown::{HashMap, HashSet};
use std::ops::Range;

/// A function, and the number of one of its slots.
pub(super) type SlotId = (usize, usize);

pub(super) fn slot_id(module: &Module, address: u64, request: Request) -> SlotId {
    (module.function_at(address).unwrap_or(usize::MAX), request.slot)
}

/// The words of its slot that a spill or a restore covers.
pub(super) fn words(request: Request) -> Range<u32> {
    request.offset / 4..request.offset / 4 + u32::from(request.regs.count)
}

fn check_registers(target: &Target, Request { action, regs, .. }: Request) -> Result<(), &'static str> {
    let is_within = |all: Regs| regs.count > 0 && all.common(regs) == regs;
    let is_plain = is_within(Regs::new(Reg::sgpr(0), target.numbered_sgprs()))
        || is_within(Regs::VCC)
        || is_within(Regs::new(Reg::VGPR0, VECTOR_FILE));
    match action {
        Action::Address if is_plain && regs.count == 1 => Ok(()),
        Action::Address => Err("an address goes into one VGPR or SGPR"),
        _ if regs.first.is_agpr() && !target.has(Feature::Agprs) => Err("this processor has no AGPRs"),
        _ if is_plain || [Regs::new(Reg::AGPR0, VECTOR_FILE), Regs::M0, Regs::EXEC].into_iter().any(is_within) => {
            Ok(())
        }
        _ => Err("a slot takes SGPRs, VCC, M0, EXEC, AGPRs, and VGPRs up to v255"),
    }
}

/// Checks what needs no analysis.
pub(super) fn check_operands(module: &Module, slots: &[u32]) -> Result<(), Error> {
    let limit = module.functions.iter().map(|function| Capacity::of(&function.target).scratch_bytes).max();
    let limit = limit.unwrap_or(Capacity::of(&module.target).scratch_bytes);
    if let Some(slot) = slots.iter().position(|&bytes| bytes > limit) {
        let cause = Refusal::TooLarge { needed: slots[slot].into(), limit };
        return Err(Error { subject: Subject::Slot(slot), cause });
    }
    for (&address, &request) in &module.frame_requests {
        let size = *slots.get(request.slot).ok_or(Refusal::UnknownSlot(request.slot).at(address))?;
        check_registers(&module.target, request).map_err(|why| Refusal::Operand(request.regs, why).at(address))?;
        let is_address = request.action == Action::Address;
        let needed = u64::from(request.offset) + if is_address { 1 } else { 4 * u64::from(request.regs.count) };
        if needed > size.into() {
            return Err(Refusal::TooSmall { needed, size }.at(address));
        }
        if !is_address && request.offset % 4 != 0 {
            return Err(Refusal::Misaligned(request.offset).at(address));
        }
        if module.function_at(address).is_none() {
            return Err(Refusal::Operand(request.regs, "this line is outside every function").at(address));
        }
    }
    Ok(())
}

/// The spills that may be the last to write a word.
#[derive(Clone, Copy, Default)]
struct Sources {
    scalar: bool,
    vector: bool,
}

/// Walks back from a restore until a spill has covered each of its words.
fn sources(module: &Module, flow: &Flow, id: SlotId, wanted: Range<u32>, from: &[usize]) -> Vec<Sources> {
    let mut found = vec![Sources::default(); wanted.len()];
    for (first, found) in wanted.step_by(64).zip(found.chunks_mut(64)) {
        let all = u64::MAX >> (64 - found.len());
        let mut seen = HashMap::<usize, u64>::new();
        let mut open: Vec<_> = from.iter().map(|&node| (node, all)).collect();
        while let Some((node, mask)) = open.pop() {
            let known = seen.entry(node).or_default();
            let mut mask = mask & !*known;
            *known |= mask;
            let node = &flow.nodes[node];
            let writes = |&(at, it): &(u64, Request)| it.action != Action::Restore && slot_id(module, at, it) == id;
            if let Some((_, writer)) = node.request.filter(writes) {
                let is_address = writer.action == Action::Address;
                for (bit, sources) in (0..).zip(found.iter_mut()) {
                    if mask >> bit & 1 != 0 && (is_address || words(writer).contains(&(first + bit))) {
                        mask &= !(1 << bit);
                        let is_vector = is_address || writer.regs.first.is_vector();
                        *if is_vector { &mut sources.vector } else { &mut sources.scalar } = true;
                    }
                }
            }
            open.extend(node.previous.iter().map(|&previous| (previous, mask)).filter(|_| mask != 0));
        }
    }
    found
}

/// Gives the words that vector restores take from scalar spills, each with the address of its restore.
pub(super) fn check_paths(module: &Module, flow: &Flow) -> Result<HashSet<(u64, u32)>, Error> {
    let addressed: HashSet<SlotId> = (flow.requests().filter(|(_, request, _)| request.action == Action::Address))
        .map(|(address, request, _)| slot_id(module, address, request))
        .collect();
    let mut broadcasts = HashSet::new();
    for (address, request, nodes) in flow.requests() {
        let (id, is_vector) = (slot_id(module, address, request), request.regs.first.is_vector());
        if nodes.iter().flat_map(|&node| flow.steps(node)).any(|step| step.inst.is(Traits::IN_MODE)) {
            return Err(Refusal::InMode.at(address));
        }
        if request.action != Action::Address && !is_vector && addressed.contains(&id) {
            return Err(Refusal::ScalarInAddressed.at(address));
        }
        if request.action != Action::Restore {
            continue;
        }
        for (word, sources) in words(request).zip(sources(module, flow, id, words(request), nodes)) {
            match sources {
                Sources { scalar: false, vector: false } => return Err(Refusal::Unreached(4 * word).at(address)),
                Sources { vector: true, .. } if !is_vector => return Err(Refusal::VectorToScalar.at(address)),
                Sources { scalar: true, vector: true } => return Err(Refusal::MixedSpills.at(address)),
                Sources { scalar: true, .. } if is_vector => _ = broadcasts.insert((address, word)),
                _ => {}
            }
        }
    }
    Ok(broadcasts)
}

/// A restore in dead code does no harm, but its function must at least write the slot somewhere.
pub(super) fn check_dead(module: &Module, function: usize, address: u64, request: Request) -> Result<(), Error> {
    let mut others = module.frame_requests.range(module.functions[function].range.clone());
    let is_written = others.any(|(_, other)| other.slot == request.slot && other.action != Action::Restore);
    if is_written { Ok(()) } else { Err(Refusal::Unreached(request.offset).at(address)) }
}
