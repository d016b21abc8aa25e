//! One run in bins of time, so that a run of any length takes the same room.

use super::palette::{Activity, Amounts};
use analysis::flow::InstIndex;
use hardware::counters::Counter;
use sim::profile::{Event, Issue, Operation, Workload};
use sim::survey::Survey;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::ops::Range;

/// About two units of a plot's width for each.
const MOST_BINS: u64 = 420;
const MOST_LANES: usize = 16;
/// The close-up has up to this many operations from before the wait that it is about, and from after it.
const OPERATIONS_AROUND: (usize, usize) = (20, 8);

/// Equal parts of a span of cycles.
#[derive(Clone)]
pub(super) struct Bins<T> {
    pub cycles: Range<u64>,
    pub parts: Vec<T>,
}

impl<T: Clone + Default> Bins<T> {
    fn new(cycles: Range<u64>) -> Bins<T> {
        let cycles = cycles.start..cycles.end.max(cycles.start + 1);
        Bins { parts: vec![T::default(); (cycles.end - cycles.start).min(MOST_BINS) as usize], cycles }
    }

    /// Calls `add` for each part that `span` touches, with the share of the part that it covers.
    fn cover(&mut self, span: Range<u64>, mut add: impl FnMut(&mut T, f64)) {
        // In these units each part is `length` long, and every edge is a whole number.
        let (length, count) = (self.cycles.end - self.cycles.start, self.parts.len() as u64);
        let scaled = |cycle: u64| (cycle.clamp(self.cycles.start, self.cycles.end) - self.cycles.start) * count;
        let (mut at, end) = (scaled(span.start), scaled(span.end));
        while at < end {
            let part = at / length;
            let next = end.min((part + 1) * length);
            add(&mut self.parts[part as usize], (next - at) as f64 / length as f64);
            at = next;
        }
    }
}

impl Bins<Amounts> {
    fn add(&mut self, span: Range<u64>, activity: Activity) {
        self.cover(span, |amounts, share| amounts[activity as usize] += share);
    }

    fn add_issue(&mut self, issue: &Issue) {
        let mut at = issue.start;
        for stall in issue.stalls {
            self.add(at..stall.start, Activity::Issuing);
            at = stall.start + stall.cycles;
            self.add(stall.start..at, Activity::of(stall.cause));
        }
        self.add(at..issue.end, Activity::Issuing);
    }
}

/// The place of one wave on the compute unit. In a launch, waves follow each other in it.
pub(super) struct Lane {
    /// The first of them.
    pub wave: u32,
    pub simd: u32,
    pub is_reused: bool,
    /// The share of each bin that each activity took.
    pub doing: Bins<Amounts>,
    /// The mean number of operations in flight.
    pub in_flight: Bins<Amounts>,
    /// Whether its workgroup completed a barrier.
    pub barriers: Bins<bool>,
}

/// A counter in one bin.
#[derive(Clone, Copy, Default)]
pub(super) struct Level {
    pub mean: f64,
    pub peak: usize,
}

/// Follows the value of a counter through time.
struct Gauge {
    levels: Bins<Level>,
    now: u64,
    completions: BinaryHeap<Reverse<u64>>,
}

impl Gauge {
    fn advance(&mut self, to: u64) {
        while let Some(&Reverse(completion)) = self.completions.peek() {
            let (value, until) = (self.completions.len(), completion.min(to));
            self.levels.cover(self.now..until, |level, share| {
                *level = Level { mean: level.mean + share * value as f64, peak: level.peak.max(value) };
            });
            self.now = self.now.max(until);
            if completion > to {
                break;
            }
            self.completions.pop();
        }
        self.now = self.now.max(to);
    }
}

/// The memory operations of one wave around one execution of a wait.
pub(super) struct CloseUp {
    pub wave: u32,
    pub operations: Vec<Operation>,
    /// The wait, and when it was released.
    pub release: Option<(InstIndex, u64)>,
    pub doing: Bins<Amounts>,
}

/// Picks the operations of a [`CloseUp`] from the events of a run.
pub(super) struct CloseUpRecorder {
    wave: u32,
    wait: Option<InstIndex>,
    /// The executions of the wait that are still to come before the one that is shown.
    to_skip: usize,
    release: Option<(InstIndex, u64)>,
    operations: VecDeque<Operation>,
    room_after: usize,
}

impl CloseUpRecorder {
    /// Looks at the first wave that executes `wait`. In a loop the second trip is shown, which is like those after it.
    pub fn new(workload: &Workload, wait: Option<InstIndex>) -> CloseUpRecorder {
        let times =
            |(_, plan): (_, &sim::profile::WavePlan)| plan.path.iter().filter(|&it| Some(it) == wait).take(2).count();
        let found = wait.and_then(|_| (0..).zip(workload.waves().map(times)).find(|&(_, times)| times > 0));
        let (before, after) = OPERATIONS_AROUND;
        let (wave, to_skip, room_after) =
            found.map_or((0, 0, before + after), |(wave, times)| (wave, times - 1, after));
        CloseUpRecorder { wave, wait: found.and(wait), to_skip, release: None, operations: VecDeque::new(), room_after }
    }

    pub fn see(&mut self, event: &Event) {
        let is_before = self.wait.is_some() && self.release.is_none();
        match *event {
            Event::Memory(operation) if operation.wave == self.wave && (is_before || self.room_after > 0) => {
                self.operations.push_back(operation);
                if !is_before {
                    self.room_after -= 1;
                } else if self.operations.len() > OPERATIONS_AROUND.0 {
                    self.operations.pop_front();
                }
            }
            Event::Issue(issue) if is_before && issue.wave == self.wave && Some(issue.index) == self.wait => {
                self.release = (self.to_skip == 0).then_some((issue.index, issue.cycle));
                self.to_skip = self.to_skip.saturating_sub(1);
            }
            _ => {}
        }
    }

    fn close_up(self) -> Option<CloseUp> {
        let start = self.operations.front()?.issued;
        let ends = self.operations.iter().map(|it| it.completed).chain(self.release.map(|(_, cycle)| cycle + 1));
        let doing = Bins::new(start..ends.max()?);
        Some(CloseUp { wave: self.wave, operations: self.operations.into(), release: self.release, doing })
    }
}

pub(super) struct Recording {
    pub cycles: u64,
    pub lanes: Vec<Lane>,
    /// The waves that are in none of them.
    pub hidden_waves: u64,
    /// The counters that rise in the first lane.
    pub counters: Vec<(Counter, Bins<Level>)>,
    /// There is none if the wave has no memory operation.
    pub close_up: Option<CloseUp>,
}

impl Recording {
    /// Makes the first run of `survey`, which `recorder` has already seen.
    pub fn of(survey: &Survey, recorder: CloseUpRecorder) -> Recording {
        let (workload, cycles) = (&survey.setup.workload, survey.series.cycles[0]);
        let (mut lanes, lane_of) = lanes(workload, cycles);
        let sizes = workload.groups.iter().map(|group| group.waves.len());
        let ends: Vec<usize> = sizes.scan(0, |end, size| Some(std::mem::replace(end, *end + size) + size)).collect();
        let mut gauges = Counter::ALL.map(|_| None::<Gauge>);
        let mut close_up = recorder.close_up();
        survey.replay(&mut |event| match event {
            Event::Issue(issue) => {
                lane_of[issue.wave as usize].into_iter().for_each(|lane| lanes[lane].doing.add_issue(&issue));
                close_up.iter_mut().filter(|it| it.wave == issue.wave).for_each(|it| it.doing.add_issue(&issue));
            }
            Event::Memory(Operation { wave, class, counter, issued, completed, .. }) => {
                let Some(lane) = lane_of[wave as usize] else { return };
                lanes[lane].in_flight.add(issued..completed, Activity::of_class(class));
                if lane == 0 {
                    let new = || Gauge { levels: Bins::new(0..cycles), now: 0, completions: BinaryHeap::new() };
                    let gauge = gauges[counter as usize].get_or_insert_with(new);
                    gauge.advance(issued);
                    gauge.completions.push(Reverse(completed));
                }
            }
            Event::Barrier { group, cycle } => {
                let (end, size) = (ends[group as usize], workload.groups[group as usize].waves.len());
                for &lane in lane_of[end - size..end].iter().flatten() {
                    lanes[lane].barriers.cover(cycle..cycle + 1, |is_marked, _| *is_marked = true);
                }
            }
            Event::Start { .. } | Event::End { .. } => {}
        });
        let counters = Counter::ALL.into_iter().zip(gauges).filter_map(|(counter, gauge)| {
            let mut gauge = gauge?;
            gauge.advance(cycles);
            Some((counter, gauge.levels))
        });
        let hidden_waves = lane_of.iter().filter(|lane| lane.is_none()).count() as u64;
        Recording { cycles, counters: counters.collect(), lanes, hidden_waves, close_up }
    }
}

/// The first lanes, and for each wave the one that it is in.
fn lanes(workload: &Workload, cycles: u64) -> (Vec<Lane>, Vec<Option<usize>>) {
    let (mut lanes, mut seats, mut lane_of) = (Vec::<Lane>::new(), Vec::new(), Vec::new());
    for (group, (member, plan)) in
        workload.groups.iter().flat_map(|it| it.waves.iter().enumerate().map(move |wave| (it, wave)))
    {
        let known = seats.iter().position(|&seat| seat == (group.place, member));
        known.into_iter().for_each(|lane| lanes[lane].is_reused = true);
        let new = (known.is_none() && lanes.len() < MOST_LANES).then_some(lanes.len());
        if new.is_some() {
            let (doing, in_flight, barriers) = (Bins::new(0..cycles), Bins::new(0..cycles), Bins::new(0..cycles));
            let wave = lane_of.len() as u32;
            lanes.push(Lane { wave, simd: plan.simd, is_reused: false, doing, in_flight, barriers });
            seats.push((group.place, member));
        }
        lane_of.push(known.or(new));
    }
    (lanes, lane_of)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bins_keep_every_cycle_of_their_span() {
        let mut bins = Bins::<Amounts>::new(100..1101);
        [0..103, 103..700, 1100..5000].into_iter().for_each(|span| bins.add(span, Activity::Lds));
        let shares: f64 = bins.parts.iter().map(|amounts| amounts[Activity::Lds as usize]).sum();
        assert!((shares * 1001.0 / MOST_BINS as f64 - 601.0).abs() < 1e-6);
    }

    #[test]
    fn a_gauge_follows_operations_that_complete_out_of_order() {
        let mut gauge = Gauge { levels: Bins::new(0..8), now: 0, completions: BinaryHeap::new() };
        for (issued, completed) in [(1, 6), (2, 4), (4, 5), (7, 8)] {
            gauge.advance(issued);
            gauge.completions.push(Reverse(completed));
        }
        gauge.advance(8);
        assert_eq!(Vec::from_iter(gauge.levels.parts.iter().map(|level| level.peak)), [0, 1, 2, 2, 2, 1, 0, 1]);
    }
}
