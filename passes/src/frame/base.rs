//! Follows the values that lead to scratch, on chips where the kernel has to set that up.
//!
//! A wave starts with a buffer resource or an address for the whole dispatch, and with its own offset in that. Code that
//! uses scratch adds the two, wherever and into whichever SGPRs it likes. A request may share the result.

use super::Action;
use super::budget::Budget;
use super::flow::Flow;
use analysis::flow::Step;
use decoder::class::Arith;
use decoder::isa::HwReg;
use decoder::reg::Mode;
use decoder::{Feature, Inst, Kind, Operand, Reg, Regs, Role, Target, Unit};

/// The hardware register of gfx10 with the low half of the flat scratch base. The next has the high half.
const FLAT_SCRATCH_LO: u8 = 20;

/// What the wave's offset is added to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Addressing {
    Resource,
    FlatScratch,
}

/// The part that a scalar register plays in setting up scratch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ScratchWord {
    Unknown,
    WaveOffset,
    /// A word as the wave gets it.
    Initial(Addressing, u16),
    /// The low or the high word of the address, with the wave's offset added.
    Ready(Addressing, u16),
    /// The carry from the one to the other.
    Carry(Addressing),
}

/// How an instruction reaches scratch.
#[derive(Clone, Copy)]
pub(super) struct Base {
    /// The resource of a buffer instruction; none for `scratch_*`.
    pub resource: Option<Regs>,
    /// The SGPR to add: the wave's offset, or the stack pointer.
    pub pointer: Option<Reg>,
}

/// The scalar registers, SCC, and the two hardware registers of gfx10.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct ScratchWords(pub [ScratchWord; Reg::SCC.0 as usize + 3]);

/// The place in [`ScratchWords`] of the flat scratch base's low word.
pub(super) fn flat_scratch(target: &Target) -> Reg {
    if target.has(Feature::SgprAllocation) { Reg::sgpr(target.numbered_sgprs()) } else { Reg(Reg::SCC.0 + 1) }
}

/// Where an instruction puts a word of the flat scratch base on gfx10.
fn set_by(target: &Target, inst: &Inst) -> Option<(Reg, HwReg)> {
    let field = HwReg::of(inst).filter(|_| inst.kind() == Kind::SetReg && target.has(Feature::FlatScratchHwreg))?;
    let half = field.id.checked_sub(FLAT_SCRATCH_LO).filter(|&half| half < 2)?;
    Some((Reg(flat_scratch(target).0 + u16::from(half)), field))
}

pub(super) fn writes_flat_scratch(target: &Target, inst: &Inst) -> bool {
    set_by(target, inst).is_some()
        || target.has(Feature::SgprAllocation) && inst.writes(Regs::new(flat_scratch(target), 2))
}

impl ScratchWords {
    pub const UNKNOWN: ScratchWords = ScratchWords([ScratchWord::Unknown; _]);

    pub fn get(&self, reg: Reg) -> ScratchWord {
        self.0.get(usize::from(reg.0)).copied().unwrap_or(ScratchWord::Unknown)
    }

    pub fn set(&mut self, first: Reg, values: &[ScratchWord]) {
        self.0.iter_mut().skip(first.0.into()).zip(values).for_each(|(known, &value)| *known = value);
    }

    pub fn forget(&mut self, regs: Regs) {
        let scalars = self.0[..=usize::from(Reg::SCC.0)].iter_mut();
        scalars.skip(regs.first.0.into()).take(regs.count.into()).for_each(|value| *value = ScratchWord::Unknown);
    }

    /// Keeps what `other` has too, and tells whether that is less.
    pub fn meet(&mut self, other: &ScratchWords) -> bool {
        let before = *self;
        for (own, other) in self.0.iter_mut().zip(other.0) {
            *own = if *own == other { other } else { ScratchWord::Unknown };
        }
        *self != before
    }

    /// The scalar registers with a known value.
    pub fn holders(&self) -> impl Iterator<Item = Reg> {
        (0..Reg::SCC.0).map(Reg).filter(|&reg| self.get(reg) != ScratchWord::Unknown)
    }

    pub fn resource(is_ready: bool) -> [ScratchWord; 4] {
        [0, 1, 2, 3].map(|word| match word {
            0 | 1 if is_ready => ScratchWord::Ready(Addressing::Resource, word),
            _ => ScratchWord::Initial(Addressing::Resource, word),
        })
    }

    pub const FLAT_SCRATCH: [ScratchWord; 2] =
        [ScratchWord::Ready(Addressing::FlatScratch, 0), ScratchWord::Ready(Addressing::FlatScratch, 1)];

    pub fn base(&self, target: &Target, addressing: Addressing) -> Option<Base> {
        let holds = |first: Reg, values: &[ScratchWord]| self.0[first.0.into()..].starts_with(values);
        let find = |is_ready| {
            let mut firsts = (0..Reg::VCC_LO.0).step_by(4).map(Reg);
            firsts.find(|&first| holds(first, &ScratchWords::resource(is_ready))).map(|first| Regs::new(first, 4))
        };
        let (resource, pointer) = match (addressing, find(true)) {
            (Addressing::FlatScratch, _) => {
                holds(flat_scratch(target), &ScratchWords::FLAT_SCRATCH).then_some((None, None))?
            }
            (Addressing::Resource, Some(ready)) => (Some(ready), None),
            (Addressing::Resource, None) => {
                (Some(find(false)?), Some(self.holders().find(|&reg| self.get(reg) == ScratchWord::WaveOffset)?))
            }
        };
        Some(Base { resource, pointer })
    }

    fn step(&mut self, target: &Target, inst: &Inst) {
        let source = |role, word: u16| match inst.operand(role) {
            Some(Operand::Regs(regs)) if regs.first.is_scalar() && word < regs.count => {
                self.get(Reg(regs.first.0 + word))
            }
            _ => ScratchWord::Unknown,
        };
        let (mut result, mut scc) = ([ScratchWord::Unknown; 2], ScratchWord::Unknown);
        match inst.kind() {
            _ if inst.unit() != Unit::Salu => {}
            Kind::Arith(Arith::Move) | Kind::SetReg => result = [0, 1].map(|word| source(Role::Src0, word)),
            Kind::Arith(Arith::Add) => {
                if let (ScratchWord::Initial(addressing, 0), ScratchWord::WaveOffset)
                | (ScratchWord::WaveOffset, ScratchWord::Initial(addressing, 0)) =
                    (source(Role::Src0, 0), source(Role::Src1, 0))
                {
                    (result[0], scc) = (ScratchWord::Ready(addressing, 0), ScratchWord::Carry(addressing));
                }
            }
            Kind::Arith(Arith::AddCarry) => {
                for (high, zero) in [(Role::Src0, Role::Src1), (Role::Src1, Role::Src0)] {
                    if let ScratchWord::Carry(addressing) = self.get(Reg::SCC)
                        && source(high, 0) == ScratchWord::Initial(addressing, 1)
                        && inst.operand(zero) == Some(Operand::Const(0))
                    {
                        result[0] = ScratchWord::Ready(addressing, 1);
                    }
                }
            }
            _ => {}
        }
        for access in inst.results() {
            let regs = access.regs();
            self.forget(access.reach());
            match access.role {
                Role::Dst if regs.first.is_scalar() && !access.mode.contains(Mode::INDEXED) => {
                    self.set(regs.first, &result[..usize::from(regs.count).min(2)]);
                }
                _ if regs.first == Reg::SCC => self.set(Reg::SCC, &[scc]),
                _ => {}
            }
        }
        if let Some((place, field)) = set_by(target, inst) {
            self.set(place, &[if field.bits == u32::MAX { result[0] } else { ScratchWord::Unknown }]);
        }
    }
}

/// The values in one root.
pub(super) struct Trace {
    /// At the start of each of its nodes.
    pub at: Vec<Option<ScratchWords>>,
    /// Whether some instruction reads the wave's offset, or a spill puts it away for one.
    pub reads_offset: bool,
}

/// Follows `start` from the node `entry` on. `has_convention` says that unknown callees keep `s[0:3]`.
pub(super) fn trace(flow: &Flow, entry: usize, budget: &Budget, start: ScratchWords, has_convention: bool) -> Trace {
    let root = &flow.roots[flow.nodes[entry].root];
    let (extent, first_lost) = (budget.extent(), if has_convention { 4 } else { 0 });
    let mut trace = Trace { at: vec![None; flow.nodes.len()], reads_offset: false };
    trace.at[entry] = Some(start);
    let mut open = std::collections::BTreeSet::from([entry]);
    while let Some(node) = open.pop_first() {
        let Some(mut values) = trace.at[node] else { continue };
        for step @ Step { inst, .. } in flow.steps(node) {
            let spilled = flow.nodes[node].request.filter(|it| it.1.action == Action::Spill).map(|it| it.1.regs);
            let sources = inst.sources().map(|it| it.regs()).chain(spilled);
            let mut read = sources.filter(|regs| regs.first.is_scalar()).flat_map(Regs::iter);
            trace.reads_offset |= read.any(|reg| values.get(reg) == ScratchWord::WaveOffset);
            values.step(&root.graph.target, inst);
            if root.meets_unknown(step) {
                let lost = (first_lost..Reg::SCC.0).map(|number| Regs::one(Reg(number)));
                let lost = lost.filter(|&regs| extent.overlaps(regs) || regs.first >= Reg::VCC_LO);
                lost.chain([Regs::one(Reg::SCC)]).for_each(|regs| values.forget(regs));
            }
        }
        for &next in &flow.nodes[node].next {
            let has_changed = match &mut trace.at[next] {
                Some(known) => known.meet(&values),
                unseen => unseen.replace(values).is_none(),
            };
            open.extend(has_changed.then_some(next));
        }
    }
    trace
}
