//! Starts another trip through a loop, and forgets just enough for the trips to repeat.
//!
//! A register that comes back to a value that it had on an earlier trip keeps it, so buffers that take turns stay
//! exact. One that goes on taking new values becomes, after some trips, a symbol plus its low bits and lane offsets.

use super::assignment::is_exec;
use super::counted::CountedExit;
use super::footprint::Footprints;
use super::layout::{Layout, Loop};
use super::slice::Slice;
use super::state::{Group, State, Stay};
use super::symbols::{Birth, Definition, Properties};
use super::tables::{Table, WaveSet};
use super::values::{Leaf, Value, Values};
use analysis::flow::BlockIndex;
use decoder::Reg;
use hashbrown::{HashMap, HashSet};

/// A loop over LDS whose end is known is followed for this many trips.
const MOST_COUNTED_TRIPS: usize = 256;
/// A counter keeps enough low bits to tell 2 to this power trips apart.
const COUNTER_BITS: u32 = 2;

/// For how many trips a register may take new values: one that feeds an address, and one that only steers branches.
fn exact_trips(shape: &Loop, stay: &Stay, has_copies: bool) -> [usize; 2] {
    match (shape.uses_lds, shape.has_barrier) {
        (true, _) if !stay.is_open_ended => [MOST_COUNTED_TRIPS; 2],
        (true, _) if shape.has_inner_barrier_loop => [3, 1],
        (true, _) if has_copies => [9, 3],
        (_, true) => [6, 2],
        (true, _) => [3, 1],
        _ => [1, 1],
    }
}

pub struct Trips<'a> {
    pub values: &'a mut Values,
    pub slice: &'a Slice,
    pub layout: &'a Layout,
    pub footprints: &'a Footprints,
    pub has_copies: bool,
    /// Whether nothing that the waves do here can be an error, so that precision is not worth many trips.
    pub is_hasty: bool,
    /// Whether the loops that [only read](Loop::only_reads) get just one exact trip.
    pub skims_reads: bool,
    /// The headers of the loops for which [`Slice::picks_bits`] holds.
    pub picks_bits: &'a HashSet<BlockIndex>,
    pub counted_exits: &'a [CountedExit],
}

impl Trips<'_> {
    /// Starts the next trip of the groups of `waves`, which have all looped.
    pub fn start(&mut self, state: &mut State, waves: WaveSet) {
        let starting = state.groups.iter().filter(|group| group.waves & waves != 0);
        let Some(header) = starting.map(|group| group.block).min() else { return };
        // Waves in different loops count their trips alike, and must go on doing so: equal values get equal symbols.
        let mut replaced = HashMap::new();
        for group in &mut state.groups {
            group.forget_dead(self.slice);
            let is_starting = group.waves & waves != 0;
            state.facts.is_doubtful |= !self.widen(group, header, is_starting, &mut replaced);
            if is_starting {
                group.has_looped = false;
                group.stays.last_mut().into_iter().for_each(|stay| stay.trips.push(group.registers[..].into()));
            }
        }
        let symbols = &self.values.symbols;
        let is_current = |&(condition, _): &_| !symbols.birth(condition).is_stale_at(header);
        state.facts = state.facts.current_at(symbols, header);
        state.history.unsettle(state.history.settled.current_depth(header));
        for record in &mut state.history.records {
            record.facts = record.facts.current_at(symbols, header);
            record.access.lanes_where = record.access.lanes_where.map(|outcome| outcome.filter(is_current));
            let has_stale_base = |footprint| {
                self.footprints.base(footprint).is_some_and(|base| symbols.properties(base).birth.is_stale_at(header))
            };
            record.access.footprint.take_if(|footprint| has_stale_base(*footprint));
        }
        state.history.tidy();
    }

    /// Replaces what is stale at `header`, and in a group that starts a trip, what has changed for too long. Tells
    /// whether a loop with a known end still has it.
    fn widen(
        &mut self,
        group: &mut Group,
        header: BlockIndex,
        is_starting: bool,
        replaced: &mut HashMap<Value, Value>,
    ) -> bool {
        let stay = group.stays.last().filter(|stay| is_starting && !stay.trips.is_empty());
        let limits = stay.map(|stay| {
            let shape = &self.layout.loops[&stay.header];
            let is_hasty = self.is_hasty || self.skims_reads && shape.only_reads;
            if is_hasty { [1, 1] } else { exact_trips(shape, stay, self.has_copies) }
        });
        let (before, wave, mut keeps_its_end) = (group.registers.clone(), group.first_wave(), true);
        for (place, &reg) in self.slice.registers.iter().enumerate() {
            let value = before[place];
            let is_stale = self.values.summary(value).birth.is_stale_at(header);
            let is_address = self.slice.live[group.block].addresses.contains(reg);
            let is_overdue = stay.zip(limits).is_some_and(|(stay, limits)| {
                stay.trips.len() >= limits[usize::from(!is_address)]
                    && stay.trips.iter().all(|trip| trip[place] != value)
            });
            if value == Value::UNKNOWN || !is_stale && !is_overdue {
                continue;
            }
            keeps_its_end &= !is_overdue || limits != Some([MOST_COUNTED_TRIPS; 2]);
            let summary = self.values.summary(value);
            group.registers[place] = if is_exec(reg) || !reg.is_vector() && summary.asks_lanes {
                let half = usize::from(self.values.tables.lanes == 64 && reg.0 % 2 == 1);
                let at_entry = stay.map(|stay| stay.trips[0][half]);
                let at_entry = at_entry.filter(|&exec| {
                    self.values.summary(exec).is_exact && !self.values.summary(exec).birth.is_stale_at(header)
                });
                let masks = Masks { value, at_entry, exec: before[half], widened_exec: group.registers[half] };
                self.widen_mask(masks, header, wave, reg)
            } else {
                let previous = stay.and_then(|stay| stay.trips.last()).map_or(value, |trip| trip[place]);
                let keeps_low_bits =
                    stay.is_some_and(|stay| self.picks_bits.contains(&stay.header)) && (self.has_copies || is_address);
                let counts = || self.counted_exits.iter().any(|exit| (exit.header, exit.counter) == (group.block, reg));
                let changing_bits = if keeps_low_bits { Some(COUNTER_BITS) } else { counts().then_some(0) };
                let definition = Definition::Trip { header, wave, reg };
                *replaced
                    .entry(value)
                    .or_insert_with(|| self.widen_word([previous, value], definition, header, changing_bits))
            };
        }
        keeps_its_end
    }

    /// Half a lane mask becomes any part of what EXEC was when the loop began, if it is one.
    fn widen_mask(&mut self, masks: Masks, header: BlockIndex, wave: u8, reg: Reg) -> Value {
        let values = &mut *self.values;
        let mut without = |mask, lanes| values.combine_masks([mask, lanes], |mask, lanes| mask & !lanes);
        let bound = masks.at_entry.filter(|&at_entry| without(masks.value, at_entry) == Value::ZERO);
        // The lanes that have left the loop, which rejoin the others after it.
        if let Some(bound) = bound.filter(|&bound| !is_exec(reg) && without(bound, masks.exec) == masks.value) {
            return without(bound, masks.widened_exec);
        }
        let pair = if values.tables.lanes == 64 { Reg(reg.0 & !1) } else { reg };
        let (definition, sides) =
            (Definition::Trip { header, wave, reg: pair }, [Value::ZERO, bound.unwrap_or(Value::ONES)]);
        values.choice_by_lane(definition, Birth::in_block(header), sides)
    }

    /// With `changing_bits`, the low bits that a trip leaves alone stay known, and so many above them.
    fn widen_word(
        &mut self,
        [previous, value]: [Value; 2],
        definition: Definition,
        header: BlockIndex,
        changing_bits: Option<u32>,
    ) -> Value {
        let values = &mut *self.values;
        let properties = Properties { is_widened: true, ..Properties::uniform(Birth::in_block(header)) };
        let is_whole = |leaf: &Leaf| {
            leaf.known == Table::ONES && leaf.base.is_none_or(|base| values.symbols.properties(base).is_uniform)
        };
        let Some((old, new)) = values.as_leaf(previous).filter(is_whole).zip(values.as_leaf(value).filter(is_whole))
        else {
            return if values.summary(value).is_uniform {
                values.symbol(definition, properties)
            } else {
                Value::UNKNOWN
            };
        };
        let steps = values.tables.zip([new.words, old.words], |[new, old]| new.wrapping_sub(old));
        let Some(step) = values.tables.as_constant(steps) else { return Value::UNKNOWN };
        let zeros = new.base.map_or(u32::BITS, |base| values.symbols.properties(base).bits.trailing_zeros());
        let was_widened =
            new.base.is_some_and(|base| matches!(values.symbols.definition(base), Definition::Trip { .. }));
        let kept_bits = changing_bits
            .filter(|_| old.base == new.base && (step != 0 || was_widened))
            .map_or(0, |changing| zeros.min(step.trailing_zeros() + changing).min(u32::BITS - 1));
        let bits = u32::MAX << kept_bits;
        let absorbed = values.tables.word(new.words, 0, 0) & bits;
        let words = values.tables.zip([new.words], |[word]| word.wrapping_sub(absorbed));
        let base = Some(values.symbols.symbol(definition, Properties { bits, ..properties }));
        values.leaf(Leaf { base, ..Leaf::exact(words) })
    }
}

/// The same half of some lane masks.
struct Masks {
    value: Value,
    /// EXEC when the loop began.
    at_entry: Option<Value>,
    exec: Value,
    widened_exec: Value,
}
