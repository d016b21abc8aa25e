//! Turns conflicts into faults, and holds back those of loads that may yet prove to be an atomic's first guess.

use super::Space;
use super::conflict::{Access, Conflict};
use super::shadow::Rival;
use crate::checks::FaultLog;
use crate::checks::fault::{CACHED_POLL, GLOBAL_RACE, LDS_RACE, STALE_IN_WORKGROUP, STORE_IN_FLIGHT};
use crate::checks::fault::{Detail, Fault, FaultKind};
use crate::execute::memory::{Footprint, Use, lanes_of};
use crate::execute::{Context, WaveSlot};
use analysis::flow::InstIndex;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

/// An atomic looks for its first guess among this many loads of its wave.
const RECENT_LOADS: usize = 16;

#[derive(Clone)]
struct RecentLoad {
    index: InstIndex,
    space: Space,
    /// From its first byte to its last.
    bytes: Range<usize>,
}

pub(super) struct Reporter<'r> {
    log: &'r FaultLog,
    /// For each wave slot, the latest first.
    recent_loads: Vec<VecDeque<RecentLoad>>,
    /// The loads after which some wave has made an atomic on the same bytes, as in a compare-exchange loop.
    guesses: BTreeSet<InstIndex>,
    /// By the load and the write, the faults that are none if the load is among those.
    held_back: BTreeMap<(InstIndex, InstIndex), Fault>,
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

    /// Remembers a load; or for an atomic, notes the loads that were its first guess.
    pub fn match_guesses(&mut self, cx: &Context, space: Space, purpose: Use, footprint: Footprint) {
        let loads = &mut self.recent_loads[cx.wave.slot];
        match purpose {
            Use::Read => {
                loads.truncate(RECENT_LOADS - 1);
                loads.push_front(RecentLoad { index: cx.index, space, bytes: footprint.bounds() });
            }
            Use::Update => {
                let own = footprint.bounds();
                let overlaps = |load: &&RecentLoad| {
                    load.space == space && load.bytes.start < own.end && own.start < load.bytes.end
                };
                self.guesses.extend(loads.iter().filter(overlaps).map(|load| load.index));
            }
            Use::Write => {}
        }
    }

    /// The instruction at hand, which is `access` and covers `parts`, has met `rival`.
    #[cold]
    pub fn report(&mut self, cx: &Context, space: Space, access: &Access, parts: &[Footprint], rival: Rival) {
        let Rival { access: earlier, conflict, byte } = rival;
        let (own, other) = (access.purpose, earlier.purpose);
        let (kind, rule) = match conflict {
            _ if space == Space::Lds => (FaultKind::Race, &LDS_RACE),
            Conflict::Unordered => (FaultKind::Race, &GLOBAL_RACE),
            Conflict::InFlight => (FaultKind::Race, &STORE_IN_FLIGHT),
            Conflict::CachedPoll => (FaultKind::Race, &CACHED_POLL),
            Conflict::StaleLine => (FaultKind::StaleRead, &STALE_IN_WORKGROUP),
        };
        let detail = match space {
            Space::Lds => Detail::Race { byte: byte as u32, own, other, other_wave: earlier.id.wave },
            Space::Region(number) => {
                let region = &cx.memory.regions[number];
                let (area, offset, size) = (region.area, byte as i64, region.bytes.len() as u64);
                Detail::GlobalRace { area, offset, size, own, other, other_wave: earlier.id }
            }
        };
        let lane_in = |part: &Footprint| lanes_of(part.lanes).find(|&lane| part.span(lane).contains(&byte));
        let lane = parts.iter().find_map(lane_in).filter(|_| cx.inst().is_vmem_or_ds()).map(|lane| lane as u8);
        let fault =
            Fault { producer: Some(cx.address_of(earlier.index)), lane, ..self.log.fault(cx, kind, rule, detail) };

        let (load, write) = if own == Use::Read { (access, &*earlier) } else { (&*earlier, access) };
        if load.purpose == Use::Read && write.may_change_atomically() && conflict != Conflict::CachedPoll {
            self.held_back.entry((load.index, write.index)).or_insert(fault);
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
        faults.filter(|((load, _), _)| !self.guesses.contains(load)).for_each(|(_, fault)| self.log.add(fault));
    }
}
