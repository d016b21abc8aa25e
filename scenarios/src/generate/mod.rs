//! Random programs, with branches, loops and calls, on so few registers that instructions collide.
//!
//! Each program mixes a few themes of `templates.txt`, so that the producers and the consumers of
//! a rule meet at short distances. Its values mean nothing, and its loops need not end.

mod program;
mod templates;

use decoder::{Generation, Target, isa};
pub use program::{Ending, Node, Program};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use templates::Template;

const TESTS: [&str; 6] = ["scc0", "scc1", "vccz", "vccnz", "execz", "execnz"];
const DEEPEST: u32 = 3;

/// Makes programs for one target.
#[derive(Clone, Debug)]
pub struct Generator {
    target: Target,
    /// The templates that the target has, by theme. The first theme is in every program.
    themes: Vec<Vec<Template>>,
}

/// The making of one program.
struct Making<'a> {
    target: &'a Target,
    rng: ChaCha8Rng,
    templates: Vec<&'a Template>,
    has_calls: bool,
}

impl Generator {
    /// Finds what `target` can assemble.
    pub fn new(target: Target) -> Generator {
        let mnemonics = isa::opcodes(&target).map(|opcode| opcode.mnemonic()).collect();
        let themes = templates::themes()
            .map(|lines| Vec::from_iter(lines.filter_map(|line| Template::new(line, &target, &mnemonics))));
        Generator { target, themes: themes.filter(|theme| !theme.is_empty()).collect() }
    }

    /// The templates that it draws from.
    pub fn templates(&self) -> impl Iterator<Item = &'static str> {
        self.themes.iter().flatten().map(|template| template.text)
    }

    /// The templates of all targets.
    pub fn all_templates() -> impl Iterator<Item = &'static str> {
        templates::themes().flatten()
    }

    /// The program of a seed, with about `size` instructions at most.
    pub fn program(&self, seed: u64, size: usize) -> Program {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut templates = Vec::from_iter(&self.themes[0]);
        for _ in 0..rng.random_range(1..=4) {
            templates.extend(&self.themes[rng.random_range(1..self.themes.len())]);
        }
        let ending = match rng.random_range(0..10) {
            0 => Ending::Return,
            1 if self.target.generation() >= Generation::Gfx11 => Ending::FreesVgprs,
            1 if self.target.generation() <= Generation::Gfx9 => Ending::Resume,
            _ => Ending::Plain,
        };
        let (has_calls, size) = (rng.random_bool(0.2), rng.random_range(size / 4..=size));
        let mut making = Making { target: &self.target, rng, templates, has_calls };
        let subroutine = (0..3).flat_map(|_| making.code()).collect();
        Program { target: self.target, body: making.nodes(size, 0), subroutine, ending }
    }
}

impl Making<'_> {
    fn code(&mut self) -> Vec<String> {
        let template = self.templates[self.rng.random_range(0..self.templates.len())];
        template.draw(self.target, &mut self.rng).unwrap_or_default()
    }

    fn nodes(&mut self, mut size: usize, depth: u32) -> Vec<Node> {
        let mut nodes = Vec::new();
        while size > 0 {
            size -= 1;
            let test = TESTS[self.rng.random_range(0..TESTS.len())];
            let mut part = |making: &mut Self, most: usize| {
                let taken = making.rng.random_range(0..=size.min(most));
                size -= taken;
                making.nodes(taken, depth + 1)
            };
            nodes.push(match self.rng.random_range(0..100) {
                0..4 if depth < DEEPEST => Node::If(test, part(self, 8), Vec::new()),
                4..8 if depth < DEEPEST => Node::If(test, part(self, 8), part(self, 4)),
                8..14 if depth < DEEPEST => Node::Loop(test, part(self, 16)),
                14 => Node::Enter(test, self.rng.random_range(0..3)),
                15..19 if self.has_calls && self.target.generation() >= Generation::Gfx9 => Node::Call,
                19 if self.has_calls => Node::CallUnknown,
                _ => Node::Code(self.code()),
            });
        }
        nodes
    }
}
