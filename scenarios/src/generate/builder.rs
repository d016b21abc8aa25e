//! Draws one program.

use super::lines::{MOST_SPILLED, legalizer};
use super::templates::{REGISTERS, Template};
use super::{Ending, Form, Generator, Node, Program};
use decoder::{Feature, Inst, Reg, Regs};
use passes::memory::{Fence, Order, Request, Scope, Space};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use std::sync::Arc;

const TESTS: [&str; 6] = ["scc0", "scc1", "vccz", "vccnz", "execz", "execnz"];
const DEEPEST: u32 = 3;

pub(super) struct ProgramBuilder<'a> {
    generator: &'a Generator,
    form: Form,
    pub rng: &'a mut ChaCha8Rng,
    templates: Vec<&'a Template>,
    /// The share of its instructions that touch nothing, and so only put distance between the others.
    filler_share: f64,
    has_calls: bool,
    has_fences: bool,
    has_spills: bool,
}

/// Where nodes stand.
#[derive(Clone, Copy)]
struct Nesting {
    depth: u32,
    /// Whether every wave of a kernel comes here equally often.
    is_uniform: bool,
}

impl<'a> ProgramBuilder<'a> {
    pub fn new(generator: &'a Generator, form: Form, rng: &'a mut ChaCha8Rng) -> ProgramBuilder<'a> {
        let suits = |template: &&Template| form == Form::Fragment || template.suits_kernels;
        let themes = Vec::from_iter(generator.themes.iter().filter(|(_, theme)| theme.iter().any(|it| suits(&it))));
        let mut templates = Vec::from_iter(&generator.always);
        for _ in 0..rng.random_range(1..=4) {
            templates.extend(themes[rng.random_range(0..themes.len())].1.iter().filter(suits));
        }
        let filler_share = [0.0, 0.1, 0.1, 0.4][rng.random_range(0..4)];
        let (has_calls, has_fences) = (rng.random_bool(0.2), generator.has_waits && rng.random_bool(0.15));
        let has_spills = generator.has_waits && form == Form::Kernel && rng.random_bool(0.15);
        ProgramBuilder { generator, form, rng, templates, filler_share, has_calls, has_fences, has_spills }
    }

    pub fn program(&mut self, size: usize) -> Program {
        let (target, is_fragment) = (self.generator.target, self.form == Form::Fragment);
        let ending = match self.rng.random_range(0..10) {
            0 if is_fragment => Ending::Return,
            1 if target.has(Feature::DeallocVgprs) => Ending::FreesVgprs,
            1 if target.has(Feature::Vskip) && is_fragment => Ending::Resume,
            2 if target.has(Feature::RfeRestore) && is_fragment => Ending::Restore,
            _ => Ending::Plain,
        };
        let size = self.rng.random_range(size / 4..=size);
        let subroutine = (0..if self.has_calls { 3 } else { 0 }).map(|_| self.code(false)).collect();
        let body = self.nodes(size, Nesting { depth: 0, is_uniform: true });
        let harness = (!is_fragment).then(|| Arc::clone(&self.generator.harness));
        Program { target, body, subroutine, ending, harness }
    }

    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.rng.random_range(0..all.len())]
    }

    fn draw(&mut self, template: &Template) -> Vec<Inst> {
        template.draw(&self.generator.target, self.form, self.rng).unwrap_or_default()
    }

    pub fn filler(&mut self) -> Node {
        let fillers = &self.generator.fillers;
        let filler = &fillers[self.rng.random_range(0..fillers.len())];
        Node::Code(self.draw(filler))
    }

    /// A load, `count` more operations on its counter, and a use of the load.
    pub fn burst(&mut self, template: &Template, count: u8) -> Vec<Node> {
        let insts = template.draw_burst(&self.generator.target, self.form, self.rng, count);
        insts.into_iter().flatten().map(|inst| Node::Code(vec![inst])).collect()
    }

    fn code(&mut self, is_uniform: bool) -> Node {
        let template = self.templates[self.rng.random_range(0..self.templates.len())];
        let would_hang = template.has_barrier && self.form == Form::Kernel && !is_uniform;
        if would_hang || self.rng.random_bool(self.filler_share) {
            return self.filler();
        }
        let insts = self.draw(template);
        match insts[..] {
            [access] if self.has_fences && self.rng.random_bool(0.3) => self.marked(access),
            _ => Node::Code(insts),
        }
    }

    fn marked(&mut self, access: Inst) -> Node {
        let sync = Request::sync(self.pick(Order::ALL), self.pick(Scope::ALL));
        let request = self.pick(&[sync, sync, Request::VOLATILE, Request::NONTEMPORAL]);
        match legalizer(&self.generator.target).access(&access, request) {
            Ok(_) => Node::Marked(Box::new(access), request),
            Err(_) => Node::Code(vec![access]),
        }
    }

    fn fence(&mut self) -> Node {
        let space = Space::ALL.choose(self.rng).copied().filter(|_| self.rng.random_bool(0.3));
        Node::Fence(Fence { order: self.pick(&Order::ALL[1..]), scope: self.pick(Scope::ALL), space })
    }

    fn spill(&mut self, body: Vec<Node>) -> Node {
        let files = [Reg::sgpr, Reg::vgpr, Reg::agpr];
        let has_agprs = self.generator.target.has(Feature::Agprs);
        let (file, count) = (self.pick(&files[..2 + usize::from(has_agprs)]), self.pick(&[1, 1, 2, MOST_SPILLED]));
        let first = count * self.rng.random_range(0..REGISTERS / count);
        // A large slot pushes later ones past what an instruction's offset can reach.
        let bytes = if self.rng.random_bool(0.02) { 4100 } else { 4 * count };
        Node::Spill(Regs::new(file(first as u16), count as u16), bytes, body)
    }

    /// A branch whose offset is, or by a repair becomes, about the one that gfx10.1 gets wrong.
    fn long_jump(&mut self, test: &'static str) -> Node {
        let length = if self.rng.random_bool(0.1) { self.rng.random_range(56..=63) } else { 0 };
        let mut arm = Vec::from_iter((0..length).map(|_| self.filler()));
        arm.extend([self.code(false), self.code(false)]);
        Node::If(test, arm, Vec::new())
    }

    fn nodes(&mut self, mut size: usize, Nesting { depth, is_uniform }: Nesting) -> Vec<Node> {
        let is_fragment = self.form == Form::Fragment;
        let mut nodes = Vec::new();
        while size > 0 {
            size -= 1;
            let test = self.pick(&TESTS);
            let mut part = |builder: &mut Self, most: usize, is_uniform| {
                let taken = builder.rng.random_range(0..=size.min(most));
                size -= taken;
                builder.nodes(taken, Nesting { depth: depth + 1, is_uniform })
            };
            nodes.push(match self.rng.random_range(0..100) {
                0..3 if depth < DEEPEST => Node::If(test, part(self, 8, false), Vec::new()),
                3..7 if depth < DEEPEST => Node::If(test, part(self, 8, false), part(self, 4, false)),
                7..9 if depth < DEEPEST => Node::Divergent(part(self, 8, false)),
                9..14 if depth < DEEPEST => Node::Loop(test, part(self, 16, is_uniform)),
                14 if is_fragment => Node::Enter(test, self.rng.random_range(0..3)),
                15..19 if self.has_calls && self.generator.target.has(Feature::ScalarCall) => Node::Call,
                19 if self.has_calls && is_fragment => Node::CallUnknown,
                20..24 if self.has_fences => self.fence(),
                24 if depth == 0 && self.generator.target.has(Feature::BranchOffsetBug) => self.long_jump(test),
                25..30 if self.has_spills && depth < DEEPEST => {
                    let body = part(self, 8, is_uniform);
                    self.spill(body)
                }
                _ => self.code(is_uniform),
            });
        }
        nodes
    }
}
