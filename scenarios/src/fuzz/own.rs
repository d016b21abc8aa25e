//! Tests wavesim's own passes against its verifier and its simulator.

use super::flaw::{BUDGET, Flaw, flaw, quoted, require_complete, without_panic};
use super::mutants;
use super::{Finding, Outcome, Pipelines, Reproducer, SIZE, Tally, Trial};
use crate::generate::{Drawn, Generator, Generators, Pipeline, PipelineGenerator, VERIFICATION, is_beyond_repair};
use decoder::{Inst, Module, Target};
use passes::{Code, Origin};
use sim::run::{self, Dispatch, Kernel, Launch};
use sim::verify;
use std::borrow::Cow;

/// How many random timings a kernel is executed under.
const TIMINGS: u64 = 4;

/// One program in so many is a pipeline, which with its mutants takes as long as dozens of others. The first is the
/// last of the shortest stream.
const PIPELINE_PERIOD: usize = 64;
const FIRST_PIPELINE: usize = 7;

/// What one turn of the campaign tries.
pub enum Sample {
    /// A program. If it is sampled, its faults before the repair are witnessed too.
    Random(Drawn),
    /// A program for [`Pipelines`].
    Pipeline(Pipeline),
}

/// The trial of the passes in `wavesim-passes`, with a share of [`Pipelines`].
pub struct OwnPasses {
    generators: Generators,
    pipeline_generators: Generators<Option<PipelineGenerator>>,
    draws_pipelines: bool,
}

impl OwnPasses {
    /// For a campaign with these targets.
    pub fn new(targets: &[Target]) -> OwnPasses {
        let generators = Generators::new(targets, Generator::new);
        let pipeline_generators = Generators::new(targets, PipelineGenerator::new);
        OwnPasses { generators, pipeline_generators, draws_pipelines: true }
    }

    /// The same with a random program in the place of each pipeline.
    #[must_use]
    pub fn without_pipelines(self) -> OwnPasses {
        OwnPasses { draws_pipelines: false, ..self }
    }
}

impl Trial for OwnPasses {
    type Program = Sample;
    const STREAM: u64 = 512;

    fn programs(&self, target: Target, seed: u64) -> impl Iterator<Item = Sample> {
        let programs = self.generators.get(target).into_iter().flat_map(move |generator| generator.steered(seed, SIZE));
        let pipeline_generator = self.pipeline_generators.get(target).cloned().flatten();
        let mut pipelines = pipeline_generator.into_iter().flat_map(move |generator| generator.into_pipelines(seed));
        programs.enumerate().map(move |(number, drawn)| {
            let is_pipeline = self.draws_pipelines && number % PIPELINE_PERIOD == FIRST_PIPELINE;
            let pipeline = is_pipeline.then(|| pipelines.next()).flatten();
            pipeline.map_or(Sample::Random(drawn), Sample::Pipeline)
        })
    }

    fn judge(&self, sample: &Sample) -> Outcome {
        match sample {
            Sample::Random(drawn) => judge(drawn),
            Sample::Pipeline(pipeline) => Pipelines::default().judge(pipeline),
        }
    }

    fn smaller(&self, sample: &Sample) -> impl Iterator<Item = Sample> {
        let smaller: Box<dyn Iterator<Item = Sample>> = match *sample {
            Sample::Random(Drawn { ref program, is_sampled, .. }) => {
                let smaller = program.smaller().filter(|smaller| !smaller.hides_a_callee());
                Box::new(smaller.map(move |program| Sample::Random(Drawn { program, is_sampled, report: None })))
            }
            Sample::Pipeline(pipeline) => Box::new(pipeline.smaller().map(Sample::Pipeline)),
        };
        smaller
    }
}

fn judge(drawn: &Drawn) -> Outcome {
    let program = &drawn.program;
    let input = program.code();
    let mut tally = Tally { instructions: input.insts.len() as u64, ..Tally::default() };
    let size = program.stated_size().map(|items| format!(" workgroup={items}")).unwrap_or_default();
    let text = || program.to_string().replacen('\n', &format!("{size}\n"), 1);
    let finding =
        |Flaw(cause, message)| Finding { cause, message, files: vec![Reproducer::case(&program.target, &text())] };
    let findings = without_panic(|| check(drawn, &input, &mut tally)).err().map(finding);
    Outcome { tally, findings: findings.into_iter().collect() }
}

fn check(drawn: &Drawn, meaning: &Code, tally: &mut Tally) -> Result<(), Flaw> {
    let program = &drawn.program;
    // Only shrinking puts spills into a fragment, which may rightly be refused for lack of a descriptor.
    let refusal = if meaning.descriptor.is_some() { "refused: spills" } else { "refused: spills in a fragment" };
    let lowered = program.with_spills_lowered().transpose().map_err(|error| flaw(refusal, error))?;
    tally.count("kernels with spills", lowered.is_some().into());
    let input = lowered.as_ref().unwrap_or(meaning);
    let (repaired, origins) = repaired(input, &program.module_of(input)).map_err(|error| match error {
        passes::Error::Incurable { rule, .. } => flaw(format!("refused: {rule}"), error),
        _ => flaw("refused", error),
    })?;
    let mut mutants = mutants::list(input, &repaired, &origins, tally);
    let after = verify::verify_with_mutants(&program.module_of(&repaired), 0, &VERIFICATION, &mut mutants);
    require_complete(&repaired, &after)?;
    let was_there =
        |fault: &verify::Fault| is_beyond_repair(fault) && program.is_racing_fragment(&program.module_of(input));
    if let Some(fault) = after.faults.iter().find(|fault| !was_there(fault)) {
        let (rule, consumer) = (fault.dependence.rule.name, quoted(&repaired, fault.dependence.consumer));
        return Err(flaw(format!("insufficient: {rule}"), format!("after the repair, {consumer} breaks `{rule}`")));
    }
    if drawn.is_sampled {
        let verified = |code| verify::verify(&program.module_of(code), 0, &VERIFICATION);
        // There is no report if the program has shrunk, or the verifier has panicked on it. It then does so again here.
        let of_meaning = drawn.report.as_deref().map_or_else(|| Cow::Owned(verified(meaning)), Cow::Borrowed);
        let before = lowered.as_ref().map_or(of_meaning, |lowered| Cow::Owned(verified(lowered)));
        check_input(input, &before, &repaired, tally)?;
    }
    mutants::settle(program, &repaired, &after, &mutants, tally)?;
    program.dispatch().map_or(Ok(()), |dispatch| {
        tally.count("kernels executed with values", 1);
        compare(meaning, &repaired, &dispatch)
    })
}

/// Whether the report on `input` is complete, and has a fault if the passes saw one. It counts the rules that are broken.
fn check_input(input: &Code, report: &verify::Report, repaired: &Code, tally: &mut Tally) -> Result<(), Flaw> {
    require_complete(input, report)?;
    let is_changed = !input.insts.iter().map(Inst::words).eq(repaired.insts.iter().map(Inst::words));
    if report.faults.is_empty() && is_changed {
        return Err(flaw("redundant: no fault", "the passes change a program in which `verify` finds no fault"));
    }
    report.faults.iter().for_each(|it| tally.coverage.rule(&input.target, &it.dependence.rule).broken += 1);
    Ok(())
}

/// Whether `repaired` computes under random timings what `input` does when nothing can come too early.
fn compare(input: &Code, repaired: &Code, dispatch: &Dispatch) -> Result<(), Flaw> {
    let unfit = |error: &dyn std::fmt::Display| flaw("invalid kernel", error);
    let load = |code: &Code| Kernel::from_code(&code.module(), 0).map_err(|error| unfit(&error));
    let options = |seed| run::Options { seed, compute_units: 1, budget: BUDGET };

    let reference = load(input)?;
    let reference = Launch::new(&reference, dispatch).map_err(|error| unfit(&error))?;
    let reference = reference.run_in_order(&options(0));
    if let Some(fault) = reference.faults.first() {
        return Err(unfit(&format_args!("{} breaks `{}`", quoted(input, fault.consumer), fault.rule.name)));
    }
    if let Some(stop) = &reference.stop {
        return Err(unfit(&format_args!("it stops: {stop:?}")));
    }

    let kernel = load(repaired)?;
    let launch = Launch::new(&kernel, dispatch).map_err(|error| unfit(&error))?;
    for seed in 0..TIMINGS {
        let outcome = launch.run_without_replay(&options(seed));
        // A random program may well read LDS that it has not written.
        if let Some(fault) = outcome.faults.iter().find(|fault| fault.kind != run::FaultKind::Unwritten) {
            let (rule, consumer) = (fault.rule.name, quoted(repaired, fault.consumer));
            let message = format!("`verify` passes the repair, but with seed {seed} {consumer} breaks `{rule}`");
            return Err(flaw(format!("inconsistent: {rule} in a run"), message));
        }
        if outcome.stop.is_some() || outcome.buffers != reference.buffers {
            return Err(flaw(
                "wrong values",
                format!("with seed {seed} the repair computes other values than its input"),
            ));
        }
    }
    Ok(())
}

/// What `fix` makes of some code, which `module` holds.
pub(super) fn repaired(code: &Code, module: &Module) -> Result<(Code, Vec<Origin>), passes::Error> {
    code.repaired_with(&|graph, wanted| verify::lds_waits(module, 0, graph, wanted))
}
