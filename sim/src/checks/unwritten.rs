//! Warns of a store to a buffer of what registers, LDS and scratch hold before anything is written to them.
//!
//! A kernel may also compute that word, or find it in its input. So a second run fills them with another, and only a
//! store that follows suit is reported.

use super::FaultLog;
use super::fault::{Detail, Fault, FaultKind, NEVER_WRITTEN};
use crate::alu::Lanes;
use crate::execute::abi::UNSET;
use crate::execute::code::Decoded;
use crate::execute::memory::{BufferAccess, lanes_of};
use crate::execute::{Context, NewWorkgroup, Observer, WaveSlot, WorkgroupSlot};
use decoder::{Reg, Regs};
use hardware::Severity;

/// What the second run has in place of [`UNSET`]. It is a quiet NaN too, so float arithmetic passes it on alike.
pub const OTHER_UNSET: u32 = 0xffe5_9c3b;

/// Reports each store of the word `unset`.
pub struct UnwrittenValues<'r> {
    pub log: &'r FaultLog,
    pub unset: u32,
}

impl Observer for UnwrittenValues<'_> {
    #[inline(always)]
    fn stores(&mut self, cx: &Context, BufferAccess { region, footprint }: BufferAccess, data: &[Lanes]) {
        for (word, row) in (0..footprint.bytes / 4).zip(data) {
            if row.0.contains(&self.unset)
                && let Some(lane) = lanes_of(footprint.lanes).find(|&lane| row.0[lane] == self.unset)
            {
                let region = &cx.memory.regions[region];
                let offset = footprint.span(lane).start as i64 + i64::from(word * footprint.step);
                let detail = Detail::Unwritten { area: region.area, offset, size: region.bytes.len() as u64 };
                let fault = self.log.fault(cx, FaultKind::Unwritten, &NEVER_WRITTEN, detail);
                let lane = cx.inst().is_vmem_or_ds().then_some(lane as u8);
                return self.log.add(Fault { severity: Severity::Warning, lane, ..fault });
            }
        }
    }
}

/// Puts [`OTHER_UNSET`] in place of [`UNSET`] before the first instruction of each wave.
#[derive(Default)]
pub struct Refill {
    new_waves: Vec<WaveSlot>,
    new_workgroups: Vec<WorkgroupSlot>,
}

fn refill(word: u32) -> u32 {
    if word == UNSET { OTHER_UNSET } else { word }
}

fn refill_bytes(bytes: &mut [u8]) {
    bytes.as_chunks_mut().0.iter_mut().for_each(|word| *word = refill(u32::from_le_bytes(*word)).to_le_bytes());
}

impl Observer for Refill {
    fn workgroup_starts(&mut self, workgroup: &NewWorkgroup) {
        self.new_workgroups.push(workgroup.slot);
        self.new_waves.extend(workgroup.waves.iter().map(|wave| wave.slot));
    }

    fn before(&mut self, cx: &mut Context, _: &Decoded) {
        if cx.index != cx.code.entry || self.new_waves.extract_if(.., |slot| *slot == cx.wave.slot).count() == 0 {
            return;
        }
        if self.new_workgroups.extract_if(.., |slot| *slot == cx.wave.workgroup_slot).count() > 0 {
            refill_bytes(cx.lds);
        }
        refill_bytes(&mut cx.wave.scratch.bytes);
        let registers = &mut cx.wave.registers;
        for reg in (0..Reg::SCC.0).map(Reg) {
            if registers.scalar(reg) == UNSET {
                registers.set_scalar(reg, OTHER_UNSET);
            }
        }
        for reg in Regs::ALL.iter().filter(|reg| reg.is_vector()) {
            if registers.has_vector(reg) {
                registers.vector_mut(reg).0.iter_mut().for_each(|word| *word = refill(*word));
            }
        }
    }
}
