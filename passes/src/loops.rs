//! Finds the loops of the code as it is written: copies of a block are one, and a call is a step.

use analysis::flow::{Exit, Graph};
use std::ops::Range;

/// Loops that lie deeper are taken as part of those around them.
const DEEPEST: usize = 12;

/// Code in which every instruction can reach every other.
pub(crate) struct Loop {
    pub body: Vec<Range<u32>>,
    /// Each way in: the last instruction outside, and the first inside.
    pub entrances: Vec<(u32, u32)>,
}

struct Stretches {
    ranges: Vec<Range<u32>>,
    next: Vec<Vec<usize>>,
    previous: Vec<Vec<usize>>,
}

impl Stretches {
    fn of(graph: &Graph) -> Stretches {
        let mut ranges: Vec<Range<u32>> = graph.blocks.iter().map(|block| block.insts.clone()).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup();
        let find = |start: u32| ranges.binary_search_by_key(&start, |range| range.start).ok();
        let mut edges = Vec::new();
        for block in &graph.blocks {
            let from = find(block.insts.start);
            match block.exit {
                Exit::Call | Exit::UnknownCall => edges.extend(from.zip(find(block.insts.end))),
                Exit::Local => {
                    let starts = block.next.iter().map(|&next| graph.blocks[next as usize].insts.start);
                    edges.extend(starts.filter_map(|start| from.zip(find(start))));
                }
                _ => {}
            }
        }
        edges.sort_unstable();
        edges.dedup();
        let (mut next, mut previous) = (vec![Vec::new(); ranges.len()], vec![Vec::new(); ranges.len()]);
        for (from, to) in edges {
            next[from].push(to);
            previous[to].push(from);
        }
        Stretches { ranges, next, previous }
    }

    /// The strongly connected components of the stretches that are `inside`, by Kosaraju's method.
    fn components(&self, inside: &[bool]) -> Vec<Vec<usize>> {
        let mut unseen = inside.to_vec();
        let (mut finished, mut stack) = (Vec::new(), Vec::new());
        for root in 0..inside.len() {
            stack.extend(std::mem::take(&mut unseen[root]).then_some((root, 0)));
            while let Some((stretch, way)) = stack.pop() {
                let Some(&next) = self.next[stretch].get(way) else {
                    finished.push(stretch);
                    continue;
                };
                stack.push((stretch, way + 1));
                stack.extend(std::mem::take(&mut unseen[next]).then_some((next, 0)));
            }
        }
        let mut unseen = inside.to_vec();
        let mut components = Vec::new();
        for root in finished.into_iter().rev() {
            let mut members = Vec::from_iter(std::mem::take(&mut unseen[root]).then_some(root));
            let mut done = 0;
            while let Some(&member) = members.get(done) {
                members.extend(self.previous[member].iter().filter(|&&from| std::mem::take(&mut unseen[from])));
                done += 1;
            }
            if members.len() > 1 || members.len() == 1 && self.next[root].contains(&root) {
                members.sort_unstable();
                components.push(members);
            }
        }
        components
    }
}

/// The loops, the outer ones first.
pub(crate) fn find(graph: &Graph) -> Vec<Loop> {
    let stretches = Stretches::of(graph);
    let Stretches { ranges, previous, .. } = &stretches;
    let mut loops = Vec::new();
    let mut inside = vec![true; ranges.len()];
    for _ in 0..DEEPEST {
        let components = stretches.components(&inside);
        if components.is_empty() {
            break;
        }
        inside.fill(false);
        for members in components {
            let mut entrances = Vec::new();
            for &member in &members {
                let known = entrances.len();
                let outside = previous[member].iter().filter(|from| members.binary_search(from).is_err());
                entrances.extend(outside.map(|&from| (ranges[from].end - 1, ranges[member].start)));
                // What still circles without the loop's heads is an inner loop.
                inside[member] = entrances.len() == known;
            }
            // A loop at the start of its function has no other head.
            inside[members[0]] &= !entrances.is_empty();
            loops.push(Loop { body: members.iter().map(|&member| ranges[member].clone()).collect(), entrances });
        }
    }
    loops
}
