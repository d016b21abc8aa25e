//! Keeps branches and PC-relative addresses on their targets while code moves.
//!
//! A label follows its code by itself. A number does not, and neither does the addend in
//! `f@rel32@lo+12`, which counts the bytes since `s_getpc_b64`.

use super::document::{Document, Script};
use super::moves::Moves;
use super::script::{Edits, Rewrite};
use super::sites::Sites;
use super::{ChangeKind, FixCause, FixError, operand};
use analysis::flow::{BlockIndex, Exit, Graph, InstIndex};
use decoder::asm::{Assembly, StatementKind};
use decoder::class::Arith;
use decoder::pc_relative::{Addend, PcTracker, PcUse, Usage};
use decoder::{Field, Inst, Kind, Operand, Regs, Role, Target, Traits};
use hashbrown::HashSet;
use std::collections::BTreeMap;

/// A new offset can turn an inline constant into a literal, which moves code again.
const MOST_ADJUSTMENTS: usize = 16;
const ENTRY_ALIGNMENT: u64 = 256;

/// An instruction that adds a constant to the address after `base`.
struct Reference {
    target: Target,
    base: u64,
    /// What it points at, if that is code.
    to: Option<u64>,
    /// For a relocation with a fixed addend: the distance from `base` that the addend allows for.
    allowed: Option<u64>,
}

/// The targets of a jump through a register; with no jump, a function's entries.
type Traced = (Option<u64>, Vec<u64>);

/// What depends on the layout, by the addresses before a round.
#[derive(Default)]
struct References {
    adjustable: BTreeMap<u64, Reference>,
    /// Instructions that are right only while a range of code keeps its shape, and why.
    rigid: Vec<(u64, std::ops::Range<u64>, &'static str)>,
    /// The functions with entries or jumps that only their graphs show.
    traced: Vec<(usize, Vec<Traced>)>,
}

/// Carries out a script, and then puts every address back on its target.
pub(super) fn revise(document: &mut Document, script: Script) -> Result<(), FixError> {
    let mut references = References::find(document);
    document.start_round();
    let old = document.apply(&script)?;
    for _ in 0..MOST_ADJUSTMENTS {
        let moves =
            Moves::between(&old, &script, document).ok_or_else(|| document.error(None, FixCause::SideEffect))?;
        let mut edits = Edits::default();
        for (&at, reference) in &mut references.adjustable {
            let here = moves.place(at);
            let rewrite = reference.adjust(&document.assembly, &moves, here);
            edits.rewrites.extend(rewrite.map_err(|cause| document.error(Some(here), cause))?);
        }
        if edits.is_empty() {
            return references.check(&old, &moves, document);
        }
        let adjustments = edits.script(&Sites::new(document))?;
        document.apply(&adjustments)?;
    }
    Err(document.error(None, FixCause::Unsettled))
}

/// The constant that an instruction adds to the PC, and the place of its operand from the last.
fn addend(inst: &Inst) -> Option<(i64, usize)> {
    match (inst.kind(), inst.operand(Role::Src0)) {
        (Kind::Branch | Kind::BranchIf(_) | Kind::Call, _) => Some((inst.branch_target(0)? as i64 - 4, 0)),
        (Kind::AddPc, Some(Operand::Const(value))) => Some((i64::from(value as i32), 0)),
        // A borrow goes into the high half, which no move within a module changes.
        (Kind::Arith(Arith::SubBorrow), _) => None,
        _ => {
            let Addend { value, is_subtracted, role } = Addend::of(inst)?;
            let bytes = i64::from(value as i32);
            Some((if is_subtracted { -bytes } else { bytes }, usize::from(role == Role::Src0)))
        }
    }
}

fn traced_places(graph: &Graph) -> Vec<Traced> {
    let starts = |blocks: &[BlockIndex]| -> Vec<u64> {
        blocks.iter().map(|&block| graph.addresses[graph.blocks[block].insts.start]).collect()
    };
    let mut places = BTreeMap::from([(None, starts(&graph.entries))]);
    for block in graph.blocks.iter().filter(|block| matches!(block.exit, Exit::Local | Exit::Call)) {
        let last = block.insts.last();
        if matches!(graph.insts[last].kind(), Kind::SetPc | Kind::SwapPc) && last < graph.own_end() {
            places.entry(Some(graph.addresses[last])).or_default().extend(starts(&block.next));
        }
    }
    for targets in places.values_mut() {
        targets.sort_unstable();
        targets.dedup();
    }
    places.into_iter().collect()
}

struct Finder<'a> {
    assembly: &'a Assembly,
    labels: HashSet<&'a str>,
    found: References,
}

impl Finder<'_> {
    /// The text of the operand that the layout decides.
    fn late_text(&self, address: u64) -> Option<&str> {
        let map = &self.assembly.map;
        Some(map.text(map.statement_at(address)?.late_operand.as_ref()?.location))
    }

    fn function(&mut self, function: usize, graph: &Graph) {
        let places = traced_places(graph);
        let (mut tracker, mut last_get_pc) = (PcTracker::default(), None);
        for ((index, inst), &at) in graph.own_insts().zip(&graph.addresses) {
            match inst.kind() {
                Kind::Branch | Kind::BranchIf(_) | Kind::Call | Kind::AddPc => self.constant(graph, index, at),
                Kind::GetPc => last_get_pc = Some(at),
                _ => {}
            }
            if let Some(used) = tracker.step(inst, at) {
                self.use_of_pc(graph, index, used, &places);
            }
            // The value may have gone through other registers, or through a branch.
            if let Some(base) = last_get_pc.filter(|_| self.has_fixed_addend(at)) {
                let reference = Reference { target: graph.target, base, to: None, allowed: Some(at - base) };
                self.found.adjustable.entry(at).or_insert(reference);
            }
        }
        if places.len() > 1 || graph.entries.len() > 1 {
            self.found.traced.push((function, places));
        }
    }

    /// Whether an operand is relative to its own place, and no label makes up for that.
    fn has_fixed_addend(&self, address: u64) -> bool {
        self.late_text(address).is_some_and(|text| {
            let is_local = |word: &str| word.strip_suffix('b').is_some_and(|number| self.labels.contains(number));
            let is_label = |word: &str| {
                word == "." || is_local(word) || self.labels.contains(word) && word.parse::<u64>().is_err()
            };
            let is_relative = |word: &str| word.split('@').skip(1).any(|suffix| suffix.to_lowercase().contains("rel"));
            operand::words(text).any(is_relative) && !operand::words(text).any(is_label)
        })
    }

    fn constant(&mut self, graph: &Graph, index: InstIndex, base: u64) {
        let (inst, at, module) = (&graph.insts[index], graph.addresses[index], &self.assembly.module);
        let Some((addend, _)) = addend(inst) else { return };
        let pc = base + if base == at { u64::from(inst.size()) } else { 4 };
        let is_resolved = module.unresolved_in(at..inst.next_pc(at)).is_empty();
        let is_high = inst.kind() == Kind::Arith(Arith::AddCarry);
        let is_code = |&to: &u64| module.bytes_from(to).is_some_and(|bytes| base == at || !bytes.is_empty());
        let to = Some(pc.wrapping_add_signed(addend)).filter(|to| is_resolved && !is_high && is_code(to));
        if to.is_none() && !is_high && base != at && self.late_text(at).is_none() {
            self.found.rigid.push((at, 0..u64::MAX, "its offset from the PC is a number that leads outside the code"));
        }
        let allowed = self.has_fixed_addend(at).then_some(at - base);
        self.found.adjustable.insert(at, Reference { target: graph.target, base, to, allowed });
    }

    /// Notes an instruction that makes an address of the result of an `s_getpc_b64`.
    fn use_of_pc(&mut self, graph: &Graph, index: InstIndex, used: PcUse, jumps: &[Traced]) {
        let is_traced_jump = |(at, _): &Traced| {
            let jump = at.and_then(|at| graph.index_of(at)).filter(|&jump| jump > index);
            jump.is_some_and(|jump| graph.insts[jump].reads(Regs::one(used.low)))
        };
        let mut since_get_pc =
            graph.addresses[InstIndex::FIRST.through(index)].iter().rev().take_while(|&&at| at >= used.get_pc);
        let why_rigid = match used.usage {
            // A prefetch that is off by a few words only warms other lines of the cache.
            Usage::Base if graph.insts[index].is(Traits::PREFETCH) => return,
            Usage::Base => "it reaches that by a fixed offset from the PC",
            Usage::Offset if addend(&graph.insts[index]).is_none() => {
                let is_symbolic = since_get_pc.any(|&at| self.late_text(at).is_some());
                if is_symbolic || jumps.iter().any(is_traced_jump) {
                    return;
                }
                "its offset from the PC is computed"
            }
            Usage::Offset | Usage::Carry => return self.constant(graph, index, used.get_pc),
        };
        let function = graph.addresses[0]..graph.addresses[graph.own_end()];
        self.found.rigid.push((graph.addresses[index], function, why_rigid));
    }
}

impl References {
    fn find(document: &Document) -> References {
        let assembly = &document.assembly;
        let labels = assembly.map.labels().iter().map(|label| &*label.name).collect();
        let mut finder = Finder { assembly, labels, found: References::default() };
        (0..assembly.module.functions.len()).for_each(|function| finder.function(function, &document.graph(function)));
        finder.found
    }

    /// Refuses a repair that has moved what can't be adjusted.
    fn check(&self, old: &Assembly, moves: &Moves, document: &Document) -> Result<(), FixError> {
        if let Some(&(at, _, why)) = self.rigid.iter().find(|(_, range, _)| !moves.is_rigid(range.clone())) {
            return Err(document.error(Some(moves.place(at)), FixCause::Address(why)));
        }
        let module = &document.assembly.module;
        let misplaced = |name: &String, at| Err(document.error(Some(at), FixCause::Entry(name.clone())));
        let [old_kernels, kernels] =
            [&old.module, module].map(|module| module.functions.iter().filter(|it| it.is_entry));
        for (before, now) in old_kernels.zip(kernels) {
            let is_aligned = |start: u64| start.is_multiple_of(ENTRY_ALIGNMENT);
            if now.descriptor.is_some() && is_aligned(before.range.start) && !is_aligned(now.range.start) {
                return misplaced(&now.name, now.range.start);
            }
        }
        for (function, places) in &self.traced {
            let last = old.module.functions[*function].range.end - 1;
            let lost = || document.error(Some(moves.place(last)), FixCause::SideEffect);
            let now = module.functions.get(*function).ok_or_else(lost)?;
            let now_places: BTreeMap<_, _> = traced_places(&document.graph(*function)).into_iter().collect();
            for (jump, targets) in places {
                let jump = jump.map(|at| moves.place(at));
                let is_kept = now_places.get(&jump).is_some_and(|actual| {
                    actual.len() == targets.len()
                        && targets.iter().zip(actual).all(|(&to, &at)| moves.miss(to, at) == 0)
                });
                match jump {
                    _ if is_kept => {}
                    Some(_) => {
                        return Err(document.error(jump, FixCause::Address("its target is computed from numbers")));
                    }
                    None => return misplaced(&now.name, now.range.start),
                }
            }
        }
        Ok(())
    }
}

impl Reference {
    /// The change that puts the instruction, which is now at `here`, back on its target.
    fn adjust(&mut self, assembly: &Assembly, moves: &Moves, here: u64) -> Result<Option<Rewrite>, FixCause> {
        let bytes = assembly.module.bytes_from(here).ok_or(FixCause::SideEffect)?;
        let inst = Inst::decode(&self.target, bytes).map_err(|_| FixCause::SideEffect)?;
        let base = moves.place(self.base);
        let pc = base + if base == here { u64::from(inst.size()) } else { 4 };
        let (addend, from_last) = addend(&inst).unwrap_or_default();
        let is_branch = inst.branch_target(here).is_some();
        let sign = if inst.kind() == Kind::Arith(Arith::Sub) { -1 } else { 1 };
        let delta = match (self.allowed.as_mut(), self.to) {
            (Some(allowed), _) if *allowed != here - base => {
                (here - base).wrapping_sub(std::mem::replace(allowed, here - base)) as i64
            }
            (_, Some(to)) => sign * moves.miss(to, pc.wrapping_add_signed(addend)),
            _ => 0,
        };
        if delta == 0 {
            return Ok(None);
        }

        let statement = assembly.map.statement_at(here).ok_or(FixCause::SideEffect)?;
        let bytes = sign * addend + delta;
        let (new, delta, value, bits) = if is_branch {
            let words = i16::try_from(bytes / 4).map_err(|_| FixCause::OutOfRange)?;
            let delta = if statement.late_operand.is_some() { delta } else { delta / 4 };
            (inst.with_field(&self.target, Field::Simm16, (words as u16).into()), delta, words.into(), 16)
        } else {
            (inst.with_literal(bytes as u32), delta, bytes, if inst.size() > 8 { 64 } else { 32 })
        };
        let mut rewrite = Rewrite::new(&self.target, here, inst, new.or(Some(inst)), ChangeKind::Adjusted);
        if statement.kind == StatementKind::Instruction {
            let mut text = assembly.map.text(statement.location).to_owned();
            let span = operand::span(&text, from_last).ok_or(FixCause::SideEffect)?;
            // A prologue has come between a label and its loop. LLVM takes no sum as a branch's target.
            let is_label =
                is_branch && statement.late_operand.is_some() && operand::words(&text[span.clone()]).count() == 1;
            let new = if is_label { value.to_string() } else { operand::plus(&text[span.clone()], delta, value, bits) };
            text.replace_range(span, &new);
            rewrite.text = text;
        } else if new.is_none() {
            return Err(FixCause::Address("its offset is an inline constant in raw data"));
        }
        Ok(Some(rewrite))
    }
}
