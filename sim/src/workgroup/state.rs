//! A workgroup at one point of the search, and how two such states become one.

use super::facts::Facts;
use super::history::History;
use super::layout::END;
use super::slice::Slice;
use super::symbols::{Birth, Properties};
use super::tables::{Grain, WaveSet};
use super::values::{Value, Values};
use analysis::flow::BlockIndex;
use decoder::Reg;
use smallvec::SmallVec;
use std::rc::Rc;

/// A stay of some waves in one loop.
#[derive(Clone)]
pub struct Stay {
    pub header: BlockIndex,
    /// The registers at the start of each trip so far.
    pub trips: Vec<Rc<[Value]>>,
    /// Whether something unknown has had a say in whether the loop goes on.
    pub is_open_ended: bool,
}

/// Waves that are at the start of the same block, and execute it together.
#[derive(Clone)]
pub struct Group {
    pub waves: WaveSet,
    pub block: BlockIndex,
    /// By [`Slice::place`]. They say nothing about other waves.
    pub registers: Vec<Value>,
    /// Whether it has come over a back edge, and its next trip has yet to be started.
    pub has_looped: bool,
    /// The loops that it is in, the outermost first.
    pub stays: Vec<Stay>,
}

impl Group {
    pub fn first_wave(&self) -> u8 {
        self.waves.trailing_zeros() as u8
    }

    pub fn exec(&self) -> [Value; 2] {
        // The slice follows EXEC before any other register.
        [self.registers[0], self.registers[1]]
    }

    /// Makes unknown what no longer matters, so that it tells no two states apart.
    pub fn forget_dead(&mut self, slice: &Slice) {
        for &place in slice.dead_places(self.block) {
            self.registers[usize::from(place)] = Value::UNKNOWN;
        }
    }

    fn absorb_stays(&mut self, other: &Group) {
        for (stay, other) in self.stays.iter_mut().zip(&other.stays).filter(|(a, b)| a.header == b.header) {
            stay.is_open_ended |= other.is_open_ended;
            if other.trips.len() > stay.trips.len() {
                stay.trips.clone_from(&other.trips);
            }
        }
    }

    /// Takes in other waves that are at the same block.
    fn absorb(&mut self, values: &mut Values, slice: &Slice, mut other: Group) {
        self.forget_dead(slice);
        other.forget_dead(slice);
        let theirs = values.tables.build(Grain::Wave, |_, wave, _| (other.waves >> wave & 1).wrapping_neg());
        for (own, &other) in self.registers.iter_mut().zip(&other.registers).filter(|(own, other)| **own != **other) {
            *own = values.map(&[other, *own], |values, leaves| values.blend(theirs, leaves[0], leaves[1]));
        }
        self.waves |= other.waves;
        self.absorb_stays(&other);
    }

    /// Gives EXEC exact leaves, which whatever picks lanes by it relies on.
    pub fn settle_exec(&mut self, values: &mut Values) {
        if !self.exec().iter().all(|&half| values.summary(half).is_exact) {
            let definition = values.symbols.fresh();
            for half in &mut self.registers[..2] {
                *half = values.as_mask(*half, definition.clone(), Birth::in_block(self.block));
            }
        }
    }
}

/// Where the waves are: states with equal positions can be merged.
pub type Position = SmallVec<[u32; 12]>;

#[derive(Clone)]
pub struct State {
    /// The waves that have not ended, sorted.
    pub groups: Vec<Group>,
    pub history: History,
    pub facts: Facts,
    /// If the last thing that happened is that some waves branched because EXEC was zero: those, and EXEC.
    pub skipped: Option<(WaveSet, [Value; 2])>,
}

/// Why states differ.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Divergence {
    /// The whole workgroup is in one or the other.
    Uniform,
    /// Each wave may be in either.
    ByWave,
}

impl State {
    pub fn live_waves(&self) -> WaveSet {
        self.groups.iter().fold(0, |all, group| all | group.waves)
    }

    pub fn position(&self) -> Position {
        let mut position = Position::new();
        for group in &self.groups {
            position.extend([group.waves, group.block.position() as u32, group.has_looped.into()]);
        }
        // Waves that have ended count too: how far they came tells how the tests went that others have yet to make.
        for (waves, epochs) in self.history.cohorts(WaveSet::MAX) {
            position.extend([waves, epochs.signalled, epochs.passed]);
        }
        position
    }

    /// Ends the groups that have nothing more to do, and joins those that are at one block. Those `apart` stay apart
    /// from the others.
    pub fn regroup(&mut self, values: &mut Values, slice: &Slice, apart: WaveSet) {
        let ended = self.groups.extract_if(.., |group| group.block == END).fold(0, |all, group| all | group.waves);
        if ended != 0 {
            self.history.end(ended);
            self.history.advance(self.live_waves());
        }
        if self.groups.len() > 1 {
            let key = |group: &Group| (group.block, group.has_looped, group.waves & apart == 0);
            for group in std::mem::take(&mut self.groups) {
                match self.groups.iter_mut().find(|known| key(known) == key(&group)) {
                    Some(known) => known.absorb(values, slice, group),
                    None => self.groups.push(group),
                }
            }
            self.groups.sort_by_key(Group::first_wave);
        }
    }

    /// Whether merging with a state at the same position would lose nothing that decides an address or a branch.
    pub fn is_like(&self, other: &State, values: &Values, slice: &Slice) -> bool {
        // Groups must go on agreeing on the values that end their loops.
        let is_whole = self.groups.len() == 1;
        self.groups.iter().zip(&other.groups).all(|(a, b)| {
            let addresses = &slice.live[a.block].addresses;
            let mut registers = a.registers.iter().zip(&b.registers).zip(&slice.registers);
            registers.all(|((&a, &b), &reg)| {
                a == b || is_whole && !addresses.contains(reg) && [a, b].iter().all(|&it| !values.summary(it).is_exact)
            })
        })
    }

    /// Takes in a state at the same position. The histories must be [aligned](History::align).
    pub fn merge(&mut self, values: &mut Values, slice: &Slice, other: State, divergence: Divergence) {
        for (own, theirs) in self.groups.iter_mut().zip(&other.groups) {
            let skipped = other.skipped.filter(|&(waves, _)| waves == own.waves).map(|(_, exec)| exec);
            let (birth, condition) = (Birth::in_block(own.block), values.symbols.fresh());
            for ((own, &theirs), &reg) in own.registers.iter_mut().zip(&theirs.registers).zip(&slice.registers) {
                if *own == theirs || skipped.is_some_and(|exec| agree_outside(values, exec, reg, [*own, theirs])) {
                    continue;
                }
                let is_uniform = |value| values.summary(value).is_uniform;
                *own = if [*own, theirs].contains(&Value::UNKNOWN) {
                    Value::UNKNOWN
                } else if divergence == Divergence::Uniform && is_uniform(*own) && is_uniform(theirs) {
                    let is_widened = [*own, theirs].iter().any(|&value| values.summary(value).is_widened);
                    let definition = values.symbols.fresh();
                    values.symbol(definition, Properties { is_widened, ..Properties::uniform(birth) })
                } else {
                    values.choice_by_lane(condition.clone(), birth, [*own, theirs])
                };
            }
            own.absorb_stays(theirs);
        }
        self.history.merge(&values.symbols, other.history, [&self.facts, &other.facts]);
        if self.facts != other.facts {
            // Other groups may have yet to make the tests on which the paths parted, and must come to the same outcome.
            self.facts = match self.groups.len() {
                1 => self.facts.or(&other.facts),
                _ => self.facts.or_implied(&values.symbols, &other.facts),
            };
        }
        self.skipped = None;
    }
}

/// Whether two values of a register are the same in the lanes that `exec` lacks, and so wherever it is zero.
fn agree_outside(values: &mut Values, exec: [Value; 2], reg: Reg, [own, theirs]: [Value; 2]) -> bool {
    if reg.is_vector() {
        return values.select_lanes(exec, own, theirs) == own;
    }
    let half = exec[usize::from(values.tables.lanes == 64 && reg.0 % 2 == 1)];
    let differences = values.combine_masks([own, theirs], |a, b| a ^ b);
    values.combine_masks([differences, half], |differences, exec| differences & !exec) == Value::ZERO
}
