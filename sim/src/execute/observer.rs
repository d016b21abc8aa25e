//! What the executor and the dispatcher tell their observers.

use super::code::Decoded;
use super::memory::{BufferAccess, LdsAccess, Loaded, Refusal};
use super::writeback::{Block, Writeback};
use super::{Context, WaveState, WorkgroupSlot};
use crate::alu::Lanes;
use crate::barrier::BarrierId;
use hardware::counters::Slot;

/// A workgroup that is about to execute its first instruction.
pub struct NewWorkgroup<'a> {
    pub slot: WorkgroupSlot,
    /// Its number in the grid, with x running fastest.
    pub number: u32,
    pub waves: &'a [WaveState],
    /// The cycle in which its slot became free.
    pub cycle: u64,
}

/// Something that follows a run: a clock, a check or a recorder. Each method does nothing unless it is overridden, and
/// then costs nothing. A pair of observers is an observer, whose first half hears everything first.
#[allow(unused_variables)]
pub trait Observer {
    fn workgroup_starts(&mut self, workgroup: &NewWorkgroup) {}

    /// The wave's next instruction starts a [run of arithmetic](Decoded::arithmetic_run). If an observer returns `true`, it
    /// has taken in the whole run, and none hears of its instructions. VSKIP must be off then.
    fn takes_run(&mut self, cx: &Context) -> bool {
        false
    }

    /// An instruction is about to execute. It reads the registers as this leaves them.
    fn before(&mut self, cx: &mut Context, decoded: &Decoded) {}

    /// That instruction has executed.
    fn after(&mut self, cx: &mut Context) {}

    /// The instruction has a result, which the counter of `slot` follows. An observer that returns `true` takes it
    /// over, and applies it later.
    fn defers(&mut self, cx: &Context, slot: Slot, writeback: Writeback) -> bool {
        false
    }

    /// The instruction reads LDS only after the wave's earlier copies on `slot` have written it, with no wait.
    fn follows_copies(&mut self, cx: &mut Context, slot: Slot) {}

    /// The instruction is about to tell a barrier in LDS that those copies are complete, and other waves may then read.
    fn announces_copies(&mut self, cx: &mut Context, slot: Slot) {}

    /// The instruction is about to touch LDS. If it writes, `data` has the values.
    fn accesses_lds(&mut self, cx: &Context, access: &LdsAccess, data: &Block) {}

    /// Some lane of a store or an atomic is about to change memory of any kind but LDS.
    fn writes(&mut self, cx: &Context) {}

    /// A store or an atomic is about to change memory that all waves share. `data` has what it sends.
    fn stores(&mut self, cx: &Context, access: BufferAccess, data: &[Lanes]) {}

    /// A load has read the newest values from such memory. It delivers what this leaves in `values`.
    fn loaded(&mut self, cx: &Context, access: BufferAccess, values: &mut Loaded) {}

    /// Some lanes of an access have been turned away.
    fn refused(&mut self, cx: &Context, refusal: Refusal) {}

    /// A wait has moved the wave's [`WaitProgress`](super::WaitProgress) on.
    fn waited(&mut self, cx: &Context) {}

    /// The instruction is an invalidate or a write-back.
    fn controls_caches(&mut self, cx: &Context) {}

    /// The instruction is a jump, or a branch that is taken.
    fn jumps(&mut self, cx: &Context) {}

    /// The instruction is the wave's last.
    fn ends_program(&mut self, cx: &Context) {}

    /// The instruction puts the wave to sleep for `units` of `s_sleep`.
    fn sleeps(&mut self, cx: &Context, units: u32) {}

    fn signals_barrier(&mut self, cx: &Context, barrier: BarrierId) {}

    /// A named barrier of this workgroup, or that of its cluster, has all its signals.
    fn completes_barrier(&mut self, workgroup: WorkgroupSlot, barrier: BarrierId) {}

    fn passes_barrier(&mut self, wave: &WaveState, barrier: BarrierId) {}

    /// The wave has ended, which waits for all that it has in flight, or the run stops without it.
    fn wave_ends(&mut self, cx: &mut Context) {}

    /// Whether another wave should go first. This is asked before each memory access and after each jump.
    fn interrupts(&self, cx: &Context) -> bool {
        false
    }

    /// What the instruction reads from a clock, such as that of `s_memtime`.
    fn timestamp(&self) -> u64 {
        0
    }
}

macro_rules! tell_both {
    ($($method:ident($($name:ident: $type:ty),*);)*) => {$(
        #[inline(always)]
        fn $method(&mut self, $($name: $type),*) {
            self.0.$method($($name),*);
            self.1.$method($($name),*);
        }
    )*};
}

impl<A: Observer, B: Observer> Observer for (A, B) {
    tell_both! {
        workgroup_starts(workgroup: &NewWorkgroup);
        before(cx: &mut Context, decoded: &Decoded);
        after(cx: &mut Context);
        follows_copies(cx: &mut Context, slot: Slot);
        announces_copies(cx: &mut Context, slot: Slot);
        accesses_lds(cx: &Context, access: &LdsAccess, data: &Block);
        writes(cx: &Context);
        stores(cx: &Context, access: BufferAccess, data: &[Lanes]);
        loaded(cx: &Context, access: BufferAccess, values: &mut Loaded);
        refused(cx: &Context, refusal: Refusal);
        waited(cx: &Context);
        controls_caches(cx: &Context);
        jumps(cx: &Context);
        ends_program(cx: &Context);
        sleeps(cx: &Context, units: u32);
        signals_barrier(cx: &Context, barrier: BarrierId);
        completes_barrier(workgroup: WorkgroupSlot, barrier: BarrierId);
        passes_barrier(wave: &WaveState, barrier: BarrierId);
        wave_ends(cx: &mut Context);
    }

    #[inline(always)]
    fn takes_run(&mut self, cx: &Context) -> bool {
        self.0.takes_run(cx) || self.1.takes_run(cx)
    }

    #[inline(always)]
    fn defers(&mut self, cx: &Context, slot: Slot, writeback: Writeback) -> bool {
        self.0.defers(cx, slot, writeback) || self.1.defers(cx, slot, writeback)
    }

    #[inline(always)]
    fn interrupts(&self, cx: &Context) -> bool {
        self.0.interrupts(cx) || self.1.interrupts(cx)
    }

    fn timestamp(&self) -> u64 {
        self.0.timestamp().max(self.1.timestamp())
    }
}

impl Observer for () {}
