//! A few instructions, each as text and as its effect on a wave. It shares nothing with the simulator.

use super::program::{Slot, own};
use decoder::{Reg, Regs, Target};
use std::collections::HashMap;
use std::rc::Rc;

type Lanes = [u32; 64];

/// A scalar has the same value in every lane.
pub struct Wave {
    lanes: usize,
    registers: Vec<Lanes>,
    slots: HashMap<(usize, u16), Lanes>,
    scc: bool,
}

impl Wave {
    pub fn new(lanes: u32, first_item: u32) -> Wave {
        let mut wave =
            Wave { lanes: lanes as usize, registers: vec![[0; 64]; Reg::COUNT], slots: HashMap::new(), scc: false };
        wave.set_mask(Reg::EXEC_LO, u64::MAX);
        wave.write(Reg::vgpr(0), std::array::from_fn(|lane| first_item + lane as u32));
        wave
    }

    pub fn vector(&self, reg: Reg) -> Vec<u32> {
        self.read(reg)[..self.lanes].to_vec()
    }

    fn read(&self, reg: Reg) -> Lanes {
        self.registers[usize::from(reg.0)]
    }

    fn mask(&self, low: Reg) -> u64 {
        (u64::from(self.read(low)[0]) | u64::from(self.read(Reg(low.0 + 1))[0]) << 32) & u64::MAX >> (64 - self.lanes)
    }

    fn set_mask(&mut self, low: Reg, mask: u64) {
        (0..self.lanes as u16 / 32).for_each(|half| self.write(Reg(low.0 + half), [(mask >> (32 * half)) as u32; 64]));
    }

    /// `new` in the lanes that an instruction with the operand `reg` covers, and `old` in the others.
    fn merged(&self, reg: Reg, old: Lanes, new: Lanes) -> Lanes {
        let covered = if reg.is_vector() { self.mask(Reg::EXEC_LO) } else { u64::MAX };
        std::array::from_fn(|lane| if covered >> lane & 1 != 0 { new[lane] } else { old[lane] })
    }

    fn write(&mut self, reg: Reg, new: Lanes) {
        self.registers[usize::from(reg.0)] = self.merged(reg, self.read(reg), new);
    }
}

#[derive(Clone)]
pub struct Step {
    pub text: String,
    effect: Rc<dyn Fn(&mut Wave)>,
}

fn name(reg: Reg) -> Regs {
    Regs::one(reg)
}

fn mask_name(target: &Target, low: Reg) -> Regs {
    Regs::new(low, target.lanes() as u16 / 32)
}

impl Step {
    fn new(text: String, effect: impl Fn(&mut Wave) + 'static) -> Step {
        Step { text: own(&text), effect: Rc::new(effect) }
    }

    pub fn run(&self, wave: &mut Wave) {
        (self.effect)(wave);
    }

    /// The same effect from other text.
    pub fn within(self, text: String) -> Step {
        Step { text, ..self }
    }

    pub fn all(steps: Vec<Step>) -> Step {
        let text = steps.iter().map(|step| &*step.text).collect::<Vec<_>>().join("\n");
        Step { text, effect: Rc::new(move |wave| steps.iter().for_each(|step| step.run(wave))) }
    }

    pub fn spill(regs: Regs, slot: Slot, word: u16) -> Step {
        let effect = move |wave: &mut Wave| {
            for (reg, word) in regs.iter().zip(word..) {
                let old = wave.slots.get(&(slot.number, word)).copied().unwrap_or([0; 64]);
                wave.slots.insert((slot.number, word), wave.merged(reg, old, wave.read(reg)));
            }
        };
        Step { text: format!("spill {regs}, slot{}, {}", slot.number, 4 * word), effect: Rc::new(effect) }
    }

    pub fn restore(regs: Regs, slot: Slot, word: u16) -> Step {
        let effect = move |wave: &mut Wave| {
            regs.iter().zip(word..).for_each(|(reg, word)| wave.write(reg, wave.slots[&(slot.number, word)]));
        };
        Step { text: format!("restore {regs}, slot{}, {}", slot.number, 4 * word), effect: Rc::new(effect) }
    }

    pub fn constant(to: Reg, value: u32) -> Step {
        Step::new(format!("s_mov_b32 {}, {value:#x}", name(to)), move |wave| wave.write(to, [value; 64]))
    }

    pub fn copy(to: Reg, from: Reg) -> Step {
        // The verifier would take it for a needless mitigation.
        if to == from {
            return Step::all(Vec::new());
        }
        let mnemonic = match () {
            _ if to.is_agpr() => "v_accvgpr_write_b32",
            _ if from.is_agpr() => "v_accvgpr_read_b32",
            _ if to.is_vector() => "v_mov_b32",
            _ => "s_mov_b32",
        };
        Step::new(format!("{mnemonic} {}, {}", name(to), name(from)), move |wave| wave.write(to, wave.read(from)))
    }

    pub fn vary(to: Reg, from: Reg, value: u32) -> Step {
        let text = format!("v_xor_b32 {}, {value:#x}, {}", name(to), name(from));
        Step::new(text, move |wave| wave.write(to, wave.read(from).map(|word| word ^ value)))
    }

    /// `to = 61 * a ^ b`, where `b` is not `to`.
    pub fn mix(to: Reg, a: Reg, b: Reg) -> Step {
        let text = format!("v_mul_lo_u32 {0}, {1}, 61\nv_xor_b32 {0}, {2}, {0}", name(to), name(a), name(b));
        Step::new(text, move |wave| {
            wave.write(to, wave.read(a).map(|word| word.wrapping_mul(61)));
            let (product, b) = (wave.read(to), wave.read(b));
            wave.write(to, std::array::from_fn(|lane| product[lane] ^ b[lane]));
        })
    }

    pub fn compare(a: Reg, b: Reg) -> Step {
        Step::new(format!("s_cmp_lt_u32 {}, {}", name(a), name(b)), move |wave| {
            wave.scc = wave.read(a)[0] < wave.read(b)[0]
        })
    }

    pub fn select(to: Reg, a: Reg, b: Reg) -> Step {
        let text = format!("s_cselect_b32 {}, {}, {}", name(to), name(a), name(b));
        Step::new(text, move |wave| wave.write(to, wave.read(if wave.scc { a } else { b })))
    }

    pub fn read_lane(to: Reg, from: Reg, lane: u32) -> Step {
        let text = format!("v_readlane_b32 {}, {}, {lane}", name(to), name(from));
        Step::new(text, move |wave| wave.write(to, [wave.read(from)[lane as usize]; 64]))
    }

    pub fn write_lane(to: Reg, from: Reg, lane: u32) -> Step {
        let text = format!("v_writelane_b32 {}, {}, {lane}", name(to), name(from));
        Step::new(text, move |wave| wave.registers[usize::from(to.0)][lane as usize] = wave.read(from)[0])
    }

    pub fn compare_lanes(target: &Target, a: Reg, b: Reg) -> Step {
        Step::new(format!("v_cmp_le_u32 {}, {}, {}", mask_name(target, Reg::VCC_LO), name(a), name(b)), move |wave| {
            let (a, b) = (wave.read(a), wave.read(b));
            let holds: u64 = (0..64).map(|lane| u64::from(a[lane] <= b[lane]) << lane).sum();
            wave.set_mask(Reg::VCC_LO, holds & wave.mask(Reg::EXEC_LO));
        })
    }

    pub fn narrow_exec(target: &Target) -> Step {
        let text = format!(
            "s_mov_b{} {}, {}",
            target.lanes(),
            mask_name(target, Reg::EXEC_LO),
            mask_name(target, Reg::VCC_LO)
        );
        Step::new(text, |wave| wave.set_mask(Reg::EXEC_LO, wave.mask(Reg::VCC_LO)))
    }

    pub fn set_exec(target: &Target, mask: u64) -> Step {
        let halves = mask_name(target, Reg::EXEC_LO).iter().zip([mask as u32, (mask >> 32) as u32]);
        Step::all(halves.map(|(half, value)| Step::constant(half, value)).collect())
    }

    pub fn unless_exec_is_zero(self, label: &str) -> Step {
        let text = format!("{}\n{}\n{label}:", own(&format!("s_cbranch_execz {label}")), self.text);
        let effect = move |wave: &mut Wave| {
            if wave.mask(Reg::EXEC_LO) != 0 {
                self.run(wave);
            }
        };
        Step { text, effect: Rc::new(effect) }
    }

    /// Runs until `count` has come down to zero.
    pub fn repeated(self, label: &str, count: Reg) -> Step {
        let end = own(&format!("s_sub_u32 {0}, {0}, 1\ns_cmp_lg_u32 {0}, 0\ns_cbranch_scc1 {label}", name(count)));
        let text = format!("{label}:\n{}\n{end}", self.text);
        let effect = move |wave: &mut Wave| {
            while wave.read(count)[0] != 0 {
                self.run(wave);
                wave.write(count, wave.read(count).map(|left| left - 1));
                wave.scc = wave.read(count)[0] != 0;
            }
        };
        Step { text, effect: Rc::new(effect) }
    }
}
