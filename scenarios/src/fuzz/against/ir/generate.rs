//! Makes the kernel of a seed.

use super::kernel::{Element, Kernel, Mark, Space, Step, Sync, UNIFORM, VARIABLES, Value, Width};
use super::operations::{OPERATIONS, UPDATES};
use decoder::{Feature, Target};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const DEEPEST: u32 = 3;

/// Where a step stands.
#[derive(Clone, Copy, Default)]
struct Context {
    depth: u32,
    /// Whether some work-items of the group may not execute it.
    is_divergent: bool,
    in_exchange: bool,
    in_copy: bool,
}

struct KernelBuilder {
    target: Target,
    rng: ChaCha8Rng,
    /// How many steps are still to be made.
    left: usize,
    /// The variable that was assigned last, which later steps favour.
    latest: usize,
}

impl Kernel {
    /// The kernel of a seed, with `size` steps at most.
    pub fn random(target: Target, seed: u64, size: usize) -> Kernel {
        let mut making = KernelBuilder { target, rng: ChaCha8Rng::seed_from_u64(seed), left: size, latest: UNIFORM };
        making.left = making.rng.random_range(size / 2..=size);
        let level = making.pick(&["-O0", "-O1", "-O2", "-O2", "-O2", "-O3", "-O3", "-O3"]);
        let body = making.steps(size, Context::default());
        let results = (0..VARIABLES).filter(|&variable| body.iter().any(|step| step.assigns(variable))).collect();
        Kernel { target, level, body, results }
    }
}

impl KernelBuilder {
    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.rng.random_range(0..all.len())]
    }

    fn value(&mut self, is_uniform: bool) -> Value {
        let variables = if is_uniform { UNIFORM } else { VARIABLES };
        match self.rng.random_range(0..12) {
            0 => Value::Constant(self.rng.random_range(0..64)),
            1 => Value::Constant(self.rng.random()),
            2..5 if self.latest < variables => Value::Variable(self.latest),
            _ => Value::Variable(self.rng.random_range(0..variables)),
        }
    }

    fn destination(&mut self, is_uniform: bool) -> usize {
        self.latest = self.rng.random_range(if is_uniform { 0..UNIFORM } else { UNIFORM..VARIABLES });
        self.latest
    }

    fn sync(&mut self, orders: &[&'static str]) -> Sync {
        Sync { scope: self.pick(&["wavefront", "workgroup", "workgroup", "agent", ""]), order: self.pick(orders) }
    }

    fn place(&mut self, spaces: &[Space], is_uniform: bool) -> Element {
        use Width::*;
        let space = match self.pick(spaces) {
            Space::GlobalOrLds | Space::GlobalOrPrivate if !self.target.has(Feature::Flat) => Space::Global,
            space => space,
        };
        let width = self.pick(&[Byte, Short, HighHalf, Words(1), Words(1), Words(1), Words(2), Words(4)]);
        Element { space, width, index: self.value(is_uniform) }
    }

    fn mark(&mut self, place: Element, orders: &[&'static str]) -> Mark {
        let is_shared = matches!(place.space, Space::Global | Space::Lds | Space::GlobalOrLds);
        match self.rng.random_range(0..10) {
            0 => Mark::Volatile,
            1 => Mark::Nontemporal,
            2..5 if is_shared && place.width == Width::Words(1) => Mark::Atomic(self.sync(orders)),
            _ => Mark::Plain,
        }
    }

    fn steps(&mut self, count: usize, context: Context) -> Vec<Step> {
        let mut steps = Vec::new();
        while steps.len() < count && self.left > 0 {
            self.left -= 1;
            steps.push(self.step(context));
        }
        steps
    }

    fn body(&mut self, context: Context) -> Vec<Step> {
        let count = self.rng.random_range(0..6);
        self.steps(count, Context { depth: context.depth + 1, ..context })
    }

    fn step(&mut self, context: Context) -> Step {
        use Space::*;
        const OWN: [Space; 7] = [Global, Global, Lds, Lds, Private, GlobalOrLds, GlobalOrPrivate];
        let uniform_sources = self.rng.random_bool(0.35);
        let is_uniform = uniform_sources && !context.is_divergent;
        let nests = context.depth < DEEPEST;
        let inner = Context { is_divergent: !is_uniform, ..context };
        match self.rng.random_range(0..100) {
            0..12 => {
                let place = self.place(&[Input, Input, Constant], uniform_sources);
                Step::Load { to: self.destination(is_uniform), place, mark: self.mark(place, &[]) }
            }
            12..26 => {
                let place = self.place(&OWN, uniform_sources);
                let mark = self.mark(place, &["monotonic", "acquire", "seq_cst"]);
                Step::Load { to: self.destination(false), place, mark }
            }
            26..38 => {
                let place = self.place(&OWN, uniform_sources);
                Step::Store {
                    value: self.value(false),
                    place,
                    mark: self.mark(place, &["monotonic", "release", "seq_cst"]),
                }
            }
            38..43 => Step::Atomic {
                update: &UPDATES[self.rng.random_range(0..UPDATES.len())],
                value: self.value(uniform_sources),
                place: Element { width: Width::Words(1), ..self.place(&[Global, Lds, GlobalOrLds], uniform_sources) },
                sync: self.sync(&["monotonic", "monotonic", "acquire", "release", "acq_rel", "seq_cst"]),
                to: self.rng.random_bool(0.6).then(|| self.destination(false)),
            },
            43..45 => Step::Fence(self.sync(&["acquire", "release", "acq_rel", "seq_cst"])),
            45..55 if nests => {
                Step::If { test: [(); 2].map(|()| self.value(is_uniform)), arms: [(); 2].map(|()| self.body(inner)) }
            }
            55..61 if nests => Step::Loop { turns: self.value(is_uniform), body: self.body(inner) },
            61..65 if nests && !context.is_divergent && !context.in_exchange => Step::Exchange {
                space: self.pick(&[Lds, Lds, Global]),
                value: self.value(uniform_sources),
                partner: self.value(uniform_sources),
                adds: self.rng.random_bool(0.4),
                body: self.body(Context { in_exchange: true, ..context }),
                to: self.destination(false),
            },
            65..71 if nests && !context.in_copy && self.target.has(Feature::Xdl) => Step::Copy {
                index: self.value(false),
                body: self.body(Context { in_copy: true, ..context }),
                to: self.destination(false),
            },
            _ => {
                let fits = OPERATIONS.iter().filter(|it| (it.exists)(&self.target));
                let fits = Vec::from_iter(fits.filter(|it| !(it.crosses_lanes && context.is_divergent)));
                let operation = self.pick(&fits);
                let sources = [(); 3].map(|()| self.value(uniform_sources));
                Step::Compute { to: self.destination(is_uniform && !operation.crosses_lanes), operation, sources }
            }
        }
    }
}
