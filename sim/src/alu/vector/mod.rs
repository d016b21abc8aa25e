//! Instructions in which each lane computes its own result.

mod build;
mod fast;
mod kernels;
mod part;
mod steps;
mod table;

pub use part::real;

use super::cross_lane::Permutation;
use super::name::{Name, Type};
use super::operand::{Place, Relative, indexed};
use super::{Cause, Lanes, Registers};
use decoder::{Inst, Reg, Target};
use part::{Active, Part, Results};

/// An instruction as parts, which all read their sources before any of them writes.
#[derive(Clone, Debug)]
pub struct Lanewise {
    parts: Box<[Part]>,
    dpp: Option<Box<Permutation>>,
    relative: Option<Relative>,
}

impl Results {
    const ZERO: Results = Results { low: Lanes::ZERO, high: Lanes::ZERO, carries: 0 };
}

impl Lanewise {
    pub fn new(inst: &Inst, target: &Target) -> Result<Lanewise, Cause> {
        let mut parts = Vec::new();
        for half in inst.halves() {
            parts.extend(build::parts(&half, target)?);
        }
        Ok(Lanewise {
            parts: parts.into(),
            dpp: inst.halves().find_map(|half| Permutation::dpp(&half)).map(Box::new),
            relative: Relative::of(&Name::new(inst.mnemonic(), target).stem),
        })
    }

    #[inline]
    pub fn execute(&self, registers: &mut Registers) {
        match self.relative {
            None => self.execute_parts(&self.parts, registers),
            Some(_) => self.execute_indexed(registers, [0; 4]),
        }
    }

    #[inline]
    fn execute_parts(&self, parts: &[Part], registers: &mut Registers) {
        let active = match self.dpp.as_deref() {
            None => Active { lanes: registers.exec(), dpp: None },
            Some(dpp) => {
                let (lanes, readable) = dpp.masks(registers);
                Active { lanes, dpp: Some((dpp, readable)) }
            }
        };
        run(parts, registers, &active);
    }

    /// Executes it with `indices` added to the VGPRs of the three sources and of the destination.
    #[cold]
    pub fn execute_indexed(&self, registers: &mut Registers, mut indices: [u32; 4]) {
        if let Some(relative) = self.relative {
            (indices[0], indices[3]) = relative.indices(registers);
        }
        let add = |place: &mut Place, slot: u8| {
            if let Place::Vector(reg) = place {
                *reg = indexed(*reg, indices[usize::from(slot)]);
            }
        };
        let mut parts: smallvec::SmallVec<[Part; 2]> = self.parts.iter().cloned().collect();
        for part in &mut parts {
            part.sources.iter_mut().zip(part.slots).for_each(|(source, slot)| add(&mut source.place, slot));
            add(&mut part.destination.place, part.slots[3]);
        }
        self.execute_parts(&parts, registers);
    }

    /// Executes it once, whatever EXEC is, into an SGPR or into SCC.
    pub fn execute_uniform(&self, registers: &mut Registers) {
        let (mut results, mut word) = (Results::ZERO, 0);
        for part in &self.parts {
            part.each_lane(registers, &Active { lanes: 1, dpp: None }, 1, &mut results);
            word |= results.low.0[0] << part.destination.shift;
        }
        match self.parts[0].destination.place {
            _ if self.parts[0].result == Type::NONE => registers.set_scc(results.carries != 0),
            Place::Scalar(reg) => registers.set_scalar(reg, word),
            _ => {}
        }
    }
}

/// Computes the first part, runs the rest, and only then writes.
fn run(parts: &[Part], registers: &mut Registers, active: &Active) {
    let [part, rest @ ..] = parts else { return };
    registers.simd.run(
        #[inline(always)]
        move || {
            let mut results = Results::ZERO;
            let left = active.lanes & fast::compute(part, registers, active, &mut results);
            if left != 0 {
                part.each_lane(registers, active, left, &mut results);
            }
            if !rest.is_empty() {
                run(rest, registers, active);
            }
            part.destination.store(registers, active.lanes, &results.low, &results.high);
            if let Some(reg) = part.mask_out {
                registers.set_mask(reg, results.carries & active.lanes);
            }
            if part.writes_exec {
                registers.set_mask(Reg::EXEC_LO, results.carries & active.lanes);
            }
        },
    );
}
