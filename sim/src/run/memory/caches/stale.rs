//! The oldest value that a load may see, and what the kernel lacks if that is not the newest.

use super::release::{Job, NEVER, Write, word_of};
use super::{Caching, DIES, Freshness, Spread, View, blocks};
use crate::caches::{Action, Level};
use crate::checks::fault::{MISSING_ACQUIRE, MISSING_RELEASE, RELEASE_OR_RELAXED};
use crate::run::turn::Turn;
use crate::run::{Detail, Fault, FaultKind, Lack, WaveId};
use hardware::Severity;

/// A wave keeps no more doubts than this.
const MOST_DOUBTS: usize = 64;

/// A load, as far as it decides what is seen.
struct Reader<'a> {
    wave: WaveId,
    unit: u32,
    /// The nearest level at which it may hit.
    level: Level,
    has_several_dies: bool,
    fresh: Freshness,
    view: &'a View,
    /// The wave that wrote the workgroup's latest flag.
    flagger: Option<WaveId>,
}

impl Reader<'_> {
    /// Where [`Write::known_to`] has its cache.
    fn cache(&self) -> (usize, u64) {
        (usize::from(self.level != Level::Scalar), 1 << (self.unit % 64))
    }

    /// Whether the load and a write could both be relaxed atomics, which need no order.
    fn may_be_relaxed(&self, write: &Write) -> bool {
        self.level >= Level::L2 && !write.is_dirty
    }

    /// What keeps a write from the load, if anything does. `address_of` gives that of an instruction.
    fn lack(&self, write: &Write, address_of: impl Fn(u32) -> u64) -> Option<Lack> {
        let (&View { flag_time, heard_time, .. }, (cache, bit)) = (self.view, self.cache());
        if write.is_instant || write.wave.workgroup == self.wave.workgroup || write.known_to[cache] & bit != 0 {
            return None;
        }
        if write.missed <= self.fresh.invalidated {
            return None;
        }
        let is_far = self.has_several_dies && write.unit % DIES != self.unit % DIES;
        let arrived = match () {
            _ if write.unit == self.unit => write.time,
            _ if is_far => write.published,
            _ => write.completed,
        };
        let is_due = write.time < flag_time && (!self.may_be_relaxed(write) || self.flagger == Some(write.wave));
        // A flag itself must get past the L2 of its die.
        let is_stuck = self.level >= Level::L2 && is_far && write.is_dirty && arrived == NEVER;
        if (is_due || is_stuck) && arrived > heard_time {
            return Some(match write.write_back {
                _ if !is_far || !write.is_dirty => Lack::Wait,
                Some((time, index)) if time < flag_time => Lack::WaitForWriteBack(address_of(index)),
                _ if write.is_passed_over => Lack::Wait,
                _ => Lack::WriteBack,
            });
        }
        let is_cached = is_due && arrived > self.fresh.since;
        is_cached.then_some(Lack::Invalidate(self.level))
    }
}

impl Turn<'_, '_> {
    /// It acts at once, so it covers no flag that its wave is still reading.
    pub(super) fn invalidate(&mut self, levels: &[Level]) {
        let caches = &mut self.shared.caches;
        let unheard = self.group.view.trail(self.wave.id.wave).pending.iter().find_map(|pending| match pending.job {
            Job::Flag(heard_time) => Some(heard_time),
            _ => None,
        });
        let (heard_time, invalidated) = (unheard.unwrap_or(self.group.view.heard_time), caches.tick());
        let (fresh, has_gl1) = (&mut caches.fresh[self.wave.seat.unit as usize], caches.policy.hierarchy.has_gl1);
        for &level in levels.iter().filter(|&&level| level < Level::L2) {
            // A cache is filled from the next.
            let next = if has_gl1 && level < Level::Gl1 { fresh[Level::Gl1 as usize].since } else { NEVER };
            let since = fresh[level as usize].since.max(heard_time.min(next));
            fresh[level as usize] = Freshness { since, invalidated };
        }
    }

    /// Where the access misses a store, tells `age` a lane, a word of its result, and the bits that were different.
    pub(super) fn read_words(
        &mut self,
        caching: Caching,
        number: usize,
        spread: Spread,
        age: &mut dyn FnMut(usize, usize, u32),
    ) {
        let (caches, wave, unit) = (&mut self.shared.caches, self.wave.id, self.wave.seat.unit);
        let (time, view, region) = (caches.tick(), &self.group.view, &self.shared.memory.regions[number]);
        let Some(journal) = caches.journal.as_mut().filter(|journal| journal.has_writes(number)) else { return };
        let level = if let Action::Load(level) = caching.action { Some(level) } else { None };
        let reader = level.map(|level| Reader {
            wave,
            unit,
            level,
            has_several_dies: caches.policy.has_several_dies,
            fresh: caches.fresh[unit as usize]
                .get(level as usize)
                .copied()
                .unwrap_or(Freshness { since: NEVER, invalidated: time - 1 }),
            view,
            flagger: journal.write(view.flag).map(|flag| flag.wave),
        });
        let addresses = &self.launch.kernel.graph.addresses;
        let (mut latest, mut met_time, mut misses) = ((0, 0), view.met_time, Vec::new());
        // Neighbours mostly come from one write.
        let mut seen = None;
        for (lane, word) in blocks(spread, 4) {
            let Some((last, old)) = journal.last_write(number, word) else { continue };
            let Some(write) = journal.write(last).filter(|_| seen != Some(last)) else { continue };
            let lack = reader.as_ref().and_then(|it| it.lack(write, |index| addresses[index as usize]));
            let (Some(reader), Some(lack)) = (&reader, lack) else {
                seen = Some(last);
                reader.iter().map(Reader::cache).for_each(|(cache, bit)| write.known_to[cache] |= bit);
                // An atomic also passes on what was written before it.
                if write.wave.workgroup != wave.workgroup || write.is_instant {
                    latest = latest.max((write.time, last));
                }
                if write.wave.workgroup == wave.workgroup && write.wave != wave {
                    met_time = met_time.max(write.time);
                }
                continue;
            };
            let (span, right, mut differs) = (spread.span(lane), word_of(region, word), false);
            for at in span.start.max(4 * word)..span.end.min(4 * word + 4) {
                let (place, change) = (at - span.start, (old ^ right) >> (8 * (at % 4)) & 0xff);
                age(lane, place / 4, change << (8 * (place % 4)));
                differs |= change != 0;
            }
            let rule = match lack {
                Lack::Invalidate(_) => &MISSING_ACQUIRE,
                _ if reader.may_be_relaxed(write) => &RELEASE_OR_RELAXED,
                _ => &MISSING_RELEASE,
            };
            if *rule != MISSING_ACQUIRE {
                write.missed = write.missed.min(time);
            }
            if differs && misses.iter().all(|(_, fault): &(_, Fault)| fault.rule != rule) {
                let (area, size, offset) = (region.area, region.bytes.len() as u64, 4 * word as i64);
                let fault = Fault {
                    kind: FaultKind::StaleRead,
                    // Machine code doesn't show whether relaxed atomics are meant.
                    severity: if *rule == RELEASE_OR_RELAXED { Severity::Warning } else { Severity::Error },
                    doubt: None,
                    rule,
                    consumer: addresses[self.index as usize],
                    producer: Some(addresses[write.index as usize]),
                    wave,
                    lane: self.launch.kernel.graph.insts[self.index as usize].is_vmem_or_ds().then_some(lane as u8),
                    cycle: self.cycle,
                    times: 1,
                    detail: Detail::Missed { area, offset, size, stale: old, right, writer: write.wave, lack },
                };
                misses.push(((number, word), fault));
            }
        }
        self.group.view.met_time = met_time;
        self.hear(latest, caching.reads_flag);
        self.report_misses(number, spread, misses);
    }

    /// The workgroup has read a write, given by its time and its number.
    fn hear(&mut self, (time, write): (u64, usize), is_flag: bool) {
        let view = &mut self.group.view;
        let heard_time = view.heard_time;
        view.heard_time = heard_time.max(time);
        if is_flag && time > view.flag_time {
            (view.flag_time, view.flag) = (time, write);
            self.start(Job::Flag(heard_time));
        }
    }

    fn report_misses(&mut self, number: usize, spread: Spread, misses: Vec<((usize, usize), Fault)>) {
        let doubts = &mut self.group.view.trail(self.wave.id.wave).doubts;
        doubts.retain(|&((region, word), _)| region != number || blocks(spread, 4).all(|(_, read)| read != word));
        for (place, fault) in misses {
            if fault.is_error() {
                self.shared.faults.add(fault);
            } else if doubts.len() < MOST_DOUBTS {
                doubts.push((place, fault));
            }
        }
    }
}
