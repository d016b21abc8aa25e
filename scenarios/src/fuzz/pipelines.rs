//! Tests the proof for LDS against `run`, both ways, on software pipelines and their mutants.

use super::flaw::{BUDGET, Flaw, flaw, quoted, require_complete, without_panic};
use super::listing::{Listing, is_padding};
use super::{Finding, Outcome, Reproducer, Tally, Trial};
use crate::generate::{Pipeline, PipelineCode, PipelineGenerator, is_barrier};
use crate::mutation::weaker_forms;
use crate::{cases, fix};
use decoder::asm::{self, SourceFile};
use decoder::{Inst, Kind, Module, Target, Unit, WorkgroupSize};
use hardware::Severity;
use hardware::counters::{COPY_OVERLAP, Counter, LackingWaits, Waits};
use passes::{Code, Origin};
use sim::run::{self, Argument, Dispatch, Kernel, Launch};
use sim::verify::{self, Report};

/// The counters of loads, copies and DS accesses.
const MUTATED_COUNTERS: [Counter; 4] = [Counter::Load, Counter::Ds, Counter::Async, Counter::Tensor];

/// Gives the report on a kernel whose workgroup has so many work-items.
pub type Verifier = fn(&Code, u32) -> Report;

/// The trial of the proof for LDS.
#[derive(Clone, Copy)]
pub struct Pipelines {
    /// The verifier under test. Tests plant faults in it.
    pub verifier: Verifier,
}

impl Default for Pipelines {
    fn default() -> Pipelines {
        Pipelines { verifier: Pipelines::verify }
    }
}

impl Pipelines {
    /// The [`Verifier`] of `wavesim verify --workgroup`.
    pub fn verify(code: &Code, items: u32) -> Report {
        let mut module = code.module();
        module.functions[0].workgroup = WorkgroupSize::Exactly([items, 1, 1]);
        verify::verify(&module, 0, &verify::Options::PROOF_ONLY)
    }
}

impl Trial for Pipelines {
    type Program = Pipeline;
    const STREAM: u64 = 8;

    fn programs(&self, target: Target, seed: u64) -> impl Iterator<Item = Pipeline> {
        PipelineGenerator::new(target).into_iter().flat_map(move |generator| generator.into_pipelines(seed))
    }

    fn judge(&self, pipeline: &Pipeline) -> Outcome {
        let written = pipeline.code();
        let tally = Tally { instructions: written.code.insts.len() as u64, ..Tally::default() };
        let outcome = Outcome { tally, findings: Vec::new() };
        let mut judge = Judge { verifier: self.verifier, pipeline, input: pipeline.input(), trips: 0, outcome };
        judge.outcome.tally.count("pipelines", 1);
        judge.check(&written.code, "without its waits", Judge::check_repair);
        // The passes are told of no copy, so those keep just the waits that the generator gave them.
        let mut padded = None;
        judge.check(&written.code, "as it is generated", |_, code| {
            padded = Some(code.repaired_with(&|_, _| LackingWaits::default()).map_err(|error| flaw("refused", error))?);
            Ok(())
        });
        if let Some((intact, origins)) = padded
            && judge.check(&intact, "intact", Judge::check_intact)
        {
            for (change, mutant) in mutants(&written, &intact, &origins) {
                judge.check(&mutant, &format!("with {change}"), Judge::check_mutant);
            }
        }
        judge.outcome
    }

    fn smaller(&self, pipeline: &Pipeline) -> impl Iterator<Item = Pipeline> {
        pipeline.smaller()
    }
}

fn listing(code: &Code) -> Listing {
    Listing::new(code).expect("a pipeline branches only to its own labels")
}

/// Each wait for vector memory or LDS deleted or weakened, each barrier or half of one deleted, and each choice of a
/// buffer changed. With each comes what was done.
fn mutants(written: &PipelineCode, intact: &Code, origins: &[Origin]) -> Vec<(String, Code)> {
    let (target, whole, addresses) = (&intact.target, listing(intact), Vec::from_iter(intact.addresses()));
    let code_of = |listing: Listing| Code { insts: listing.code().insts, ..*intact };
    let deleted = |places: &[usize]| {
        let named = Vec::from_iter(places.iter().map(|&place| quoted(intact, addresses[place])));
        (format!("{} deleted", named.join(" and ")), code_of(whole.without(|place, _| places.contains(&place))))
    };
    let rewritten = |place: usize, form: Inst| {
        let mut listing = whole.clone();
        listing.lines[place].inst = form;
        (format!("{} as `{}`", quoted(intact, addresses[place]), form.text(target)), code_of(listing))
    };

    let is_load = |inst: &Inst| inst.unit().is_vmem() || inst.unit() == Unit::Tensor;
    let mut mutants = Vec::new();
    // The waits before the first load are for the arguments, without which a run has no bounds.
    for (place, inst) in intact.insts.iter().enumerate().skip_while(|(_, inst)| !is_load(inst)) {
        let waits = Waits::of(target, inst);
        if MUTATED_COUNTERS.into_iter().any(|counter| waits.get(counter).is_some()) {
            mutants.push(deleted(&[place]));
            mutants.extend(weaker_forms(target, inst).into_iter().map(|form| rewritten(place, form)));
        }
        mutants.extend(is_barrier(inst).then(|| deleted(&[place])));
        if inst.kind() == Kind::BarrierSignal {
            let distance = intact.insts[place..].iter().position(|inst| inst.kind() == Kind::BarrierWait);
            mutants.extend(distance.map(|distance| deleted(&[place, place + distance])));
        }
    }
    for &(index, form) in &written.other_buffers {
        let place = origins.iter().position(|origin| !origin.is_added && origin.index as usize == index);
        mutants.extend(place.map(|place| rewritten(place, form)));
    }
    mutants
}

/// Which launches to make of a kernel.
#[derive(Clone, Copy)]
struct Runs {
    /// How many of the pipeline's trip counts to try, and under how many timings each.
    counts: usize,
    timings: u64,
    /// Whether it must compute the pipeline's output. A mutant may compute anything, but the same under any timing.
    is_whole: bool,
}

impl Runs {
    /// One timing is enough, since a race between waves shows under any.
    const OF_WHOLE: Runs = Runs { counts: 4, timings: 1, is_whole: true };
    const OF_MUTANT: Runs = Runs { is_whole: false, ..Runs::OF_WHOLE };
    /// An error is a false alarm only if none of these shows it.
    const FOR_ERROR: Runs = Runs { counts: usize::MAX, timings: 16, is_whole: false };
}

/// What went wrong in a run.
struct Mishap {
    /// A rule's name, or a few words.
    cause: &'static str,
    message: String,
    /// Whether it is one that the proof for LDS must find.
    is_in_lds: bool,
}

/// Checks the forms of one pipeline.
struct Judge<'a> {
    verifier: Verifier,
    pipeline: &'a Pipeline,
    input: Vec<u8>,
    /// The trip count of the latest launch.
    trips: u32,
    outcome: Outcome,
}

impl Judge<'_> {
    /// Makes a finding of the flaw that `check` sees in `code`, and tells whether it saw none.
    fn check(&mut self, code: &Code, form: &str, check: impl FnOnce(&mut Self, &Code) -> Result<(), Flaw>) -> bool {
        self.trips = self.pipeline.trip_counts()[0];
        let Err(Flaw(cause, message)) = without_panic(|| check(self, code)) else { return true };
        let files = vec![Reproducer::assembly("s", self.case_file(&listing(code)))];
        let (cause, message) = (format!("pipeline {cause}"), format!("{form}, {message}"));
        self.outcome.findings.push(Finding { cause, message, files });
        false
    }

    fn case_file(&self, listing: &Listing) -> String {
        let text = listing.text(|_| None);
        self.pipeline.case_file(text.split_once('\n').map_or("", |(_target, lines)| lines), self.trips)
    }

    /// `fix` must give the pipeline all its waits back.
    fn check_repair(&mut self, code: &Code) -> Result<(), Flaw> {
        let stripped = listing(code).without(|_, inst| is_padding(inst));
        let source = SourceFile::new("pipeline.s", self.case_file(&stripped).into_bytes());
        let input = cases::options(&source).map_err(invalid)?;
        let assembly = asm::assemble(&source, &input).map_err(invalid)?;
        let fixed = fix::fix_assembly(assembly, &fix::Options { trim: false, input });
        let module = fixed.map_err(|error| flaw("refused", error))?.assembly.module;
        self.first_mishap(&module, Runs::OF_WHOLE, |_| true)?.map_or(Ok(()), |Mishap { cause, message, .. }| {
            Err(flaw(format!("insufficient: {cause}"), format!("`fix` passes its repair, but {message}")))
        })
    }

    fn check_intact(&mut self, code: &Code) -> Result<(), Flaw> {
        let report = (self.verifier)(code, self.pipeline.items());
        require_complete(code, &report)?;
        if let Some(mishap) = self.first_mishap(&code.module(), Runs::OF_WHOLE, |_| true)? {
            return Err(invalid(mishap.message));
        }
        match report.faults.first() {
            Some(fault) => Err(unfounded(code, fault)),
            None if report.is_left_to_run => Err(flaw("unproved", "`verify` leaves some accesses to `run`")),
            None => Ok(()),
        }
    }

    fn check_mutant(&mut self, code: &Code) -> Result<(), Flaw> {
        let report = (self.verifier)(code, self.pipeline.items());
        require_complete(code, &report)?;
        let errors = || report.faults.iter().filter(|fault| fault.severity == Severity::Error);
        let verdict = if let Some(error) = errors().find(|fault| fault.lds.is_some()) {
            let mishap = self.first_mishap(&code.module(), Runs::FOR_ERROR, |it| it.is_in_lds)?;
            mishap.ok_or_else(|| unfounded(code, error))?;
            "with an error in LDS that a run shows"
        } else {
            // An error about registers excuses wrong values, but no race.
            let has_error = errors().next().is_some();
            let is_missed = |mishap: &Mishap| mishap.is_in_lds || !has_error;
            if let Some(Mishap { cause, message, .. }) =
                self.first_mishap(&code.module(), Runs::OF_MUTANT, is_missed)?
            {
                return Err(flaw(format!("missed: {cause}"), format!("`verify` has no error for it, but {message}")));
            }
            if has_error { "with another error" } else { "with no error and no fault in a run" }
        };
        self.outcome.tally.count(format!("mutants of pipelines: {verdict}"), 1);
        Ok(())
    }

    /// Launches a kernel until a mishap `matters`.
    fn first_mishap(
        &mut self,
        module: &Module,
        Runs { counts, timings, is_whole }: Runs,
        matters: impl Fn(&Mishap) -> bool,
    ) -> Result<Option<Mishap>, Flaw> {
        let (kernel, items) = (Kernel::from_code(module, 0).map_err(invalid)?, self.pipeline.items());
        let (zeros, trip_counts) = (vec![0; 4 * items as usize], self.pipeline.trip_counts());
        let dispatch = |trips: u32| {
            let count = Argument::Value(trips.to_le_bytes().into(), None);
            let arguments = vec![Argument::Buffer(&self.input), Argument::Buffer(&zeros), count];
            Dispatch { grid: [items, 1, 1], workgroup: [items, 1, 1], lds_bytes: 0, arguments }
        };
        self.trips = trip_counts[0];
        let mut launch = Launch::new(&kernel, &dispatch(self.trips)).map_err(invalid)?;
        for (seed, &trips) in (0..timings).flat_map(|seed| trip_counts.iter().take(counts).map(move |it| (seed, it))) {
            if trips != self.trips {
                self.trips = trips;
                launch = launch.redispatched(&dispatch(trips)).map_err(invalid)?;
            }
            let options = run::Options { seed, compute_units: 1, budget: BUDGET };
            let outcome = launch.run_without_replay(&options);
            let right = || match is_whole {
                true => self.pipeline.output(trips),
                false => launch.run_in_order(&options).buffers[1].to_vec(),
            };
            let wrong_values = || {
                let message = "it computes other values than it should".to_owned();
                let mishap = Mishap { cause: "wrong values", message, is_in_lds: false };
                (matters(&mishap) && *outcome.buffers[1] != right()).then_some(mishap)
            };
            if let Some(mishap) = mishaps(&outcome).find(&matters).or_else(wrong_values) {
                let message = format!("with {trips} for its trip count and seed {seed} {}", mishap.message);
                return Ok(Some(Mishap { message, ..mishap }));
            }
        }
        Ok(None)
    }
}

/// The errors of a run, and what stopped it.
fn mishaps<'a>(outcome: &'a run::Outcome) -> impl Iterator<Item = Mishap> + 'a {
    let faults = outcome.faults.iter().filter(|fault| fault.is_error()).map(|fault| Mishap {
        cause: fault.rule.name,
        message: format!("the instruction at {:#x} breaks `{}`", fault.consumer, fault.rule.name),
        is_in_lds: matches!(fault.kind, run::FaultKind::Race | run::FaultKind::Deadlock) || *fault.rule == COPY_OVERLAP,
    });
    // The executor stops at a barrier that a wave signals twice.
    let stops = outcome.stop.iter().map(|stop| Mishap {
        cause: "a stop",
        message: format!("it stops: {stop:?}"),
        is_in_lds: matches!(stop, run::Stop::Unsupported { .. }),
    });
    faults.chain(stops)
}

/// The generator is wrong.
fn invalid(error: impl ToString) -> Flaw {
    flaw("invalid", error)
}

/// A fault of `verify` that no run has shown.
fn unfounded(code: &Code, fault: &verify::Fault) -> Flaw {
    let (rule, consumer) = (fault.dependence.rule.name, quoted(code, fault.dependence.consumer));
    let cause = if fault.is_unproved() { "unproved" } else { "false alarm" };
    flaw(format!("{cause}: {rule}"), format!("`verify` reports `{rule}` for {consumer}, and no run shows a fault"))
}
