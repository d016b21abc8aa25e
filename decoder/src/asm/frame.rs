//! Reads `.frame_slot`, `spill`, `restore` and `frame_address`, and notes where the text states what their lowering
//! may have to raise.

use super::cursor::Cursor;
use super::map::{Origin, top_line};
use super::pass::Pass;
use super::{Cause, Location};
use crate::Regs;
use crate::module::{FrameAction, FrameRequest};

/// A `.frame_slot`.
#[derive(Clone, Debug)]
pub struct FrameSlot {
    /// The name by which `spill` and `restore` refer to it.
    pub name: String,
    /// Its size for each lane.
    pub bytes: u32,
    /// Where the directive stands in the text.
    pub location: Location,
    /// The line of the top file that it belongs to.
    pub line: u32,
}

/// A number that a kernel's descriptor or metadata states.
#[derive(Clone, Debug)]
pub struct Stated {
    /// The directive or key, as it is written: `.amdhsa_next_free_vgpr`, `.vgpr_count`.
    pub name: String,
    /// The number, with any expression evaluated.
    pub value: u64,
    /// The text of the value, or the whole statement if macro arguments changed it.
    pub location: Location,
}

/// What the text says about frames. It is empty unless the options take pseudo-instructions.
#[derive(Clone, Debug, Default)]
pub struct Frames {
    /// Each `.frame_slot`, in the order of reading.
    pub slots: Vec<FrameSlot>,
    /// Each `.amdhsa_kernel` block and each kernel of the metadata, by the name of its descriptor: `k.kd`.
    pub kernels: Vec<(String, Vec<Stated>)>,
    /// How many requests were read.
    requests: u32,
}

impl FrameAction {
    /// The word in the text.
    pub fn name(self) -> &'static str {
        match self {
            FrameAction::Spill => "spill",
            FrameAction::Restore => "restore",
            FrameAction::Address => "frame_address",
        }
    }

    pub(super) fn named(word: &str) -> Option<FrameAction> {
        let all = [FrameAction::Spill, FrameAction::Restore, FrameAction::Address];
        all.into_iter().find(|action| action.name().eq_ignore_ascii_case(word))
    }
}

impl FrameRequest {
    /// The instruction that takes its place until it is lowered. It is no nop, since it must not pass for padding.
    pub const STAND_IN: &str = "s_sleep 0";

    /// The registers that it writes.
    pub fn written(&self) -> Regs {
        if self.action == FrameAction::Spill { Regs::NONE } else { self.regs }
    }
}

impl Pass<'_> {
    pub fn frame_slot(&mut self, cursor: &mut Cursor<'_>, origin: Origin) -> Result<(), Cause> {
        if !self.options.takes_pseudos {
            return Err(Cause::Pseudo(".frame_slot".to_owned()));
        }
        let name = cursor.name()?.to_owned();
        cursor.comma()?;
        let bytes = self.bounded(cursor, "the size of a slot", 1..=u32::MAX.into())? as u32;
        let line = top_line(&self.map.expansions, origin);
        self.map.frames.slots.push(FrameSlot { name, bytes, location: origin.location, line });
        Ok(())
    }

    /// Reads the operands of a request, and numbers it.
    pub fn frame_request(
        &mut self,
        action: FrameAction,
        cursor: &mut Cursor<'_>,
    ) -> Result<(FrameRequest, u32), Cause> {
        let regs = self.registers(cursor)?;
        cursor.comma()?;
        let name = cursor.name()?;
        let slot = self.map.frames.slots.iter().rposition(|slot| slot.name == name);
        let slot = slot.ok_or_else(|| Cause::UnknownSlot(name.to_owned()))?;
        let has_offset = cursor.eat(b',');
        let offset = if has_offset { self.bounded(cursor, "an offset in a slot", 0..=u32::MAX.into())? } else { 0 };
        cursor.end()?;
        self.map.frames.requests += 1;
        Ok((FrameRequest { action, regs, slot, offset: offset as u32 }, self.map.frames.requests))
    }
}
