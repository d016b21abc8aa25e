//! Runs a launch under several timings, and gathers what they show.

use super::{Array, Difference, LaunchError, Plan, memory};
use crate::allow::AllowedRules;
use sim::run::{Fault, Launch, Options, Outcome, Printed, Stop};
use std::borrow::Cow;
use std::num::{NonZeroU32, NonZeroUsize};

/// The most waves that the runs of a launch may start together. Even the shortest kernel takes many minutes for them.
const MAX_WAVES: u64 = 1 << 30;
/// The stack of a run's thread, and whatever else doesn't grow with the launch.
const THREAD_BYTES: u64 = 8 << 20;

/// Which timings to try. Run `n`, from 0, has the seed of `options` plus `n`.
#[derive(Clone, Copy, Debug)]
pub struct Timings {
    /// The machine, and the first seed.
    pub options: Options,
    /// How many timings to try.
    pub runs: NonZeroU32,
    /// How many threads to use, as far as memory allows. It changes no result.
    pub jobs: NonZeroUsize,
}

impl Default for Timings {
    fn default() -> Timings {
        Timings { options: Options::default(), runs: NonZeroU32::MIN, jobs: NonZeroUsize::MIN }
    }
}

impl Timings {
    /// Those of run `run`, counted from 0.
    pub(crate) fn options_of(&self, run: u32) -> Options {
        Options { seed: self.options.seed.wrapping_add(run.into()), ..self.options }
    }
}

/// Something that some runs showed.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Seen<T> {
    /// How the first of them showed it.
    #[serde(flatten)]
    pub first: T,
    /// The seed of that run.
    pub seed: u64,
    /// How many showed it.
    #[serde(rename = "seen_in_runs")]
    pub runs: u32,
}

fn note<T>(known: &mut Option<Seen<T>>, sighting: Option<T>, seed: u64) {
    if let Some(first) = sighting {
        known.get_or_insert(Seen { first, seed, runs: 0 }).runs += 1;
    }
}

/// A buffer at the end.
#[derive(Clone, Debug)]
pub struct Output {
    /// Its index in [`Plan::buffers`]: that of its argument, unless it is a named buffer.
    pub argument: usize,
    /// What it held after the first run.
    pub array: Array,
    /// How it differed from what the launch file expects.
    pub wrong: Option<Seen<Difference>>,
    /// How it differed from `array`, by more than the launch file's tolerance.
    pub varies: Option<Seen<Difference>>,
}

/// What the runs of a launch showed.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// The instructions of the first run, one for each wave and instruction.
    pub instructions: u64,
    /// The cycle in which its last wave ended.
    pub cycles: u64,
    /// How many runs were made. None follows one that stopped.
    pub runs: u32,
    /// The faults, by address.
    pub faults: Vec<Seen<Fault>>,
    /// Those that [`Findings::allow`] has taken out of `faults`.
    pub allowed: Vec<Seen<Fault>>,
    /// Why the last run did not reach its end.
    pub stop: Option<Seen<Stop>>,
    /// What the kernel printed in the run that stopped, or else in the first.
    pub printed: Printed,
    /// One for each buffer, if the first run reached its end.
    pub outputs: Vec<Output>,
}

impl Findings {
    /// Moves the faults that `rules` [excuse](AllowedRules::excuses) to [`Findings::allowed`].
    pub fn allow(&mut self, rules: &AllowedRules) {
        let stop = self.stop.as_ref().map(|seen| &seen.first);
        self.allowed.extend(self.faults.extract_if(.., |seen| rules.excuses(&seen.first, stop)));
    }

    /// Those of a run with the default seed that had only these faults when it stopped.
    pub(super) fn of_stop(stop: Stop, faults: Vec<Fault>) -> Findings {
        let seed = Options::default().seed;
        let faults = faults.into_iter().map(|first| Seen { first, seed, runs: 1 }).collect();
        Findings { runs: 1, faults, stop: Some(Seen { first: stop, seed, runs: 1 }), ..Findings::default() }
    }

    /// Whether the caller has cancelled the last run.
    pub fn is_cancelled(&self) -> bool {
        matches!(self.stop, Some(Seen { first: Stop::Cancelled { .. }, .. }))
    }

    /// Takes in one more run, and hands its buffers back.
    pub(crate) fn add_run<'a>(&mut self, outcome: Outcome<'a>, seed: u64) -> Vec<Cow<'a, [u8]>> {
        let Outcome { instructions, cycles, faults, stop, printed, buffers } = outcome;
        self.runs += 1;
        if self.runs == 1 || stop.is_some() {
            self.printed = printed;
        }
        if self.runs == 1 {
            (self.instructions, self.cycles) = (instructions, cycles);
        }
        for fault in faults {
            match self.faults.binary_search_by_key(&fault.key(), |seen| seen.first.key()) {
                Ok(known) if fault.severity > self.faults[known].first.severity => {
                    self.faults[known] = Seen { first: fault, seed, runs: self.faults[known].runs + 1 };
                }
                Ok(known) => self.faults[known].runs += 1,
                Err(place) => self.faults.insert(place, Seen { first: fault, seed, runs: 1 }),
            }
        }
        note(&mut self.stop, stop, seed);
        buffers
    }

    fn add(&mut self, plan: &Plan, outcome: Outcome<'_>, seed: u64) {
        let buffers = self.add_run(outcome, seed);
        if self.stop.is_some() {
            return;
        }
        for (number, ((argument, buffer), bytes)) in plan.buffers().zip(buffers).enumerate() {
            let (expected, tolerance) = buffer.expect.as_ref().map(|(array, tolerance)| (array, *tolerance)).unzip();
            let compare = |other: &Array| buffer.array.differences(&bytes, other, tolerance.unwrap_or_default());
            let wrong = expected.and_then(compare);
            match self.outputs.get_mut(number) {
                Some(output) => note(&mut output.varies, compare(&output.array), seed),
                None => {
                    let array = match bytes {
                        Cow::Borrowed(_) => buffer.array.clone(),
                        Cow::Owned(bytes) => buffer.array.with_bytes(bytes),
                    };
                    self.outputs.push(Output { argument, array, wrong: None, varies: None });
                }
            }
            note(&mut self.outputs[number].wrong, wrong, seed);
        }
    }
}

impl Plan {
    /// How many of the runs can be made at once, and on how many threads in all. It fails if they are too many, or not
    /// even one has room.
    fn runs_at_once(&self, launch: &Launch, timings: &Timings) -> Result<(u32, usize), LaunchError> {
        let runs = timings.runs.get();
        let waves = launch.wave_count().saturating_mul(runs.into());
        if waves > MAX_WAVES {
            let message = format!(
                "the runs would start {waves} waves, over the limit of {MAX_WAVES}; use a smaller grid or fewer runs"
            );
            return Err(LaunchError::new(&self.path, Some(self.grid_line), message));
        }
        let each = launch.host_bytes(&timings.options) + THREAD_BYTES;
        // The buffers of the first run are kept, to compare the later ones with.
        let kept: usize = self.buffers().filter(|_| runs > 1).map(|(_, buffer)| buffer.array.bytes.len()).sum();
        let mut count = runs.min(timings.jobs.get().try_into().unwrap_or(u32::MAX));
        let of_runs = |count: u32| each.saturating_mul(count.into()).saturating_add(kept as u64);
        while let Err(lack) = memory::check(of_runs(count)) {
            if count == 1 {
                let message = format!(
                    "a run's buffers, scratch and waves take {lack}; use smaller buffers or fewer compute units"
                );
                return Err(LaunchError::new(&self.path, None, message));
            }
            count /= 2;
        }
        let mut helpers = timings.jobs.get() - count as usize;
        while helpers > 0 && memory::check(of_runs(count) + helpers as u64 * launch.host_bytes_per_thread()).is_err() {
            helpers /= 2;
        }
        Ok((count, count as usize + helpers))
    }

    /// Executes the launch. Now and then `progress` is told what share of the work is done.
    ///
    /// # Errors
    /// If the launch contradicts its kernel or has too many waves, or the host has too little memory.
    pub fn run(&self, timings: &Timings, progress: &mut dyn FnMut(f64)) -> Result<Findings, LaunchError> {
        let (launch, total) = (self.launch()?, timings.runs.get());
        let (at_once, jobs) = self.runs_at_once(&launch, timings)?;
        let options = |run: u32| timings.options_of(run);
        let mut findings = Findings::default();
        // Only as many copies of the buffers exist at a time as there are threads.
        while findings.runs < total && findings.stop.is_none() {
            let (first, launch) = (findings.runs, &launch);
            let count = (total - first).min(at_once);
            let mut report = |share: f64| progress((f64::from(first) + share * f64::from(count)) / f64::from(total));
            // The runs share the threads out, and the first ones get those that are left over.
            let sharers = count as usize;
            let jobs_of = |run: u32| {
                let own = jobs / sharers + usize::from(((run - first) as usize) < jobs % sharers);
                NonZeroUsize::new(own).unwrap_or(NonZeroUsize::MIN)
            };
            let outcomes: Vec<Outcome<'_>> = crossbeam::thread::scope(|scope| {
                let start = |run| scope.spawn(move |_| launch.run_on(jobs_of(run), &options(run), &mut |_| {}));
                let others: Vec<_> = (first + 1..first + count).map(start).collect();
                let own = launch.run_on(jobs_of(first), &options(first), &mut report);
                [own].into_iter().chain(others.into_iter().map(|other| other.join().expect("a run ends"))).collect()
            })
            .expect("every thread is joined");
            report(1.0);
            for (run, outcome) in (first..).zip(outcomes) {
                if findings.stop.is_none() {
                    findings.add(self, outcome, options(run).seed);
                }
            }
        }
        Ok(findings)
    }
}
