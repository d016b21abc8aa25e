//! Aims programs at the rules and the counter states that have been covered least.
//!
//! Some of the programs are verified as they are drawn. The nodes from the producer of a fault to its consumer are a
//! *recipe* for its rule. Later programs get the recipe of a rare rule, drawn apart by some distance. Only the verifier
//! steers, so every compiler under test is given the same programs.

use super::builder::ProgramBuilder;
use super::{Form, Generator, Node, Program};
use analysis::flow::GapCause;
use decoder::Module;
use hardware::counters::{Counter, Waits};
use hardware::hazards::LONGEST_RULE;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sim::verify::{self, Repair, Report};
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

const KERNEL_SHARE: f64 = 0.6;
/// One program in so many is verified.
const SAMPLED: u64 = 4;
/// Each verification also times its program along two random paths.
pub(crate) const VERIFICATION: verify::Options = verify::Options { seed: 0, runs: 2 };
const RECIPES_PER_PROGRAM: usize = 2;
const BURST_SHARE: f64 = 0.1;
const MOST_RECIPES: usize = 8;
const MOST_RECIPE_NODES: usize = 16;
/// A goal is the rarest of so many that are drawn, so one that can't be reached again doesn't take every turn.
const RIVALS: usize = 6;

#[derive(Default)]
struct Goal {
    hits: u32,
    recipes: Vec<Vec<Node>>,
}

/// A program that [`Steered`] has drawn.
pub struct Drawn {
    /// The program.
    pub program: Program,
    /// Whether it is one of the quarter that are verified as they are drawn.
    pub is_sampled: bool,
    /// The report on its [code](Program::code), if it is sampled and the verifier did not panic.
    pub report: Option<Box<Report>>,
}

/// The endless programs that [`Generator::steered`] gives.
pub struct Steered<'a> {
    generator: &'a Generator,
    rng: ChaCha8Rng,
    size: usize,
    drawn: u64,
    /// By the rule's name and its evidence.
    rules: BTreeMap<(Form, &'static str, &'static str), Goal>,
    /// How often a wait for each count of each counter was missing.
    counts: BTreeMap<(Counter, u8), u32>,
}

impl<'a> Steered<'a> {
    pub(super) fn new(generator: &'a Generator, seed: u64, size: usize) -> Steered<'a> {
        let rng = ChaCha8Rng::seed_from_u64(seed);
        Steered { generator, rng, size, drawn: 0, rules: BTreeMap::new(), counts: BTreeMap::new() }
    }

    fn draw(&mut self, form: Form) -> Program {
        let target = &self.generator.target;
        let mut builder = ProgramBuilder::new(self.generator, form, &mut self.rng);
        let mut program = builder.program(self.size);
        let goals = Vec::from_iter(self.rules.iter().filter(|(key, goal)| key.0 == form && !goal.recipes.is_empty()));
        let mut parts = Vec::new();
        for _ in 0..RECIPES_PER_PROGRAM {
            let rarest = (0..RIVALS).filter_map(|_| goals.choose(builder.rng)).min_by_key(|(_, goal)| goal.hits);
            let Some(mut recipe) = rarest.and_then(|(_, goal)| goal.recipes.choose(builder.rng)).cloned() else {
                break;
            };
            // Most rules are short, and the distances around their ends matter most.
            let most = [1, 3, 6, LONGEST_RULE][builder.rng.random_range(0..4)];
            let (at, distance) = (builder.rng.random_range(1..=recipe.len()), builder.rng.random_range(0..=most));
            recipe.splice(at..at, Vec::from_iter((0..distance).map(|_| builder.filler())));
            parts.push(recipe);
        }
        let bursts = Vec::from_iter(self.generator.bursts.iter().filter(|it| it.suits_kernels || form != Form::Kernel));
        let mut state = || {
            let burst = *bursts.choose(builder.rng)?;
            let counter = burst.counter?;
            let count = builder.rng.random_range(0..=counter.capacity(target));
            Some((self.counts.get(&(counter, count)).copied(), burst, count))
        };
        if let Some((_, burst, count)) = (0..RIVALS).filter_map(|_| state()).min_by_key(|state| state.0)
            && builder.rng.random_bool(BURST_SHARE)
        {
            parts.push(builder.burst(burst, count));
        }
        for part in parts {
            let at = builder.rng.random_range(0..=program.body.len());
            program.body.splice(at..at, part);
        }
        program
    }

    fn learn(&mut self, form: Form, program: &Program) -> Option<Box<Report>> {
        let (code, starts) = program.laid_out();
        // A trial can report a panic with the program that causes it, so it must get that program.
        let report =
            catch_unwind(AssertUnwindSafe(|| verify::verify(&program.module_of(&code), 0, &VERIFICATION))).ok()?;
        let node_at = |address| starts.partition_point(|&start| start <= address).checked_sub(1);
        let is_bound = |node: &Node| matches!(node, Node::Enter(..) | Node::Call | Node::CallUnknown);
        for fault in &report.faults {
            if let Repair::Insert(insts) = &fault.fix {
                let states = insts.iter().flat_map(|inst| Waits::of(&code.target, inst).iter());
                states.for_each(|state| *self.counts.entry(state).or_default() += 1);
            }
            let goal =
                self.rules.entry((form, fault.dependence.rule.name, fault.dependence.rule.evidence)).or_default();
            goal.hits += 1;
            let consumer = fault.dependence.consumer;
            let ends = node_at(fault.dependence.producer.unwrap_or(consumer)).zip(node_at(consumer));
            if goal.recipes.len() < MOST_RECIPES
                && let Some(nodes) = ends.and_then(|(first, last)| program.body.get(first.min(last)..=first.max(last)))
                && nodes.iter().map(|node| node.count(&|_| true)).sum::<usize>() <= MOST_RECIPE_NODES
                && !nodes.iter().any(|node| node.has(&is_bound))
            {
                goal.recipes.push(nodes.to_vec());
            }
        }
        Some(Box::new(report))
    }
}

impl Program {
    /// Whether some of its code might be what an unknown call reaches, so that it can't be checked completely.
    pub fn hides_a_callee(&self) -> bool {
        self.has(|node| matches!(node, Node::CallUnknown))
            && self.code().graph().gaps.iter().any(|gap| gap.cause == GapCause::HiddenCallee)
    }

    /// Whether it is a fragment whose barriers no repair mends: two waves lack one or may, or waves drift so far apart
    /// that the proof is cut short. The addresses and branches of a fragment are any registers, so about one in a
    /// thousand is. A kernel has no race.
    ///
    /// `module` holds its code, with or without a size.
    pub fn is_racing_fragment(&self, module: &Module) -> bool {
        let faults = || verify::verify(module, 0, &verify::Options::PROOF_ONLY).faults;
        self.harness.is_none() && faults().iter().any(is_beyond_repair)
    }
}

/// Whether a fault is one of those that make a [racing fragment](Program::is_racing_fragment).
pub(crate) fn is_beyond_repair(fault: &verify::Fault) -> bool {
    fault.kind == verify::FaultKind::Race
}

impl Iterator for Steered<'_> {
    type Item = Drawn;

    fn next(&mut self) -> Option<Drawn> {
        let form = if self.rng.random_bool(KERNEL_SHARE) { Form::Kernel } else { Form::Fragment };
        let program = std::iter::repeat_with(|| self.draw(form)).find(|program| !program.hides_a_callee())?;
        let is_sampled = self.drawn.is_multiple_of(SAMPLED);
        let report = if is_sampled { self.learn(form, &program) } else { None };
        self.drawn += 1;
        Some(Drawn { program, is_sampled, report })
    }
}
