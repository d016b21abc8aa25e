//! Checks and times the launches of one process, and keeps back what it has seen before.

use super::{Save, Settings};
use crate::Error;
use crate::allow::AllowedRules;
use crate::device::{Gpu, Launch};
use crate::launch::{Findings, OnChip, Timing, Timings};
use crate::sweep::is_selected;
use hardware::Severity;
use hashbrown::{HashMap, HashSet};
use regex_lite::Regex;
use sim::chip::Caches;
use sim::run::{Argument, Dispatch, KernelId, Options};
use sim::verify::{Fault, Report};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

/// What one launch has shown.
pub struct Checked {
    /// Its place among those of the process, from 1.
    pub number: u64,
    /// What the verifier says that is new, if no launch of the kernel has had workgroups of this size.
    pub verified: Option<Report>,
    /// Without the faults that the verifier or an earlier launch has shown.
    pub findings: Findings,
    /// Its time on the chip, unless it or its timing has stopped.
    pub microseconds: Option<f64>,
    /// Its launch file, if it was to be saved.
    pub saved: Option<Result<PathBuf, Error>>,
}

/// How bytes get to their place without a kernel.
#[derive(Clone, Copy)]
pub enum Transfer {
    /// The chip's memory is only written.
    Fill,
    /// From the chip's memory to the chip's memory.
    OnChip,
    /// From or to the host.
    OverBus,
}

/// Launches that agree in this take about as long.
#[derive(PartialEq, Eq, Hash)]
struct Shape {
    kernel: KernelId,
    sizes: ([u32; 3], [u32; 3], u32),
    instructions: u64,
    is_warm: bool,
}

fn key(fault: &Fault) -> (u64, &'static str, Severity) {
    (fault.dependence.consumer, fault.dependence.rule.name, fault.severity)
}

/// The checks of one process.
pub struct Monitor {
    /// What it was given.
    pub settings: Settings,
    /// The chip of those.
    pub gpu: Gpu,
    /// Their seeds, machine and threads.
    pub timings: Timings,
    /// Their allowed rules.
    pub allowed: AllowedRules,
    saved_kernels: Vec<Regex>,
    launches: u64,
    /// Each kernel that was launched, with each size of workgroup.
    launched: HashSet<(KernelId, [u32; 3])>,
    /// For each of those kernels, the address, the rule and the severity of each fault so far.
    seen: HashMap<KernelId, BTreeSet<(u64, &'static str, Severity)>>,
    /// Those of which the verifier has said that it could not finish.
    unproved: HashSet<KernelId>,
    times: HashMap<Shape, Option<f64>>,
    /// The kernel of the last launch, and its pointers.
    previous: Option<(KernelId, Vec<u64>)>,
}

impl Monitor {
    /// One that has seen no launch.
    ///
    /// # Errors
    /// If the chip, a rule or a pattern is wrong.
    pub fn new(settings: Settings) -> Result<Monitor, Error> {
        let gpu = Gpu::named(&settings.chip)?;
        let options = Options { seed: settings.seed, budget: settings.budget, ..gpu.timings().options };
        let patterns =
            settings.save.iter().filter_map(|save| if let Save::Kernel(text) = save { Some(text) } else { None });
        let compile = |text: &String| Regex::new(text).map_err(|cause| Error::usage(format!("--save {text}: {cause}")));
        Ok(Monitor {
            timings: Timings { options, runs: settings.runs, jobs: settings.jobs },
            allowed: AllowedRules::named(settings.allow.iter().flat_map(|names| names.split(',')))
                .map_err(Error::usage)?,
            saved_kernels: patterns.map(compile).collect::<Result<_, _>>()?,
            settings,
            gpu,
            launches: 0,
            launched: HashSet::new(),
            seen: HashMap::new(),
            unproved: HashSet::new(),
            times: HashMap::new(),
            previous: None,
        })
    }

    /// Runs a launch, and leaves it to the caller to commit. If it `is_measured` by the program, it is timed by itself,
    /// and else it may take the time of an earlier one of its shape.
    pub fn check(&mut self, launch: &mut Launch, is_measured: bool) -> Checked {
        let (kernel, is_first) = (launch.kernel, !self.seen.contains_key(&launch.kernel.id));
        let mut findings = launch.run(&self.timings, &AtomicBool::new(false));
        self.launches += 1;
        let microseconds =
            if findings.stop.is_some() { None } else { self.time(launch, findings.instructions, is_measured) };

        let (seen, workgroup) = (self.seen.entry(kernel.id).or_default(), launch.dispatch.workgroup);
        let verified = self.launched.insert((kernel.id, workgroup)).then(|| {
            let mut report = Report::clone(&kernel.verify(Some(workgroup)));
            let earlier = seen.clone();
            report.faults.retain(|fault| !earlier.contains(&key(fault)));
            if !report.incomplete.is_empty() && !self.unproved.insert(kernel.id) {
                report.incomplete.clear();
            }
            seen.extend(report.faults.iter().map(key));
            report
        });
        findings.faults.retain(|it| seen.insert((it.first.key().0, it.first.rule.name, it.first.severity)));
        findings.allow(&self.allowed);

        let is_counted_error = |(_, rule, severity)| severity == Severity::Error && !self.allowed.contains(rule);
        let has_failed = findings.faults.iter().any(|it| it.first.is_error())
            || verified.iter().flat_map(|report| &report.faults).map(key).any(is_counted_error);
        let is_named = self.saved_kernels.iter().any(|it| is_first && is_selected(Some(it), &kernel.function().name));
        let asks_for = |save| self.settings.save.contains(&save);
        let is_saved = is_named || asks_for(Save::Number(self.launches)) || has_failed && asks_for(Save::Failed);
        let saved = is_saved.then(|| launch.save(&self.settings.save_folder));
        Checked { number: self.launches, verified, findings, microseconds, saved }
    }

    /// The caches are warm for a launch that repeats the one before it.
    fn time(&mut self, launch: &mut Launch, instructions: u64, is_measured: bool) -> Option<f64> {
        let (kernel, Dispatch { grid, workgroup, lds_bytes, arguments }) = (launch.kernel.id, &launch.dispatch);
        let pointers =
            arguments.iter().filter_map(|it| if let Argument::Pointer(address) = it { Some(*address) } else { None });
        let current = Some((kernel, pointers.collect()));
        let is_warm = std::mem::replace(&mut self.previous, current) == self.previous;
        let shape = Shape { kernel, sizes: (*grid, *workgroup, *lds_bytes), instructions, is_warm };
        if let Some(&microseconds) = self.times.get(&shape).filter(|_| !is_measured) {
            return microseconds;
        }
        let caches = if is_warm { Caches::Warm } else { Caches::Cold };
        let on_chip = OnChip { caches, budget: self.settings.budget, ..self.gpu.on_chip() };
        let microseconds = match launch.time(&on_chip, &AtomicBool::new(false)) {
            Ok(Timing::Done(timed)) => Some(timed.time.microseconds),
            Ok(Timing::Stopped(_)) | Err(_) => None,
        };
        self.times.insert(shape, microseconds);
        microseconds
    }

    /// The time of a copy or a fill of so many bytes.
    pub fn transfer_microseconds(&mut self, transfer: Transfer, bytes: usize) -> f64 {
        /// The usual rate of PCIe 4.
        const BUS_GB_PER_S: f64 = 25.0;
        self.previous = None;
        let (chip, at_rate) = (self.gpu.chip(), |gb_per_s: f64| bytes as f64 / gb_per_s / 1e3);
        let moving = match transfer {
            Transfer::Fill => at_rate(chip.dram_write_gb_per_s),
            Transfer::OnChip => at_rate(chip.dram_read_gb_per_s) + at_rate(chip.dram_write_gb_per_s),
            Transfer::OverBus => at_rate(BUS_GB_PER_S),
        };
        chip.launch_us + moving
    }
}
