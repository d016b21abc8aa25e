//! The ways between registers and their homes.

use super::homes::{Homes, ScalarHome};
use super::layout::Offsets;
use super::scavenger::{Failure, Writer, Written};
use super::scratch::Fallback;
use super::{Refusal, Route};
use decoder::{Feature, Reg, Regs};

/// The most registers that share one address, so that others are left to borrow.
const LONGEST_RUN: u16 = 32;

/// One direction between registers and a slot.
#[derive(Clone, Copy)]
pub(super) struct Move<'a> {
    pub is_spill: bool,
    pub homes: &'a Homes,
    pub offsets: Offsets,
}

/// Scalars that go to consecutive lanes of one word of scratch.
#[derive(Clone, Copy)]
struct Row {
    regs: Regs,
    first_lane: u32,
    offset: u32,
    /// Whether other lanes of the word hold scalars too.
    is_shared: bool,
}

/// Cuts `regs`, which start at `word`, into runs. `continues` says whether a word can follow the one before it.
fn runs(regs: Regs, word: u32, continues: impl Fn(u32, u16) -> bool) -> Vec<(Regs, u32)> {
    let mut runs: Vec<(Regs, u32)> = Vec::new();
    for (reg, word) in regs.iter().zip(word..) {
        match runs.last_mut() {
            Some((run, _)) if continues(word, run.count) => run.count += 1,
            _ => runs.push((Regs::one(reg), word)),
        }
    }
    runs
}

fn missing_home() -> Failure {
    Refusal::Internal("a scalar has no home".to_owned()).into()
}

impl Move<'_> {
    /// Moves scalar registers to or from the words from `word` on.
    pub fn scalars(self, writer: &mut Writer, regs: Regs, word: u32) -> Written {
        if regs.first >= Reg::M0 {
            return regs.iter().zip(word..).try_for_each(|(reg, word)| self.special(writer, Regs::one(reg), word));
        }
        let (lanes, home) = (writer.target.lanes(), |word: u32| self.homes.scalars.get(&word).copied());
        let continues = |word: u32, _| match (home(word - 1), home(word)) {
            (Some(ScalarHome::InScratch(_)), Some(ScalarHome::InScratch(place))) => place % lanes != 0,
            _ => false,
        };
        for (regs, word) in runs(regs, word, continues) {
            match home(word).ok_or_else(missing_home)? {
                ScalarHome::Lane(vgpr, lane) => {
                    writer.routes.push(Route::Lanes);
                    self.lanes(writer, regs, Regs::one(vgpr), lane);
                }
                ScalarHome::InScratch(place) => {
                    let (row, first_lane) = (place / lanes, place % lanes);
                    let is_shared = (self.homes.scalars_in_scratch - row * lanes).min(lanes) > regs.count.into();
                    self.row(writer, Row { regs, first_lane, offset: self.offsets.scalars + 4 * row, is_shared })?;
                }
            }
        }
        Ok(())
    }

    /// M0 and EXEC are no operands for a lane instruction everywhere, and the way through scratch changes EXEC.
    fn special(self, writer: &mut Writer, special: Regs, word: u32) -> Written {
        with_relay(writer, |writer, relay| {
            if self.is_spill {
                writer.put(format!("s_mov_b32 {relay}, {special}"));
            }
            self.scalars(writer, relay, word)?;
            if !self.is_spill {
                writer.put(format!("s_mov_b32 {special}, {relay}"));
            }
            Ok(())
        })
    }

    fn lanes(self, writer: &mut Writer, regs: Regs, vgpr: Regs, first_lane: u32) {
        for (sgpr, lane) in regs.iter().map(Regs::one).zip(first_lane..) {
            writer.put(match self.is_spill {
                true => format!("v_writelane_b32 {vgpr}, {sgpr}, {lane}"),
                false => format!("v_readlane_b32 {sgpr}, {vgpr}, {lane}"),
            });
        }
    }

    fn row(self, writer: &mut Writer, row: Row) -> Written {
        // The SGPRs that keep EXEC may be the ones that the address needs.
        let mut attempt = writer.clone();
        match attempt.scoped(|writer| self.row_under_mask(writer, row)) {
            Err(Failure::Refused(Refusal::NoRegister(_))) => writer.scoped(|writer| self.row_in_halves(writer, row)),
            written => written.map(|()| *writer = attempt),
        }
    }

    /// Enables just the lanes of the scalars, whatever EXEC is.
    fn row_under_mask(self, writer: &mut Writer, Row { regs, first_lane, offset, .. }: Row) -> Written {
        let (lanes, exec) = (writer.target.lanes(), exec(writer));
        let saved = writer.take_scalars(exec.count).ok_or(Refusal::NoRegister("SGPR"))?;
        writer.routes.push(Route::SavedExec);
        writer.leave_exec();
        writer.put(format!("s_mov_b{lanes} {saved}, {exec}"));
        writer.put(match u32::from(regs.count) {
            count if count == lanes => format!("s_mov_b{lanes} {exec}, -1"),
            count => format!("s_bfm_b{lanes} {exec}, {count}, {first_lane}"),
        });
        writer.with_vector(|writer, vgpr| {
            if self.is_spill {
                self.lanes(writer, regs, vgpr, first_lane);
                return writer.transfer(true, vgpr, offset);
            }
            writer.transfer(false, vgpr, offset).map(|()| self.lanes(writer, regs, vgpr, first_lane))
        })?;
        writer.put(format!("s_mov_b{lanes} {exec}, {saved}"));
        Ok(())
    }

    /// With nowhere to keep EXEC, reaches every lane by making each access under it and under its inverse.
    fn row_in_halves(self, writer: &mut Writer, Row { regs, first_lane, offset, is_shared }: Row) -> Written {
        let invert = format!("s_not_b{} {1}, {1}", writer.target.lanes(), exec(writer));
        writer.routes.push(Route::InvertedExec);
        writer.leave_exec();
        let (vgpr, spare) = match writer.take_vector() {
            Some(free) => (free, None),
            None => writer.borrow().map(|(borrowed, spare)| (borrowed, Some(spare)))?,
        };
        let mut is_inverted = false;
        let mut everywhere = |writer: &mut Writer, is_store, offset| {
            writer.transfer(is_store, vgpr, offset)?;
            writer.put_arithmetic(invert.clone());
            is_inverted ^= true;
            writer.transfer(is_store, vgpr, offset)
        };
        spare.map_or(Ok(()), |spare| everywhere(writer, true, spare))?;
        if !self.is_spill || is_shared {
            everywhere(writer, false, offset)?;
        }
        self.lanes(writer, regs, vgpr, first_lane);
        if self.is_spill {
            everywhere(writer, true, offset)?;
        }
        spare.map_or(Ok(()), |spare| everywhere(writer, false, spare))?;
        if is_inverted {
            writer.put_arithmetic(invert);
        }
        Ok(())
    }

    /// Moves the active lanes of vector registers. `is_scalar` says whether a scalar spill has left a word.
    pub fn vectors(self, writer: &mut Writer, regs: Regs, word: u32, is_scalar: &dyn Fn(u32) -> bool) -> Written {
        let is_in_scratch = |word: u32| !is_scalar(word) && !self.homes.vectors.contains_key(&word);
        let continues = |word: u32, length| length < LONGEST_RUN && is_in_scratch(word - 1) && is_in_scratch(word);
        for (regs, word) in runs(regs, word, continues) {
            writer.scoped(|writer| {
                writer.blocked.pinned.insert(regs);
                match self.homes.vectors.get(&word).map(|&home| Regs::one(home)) {
                    _ if is_scalar(word) => with_relay(writer, |writer, relay| {
                        self.scalars(writer, relay, word)?;
                        copy(writer, regs, relay)
                    }),
                    Some(home) => {
                        writer.routes.push(Route::Copy);
                        if self.is_spill { copy(writer, home, regs) } else { copy(writer, regs, home) }
                    }
                    None => self.vectors_in_scratch(writer, regs, self.offsets.vectors + 4 * word),
                }
            })?;
        }
        Ok(())
    }

    fn vectors_in_scratch(self, writer: &mut Writer, regs: Regs, offset: u32) -> Written {
        if regs.first.is_vgpr() || writer.target.has(Feature::UnifiedAgprs) {
            return writer.transfer(self.is_spill, regs, offset);
        }
        // No memory instruction of gfx908 takes an AGPR.
        writer.routes.push(Route::ThroughVgpr);
        writer.with_vector(|writer, vgpr| {
            writer.with_operands(offset, regs.count, Fallback::Borrow, &mut |writer, at| {
                for (agpr, number) in regs.iter().map(Regs::one).zip(0..) {
                    if self.is_spill {
                        copy(writer, vgpr, agpr)?;
                    }
                    writer.access(self.is_spill, vgpr, at.after(number));
                    if !self.is_spill {
                        copy(writer, agpr, vgpr)?;
                    }
                }
                Ok(())
            })
        })
    }
}

fn exec(writer: &Writer) -> Regs {
    Regs::new(Reg::EXEC_LO, writer.target.lanes() as u16 / 32)
}

fn with_relay(writer: &mut Writer, body: impl FnOnce(&mut Writer, Regs) -> Written) -> Written {
    writer.routes.push(Route::ThroughSgpr);
    writer.scoped(|writer| {
        let relay = writer.take_scalars(1).ok_or(Refusal::NoRegister("SGPR"))?;
        body(writer, relay)
    })
}

/// Copies any one register to the active lanes of a vector register.
fn copy(writer: &mut Writer, to: Regs, from: Regs) -> Written {
    let name = match (to.first.is_agpr(), from.first) {
        (false, from) if from.is_agpr() => "v_accvgpr_read_b32",
        (false, _) => "v_mov_b32",
        (true, from) if from.is_vgpr() => "v_accvgpr_write_b32",
        (true, from) if from.is_agpr() && writer.target.has(Feature::UnifiedAgprs) => "v_accvgpr_mov_b32",
        (true, _) => {
            writer.routes.push(Route::ThroughVgpr);
            return writer.with_vector(|writer, vgpr| copy(writer, vgpr, from).and_then(|()| copy(writer, to, vgpr)));
        }
    };
    writer.put(format!("{name} {to}, {from}"));
    Ok(())
}
