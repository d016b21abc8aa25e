//! Decides where each word of each slot lives.
//!
//! A word has one home for what scalar spills leave, and one for what vector spills do. A register is a home only if
//! nothing else uses it anywhere between a spill and a restore of the slot, so slots that never meet share registers.

use super::budget::Registers;
use super::flow::Flow;
use super::reach::{SlotId, slot_id, words};
use super::{Action, Request};
use decoder::{Feature, Module, Reg, RegSet, Regs};
use std::collections::{BTreeMap, BTreeSet};

/// Where a scalar lives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ScalarHome {
    /// In this lane of a VGPR.
    Lane(Reg, u32),
    /// In scratch, where each word of the frame holds one scalar for each lane. This counts them.
    InScratch(u32),
}

#[derive(Default)]
pub(super) struct Homes {
    /// The home of each word that scalar spills write.
    pub scalars: BTreeMap<u32, ScalarHome>,
    /// How many of those are in scratch.
    pub scalars_in_scratch: u32,
    /// The words that live in vector registers.
    pub vectors: BTreeMap<u32, Reg>,
    /// Whether there are others, which are in scratch.
    pub has_vectors_in_scratch: bool,
    pub is_addressed: bool,
}

impl Homes {
    pub fn uses_scratch(&self) -> bool {
        self.has_vectors_in_scratch || self.scalars_in_scratch > 0
    }
}

/// The requests of one slot, each with its nodes.
type Uses<'a> = [(Request, &'a [usize])];

/// The nodes during which a slot's homes matter.
fn lifetime(flow: &Flow, uses: &Uses) -> Vec<usize> {
    let nodes = |action| -> Vec<usize> {
        uses.iter().filter(|(request, _)| request.action == action).flat_map(|it| it.1).copied().collect()
    };
    let (spills, restores) = (nodes(Action::Spill), nodes(Action::Restore));
    let (after, before) = (flow.closure(&spills, |node| &node.next), flow.closure(&restores, |node| &node.previous));
    (0..flow.nodes.len()).filter(|&node| after[node] && before[node]).chain(spills).chain(restores).collect()
}

fn spilled(uses: &Uses, is_vector: bool) -> BTreeSet<u32> {
    let is_wanted = |it: &Request| it.action == Action::Spill && it.regs.first.is_vector() == is_vector;
    uses.iter().map(|it| it.0).filter(is_wanted).flat_map(words).collect()
}

fn hold(flow: &mut Flow, nodes: &[usize], regs: impl Iterator<Item = Reg>) {
    let mut held = RegSet::default();
    regs.for_each(|reg| held.insert(Regs::one(reg)));
    nodes.iter().for_each(|&node| _ = flow.nodes[node].held.join(&held));
}

pub(super) fn assign(module: &Module, flow: &mut Flow, registers: &mut Registers) -> BTreeMap<SlotId, Homes> {
    let sites = flow.sites.clone();
    let mut slots = BTreeMap::<SlotId, Vec<_>>::new();
    for (&address, nodes) in &sites {
        let request = module.frame_requests[&address];
        slots.entry(slot_id(module, address, request)).or_default().push((request, &nodes[..]));
    }
    // Scalars go first: a VGPR holds many of them, and their way through scratch is long.
    let (mut all, mut lanes) = (BTreeMap::new(), Vec::new());
    for (&id, uses) in &slots {
        all.insert(id, assign_lanes(flow, uses, registers, &mut lanes));
    }
    for (homes, uses) in all.values_mut().zip(slots.values()) {
        homes.is_addressed = uses.iter().any(|(request, _)| request.action == Action::Address);
        let words = spilled(uses, true);
        if registers.target.has(Feature::Agprs) && !homes.is_addressed && !words.is_empty() {
            homes.vectors = assign_vectors(flow, uses, &words, registers);
        }
        homes.has_vectors_in_scratch = homes.is_addressed || homes.vectors.len() < words.len();
    }
    all
}

/// `taken` has each VGPR that holds scalars, with the number of its lanes in use.
fn assign_lanes(flow: &mut Flow, uses: &Uses, registers: &mut Registers, taken: &mut Vec<(Reg, u32)>) -> Homes {
    let (mut homes, words) = (Homes::default(), spilled(uses, false));
    if words.is_empty() {
        return homes;
    }
    let nodes = lifetime(flow, uses);
    let busy = flow.union(&nodes, |node| &node.busy);
    for word in words {
        let has_room = |&(reg, count): &(Reg, u32)| count < registers.target.lanes() && !busy.overlaps(Regs::one(reg));
        let found = taken.iter().position(has_room).or_else(|| {
            let mut blocked = busy.clone();
            taken.iter().for_each(|&(reg, _)| blocked.insert(Regs::one(reg)));
            taken.push((registers.take(Reg::VGPR0, 1, &blocked)?.first, 0));
            Some(taken.len() - 1)
        });
        let (home, count) = match found.map(|index| &mut taken[index]) {
            Some((reg, count)) => (ScalarHome::Lane(*reg, *count), count),
            None => (ScalarHome::InScratch(homes.scalars_in_scratch), &mut homes.scalars_in_scratch),
        };
        *count += 1;
        homes.scalars.insert(word, home);
    }
    let regs =
        homes.scalars.values().filter_map(|home| if let &ScalarHome::Lane(reg, _) = home { Some(reg) } else { None });
    hold(flow, &nodes, regs);
    homes
}

fn assign_vectors(
    flow: &mut Flow,
    uses: &Uses,
    words: &BTreeSet<u32>,
    registers: &mut Registers,
) -> BTreeMap<u32, Reg> {
    let nodes = lifetime(flow, uses);
    let mut blocked = flow.union(&nodes, |node| &node.busy);
    blocked.join(&flow.union(&nodes, |node| &node.held));
    let files: &[Reg] = match uses.iter().any(|(request, _)| request.regs.first.is_vgpr()) {
        true => &[Reg::AGPR0],
        // gfx908 has no move from one AGPR to another.
        false if registers.target.has(Feature::SeparateAgprs) => &[Reg::VGPR0, Reg::AGPR0],
        false => &[Reg::AGPR0, Reg::VGPR0],
    };
    let take = |&word: &u32| {
        let regs = files.iter().find_map(|&file| registers.take(file, 1, &blocked))?;
        blocked.insert(regs);
        Some((word, regs.first))
    };
    let mut homes: BTreeMap<u32, Reg> = words.iter().map_while(take).collect();
    // The words that find no VGPR there have to pass through one.
    let in_vgprs = homes.values().filter(|home| home.is_vgpr()).count();
    if files[0] == Reg::VGPR0 && in_vgprs < words.len() {
        let last = homes.iter().rfind(|(_, home)| home.is_vgpr()).map(|(&word, _)| word);
        homes.retain(|&word, _| Some(word) != last);
    }
    hold(flow, &nodes, homes.values().copied());
    homes
}
