//! The instructions that a wave executes, in order.

use analysis::flow::{Exit, Graph, InstIndex, InstIndices, InstRange};
use decoder::Kind;
use hashbrown::{HashMap, HashSet};

/// Instructions that follow each other in the graph, and how often they are executed in a row.
#[derive(Clone, Debug, PartialEq, Eq)]
struct PathSegment {
    insts: InstRange,
    times: u32,
}

/// A sequence of places in a graph. It takes memory for its jumps only.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path {
    stretches: Vec<PathSegment>,
    instructions: u64,
}

/// A list of addresses that is no path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PathError {
    /// The place in the list of the first address at fault.
    pub step: usize,
    /// If an instruction starts there: the one before it, from which control can't pass to it.
    pub follows: Option<InstIndex>,
}

impl Path {
    /// The instructions at these module addresses. The first may be anywhere.
    ///
    /// # Errors
    /// If an address has no instruction, or control can't pass to it from the one before.
    pub fn given(graph: &Graph, addresses: &[u64]) -> Result<Path, PathError> {
        let places = places(graph);
        let mut path = Path::default();
        let mut last = None;
        for (step, &address) in addresses.iter().enumerate() {
            let &index = places.get(&address).ok_or(PathError { step, follows: None })?;
            if let Some(last) = last.replace(index).filter(|&last| !may_pass(graph, last, address)) {
                return Err(PathError { step, follows: Some(last) });
            }
            path.extend([index]);
        }
        Ok(path)
    }

    /// How many instructions it executes.
    pub fn instructions(&self) -> u64 {
        self.instructions
    }

    /// Its places in the graph.
    pub fn iter(&self) -> Steps<'_> {
        Steps { stretches: &self.stretches, done: 0, left: InstIndices::default() }
    }
}

/// The instruction at each address.
fn places(graph: &Graph) -> HashMap<u64, InstIndex> {
    let ends = graph.blocks.iter().filter(|block| block.exit == Exit::RunOff).map(|block| block.insts.last());
    let stand_ins: HashSet<InstIndex> = ends.chain([graph.own_end()]).collect();
    let mut places = HashMap::new();
    for (index, &address) in InstIndex::enumerate(&graph.addresses).filter(|(index, _)| !stand_ins.contains(index)) {
        // Each callee ends with a stand-in too: an `s_endpgm`, at the address where another function may start.
        let known = places.entry(address).or_insert(index);
        if graph.insts[*known].kind() == Kind::EndPgm && graph.insts[index].kind() != Kind::EndPgm {
            *known = index;
        }
    }
    places
}

fn may_pass(graph: &Graph, from: InstIndex, to: u64) -> bool {
    let (inst, address) = (&graph.insts[from], graph.addresses[from]);
    let (is_next, is_target) = (to == address + u64::from(inst.size()), inst.branch_target(address) == Some(to));
    match inst.kind() {
        Kind::EndPgm | Kind::CodeEnd => false,
        Kind::Branch => is_target,
        Kind::SetPc | Kind::SwapPc | Kind::AddPc | Kind::ForkJoin | Kind::Rfe | Kind::RfeRestore => true,
        _ => is_next || is_target,
    }
}

impl Extend<InstIndex> for Path {
    fn extend<T: IntoIterator<Item = InstIndex>>(&mut self, places: T) {
        for index in places {
            self.instructions += 1;
            match &mut self.stretches[..] {
                [.., last] if last.insts.end == index => last.insts.end = index.next(),
                [.., before, last] if before.insts == last.insts && before.times < u32::MAX => {
                    before.times += 1;
                    last.insts = index.through(index);
                }
                _ => self.stretches.push(PathSegment { insts: index.through(index), times: 1 }),
            }
        }
    }
}

/// The places of a [`Path`].
#[derive(Clone, Debug)]
pub struct Steps<'a> {
    stretches: &'a [PathSegment],
    /// How often the first of them has been begun.
    done: u32,
    left: InstIndices,
}

impl Iterator for Steps<'_> {
    type Item = InstIndex;

    #[inline]
    fn next(&mut self) -> Option<InstIndex> {
        if self.left.len() == 0 {
            let (first, rest) = self.stretches.split_first()?;
            (self.left, self.done) = (first.insts.iter(), self.done + 1);
            if self.done == first.times {
                (self.stretches, self.done) = (rest, 0);
            }
        }
        self.left.next()
    }
}
