//! A copy into LDS may overtake the DS accesses of its own wave that no wait has completed.

use super::RaceFacts;
use crate::alu::Lanes;
use crate::checks::FaultLog;
use crate::checks::fault::{Detail, Fault, FaultKind};
use crate::execute::Context;
use crate::execute::memory::{Footprint, LdsAccess, lanes_of};
use crate::workgroup::{ResultUse, ResultUses, Waypoint};
use analysis::flow::{Graph, InstIndex};
use decoder::Traits;
use hardware::counters::{COPY_OVERLAP, Queue};
use hashbrown::HashMap;
use std::collections::VecDeque;
use std::ops::Range;

/// A DS access that may be in flight.
struct DsAccess {
    /// Its number among those of its wave, from 1.
    number: u64,
    index: InstIndex,
    offsets: Lanes,
    /// What each of its one or two addresses adds to the offsets.
    adds: [Option<u32>; 2],
    lanes: u64,
    bytes: u32,
    /// How many barriers its wave has signalled since.
    barriers: u32,
}

impl DsAccess {
    /// The first lane of `copy` that writes one of its bytes.
    fn overwritten_by(&self, copy: Footprint) -> Option<usize> {
        let meet = |a: &Range<usize>, b: &Range<usize>| a.start < b.end && b.start < a.end;
        let whole = Footprint::new(&self.offsets, self.lanes, self.bytes);
        let parts = self.adds.iter().flatten().map(|&add| Footprint { add, ..whole });
        parts.filter(|part| meet(&part.bounds(), &copy.bounds())).find_map(|part| {
            lanes_of(copy.lanes).find(|&lane| lanes_of(part.lanes).any(|own| meet(&part.span(own), &copy.span(lane))))
        })
    }
}

/// Whether the result of `load` may be read on a path that comes to `copy`, past at most so many `barriers`.
fn is_used(graph: &Graph, load: InstIndex, copy: InstIndex, barriers: u32) -> bool {
    let mut uses = ResultUses::new(graph);
    let mut blocks = graph.block_indices().filter(|&block| graph.blocks[block].insts.contains(copy));
    blocks.any(|block| uses.of(load, Some(Waypoint { block, barriers })) != ResultUse::Never)
}

pub(super) struct Overtaking<'r> {
    log: &'r FaultLog,
    /// How many DS accesses a wave can have in flight; `None` if the kernel has none, or no copy.
    capacity: Option<u64>,
    /// For each wave slot, the oldest first.
    in_flight: Vec<VecDeque<DsAccess>>,
    /// The answers of [`is_used`], by its arguments.
    used: HashMap<(InstIndex, InstIndex, u32), bool>,
}

impl<'r> Overtaking<'r> {
    pub fn new(log: &'r FaultLog, code: &RaceFacts, wave_slots: u32) -> Self {
        let ds_queue = code.queues.iter().find(|used| code.has_copies && used.queue == Queue::Lds);
        let in_flight = (0..wave_slots).map(|_| VecDeque::new()).collect();
        Overtaking { log, capacity: ds_queue.map(|used| used.capacity), in_flight, used: HashMap::new() }
    }

    pub fn signals_barrier(&mut self, cx: &Context) {
        self.in_flight[cx.wave.slot].iter_mut().for_each(|access| access.barriers += 1);
    }

    pub fn wave_ends(&mut self, cx: &Context) {
        self.in_flight[cx.wave.slot].clear();
    }

    #[inline(always)]
    pub fn access(&mut self, cx: &Context, access: &LdsAccess) {
        if let Some(capacity) = self.capacity {
            self.keep_or_check(cx, access, cx.wave.progress.completed(Queue::Lds, capacity));
        }
    }

    fn keep_or_check(&mut self, cx: &Context, access: &LdsAccess, completed: u64) {
        let in_flight = &mut self.in_flight[cx.wave.slot];
        in_flight.drain(..in_flight.partition_point(|earlier| earlier.number <= completed));
        if access.is_copy_into_lds {
            for earlier in in_flight {
                let Some(lane) = earlier.overwritten_by(access.footprint) else { continue };
                let (index, barriers) = (earlier.index, earlier.barriers);
                let is_load = !cx.graph.insts[index].is(Traits::STORE | Traits::ATOMIC);
                let used = self.used.entry((index, cx.index, barriers));
                if is_load && !*used.or_insert_with(|| is_used(cx.graph, index, cx.index, barriers)) {
                    continue;
                }
                let detail = Detail::Early { registers: None, saw: None, value: None };
                let fault = self.log.fault(cx, FaultKind::MissingWait, &COPY_OVERLAP, detail);
                self.log.add(Fault { producer: Some(cx.address_of(earlier.index)), lane: Some(lane as u8), ..fault });
            }
        } else if access.slot.queue == Queue::Lds {
            let Footprint { offsets, add, lanes, bytes, .. } = access.footprint;
            let (number, adds) = (cx.wave.progress.issued(Queue::Lds), [Some(add), access.second]);
            in_flight.push_back(DsAccess {
                number,
                index: cx.index,
                offsets: *offsets,
                adds,
                lanes,
                bytes,
                barriers: 0,
            });
        }
    }
}
