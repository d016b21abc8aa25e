//! The verifier: a proof over all paths, a simulated witness for what it finds, and random runs.
//!
//! Random timings can show a fault, but never its absence; a proof alone would have to be taken on
//! trust. So each checks the other. A fault of the proof that no witness shows, or one of a random
//! run that the proof missed, is an internal error, and makes the function incomplete.

mod builds;
mod compatible;
mod faults;
mod inherited;
mod limits;
mod open;
mod pending;
mod proof;
mod report;
mod runs;
mod search;
mod sites;
mod unreached;
mod verdicts;
mod witness;

use crate::schedule::Weights;
use crate::{Facts, Patch, Program};
use analysis::flow::{Exit, Graph, Unreached};
pub use builds::ALLOWED;
use builds::Reservations;
use decoder::{Inst, Module};
use faults::Finding;
use hardware::counters::Counters;
use limits::Limits;
use proof::Proof;
pub use report::*;
use runs::Runs;
use sites::{Site, Surroundings};
use verdicts::{Judge, Ruling};
use witness::{Bench, Lead};

/// How to verify.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The seed of the random runs.
    pub seed: u64,
    /// How many random runs to make of each function.
    pub runs: u32,
}

impl Default for Options {
    fn default() -> Options {
        Options { seed: 0, runs: 8 }
    }
}

pub(crate) use open::hazards_need_history;

/// Every rule that a report may cite, but for the rows of [`hardware::hazards::rules`].
pub fn cited() -> impl Iterator<Item = &'static hardware::Citation> {
    hardware::cited().chain(sites::CITED.iter().chain(builds::CITED).chain(crate::checks::fault::CITED).copied())
}

/// Verifies one function of `module`, by its index.
pub fn verify(module: &Module, function: usize, options: &Options) -> Report {
    verify_with_mutants(module, function, options, &mut [])
}

/// Verifies a function, and has the simulator execute each of `mutants`, which are sorted by address, along the path
/// on which the proof expects it to go wrong. They take the place of the witnesses for their waits and nops.
pub fn verify_with_mutants(module: &Module, function: usize, options: &Options, mutants: &mut [Mutant]) -> Report {
    let graph = Graph::build(module, function);
    examine(module, function, &graph, options, mutants, |report| {
        widen(module, function, &graph, report);
        builds::confine_to_lines(module, function, report, |other| {
            let graph = Graph::build(module, other);
            let mut report = prove(module, other, &graph);
            widen(module, other, &graph, &mut report);
            report
        });
    })
}

/// Extends the report on a function's own graph to the code that this doesn't reach, and to the modes that its file
/// leaves open.
fn widen(module: &Module, function: usize, graph: &Graph, report: &mut Report) {
    unreached::check(module, function, graph, report);
    for target in module.other_builds.open_modes.other_targets(graph.target) {
        if report.has_advice() {
            let other = prove(module, function, &Graph::build_for(module, function, target));
            builds::confine(report, &other, &builds::OTHER_MODE);
        }
    }
}

/// The faults and verdicts of one graph of a function, with no random runs.
fn prove(module: &Module, function: usize, graph: &Graph) -> Report {
    examine(module, function, graph, &Options { seed: 0, runs: 0 }, &mut [], |_| {})
}

/// Verifies one graph of a function. `amend` may change the findings before the advice is tried in random runs.
fn examine(
    module: &Module,
    function: usize,
    graph: &Graph,
    options: &Options,
    mutants: &mut [Mutant],
    amend: impl FnOnce(&mut Report),
) -> Report {
    let facts = Facts::new(graph);
    let mut case = Case::new(module, facts.program());
    let proof = Proof::of(case.program);
    case.note_assumptions(&proof);

    let name = runs::name_hash(&module.functions[function].name);
    let runs = Runs { weights: Weights::new(graph), seed: options.seed, function: name, proof: &proof };
    let tally = runs.make(&mut case.bench.wave, case.program, options.runs);
    if let Some(violation) = tally.unproved {
        case.internal_error(violation.consumer, "a random run saw a fault here that the proof missed");
    }
    case.report_faults(&proof, &tally);
    case.report_waits(function, &proof, &tally, mutants);
    amend(&mut case.report);

    let advice = case.independent_advice();
    if !advice.is_empty() {
        // Each repeats a run with the same path and latencies, so few are needed to show the difference.
        let repeats = options.runs.div_ceil(2);
        let trimmed = runs.make(&mut case.bench.wave, case.program.patched(&advice), repeats);
        case.report.needless_cycles = tally.mean_cycles(repeats).saturating_sub(trimmed.mean_cycles(repeats));
        if let Some(violation) = trimmed.unproved {
            case.internal_error(violation.consumer, "a random run saw a fault here once the suggestions were applied");
        }
    }
    let mut report = Report { runs: options.runs, cycles: tally.mean_cycles(options.runs), ..case.report };
    if !report.is_complete() {
        report.needless_cycles = 0;
        for wait in &mut report.waits {
            *wait = Judgement {
                stall_cycles: wait.stall_cycles,
                ..Judgement::new(wait.address, wait.inst, Verdict::Unknown)
            };
        }
    }
    report
}

/// Replays the witnesses of the faults, or of the `needed` wait, at `address`.
pub fn replay(module: &Module, function: usize, address: u64) -> Vec<Replay> {
    replay_each(module, function, &[address]).into_iter().flatten().collect()
}

/// Gives the [`replay`] of each of `addresses`, with one proof for all.
pub fn replay_each(module: &Module, function: usize, addresses: &[u64]) -> Vec<Vec<Replay>> {
    let graph = Graph::build(module, function);
    let mut replays = replay_in(module, &graph, addresses);
    if replays.iter().any(Vec::is_empty)
        && let Some(unreached) = Unreached::of(module, function, &graph).graph(module, function, &graph)
    {
        let others = replay_in(module, &unreached, addresses);
        replays.iter_mut().zip(others).filter(|(own, _)| own.is_empty()).for_each(|(own, other)| *own = other);
    }
    replays
}

fn replay_in(module: &Module, graph: &Graph, addresses: &[u64]) -> Vec<Vec<Replay>> {
    let facts = Facts::new(graph);
    let Case { program, mut bench, .. } = Case::new(module, facts.program());
    let proof = Proof::of(program);
    let mut show = |program: Program, lead: &Lead, weakened| {
        let mut timeline = Vec::new();
        let (_, saw) = bench.show(program, lead, Some(&mut timeline))?;
        Some(Replay { dependence: lead.dependence(graph), weakened, timeline, saw })
    };
    let hopeful = program.counters.if_flat_is_global();
    let findings = faults::find(program, hopeful.as_ref(), &proof);
    let mut judge = judge(module, program, &proof);
    let replays_at = |&address: &u64| {
        let here = findings.iter().filter(|finding| witness::address(graph, finding.lead.consumer) == address);
        let mut replays: Vec<Replay> = here
            .filter_map(|finding| {
                show(as_found(program, hopeful.as_ref(), finding.assumes_global), &finding.lead, None)
            })
            .collect();
        if let Some(index) = graph.index_of(address)
            && let Some(site) = Site::of(&graph.target, &graph.insts[index as usize])
            && let Ruling { verdict: Verdict::Needed, trials, .. } = judge.rule_on(index, site)
        {
            for (weaker, lead) in trials {
                let weaker = weaker.map(|weaker| *weaker);
                replays.extend(show(program.patched(&[program.patch(index, weaker)]), &lead, Some((address, weaker))));
            }
        }
        replays
    };
    addresses.iter().map(replays_at).collect()
}

fn judge<'a>(module: &'a Module, program: Program<'a>, proof: &'a Proof) -> Judge<'a> {
    Judge::new(program, Limits::new(program, proof), Surroundings::new(module, program.graph))
}

/// The program under the assumption that a finding was made with.
fn as_found<'a>(program: Program<'a>, hopeful: Option<&'a Counters<'a>>, assumes_global: bool) -> Program<'a> {
    hopeful.filter(|_| assumes_global).map_or(program, |counters| program.with_counters(counters))
}

/// One function on its way to a report.
struct Case<'a> {
    module: &'a Module,
    program: Program<'a>,
    bench: Bench,
    report: Report,
}

impl<'a> Case<'a> {
    fn new(module: &'a Module, program: Program<'a>) -> Case<'a> {
        let graph = program.graph;
        let incomplete =
            graph.gaps.iter().map(|gap| Remark { address: gap.address, text: gap.cause.to_string() }).collect();
        let report = Report { instructions: graph.own as usize, incomplete, ..Report::default() };
        Case { module, program, bench: Bench::new(graph), report }
    }

    fn remark(&self, index: u32, text: String) -> Remark {
        Remark { address: witness::address(self.program.graph, index), text }
    }

    fn internal_error(&mut self, index: u32, text: &str) {
        self.report.incomplete.push(self.remark(index, format!("internal error: {text}")));
    }

    fn note_assumptions(&mut self, proof: &Proof) {
        let graph = self.program.graph;
        let unknown_call =
            graph.blocks.iter().find(|block| block.exit == Exit::UnknownCall).map(|block| block.insts.end - 1);
        let assumptions = [
            (unknown_call, "the code called here is not followed, and is taken to keep to LLVM's calling convention"),
            (
                graph.unknown_jump(),
                "the code that this jumps to is not followed, and is taken to wait for what it needs",
            ),
            (
                proof.trusted_pipeline,
                "LDS is accessed while a later copy of a pipeline is in flight, and is taken to be another buffer",
            ),
        ];
        let made = assumptions.into_iter().filter_map(|(index, text)| Some(self.remark(index?, text.to_owned())));
        self.report.assumptions = made.collect();
    }

    fn report_faults(&mut self, proof: &Proof, tally: &runs::Tally) {
        let graph = self.program.graph;
        let hopeful = (!proof.missing_waits.is_empty()).then(|| self.program.counters.if_flat_is_global()).flatten();
        let mut findings = faults::find(self.program, hopeful.as_ref(), proof);
        // A fault that lies wholly within another function is in that one's report.
        findings.retain(|Finding { lead, .. }| {
            let Dependence { producer, consumer, .. } = lead.dependence(graph);
            let function_at = |address| self.module.function_at(address);
            lead.consumer <= graph.own || producer.is_some_and(|at| function_at(at) != function_at(consumer))
        });
        // The findings of one assumption are witnessed together.
        let mut witnesses = [false, true].map(|assumes_global| {
            let alike = findings.iter().filter(|finding| finding.assumes_global == assumes_global);
            let leads: Vec<Lead> = alike.map(|finding| finding.lead).collect();
            self.bench.witnesses(as_found(self.program, hopeful.as_ref(), assumes_global), &leads).into_iter()
        });
        for finding in findings {
            let Finding { kind, severity, doubt, lead, .. } = finding;
            let dependence = lead.dependence(graph);
            let witness = witnesses[usize::from(finding.assumes_global)].next().flatten();
            if witness.is_none() && lead.thread.is_some() {
                self.internal_error(lead.consumer, "the simulator does not confirm the fault here");
            }
            let fix = match finding.fix {
                Repair::Insert(insts) if lead.consumer == graph.own => Repair::Append(insts),
                fix => fix,
            };
            let seen_in_runs = tally.runs_with(lead.consumer, kind);
            self.report.faults.push(Fault { kind, severity, doubt, dependence, fix, witness, seen_in_runs });
        }
        self.report.faults.sort_by_key(|fault| fault.dependence.consumer);
    }

    /// Judges every wait and nop.
    fn report_waits(&mut self, function: usize, proof: &Proof, tally: &runs::Tally, mutants: &mut [Mutant]) {
        let (program, graph) = (self.program, self.program.graph);
        let mut judge = judge(self.module, program, proof);
        let (reached, reservations) = (graph.reached(), Reservations::new(self.module, function, graph));
        // Each piece of advice, and the other sites that it relies on.
        let mut advice = Vec::new();
        for (index, inst) in (0..graph.own).zip(&graph.insts) {
            let Some(site) = Site::of(&graph.target, inst) else { continue };
            let mut ruling = match reached[index as usize] {
                _ if !graph.gaps.is_empty() => Ruling::plain(Verdict::Unknown),
                false => Ruling::plain(Verdict::Padding),
                true => judge.rule_on(index, site),
            };
            if ruling.verdict.is_advice()
                && let Some((verdict, rule)) = reservations.at(index)
            {
                ruling = Ruling { verdict, reason: Some(Lead::at(rule, index)), suggestion: None, ..ruling };
            }
            if ruling.verdict.is_advice() {
                advice
                    .push((program.patch(index, ruling.suggestion.as_deref().copied()), judge.limits.take_reliances()));
            }
            let address = graph.addresses[index as usize];
            let first = mutants.partition_point(|mutant| mutant.address < address);
            match mutants[first..].partition_point(|mutant| mutant.address == address) {
                0 if ruling.verdict == Verdict::Needed => self.confirm_need(index, &ruling),
                count => {
                    mutants[first..][..count].iter_mut().for_each(|mutant| self.try_mutant(index, &ruling, mutant))
                }
            }
            self.report.waits.push(Judgement {
                reason: ruling.reason.map(|lead| lead.dependence(graph)),
                suggestion: ruling.suggestion,
                registers_need: ruling.registers_need,
                stall_cycles: tally.mean_cost(program, index),
                ..Judgement::new(address, *inst, ruling.verdict)
            });
        }
        let always = judge.limits.always_relied_on;
        let reliances = advice.iter().flat_map(|(patch, on)| on.sites().map(|other| (other, patch.index)));
        self.link_advice(reliances.chain(always.iter().copied()));
        compatible::mark(program, proof, advice, &always, &mut self.report.waits);
    }

    /// The advice that can be applied together.
    fn independent_advice(&self) -> Vec<Patch> {
        let (program, graph) = (self.program, self.program.graph);
        let independent = self.report.waits.iter().filter(|wait| wait.verdict.is_advice() && wait.covers.is_none());
        let suggestion = |wait: &Judgement| -> Option<Inst> { wait.suggestion.as_deref().copied() };
        independent.filter_map(|wait| Some(program.patch(graph.index_of(wait.address)?, suggestion(wait)))).collect()
    }

    fn confirm_need(&mut self, index: u32, ruling: &Ruling) {
        for (weaker, lead) in ruling.trials.iter().filter(|(_, lead)| lead.thread.is_some()) {
            let patch = [self.program.patch(index, weaker.as_deref().copied())];
            if !self.bench.confirms(self.program.patched(&patch), lead, index) {
                self.internal_error(index, "the simulator sees no fault when this is weakened");
            }
        }
    }

    fn try_mutant(&mut self, index: u32, ruling: &Ruling, mutant: &mut Mutant) {
        let patch = [self.program.patch(index, mutant.form)];
        let mut leads = ruling.trials.iter().map(|(_, lead)| lead);
        mutant.shown = leads.find_map(|lead| self.bench.broken_rule(self.program.patched(&patch), lead));
    }

    /// Notes which advice holds only while another wait, itself with advice, stays.
    fn link_advice(&mut self, reliances: impl Iterator<Item = (u32, u32)>) {
        let (addresses, waits) = (&self.program.graph.addresses, &mut self.report.waits);
        for (relied_on, relier) in reliances {
            let position =
                |index: u32| waits.binary_search_by_key(&addresses[index as usize], |wait| wait.address).ok();
            let Some((later, earlier)) = position(relied_on).zip(position(relier)) else { continue };
            if waits[later].verdict.is_advice() {
                waits[later].covers.get_or_insert(addresses[relier as usize]);
                if waits[earlier].verdict.is_advice() {
                    waits[earlier].covered_by.get_or_insert(addresses[relied_on as usize]);
                }
            }
        }
    }
}
