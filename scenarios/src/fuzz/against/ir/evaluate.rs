//! The reference: what a kernel must leave in its output, computed from its tree with no compiler or simulator.
//!
//! The kernel has no race, so any schedule gives that result. Here a workgroup goes through each step together.

use super::kernel::{Element, Kernel, Space, Step, UNIFORM, VARIABLES, Value, Width};
use super::operations::View;
use super::{ALL_ITEMS, GROUPS, ITEMS, OUTPUT_BYTES, OWN_BYTES, RESULTS, SHARED, SIZE_ARGUMENT, input, input_word};

struct Workgroup<'a> {
    /// The place in the grid of its first work-item.
    first: usize,
    lanes: usize,
    variables: [[u32; ITEMS]; VARIABLES],
    input: &'a [u8],
    output: &'a mut [u8],
    lds: [u8; OWN_BYTES * ITEMS],
    private: [u8; OWN_BYTES * ITEMS],
}

impl Kernel {
    /// The output buffer after the whole grid has run.
    pub(super) fn evaluate(&self) -> Vec<u8> {
        let (input, mut output) = (input(), vec![0; OUTPUT_BYTES]);
        for group in 0..GROUPS {
            let first = group * ITEMS;
            let start = |variable, item| {
                let base = if variable < UNIFORM { group as u32 + SIZE_ARGUMENT } else { (first + item) as u32 };
                base.wrapping_mul(super::factor(variable))
            };
            let mut workgroup = Workgroup {
                first,
                lanes: if self.target.is_wave64() { 64 } else { 32 },
                variables: std::array::from_fn(|variable| std::array::from_fn(|item| start(variable, item))),
                input: &input,
                output: &mut output,
                lds: [0; _],
                private: [0; _],
            };
            workgroup.steps(&self.body, &Vec::from_iter(0..ITEMS));
            for &variable in &self.results {
                workgroup.publish(RESULTS + 4 * ALL_ITEMS * variable, workgroup.variables[variable]);
            }
        }
        output
    }
}

impl Workgroup<'_> {
    fn values(&self, value: Value) -> [u32; ITEMS] {
        match value {
            Value::Variable(variable) => self.variables[variable],
            Value::Constant(constant) => [constant; ITEMS],
        }
    }

    /// Writes the workgroup's part of an array in the output that has a word for each work-item.
    fn publish(&mut self, array: usize, words: [u32; ITEMS]) {
        self.output[array + 4 * self.first..][..4 * ITEMS].copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
    }

    fn index(&self, place: Element, item: usize) -> usize {
        match place.index {
            Value::Variable(variable) => self.variables[variable][item] as usize,
            Value::Constant(constant) => constant as usize,
        }
    }

    fn offset(&self, place: Element, item: usize) -> usize {
        self.index(place, item).wrapping_mul(place.width.bytes() as usize) % super::bytes_of(place.space)
    }

    /// A work-item's own bytes, from a place on.
    fn own(&mut self, place: Element, item: usize) -> &mut [u8] {
        let start = OWN_BYTES * item + self.offset(place, item);
        match (place.space, self.index(place, item) & 256 != 0) {
            (Space::Lds, _) | (Space::GlobalOrLds, true) => &mut self.lds[start..],
            (Space::Private, _) | (Space::GlobalOrPrivate, true) => &mut self.private[start..],
            _ => &mut self.output[OWN_BYTES * self.first + start..],
        }
    }

    fn load(&mut self, place: Element, item: usize, old: u32) -> u32 {
        let bytes = match place.space {
            Space::Input | Space::Constant => &self.input[self.offset(place, item)..],
            _ => self.own(place, item),
        };
        let number = |bytes: &[u8]| bytes.iter().rfold(0, |number, &byte| number << 8 | u32::from(byte));
        let bytes = &bytes[..place.width.bytes() as usize];
        match place.width {
            Width::HighHalf => number(bytes) << 16 | old & 0xffff,
            _ => bytes.chunks(4).fold(0, |sum: u32, word| sum.wrapping_mul(3).wrapping_add(number(word))),
        }
    }

    fn store(&mut self, place: Element, item: usize, value: u32) {
        let value = if place.width == Width::HighHalf { value >> 16 } else { value };
        let bytes = (0..4).flat_map(|word| value.wrapping_add(word).to_le_bytes()).take(place.width.bytes() as usize);
        self.own(place, item).iter_mut().zip(bytes).for_each(|(old, new)| *old = new);
    }

    fn steps(&mut self, steps: &[Step], active: &[usize]) {
        steps.iter().for_each(|step| self.step(step, active));
    }

    fn step(&mut self, step: &Step, active: &[usize]) {
        match *step {
            Step::Compute { to, operation, sources } => {
                let [a, b, c] = sources.map(|source| self.values(source));
                for &item in active {
                    let view = View { sources: [&a, &b, &c], item, lanes: self.lanes };
                    self.variables[to][item] = (operation.value)(a[item], b[item], c[item], view);
                }
            }
            Step::Load { to, place, .. } => {
                active
                    .iter()
                    .for_each(|&item| self.variables[to][item] = self.load(place, item, self.variables[to][item]));
            }
            Step::Store { value, place, .. } => {
                let values = self.values(value);
                active.iter().for_each(|&item| self.store(place, item, values[item]));
            }
            Step::Atomic { to, update: (_, update), value, place, .. } => {
                let values = self.values(value);
                for &item in active {
                    let old = self.load(place, item, 0);
                    self.store(place, item, update(old, values[item]));
                    to.inspect(|&to| self.variables[to][item] = old);
                }
            }
            Step::Fence(_) => {}
            Step::If { test, ref arms } => {
                let [a, b] = test.map(|value| self.values(value));
                let (below, others): (Vec<usize>, Vec<usize>) = active.iter().partition(|&&item| a[item] < b[item]);
                self.steps(&arms[0], &below);
                self.steps(&arms[1], &others);
            }
            Step::Loop { turns, ref body } => {
                let turns = self.values(turns);
                for turn in 0..4 {
                    self.steps(body, &Vec::from_iter(active.iter().copied().filter(|&item| turn <= turns[item] & 3)));
                }
            }
            // A loop's later turns, and an arm that is not taken, have no work-item.
            Step::Exchange { .. } if active.is_empty() => {}
            Step::Exchange { to, space, value, partner, adds, ref body } => {
                let (values, partners) = (self.values(value), self.values(partner).map(|it| it as usize % ITEMS));
                let mut shared = values;
                for (&partner, &value) in partners.iter().zip(&values).filter(|_| adds) {
                    shared[partner] = shared[partner].wrapping_add(value);
                }
                if space == Space::Global {
                    self.publish(SHARED, shared);
                }
                self.steps(body, active);
                self.variables[to] = if adds { shared } else { partners.map(|partner| shared[partner]) };
            }
            Step::Copy { to, index, ref body } => {
                let indexes = self.values(index);
                self.steps(body, active);
                active.iter().for_each(|&item| self.variables[to][item] = input_word(indexes[item] & 255));
            }
        }
    }
}
