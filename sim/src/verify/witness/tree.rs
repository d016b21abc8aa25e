//! Executes the paths from one producer to many consumers, with each part that they share executed once.

use super::{Thread, issue};
use crate::schedule::WorstCase;
use crate::verify::report::{Trail, Witness};
use crate::verify::search::{Arrival, Place};
use crate::{Program, Wave};
use smallvec::SmallVec;
use std::cmp::Reverse;

/// One block on the way to some consumers.
#[derive(Default)]
struct Node {
    block: u32,
    /// The consumers whose paths end in it, in order.
    consumers: SmallVec<[u32; 1]>,
    /// The nodes in which other paths go on.
    children: SmallVec<[usize; 2]>,
    /// How many paths end in it or go through it.
    paths: usize,
}

/// The shortest paths from a producer, whose block is the first node.
pub(super) struct Paths(Vec<Node>);

/// A wave part of the way along them.
#[derive(Clone)]
struct Execution {
    wave: Wave,
    schedule: WorstCase<'static>,
    /// How many instructions it has executed.
    executed: u32,
    trail: Trail,
}

impl Paths {
    /// Takes the tree of a search for `consumers`, and leaves out the branches that lead to none.
    pub fn new(tree: &[(u32, Option<u32>)], arrivals: &[Arrival], consumers: &[u32]) -> Paths {
        let mut nodes: Vec<Node> = tree.iter().map(|&(block, _)| Node { block, ..Node::default() }).collect();
        for arrival in arrivals {
            nodes[arrival.node].consumers.push(consumers[arrival.goal]);
            nodes[arrival.node].paths += 1;
        }
        for (child, &(_, parent)) in tree.iter().enumerate().rev() {
            if let (Some(parent), paths @ 1..) = (parent, nodes[child].paths) {
                nodes[parent as usize].paths += paths;
                nodes[parent as usize].children.push(child);
            }
        }
        Paths(nodes)
    }

    /// Runs `wave` along all of them. Gives `seen` each consumer at which it commits the fault of `thread`.
    pub fn play(
        &self,
        program: Program,
        wave: Wave,
        producer: Place,
        thread: Thread,
        mut seen: impl FnMut(u32, Witness),
    ) {
        let graph = program.graph;
        let schedule = WorstCase::new(&[], producer.index, thread.held_queues());
        let mut waiting = vec![(0, Execution { wave, schedule, executed: 0, trail: Trail::default() })];
        while let Some((number, mut execution)) = waiting.pop() {
            let Node { block, consumers, children, .. } = &self.0[number];
            let first = if number == 0 { producer.index } else { graph.blocks[*block as usize].insts.start };
            let mut consumers = consumers.iter().peekable();
            for op in graph.steps_from(*block, first).filter_map(|step| program.op(step)) {
                if consumers.peek().is_none() && children.is_empty() {
                    break;
                }
                let Execution { wave, schedule, executed, trail } = &mut execution;
                let (_, saw) = issue(wave, program, op, schedule, (producer, thread), *executed);
                *executed += 1;
                // The stand-in for the code after a fragment has no bytes.
                if op.step.index != graph.own {
                    trail.push(graph.addresses[op.step.index as usize], op.step.inst);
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
