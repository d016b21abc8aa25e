//! A random kernel as a tree, and the smaller trees that it shrinks to.
//!
//! Any such tree is free of races. A work-item writes only its own memory, but in [`Step::Exchange`], which has its
//! barriers within it. Shrinking only deletes, hoists and puts constants for variables, so uniform control stays so.

use super::operations::{Operation, Update};
use crate::generate::sublists;
use decoder::Target;

/// How many variables a work-item has.
pub const VARIABLES: usize = 12;
/// So many of them, from the first on, are the same in a whole workgroup.
pub const UNIFORM: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Variable(usize),
    Constant(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// The input buffer, which nothing writes.
    Input,
    /// A table in the code object, with the first words of the input.
    Constant,
    /// The work-item's own bytes of the output buffer, of LDS or of its stack.
    Global,
    Lds,
    Private,
    /// A flat pointer, to its global bytes or, if bit 8 of the index is set, to those in LDS or on the stack.
    GlobalOrLds,
    GlobalOrPrivate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Byte,
    Short,
    /// 16 bits, to or from the upper half of a variable.
    HighHalf,
    /// One, two or four words. A load adds them up, with weights; a store counts up from its value.
    Words(u32),
}

impl Width {
    pub fn bytes(self) -> u32 {
        match self {
            Width::Byte => 1,
            Width::Short | Width::HighHalf => 2,
            Width::Words(count) => 4 * count,
        }
    }
}

/// An element of a space. The index wraps around.
#[derive(Clone, Copy, Debug)]
pub struct Element {
    pub space: Space,
    pub width: Width,
    pub index: Value,
}

/// An ordering with its scope, as IR spells them.
#[derive(Clone, Copy, Debug)]
pub struct Sync {
    pub scope: &'static str,
    pub order: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub enum Mark {
    Plain,
    Volatile,
    Nontemporal,
    Atomic(Sync),
}

#[derive(Clone, Debug)]
pub enum Step {
    Compute {
        to: usize,
        operation: &'static Operation,
        sources: [Value; 3],
    },
    Load {
        to: usize,
        place: Element,
        mark: Mark,
    },
    Store {
        value: Value,
        place: Element,
        mark: Mark,
    },
    Atomic {
        to: Option<usize>,
        update: &'static Update,
        value: Value,
        place: Element,
        sync: Sync,
    },
    Fence(Sync),
    /// The first arm where the first value is below the second.
    If {
        test: [Value; 2],
        arms: [Vec<Step>; 2],
    },
    /// One to four turns, by the low bits of the value.
    Loop {
        turns: Value,
        body: Vec<Step>,
    },
    /// Each work-item publishes a value in LDS or global memory. After the body it reads that of a partner; or, if it
    /// `adds`, it has added its value to the partner's and reads its own.
    Exchange {
        to: usize,
        space: Space,
        value: Value,
        partner: Value,
        adds: bool,
        body: Vec<Step>,
    },
    /// Starts a copy of an input word into LDS, and after the body reads it there.
    Copy {
        to: usize,
        index: Value,
        body: Vec<Step>,
    },
}

impl Step {
    pub fn bodies(&self) -> &[Vec<Step>] {
        match self {
            Step::If { arms, .. } => arms,
            Step::Loop { body, .. } | Step::Exchange { body, .. } | Step::Copy { body, .. } => {
                std::slice::from_ref(body)
            }
            _ => &[],
        }
    }

    /// The values that it reads, and its bodies.
    fn parts(&mut self) -> (Vec<&mut Value>, &mut [Vec<Step>]) {
        match self {
            Step::Compute { sources, .. } => (sources.iter_mut().collect(), &mut []),
            Step::Load { place, .. } => (vec![&mut place.index], &mut []),
            Step::Store { value, place, .. } | Step::Atomic { value, place, .. } => {
                (vec![value, &mut place.index], &mut [])
            }
            Step::Fence(_) => (Vec::new(), &mut []),
            Step::If { test, arms } => (test.iter_mut().collect(), arms),
            Step::Loop { turns: value, body } | Step::Copy { index: value, body, .. } => {
                (vec![value], std::slice::from_mut(body))
            }
            Step::Exchange { value, partner, body, .. } => (vec![value, partner], std::slice::from_mut(body)),
        }
    }

    /// Whether it, or a step within it, may change a variable.
    pub fn assigns(&self, variable: usize) -> bool {
        let own = match *self {
            Step::Compute { to, .. } | Step::Load { to, .. } | Step::Exchange { to, .. } | Step::Copy { to, .. } => {
                Some(to)
            }
            Step::Atomic { to, .. } => to,
            _ => None,
        };
        own == Some(variable) || self.bodies().iter().flatten().any(|step| step.assigns(variable))
    }
}

/// A kernel in LLVM IR that ends, has no race and no undefined value.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The chip and its modes.
    pub target: Target,
    /// llc's option for the level of optimization.
    pub(super) level: &'static str,
    pub(super) body: Vec<Step>,
    /// The variables that it stores at its end.
    pub(super) results: Vec<usize>,
}

impl Kernel {
    /// Kernels that are one step simpler, the simplest first.
    pub fn smaller(&self) -> Vec<Kernel> {
        let with_body = |body| Kernel { body, ..self.clone() };
        let fewer_results = sublists(&self.results).map(|results| Kernel { results, ..self.clone() });
        let (pruned, plainer) = (rewritten(&self.body, &pruned), rewritten(&self.body, &plainer));
        pruned.into_iter().map(with_body).chain(fewer_results).chain(plainer.into_iter().map(with_body)).collect()
    }
}

fn with(steps: &[Step], at: usize, new: &[Step]) -> Vec<Step> {
    [&steps[..at], new, &steps[at + 1..]].concat()
}

/// With steps deleted, or a step's bodies in its place.
fn pruned(steps: &[Step]) -> Vec<Vec<Step>> {
    let nested = (0..steps.len()).filter(|&at| !steps[at].bodies().is_empty());
    sublists(steps).chain(nested.map(|at| with(steps, at, &steps[at].bodies().concat()))).collect()
}

/// With a constant for a variable.
fn plainer(steps: &[Step]) -> Vec<Vec<Step>> {
    let mut all = Vec::new();
    for (at, step) in steps.iter().enumerate() {
        for source in 0..step.clone().parts().0.len() {
            let mut step = step.clone();
            if std::mem::replace(step.parts().0[source], Value::Constant(1)) != Value::Constant(1) {
                all.push(with(steps, at, &[step]));
            }
        }
    }
    all
}

/// Every result of `change` on this list, and then on each list within it.
fn rewritten(steps: &[Step], change: &dyn Fn(&[Step]) -> Vec<Vec<Step>>) -> Vec<Vec<Step>> {
    let mut all = change(steps);
    for (at, step) in steps.iter().enumerate() {
        for (number, body) in step.bodies().iter().enumerate() {
            for body in rewritten(body, change) {
                let mut step = step.clone();
                step.parts().1[number] = body;
                all.push(with(steps, at, &[step]));
            }
        }
    }
    all
}
