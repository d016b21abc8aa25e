//! The bytes of LDS that an access touches in each wave, and whether two accesses share any.

use super::evaluate::load;
use super::operations::{Addressing, Operation};
use super::symbols::Symbol;
use super::tables::{Grain, Table, WaveSet, waves_of};
use super::tensor::{self, Word};
use super::values::{Leaf, Values};
use crate::alu::Registers;
use crate::execute::memory::Use;
use crate::execute::memory::{LdsReach, lanes_of};
use decoder::{Inst, Reg, Target};
use hardware::occupancy::Capacity;
use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

/// An instruction's offset can bring an address back from this far below zero.
const LARGEST_OFFSET: i64 = 1 << 16;

/// The bytes that some neighbouring lanes of one wave touch.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Run {
    start: i32,
    end: i32,
    wave: u8,
    /// The lane that touches the first byte.
    lane: u8,
}

/// A footprint before the instruction's offset is added. Many instructions share one.
struct Pattern {
    base: Option<Symbol>,
    /// Sorted by their starts.
    runs: Vec<Run>,
    longest: i32,
    bounds: Range<i32>,
    /// For each lane; none for a tensor copy.
    bytes: Option<u32>,
    /// How many lanes it has, in all waves.
    lanes: u32,
}

impl Pattern {
    /// Whether every lane is in a run, since none repeats the address of the lanes before it.
    fn has_no_repeats(&self) -> bool {
        let covered: i32 = self.runs.iter().map(|run| run.end - run.start).sum();
        self.bytes.is_some_and(|bytes| bytes * self.lanes == covered as u32)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Footprint {
    pattern: u32,
    offset: i32,
}

/// One address of an access in one case.
#[derive(Clone, Copy)]
pub struct Placed {
    /// There is none if some lane's address is unknown.
    pub footprint: Option<Footprint>,
    /// The waves that have an active lane.
    pub waves: WaveSet,
    /// Whether something unknown may switch it off.
    pub may_be_void: bool,
}

/// A place where two footprints meet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SharedBytes {
    /// The wave of the earlier access, and that of the later.
    pub waves: [u8; 2],
    /// Their lanes. A tensor copy has none.
    pub lanes: [Option<u8>; 2],
    /// Bytes that both touch.
    pub bytes: Range<i64>,
    /// Whether the bytes count from an unknown address that both share, and not from the start of LDS.
    pub is_relative: bool,
}

/// What two stores write to the bytes that they share.
pub enum StoredValues {
    Equal,
    /// They differ at this place.
    Different(SharedBytes),
    Unknown,
}

/// The pairs of waves that a question is about.
#[derive(Clone, Copy)]
pub struct Pairs {
    pub waves: [WaveSet; 2],
    /// Whether each wave is paired with itself, or else with each other one.
    pub is_same_wave: bool,
}

impl Pairs {
    fn partners(self, wave: usize) -> WaveSet {
        self.waves[1] & if self.is_same_wave { 1 << wave } else { !(1 << wave) }
    }

    fn has(self, (a, b): &(Run, Run)) -> bool {
        self.waves[0] >> a.wave & 1 != 0 && self.partners(a.wave.into()) >> b.wave & 1 != 0
    }

    pub fn exist(self) -> bool {
        waves_of(self.waves[0]).any(|wave| self.partners(wave) != 0)
    }
}

type PatternKey = (&'static str, SmallVec<[Leaf; 8]>);

pub struct Footprints {
    target: Target,
    lds_bytes: u32,
    patterns: Vec<Pattern>,
    known: HashMap<PatternKey, Placed>,
    /// By two patterns and the distance between them: for each wave of the first, those of the second that it meets.
    meetings: HashMap<(u32, u32, i32), Box<[WaveSet]>>,
    /// How many runs have been sorted or compared, as a measure of work.
    pub handled_runs: u64,
}

impl Footprints {
    pub fn new(target: &Target) -> Footprints {
        let (target, lds_bytes) = (*target, Capacity::of(target).workgroup_lds_bytes);
        let (patterns, known, meetings) = Default::default();
        Footprints { target, lds_bytes, patterns, known, meetings, handled_runs: 0 }
    }

    /// The one or two addresses of an access. `leaves` are those of its inputs and then of EXEC, which are exact.
    pub fn place(
        &mut self,
        (values, registers): (&Values, &mut Registers),
        (inst, operation): (&Inst, &Operation),
        leaves: &[Leaf],
    ) -> SmallVec<[Placed; 2]> {
        let target = self.target;
        // Most cases of a mask that data has switched have no lane. A tensor copy ignores EXEC.
        let has_no_lanes = leaves[leaves.len() - 2..].iter().all(|half| half.words == Table::ZERO);
        if has_no_lanes && !matches!(operation.addressing, Addressing::Tensor) {
            return SmallVec::new();
        }
        let mut reach = |wave| {
            let inputs = operation.inputs.iter().copied().chain([Reg::EXEC_LO, Reg::EXEC_HI]);
            inputs.zip(leaves).for_each(|(reg, leaf)| load(registers, values, reg, leaf.words, wave));
            match &operation.addressing {
                Addressing::Ds(op) => op.lds_reach(registers),
                Addressing::Copy(op) => op.lds_reach(&target, registers),
                Addressing::Tensor | Addressing::Unknown => None,
            }
        };
        let offsets = reach(0).map_or([0; 2], |reach| reach.offsets);
        let key = (inst.mnemonic(), SmallVec::from_slice(leaves));
        let placed = self.known.get(&key).copied().unwrap_or_else(|| {
            let placed = match operation.addressing {
                Addressing::Tensor => self.place_tile(values, operation.purpose, &leaves[..operation.inputs.len()]),
                _ => self.place_lanes(values, leaves, reach),
            };
            *self.known.entry(key).or_insert(placed)
        });
        let at = |offset: u32| Placed {
            footprint: placed.footprint.map(|found| Footprint { offset: offset as i32, ..found }),
            ..placed
        };
        if offsets[0] == offsets[1] || placed.footprint.is_none() {
            smallvec![at(offsets[0])]
        } else {
            offsets.map(at).into()
        }
    }

    fn place_lanes(
        &mut self,
        values: &Values,
        leaves: &[Leaf],
        mut reach: impl FnMut(usize) -> Option<LdsReach>,
    ) -> Placed {
        let [.., low, high] = leaves else { unreachable!("EXEC is always given") };
        let (mut runs, mut waves, mut bytes, mut lanes, mut is_known) = (Vec::<Run>::new(), 0, 0, 0, true);
        for wave in (0..values.tables.waves).filter(|&wave| values.tables.mask([low.words, high.words], wave) != 0) {
            let is_given = |reach: &LdsReach| {
                leaves[0].known == Table::ONES || reach.lanes & !values.tables.set_lanes(leaves[0].known, wave) == 0
            };
            let Some(reach) = reach(wave).filter(is_given) else {
                (waves, is_known) = (waves | 1 << wave, false);
                continue;
            };
            (bytes, lanes) = (reach.bytes, lanes + reach.lanes.count_ones());
            for lane in lanes_of(reach.lanes) {
                let start = reach.addresses.0[lane] as i32;
                // Masked copies send their lanes past the end of LDS, where they are dropped.
                if !self.is_near_lds(start) {
                    (waves, is_known) =
                        if leaves[0].base.is_some() { (waves | 1 << wave, false) } else { (waves, is_known) };
                    continue;
                }
                waves |= 1 << wave;
                match runs.last_mut().filter(|last| usize::from(last.wave) == wave) {
                    Some(last)
                        if last.end == start
                            && i32::from(last.lane) + (start - last.start) / bytes as i32 == lane as i32 =>
                    {
                        last.end += bytes as i32;
                    }
                    Some(last) if last.start <= start && start + bytes as i32 <= last.end => {}
                    _ => runs.push(Run { start, end: start + bytes as i32, wave: wave as u8, lane: lane as u8 }),
                }
            }
        }
        let footprint = is_known.then(|| self.add_pattern(leaves[0].base, runs, Some(bytes), lanes));
        Placed { footprint, waves, may_be_void: false }
    }

    fn is_near_lds(&self, address: i32) -> bool {
        (-LARGEST_OFFSET..self.lds_bytes.into()).contains(&address.into())
    }

    fn place_tile(&mut self, values: &Values, purpose: Use, leaves: &[Leaf]) -> Placed {
        let (mut runs, mut waves, mut is_known, mut may_be_void) = (Vec::new(), 0, true, false);
        for wave in 0..values.tables.waves {
            let word = |leaf: &Leaf| {
                let [bits, known] = [leaf.words, leaf.known].map(|table| values.tables.word(table, wave, 0));
                let unknown = leaf.base.map_or(0, |base| values.symbols.properties(base).unknown_bits(bits));
                Word { bits, unknown: unknown | !known }
            };
            let words: SmallVec<[Word; 8]> = leaves.iter().map(word).collect();
            let address = words[0].bits as i32;
            let has_address = values.tables.word(leaves[0].known, wave, 0) != 0 && self.is_near_lds(address);
            match tensor::tile(&words, purpose == Use::Write, self.lds_bytes) {
                Some(tile) if tile.runs.is_empty() => continue,
                Some(tile) if has_address => {
                    let run = |run: Range<u32>| Run {
                        start: address + run.start as i32,
                        end: address + run.end as i32,
                        wave: wave as u8,
                        lane: 0,
                    };
                    runs.extend(tile.runs.into_iter().map(run));
                    may_be_void |= tile.may_be_void;
                }
                _ => is_known = false,
            }
            waves |= 1 << wave;
        }
        Placed { footprint: is_known.then(|| self.add_pattern(leaves[0].base, runs, None, 0)), waves, may_be_void }
    }

    fn add_pattern(&mut self, base: Option<Symbol>, mut runs: Vec<Run>, bytes: Option<u32>, lanes: u32) -> Footprint {
        self.handled_runs += runs.len() as u64;
        runs.sort_unstable_by_key(|run| (run.start, run.wave));
        let longest = runs.iter().map(|run| run.end - run.start).max().unwrap_or(0);
        let bounds = runs.first().map_or(0, |run| run.start)..runs.iter().map(|run| run.end).max().unwrap_or(0);
        self.patterns.push(Pattern { base, runs, longest, bounds, bytes, lanes });
        Footprint { pattern: self.patterns.len() as u32 - 1, offset: 0 }
    }

    /// The unknown address that a footprint counts from.
    pub fn base(&self, footprint: Footprint) -> Option<Symbol> {
        self.patterns[footprint.pattern as usize].base
    }

    /// The range that holds all bytes of a footprint, if it counts from the start of LDS.
    pub fn bounds(&self, footprint: Footprint) -> Option<Range<i32>> {
        let Pattern { base, bounds, .. } = &self.patterns[footprint.pattern as usize];
        base.is_none().then(|| bounds.start + footprint.offset..bounds.end + footprint.offset)
    }

    /// The bytes of a footprint that counts from the start of LDS.
    pub fn bytes(&self, footprint: Footprint) -> impl Iterator<Item = Range<i32>> {
        let runs = self.patterns[footprint.pattern as usize].runs.iter();
        runs.map(move |run| run.start + footprint.offset..run.end + footprint.offset)
    }

    /// Whether some pair of waves shares a byte; `None` if that can't be told.
    #[inline]
    pub fn meet(&mut self, values: &Values, footprints: [Footprint; 2], pairs: Pairs) -> Option<bool> {
        let [a, b] = footprints.map(|footprint| &self.patterns[footprint.pattern as usize]);
        let is_comparable = a.base == b.base && a.base.is_none_or(|base| values.symbols.properties(base).is_uniform);
        let bounds = |pattern: &Pattern, footprint: Footprint| {
            let slack = pattern.base.filter(|_| !is_comparable).map_or(0, |base| values.symbols.properties(base).bits);
            let end = i64::from(pattern.bounds.end + footprint.offset) + i64::from(slack);
            // An address that may wrap around may be any.
            if slack > i32::MAX as u32 {
                i64::MIN..i64::MAX
            } else {
                (pattern.bounds.start + footprint.offset).into()..end
            }
        };
        let [first, second] = [bounds(a, footprints[0]), bounds(b, footprints[1])];
        if first.end <= second.start || second.end <= first.start {
            return Some(false);
        }
        if !is_comparable {
            return None;
        }
        let distance = footprints[1].offset - footprints[0].offset;
        let meetings =
            self.meetings.entry((footprints[0].pattern, footprints[1].pattern, distance)).or_insert_with(|| {
                let mut meetings = vec![0; values.tables.waves];
                self.handled_runs += a.runs.len() as u64;
                for (first, second) in overlaps(a, b, distance) {
                    meetings[usize::from(first.wave)] |= 1 << second.wave;
                    self.handled_runs += 1;
                }
                meetings.into()
            });
        Some(waves_of(pairs.waves[0]).any(|wave| meetings[wave] & pairs.partners(wave) != 0))
    }

    /// Whether two footprints are the same, and give each lane bytes that no other lane of its wave has.
    pub fn meet_only_in_own_lane(&mut self, footprints: [Footprint; 2]) -> bool {
        let [a, b] = footprints.map(|footprint| &self.patterns[footprint.pattern as usize]);
        self.handled_runs += a.runs.len() as u64;
        // An offset may stand in the instruction of one, and in the address of the other.
        let distance = footprints[1].offset - footprints[0].offset;
        let moved = |run: &Run| Run { start: run.start + distance, end: run.end + distance, ..*run };
        (a.base, a.bytes) == (b.base, b.bytes)
            && a.runs.iter().copied().eq(b.runs.iter().map(moved))
            && a.has_no_repeats()
            && b.has_no_repeats()
            && overlaps(a, a, 0).all(|(first, second)| first == second || first.wave != second.wave)
    }

    /// The lowest bytes that some pair of waves shares, where the footprints [`Footprints::meet`].
    pub fn shared_bytes(&self, footprints: [Footprint; 2], pairs: Pairs) -> Option<SharedBytes> {
        let patterns = footprints.map(|footprint| &self.patterns[footprint.pattern as usize]);
        let mut meetings = overlaps(patterns[0], patterns[1], footprints[1].offset - footprints[0].offset);
        let runs: [Run; 2] = meetings.find(|runs| pairs.has(runs))?.into();
        Some(self.shared_from(footprints, runs, common_bytes(footprints, runs).start))
    }

    /// Compares what two stores of whole words write where their footprints [`Footprints::meet`]. Of each lane's
    /// data, `stored` has the first word.
    pub fn compare_stores(
        &mut self,
        values: &Values,
        footprints: [Footprint; 2],
        stored: [Leaf; 2],
        pairs: Pairs,
    ) -> StoredValues {
        let patterns = footprints.map(|footprint| &self.patterns[footprint.pattern as usize]);
        // A run leaves out a lane that repeats the address of another, and so misses that lane's value.
        let has_all_values = |side: usize| {
            patterns[side].has_no_repeats()
                || values.tables.finest([stored[side].words, stored[side].known]) < Grain::Lane
        };
        let mut is_all_known = has_all_values(0) && has_all_values(1);
        let meetings = overlaps(patterns[0], patterns[1], footprints[1].offset - footprints[0].offset);
        for runs in meetings.filter(|runs| pairs.has(runs)).map(<[Run; 2]>::from) {
            for address in common_bytes(footprints, runs) {
                self.handled_runs += 1;
                let byte_of = |side: usize| {
                    let (run, bytes) = (runs[side], patterns[side].bytes?);
                    let in_run = (address - footprints[side].offset - run.start) as u32;
                    let (wave, lane) = (usize::from(run.wave), usize::from(run.lane) + (in_run / bytes) as usize);
                    let word = values.tables.word(stored[side].words, wave, lane);
                    let is_known = values.tables.word(stored[side].known, wave, lane) != 0;
                    word.to_le_bytes().get((in_run % bytes) as usize).copied().filter(|_| is_known)
                };
                match byte_of(0).zip(byte_of(1)) {
                    Some((a, b)) if a != b => {
                        return StoredValues::Different(self.shared_from(footprints, runs, address));
                    }
                    Some(_) => {}
                    None => is_all_known = false,
                }
            }
        }
        if is_all_known { StoredValues::Equal } else { StoredValues::Unknown }
    }

    /// The bytes from `start` on that one lane of each of two runs touches.
    fn shared_from(&self, footprints: [Footprint; 2], runs: [Run; 2], start: i32) -> SharedBytes {
        let patterns = footprints.map(|footprint| &self.patterns[footprint.pattern as usize]);
        let [(first_lane, first_end), (second_lane, second_end)] = [0, 1].map(|side| {
            let (run, offset) = (runs[side], footprints[side].offset);
            let Some(bytes) = patterns[side].bytes else { return (None, run.end + offset) };
            let lanes_before = (start - offset - run.start) / bytes as i32;
            (Some(run.lane + lanes_before as u8), run.start + offset + (lanes_before + 1) * bytes as i32)
        });
        SharedBytes {
            waves: runs.map(|run| run.wave),
            lanes: [first_lane, second_lane],
            bytes: start.into()..first_end.min(second_end).into(),
            is_relative: patterns[0].base.is_some(),
        }
    }
}

/// The bytes that a run of each footprint has in common.
fn common_bytes(footprints: [Footprint; 2], runs: [Run; 2]) -> Range<i32> {
    let [a, b] =
        [0, 1].map(|side| runs[side].start + footprints[side].offset..runs[side].end + footprints[side].offset);
    a.start.max(b.start)..a.end.min(b.end)
}

/// Each run of `a` with each of `b` that it meets once `distance` is added to those.
fn overlaps<'a>(a: &'a Pattern, b: &'a Pattern, distance: i32) -> impl Iterator<Item = (Run, Run)> + 'a {
    let mut first = 0;
    a.runs.iter().flat_map(move |&run| {
        first += b.runs[first..].iter().take_while(|other| other.start + distance + b.longest <= run.start).count();
        let near = b.runs[first..].iter().take_while(move |other| other.start + distance < run.end);
        near.filter(move |other| run.start < other.end + distance).map(move |&other| (run, other))
    })
}
