//! Which registers may yet be read, found by going backwards through the code.
//!
//! A scalar is dead where every path overwrites it before a read. A write of a vector register leaves the inactive lanes
//! alone, and those may be read later, under another EXEC or across lanes. So a vector register is *live* wherever a read
//! can follow. Its *active* lanes are dead if they are overwritten before a read, and before EXEC changes.
//!
//! ```
//! use analysis::liveness::Liveness;
//! use decoder::{Inst, Reg, Regs, Target};
//!
//! let target: Target = "gfx950".parse()?;
//! let mut before = Liveness::default();
//! for text in ["v_mov_b32 v1, s4", "global_store_dword v0, v1, s[0:1]"].iter().rev() {
//!     before.step_back(&Inst::parse(&target, text)?, &[Regs::ALL]);
//! }
//! let v1 = Regs::one(Reg::vgpr(1));
//! assert!(before.live.overlaps(Regs::one(Reg::sgpr(4))));
//! assert!(before.live.overlaps(v1) && !before.active.overlaps(v1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use decoder::class::Condition;
use decoder::reg::Mode;
use decoder::{Access, Inst, Kind, Reg, RegSet, Regs, Traits, Unit};

/// What is live at one point of the code. By default that is nothing, as at the end of a wave.
#[derive(Clone, Debug, Default)]
pub struct Liveness {
    /// The scalars that may be read, and the vector registers of which any lane may be.
    pub live: RegSet,
    /// The vector registers whose active lanes may be read. Its scalars mean nothing.
    pub active: RegSet,
    /// Every register that the steps so far read or write.
    pub touched: RegSet,
}

impl Liveness {
    /// Goes back over a read of `regs`.
    pub fn read(&mut self, regs: Regs) {
        [&mut self.live, &mut self.active, &mut self.touched].into_iter().for_each(|set| set.insert(regs));
    }

    /// Goes back over a write that leaves nothing of scalars, or of the active lanes of vector registers.
    pub fn overwrite(&mut self, regs: Regs) {
        self.touched.insert(regs);
        match regs.first.is_vector() {
            _ if regs.overlaps(Regs::EXEC) => self.change_exec(),
            true => self.active.remove(regs),
            false => self.live.remove(regs),
        }
    }

    /// Before EXEC changes, any lane may be one that is active afterwards.
    fn change_exec(&mut self) {
        self.active.clone_from(&self.live);
    }

    /// Goes back over code that may touch any of `regs`, under any EXEC.
    pub fn run_unknown_code(&mut self, regs: &RegSet) {
        self.touched.join(regs);
        self.live.join(regs);
        self.change_exec();
    }

    /// Goes back over an instruction. An operand that M0 indexes stays within `allocated`, the registers that the wave has.
    pub fn step_back(&mut self, inst: &Inst, allocated: &[Regs]) {
        if inst.writes(Regs::EXEC) || inst.kind() == Kind::BranchIf(Condition::Other) {
            self.change_exec();
        }
        let reach = |access: Access| {
            let limits = if access.mode.contains(Mode::INDEXED) { allocated } else { &[Regs::ALL] };
            limits.iter().map(move |limit| limit.common(access.reach())).filter(|regs| regs.count > 0)
        };
        for result in inst.results() {
            reach(result).for_each(|regs| self.touched.insert(regs));
            if overwrites(inst, result) {
                self.overwrite(result.regs());
            }
        }
        let implied = match inst.kind() {
            Kind::BranchIf(Condition::VccZero(_)) => Some(Regs::VCC),
            Kind::BranchIf(Condition::Scc(_)) => Some(Regs::one(Reg::SCC)),
            // The trap handler takes the queue pointer.
            Kind::Trap => Some(Regs::new(Reg::sgpr(0), 2)),
            _ => None,
        };
        inst.sources().flat_map(reach).chain(implied).for_each(|regs| self.read(regs));
    }
}

/// Whether nothing is left of what a result's registers held, in a vector register's active lanes.
fn overwrites(inst: &Inst, result: Access) -> bool {
    let is_plain = !result.reads() && result.is_whole() && !result.mode.contains(Mode::INDEXED);
    let is_whole = match inst.unit() {
        _ if !result.regs().first.is_vector() => !matches!(inst.kind(), Kind::BranchIf(_)),
        // Many others keep a half or a byte.
        Unit::Valu => matches!(inst.kind(), Kind::Arith(_)) && !inst.is(Traits::DPP | Traits::SDWA | Traits::MODIFIED),
        Unit::Flat | Unit::Global | Unit::Scratch => {
            result.regs().count <= 4 && inst.access_bytes() == 4 * u32::from(result.regs().count)
        }
        _ => false,
    };
    is_plain && is_whole && !inst.is(Traits::MAY_BE_SKIPPED)
}
