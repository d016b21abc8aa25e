//! Follows what a weaker wait or nop would let through, along every path.

use analysis::flow::{BlockIndex, Graph, InstIndex, Step};
use hashbrown::HashSet;
use std::hash::Hash;

/// What an instruction does to something that is pending or open.
#[derive(PartialEq)]
pub(crate) enum Fate<T> {
    /// It is still there afterwards, in this form.
    Continues(T),
    /// It is complete, or harmless from here on.
    Ends,
    /// The instruction comes too soon after it.
    Fault,
}

/// Something at the instruction `index` of a block.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Arrival<T> {
    pub block: BlockIndex,
    pub index: InstIndex,
    pub what: T,
}

/// Remembers what is known to be harmless at the start of each block. The caller keeps that true,
/// by tracing on whatever arrives at an addition before it weakens that one too. So the accepted
/// weakenings together cost no more than one analysis.
pub(crate) struct Tracer<'a, T> {
    graph: &'a Graph,
    harmless: HashSet<(BlockIndex, T)>,
}

impl<'a, T: Copy + Eq + Hash> Tracer<'a, T> {
    pub fn new(graph: &'a Graph) -> Tracer<'a, T> {
        Tracer { graph, harmless: HashSet::new() }
    }

    /// Whether none of `starts` comes to a fault.
    pub fn is_harmless(
        &mut self,
        starts: impl IntoIterator<Item = Arrival<T>>,
        mut visit: impl FnMut(BlockIndex, Step, T) -> Fate<T>,
    ) -> bool {
        // Breadth first, since a fault is usually near.
        let mut queue: Vec<Arrival<T>> = starts.into_iter().collect();
        let given = queue.len();
        let mut done = 0;
        'paths: while let Some(&Arrival { block, index, mut what }) = queue.get(done) {
            done += 1;
            for step in self.graph.steps_from(block, index) {
                match visit(block, step, what) {
                    Fate::Continues(later) => what = later,
                    Fate::Ends => continue 'paths,
                    Fate::Fault => {
                        queue[given..]
                            .iter()
                            .for_each(|entered| _ = self.harmless.remove(&(entered.block, entered.what)));
                        return false;
                    }
                }
            }
            for &next in &self.graph.blocks[block].next {
                if self.harmless.insert((next, what)) {
                    queue.push(Arrival { block: next, index: self.graph.blocks[next].insts.start, what });
                }
            }
        }
        true
    }
}
