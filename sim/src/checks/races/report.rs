//! Turns conflicts into faults, and holds back those of loads that may yet prove to be the first guess of a compare-exchange.

use super::conflict::{Access, Conflict};
use super::shadow::Rival;
use crate::checks::FaultLog;
use crate::checks::fault::{CACHED_POLL, GLOBAL_RACE, STALE_IN_WORKGROUP, STORE_IN_FLIGHT};
use crate::checks::fault::{Detail, Fault, FaultKind};
use crate::execute::memory::{Footprint, Use, lanes_of};
use crate::execute::{Context, WaveSlot};
use analysis::flow::InstIndex;
use hardware::Severity;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

/// A compare-exchange looks for its first guess among this many loads of its wave.
const RECENT_LOADS: usize = 16;
const MAY_BE_ATOMIC: &str = "on this target, atomics that may meet have the same encoding as these two accesses";

#[derive(Clone)]
struct RecentLoad {
    index: InstIndex,
    region: usize,
    /// From its first byte to its last.
    bytes: Range<usize>,
}

pub(super) struct Reporter<'r> {
    log: &'r FaultLog,
    /// For each wave slot, the latest first.
    recent_loads: Vec<VecDeque<RecentLoad>>,
    /// The loads after which some wave has made a compare-exchange on the same bytes.
    guesses: BTreeSet<InstIndex>,
    /// By the load, the write and whether they are errors, the faults that are none if the load is among those.
    held_back: BTreeMap<(InstIndex, InstIndex, bool), Fault>,
    live_waves: usize,
}

impl<'r> Reporter<'r> {
    pub fn new(log: &'r FaultLog, wave_slots: u32) -> Self {
        let recent_loads = vec![VecDeque::new(); wave_slots as usize];
        Reporter { log, recent_loads, guesses: BTreeSet::new(), held_back: BTreeMap::new(), live_waves: 0 }
    }

    pub fn wave_starts(&mut self, slot: WaveSlot) {
        self.recent_loads[slot].clear();
        self.live_waves += 1;
    }

    /// Remembers a load, which may be a first guess.
    pub fn note_load(&mut self, cx: &Context, region: usize, footprint: Footprint) {
        let loads = &mut self.recent_loads[cx.wave.slot];
        loads.truncate(RECENT_LOADS - 1);
        loads.push_front(RecentLoad { index: cx.index, region, bytes: footprint.bounds() });
    }

    /// Notes the loads that were the first guess of a compare-exchange.
    pub fn match_guesses(&mut self, cx: &Context, region: usize, footprint: Footprint) {
        let own = footprint.bounds();
        let overlaps =
            |load: &&RecentLoad| load.region == region && load.bytes.start < own.end && own.start < load.bytes.end;
        self.guesses.extend(self.recent_loads[cx.wave.slot].iter().filter(overlaps).map(|load| load.index));
    }

    /// The instruction at hand, which is `access` and covers `footprint`, has met `rival`.
    #[cold]
    pub fn report(&mut self, cx: &Context, region: usize, access: &Access, footprint: Footprint, rival: Rival) {
        let Rival { access: earlier, conflict, byte } = rival;
        let (own, other) = (access.purpose, earlier.purpose);
        let (kind, rule) = match conflict {
            Conflict::Unordered => (FaultKind::Race, &GLOBAL_RACE),
            Conflict::InFlight => (FaultKind::Race, &STORE_IN_FLIGHT),
            Conflict::CachedPoll => (FaultKind::Race, &CACHED_POLL),
            Conflict::StaleLine => (FaultKind::StaleRead, &STALE_IN_WORKGROUP),
        };
        let region = &cx.memory.regions[region];
        let (area, offset, size) = (region.area, byte as i64, region.bytes.len() as u64);
        let detail = Detail::GlobalRace { area, offset, size, own, other, other_wave: earlier.id };
        let lane = lanes_of(footprint.lanes).find(|&lane| footprint.span(lane).contains(&byte));
        let lane = lane.filter(|_| cx.inst().is_vmem_or_ds()).map(|lane| lane as u8);
        let mut fault =
            Fault { producer: Some(cx.address_of(earlier.index)), lane, ..self.log.fault(cx, kind, rule, detail) };
        if access.may_be_atomic_with(&earlier) {
            (fault.severity, fault.doubt) = (Severity::Warning, Some(MAY_BE_ATOMIC));
        }

        let (load, write) = if own == Use::Read { (access, &*earlier) } else { (&*earlier, access) };
        if load.purpose == Use::Read && write.may_change_atomically() && conflict != Conflict::CachedPoll {
            self.held_back.entry((load.index, write.index, fault.is_error())).or_insert(fault);
        } else {
            self.log.add(fault);
        }
    }

    /// Reports what was held back, once no wave is left that could excuse it.
    pub fn wave_ends(&mut self) {
        self.live_waves -= 1;
        if self.live_waves > 0 {
            return;
        }
        let faults = std::mem::take(&mut self.held_back).into_iter();
        faults.filter(|((load, ..), _)| !self.guesses.contains(load)).for_each(|(_, fault)| self.log.add(fault));
    }
}
