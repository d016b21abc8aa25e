//! Finds the hazards of a large launch from the paths of its waves, so that it can take the quicker clock.
//!
//! A hazard depends on the path alone, and most waves share theirs. So a timed [`Wave`] walks each path once, and a
//! [`PathTree`] keeps what that ran into. A wave looks its stretch of code up there when it leaves it, by a jump or by its
//! end. That is too late to give the consumer an old value, so a hazard that calls for one has the run abandoned.
//!
//! The walk takes every instruction of a stretch to issue. That holds since a kernel that sets VSKIP never takes that clock.

use super::FaultLog;
use super::hazards::{Hazard, Latest};
use crate::execute::code::Code;
use crate::execute::{Context, NewWorkgroup, Observer};
use crate::schedule::Latencies;
use crate::wave::Wave;
use analysis::flow::{Exit, InstIndex, Step};
use hardware::counters::Queue;
use hardware::hazards::Exposure;
use std::ops::RangeInclusive;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Each takes up to about 10 KiB. A wave that finds the tree full walks the rest of its path by itself.
const MOST_NODES: usize = 2048;

/// Instructions that a wave has executed with no jump between them.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stretch {
    first: InstIndex,
    /// The one that follows the last.
    end: InstIndex,
}

/// No hazard depends on how long memory takes.
struct NoLatency;

impl Latencies for NoLatency {
    fn latency(&mut self, _: InstIndex, _: Queue, _: RangeInclusive<u32>) -> u64 {
        0
    }
}

/// The hazards that are open at the end of a path.
#[derive(Clone)]
struct Walker {
    wave: Wave,
    latest: Latest,
}

impl Walker {
    /// Goes on through `stretch`, and gives `found` what it runs into.
    fn pass(&mut self, code: &Code, stretch: Stretch, mut found: impl FnMut(Hazard)) {
        let (program, mut index) = (code.facts.program(), stretch.first);
        while index != stretch.end {
            let decoded = &code.insts[index];
            let exit = if decoded.ends_wave() { Exit::End } else { Exit::Local };
            let op = program.as_written(Step { index, inst: &program.graph.insts[index], exit });
            self.wave.issue(program, op, &mut NoLatency, &mut |violation| {
                Hazard::of_violation(code, Some(&self.latest), violation).into_iter().for_each(&mut found);
            });
            self.latest.add(index);
            index = decoded.next;
        }
    }
}

/// A path from the kernel's entry.
struct Node {
    /// The last stretch of the path, and the hazards whose consumers are in that.
    stretch: Stretch,
    hazards: Vec<Hazard>,
    walker: Walker,
    /// One of the paths that are a stretch longer.
    child: OnceLock<Box<Node>>,
    /// Another path that differs only in its last stretch.
    sibling: OnceLock<Box<Node>>,
}

impl Node {
    fn new(code: &Code, mut walker: Walker, stretch: Stretch) -> Node {
        let mut hazards = Vec::new();
        walker.pass(code, stretch, |hazard| hazards.push(hazard));
        Node { stretch, hazards, walker, child: OnceLock::new(), sibling: OnceLock::new() }
    }
}

/// The paths that the waves of a run have taken, on any thread. No result depends on which it has.
pub struct PathTree {
    root: Node,
    nodes: AtomicUsize,
}

impl PathTree {
    pub fn new(code: &Code) -> PathTree {
        let target = &code.kernel.graph.target;
        let mut wave = Wave::new(target);
        wave.restart(Exposure::at_entry(target, true));
        let nothing = Stretch { first: code.entry, end: code.entry };
        PathTree { root: Node::new(code, Walker { wave, latest: Latest::default() }, nothing), nodes: 0.into() }
    }

    /// The path that goes on from `parent` through `stretch`, unless it is new and there is no room for it.
    fn extend<'t>(&self, code: &Code, parent: &'t Node, stretch: Stretch) -> Option<&'t Node> {
        let mut link = &parent.child;
        loop {
            if link.get().is_none() && self.nodes.fetch_add(1, Ordering::Relaxed) >= MOST_NODES {
                return None;
            }
            let node = link.get_or_init(|| Box::new(Node::new(code, parent.walker.clone(), stretch)));
            if node.stretch == stretch {
                return Some(node);
            }
            link = &node.sibling;
        }
    }
}

/// The path of a wave up to its latest jump.
enum Path<'r> {
    Shared(&'r Node),
    Own(Box<Walker>),
}

pub struct PathHazards<'r> {
    log: &'r FaultLog,
    /// Without one this does nothing, and hazards are left to the clock.
    tree: Option<&'r PathTree>,
    /// For each wave slot, the path and the instruction that follows it, until the wave ends.
    waves: Vec<Option<(Path<'r>, InstIndex)>>,
}

impl<'r> PathHazards<'r> {
    pub fn new(log: &'r FaultLog, tree: Option<&'r PathTree>, wave_slots: u32) -> PathHazards<'r> {
        PathHazards { log, tree, waves: (0..wave_slots).map(|_| None).collect() }
    }

    /// Reports the hazards of the wave's latest stretch, which `end` follows, and gives its path with that.
    #[inline(never)]
    fn finish_stretch(&mut self, cx: &Context, end: InstIndex) -> Option<Path<'r>> {
        let (path, first) = self.waves[cx.wave.slot].take()?;
        let (log, stretch) = (self.log, Stretch { first, end });
        let report = |hazard: Hazard| {
            log.add(hazard.fault(log, cx));
            if hazard.gives_old_value {
                log.is_abandoned.set(true);
            }
        };
        let mut walker = match path {
            Path::Own(walker) => walker,
            Path::Shared(parent) => match self.tree?.extend(cx.code, parent, stretch) {
                Some(node) => {
                    node.hazards.iter().copied().for_each(report);
                    return Some(Path::Shared(node));
                }
                None => Box::new(parent.walker.clone()),
            },
        };
        walker.pass(cx.code, stretch, report);
        Some(Path::Own(walker))
    }
}

impl Observer for PathHazards<'_> {
    fn workgroup_starts(&mut self, workgroup: &NewWorkgroup) {
        for wave in workgroup.waves {
            self.waves[wave.slot] = self.tree.map(|tree| (Path::Shared(&tree.root), wave.pc));
        }
    }

    #[inline]
    fn jumps(&mut self, cx: &Context) {
        if self.tree.is_some() {
            let path = self.finish_stretch(cx, cx.code.insts[cx.index].next);
            self.waves[cx.wave.slot] = path.map(|path| (path, cx.wave.pc));
        }
    }

    fn ends_program(&mut self, cx: &Context) {
        self.finish_stretch(cx, cx.wave.pc);
    }

    /// This finds a stretch unfinished only if the run has stopped.
    fn wave_ends(&mut self, cx: &mut Context) {
        self.finish_stretch(cx, cx.wave.pc);
    }
}
