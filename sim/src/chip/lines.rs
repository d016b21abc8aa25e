//! The lines of memory that an access touches.

use crate::execute::Context;
use crate::execute::code::Action;
use std::ops::Range;

/// Caches keep a tag for this many bytes, and for each of its four sectors whether they have it.
pub(super) const LINE_BYTES: u64 = 128;
pub(super) const SECTOR_BYTES: u32 = 32;
/// Every buffer lies within so many bits, and a stray address keeps only these.
const ADDRESS_BITS: u32 = 47;

/// Some sectors of one line: the line's number, and in the low four bits one for each sector.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Sectors(u64);

impl Sectors {
    pub fn line(self) -> u64 {
        self.0 >> 4
    }

    pub fn mask(self) -> u8 {
        self.0 as u8 & 0xf
    }

    pub fn address(self) -> u64 {
        self.line() * LINE_BYTES
    }

    /// The number of the same line in the scratch of another workgroup slot.
    pub fn line_in_slot(self, slot: u32) -> u64 {
        self.line() | u64::from(slot as u16) << (ADDRESS_BITS - LINE_BYTES.ilog2())
    }
}

/// `mask` with whole pieces of `bytes`, which are 32, 64 or 128.
pub(super) fn widened(mask: u8, bytes: u32) -> u8 {
    match bytes {
        SECTOR_BYTES => mask,
        64 => ((mask | mask >> 1) & 0b0101) * 3,
        _ if mask == 0 => 0,
        _ => 0xf,
    }
}

/// Visits the bytes that the instruction at hand is about to touch. `action` is what it would do if it executed.
#[inline(always)]
pub(super) fn for_each_span(cx: &Context, action: &Action, mut visit: impl FnMut(Range<u64>)) {
    let mut visit = |span: Range<u64>| {
        let start = cx.memory.in_own_zone(span.start);
        visit(start..start.saturating_add(span.end - span.start));
    };
    match action {
        Action::Vector(op) => op.for_each_span(cx, visit),
        Action::Tensor(op) => op.for_each_span(&cx.wave.registers, visit),
        Action::Scalar(op) => {
            let (address, bytes) = op.reach(cx);
            visit(address..address.saturating_add(bytes.into()));
        }
        _ => {}
    }
}

/// Adds to `lines` those that hold these bytes, each once, and gives how many bytes it asks for.
pub(super) fn collect(cx: &Context, action: &Action, lines: &mut Vec<Sectors>) -> u32 {
    let (first, mut bytes) = (lines.len(), 0);
    let add = |span: Range<u64>| {
        let (mut at, length) = (span.start % (1 << ADDRESS_BITS), span.end - span.start);
        let end = at + length;
        bytes += length as u32;
        while at < end {
            let (line, last) = (at / LINE_BYTES, end.min((at / LINE_BYTES + 1) * LINE_BYTES) - 1);
            let [low, high] = [at, last].map(|byte| byte % LINE_BYTES / u64::from(SECTOR_BYTES));
            let new = line << 4 | ((2 << high) - (1 << low));
            match lines[first..].last_mut() {
                Some(known) if known.line() == line => known.0 |= new,
                _ => lines.push(Sectors(new)),
            }
            at = last + 1;
        }
    };
    for_each_span(cx, action, add);
    if !lines[first..].is_sorted() {
        lines[first..].sort_unstable();
        let mut kept = first;
        for next in first + 1..lines.len() {
            if lines[next].line() == lines[kept].line() {
                lines[kept].0 |= lines[next].0;
            } else {
                kept += 1;
                lines[kept] = lines[next];
            }
        }
        lines.truncate(kept + 1);
    }
    bytes
}
