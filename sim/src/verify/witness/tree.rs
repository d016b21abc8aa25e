//! Executes the paths from one producer to many consumers, with each part that they share executed once.

use super::{ProducerEffect, issue};
use crate::schedule::WorstCase;
use crate::verify::report::{Trail, Witness};
use crate::verify::search::{GoalHit, ProgramPoint};
use crate::{Program, Wave};
use analysis::flow::{BlockIndex, InstIndex};
use smallvec::SmallVec;
use std::cmp::Reverse;

/// One block on the way to some consumers.
#[derive(Default)]
struct TreeNode {
    block: BlockIndex,
    /// The consumers whose paths end in it, in order.
    consumers: SmallVec<[InstIndex; 1]>,
    /// The nodes in which other paths go on.
    children: SmallVec<[usize; 2]>,
    /// How many paths end in it or go through it.
    paths: usize,
}

/// The shortest paths from a producer, whose block is the first node.
pub(super) struct PathTree(Vec<TreeNode>);

/// A wave part of the way along them.
#[derive(Clone)]
struct PartialRun {
    wave: Wave,
    schedule: WorstCase<'static>,
    /// How many instructions it has executed.
    executed: u32,
    trail: Trail,
}

impl PathTree {
    /// Takes the tree of a search for `consumers`, and leaves out the branches that lead to none.
    pub fn new(tree: &[(BlockIndex, Option<u32>)], goal_hits: &[GoalHit], consumers: &[InstIndex]) -> PathTree {
        let mut nodes: Vec<TreeNode> =
            tree.iter().map(|&(block, _)| TreeNode { block, ..TreeNode::default() }).collect();
        for goal_hit in goal_hits {
            nodes[goal_hit.node].consumers.push(consumers[goal_hit.goal]);
            nodes[goal_hit.node].paths += 1;
        }
        for (child, &(_, parent)) in tree.iter().enumerate().rev() {
            if let (Some(parent), paths @ 1..) = (parent, nodes[child].paths) {
                nodes[parent as usize].paths += paths;
                nodes[parent as usize].children.push(child);
            }
        }
        PathTree(nodes)
    }

    /// Runs `wave` along all of them. Gives `seen` each consumer at which it commits the fault of `effect`.
    pub fn play(
        &self,
        program: Program,
        wave: Wave,
        producer: ProgramPoint,
        effect: ProducerEffect,
        mut seen: impl FnMut(InstIndex, Witness),
    ) {
        let graph = program.graph;
        let schedule = WorstCase::new(&[], producer.index, effect.held_queues());
        let mut waiting = vec![(0, PartialRun { wave, schedule, executed: 0, trail: Trail::default() })];
        while let Some((number, mut execution)) = waiting.pop() {
            let TreeNode { block, consumers, children, .. } = &self.0[number];
            let first = if number == 0 { producer.index } else { graph.blocks[*block].insts.start };
            let mut consumers = consumers.iter().peekable();
            for op in graph.steps_from(*block, first).filter_map(|step| program.op(step)) {
                if consumers.peek().is_none() && children.is_empty() {
                    break;
                }
                let PartialRun { wave, schedule, executed, trail } = &mut execution;
                let (_, saw) = issue(wave, program, op, schedule, (producer, effect), *executed);
                *executed += 1;
                // The stand-in for the code after a fragment has no bytes.
                if op.step.index != graph.own_end() {
                    trail.push(graph.addresses[op.step.index], op.step.inst);
                }
                if let Some(&consumer) = consumers.next_if(|&&consumer| consumer == op.step.index)
                    && let Some(saw) = saw
                {
                    seen(consumer, Witness { path: trail.clone(), saw });
                }
            }
            // With the fewest paths first, only a logarithmic number of waves wait at a time.
            let mut children = children.clone();
            children.sort_by_key(|&child| Reverse(self.0[child].paths));
            let executions = std::iter::repeat_n(execution, children.len());
            waiting.extend(children.into_iter().zip(executions));
        }
    }
}
