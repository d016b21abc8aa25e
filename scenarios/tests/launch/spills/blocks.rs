//! The random part of a program: requests, arithmetic, divergence, loops and calls.

use super::program::{Generator, OWN, Slot, own};
use super::wave::Step;
use decoder::{Reg, Regs};
use rand::RngExt;
use rand::seq::IndexedRandom;

/// The pair that keeps EXEC at some depth of nesting. The loop count follows it.
fn saved(depth: u16) -> Reg {
    Reg::sgpr(6 + 4 * depth)
}

impl Generator {
    fn vgpr(&mut self) -> Reg {
        let last = self.pick(&[6, 256]).min(self.vgprs);
        Reg::vgpr(self.random.random_range(2..last))
    }

    fn sgpr(&mut self) -> Reg {
        self.tuple(true, 1, 1).first
    }

    fn label(&mut self) -> String {
        format!(".L{:x}", self.random.random::<u64>())
    }

    /// Folds a register into v1, which nothing else writes. That shows its value, and keeps it from being free before.
    fn keep(&self, reg: Reg) -> Step {
        let (sum, spare) = (Reg::vgpr(1), Reg::vgpr(2));
        if reg.is_agpr() { Step::all(vec![Step::copy(spare, reg), self.keep(spare)]) } else { Step::mix(sum, sum, reg) }
    }

    /// A restore whose result shows, whatever happens to its registers later.
    pub fn shown_restore(&self, regs: Regs, slot: Slot, word: u16) -> Step {
        Step::all([Step::restore(regs, slot, word)].into_iter().chain(regs.iter().map(|reg| self.keep(reg))).collect())
    }

    pub fn keeping_exec(&mut self, depth: u16, inner: Vec<Step>) -> Step {
        let halves = || {
            (0..self.target.lanes() as u16 / 32).map(|half| (Reg(saved(depth).0 + half), Reg(Reg::EXEC_LO.0 + half)))
        };
        let halves: Vec<(Reg, Reg)> = halves().collect();
        let mut steps: Vec<Step> =
            halves.iter().flat_map(|&(save, exec)| [self.keep(save), Step::copy(save, exec)]).collect();
        steps.extend(inner);
        steps.extend(halves.iter().map(|&(save, exec)| Step::copy(exec, save)));
        Step::all(steps)
    }

    pub fn block(&mut self, depth: u16, length: usize) -> Step {
        let mut steps = Vec::new();
        for _ in 0..length {
            steps.push(match self.random.random_range(0..20) {
                0..10 => self.request(),
                10..13 if depth.is_multiple_of(2) || self.random.random_ratio(1, 2) && depth == 1 => self.nested(depth),
                13 | 14 if let Some((name, body)) = self.callee.clone() => self.call(&name, body),
                _ => self.arithmetic(),
            });
        }
        Step::all(steps)
    }

    /// As in the calling convention, SCC carries nothing into a call or out of it.
    fn call(&mut self, name: &str, body: Step) -> Step {
        let text = own(&format!(
            "s_getpc_b64 s[28:29]\ns_add_u32 s28, s28, {name}@rel32@lo+4\ns_addc_u32 s29, s29, {name}@rel32@hi+12
            s_swappc_b64 s[30:31], s[28:29]"
        ));
        Step::all(vec![body.within(text), Step::compare(self.sgpr(), self.sgpr())])
    }

    /// A block under another EXEC, or a loop. At an odd depth nothing nests further.
    fn nested(&mut self, depth: u16) -> Step {
        let length = self.random.random_range(2..6);
        let inner = match depth % 2 {
            0 => self.block(depth + 1, length),
            _ => Step::all((0..length).map(|_| self.request()).collect()),
        };
        let (label, target) = (self.label(), self.target);
        let mask = *[0, 1, u64::MAX, self.random.random(), self.random.random()].choose(&mut self.random).unwrap();
        let steps = match self.random.random_range(0..3) {
            0 => vec![Step::set_exec(&target, mask), inner],
            1 => vec![self.diverge(), inner.unless_exec_is_zero(&label)],
            _ => {
                let (count, turn) = (Reg(saved(depth).0 + 2), Step::all(vec![inner, self.diverge()]));
                vec![self.keep(count), Step::constant(count, 3), turn.repeated(&label, count)]
            }
        };
        self.keeping_exec(depth, steps)
    }

    fn diverge(&mut self) -> Step {
        let (target, keep) = (self.target, [self.keep(Reg::VCC_LO), self.keep(Reg::VCC_HI)]);
        let compare = Step::compare_lanes(&target, self.vgpr(), self.vgpr());
        Step::all(keep.into_iter().chain([compare, Step::narrow_exec(&target)]).collect())
    }

    fn arithmetic(&mut self) -> Step {
        let lane = self.random.random_range(0..self.target.lanes());
        match self.random.random_range(0..9) {
            0 => Step::copy(self.vgpr(), self.sgpr()),
            1 => Step::constant(self.sgpr(), self.random.random()),
            2 => Step::compare(self.sgpr(), self.sgpr()),
            3 | 4 => Step::select(self.sgpr(), self.sgpr(), self.sgpr()),
            5 => Step::read_lane(self.sgpr(), self.vgpr(), lane),
            6 => Step::write_lane(self.vgpr(), self.sgpr(), lane),
            _ => {
                let sum = self.vgpr();
                Step::mix(sum, sum, self.sgpr())
            }
        }
    }

    /// A spill and an overwrite, a restore, or an access through an address; at times while SCC is live.
    fn request(&mut self) -> Step {
        let slot = *self.slots.choose(&mut self.random).unwrap();
        let is_broadcast = slot.is_scalar && self.has_free_sgpr && self.random.random_ratio(1, 8);
        let mut regs =
            self.tuple(slot.is_scalar && !is_broadcast, 1, if is_broadcast { slot.words.min(2) } else { slot.words });
        if slot.is_scalar && !is_broadcast && self.has_free_sgpr && self.random.random_ratio(1, 6) {
            regs = Regs::one(*[Reg::VCC_LO, Reg::M0].choose(&mut self.random).unwrap());
        }
        let word = slot.first_word + self.random.random_range(0..=slot.words - regs.count);
        let (data, address, is_store) = (self.vgpr(), self.vgpr(), self.random.random());
        let access = self.scratch_access(is_store, &Regs::one(data).to_string(), &Regs::one(address).to_string());
        let step = match access.filter(|_| slot.is_addressed && data != address && self.random.random()) {
            Some(access) => {
                let (vector, scalar, offset) = (Regs::one(address), self.sgpr(), 4 * u32::from(word));
                let text = match self.random.random_ratio(1, 3) {
                    true => format!(
                        "frame_address {0}, slot{1}, {offset}\nv_mov_b32 {vector}, {0}{OWN}",
                        Regs::one(scalar),
                        slot.number
                    ),
                    false => format!("frame_address {vector}, slot{}, {offset}", slot.number),
                };
                let effect = if is_store { Step::spill } else { Step::restore }(Regs::one(data), slot, word);
                let text = format!("{text}\n{access}{OWN}");
                Step::all(vec![
                    effect.within(text),
                    self.keep(data),
                    Step::copy(address, data),
                    Step::constant(scalar, offset),
                ])
            }
            None if is_broadcast || self.random.random() => {
                // A scalar that is read just before is no temporary for what comes earlier.
                let keep = regs.iter().filter(|reg| !reg.is_agpr() && !self.has_free_sgpr).collect::<Vec<_>>();
                let mut steps: Vec<Step> = keep.into_iter().map(|reg| self.keep(reg)).collect();
                steps.push(self.shown_restore(regs, slot, word));
                Step::all(steps)
            }
            None => {
                let from = if slot.is_scalar { self.sgpr() } else { self.vgpr() };
                Step::all(
                    [Step::spill(regs, slot, word)]
                        .into_iter()
                        .chain(regs.iter().map(|reg| Step::copy(reg, from)))
                        .collect(),
                )
            }
        };
        if self.random.random_ratio(2, 3) {
            return step;
        }
        let (to, from) = (self.sgpr(), self.sgpr());
        Step::all(vec![Step::compare(to, from), step, Step::select(to, to, from), self.keep(to)])
    }
}
