//! Random programs, with branches, loops and calls, on so few registers that instructions collide.
//!
//! Each program mixes a few themes of `templates.txt`, so that the producers and the consumers of
//! a rule meet at short distances.

mod builder;
mod kernel;
mod lines;
mod pipeline;
mod program;
mod steering;
mod templates;

use builder::ProgramBuilder;
use decoder::{Inst, Setting, Target, WaveSize, isa};
use kernel::Harness;
pub use lines::{target_line, target_words};
pub use pipeline::{Pipeline, PipelineCode, PipelineGenerator};
pub use program::{Ending, Node, Program, sublists};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use std::sync::{Arc, OnceLock};
pub use steering::{Drawn, Steered};
pub(crate) use steering::{VERIFICATION, is_beyond_repair};
use templates::Template;
pub(crate) use templates::is_barrier;

/// One chip of each family.
const CHIPS: [&str; 17] = [
    "gfx600", "gfx700", "gfx803", "gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030",
    "gfx1100", "gfx1151", "gfx1170", "gfx1200", "gfx1250", "gfx1310",
];

/// One chip of each family, in each wave size, and with xnack both off and on where it has the choice.
pub fn targets() -> Vec<Target> {
    let chips = CHIPS.map(|name| name.parse::<Target>().expect("these are chips"));
    let sized = chips.into_iter().flat_map(|chip| [WaveSize::Wave32, WaveSize::Wave64].map(|it| chip.with_wave(it)));
    let with_xnack = |target: Target| {
        let settings = if target.xnack == Setting::Any { vec![Setting::Off, Setting::On] } else { vec![target.xnack] };
        settings.into_iter().map(move |xnack| Target { xnack, ..target })
    };
    sized.flatten().flat_map(with_xnack).collect()
}

/// The two kinds of program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// It can be launched: its addresses are valid, it ends, and it has no race.
    Kernel,
    /// Only its paths count. Its values mean nothing, so it may hold any instruction and any control flow.
    Fragment,
}

/// Makes programs for one target.
#[derive(Clone, Debug)]
pub struct Generator {
    target: Target,
    harness: Arc<Harness>,
    /// The templates that the target has: those of the harness and those in every program, then the others by theme.
    fixed: Vec<Template>,
    fillers: Vec<Template>,
    bursts: Vec<Template>,
    always: Vec<Template>,
    themes: Vec<(&'static str, Vec<Template>)>,
    has_waits: bool,
}

impl Generator {
    /// Finds what `target` can assemble.
    pub fn new(target: Target) -> Generator {
        let mnemonics = isa::opcodes(&target).map(|opcode| opcode.mnemonic()).collect();
        let mut themes = Vec::from_iter(templates::sections().map(|(name, lines)| {
            (name, Vec::from_iter(lines.filter_map(|line| Template::new(line, name, &target, &mnemonics))))
        }));
        let [set_up, results, fillers, bursts, always] = std::array::from_fn(|_| themes.remove(0).1);
        themes.retain(|(_, theme)| !theme.is_empty());
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let mut insts = |all: &[Template]| -> Vec<Inst> {
            all.iter().filter_map(|template| template.draw(&target, Form::Kernel, &mut rng)).flatten().collect()
        };
        let harness = Arc::new(Harness::new(&target, insts(&set_up), insts(&results)));
        Generator {
            target,
            harness,
            fixed: [set_up, results].concat(),
            fillers,
            bursts,
            always,
            themes,
            has_waits: true,
        }
    }

    /// For another compiler: its programs have no waits or nops of their own, and no pseudo-instructions.
    #[must_use]
    pub fn without_waits(mut self) -> Generator {
        self.themes.retain(|(name, _)| *name != "waits");
        Generator { has_waits: false, ..self }
    }

    /// The templates that it draws from.
    pub fn templates(&self) -> impl Iterator<Item = &'static str> {
        let lists = [&self.fixed, &self.fillers, &self.bursts, &self.always];
        lists.into_iter().chain(self.themes.iter().map(|theme| &theme.1)).flatten().map(|template| template.text)
    }

    /// The templates of all targets.
    pub fn all_templates() -> impl Iterator<Item = &'static str> {
        templates::sections().flat_map(|(_, lines)| lines)
    }

    /// The fragment of a seed, with about `size` instructions at most.
    pub fn program(&self, seed: u64, size: usize) -> Program {
        self.program_of(Form::Fragment, seed, size)
    }

    /// The same in either form. A kernel also sets up its registers and stores its results.
    pub fn program_of(&self, form: Form, seed: u64, size: usize) -> Program {
        ProgramBuilder::new(self, form, &mut ChaCha8Rng::seed_from_u64(seed)).program(size)
    }

    /// Endless programs of both forms, each aimed at what those before it have covered least.
    pub fn steered(&self, seed: u64, size: usize) -> Steered<'_> {
        Steered::new(self, seed, size)
    }
}

/// A generator for each of some targets, made when it is first needed.
pub struct Generators<G = Generator> {
    make: fn(Target) -> G,
    all: Vec<(Target, OnceLock<G>)>,
}

impl<G> Generators<G> {
    /// `make` is [`Generator::new`] or the like.
    pub fn new(targets: &[Target], make: fn(Target) -> G) -> Generators<G> {
        Generators { make, all: targets.iter().map(|&target| (target, OnceLock::new())).collect() }
    }

    /// The generator of a target, if that is one of them.
    pub fn get(&self, target: Target) -> Option<&G> {
        let (_, generator) = self.all.iter().find(|(known, _)| *known == target)?;
        Some(generator.get_or_init(|| (self.make)(target)))
    }
}
