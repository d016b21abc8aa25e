//! A generated program, and the smaller programs that it shrinks to.

use super::kernel::{self, Harness};
use super::templates::is_barrier;
use decoder::asm::{self, SourceFile};
use decoder::{Inst, Module, Regs, Target, WorkgroupSize};
use passes::Code;
use passes::memory::{Fence, Request};
use quickcheck::{Arbitrary, Gen};
use sim::run::Dispatch;
use std::fmt;
use std::sync::Arc;

/// A part of a program. Each string is what `s_cbranch_` is followed by, such as `scc1`.
#[derive(Clone, Debug)]
pub enum Node {
    /// Instructions that belong together.
    Code(Vec<Inst>),
    /// A `fence` pseudo-instruction, which the legalizer lowers.
    Fence(Fence),
    /// An access with `sync(...)`, `volatile` or `nontemporal`.
    Marked(Box<Inst>, Request),
    /// A `spill` of registers to a slot of so many bytes, a body that may overwrite them, and their `restore`.
    Spill(Regs, u32, Vec<Node>),
    /// The first arm, unless the condition holds; then the second.
    If(&'static str, Vec<Node>, Vec<Node>),
    /// A body for those lanes that VCC selects.
    Divergent(Vec<Node>),
    /// A body that is repeated: in a kernel a few times, in a fragment while the condition holds.
    Loop(&'static str, Vec<Node>),
    /// A jump to the start of the program's loop with this number, if it has one: from within, a
    /// second back edge, and from outside, a second way in.
    Enter(&'static str, usize),
    /// A call of the program's subroutine.
    Call,
    /// A call of code that the program doesn't hold.
    CallUnknown,
}

/// How a program ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// With `s_endpgm`, and nothing special before it.
    Plain,
    /// It frees its VGPRs first, from gfx11 on.
    FreesVgprs,
    /// It is a callable function, and returns.
    Return,
    /// It is a trap handler, which sets TRAPSTS and resumes the wave, up to gfx9.
    Resume,
    /// The same with `s_rfe_restore_b64`, on gfx8 and gfx9.
    Restore,
}

/// A valid program, though as a rule one that lacks waits and nops. It prints as a case file.
#[derive(Clone)]
pub struct Program {
    /// The chip and its modes.
    pub target: Target,
    /// Its instructions and control flow, in order.
    pub body: Vec<Node>,
    /// What [`Node::Call`] runs.
    pub subroutine: Vec<Node>,
    /// What follows the code.
    pub ending: Ending,
    /// A kernel has one.
    pub(super) harness: Option<Arc<Harness>>,
}

impl Node {
    /// The lists of nodes in it.
    fn arms(&self) -> impl Iterator<Item = &Vec<Node>> {
        match self {
            Node::If(_, first, second) => [Some(first), Some(second)],
            Node::Divergent(body) | Node::Loop(_, body) | Node::Spill(.., body) => [Some(body), None],
            _ => [None, None],
        }
        .into_iter()
        .flatten()
    }

    fn with_arm(&self, number: usize, arm: Vec<Node>) -> Node {
        match self {
            Node::If(test, _, second) if number == 0 => Node::If(test, arm, second.clone()),
            Node::If(test, first, _) => Node::If(test, first.clone(), arm),
            Node::Divergent(_) => Node::Divergent(arm),
            Node::Loop(test, _) => Node::Loop(test, arm),
            &Node::Spill(regs, bytes, _) => Node::Spill(regs, bytes, arm),
            other => other.clone(),
        }
    }

    /// Whether `select` holds for it, or for any node in it.
    pub fn has(&self, select: &impl Fn(&Node) -> bool) -> bool {
        select(self) || self.arms().flatten().any(|node| node.has(select))
    }

    pub(super) fn count(&self, select: &impl Fn(&Node) -> bool) -> usize {
        usize::from(select(self)) + self.arms().flatten().map(|node| node.count(select)).sum::<usize>()
    }

    pub(super) fn is_barrier(&self) -> bool {
        matches!(self, Node::Code(insts) if insts.iter().any(is_barrier))
    }
}

impl Program {
    /// Its text as a file, and the options that assemble it.
    pub fn source(&self) -> (SourceFile, asm::Options) {
        (SourceFile::new("generated.s", self.to_string().into_bytes()), kernel::options(&self.target))
    }

    /// Whether `select` holds for any of its nodes.
    pub fn has(&self, select: impl Fn(&Node) -> bool) -> bool {
        self.body.iter().chain(&self.subroutine).any(|node| node.has(&select))
    }

    /// Whether `fix` has anything to lower in it.
    pub fn has_pseudos(&self) -> bool {
        self.has(|node| matches!(node, Node::Fence(_) | Node::Marked(..) | Node::Spill(..)))
    }

    /// How to launch it, unless it is a fragment. It has two waves if it has a barrier.
    pub fn dispatch(&self) -> Option<Dispatch<'_>> {
        let waves = 1 + u32::from(self.has(Node::is_barrier));
        Some(self.harness.as_ref()?.dispatch(waves * self.target.lanes()))
    }

    /// The work-items of its workgroup: one wave for a kernel with no barrier, and two for a fragment. A kernel with a
    /// barrier states none, so that `verify` asks for a wait before each barrier, as `fix` adds one.
    pub fn stated_size(&self) -> Option<u32> {
        match self.harness {
            Some(_) => (!self.has(Node::is_barrier)).then(|| self.target.lanes()),
            None => Some(2 * self.target.lanes()),
        }
    }

    /// `code`, which is some form of the program, as a module that states that size. The proof for LDS then need not
    /// try every larger one.
    pub fn module_of(&self, code: &Code) -> Module {
        let mut module = code.module();
        if let Some(items) = self.stated_size() {
            module.functions[0].workgroup = WorkgroupSize::Exactly([items, 1, 1]);
        }
        module
    }

    /// Programs that are one step simpler, the simplest first.
    pub fn smaller(&self) -> impl Iterator<Item = Program> + '_ {
        // A kernel becomes a fragment: without its set-up and its results, or with them as nodes that can go.
        let fragments = self.harness.iter().flat_map(|harness| {
            let nodes = |insts: &[Inst]| Vec::from_iter(insts.iter().map(|&inst| Node::Code(vec![inst])));
            let whole = [nodes(&harness.set_up), self.body.clone(), nodes(&harness.results)].concat();
            [self.body.clone(), whole].map(|body| Program { body, harness: None, ..self.clone() })
        });
        let with = |body, subroutine| Program { body, subroutine, harness: self.harness.clone(), ..*self };
        let plain = (self.ending != Ending::Plain).then(|| Program { ending: Ending::Plain, ..self.clone() });
        let is_kernel = self.harness.is_some();
        fragments
            .chain(smaller(&self.body, is_kernel).map(move |body| with(body, self.subroutine.clone())))
            .chain(smaller(&self.subroutine, is_kernel).map(move |subroutine| with(self.body.clone(), subroutine)))
            .chain(plain)
    }
}

/// A position in a list. It doesn't shrink itself, so a list of them shrinks by losing some.
#[derive(Clone)]
struct Position(usize);

impl Arbitrary for Position {
    fn arbitrary(source: &mut Gen) -> Position {
        Position(usize::arbitrary(source))
    }
}

/// What quickcheck shrinks a list to: none of it, then all but a half, all but a quarter, and so on.
pub fn sublists<T: Clone>(items: &[T]) -> impl Iterator<Item = Vec<T>> + '_ {
    let places = Vec::from_iter((0..items.len()).map(Position)).shrink();
    // Where its steps don't divide the list, quickcheck would leave the last items alone.
    let last = items.split_last().map(|(_, rest)| rest.to_vec());
    places.map(|places| places.iter().map(|place| items[place.0].clone()).collect()).chain(last)
}

fn smaller(nodes: &[Node], is_kernel: bool) -> Box<dyn Iterator<Item = Vec<Node>> + '_> {
    let simpler = nodes.iter().enumerate().flat_map(move |(at, node)| {
        let unwrapped = match node {
            Node::Marked(access, _) => Some(vec![Node::Code(vec![**access])]),
            // In a kernel, one instruction of several may rely on the others for its address or its barrier.
            Node::Code(insts) if insts.len() > 1 && !is_kernel => {
                Some(insts.iter().map(|&inst| Node::Code(vec![inst])).collect())
            }
            _ => node.arms().next().map(|_| node.arms().flatten().cloned().collect()),
        };
        let arms = node.arms().enumerate();
        let inner = arms
            .flat_map(move |(number, arm)| smaller(arm, is_kernel).map(move |arm| vec![node.with_arm(number, arm)]));
        unwrapped.into_iter().chain(inner).map(move |new| [&nodes[..at], &new, &nodes[at + 1..]].concat())
    });
    Box::new(sublists(nodes).chain(simpler))
}

/// As its text, which is what a failing property should show.
impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}
