//! Gives the slots that need scratch their offsets.

use super::homes::Homes;
use super::reach::SlotId;
use super::root::Root;
use super::{Error, Refusal, Subject};
use hardware::occupancy::Capacity;
use std::collections::BTreeMap;
use std::ops::Range;

/// The alignment of the stack pointer, and the most that an access gains from.
pub(super) const STACK_ALIGNMENT: u32 = 16;

/// A part of scratch with slots in it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Frame {
    /// At the stack pointer of this function, which unknown code may call.
    Stack(usize),
    /// Above all that the kernels use already. It is also for functions that only they call.
    Static,
}

impl Frame {
    pub fn of(roots: &[Root], function: usize) -> Frame {
        let is_open = roots.iter().any(|root| root.function == function && root.is_open());
        if is_open { Frame::Stack(function) } else { Frame::Static }
    }
}

/// Where the parts of a slot are.
#[derive(Clone, Copy, Default)]
pub(super) struct Offsets {
    pub scalars: u32,
    pub vectors: u32,
}

#[derive(Default)]
pub(super) struct Layout {
    pub slots: BTreeMap<SlotId, Offsets>,
    /// The bytes of each frame that has any. Its first words are for borrowed VGPRs.
    pub frames: BTreeMap<Frame, Range<u32>>,
    /// The bytes that the frames on the stack take together.
    pub stack: u32,
}

impl Layout {
    /// `spares` has the number of words that each frame keeps for borrowed VGPRs.
    pub fn new(
        roots: &[Root],
        sizes: &[u32],
        homes: &BTreeMap<SlotId, Homes>,
        spares: &BTreeMap<Frame, u32>,
    ) -> Result<Layout, Error> {
        let target = &roots[0].graph.target;
        let (limit, mut layout) = (Capacity::of(target).scratch_bytes, Layout::default());
        let mut frames = BTreeMap::<Frame, Vec<SlotId>>::new();
        for &id in homes.keys() {
            frames.entry(Frame::of(roots, id.0)).or_default().push(id);
        }
        let stated = roots.iter().filter_map(Root::directives).map(|it| it.get("private_segment_fixed_size")).max();
        for (frame, mut ids) in frames {
            let below = u64::from(stated.unwrap_or(0)) + u64::from(layout.stack);
            let (start, below) = if frame == Frame::Static { (below.next_multiple_of(4), 0) } else { (0, below) };
            let mut end = start + 4 * u64::from(spares.get(&frame).copied().unwrap_or(0));
            let check = |end: u64, slot| match below + end {
                needed if needed > limit.into() => {
                    Err(Error { subject: Subject::Slot(slot), cause: Refusal::TooLarge { needed, limit } })
                }
                _ => Ok(()),
            };
            if end > start {
                check(end, ids[0].1)?;
            }
            // Small slots come first, so that as many as possible are within the reach of an immediate offset.
            ids.retain(|id| homes[id].uses_scratch());
            ids.sort_by_key(|id| if homes[id].has_vectors_in_scratch { sizes[id.1] } else { 0 });
            for id in ids {
                let (homes, scalars) = (&homes[&id], end);
                let size = if homes.has_vectors_in_scratch { sizes[id.1].next_multiple_of(4) } else { 0 };
                let alignment = if homes.is_addressed { size.next_power_of_two().min(STACK_ALIGNMENT) } else { 4 };
                let rows = homes.scalars_in_scratch.div_ceil(target.lanes());
                let vectors = (scalars + 4 * u64::from(rows)).next_multiple_of(alignment.into());
                end = vectors + u64::from(size);
                check(end, id.1)?;
                layout.slots.insert(id, Offsets { scalars: scalars as u32, vectors: vectors as u32 });
            }
            if end > start {
                let alignment = if frame == Frame::Static { 4 } else { STACK_ALIGNMENT };
                let end = (end as u32).next_multiple_of(alignment);
                layout.stack += if frame == Frame::Static { 0 } else { end };
                layout.frames.insert(frame, start as u32..end);
            }
        }
        Ok(layout)
    }
}
