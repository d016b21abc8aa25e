//! Which of the marks that an instruction leaves are live: some later instruction can clash with them.
//!
//! In expert mode every VALU marks all its vector operands, so over a hundred marks are open throughout a matrix loop,
//! and nearly all of them end unmet. It is much the same where gfx11 code has VOPD pairs. Following each mark once,
//! here, spares every walk and every run from carrying them.
//!
//! The answer must hold however the waits and nops are weakened, so a mark is followed as if they were all deleted.
//! Only rules with `Rule::prunable` take part, for which that is the worst case.

use super::mitigations::Mitigation;
use super::{Exposure, Hazards, Mark, Span};
use analysis::flow::{BlockIndex, Exit, Graph, InstIndex, Step};
use smallvec::SmallVec;

/// A mark is taken to be live once it has been followed through this many instructions, on all its paths together.
const MOST_STEPS: usize = 512;

/// Marks with the numbers of their rules, for each instruction of a graph.
#[derive(Clone, Debug)]
pub(super) struct MarkTable {
    marks: Vec<(u8, Mark)>,
    /// Where the marks of each instruction start, and then where the last ones end.
    starts: Vec<usize>,
}

impl MarkTable {
    /// The live marks of the prunable rules.
    pub fn live(hazards: &Hazards) -> MarkTable {
        let graph = hazards.graph();
        let mut lookahead = Lookahead { hazards, flow: instruction_flow(graph), stack: Vec::new() };
        let mut table = MarkTable { marks: Vec::new(), starts: vec![0] };
        for (index, producer) in InstIndex::enumerate(&graph.insts) {
            for rule in hazards.roles(index).produces.common(hazards.pruned).iter() {
                let Span::Until { start, .. } = hazards.rule(rule).span else { continue };
                start(&graph.target, producer, &Exposure::ALL, &mut |mark| {
                    table.marks.extend(lookahead.is_live(index, rule, mark).then_some((rule, mark)));
                });
            }
            table.starts.push(table.marks.len());
        }
        table
    }

    /// The marks that one instruction leaves, in the order of their rules.
    #[inline]
    pub fn at(&self, index: InstIndex) -> &[(u8, Mark)] {
        &self.marks[self.starts[index]..self.starts[index.next()]]
    }
}

/// Where control goes after an instruction, in any copy of its block.
#[derive(Clone, Default)]
struct Successors {
    next: SmallVec<[InstIndex; 2]>,
    /// Whether some block holds the instruction. If none does, nothing is known of what follows it.
    is_reached: bool,
    /// Whether control may pass to other code, by a call, a return or a jump.
    leaves: bool,
}

fn instruction_flow(graph: &Graph) -> Vec<Successors> {
    let mut flow = vec![Successors::default(); graph.insts.len()];
    for (number, block) in BlockIndex::enumerate(&graph.blocks) {
        for Step { index, exit, .. } in graph.steps(number) {
            let successors = &mut flow[index];
            successors.is_reached = true;
            successors.leaves |= !matches!(exit, Exit::Local | Exit::End);
            if index.next() < block.insts.end {
                successors.next.push(index.next());
            } else {
                successors.next.extend(block.next.iter().map(|&next| graph.blocks[next].insts.start));
            }
            successors.next.sort_unstable();
            successors.next.dedup();
        }
    }
    flow
}

struct Lookahead<'a> {
    hazards: &'a Hazards<'a>,
    flow: Vec<Successors>,
    /// The paths that are yet to be followed: the instruction that the mark has just passed, and what it has become.
    stack: Vec<(InstIndex, Mark)>,
}

impl Lookahead<'_> {
    /// Whether a mark that `producer` leaves can reach a clash or other code.
    fn is_live(&mut self, producer: InstIndex, rule: u8, mark: Mark) -> bool {
        let Lookahead { hazards, flow, stack } = self;
        let Graph { target, insts, .. } = hazards.graph();
        let Span::Until { clash, .. } = hazards.rule(rule).span else { return true };
        stack.clear();
        stack.push((producer, mark));
        for _ in 0..MOST_STEPS {
            let Some((passed, mark)) = stack.pop() else { return false };
            let successors = &flow[passed];
            if successors.leaves || !successors.is_reached {
                return true;
            }
            for &index in &successors.next {
                let (inst, roles) = (&insts[index], hazards.roles(index));
                let step = Step { index, inst, exit: Exit::Local };
                if roles.consumes.contains(rule) && !clash(target, mark, step).is_empty() {
                    return true;
                }
                let may_be_deleted = Mitigation::of(target, inst).is_some();
                let after = if may_be_deleted { Some(mark) } else { hazards.mark_after(rule, mark, inst, roles) };
                stack.extend(after.map(|mark| (index, mark)));
            }
        }
        true
    }
}
