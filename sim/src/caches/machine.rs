//! The state of a [`System`], and the moves that it can make.
//!
//! Other waves may load any line at any time. So every cache always holds every line, with the oldest value that
//! it could have: to drop a line is to fill it again at once, and a later fill is a move of its own.

use super::system::{CacheRequest, MAX_CACHES, MEMORY};
use super::{Access, Action, Level, MAX_LOCATIONS, MAX_REGISTERS, MAX_WAVES, SharedOrder, System, Update};
use decoder::Unit;
use smallvec::SmallVec;

/// One step of a schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    /// The wave, or for a move of a cache the first wave that uses it.
    pub wave: usize,
    /// What that wave or cache does in the step.
    pub what: Happening,
}

/// What happens in one step. An `index` is a place in the wave's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants explain their fields")]
pub enum Happening {
    /// An instruction issues. An invalidate that later accesses stay behind acts at once.
    Issues { index: usize },
    /// An access is done at `level`, or in LDS if that is none. It finds one value there and leaves another.
    Accesses { index: usize, location: usize, level: Option<Level>, read: Option<u8>, written: Option<u8> },
    /// A cache operation is done.
    Completes { index: usize },
    /// A cache takes a newer value from the next level.
    Fills { level: Level, location: usize, value: u8 },
    /// L2 sends a dirty line to memory.
    WritesBack { location: usize, value: u8 },
}

#[derive(Clone, Copy)]
pub(super) enum Move {
    Issue { wave: u8 },
    Perform { request: u8 },
    Fill { cache: u8, location: u8 },
    Evict { cache: u8, location: u8 },
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct SystemState {
    next: [u16; MAX_WAVES],
    /// The requests that are not yet acknowledged, by queue, the oldest first.
    in_flight: SmallVec<[u8; 16]>,
    /// The requests that have taken effect.
    done: u128,
    /// By location, the caches in which its line is dirty.
    dirty: [u32; MAX_LOCATIONS],
    lines: [[u8; MAX_LOCATIONS]; MAX_CACHES],
    pub registers: [u8; MAX_REGISTERS],
}

impl SystemState {
    pub fn memory(&self) -> [u8; MAX_LOCATIONS] {
        self.lines[MEMORY]
    }

    fn is_done(&self, request: u8) -> bool {
        self.done >> request & 1 != 0
    }

    fn is_dirty(&self, cache: usize, location: usize) -> bool {
        self.dirty[location] >> cache & 1 != 0
    }

    /// Whether a request that is yet to be done can read this line.
    fn is_live(&self, system: &System, cache: usize, location: usize) -> bool {
        system.caches[cache].readers[location] & !self.done != 0
    }

    pub fn has_ended(&self, system: &System) -> bool {
        let at_end = system.programs.iter().zip(self.next).all(|(lines, next)| usize::from(next) == lines.len());
        at_end && self.in_flight.is_empty() && self.dirty == [0; MAX_LOCATIONS]
    }

    /// Whether a wave has a next instruction, and its counters and its barrier let that issue.
    fn may_issue(&self, system: &System, wave: usize) -> bool {
        system.programs[wave].get(usize::from(self.next[wave])).is_some_and(|line| {
            let have_arrived =
                |arrivals: [u16; MAX_WAVES]| arrivals.iter().zip(&self.next).all(|(at, next)| at <= next);
            line.arrivals.is_none_or(have_arrived)
                && line.waits.iter().all(|(counter, most)| {
                    let requests = self.in_flight.iter().map(|&request| &system.requests[usize::from(request)]);
                    let counted =
                        requests.filter(|it| it.wave == wave && it.slot.is_some_and(|it| it.counter == counter));
                    counted.count() <= most.into()
                })
        })
    }

    pub fn moves(&self, system: &System, moves: &mut Vec<Move>) {
        let waves = (0..system.programs.len()).filter(|&wave| self.may_issue(system, wave));
        moves.extend(waves.map(|wave| Move::Issue { wave: wave as u8 }));
        for (place, &request) in self.in_flight.iter().enumerate().filter(|&(_, &it)| !self.is_done(it)) {
            let holds_it = |&older: &u8| !self.is_done(older) && system.acts_before(older, request);
            if !self.in_flight[..place].iter().any(holds_it) {
                moves.push(Move::Perform { request });
            }
        }
        for (cache, facts) in system.caches.iter().enumerate().skip(1) {
            for (location, &parent) in facts.parents.iter().enumerate() {
                let is_old = self.lines[cache][location] != self.lines[parent][location];
                if self.is_dirty(cache, location) {
                    moves.push(Move::Evict { cache: cache as u8, location: location as u8 });
                } else if is_old && self.is_live(system, cache, location) {
                    moves.push(Move::Fill { cache: cache as u8, location: location as u8 });
                }
            }
        }
    }
}

impl System {
    /// Whether a request takes effect before one that entered the queues after it.
    fn acts_before(&self, older: u8, younger: u8) -> bool {
        let (older, younger) = (&self.requests[usize::from(older)], &self.requests[usize::from(younger)]);
        if !older.unit.is_vmem() || !younger.unit.is_vmem() {
            // A flat access has a longer way to LDS than a DS instruction.
            let location = |request: &CacheRequest| request.access.map(|access| access.location);
            let is_in_order = !older.is_flat && !younger.is_flat || location(older) == location(younger);
            return older.wave == younger.wave && older.unit == Unit::Ds && younger.unit == Unit::Ds && is_in_order;
        }
        // A copy loads before it stores.
        if (older.wave, older.index) == (younger.wave, younger.index) {
            return true;
        }
        older.queue == younger.queue
            && match (older.access, younger.access) {
                (Some(a), Some(b)) => a.location == b.location,
                (_, None) if !self.hierarchy.orders_maintenance => false,
                // A write-back covers what its wave issued before it.
                (_, None) => older.wave == younger.wave || self.hierarchy.order == SharedOrder::Completion,
                (None, Some(_)) => false,
            }
    }

    /// Whether a request is acknowledged before one that entered the queues after it.
    fn is_acknowledged_before(&self, older: u8, younger: u8) -> bool {
        let (older, younger) = (&self.requests[usize::from(older)], &self.requests[usize::from(younger)]);
        let in_one_cache = older.unit.is_vmem() && younger.unit.is_vmem() && older.queue == younger.queue;
        in_one_cache && self.hierarchy.order == SharedOrder::Completion
            || older.wave == younger.wave
                && older.slot == younger.slot
                && older.slot.is_some_and(|it| it.queue.is_ordered())
    }
}

/// Takes a state through moves, and tells `log` of each step.
pub(super) struct Stepper<'a, Log> {
    pub system: &'a System,
    pub state: SystemState,
    pub log: Log,
}

impl<Log: FnMut(Event)> Stepper<'_, Log> {
    /// Makes a move. It is refused if it is a turn of a spin loop other than the last.
    pub fn make(&mut self, step: Move) -> bool {
        match step {
            Move::Issue { wave } => self.issue(wave.into()),
            Move::Perform { request } if !self.perform(request) => return false,
            Move::Perform { .. } => {}
            Move::Evict { cache, location } => self.write_back(cache.into(), location.into()),
            Move::Fill { cache, location } => {
                let (cache, location) = (usize::from(cache), usize::from(location));
                self.fill(cache, location);
                let (facts, value) = (&self.system.caches[cache], self.state.lines[cache][location]);
                (self.log)(Event { wave: facts.wave, what: Happening::Fills { level: facts.level, location, value } });
            }
        }
        self.settle();
        true
    }

    /// Does all that rules out no outcome by being done early, and forgets the lines that no one will read.
    pub fn settle(&mut self) {
        let system = self.system;
        self.acknowledge();
        for (wave, lines) in system.programs.iter().enumerate() {
            while self.state.may_issue(system, wave) && !lines[usize::from(self.state.next[wave])].is_contended {
                self.issue(wave);
                self.acknowledge();
            }
        }
        for cache in 1..system.caches.len() {
            for location in 0..MAX_LOCATIONS {
                if !self.state.is_live(system, cache, location) && !self.state.is_dirty(cache, location) {
                    self.state.lines[cache][location] = 0;
                }
            }
        }
    }

    fn acknowledge(&mut self) {
        let (mut place, state) = (0, &mut self.state);
        while let Some(&request) = state.in_flight.get(place) {
            let holds_it = |&older: &u8| self.system.is_acknowledged_before(older, request);
            if state.is_done(request) && !state.in_flight[..place].iter().any(holds_it) {
                state.in_flight.remove(place);
            } else {
                place += 1;
            }
        }
    }

    fn issue(&mut self, wave: usize) {
        let (system, index) = (self.system, usize::from(self.state.next[wave]));
        let line = &system.programs[wave][index];
        self.state.next[wave] += 1;
        if !line.requests.is_empty() || !line.waits.is_none() || line.arrivals.is_some() {
            (self.log)(Event { wave, what: Happening::Issues { index } });
        }
        line.requests.clone().for_each(|number| self.enqueue(number));
    }

    fn enqueue(&mut self, number: usize) {
        let (system, request) = (self.system, &self.system.requests[number]);
        self.state.done |= u128::from(request.action.is_none()) << number;
        // Later accesses stay behind an invalidate, but it doesn't wait for earlier ones.
        let only_invalidates = matches!(request.action, Some(Action::Maintain { writes_back: false, .. }));
        if only_invalidates && request.unit.is_vmem() && system.hierarchy.orders_maintenance {
            self.maintain(request);
            self.state.done |= 1 << number;
        }
        let key = |it: &CacheRequest| if it.unit.is_vmem() { it.queue } else { MAX_WAVES + it.wave };
        let place = self.state.in_flight.partition_point(|&it| key(&system.requests[usize::from(it)]) <= key(request));
        if request.slot.is_some() || request.access.is_some() {
            self.state.in_flight.insert(place, number as u8);
        }
    }

    fn perform(&mut self, number: u8) -> bool {
        let request = &self.system.requests[usize::from(number)];
        self.state.done |= 1 << number;
        match (request.action, request.access) {
            (Some(Action::Load(level) | Action::Store(level) | Action::Atomic(level)), Some(access)) => {
                self.access(request, level, access)
            }
            _ => {
                self.maintain(request);
                (self.log)(Event { wave: request.wave, what: Happening::Completes { index: request.index } });
                true
            }
        }
    }

    fn access(
        &mut self,
        request: &CacheRequest,
        level: Level,
        Access { location, in_lds, update, register, until }: Access,
    ) -> bool {
        let caches = &self.system.caches;
        let (passed, rest) = request.path.split_at(request.path.partition_point(|&it| caches[it].level < level));
        passed.iter().for_each(|&cache| self.write_back(cache, location));
        let (holder, found) = (rest[0], self.state.lines[rest[0]][location]);
        let written = match update {
            Update::Keep => None,
            Update::Set(value) => Some(value),
            Update::Add(value) => Some(found.wrapping_add(value)),
            Update::Copy(register) => Some(self.state.registers[register]),
        };
        for &cache in passed.iter().chain([&holder]) {
            self.state.lines[cache][location] = written.unwrap_or(found);
        }
        self.state.dirty[location] |= u32::from(written.is_some() && holder != MEMORY) << holder;
        if let Some(register) = register {
            self.state.registers[register] = found;
        }
        let read = (!matches!(request.action, Some(Action::Store(_)))).then_some(found);
        let level = (!in_lds).then_some(caches[holder].level);
        let what = Happening::Accesses { index: request.index, location, level, read, written };
        (self.log)(Event { wave: request.wave, what });
        until.is_none_or(|value| value == found)
    }

    fn maintain(&mut self, request: &CacheRequest) {
        let Some(Action::Maintain { writes_back, invalidates }) = request.action else { return };
        for &cache in request.path.iter().rev() {
            for location in 0..MAX_LOCATIONS {
                if writes_back {
                    self.write_back(cache, location);
                }
                if invalidates.contains(&self.system.caches[cache].level) {
                    self.fill(cache, location);
                }
            }
        }
    }

    fn fill(&mut self, cache: usize, location: usize) {
        if !self.state.is_dirty(cache, location) {
            self.state.lines[cache][location] = self.state.lines[self.system.caches[cache].parents[location]][location];
        }
    }

    fn write_back(&mut self, cache: usize, location: usize) {
        if self.state.is_dirty(cache, location) {
            let value = self.state.lines[cache][location];
            self.state.lines[MEMORY][location] = value;
            self.state.dirty[location] &= !(1 << cache);
            (self.log)(Event { wave: self.system.caches[cache].wave, what: Happening::WritesBack { location, value } });
        }
    }
}
