//! The verifier: a proof over all paths, a simulated witness for what it finds, and random runs.
//!
//! Random timings can show a fault, but never its absence; a proof alone would have to be taken on
//! trust. So each checks the other. A fault of the proof that no witness shows, or one of a random
//! run that the proof missed, is an internal error, and makes the function incomplete.

mod builds;
mod cache;
mod compatible;
mod faults;
mod fixpoint;
mod inherited;
mod lds;
mod limits;
mod open;
mod pending;
mod proof;
mod relocation;
mod report;
mod runs;
mod search;
mod sites;
mod unreached;
mod verdicts;
mod witness;

use crate::schedule::Weights;
use crate::{Facts, Patch, Program};
use analysis::flow::{Exit, Graph, InstIndex, Unreached};
pub use builds::ALLOWED;
use builds::ProtectedSites;
pub use cache::ReportCache;
use decoder::{Inst, Kind, Module};
use faults::ProvedFault;
use hardware::counters::Counters;
use hardware::hazards::mitigations::Mitigation;
pub use lds::{COPY_UNPLACED, lds_waits};
use limits::WeakeningLimits;
use proof::Proof;
pub use report::*;
use runs::RandomRuns;
use sites::SiteContext;
use verdicts::{Classification, WaitClassifier};
use witness::lds::LdsWitness;
use witness::{DependenceEdge, WitnessRunner};

/// A function with more blocks than this loses its impossible paths only if it has a fault with them.
const MOST_BLOCKS_ALWAYS_PRUNED: usize = 16;

/// How the random runs of a verification are made. The proof itself has no options.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The seed of the random runs.
    pub seed: u64,
    /// How many random runs to make of each function.
    pub runs: u32,
}

impl Options {
    /// The proof and its witnesses, with no random runs.
    pub const PROOF_ONLY: Options = Options { seed: 0, runs: 0 };
}

impl Default for Options {
    fn default() -> Options {
        Options { seed: 0, runs: 8 }
    }
}

pub(crate) use open::HazardsAhead;

/// Every rule that a report may cite, but for the rows of [`hardware::hazards::rules`].
pub fn cited() -> impl Iterator<Item = &'static hardware::Citation> {
    hardware::cited().chain(builds::CITED.iter().chain(lds::CITED).chain(crate::checks::fault::CITED).copied())
}

/// Verifies one function of `module`, by its index.
///
/// ```
/// use decoder::asm::{self, SourceFile};
/// use sim::verify::{FaultKind, Options, Verdict, verify};
///
/// let text = r#"
///     .amdgcn_target "amdgcn-amd-amdhsa--gfx950:xnack-"
///     global_load_dword v1, v0, s[0:1]
///     s_waitcnt lgkmcnt(0)
///     v_add_f32 v2, v1, v1
///     s_endpgm
/// "#;
/// let assembly = asm::assemble(&SourceFile::new("kernel.s", text.into()), &asm::Options::default())?;
/// let report = verify(&assembly.module, 0, &Options::default());
///
/// // The wait is for the wrong counter.
/// assert!(report.is_complete());
/// assert_eq!(report.faults[0].kind, FaultKind::MissingWait);
/// assert_eq!(report.faults[0].dependence.rule.name, "read-before-load");
/// assert_eq!(report.waits[0].verdict, Verdict::Redundant);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn verify(module: &Module, function: usize, options: &Options) -> Report {
    graph_and_report(module, function, options).1
}

/// Verifies a function, and also gives the graph that the report is on.
///
/// A large function is first checked with its impossible paths. If it has no fault even so, it has none without them,
/// and all advice holds. Only a wait that serves such a path alone is then judged too kindly.
fn graph_and_report(module: &Module, function: usize, options: &Options) -> (Graph, Report) {
    let mut graph = first_graph(module, function);
    if graph.has_impossible_paths {
        if let Some(report) = verify_if_clean(module, function, &graph, options) {
            return (graph, report);
        }
        graph = graph.without_impossible_paths(module, function);
    }
    let report = verify_graph(module, function, &Proved::of(&graph), options, &mut []);
    (graph, report)
}

/// The graph that a function is checked on first.
fn first_graph(module: &Module, function: usize) -> Graph {
    Graph::build_pruning_up_to(module, function, module.functions[function].target, MOST_BLOCKS_ALWAYS_PRUNED)
}

/// The report on `graph`, unless it has a fault or is incomplete.
fn verify_if_clean(module: &Module, function: usize, graph: &Graph, options: &Options) -> Option<Report> {
    let proved = Proved::of(graph);
    if !graph.gaps.is_empty() || proved.proof.has_fault() {
        return None;
    }
    let report = verify_graph(module, function, &proved, options, &mut []);
    (report.faults.is_empty() && report.is_complete()).then_some(report)
}

/// Verifies a function, and has the simulator execute each of `mutants`, which are sorted by address, along the path
/// on which the proof expects it to go wrong. They take the place of the witnesses for their waits and nops. No path is
/// impossible, however large the function.
pub fn verify_with_mutants(module: &Module, function: usize, options: &Options, mutants: &mut [Mutant]) -> Report {
    verify_graph(module, function, &Proved::of(&Graph::build(module, function)), options, mutants)
}

/// A report with only the faults of a function's registers and hazards: one for each instruction that comes too early
/// and each producer that it is too early for, even if the repair of another fault would cure it.
pub fn every_early_instruction(module: &Module, function: usize) -> Report {
    let in_graph = |graph: &Graph| {
        let Proved { facts, proof } = Proved::of(graph);
        let mut verifier = FunctionVerifier::new(module, facts.program());
        verifier.program.assumes_repairs = false;
        verifier.report_faults(&proof, &runs::RunStatistics::default());
        verifier.report
    };
    let graph = Graph::build(module, function);
    let mut report = in_graph(&graph);
    report.faults.extend(unreached::faults(module, function, &graph, in_graph));
    report
}

/// A graph with its facts, and what holds on all of its paths.
struct Proved<'a> {
    facts: Facts<'a>,
    proof: Proof,
}

impl Proved<'_> {
    fn of(graph: &Graph) -> Proved<'_> {
        let facts = Facts::new(graph);
        Proved { proof: Proof::of(facts.program()), facts }
    }
}

/// Verifies a function, given the proof for its own graph.
fn verify_graph(
    module: &Module,
    function: usize,
    proved: &Proved,
    options: &Options,
    mutants: &mut [Mutant],
) -> Report {
    examine(module, function, proved, options, mutants, |counters, proof, report| {
        check_lds(module, function, counters, proof, report);
        widen(module, function, counters.graph(), report);
        builds::confine_to_lines(module, function, report, |other| {
            let graph = Graph::build(module, other);
            let mut report = prove(module, other, &graph);
            widen(module, other, &graph, &mut report);
            report
        });
    })
}

/// Adds what the proof for LDS finds to `report`.
fn check_lds(module: &Module, function: usize, counters: &Counters, proof: &Proof, report: &mut Report) {
    let insts = &counters.graph().insts;
    let is_barrier = |&index: &InstIndex| matches!(insts[index].kind(), Kind::Barrier | Kind::BarrierSignal);
    lds::check(module, function, counters, !proof.missing_waits.iter().any(is_barrier), report);
}

/// Extends the report on a function's own graph to the code that this doesn't reach, and to the modes that its file
/// leaves open.
fn widen(module: &Module, function: usize, graph: &Graph, report: &mut Report) {
    unreached::check(module, function, graph, report);
    for target in module.other_builds.open_modes.other_targets(graph.target) {
        if report.has_advice() {
            let most_pruned = if graph.has_impossible_paths { 0 } else { usize::MAX };
            let other = prove(module, function, &Graph::build_pruning_up_to(module, function, target, most_pruned));
            builds::confine(report, &other, &builds::OTHER_MODE);
        }
    }
}

/// The faults and verdicts of one graph of a function, with no random runs.
fn prove(module: &Module, function: usize, graph: &Graph) -> Report {
    examine(module, function, &Proved::of(graph), &Options::PROOF_ONLY, &mut [], |_, _, _| {})
}

/// Verifies one graph of a function. `amend` may change the findings before the advice is tried in random runs.
fn examine(
    module: &Module,
    function: usize,
    Proved { facts, proof }: &Proved,
    options: &Options,
    mutants: &mut [Mutant],
    amend: impl FnOnce(&Counters, &Proof, &mut Report),
) -> Report {
    let mut verifier = FunctionVerifier::new(module, facts.program());
    let graph = verifier.program.graph;
    verifier.note_assumptions(module.functions[function].range.start);

    let name = runs::name_hash(&module.functions[function].name);
    let runs = RandomRuns { weights: Weights::new(graph), seed: options.seed, function: name, proof };
    let statistics = runs.make(&mut verifier.runner.wave, verifier.program, options.runs);
    if let Some(violation) = statistics.unproved {
        verifier.internal_error(violation.consumer, "a random run saw a fault here that the proof missed");
    }
    verifier.report_faults(proof, &statistics);
    verifier.report_waits(function, proof, &statistics, mutants);
    amend(verifier.program.counters, proof, &mut verifier.report);
    verifier.witness_lds_faults();

    let advice = verifier.independent_advice();
    if !advice.is_empty() {
        // Each repeats a run with the same path and latencies, so few are needed to show the difference.
        let repeats = options.runs.div_ceil(2);
        let trimmed = runs.make(&mut verifier.runner.wave, verifier.program.patched(&advice), repeats);
        verifier.report.needless_cycles = statistics.mean_cycles(repeats).saturating_sub(trimmed.mean_cycles(repeats));
        if let Some(violation) = trimmed.unproved {
            verifier
                .internal_error(violation.consumer, "a random run saw a fault here once the suggestions were applied");
        }
    }
    let mut report = Report { runs: options.runs, cycles: statistics.mean_cycles(options.runs), ..verifier.report };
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
    let mut replays = replay_in(module, function, &graph, addresses);
    // A fault may lie in code that the entry doesn't reach, and a wait may be needed only on an impossible path.
    let unreached = || Unreached::of(module, function, &graph).graph(module, function, &graph);
    let unpruned = || {
        Some(first_graph(module, function))
            .filter(|graph| graph.has_impossible_paths && !Proved::of(graph).proof.has_fault())
    };
    for other in [&unreached as &dyn Fn() -> Option<Graph>, &unpruned] {
        if replays.iter().any(Vec::is_empty)
            && let Some(other) = other()
        {
            let others = replay_in(module, function, &other, addresses);
            replays.iter_mut().zip(others).filter(|(own, _)| own.is_empty()).for_each(|(own, other)| *own = other);
        }
    }
    replays
}

fn replay_in(module: &Module, function: usize, graph: &Graph, addresses: &[u64]) -> Vec<Vec<Replay>> {
    let Proved { facts, proof } = Proved::of(graph);
    let FunctionVerifier { program, mut runner, .. } = FunctionVerifier::new(module, facts.program());
    let mut show = |program: Program, edge: &DependenceEdge, weakened| {
        let mut timeline = Vec::new();
        let (_, saw) = runner.show(program, edge, Some(&mut timeline))?;
        Some(Replay { dependence: edge.dependence(graph), weakened, timeline, saw })
    };
    let flat_as_global = program.counters.if_flat_is_global();
    let findings = faults::find(program, flat_as_global.as_ref(), &proof);
    let mut classifier = classifier(module, program, &proof);
    let in_lds = lds_replays(module, function, program, &proof, addresses);
    let replays_at = |&address: &u64| {
        let here = findings.iter().filter(|finding| witness::address(graph, finding.edge.consumer) == address);
        let mut replays: Vec<Replay> = here
            .filter_map(|finding| {
                show(as_found(program, flat_as_global.as_ref(), finding.assumes_global), &finding.edge, None)
            })
            .collect();
        // What the addresses show takes the place of the counters' warning about the same barrier.
        let in_lds = in_lds.iter().filter(|replay| replay.dependence.consumer == address);
        replays.retain(|replay| in_lds.clone().all(|other| other.dependence.rule != replay.dependence.rule));
        replays.extend(in_lds.cloned());
        if let Some(index) = graph.index_of(address)
            && let Some(site) = Mitigation::of(&graph.target, &graph.insts[index])
            && let Classification { verdict: Verdict::Needed, trials, .. } = classifier.classify(index, site)
        {
            for (weaker, edge) in trials {
                let weaker = weaker.map(|weaker| *weaker);
                replays.extend(show(program.patched(&[program.patch(index, weaker)]), &edge, Some((address, weaker))));
            }
        }
        replays
    };
    addresses.iter().map(replays_at).collect()
}

/// The replays of the faults in LDS whose consumers are at `addresses`.
fn lds_replays(module: &Module, function: usize, program: Program, proof: &Proof, addresses: &[u64]) -> Vec<Replay> {
    let mut report = Report::default();
    check_lds(module, function, program.counters, proof, &mut report);
    let faults = Vec::from_iter(report.faults.iter().filter(|fault| addresses.contains(&fault.dependence.consumer)));
    let replay = |(fault, shown): (&&Fault, LdsWitness)| {
        let LdsWitness::Confirmed(Witness { saw, .. }, timeline) = shown else { return None };
        Some(Replay { dependence: fault.dependence.clone(), weakened: None, timeline, saw })
    };
    faults.iter().zip(witness::lds::witnesses(program, &faults, true)).filter_map(replay).collect()
}

fn classifier<'a>(module: &'a Module, program: Program<'a>, proof: &'a Proof) -> WaitClassifier<'a> {
    WaitClassifier::new(program, WeakeningLimits::new(program, proof), SiteContext::new(module, program.graph))
}

/// The program under the assumption that a finding was made with.
fn as_found<'a>(program: Program<'a>, flat_as_global: Option<&'a Counters<'a>>, assumes_global: bool) -> Program<'a> {
    flat_as_global.filter(|_| assumes_global).map_or(program, |counters| program.with_counters(counters))
}

const UNCONFIRMED: &str = "the simulator does not confirm the fault here";

fn internal_error(address: u64, text: &str) -> Remark {
    Remark { address, text: format!("internal error: {text}") }
}

/// Builds the report on one function from its proof, with the simulator as a check.
struct FunctionVerifier<'a> {
    module: &'a Module,
    program: Program<'a>,
    runner: WitnessRunner,
    report: Report,
}

impl<'a> FunctionVerifier<'a> {
    fn new(module: &'a Module, program: Program<'a>) -> FunctionVerifier<'a> {
        let graph = program.graph;
        let incomplete =
            graph.gaps.iter().map(|gap| Remark { address: gap.address, text: gap.cause.to_string() }).collect();
        let report = Report { instructions: graph.own as usize, incomplete, ..Report::default() };
        FunctionVerifier { module, program, runner: WitnessRunner::new(graph), report }
    }

    fn remark(&self, index: InstIndex, text: String) -> Remark {
        Remark { address: witness::address(self.program.graph, index), text }
    }

    fn internal_error(&mut self, index: InstIndex, text: &str) {
        self.report.incomplete.push(internal_error(witness::address(self.program.graph, index), text));
    }

    fn note_assumptions(&mut self, start: u64) {
        let graph = self.program.graph;
        let unknown_call =
            graph.blocks.iter().find(|block| block.exit == Exit::UnknownCall).map(|block| block.insts.last());
        let assumptions = [
            (unknown_call, "the code called here is not followed, and is taken to keep to LLVM's calling convention"),
            (
                graph.unknown_jump(),
                "the code that this jumps to is not followed, and is taken to wait for what it needs",
            ),
        ];
        let made = assumptions.into_iter().filter_map(|(index, text)| Some(self.remark(index?, text.to_owned())));
        let processor = graph.target.processor;
        let borrowed_rules = processor.checked_as.map(|other| Remark {
            address: start,
            text: format!(
                "no guide describes the hazards of {}, so it is checked as {other}, less the errata that LLVM 23 rules out",
                processor.name
            ),
        });
        self.report.assumptions = borrowed_rules.into_iter().chain(made).collect();
    }

    fn report_faults(&mut self, proof: &Proof, statistics: &runs::RunStatistics) {
        let graph = self.program.graph;
        let flat_as_global =
            (!proof.missing_waits.is_empty()).then(|| self.program.counters.if_flat_is_global()).flatten();
        let mut findings = faults::find(self.program, flat_as_global.as_ref(), proof);
        // A fault that lies wholly within another function is in that one's report.
        findings.retain(|ProvedFault { edge, .. }| {
            let Dependence { producer, consumer, .. } = edge.dependence(graph);
            let function_at = |address| self.module.function_at(address);
            edge.consumer <= graph.own_end() || producer.is_some_and(|at| function_at(at) != function_at(consumer))
        });
        // The findings of one assumption are witnessed together.
        let mut witnesses = [false, true].map(|assumes_global| {
            let alike = findings.iter().filter(|finding| finding.assumes_global == assumes_global);
            let edges: Vec<DependenceEdge> = alike.map(|finding| finding.edge).collect();
            self.runner.witnesses(as_found(self.program, flat_as_global.as_ref(), assumes_global), &edges).into_iter()
        });
        for finding in findings {
            let ProvedFault { kind, severity, doubt, edge, .. } = finding;
            let dependence = edge.dependence(graph);
            let witness = witnesses[usize::from(finding.assumes_global)].next().flatten();
            if witness.is_none() && edge.effect.is_some() {
                self.internal_error(edge.consumer, UNCONFIRMED);
            }
            let fix = match finding.fix {
                Repair::Insert(insts) if edge.consumer == graph.own_end() => Repair::Append(insts),
                fix => fix,
            };
            let seen_in_runs = statistics.runs_with(edge.consumer, kind);
            self.report.faults.push(Fault { kind, severity, doubt, dependence, fix, witness, lds: None, seen_in_runs });
        }
        self.report.faults.sort_by_key(|fault| fault.dependence.consumer);
    }

    fn witness_lds_faults(&mut self) {
        let Report { faults, incomplete, .. } = &mut self.report;
        // A fault in unreached code has its witness from the graph of that.
        let lacks_witness = |fault: &Fault| fault.lds.is_some() && fault.witness.is_none();
        let in_lds = Vec::from_iter(faults.iter().filter(|fault| lacks_witness(fault)));
        let witnesses = witness::lds::witnesses(self.program, &in_lds, false);
        for (fault, shown) in faults.iter_mut().filter(|fault| lacks_witness(fault)).zip(witnesses) {
            match shown {
                LdsWitness::Confirmed(witness, _) => fault.witness = Some(witness),
                LdsWitness::Refuted => incomplete.push(internal_error(fault.dependence.consumer, UNCONFIRMED)),
                LdsWitness::Absent => {}
            }
        }
    }

    /// Judges every wait and nop.
    fn report_waits(
        &mut self,
        function: usize,
        proof: &Proof,
        statistics: &runs::RunStatistics,
        mutants: &mut [Mutant],
    ) {
        let (program, graph) = (self.program, self.program.graph);
        let mut classifier = classifier(self.module, program, proof);
        let (reached, protected) = (graph.reached(), ProtectedSites::new(self.module, function, graph));
        // Each piece of advice, and the other sites that it relies on.
        let mut advice = Vec::new();
        for (index, inst) in graph.own_insts() {
            let Some(site) = Mitigation::of(&graph.target, inst) else { continue };
            let mut classified = match reached[index] {
                _ if !graph.gaps.is_empty() => Classification::plain(Verdict::Unknown),
                false => classifier.classify_unreached(index, &reached),
                true => classifier.classify(index, site),
            };
            if classified.verdict.is_advice()
                && let Some((verdict, rule)) = protected.at(index)
            {
                classified = Classification {
                    verdict,
                    reason: Some(DependenceEdge::at(rule, index)),
                    suggestion: None,
                    ..classified
                };
            }
            if classified.verdict.is_advice() {
                let patch = program.patch(index, classified.suggestion.as_deref().copied());
                advice.push((patch, classifier.limits.take_reliances()));
            }
            let address = graph.addresses[index];
            let first = mutants.partition_point(|mutant| mutant.address < address);
            let end = mutants.partition_point(|mutant| mutant.address <= address);
            if first == end && classified.verdict == Verdict::Needed {
                self.confirm_need(index, &classified);
            }
            mutants[first..end].iter_mut().for_each(|mutant| self.try_mutant(index, &classified, mutant));
            self.report.waits.push(Judgement {
                reason: classified.reason.map(|edge| edge.dependence(graph)),
                suggestion: classified.suggestion,
                registers_need: classified.registers_need,
                stall_cycles: statistics.mean_cost(program, index),
                ..Judgement::new(address, *inst, classified.verdict)
            });
        }
        let always = classifier.limits.always_relied_on;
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

    fn confirm_need(&mut self, index: InstIndex, classified: &Classification) {
        for (weaker, edge) in classified.trials.iter().filter(|(_, edge)| edge.effect.is_some()) {
            let patch = [self.program.patch(index, weaker.as_deref().copied())];
            if !self.runner.confirms(self.program.patched(&patch), edge, index) {
                self.internal_error(index, "the simulator sees no fault when this is weakened");
            }
        }
    }

    fn try_mutant(&mut self, index: InstIndex, classified: &Classification, mutant: &mut Mutant) {
        let patch = [self.program.patch(index, mutant.form)];
        let mut edges = classified.trials.iter().map(|(_, edge)| edge);
        mutant.shown = edges.find_map(|edge| self.runner.broken_rule(self.program.patched(&patch), edge));
    }

    /// Notes which advice holds only while another wait, itself with advice, stays.
    fn link_advice(&mut self, reliances: impl Iterator<Item = (InstIndex, InstIndex)>) {
        let (addresses, waits) = (&self.program.graph.addresses, &mut self.report.waits);
        for (relied_on, relier) in reliances {
            let position = |index: InstIndex| waits.binary_search_by_key(&addresses[index], |wait| wait.address).ok();
            let Some((later, earlier)) = position(relied_on).zip(position(relier)) else { continue };
            if waits[later].verdict.is_advice() {
                waits[later].covers.get_or_insert(addresses[relier]);
                if waits[earlier].verdict.is_advice() {
                    waits[earlier].covered_by.get_or_insert(addresses[relied_on]);
                }
            }
        }
    }
}
