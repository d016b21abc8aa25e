//! Turns offsets in a frame into the operands of scratch accesses, and into addresses.

use super::base::Base;
use super::scavenger::{Writer, Written};
use super::{Refusal, Route};
use decoder::{Feature, Reg, Regs, Target};

/// The largest number that needs no literal.
const LARGEST_INLINE: u32 = 64;
/// A register holds a multiple of this, so that neighbours can share it. The rest and a run fit any immediate offset.
const STRIDE: u32 = 1024;

/// The operands that lead to some word of scratch.
#[derive(Clone, Copy)]
pub(super) struct Operands {
    resource: Option<Regs>,
    scalar: Option<Regs>,
    vector: Option<Regs>,
    immediate: u32,
}

impl Operands {
    pub fn after(self, words: u16) -> Operands {
        Operands { immediate: self.immediate + 4 * u32::from(words), ..self }
    }
}

/// What an access may do for an offset that no dead register can hold.
#[derive(Clone, Copy)]
pub(super) enum Fallback {
    /// Put it into this VGPR, which the access's last instruction loads.
    Result(Regs),
    Borrow,
    Nothing,
}

fn largest_immediate(target: &Target, base: Base) -> u32 {
    match () {
        _ if base.resource.is_some() => 0xfff,
        _ if target.has(Feature::ShortFlatOffsets) => 0x7ff,
        _ if target.has(Feature::LongFlatOffsets) => 0x7f_ffff,
        _ => 0xfff,
    }
}

impl Writer<'_> {
    /// What an SGPR has to grow by for each byte of a lane. A buffer's scalar offset is added after the swizzle.
    fn scale(&self, base: Base) -> u32 {
        if base.resource.is_some() { self.target.lanes() } else { 1 }
    }

    /// Gives `body` operands for `words` words at `offset`.
    pub fn with_operands(
        &mut self,
        offset: u32,
        words: u16,
        fallback: Fallback,
        body: &mut dyn FnMut(&mut Self, Operands) -> Written,
    ) -> Written {
        let base @ Base { resource, pointer } = self.base.clone()?;
        let (pointer, immediate) = (pointer.map(Regs::one), offset % STRIDE);
        let (coarse, plain) = (offset - immediate, Operands { resource, scalar: pointer, vector: None, immediate });
        let scaled = coarse * self.scale(base);
        let has_register = resource.is_some() || pointer.is_some();
        self.routes.push(match resource {
            Some(_) => Route::Buffer,
            None if self.target.has(Feature::ArchitectedScratch) => Route::Architected,
            None => Route::FlatScratch,
        });
        if offset + 4 * u32::from(words - 1) <= largest_immediate(&self.target, base)
            && (has_register || self.target.has(Feature::BareScratchOffset))
        {
            self.routes.push(Route::Folded);
            return body(self, Operands { immediate: offset, ..plain });
        }
        self.scoped(|this| {
            if (pointer.is_none() || this.is_scc_free())
                && let Some(sum) = this.take_scalars(1)
            {
                this.routes.push(Route::OffsetInSgpr);
                match pointer {
                    Some(pointer) => this.put_arithmetic(format!("s_add_u32 {sum}, {pointer}, {scaled}")),
                    None => this.put(format!("s_mov_b32 {sum}, {scaled}")),
                }
                return body(this, Operands { scalar: Some(sum), ..plain });
            }
            let mut in_vector = |this: &mut Self, vector: Regs| {
                this.routes.push(Route::OffsetInVgpr);
                this.put(format!("v_mov_b32 {vector}, {coarse}"));
                body(this, Operands { vector: Some(vector), ..plain })
            };
            // Most chips' `scratch_*` take an SGPR or a VGPR, and not both.
            if resource.is_some() || pointer.is_none() {
                let result = if let Fallback::Result(result) = fallback { Some(result) } else { None };
                if let Some(vector) = result.or_else(|| this.take_vector()) {
                    return in_vector(this, vector);
                }
            }
            let (low, high) = match (pointer, resource, fallback) {
                (Some(pointer), ..) => (pointer, None),
                (None, Some(Regs { first, .. }), _) => (Regs::one(first), Some(Regs::one(Reg(first.0 + 1)))),
                (None, None, Fallback::Borrow) => return this.with_vector(in_vector),
                (None, None, _) => return Err(Refusal::NoRegister("SGPR or VGPR for its address").into()),
            };
            let shift = |this: &mut Self, first: &str, second: &str| {
                this.put_arithmetic(format!("{first} {low}, {low}, {scaled}"));
                high.into_iter().for_each(|high| this.put_arithmetic(format!("{second} {high}, {high}, 0")));
            };
            this.routes.push(Route::AddAndSubtract);
            shift(this, "s_add_u32", "s_addc_u32");
            body(this, plain)?;
            shift(this, "s_sub_u32", "s_subb_u32");
            Ok(())
        })
    }

    /// Stores or loads `regs` with the fewest instructions.
    pub fn access(&mut self, is_store: bool, regs: Regs, at: Operands) {
        let wants_even = self.target.has(Feature::AlignedVgprs);
        let mut done = 0;
        while done < regs.count {
            let first = Reg(regs.first.0 + done);
            // The scratch resource swizzles by words, and no access may be wider than that.
            let is_single = at.resource.is_some() || wants_even && first.0 % 2 == 1;
            let part = Regs::new(first, if is_single { 1 } else { (regs.count - done).min(4) });
            let Operands { resource, scalar, vector, immediate } = at.after(done);
            let name = |regs: Option<Regs>, none: &str| regs.map_or(none.to_owned(), |regs| regs.to_string());
            let (verb, address) = (if is_store { "store" } else { "load" }, name(vector, "off"));
            let width = ["", "x2", "x3", "x4"][usize::from(part.count) - 1];
            let operands = match resource {
                Some(resource) => {
                    let offen = if vector.is_some() { " offen" } else { "" };
                    format!("{part}, {address}, {resource}, {}{offen}", name(scalar, "0"))
                }
                None if is_store => format!("{address}, {part}, {}", name(scalar, "off")),
                None => format!("{part}, {address}, {}", name(scalar, "off")),
            };
            let unit = if resource.is_some() { "buffer" } else { "scratch" };
            self.put(format!("{unit}_{verb}_dword{width} {operands} offset:{immediate}"));
            done += part.count;
        }
    }

    fn transfer_or(&mut self, is_store: bool, regs: Regs, offset: u32, fallback: Fallback) -> Written {
        let last = Regs::one(Reg(regs.end() - 1));
        let fallback = if !is_store && last.first.is_vgpr() { Fallback::Result(last) } else { fallback };
        self.with_operands(offset, regs.count, fallback, &mut |this, at| {
            this.access(is_store, regs, at);
            Ok(())
        })
    }

    /// Stores or loads the active lanes of `regs`.
    pub fn transfer(&mut self, is_store: bool, regs: Regs, offset: u32) -> Written {
        self.transfer_or(is_store, regs, offset, Fallback::Borrow)
    }

    /// The same for a borrowed VGPR, which has to do without borrowing another.
    pub fn park(&mut self, is_store: bool, regs: Regs, offset: u32) -> Written {
        self.transfer_or(is_store, regs, offset, Fallback::Nothing)
    }

    /// Puts the address of `offset` into a VGPR or an SGPR. `stack` is the base of a frame on the stack.
    pub fn address(&mut self, to: Regs, offset: u32, stack: Option<Base>) {
        let unit = if to.first.is_vector() { 'v' } else { 's' };
        let Some((pointer, scale)) = stack.and_then(|base| Some((Regs::one(base.pointer?), self.scale(base)))) else {
            return self.put(format!("{unit}_mov_b32 {to}, {offset}"));
        };
        let shift = scale.ilog2();
        let add = if self.target.has(Feature::NoCarryNames) { "v_add_nc_u32" } else { "v_add_u32" };
        match (unit, shift, offset) {
            (_, 0, 0) => self.put(format!("{unit}_mov_b32 {to}, {pointer}")),
            ('s', 0, _) => self.put_arithmetic(format!("s_add_u32 {to}, {pointer}, {offset}")),
            ('s', ..) => {
                self.put_arithmetic(format!("s_lshr_b32 {to}, {pointer}, {shift}"));
                (offset > 0).then(|| self.put_arithmetic(format!("s_add_u32 {to}, {to}, {offset}")));
            }
            (_, 0, _) if offset <= LARGEST_INLINE || self.target.has(Feature::Vop3Literals) => {
                self.put(format!("{add}_e64 {to}, {pointer}, {offset}"));
            }
            (_, 0, _) => {
                self.put(format!("v_mov_b32 {to}, {offset}"));
                self.put(format!("{add} {to}, {pointer}, {to}"));
            }
            _ if offset == 0 || self.target.has(Feature::AddWithoutCarry) => {
                self.put(format!("v_lshrrev_b32_e64 {to}, {shift}, {pointer}"));
                (offset > 0).then(|| self.put(format!("{add} {to}, {offset}, {to}")));
            }
            // Before gfx9 every addition has a carry-out, but a sum of absolute differences has none.
            _ => {
                self.put(format!("v_mov_b32 {to}, {}", offset * scale));
                self.put(format!("v_sad_u32 {to}, {pointer}, 0, {to}"));
                self.put(format!("v_lshrrev_b32 {to}, {shift}, {to}"));
            }
        }
    }
}
