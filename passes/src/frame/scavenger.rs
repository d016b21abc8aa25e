//! Writes the code of one request, and finds it the registers that it needs on the way.

use super::base::Base;
use super::budget::Registers;
use super::{Refusal, Route, parse_all};
use crate::planted;
use decoder::{Inst, Reg, RegSet, Regs, Target};
use std::ops::Range;

/// Why a request has no code yet.
pub(super) enum Failure {
    Refused(Refusal),
    /// Its frame needs another word for a borrowed VGPR.
    NeedsSpare,
}

impl From<Refusal> for Failure {
    fn from(cause: Refusal) -> Failure {
        Failure::Refused(cause)
    }
}

pub(super) type Written = Result<(), Failure>;

/// What may not be used at some point of the code.
#[derive(Clone, Default)]
pub(super) struct Blocked {
    /// The scalars that are in use, and the vector registers that are in any lane.
    pub whole: RegSet,
    /// The vector registers whose active lanes are in use.
    pub active: RegSet,
    /// The VGPRs that this request is working on, and that therefore can't be borrowed.
    pub pinned: RegSet,
    /// The offsets of the words in which borrowed VGPRs may wait.
    pub spares: Range<u32>,
}

#[derive(Clone)]
pub(super) struct Writer<'a> {
    pub target: Target,
    pub registers: Registers<'a>,
    pub blocked: Blocked,
    /// The way to scratch, or why there is none.
    pub base: Result<Base, Refusal>,
    pub routes: Vec<Route>,
    /// Every scalar that has served for a while.
    pub scavenged: RegSet,
    lines: Vec<String>,
    changes_scc: bool,
}

impl<'a> Writer<'a> {
    pub fn new(target: Target, registers: Registers<'a>, blocked: Blocked, base: Result<Base, Refusal>) -> Writer<'a> {
        let (routes, scavenged, lines) = Default::default();
        Writer { target, registers, blocked, base, routes, scavenged, lines, changes_scc: false }
    }

    pub fn put(&mut self, line: String) {
        self.lines.push(planted::in_spill_code(line));
    }

    /// Adds an instruction that writes SCC.
    pub fn put_arithmetic(&mut self, line: String) {
        self.changes_scc = true;
        self.put(line);
    }

    /// Whether writing SCC costs nothing further.
    pub fn is_scc_free(&self) -> bool {
        self.changes_scc || !self.blocked.whole.overlaps(Regs::one(Reg::SCC))
    }

    /// Runs `body`, and then frees whatever it took.
    pub fn scoped(&mut self, body: impl FnOnce(&mut Self) -> Written) -> Written {
        let before = self.blocked.clone();
        body(self)?;
        self.blocked = before;
        Ok(())
    }

    /// VCC, or as much of it as `count`, if that is dead.
    pub fn take_vcc(&mut self, count: u16) -> Option<Regs> {
        let is_there = self.registers.budgets.iter().all(|budget| budget.can_reserve_vcc());
        (is_there && !self.blocked.whole.overlaps(Regs::VCC)).then(|| self.block(Regs::new(Reg::VCC_LO, count)))
    }

    /// One dead scalar register, or a pair.
    pub fn take_scalars(&mut self, count: u16) -> Option<Regs> {
        match self.registers.take(Reg::sgpr(0), count, &self.blocked.whole) {
            Some(regs) => Some(self.block(regs)),
            None => self.take_vcc(count),
        }
    }

    /// A VGPR whose active lanes are dead.
    pub fn take_vector(&mut self) -> Option<Regs> {
        self.registers.take(Reg::VGPR0, 1, &self.blocked.active).map(|regs| self.block(regs))
    }

    pub fn block(&mut self, regs: Regs) -> Regs {
        let Blocked { whole, active, pinned, .. } = &mut self.blocked;
        [whole, active, pinned, &mut self.scavenged].into_iter().for_each(|set| set.insert(regs));
        regs
    }

    /// From here to the end of the scope EXEC is not the program's, so only what is dead in every lane is free.
    pub fn leave_exec(&mut self) {
        self.blocked.active.join(&self.blocked.whole);
    }

    /// A live VGPR, and the offset of the word in which it can wait.
    pub fn borrow(&mut self) -> Result<(Regs, u32), Failure> {
        let regs = self.registers.take(Reg::VGPR0, 1, &self.blocked.pinned).ok_or(Refusal::NoRegister("VGPR"))?;
        let offset = self.blocked.spares.start;
        if self.blocked.spares.is_empty() {
            return Err(Failure::NeedsSpare);
        }
        self.blocked.spares.start += 4;
        self.routes.push(Route::Borrowed);
        Ok((self.block(regs), offset))
    }

    /// Gives `body` the active lanes of a VGPR, which is borrowed if need be.
    pub fn with_vector(&mut self, body: impl FnOnce(&mut Self, Regs) -> Written) -> Written {
        self.scoped(|this| match this.take_vector() {
            Some(free) => body(this, free),
            None => {
                let (borrowed, spare) = this.borrow()?;
                this.park(true, borrowed, spare)?;
                body(this, borrowed)?;
                this.park(false, borrowed, spare)
            }
        })
    }

    /// The instructions, with what keeps a live SCC.
    pub fn finish(&mut self) -> Result<Vec<Inst>, Refusal> {
        let body = parse_all(&self.target, &self.lines)?;
        if !self.changes_scc || !self.blocked.whole.overlaps(Regs::one(Reg::SCC)) {
            return Ok(body);
        }
        self.blocked.whole.join(&self.scavenged);
        let words = body.iter().map(|inst| inst.words().len()).sum::<usize>();
        // A copy of the body goes between each two parts.
        let parts = match self.take_scalars(1) {
            Some(saved) => {
                self.routes.push(Route::SccInSgpr);
                vec![vec![format!("s_cselect_b32 {saved}, 1, 0")], vec![format!("s_cmp_lg_u32 {saved}, 0")]]
            }
            None => {
                self.routes.push(Route::SccByBranch);
                let to_second_copy = vec![format!("s_cbranch_scc1 {}", words + 2)];
                let clear_and_leave = vec!["s_cmp_lg_u32 0, 0".to_owned(), format!("s_branch {}", words + 1)];
                vec![to_second_copy, clear_and_leave, vec!["s_cmp_eq_u32 0, 0".to_owned()]]
            }
        };
        let parts = parts.iter().map(|lines| parse_all(&self.target, lines)).collect::<Result<Vec<_>, _>>()?;
        Ok(parts.join(&body[..]))
    }
}
